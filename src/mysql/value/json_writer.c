#include "mysql/value/json_writer.h"

#include "base/charset.h"
#include "base/handover.h"
#include "base/number.h"

#include <math.h>

#define NEVER_INLINE __attribute__((noinline))

/* MySQL's parser makes an integer unsigned from here on. */
#define FIRST_UNSIGNED ((uint64_t)1 << 32)

enum {
    /* Doubles are printed without an exponent from 1e-15 to below 1e15. */
    PLAIN_DIGITS = 15,
    /* The highest power of ten that a double holds exactly. */
    EXACT_POWER = 22,
};

void json_scratch_free(struct json_scratch *scratch)
{
    buf_free(&scratch->text);
    buf_free(&scratch->edits);
    buf_free(&scratch->retypes);
    buf_free(&scratch->spare);
    buf_free(&scratch->path);
    arena_free(&scratch->arena);
}

bool json_writer_finish(struct json_writer *writer, size_t diffs_len, struct arena *arena,
                        struct cell *out)
{
    const struct json_scratch *scratch = writer->scratch;
    size_t text_len = scratch->text.len, edits_len = diffs_len + scratch->retypes.len;
    if (text_len + edits_len > UINT32_MAX - 4)
        return error_set(writer->err, ERROR_UNSUPPORTED, "a JSON value takes over 4 GiB as text");
    char *bytes = handover_alloc(arena, text_len + (edits_len ? 4 + edits_len : 0));
    *out = (struct cell){.bytes = bytes, .len = (uint32_t)text_len, .has_edits = edits_len > 0};
    if (text_len)
        memcpy(bytes, scratch->text.data, text_len);
    if (!edits_len)
        return true;
    char *at = bytes + text_len;
    for (unsigned shift = 0; shift < 32; shift += 8)
        *at++ = (char)(edits_len >> shift);
    if (diffs_len)
        memcpy(at, scratch->edits.data, diffs_len);
    if (scratch->retypes.len)
        memcpy(at + diffs_len, scratch->retypes.data, scratch->retypes.len);
    return true;
}

bool json_edits_fit(struct json_writer *writer, size_t edits_len, size_t source_len)
{
    return edits_len <= 16 * MIB + 64 * source_len ||
           error_set(writer->err, ERROR_UNSUPPORTED,
                     "a JSON value has too many typed scalars under long keys");
}

static bool is_plain_key(const char *key, size_t len)
{
    for (size_t i = 0; i < len; i++) {
        bool is_letter = (key[i] | 0x20) >= 'a' && (key[i] | 0x20) <= 'z';
        if (!is_letter && key[i] != '_' && (i == 0 || key[i] < '0' || key[i] > '9'))
            return false;
    }
    return len > 0;
}

void json_put_path(struct buf *out, const struct json_place *place)
{
    if (!place->parent) {
        buf_add(out, place->key, place->key_len);
        return;
    }
    json_put_path(out, place->parent);
    if (!place->key) {
        buf_char(out, '[');
        buf_u64(out, place->index);
        buf_char(out, ']');
        return;
    }
    buf_char(out, '.');
    if (is_plain_key(place->key, place->key_len))
        buf_add(out, place->key, place->key_len);
    else
        json_put_string(out, place->key, place->key_len); /* It has been printed, so it is valid. */
}

/* Notes a retype whose value is in the scratch's `spare`. */
static bool retype_from_spare(struct json_writer *writer, const struct json_place *place,
                              enum json_scalar scalar)
{
    struct json_scratch *scratch = writer->scratch;
    struct json_edit edit = {.op = JSON_RETYPE, .scalar = scalar, .value_len = scratch->spare.len};
    json_put_path(&scratch->spare, place);
    edit.value = scratch->spare.data;
    edit.path = edit.value + edit.value_len;
    edit.path_len = scratch->spare.len - edit.value_len;
    json_edit_add(&scratch->retypes, &edit);
    return json_edits_fit(writer, scratch->retypes.len, scratch->text.len);
}

/* Out of line, like the other rare paths, since the loop in json_binary.c takes in what it calls.
 */
NEVER_INLINE static bool retype(struct json_writer *writer, const struct json_place *place,
                                enum json_scalar scalar, const char *text, size_t len)
{
    writer->scratch->spare.len = 0;
    buf_add(&writer->scratch->spare, text, len);
    return retype_from_spare(writer, place, scalar);
}

bool json_write_signed(struct json_writer *writer, const struct json_place *place, int64_t value)
{
    char *start = buf_reserve(&writer->scratch->text, NUMBER_MAX_LEN);
    char *end = number_put_i64(start, value);
    buf_end(&writer->scratch->text, end);
    return value < (int64_t)FIRST_UNSIGNED ||
           retype(writer, place, JSON_SIGNED, start, (size_t)(end - start));
}

