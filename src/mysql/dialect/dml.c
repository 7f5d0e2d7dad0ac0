/*
 * The connection is not strict, since strict mode refuses values that a table may well hold. In
 * its place, every statement says how many warnings it should cause, and any other is an error.
 */
#include "mysql/dialect/dml.h"

#include "base/number.h"
#include "model/value.h"
#include "mysql/dialect/load.h"
#include "mysql/dialect/quote.h"
#include "mysql/server/conn.h"
#include "mysql/value/json.h"

#include <math.h>

static void put_column(struct buf *out, const struct column *column)
{
    quote_name(out, (struct name){.name = column->name});
}

/* Hexadecimal keeps a script readable, but a large value must not double in size. */
static void put_string(struct buf *out, const struct type *type, const struct cell *cell)
{
    bool is_utf8 = type->kind >= TYPE_UUID || (type->charset && type->charset->is_utf8);
    if (!is_utf8 && cell->len <= 4096 &&
        (type_is_binary(type) || !charset_is_valid_utf8(cell->bytes, cell->len)))
        quote_hex(out, cell->bytes, cell->len);
    else
        quote_bytes(out, cell->bytes, cell->len);
}

static size_t put_json(struct buf *out, const struct column *column, const struct cell *cell)
{
    struct buf name = {0};
    if (cell->state == CELL_PARTIAL)
        put_column(&name, column);
    size_t subqueries = json_put_sql(cell, name.len ? buf_text(&name) : "", out);
    buf_free(&name);
    return subqueries;
}

static void put_scalar(struct buf *out, const struct type *type, const struct cell *cell)
{
    char *at = buf_reserve(out, VALUE_SCALAR_MAX_LEN + 4);
    if (type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE) {
        at = number_put_scientific(at, cell->d); /* A FLOAT too: all of its digits, as a double. */
    } else if (type->kind >= TYPE_DATE && type->kind <= TYPE_TIME) {
        *at = '\'';
        at = value_put_scalar(at + 1, type, cell);
        *at++ = '\'';
    } else {
        at = value_put_scalar(at, type, cell);
    }
    buf_end(out, at);
}

/* Gives the number of subqueries in the text, each of which takes much of the server's memory. */
static size_t put_value(struct buf *out, const struct column *column, const struct cell *cell)
{
    const struct type *type = &column->type;
    if (cell->state == CELL_NULL) {
        buf_str(out, "NULL");
    } else if (!type_holds_bytes(type)) {
        put_scalar(out, type, cell);
    } else if (type->kind == TYPE_JSON) {
        return put_json(out, column, cell);
    } else if (type->kind == TYPE_DECIMAL) {
        buf_add(out, cell->bytes, cell->len);
    } else {
        if (type->kind >= TYPE_UUID) /* Or 16 characters of an address would pass for its bytes. */
            buf_str(out, "_ascii");
        put_string(out, type, cell);
    }
    return 0;
}

static size_t put_stored(struct buf *out, const struct column *column, const struct cell *cell,
                         struct outcome *expected)
{
    expected->warnings += column->type.kind == TYPE_ENUM && cell->state == CELL_VALUE && !cell->u;
    return put_value(out, column, cell);
}

void dml_put_sought(struct buf *out, const struct column *column, const struct cell *cell)
{
    const struct type *type = &column->type;
    if (type->kind == TYPE_TEXT && type->charset) {
        buf_char(out, '_');
        buf_str(out, strcmp(type->charset->name, "utf8mb3") == 0 ? "utf8mb4" : type->charset->name);
        buf_char(out, ' ');
        if (!type->charset->is_utf8) {
            quote_hex(out, cell->bytes, cell->len);
            return;
        }
    }
    put_value(out, column, cell);
}

static bool is_written(const struct column *column, const struct cell *cell)
{
    return !column->generated && cell->state != CELL_ABSENT;
}

static void put_table(struct buf *out, const char *verb, const struct table *table)
{
    buf_str(out, verb);
    quote_name(out, (struct name){table->db, table->name});
}

