/* A column's type, default, generation and attributes. */
#include "mysql/dialect/editor.h"

static const char clock_words[] = "CURRENT_TIMESTAMP|NOW|LOCALTIME|LOCALTIMESTAMP";

static const struct phrase_rule attributes[] = {
    {"INVISIBLE", ABILITY_INVISIBLE_COLUMNS, .note = "SELECT * shows it"},
    {"VISIBLE", ABILITY_INVISIBLE_COLUMNS, .note = ""},
    {"SRID", ABILITY_SRID, true, .note = "it accepts any SRID"},
    {"REF_SYSTEM_ID", ABILITY_OF_MARIADB, true},
    {"COMPRESSED =", ABILITY_OF_MARIADB, true},
    {"COMPRESSED", ABILITY_OF_MARIADB},
    {"PERSISTENT", ABILITY_OF_MARIADB, .replacement = "STORED", .note = ""},
    {"COLUMN_FORMAT|STORAGE", ABILITY_OF_MYSQL, true},
    {"ENGINE_ATTRIBUTE|SECONDARY_ENGINE_ATTRIBUTE", ABILITY_OF_MYSQL_8, true},
    {"NOT SECONDARY", ABILITY_OF_MYSQL_8, .note = ""},
    {"WITHOUT SYSTEM VERSIONING", ABILITY_OF_MARIADB, .note = ""},
};

static const struct phrase_rule history_attributes[] = {
    {"GENERATED ALWAYS AS ROW START|GENERATED ALWAYS AS ROW END|AS ROW START|AS ROW END",
     ABILITY_OF_MARIADB, .replacement = "NOT NULL DEFAULT CURRENT_TIMESTAMP(6)",
     .note = "it becomes a plain column"},
    {"WITH SYSTEM VERSIONING", ABILITY_OF_MARIADB, .note = ""},
};

void adapt_note_collation(struct editor *editor, const char *collation)
{
    const char *stand_in =
        collation ? platform_collation(editor->platform, collation, editor->arena) : NULL;
    if (stand_in == collation)
        return;
    editor_note(editor, FIDELITY_CHANGED,
                "%s has no collation %s; using %s, which may sort and match text differently",
                editor->platform->product, collation, stand_in);
    editor->adaptation->notes[editor->adaptation->note_count - 1].is_general = true;
}

/* NULL if the target has the type itself. */
static const char *nearest_type(const struct editor *editor, const struct type *type, size_t at)
{
    const struct platform *platform = editor->platform;
    if (type->kind == TYPE_UUID && !platform_has(platform, ABILITY_UUID_TYPE))
        return "char(36) CHARACTER SET utf8mb4";
    if (type->kind == TYPE_INET4 && !platform_has(platform, ABILITY_INET4_TYPE))
        return "varchar(15) CHARACTER SET utf8mb4";
    if (type->kind == TYPE_INET6 && !platform_has(platform, ABILITY_INET6_TYPE))
        return "varchar(45) CHARACTER SET utf8mb4";
    if (type->kind == TYPE_VECTOR && !platform_has(platform, ABILITY_VECTOR_TYPE))
        return "blob";
    /* What MariaDB calls JSON is text, whose spelling a real JSON column would not keep. */
    bool is_text = type->kind == TYPE_JSON ? !platform_has(platform, ABILITY_JSON_TYPE)
                                           : editor_match(editor, at, "JSON") != 0;
    if (is_text && platform->flavour != FLAVOUR_MARIADB)
        return "longtext CHARACTER SET utf8mb4 COLLATE utf8mb4_bin";
    return NULL;
}

const char *adapt_chosen_type(const struct adaptation *adaptation, const struct table *table,
                              const struct column *column)
{
    const struct renamer *renamer = adaptation->renamer;
    if (!renamer->types || !renamer->types->count)
        return NULL;
    struct name name = renamer->rename(
        renamer->context, &(struct mention){MENTION_SUBJECT, .db = table->db, .name = table->name});
    const struct type_rule *rule =
        type_rules_find(renamer->types, &(struct table){.db = name.db, .name = name.name}, column);
    return rule ? rule->target_type : NULL;
}

static size_t skip_type(const struct editor *editor, size_t at)
{
    at = editor_pass(editor, at + 1, "PRECISION|VARYING|VARCHAR|CHAR VARYING|CHAR|VARBINARY");
    at = editor_match(editor, at, "(") ? editor_skip(editor, at) : at;
    for (size_t next = at; next;) {
        at = next;
        next = editor_match(editor, at, "CHARACTER SET|CHARSET|COLLATE");
        next = next ? next + 1 : editor_match(editor, at, "UNSIGNED|SIGNED|ZEROFILL|BINARY");
    }
    return size_min(at, editor->count);
}

/* Gives where the attributes begin. */
static size_t adapt_type(struct editor *editor, struct range range, const struct column *column)
{
    const struct type *type = &column->type;
    struct range own = {range.start, size_min(skip_type(editor, range.start), range.end)};
    const char *chosen = adapt_chosen_type(editor->adaptation, editor->after, column),
               *nearest = nearest_type(editor, type, own.start);
    if (chosen || nearest) {
        editor_replace(editor, own, chosen ? chosen : nearest);
        editor_note(editor, FIDELITY_CHANGED, chosen ? "it is %s by --type" : "it becomes %s",
                    chosen ? chosen : nearest);
        return own.end;
    }
    if (type->kind == TYPE_JSON && editor->platform->flavour == FLAVOUR_MARIADB)
        editor_note(editor, FIDELITY_CHANGED, "MariaDB keeps JSON as text, with a check");
    adapt_note_collation(editor, type->collation);
    /* Another server would take a character set's own default. */
    if (type->collation && editor_find(editor, own, "CHARACTER SET|CHARSET") < own.end &&
        editor_find(editor, range, "COLLATE|BINARY") == range.end)
        editor_surround(editor, own, "",
                        arena_printf(editor->arena, " COLLATE %s", type->collation));
    return own.end;
}

