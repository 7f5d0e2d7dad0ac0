/*
 * A document is type:1 and a value; an empty one is null. Numbers have their lowest byte first.
 *
 *     object  count:w size:w, count * (key_offset:w key_len:2), count * (type:1 offset:w), data
 *     array   count:w size:w, count * (type:1 offset:w), data
 *     string  len:varint bytes
 *     opaque  column_type:1 len:varint bytes
 *
 * w is 2 in small containers and 4 in large ones. Offsets start at `count`. A literal or an integer
 * that fits in w bytes takes the place of its offset. Updates in place leave gaps in the data.
 *
 * No byte of a sound document is used twice. Counting the bytes that are read therefore stops
 * offsets that overlap or loop from making a huge text out of a small input.
 */
#include "mysql/value/json_binary.h"

#include "base/number.h"
#include "mysql/value/decimal.h"

/* The loop over a container's scalars is hot: it takes in their code, and keeps the rare out. */
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#define FLATTEN __attribute__((flatten, noinline))

enum packed_type {
    PACKED_SMALL_OBJECT,
    PACKED_LARGE_OBJECT,
    PACKED_SMALL_ARRAY,
    PACKED_LARGE_ARRAY,
    PACKED_LITERAL,
    PACKED_INT16,
    PACKED_UINT16,
    PACKED_INT32,
    PACKED_UINT32,
    PACKED_INT64,
    PACKED_UINT64,
    PACKED_DOUBLE,
    PACKED_STRING,
    PACKED_OPAQUE = 15,
};

static bool cut_short(struct json_writer *writer)
{
    return json_corrupt(writer, "a part lies outside its bounds");
}

static inline bool spend(struct json_writer *writer, size_t len)
{
    if (len > writer->unread)
        return json_corrupt(writer, "parts overlap");
    writer->unread -= len;
    return true;
}

static inline size_t load_offset(const uint8_t *at, unsigned width)
{
    size_t low = at[0] | (size_t)at[1] << 8;
    return width == 2 ? low : low | (size_t)at[2] << 16 | (size_t)at[3] << 24;
}

struct json_packed json_packed_root(const uint8_t *binary, size_t len)
{
    static const uint8_t null_literal;
    if (len == 0)
        return (struct json_packed){&null_literal, 1, PACKED_LITERAL};
    return (struct json_packed){binary + 1, (uint32_t)size_min(len - 1, UINT32_MAX), binary[0]};
}

bool json_packed_is_container(struct json_packed value)
{
    return value.type <= PACKED_LARGE_ARRAY;
}

/* Where the value entries start. */
static inline size_t values_offset(const struct json_container *container)
{
    size_t width = container->width;
    return 2 * width + (container->is_object ? container->count * (width + 2) : 0);
}

ALWAYS_INLINE bool json_container_open(struct json_writer *writer, struct json_packed value,
                                       struct json_container *container)
{
    unsigned width = value.type == PACKED_LARGE_OBJECT || value.type == PACKED_LARGE_ARRAY ? 4 : 2;
    if (value.room < 2 * (size_t)width)
        return cut_short(writer);
    *container = (struct json_container){
        .start = value.at,
        .count = load_offset(value.at, width),
        .size = load_offset(value.at + width, width),
        .width = width,
        .is_object = value.type <= PACKED_LARGE_OBJECT,
    };
    size_t header_len = values_offset(container) + container->count * (width + 1);
    if (container->size > value.room || container->count > container->size ||
        header_len > container->size)
        return cut_short(writer);
    return spend(writer, header_len);
}

static inline bool is_inlined(uint8_t type, unsigned width)
{
    return type >= PACKED_LITERAL && type <= (width == 4 ? PACKED_UINT32 : PACKED_UINT16);
}

ALWAYS_INLINE bool json_container_get(struct json_writer *writer,
                                      const struct json_container *container,
                                      struct json_place *child, struct json_packed *value)
{
    unsigned width = container->width;
    if (container->is_object) {
        const uint8_t *entry = container->start + 2 * (size_t)width + child->index * (width + 2);
        size_t offset = load_offset(entry, width);
        child->key_len = load_offset(entry + width, 2);
        if (offset > container->size || child->key_len > container->size - offset)
            return cut_short(writer);
        child->key = (const char *)container->start + offset;
        if (!spend(writer, child->key_len))
            return false;
    }
    const uint8_t *entry = container->start + values_offset(container) + child->index * (width + 1);
    if (is_inlined(entry[0], width)) {
        *value = (struct json_packed){entry + 1, width, entry[0]};
        return true;
    }
    size_t offset = load_offset(entry + 1, width);
    if (offset > container->size)
        return cut_short(writer);
    *value = (struct json_packed){container->start + offset, (uint32_t)(container->size - offset),
                                  entry[0]};
    return true;
}

