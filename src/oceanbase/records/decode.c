#include "oceanbase/records/decode.h"

#include "base/log.h"
#include "format/oblogmsg/encode.h"
#include "mysql/ddl/script.h"
#include "oceanbase/records/known.h"
#include "oceanbase/records/shape.h"

enum {
    MOST_PLANS = 50000,
    SHOWN_BYTES = 80,
};

struct plan {
    const struct table *table; /* A reference. */
    struct {
        int at; /* In the table, or -1. */
        const struct charset *charset;
    } columns[];
};

static void drop_plans(struct record_decoder *self)
{
    for (size_t i = 0; i < self->plans.count; i++) {
        struct plan *plan = self->plans.entries[i].value;
        table_unref(plan->table);
        free(plan);
    }
    map_clear(&self->plans);
}

bool record_decoder_open(struct record_decoder *self, const struct capture_request *request,
                         struct error *err)
{
    *self = (struct record_decoder){request};
    if (request->catalog)
        catalog_merge(&self->catalog, request->catalog);
    struct statement_context context = known_usual_context(request);
    return !request->definitions ||
           script_define(request->definitions, &context, &self->supplied, err);
}

void record_decoder_close(struct record_decoder *self)
{
    drop_plans(self);
    map_free(&self->plans);
    map_free(&self->touched);
    catalog_free(&self->catalog);
    catalog_free(&self->supplied);
    buf_free(&self->signature);
    buf_free(&self->cells.scratch);
}

struct record_home record_home(const struct logmsg_record *record)
{
    struct logmsg_bytes db = record->db;
    uint8_t source = record->head.source_type;
    if (!db.len || (source != LOGMSG_SOURCE_OCEANBASE && source != LOGMSG_SOURCE_OLD_OCEANBASE))
        return (struct record_home){.db = db.len ? db.at : NULL};
    const char *dot = strchr(db.at, '.');
    if (dot)
        return (struct record_home){{db.at, (size_t)(dot - db.at)}, dot[1] ? dot + 1 : NULL};
    return record_is_row(record) ? (struct record_home){.db = db.at} : (struct record_home){db};
}

static struct plan *find_plan(struct record_decoder *self, const struct logmsg_record *record,
                              struct name name, struct batch *out, struct error *err)
{
    struct buf *key = &self->signature;
    key->len = 0;
    shape_put_signature(key, record);
    struct plan *plan = map_get(&self->plans, key->data, key->len);
    if (plan)
        return plan;
    if (!charset_is_valid_utf8(name.db, strlen(name.db)) ||
        !charset_is_valid_utf8(name.name, strlen(name.name))) {
        error_format(err, ERROR_CORRUPT, "its name is not UTF-8");
        return NULL;
    }
    const struct table *known = catalog_find(&self->catalog, name.db, name.name);
    uint64_t serial = known ? known->serial : 0;
    const struct table *table = known_find(self, record, name, out, err);
    if (!table)
        return NULL;
    if (self->plans.count > MOST_PLANS || (known && table->serial != serial))
        drop_plans(self);
    plan = mem_alloc(1, sizeof *plan + record->names.count * sizeof *plan->columns);
    plan->table = table_ref(table);
    for (size_t i = 0; i < record->names.count; i++) {
        const char *encoding = logmsg_string_at(record->encodings, i).at;
        plan->columns[i].at = shape_find_column(record, i, table);
        plan->columns[i].charset = encoding ? charset_find(encoding) : NULL;
    }
    return *map_slot(&self->plans, key->data, key->len) = plan;
}

/* Where records do not give a time's scale, it grows with the values. */
static void widen_times(struct record_decoder *self, struct plan *plan,
                        const struct logmsg_record *record, struct batch *out)
{
    struct table *wider = NULL;
    for (size_t i = 0; i < record->names.count; i++) {
        int at = plan->columns[i].at;
        const struct type *type = at < 0 ? NULL : &plan->table->columns[at].type;
        if (!type || type->kind < TYPE_DATETIME || type->kind > TYPE_TIME ||
            logmsg_i64_at(record->scales, i, -1) > 0)
            continue;
        struct logmsg_bytes old = logmsg_string_at(record->old_values, i),
                            new = logmsg_string_at(record->new_values, i);
        size_t scale = size_max(old.at ? cells_count_fraction(old) : 0,
                                new.at ? cells_count_fraction(new) : 0);
        if (scale <= type->scale)
            continue;
        wider = wider ? wider : table_clone(plan->table);
        wider->columns[at].type.scale = (uint8_t)scale;
    }
    if (!wider)
        return;
    table_unref(plan->table);
    plan->table = table_ref(known_put(self, wider, out));
}

static bool refuse_value(const struct column *column, struct logmsg_bytes value, struct error *err)
{
    struct buf shown = {0}, type = {0};
    log_put_printable(&shown, value.at, size_min(value.len, SHOWN_BYTES));
    type_describe(&column->type, &type);
    error_format(err, ERROR_DRIFT, "\"%s\" is no value of column %s, which is %s", buf_text(&shown),
                 column->name, buf_text(&type));
    buf_free(&shown);
    buf_free(&type);
    return error_hint(err, "--define FILE supplies the table's CREATE TABLE of that time");
}

static struct cell *absent_row(const struct table *table, struct arena *arena)
{
    struct cell *cells = arena_alloc(arena, table->column_count * sizeof *cells);
    for (size_t i = 0; i < table->column_count; i++)
        cells[i] = (struct cell){.state = CELL_ABSENT};
    return cells;
}

