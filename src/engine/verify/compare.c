#include "engine/verify/compare.h"

#include "model/value.h"

#include <xxhash.h>

enum {
    SHOWN_VALUE_BYTES = 100,
    SHOWN_COLUMNS = 4,
    WAITER_OVERHEAD_BYTES = 128, /* Its share of the map and of the allocator. */
};

struct waiter {
    enum side side;
    uint64_t copies; /* More than one only in a table without a key. */
    size_t len;
    char row[];
};

void tally_clear(struct tally *tally)
{
    for (size_t i = 0; i < tally->example_count; i++)
        free(tally->examples[i]);
    *tally = (struct tally){0};
}

/* Each server stamps the periods of a versioned table with its own times. */
static bool is_compared(const struct column *column)
{
    return column->generated < GENERATED_ROW_START;
}

static bool differs_at(const struct table *table, const struct cell *a, const struct cell *b,
                       size_t i)
{
    return is_compared(&table->columns[i]) && !value_equal(&table->columns[i].type, &a[i], &b[i]);
}

static bool rows_equal(const struct table *table, const struct cell *a, const struct cell *b)
{
    for (size_t i = 0; i < table->column_count; i++) {
        if (differs_at(table, a, b, i))
            return false;
    }
    return true;
}

static void pack_row(struct buf *out, const struct table *table, const struct cell *row)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        value_pack(out, &column->type,
                   is_compared(column) ? &row[i] : &(struct cell){.state = CELL_ABSENT});
    }
}

/* Leaves the row's key in `packed`. */
static void pack_key(struct comparison *self, const struct cell *row)
{
    self->packed.len = 0;
    const struct index *key = self->table->identity;
    if (!key)
        pack_row(&self->packed, self->table, row);
    for (size_t i = 0; key && i < key->part_count; i++) {
        const struct column *column = &self->table->columns[key->parts[i].column];
        if (is_compared(column))
            value_pack(&self->packed, &column->type, &row[key->parts[i].column]);
    }
}

static const struct cell *unpack_row(struct comparison *self, const struct waiter *waiter)
{
    if (!self->cells)
        self->cells = mem_alloc(self->table->column_count, sizeof *self->cells);
    struct cursor cur = cursor_over(waiter->row, waiter->len);
    for (size_t i = 0; i < self->table->column_count; i++)
        value_unpack(&cur, &self->table->columns[i].type, &self->cells[i]);
    return self->cells;
}

static void count_lone(struct comparison *self, enum side side, const struct cell *row,
                       uint64_t copies)
{
    struct tally *tally = self->tally;
    *(side == SIDE_SOURCE ? &tally->missing : &tally->extra) += copies;
    if (tally->example_count == TALLY_EXAMPLES)
        return;
    struct buf text = {0};
    value_describe_key(&text, self->table, row);
    buf_str(&text, side == SIDE_SOURCE ? ": missing from the target" : ": only on the target");
    tally->examples[tally->example_count++] = buf_take(&text);
}

static void describe(struct buf *out, const struct type *type, const struct cell *cell)
{
    if (cell->state > CELL_NULL)
        buf_str(out, "a value that the other side cannot hold");
    else
        value_describe(out, type, cell, SHOWN_VALUE_BYTES);
}

static void count_changed(struct comparison *self, const struct cell *source,
                          const struct cell *target)
{
    const struct table *table = self->table;
    struct tally *tally = self->tally;
    tally->changed++;
    if (tally->example_count == TALLY_EXAMPLES)
        return;
    struct buf text = {0};
    value_describe_key(&text, table, source);
    size_t shown = 0;
    for (size_t i = 0; i < table->column_count && shown < SHOWN_COLUMNS; i++) {
        if (!differs_at(table, source, target, i))
            continue;
        buf_printf(&text, "%s %s is ", shown++ ? ";" : ":", table->columns[i].name);
        describe(&text, &table->columns[i].type, &source[i]);
        buf_str(&text, " on the source and ");
        describe(&text, &table->columns[i].type, &target[i]);
        buf_str(&text, " on the target");
    }
    if (!shown)
        buf_str(&text, ": a value inside a JSON document has another type");
    tally->examples[tally->example_count++] = buf_take(&text);
}

