#include "store/codec.h"

#include "base/handover.h"
#include "model/json.h"
#include "model/sound.h"
#include "store/frame.h"

#include <endian.h>

enum part {
    PART_TXN = 1,
    PART_NEW_TXN = 2, /* Else that of the last change that had one. */
    PART_TABLE = 4,
    PART_NEW_TABLE = 8,
    PART_BEFORE = 16,
    PART_AFTER = 32,
    PART_NEW_OFFSET = 64,
    PART_DETAILS = 128, /* Of a new transaction: its server, thread or xid is not the last one's. */
};

enum {
    KIND_UNIDENTIFIED =
        8 /* Added to an update's or a delete's kind: the flags have no fifth bit. */
};

/* Below TAG_SHORT a tag is a number's: inverted:1 low_zero_bytes:3 bytes_minus_one:3. */
enum tag {
    TAG_INVERTED = 64,
    TAG_SHORT = 128, /* Plus the length. */
    TAG_LONG = 250,
    TAG_EDITED,
    TAG_PARTIAL,
    TAG_NULL,
    TAG_ABSENT,
    TAG_SAME, /* In an after image: as in the before image. */
};

enum {
    CELL_HEAD_BYTES = 9,
    SHORT_CELL_BYTES = TAG_LONG - TAG_SHORT, /* The most that a short text takes, with its tag. */
    EDITS_SIZE_BYTES = 4,
};

static const struct txn no_txn = {"", "", ""};

/* The text and, if it has any, the edits that follow it. */
static size_t stored_len(const struct cell *cell)
{
    struct cursor edits = json_edits(cell);
    return cell->len + (cell->has_edits ? EDITS_SIZE_BYTES + cursor_left(&edits) : 0);
}

static char *put_number(char *at, uint64_t value)
{
    bool inverted = value >> 56 == 0xff;
    value = inverted ? ~value : value;
    unsigned skipped = value ? (unsigned)__builtin_ctzll(value) / 8 : 0;
    value >>= 8 * skipped;
    unsigned extra = (63 - (unsigned)__builtin_clzll(value | 1)) / 8;
    *at = (char)(inverted * TAG_INVERTED | skipped << 3 | extra);
    memcpy(at + 1, &(uint64_t){htole64(value)}, 8);
    return at + 2 + extra;
}

__attribute__((noinline)) static void put_long(struct buf *out, const struct cell *cell)
{
    if (cell->state == CELL_PARTIAL && !cell->has_edits) {
        buf_char(out, (char)TAG_PARTIAL);
        buf_le(out, 0, 1 + EDITS_SIZE_BYTES);
        return;
    }
    enum tag edited = cell->state == CELL_PARTIAL ? TAG_PARTIAL : TAG_EDITED;
    buf_char(out, (char)(cell->has_edits ? edited : TAG_LONG));
    buf_varint(out, cell->len);
    buf_add(out, cell->bytes, stored_len(cell));
}

static bool is_same(const struct cell *cell, const struct cell *old, bool holds_bytes)
{
    if (old->state != CELL_VALUE || cell->state != CELL_VALUE)
        return false;
    if (!holds_bytes)
        return cell->u == old->u;
    return cell->len == old->len && cell->len && !cell->has_edits && !old->has_edits &&
           memcmp(cell->bytes, old->bytes, cell->len) == 0;
}

__attribute__((flatten)) static void put_row(struct buf *out, const struct table *table,
                                             const struct cell *row, const struct cell *old)
{
    const size_t count = table->column_count, room = count * SHORT_CELL_BYTES;
    const struct column *columns = table->columns;
    char *at = buf_reserve(out, room);
    for (size_t i = 0; i < count; i++) {
        const struct cell *cell = &row[i];
        bool holds_bytes = type_holds_bytes(&columns[i].type);
        if (cell->state == CELL_NULL || cell->state == CELL_ABSENT) {
            *at++ = (char)(cell->state == CELL_NULL ? TAG_NULL : TAG_ABSENT);
        } else if (old && is_same(cell, &old[i], holds_bytes)) {
            *at++ = (char)TAG_SAME;
        } else if (!holds_bytes) {
            at = put_number(at, cell->u);
        } else if (cell->state == CELL_VALUE && !cell->has_edits && cell->len < SHORT_CELL_BYTES) {
            *at++ = (char)(TAG_SHORT + cell->len);
            at = cell->len ? mempcpy(at, cell->bytes, cell->len) : at;
        } else {
            buf_end(out, at);
            put_long(out, cell);
            at = buf_reserve(out, room);
        }
    }
    buf_end(out, at);
}

