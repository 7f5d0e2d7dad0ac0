#include "oracle/redo/fold.h"

#include "base/log.h"
#include "base/word.h"
#include "model/value.h"
#include "oracle/value/types.h"

#include <inttypes.h>

/* A change whose LOBs are being put together. */
struct group {
    struct fold *fold;
    struct arena *arena;
    struct folded *out;
    const struct table *table;
    struct lob **lobs; /* For each column that has been worked on. */
    int column;        /* That of the last locator, or -1. */
    bool is_open;      /* More rows of its own statement may follow. */
    bool awaits_update, is_in_calls, has_work;
    unsigned call_count;
};

static bool is_dml(unsigned code)
{
    return code >= REDO_INSERT && code <= REDO_UPDATE;
}

static bool is_lob_call(unsigned code)
{
    return code == REDO_LOB_WRITE || code == REDO_LOB_TRIM || code == REDO_LOB_ERASE ||
           code == REDO_LOB_ERASE_AS_DOCUMENTED;
}

static bool is_lob_work(unsigned code)
{
    return is_lob_call(code) || code == REDO_LOB_LOCATOR || code == REDO_XML_BEGIN;
}

/* Pieces of an XMLTYPE or of an extended string, whose values are not put together. */
static bool is_unread_piece(unsigned code)
{
    return code == REDO_XML_WRITE || code == REDO_XML_END ||
           (code >= REDO_32K_BEGIN && code <= REDO_32K_END);
}

static bool blame(const struct record *record, const struct table *table, struct error *err)
{
    return error_wrap(err, "SCN %" PRIu64 ", a change to %s.%s%s%.*s", record->scn, table->db,
                      table->name, record->row_id[0] ? " at ROWID " : "", REDO_ROWID_LEN,
                      record->row_id);
}

static bool parse(struct fold *fold, const struct record *record, struct redo_layout *layout,
                  struct arena *arena, struct redo_statement *out, struct error *err)
{
    const struct redo_input input = {layout,      fold->setting, record_text(record),
                                     record->len, record->code,  record->status,
                                     arena};
    bool ok = sql_redo_parse(&input, out, err);
    if (!ok && out->unknown_name && !out->by_number)
        ok = redo_tables_learn_names(fold->tables, record, layout, err) &&
             sql_redo_parse(&input, out, err);
    if (!ok && out->unknown_name)
        error_advise(err, "give the table's CREATE TABLE of that time with --define FILE, or have "
                          "migrate copy it again with --recopy TABLE");
    return ok || blame(record, layout->table, err);
}

/* Units are noted only in the survey. */
static void begin_unit(struct fold *fold, const struct record *record,
                       const struct redo_layout *layout, enum unit_kind kind, bool is_joined)
{
    if (fold->surveys)
        *ARRAY_PUSH(fold->undo.units, fold->undo.unit_count) =
            (struct unit){fold->reader.number,
                          undo_row_digest(record),
                          0,
                          (uint32_t)layout->table->serial,
                          (uint8_t)kind,
                          is_joined,
                          layout->has_lobs};
}

static void consume(struct fold *fold)
{
    records_skip(&fold->reader);
    fold->has_locator = false;
    if (fold->surveys) {
        struct unit *unit = &fold->undo.units[fold->undo.unit_count - 1];
        unit->count = (uint32_t)(fold->reader.number - unit->first);
    }
}

/* Gives the next record that counts, with its table's layout; or NULL. */
static bool peek(struct fold *fold, const struct record **record, struct redo_layout **layout,
                 struct error *err)
{
    for (; records_peek(&fold->reader, record, err); records_skip(&fold->reader)) {
        const struct record *own = *record;
        if (!own)
            return true;
        if (own->code == REDO_DDL ||
            (!fold->surveys && undo_verdict(&fold->undo, fold->reader.number) == VERDICT_CANCEL))
            continue;
        if (!redo_tables_resolve(fold->tables, own, layout, err))
            return error_wrap(err, "SCN %" PRIu64, own->scn);
        if (*layout && (own->code != REDO_LOB_LOCATOR || (own->len && !own->is_undo)))
            return true;
        fold->has_locator = *layout && !own->is_undo;
        fold->locator = *own;
    }
    return false;
}

