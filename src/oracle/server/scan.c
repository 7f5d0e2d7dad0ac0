#include "oracle/server/scan.h"

#include "base/utf8.h"
#include "model/value.h"
#include "oracle/server/errors.h"
#include "oracle/server/redo.h"
#include "oracle/value/storage.h"
#include "oracle/value/types.h"

enum {
    PRINTED_BYTES = 128 /* Of any number, time or interval. */
};

/* ODBC wants values of any length after all others. */
static bool comes_last(const struct type *type)
{
    return type->form == FORM_LARGE;
}

/* Gives the columns that can be read, in the order in which they are selected. */
static size_t next_selected(const struct table *table, size_t *at)
{
    for (size_t count = table->column_count; count && *at < 2 * count;) {
        const struct type *type = &table->columns[*at % count].type;
        if (comes_last(type) == ((*at)++ >= count) && type->form != FORM_OPAQUE)
            return (*at - 1) % count;
    }
    return SIZE_MAX;
}

static struct odbc_column shape_of(const struct type *type)
{
    if (type->kind < TYPE_TEXT || type_spells_time(type))
        return (struct odbc_column){PRINTED_BYTES};
    bool is_binary = type->kind == TYPE_BINARY;
    return (struct odbc_column){(size_t)type->length * (is_binary ? 1 : UTF8_MAX_LEN), is_binary};
}

static void put_source(struct buf *sql, struct name name, uint64_t scn)
{
    buf_str(sql, " FROM ");
    oracle_put_qualified(sql, name.db, name.name);
    buf_str(sql, " AS OF SCN ");
    buf_u64(sql, scn);
}

static void put_key(struct buf *sql, const struct table *table)
{
    for (size_t i = 0; i < table->identity->part_count; i++) {
        buf_str(sql, i ? ", " : "");
        oracle_put_name(sql, table->columns[table->identity->parts[i].column].name);
    }
}

static void put_test(struct buf *sql, const struct column *column, const char *test,
                     const struct cell *cell)
{
    oracle_put_name(sql, column->name);
    buf_printf(sql, " %s ", test);
    oracle_put_value(sql, &column->type, cell);
}

/* Oracle cannot compare rows: (A >= 1 AND (A > 1 OR B > 2)). The first test lets it use the index.
 */
static void put_beyond(struct buf *sql, const struct table *table, const struct cell *row,
                       bool is_after)
{
    const struct index *key = table->identity;
    buf_str(sql, " AND ");
    for (size_t i = 0; i < key->part_count; i++) {
        int at = key->parts[i].column;
        if (i + 1 == key->part_count) {
            put_test(sql, &table->columns[at], is_after ? ">" : "<=", &row[at]);
            break;
        }
        put_test(sql, &table->columns[at], is_after ? ">=" : "<=", &row[at]);
        buf_str(sql, " AND (");
        put_test(sql, &table->columns[at], is_after ? ">" : "<", &row[at]);
        buf_str(sql, " OR ");
    }
    for (size_t i = 1; i < key->part_count; i++)
        buf_char(sql, ')');
}

static bool blame(const struct oracle *oracle, const struct table *table, struct error *err)
{
    oracle_classify(err, " AS OF SCN ", oracle->endpoint->user);
    return error_wrap(err, "read %s.%s", table->db, table->name);
}

static bool choose_scn(struct oracle *oracle, uint64_t *scn, struct error *err)
{
    *scn = oracle->snapshot_scn;
    return *scn || oracle_current_scn(oracle, scn, err);
}

/* `rest` starts with FROM, and is emptied. */
static bool start(struct oracle *oracle, const struct table *table, struct buf *rest,
                  struct error *err)
{
    struct odbc_column *shapes = mem_alloc(table->column_count + 1, sizeof *shapes);
    struct buf sql = {0};
    size_t count = 0;
    for (size_t at = 0, column; (column = next_selected(table, &at)) != SIZE_MAX;) {
        buf_str(&sql, count ? ", " : "SELECT ");
        oracle_put_printer(&sql, &table->columns[column].type, table->columns[column].name);
        shapes[count++] = shape_of(&table->columns[column].type);
    }
    buf_printf(&sql, "%s%s", count ? "" : "SELECT 1", buf_text(rest));
    shapes[count] = (struct odbc_column){PRINTED_BYTES};
    odbc_rows_close(oracle->rows);
    oracle->scanned = table;
    oracle->rows = odbc_open(oracle->odbc, buf_text(&sql), shapes, size_max(count, 1),
                             oracle->numbers[ORACLE_FETCH_SIZE], err);
    free(shapes);
    buf_free(&sql);
    buf_free(rest);
    return oracle->rows || blame(oracle, table, err);
}

