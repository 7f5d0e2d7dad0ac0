/*
 *     table_id:6 flags:2 [v2: extra_len:2 extra] columns:L present [update: present] images
 *
 * An image is a null bitmap with a bit for each present column, then the values that are not
 * NULL. In a partial update, each after-image starts with options:L and, if their lowest bit is
 * set, a bitmap that tells for every JSON column of the table whether it holds diffs.
 */
#include "mysql/binlog/rows.h"

#include "format/oblogmsg/wkt.h"

#include "base/clock.h"
#include "base/handover.h"
#include "mysql/binlog/times.h"
#include "mysql/value/address.h"
#include "mysql/value/decimal.h"

/* The loop over a row's cells is hot: it takes in all that it calls, but for what is rare. */
#define FLATTEN __attribute__((flatten, noinline))
#define NEVER_INLINE __attribute__((noinline))

struct decoding {
    const struct rows_event *rows;
    const struct row_plan *plan;
    struct rows_scratch *scratch;
    struct arena *arena;
    size_t present_count[2];
    const uint8_t *diff_bitmap; /* Of the image being read, or NULL. */
    const struct cell *before;  /* Of the update whose after-image is being read. */
    bool lacks_cells;
    struct error *err;
};

static inline bool bit_at(const uint8_t *bitmap, size_t index)
{
    return bitmap[index / 8] >> index % 8 & 1;
}

bool rows_parse(const struct event *event, struct rows_event *rows, struct error *err)
{
    struct cursor cur = event->body;
    bool v2 = event->type >= EVENT_WRITE;
    rows->partial_json = event->type == EVENT_PARTIAL_UPDATE;
    rows->kind = rows->partial_json
                     ? CHANGE_UPDATE
                     : CHANGE_INSERT + event->type - (v2 ? EVENT_WRITE : EVENT_WRITE_V1);
    rows->table_id = event->fixed_bytes == 6 ? cursor_le(&cur, 4) : cursor_le(&cur, 6);
    rows->flags = (uint16_t)cursor_le(&cur, 2);
    rows->extra = cursor_slice(&cur, v2 ? cursor_le(&cur, 2) - 2 : 0);
    rows->column_count = cursor_lenenc(&cur);
    size_t bitmap_bytes = (rows->column_count + 7) / 8;
    rows->present[0] = cursor_take(&cur, bitmap_bytes);
    rows->present[1] =
        rows->kind == CHANGE_UPDATE ? cursor_take(&cur, bitmap_bytes) : rows->present[0];
    rows->images = cur;
    return (!cur.failed && rows->column_count <= TABLE_MAX_COLUMNS) || event_malformed(event, err);
}

void rows_scratch_free(struct rows_scratch *scratch)
{
    json_scratch_free(&scratch->json);
    unpacker_free(&scratch->unpacker);
    buf_free(&scratch->old_documents);
}

/* With one branch in place of a loop, where the bytes are there to read past the number. */
static inline uint64_t read_le(struct cursor *cur, size_t size)
{
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    if (cursor_left(cur) >= sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, cur->at, sizeof word);
        cur->at += size;
        return word & UINT64_MAX >> (64 - 8 * size);
    }
#endif
    return cursor_le(cur, size);
}

static inline void set_bytes(struct cell *cell, const void *start, const void *end)
{
    cell->bytes = start;
    cell->len = (uint32_t)((const char *)end - (const char *)start);
}

/* The log cuts trailing zeros from a fixed binary value. */
static const uint8_t *pad(struct arena *arena, const struct cursor *value, size_t length)
{
    size_t len = cursor_left(value);
    if (len >= length)
        return len == length ? value->at : NULL;
    return memcpy(arena_zalloc(arena, length), value->at, len);
}

