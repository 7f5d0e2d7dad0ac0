/* SELECT and its clauses. */
#include "sql/query_reader.h"

#include <string.h>

/* The words that can follow a column or a table, and so are not its alias. */
static const char clause_words[] =
    "FROM|WHERE|GROUP|HAVING|WINDOW|ORDER|LIMIT|UNION|EXCEPT|INTERSECT|JOIN|INNER|CROSS|LEFT|RIGHT|"
    "NATURAL|STRAIGHT_JOIN|ON|USING|USE|FORCE|IGNORE|PARTITION|FOR|WITH|LOCK|INTO";

bool query_at_select(const struct query_reader *reader)
{
    struct lexer ahead = reader->lexer;
    size_t depth = 0;
    while (depth <= QUERY_MAX_NESTING && lexer_accept(&ahead, "("))
        depth++;
    if (!lexer_at(&ahead, "SELECT|WITH"))
        return false;
    /* "((SELECT 1) + 2)" is an expression, and "((SELECT 1) t JOIN u)" a join. */
    for (size_t lowest = depth; lowest && ahead.token.kind != TOKEN_END;) {
        depth += lexer_at(&ahead, "(");
        depth -= lexer_at(&ahead, ")");
        lexer_next(&ahead);
        if (depth < lowest && !lexer_at(&ahead, ")|UNION|EXCEPT|INTERSECT|ORDER|LIMIT"))
            return false;
        lowest = size_min(lowest, depth);
    }
    return true;
}

void query_read_order(struct query_reader *reader, struct ordering **order, size_t *count)
{
    for (bool more = query_accept(reader, "ORDER BY"); more; more = query_accept(reader, ",")) {
        struct node *value = query_read_expression(reader);
        *ARENA_PUSH(reader->arena, *order, *count) =
            (struct ordering){value, query_at(reader, "DESC")};
        query_accept(reader, "ASC|DESC");
    }
}

static void read_nodes(struct query_reader *reader, struct nodes *nodes)
{
    do {
        struct node *node = query_read_expression(reader);
        *ARENA_PUSH(reader->arena, nodes->items, nodes->count) = node;
        query_accept(reader, "ASC|DESC");
    } while (query_accept(reader, ","));
}

/* "(a, b)", if the reader is at a parenthesis. */
static void read_names(struct query_reader *reader, struct names *names)
{
    if (!query_accept(reader, "("))
        return;
    do
        *ARENA_PUSH(reader->arena, names->items, names->count) = query_name(reader);
    while (query_accept(reader, ","));
    query_expect(reader, ")");
}

struct window *query_read_window(struct query_reader *reader)
{
    struct window *window = arena_zalloc(reader->arena, sizeof *window);
    bool opened = query_accept(reader, "(");
    if (!opened || !query_at(reader, "PARTITION|ORDER|ROWS|RANGE|)"))
        window->base = query_name(reader);
    if (!opened)
        return window;
    if (query_accept(reader, "PARTITION BY"))
        read_nodes(reader, &window->partition);
    query_read_order(reader, &window->order, &window->order_count);
    for (int words = 0; words < 8 && !query_at(reader, ")"); words++) {
        bool is_word =
            query_at(reader, "ROWS|RANGE|BETWEEN|AND|UNBOUNDED|PRECEDING|FOLLOWING|CURRENT|ROW");
        window->frame = arena_printf(reader->arena, "%s %s", window->frame ? window->frame : "",
                                     is_word ? query_keyword(reader) : query_digits(reader));
    }
    window->frame = window->frame ? window->frame + 1 : NULL;
    query_expect(reader, ")");
    return window;
}

static const char *read_alias(struct query_reader *reader)
{
    bool said = query_accept(reader, "AS");
    if (reader->lexer.token.kind == TOKEN_STRING)
        return query_read_operand(reader)->text;
    if (said || (lexer_at_name(&reader->lexer) && !query_at(reader, clause_words)))
        return query_name(reader);
    return NULL;
}

static void skip_index_hints(struct query_reader *reader)
{
    while (query_accept(reader, "USE|FORCE|IGNORE")) {
        query_expect(reader, "INDEX|KEY");
        query_accept(reader, "FOR JOIN|FOR ORDER BY|FOR GROUP BY");
        if (!query_accept(reader, "( )"))
            read_names(reader, &(struct names){0});
    }
}

static struct relation *read_relations(struct query_reader *reader);

static struct relation *read_table(struct query_reader *reader)
{
    struct relation *relation = arena_zalloc(reader->arena, sizeof *relation);
    relation->lateral = query_accept(reader, "LATERAL");
    if (query_accept(reader, "(")) {
        if (!query_at_select(reader)) {
            relation = read_relations(reader);
            query_expect(reader, ")");
            return relation;
        }
        relation->kind = RELATION_QUERY;
        relation->query = query_read_select(reader);
        query_expect(reader, ")");
        query_accept(reader, "AS");
        relation->alias = query_name(reader);
        read_names(reader, &relation->columns);
        return relation;
    }
    relation->name = query_name(reader);
    if (query_accept(reader, ".")) {
        relation->db = relation->name;
        relation->name = query_name(reader);
    }
    relation->alias = read_alias(reader);
    skip_index_hints(reader);
    return relation;
}

static struct relation *join_to(struct query_reader *reader, struct relation *left)
{
    query_descend(reader);
    struct relation *join = arena_zalloc(reader->arena, sizeof *join);
    *join = (struct relation){RELATION_JOIN, .left = left};
    return join;
}

