#include "mysql/schema/convert.h"

#include "model/name.h"
#include "mysql/ddl/ddl.h"
#include "mysql/dialect/adapt.h"
#include "mysql/dialect/client.h"
#include "mysql/dialect/quote.h"
#include "mysql/dialect/rewrite.h"
#include "mysql/schema/read.h"
#include "sql/lexer.h"

struct converter {
    const struct convert_target *target;
    struct platform platform;
    struct renamer renamer;
    struct conversion *out;
    struct map views; /* Those that have been converted, by the source's name. */
};

/* The fates of one table and its members. */
struct fate_range {
    size_t start, end;
};

static struct name rename_mention(void *self, const struct mention *mention)
{
    return convert_rename(((struct converter *)self)->target,
                          (struct name){mention->db, mention->name});
}

static const char *take(struct conversion *out, struct buf *text)
{
    const char *kept = arena_copy(&out->arena, text->data, text->len);
    buf_free(text);
    return kept;
}

static void add_databases(struct converter *converter, const struct catalog *catalog)
{
    struct conversion *out = converter->out;
    struct map made = {0};
    for (size_t i = 0; i < catalog->databases.count; i++) {
        const char *collation = catalog->databases.entries[i].value;
        struct name name =
            convert_rename(converter->target, (struct name){catalog->databases.entries[i].key});
        if (collation && !map_get(&made, name.db, strlen(name.db)))
            *map_slot(&made, name.db, strlen(name.db)) = (void *)collation;
    }
    const struct table *table;
    for (size_t at = 0; (table = catalog_next(converter->target->tables, &at));) {
        if (!map_get(&made, table->db, strlen(table->db)))
            *map_slot(&made, table->db, strlen(table->db)) = (void *)table->collation;
    }
    for (size_t i = 0; i < made.count; i++) {
        const char *db = made.entries[i].key, *collation = made.entries[i].value;
        const char *object = conversion_begin(out, "database", (struct name){db}, NULL);
        const char *stand_in =
            collation ? platform_collation(&converter->platform, collation, &out->arena) : NULL;
        if (stand_in != collation)
            conversion_note(out, FIDELITY_CHANGED, "its default collation %s becomes %s", collation,
                            stand_in);
        struct buf sql = {0};
        rewrite_put_database_for(&converter->platform, &sql, db, collation, false);
        conversion_add_step(out, STEP_TABLE, object, "%s", take(out, &sql))->settings =
            "SET NAMES utf8mb4;\n";
    }
    map_free(&made);
}

static void add_step(struct converter *converter, enum step_phase phase, const char *object,
                     const struct statement *statement)
{
    struct buf sql = {0}, settings = {0};
    rewrite_put_settings(&converter->platform, &settings, statement);
    if (phase == STEP_TABLE) {
        buf_str(&settings, "SET foreign_key_checks=0;\n");
    } else {
        buf_str(&settings, "USE ");
        quote_name(&settings,
                   convert_rename(converter->target, (struct name){statement->context.db}));
        buf_str(&settings, ";\n");
    }
    rewrite_put_body(&converter->platform, &sql, statement, &converter->renamer);
    struct ddl_step *step =
        conversion_add_step(converter->out, phase, object, "%s", take(converter->out, &sql));
    step->settings = take(converter->out, &settings);
}

static void add_notes(struct conversion *out, struct fate_range range,
                      const struct adaptation *adaptation)
{
    size_t prefix = strlen(out->fates[range.start].object) + 1;
    for (size_t i = 0; i < adaptation->note_count; i++) {
        const struct adapt_note *note = &adaptation->notes[i];
        struct fate *fate = &out->fates[range.start];
        for (size_t at = range.start + 1; note->member && at < range.end; at++) {
            const struct fate *own = &out->fates[at];
            if (strcmp(own->kind, note->kind) == 0 &&
                name_equal(own->object + prefix, note->member))
                fate = &out->fates[at];
        }
        bool is_stray =
            note->kind && fate == &out->fates[range.start]; /* It has no name in the text. */
        conversion_note_on(out, fate, is_stray ? FIDELITY_CHANGED : note->fidelity,
                           is_stray ? arena_printf(&out->arena, "for its %s with no name, %s",
                                                   note->kind, note->text)
                                    : note->text);
    }
}

