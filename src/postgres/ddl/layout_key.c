/* Indexes and foreign keys. */
#include "postgres/ddl/layout.h"

#include "model/name.h"
#include "postgres/ddl/spelling.h"
#include "postgres/ddl/types.h"

enum {
    MOST_ENTRY_BYTES = 2600, /* What a B-tree takes, less room for its own headers. */
    MOST_PARTS = 32,
};

static uint64_t most_bytes(const struct type *type)
{
    if (type->kind != TYPE_TEXT && type->kind != TYPE_BINARY)
        return type->kind == TYPE_GEOMETRY ? UINT32_MAX : 32;
    return type->form == FORM_LARGE ? UINT32_MAX : type->length * (type->charset ? 4ULL : 1);
}

/* Whether a prefix gives way to its whole column, which makes the index fit for look-ups. */
static bool takes_whole_columns(const struct table *table, const struct index *index)
{
    uint64_t bytes = 0;
    bool shortens = index->hashed;
    for (size_t i = 0; i < index->part_count; i++) {
        const struct index_part *part = &index->parts[i];
        bytes += part->column < 0 ? 0 : most_bytes(&table->columns[part->column].type);
        shortens |= part->prefix > 0;
    }
    return !shortens || (bytes <= MOST_ENTRY_BYTES &&
                         (index->kind == INDEX_PLAIN || index == table->identity || index->hashed));
}

static bool has_only_columns(const struct table *table, const struct index *index)
{
    for (size_t i = 0; i < index->part_count; i++) {
        if (index->parts[i].column < 0)
            return false;
    }
    return takes_whole_columns(table, index);
}

static const char *part_sql(struct layout *layout, struct translator *translator,
                            const struct index *index, const struct index_part *part)
{
    struct arena *arena = layout->arena;
    if (part->column < 0) {
        struct term term =
            translate_as_result(translator, translate_text(translator, part->expression));
        return arena_printf(arena, "(%s)", term.sql);
    }
    const struct type *type = &layout->table->columns[part->column].type;
    const char *quoted = layout->details[part->column].quoted;
    enum holder holder = layout->columns[part->column].holder;
    if (index->kind <= INDEX_UNIQUE && type->kind == TYPE_TEXT && types_ignore_case(type))
        conversion_note(layout->out, FIDELITY_CHANGED,
                        "values that differ only in letter case or accents no longer collide");
    if (takes_whole_columns(layout->table, index) ||
        (holder != HOLDER_TEXT && holder != HOLDER_BYTES)) {
        if (part->prefix)
            conversion_note(layout->out, FIDELITY_CHANGED, "it has whole values, not prefixes");
        return quoted;
    }
    if (part->prefix) {
        conversion_note(layout->out, FIDELITY_CHANGED,
                        "a prefix becomes substr(), which a query must repeat to use it");
        return arena_printf(arena, "substr(%s, 1, %u)", quoted, part->prefix);
    }
    if (!index->hashed || most_bytes(type) <= MOST_ENTRY_BYTES / index->part_count)
        return quoted;
    conversion_note(layout->out, FIDELITY_CHANGED, "long values are compared by their md5()");
    return arena_printf(arena, "md5(%s)", quoted);
}

static void add_index(struct layout *layout, enum step_phase phase, const char *name,
                      const char *kind, const char *parts)
{
    struct arena *arena = layout->arena;
    struct piece *piece = layout_add_piece(
        layout, phase,
        arena_printf(arena, "CREATE %sINDEX %s%s ON %s %s", kind,
                     layout->target->for_script ? "" : "IF NOT EXISTS ",
                     spelling_quote(name, arena), layout->quoted, parts),
        name_join("DROP INDEX IF EXISTS ",
                  spelling_quote_name((struct name){layout->name.db, name}, arena), arena),
        name_join(kind, parts, arena));
    piece->kind = "INDEX";
    piece->name = name;
}

static void add_primary_key(struct layout *layout, const char *name, const char *parts)
{
    const char *definition = name_join("PRIMARY KEY ", parts, layout->arena);
    struct piece *piece = layout_add_piece(
        layout, STEP_KEY, layout_add_constraint_sql(layout, name, definition),
        layout_drop_constraint_sql(layout->quoted, name, layout->arena), definition);
    piece->kind = "INDEX";
    piece->name = name;
}

void layout_index(struct layout *layout, const struct index *index)
{
    const struct table *table = layout->table;
    struct arena *arena = layout->arena;
    layout_begin(layout, index->kind == INDEX_PRIMARY ? "primary key" : "index", index->name);
    if (index->kind >= INDEX_FULLTEXT) {
        conversion_note(
            layout->out, FIDELITY_NOT_CONVERTED, "%s",
            index->kind == INDEX_FULLTEXT
                ? "PostgreSQL searches text by other rules, with a GIN index on to_tsvector()"
                : "a spatial index needs PostGIS");
        return;
    }
    bool is_primary = index->kind == INDEX_PRIMARY && has_only_columns(table, index);
    struct translator translator = translator_for(layout->target, table, arena);
    const char *list = NULL;
    for (size_t i = 0; i < index->part_count; i++) {
        list = translate_join(&translator, list, ", ",
                              part_sql(layout, &translator, index, &index->parts[i]));
        if (index->parts[i].descending && is_primary)
            conversion_note(layout->out, FIDELITY_CHANGED, "all of its columns ascend");
        else if (index->parts[i].descending)
            list = name_join(list, " DESC", arena);
    }
    if (translator.mutable)
        translate_fail(&translator,
                       "in PostgreSQL its expression depends on the session's settings");
    if (!list || index->part_count > MOST_PARTS)
        translate_fail(&translator, "PostgreSQL takes from 1 to %d columns", MOST_PARTS);
    if (translator.problem) {
        conversion_note(layout->out, FIDELITY_NOT_CONVERTED, "%s", translator.problem);
        return;
    }
    layout_note_caveats(layout->out, &translator, "");
    const char *parts = arena_printf(arena, "(%s)", list);
    const char *name =
        spelling_member(table->name, index->kind == INDEX_PRIMARY ? "pkey" : index->name,
                        index->kind == INDEX_PRIMARY ? "key" : "index", arena);
    enum step_phase phase = index == table->identity ? STEP_KEY : STEP_INDEX;
    if (is_primary)
        add_primary_key(layout, name, parts);
    else
        add_index(layout, phase, name, index->kind <= INDEX_UNIQUE ? "UNIQUE " : "", parts);
    if (phase == STEP_KEY && !has_only_columns(table, index)) /* Rows are found by whole values. */
        add_index(
            layout, phase, spelling_member(table->name, "lookup", "key", arena), "",
            arena_printf(arena, "USING hash (%s)", layout->details[index->parts[0].column].quoted));
}

