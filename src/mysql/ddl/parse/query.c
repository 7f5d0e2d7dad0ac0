/*
 * Finds the tables in queries and in statements that change rows. This is a scan, not a grammar:
 * for each level of parentheses it knows only whether a list of tables is being read.
 */
#include "mysql/ddl/parse/parser.h"

#include "base/map.h"

struct level {
    bool is_query;  /* FROM opens a list of tables here, as it does not in TRIM(x FROM y). */
    bool in_tables; /* A comma is followed by a table. */
    bool in_with;   /* A comma is followed by the name of a common table expression. */
    bool wants_table;
    enum mention_role role;
};

struct scan {
    struct parser *parser;
    struct level levels[PARSER_MAX_NESTING + 1];
    size_t depth;
    struct map local_names;     /* Aliases and common table expressions; the values say which. */
    struct mention *qualifiers; /* Each "t" of "t.c", which may or may not be a table. */
    size_t qualifier_count;
};

static char alias_mark, common_table_mark;

static const char ends_tables[] = "WHERE|SET|GROUP|HAVING|ORDER|LIMIT|WINDOW|UNION|EXCEPT|"
                                  "INTERSECT|INTO|RETURNING|PROCEDURE|ON DUPLICATE|VALUES";
static const char follows_table[] = "ON|USING|JOIN|INNER|CROSS|LEFT|RIGHT|NATURAL|STRAIGHT_JOIN|"
                                    "USE|FORCE|IGNORE|FOR|LOCK|WITH|SELECT|FETCH|OFFSET";

static void *local_name(struct scan *scan, const char *name)
{
    name = parser_stored_name(scan->parser, name);
    return map_get(&scan->local_names, name, strlen(name));
}

static void read_local_name(struct scan *scan, char *mark)
{
    const char *name = parser_stored_name(scan->parser, parser_name_or_string(scan->parser));
    void **slot = map_slot(&scan->local_names, name, strlen(name));
    if (*slot != &common_table_mark)
        *slot = mark;
}

static void read_table(struct scan *scan, enum mention_role role)
{
    struct parser *parser = scan->parser;
    struct lexer ahead = parser->lexer;
    lexer_next(&ahead);
    if (lexer_at(&ahead, "(")) { /* JSON_TABLE and the like. */
        parser->lexer = ahead;
        return;
    }
    bool is_local =
        !lexer_at(&ahead, ".") &&
        local_name(scan, lexer_value(&parser->lexer, parser->arena, NULL)) == &common_table_mark;
    /* A table that is written is mentioned even so, in case the other name is out of scope. */
    if (parser_at(parser, "DUAL") || (is_local && role == MENTION_READ))
        lexer_next(&parser->lexer);
    else
        parser_table(parser, role);
    if (parser_accept(parser, "PARTITION"))
        parser_skip(parser);
    if (parser_accept(parser, "AS") ||
        (lexer_at_name(&parser->lexer) && !parser_at(parser, ends_tables) &&
         !parser_at(parser, follows_table)))
        read_local_name(scan, &alias_mark);
}

/* Notes the next "t" as a name that may be a table's or an alias. */
static void read_qualifier(struct scan *scan)
{
    struct parser *parser = scan->parser;
    struct token token = parser->lexer.token;
    size_t start = (size_t)(token.text - parser->statement->sql);
    *ARENA_PUSH(parser->arena, scan->qualifiers, scan->qualifier_count) =
        (struct mention){MENTION_READ, start, start + token.len,
                         .name = parser_stored_name(parser, parser_name(parser))};
}

