/* A column's definition. Keys and checks that are written inside it become actions of their own. */
#include "mysql/ddl/parse/parser.h"

#include "sql/expression.h"

/* What the attributes say besides the column itself. The server acts on them after it. */
struct extras {
    bool primary, unique;
    bool conditional;
};

bool parse_engine_option(struct parser *parser)
{
    struct lexer ahead = parser->lexer;
    lexer_next(&ahead);
    if (!lexer_at_name(&parser->lexer) || !lexer_accept(&ahead, "="))
        return false;
    parser->lexer = ahead;
    parser_skip(parser);
    return true;
}

static void make_serial(struct column_def *def, struct extras *extras)
{
    def->column.nullable = false;
    def->column.auto_increment = true;
    extras->unique = true;
}

static void parse_generation(struct parser *parser, struct column *column)
{
    if (parser_accept(parser, "ROW START")) {
        column->generated = GENERATED_ROW_START;
    } else if (parser_accept(parser, "ROW END")) {
        column->generated = GENERATED_ROW_END;
    } else {
        column->generation = parse_parenthesized(parser);
        column->generated = GENERATED_VIRTUAL;
        column->auto_increment = false; /* After SERIAL. */
    }
}

static bool parse_value_attribute(struct parser *parser, struct column_def *def)
{
    struct column *column = &def->column;
    if (parser_accept(parser, "NOT NULL ENABLE|NOT NULL")) {
        column->nullable = false;
    } else if (parser_accept(parser, "DEFAULT")) {
        column->default_value = parse_default(parser);
    } else if (parser_accept(parser, "NULL")) {
        column->nullable = def->says_null = true;
    } else if (parser_accept(parser, "COMMENT")) {
        const char *comment = parse_string(parser).text;
        column->comment = *comment ? comment : NULL;
    } else if (parser_accept(parser, "AUTO_INCREMENT")) {
        column->auto_increment = true;
        /* The server prints NOT NULL wherever it holds, and NULL nowhere. */
        column->nullable &= parser->context->generated;
    } else if (parser_accept(parser, "ON UPDATE")) {
        column->on_update = parse_default(parser);
    } else if (parser_accept(parser, "GENERATED ALWAYS AS|AS")) {
        parse_generation(parser, column);
    } else if (column->generation && parser_accept(parser, "STORED|PERSISTENT")) {
        column->generated = GENERATED_STORED;
    } else if (parser_accept(parser, "INVISIBLE")) {
        column->invisible = true;
    } else if (parser_accept(parser, "VISIBLE")) {
        column->invisible = false;
    } else {
        return false;
    }
    return true;
}

/* Those that the catalogue does not keep for the column. */
static bool parse_storage_attribute(struct parser *parser)
{
    if (parser_accept(parser, "WITH SYSTEM VERSIONING")) {
        parser->tree->versioning = TOGGLE_ON;
    } else if (parser_accept(parser, "COLUMN_FORMAT|STORAGE|SRID|WITH COMPRESSION_DICTIONARY|"
                                     "ENGINE_ATTRIBUTE|SECONDARY_ENGINE_ATTRIBUTE")) {
        parser_accept(parser, "=");
        parser_skip(parser);
    } else {
        return parser_accept(parser, "VIRTUAL|NOT SECONDARY|WITHOUT SYSTEM VERSIONING|"
                                     "ENFORCED|NOT ENFORCED") ||
               parse_engine_option(parser);
    }
    return true;
}

static void parse_column_references(struct parser *parser, const char *column, const char *name,
                                    bool conditional)
{
    struct foreign_key_def *key = arena_zalloc(parser->arena, sizeof *key);
    key->name = name;
    *ARENA_PUSH(parser->arena, key->columns, key->column_count) = column;
    parse_references(parser, key);
    /* Earlier servers read the clause and ignore it. */
    if (parser->context->version >= (parser->context->mariadb ? 100500U : 90000U))
        parser_add_action(parser, ACTION_ADD_FOREIGN_KEY, conditional)->foreign_key = key;
}

