/*
 * All numbers have their highest byte first.
 *
 *     data      "PGCOPY\n\377\r\n\0" flags:4 extension size:4, rows, -1:2
 *     row       count:2, then for each field its size:4, or -1 for NULL, and its bytes
 *     numeric   count:2 weight:2 sign:2 scale:2, then digits:2 in base 10,000; the first counts
 *               10,000^weight
 *     date      days:4 since 2000; a timestamp has microseconds:8 since then
 *     interval  microseconds:8 days:4 months:4; a time has only the first
 *     jsonb     1, then the text
 */
#include "postgres/dialect/binary.h"

#include "base/clock.h"
#include "model/datetime.h"
#include "model/value.h"
#include "postgres/dialect/literal.h"

#include <endian.h>

#define YEAR_2000_US (946684800LL * US_PER_SECOND)
#define DAY_US (86400LL * US_PER_SECOND)

enum {
    GROUP_DIGITS = 4,
    NEGATIVE = 0x4000,
};

typedef bool field_writer(struct buf *out, const struct type *type, const struct cell *cell);

/* Needs room for eight bytes. */
static char *put_be(char *at, uint64_t value, size_t size)
{
    uint64_t bytes = htobe64(value << (64 - 8 * size));
    memcpy(at, &bytes, sizeof bytes);
    return at + size;
}

static void add_be(struct buf *out, uint64_t value, size_t size)
{
    buf_end(out, put_be(buf_reserve(out, 8), value, size));
}

static bool add_field(struct buf *out, uint64_t value, size_t size)
{
    buf_end(out, put_be(put_be(buf_reserve(out, 12), size, 4), value, size));
    return true;
}

static bool put_integer(struct buf *out, const struct type *type, const struct cell *cell)
{
    int64_t rest = cell->i >> (type->size * 8 - 1);
    return (rest == 0 || rest == -1) && add_field(out, cell->u, type->size);
}

static bool put_boolean(struct buf *out, const struct type *type, const struct cell *cell)
{
    (void)type;
    return add_field(out, cell->u & 1, 1);
}

static bool put_float(struct buf *out, const struct type *type, const struct cell *cell)
{
    union {
        float value;
        uint32_t bits;
    } single = {type->kind == TYPE_FLOAT ? (float)cell->d : 0};
    return add_field(out, type->kind == TYPE_FLOAT ? single.bits : cell->u, type->size);
}

/* Zeros are added at both ends, up to whole groups on each side of the point. */
static bool put_numeric(struct buf *out, const struct type *type, const struct cell *cell)
{
    char printed[VALUE_SCALAR_MAX_LEN];
    const char *at = type_holds_bytes(type) ? cell->bytes : printed;
    const char *end =
        type_holds_bytes(type) ? at + cell->len : value_put_scalar(printed, type, cell);
    bool negative = at < end && *at == '-';
    at += negative;
    const char *point = memchr(at, '.', (size_t)(end - at));
    size_t whole = (size_t)((point ? point : end) - at),
           scale = point ? (size_t)(end - point - 1) : 0;
    size_t lead = -whole % GROUP_DIGITS, digits = lead + whole + scale + -scale % GROUP_DIGITS;
    if (!digits || digits > UINT8_MAX)
        return false;
    char *to = put_be(buf_reserve(out, 20 + digits), 8 + digits / GROUP_DIGITS * 2, 4);
    to = put_be(put_be(to, digits / GROUP_DIGITS, 2), (lead + whole) / GROUP_DIGITS - 1, 2);
    to = put_be(put_be(to, negative ? NEGATIVE : 0, 2), scale, 2);
    for (size_t place = lead, group = 0; place < digits;) {
        at += at == point;
        unsigned digit = at < end ? (unsigned)(*at++ - '0') : 0;
        if (digit > 9)
            return false;
        group = group * 10 + digit;
        if (++place % GROUP_DIGITS == 0) {
            to = put_be(to, group, 2);
            group = 0;
        }
    }
    buf_end(out, to);
    return true;
}