/* precision:1 scale:1, then as a DECIMAL column. */
static bool write_decimal(struct json_writer *writer, const struct json_place *place,
                          struct cursor data)
{
    unsigned precision = cursor_u8(&data), scale = cursor_u8(&data);
    char text[DECIMAL_MAX_LEN];
    const char *end = NULL;
    if (precision >= 1 && precision <= DECIMAL_MAX_DIGITS && scale <= precision &&
        cursor_left(&data) == decimal_size(precision, scale))
        end = decimal_put(text, data.at, precision, scale);
    if (!end)
        return json_corrupt(writer, "a decimal is not valid");
    return json_write_typed(writer, place, JSON_DECIMAL, text, (size_t)(end - text));
}

static char *put_field(char *out, char separator, uint64_t value, unsigned width)
{
    *out = separator;
    return number_put_padded(out + 1, value, width);
}

/*
 * A signed number of 8 bytes. From the top, its absolute value holds year * 13 + month:17 day:5
 * hour:5 (for a TIME, only hour:10), then minute:6 second:6 microsecond:24, all in bits.
 */
static bool write_temporal(struct json_writer *writer, const struct json_place *place,
                           enum json_scalar scalar, struct cursor data)
{
    uint64_t bits = cursor_le(&data, 8);
    bool negative = bits >> 63;
    bits = negative ? -bits : bits;
    uint64_t microsecond = bits & 0xffffff, hour = bits >> 36, months = bits >> 46;
    bool is_time = scalar == JSON_TIME;
    if (data.failed || cursor_left(&data) || microsecond > 999999 ||
        (is_time ? hour > 999 : negative || months / 13 > 9999))
        return json_corrupt(writer, "a date or time is not valid");

    char text[32], *at = text;
    if (is_time) {
        if (negative)
            *at++ = '-';
        at = number_put_padded(at, hour, hour > 99 ? 3 : 2);
    } else {
        at = number_put_padded(at, months / 13, 4);
        at = put_field(at, '-', months % 13, 2);
        at = put_field(at, '-', bits >> 41 & 31, 2);
        if (scalar != JSON_DATE)
            at = put_field(at, ' ', hour & 31, 2);
    }
    if (scalar != JSON_DATE) {
        at = put_field(at, ':', bits >> 30 & 63, 2);
        at = put_field(at, ':', bits >> 24 & 63, 2);
        at = put_field(at, '.', microsecond, 6);
    }
    return json_write_typed(writer, place, scalar, text, (size_t)(at - text));
}

static inline bool take_counted(struct json_writer *writer, struct cursor *cur, struct cursor *data)
{
    *data = cursor_slice(cur, cursor_varint(cur));
    return data->failed ? cut_short(writer) : spend(writer, cursor_left(data));
}

static NEVER_INLINE bool write_opaque(struct json_writer *writer, const struct json_place *place,
                                      struct cursor cur)
{
    uint8_t type = cursor_u8(&cur);
    struct cursor data;
    if (!take_counted(writer, &cur, &data))
        return false;
    switch (type) {
    case OPAQUE_DECIMAL:
        return write_decimal(writer, place, data);
    case OPAQUE_DATE:
        return write_temporal(writer, place, JSON_DATE, data);
    case OPAQUE_TIME:
        return write_temporal(writer, place, JSON_TIME, data);
    case OPAQUE_DATETIME:
        return write_temporal(writer, place, JSON_DATETIME, data);
    case OPAQUE_TIMESTAMP:
        return write_temporal(writer, place, JSON_TIMESTAMP, data);
    default:
        return json_write_bytes(writer, place, type, data.at, cursor_left(&data));
    }
}

