#include "postgres/dialect/statements.h"

#include "model/value.h"
#include "postgres/dialect/binary.h"
#include "postgres/dialect/literal.h"

#include <endian.h>

static void put_column(struct buf *out, const char *before, const struct column *column)
{
    buf_str(out, before);
    literal_put_name(out, (struct name){.name = column->name});
}

static void put_table(struct buf *out, const char *verb, const struct table *table)
{
    buf_str(out, verb);
    literal_put_name(out, (struct name){table->db, table->name});
}

static bool is_written(const struct column *column, const struct cell *cell)
{
    return !column->generated && cell->state != CELL_ABSENT;
}

/* Gives false, and appends nothing, if the row has no column to write. */
static bool put_column_list(struct buf *out, const struct table *table, const struct cell *row)
{
    size_t start = out->len;
    for (size_t i = 0; i < table->column_count; i++) {
        if (is_written(&table->columns[i], &row[i]))
            put_column(out, out->len > start ? "," : " (", &table->columns[i]);
    }
    buf_str(out, out->len > start ? ")" : "");
    return out->len > start;
}

static void put_insert(struct buf *out, const struct table *table, const struct cell *row)
{
    if (table->sequence) {
        put_table(out, "WITH replaced AS (DELETE FROM ", table);
        buf_str(out, ") ");
    }
    put_table(out, "INSERT INTO ", table);
    if (!put_column_list(out, table, row)) {
        buf_str(out, " DEFAULT VALUES");
        return;
    }
    buf_str(out, " OVERRIDING SYSTEM VALUE VALUES ");
    for (size_t i = 0, count = 0; i < table->column_count; i++) {
        if (is_written(&table->columns[i], &row[i])) {
            buf_char(out, count++ ? ',' : '(');
            literal_put_value(out, &table->columns[i].type, &row[i]);
        }
    }
    buf_char(out, ')');
}

/* Equal values may still differ, as 0 and -0 do, or 'a' and 'A'; and some types have no = at all.
 */
static void put_match(struct buf *out, const char *before, const struct column *column,
                      const struct cell *cell, bool exactly)
{
    const struct type *type = &column->type;
    bool as_text = exactly && (type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE ||
                               type->kind == TYPE_JSON ||
                               (type->kind == TYPE_TEXT && type->form == FORM_LARGE &&
                                strcmp(type->native, "text") != 0));
    put_column(out, before, column);
    buf_str(out, cell->state == CELL_NULL ? " IS " : as_text ? "::text=" : "=");
    literal_put_value(out, type, cell);
    if (as_text && cell->state != CELL_NULL)
        buf_printf(out, "::%s::text", type->native);
    if (exactly && type->collation && cell->state != CELL_NULL)
        buf_str(out, " COLLATE \"C\"");
}

static void put_where(struct buf *out, const struct table *table, const struct cell *row)
{
    if (table_row_has_key(table, row)) {
        for (size_t i = 0; i < table->identity->part_count; i++) {
            int at = table->identity->parts[i].column;
            put_match(out, i ? " AND " : " WHERE ", &table->columns[at], &row[at], false);
        }
        return;
    }
    put_table(out, " WHERE (tableoid,ctid)=(SELECT tableoid,ctid FROM ", table);
    for (size_t i = 0, count = 0; i < table->column_count; i++) {
        if (is_written(&table->columns[i], &row[i]))
            put_match(out, count++ ? " AND " : " WHERE ", &table->columns[i], &row[i], true);
    }
    buf_str(out, " LIMIT 1)");
}

static void put_update(struct buf *out, const struct table *table, const struct change *change)
{
    size_t start = out->len, count = 0;
    put_table(out, "UPDATE ", table);
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        const struct cell *cell = &change->after[i];
        if (!is_written(column, cell) || value_equal(&column->type, &change->before[i], cell))
            continue;
        put_column(out, count++ ? "," : " SET ", column);
        buf_char(out, '=');
        if (cell->state == CELL_PARTIAL)
            literal_put_edits(out, column->name, cell);
        else
            literal_put_value(out, &column->type, cell);
    }
    if (!count) { /* Nothing changes, but the row must be there. */
        out->len = start;
        put_table(out, "SELECT FROM ", table);
    }
    put_where(out, table, change->before);
}

static void put_change(struct buf *out, const struct table *table, const struct change *change,
                       struct outcome *expected)
{
    if (expected)
        *expected = (struct outcome){.rows = 1};
    if (!change->before) {
        put_insert(out, table, change->after);
    } else if (change->after) {
        put_update(out, table, change);
    } else {
        put_table(out, "DELETE FROM ", table);
        put_where(out, table, change->before);
    }
}

static size_t put_text_rows(struct buf *out, const struct bulk *bulk, size_t max_bytes)
{
    const struct table *table = bulk->table;
    size_t count = 0, end = out->len + max_bytes;
    for (; count < bulk->row_count && (!count || out->len < end); count++) {
        size_t start = out->len;
        for (size_t i = 0; i < table->column_count; i++) {
            if (table->columns[i].generated)
                continue;
            literal_put_field(out, &table->columns[i].type, &bulk->rows[count][i]);
            buf_char(out, '\t');
        }
        out->len -= out->len > start;
        buf_char(out, '\n');
    }
    return count;
}

