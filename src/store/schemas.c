#include "store/schemas.h"

#include "store/frame.h"

uint64_t schemas_number(struct table_numbers *numbers, const struct table *table)
{
    if (!table)
        return 0;
    void **by_serial = map_slot(&numbers->by_serial, &table->serial, sizeof table->serial);
    if (!*by_serial) {
        struct buf packed = {0};
        table_pack(table, &packed);
        void **by_bytes = map_slot(&numbers->by_bytes, packed.data, packed.len);
        if (!*by_bytes) {
            *by_bytes =
                arena_copy(&numbers->arena, &(uint64_t){numbers->by_bytes.count}, sizeof(uint64_t));
            buf_varint(&numbers->fresh, packed.len);
            buf_add(&numbers->fresh, packed.data, packed.len);
            numbers->fresh_count++;
        }
        *by_serial = *by_bytes;
        buf_free(&packed);
    }
    return *(const uint64_t *)*by_serial;
}

void schemas_pack(struct table_numbers *numbers, const struct batch *batch, struct buf *out)
{
    for (size_t i = 0; i < batch->edit_count; i++)
        schemas_number(numbers, batch->edits[i].table);
    buf_varint(out, numbers->fresh_count);
    buf_add(out, numbers->fresh.data, numbers->fresh.len);
    numbers->fresh.len = numbers->fresh_count = 0;
    buf_varint(out, batch->edit_count);
    for (size_t i = 0; i < batch->edit_count; i++) {
        const struct catalog_edit *edit = &batch->edits[i];
        frame_put_string(out, edit->db);
        frame_put_string(out, edit->name);
        buf_varint(out, schemas_number(numbers, edit->table));
        frame_put_string(out, edit->collation);
    }
}

void schemas_free_numbers(struct table_numbers *numbers)
{
    map_free(&numbers->by_serial);
    map_free(&numbers->by_bytes);
    arena_free(&numbers->arena);
    buf_free(&numbers->fresh);
    *numbers = (struct table_numbers){0};
}

const struct table *schemas_take(const struct table_list *list, struct cursor *cur)
{
    uint64_t number = cursor_varint(cur);
    if (number > list->count)
        cursor_fail(cur);
    return number && !cur->failed ? list->tables[number - 1] : NULL;
}

static bool define(struct table_list *list, struct cursor packed)
{
    void **slot = map_slot(&list->known, packed.at, cursor_left(&packed));
    if (!*slot)
        *slot = (void *)table_ref(map_get(&list->earlier, packed.at, cursor_left(&packed)));
    if (!*slot) {
        struct table *table = table_unpack(&packed);
        if (!table)
            return false;
        *slot = (void *)table_seal(table);
    }
    *ARRAY_PUSH(list->tables, list->count) = *slot;
    return true;
}

bool schemas_unpack(struct table_list *list, struct cursor body, struct batch *out)
{
    for (uint64_t count = cursor_varint(&body); count; count--) {
        if (!define(list, cursor_slice(&body, cursor_varint(&body))))
            return false;
    }
    for (uint64_t count = cursor_varint(&body); count; count--) {
        struct catalog_edit edit = {.db = frame_take_string(&body, &out->arena)};
        edit.name = frame_take_string(&body, &out->arena);
        edit.table = schemas_take(list, &body);
        edit.collation = frame_take_string(&body, &out->arena);
        if (body.failed || !edit.db)
            return false;
        if (edit.table)
            batch_hold(out, edit.table);
        *ARENA_PUSH(&out->arena, out->edits, out->edit_count) = edit;
    }
    return !body.failed && !cursor_left(&body);
}

void schemas_restart(struct table_list *list)
{
    for (size_t i = 0; i < list->earlier.count; i++)
        table_unref(list->earlier.entries[i].value);
    map_free(&list->earlier);
    free(list->tables);
    *list = (struct table_list){.earlier = list->known};
}

void schemas_free_list(struct table_list *list)
{
    schemas_restart(list);
    schemas_restart(list);
}
