/*
 *     geometry  order:1 shape:4, then for a point x:8 y:8, and otherwise count:4 and the parts
 *
 * The parts of a line are points, and those of a polygon lines, both without order and shape.
 */
#include "format/oblogmsg/wkt.h"

#include "base/cursor.h"
#include "base/number.h"

#include <strings.h>

enum shape {
    SHAPE_ANY,
    SHAPE_POINT,
    SHAPE_LINE,
    SHAPE_POLYGON,
    SHAPE_POINTS,
    SHAPE_LINES,
    SHAPE_POLYGONS,
    SHAPE_COLLECTION,
};

enum {
    DEEPEST = 256,
    LITTLE_ENDIAN_ORDER = 1,
};

static const char *const names[] = {
    "",           "POINT",           "LINESTRING",   "POLYGON",
    "MULTIPOINT", "MULTILINESTRING", "MULTIPOLYGON", "GEOMETRYCOLLECTION"};

static enum shape part_of(enum shape shape)
{
    return shape == SHAPE_COLLECTION ? SHAPE_ANY : shape >= SHAPE_POINTS ? shape - 3 : shape - 1;
}

static void put_pair(struct buf *out, struct cursor *cur)
{
    for (int i = 0; i < 2; i++) {
        uint64_t bits = cursor_le(cur, 8);
        double number;
        memcpy(&number, &bits, sizeof number);
        buf_str(out, i ? " " : "");
        buf_end(out, number_put_double(buf_reserve(out, NUMBER_MAX_LEN), number));
    }
}

static void put_geometry(struct buf *out, struct cursor *cur, enum shape wanted, unsigned depth);

static void put_body(struct buf *out, struct cursor *cur, enum shape shape, unsigned depth)
{
    uint64_t count = shape == SHAPE_POINT ? 1 : cursor_le(cur, 4);
    buf_str(out, count ? "(" : " EMPTY");
    for (uint64_t i = 0; i < count && !cur->failed; i++) {
        if (shape <= SHAPE_LINE)
            put_pair(out, cur);
        else if (shape == SHAPE_POLYGON)
            put_body(out, cur, SHAPE_LINE, depth);
        else
            put_geometry(out, cur, part_of(shape), depth + 1);
        buf_char(out, i + 1 < count ? ',' : ')');
    }
}

static void put_geometry(struct buf *out, struct cursor *cur, enum shape wanted, unsigned depth)
{
    uint8_t order = cursor_u8(cur);
    uint64_t shape = cursor_le(cur, 4);
    if (order != LITTLE_ENDIAN_ORDER || !shape || shape > SHAPE_COLLECTION || depth > DEEPEST ||
        (wanted && shape != wanted)) {
        cursor_fail(cur);
        return;
    }
    buf_str(out, wanted ? "" : names[shape]);
    put_body(out, cur, (enum shape)shape, depth);
}

bool wkt_put(struct buf *out, const void *bytes, size_t len)
{
    struct cursor cur = cursor_over(bytes, len);
    buf_printf(out, "SRID=%u;", (unsigned)cursor_le(&cur, 4));
    put_geometry(out, &cur, SHAPE_ANY, 0);
    return !cur.failed && !cursor_left(&cur);
}

static bool skip(const char **at, const char *word)
{
    *at += strspn(*at, " ");
    bool found = strncasecmp(*at, word, strlen(word)) == 0;
    *at += found ? strlen(word) : 0;
    return found;
}

static bool read_pair(struct buf *out, const char **at)
{
    for (int i = 0; i < 2; i++) {
        *at += strspn(*at, " ");
        size_t len = strcspn(*at, " ,)");
        double number;
        if (!number_parse_double(*at, len, &number))
            return false;
        uint64_t bits;
        memcpy(&bits, &number, sizeof bits);
        buf_le(out, bits, 8);
        *at += len;
    }
    return true;
}

static bool read_geometry(struct buf *out, const char **at, enum shape shape, unsigned depth);

static bool read_body(struct buf *out, const char **at, enum shape shape, unsigned depth)
{
    if (shape == SHAPE_POINT) { /* Inside a MULTIPOINT the parentheses may be left out. */
        bool opened = skip(at, "(");
        return read_pair(out, at) && (!opened || skip(at, ")"));
    }
    size_t count_at = out->len;
    uint32_t count = 0;
    buf_le(out, 0, 4);
    if (skip(at, "EMPTY"))
        return true;
    if (!skip(at, "("))
        return false;
    while (!skip(at, ")")) {
        if ((count++ && !skip(at, ",")) ||
            !(shape <= SHAPE_POLYGON ? read_body(out, at, part_of(shape), depth)
                                     : read_geometry(out, at, part_of(shape), depth + 1)))
            return false;
    }
    for (size_t i = 0; i < 4; i++)
        out->data[count_at + i] = (char)(count >> 8 * i);
    return true;
}

static bool read_geometry(struct buf *out, const char **at, enum shape shape, unsigned depth)
{
    for (enum shape named = SHAPE_POINT; !shape && named <= SHAPE_COLLECTION; named++)
        shape = skip(at, names[named]) ? named : SHAPE_ANY;
    buf_char(out, LITTLE_ENDIAN_ORDER);
    buf_le(out, shape, 4);
    return shape && depth <= DEEPEST && read_body(out, at, shape, depth);
}

bool wkt_parse(struct buf *out, const char *text, size_t len)
{
    const char *at = text;
    uint64_t srid = 0;
    if (skip(&at, "SRID=")) {
        size_t digits = strcspn(at, ";");
        if (!at[digits] || !number_parse_u64(at, digits, &srid) || srid > UINT32_MAX)
            return false;
        at += digits + 1;
    }
    buf_le(out, srid, 4);
    return read_geometry(out, &at, SHAPE_ANY, 0) && at == text + len;
}
