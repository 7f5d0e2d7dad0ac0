#include "engine/verify/trail.h"

#include "base/clock.h"
#include "engine/copy/tables.h"
#include "model/value.h"

void trail_open(struct trail *trail, struct survey *survey)
{
    *trail = (struct trail){survey, mem_strdup(survey->job->progress.checkpoint)};
    catalog_merge(&trail->catalog, &survey->job->progress.catalog);
    for (struct pairing *pairing = survey->pairings;
         pairing < survey->pairings + survey->pairing_count; pairing++)
        *map_slot_named(&trail->pairings, pairing->tables.staged->db,
                        pairing->tables.staged->name) = pairing;
}

void trail_close(struct trail *trail)
{
    free(trail->at);
    catalog_free(&trail->catalog);
    map_free(&trail->pairings);
}

bool trail_has(const struct trail *trail, const char *mark, const struct change *change)
{
    return trail->survey->job->from->capture->has_txn(mark, trail->at, change->txn);
}

/* A foreign key by which changes to one table cascade, directly or not, into a pairing. */
struct reach {
    struct pairing *pairing;
    const struct foreign_key *key;
};

struct reaches {
    struct reach *items;
    size_t count;
};

static void add_ancestors(struct map *by_parent, const struct catalog *catalog,
                          struct pairing *pairing, const struct table *table, struct arena *arena)
{
    for (const struct foreign_key *key = table->foreign_keys;
         key < table->foreign_keys + table->foreign_key_count; key++) {
        if (!foreign_key_acts(key))
            continue;
        void **slot = map_slot_named(by_parent, key->parent_db, key->parent_table);
        struct reaches *list = *slot = *slot ? *slot : arena_zalloc(arena, sizeof *list);
        bool is_known = false;
        for (size_t i = 0; i < list->count; i++)
            is_known |= list->items[i].pairing == pairing && list->items[i].key == key;
        const struct table *parent = catalog_find(catalog, key->parent_db, key->parent_table);
        if (!is_known)
            *ARENA_PUSH(arena, list->items, list->count) = (struct reach){pairing, key};
        if (!is_known && parent)
            add_ancestors(by_parent, catalog, pairing, parent, arena);
    }
}

static bool cascades(const struct change *change, const struct foreign_key *key)
{
    if (!change->before || change->flags & CHANGE_NO_CASCADE)
        return false;
    for (size_t i = 0; change->after && key->on_update != FK_RESTRICT && i < key->column_count;
         i++) {
        int at = table_find_column(change->table, key->parent_columns[i]);
        if (at < 0 || (change->after[at].state != CELL_ABSENT &&
                       !value_equal(&change->table->columns[at].type, &change->before[at],
                                    &change->after[at])))
            return true;
    }
    return !change->after && key->on_delete != FK_RESTRICT;
}

/* Before the stage, which may rename a parent or leave its change out. */
static void find_gaps(struct trail *trail, const struct map *by_parent, const struct batch *batch,
                      const struct trail_hooks *hooks)
{
    const struct survey *survey = trail->survey;
    for (const struct change *change = batch->changes;
         change < batch->changes + batch->change_count; change++) {
        const struct reaches *list =
            change_is_row(change) && by_parent->count
                ? map_get_named(by_parent, change->table->db, change->table->name)
                : NULL;
        for (size_t i = 0; list && i < list->count; i++) {
            if (cascades(change, list->items[i].key))
                hooks->on_gap(hooks->context, list->items[i].pairing, change);
        }
        for (size_t i = 0; change->kind == CHANGE_STATEMENT && i < survey->pairing_count; i++) {
            struct pairing *pairing = &survey->pairings[i];
            for (size_t at = 0; at < pairing->source_count; at++) {
                if (tables_is_hit(change->statement, name_of(pairing->sources[at]->table)))
                    hooks->on_gap(hooks->context, pairing, change);
            }
        }
    }
}

static bool has_same_shape(const struct table *a, const struct table *b)
{
    bool same = a->column_count == b->column_count;
    for (size_t i = 0; same && i < a->column_count; i++)
        same = a->columns[i].type.kind == b->columns[i].type.kind &&
               type_holds_bytes(&a->columns[i].type) == type_holds_bytes(&b->columns[i].type);
    return same;
}

static void show_rows(struct trail *trail, const struct batch *batch,
                      const struct trail_hooks *hooks)
{
    const struct table *table = NULL;
    struct pairing *pairing = NULL;
    bool fits = false;
    for (const struct change *change = batch->changes;
         change < batch->changes + batch->change_count; change++) {
        if (!change_is_row(change))
            continue;
        if (change->table != table) {
            table = change->table;
            pairing = map_get_named(&trail->pairings, table->db, table->name);
            fits = pairing && has_same_shape(table, pairing->tables.staged);
        }
        if (pairing)
            (fits ? hooks->on_row : hooks->on_gap)(hooks->context, pairing, change);
    }
}

bool trail_follow(struct trail *trail, const char *until, const struct trail_hooks *hooks,
                  struct error *err)
{
    struct survey *survey = trail->survey;
    const struct job *job = survey->job;
    const struct capture_ops *ops = job->from->capture;
    if (ops->contains(trail->at, until))
        return true;
    struct arena arena = {0};
    struct map by_parent = {0}, wanted = {0};
    for (struct pairing *pairing = survey->pairings;
         pairing < survey->pairings + survey->pairing_count; pairing++) {
        for (size_t i = 0; i < pairing->source_count; i++) {
            const struct table *table = pairing->sources[i]->table;
            *map_slot_named(&wanted, table->db, table->name) = pairing;
            add_ancestors(&by_parent, &job->inventory.catalog, pairing, table, &arena);
        }
    }
    for (size_t i = 0; i < by_parent.count; i++)
        *map_slot(&wanted, by_parent.entries[i].key, by_parent.entries[i].key_len) = &wanted;
    struct selection selection = {.only = &wanted, .fold = job->spec->stage.selection.fold};
    struct capture_request request = {&job->spec->source,
                                      &selection,
                                      arena_strdup(&arena, trail->at),
                                      &trail->catalog,
                                      .until_checkpoint = until,
                                      .memory_bytes = job->spec->memory_bytes / 4};
    struct stage_pass pass = {&job->spec->stage};
    void *capture = ops->open(&request, err);
    bool ok = capture != NULL;
    for (bool ended = false; ok && !ended;) {
        struct batch *batch = batch_new();
        ok = stop_check(err) && ops->read(capture, batch, err);
        if (ok)
            find_gaps(trail, &by_parent, batch, hooks);
        if ((ok = ok && stage_run(&pass, batch, err))) {
            show_rows(trail, batch, hooks);
            batch_replay_edits(batch, &trail->catalog);
            mem_replace(&trail->at, batch->checkpoint ? batch->checkpoint : trail->at);
        }
        ended = batch->last;
        batch_unref(batch);
    }
    if (capture)
        ops->close(capture);
    stage_pass_free(&pass);
    map_free(&by_parent);
    map_free(&wanted);
    arena_free(&arena);
    return ok;
}
