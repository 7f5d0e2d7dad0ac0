#include "mysql/dialect/range.h"

#include "mysql/dialect/dml.h"
#include "mysql/dialect/quote.h"

/* An ENUM sorts by number but compares as text, and a float's text may not name it exactly. */
static bool is_ordered(const struct type *type)
{
    switch (type->kind) {
    case TYPE_INT:
    case TYPE_UINT:
    case TYPE_DECIMAL:
    case TYPE_YEAR:
    case TYPE_DATE:
    case TYPE_DATETIME:
    case TYPE_TIMESTAMP:
    case TYPE_TIME:
    case TYPE_TEXT:
    case TYPE_BINARY:
    case TYPE_UUID:
    case TYPE_INET4:
    case TYPE_INET6:
        return true;
    default:
        return false;
    }
}

size_t range_count_parts(const struct table *table)
{
    const struct index *key = table->identity;
    size_t count = 0;
    while (key && !key->hashed && count < key->part_count && !key->parts[count].prefix &&
           key->parts[count].descending == key->parts->descending &&
           is_ordered(&table->columns[key->parts[count].column].type))
        count++;
    return count;
}

static const struct column *put_part(struct buf *out, const struct table *table, size_t part)
{
    const struct column *column = &table->columns[table->identity->parts[part].column];
    quote_name(out, (struct name){.name = column->name});
    return column;
}

/* The optimiser makes a range of these ORs, but not of a comparison of tuples. */
static void put_limit(struct buf *out, const struct table *table, const struct cell *row,
                      const char *leading, const char *final)
{
    size_t count = range_count_parts(table);
    buf_char(out, '(');
    for (size_t last = 0; last < count; last++) {
        for (size_t part = 0; part <= last; part++) {
            buf_str(out, part ? " AND " : last ? " OR " : "");
            const struct column *column = put_part(out, table, part);
            buf_str(out, part < last ? "=" : last + 1 < count ? leading : final);
            dml_put_sought(out, column, &row[column - table->columns]);
        }
    }
    buf_char(out, ')');
}

static void put_hint(struct buf *out, const struct table *table)
{
    buf_str(out, table->identity->kind == INDEX_PRIMARY ? " FORCE INDEX (PRIMARY)" : "");
}

void range_put(struct buf *out, const struct table *table, const struct key_range *range)
{
    if (!range || (!range->after && !range->last)) {
        /* Keeps the rows in the order of the table, where a narrower index would do. */
        buf_str(out, table->sequence ? "" : " USE INDEX ()");
        return;
    }
    put_hint(out, table);
    buf_str(out, " WHERE ");
    if (range->after)
        put_limit(out, table, range->after, ">", ">");
    buf_str(out, range->after && range->last ? " AND " : "");
    if (range->last)
        put_limit(out, table, range->last, "<", "<=");
}

void range_put_step(struct buf *out, const struct table *table, const struct key_range *range,
                    uint64_t rows)
{
    if (range->after || range->last)
        range_put(out, table, range);
    else
        put_hint(out, table);
    for (size_t part = 0; part < range_count_parts(table); part++) {
        buf_str(out, part ? "," : " ORDER BY ");
        put_part(out, table, part);
    }
    buf_printf(out, " LIMIT 1 OFFSET %llu", (unsigned long long)rows - 1);
}

void range_put_exact(struct buf *out, const struct column *column)
{
    enum type_kind kind = column->type.kind;
    quote_name(out, (struct name){.name = column->name});
    if (kind == TYPE_FLOAT || kind == TYPE_DOUBLE)
        buf_str(out, "*1e0");
    else if (kind == TYPE_BIT || kind == TYPE_ENUM || kind == TYPE_SET)
        buf_str(out, "|0");
}

/*
 * Each value has its length before it. A long one is hashed first, so that CONCAT need not hold it.
 * A function gives NULL for what outgrows max_allowed_packet, and that must void the row's hash.
 */
static void put_hashed(struct buf *out, const struct column *column)
{
    struct buf exact = {0};
    range_put_exact(&exact, column);
    const char *value = buf_text(&exact);
    buf_printf(out, "IF((%s)<=>NULL,'-',", value);
    if (column->type.form == FORM_LARGE || column->type.kind >= TYPE_JSON)
        buf_printf(out, "CAST(SHA2(CAST(%s AS BINARY),256) AS BINARY))", value);
    else
        buf_printf(out, "CONCAT(LENGTH(%s),':',CAST(%s AS BINARY)))", value, value);
    buf_free(&exact);
}

void range_put_digest(struct buf *out, const struct table *table)
{
    buf_str(out,
            "SELECT COUNT(*),SUM(CAST(CONV(LEFT(h,16),16,10) AS UNSIGNED)),"
            "SUM(CAST(CONV(RIGHT(h,16),16,10) AS UNSIGNED)),COUNT(h) FROM (SELECT SHA2(CONCAT(''");
    for (size_t i = 0; i < table->column_count; i++) {
        buf_char(out, ',');
        put_hashed(out, &table->columns[i]);
    }
    buf_str(out, "),256) h FROM ");
    quote_name(out, (struct name){table->db, table->name});
}
