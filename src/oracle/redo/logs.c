#include "oracle/redo/logs.h"

#include <inttypes.h>
#include <string.h>

void logs_add(struct log_listing *listing, const struct redo_log *log, const char *copy,
              bool is_archived)
{
    struct arena *arena = &listing->arena;
    struct redo_log *own = ARENA_PUSH(arena, listing->logs, listing->log_count);
    *own = *log;
    if (copy)
        *ARENA_PUSH(arena, own->copies, own->copy_count) = arena_strdup(arena, copy);
    own->archived_count = is_archived ? own->copy_count : 0;
}

static int by_place(const void *a, const void *b)
{
    const struct redo_log *ours = a, *theirs = b;
    if (ours->thread != theirs->thread)
        return ours->thread < theirs->thread ? -1 : 1;
    if (ours->sequence != theirs->sequence)
        return ours->sequence < theirs->sequence ? -1 : 1;
    if (ours->archived_count != theirs->archived_count)
        return ours->archived_count ? -1 : 1;
    return ours->copy_count && theirs->copy_count ? strcmp(*ours->copies, *theirs->copies)
                                                  : (int)ours->copy_count - (int)theirs->copy_count;
}

static bool follows(const struct redo_log *later, const struct redo_log *earlier)
{
    return later->thread == earlier->thread && later->sequence == earlier->sequence + 1;
}

void logs_finish(struct log_listing *listing)
{
    struct redo_log *logs = listing->logs;
    size_t count = 0;
    if (listing->log_count)
        qsort(logs, listing->log_count, sizeof *logs, by_place);
    for (size_t i = 0; i < listing->log_count; i++) {
        struct redo_log *last = count ? &logs[count - 1] : NULL;
        if (!last || last->thread != logs[i].thread || last->sequence != logs[i].sequence) {
            logs[count++] = logs[i];
            continue;
        }
        if (logs[i].copy_count)
            *ARENA_PUSH(&listing->arena, last->copies, last->copy_count) = *logs[i].copies;
        last->archived_count += logs[i].archived_count;
        last->next = last->next ? last->next : logs[i].next;
    }
    listing->log_count = count;
    for (size_t i = 0; i < count; i++) {
        if (!logs[i].next)
            logs[i].next =
                i + 1 < count && follows(&logs[i + 1], &logs[i]) ? logs[i + 1].first : SCN_ENDLESS;
    }
}

/* Some consecutive logs of one thread. */
struct chain {
    const struct redo_thread *thread;
    const struct redo_log *first, *last;
};

static bool refuse_gap(uint32_t thread, uint32_t sequence, uint64_t scn, struct error *err)
{
    error_format(err, ERROR_PURGED,
                 "the source no longer has the log of thread %" PRIu32 ", sequence %" PRIu32
                 ", which is needed from SCN %" PRIu64,
                 thread, sequence, scn);
    return error_hint(err,
                      "restore it with RMAN (RESTORE ARCHIVELOG SEQUENCE %" PRIu32
                      " THREAD %" PRIu32
                      "), or have migrate copy the tables again with --recopy '*'",
                      sequence, thread);
}

static bool had_ended(const struct log_listing *listing, const struct redo_thread *thread,
                      uint64_t scn)
{
    bool ended = !thread->is_open && thread->closed_at < scn;
    for (size_t i = 0; ended && i < listing->log_count; i++)
        ended = listing->logs[i].thread != thread->number ||
                listing->logs[i].first <= thread->closed_at;
    return ended;
}

/* Lowers the pass's end to where the thread's logs stop. The chain may stay empty. */
static bool follow_thread(const struct log_listing *listing, uint64_t cursor, struct chain *chain,
                          struct pass *pass, struct error *err)
{
    const struct redo_thread *thread = chain->thread;
    const struct redo_log *log = listing->logs, *end = log + listing->log_count, *before = NULL;
    for (; log < end && (log->thread != thread->number || log->next <= cursor); log++)
        before = log->thread == thread->number ? log : before;
    uint64_t from = size_max(cursor, thread->enabled_at);
    if (log == end && listing->is_standby) {
        pass->end = size_min(pass->end, from);
        return true;
    }
    if (log == end || log->first > from)
        return refuse_gap(thread->number,
                          before      ? before->sequence + 1
                          : log < end ? log->sequence - 1
                                      : thread->sequence,
                          from, err);
    if (!log->copy_count)
        return refuse_gap(log->thread, log->sequence, from, err);
    for (chain->first = log; log + 1 < end && follows(log + 1, log) && log[1].copy_count;)
        log++;
    chain->last = log;
    if (log->next == SCN_ENDLESS ||
        (!thread->is_open && log->next > thread->closed_at && log->sequence >= thread->sequence))
        return true;
    pass->end = size_min(pass->end, log->next - 1);
    bool has_later = log + 1 < end && log[1].thread == log->thread;
    return log->next - 1 > cursor || (listing->is_standby && !has_later) ||
           refuse_gap(log->thread, log->sequence + 1, log->next, err);
}

