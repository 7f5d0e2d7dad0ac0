#include "mysql/schema/read.h"

#include "sql/expression.h"

void schema_keep_statement(struct definitions *out, struct statement *statement)
{
    *ARRAY_PUSH(out->history, out->history_count) = statement;
}

/* An item with neither a statement nor a problem marks the end of those of its name before it. */
void schema_sweep_objects(struct definitions *out)
{
    struct map ended[DEFINITION_OTHER + 1] = {0};
    size_t first = out->count;
    for (size_t i = out->count; i--;) {
        const struct definition *item = &out->items[i];
        if (!item->statement && !item->problem)
            *map_slot_named(&ended[item->kind], item->name.db, item->name.name) = out;
        else if (!item->name.name ||
                 !map_get_named(&ended[item->kind], item->name.db, item->name.name))
            out->items[--first] = *item;
    }
    out->count -= first;
    for (size_t i = 0; i < out->count; i++)
        out->items[i] = out->items[first + i];
    for (size_t i = 0; i < COUNT_OF(ended); i++)
        map_free(&ended[i]);
}

/* From after the view's name. */
static void read_view(struct lexer lexer, struct view *view, struct arena *arena)
{
    while (lexer_accept(&lexer, "(|,")) {
        *ARENA_PUSH(arena, view->columns, view->column_count) = lexer_value(&lexer, arena, NULL);
        lexer_next(&lexer);
    }
    lexer_accept(&lexer, ") AS|AS");
    struct lexer start = lexer;
    while (lexer.token.kind != TOKEN_END &&
           !lexer_at(&lexer, ";|WITH CHECK OPTION|WITH LOCAL CHECK|WITH CASCADED CHECK"))
        lexer_next(&lexer);
    view->query = expression_between(&start, &lexer, arena);
    if (lexer_accept(&lexer, "WITH"))
        view->check_option = lexer_at(&lexer, "LOCAL") ? "LOCAL" : "CASCADED";
}

static bool is_selected(const struct definition *definition, const struct selection *selection)
{
    const struct statement *statement = definition->statement;
    if (definition->kind == DEFINITION_VIEW)
        return selection_has_table(selection, definition->name.db, definition->name.name);
    for (size_t i = 0; definition->kind == DEFINITION_TRIGGER && i < statement->mention_count;
         i++) {
        const struct mention *table = &statement->mentions[i];
        if (table->role == MENTION_READ)
            return selection_has_table(selection, table->db, table->name);
    }
    return selection_has_database(selection, definition->name.db) &&
           !selection_is_explicit(selection, definition->name.db);
}

/* Leaves the lexer after the word that tells. */
static enum definition_kind read_kind(struct lexer *lexer, bool *as_invoker)
{
    static const char *const words[] = {
        [DEFINITION_FUNCTION] = "FUNCTION",       [DEFINITION_PROCEDURE] = "PROCEDURE",
        [DEFINITION_PACKAGE] = "PACKAGE|LIBRARY", [DEFINITION_VIEW] = "VIEW",
        [DEFINITION_TRIGGER] = "TRIGGER",         [DEFINITION_EVENT] = "EVENT",
    };
    for (; lexer->token.kind != TOKEN_END; lexer_next(lexer)) {
        *as_invoker |= lexer_at(lexer, "SECURITY INVOKER");
        for (unsigned kind = DEFINITION_FUNCTION; kind <= DEFINITION_EVENT; kind++) {
            if (lexer_accept(lexer, words[kind]))
                return (enum definition_kind)kind;
        }
    }
    return DEFINITION_OTHER;
}

void schema_note_object(struct definitions *out, const struct statement *statement,
                        const struct selection *selection)
{
    struct lexer lexer = statement_body_lexer(statement);
    bool drops = lexer_at(&lexer, "DROP");
    struct definition definition = {.statement = statement};
    definition.kind = read_kind(&lexer, &definition.view.as_invoker);
    bool is_body = definition.kind == DEFINITION_PACKAGE && lexer_accept(&lexer, "BODY");
    lexer_accept(&lexer, "IF NOT EXISTS|IF EXISTS");
    do {
        definition.name = (struct name){arena_strdup(&out->arena, statement->context.db),
                                        lexer_value(&lexer, &out->arena, NULL)};
        lexer_next(&lexer);
        if (lexer_accept(&lexer, ".")) {
            definition.name =
                (struct name){definition.name.name, lexer_value(&lexer, &out->arena, NULL)};
            lexer_next(&lexer);
        }
        if (is_body)
            definition.name.name = arena_printf(&out->arena, "%s body", definition.name.name);
        *ARRAY_PUSH(out->items, out->count) = (struct definition){definition.kind, definition.name};
    } while (drops && lexer_accept(&lexer, ","));
    if (definition.kind == DEFINITION_VIEW && !drops)
        read_view(lexer, &definition.view, &out->arena);
    if (!drops && is_selected(&definition, selection))
        *ARRAY_PUSH(out->items, out->count) = definition;
}

static uint64_t read_counter(const struct statement *statement, uint64_t counter)
{
    for (struct lexer lexer = statement_body_lexer(statement); lexer.token.kind != TOKEN_END;
         lexer_next(&lexer)) {
        if (lexer_accept(&lexer, "AUTO_INCREMENT =|AUTO_INCREMENT") &&
            lexer.token.kind == TOKEN_NUMBER)
            counter = strtoull(lexer.token.text, NULL, 10);
    }
    return counter;
}

void schema_list_tables(struct definitions *out, const struct selection *selection)
{
    struct map by_id = {0}; /* Of definitions in the arena. */
    const struct table *table;
    for (size_t at = 0; (table = catalog_next(&out->catalog, &at));) {
        struct definition definition = {DEFINITION_TABLE, {table->db, table->name}, .table = table};
        if (selection_has_table(selection, table->db, table->name))
            *map_slot(&by_id, &table->id, sizeof table->id) =
                arena_copy(&out->arena, &definition, sizeof definition);
        else
            catalog_remove(&out->catalog, table->db, table->name);
    }
    for (size_t i = 0; i < out->history_count; i++) {
        const struct statement *statement = out->history[i];
        table =
            statement->change_count ? statement->changes[statement->change_count - 1].after : NULL;
        struct definition *definition =
            table ? map_get(&by_id, &table->id, sizeof table->id) : NULL;
        if (!definition)
            continue;
        definition->statement = definition->statement ? definition->statement : statement;
        definition->counter = read_counter(statement, definition->counter);
    }
    for (size_t i = 0; i < by_id.count; i++)
        *ARRAY_PUSH(out->items, out->count) = *(struct definition *)by_id.entries[i].value;
    map_free(&by_id);
}

bool schema_read(void *conn, const struct endpoint *source, const struct selection *selection,
                 bool with_tables, struct definitions *out, struct error *err)
{
    bool ok = !conn || schema_read_server(conn, selection, with_tables, out, err);
    schema_sweep_objects(out);
    for (size_t i = 0; ok && !conn && i < source->path_count; i++)
        ok = schema_read_dump(source->paths[i], selection, out, err);
    if (ok)
        schema_list_tables(out, selection);
    return ok;
}