static struct fate_range begin_table(struct converter *converter, const struct table *table)
{
    struct conversion *out = converter->out;
    struct name name = convert_rename(converter->target, (struct name){table->db, table->name});
    size_t start = out->fate_count;
    conversion_begin(out, "table", name, NULL);
    if (table->sequence && converter->platform.flavour != FLAVOUR_MARIADB)
        conversion_note(out, FIDELITY_CHANGED, "a sequence becomes a table that holds its state");
    for (size_t i = 0; i < table->column_count; i++)
        conversion_begin(out, "column", name, table->columns[i].name);
    for (size_t i = 0; i < table->index_count; i++)
        conversion_begin(out, table->indexes[i].kind == INDEX_PRIMARY ? "primary key" : "index",
                         name, table->indexes[i].name);
    for (size_t i = 0; i < table->check_count; i++)
        conversion_begin(out, "check", name, table->checks[i].name);
    for (size_t i = 0; i < table->foreign_key_count; i++)
        conversion_begin(out, "foreign key", name, table->foreign_keys[i].name);
    if (table->partitioning)
        conversion_begin(out, "partitioning", name, NULL);
    return (struct fate_range){start, out->fate_count};
}

/* Statements keep their order, since one table's may need what another's did. */
static void add_tables(struct converter *converter, const struct definitions *definitions)
{
    struct conversion *out = converter->out;
    struct map ranges = {0};
    for (size_t i = 0; i < definitions->count; i++) {
        const struct table *table = definitions->items[i].table;
        if (!table)
            continue;
        struct fate_range range = begin_table(converter, table);
        *map_slot(&ranges, &table->id, sizeof table->id) =
            arena_copy(&out->arena, &range, sizeof range);
    }
    for (size_t i = 0; i < definitions->history_count; i++) {
        const struct statement *statement = definitions->history[i];
        const struct table *table = statement->change_count ? statement->changes[0].after : NULL;
        if (statement->kind == STATEMENT_CREATE_TABLE && statement->change_count)
            table = statement->changes[statement->change_count - 1].after;
        const struct fate_range *range =
            table ? map_get(&ranges, &table->id, sizeof table->id) : NULL;
        if (!range)
            continue;
        struct adaptation adaptation = {&converter->platform, &converter->renamer, true};
        const struct statement *adapted = adapt(&adaptation, statement);
        const char *engine = rewrite_replaced_engine(statement);
        add_notes(out, *range, &adaptation);
        if (engine)
            conversion_note_on(
                out, &out->fates[range->start], FIDELITY_CHANGED,
                arena_printf(&out->arena, "%s becomes InnoDB, which can roll back", engine));
        if (adapted)
            add_step(converter, STEP_TABLE, out->fates[range->start].object, adapted);
        adaptation_free(&adaptation);
    }
    map_free(&ranges);
}