/* "a.b", "a.b.c", or a call of a function in a named database. */
static bool read_qualified(struct scan *scan)
{
    struct parser *parser = scan->parser;
    struct lexer ahead = parser->lexer;
    lexer_next(&ahead);
    const char *start = parser->lexer.token.text;
    if (!lexer_at_name(&parser->lexer) || !lexer_accept(&ahead, ".") ||
        (parser_in_mode(parser, SQL_MODE_ORACLE) && lexer_at(&ahead, "NEXTVAL|CURRVAL")))
        return false;
    lexer_next(&ahead);
    if (lexer_at(&ahead, ".")) {
        parser_table(parser, MENTION_READ);
    } else if (lexer_at(&ahead, "(")) {
        const char *db = parser_stored_name(parser, parser_name(parser));
        parser_mention(parser, MENTION_DATABASE, start, (struct table_name){.db = db});
        parser->statement->writes_unknown = true;
    } else {
        read_qualifier(scan);
    }
    parser_accept(parser, ".");
    lexer_next(&parser->lexer);
    return true;
}

static bool read_punctuation(struct scan *scan, struct level *level)
{
    struct parser *parser = scan->parser;
    if (parser_accept(parser, "(")) {
        if (scan->depth == PARSER_MAX_NESTING) {
            parser_exceed(parser, "levels of nesting", PARSER_MAX_NESTING);
            return true;
        }
        scan->levels[++scan->depth] = (struct level){.in_tables = level->wants_table,
                                                     .wants_table = level->wants_table,
                                                     .role = level->role};
        level->wants_table = false;
    } else if (scan->depth && parser_accept(parser, ")")) {
        scan->depth--;
        if (level[-1].in_tables && parser_accept(parser, "AS"))
            read_local_name(scan, &alias_mark);
    } else if (parser_accept(parser, ",")) {
        level->wants_table = level->in_tables;
        if (level->in_with)
            read_local_name(scan, &common_table_mark);
    } else if (parser_accept(parser, "@")) { /* A variable's name is no keyword. */
        if (lexer_at_name(&parser->lexer))
            lexer_next(&parser->lexer);
    } else {
        return false;
    }
    return true;
}

static bool read_keyword(struct scan *scan, struct level *level)
{
    struct parser *parser = scan->parser;
    if (parser_accept(parser, "SELECT")) {
        *level = (struct level){.is_query = true, .role = MENTION_READ};
    } else if (parser_accept(parser, "FOR JOIN|FOR ORDER BY|FOR GROUP BY|FOR SYSTEM_TIME FROM|"
                                     "WITH ROLLUP|WITH CUBE|WITH CHECK|WITH CASCADED|WITH LOCAL|"
                                     "WITH TIES|WITH QUERY|CHARACTER SET")) {
        return true; /* These only look like what follows. */
    } else if (parser_accept(parser, "WITH RECURSIVE|WITH")) {
        *level = (struct level){.in_with = true, .role = MENTION_READ};
        read_local_name(scan, &common_table_mark);
    } else if (parser_accept(parser, "TABLE")) {
        *level = (struct level){.wants_table = true, .role = MENTION_READ};
    } else if ((level->is_query && parser_accept(parser, "FROM")) ||
               (level->in_tables && parser_accept(parser, "JOIN|STRAIGHT_JOIN"))) {
        level->in_tables = level->wants_table = true;
    } else if (parser_accept(parser, ends_tables)) {
        level->in_tables = level->wants_table = false;
    } else {
        return level->wants_table && parser_accept(parser, "LATERAL");
    }
    return true;
}

static void step(struct scan *scan)
{
    struct parser *parser = scan->parser;
    struct level *level = &scan->levels[scan->depth];
    enum token_kind kind = parser->lexer.token.kind;
    if ((kind == TOKEN_SYMBOL && read_punctuation(scan, level)) ||
        (kind == TOKEN_WORD && read_keyword(scan, level)))
        return;
    if (level->wants_table && (lexer_at_name(&parser->lexer) || parser_at(parser, "."))) {
        level->wants_table = false;
        read_table(scan, level->role);
    } else if (!(level->wants_table && parser_accept(parser, "{ OJ")) && !read_qualified(scan)) {
        parser_skip(parser);
    }
}

