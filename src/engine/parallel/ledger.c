#include "engine/parallel/ledger.h"

#include <endian.h>
#include <xxhash.h>

void unit_names_begin(struct unit_names *names, const struct txn *txn)
{
    names->txn = XXH3_64bits(txn->id, strlen(txn->id));
    if (names->row_counts.count)
        map_clear(&names->row_counts);
}

uint64_t unit_names_next_row(struct unit_names *names, const struct table *table)
{
    uint64_t of_table =
        XXH3_64bits_withSeed(table->name, strlen(table->name),
                             XXH3_64bits_withSeed(table->db, strlen(table->db), names->txn));
    void **slot = map_slot(&names->row_counts, &of_table, sizeof of_table);
    uintptr_t number = (uintptr_t)*slot + 1;
    *slot = (void *)number; // NOLINT(performance-no-int-to-ptr)
    return XXH3_64bits_withSeed(&(uint64_t){htole64(number)}, sizeof(uint64_t), of_table);
}

static struct name parts_table(const struct progress *progress)
{
    return (struct name){progress->db, OWN_PREFIX "_parts"};
}

bool ledger_load(struct ledger *ledger, struct job *job, struct error *err)
{
    if (!job->progress.checkpoint) /* No round is divided before there is one. */
        return true;
    struct result rows = {0};
    writer_add(&job->writer, "SELECT units, round_end FROM %t WHERE job = %q",
               parts_table(&job->progress), job->progress.job);
    bool ok = writer_query(&job->writer, &rows, err);
    ledger->has_rows = rows.row_count > 0;
    for (size_t i = 0; ok && i < rows.row_count; i++) {
        const struct field *row = result_row(&rows, i);
        *ARRAY_PUSH(ledger->ends, ledger->end_count) = mem_strdup(row[1].bytes);
        for (struct cursor units = cursor_over(row->bytes, row->len); cursor_left(&units);)
            *map_slot(&ledger->units, &(uint64_t){cursor_le(&units, 8)}, sizeof(uint64_t)) = ledger;
    }
    arena_free(&rows.arena);
    return ok;
}

void ledger_free(struct ledger *ledger)
{
    while (ledger->end_count)
        free(ledger->ends[--ledger->end_count]);
    free(ledger->ends);
    map_free(&ledger->units);
    map_free(&ledger->names.row_counts);
    *ledger = (struct ledger){0};
}

static bool is_done(struct ledger *ledger, const struct change *change)
{
    if (change->kind == CHANGE_BEGIN)
        unit_names_begin(&ledger->names, change->txn);
    return change_is_row(change) &&
           (map_get(&ledger->units, &ledger->names.txn, sizeof(uint64_t)) ||
            map_get(&ledger->units, &(uint64_t){unit_names_next_row(&ledger->names, change->table)},
                    sizeof(uint64_t)));
}

void ledger_pick(struct ledger *ledger, const struct batch *batch, struct span **spans,
                 size_t *count)
{
    size_t from = 0;
    for (size_t i = 0; ledger->end_count && i < batch->change_count; i++) {
        if (!is_done(ledger, &batch->changes[i]))
            continue;
        if (i > from)
            *ARRAY_PUSH(*spans, *count) = (struct span){&batch->changes[from], i - from};
        from = i + 1;
    }
    if (from < batch->change_count)
        *ARRAY_PUSH(*spans, *count) =
            (struct span){&batch->changes[from], batch->change_count - from};
}

bool ledger_commit_part(struct progress *progress, const struct buf *units, const char *until,
                        struct error *err)
{
    /* No other part has any of these units, so the first serves as a key. */
    struct cursor first = cursor_over(units->data, units->len);
    progress_begin(progress);
    writer_add(progress->writer, "INSERT INTO %t VALUES (%q, %u, %b, %q)", parts_table(progress),
               progress->job, cursor_le(&first, 8) >> 1, units, until);
    return progress_commit(progress, NULL, err);
}

void ledger_forget(struct progress *progress)
{
    progress_begin(progress);
    writer_add(progress->writer, "DELETE FROM %t WHERE job = %q", parts_table(progress),
               progress->job);
}

void ledger_prune(struct ledger *ledger, struct job *job, const char *checkpoint)
{
    for (size_t i = 0; i < ledger->end_count; i++) {
        if (!job->from->capture->contains(checkpoint, ledger->ends[i]))
            return;
    }
    if (!ledger->has_rows)
        return;
    ledger_forget(&job->progress);
    ledger_free(ledger);
}