static NEVER_INLINE bool read_json(struct decoding *decoding, size_t at, struct cursor value,
                                   struct cell *cell)
{
    struct rows_scratch *scratch = decoding->scratch;
    if (decoding->rows->kind == CHANGE_UPDATE) {
        struct cursor *old = (struct cursor *)scratch->old_documents.data + at;
        size_t index = 0;
        for (size_t i = 0; decoding->diff_bitmap && i < at; i++)
            index += decoding->plan->fields[i].op == OP_JSON;
        if (decoding->diff_bitmap && bit_at(decoding->diff_bitmap, index)) {
            decoding->lacks_cells |= !old->at;
            return json_decode_partial(&scratch->json, old->at, old->at ? cursor_left(old) : 0,
                                       value.at, cursor_left(&value), decoding->arena, cell,
                                       decoding->err);
        }
        if (old->at && cursor_left(old) == cursor_left(&value) &&
            memcmp(old->at, value.at, cursor_left(old)) == 0) {
            *cell = decoding->before[at];
            return true;
        }
        *old = value;
    }
    return json_decode(&scratch->json, value.at, cursor_left(&value), decoding->arena, cell,
                       decoding->err);
}

/* OceanBase's binlog service may give text, whose fifth byte no binary form has. */
static bool read_geometry(struct arena *arena, struct cursor value, struct cell *cell)
{
    size_t len = cursor_left(&value);
    set_bytes(cell, value.at, value.end);
    if (len < 5 || memcmp(value.at, "SRID=", 5) != 0)
        return true;
    struct buf binary = {0};
    bool ok = wkt_parse(&binary, arena_copy(arena, value.at, len), len);
    const char *kept = arena_copy(arena, binary.data, binary.len);
    set_bytes(cell, kept, kept + binary.len);
    buf_free(&binary);
    return ok;
}

/* The values with a length before them that cannot be used as they lie. */
static bool read_converted(struct decoding *decoding, size_t at, struct cursor value,
                           struct cell *cell)
{
    const struct field_plan *field = &decoding->plan->fields[at];
    if (field->op == OP_GEOMETRY)
        return read_geometry(decoding->arena, value, cell);
    if (field->op == OP_PACKED_BYTES) {
        bool ok =
            unpack_column(&decoding->scratch->unpacker, &value, decoding->arena, decoding->err);
        set_bytes(cell, value.at, value.end);
        return ok;
    }
    size_t length = field->op == OP_PADDED_BYTES ? field->length
                    : field->kind == TYPE_INET4  ? 4
                                                 : 16;
    const uint8_t *bytes = pad(decoding->arena, &value, length);
    if (!bytes)
        return false;
    if (field->op == OP_PADDED_BYTES) {
        set_bytes(cell, bytes, bytes + length);
        return true;
    }
    char *text = arena_alloc(decoding->arena, ADDRESS_MAX_LEN);
    set_bytes(cell, text,
              field->kind == TYPE_UUID    ? address_put_uuid(text, bytes)
              : field->kind == TYPE_INET4 ? address_put_inet4(text, bytes)
                                          : address_put_inet6(text, bytes));
    return true;
}

static bool read_wide_decimal(struct arena *arena, const struct field_plan *field,
                              const uint8_t *bytes, struct cell *cell)
{
    char *text = arena_alloc(arena, DECIMAL_MAX_LEN);
    const char *end = decimal_put(text, bytes, field->length, field->scale);
    set_bytes(cell, text, end ? end : text);
    return end != NULL;
}

static NEVER_INLINE bool read_rare_value(struct decoding *decoding, const struct field_plan *field,
                                         struct cursor *cur, struct cell *cell)
{
    switch ((enum field_op)field->op) {
    case OP_BIT:
        cell->u = cursor_be(cur, field->size);
        return true;
    case OP_YEAR:
        cell->u = cursor_u8(cur);
        cell->u += cell->u ? 1900 : 0;
        return true;
    case OP_FLOAT: {
        union {
            uint32_t bits;
            float value;
        } single = {(uint32_t)cursor_le(cur, 4)};
        cell->d = single.value;
        return true;
    }
    case OP_WIDE_DECIMAL: {
        const uint8_t *bytes = cursor_take(cur, field->size);
        return !bytes || read_wide_decimal(decoding->arena, field, bytes, cell);
    }
    case OP_DATE:
        return times_read_date(cur, cell);
    case OP_TIME:
        return times_read_time(cur, field->scale, cell);
    case OP_OLD_DATETIME:
    case OP_OLD_TIMESTAMP:
    case OP_OLD_TIME:
        return times_read_old(cur, field->kind, field->scale, cell);
    default: {
        struct cursor value = cursor_slice(cur, read_le(cur, field->size));
        return value.failed ||
               read_converted(decoding, (size_t)(field - decoding->plan->fields), value, cell);
    }
    }
}