/* Positions and ids differ from the last in a few digits: the shared length, then the rest. */
static void put_like(struct buf *out, const char *text, const char *model)
{
    size_t shared = 0;
    while (text[shared] && text[shared] == model[shared])
        shared++;
    size_t rest = strlen(text + shared);
    buf_varint(out, shared);
    buf_varint(out, rest);
    buf_add(out, text + shared, rest);
}

static void put_txn(struct buf *out, const struct txn *txn, const struct txn *last)
{
    put_like(out, txn->pos, last->pos_after);
    put_like(out, txn->pos_after, txn->pos);
    put_like(out, txn->id, last->id);
    uint64_t step = (uint64_t)txn->time_us - (uint64_t)last->time_us;
    buf_end(out, put_number(buf_reserve(out, CELL_HEAD_BYTES), step));
    frame_put_string(out, txn->origin);
}

static bool differs_in_details(const struct txn *txn, const struct txn *last)
{
    return txn->server_id != last->server_id || txn->thread_id != last->thread_id ||
           txn->xid != last->xid || txn->skipped_rows != last->skipped_rows;
}

static void put_details(struct buf *out, const struct txn *txn, const struct txn *last)
{
    buf_varint(out, txn->server_id ^ last->server_id);
    buf_varint(out, txn->thread_id ^ last->thread_id);
    buf_varint(out, txn->xid ^ last->xid);
    buf_varint(out, txn->skipped_rows ^ last->skipped_rows);
}

void codec_pack(const struct batch *batch, struct table_numbers *numbers, struct buf *out)
{
    uint32_t offset = 0, clock_s = 0;
    const struct txn *txn = &no_txn;
    const struct table *table = NULL;
    for (size_t i = 0; i < batch->change_count; i++) {
        const struct change *change = &batch->changes[i];
        bool new_txn = change->txn && change->txn != txn;
        bool new_table = change->table && change->table != table;
        bool details = new_txn && differs_in_details(change->txn, txn);
        bool new_offset = (change->log_offset && change->log_offset != offset) ||
                          (change->clock_s && change->clock_s != clock_s);
        bool is_unidentified = change->before && change->flags & CHANGE_UNIDENTIFIED;
        buf_char(out, (char)((change->kind + (is_unidentified ? KIND_UNIDENTIFIED : 0)) |
                             change->flags << 4));
        buf_char(out, (char)((change->txn ? PART_TXN : 0) | (new_txn ? PART_NEW_TXN : 0) |
                             (change->table ? PART_TABLE : 0) | (new_table ? PART_NEW_TABLE : 0) |
                             (change->before ? PART_BEFORE : 0) | (change->after ? PART_AFTER : 0) |
                             (new_offset ? PART_NEW_OFFSET : 0) | (details ? PART_DETAILS : 0)));
        if (new_txn) {
            put_txn(out, change->txn, txn);
            if (details)
                put_details(out, change->txn, txn);
            txn = change->txn;
        }
        if (new_offset) {
            buf_varint(out, (uint32_t)(change->log_offset - offset) |
                                (uint64_t)(change->clock_s ^ clock_s) << 32);
            clock_s = change->clock_s;
            offset = change->log_offset;
        }
        if (new_table) {
            table = change->table;
            buf_varint(out, schemas_number(numbers, table));
        }
        if (change->table && change->before)
            put_row(out, change->table, change->before, NULL);
        if (change->table && change->after)
            put_row(out, change->table, change->after, change->before);
        if (change->kind == CHANGE_STATEMENT)
            codec_pack_statement(change->statement, numbers, out);
    }
}