static void put_insert_head(struct buf *out, const struct table *table, const struct cell *row)
{
    put_table(out, "INSERT INTO ", table);
    buf_str(out, " (");
    for (size_t i = 0, start = out->len; i < table->column_count; i++) {
        if (!is_written(&table->columns[i], &row[i]))
            continue;
        buf_str(out, out->len > start ? "," : "");
        put_column(out, &table->columns[i]);
    }
    buf_str(out, ") VALUES ");
}

static size_t put_insert_row(struct buf *out, const struct table *table, const struct cell *row,
                             const struct cell *stand_ins, struct outcome *expected)
{
    size_t subqueries = 0;
    buf_char(out, '(');
    for (size_t i = 0, start = out->len; i < table->column_count; i++) {
        if (!is_written(&table->columns[i], &row[i]))
            continue;
        if (out->len > start)
            buf_char(out, ',');
        bool stands_in = stand_ins && stand_ins[i].state == CELL_VALUE;
        subqueries +=
            put_stored(out, &table->columns[i], stands_in ? &stand_ins[i] : &row[i], expected);
    }
    buf_char(out, ')');
    return subqueries;
}

/* Collations find 'a' equal to 'A ', so a row with no key is also matched by its bytes. */
static void put_match(struct buf *out, const struct column *column, const struct cell *cell,
                      bool by_bytes)
{
    enum type_kind kind = column->type.kind;
    if (cell->state == CELL_NULL) {
        put_column(out, column);
        buf_str(out, kind == TYPE_VECTOR ? " IS NULL" : "<=>NULL"); /* A vector has no <=>. */
        return;
    }
    bool indexable = kind != TYPE_JSON && kind != TYPE_GEOMETRY && kind != TYPE_VECTOR &&
                     (!by_bytes || kind != TYPE_TEXT || column->type.form != FORM_LARGE);
    if (indexable) {
        put_column(out, column);
        buf_str(out, kind == TYPE_SET || kind == TYPE_BIT ? "|0=" : "=");
        dml_put_sought(out, column, cell);
    }
    if (by_bytes && (kind == TYPE_FLOAT || kind == TYPE_DOUBLE) && cell->d == 0) { /* 0 = -0. */
        buf_str(out, " AND CONCAT(");
        put_column(out, column);
        buf_str(out, signbit(cell->d) ? ") LIKE '-%'" : ") NOT LIKE '-%'");
    }
    if (!indexable || (by_bytes && kind == TYPE_TEXT)) {
        buf_str(out, indexable ? " AND CAST(" : "CAST(");
        put_column(out, column);
        buf_str(out, " AS BINARY)=");
        quote_bytes(out, cell->bytes, cell->len);
    }
}

static void put_key_match(struct buf *out, const struct table *table, const struct cell *row)
{
    for (size_t i = 0; i < table->identity->part_count; i++) {
        int at = table->identity->parts[i].column;
        buf_str(out, i ? " AND " : "");
        put_match(out, &table->columns[at], &row[at], false);
    }
}

static void put_where(struct buf *out, const struct table *table, const struct cell *row)
{
    buf_str(out, " WHERE ");
    if (table_row_has_key(table, row)) {
        put_key_match(out, table, row);
        return;
    }
    size_t start = out->len;
    for (size_t i = 0; i < table->column_count; i++) {
        if (!is_written(&table->columns[i], &row[i]))
            continue;
        buf_str(out, out->len > start ? " AND " : "");
        put_match(out, &table->columns[i], &row[i], true);
    }
    buf_str(out, out->len > start ? " LIMIT 1" : "1 LIMIT 1");
}

/* A column with ON UPDATE is always named, or it would take the target's clock. */
static void put_assignments(struct buf *out, const struct table *table, const struct change *change,
                            struct outcome *expected)
{
    size_t start = out->len;
    const struct column *any = NULL;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        const struct cell *cell = &change->after[i];
        bool changed =
            cell->state != CELL_ABSENT && !value_equal(&column->type, &change->before[i], cell);
        any = column->generated ? any : column;
        if (column->generated || (!changed && !column->on_update))
            continue;
        buf_str(out, out->len > start ? "," : "");
        put_column(out, column);
        buf_char(out, '=');
        if (changed)
            put_stored(out, column, cell, expected);
        else
            put_column(out, column);
    }
    if (out->len == start && any) {
        put_column(out, any);
        buf_char(out, '=');
        put_column(out, any);
    }
}

