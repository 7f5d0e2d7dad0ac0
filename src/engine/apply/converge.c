#include "engine/apply/converge.h"

#include "model/value.h"

/* NULL if the target cannot hold the key: it then has no such row, but may have one like it. */
static const struct cell *fit_key(const struct binding *binding, const struct cell *row,
                                  struct arena *arena)
{
    const uint8_t *losses = NULL;
    row = binding_fit(binding, row, true, arena, &losses);
    const struct index *key = binding->table->identity;
    for (size_t i = 0; losses && i < key->part_count; i++) {
        if (losses[key->parts[i].column])
            return NULL;
    }
    return row;
}

bool converge_delete(struct writer *writer, const struct binding *binding,
                     const struct cell *const *rows, size_t count, bool are_fitted,
                     struct error *err)
{
    struct arena arena = {0};
    const struct cell **keys = arena_alloc(&arena, (count + 1) * sizeof(const struct cell *));
    struct bulk bulk = {BULK_DELETE, binding->table, keys};
    for (size_t i = 0; i < count; i++) {
        keys[bulk.row_count] =
            are_fitted || !binding->fits ? rows[i] : fit_key(binding, rows[i], &arena);
        bulk.row_count += keys[bulk.row_count] != NULL;
    }
    writer_set_foreign_keys(writer, false);
    bool ok = writer_add_tolerant(writer, &bulk, err) && writer_flush(writer, err);
    arena_free(&arena);
    return ok;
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
    const struct cell **touched = NULL;
    struct change *last = mem_alloc(count, sizeof *last);
    size_t touched_count = 0, first = count;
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
            *ARRAY_PUSH(touched, touched_count) = images[i];
            if (!i)
                last[--first] =
                    (struct change){change->txn ? CHANGE_INSERT : CHANGE_READ, .txn = change->txn,
                                    .table = table, .after = images[i]};
        }
    }
    progress_begin(applier->progress);
    bool ok =
        converge_delete(applier->progress->writer, binding, touched, touched_count, false, err) &&
        (only_deletes ||
         applier_write(applier, &(struct span){last + first, count - first}, 1, err));
    map_free(&seen);
    buf_free(&key);
    free(touched);
    free(last);
    return ok;
}
