/* The miner's other half: a transaction that has committed becomes the changes of a batch. */
#include "oracle/redo/miner.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/number.h"
#include "model/value.h"
#include "oracle/ddl/run.h"
#include "oracle/value/types.h"

#include <inttypes.h>

/* A smaller transaction is never cut, so that batches end where a job can carry on. */
#define LARGE_BYTES (BATCH_BYTES / 2)
#define MOST_ARRIVALS 500000

bool miner_needs_own_batch(const struct miner *miner)
{
    return miner->delivery.txn->has_ddl || miner->delivery.txn->bytes > LARGE_BYTES;
}

/* Copies only the marks that are in use. */
static void copy_position(struct position *to, const struct position *from)
{
    memcpy(to, from,
           offsetof(struct position, commits.items) +
               from->commits.count * sizeof *from->commits.items);
}

static const struct txn *name_transaction(struct miner *miner, struct batch *out)
{
    struct delivery *delivery = &miner->delivery;
    if (delivery->named)
        return delivery->named;
    const struct xid *xid = &delivery->txn->xid;
    char id[3 * NUMBER_MAX_LEN], *end = stpcpy(number_put_u64(id, xid->segment), ".");
    end = number_put_u64(stpcpy(number_put_u64(end, xid->slot), "."), xid->sequence);
    struct txn *txn = arena_alloc(&out->arena, sizeof *txn);
    *txn = (struct txn){
        .id = arena_copy(&out->arena, id, (size_t)(end - id)),
        .pos = position_pos(&miner->position, &out->arena),
        .pos_after = position_pos(&delivery->after, &out->arena),
        .time_us = ((int64_t)delivery->clock_s - miner->zone_minutes * 60) * US_PER_SECOND,
        .xid = delivery->commit.scn,
    };
    if (!delivery->has_begun)
        batch_add(out, CHANGE_BEGIN, txn);
    delivery->has_begun = true;
    return delivery->named = txn;
}

static void stamp(struct change *change, const struct record *record)
{
    change->log_offset = (uint32_t)record->scn;
    change->clock_s = record->clock_s;
}

/* DDL */

/* Asks the dictionary for what the statement's text has not told. */
static bool consult(struct redo_tables *tables, const struct ddl_result *result, struct error *err)
{
    const struct mention *subject = result->statement->mentions;
    const struct table *ours = catalog_find(&tables->catalog, subject->db, subject->name), *today;
    if (!ours)
        return true;
    if (!tables->look_up(tables->context, (struct name){ours->db, ours->name}, &today, err))
        return false;
    struct table *own = table_clone(result->needs_reading && today ? today : ours);
    own->id = ours->id;
    if (!result->needs_reading)
        storage_adopt_hidden(own, today);
    catalog_adopt(&tables->catalog, own);
    table_unref(today);
    return true;
}

/*
 * LogMiner names columns as of today, unless their number has changed. So the rows before a rename
 * have been misread if the old name has since gone to another column.
 */
static bool check_old_name(struct redo_tables *tables, struct statement *statement,
                           struct error *err)
{
    const struct table *before = statement->changes->before, *after = statement->changes->after,
                       *today;
    size_t count = before && after && before->column_count == after->column_count
                       ? after->column_count
                       : 0,
           at = 0;
    while (at < count && strcmp(before->columns[at].name, after->columns[at].name) == 0)
        at++;
    if (at == count)
        return true;
    if (!tables->look_up(tables->context, (struct name){after->db, after->name}, &today, err))
        return false;
    int heir = today && today->column_count == count
                   ? oracle_find_column(today, before->columns[at].name)
                   : -1;
    if (heir >= 0 && (size_t)heir != at) {
        log_warn("the name %s.%s.%s has gone to another column, so the last changes before that "
                 "may have values in the wrong columns",
                 after->db, after->name, before->columns[at].name);
        statement->fill = FILL_ARBITRARY;
    }
    table_unref(today);
    return true;
}

static bool deliver_statement(struct miner *miner, const struct record *record, uint64_t scn,
                              struct batch *out, struct error *err)
{
    struct redo_tables *tables = &miner->tables;
    const struct redo_subject *subject = tables->subjects[record->subject];
    const struct ddl_setting setting = {subject->owner, subject->name, record->object, scn,
                                        .misses_rows = scn <= miner->position.missed_until};
    struct ddl_result result =
        oracle_ddl_run(record_text(record), record->len, &setting, &tables->catalog);
    struct statement *statement = result.statement;
    if (!statement->mention_count) { /* Such as a grant, or an account with its password. */
        statement_free(statement);
        return true;
    }
    if (out) {
        batch_add_statement(out, name_transaction(miner, out), statement);
        stamp(&out->changes[out->change_count - 1], record);
    }
    bool ok = !tables->look_up || !(result.needs_reading || result.may_hide_column) ||
              consult(tables, &result, err);
    ok = ok && (!out || !tables->look_up || !statement->change_count ||
                check_old_name(tables, statement, err));
    for (size_t i = 0; out && i < statement->change_count; i++) {
        const struct table *before = statement->changes[i].before;
        if (before && !catalog_find(&tables->catalog, before->db, before->name))
            batch_add_edit(out, &tables->catalog, before->db, before->name);
    }
    if (!out)
        statement_free(statement);
    tables->has_news = true;
    for (size_t i = 0; i < tables->subject_count; i++)
        tables->subjects[i]->is_missing = false;
    redo_tables_changed(tables);
    return ok;
}