void dml_put_change(struct buf *out, const struct table *table, const struct change *change,
                    struct outcome *expected)
{
    *expected = (struct outcome){.rows = 1};
    if (!change->before) {
        put_insert_head(out, table, change->after);
        put_insert_row(out, table, change->after, NULL, expected);
        return;
    }
    put_table(out, change->after ? "UPDATE " : "DELETE FROM ", table);
    if (change->after) {
        buf_str(out, " SET ");
        put_assignments(out, table, change, expected);
    }
    put_where(out, table, change->before);
}

/* About as many bytes as a row takes in a statement. */
static size_t row_bytes(const struct table *table, const struct cell *row)
{
    size_t bytes = 0;
    for (size_t i = 0; i < table->column_count; i++)
        bytes += (size_t)row[i].len * 2;
    return bytes;
}

size_t dml_put_keys(struct buf *out, const struct bulk *bulk, size_t max_bytes)
{
    /* Past its memory for ranges, the server would scan the whole table. */
    enum {
        MOST_KEYS = 4000,
        MOST_COMPOSITE_KEYS = 400,
    };
    const struct table *table = bulk->table;
    int first = table->identity->parts[0].column;
    const struct column *column = &table->columns[first];
    bool listed = table->identity->part_count == 1 && column->type.kind != TYPE_SET &&
                  column->type.kind != TYPE_BIT && column->type.kind != TYPE_GEOMETRY;
    size_t end = out->len + max_bytes, count = 0;
    size_t most = size_min(bulk->row_count, listed ? MOST_KEYS : MOST_COMPOSITE_KEYS);
    buf_str(out, " WHERE ");
    if (listed) {
        put_column(out, column);
        buf_str(out, " IN (");
    }
    for (; count < most && (!count || out->len < end); count++) {
        buf_str(out, !count ? "" : listed ? "," : " OR ");
        if (listed)
            dml_put_sought(out, column, &bulk->rows[count][first]);
        else
            put_key_match(out, table, bulk->rows[count]);
    }
    buf_str(out, listed ? ")" : "");
    return count;
}

static void put_new_value(struct buf *out, const struct column *column, bool aliased)
{
    buf_str(out, aliased ? OWN_PREFIX "_new." : "VALUES(");
    put_column(out, column);
    buf_str(out, aliased ? "" : ")");
}

static void put_old_value(struct buf *out, const struct table *table, const struct column *column)
{
    put_table(out, "", table);
    buf_char(out, '.');
    put_column(out, column);
}

/* A column of the key that keeps its value through IF(). */
static const struct column *find_guard(const struct table *table)
{
    for (size_t i = 0; i < table->identity->part_count; i++) {
        const struct column *column = &table->columns[table->identity->parts[i].column];
        enum type_kind kind = column->type.kind;
        if (!column->generated && kind != TYPE_BIT && kind != TYPE_ENUM && kind != TYPE_SET)
            return column;
    }
    return NULL;
}

/*
 * Where its row is missing, an upsert may meet another by a unique value. This assigns a column to
 * itself by way of a number that then overflows, so that the statement fails.
 */
static void put_guard(struct buf *out, const struct table *table, bool aliased)
{
    bool is_needed = false;
    for (const struct index *index = table->indexes; index < table->indexes + table->index_count;
         index++)
        is_needed |= index->kind <= INDEX_UNIQUE && index != table->identity;
    const struct column *guard = is_needed ? find_guard(table) : NULL;
    if (!guard)
        return;
    put_column(out, guard);
    buf_str(out, "=IF(EXP(IF(");
    for (size_t i = 0; i < table->identity->part_count; i++) {
        const struct column *column = &table->columns[table->identity->parts[i].column];
        if (column->generated)
            continue;
        put_old_value(out, table, column);
        buf_char(out, '=');
        put_new_value(out, column, aliased);
        buf_str(out, " AND ");
    }
    buf_str(out, "1,0,999)),");
    put_old_value(out, table, guard);
    buf_str(out, ",NULL),");
}