/* Rebuilds what comes before the name, which a dump splits among comments, without the definer. */
static struct statement *without_definer(const struct statement *statement, bool *had_definer)
{
    struct lexer lexer = statement_body_lexer(statement);
    struct buf text = {0};
    buf_str(&text, "CREATE");
    bool in_definer = false;
    for (lexer_next(&lexer); lexer.token.kind != TOKEN_END; lexer_next(&lexer)) {
        bool is_last = lexer_at(&lexer, "VIEW|TRIGGER|PROCEDURE|FUNCTION|EVENT|PACKAGE|LIBRARY");
        in_definer = !is_last && (lexer_at(&lexer, "DEFINER =") ||
                                  (in_definer && !lexer_at(&lexer, "SQL|AGGREGATE")));
        *had_definer |= in_definer;
        if (!in_definer)
            buf_printf(&text, "%s%.*s", lexer.token.text == lexer.consumed ? "" : " ",
                       (int)lexer.token.len, lexer.token.text);
        if (is_last)
            break;
    }
    /* The body stays as it is, comments and all, but for the end of a comment around it. */
    const char *copied = lexer.token.text + lexer.token.len;
    for (bool inside = lexer.in_versioned_comment; inside && lexer.token.kind != TOKEN_END;) {
        lexer_next(&lexer);
        size_t gap = (size_t)(lexer.token.text - lexer.consumed);
        const char *close = memmem(lexer.consumed, gap, "*/", 2);
        inside = lexer.in_versioned_comment && !(close && memmem(lexer.consumed, gap, "/*!", 3));
        if (!inside && close) {
            buf_add(&text, copied, (size_t)(lexer.consumed - copied));
            buf_str(&text, lexer.token.kind == TOKEN_END ? "" : " ");
            copied = lexer.token.text;
            inside = lexer.in_versioned_comment;
        }
    }
    buf_add(&text, copied, (size_t)(statement->sql + statement->body_len - copied));
    struct statement *plain = statement_new(text.data, text.len, &statement->context);
    buf_free(&text);
    struct error ignored;
    ddl_parse(plain, &ignored);
    return plain;
}

static const char *missing_source(const struct converter *converter,
                                  const struct definitions *definitions,
                                  const struct statement *view)
{
    for (size_t i = 0; i < view->mention_count; i++) {
        const struct mention *mention = &view->mentions[i];
        /* Before a column's name, it may be an alias. */
        if (mention->role != MENTION_READ || !mention->name || view->sql[mention->end] == '.')
            continue;
        struct name name =
            convert_rename(converter->target, (struct name){mention->db, mention->name});
        bool is_ours = catalog_database_collation(&definitions->catalog, mention->db) != NULL;
        if (is_ours && !catalog_find(converter->target->tables, name.db, name.name) &&
            !map_get_named(&converter->views, mention->db, mention->name))
            return arena_printf(&converter->out->arena, "it reads %s.%s, which is not converted",
                                name.db, name.name);
    }
    return NULL;
}

static void note_program(struct converter *converter, const struct definition *definition,
                         struct name name)
{
    struct conversion *out = converter->out;
    const struct platform *platform = &converter->platform;
    const struct statement *statement = definition->statement;
    bool mariadb = statement->context.mariadb;
    bool crosses = platform->flavour != (mariadb ? FLAVOUR_MARIADB : FLAVOUR_MYSQL);
    if ((definition->kind == DEFINITION_EVENT && !platform_has(platform, ABILITY_EVENTS)) ||
        (definition->kind == DEFINITION_PACKAGE && crosses))
        conversion_note(out, FIDELITY_NOT_CONVERTED, "%s has no %ss", platform->product,
                        definition_kind_name(definition->kind));
    if (mariadb && crosses && statement->context.sql_mode & SQL_MODE_ORACLE)
        conversion_note(out, FIDELITY_NOT_CONVERTED, "it is written for sql_mode=ORACLE");
    if (crosses || platform->version / 100 < statement->context.version / 100)
        conversion_note(out, FIDELITY_CHANGED, "its body is as it was, and may use what %s lacks",
                        platform->product);
    if (strcmp(name.db, definition->name.db) != 0 && strstr(statement->sql, definition->name.db))
        conversion_note(out, FIDELITY_CHANGED, "names in its body are not renamed");
    if (definition->kind >= DEFINITION_TRIGGER)
        conversion_note(out, FIDELITY_CHANGED, "it is created at cut-over");
}

/* For the step that was added last. */
static void add_undo(struct conversion *out, const char *word, struct name name)
{
    struct buf sql = {0};
    buf_printf(&sql, "DROP %s IF EXISTS ", word);
    quote_name(&sql, name);
    out->steps[out->step_count - 1].undo = take(out, &sql);
}

