#include "engine/copy/pending.h"

#include "base/log.h"
#include "engine/apply/converge.h"
#include "engine/rows.h"

#define PACKED_BYTES (128 * KIB)
#define PAGE_BYTES (2 * MIB)

enum {
    PAGE_ROWS = 256,
    EPOCH_SHIFT = 40,
};

static struct name pending_table(const struct progress *progress)
{
    return (struct name){progress->db, OWN_PREFIX "_pending"};
}

static bool pack(struct buf *out, const struct change *change)
{
    const struct table *table = change->table;
    if (change->flags & CHANGE_UNIDENTIFIED ||
        (change->after && !row_is_whole(table, change->after)) ||
        (change->before && !table_row_has_key(table, change->before)))
        return false;
    bool needs_old = change->before &&
                     (!change->after || !row_has_same_key(table, change->before, change->after));
    buf_char(out, (char)(needs_old | (change->after ? 2 : 0)));
    if (needs_old)
        row_store(out, table, change->before);
    if (change->after)
        row_store(out, table, change->after);
    return true;
}

static bool save(struct progress *progress, struct name table, struct buf *packed,
                 struct error *err)
{
    static atomic_uint_fast64_t count; /* A process has its epoch to itself. */
    if (!packed->len)
        return true;
    progress_begin(progress);
    writer_add(progress->writer, "INSERT INTO %t VALUES (%q, %q, %q, %u, %b)",
               pending_table(progress), progress->job, table.db, table.name,
               (progress->epoch << EPOCH_SHIFT) + ++count, packed);
    packed->len = 0;
    return writer_flush_if_full(progress->writer, err);
}

struct pile {
    struct job_table *record;
    struct buf packed;
};

static bool add_to_pile(struct job *job, struct pile *pile, const struct change *change,
                        struct error *err)
{
    struct job_table *record = pile->record;
    record->has_pending = true;
    if (record->state == TABLE_LOADING && !pack(&pile->packed, change)) {
        log_info("%s: the log has only part of a row; copying %s.%s from a snapshot instead",
                 change->txn->pos, record->source.db, record->source.name);
        record->needs_snapshot = true;
        job_unfollow(job, record);
    }
    return pile->packed.len < PACKED_BYTES ||
           save(&job->progress, record->target, &pile->packed, err);
}

static struct pile *find_pile(struct job *job, struct map *piles, const struct table *table)
{
    struct job_table *record = progress_find(&job->progress, name_of(table));
    if (!record || record->state != TABLE_LOADING)
        return NULL;
    void **slot = map_slot_named(piles, table->db, table->name);
    if (!*slot)
        *(struct pile *)(*slot = mem_alloc(1, sizeof(struct pile))) = (struct pile){record};
    return *slot;
}

bool pending_set_aside(struct job *job, struct batch *const *batches, size_t count,
                       struct error *err)
{
    struct map piles = {0};
    struct pile *pile = NULL;
    const struct table *table = NULL;
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        for (const struct change *change = batches[i]->changes;
             ok && change < batches[i]->changes + batches[i]->change_count; change++) {
            if (!change_is_row(change))
                continue;
            if (change->table != table)
                pile = find_pile(job, &piles, table = change->table);
            ok = !pile || add_to_pile(job, pile, change, err);
        }
    }
    for (size_t i = 0; i < piles.count; i++) {
        pile = piles.entries[i].value;
        ok = ok && save(&job->progress, pile->record->target, &pile->packed, err);
        buf_free(&pile->packed);
        free(pile);
    }
    map_free(&piles);
    return ok;
}