static bool open_range(void *conn, const struct table *table, const struct key_range *range,
                       struct error *err)
{
    uint64_t scn;
    if (!choose_scn(conn, &scn, err))
        return false;
    struct buf rest = {0};
    put_source(&rest, (struct name){table->db, table->name}, scn);
    buf_str(&rest, " WHERE 1 = 1");
    if (range && range->after)
        put_beyond(&rest, table, range->after, true);
    if (range && range->last)
        put_beyond(&rest, table, range->last, false);
    if (table->identity) {
        buf_str(&rest, " ORDER BY ");
        put_key(&rest, table);
    }
    return start(conn, table, &rest, err);
}

static void put_folded(struct buf *sql, const struct row_search *search)
{
    for (size_t i = 0; i < search->key->part_count; i++) {
        int at = search->key->parts[i].column;
        const char *collation = search->as->columns[at].type.collation;
        bool is_text = collation && search->table->columns[at].type.form == FORM_VARYING;
        bool folds = is_text && strstr(collation, "_ci");
        bool pads = is_text && !strstr(collation, "_0900_") && !strstr(collation, "nopad");
        buf_printf(sql, "%s%s%s", i ? ", " : "", folds ? "UPPER(" : "", pads ? "RTRIM(" : "");
        oracle_put_name(sql, search->table->columns[at].name);
        buf_printf(sql, "%s%s", folds ? ")" : "", pads ? ")" : "");
    }
}

/* Only validated foreign keys are carried, so there are no orphans. */
static bool open_search(void *conn, const struct row_search *search, struct error *err)
{
    const struct table *table = search->table;
    uint64_t scn;
    if (!choose_scn(conn, &scn, err))
        return false;
    struct buf rest = {0};
    put_source(&rest, (struct name){table->db, table->name}, scn);
    buf_str(&rest, search->key ? " WHERE (" : " WHERE 1 = 0");
    if (search->key) {
        put_folded(&rest, search);
        buf_str(&rest, ") IN (SELECT ");
        put_folded(&rest, search);
        put_source(&rest, (struct name){table->db, table->name}, scn);
        buf_str(&rest, " GROUP BY ");
        put_folded(&rest, search);
        buf_str(&rest, " HAVING COUNT(*) > 1)");
    }
    return start(conn, table, &rest, err);
}

static bool convert(const struct column *column, struct field field, struct arena *arena,
                    struct cell *cell, struct error *err)
{
    *cell = (struct cell){.state = CELL_NULL};
    const char *problem =
        !field.bytes ? NULL
                     : oracle_read_value(&column->type, arena_copy(arena, field.bytes, field.len),
                                         field.len, arena, cell);
    if (!problem)
        return true;
    *cell = (struct cell){.state = CELL_ABSENT};
    return error_set(err, ERROR_UNSUPPORTED, "the value of the %s column %s cannot be carried: %s",
                     column->type.shape, column->name, problem);
}

static struct change *add_row(const struct table *table, struct batch *out, struct cell **cells)
{
    *cells = arena_alloc(&out->arena, table->column_count * sizeof **cells);
    for (size_t i = 0; i < table->column_count; i++)
        (*cells)[i] = (struct cell){.state = CELL_ABSENT};
    struct change *change = batch_add(out, CHANGE_READ, NULL);
    change->table = table;
    change->after = *cells;
    batch_hold(out, table);
    return change;
}

static bool take_row(const struct table *table, const struct field *fields, struct batch *out,
                     struct error *err)
{
    struct cell *cells;
    struct change *change = add_row(table, out, &cells);
    size_t count = 0;
    bool ok = true;
    for (size_t at = 0, i; (i = next_selected(table, &at)) != SIZE_MAX;)
        ok &= convert(&table->columns[i], fields[count++], &out->arena, &cells[i], err);
    change->flags = count < table->column_count ? CHANGE_PARTIAL : 0;
    if (ok)
        return true;
    struct buf key = {0};
    value_describe_key(&key, table, cells);
    error_prefix(err, "row %s", buf_text(&key));
    buf_free(&key);
    return false;
}

static bool read_rows(void *conn, struct batch *out, struct error *err)
{
    struct oracle *oracle = conn;
    const struct table *table = oracle->scanned;
    batch_hold(out, table);
    while (batch_bytes(out) < BATCH_BYTES) {
        const struct field *fields;
        if (!odbc_next(oracle->rows, &fields, err) ||
            (fields && !take_row(table, fields, out, err)))
            return blame(oracle, table, err);
        if (!fields) {
            batch_add(out, CHANGE_COPIED, NULL)->table = table;
            odbc_rows_close(oracle->rows);
            oracle->rows = NULL;
            break;
        }
    }
    return true;
}

