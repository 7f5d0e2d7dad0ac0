#include "oracle/capture/mining.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "base/queue.h"
#include "base/thread.h"
#include "oracle/server/errors.h"
#include "oracle/server/queries.h"
#include "oracle/server/redo.h"
#include "oracle/value/types.h"

#include <inttypes.h>

#define BLOCK_BYTES (512 * KIB)
#define QUEUE_BYTES (8 * MIB)

enum {
    SHORTEST_PAUSE_MS = 100,
    LONGEST_PAUSE_MS = 3000,
    PASSES_PER_SESSION = 1000, /* The server's process grows with each. */
    MOST_OWNERS = 1000,        /* That Oracle allows in a list. */
    SHORT_BYTES = 64,
    NAME_BYTES = 1544,
    SQL_BYTES = 16000, /* 4000 bytes of the database's, converted. */
};

/* Rows, as a varint of each field's length plus one and its bytes; and what follows them. */
struct block {
    struct buf rows;
    enum feed_kind then;
    uint64_t end_scn;
    bool is_current;
    struct error *failure;
};

struct worker {
    struct mining *mining;
    pthread_t thread;
    struct queue *queue;
    struct oracle *oracle; /* Changed only under the lock. */
    struct block *block;
};

struct mining {
    struct feed feed;
    struct mining_request request;
    struct worker workers[ORACLE_MOST_IO_THREADS];
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool is_closing;
    size_t planner;  /* The worker whose turn it is to plan a pass; it owns the next two. */
    uint64_t cursor; /* The end of the last pass that was planned. */
    uint64_t last_bound;

    size_t reading; /* The worker whose rows come next. */
    struct block *block;
    struct cursor unread;
};

static void free_block(void *item)
{
    struct block *block = item;
    if (!block)
        return;
    buf_free(&block->rows);
    free(block->failure);
    free(block);
}

static bool hand_on(struct worker *worker, struct error *err)
{
    struct block *block = worker->block;
    worker->block = mem_alloc(1, sizeof *worker->block);
    if (queue_push(worker->queue, block, block->rows.len + 64 * KIB))
        return true;
    free_block(block);
    return error_set(err, ERROR_STOPPED, "the reader has gone");
}

/* Waits for the worker's turn, and for at least `pause_ms`. False once the feed is being closed. */
static bool wait_turn(struct worker *worker, int64_t pause_ms)
{
    struct mining *mining = worker->mining;
    int64_t until_us = clock_wall_us() + pause_ms * 1000;
    struct timespec until = {until_us / US_PER_SECOND, until_us % US_PER_SECOND * 1000};
    pthread_mutex_lock(&mining->lock);
    while (!mining->is_closing &&
           pthread_cond_timedwait(&mining->changed, &mining->lock, &until) == 0)
        continue;
    while (!mining->is_closing && &mining->workers[mining->planner] != worker)
        pthread_cond_wait(&mining->changed, &mining->lock);
    bool goes_on = !mining->is_closing;
    pthread_mutex_unlock(&mining->lock);
    return goes_on;
}

static bool plan(struct worker *worker, struct log_listing *listing, struct pass *pass,
                 struct error *err)
{
    struct mining *mining = worker->mining;
    const struct mining_request *request = &mining->request;
    *pass = (struct pass){0};
    if (!oracle_list_threads(worker->oracle, listing, err))
        return false;
    /* 10g does not say how far its redo is written, so the SCN of the last look stands in. */
    uint64_t bound = listing->bound;
    listing->bound = worker->oracle->release < 11 ? mining->last_bound : bound;
    mining->last_bound = bound;
    if (size_min(listing->bound, request->until_scn) <= mining->cursor)
        return true;
    if (!oracle_list_logs(worker->oracle, listing, mining->cursor, err))
        return false;
    if (!logs_plan(listing, mining->cursor, request->until_scn, request->budget_bytes, pass, err)) {
        err->code = ORA_LOG_MISSING; /* The archiver may only be behind. */
        return false;
    }
    pthread_mutex_lock(&mining->lock);
    if (pass->end) {
        mining->cursor = pass->end;
        mining->planner = (mining->planner + 1) % request->thread_count;
    }
    pthread_cond_broadcast(&mining->changed);
    pthread_mutex_unlock(&mining->lock);
    return true;
}

/* Gives in `*is_online` whether the copy that was added may be overwritten. */
static bool add_log(struct worker *worker, const struct redo_log *log, bool is_first,
                    bool *is_online, struct error *err)
{
    for (size_t i = 0; i < log->copy_count; i++) {
        size_t copy = (i + worker->mining->request.copy) % log->copy_count;
        *is_online = copy >= log->archived_count;
        if (oracle_run(worker->oracle, err, QUERY_ADD_LOG, log->copies[copy],
                       is_first ? "NEW" : "ADDFILE") ||
            err->code == ORA_LOG_ADDED_TWICE)
            return true;
        if (oracle_reaction(err) != REACT_OTHER_COPY)
            break;
    }
    return error_wrap(err, "the log of thread %" PRIu32 ", sequence %" PRIu32, log->thread,
                      log->sequence);
}

