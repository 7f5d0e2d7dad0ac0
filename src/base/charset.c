/* Finding character sets, and converting those that are encodings of Unicode. */
#include "base/charset.h"

#include "base/charset_tables.h"
#include "base/cursor.h"
#include "base/utf8.h"

#include <strings.h>

const struct charset *const charset_utf8mb4 = &charset_specs[0].charset;

const struct charset *charset_find(const char *name)
{
    if (strcasecmp(name, "utf8") == 0)
        name = "utf8mb3";
    for (size_t i = 0; i < CHARSET_SPEC_COUNT; i++) {
        if (strcasecmp(name, charset_specs[i].charset.name) == 0)
            return &charset_specs[i].charset;
    }
    return NULL;
}

static uint32_t highest_character(const struct charset *charset)
{
    return charset->max_bytes == 4 ? 0x10ffff : 0xffff;
}

static uint32_t read_unit(const struct charset_spec *spec, struct cursor *cur)
{
    if (spec->form == CHARSET_UTF32)
        return (uint32_t)cursor_be(cur, 4);
    return (uint32_t)(spec->form == CHARSET_UTF16 ? cursor_be(cur, 2) : cursor_le(cur, 2));
}

/* The result may be one that UTF-8 cannot hold. */
static uint32_t read_character(const struct charset_spec *spec, struct cursor *cur)
{
    if (spec->form == CHARSET_UTF8)
        return utf8_next(&cur->at, cur->end);
    uint32_t unit = read_unit(spec, cur);
    if (cur->failed)
        return UTF8_INVALID;
    bool has_pairs = spec->charset.max_bytes > spec->charset.min_bytes;
    if (!has_pairs || (unit & 0xfc00) != 0xd800)
        return unit;
    struct cursor after = *cur;
    uint32_t low = read_unit(spec, &after);
    if ((low & 0xfc00) != 0xdc00)
        return UTF8_INVALID;
    *cur = after;
    return 0x10000 + ((unit & 0x3ff) << 10 | (low & 0x3ff));
}

static char *put_unit(const struct charset_spec *spec, char *out, uint32_t unit)
{
    unsigned size = spec->charset.min_bytes;
    for (unsigned i = 0; i < size; i++)
        out[spec->form == CHARSET_UTF16LE ? i : size - 1 - i] = (char)(unit >> 8 * i);
    return out + size;
}

static char *put_character(const struct charset_spec *spec, char *out, uint32_t unicode)
{
    if (spec->form == CHARSET_UTF8)
        return utf8_put(out, unicode);
    if (spec->form == CHARSET_UTF32 || unicode < 0x10000)
        return put_unit(spec, out, unicode);
    out = put_unit(spec, out, 0xd800 | (unicode - 0x10000) >> 10);
    return put_unit(spec, out, 0xdc00 | (unicode & 0x3ff));
}

static bool recode(const struct charset_spec *from, const struct charset_spec *to, const void *text,
                   size_t len, struct buf *out)
{
    uint32_t highest = highest_character(&to->charset);
    bool exact = true;
    for (struct cursor cur = cursor_over(text, len); cursor_left(&cur);) {
        uint32_t unicode = read_character(from, &cur);
        if (!utf8_can_hold(unicode) || unicode > highest) {
            unicode = '?';
            exact = false;
        }
        buf_end(out, put_character(to, buf_reserve(out, UTF8_MAX_LEN), unicode));
    }
    return exact;
}

bool charset_to_utf8(const struct charset *charset, const void *text, size_t len, struct buf *out)
{
    const struct charset_spec *spec = (const struct charset_spec *)charset;
    if (len == 0 || (charset->is_utf8 && charset_is_valid_utf8(text, len))) {
        buf_add(out, text, len);
        return true;
    }
    if (spec->form >= CHARSET_BYTE)
        return charset_mapped_to_utf8(spec, text, len, out);
    return recode(spec, &charset_specs[0], text, len, out);
}

bool charset_from_utf8(const struct charset *charset, const void *text, size_t len, struct buf *out)
{
    const struct charset_spec *spec = (const struct charset_spec *)charset;
    if (len == 0 || (charset == charset_utf8mb4 && charset_is_valid_utf8(text, len))) {
        buf_add(out, text, len);
        return true;
    }
    if (spec->form >= CHARSET_BYTE)
        return charset_mapped_from_utf8(spec, text, len, out);
    return recode(&charset_specs[0], spec, text, len, out);
}
