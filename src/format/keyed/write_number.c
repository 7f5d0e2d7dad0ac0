#include "base/escape.h"
#include "base/log.h"
#include "base/number.h"
#include "format/keyed/java.h"
#include "format/keyed/writers.h"
#include "model/value.h"

#include <math.h>

void slot_warn(struct slot *slot, const char *what)
{
    if (!slot->warned)
        log_warn_once("%s.%s.%s %s", slot->table->db, slot->table->name,
                      slot->table->columns[slot->column].name, what);
    slot->warned = true;
}

void write_plain(struct buf *out, struct slot *slot, const struct cell *cell)
{
    char *end = cell->len > MIB ? NULL
                                : json_value_put_simple(buf_reserve(out, json_value_room(cell)),
                                                        slot->type, cell, false);
    if (end)
        buf_end(out, end);
    else
        json_value_put(out, slot->table, slot->column, cell, false);
}

void write_bare_decimal(struct buf *out, struct slot *slot, const struct cell *cell)
{
    if (!type_holds_bytes(slot->type))
        buf_end(out, value_put_scalar(buf_reserve(out, VALUE_SCALAR_MAX_LEN), slot->type, cell));
    else if (cell->len && (unsigned)(cell->bytes[cell->len - 1] - '0') < 10)
        buf_add(out, cell->bytes, cell->len);
    else /* An infinity, or not a number. */
        write_plain(out, slot, cell);
}

void write_quoted(struct buf *out, struct slot *slot, const struct cell *cell)
{
    if (type_holds_bytes(slot->type)) {
        write_plain(out, slot, cell);
        return;
    }
    char *at = buf_reserve(out, VALUE_SCALAR_MAX_LEN + 2);
    *at = '"';
    at = value_put_scalar(at + 1, slot->type, cell);
    *at = '"';
    buf_end(out, at + 1);
}

void write_boolean(struct buf *out, struct slot *slot, const struct cell *cell)
{
    if (cell->u > 1)
        slot_warn(slot, "holds a number other than 0 and 1, which is sent as true");
    buf_str(out, cell->u ? "true" : "false");
}

void write_wrapped_unsigned(struct buf *out, struct slot *slot, const struct cell *cell)
{
    if (cell->i < 0)
        slot_warn(slot, "holds a number past 2^63, which is sent as a negative one, as Debezium "
                        "does; bigint.unsigned.handling.mode=precise keeps it");
    buf_i64(out, cell->i);
}

void write_year_from_1900(struct buf *out, struct slot *slot, const struct cell *cell)
{
    if (!cell->u)
        slot_warn(slot, "holds the year 0, which is sent as 1900, as Debezium does");
    buf_u64(out, cell->u ? cell->u : 1900);
}

static unsigned manner_of(const struct slot *slot)
{
    return slot->type->kind == TYPE_FLOAT ? JAVA_SINGLE : 0;
}

void write_spelt_out(struct buf *out, struct slot *slot, const struct cell *cell)
{
    java_put_number(out, cell->d, manner_of(slot) | JAVA_NO_EXPONENT);
}

void write_java_float(struct buf *out, struct slot *slot, const struct cell *cell)
{
    java_put_number(out, cell->d, manner_of(slot));
}

void write_java_double(struct buf *out, struct slot *slot, const struct cell *cell)
{
    (void)slot;
    java_put_number(out, cell->d, 0);
}

void write_java_quoted(struct buf *out, struct slot *slot, const struct cell *cell)
{
    const char *quote = isfinite(cell->d) ? "\"" : "";
    buf_str(out, quote);
    write_java_float(out, slot, cell);
    buf_str(out, quote);
}

void write_decimal_as_double(struct buf *out, struct slot *slot, const struct cell *cell)
{
    size_t start = out->len;
    double value;
    write_bare_decimal(out, slot, cell);
    if (!number_parse_double(out->data + start, out->len - start, &value))
        return;
    out->len = start;
    java_put_number(out, value, 0);
}