static inline bool write_literal(struct json_writer *writer, struct json_packed value)
{
    static const char words[][8] = {"null", "true", "false"};
    if (value.room == 0 || value.at[0] >= COUNT_OF(words))
        return json_corrupt(writer, "a literal is not valid");
    struct buf *text = &writer->scratch->text;
    memcpy(buf_reserve(text, sizeof words[0]), words[value.at[0]], sizeof words[0]);
    text->len += value.at[0] == 2 ? 5 : 4;
    return true;
}

/* `size` is a constant at each call, so that the read is one load. */
static ALWAYS_INLINE bool write_number(struct json_writer *writer, const struct json_place *place,
                                       struct json_packed value, size_t size)
{
    struct cursor cur = {.at = value.at, .end = value.at + value.room};
    uint64_t bits = cursor_le(&cur, size);
    if (cur.failed)
        return cut_short(writer);
    if (value.type == PACKED_DOUBLE) {
        double number;
        memcpy(&number, &bits, sizeof number);
        return json_write_double(writer, place, number);
    }
    if (value.type == PACKED_UINT16 || value.type == PACKED_UINT32 || value.type == PACKED_UINT64)
        return json_write_unsigned(writer, place, bits);
    uint64_t sign = (uint64_t)1 << (8 * size - 1);
    return json_write_signed(writer, place, (int64_t)((bits ^ sign) - sign));
}

static bool write_container(struct json_writer *writer, const struct json_place *place,
                            struct json_packed value);

static ALWAYS_INLINE bool write_value(struct json_writer *writer, const struct json_place *place,
                                      struct json_packed value)
{
    struct cursor cur = {.at = value.at, .end = value.at + value.room}, data;
    switch (value.type) {
    case PACKED_SMALL_OBJECT:
    case PACKED_LARGE_OBJECT:
    case PACKED_SMALL_ARRAY:
    case PACKED_LARGE_ARRAY:
        return write_container(writer, place, value);
    case PACKED_LITERAL:
        return write_literal(writer, value);
    case PACKED_INT16:
    case PACKED_UINT16:
        return write_number(writer, place, value, 2);
    case PACKED_INT32:
    case PACKED_UINT32:
        return write_number(writer, place, value, 4);
    case PACKED_INT64:
    case PACKED_UINT64:
    case PACKED_DOUBLE:
        return write_number(writer, place, value, 8);
    case PACKED_STRING:
        return take_counted(writer, &cur, &data) &&
               json_write_string(writer, data.at, cursor_left(&data));
    case PACKED_OPAQUE:
        return write_opaque(writer, place, cur);
    default:
        return json_corrupt(writer, "a type is not known");
    }
}

static ALWAYS_INLINE bool write_children(struct json_writer *writer, const struct json_place *place,
                                         struct json_packed value, enum packed_type type)
{
    value.type = type;
    struct json_container container = {0};
    struct json_place child;
    if (!json_container_open(writer, value, &container) || !json_descend(writer, place, &child))
        return false;
    buf_char(&writer->scratch->text, container.is_object ? '{' : '[');
    for (; child.index < container.count; child.index++) {
        if (!json_container_get(writer, &container, &child, &value) ||
            !json_write_lead(writer, &child) || !write_value(writer, &child, value))
            return false;
    }
    buf_char(&writer->scratch->text, container.is_object ? '}' : ']');
    return true;
}

/* Nearly all containers are small. Each of those kinds gets a loop with its layout built in. */
static FLATTEN bool write_container(struct json_writer *writer, const struct json_place *place,
                                    struct json_packed value)
{
    if (value.type == PACKED_SMALL_OBJECT)
        return write_children(writer, place, value, PACKED_SMALL_OBJECT);
    if (value.type == PACKED_SMALL_ARRAY)
        return write_children(writer, place, value, PACKED_SMALL_ARRAY);
    return write_children(writer, place, value, value.type);
}

bool json_write_packed(struct json_writer *writer, const struct json_place *place,
                       struct json_packed value)
{
    return write_value(writer, place, value);
}

FLATTEN bool json_decode(struct json_scratch *scratch, const uint8_t *binary, size_t len,
                         struct arena *arena, struct cell *out, struct error *err)
{
    struct json_writer writer = json_writer_start(scratch, len, err);
    return json_write_packed(&writer, &json_root, json_packed_root(binary, len)) &&
           json_writer_finish(&writer, 0, arena, out);
}
