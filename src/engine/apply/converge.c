#include "engine/apply/converge.h"

#include "model/value.h"

/* The keys that the changes touch, as the target holds them. */
struct touched {
    const struct binding *binding;
    struct arena arena;
    const struct cell **keys;
    size_t count;
};

/*
 * The target has no row with a key that it cannot hold, unless a policy has altered that key. But
 * the row with the altered key may as well be another's.
 */
static bool touch(struct touched *touched, const struct change *change, const struct cell *row,
                  struct error *err)
{
    const struct binding *binding = touched->binding;
    const struct index *key = binding->table->identity;
    const uint8_t *losses = NULL;
    const struct cell *fitted =
        binding->fits ? binding_fit(binding, row, true, &touched->arena, &losses) : row;
    bool is_held = true, is_altered = true;
    for (size_t i = 0; losses && i < key->part_count; i++) {
        size_t column = (size_t)key->parts[i].column;
        is_held &= !losses[column];
        for (enum loss kind = 0; kind < LOSS_COUNT; kind++)
            is_altered &= !(losses[column] >> kind & 1 && binding_stops_at(binding, column, kind));
    }
    if (is_held)
        *ARENA_PUSH(&touched->arena, touched->keys, touched->count) = fitted;
    if (is_held || !is_altered || row == change->after)
        return true;
    struct buf text = {0};
    value_describe_key(&text, change->table, row);
    error_format(err, ERROR_UNSUPPORTED,
                 "%s.%s, row %s: it went while its table was being copied, and cannot be found by "
                 "a key that a policy alters",
                 binding->source.db, binding->source.name, buf_text(&text));
    buf_free(&text);
    return error_hint(err, "copy the table again, with --recopy TABLE");
}

static bool delete_touched(struct applier *applier, const struct touched *touched,
                           struct error *err)
{
    struct writer *writer = applier->progress->writer;
    struct bulk bulk = {BULK_DELETE, touched->binding->table, touched->keys, touched->count};
    progress_begin(applier->progress);
    writer_set_foreign_keys(writer, false);
    return writer_add_tolerant(writer, &bulk, err) && writer_flush(writer, err);
}

bool applier_converge(struct applier *applier, const struct change *changes, size_t count,
                      bool only_deletes, struct error *err)
{
    const struct binding *binding = NULL;
    if (count && !applier_bind(applier, changes, &binding, err))
        return false;
    if (!binding)
        return true;
    const struct table *table = changes->table;
    if (!table->identity || !binding->table->identity)
        return error_set(err, ERROR_DRIFT, "%s.%s has no key on the target", table->db,
                         table->name);
    struct map seen = {0};
    struct buf key = {0};
    struct touched touched = {binding};
    struct change *last = mem_alloc(count, sizeof *last);
    size_t first = count;
    bool ok = true;
    /* Backwards, so that the first image of each key is the one that counts. */
    for (const struct change *change = changes + count; change-- > changes;) {
        const struct cell *images[] = {change->after, change->before};
        for (size_t i = 0; i < COUNT_OF(images); i++, key.len = 0) {
            if (!images[i])
                continue;
            value_pack_key(&key, table, images[i]);
            void **slot = map_slot(&seen, key.data, key.len);
            if (*slot)
                continue;
            *slot = &seen;
            ok = ok && touch(&touched, change, images[i], err);
            if (!i)
                last[--first] =
                    (struct change){change->txn ? CHANGE_INSERT : CHANGE_READ, .txn = change->txn,
                                    .table = table, .after = images[i]};
        }
    }
    ok = ok && delete_touched(applier, &touched, err) &&
         (only_deletes ||
          applier_write(applier, &(struct span){last + first, count - first}, 1, err));
    map_free(&seen);
    buf_free(&key);
    arena_free(&touched.arena);
    free(last);
    return ok;
}
