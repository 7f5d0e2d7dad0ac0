/* Expressions are not taken apart: it is enough to find where each ends, and what it names. */
#include "mysql/ddl/parse/parser.h"

#include "base/buf.h"
#include "sql/expression.h"

/* "s.nextval" or "db.s.nextval", as ORACLE mode allows. */
static bool at_oracle_sequence(const struct parser *parser)
{
    struct lexer ahead = parser->lexer;
    for (int names = 0; names < 2 && lexer_at_name(&ahead); names++) {
        lexer_next(&ahead);
        if (lexer_at(&ahead, ". NEXTVAL|. CURRVAL"))
            return true;
        if (!lexer_accept(&ahead, "."))
            break;
    }
    return false;
}

static bool parse_sequence_use(struct parser *parser)
{
    if (parser_accept(parser, "NEXT VALUE FOR|PREVIOUS VALUE FOR") ||
        (parser_in_mode(parser, SQL_MODE_ORACLE) && at_oracle_sequence(parser))) {
        parser_table(parser, MENTION_READ);
        return true;
    }
    if (!parser_accept(parser, "NEXTVAL (|LASTVAL (|SETVAL ("))
        return false;
    parser_table(parser, MENTION_READ);
    while (!parser_at_end(parser) && !parser_at(parser, ")")) /* SETVAL's constants. */
        lexer_next(&parser->lexer);
    parser_expect(parser, ")");
    return true;
}

void parse_expression_step(struct parser *parser)
{
    struct collation_choice unused = {0};
    if (parser_at(parser, "COLLATE"))
        parse_collation_choice(parser, &unused);
    else if (!parser->context->mariadb || !parse_sequence_use(parser))
        lexer_next(&parser->lexer);
}

const char *parse_text_since(struct parser *parser, const struct lexer *start)
{
    return parser->failed ? "" : expression_between(start, &parser->lexer, parser->arena);
}

const char *parse_parenthesized(struct parser *parser)
{
    struct lexer inside = parser->lexer;
    if (!lexer_accept(&inside, "("))
        parser_fail(parser, "(");
    parser_skip(parser);
    if (parser->failed)
        return "";
    struct lexer before_closing = parser->lexer;
    before_closing.consumed--;
    return expression_between(&inside, &before_closing, parser->arena);
}

static bool at_literal(const struct parser *parser)
{
    enum token_kind kind = parser->lexer.token.kind;
    return kind == TOKEN_STRING || kind == TOKEN_HEX || kind == TOKEN_BITS;
}

/* From after CASE or "{" to after the matching END or "}". */
static void skip_block(struct parser *parser, const char *opening, const char *closing)
{
    for (size_t depth = 1; depth && !parser->failed;) {
        if (parser_accept(parser, opening))
            depth++;
        else if (parser_accept(parser, closing))
            depth--;
        else
            parser_skip(parser);
    }
}

/* A literal, a variable, a column, a call or anything in parentheses. */
static void skip_operand(struct parser *parser)
{
    while (parser_accept(parser, "+|-|~|!|@"))
        continue;
    if (parser_accept(parser, "CASE")) {
        skip_block(parser, "CASE", "END");
    } else if (parser_accept(parser, "{")) {
        skip_block(parser, "{", "}");
    } else if (parser_at(parser, ",|)")) {
        parser_fail(parser, "a value");
    } else {
        bool is_name = lexer_at_name(&parser->lexer);
        parser_skip(parser);
        while (is_name && parser_accept(parser, "."))
            parser_name(parser);
        if (is_name && parser_at(parser, "("))
            parser_skip(parser);
        while (at_literal(parser)) /* After a prefix such as DATE, or an earlier piece. */
            lexer_next(&parser->lexer);
    }
}

const char *parse_default(struct parser *parser)
{
    if (parser_accept(parser, "NULL|\\ N"))
        return NULL;
    struct lexer start = parser->lexer;
    skip_operand(parser);
    return parse_text_since(parser, &start);
}

struct label parse_string(struct parser *parser)
{
    if (parser->lexer.token.kind != TOKEN_STRING)
        parser_fail(parser, "a string");
    struct buf joined = {0};
    for (; parser->lexer.token.kind == TOKEN_STRING; lexer_next(&parser->lexer)) {
        size_t len;
        const char *piece = lexer_value(&parser->lexer, parser->arena, &len);
        buf_add(&joined, piece, len);
    }
    struct label string = {arena_copy(parser->arena, joined.data, joined.len), joined.len};
    buf_free(&joined);
    return string;
}
