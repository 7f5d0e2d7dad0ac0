#include "engine/rows.h"

#include "model/json.h"
#include "model/value.h"

enum {
    HAS_EDITS = 0x80 /* Added to the state. */
};

void row_store(struct buf *out, const struct table *table, const struct cell *row)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const struct cell *cell = &row[i];
        bool has_edits = cell->state == CELL_VALUE && cell->has_edits;
        buf_char(out, (char)(cell->state | (has_edits ? HAS_EDITS : 0)));
        if (cell->state != CELL_VALUE)
            continue;
        if (!type_holds_bytes(&table->columns[i].type)) {
            buf_le(out, cell->u, sizeof cell->u);
            continue;
        }
        buf_varint(out, cell->len);
        buf_add(out, cell->bytes,
                has_edits ? (size_t)((const char *)json_edits(cell).end - cell->bytes) : cell->len);
    }
}

const struct cell *row_restore(struct cursor *cur, const struct table *table, struct arena *arena)
{
    struct cell *row = arena_alloc(arena, table->column_count * sizeof *row);
    for (size_t i = 0; i < table->column_count; i++) {
        uint8_t state = cursor_u8(cur);
        row[i] = (struct cell){.state = state & ~HAS_EDITS, .has_edits = state >= HAS_EDITS};
        if (row[i].state != CELL_VALUE)
            continue;
        if (!type_holds_bytes(&table->columns[i].type)) {
            row[i].u = cursor_le(cur, sizeof row->u);
            continue;
        }
        row[i].len = (uint32_t)cursor_varint(cur);
        row[i].bytes = (const char *)cursor_take(cur, row[i].len);
        if (row[i].has_edits)
            cursor_take(cur, cursor_le(cur, 4));
    }
    return row;
}

bool row_is_whole(const struct table *table, const struct cell *row)
{
    for (size_t i = 0; i < table->column_count; i++) {
        if (row[i].state > CELL_NULL)
            return false;
    }
    return true;
}

bool row_has_same_key(const struct table *table, const struct cell *a, const struct cell *b)
{
    for (size_t i = 0; i < table->identity->part_count; i++) {
        int column = table->identity->parts[i].column;
        if (!value_equal(&table->columns[column].type, &a[column], &b[column]))
            return false;
    }
    return true;
}