static inline uint64_t take_number(struct cursor *cur, unsigned tag)
{
    unsigned extra = tag & 7;
    uint64_t value;
    if (cursor_left(cur) >= sizeof value) {
        memcpy(&value, cur->at, sizeof value);
        value = le64toh(value) & UINT64_MAX >> 8 * (7 - extra);
        cur->at += extra + 1;
    } else {
        value = cursor_le(cur, extra + 1);
    }
    value <<= 8 * (tag >> 3 & 7);
    return tag & TAG_INVERTED ? ~value : value;
}

__attribute__((noinline)) static struct cell take_long(struct cursor *cur, unsigned tag,
                                                       const struct type *type)
{
    uint64_t len = cursor_varint(cur);
    struct cell cell = {.bytes = (const char *)cursor_take(cur, len),
                        .len = (uint32_t)len,
                        .state = tag == TAG_PARTIAL ? CELL_PARTIAL : CELL_VALUE};
    if (tag != TAG_LONG) {
        struct cursor edits = cursor_slice(cur, cursor_le(cur, EDITS_SIZE_BYTES));
        cell.has_edits = tag == TAG_EDITED || cursor_left(&edits);
        if (edits.failed || type->kind != TYPE_JSON || !sound_cell(type, &cell))
            cursor_fail(cur);
    }
    if (len > UINT32_MAX)
        cursor_fail(cur);
    return cell;
}

__attribute__((flatten)) static const struct cell *take_row(struct cursor *from,
                                                            const struct table *table,
                                                            const struct cell *old,
                                                            struct arena *arena)
{
    struct cursor cur = *from; /* A copy can stay in registers. */
    struct cell *row = handover_alloc(arena, table->column_count * sizeof *row);
    bool fits = true; /* A number must never be taken for a pointer. */
    for (size_t i = 0; i < table->column_count; i++) {
        const struct type *type = &table->columns[i].type;
        unsigned tag = cursor_u8(&cur);
        if (tag < TAG_SHORT) {
            row[i] = (struct cell){.u = take_number(&cur, tag)};
            fits &= !type_holds_bytes(type);
        } else if (tag < TAG_LONG) {
            row[i] = (struct cell){.bytes = (const char *)cursor_take(&cur, tag - TAG_SHORT),
                                   .len = tag - TAG_SHORT};
            fits &= type_holds_bytes(type);
        } else if (tag == TAG_SAME && old) {
            row[i] = old[i];
        } else if (tag >= TAG_NULL) {
            row[i] = (struct cell){.state = tag == TAG_NULL ? CELL_NULL : CELL_ABSENT};
            fits &= tag != TAG_SAME;
        } else {
            *from = cur;
            row[i] = take_long(from, tag, type);
            cur = *from;
            fits &= type_holds_bytes(type);
        }
        if (!sound_in_any_case(type) && row[i].state == CELL_VALUE)
            fits = fits && !cur.failed && sound_cell(type, &row[i]);
    }
    *from = cur;
    if (!fits)
        cursor_fail(from);
    return row;
}

static const char *take_like(struct cursor *cur, const char *model, struct arena *arena)
{
    size_t shared = cursor_varint(cur), rest = cursor_varint(cur), model_len = strlen(model);
    const uint8_t *bytes = cursor_take(cur, rest);
    if (!bytes || shared > model_len) {
        cursor_fail(cur);
        return "";
    }
    if (shared == model_len && !rest)
        return model;
    char *text = arena_alloc(arena, shared + rest + 1);
    memcpy(text, model, shared);
    memcpy(text + shared, bytes, rest);
    text[shared + rest] = '\0';
    return text;
}

