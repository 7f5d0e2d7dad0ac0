#include "oracle/redo/lob.h"

/* Later writes will hardly fill a larger gap in a value that is not known. */
#define LARGEST_HOLE MIB

static uint64_t count_units(const struct lob *lob, const char *bytes, size_t len)
{
    uint64_t count = lob->is_text ? 0 : len;
    for (size_t i = 0; lob->is_text && i < len; i++)
        count += (bytes[i] & 0xc0) != 0x80;
    return count;
}

/* The bytes that the first `units` take. */
static size_t measure(const struct lob *lob, const char *bytes, size_t len, uint64_t units)
{
    if (!lob->is_text)
        return size_min(len, units);
    size_t at = 0;
    for (; at < len && ((bytes[at] & 0xc0) == 0x80 || units--); at++)
        continue;
    return at;
}

static size_t locate(const struct lob *lob, uint64_t units)
{
    if (units >= lob->units)
        return lob->bytes.len;
    return lob->bytes.len == lob->units ? units
                                        : measure(lob, lob->bytes.data, lob->bytes.len, units);
}

static void fill(struct buf *buf, char byte, size_t count)
{
    memset(buf_reserve(buf, count), byte, count);
    buf->len += count;
}

void lob_begin(struct lob *lob, bool is_text, const struct cell *base)
{
    *lob = (struct lob){is_text, base->state != CELL_VALUE};
    if (lob->is_open_ended)
        return;
    buf_add(&lob->bytes, base->bytes, base->len);
    lob->units = count_units(lob, base->bytes, base->len);
}

void lob_free(struct lob *lob)
{
    buf_free(&lob->bytes);
    buf_free(&lob->holes);
}

/* Puts `units` units in the place of as many from `start`, which is not past the end. */
static void replace(struct lob *lob, uint64_t start, uint64_t units, const char *bytes, size_t len)
{
    size_t from = locate(lob, start), to = locate(lob, start + units), rest = lob->bytes.len - to;
    buf_reserve(&lob->bytes, len);
    memmove(lob->bytes.data + from + len, lob->bytes.data + to, rest);
    memcpy(lob->bytes.data + from, bytes, len);
    lob->bytes.len = from + len + rest;
    lob->units = size_max(lob->units, start + units);
    if (start < lob->holes.len)
        memset(lob->holes.data + start, 0, size_min(units, lob->holes.len - start));
}

bool lob_write(struct lob *lob, uint64_t offset, uint64_t amount, const struct cell *data)
{
    uint64_t start = offset - 1, gap = start > lob->units ? start - lob->units : 0;
    uint64_t given = count_units(lob, data->bytes, data->len);
    /* With more than it gave, the server counts in some other way, and so its offsets mislead. */
    lob->is_spoilt |= amount > given || (lob->is_open_ended && gap > LARGEST_HOLE);
    if (lob->is_spoilt)
        return true;
    if (gap > GIB || lob->bytes.len + gap + data->len > GIB)
        return false;
    if (gap && lob->is_open_ended) {
        fill(&lob->holes, 0, lob->units - lob->holes.len);
        fill(&lob->holes, 1, gap);
    }
    fill(&lob->bytes, lob->is_text ? ' ' : '\0', gap);
    lob->units += gap;
    replace(lob, start, amount, data->bytes,
            amount == given ? data->len : measure(lob, data->bytes, data->len, amount));
    return true;
}

void lob_trim(struct lob *lob, uint64_t length)
{
    lob->is_spoilt = length && (lob->is_spoilt || length > lob->units);
    lob->is_open_ended = false;
    lob->bytes.len = locate(lob, length);
    lob->units = size_min(lob->units, length);
    lob->holes.len = size_min(lob->holes.len, length);
}

void lob_erase(struct lob *lob, uint64_t offset, uint64_t amount)
{
    if (lob->is_spoilt || offset > lob->units)
        return;
    struct buf blanks = {0};
    fill(&blanks, lob->is_text ? ' ' : '\0', size_min(amount, lob->units - offset + 1));
    replace(lob, offset - 1, blanks.len, blanks.data, blanks.len);
    buf_free(&blanks);
}

bool lob_is_known(const struct lob *lob)
{
    return !lob->is_open_ended && !lob->is_spoilt &&
           !(lob->holes.len && memchr(lob->holes.data, 1, lob->holes.len));
}
