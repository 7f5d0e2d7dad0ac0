#include "postgres/ddl/script.h"

#include "postgres/ddl/convert.h"
#include "postgres/ddl/layout.h"
#include "postgres/ddl/spelling.h"

enum {
    FIRST_WITH_INVOKER_VIEWS = 150000
};

static void add_schema(const char *db, struct map *made, struct conversion *out)
{
    void **slot = map_slot(made, db, strlen(db));
    if (*slot)
        return;
    *slot = made;
    struct name name = spelling_table((struct name){db}, &out->arena);
    const char *object = conversion_begin(out, "database", (struct name){db}, NULL);
    if (strcmp(name.db, db) != 0)
        conversion_note(out, FIDELITY_CHANGED, "its schema is called %s", name.db);
    conversion_add_step(out, STEP_TABLE, object, "CREATE SCHEMA IF NOT EXISTS %s",
                        spelling_quote_name(name, &out->arena))
        ->settings = "SET client_encoding = 'UTF8';\n";
}

static bool add_table(const struct convert_target *target, const struct definition *definition,
                      struct name name, struct conversion *out, struct error *err)
{
    const struct table *table = catalog_find(target->tables, name.db, name.name);
    struct buf sql = {0};
    bool ok = convert_to_postgres.table(target, table, out, err);
    if (ok && convert_to_postgres.put_counter(&sql, table, definition->counter))
        conversion_add_step(out, STEP_COUNTER,
                            arena_printf(&out->arena, "%s.%s", name.db, name.name), "%s",
                            buf_text(&sql));
    buf_free(&sql);
    return ok;
}

/* The most that PostgreSQL can write through. */
static bool is_one_table(const struct select *select)
{
    return select->from && select->from->kind == RELATION_TABLE && !select->with_count;
}

/* So that a job drops no view that someone else has made under the name. */
static void mark_as_ours(struct ddl_step *step, const char *quoted, struct arena *arena)
{
    static const char mark[] = "'Converted by dbweir, which drops it while a job runs'";
    const char *block = arena_printf(
        arena,
        "BEGIN IF obj_description(to_regclass(%s), 'pg_class') = %s THEN DROP VIEW %s; END IF; END",
        spelling_string(quoted, arena), mark, quoted);
    step->sql = arena_printf(arena, "%s;\nCOMMENT ON VIEW %s IS %s", step->sql, quoted, mark);
    step->undo = arena_printf(arena, "DO %s", spelling_string(block, arena));
}

static void add_view(const struct convert_target *target, const struct definition *definition,
                     struct name name, struct map *views, struct conversion *out)
{
    struct arena *arena = &out->arena;
    const struct view *view = &definition->view;
    const char *object = out->fates[out->fate_count - 1].object, *list = NULL;
    struct translator translator = {target, arena, .default_db = definition->statement->context.db,
                                    .views = views};
    struct members *columns = arena_zalloc(arena, sizeof *columns);
    const struct select *select = query_parse_select(view->query, arena, &translator.problem);
    const char *sql = select ? translate_select(&translator, select, columns) : NULL;
    if (!sql || translator.problem) {
        conversion_note(out, FIDELITY_NOT_CONVERTED, "%s", translator.problem);
        return;
    }
    layout_note_caveats(out, &translator, "");
    for (size_t i = 0; i < columns->count; i++) {
        struct member *column = &columns->items[i];
        column->name = i < view->column_count ? view->columns[i] : column->name;
        const char *own = spelling_column(column->name, arena);
        if (strcmp(own, column->name) != 0)
            conversion_note(out, FIDELITY_CHANGED, "a column is renamed to %s", own);
        if (column->term.type && column->term.type->kind == TYPE_GEOMETRY)
            conversion_note(out, FIDELITY_CHANGED, "spatial values are bytes");
        if (i < view->column_count)
            list = translate_join(&translator, list, ", ", spelling_quote(own, arena));
    }
    bool checks = view->check_option && is_one_table(select);
    bool invokes = view->as_invoker && target->version >= FIRST_WITH_INVOKER_VIEWS;
    if (view->check_option && !checks)
        conversion_note(out, FIDELITY_CHANGED, "it cannot be written to");
    if (view->as_invoker && !invokes)
        conversion_note(out, FIDELITY_CHANGED, "it runs with its owner's rights");
    if (strcmp(spelling_table(name, arena).name, name.name) != 0)
        conversion_note(out, FIDELITY_CHANGED, "it is renamed to %s",
                        spelling_table(name, arena).name);
    const char *quoted = spelling_quote_table(name, arena);
    struct ddl_step *step = conversion_add_step(
        out, STEP_VIEW, object, "CREATE VIEW %s%s%s AS\n%s%s", quoted,
        list ? arena_printf(arena, " (%s)", list) : "", invokes ? " WITH (security_invoker)" : "",
        sql, checks ? arena_printf(arena, "\nWITH %s CHECK OPTION", view->check_option) : "");
    if (!target->for_script)
        mark_as_ours(step, quoted, arena);
    *map_slot_named(views, name.db, name.name) = columns;
}

/* A job runs this whenever it ends, which moves the sequence on to where the source's is. */
static void add_sequence(const struct convert_target *target, const struct sequence *sequence,
                         struct name name, struct conversion *out)
{
    const char *quoted = spelling_quote_table(name, &out->arena);
    struct buf sql = {0};
    buf_printf(&sql, "CREATE SEQUENCE %s%s", target->for_script ? "" : "IF NOT EXISTS ", quoted);
    bool fits = sequence_put_options(&sql, sequence);
    if (!target->for_script)
        buf_printf(&sql, ";\nSELECT setval(%s, %s, false) FROM %s WHERE last_value %c %s",
                   spelling_string(quoted, &out->arena), sequence->next, quoted,
                   *sequence->step == '-' ? '>' : '<', sequence->next);
    if (fits)
        conversion_add_step(out, STEP_VIEW, out->fates[out->fate_count - 1].object, "%s",
                            buf_text(&sql));
    else
        conversion_note(out, FIDELITY_NOT_CONVERTED, "its numbers need more than 64 bits");
    buf_free(&sql);
}

static bool convert(const struct convert_target *target, const struct definitions *definitions,
                    struct conversion *out, struct error *err)
{
    struct map schemas = {0}, views = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < definitions->count; i++) {
        const struct definition *definition = &definitions->items[i];
        struct name name = definition_target_name(target, definition);
        if (definition->kind <= DEFINITION_SEQUENCE || definition->kind == DEFINITION_VIEW)
            add_schema(name.db, &schemas, out);
        if (definition->kind == DEFINITION_TABLE) {
            ok = add_table(target, definition, name, out, err);
            continue;
        }
        conversion_begin(out, definition_kind_name(definition->kind), name, NULL);
        if (definition->problem)
            conversion_note(out, FIDELITY_NOT_CONVERTED, "%s", definition->problem);
        else if (definition->kind == DEFINITION_VIEW)
            add_view(target, definition, name, &views, out);
        else if (definition->kind == DEFINITION_SEQUENCE)
            add_sequence(target, &definition->sequence, name, out);
        else
            conversion_note(out, FIDELITY_NOT_CONVERTED,
                            "a stored program must be rewritten by hand");
    }
    map_free(&schemas);
    map_free(&views);
    return ok;
}

static void put_step(struct buf *out, const struct ddl_step *step)
{
    buf_printf(out, "%s;\n", step->sql);
}

const struct schema_ops schema_of_postgres = {.convert = convert, .put_step = put_step};