static const struct txn *take_txn(struct cursor *cur, const struct txn *last, bool details,
                                  struct arena *arena)
{
    struct txn *txn = memcpy(arena_alloc(arena, sizeof *txn), last, sizeof *txn);
    txn->pos = take_like(cur, last->pos_after, arena);
    txn->pos_after = take_like(cur, txn->pos, arena);
    txn->id = take_like(cur, last->id, arena);
    txn->time_us = (int64_t)((uint64_t)last->time_us + take_number(cur, cursor_u8(cur)));
    txn->origin = frame_take_string(cur, arena);
    if (details) {
        txn->server_id ^= (uint32_t)cursor_varint(cur);
        txn->thread_id ^= (uint32_t)cursor_varint(cur);
        txn->xid ^= cursor_varint(cur);
        txn->skipped_rows ^= (uint32_t)cursor_varint(cur);
    }
    return txn;
}

/* Whether a change has the parts that its consumers take for granted. */
static bool is_sound(unsigned kind, unsigned parts)
{
    static const uint8_t needed[] = {
        [CHANGE_INSERT] = PART_TXN | PART_TABLE | PART_AFTER,
        [CHANGE_UPDATE] = PART_TXN | PART_TABLE | PART_BEFORE | PART_AFTER,
        [CHANGE_DELETE] = PART_TXN | PART_TABLE | PART_BEFORE,
        [CHANGE_READ] = PART_TXN | PART_TABLE | PART_AFTER,
        [CHANGE_BEGIN] = PART_TXN,
        [CHANGE_COMMIT] = PART_TXN,
        [CHANGE_STATEMENT] = PART_TXN,
        [CHANGE_HEARTBEAT] = PART_TXN,
    };
    unsigned optional = PART_NEW_TXN | PART_NEW_TABLE | PART_NEW_OFFSET | PART_DETAILS;
    return kind < COUNT_OF(needed) && (parts & ~optional) == needed[kind];
}

bool codec_unpack(struct cursor body, const struct table_list *tables, struct batch *out)
{
    const struct txn *txn = &no_txn;
    const struct table *table = NULL;
    uint32_t offset = 0, clock_s = 0;
    while (cursor_left(&body)) {
        unsigned first = cursor_u8(&body), parts = cursor_u8(&body), kind = first & 15;
        bool is_unidentified =
            kind == KIND_UNIDENTIFIED + CHANGE_UPDATE || kind == KIND_UNIDENTIFIED + CHANGE_DELETE;
        kind -= is_unidentified ? KIND_UNIDENTIFIED : 0;
        if (parts & PART_NEW_TXN)
            txn = take_txn(&body, txn, parts & PART_DETAILS, &out->arena);
        uint64_t step = parts & PART_NEW_OFFSET ? cursor_varint(&body) : 0;
        offset += (uint32_t)step;
        clock_s ^= (uint32_t)(step >> 32);
        if (parts & PART_NEW_TABLE && (table = schemas_take(tables, &body)))
            batch_hold(out, table);
        if (!is_sound(kind, parts) || (parts & PART_TABLE && !table))
            return false;
        if (kind == CHANGE_STATEMENT) {
            struct statement *statement = codec_unpack_statement(&body, tables);
            if (!statement)
                return false;
            batch_add_statement(out, txn, statement);
        } else {
            batch_add(out, kind, txn);
        }
        struct change *change = &out->changes[out->change_count - 1];
        change->flags = (uint8_t)(first >> 4 | (is_unidentified ? CHANGE_UNIDENTIFIED : 0));
        change->log_offset = kind < CHANGE_READ || kind == CHANGE_STATEMENT ? offset : 0;
        change->clock_s = kind < CHANGE_READ || kind == CHANGE_STATEMENT ? clock_s : 0;
        if (!(parts & PART_TABLE))
            continue;
        change->table = table;
        if (parts & PART_BEFORE)
            change->before = take_row(&body, table, NULL, &out->arena);
        if (parts & PART_AFTER)
            change->after = take_row(&body, table, change->before, &out->arena);
    }
    return !body.failed;
}
