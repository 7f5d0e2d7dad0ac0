#include "engine/verify/compare.h"

#include "engine/rows.h"
#include "model/value.h"

#include <xxhash.h>

enum {
    WAITER_OVERHEAD_BYTES = 128, /* Its share of the map and of the allocator. */
    DEEPEST = 4,
};

/* A difference with one side, as difference_store has it. */
struct waiter {
    enum side side;
    uint64_t copies;
    size_t len;
    char stored[];
};

struct held_row compare_hold(const struct binding *binding, const struct cell *staged,
                             struct arena *arena)
{
    if (!staged || !binding->fits)
        return (struct held_row){staged, staged};
    const uint8_t *losses = NULL;
    struct cell *cells = (struct cell *)binding_fit(binding, staged, false, arena, &losses);
    for (size_t i = 0; losses && i < binding->table->column_count; i++) {
        for (enum loss kind = 0; losses[i] >> kind; kind++) {
            if (losses[i] >> kind & 1 && binding_stops_at(binding, i, kind))
                cells[i] = (struct cell){.state = CELL_PARTIAL};
        }
    }
    return (struct held_row){cells, staged};
}

/* Each server stamps the periods of a versioned table with its own times. */
static bool is_compared(const struct column *column)
{
    return column->generated < GENERATED_ROW_START;
}

bool compare_differs_at(const struct table *table, const struct cell *a, const struct cell *b,
                        size_t column)
{
    return is_compared(&table->columns[column]) &&
           !value_equal(&table->columns[column].type, &a[column], &b[column]);
}

bool compare_rows_equal(const struct table *table, const struct cell *a, const struct cell *b)
{
    for (size_t i = 0; i < table->column_count; i++) {
        if (compare_differs_at(table, a, b, i))
            return false;
    }
    return true;
}

void compare_pack_key(struct buf *out, const struct table *table, const struct cell *row)
{
    const struct index *key = table->identity;
    for (size_t i = 0; i < (key ? key->part_count : table->column_count); i++) {
        size_t at = key ? (size_t)key->parts[i].column : i;
        if (is_compared(&table->columns[at]))
            value_pack(out, &table->columns[at].type, &row[at]);
    }
}

void difference_store(struct buf *out, const struct pair_of_tables *tables,
                      const struct difference *difference)
{
    buf_char(out, (char)((difference->source.staged ? 1 : 0) | (difference->target ? 2 : 0)));
    buf_varint(out, difference->copies);
    if (difference->source.staged)
        row_store(out, tables->staged, difference->source.staged);
    if (difference->target)
        row_store(out, tables->binding->table, difference->target);
}

struct difference difference_restore(struct cursor *cur, const struct pair_of_tables *tables,
                                     struct arena *arena)
{
    uint8_t sides = cursor_u8(cur);
    struct difference difference = {.copies = cursor_varint(cur)};
    if (sides & 1)
        difference.source =
            compare_hold(tables->binding, row_restore(cur, tables->staged, arena), arena);
    if (sides & 2)
        difference.target = row_restore(cur, tables->binding->table, arena);
    return difference;
}

static struct difference restore(struct comparison *self, const struct waiter *waiter)
{
    struct cursor cur = cursor_over(waiter->stored, waiter->len);
    arena_reset(&self->arena);
    struct difference lone = difference_restore(&cur, self->tables, &self->arena);
    lone.copies = waiter->copies;
    return lone;
}

static void drop_waiters(struct comparison *self)
{
    for (size_t i = 0; i < self->waiting.count; i++)
        free(self->waiting.entries[i].value);
    map_free(&self->waiting);
    self->waiting_bytes = 0;
}