static void put_base64(struct buf *out, const uint8_t *bytes, size_t len)
{
    char *at = buf_reserve(out, len / 3 * 4 + 8 + ESCAPE_SLACK);
    *at = '"';
    at = escape_base64(at + 1, bytes, len);
    *at = '"';
    buf_end(out, at + 1);
}

static void put_big_endian(uint8_t *bytes, size_t len, uint64_t value)
{
    for (; len; value >>= 8)
        bytes[--len] = (uint8_t)value;
}

/* Without the leading bytes that only repeat the sign. */
static void put_shortest(struct buf *out, const uint8_t *bytes, size_t len)
{
    for (; len > 1 && bytes[0] == (bytes[1] >> 7 ? 0xff : 0); len--)
        bytes++;
    put_base64(out, bytes, len);
}

/* `bytes` is zeroed, and has room for all the digits. */
static void read_unscaled(const struct cell *cell, uint8_t *bytes, size_t len)
{
    for (size_t i = 0; i < cell->len; i++) {
        unsigned carry = (unsigned)(cell->bytes[i] - '0');
        if (carry > 9)
            continue;
        for (size_t k = len; k--; carry >>= 8) {
            carry += bytes[k] * 10U;
            bytes[k] = (uint8_t)carry;
        }
    }
    if (!cell->len || cell->bytes[0] != '-')
        return;
    for (size_t k = len, carry = 1; k--; carry >>= 8) {
        carry += (uint8_t)~bytes[k];
        bytes[k] = (uint8_t)carry;
    }
}

void write_decimal_bytes(struct buf *out, struct slot *slot, const struct cell *cell)
{
    uint8_t small[64] = {0};
    if (!type_holds_bytes(slot->type)) {
        small[0] = slot->type->kind != TYPE_UINT && cell->i < 0 ? 0xff : 0;
        put_big_endian(small + 1, sizeof cell->u, cell->u);
        put_shortest(out, small, 1 + sizeof cell->u);
        return;
    }
    size_t len = cell->len / 2 + 2;
    uint8_t *bytes = len <= sizeof small ? small : mem_alloc(len, 1);
    read_unscaled(cell, bytes, len);
    put_shortest(out, bytes, len);
    if (bytes != small)
        free(bytes);
}

void write_float_array(struct buf *out, struct slot *slot, const struct cell *cell)
{
    (void)slot;
    buf_char(out, '[');
    for (size_t at = 0; at + sizeof(float) <= cell->len; at += sizeof(float)) {
        struct cursor cur = cursor_over(cell->bytes + at, sizeof(float));
        float value;
        memcpy(&value, &(uint32_t){(uint32_t)cursor_le(&cur, sizeof value)}, sizeof value);
        buf_str(out, at ? "," : "");
        java_put_number(out, value, JAVA_SINGLE);
    }
    buf_char(out, ']');
}

static size_t bit_bytes(const struct slot *slot)
{
    return size_min((slot->type->length + 7) / 8, sizeof(uint64_t));
}

void write_bits_reversed(struct buf *out, struct slot *slot, const struct cell *cell)
{
    uint8_t bytes[sizeof cell->u];
    put_big_endian(bytes, sizeof bytes, __builtin_bswap64(cell->u));
    put_base64(out, bytes, bit_bytes(slot));
}

void write_bits(struct buf *out, struct slot *slot, const struct cell *cell)
{
    uint8_t bytes[sizeof cell->u];
    put_big_endian(bytes, bit_bytes(slot), cell->u);
    put_base64(out, bytes, bit_bytes(slot));
}

void write_bits_hex(struct buf *out, struct slot *slot, const struct cell *cell)
{
    uint8_t bytes[sizeof cell->u];
    put_big_endian(bytes, bit_bytes(slot), cell->u);
    write_hex(out, slot, &(struct cell){.bytes = (char *)bytes, (uint32_t)bit_bytes(slot)});
}