static bool sets_only_lobs(const struct table *table, const struct redo_statement *statement)
{
    for (size_t i = 0; i < table->column_count; i++) {
        if (statement->assigned[i] && !oracle_is_out_of_line(&table->columns[i].type))
            return false;
    }
    return true;
}

static bool has_same_key(const struct table *table, const struct cell *a, const struct cell *b)
{
    bool by_key = table_row_has_key(table, a) && table_row_has_key(table, b);
    for (size_t i = 0; i < table->column_count; i++) {
        bool counts = by_key ? index_has_column(table->identity, i)
                             : a[i].state != CELL_ABSENT && b[i].state != CELL_ABSENT;
        if (counts && !value_equal(&table->columns[i].type, &a[i], &b[i]))
            return false;
    }
    return true;
}

static bool is_same_row(const struct group *group, const struct record *record,
                        const struct cell *where)
{
    const struct folded *out = group->out;
    if (out->first.row_id[0] && record->row_id[0])
        return memcmp(out->first.row_id, record->row_id, REDO_ROWID_LEN) == 0;
    return has_same_key(group->table, out->statement.after, where) ||
           (out->statement.before && has_same_key(group->table, out->statement.before, where));
}

static void learn_row_id(struct group *group, const struct record *record)
{
    if (record->row_id[0])
        memcpy(group->out->first.row_id, record->row_id, REDO_ROWID_LEN);
}

static bool do_lob_work(struct group *group, const struct record *record,
                        const struct redo_statement *work, struct error *err)
{
    struct fold *fold = group->fold;
    group->column = work->before ? work->column : group->column;
    group->has_work |= record->code != REDO_LOB_LOCATOR;
    group->call_count += is_lob_call(record->code);
    if (fold->surveys)
        fold->undo.units[fold->undo.unit_count - 1].has_many_calls = group->call_count > 1;
    if (record->code == REDO_LOB_LOCATOR)
        return true;
    const struct type *type = &group->table->columns[group->column].type;
    struct lob **slot = &group->lobs[group->column];
    if (!*slot)
        lob_begin(*slot = arena_alloc(group->arena, sizeof **slot), type->kind == TYPE_TEXT,
                  &group->out->statement.after[group->column]);
    struct lob *lob = *slot;
    /* Such bytes are in a character set that the row does not name. */
    bool is_unread = fold->surveys || type->form != FORM_LARGE ||
                     (record->code == REDO_LOB_WRITE && work->data_is_bytes == lob->is_text);
    if (!is_unread && record->code == REDO_LOB_TRIM)
        lob_trim(lob, work->amount);
    else if (!is_unread && record->code != REDO_LOB_WRITE)
        lob_erase(lob, work->offset, work->amount);
    else if (!is_unread && !lob_write(lob, work->offset, work->amount, &work->data))
        return error_set(err, ERROR_UNSUPPORTED, "a LOB is larger than 1 GiB") ||
               blame(record, group->table, err);
    lob->is_spoilt |= is_unread || undo_verdict(&fold->undo, fold->reader.number) == VERDICT_DOUBT;
    return true;
}

/* Whether a row of work on a LOB belongs to the group. A ROWID shows a call of DBMS_LOB. */
static bool admit_work(struct group *group, const struct record *record,
                       const struct redo_statement *work)
{
    if (!work->before)
        return group->column >= 0;
    if (!is_same_row(group, record, work->before))
        return false;
    bool is_touched = group->lobs[work->column] != NULL;
    bool is_empty = !is_touched && group->out->statement.assigned[work->column] == ASSIGNED_EMPTY;
    bool begins = group->fold->has_locator || !is_lob_call(record->code);
    if (!record->row_id[0] && group->is_open && group->column >= 0 &&
        work->column != group->column && !is_touched && !is_empty && group->fold->surveys) {
        struct undo_log *undo = &group->fold->undo;
        begin_unit(group->fold, record, group->out->layout, UNIT_LOB, true);
        undo->units[undo->unit_count - 1].column = (uint16_t)work->column;
    }
    if (!record->row_id[0] || (!begins && work->column == group->column))
        return begins ? is_empty || (group->is_open && !is_touched)
                      : is_empty || group->is_open || work->column == group->column;
    if (!group->is_in_calls && is_empty) {
        begin_unit(group->fold, record, group->out->layout, UNIT_CALLS, true);
        group->is_in_calls = true;
        group->is_open = group->awaits_update = false;
        group->call_count = 0;
    }
    return group->is_in_calls;
}