static void put_upsert_tail(const struct conn *conn, struct buf *out, const struct bulk *bulk)
{
    bool aliased = conn && !conn->mariadb && conn->version >= 80019; /* VALUES() then warns. */
    buf_str(out, aliased ? " AS " OWN_PREFIX "_new" : "");
    buf_str(out, " ON DUPLICATE KEY UPDATE ");
    put_guard(out, bulk->table, aliased);
    for (size_t i = 0, start = out->len; i < bulk->table->column_count; i++) {
        const struct column *column = &bulk->table->columns[i];
        if (column->generated || (!bulk->changed[i] && !column->on_update))
            continue;
        buf_str(out, out->len > start ? "," : "");
        put_column(out, column);
        buf_char(out, '=');
        put_new_value(out, column, aliased);
    }
}

/*
 * An update goes as an insert that meets its row, so what it does not assign is never stored.
 * Gives, for the caller to free, an empty value for each such column that may be long, and
 * CELL_ABSENT for the others; or NULL where the table's own expressions would look at them.
 */
static struct cell *make_stand_ins(const struct bulk *bulk)
{
    const struct table *table = bulk->table;
    if (bulk->kind != BULK_UPDATE || table_has_expressions(table))
        return NULL;
    struct cell *cells = mem_alloc(table->column_count, sizeof *cells);
    for (size_t i = 0; i < table->column_count; i++) {
        enum type_kind kind = table->columns[i].type.kind;
        bool is_needed =
            bulk->changed[i] || (kind != TYPE_TEXT && kind != TYPE_BINARY && kind != TYPE_JSON);
        for (const struct index *index = table->indexes;
             index < table->indexes + table->index_count; index++)
            is_needed |= index->kind <= INDEX_UNIQUE && index_has_column(index, i);
        cells[i] = (struct cell){
            .bytes = "0", .len = kind == TYPE_JSON, .state = is_needed ? CELL_ABSENT : CELL_VALUE};
    }
    return cells;
}

size_t dml_put_bulk(void *conn, struct buf *out, const struct bulk *bulk, size_t max_bytes,
                    struct outcome *expected)
{
    enum {
        MOST_SUBQUERIES = 200,
        FEWEST_LOADED_ROWS = 2000,
        MOST_WARNINGS = 30000, /* The protocol counts them in 16 bits. */
    };
    *expected = (struct outcome){0};
    if (bulk->kind == BULK_DELETE) {
        put_table(out, "DELETE FROM ", bulk->table);
        expected->rows = dml_put_keys(out, bulk, max_bytes);
        return expected->rows;
    }
    if (bulk->kind == BULK_INSERT && conn && ((const struct conn *)conn)->loads &&
        (bulk->is_copy || bulk->row_count >= FEWEST_LOADED_ROWS)) {
        expected->rows = load_put(out, bulk, max_bytes * 4); /* Its rows are no part of a packet. */
        if (expected->rows)
            return expected->rows;
    }
    const struct table *table = bulk->table;
    size_t end = out->len + max_bytes, count = 0, subqueries = 0;
    struct cell *stand_ins = make_stand_ins(bulk);
    put_insert_head(out, table, bulk->rows[0]);
    for (; count < bulk->row_count && expected->warnings < MOST_WARNINGS &&
           subqueries < MOST_SUBQUERIES;
         count++) {
        if (count && out->len + row_bytes(table, bulk->rows[count]) > end)
            break;
        if (count)
            buf_char(out, ',');
        subqueries += put_insert_row(out, table, bulk->rows[count], stand_ins, expected);
    }
    free(stand_ins);
    /* The server counts a row that it found and changed twice, and one that it inserted once. */
    expected->rows = bulk->kind == BULK_UPDATE ? count * 2 : count;
    if (bulk->kind == BULK_UPDATE)
        put_upsert_tail(conn, out, bulk);
    return count;
}

void dml_put_foreign_keys(struct buf *out, bool on)
{
    buf_str(out, on ? "SET foreign_key_checks=1" : "SET foreign_key_checks=0");
}
