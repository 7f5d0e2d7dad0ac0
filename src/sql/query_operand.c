/* Literals, columns, calls and what stands in parentheses. */
#include "sql/query_reader.h"

#include "base/buf.h"

static bool is(const char *name, const char *other)
{
    return strcmp(name, other) == 0;
}

static bool at_string(const struct lexer *lexer)
{
    enum token_kind kind = lexer->token.kind;
    return kind == TOKEN_STRING || kind == TOKEN_HEX || kind == TOKEN_BITS;
}

static struct node *read_string(struct query_reader *reader, const char *charset)
{
    bool is_text = reader->lexer.token.kind == TOKEN_STRING;
    struct node *node = query_node(reader, is_text || charset ? NODE_STRING : NODE_BYTES, "");
    struct buf joined = {0};
    do {
        size_t len;
        const char *piece = lexer_value(&reader->lexer, reader->arena, &len);
        buf_add(&joined, piece, len);
        lexer_next(&reader->lexer);
    } while (is_text && reader->lexer.token.kind == TOKEN_STRING);
    node->text = arena_copy(reader->arena, joined.data, joined.len);
    node->len = joined.len;
    node->qualifier = charset;
    buf_free(&joined);
    return node;
}

/* _latin1'x', N'x' and DATE '2031-01-01'. NULL if the reader is at something else. */
static struct node *read_prefixed_string(struct query_reader *reader)
{
    struct lexer ahead = reader->lexer;
    lexer_next(&ahead);
    if (reader->lexer.token.kind != TOKEN_WORD || !at_string(&ahead))
        return NULL;
    if (reader->lexer.token.text[0] == '_')
        return read_string(reader, query_keyword(reader) + 1);
    if (query_accept(reader, "N"))
        return read_string(reader, NULL);
    if (!query_at(reader, "DATE|TIME|TIMESTAMP"))
        return NULL;
    const char *type = query_keyword(reader);
    struct node *cast = query_node(reader, NODE_CAST, is(type, "TIMESTAMP") ? "DATETIME" : type);
    struct node *string = read_string(reader, NULL);
    const char *point = strchr(string->text, '.');
    cast->length = point ? (uint32_t)size_min(strlen(point + 1), 6) : 0;
    return query_add(reader, cast, string);
}

void query_read_list(struct query_reader *reader, struct node *node)
{
    if (query_at_select(reader)) {
        struct node *inner = query_node(reader, NODE_QUERY, "");
        unsigned outside = reader->tallest;
        reader->tallest = 0;
        inner->query = query_read_select(reader);
        inner->height = reader->tallest + 1;
        reader->tallest = (unsigned)size_max(outside, reader->tallest);
        query_add(reader, node, inner);
    } else {
        do
            query_add(reader, node, query_read_expression(reader));
        while (query_accept(reader, ","));
    }
    query_expect(reader, ")");
}

static struct node *read_case(struct query_reader *reader)
{
    struct node *node = query_node(reader, NODE_CASE, "");
    struct node *subject = query_at(reader, "WHEN") ? NULL : query_read_expression(reader);
    do {
        query_expect(reader, "WHEN");
        struct node *test = query_read_expression(reader);
        query_add(reader, node, subject ? query_call(reader, "=", subject, test) : test);
        query_expect(reader, "THEN");
        query_add(reader, node, query_read_expression(reader));
    } while (query_at(reader, "WHEN"));
    query_add(reader, node,
              query_accept(reader, "ELSE") ? query_read_expression(reader)
                                           : query_node(reader, NODE_NULL, ""));
    query_expect(reader, "END");
    return node;
}

static uint32_t read_size(struct query_reader *reader)
{
    return (uint32_t)size_min(strtoull(query_digits(reader), NULL, 10), UINT32_MAX);
}

/* From after the opening parenthesis of CAST or CONVERT. */
static struct node *read_cast(struct query_reader *reader)
{
    struct node *node =
        query_add(reader, query_node(reader, NODE_CAST, "CHAR"), query_read_expression(reader));
    if (!query_at(reader, "USING")) {
        query_expect(reader, "AS|,");
        node->text = query_keyword(reader);
        query_accept(reader, "INTEGER|INT|PRECISION");
    }
    if (query_accept(reader, "(")) {
        node->length = read_size(reader);
        node->scale = query_accept(reader, ",") ? read_size(reader) : 0;
        query_expect(reader, ")");
    }
    if (query_accept(reader, "USING|CHARSET|CHARACTER SET")) {
        node->qualifier = query_keyword(reader);
        node->text = is(node->qualifier, "BINARY") ? "BINARY" : node->text;
    }
    if (query_accept(reader, "ARRAY"))
        node->text = "ARRAY";
    query_expect(reader, ")");
    return node;
}

