#include "base/json_read.h"
#include "format/keyed/keyed.h"
#include "model/value.h"

struct slot *slots_add(struct slots *slots, struct layout *layout, size_t column,
                       value_writer *write)
{
    const struct column *own = &layout->table->columns[column];
    const char *label = arena_printf(&layout->arena, "%s:", keyed_quote(&layout->arena, own->name));
    struct slot *slot = ARENA_PUSH(&layout->arena, slots->items, slots->count);
    *slot = (struct slot){write,         layout->table,       column, &own->type, label,
                          strlen(label), .unfit_text = "null"};
    return slot;
}

void slot_put(struct buf *out, struct slot *slot, const struct cell *row)
{
    const struct cell *cell = &row[slot->column];
    if (cell->state != CELL_NULL && cell->state != CELL_ABSENT) {
        slot->write(out, slot, cell);
    } else if (cell->state == CELL_ABSENT) {
        buf_str(out, slot->absent_text ? slot->absent_text : "null");
    } else if (slot->null_text) {
        slot_warn(slot, "holds NULL, which is sent as the column's default; "
                        "replace.null.with.default=false keeps it");
        buf_str(out, slot->null_text);
    } else {
        buf_str(out, "null");
    }
}

void slots_put(struct buf *out, const struct slots *slots, const struct cell *row,
               const struct cell *unlike)
{
    size_t start = out->len;
    for (struct slot *slot = slots->items; slot < slots->items + slots->count; slot++) {
        const struct cell *cell = &row[slot->column],
                          *other = unlike ? &unlike[slot->column] : NULL;
        if ((cell->state == CELL_ABSENT && !slot->absent_text) ||
            (other && (other->state == CELL_ABSENT || value_equal(slot->type, cell, other))))
            continue;
        char *at = buf_reserve(out, slot->label_len + 1);
        *at = ',';
        buf_end(out, mempcpy(at + (out->len > start), slot->label, slot->label_len));
        slot_put(out, slot, row);
    }
}

void slots_put_object(struct buf *out, const struct slots *slots, const struct cell *row,
                      const struct cell *unlike)
{
    if (!row) {
        buf_str(out, "null");
        return;
    }
    buf_char(out, '{');
    slots_put(out, slots, row, unlike);
    buf_char(out, '}');
}

void slots_put_list(struct buf *out, const struct slots *slots, const struct cell *row)
{
    buf_char(out, '[');
    for (size_t i = 0; i < slots->count; i++) {
        buf_str(out, i ? "," : "");
        if (row)
            slot_put(out, &slots->items[i], row);
        else
            buf_add(out, slots->items[i].label, slots->items[i].label_len - 1);
    }
    buf_char(out, ']');
}

void slot_put_text(struct buf *out, struct slot *slot, const struct cell *row)
{
    size_t start = out->len;
    if (row[slot->column].state == CELL_VALUE)
        slot_put(out, slot, row);
    size_t len = out->len - start;
    if (len < 2 || out->data[start] != '"')
        return;
    struct arena arena = {0};
    const struct json_node *node =
        memchr(out->data + start, '\\', len)
            ? json_read(&arena, out->data + start, len, &(struct error){0})
            : NULL;
    len = node ? node->len : len - 2;
    memmove(out->data + start, node ? node->text : out->data + start + 1, len);
    out->len = start + len;
    arena_free(&arena);
}

void member_json(struct buf *out, const char *before, const char *json)
{
    buf_str(out, before);
    buf_str(out, json);
}

void member_text(struct buf *out, const char *before, const char *text)
{
    member_json(out, before, text ? "" : "null");
    if (text)
        json_value_text(out, text);
}

void member_number(struct buf *out, const char *before, int64_t number)
{
    buf_str(out, before);
    buf_i64(out, number);
}

void member_sql(struct buf *out, const char *before, const struct statement *statement)
{
    buf_str(out, before);
    json_value_string(out, statement->sql, statement->sql_len);
}

const char *keyed_keep(struct arena *arena, struct buf *text)
{
    const char *kept = arena_copy(arena, buf_text(text), text->len);
    text->len = 0;
    return kept;
}

const char *keyed_quote(struct arena *arena, const char *text)
{
    struct buf json = {0};
    member_text(&json, "", text);
    const char *kept = keyed_keep(arena, &json);
    buf_free(&json);
    return kept;
}