bool json_write_unsigned(struct json_writer *writer, const struct json_place *place, uint64_t value)
{
    char *start = buf_reserve(&writer->scratch->text, NUMBER_MAX_LEN);
    char *end = number_put_u64(start, value);
    buf_end(&writer->scratch->text, end);
    return value >= FIRST_UNSIGNED ||
           retype(writer, place, JSON_UNSIGNED, start, (size_t)(end - start));
}

/* Reads a printed exponent, which has an optional sign and at most three digits. */
static int read_exponent(const char *at, const char *end)
{
    int sign = *at == '-' ? -1 : 1, size = 0;
    for (at += *at == '-' || *at == '+'; at < end; at++)
        size = size * 10 + *at - '0';
    return sign * size;
}

static char *put_digits(char *out, const char *digits, int count)
{
    memcpy(out, digits, (size_t)count);
    return out + count;
}

static char *put_zeros(char *out, int count)
{
    memset(out, '0', (size_t)count);
    return out + count;
}

char *json_put_double(char *out, double value, bool whole_doubles_bare)
{
    if (signbit(value))
        *out++ = '-';
    char shortest[NUMBER_MAX_LEN];
    const char *end = number_put_scientific(shortest, fabs(value));
    const char *mark = memchr(shortest, 'e', (size_t)(end - shortest));
    int before_point = read_exponent(mark + 1, end) + 1;

    char *digits = shortest;
    if (shortest[1] == '.')
        *++digits = shortest[0];
    int count = (int)(mark - digits);

    if (before_point <= -PLAIN_DIGITS || (before_point > PLAIN_DIGITS && before_point >= count)) {
        *out++ = digits[0];
        if (count > 1)
            out = put_digits(put_digits(out, ".", 1), digits + 1, count - 1);
        *out = 'e';
        return number_put_i64(out + 1, before_point - 1);
    }
    if (before_point <= 0)
        return put_digits(put_zeros(put_digits(out, "0.", 2), -before_point), digits, count);
    if (before_point >= count) {
        out = put_zeros(put_digits(out, digits, count), before_point - count);
        return whole_doubles_bare ? out : put_digits(out, ".0", 2);
    }
    out = put_digits(put_digits(out, digits, before_point), ".", 1);
    return put_digits(out, digits + before_point, count - before_point);
}

/*
 * Whether every MySQL reads this text as the same double. Before 9 the parser gathers the digits
 * in a double and scales that by a power of ten, which rounds correctly only if both are exact.
 */
static bool reads_back_as_double(const char *at, const char *end)
{
    uint64_t digits = 0;
    int exponent = 0;
    bool has_point = false;
    for (at += *at == '-'; at < end && *at != 'e'; at++) {
        if (*at == '.') {
            has_point = true;
        } else {
            digits = digits * 10 + (uint64_t)(*at - '0');
            exponent -= has_point;
        }
    }
    if (at < end)
        exponent += read_exponent(at + 1, end);
    return (has_point || at < end) && digits < (uint64_t)1 << 53 && abs(exponent) <= EXACT_POWER;
}

NEVER_INLINE bool json_write_double(struct json_writer *writer, const struct json_place *place,
                                    double value)
{
    if (!isfinite(value))
        return json_corrupt(writer, "a number is not finite");
    char *start = buf_reserve(&writer->scratch->text, JSON_DOUBLE_MAX_LEN);
    char *end = json_put_double(start, value, writer->scratch->whole_doubles_bare);
    buf_end(&writer->scratch->text, end);
    return reads_back_as_double(start, end) ||
           retype(writer, place, JSON_DOUBLE, start, (size_t)(end - start));
}

bool json_write_typed(struct json_writer *writer, const struct json_place *place,
                      enum json_scalar scalar, const char *text, size_t len)
{
    if (scalar == JSON_DECIMAL)
        buf_add(&writer->scratch->text, text, len);
    else if (!json_write_string(writer, text, len))
        return false;
    return retype(writer, place, scalar, text, len);
}

bool json_write_bytes(struct json_writer *writer, const struct json_place *place, uint8_t type,
                      const uint8_t *bytes, size_t len)
{
    struct json_scratch *scratch = writer->scratch;
    /* MySQL 8 prints the bytes of this one type as they are. */
    if (type == OPAQUE_VAR_STRING && !scratch->whole_doubles_bare &&
        charset_is_valid_utf8(bytes, len))
        return json_write_string(writer, bytes, len);
    json_put_base64(&scratch->text, type, bytes, len);
    scratch->spare.len = 0;
    buf_char(&scratch->spare, (char)type);
    buf_add(&scratch->spare, bytes, len);
    return retype_from_spare(writer, place, JSON_OPAQUE);
}