static struct relation *read_joins(struct query_reader *reader)
{
    struct relation *relation = read_table(reader);
    while (query_at(reader, "JOIN|INNER|CROSS|STRAIGHT_JOIN|LEFT|RIGHT|NATURAL")) {
        relation = join_to(reader, relation);
        relation->natural = query_accept(reader, "NATURAL");
        if (query_accept(reader, "LEFT"))
            relation->kind = RELATION_LEFT_JOIN;
        else if (query_accept(reader, "RIGHT"))
            relation->kind = RELATION_RIGHT_JOIN;
        query_accept(reader, "INNER|CROSS|OUTER");
        query_expect(reader, "JOIN|STRAIGHT_JOIN");
        relation->right = read_table(reader);
        if (query_accept(reader, "ON"))
            relation->on = query_read_expression(reader);
        else if (query_accept(reader, "USING"))
            read_names(reader, &relation->shared);
    }
    return relation;
}

static struct relation *read_relations(struct query_reader *reader)
{
    unsigned depth = reader->depth;
    query_descend(reader);
    struct relation *relation = read_joins(reader);
    while (query_accept(reader, ",")) {
        relation = join_to(reader, relation);
        relation->right = read_joins(reader);
    }
    reader->depth = depth;
    return relation;
}

static void read_output(struct query_reader *reader, struct select *query)
{
    const char *start = reader->lexer.token.text;
    struct node *value = query_accept(reader, "*") ? query_node(reader, NODE_STAR, "")
                                                   : query_read_expression(reader);
    const char *name = value->text;
    if (value->kind != NODE_COLUMN && value->kind != NODE_STRING && !reader->problem)
        name = arena_copy(reader->arena, start, (size_t)(reader->lexer.consumed - start));
    const char *alias = read_alias(reader);
    *ARENA_PUSH(reader->arena, query->outputs, query->output_count) =
        (struct output){value, alias ? alias : name};
}

static void read_clauses(struct query_reader *reader, struct select *query)
{
    query_expect(reader, "SELECT");
    do
        query->distinct |= query_at(reader, "DISTINCT|DISTINCTROW");
    while (query_accept(reader, "ALL|DISTINCT|DISTINCTROW|HIGH_PRIORITY|STRAIGHT_JOIN|SQL_NO_CACHE|"
                                "SQL_CACHE|SQL_SMALL_RESULT|SQL_BIG_RESULT|SQL_BUFFER_RESULT"));
    do
        read_output(reader, query);
    while (query_accept(reader, ","));
    if (!query_accept(reader, "FROM DUAL") && query_accept(reader, "FROM"))
        query->from = read_relations(reader);
    if (query_accept(reader, "WHERE"))
        query->where = query_read_expression(reader);
    if (query_accept(reader, "GROUP BY"))
        read_nodes(reader, &query->groups);
    query->rollup = query_accept(reader, "WITH ROLLUP");
    if (query_accept(reader, "HAVING"))
        query->having = query_read_expression(reader);
    for (bool more = query_accept(reader, "WINDOW"); more; more = query_accept(reader, ",")) {
        const char *name = query_name(reader);
        query_expect(reader, "AS");
        struct named_window named = {name, query_read_window(reader)};
        *ARENA_PUSH(reader->arena, query->windows, query->window_count) = named;
    }
}

static struct select *read_term(struct query_reader *reader)
{
    struct select *query = arena_zalloc(reader->arena, sizeof *query);
    if (query_accept(reader, "(")) {
        *query = (struct select){.combiner = "", .left = query_read_select(reader)};
        query_expect(reader, ")");
    } else {
        read_clauses(reader, query);
    }
    return query;
}

/* INTERSECT binds more tightly than the others. */
static struct select *read_combination(struct query_reader *reader, bool intersects)
{
    struct select *query = intersects ? read_term(reader) : read_combination(reader, true);
    while (query_at(reader, intersects ? "INTERSECT" : "UNION|EXCEPT")) {
        query_descend(reader);
        struct select *both = arena_zalloc(reader->arena, sizeof *both);
        *both = (struct select){.combiner = query_keyword(reader), .left = query};
        if (query_at(reader, "ALL"))
            both->combiner = arena_printf(reader->arena, "%s ALL", both->combiner);
        query_accept(reader, "ALL|DISTINCT");
        both->right = intersects ? read_term(reader) : read_combination(reader, true);
        query = both;
    }
    return query;
}

static void read_limit(struct query_reader *reader, struct select *query)
{
    if (!query_accept(reader, "LIMIT"))
        return;
    query->limit = query_digits(reader);
    if (query_accept(reader, ",")) {
        query->offset = query->limit;
        query->limit = query_digits(reader);
    } else if (query_accept(reader, "OFFSET")) {
        query->offset = query_digits(reader);
    }
}

struct select *query_read_select(struct query_reader *reader)
{
    unsigned depth = reader->depth;
    query_descend(reader);
    struct select head = {.recursive = query_at(reader, "WITH RECURSIVE")};
    for (bool more = query_accept(reader, "WITH RECURSIVE|WITH"); more;
         more = query_accept(reader, ",")) {
        struct named_query named = {query_name(reader)};
        read_names(reader, &named.columns);
        query_expect(reader, "AS (");
        named.query = query_read_select(reader);
        query_expect(reader, ")");
        *ARENA_PUSH(reader->arena, head.with, head.with_count) = named;
    }
    struct select *query = read_combination(reader, false);
    query->with = head.with;
    query->with_count = head.with_count;
    query->recursive = head.recursive;
    query_read_order(reader, &query->order, &query->order_count);
    read_limit(reader, query);
    reader->depth = depth;
    return query;
}