/* Rows that were fetched before an online log is found still in place were read from it whole. */
static bool check_online(struct worker *worker, const struct pass *pass, const bool *is_online,
                         struct error *err)
{
    struct result result = {0};
    bool ok = !memchr(is_online, true, pass->log_count) ||
              oracle_select(worker->oracle, &result, err, QUERY_ONLINE_SEQUENCES);
    for (size_t i = 0; ok && i < pass->log_count; i++) {
        const struct redo_log *log = pass->logs[i];
        ok = !is_online[i];
        for (size_t at = 0; !ok && at < result.row_count; at++)
            ok = field_number(result_row(&result, at)) == log->thread &&
                 field_number(result_row(&result, at) + 1) == log->sequence;
        if (ok)
            continue;
        error_format(err, ERROR_TRANSIENT,
                     "the online log of thread %" PRIu32 ", sequence %" PRIu32
                     ", was reused while it was being read",
                     log->thread, log->sequence);
        err->code = ORA_LOG_REUSED;
    }
    arena_free(&result.arena);
    return ok;
}

static void put_contents_query(const struct worker *worker, struct buf *sql)
{
    const struct oracle *oracle = worker->oracle;
    const struct patterns *include = &worker->mining->request.selection->include;
    bool is_listed = include->count && include->count < MOST_OWNERS;
    struct buf container = {0}, owners = {0};
    for (size_t i = 0; is_listed && i < include->count; i++) {
        is_listed = include->items[i].exact_db;
        oracle_format(oracle, &owners, i ? "%s, " : "SEG_OWNER IN (%s, ", include->items[i].db);
    }
    buf_str(&owners, "'UNKNOWN')");
    oracle_format(oracle, &container,
                  oracle->pdb && !oracle->is_in_pdb ? "(SRC_CON_NAME = %s OR SRC_CON_NAME IS NULL)"
                                                    : "1 = 1",
                  oracle->pdb);
    oracle_format(oracle, sql, QUERY_CONTENTS, oracle->release < 12 ? "0" : "SRC_CON_ID",
                  buf_text(&container), is_listed ? buf_text(&owners) : "SEG_OWNER <> 'SYS'");
    buf_free(&container);
    buf_free(&owners);
}

static bool fetch_rows(struct worker *worker, const struct pass *pass, const bool *is_online,
                       struct error *err)
{
    struct oracle *oracle = worker->oracle;
    struct odbc_column shapes[FIELD_COUNT];
    for (size_t i = 0; i < FIELD_COUNT; i++)
        shapes[i] = (struct odbc_column){i == FIELD_SQL ? SQL_BYTES
                                         : i == FIELD_OWNER || i == FIELD_TABLE || i == FIELD_INFO
                                             ? NAME_BYTES
                                             : SHORT_BYTES};
    struct buf sql = {0};
    put_contents_query(worker, &sql);
    struct odbc_rows *rows = odbc_open(oracle->odbc, buf_text(&sql), shapes, FIELD_COUNT,
                                       oracle->numbers[ORACLE_FETCH_SIZE], err);
    bool ok = rows != NULL;
    for (const struct field *fields; ok && (ok = odbc_next(rows, &fields, err)) && fields;) {
        struct buf *out = &worker->block->rows;
        for (size_t i = 0; i < FIELD_COUNT; i++) {
            buf_varint(out, fields[i].bytes ? fields[i].len + 1 : 0);
            buf_add(out, fields[i].bytes, fields[i].len);
        }
        if (out->len >= BLOCK_BYTES)
            ok = check_online(worker, pass, is_online, err) && hand_on(worker, err);
    }
    if (!ok)
        oracle_classify(err, buf_text(&sql), oracle->endpoint->user);
    odbc_rows_close(rows);
    buf_free(&sql);
    return ok && check_online(worker, pass, is_online, err);
}

static bool run_pass(struct worker *worker, struct log_listing *listing, const struct pass *pass,
                     struct error *err)
{
    struct oracle *oracle = worker->oracle;
    bool *is_online = arena_zalloc(&listing->arena, pass->log_count), ok = true;
    for (size_t i = 0; ok && i < pass->log_count; i++) {
        is_online[i] = !pass->logs[i]->archived_count;
        ok = oracle->is_in_pdb || add_log(worker, pass->logs[i], !i, &is_online[i], err);
    }
    ok = ok && oracle_run(oracle, err, QUERY_START_MINING, pass->start, pass->end) &&
         fetch_rows(worker, pass, is_online, err) &&
         (oracle_run(oracle, err, QUERY_END_MINING) || err->code == ORA_NOT_MINING);
    return ok || error_wrap(err, "mine SCN %" PRIu64 " to %" PRIu64, pass->start, pass->end);
}

