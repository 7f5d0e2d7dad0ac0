#include "oracle/redo/buffer.h"

#include "base/clock.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* A transaction is read back a piece at a time, and so is written in pieces no larger. */
#define EXTENT_BYTES (4 * MIB)
#define SPARE_BYTES (256 * KIB)

struct extent {
    uint64_t offset, len;
};

/* A slot of an undo segment is the part of an XID before its sequence. */
static const size_t slot_len = offsetof(struct xid, sequence);

static size_t padded(size_t len)
{
    return (len + 7) & ~(size_t)7;
}

struct transaction *buffer_find(const struct buffer *buffer, const struct xid *xid)
{
    struct transaction *txn = map_get(&buffer->slots, xid, slot_len);
    for (struct transaction *own = txn; own; own = own->next_in_slot) {
        if (own->xid.sequence == xid->sequence)
            return own;
    }
    return xid->sequence == REDO_ANY_SEQUENCE ? txn : NULL;
}

struct transaction *buffer_begin(struct buffer *buffer, const struct redo_row *row)
{
    struct transaction *last = map_get(&buffer->slots, &row->xid, slot_len);
    if (last && !last->record_count && !last->is_abandoned)
        buffer_end(buffer, last);
    void **slot = map_slot(&buffer->slots, &row->xid, slot_len);
    struct transaction *txn = mem_resize(NULL, 1, sizeof *txn);
    *txn = (struct transaction){row->xid, row->thread, row->scn, .next_in_slot = *slot};
    return *slot = txn;
}

static void link_open(struct buffer *buffer, struct transaction *txn)
{
    txn->older = buffer->newest;
    while (txn->older && txn->older->first_scn > txn->first_scn)
        txn->older = txn->older->older;
    struct transaction **forward = txn->older ? &txn->older->newer : &buffer->oldest;
    txn->newer = *forward;
    *forward = txn;
    *(txn->newer ? &txn->newer->older : &buffer->newest) = txn;
    txn->is_linked = true;
    buffer->open_count++;
}

static void unlink_open(struct buffer *buffer, struct transaction *txn)
{
    if (!txn->is_linked)
        return;
    *(txn->older ? &txn->older->newer : &buffer->oldest) = txn->newer;
    *(txn->newer ? &txn->newer->older : &buffer->newest) = txn->older;
    txn->is_linked = false;
    buffer->open_count--;
}

static void release_memory(struct buffer *buffer, struct transaction *txn)
{
    buffer->memory_bytes -= txn->memory.len;
    buffer->memory_count -= txn->memory.data != NULL;
    if (buffer->spare.data || txn->memory.capacity > SPARE_BYTES)
        buf_free(&txn->memory);
    else
        buffer->spare = (struct buf){txn->memory.data, 0, txn->memory.capacity};
    txn->memory = (struct buf){0};
    txn->memory_rows = 0;
}

void buffer_empty(struct buffer *buffer, struct transaction *txn)
{
    unlink_open(buffer, txn);
    release_memory(buffer, txn);
    /* Where the file system cannot, the room comes back when the file is next empty. */
    for (size_t i = 0; i < txn->extent_count; i++)
        fallocate(buffer->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                  (off_t)txn->extents[i].offset, (off_t)txn->extents[i].len);
    buffer->extent_count -= txn->extent_count;
    if (buffer->has_file && !buffer->extent_count) {
        close(buffer->fd);
        buffer->has_file = false;
        buffer->file_bytes = 0;
    }
    free(txn->extents);
    txn->extents = NULL;
    txn->extent_count = txn->record_count = txn->bytes = 0;
    txn->is_continued = false;
}

void buffer_end(struct buffer *buffer, struct transaction *txn)
{
    buffer_empty(buffer, txn);
    void **slot = map_slot(&buffer->slots, &txn->xid, slot_len);
    struct transaction *before = *slot;
    while (before != txn && before->next_in_slot != txn)
        before = before->next_in_slot;
    if (before == txn)
        *slot = txn->next_in_slot;
    else
        before->next_in_slot = txn->next_in_slot;
    free(txn);
}

void buffer_free(struct buffer *buffer)
{
    for (size_t i = 0; i < buffer->slots.count; i++) {
        for (struct transaction *txn = buffer->slots.entries[i].value, *next; txn; txn = next) {
            next = txn->next_in_slot;
            buffer_empty(buffer, txn);
            free(txn);
        }
    }
    map_free(&buffer->slots);
    buf_free(&buffer->spare);
    *buffer = (struct buffer){buffer->limits};
}

