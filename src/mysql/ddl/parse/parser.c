#include "mysql/ddl/parse/parser.h"

#include "base/number.h"
#include "model/name.h"
#include "sql/statement_text.h"

enum {
    MAX_ACTIONS = 4 * TABLE_MAX_COLUMNS,
    MAX_INDEXES = 1024, /* Each is compared with every other. No server takes more than 128. */
    MAX_LISTED_NAMES = 8192,
    QUOTED_BYTES = 40,
};

struct parser parser_over(struct statement *statement, struct error *err)
{
    const struct statement_context *context = &statement->context;
    return (struct parser){.lexer = statement_lexer(statement),
                           .context = context,
                           .statement = statement,
                           .arena = &statement->arena,
                           .tree = arena_zalloc(&statement->arena, sizeof(struct tree)),
                           .err = err};
}

static void stop(struct parser *parser)
{
    parser->failed = true;
    parser->lexer.token = (struct token){TOKEN_END, parser->lexer.end, 0};
}

void parser_fail(struct parser *parser, const char *expected)
{
    if (parser->failed)
        return;
    const char *at = parser->lexer.token.text;
    size_t left = (size_t)(parser->lexer.end - at);
    size_t shown = size_min(left, QUOTED_BYTES);
    while (shown && shown < left && (at[shown] & 0xc0) == 0x80) /* Whole characters only. */
        shown--;
    if (left)
        error_format(parser->err, ERROR_UNSUPPORTED, "expected %s at byte %zu, near \"%.*s\"",
                     expected, (size_t)(at - parser->statement->sql), (int)shown, at);
    else
        error_format(parser->err, ERROR_UNSUPPORTED, "expected %s, but the statement ends",
                     expected);
    stop(parser);
}

void parser_exceed(struct parser *parser, const char *what, size_t limit)
{
    if (!parser->failed)
        error_format(parser->err, ERROR_UNSUPPORTED, "the statement passes the limit of %zu %s",
                     limit, what);
    stop(parser);
}

void parser_expect(struct parser *parser, const char *phrases)
{
    if (!parser_accept(parser, phrases))
        parser_fail(parser, phrases);
}

void parser_finish(struct parser *parser)
{
    while (parser_accept(parser, ";"))
        continue;
    if (parser->lexer.token.kind != TOKEN_END)
        parser_fail(parser, "the end of the statement");
}

void parser_skip(struct parser *parser)
{
    size_t depth = 0;
    do {
        enum token_kind kind = parser->lexer.token.kind;
        if (kind == TOKEN_END || kind == TOKEN_BROKEN) {
            parser_fail(parser, kind == TOKEN_BROKEN ? "a closed quote or comment"
                                : depth              ? ")"
                                                     : "a value");
            return;
        }
        if (parser_accept(parser, "(")) {
            if (++depth > PARSER_MAX_NESTING)
                parser_exceed(parser, "levels of nesting", PARSER_MAX_NESTING);
        } else if (depth && parser_accept(parser, ")")) {
            depth--;
        } else {
            parse_expression_step(parser);
        }
    } while (depth);
}

uint32_t parser_number(struct parser *parser)
{
    const struct token *token = &parser->lexer.token;
    /* The server takes VARCHAR(10.5) for VARCHAR(10). */
    const char *point = memchr(token->text, '.', token->len);
    size_t len = point ? (size_t)(point - token->text) : token->len;
    uint64_t value = 0;
    if (token->kind != TOKEN_NUMBER || !number_parse_u64(token->text, len, &value) ||
        value > UINT32_MAX) {
        parser_fail(parser, "a number");
        return 0;
    }
    lexer_next(&parser->lexer);
    return (uint32_t)value;
}

static const char *take_value(struct parser *parser)
{
    const char *value = lexer_value(&parser->lexer, parser->arena, NULL);
    lexer_next(&parser->lexer);
    return value;
}

const char *parser_name(struct parser *parser)
{
    if (!lexer_at_name(&parser->lexer))
        parser_fail(parser, "a name");
    return take_value(parser);
}

const char *parser_name_or_string(struct parser *parser)
{
    return parser->lexer.token.kind == TOKEN_STRING ? take_value(parser) : parser_name(parser);
}

void parser_name_list(struct parser *parser, const char ***names, size_t *count)
{
    parser_expect(parser, "(");
    do {
        *ARENA_PUSH(parser->arena, *names, *count) = parser_name(parser);
        if (parser_at(parser, "(")) /* A key's prefix and order, where the server ignores them. */
            parser_skip(parser);
        parser_accept(parser, "ASC|DESC");
        if (*count > MAX_LISTED_NAMES)
            parser_exceed(parser, "names in a list", MAX_LISTED_NAMES);
    } while (parser_accept(parser, ","));
    parser_expect(parser, ")");
}

const char *parser_stored_name(struct parser *parser, const char *name)
{
    return parser->context->lower_case_names ? name_lower(name, parser->arena) : name;
}

void parser_mention(struct parser *parser, enum mention_role role, const char *start,
                    struct table_name name)
{
    struct statement *statement = parser->statement;
    if (parser->failed)
        return;
    *ARENA_PUSH(parser->arena, statement->mentions, statement->mention_count) =
        (struct mention){.role = role,
                         .start = (size_t)(start - statement->sql),
                         .end = (size_t)(parser->lexer.consumed - statement->sql),
                         .db = name.db,
                         .name = name.name};
}

struct table_name parser_table_in(struct parser *parser, enum mention_role role, const char *db)
{
    const char *start = parser->lexer.token.text;
    parser_accept(parser, "."); /* ".t" is in the default database. */
    const char *name = parser_name(parser);
    const char *not_a_table = role == MENTION_READ ? ". *|. NEXTVAL|. CURRVAL" : ". *";
    if (!parser_at(parser, not_a_table) && parser_accept(parser, ".")) {
        db = name;
        name = parser_name(parser);
    }
    if (!db || !*db) {
        if (!parser->failed)
            error_format(parser->err, ERROR_UNSUPPORTED,
                         "table %s is named without a database, and there is no default", name);
        stop(parser);
        db = "";
    }
    struct table_name table = {parser_stored_name(parser, db), parser_stored_name(parser, name)};
    parser_mention(parser, role, start, table);
    return table;
}

struct table_name parser_table(struct parser *parser, enum mention_role role)
{
    return parser_table_in(parser, role, parser->context->db);
}

void parser_subject(struct parser *parser, enum mention_role role)
{
    struct table_name name = parser_table(parser, role);
    *ARENA_PUSH(parser->arena, parser->tree->names, parser->tree->name_count) = name;
}

struct action *parser_add_action(struct parser *parser, enum action_kind kind, bool conditional)
{
    struct tree *tree = parser->tree;
    if (tree->action_count >= MAX_ACTIONS)
        parser_exceed(parser, "clauses", MAX_ACTIONS);
    if (kind == ACTION_ADD_INDEX && ++parser->index_count > MAX_INDEXES)
        parser_exceed(parser, "indexes", MAX_INDEXES);
    struct action *action = ARENA_PUSH(parser->arena, tree->actions, tree->action_count);
    action->kind = kind;
    action->conditional = conditional;
    return action;
}
