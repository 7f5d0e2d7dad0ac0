#include "transform/cell_text.h"
#include "base/json_read.h"
#include "model/sound.h"

#include <math.h>

enum {
    DATE_LEN = 10,
    FIRST_YEAR = 1901,
    LAST_YEAR = 2155,
};

static bool is_ascii(const char *bytes, size_t len)
{
    char all = 0;
    for (size_t i = 0; i < len; i++)
        all = (char)(all | bytes[i]);
    return !(all & 0x80);
}

static bool needs_converting(const struct type *type, const char *bytes, size_t len)
{
    const struct charset *charset = type->kind == TYPE_TEXT ? type->charset : NULL;
    return charset && !charset->is_utf8 &&
           (strcmp(charset->name, "latin1") != 0 || !is_ascii(bytes, len));
}

const char *cell_text(const struct type *type, const struct cell *cell, struct buf *scratch,
                      size_t *len)
{
    scratch->len = 0;
    if (type->kind == TYPE_ENUM || type->kind == TYPE_SET) {
        value_put_labels(scratch, type, cell);
    } else if (!type_holds_bytes(type)) {
        buf_end(scratch, value_put_scalar(buf_reserve(scratch, VALUE_SCALAR_MAX_LEN), type, cell));
    } else if (!needs_converting(type, cell->bytes, cell->len) ||
               !charset_to_utf8(type->charset, cell->bytes, cell->len, scratch)) {
        *len = cell->len;
        return cell->len ? cell->bytes : "";
    }
    *len = scratch->len;
    return buf_text(scratch);
}

bool cell_is_in_range(const struct type *type, const struct cell *cell)
{
    unsigned bits = type->kind == TYPE_BIT ? type->length : 8U * type->size;
    if (type->kind == TYPE_YEAR)
        return !cell->u || (cell->u >= FIRST_YEAR && cell->u <= LAST_YEAR);
    uint64_t lift = type->kind == TYPE_INT ? 1ULL << (bits - 1) : 0;
    return bits >= 64 || (cell->u + lift) >> bits == 0;
}

/* With the type's own number of fraction digits. */
static bool put_decimal(const struct type *type, const char *text, size_t len, struct buf *out)
{
    const char *end = text + len, *whole = text + (len && *text == '-');
    const char *point = memchr(whole, '.', (size_t)(end - whole));
    const char *fraction = point ? point + 1 : end;
    point = point ? point : end;
    bool is_zero = true;
    for (const char *at = whole; at < end; at++) {
        if (at != point && (*at < '0' || *at > '9'))
            return false;
        is_zero &= at == point || *at == '0';
    }
    if (whole == point && fraction == end)
        return false;
    while (whole < point && *whole == '0')
        whole++;
    while (end > fraction && end[-1] == '0')
        end--;
    size_t digits = (size_t)(end - fraction);
    size_t scale = type->scale == DECIMAL_ANY_SCALE ? digits : type->scale;
    bool is_negative = *text == '-' && !is_zero;
    buf_str(out, is_negative ? "-" : "");
    buf_add(out, whole < point ? whole : "0", size_max((size_t)(point - whole), 1));
    buf_str(out, scale ? "." : "");
    for (size_t i = 0; i < scale; i++)
        buf_char(out, (char)(i < digits ? fraction[i] : '0'));
    return digits <= scale && (size_t)(point - whole) + scale <= type->length &&
           !(is_negative && type->nonnegative);
}

static bool read_label(const struct type *type, const char *text, size_t len, struct cell *cell)
{
    for (size_t i = 0; i < type->label_count; i++) {
        if (type->labels[i].len == len && memcmp(type->labels[i].text, text, len) == 0) {
            cell->u = type->kind == TYPE_ENUM ? i + 1 : cell->u | 1ULL << i;
            return true;
        }
    }
    return false;
}

static bool read_set(const struct type *type, const char *text, size_t len, struct cell *cell)
{
    for (size_t at = 0, end; len && at <= len; at = end + 1) {
        const char *comma = memchr(text + at, ',', len - at);
        end = comma ? (size_t)(comma - text) : len;
        if (!read_label(type, text + at, end - at, cell))
            return false;
    }
    return true;
}

static bool read_scalar(const struct type *type, const char *text, size_t len, struct cell *cell)
{
    if (!value_parse_scalar(type, text, len, cell))
        return false;
    if (type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE)
        return isfinite(cell->d);
    if (type->kind < TYPE_DATE)
        return cell_is_in_range(type, cell);
    /* Neither digits of a second may be lost, nor an impossible day be moved. */
    char printed[VALUE_SCALAR_MAX_LEN];
    size_t printed_len = (size_t)(value_put_scalar(printed, type, cell) - printed);
    struct cell again;
    return value_parse_scalar(type, printed, printed_len, &again) && again.u == cell->u &&
           (type->kind != TYPE_TIMESTAMP || memcmp(printed, text, DATE_LEN) == 0);
}

/* `*text` may come to point into `converted`. */
static bool fit_string(const struct type *type, const char **text, size_t *len,
                       struct buf *converted)
{
    bool is_text = type->kind == TYPE_TEXT && type->charset;
    while (is_text && type->form == FORM_FIXED && *len && (*text)[*len - 1] == ' ')
        --*len;
    size_t count = *len;
    bool is_plain = is_ascii(*text, *len);
    if (is_text && !is_plain) {
        for (size_t i = 0; i < *len; i++)
            count -= ((*text)[i] & 0xc0) == 0x80;
        if (!charset_is_valid_utf8(*text, *len))
            return false;
    }
    if (is_text && type->charset != charset_utf8mb4 &&
        (!is_plain || needs_converting(type, *text, *len))) {
        if (!charset_from_utf8(type->charset, *text, *len, converted))
            return false;
        *text = buf_text(converted);
        *len = converted->len;
    }
    return type->form == FORM_LARGE ? *len < 1ULL << 8 * type->size : count <= type->length;
}

static bool is_json(const char *text, size_t len)
{
    struct arena arena = {0};
    bool ok = json_read(&arena, text, len, &(struct error){0}) != NULL;
    arena_free(&arena);
    return ok;
}

bool cell_from_text(const struct type *type, const char *text, size_t len, struct arena *arena,
                    struct cell *cell)
{
    *cell = (struct cell){0};
    if (type->label_count)
        return (type->kind == TYPE_ENUM ? read_label : read_set)(type, text, len, cell);
    if (type->kind != TYPE_DECIMAL && !type_holds_bytes(type))
        return read_scalar(type, text, len, cell) && sound_cell(type, cell);
    struct buf own = {0};
    bool ok = len <= GIB;
    if (type->kind == TYPE_DECIMAL) {
        ok = put_decimal(type, text, len, &own);
        text = own.data;
        len = own.len;
    } else if (type->kind == TYPE_TEXT || type->kind == TYPE_BINARY) {
        ok = ok && type->form <= FORM_LARGE && fit_string(type, &text, &len, &own);
    } else if (!type_is_binary(type)) {
        ok = ok && charset_is_valid_utf8(text, len) &&
             (type->kind != TYPE_JSON || is_json(text, len));
    }
    if (ok && type_holds_bytes(type)) {
        bool pads = type->kind == TYPE_BINARY && type->form == FORM_FIXED;
        cell->len = pads ? type->length : (uint32_t)len;
        cell->bytes = pads ? memcpy(arena_zalloc(arena, cell->len + 1), text, len)
                           : arena_copy(arena, text, len);
    } else if (ok) {
        ok = value_parse_scalar(type, text, len, cell);
    }
    buf_free(&own);
    return ok && sound_cell(type, cell);
}