/* A literal need not compare with these as their index orders them. */
static bool can_be_cut(const struct table *table)
{
    bool can = table->identity != NULL;
    for (size_t i = 0; can && i < table->identity->part_count; i++) {
        const struct type *type = &table->columns[table->identity->parts[i].column].type;
        can = type->form != FORM_NONFINITE && type->form != FORM_OPAQUE &&
              !strstr(type->shape, "ROWID");
    }
    return can;
}

static bool bound(void *conn, const struct table *table, const struct cell *after, uint64_t rows,
                  struct batch *out, struct error *err)
{
    struct oracle *oracle = conn;
    if (!can_be_cut(table))
        return true;
    const struct index *key = table->identity;
    struct odbc_column *shapes = mem_alloc(key->part_count, sizeof *shapes);
    struct buf sql = {0};
    for (size_t i = 0; i < key->part_count; i++) {
        const struct column *column = &table->columns[key->parts[i].column];
        buf_str(&sql, i ? ", " : "SELECT ");
        oracle_put_printer(&sql, &column->type, column->name);
        shapes[i] = shape_of(&column->type);
    }
    buf_str(&sql, " FROM (SELECT K.*, ROWNUM \"dbweir_row\" FROM (SELECT ");
    put_key(&sql, table);
    buf_str(&sql, " FROM ");
    oracle_put_qualified(&sql, table->db, table->name);
    buf_str(&sql, " WHERE 1 = 1");
    if (after)
        put_beyond(&sql, table, after, true);
    buf_str(&sql, " ORDER BY ");
    put_key(&sql, table);
    oracle_format(oracle, &sql, ") K WHERE ROWNUM <= %u) WHERE \"dbweir_row\" = %u", rows, rows);
    struct odbc_rows *result =
        odbc_open(oracle->odbc, buf_text(&sql), shapes, key->part_count, 1, err);
    const struct field *fields = NULL;
    struct cell *cells = NULL;
    bool ok = result && odbc_next(result, &fields, err);
    if (fields)
        add_row(table, out, &cells);
    for (size_t i = 0; ok && cells && i < key->part_count; i++) {
        int at = key->parts[i].column;
        ok = convert(&table->columns[at], fields[i], &out->arena, &cells[at], err);
    }
    odbc_rows_close(result);
    free(shapes);
    buf_free(&sql);
    return ok || blame(oracle, table, err);
}

bool oracle_read_cell(struct oracle *oracle, const struct table *table, struct cell *row,
                      size_t column, const char *row_id, uint64_t scn, struct arena *arena,
                      struct error *err)
{
    if (!row_id && !table_row_has_key(table, row))
        return error_set(err, ERROR_UNSUPPORTED, "the change has neither a ROWID nor a key");
    const struct column *wanted = &table->columns[column];
    struct buf sql = {0};
    buf_str(&sql, "SELECT ");
    oracle_put_name(&sql, wanted->name);
    put_source(&sql, (struct name){table->db, table->name}, scn);
    if (row_id)
        oracle_format(oracle, &sql, " WHERE ROWID = %s", row_id);
    for (size_t i = 0; !row_id && i < table->identity->part_count; i++) {
        int at = table->identity->parts[i].column;
        buf_str(&sql, i ? " AND " : " WHERE ");
        put_test(&sql, &table->columns[at], "=", &row[at]);
    }
    const struct odbc_column shape = shape_of(&wanted->type);
    struct odbc_rows *result = odbc_open(oracle->odbc, buf_text(&sql), &shape, 1, 1, err);
    const struct field *fields = NULL;
    bool ok = result && odbc_next(result, &fields, err) &&
              (!fields || convert(wanted, *fields, arena, &row[column], err));
    odbc_rows_close(result);
    buf_free(&sql);
    return ok || blame(oracle, table, err);
}

static char *snapshot(void *conn, const struct table_info *tables, size_t count,
                      unsigned lock_timeout_s, struct error *err)
{
    (void)tables, (void)count, (void)lock_timeout_s;
    struct oracle *oracle = conn;
    struct position mark;
    if (!oracle_mark(oracle, &mark, err))
        return NULL;
    oracle->snapshot_scn = mark.through;
    return position_checkpoint(&mark);
}

static void interrupt(void *conn)
{
    odbc_cancel(((struct oracle *)conn)->odbc);
}

const struct scan_ops oracle_scans = {
    .snapshot = snapshot,
    .visible = oracle_log_end,
    .bound = bound,
    .open = open_range,
    .open_search = open_search,
    .read = read_rows,
    .interrupt = interrupt,
};