static int by_place(const void *left, const void *right)
{
    const struct mention *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* Mentions the qualifiers that name a table of the statement, and not an alias. */
static void resolve_qualifiers(struct scan *scan)
{
    struct statement *statement = scan->parser->statement;
    struct map databases = {0};
    for (size_t i = statement->mention_count; i-- > 0;) {
        const struct mention *table = &statement->mentions[i];
        if (table->db && table->name)
            *map_slot(&databases, table->name, strlen(table->name)) = (void *)table->db;
    }
    for (size_t i = 0; i < scan->qualifier_count; i++) {
        struct mention qualifier = scan->qualifiers[i];
        qualifier.db = map_get(&databases, qualifier.name, strlen(qualifier.name));
        if (qualifier.db && !local_name(scan, qualifier.name))
            *ARENA_PUSH(&statement->arena, statement->mentions, statement->mention_count) =
                qualifier;
    }
    map_free(&databases);
    if (statement->mention_count)
        qsort(statement->mentions, statement->mention_count, sizeof(struct mention), by_place);
}

static void finish(struct scan *scan)
{
    while (!parser_at_end(scan->parser))
        step(scan);
    if (scan->depth)
        parser_fail(scan->parser, ")");
    resolve_qualifiers(scan);
    map_free(&scan->local_names);
}

void parse_query(struct parser *parser)
{
    struct scan scan = {.parser = parser, .levels[0].role = MENTION_READ};
    finish(&scan);
}

static void skip_modifiers(struct parser *parser)
{
    while (parser_accept(parser, "LOW_PRIORITY|HIGH_PRIORITY|DELAYED|QUICK|IGNORE"))
        continue;
}

/* Stops before the tables. The list before them may hold aliases, and adds no table of its own. */
static void read_delete_targets(struct scan *scan)
{
    struct parser *parser = scan->parser;
    if (parser_accept(parser, "HISTORY FROM"))
        return;
    bool says_from = parser_accept(parser, "FROM");
    struct lexer ahead = parser->lexer;
    lexer_next(&ahead);
    while (lexer_accept(&ahead, "."))
        lexer_next(&ahead);
    if (says_from && !lexer_at(&ahead, ",|USING"))
        return;
    do {
        ahead = parser->lexer;
        lexer_next(&ahead);
        if (lexer_at(&ahead, ".") && !lexer_at(&ahead, ". *"))
            parser_table(parser, MENTION_READ);
        else
            read_qualifier(scan);
        parser_accept(parser, ". *");
    } while (parser_accept(parser, ","));
    parser_expect(parser, says_from ? "USING" : "FROM");
}

static bool read_head(struct scan *scan)
{
    struct parser *parser = scan->parser;
    const struct level written = {.in_tables = true, .wants_table = true, .role = MENTION_SUBJECT};
    scan->levels[0] = (struct level){.role = MENTION_READ};
    if (parser_accept(parser, "INSERT|REPLACE")) {
        skip_modifiers(parser);
        parser_accept(parser, "INTO");
        parser_table(parser, MENTION_SUBJECT);
    } else if (parser_accept(parser, "UPDATE")) {
        skip_modifiers(parser);
        scan->levels[0] = written;
    } else if (parser_accept(parser, "DELETE")) {
        skip_modifiers(parser);
        read_delete_targets(scan);
        scan->levels[0] = written;
    } else if (parser_accept(parser, "LOAD DATA|LOAD XML")) {
        while (!parser->failed && !parser_accept(parser, "INTO TABLE"))
            parser_skip(parser);
        parser_table(parser, MENTION_SUBJECT);
    } else if (parser_at(parser, "SELECT|DO|CALL|(")) {
        parser->statement->writes_unknown = true;
    } else {
        return false;
    }
    return true;
}

bool parse_dml(struct parser *parser)
{
    struct scan scan = {.parser = parser};
    bool has_with = parser_at(parser, "WITH");
    while (has_with && !parser_at_end(parser) &&
           (scan.depth || !parser_at(parser, "UPDATE|DELETE|SELECT")))
        step(&scan);
    if (!read_head(&scan)) {
        if (!has_with)
            return false;
        parser_fail(parser, "UPDATE, DELETE or SELECT");
    }
    finish(&scan);
    return true;
}