/* LogMiner wants every thread's logs from the start, which is that of the oldest first log. */
static void extend_back(const struct log_listing *listing, struct chain *chains, size_t count,
                        struct pass *pass)
{
    for (size_t i = 0; i < count; i++)
        pass->start = size_min(pass->start, chains[i].first->first);
    for (struct chain *chain = chains; chain < chains + count; chain++) {
        while (chain->first->first > pass->start && chain->first > listing->logs &&
               follows(chain->first, chain->first - 1) && chain->first[-1].copy_count)
            chain->first--;
        if (chain->first->first > chain->thread->enabled_at)
            pass->start = size_max(pass->start, chain->first->first);
    }
}

static int by_first(const void *a, const void *b)
{
    const struct redo_log *ours = *(const struct redo_log *const *)a,
                          *theirs = *(const struct redo_log *const *)b;
    return ours->first != theirs->first ? (ours->first < theirs->first ? -1 : 1)
                                        : by_place(ours, theirs);
}

static void choose(struct log_listing *listing, const struct chain *chains, size_t count,
                   uint64_t cursor, uint64_t budget, struct pass *pass)
{
    for (const struct chain *chain = chains; chain < chains + count; chain++) {
        for (const struct redo_log *log = chain->first; log <= chain->last; log++) {
            if (log->next > pass->start)
                *ARENA_PUSH(&listing->arena, pass->logs, pass->log_count) = log;
        }
    }
    if (pass->log_count)
        qsort(pass->logs, pass->log_count, sizeof *pass->logs, by_first);
    uint64_t bytes = 0;
    for (size_t i = 0; i < pass->log_count; i++) {
        if (bytes >= budget && pass->logs[i]->first > cursor + 1)
            pass->end = size_min(pass->end, pass->logs[i]->first - 1);
        bytes += pass->logs[i]->bytes;
    }
    while (pass->log_count && pass->logs[pass->log_count - 1]->first > pass->end)
        pass->log_count--;
}

bool logs_plan(struct log_listing *listing, uint64_t cursor, uint64_t until, uint64_t budget,
               struct pass *pass, struct error *err)
{
    *pass = (struct pass){cursor, size_min(listing->bound, until)};
    struct chain *chains = arena_zalloc(&listing->arena, listing->thread_count * sizeof *chains);
    size_t count = 0;
    for (size_t i = 0; pass->end > cursor && i < listing->thread_count; i++) {
        const struct redo_thread *thread = &listing->threads[i];
        if (!thread->sequence || had_ended(listing, thread, cursor))
            continue;
        chains[count] = (struct chain){thread};
        if (!follow_thread(listing, cursor, &chains[count], pass, err))
            return false;
        count += chains[count].first != NULL;
    }
    extend_back(listing, chains, count, pass);
    choose(listing, chains, count, cursor, budget, pass);
    if (pass->end <= cursor || !pass->log_count)
        *pass = (struct pass){0};
    return true;
}

uint64_t logs_earliest(const struct log_listing *listing)
{
    uint64_t lowest = SCN_ENDLESS, whole_from = 0;
    for (const struct redo_thread *thread = listing->threads;
         thread < listing->threads + listing->thread_count; thread++) {
        const struct redo_log *oldest = NULL;
        for (size_t i = listing->log_count; i--;) {
            const struct redo_log *log = &listing->logs[i];
            if (log->thread == thread->number && log->copy_count &&
                (!oldest || follows(oldest, log)))
                oldest = log;
        }
        if (oldest)
            lowest = size_min(lowest, oldest->first);
        if (oldest && oldest->first > thread->enabled_at)
            whole_from = size_max(whole_from, oldest->first);
        else if (!oldest && !thread->is_open && thread->sequence)
            whole_from = size_max(whole_from, thread->closed_at + 1);
    }
    return size_max(lowest, whole_from);
}

uint64_t logs_start_of(const struct log_listing *listing, uint64_t scn)
{
    uint64_t start = scn;
    for (const struct redo_log *log = listing->logs; log < listing->logs + listing->log_count;
         log++) {
        if (log->first <= scn && scn < log->next)
            start = size_min(start, log->first);
    }
    return start;
}

uint64_t logs_find_time(const struct log_listing *listing, uint32_t clock_s)
{
    uint64_t scn = 0;
    for (const struct redo_log *log = listing->logs; log < listing->logs + listing->log_count;
         log++) {
        if (log->first_clock_s < clock_s)
            scn = size_max(scn, log->first);
    }
    return scn;
}