/* An insert gives its small LOBs, and those that are NULL, by an update. */
static bool admit_update(struct group *group, const struct record *record,
                         const struct redo_statement *update)
{
    struct redo_statement *insert = &group->out->statement;
    if (!sets_only_lobs(group->table, update) || !is_same_row(group, record, update->before))
        return false;
    for (size_t i = 0; i < group->table->column_count; i++) {
        if (update->assigned[i] && group->lobs[i])
            return false;
    }
    for (size_t i = 0; i < group->table->column_count; i++) {
        insert->after[i] = update->assigned[i] ? update->after[i] : insert->after[i];
        insert->assigned[i] = update->assigned[i] ? update->assigned[i] : insert->assigned[i];
    }
    insert->by_number |= update->by_number;
    begin_unit(group->fold, record, group->out->layout, UNIT_OTHER, true);
    group->is_open = group->awaits_update = false;
    return true;
}

static bool has_unknown_value(const struct group *group)
{
    return group->column >= 0 ||
           memchr(group->out->statement.assigned, ASSIGNED_UNKNOWN, group->table->column_count);
}

static bool absorb(struct group *group, struct error *err)
{
    struct fold *fold = group->fold;
    for (bool admitted = true; admitted;) {
        const struct record *record;
        struct redo_layout *layout;
        struct redo_statement next;
        if (!peek(fold, &record, &layout, err))
            return false;
        if (!record || record->is_undo || layout != group->out->layout)
            return true;
        if (is_lob_work(record->code)) {
            arena_reset(&fold->scratch);
            if (!parse(fold, record, layout, &fold->scratch, &next, err))
                return false;
            admitted = admit_work(group, record, &next);
            if (admitted && !do_lob_work(group, record, &next, err))
                return false;
        } else if (record->code == REDO_UPDATE && group->awaits_update) {
            if (!parse(fold, record, layout, group->arena, &next, err))
                return false;
            admitted = admit_update(group, record, &next);
        } else {
            admitted = is_unread_piece(record->code) && has_unknown_value(group);
        }
        if (admitted) {
            learn_row_id(group, record);
            consume(fold);
        }
    }
    return true;
}

static void finish_lobs(struct group *group)
{
    struct redo_statement *statement = &group->out->statement;
    for (size_t i = 0; i < group->table->column_count; i++) {
        struct lob *lob = group->lobs[i];
        if (!lob)
            continue;
        bool is_known = lob_is_known(lob);
        statement->assigned[i] = is_known ? ASSIGNED_VALUE : ASSIGNED_UNKNOWN;
        statement->after[i] = (struct cell){.state = CELL_ABSENT};
        if (is_known)
            statement->after[i] = (struct cell){
                .bytes = arena_copy(group->arena, buf_text(&lob->bytes), lob->bytes.len),
                .len = (uint32_t)lob->bytes.len};
        lob_free(lob);
    }
}

/* `out` has the group's first record, parsed. Work on a LOB by itself is an update. */
static bool take_group(struct fold *fold, const struct record *record, struct arena *arena,
                       struct folded *out, struct error *err)
{
    struct redo_statement *statement = &out->statement;
    const struct table *table = out->layout->table;
    bool has_row_id = record->row_id[0], is_work = !is_dml(record->code);
    struct group group = {fold,
                          arena,
                          out,
                          table,
                          arena_zalloc(arena, table->column_count * sizeof(struct lob *)),
                          -1,
                          .is_open = !has_row_id,
                          .awaits_update = !has_row_id && record->code == REDO_INSERT,
                          .is_in_calls = is_work && has_row_id,
                          .has_work = !is_work};
    if (is_work && !statement->before)
        return error_set(err, ERROR_CORRUPT, "work on a LOB has no locator before it") ||
               blame(record, table, err);
    if (is_work) {
        statement->after =
            arena_copy(arena, statement->before, table->column_count * sizeof(struct cell));
        out->first.code = REDO_UPDATE;
        out->first.scn = fold->has_locator ? fold->locator.scn : record->scn;
    }
    bool ok = !is_work || do_lob_work(&group, record, statement, err);
    consume(fold);
    ok = ok && absorb(&group, err);
    finish_lobs(&group);
    out->layout = group.has_work ? out->layout : NULL;
    return ok;
}