static bool parse_constraint_attribute(struct parser *parser, struct column_def *def,
                                       bool conditional)
{
    const char *name = NULL;
    if (parser_accept(parser, "CONSTRAINT") && !parser_at(parser, "CHECK|REFERENCES"))
        name = parser_name(parser);
    if (parser_at(parser, "REFERENCES"))
        parse_column_references(parser, def->column.name, name, conditional);
    else if (!parser_accept(parser, "CHECK"))
        return false;
    else if (parser->context->mariadb)
        def->check = parse_parenthesized(parser);
    else
        parse_check(parser, name, false);
    return true;
}

static void add_key(struct parser *parser, enum index_kind kind, const char *column,
                    bool conditional)
{
    struct index_def *index = parse_add_index(parser, kind, conditional);
    ARENA_PUSH(parser->arena, index->parts, index->part_count)->column = column;
}

/* To MariaDB, JSON is a LONGTEXT with a check. */
static void lower_json(struct parser *parser, struct column_def *def)
{
    def->column.type =
        (struct type){TYPE_TEXT, FORM_LARGE, 4, .compressed = def->column.type.compressed};
    def->collation.charset = "utf8mb4";
    if (!def->collation.collation)
        def->collation.collation = "utf8mb4_bin";
    if (def->check || parser->context->version < 100403)
        return;
    struct buf text = {0};
    buf_str(&text, "json_valid(");
    expression_quote_name(def->column.name, &text);
    buf_char(&text, ')');
    def->check = arena_copy(parser->arena, text.data, text.len);
    buf_free(&text);
}

static void parse_attributes(struct parser *parser, struct column_def *def, struct extras *extras)
{
    while (!parser_at(parser, ",|)")) {
        if (parse_value_attribute(parser, def) || parse_type_attribute(parser, def))
            continue;
        if (parser_accept(parser, "PRIMARY KEY|KEY")) {
            extras->primary = true;
            def->column.nullable = false;
        } else if (parser_accept(parser, "UNIQUE KEY|UNIQUE")) {
            extras->unique = true;
        } else if (parser_accept(parser, "SERIAL DEFAULT VALUE")) {
            make_serial(def, extras);
        } else if (!parse_constraint_attribute(parser, def, extras->conditional) &&
                   !parse_storage_attribute(parser)) {
            break;
        }
    }
}

/* Moves the keys from `first_key` on before the column's other actions, as the server has them. */
static void put_keys_first(struct tree *tree, size_t column_at, size_t first_key)
{
    for (size_t to = column_at + 1; first_key < tree->action_count; to++, first_key++) {
        struct action key = tree->actions[first_key];
        memmove(&tree->actions[to + 1], &tree->actions[to], (first_key - to) * sizeof key);
        tree->actions[to] = key;
    }
}

void parse_column(struct parser *parser, const char *old_name, bool conditional)
{
    struct column_def *def = arena_zalloc(parser->arena, sizeof *def);
    size_t column_at = parser->tree->action_count;
    struct action *action =
        parser_add_action(parser, old_name ? ACTION_CHANGE_COLUMN : ACTION_ADD_COLUMN, conditional);
    action->name = old_name;
    action->column = def;

    struct extras extras = {.conditional = conditional};
    def->column.name = parse_column_name(parser);
    def->column.nullable = true;
    if (parser_accept(parser, "SERIAL")) {
        def->column.type = (struct type){TYPE_UINT, .size = 8};
        make_serial(def, &extras);
    } else {
        parse_type(parser, def);
    }
    parse_attributes(parser, def, &extras);
    if (parser_accept(parser, "AFTER"))
        def->after = parser_name(parser);
    else
        def->first = parser_accept(parser, "FIRST");
    parser->tree->rebuilds |= def->first || def->after; /* Even if its condition fails. */

    if (def->column.type.kind == TYPE_JSON && parser->context->mariadb)
        lower_json(parser, def);
    size_t first_key = parser->tree->action_count;
    if (extras.primary)
        add_key(parser, INDEX_PRIMARY, def->column.name, conditional);
    if (extras.unique && !(extras.primary && parser->context->mariadb))
        add_key(parser, INDEX_UNIQUE, def->column.name, conditional);
    put_keys_first(parser->tree, column_at, first_key);
}

const char *parse_column_name(struct parser *parser)
{
    parser_accept(parser, ".");
    const char *name = parser_name(parser);
    while (parser_accept(parser, "."))
        name = parser_name(parser);
    return name;
}