/* False for a value that its type cannot have. Running out of bytes only fails the cursor. */
static inline bool read_value(struct decoding *decoding, const struct field_plan *field,
                              struct cursor *cur, struct cell *cell)
{
    switch ((enum field_op)field->op) {
    case OP_SIGNED: {
        unsigned spare_bits = 64 - 8 * field->size;
        cell->i = (int64_t)(read_le(cur, field->size) << spare_bits) >> spare_bits;
        return true;
    }
    case OP_UNSIGNED:
    case OP_DOUBLE:
    case OP_LABEL:
        cell->u = read_le(cur, field->size);
        return cell->u <= field->largest;
    case OP_NARROW_DECIMAL: {
        const uint8_t *bytes = cursor_take(cur, field->size);
        return !bytes || decimal_read_narrow(bytes, field->length, field->scale, &cell->i);
    }
    case OP_DATETIME:
        return times_read_datetime(cur, field->scale, cell);
    case OP_TIMESTAMP:
        return times_read_timestamp(cur, field->scale, cell);
    case OP_BYTES:
        cell->len = (uint32_t)read_le(cur, field->size);
        cell->bytes = (const char *)cursor_take(cur, cell->len);
        return true;
    case OP_JSON: {
        size_t len = read_le(cur, field->size);
        const uint8_t *bytes = cursor_take(cur, len);
        return cur->failed || read_json(decoding, (size_t)(field - decoding->plan->fields),
                                        (struct cursor){bytes, bytes + len}, cell);
    }
    default: {
        struct cursor copy = *cur; /* So that `cur` itself can stay in registers. */
        bool ok = read_rare_value(decoding, field, &copy, cell);
        cur->at = copy.at;
        cur->failed = copy.failed;
        return ok;
    }
    }
}

static NEVER_INLINE bool bad_value(const struct decoding *decoding, size_t at)
{
    const struct table *table = decoding->plan->table;
    if (decoding->plan->fields[at].op != OP_JSON &&
        decoding->plan->fields[at].op != OP_PACKED_BYTES)
        error_format(decoding->err, ERROR_CORRUPT, "the value is impossible for its type");
    return error_wrap(decoding->err, "column %s",
                      at < table->column_count ? table->columns[at].name : "(hidden)");
}

/* With a full image, `present` is a constant NULL, and the loop has less to do. */
static inline bool read_cells(struct decoding *decoding, struct cursor *images,
                              const uint8_t *present, const uint8_t *nulls, struct cell *cell)
{
    const struct row_plan *plan = decoding->plan;
    const struct field_plan *field = plan->fields, *end = field + plan->field_count;
    struct cursor cur = *images;
    unsigned null_bits = 1; /* Those that are left of a byte, under a bit that marks their end. */
    for (; field < end; field++, cell++) {
        size_t at = (size_t)(field - plan->fields);
        *cell = (struct cell){0};
        if (present && !bit_at(present, at)) {
            cell->state = CELL_ABSENT;
            decoding->lacks_cells |= at < plan->table->column_count;
            continue;
        }
        if (null_bits == 1)
            null_bits = 0x100 | *nulls++;
        if (null_bits & 1)
            cell->state = CELL_NULL;
        else if (!read_value(decoding, field, &cur, cell) && !cur.failed)
            return bad_value(decoding, at);
        null_bits >>= 1;
    }
    *images = cur;
    return true;
}

static FLATTEN bool read_image(struct decoding *decoding, struct cursor *images, size_t which,
                               const struct cell **out)
{
    size_t count = decoding->plan->field_count;
    struct cell *cells = handover_alloc(decoding->arena, count * sizeof *cells);
    const uint8_t *nulls = cursor_take(images, (decoding->present_count[which] + 7) / 8);
    *out = cells;
    if (nulls &&
        !(decoding->present_count[which] == count
              ? read_cells(decoding, images, NULL, nulls, cells)
              : read_cells(decoding, images, decoding->rows->present[which], nulls, cells)))
        return false;
    return !images->failed || error_set(decoding->err, ERROR_CORRUPT, "a row runs past its event");
}

