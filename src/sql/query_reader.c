#include "sql/query_reader.h"

#include <ctype.h>
#include <string.h>

enum {
    SHOWN_BYTES = 40
};

static void stop(struct query_reader *reader, const char *problem)
{
    reader->problem = reader->problem ? reader->problem : problem;
    reader->lexer = lexer_over("", 0, (struct lexer_rules){0});
}

void query_fail(struct query_reader *reader)
{
    const char *at = reader->lexer.token.text;
    size_t len = strnlen(at, SHOWN_BYTES);
    while (len && (at[len] & 0xc0) == 0x80)
        len--;
    stop(reader, len ? arena_printf(reader->arena, "it is not understood from: %.*s", (int)len, at)
                     : "it ends too soon");
}

static void limit(struct query_reader *reader, unsigned depth)
{
    if (depth > QUERY_MAX_NESTING)
        stop(reader, "it passes the limit of 256 levels of nesting");
}

void query_descend(struct query_reader *reader)
{
    limit(reader, ++reader->depth);
}

void query_expect(struct query_reader *reader, const char *phrases)
{
    if (!query_accept(reader, phrases))
        query_fail(reader);
}

static char *take(struct query_reader *reader, bool suits)
{
    if (!suits)
        query_fail(reader);
    char *value = lexer_value(&reader->lexer, reader->arena, NULL);
    lexer_next(&reader->lexer);
    return value;
}

const char *query_name(struct query_reader *reader)
{
    return take(reader, lexer_at_name(&reader->lexer));
}

const char *query_keyword(struct query_reader *reader)
{
    char *word = take(reader, reader->lexer.token.kind == TOKEN_WORD);
    for (char *at = word; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    return word;
}

const char *query_digits(struct query_reader *reader)
{
    const struct token *token = &reader->lexer.token;
    return take(reader, token->len && strspn(token->text, "0123456789") == token->len);
}

struct node *query_node(struct query_reader *reader, enum node_kind kind, const char *text)
{
    struct node *node = arena_zalloc(reader->arena, sizeof *node);
    *node = (struct node){kind, text, strlen(text)};
    return node;
}

struct node *query_add(struct query_reader *reader, struct node *node, struct node *arg)
{
    *ARENA_PUSH(reader->arena, node->args.items, node->args.count) = arg;
    node->height = (unsigned)size_max(node->height, arg->height + 1);
    reader->tallest = (unsigned)size_max(reader->tallest, node->height);
    limit(reader, node->height);
    node->weight += arg->weight + 1;
    if (node->weight > QUERY_MAX_NODES)
        stop(reader, "it passes the limit of a million terms in an expression");
    return node;
}

struct node *query_call(struct query_reader *reader, const char *name, struct node *first,
                        struct node *second)
{
    struct node *node = query_add(reader, query_node(reader, NODE_CALL, name), first);
    return second ? query_add(reader, node, second) : node;
}

bool node_is_call(const struct node *node, const char *name)
{
    return node->kind == NODE_CALL && !node->qualifier && strcmp(node->text, name) == 0;
}

static struct query_reader reader_over(const char *text, struct arena *arena)
{
    return (struct query_reader){lexer_over(text, strlen(text), (struct lexer_rules){0}), arena};
}

static bool finish(struct query_reader *reader, const char **problem)
{
    if (reader->lexer.token.kind != TOKEN_END)
        query_fail(reader);
    *problem = reader->problem;
    return !reader->problem;
}

struct node *query_parse_expression(const char *text, struct arena *arena, const char **problem)
{
    struct query_reader reader = reader_over(text, arena);
    struct node *node = query_read_expression(&reader);
    return finish(&reader, problem) ? node : NULL;
}

struct select *query_parse_select(const char *text, struct arena *arena, const char **problem)
{
    struct query_reader reader = reader_over(text, arena);
    struct select *query = query_read_select(&reader);
    return finish(&reader, problem) ? query : NULL;
}