/* With no `err` it only disconnects. */
static bool reconnect(struct worker *worker, struct error *err)
{
    struct mining *mining = worker->mining;
    struct oracle *old = worker->oracle;
    struct oracle *oracle =
        err ? oracle_open(mining->request.endpoint, ORACLE_FOR_MINING, err) : NULL;
    if (oracle)
        odbc_set_timeout(oracle->odbc, (unsigned)oracle->numbers[ORACLE_QUERY_TIMEOUT]);
    pthread_mutex_lock(&mining->lock);
    worker->oracle = oracle;
    pthread_mutex_unlock(&mining->lock);
    oracle_close(old);
    return oracle && oracle_check_position(oracle, &mining->request.start, err);
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    struct error err;
    int64_t pause_ms = 0;
    bool ok = true;
    worker->block = mem_alloc(1, sizeof *worker->block);
    for (uint64_t round = 0; ok; round++) {
        if (!(ok = round % PASSES_PER_SESSION || reconnect(worker, &err)) ||
            !wait_turn(worker, pause_ms))
            break;
        struct log_listing listing = {0};
        struct pass pass;
        int64_t began_ms = clock_steady_ms();
        ok = plan(worker, &listing, &pass, &err) &&
             (!pass.end || run_pass(worker, &listing, &pass, &err));
        bool is_current = !pass.end || pass.end == listing.bound;
        /* Each pass reads the current log again, so leave the server at least half of its time. */
        pause_ms = !is_current ? 0
                               : (int64_t)size_min(size_max((size_t)(clock_steady_ms() - began_ms),
                                                            SHORTEST_PAUSE_MS),
                                                   LONGEST_PAUSE_MS);
        arena_free(&listing.arena);
        if (ok)
            *worker->block =
                (struct block){worker->block->rows, FEED_PASS_END, pass.end, is_current};
        ok = ok && hand_on(worker, &err);
    }
    if (!ok) {
        worker->block->rows.len = 0;
        worker->block->failure = memcpy(mem_alloc(1, sizeof err), &err, sizeof err);
        hand_on(worker, &err);
    }
    free_block(worker->block);
    reconnect(worker, NULL);
    return NULL;
}

static void for_each_connection(struct mining *mining, void (*act)(struct odbc *odbc))
{
    pthread_mutex_lock(&mining->lock);
    for (size_t i = 0; i < mining->request.thread_count; i++) {
        if (mining->workers[i].oracle)
            act(mining->workers[i].oracle->odbc);
    }
    pthread_mutex_unlock(&mining->lock);
}

static bool next(struct feed *self, int timeout_ms, struct feed_item *item, struct error *err)
{
    struct mining *mining = (struct mining *)self;
    *item = (struct feed_item){FEED_NOTHING};
    while (!cursor_left(&mining->unread)) {
        struct block *block = mining->block;
        mining->block = NULL;
        if (block)
            *item = (struct feed_item){block->then, .end_scn = block->end_scn,
                                       .is_current = block->is_current};
        free_block(block);
        if (item->end_scn)
            mining->reading = (mining->reading + 1) % mining->request.thread_count;
        if (item->kind)
            return true;
        bool ended;
        block = mining->block =
            queue_pop(mining->workers[mining->reading].queue, timeout_ms, &ended);
        if (!block) {
            for_each_connection(mining, odbc_watch);
            return true;
        }
        if (block->failure) {
            *err = *block->failure;
            return false;
        }
        mining->unread = cursor_over(block->rows.data, block->rows.len);
    }
    item->kind = FEED_ROW;
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        size_t len = cursor_varint(&mining->unread);
        if (len)
            item->fields[i] =
                (struct field){(const char *)cursor_take(&mining->unread, len - 1), len - 1};
    }
    return true;
}

static void close_mining(struct feed *self)
{
    struct mining *mining = (struct mining *)self;
    pthread_mutex_lock(&mining->lock);
    mining->is_closing = true;
    pthread_cond_broadcast(&mining->changed);
    pthread_mutex_unlock(&mining->lock);
    for_each_connection(mining, odbc_cancel);
    for (struct worker *worker = mining->workers;
         worker < mining->workers + mining->request.thread_count; worker++) {
        queue_close(worker->queue);
        pthread_join(worker->thread, NULL);
        queue_free(worker->queue, free_block);
    }
    free_block(mining->block);
    pthread_mutex_destroy(&mining->lock);
    pthread_cond_destroy(&mining->changed);
    free(mining);
}

struct feed *mining_open(const struct mining_request *request)
{
    struct mining *mining = mem_alloc(1, sizeof *mining);
    mining->feed = (struct feed){next, close_mining};
    mining->request = *request;
    mining->cursor = request->start.restart;
    mining->unread = cursor_over(NULL, 0);
    pthread_mutex_init(&mining->lock, NULL);
    pthread_cond_init(&mining->changed, NULL);
    for (size_t i = 0; i < request->thread_count; i++)
        mining->workers[i] = (struct worker){mining, .queue = queue_new(QUEUE_BYTES)};
    for (size_t i = 0; i < request->thread_count; i++)
        thread_start(&mining->workers[i].thread, work, &mining->workers[i]);
    return &mining->feed;
}
