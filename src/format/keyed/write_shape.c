/*
 * A spatial value is srid:4, then a shape in well-known binary, which servers keep little-endian:
 *
 *     order:1 kind:4, then x:8 y:8 | count:4 points | count:4 rings | count:4 shapes
 */
#include "base/number.h"
#include "format/keyed/writers.h"

enum shape_kind {
    SHAPE_POINT = 1,
    SHAPE_LINE,
    SHAPE_POLYGON,
    SHAPE_COLLECTION = 7,
};

enum {
    SRID_BYTES = 4,
    MOST_NESTING = 256,
};

static struct cell take_coordinate(struct cursor *cur)
{
    return (struct cell){.u = cursor_le(cur, sizeof(double))};
}

static unsigned take_kind(struct cursor *cur)
{
    unsigned order = cursor_u8(cur), kind = (unsigned)cursor_le(cur, 4);
    if (order != 1 || kind < SHAPE_POINT || kind > SHAPE_COLLECTION)
        cursor_fail(cur);
    return cur->failed ? 0 : kind;
}

void write_shape(struct buf *out, struct slot *slot, const struct cell *cell)
{
    struct cursor cur = cursor_over(cell->bytes, cell->len);
    uint64_t srid = cursor_le(&cur, SRID_BYTES);
    struct cell binary = {.bytes = cur.failed ? "" : (const char *)cur.at,
                          cur.failed ? 0 : cell->len - SRID_BYTES};
    buf_char(out, '{');
    if (slot->type->shape && strcmp(slot->type->shape, "point") == 0) {
        take_kind(&cur);
        struct cell x = take_coordinate(&cur), y = take_coordinate(&cur);
        buf_str(out, "\"x\":");
        write_java_double(out, slot, &x);
        buf_str(out, ",\"y\":");
        write_java_double(out, slot, &y);
        buf_char(out, ',');
    }
    buf_str(out, "\"wkb\":");
    write_plain(out, slot, &binary);
    buf_str(out, srid ? ",\"srid\":" : ",\"srid\":null");
    if (srid)
        buf_u64(out, srid);
    buf_char(out, '}');
}

static void put_point(struct buf *out, struct cursor *cur)
{
    for (int axis = 0; axis < 2; axis++) {
        buf_str(out, axis ? " " : "");
        buf_end(out, number_put_double(buf_reserve(out, NUMBER_MAX_LEN), take_coordinate(cur).d));
    }
}

/* The part in brackets; with `named`, after the name of the kind. */
static void put_body(struct buf *out, struct cursor *cur, unsigned kind, bool named, unsigned depth)
{
    static const char *const names[] = {"",
                                        "POINT ",
                                        "LINESTRING ",
                                        "POLYGON ",
                                        "MULTIPOINT ",
                                        "MULTILINESTRING ",
                                        "MULTIPOLYGON ",
                                        "GEOMETRYCOLLECTION "};
    uint64_t count = kind == SHAPE_POINT ? 1 : cursor_le(cur, 4);
    if (depth > MOST_NESTING)
        cursor_fail(cur);
    buf_str(out, named ? names[kind] : "");
    for (uint64_t i = 0; i < count && !cur->failed; i++) {
        buf_str(out, i ? ", " : "(");
        if (kind <= SHAPE_LINE)
            put_point(out, cur);
        else
            put_body(out, cur, kind == SHAPE_POLYGON ? SHAPE_LINE : take_kind(cur),
                     kind == SHAPE_COLLECTION, depth + 1);
    }
    buf_str(out, count ? ")" : "EMPTY");
}

void write_well_known_text(struct buf *out, struct slot *slot, const struct cell *cell)
{
    size_t start = out->len;
    struct cursor cur = cursor_over(cell->bytes, cell->len);
    if (cursor_le(&cur, SRID_BYTES))
        slot_warn(slot, "has an SRID, for which this format has no place");
    buf_char(out, '"');
    put_body(out, &cur, take_kind(&cur), true, 0);
    buf_char(out, '"');
    if (!cur.failed)
        return;
    slot_warn(slot, "holds bytes that are no shape, which are sent in Base64");
    out->len = start;
    write_plain(out, slot, cell);
}