/* A map keeps the keys of removed entries, so it is rebuilt once they are most of it. */
static void compact(struct comparison *self)
{
    if (self->waiting.keys.used + self->waiting.count * sizeof(struct map_entry) <
        2 * self->waiting_bytes + MIB)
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

/* Partners have the same key, and so land in the same share. */
static bool spill_waiters(struct comparison *self, struct error *err)
{
    struct buf shares[COMPARISON_FAN] = {0};
    for (size_t i = 0; i < self->waiting.count; i++) {
        struct map_entry *entry = &self->waiting.entries[i];
        if (!entry->value)
            continue;
        struct difference lone = restore(self, entry->value);
        difference_store(&shares[XXH3_64bits_withSeed(entry->key, entry->key_len, self->depth + 1) %
                                 COMPARISON_FAN],
                         self->tables, &lone);
        free(entry->value);
        entry->value = NULL;
    }
    drop_waiters(self);
    bool ok = true;
    for (size_t i = 0; i < COMPARISON_FAN; i++) {
        if (shares[i].len) {
            buf_varint(&self->pieces[i], spill_size(&self->spill));
            buf_varint(&self->pieces[i], shares[i].len);
            ok = ok && spill_add(&self->spill, "", 0, shares[i].data, shares[i].len, err);
        }
        buf_free(&shares[i]);
    }
    return ok;
}

static struct waiter *find_waiter(struct comparison *self, const struct cell *row)
{
    self->key.len = 0;
    compare_pack_key(&self->key, self->tables->binding->table, row);
    return map_get(&self->waiting, buf_text(&self->key), self->key.len);
}

static bool add_waiter(struct comparison *self, enum side side, const struct difference *lone,
                       struct error *err)
{
    self->packed.len = 0;
    difference_store(&self->packed, self->tables, lone);
    struct waiter *waiter = mem_alloc(1, sizeof *waiter + self->packed.len);
    *waiter = (struct waiter){side, lone->copies, self->packed.len};
    memcpy(waiter->stored, self->packed.data, waiter->len);
    *map_slot(&self->waiting, self->key.data, self->key.len) = waiter;
    self->waiting_bytes += self->key.len + waiter->len + WAITER_OVERHEAD_BYTES;
    return self->waiting_bytes <= self->memory_bytes || self->depth == DEEPEST ||
           spill_waiters(self, err);
}

/* Settles a row against the one that waits with its key, which find_waiter has just given. */
static bool offer(struct comparison *self, struct waiter *waiter, struct difference lone,
                  struct error *err)
{
    const struct table *table = self->tables->binding->table;
    enum side side = lone.target ? SIDE_TARGET : SIDE_SOURCE;
    if (!waiter)
        return add_waiter(self, side, &lone, err);
    if (waiter->side == side) { /* With a key, two of the source have become one. */
        waiter->copies += table->identity ? 0 : lone.copies;
        return !table->identity || self->found(self->context, &lone, err);
    }
    struct difference both = restore(self, waiter);
    both.source = side == SIDE_SOURCE ? lone.source : both.source;
    both.target = side == SIDE_TARGET ? lone.target : both.target;
    both.copies = size_min(lone.copies, waiter->copies);
    bool ok = compare_rows_equal(table, both.source.held, both.target) ||
              self->found(self->context, &both, err);
    lone.copies -= both.copies;
    if (waiter->copies -= both.copies)
        return ok;
    *map_slot(&self->waiting, self->key.data, self->key.len) = NULL;
    self->waiting_bytes -= self->key.len + waiter->len + WAITER_OVERHEAD_BYTES;
    free(waiter);
    compact(self);
    return ok && (!lone.copies || add_waiter(self, side, &lone, err));
}

static struct difference lone_of(enum side side, struct held_row row)
{
    return side == SIDE_SOURCE ? (struct difference){row, NULL, 1}
                               : (struct difference){.target = row.held, 1};
}

bool comparison_step(struct comparison *self, const struct held_row rows[2], bool taken[2],
                     struct error *err)
{
    taken[SIDE_SOURCE] = taken[SIDE_TARGET] =
        rows[0].held && rows[1].held &&
        compare_rows_equal(self->tables->binding->table, rows[0].held, rows[1].held);
    if (taken[SIDE_SOURCE])
        return true;
    /* The side whose row has a partner waiting is behind, and catches up. */
    for (enum side side = SIDE_SOURCE; side <= SIDE_TARGET; side++) {
        struct waiter *waiter = rows[side].held ? find_waiter(self, rows[side].held) : NULL;
        taken[side] = waiter && waiter->side != side;
        if (taken[side])
            return offer(self, waiter, lone_of(side, rows[side]), err);
    }
    for (enum side side = SIDE_SOURCE; side <= SIDE_TARGET; side++) {
        taken[side] = rows[side].held != NULL;
        if (taken[side] &&
            !offer(self, find_waiter(self, rows[side].held), lone_of(side, rows[side]), err))
            return false;
    }
    return true;
}

static bool match_share(struct comparison *self, const struct buf *pieces, struct error *err)
{
    struct comparison inner = {self->tables, self->memory_bytes, self->found, self->context,
                               self->depth + 1};
    bool ok = true;
    for (struct cursor list = cursor_over(pieces->data, pieces->len); ok && cursor_left(&list);) {
        uint64_t offset = cursor_varint(&list);
        size_t len = cursor_varint(&list);
        const uint8_t *piece = spill_read(&self->spill, offset, len, err);
        ok = piece != NULL;
        for (struct cursor cur = cursor_over(piece, len); ok && cursor_left(&cur);
             arena_reset(&self->arena)) {
            struct difference lone = difference_restore(&cur, self->tables, &self->arena);
            ok = offer(&inner, find_waiter(&inner, difference_row(&lone)), lone, err);
        }
    }
    ok = ok && comparison_finish(&inner, err);
    comparison_free(&inner);
    return ok;
}

bool comparison_finish(struct comparison *self, struct error *err)
{
    bool ok = !spill_size(&self->spill) || spill_waiters(self, err);
    for (size_t i = 0; ok && i < self->waiting.count; i++) {
        if (!self->waiting.entries[i].value)
            continue;
        struct difference lone = restore(self, self->waiting.entries[i].value);
        ok = self->found(self->context, &lone, err);
    }
    for (size_t i = 0; ok && i < COMPARISON_FAN; i++)
        ok = !self->pieces[i].len || match_share(self, &self->pieces[i], err);
    return ok;
}

void comparison_free(struct comparison *self)
{
    drop_waiters(self);
    buf_free(&self->key);
    buf_free(&self->packed);
    arena_free(&self->arena);
    spill_free(&self->spill);
    for (size_t i = 0; i < COMPARISON_FAN; i++)
        buf_free(&self->pieces[i]);
}