static bool read_update(struct decoding *decoding, struct cursor *images, struct change *change)
{
    bool partial_json = decoding->rows->partial_json;
    if (decoding->plan->json_count) {
        size_t size = decoding->plan->field_count * sizeof(struct cursor);
        memset(buf_reserve(&decoding->scratch->old_documents, size), 0, size);
        decoding->diff_bitmap = NULL;
    }
    if (!read_image(decoding, images, 0, &change->before))
        return false;
    decoding->before = change->before;
    if (partial_json && cursor_lenenc(images) & 1)
        decoding->diff_bitmap = cursor_take(images, (decoding->plan->json_count + 7) / 8);
    return read_image(decoding, images, 1, &change->after);
}

static bool is_history(const struct row_plan *plan, const struct cell *row)
{
    const struct cell *end = &row[plan->row_end];
    if (end->state != CELL_VALUE || plan->fields[plan->row_end].kind != TYPE_TIMESTAMP)
        return end->state == CELL_VALUE && end->u != UINT64_MAX;
    return end->i / US_PER_SECOND != INT32_MAX && end->i / US_PER_SECOND != UINT32_MAX;
}

/* A system-versioned table keeps what is deleted, and inserts old versions. Show the present. */
static void drop_history(const struct row_plan *plan, struct batch *batch)
{
    struct change *change = &batch->changes[batch->change_count - 1];
    if (change->before && is_history(plan, change->before))
        change->before = NULL;
    if (change->after && is_history(plan, change->after))
        change->after = NULL;
    if (!change->before && !change->after)
        batch->change_count--;
    else if (!change->before || !change->after)
        change->kind = change->after ? CHANGE_INSERT : CHANGE_DELETE;
}

static size_t count_bits(const uint8_t *bitmap, size_t bits)
{
    size_t count = 0;
    for (size_t i = 0; i < bits; i++)
        count += bit_at(bitmap, i);
    return count;
}

bool rows_decode(const struct rows_event *rows, const struct row_plan *plan, const struct txn *txn,
                 struct rows_scratch *scratch, struct batch *batch, struct error *err)
{
    if (rows->column_count != plan->field_count)
        return error_set(err, ERROR_CORRUPT, "the rows have %zu columns, and their table map %zu",
                         rows->column_count, plan->field_count);
    struct decoding decoding = {rows, plan, scratch, &batch->arena, .err = err};
    for (size_t i = 0; i < 2; i++)
        decoding.present_count[i] = count_bits(rows->present[i], rows->column_count);
    size_t len = cursor_left(&rows->images), first = batch->change_count;
    bool empty_images = !decoding.present_count[0] && !decoding.present_count[1];
    if (empty_images && len)
        return error_set(err, ERROR_CORRUPT, "the rows have no columns");
    unsigned no_cascade = ROWS_NO_FOREIGN_KEYS | (scratch->mariadb ? 0 : ROWS_CASCADES_LOGGED);

    batch_hold(batch, plan->table);
    void *kept = memcpy(handover_alloc(&batch->arena, len), rows->images.at, len);
    struct cursor images = cursor_over(kept, len);
    /* An insert of nothing but defaults takes no bytes at all under a minimal row image. */
    for (bool more = len || (empty_images && rows->kind == CHANGE_INSERT); more;
         more = cursor_left(&images)) {
        struct change *change = batch_add(batch, rows->kind, txn);
        handover_claim((uintptr_t)change + HANDOVER_AHEAD_BYTES / 4);
        change->table = plan->table;
        decoding.lacks_cells = false;
        bool ok = rows->kind == CHANGE_UPDATE
                      ? read_update(&decoding, &images, change)
                      : read_image(&decoding, &images, 0,
                                   rows->kind == CHANGE_INSERT ? &change->after : &change->before);
        if (!ok)
            return false;
        change->flags = (decoding.lacks_cells ? CHANGE_PARTIAL : 0) |
                        (rows->flags & no_cascade ? CHANGE_NO_CASCADE : 0);
        if (plan->row_end >= 0)
            drop_history(plan, batch);
    }
    if (rows->flags & ROWS_STATEMENT_END && batch->change_count > first)
        batch->changes[batch->change_count - 1].flags |= CHANGE_STATEMENT_END;
    return true;
}