/* A map keeps the keys of removed entries, so it is rebuilt once they are most of it. */
static void compact(struct comparison *self)
{
    if (self->waiting.keys.used < 2 * self->waiting_bytes + MIB)
        return;
    struct map kept = {0};
    for (size_t i = 0; i < self->waiting.count; i++) {
        const struct map_entry *entry = &self->waiting.entries[i];
        if (entry->value)
            *map_slot(&kept, entry->key, entry->key_len) = entry->value;
    }
    map_free(&self->waiting);
    self->waiting = kept;
}

/* Settles the row if its partner is waiting. `packed` holds its key. */
static bool meet_partner(struct comparison *self, enum side side, const struct cell *row)
{
    size_t key_len = self->packed.len;
    struct waiter *waiter = map_get(&self->waiting, self->packed.data, key_len);
    if (!waiter || waiter->side == side)
        return false;
    pack_row(&self->packed, self->table, row);
    if (self->packed.len - key_len != waiter->len ||
        memcmp(self->packed.data + key_len, waiter->row, waiter->len) != 0) {
        const struct cell *other = unpack_row(self, waiter);
        count_changed(self, side == SIDE_SOURCE ? row : other, side == SIDE_SOURCE ? other : row);
    }
    if (--waiter->copies)
        return true;
    *map_slot(&self->waiting, self->packed.data, key_len) = NULL;
    self->waiting_count--;
    self->waiting_bytes -= key_len + waiter->len + WAITER_OVERHEAD_BYTES;
    free(waiter);
    compact(self);
    return true;
}

/* `packed` holds the row's key, which no row of the other side is waiting with. */
static void wait_for_partner(struct comparison *self, enum side side, const struct cell *row)
{
    size_t key_len = self->packed.len;
    void **slot = map_slot(&self->waiting, self->packed.data, key_len);
    struct waiter *waiter = *slot;
    if (waiter && self->table->identity) {
        count_lone(self, side, row, 1);
    } else if (waiter) {
        waiter->copies++;
    } else {
        pack_row(&self->packed, self->table, row);
        size_t len = self->packed.len - key_len;
        *slot = waiter = mem_alloc(1, sizeof *waiter + len);
        *waiter = (struct waiter){side, 1, len};
        memcpy(waiter->row, self->packed.data + key_len, len);
        self->waiting_count++;
        self->waiting_bytes += key_len + len + WAITER_OVERHEAD_BYTES;
    }
}

static bool is_in_part(const struct comparison *self)
{
    return self->part_count < 2 ||
           XXH3_64bits_withSeed(self->packed.data, self->packed.len, 1) % self->part_count ==
               self->part;
}

void comparison_step(struct comparison *self, const struct cell *const rows[2], bool taken[2])
{
    taken[SIDE_SOURCE] = taken[SIDE_TARGET] =
        rows[0] && rows[1] && rows_equal(self->table, rows[0], rows[1]);
    /* The side whose row has a partner waiting is behind, and catches up. */
    for (enum side side = SIDE_SOURCE; side <= SIDE_TARGET && !taken[0] && !taken[1]; side++) {
        if (rows[side]) {
            pack_key(self, rows[side]);
            taken[side] = !is_in_part(self) || meet_partner(self, side, rows[side]);
        }
    }
    bool stuck = !taken[0] && !taken[1];
    for (enum side side = SIDE_SOURCE; stuck && side <= SIDE_TARGET; side++) {
        taken[side] = rows[side] != NULL;
        if (!rows[side])
            continue;
        pack_key(self, rows[side]);
        if (!rows[!side])
            count_lone(self, side, rows[side], 1);
        else if (!meet_partner(self, side, rows[side]))
            wait_for_partner(self, side, rows[side]);
    }
    self->tally->rows += taken[SIDE_SOURCE] && !self->part;
}

void comparison_finish(struct comparison *self)
{
    for (size_t i = 0; i < self->waiting.count; i++) {
        const struct waiter *waiter = self->waiting.entries[i].value;
        if (waiter)
            count_lone(self, waiter->side, unpack_row(self, waiter), waiter->copies);
    }
}

void comparison_free(struct comparison *self)
{
    for (size_t i = 0; i < self->waiting.count; i++)
        free(self->waiting.entries[i].value);
    map_free(&self->waiting);
    buf_free(&self->packed);
    free(self->cells);
}
