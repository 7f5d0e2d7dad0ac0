/*
 * In the collations that are tailored to no language, printable ASCII and the common Han
 * characters differ from each other but for letter case. Any other character may equal a run of
 * those, or nothing at all, so text that has one gets no key.
 */
#include "mysql/dialect/weight.h"

#include "base/utf8.h"

static bool ends_with(const char *text, const char *end)
{
    size_t len = strlen(text), end_len = strlen(end);
    return len >= end_len && strcmp(text + len - end_len, end) == 0;
}

static bool is_untailored(const struct type *type)
{
    static const char *const kinds[] = {"_general_ci",   "_unicode_ci", "_unicode_520_ci",
                                        "_0900_ai_ci",   "_0900_as_ci", "_0900_as_cs",
                                        "_uca1400_ai_ci"};
    const char *kind = strchr(type->collation, '_');
    for (size_t i = 0; kind && type->charset->is_utf8 && i < COUNT_OF(kinds); i++) {
        if (strcmp(kind, kinds[i]) == 0)
            return true;
    }
    return strcmp(type->collation, "latin1_swedish_ci") == 0 ||
           strcmp(type->collation, "ascii_general_ci") == 0;
}

bool weight_put(struct buf *out, const struct type *type, const struct cell *cell, uint32_t prefix)
{
    if (!type->charset || !type->collation ||
        (!type->charset->is_utf8 && type->charset->max_bytes > 1))
        return true;
    bool is_exact = ends_with(type->collation, "_bin");
    if (!is_exact && !is_untailored(type))
        return true; /* With no bytes, all values count as equal. */
    const uint8_t *at = (const uint8_t *)cell->bytes, *end = at + cell->len;
    size_t start = out->len;
    for (uint32_t count = 0; at < end && (!prefix || count < prefix); count++) {
        uint32_t point = *at < 0x80 || !type->charset->is_utf8 ? *at++ : utf8_next(&at, end);
        if (!is_exact && (point < ' ' || point > '~') && (point < 0x4e00 || point > 0x9fa5))
            return false;
        if (point < 0x80)
            buf_char(out, (char)(point >= 'A' && point <= 'Z' ? point + 'a' - 'A' : point));
        else
            buf_le(out, (uint64_t)point << 8 | 0x8000000080U, 5);
    }
    while (out->len > start && out->data[out->len - 1] == ' ')
        out->len--;
    return true;
}