bool miner_run_ddl(struct miner *miner, const struct transaction *txn,
                   const struct thread_mark *commit, struct batch *out, struct error *err)
{
    struct record_reader reader = {&miner->buffer, txn};
    const struct record *record;
    bool ok;
    while ((ok = records_peek(&reader, &record, err)) && record) {
        if (record->code == REDO_DDL &&
            !(ok = deliver_statement(miner, record, commit->scn, out, err)))
            break;
        records_skip(&reader);
    }
    buf_free(&reader.loaded);
    return ok && marks_raise(&miner->defined.commits, commit, err);
}

/* Rows */

static bool check_numbers(const struct miner *miner, const struct folded *folded, struct error *err)
{
    const struct storage *storage = &folded->layout->storage;
    const struct table *table = folded->layout->table;
    if (miner->delivery.commit.scn > storage->known_from ||
        (storage->changed_s && folded->first.clock_s > storage->changed_s))
        return true;
    error_format(err, ERROR_DRIFT,
                 "SCN %" PRIu64 ": %s.%s has been altered since, so LogMiner gives its columns by "
                 "number, and its definition of that time is not known",
                 folded->first.scn, table->db, table->name);
    return error_hint(err, "give that CREATE TABLE with --define FILE, or have migrate copy the "
                           "table again with --recopy TABLE");
}

static bool was_sought(const struct delivery *delivery, const struct column *column)
{
    for (size_t i = 0; i < delivery->sought_count; i++) {
        if (delivery->sought[i] == column)
            return true;
    }
    return false;
}

/* A value that was sought by a key is sought again if the transaction goes on to change a key. */
static void seek_again(const struct delivery *delivery, const struct folded *folded)
{
    const struct table *table = folded->layout->table;
    const struct redo_statement *statement = &folded->statement;
    bool moves = false;
    for (size_t i = 0; delivery->sought_count && statement->before && i < table->column_count; i++)
        moves |=
            statement->assigned[i] && (!table->identity || index_has_column(table->identity, i));
    for (size_t i = 0; moves && i < table->column_count; i++) {
        if (!statement->assigned[i] && was_sought(delivery, &table->columns[i]))
            statement->assigned[i] = ASSIGNED_UNKNOWN;
    }
}

static bool supply_unknown(struct miner *miner, const struct folded *folded, struct batch *out,
                           struct error *err)
{
    const struct table *table = folded->layout->table;
    struct delivery *delivery = &miner->delivery;
    seek_again(delivery, folded);
    for (size_t i = 0; i < table->column_count; i++) {
        if (folded->statement.assigned[i] != ASSIGNED_UNKNOWN)
            continue;
        if (!miner->fetch || table->columns[i].type.form == FORM_OPAQUE)
            log_warn_once("the redo lacks some new values of %s.%s.%s, which are left out",
                          table->db, table->name, table->columns[i].name);
        else if (!miner->fetch(miner->tables.context, folded, i, delivery->commit.scn, &out->arena,
                               err))
            return error_wrap(err, "SCN %" PRIu64 ": the redo has only a part of %s.%s.%s",
                              folded->first.scn, table->db, table->name, table->columns[i].name);
        else if (!folded->first.row_id[0] && !was_sought(delivery, &table->columns[i]))
            *ARRAY_PUSH(delivery->sought, delivery->sought_count) = &table->columns[i];
    }
    return true;
}

static uint8_t flags_of(const struct table *table, struct redo_statement *statement)
{
    bool is_partial = false, lacks_plain = false;
    for (size_t i = 0; i < table->column_count; i++) {
        /* A stored row ends before its last NULLs, which a target's default must not replace. */
        if (statement->by_number && !statement->before && table->columns[i].default_value &&
            statement->after[i].state == CELL_ABSENT &&
            !(statement->assigned && statement->assigned[i]))
            statement->after[i].state = CELL_NULL;
        bool lacks_old = statement->before && statement->before[i].state == CELL_ABSENT;
        is_partial |= lacks_old || (statement->after && statement->after[i].state == CELL_ABSENT);
        lacks_plain |= lacks_old && !oracle_is_out_of_line(&table->columns[i].type);
    }
    bool is_lost = lacks_plain && !table_row_has_key(table, statement->before);
    return (uint8_t)(CHANGE_NO_CASCADE | (is_partial ? CHANGE_PARTIAL : 0) |
                     (is_lost ? CHANGE_UNIDENTIFIED : 0));
}