static void read_trim(struct query_reader *reader, struct node *node)
{
    const char *side = query_at(reader, "BOTH|LEADING|TRAILING") ? query_keyword(reader) : "BOTH";
    node->text = arena_printf(reader->arena, "TRIM %s", side);
    struct node *first = query_at(reader, "FROM") ? NULL : query_read_expression(reader);
    if (query_accept(reader, "FROM"))
        query_add(reader, node, query_read_expression(reader));
    if (first)
        query_add(reader, node, first);
}

/* Up to the closing parenthesis. */
static void read_arguments(struct query_reader *reader, struct node *node)
{
    if (is(node->text, "TRIM")) {
        read_trim(reader, node);
        return;
    }
    if (is(node->text, "POSITION")) {
        node->text = "LOCATE";
        query_add(reader, node, query_read_arithmetic(reader));
        query_expect(reader, "IN");
    } else if (is(node->text, "EXTRACT")) {
        node->text = query_keyword(reader);
        query_expect(reader, "FROM");
    } else if (is(node->text, "TIMESTAMPDIFF") || is(node->text, "TIMESTAMPADD")) {
        node->text = arena_printf(reader->arena, "%s %s", node->text, query_keyword(reader));
        query_expect(reader, ",");
    }
    node->distinct = query_at(reader, "DISTINCT");
    query_accept(reader, "DISTINCT|ALL");
    if (is(node->text, "COUNT") && query_accept(reader, "*"))
        return;
    for (bool more = !query_at(reader, ")"); more; more = query_accept(reader, ",|FROM|FOR"))
        query_add(reader, node, query_read_expression(reader));
    query_read_order(reader, &node->order, &node->order_count);
    if (is(node->text, "GROUP_CONCAT"))
        query_add(reader, node,
                  query_accept(reader, "SEPARATOR") ? query_read_operand(reader)
                                                    : query_node(reader, NODE_STRING, ","));
}

/* From after the opening parenthesis. */
static struct node *read_call(struct query_reader *reader, const char *name, const char *db)
{
    if (!db && (is(name, "CAST") || is(name, "CONVERT")))
        return read_cast(reader);
    struct node *node = query_node(reader, NODE_CALL, name);
    node->qualifier = db;
    if (!db && (is(name, "EXISTS") || is(name, "ANY") || is(name, "SOME") || is(name, "ALL"))) {
        query_read_list(reader, node);
        return node;
    }
    read_arguments(reader, node);
    query_expect(reader, ")");
    if (query_accept(reader, "OVER"))
        node->window = query_read_window(reader);
    return node;
}

static struct node *read_named(struct query_reader *reader)
{
    struct lexer ahead = reader->lexer;
    lexer_next(&ahead);
    if (reader->lexer.token.kind == TOKEN_WORD && lexer_at(&ahead, "(")) {
        const char *name = query_keyword(reader);
        query_expect(reader, "(");
        return read_call(reader, name, NULL);
    }
    if (query_at(reader, "CURRENT_TIMESTAMP|CURRENT_DATE|CURRENT_TIME|CURRENT_USER|LOCALTIME|"
                         "LOCALTIMESTAMP|UTC_DATE|UTC_TIME|UTC_TIMESTAMP"))
        return query_node(reader, NODE_CALL, query_keyword(reader));
    struct node *node = query_node(reader, NODE_COLUMN, query_name(reader));
    while (node->kind == NODE_COLUMN && query_accept(reader, ".")) {
        const char *qualifier = node->text;
        node = query_accept(reader, "*") ? query_node(reader, NODE_STAR, "")
                                         : query_node(reader, NODE_COLUMN, query_name(reader));
        node->qualifier = qualifier;
    }
    if (query_accept(reader, "("))
        return read_call(reader, node->text, node->qualifier ? node->qualifier : "");
    return node;
}

struct node *query_read_operand(struct query_reader *reader)
{
    struct node *node = read_prefixed_string(reader);
    if (node)
        return node;
    if (at_string(&reader->lexer))
        return read_string(reader, NULL);
    if (reader->lexer.token.kind == TOKEN_NUMBER) {
        node = query_node(reader, NODE_NUMBER, lexer_value(&reader->lexer, reader->arena, NULL));
        lexer_next(&reader->lexer);
        return node;
    }
    if (query_accept(reader, "NULL"))
        return query_node(reader, NODE_NULL, "");
    if (query_at(reader, "TRUE|FALSE"))
        return query_node(reader, NODE_NUMBER, is(query_keyword(reader), "TRUE") ? "1" : "0");
    if (query_accept(reader, "CASE"))
        return read_case(reader);
    if (query_accept(reader, "INTERVAL")) {
        struct node *amount = query_read_expression(reader);
        return query_add(reader, query_node(reader, NODE_INTERVAL, query_keyword(reader)), amount);
    }
    if (query_accept(reader, "(")) {
        node = query_node(reader, NODE_CALL, "ROW");
        query_read_list(reader, node);
        return node->args.count == 1 ? node->args.items[0] : node;
    }
    if (lexer_at_name(&reader->lexer))
        return read_named(reader);
    query_fail(reader);
    return query_node(reader, NODE_NULL, "");
}