static bool read_image(struct record_decoder *self, const struct plan *plan,
                       const struct logmsg_record *record, bool is_old, struct cell *cells,
                       struct arena *arena, struct error *err)
{
    const struct table *table = plan->table;
    struct logmsg_strings values = is_old ? record->old_values : record->new_values;
    struct logmsg_array origins = is_old ? record->old_origins : record->new_origins;
    bool is_faked = is_old && record->head.source_category == LOGMSG_FULL_FAKED;
    for (size_t i = 0; i < values.count; i++) {
        int at = plan->columns[i].at;
        if (at < 0 || logmsg_u8_at(origins, i, LOGMSG_REDO) >= LOGMSG_PADDING ||
            (is_faked && !logmsg_index_has(record->pk_index, i)))
            continue;
        const struct column *column = &table->columns[at];
        if (!is_old && logmsg_u8_at(record->new_diffs, i, 0)) {
            error_format(err, ERROR_UNSUPPORTED,
                         "column %s has a partial JSON update, whose form is not known",
                         column->name);
            return error_hint(err, "turn partial updates off on the source, where "
                                   "log_row_value_options must be empty");
        }
        struct logmsg_bytes value = logmsg_string_at(values, i);
        cells[at] = (struct cell){.state = CELL_NULL};
        if (!value.at || cells_read(&self->cells, &column->type, plan->columns[i].charset, value,
                                    &cells[at], arena))
            continue;
        if (value.len)
            return refuse_value(column, value, err);
        /* Older versions pad with the empty string, and do not say so. */
        log_warn_once("%s.%s.%s has an empty value, which its type lacks; it is taken for padding",
                      table->db, table->name, column->name);
        cells[at] = (struct cell){.state = CELL_ABSENT};
    }
    return true;
}

static bool lacks_a_value(const struct table *table, const struct cell *cells, bool of_any_column)
{
    for (size_t i = 0; cells && i < table->column_count; i++) {
        if (cells[i].state == CELL_ABSENT && (of_any_column || !table->columns[i].generated))
            return true;
    }
    return false;
}

/* OceanBase logs a change of the primary key as a delete and an insert. */
static bool identifies(const struct table *table, struct cell *before, const struct cell *after)
{
    const struct index *key = table->identity;
    for (size_t i = 0; key && key->kind == INDEX_PRIMARY && after && i < key->part_count; i++) {
        int at = key->parts[i].column;
        before[at] = before[at].state == CELL_ABSENT ? after[at] : before[at];
    }
    return table_row_has_key(table, before) || !lacks_a_value(table, before, false);
}

/* A new row has no earlier value to keep. Only a minimal image leaves a column to its default. */
static bool check_new_row(const struct logmsg_record *record, const struct table *table,
                          const struct cell *cells, struct error *err)
{
    if (record->head.source_category == LOGMSG_PART_RECORDED)
        return true;
    for (size_t i = 0; i < table->column_count; i++) {
        if (cells[i].state != CELL_ABSENT || table->columns[i].generated)
            continue;
        error_format(err, ERROR_UNSUPPORTED,
                     "a new row has padding for column %s, whose value would be lost",
                     table->columns[i].name);
        return error_hint(err, "a change of key can leave a large value out of the log: have the "
                               "source log whole rows, and copy the table again");
    }
    return true;
}

static bool decode_row(struct record_decoder *self, const struct logmsg_record *record,
                       struct name name, const struct txn *txn, struct batch *out,
                       struct error *err)
{
    struct plan *plan = find_plan(self, record, name, out, err);
    if (!plan)
        return false;
    if (plan->table->guessed)
        widen_times(self, plan, record, out);
    const struct table *table = plan->table;
    uint8_t type = record->head.type;
    bool has_old = type == LOGMSG_UPDATE || type == LOGMSG_DELETE ||
                   (type == LOGMSG_REPLACE && record->old_values.count);
    struct cell *before = has_old ? absent_row(table, &out->arena) : NULL,
                *after = type == LOGMSG_DELETE ? NULL : absent_row(table, &out->arena);
    if (after && !record->new_values.count)
        return error_set(err, ERROR_CORRUPT, "the record has no new values");
    if ((before && !read_image(self, plan, record, true, before, &out->arena, err)) ||
        (after && !read_image(self, plan, record, false, after, &out->arena, err)))
        return false;
    if (before && !identifies(table, before, after)) {
        error_format(err, ERROR_UNSUPPORTED, "the old values do not say which row has changed");
        return error_hint(err, "give the table a primary key, and have the source log whole rows");
    }
    if (after && !before && !check_new_row(record, table, after, err))
        return false;
    batch_hold(out, table);
    struct change *change = batch_add(out,
                                      !before ? CHANGE_INSERT
                                      : after ? CHANGE_UPDATE
                                              : CHANGE_DELETE,
                                      txn);
    change->table = table;
    change->before = before;
    change->after = after;
    bool cascades = record->instance.len && strcmp(record->instance.at, OBLOGMSG_CASCADES) == 0;
    bool is_partial = lacks_a_value(table, before, true) || lacks_a_value(table, after, true);
    change->flags = (cascades ? 0 : CHANGE_NO_CASCADE) | (is_partial ? CHANGE_PARTIAL : 0);
    return true;
}

bool record_decode(struct record_decoder *self, const struct logmsg_record *record,
                   const struct txn *txn, struct batch *out, struct error *err)
{
    if (record_is_statement(record)) {
        struct statement *statement = known_follow(self, record, txn, out, err);
        if (statement)
            batch_add_statement(out, txn, statement);
        drop_plans(self);
        return statement != NULL;
    }
    const char *db = record_home(record).db;
    struct name name = {db ? db : "", record->table.at ? record->table.at : ""};
    return decode_row(self, record, name, txn, out, err) ||
           error_wrap(err, "%.200s.%.200s", name.db, name.name);
}