/* Only real dates come here: see `native` in model/type.h. */
static bool put_dated(struct buf *out, const struct type *type, const struct cell *cell)
{
    int64_t us = datetime_to_us(datetime_unpack(cell->u)) - YEAR_2000_US;
    return type->kind == TYPE_DATE ? add_field(out, (uint64_t)(us / DAY_US), 4)
                                   : add_field(out, (uint64_t)us, 8);
}

static bool put_time(struct buf *out, const struct type *type, const struct cell *cell)
{
    (void)type;
    return add_field(out, cell->u, 8);
}

static bool put_interval(struct buf *out, const struct type *type, const struct cell *cell)
{
    (void)type;
    add_be(out, 16, 4);
    add_be(out, cell->u, 8);
    add_be(out, 0, 8);
    return true;
}

static bool put_bytes(struct buf *out, const struct type *type, const struct cell *cell)
{
    bool has_version = type->kind == TYPE_JSON;
    add_be(out, (uint64_t)cell->len + has_version, 4);
    if (has_version)
        buf_char(out, 1);
    buf_add(out, cell->bytes, cell->len);
    return true;
}

/* A domain goes by its own name, and so by text. */
static field_writer *writer_for(const struct type *type)
{
    static const struct {
        const char *native;
        enum type_kind kind;
        field_writer *put;
    } writers[] = {
        {"smallint", TYPE_INT, put_integer},
        {"integer", TYPE_INT, put_integer},
        {"bigint", TYPE_INT, put_integer},
        {"boolean", TYPE_BIT, put_boolean},
        {"real", TYPE_FLOAT, put_float},
        {"double precision", TYPE_DOUBLE, put_float},
        {"numeric", TYPE_DECIMAL, put_numeric},
        {"date", TYPE_DATE, put_dated},
        {"timestamp without time zone", TYPE_DATETIME, put_dated},
        {"timestamp with time zone", TYPE_DATETIME, put_dated},
        {"time without time zone", TYPE_TIME, put_time},
        {"interval", TYPE_TIME, put_interval},
        {"text", TYPE_TEXT, put_bytes},
        {"character varying", TYPE_TEXT, put_bytes},
        {"json", TYPE_TEXT, put_bytes},
        {"jsonb", TYPE_JSON, put_bytes},
        {"bytea", TYPE_BINARY, put_bytes},
    };
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        if (writers[i].kind == type->kind && strcmp(writers[i].native, type->native) == 0)
            return writers[i].put;
    }
    return NULL;
}

/* Only arrays of the very same type can be compared. The server checks that, and never runs it. */
void binary_put_options(struct buf *out, const struct table *table)
{
    buf_str(out, " (FORMAT binary) WHERE true");
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (column->generated)
            continue;
        buf_str(out, " OR ARRAY[");
        literal_put_name(out, (struct name){.name = column->name});
        buf_printf(out, "]=NULL::%s[]", column->type.native);
    }
}

static bool put_row(struct buf *out, const struct table *table, field_writer *const *writers,
                    const struct cell *row)
{
    for (size_t i = 0; i < table->column_count; i++) {
        if (!writers[i])
            continue;
        if (row[i].state == CELL_NULL)
            add_be(out, UINT32_MAX, 4);
        else if (row[i].state != CELL_VALUE || !writers[i](out, &table->columns[i].type, &row[i]))
            return false;
    }
    return true;
}

size_t binary_put_rows(struct buf *out, const struct bulk *bulk, size_t max_bytes)
{
    static const char header[19] = "PGCOPY\n\377\r\n";
    const struct table *table = bulk->table;
    field_writer **writers = mem_alloc(table->column_count + 1, sizeof *writers);
    size_t fields = 0, count = 0, end = out->len + max_bytes;
    bool ok = true;
    for (size_t i = 0; ok && i < table->column_count; i++) {
        if (table->columns[i].generated)
            continue;
        writers[i] = writer_for(&table->columns[i].type);
        ok = writers[i] != NULL;
        fields++;
    }
    buf_add(out, header, sizeof header);
    for (; ok && count < bulk->row_count && (!count || out->len < end); count++) {
        add_be(out, fields, 2);
        ok = put_row(out, table, writers, bulk->rows[count]);
    }
    add_be(out, UINT16_MAX, 2);
    free(writers);
    return ok ? count : 0;
}