static void survey_undo(struct fold *fold, const struct record *record, struct redo_layout *layout)
{
    const struct table *table = layout->table;
    struct redo_statement undo;
    arena_reset(&fold->scratch);
    struct undone sets = {is_lob_call(record->code)};
    if (layout->has_lobs && record->code == REDO_UPDATE &&
        parse(fold, record, layout, &fold->scratch, &undo, &(struct error){0}))
        sets = (struct undone){sets_only_lobs(table, &undo), undo.assigned};
    for (size_t i = 0; sets.assigned && i < table->column_count; i++)
        sets.count += sets.assigned[i] != ASSIGNED_NOT;
    if (!undo_apply(&fold->undo, (uint32_t)table->serial, record, sets))
        log_warn_once("the redo undoes a change to %s.%s that it does not have, as it does after "
                      "some failed statements; `dbweir verify` shows whether a row differs",
                      table->db, table->name);
}

static bool refuse_code(const struct record *record, const struct table *table, struct error *err)
{
    error_format(err, ERROR_UNSUPPORTED, "LogMiner does not give its row (operation code %u)",
                 record->code);
    error_advise(err,
                 "`dbweir check` names the columns that it cannot read; --park %s carries "
                 "on without the table",
                 word_of("%n.%n", table->db, table->name).text);
    return blame(record, table, err);
}

/* Takes a record and those that belong to it. They may come to no change. */
static bool take(struct fold *fold, const struct record *record, struct redo_layout *layout,
                 struct arena *arena, struct folded *out, struct error *err)
{
    if (record->is_undo) {
        if (fold->surveys)
            survey_undo(fold, record, layout);
        records_skip(&fold->reader);
        return true;
    }
    bool is_work = is_lob_work(record->code);
    bool leads_group =
        layout->has_lobs && (is_work || record->code == REDO_INSERT || record->code == REDO_UPDATE);
    begin_unit(fold, record, layout,
               record->code == REDO_INSERT    ? UNIT_INSERT
               : is_work && record->row_id[0] ? UNIT_CALLS
                                              : UNIT_OTHER,
               false);
    if (fold->surveys && !leads_group) {
        consume(fold);
        return true;
    }
    if (!is_dml(record->code) && !leads_group)
        return refuse_code(record, layout->table, err);
    out->layout = layout;
    out->first = *record;
    if (!parse(fold, record, layout, arena, &out->statement, err))
        return false;
    if (leads_group)
        return take_group(fold, record, arena, out, err);
    consume(fold);
    return true;
}

bool fold_next(struct fold *fold, struct arena *arena, struct folded *out, struct error *err)
{
    for (out->layout = NULL; !out->layout;) {
        const struct record *record;
        struct redo_layout *layout;
        if (!peek(fold, &record, &layout, err) ||
            (record && !take(fold, record, layout, arena, out, err)))
            return false;
        if (!record)
            break;
    }
    return true;
}

static bool survey(struct fold *fold, struct error *err)
{
    struct arena arena = {0};
    struct folded change;
    bool ok;
    fold->surveys = true;
    do {
        arena_reset(&arena);
        ok = fold_next(fold, &arena, &change, err);
    } while (ok && change.layout);
    fold->surveys = fold->has_locator = false;
    undo_finish(&fold->undo);
    records_rewind(&fold->reader);
    arena_free(&arena);
    return ok;
}

bool fold_begin(struct fold *fold, const struct buffer *buffer, const struct transaction *txn,
                struct error *err)
{
    undo_free(&fold->undo);
    fold->has_locator = false;
    fold->reader = (struct record_reader){buffer, txn, .loaded = fold->reader.loaded};
    return !txn->has_undo || survey(fold, err);
}

void fold_free(struct fold *fold)
{
    undo_free(&fold->undo);
    arena_free(&fold->scratch);
    buf_free(&fold->reader.loaded);
}
