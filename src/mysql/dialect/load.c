#include "mysql/dialect/load.h"

#include "base/number.h"
#include "model/value.h"
#include "mysql/dialect/quote.h"

/* Every field is text, so a column that would read that otherwise gets it through an expression. */
static const char *conversion_of(const struct type *type)
{
    if (type->kind == TYPE_JSON)
        return "CONVERT(@v%zu USING utf8mb4)";
    bool is_number = type->kind == TYPE_ENUM || type->kind == TYPE_SET || type->kind == TYPE_BIT ||
                     type->kind == TYPE_YEAR;
    return is_number ? "CAST(@v%zu AS UNSIGNED)" : NULL;
}

static bool is_loadable(const struct table *table, const struct cell *row)
{
    for (size_t i = 0; i < table->column_count; i++) {
        enum type_kind kind = table->columns[i].type.kind;
        if (table->columns[i].generated || row[i].state == CELL_NULL)
            continue;
        if (row[i].state != CELL_VALUE || kind > TYPE_JSON || row[i].len > MIB ||
            (kind == TYPE_JSON && row[i].has_edits) || (kind == TYPE_ENUM && !row[i].u))
            return false;
    }
    return true;
}

static void put_head(struct buf *out, const struct table *table)
{
    struct buf sets = {0};
    buf_str(out, "LOAD DATA LOCAL INFILE 'rows' INTO TABLE ");
    quote_name(out, (struct name){table->db, table->name});
    buf_str(out, " CHARACTER SET binary (");
    for (size_t i = 0, start = out->len; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (column->generated)
            continue;
        const char *conversion = conversion_of(&column->type);
        buf_str(out, out->len > start ? "," : "");
        if (!conversion) {
            quote_name(out, (struct name){.name = column->name});
            continue;
        }
        buf_printf(out, "@v%zu", i);
        buf_str(&sets, sets.len ? "," : " SET ");
        quote_name(&sets, (struct name){.name = column->name});
        size_t before = strcspn(conversion, "%");
        buf_printf(&sets, "=%.*s%zu%s", (int)before, conversion, i, conversion + before + 3);
    }
    buf_char(out, ')');
    buf_add(out, sets.data, sets.len);
    buf_free(&sets);
}

static void put_bytes(struct buf *out, const struct cell *cell)
{
    static const char escapes[256] = {['\0'] = '0', ['\t'] = 't', ['\n'] = 'n', ['\\'] = '\\'};
    char *at = buf_reserve(out, (size_t)cell->len * 2);
    for (const char *byte = cell->bytes; byte < cell->bytes + cell->len; byte++) {
        char escape = escapes[(uint8_t)*byte];
        if (escape)
            *at++ = '\\';
        *at++ = (char)(escape ? escape : *byte);
    }
    buf_end(out, at);
}

static void put_field(struct buf *out, const struct type *type, const struct cell *cell)
{
    if (cell->state == CELL_NULL)
        buf_str(out, "\\N");
    else if (type_holds_bytes(type))
        put_bytes(out, cell);
    else if (type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE)
        buf_end(out, number_put_scientific(buf_reserve(out, VALUE_SCALAR_MAX_LEN), cell->d));
    else
        buf_end(out, value_put_scalar(buf_reserve(out, VALUE_SCALAR_MAX_LEN), type, cell));
}

static bool has_stored_column(const struct table *table)
{
    for (size_t i = 0; i < table->column_count; i++) {
        if (!table->columns[i].generated)
            return true;
    }
    return false;
}

size_t load_put(struct buf *out, const struct bulk *bulk, size_t max_bytes)
{
    enum {
        FEWEST_ROWS = 16 /* Or rows that need an INSERT would cut the rest into crumbs. */
    };
    const struct table *table = bulk->table;
    for (size_t row = 0; row < size_min(FEWEST_ROWS, bulk->row_count); row++) {
        if (!has_stored_column(table) || !is_loadable(table, bulk->rows[row]))
            return 0;
    }
    size_t count = 0, end = out->len + max_bytes;
    put_head(out, table);
    buf_char(out, '\0');
    for (; count < bulk->row_count && (!count || out->len < end) &&
           is_loadable(table, bulk->rows[count]);
         count++) {
        for (size_t i = 0; i < table->column_count; i++) {
            if (table->columns[i].generated)
                continue;
            put_field(out, &table->columns[i].type, &bulk->rows[count][i]);
            buf_char(out, '\t');
        }
        out->data[out->len - 1] = '\n';
    }
    buf_char(out, '\0');
    return count;
}
