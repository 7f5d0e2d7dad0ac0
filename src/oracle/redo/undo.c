#include "oracle/redo/undo.h"

#include <xxhash.h>

uint64_t undo_row_digest(const struct record *record)
{
    return record->row_id[0] ? XXH3_64bits(record->row_id, sizeof record->row_id) | 1 : 0;
}

static void judge(struct undo_log *log, const struct unit *unit, enum verdict_kind kind)
{
    *ARRAY_PUSH(log->verdicts, log->verdict_count) =
        (struct verdict){unit->first, unit->first + unit->count, kind};
}

static void cancel(struct undo_log *log, struct unit *unit)
{
    judge(log, unit, VERDICT_CANCEL);
    memmove(unit, unit + 1, (size_t)(log->units + --log->unit_count - unit) * sizeof *unit);
}

/* The newest of the table with that ROWID; or its very newest, if either ROWID is not known. */
static struct unit *find_target(struct undo_log *log, uint32_t table, uint64_t row)
{
    bool is_newest = true;
    for (size_t i = log->unit_count; i--;) {
        struct unit *unit = &log->units[i];
        if (unit->table != table)
            continue;
        if (unit->row == row || (is_newest && (!unit->row || !row)))
            return unit;
        is_newest = false;
    }
    return NULL;
}

bool undo_apply(struct undo_log *log, uint32_t table, const struct record *undo, struct undone sets)
{
    uint64_t row = undo_row_digest(undo);
    for (struct unit *unit; (unit = find_target(log, table, row));) {
        bool is_in_part = unit->kind == UNIT_INSERT
                              ? unit->has_lobs && undo->code != REDO_DELETE && sets.only_lobs
                              : unit->kind == UNIT_CALLS && unit->has_many_calls && sets.only_lobs;
        if (is_in_part) {
            unit->is_doubted = true;
            return true;
        }
        /* Whatever is undone besides comes before this unit, which must then be wholly gone. */
        bool reaches_further = (unit->is_joined && undo->code == REDO_DELETE) ||
                               (unit->kind == UNIT_CALLS && unit->is_doubted);
        /* Only the columns that the undo row names show where its statement began. */
        if (unit->kind == UNIT_LOB)
            reaches_further |= !sets.assigned || !sets.assigned[unit->column] || --sets.count;
        cancel(log, unit);
        if (!reaches_further)
            return true;
    }
    return false;
}

static int by_first(const void *a, const void *b)
{
    uint64_t ours = ((const struct verdict *)a)->first, theirs = ((const struct verdict *)b)->first;
    return (ours > theirs) - (ours < theirs);
}

void undo_finish(struct undo_log *log)
{
    for (size_t i = 0; i < log->unit_count; i++) {
        if (log->units[i].is_doubted)
            judge(log, &log->units[i], VERDICT_DOUBT);
    }
    free(log->units);
    log->units = NULL;
    log->unit_count = 0;
    if (log->verdict_count)
        qsort(log->verdicts, log->verdict_count, sizeof *log->verdicts, by_first);
}

enum verdict_kind undo_verdict(struct undo_log *log, uint64_t number)
{
    while (log->passed < log->verdict_count && log->verdicts[log->passed].end <= number)
        log->passed++;
    bool is_judged = log->passed < log->verdict_count && log->verdicts[log->passed].first <= number;
    return is_judged ? log->verdicts[log->passed].kind : VERDICT_KEEP;
}

void undo_free(struct undo_log *log)
{
    free(log->units);
    free(log->verdicts);
    *log = (struct undo_log){0};
}