static bool spill(struct buffer *buffer, struct transaction *txn, struct error *err)
{
    if (!txn->memory.len || txn->is_continued)
        return true;
    if (!buffer->has_file && (buffer->fd = file_open_temporary(err)) < 0)
        return false;
    buffer->has_file = true;
    *ARRAY_PUSH(txn->extents, txn->extent_count) =
        (struct extent){buffer->file_bytes, txn->memory.len};
    buffer->extent_count++;
    buffer->file_bytes += txn->memory.len;
    bool ok =
        file_write_all(buffer->fd, txn->memory.data, txn->memory.len, "a temporary file", err);
    release_memory(buffer, txn);
    return ok || error_hint(err, "set TMPDIR to a directory with room for the open transactions");
}

/* The oldest go first, and enough of them that this is seldom needed. */
static bool make_room(struct buffer *buffer, struct error *err)
{
    const struct buffer_limits *limits = &buffer->limits;
    bool ok = true;
    for (struct transaction *txn = buffer->oldest;
         ok && txn &&
         (buffer->memory_bytes > limits->bytes / 2 ||
          buffer->memory_count > limits->transactions / 2);
         txn = txn->newer)
        ok = spill(buffer, txn, err);
    return ok;
}

bool buffer_add(struct buffer *buffer, struct transaction *txn, const struct record *record,
                struct field text, bool continues, struct error *err)
{
    struct buf *memory = &txn->memory;
    if (!txn->is_linked)
        link_open(buffer, txn);
    if (!memory->data) {
        *memory = buffer->spare;
        buffer->spare = (struct buf){0};
        buffer->memory_count++;
        txn->memory_since_ms = buffer->now_ms;
    }
    size_t held = memory->len;
    if (record) {
        txn->last_record = memory->len;
        buf_add(memory, record, sizeof *record);
        txn->record_count++;
        txn->memory_rows++;
    }
    buf_add(memory, text.bytes, text.len);
    size_t len = memory->len - txn->last_record - sizeof *record;
    ((struct record *)(memory->data + txn->last_record))->len = (uint32_t)len;
    txn->is_continued = continues;
    if (!continues)
        buf_add(memory, &(uint64_t){0}, padded(len) - len);
    buffer->memory_bytes += memory->len - held;
    txn->bytes += memory->len - held;
    if (len > GIB)
        return error_set(err, ERROR_UNSUPPORTED, "a statement is larger than 1 GiB");
    if (memory->len >= EXTENT_BYTES || txn->memory_rows >= buffer->limits.rows)
        return spill(buffer, txn, err);
    return (buffer->memory_bytes <= buffer->limits.bytes &&
            buffer->memory_count <= buffer->limits.transactions) ||
           make_room(buffer, err);
}

bool buffer_settle(struct buffer *buffer, struct error *err)
{
    buffer->now_ms = clock_steady_ms();
    bool ok = true;
    for (struct transaction *txn = buffer->oldest; ok && txn; txn = txn->newer) {
        if (txn->is_continued) {
            buffer->memory_bytes -= txn->memory.len - txn->last_record;
            txn->memory.len = txn->last_record;
            txn->record_count--;
            txn->is_continued = false;
        }
        if (!txn->memory_since_ms)
            txn->memory_since_ms = buffer->now_ms;
        if ((uint64_t)(buffer->now_ms - txn->memory_since_ms) / 1000 >= buffer->limits.seconds)
            ok = spill(buffer, txn, err);
    }
    return ok;
}

static bool load(struct record_reader *reader, const struct extent *extent, struct error *err)
{
    struct buf *loaded = &reader->loaded;
    loaded->len = 0;
    buf_reserve(loaded, extent->len);
    while (loaded->len < extent->len) {
        ssize_t got = pread(reader->buffer->fd, loaded->data + loaded->len,
                            extent->len - loaded->len, (off_t)(extent->offset + loaded->len));
        if (got <= 0)
            return error_errno(err, got < 0 ? errno : EIO, "read a temporary file");
        loaded->len += (size_t)got;
    }
    return true;
}

bool records_peek(struct record_reader *reader, const struct record **record, struct error *err)
{
    const struct transaction *txn = reader->txn;
    *record = NULL;
    if (reader->number == txn->record_count)
        return true;
    if (reader->at == reader->end) {
        bool is_spilt = reader->extent < txn->extent_count;
        if (is_spilt && !load(reader, &txn->extents[reader->extent++], err))
            return false;
        const struct buf *bytes = is_spilt ? &reader->loaded : &txn->memory;
        reader->at = bytes->data;
        reader->end = bytes->data + bytes->len;
    }
    *record = (const struct record *)reader->at;
    return true;
}

void records_skip(struct record_reader *reader)
{
    reader->at += sizeof(struct record) + padded(((const struct record *)reader->at)->len);
    reader->number++;
}

void records_rewind(struct record_reader *reader)
{
    *reader = (struct record_reader){reader->buffer, reader->txn, .loaded = reader->loaded};
}