static const struct buf *name_row(struct delivery *delivery, const struct table *table,
                                  const struct cell *row)
{
    delivery->key.len = 0;
    buf_varint(&delivery->key, table->serial);
    value_pack_key(&delivery->key, table, row);
    return &delivery->key;
}

/*
 * Oracle tests a key only at the end of a statement, or at the commit if it is deferrable. So a
 * change may name its row by a key that another row has taken meanwhile, as in SET id = id + 1.
 */
static bool shares_key(struct delivery *delivery, const struct folded *folded)
{
    const struct table *table = folded->layout->table;
    const struct cell *before = folded->statement.before, *after = folded->statement.after;
    struct map *arrivals = &delivery->arrivals;
    bool has_old = before && table_row_has_key(table, before);
    bool arrives = after && (before ? has_old : folded->layout->storage.defers_key) &&
                   table_row_has_key(table, after);
    bool moves = !before || !after;
    for (size_t i = 0; arrives && !moves && i < table->identity->part_count; i++) {
        int at = table->identity->parts[i].column;
        moves = !value_equal(&table->columns[at].type, &before[at], &after[at]);
    }
    if (!arrivals->count && !(arrives && moves))
        return false;
    void *own =
        (void *)(uintptr_t)undo_row_digest(&folded->first); // NOLINT(performance-no-int-to-ptr)
    const struct buf *key = has_old ? name_row(delivery, table, before) : NULL;
    void *holder = key ? map_get(arrivals, key->data, key->len) : NULL;
    if (holder && moves)
        *map_slot(arrivals, key->data, key->len) = NULL;
    if (arrives && moves && arrivals->count < MOST_ARRIVALS) {
        key = name_row(delivery, table, after);
        *map_slot(arrivals, key->data, key->len) = own;
    }
    return holder && own && holder != own;
}

static bool deliver_row(struct miner *miner, struct folded *folded, struct batch *out,
                        struct error *err)
{
    static const enum change_kind kinds[] = {[REDO_INSERT] = CHANGE_INSERT,
                                             [REDO_UPDATE] = CHANGE_UPDATE,
                                             [REDO_DELETE] = CHANGE_DELETE};
    const struct table *table = folded->layout->table;
    struct redo_statement *statement = &folded->statement;
    if ((statement->by_number && !check_numbers(miner, folded, err)) ||
        (statement->assigned && statement->after && !supply_unknown(miner, folded, out, err)))
        return false;
    const struct txn *txn = name_transaction(miner, out);
    struct change *change = batch_add(out, kinds[folded->first.code], txn);
    change->flags = flags_of(table, statement);
    if (shares_key(&miner->delivery, folded)) {
        change->flags |= CHANGE_UNIDENTIFIED;
        log_warn_once("two rows of %s.%s have the same key for part of a transaction, so a reader "
                      "that goes by the key takes one for the other",
                      table->db, table->name);
    }
    change->table = table;
    change->before = statement->before;
    change->after = statement->after;
    stamp(change, &folded->first);
    batch_hold(out, table);
    return true;
}

static bool start(struct miner *miner, struct batch *out, struct error *err)
{
    struct delivery *delivery = &miner->delivery;
    delivery->has_started = true;
    delivery->sought_count = 0;
    if (delivery->arrivals.count)
        map_free(&delivery->arrivals);
    miner_note_restart(miner, NULL, &miner->position);
    copy_position(&delivery->after, &miner->position);
    miner_note_restart(miner, delivery->txn, &delivery->after);
    /* DDL goes before the transaction's rows, which are those that it has made or filled. */
    return marks_raise(&delivery->after.commits, &delivery->commit, err) &&
           (!delivery->txn->has_ddl ||
            miner_run_ddl(miner, delivery->txn, &delivery->commit, out, err)) &&
           fold_begin(&miner->fold, &miner->buffer, delivery->txn, err);
}

bool miner_deliver(struct miner *miner, struct batch *out, struct error *err)
{
    struct delivery *delivery = &miner->delivery;
    bool may_cut = delivery->txn->bytes > LARGE_BYTES;
    delivery->named = NULL;
    if (!delivery->has_started && !start(miner, out, err))
        return false;
    for (struct folded folded;;) {
        if (!fold_next(&miner->fold, &out->arena, &folded, err) ||
            (folded.layout && !deliver_row(miner, &folded, out, err)))
            return false;
        if (!folded.layout)
            break;
        if (may_cut && batch_bytes(out) >= BATCH_BYTES)
            return true;
    }
    if (delivery->has_begun)
        batch_add(out, CHANGE_COMMIT, name_transaction(miner, out));

    copy_position(&miner->position, &delivery->after);
    miner_pass_commit(miner, delivery->txn);
    delivery->txn = NULL;
    return true;
}
