#include "engine/script/cascades.h"

#include "base/log.h"
#include "model/value.h"

struct parent {
    const struct table *table;
    bool deleted;
    bool updated[]; /* By column. */
};

void cascades_free(struct cascades *cascades)
{
    for (size_t i = 0; i < cascades->parents.count; i++) {
        struct parent *parent = cascades->parents.entries[i].value;
        table_unref(parent->table);
        free(parent);
    }
    map_free(&cascades->parents);
}

void cascades_note(struct cascades *cascades, const struct change *change)
{
    const struct table *table = change->table;
    if (!change->before || change->flags & CHANGE_NO_CASCADE)
        return;
    void **slot = map_slot_named(&cascades->parents, table->db, table->name);
    struct parent *parent = *slot;
    if (!parent) {
        parent = *slot = mem_alloc(1, sizeof *parent + table->column_count * sizeof(bool));
        parent->table = table_ref(table);
    }
    parent->deleted |= !change->after;
    size_t count = change->after ? size_min(table->column_count, parent->table->column_count) : 0;
    for (size_t i = 0; i < count; i++)
        parent->updated[i] |=
            !value_equal(&table->columns[i].type, &change->before[i], &change->after[i]);
}

/* ON UPDATE CASCADE is no loss: the reversed update cascades back. */
static bool has_lost_rows(const struct foreign_key *key, const struct parent *parent)
{
    for (size_t i = 0; key->on_update > FK_CASCADE && i < key->column_count; i++) {
        int column = table_find_column(parent->table, key->parent_columns[i]);
        if (column >= 0 && parent->updated[column])
            return true;
    }
    return parent->deleted && key->on_delete != FK_RESTRICT;
}

static void warn_of_child(const struct cascades *cascades, const struct stage *stage,
                          const struct table *child)
{
    struct arena names = {0};
    for (size_t i = 0; i < child->foreign_key_count; i++) {
        const struct foreign_key *key = &child->foreign_keys[i];
        struct name name =
            stage_rename(stage, (struct name){key->parent_db, key->parent_table}, &names);
        const struct parent *parent = map_get_named(&cascades->parents, name.db, name.name);
        if (parent && has_lost_rows(key, parent))
            log_warn("changes to %s.%s may have cascaded to %s.%s through the foreign key %s; the "
                     "log does not hold those rows, so the script does not restore them",
                     key->parent_db, key->parent_table, child->db, child->name, key->name);
    }
    arena_free(&names);
}

void cascades_warn(const struct cascades *cascades, const struct spec *spec)
{
    if (!cascades->parents.count)
        return;
    const struct driver *driver = spec->source.driver;
    struct error err;
    struct inventory all = {0};
    void *conn = spec->source.path_count ? NULL : driver->connect(&spec->source, &err);
    if (conn && driver->describe->inventory(conn, &(struct selection){0}, &all, &err)) {
        for (size_t i = 0; i < all.table_count; i++)
            warn_of_child(cascades, &spec->stage, all.tables[i].table);
    } else {
        log_warn("the source's foreign keys are not known (%s); if any cascaded, the log does not "
                 "hold those rows, so the script does not restore them",
                 spec->source.path_count ? "it is a file" : err.message);
    }
    inventory_free(&all);
    driver->disconnect(conn);
}