static bool is_unique_on(const struct table *table, const struct index *index,
                         const struct foreign_key *key)
{
    size_t found = 0;
    if (index->kind > INDEX_UNIQUE || !has_only_columns(table, index))
        return false;
    for (size_t i = 0; i < index->part_count; i++) {
        for (size_t k = 0; k < key->column_count; k++)
            found += table_find_column(table, key->parent_columns[k]) == index->parts[i].column;
    }
    return found == index->part_count && found == key->column_count;
}

/* NULL if PostgreSQL can have it. */
static const char *obstacle(const struct layout *layout, const struct foreign_key *key,
                            const struct table *parent)
{
    if (!parent)
        return "its parent is not among the converted tables";
    bool unique = false;
    for (size_t i = 0; i < parent->index_count; i++)
        unique |= is_unique_on(parent, &parent->indexes[i], key);
    if (!unique)
        return "PostgreSQL needs a unique key on exactly the parent's columns";
    for (size_t i = 0; i < key->column_count; i++) {
        const struct column *theirs =
            &parent->columns[table_find_column(parent, key->parent_columns[i])];
        const struct column *ours = &layout->table->columns[key->columns[i]];
        enum holder a = types_choose(layout->target, parent, theirs, layout->arena).holder;
        enum holder b = types_choose(layout->target, layout->table, ours, layout->arena).holder;
        if (a != b && !(a == HOLDER_DECIMAL && b == HOLDER_INTEGER))
            return "its columns and the parent's have different types";
    }
    return NULL;
}

static const char *foreign_key_sql(const struct layout *layout, const struct foreign_key *key,
                                   const struct table *parent)
{
    static const char *const actions[] = {
        [FK_CASCADE] = "CASCADE", [FK_SET_NULL] = "SET NULL", [FK_SET_DEFAULT] = NULL};
    struct arena *arena = layout->arena;
    const char *ours = "", *theirs = "";
    for (size_t i = 0; i < key->column_count; i++) {
        const struct column *column = &layout->table->columns[key->columns[i]];
        const char *other = parent->columns[table_find_column(parent, key->parent_columns[i])].name;
        ours = arena_printf(arena, "%s%s%s", ours, i ? ", " : "",
                            spelling_quote_column(column->name, arena));
        theirs = arena_printf(arena, "%s%s%s", theirs, i ? ", " : "",
                              spelling_quote_column(other, arena));
        if (column->type.kind == TYPE_TEXT && types_ignore_case(&column->type))
            conversion_note(layout->out, FIDELITY_CHANGED,
                            "a child must spell its parent's key in the same letter case");
    }
    /* InnoDB takes SET DEFAULT for RESTRICT. */
    const char *on_delete = actions[key->on_delete], *on_update = actions[key->on_update];
    return arena_printf(arena, "FOREIGN KEY (%s) REFERENCES %s (%s)%s%s%s%s%s", ours,
                        spelling_quote_table((struct name){parent->db, parent->name}, arena),
                        theirs, on_delete ? " ON DELETE " : "", on_delete ? on_delete : "",
                        on_update ? " ON UPDATE " : "", on_update ? on_update : "",
                        layout->target->for_script ? " DEFERRABLE" : " DEFERRABLE NOT VALID");
}

void layout_foreign_keys(const struct convert_target *target, const struct table *table,
                         struct conversion *out)
{
    struct name name = {table->db, table->name};
    struct layout layout = {target, table, out, &out->arena,
                            .quoted = spelling_quote_table(name, &out->arena)};
    for (size_t i = 0; i < table->foreign_key_count; i++) {
        const struct foreign_key *key = &table->foreign_keys[i];
        const struct table *parent =
            catalog_find(target->tables, key->parent_db, key->parent_table);
        const char *object = conversion_begin(out, "foreign key", name, key->name);
        const char *why = obstacle(&layout, key, parent);
        if (why) {
            conversion_note(out, FIDELITY_NOT_CONVERTED, "%s", why);
            continue;
        }
        const char *own = spelling_column(key->name, &out->arena);
        if (strcmp(own, key->name) != 0)
            conversion_note(out, FIDELITY_CHANGED, "it is renamed to %s", own);
        const char *sql =
            layout_add_constraint_sql(&layout, own, foreign_key_sql(&layout, key, parent));
        conversion_add_step(out, STEP_FOREIGN_KEY, object, "%s", sql)->undo =
            layout_drop_constraint_sql(layout.quoted, own, &out->arena);
        if (!target->for_script)
            conversion_add_step(out, STEP_VALIDATE, object, "ALTER TABLE %s VALIDATE CONSTRAINT %s",
                                layout.quoted, spelling_quote(own, &out->arena));
    }
}