/* As link_execute takes it. Gives 0, and appends nothing, if the rows cannot go in that format. */
static size_t put_copy_as(struct buf *out, const struct bulk *bulk, size_t max_bytes, bool binary)
{
    size_t start = out->len;
    put_table(out, "COPY ", bulk->table);
    put_column_list(out, bulk->table, bulk->rows[0]);
    buf_str(out, " FROM STDIN");
    if (binary)
        binary_put_options(out, bulk->table);
    buf_char(out, '\0');
    buf_le(out, 0, 8);
    size_t data = out->len,
           count = (binary ? binary_put_rows : put_text_rows)(out, bulk, max_bytes);
    uint64_t size = htole64(out->len - data);
    memcpy(out->data + data - sizeof size, &size, sizeof size);
    out->len = count ? out->len : start;
    return count;
}

/* The stream uses text, so that a column can be widened under it. */
static size_t put_copy(struct buf *out, const struct bulk *bulk, size_t max_bytes)
{
    size_t count = bulk->is_copy ? put_copy_as(out, bulk, max_bytes, true) : 0;
    return count ? count : put_copy_as(out, bulk, max_bytes, false);
}

static bool is_set(const struct bulk *bulk, size_t column)
{
    return bulk->kind == BULK_UPDATE && bulk->changed[column];
}

static bool is_sent(const struct bulk *bulk, size_t column)
{
    return is_set(bulk, column) || index_has_column(bulk->table->identity, column);
}

static size_t count_fitting(const struct bulk *bulk, size_t max_bytes)
{
    enum {
        SCALAR_BYTES = 12
    };
    size_t count = 0;
    for (size_t bytes = 0; count < bulk->row_count && (!count || bytes < max_bytes); count++) {
        for (size_t i = 0; i < bulk->table->column_count; i++)
            bytes += is_sent(bulk, i) ? bulk->rows[count][i].len + SCALAR_BYTES : 0;
    }
    return count;
}

/* The rows as a table v, made from an array of text for each column: far less to parse than VALUES.
 */
static void put_joined_rows(struct buf *out, const struct bulk *bulk, size_t count)
{
    const struct table *table = bulk->table;
    struct buf names = {0};
    for (size_t i = 0; i < table->column_count; i++) {
        if (!is_sent(bulk, i))
            continue;
        buf_str(out, names.len ? ",'" : "unnest('");
        buf_printf(&names, "%sc%zu", names.len ? "," : "", i);
        for (size_t row = 0; row < count; row++) {
            buf_char(out, row ? ',' : '{');
            literal_put_element(out, &table->columns[i].type, &bulk->rows[row][i]);
        }
        buf_str(out, "}'::text[]");
    }
    buf_printf(out, ") v(%s)", buf_text(&names));
    buf_free(&names);
    for (size_t i = 0; i < table->identity->part_count; i++) {
        int at = table->identity->parts[i].column;
        put_column(out, i ? " AND t." : " WHERE t.", &table->columns[at]);
        buf_printf(out, "=v.c%d::%s", at, table->columns[at].type.native);
    }
}

static size_t put_bulk(void *conn, struct buf *out, const struct bulk *bulk, size_t max_bytes,
                       struct outcome *expected)
{
    (void)conn;
    const struct table *table = bulk->table;
    *expected = (struct outcome){bulk->kind == BULK_INSERT ? put_copy(out, bulk, max_bytes)
                                                           : count_fitting(bulk, max_bytes)};
    if (bulk->kind == BULK_INSERT)
        return expected->rows;
    put_table(out, bulk->kind == BULK_UPDATE ? "UPDATE " : "DELETE FROM ", table);
    for (size_t i = 0, count = 0; i < table->column_count; i++) {
        if (is_set(bulk, i)) {
            put_column(out, count++ ? "," : " t SET ", &table->columns[i]);
            buf_printf(out, "=v.c%zu::%s", i, table->columns[i].type.native);
        }
    }
    buf_str(out, bulk->kind == BULK_UPDATE ? " FROM " : " t USING ");
    put_joined_rows(out, bulk, expected->rows);
    return expected->rows;
}

/* Of the types that hold text, only these two compare its bytes; with none, all count as equal. */
static bool put_collation_key(struct buf *out, const struct type *type, const struct cell *cell,
                              uint32_t prefix)
{
    if (!prefix && !type->collation &&
        (strcmp(type->native, "text") == 0 || strcmp(type->native, "character varying") == 0))
        buf_add(out, cell->bytes, cell->len);
    return true;
}

static void put_database(void *conn, struct buf *out, const char *db, const char *collation,
                         bool alter)
{
    (void)conn;
    (void)collation; /* A schema has no default. */
    (void)alter;
    buf_str(out, "CREATE SCHEMA IF NOT EXISTS ");
    literal_put_name(out, (struct name){db});
}

const struct dialect_ops statements_for_postgres = {
    .put_name = literal_put_name,
    .put_text = literal_put_text,
    .put_bytes = literal_put_bytes,
    .put_value = literal_put_value,
    .put_bulk = put_bulk,
    .put_change = put_change,
    .put_collation_key = put_collation_key,
    .put_database = put_database,
    .begin_snapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
    .drop_database = "DROP SCHEMA IF EXISTS ",
    .key_type = "text COLLATE \"C\"",
    .text_type = "text",
    .blob_type = "bytea",
    .table_options = "",
};