static size_t skip_operand(const struct editor *editor, size_t at)
{
    at = editor_pass(editor, editor_pass(editor, at, "NEXT VALUE FOR"), "-|+");
    bool is_name = lexer_at_name(&editor->tokens[size_min(at, editor->count)].lexer);
    at = editor_skip(editor, at);
    while (is_name && editor_match(editor, at, "."))
        at = editor_skip(editor, at + 1);
    enum token_kind kind = editor->tokens[at].lexer.token.kind;
    if (is_name && (editor_match(editor, at, "(") || kind == TOKEN_STRING || kind == TOKEN_HEX))
        at = editor_skip(editor, at);
    return at;
}

static void adapt_default(struct editor *editor, size_t at, const struct type *type)
{
    struct range value = {at + 1, skip_operand(editor, at + 1)};
    bool enclosed = editor_match(editor, value.start, "(");
    bool is_time = type->kind == TYPE_DATETIME || type->kind == TYPE_TIMESTAMP;
    bool is_large =
        type->form == FORM_LARGE || (type->kind >= TYPE_JSON && type->kind <= TYPE_GEOMETRY);
    if (editor_match(editor, value.start, "NULL") ||
        (is_time && editor_match(editor, value.start, clock_words)))
        return;
    bool is_literal = !editor_match(editor, value.end - 1, ")") &&
                      editor->tokens[value.start].lexer.token.kind != TOKEN_NAME;
    if (is_literal && !is_large)
        return;
    const char *lack = adapt_expression(editor, value);
    if (!lack && !platform_has(editor->platform,
                               is_large ? ABILITY_LARGE_DEFAULTS : ABILITY_DEFAULT_EXPRESSIONS))
        lack = arena_printf(editor->arena, "%s has no defaults of that kind",
                            editor->platform->product);
    if (lack && editor->creates) {
        editor_replace(editor, (struct range){at, value.end}, "");
        editor_note(editor, FIDELITY_CHANGED, "its default is left out: %s", lack);
    } else if (!enclosed && editor->crosses && editor->platform->flavour != FLAVOUR_MARIADB) {
        editor_surround(editor, value, "(", ")");
    }
}

static void adapt_generation(struct editor *editor, struct range range, size_t at)
{
    size_t open = editor_pass(editor, at, "GENERATED ALWAYS AS|AS"),
           end = editor_skip(editor, open);
    const char *lack = adapt_expression(editor, (struct range){open, end});
    size_t not_null = editor_find(editor, range, "NOT NULL");
    if (lack && editor->creates) {
        editor_replace(
            editor, (struct range){at, editor_pass(editor, end, "VIRTUAL|STORED|PERSISTENT")}, "");
        editor_note(editor, FIDELITY_CHANGED,
                    "it becomes a plain column that gets the source's values: %s", lack);
    } else if (not_null < range.end && editor->platform->flavour == FLAVOUR_MARIADB) {
        editor_replace(editor, (struct range){not_null, not_null + 2}, "");
        editor_note(editor, FIDELITY_CHANGED, "MariaDB lets a generated column be NULL");
    }
}

static void adapt_check(struct editor *editor, size_t at)
{
    struct range check = {at, editor_skip(editor, at + 1)};
    const char *lack = adapt_expression(editor, check);
    if (!lack && !platform_has(editor->platform, ABILITY_CHECKS))
        lack = arena_printf(editor->arena, "%s has no checks", editor->platform->product);
    if (!lack)
        return;
    editor->kind = "check";
    editor_replace(editor, check, "");
    editor_note(editor, FIDELITY_NOT_CONVERTED, "%s", lack);
}

/* A CREATE TABLE names them in order, and a search for each would take the square of the time. */
static int find_column(struct editor *editor, const char *name)
{
    const struct table *table = editor->after;
    size_t next = editor->next_column;
    bool is_next = next < table->column_count && strcmp(table->columns[next].name, name) == 0;
    int number = is_next ? (int)next : table_find_column(table, name);
    editor->next_column = number < 0 ? next : (size_t)number + 1;
    return number;
}

void adapt_column(struct editor *editor, struct range range)
{
    int number = editor->after ? find_column(editor, editor_value(editor, range.start)) : -1;
    if (number < 0 || range.end < range.start + 2)
        return;
    const struct column *column = &editor->after->columns[number];
    editor->kind = "column";
    editor->member = column->name;
    range.start = adapt_type(editor, (struct range){range.start + 1, range.end}, column);
    editor_apply_rules(editor, range, attributes, COUNT_OF(attributes));
    if (editor->adaptation->for_script)
        editor_apply_rules(editor, range, history_attributes, COUNT_OF(history_attributes));
    size_t at = editor_find(editor, range, "DEFAULT");
    if (at + 1 < range.end && column->default_value)
        adapt_default(editor, at, &column->type);
    at = editor_find(editor, range, "GENERATED ALWAYS AS (|AS (");
    if (at < range.end)
        adapt_generation(editor, range, at);
    at = editor_find(editor, range, "CHECK (");
    if (at < range.end && editor->statement->context.mariadb)
        adapt_check(editor, at);
}