static void add_sequence(struct converter *converter, const struct sequence *sequence,
                         struct name name, const char *object)
{
    struct conversion *out = converter->out;
    struct buf sql = {0};
    buf_str(&sql, "CREATE SEQUENCE ");
    quote_name(&sql, name);
    if (converter->platform.flavour == FLAVOUR_MYSQL)
        conversion_note(out, FIDELITY_NOT_CONVERTED, "MySQL has no sequences");
    else if (!sequence_put_options(&sql, sequence))
        conversion_note(out, FIDELITY_NOT_CONVERTED, "its numbers need more than 64 bits");
    else
        conversion_add_step(out, STEP_VIEW, object, "%s", buf_text(&sql));
    if (out->fates[out->fate_count - 1].fidelity != FIDELITY_NOT_CONVERTED)
        add_undo(out, "SEQUENCE", name);
    buf_free(&sql);
}

static void add_object(struct converter *converter, const struct definitions *definitions,
                       const struct definition *definition)
{
    struct conversion *out = converter->out;
    struct name name = definition_target_name(converter->target, definition);
    const char *object = conversion_begin(out, definition_kind_name(definition->kind), name, NULL);
    bool is_view = definition->kind == DEFINITION_VIEW, had_definer = false;
    const char *problem = definition->problem;
    if (!problem && is_view)
        problem = missing_source(converter, definitions, definition->statement);
    if (problem) {
        conversion_note(out, FIDELITY_NOT_CONVERTED, "%s", problem);
        return;
    }
    if (definition->kind == DEFINITION_SEQUENCE) {
        add_sequence(converter, &definition->sequence, name, object);
        return;
    }
    struct statement *plain = without_definer(definition->statement, &had_definer);
    struct adaptation adaptation = {&converter->platform, &converter->renamer, true};
    const struct statement *adapted = adapt(&adaptation, plain);
    add_notes(out, (struct fate_range){out->fate_count - 1, out->fate_count}, &adaptation);
    if (!is_view)
        note_program(converter, definition, name);
    if (had_definer && !definition->view.as_invoker)
        conversion_note(out, FIDELITY_CHANGED,
                        "it runs with the rights of the account that creates it");
    if (adapted && out->fates[out->fate_count - 1].fidelity != FIDELITY_NOT_CONVERTED) {
        add_step(converter, definition->kind >= DEFINITION_TRIGGER ? STEP_CUTOVER : STEP_VIEW,
                 object, adapted);
        if (definition->kind == DEFINITION_TRIGGER)
            add_undo(out, "TRIGGER", name);
        if (is_view)
            *map_slot_named(&converter->views, definition->name.db, definition->name.name) =
                converter;
    }
    adaptation_free(&adaptation);
    statement_free(plain);
}

static bool convert(const struct convert_target *target, const struct definitions *definitions,
                    struct conversion *out, struct error *err)
{
    (void)err;
    static const char *const titles[] = {"MySQL", "MariaDB", "OceanBase"};
    struct converter converter = {
        target, {.version = target->version, .collations = target->collations}, .out = out};
    struct platform *platform = &converter.platform;
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        platform->flavour =
            name_equal(target->dialect, titles[i]) ? (enum flavour)i : platform->flavour;
    platform->product = arena_printf(&out->arena, "%s %u.%u", titles[platform->flavour],
                                     target->version / 10000, target->version / 100 % 100);
    converter.renamer = (struct renamer){rename_mention, &converter, target->rules};
    add_databases(&converter, &definitions->catalog);
    add_tables(&converter, definitions);
    for (size_t i = 0; i < definitions->count; i++) {
        if (definitions->items[i].kind != DEFINITION_TABLE)
            add_object(&converter, definitions, &definitions->items[i]);
    }
    map_free(&converter.views);
    return true;
}

static bool list_collations(void *conn, struct map *out, struct error *err)
{
    return conn_list_collations(conn, out, err);
}

const struct schema_ops schema_of_mysql = {schema_read, list_collations, convert, client_put_step};
