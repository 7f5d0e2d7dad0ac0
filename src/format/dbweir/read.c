#include "format/dbweir/wire.h"

#include "base/escape.h"
#include "store/codec.h"
#include "store/frame.h"

#include <xxhash.h>

static bool define(struct wire_reader *reader, struct cursor packed)
{
    uint64_t id = XXH3_64bits(packed.at, cursor_left(&packed));
    void **slot = map_slot(&reader->tables, &id, sizeof id);
    struct table *table = *slot ? NULL : table_unpack(&packed);
    if (table)
        *slot = (void *)table_seal(table);
    return *slot != NULL;
}

static const struct table *take_table(struct wire_reader *reader, struct cursor *cur)
{
    uint64_t id = cursor_le(cur, WIRE_ID_BYTES);
    const struct table *table = id ? map_get(&reader->tables, &id, sizeof id) : NULL;
    if (id && !table) {
        reader->lacks_definition = true;
        cursor_fail(cur);
    }
    return table;
}

static void take_edits(struct wire_reader *reader, struct cursor *cur, struct batch *out)
{
    for (uint64_t count = cursor_varint(cur); count && !cur->failed; count--) {
        struct catalog_edit edit = {.db = frame_take_string(cur, &out->arena)};
        edit.name = frame_take_string(cur, &out->arena);
        edit.table = take_table(reader, cur);
        edit.collation = frame_take_string(cur, &out->arena);
        if (!edit.db || (edit.table && !edit.name))
            cursor_fail(cur);
        if (edit.table)
            batch_hold(out, edit.table);
        *ARENA_PUSH(&out->arena, out->edits, out->edit_count) = edit;
    }
}

/* A message has one change, which only a barrier with edits may lack. */
static bool take_changes(struct wire_reader *reader, struct cursor cur, bool may_lack,
                         struct batch *out)
{
    reader->listed_count = 0;
    for (uint64_t count = cursor_varint(&cur); count && !cur.failed; count--)
        *ARRAY_PUSH(reader->listed, reader->listed_count) = take_table(reader, &cur);
    if (cur.failed)
        return false;
    size_t len = cursor_left(&cur), first = out->change_count;
    if (!codec_unpack(cursor_over(arena_copy(&out->arena, cur.at, len), len),
                      &(struct table_list){reader->listed, reader->listed_count}, out))
        return false;
    if (out->change_count == first)
        return may_lack && !reader->listed_count;
    return out->change_count == first + 1;
}

static bool take_barrier(struct wire_reader *reader, struct cursor cur, struct batch *out)
{
    const uint8_t *name = cursor_take(&cur, WIRE_NAME_BYTES);
    size_t edit_count = out->edit_count;
    take_edits(reader, &cur, out);
    if (cur.failed || !take_changes(reader, cur, out->edit_count > edit_count, out)) {
        out->edit_count = edit_count;
        return false;
    }
    char *text = arena_alloc(&out->arena, 2 * WIRE_NAME_BYTES + 1);
    *escape_hex(text, name, WIRE_NAME_BYTES) = '\0';
    out->checkpoint = text;
    return true;
}

bool wire_read(struct wire_reader *reader, const void *bytes, size_t len, struct batch *out,
               struct error *err)
{
    struct cursor cur = cursor_over(bytes, len);
    unsigned magic = cursor_u8(&cur), version = cursor_u8(&cur), kind = cursor_u8(&cur);
    reader->lacks_definition = false;
    if (magic == WIRE_MAGIC && version > WIRE_VERSION) {
        error_format(err, ERROR_UNSUPPORTED,
                     "the message has version %u of the dbweir format, and this one knows up to %d",
                     version, WIRE_VERSION);
        return error_hint(err, "use the newer dbweir that wrote it");
    }
    size_t change_count = out ? out->change_count : 0;
    bool ok = false;
    if (magic == WIRE_MAGIC && kind == WIRE_DEFINITION)
        ok = define(reader, cur);
    else if (magic == WIRE_MAGIC && out && kind == WIRE_BARRIER)
        ok = take_barrier(reader, cur, out);
    else if (magic == WIRE_MAGIC && out && kind == WIRE_CHANGE)
        ok = take_changes(reader, cur, false, out);
    if (ok)
        return true;
    if (out)
        out->change_count = change_count;
    return error_set(err, ERROR_CORRUPT,
                     reader->lacks_definition ? "the definition of the message's table is missing"
                                              : "the message is damaged");
}

void wire_reader_free(struct wire_reader *reader)
{
    for (size_t i = 0; i < reader->tables.count; i++)
        table_unref(reader->tables.entries[i].value);
    map_free(&reader->tables);
    free(reader->listed);
}