static bool converge_page(struct applier *applier, const struct table *table, struct result *page,
                          bool only_deletes, struct error *err)
{
    struct change *changes = NULL;
    size_t count = 0;
    bool ok = true;
    for (size_t row = 0; ok && row < page->row_count; row++) {
        const struct field *packed = &result_row(page, row)[1];
        struct cursor cur = cursor_over(packed->bytes, packed->len);
        while (cursor_left(&cur)) {
            uint8_t images = cursor_u8(&cur);
            struct change *change = ARRAY_PUSH(changes, count);
            *change = (struct change){CHANGE_READ, .table = table};
            change->before = images & 1 ? row_restore(&cur, table, &page->arena) : NULL;
            change->after = images & 2 ? row_restore(&cur, table, &page->arena) : NULL;
        }
        ok = !cur.failed ||
             error_set(err, ERROR_CORRUPT, "the changes that were set aside for %s.%s are damaged",
                       table->db, table->name);
    }
    ok = ok && applier_converge(applier, changes, count, only_deletes, err);
    free(changes);
    return ok;
}

/* Moves `*done` to the end of the page that follows it. */
static bool turn_page(const struct progress *progress, const struct table *table, uint64_t *done,
                      uint64_t last, struct error *err)
{
    struct result sizes = {0};
    writer_add(
        progress->writer,
        "SELECT seq, LENGTH(changes) FROM %t WHERE job = %q AND db = %q AND name = %q AND seq > %u "
        "AND seq <= %u ORDER BY seq LIMIT %u",
        pending_table(progress), progress->job, table->db, table->name, *done, last,
        (uint64_t)PAGE_ROWS);
    bool ok = writer_query(progress->writer, &sizes, err);
    *done = last;
    for (size_t row = 0, bytes = 0; row < sizes.row_count && bytes < PAGE_BYTES; row++) {
        *done = strtoull(result_row(&sizes, row)[0].bytes, NULL, 10);
        bytes += strtoull(result_row(&sizes, row)[1].bytes, NULL, 10);
    }
    arena_free(&sizes.arena);
    return ok;
}

static bool run_pass(struct applier *applier, const struct table *table, uint64_t last,
                     bool only_deletes, bool commits, struct error *err)
{
    struct progress *progress = applier->progress;
    struct writer *writer = progress->writer;
    bool ok = true;
    for (uint64_t done = 0; ok && done < last;) {
        struct result page = {0};
        uint64_t first = done;
        if (!turn_page(progress, table, &done, last, err))
            return false;
        if (only_deletes && !first && done == last) /* One page converges all at once. */
            return true;
        writer_add(writer,
                   "SELECT seq, changes FROM %t WHERE job = %q AND db = %q AND name = %q AND seq > "
                   "%u AND seq <= %u ORDER BY seq",
                   pending_table(progress), progress->job, table->db, table->name, first, done);
        ok = writer_query(writer, &page, err) &&
             converge_page(applier, table, &page, only_deletes, err);
        arena_free(&page.arena);
        if (ok && !only_deletes)
            writer_add(writer,
                       "DELETE FROM %t WHERE job = %q AND db = %q AND name = %q AND seq > %u AND "
                       "seq <= %u",
                       pending_table(progress), progress->job, table->db, table->name, first, done);
        ok = ok && (commits ? progress_commit(progress, NULL, err) : writer_flush(writer, err));
    }
    return ok;
}

/*
 * A row that was read late may hold a unique value that an earlier change gives to another. So
 * where that could be refused, every row that any change touches goes first.
 */
bool pending_fold(struct applier *applier, const struct table *table, bool commits,
                  struct error *err)
{
    struct progress *progress = applier->progress;
    struct result extent = {0};
    if (!writer_flush(progress->writer, err))
        return false;
    writer_add(progress->writer,
               "SELECT COALESCE(MAX(seq), 0) FROM %t WHERE job = %q AND db = %q AND name = %q",
               pending_table(progress), progress->job, table->db, table->name);
    bool ok = writer_query(progress->writer, &extent, err);
    uint64_t last = extent.row_count ? strtoull(extent.fields->bytes, NULL, 10) : 0;
    arena_free(&extent.arena);
    const struct table *target = job_target_table(applier->job, name_of(table));
    return ok &&
           (!commits || !target || !table_has_other_unique_key(target) ||
            run_pass(applier, table, last, true, commits, err)) &&
           run_pass(applier, table, last, false, commits, err);
}
