/* Operators, by MySQL's precedence. */
#include "sql/query_reader.h"

#include <string.h>

enum level {
    LEVEL_OR,
    LEVEL_XOR,
    LEVEL_AND,
    LEVEL_NOT,
    LEVEL_COMPARE,
    LEVEL_BIT_OR,
    LEVEL_BIT_AND,
    LEVEL_SHIFT,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_BIT_XOR,
    LEVEL_UNARY,
};

/* Where one spelling begins another, the longer comes first. */
static const struct infix {
    const char *spelling;
    enum level level;
    const char *name; /* NULL if it is the spelling. */
} infixes[] = {
    {"OR", LEVEL_OR},         {"||", LEVEL_OR, "OR"},
    {"XOR", LEVEL_XOR},       {"AND", LEVEL_AND},
    {"&&", LEVEL_AND, "AND"}, {"<<", LEVEL_SHIFT},
    {">>", LEVEL_SHIFT},      {"<=>", LEVEL_COMPARE},
    {"<=", LEVEL_COMPARE},    {">=", LEVEL_COMPARE},
    {"<>", LEVEL_COMPARE},    {"!=", LEVEL_COMPARE, "<>"},
    {"=", LEVEL_COMPARE},     {"<", LEVEL_COMPARE},
    {">", LEVEL_COMPARE},     {"|", LEVEL_BIT_OR},
    {"&", LEVEL_BIT_AND},     {"+", LEVEL_SUM},
    {"-", LEVEL_SUM},         {"*", LEVEL_PRODUCT},
    {"/", LEVEL_PRODUCT},     {"%", LEVEL_PRODUCT, "MOD"},
    {"MOD", LEVEL_PRODUCT},   {"DIV", LEVEL_PRODUCT},
    {"^", LEVEL_BIT_XOR},
};

static struct node *read_level(struct query_reader *reader, enum level level);

/* The lexer gives symbols one character at a time. */
static bool accept_spelling(struct lexer *lexer, const char *spelling)
{
    size_t len = strlen(spelling);
    if (lexer->token.kind != TOKEN_SYMBOL)
        return spelling[0] != '|' && lexer_accept(lexer, spelling);
    if (strncmp(lexer->token.text, spelling, len) != 0)
        return false;
    while (len--)
        lexer_next(lexer);
    return true;
}

static const struct infix *accept_infix(struct query_reader *reader, enum level lowest)
{
    for (const struct infix *infix = infixes; infix < infixes + COUNT_OF(infixes); infix++) {
        struct lexer ahead = reader->lexer;
        if (!accept_spelling(&ahead, infix->spelling))
            continue;
        if (infix->level < lowest)
            return NULL;
        reader->lexer = ahead;
        return infix;
    }
    return NULL;
}

static struct node *read_suffixes(struct query_reader *reader, struct node *node)
{
    for (;;) {
        if (query_accept(reader, "COLLATE")) {
            node = query_add(reader, query_node(reader, NODE_COLLATE, query_name(reader)), node);
        } else if (accept_spelling(&reader->lexer, "->")) {
            bool unquotes = query_accept(reader, ">");
            node = query_call(reader, "JSON_EXTRACT", node, query_read_operand(reader));
            node = unquotes ? query_call(reader, "JSON_UNQUOTE", node, NULL) : node;
        } else {
            return node;
        }
    }
}

static struct node *read_unary(struct query_reader *reader, enum level level)
{
    if (level <= LEVEL_NOT && query_accept(reader, "NOT"))
        return query_call(reader, "NOT", read_level(reader, LEVEL_NOT), NULL);
    if (query_accept(reader, "+"))
        return read_level(reader, LEVEL_UNARY);
    if (query_accept(reader, "BINARY"))
        return query_add(reader, query_node(reader, NODE_CAST, "BINARY"),
                         read_level(reader, LEVEL_UNARY));
    const char *name = query_accept(reader, "-")   ? "NEGATE"
                       : query_accept(reader, "~") ? "~"
                       : query_accept(reader, "!") ? "NOT"
                                                   : NULL;
    if (name)
        return query_call(reader, name, read_level(reader, LEVEL_UNARY), NULL);
    return read_suffixes(reader, query_read_operand(reader));
}

/* What may follow NOT: IN, BETWEEN, LIKE and REGEXP. NULL if the reader is at none. */
static struct node *read_test(struct query_reader *reader, struct node *left)
{
    struct node *node = NULL;
    if (query_accept(reader, "IN (")) {
        node = query_call(reader, "IN", left, NULL);
        query_read_list(reader, node);
    } else if (query_accept(reader, "BETWEEN")) {
        node = query_call(reader, "BETWEEN", left, query_read_arithmetic(reader));
        query_expect(reader, "AND");
        query_add(reader, node, query_read_arithmetic(reader));
    } else if (query_accept(reader, "LIKE")) {
        node = query_call(reader, "LIKE", left, query_read_arithmetic(reader));
        if (query_accept(reader, "ESCAPE"))
            query_add(reader, node, query_read_operand(reader));
    } else if (query_accept(reader, "REGEXP|RLIKE")) {
        node = query_call(reader, "REGEXP_LIKE", left, query_read_arithmetic(reader));
    }
    return node;
}

static struct node *read_predicate(struct query_reader *reader, struct node *left)
{
    bool negated = query_at(reader, "IS NOT|NOT IN|NOT BETWEEN|NOT LIKE|NOT REGEXP|NOT RLIKE");
    struct node *node;
    if (query_accept(reader, "IS NOT|IS")) {
        const char *name = query_at(reader, "TRUE")    ? "IS TRUE"
                           : query_at(reader, "FALSE") ? "IS FALSE"
                                                       : "IS NULL";
        query_expect(reader, "TRUE|FALSE|NULL|UNKNOWN");
        node = query_call(reader, name, left, NULL);
    } else {
        if (negated)
            query_expect(reader, "NOT");
        node = read_test(reader, left);
    }
    return node && negated ? query_call(reader, "NOT", node, NULL) : node;
}

static struct node *read_infix(struct query_reader *reader, const struct infix *infix,
                               struct node *left)
{
    const char *name = infix->name ? infix->name : infix->spelling;
    struct node *right = read_level(reader, infix->level + 1);
    /* A long chain stays flat. */
    if ((infix->level == LEVEL_OR || infix->level == LEVEL_AND) && node_is_call(left, name))
        return query_add(reader, left, right);
    return query_call(reader, name, left, right);
}

static struct node *read_level(struct query_reader *reader, enum level level)
{
    query_descend(reader);
    struct node *node = read_unary(reader, level);
    for (struct node *longer = node; longer;) {
        node = longer;
        const struct infix *infix = accept_infix(reader, level);
        longer = infix                    ? read_infix(reader, infix, node)
                 : level <= LEVEL_COMPARE ? read_predicate(reader, node)
                                          : NULL;
    }
    reader->depth--;
    return node;
}

struct node *query_read_expression(struct query_reader *reader)
{
    return read_level(reader, LEVEL_OR);
}

struct node *query_read_arithmetic(struct query_reader *reader)
{
    return read_level(reader, LEVEL_BIT_OR);
}
