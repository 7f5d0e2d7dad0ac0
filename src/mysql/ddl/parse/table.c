/* CREATE TABLE, CREATE SEQUENCE, and the options of a table. */
#include "mysql/ddl/parse/parser.h"

#include "model/name.h"

/* Options of which the catalogue keeps nothing, and whose "=" may be left out. */
static const char plain_options[] =
    "AUTO_INCREMENT|ROW_FORMAT|AUTOEXTEND_SIZE|AVG_ROW_LENGTH|CHECKSUM|COMPRESSION|CONNECTION|"
    "DATA DIRECTORY|DELAY_KEY_WRITE|ENCRYPTION|ENGINE_ATTRIBUTE|INDEX DIRECTORY|INSERT_METHOD|"
    "KEY_BLOCK_SIZE|MAX_ROWS|MIN_ROWS|PACK_KEYS|PAGE_CHECKSUM|PASSWORD|SECONDARY_ENGINE|"
    "SECONDARY_ENGINE_ATTRIBUTE|STATS_AUTO_RECALC|STATS_PERSISTENT|STATS_SAMPLE_PAGES|STORAGE|"
    "TABLESPACE|TABLE_CHECKSUM|TRANSACTIONAL";

static const char query_start[] = "AS|SELECT|IGNORE|REPLACE|WITH|VALUES|TABLE|(";

/* As the server spells it, where the engine is one that comes with the server. */
static const char *engine_spelling(const char *name, bool mariadb)
{
    static const char *const engines[][2] = {
        {"InnoDB", "innobase"}, {"MyISAM"},    {"MEMORY", "heap"},
        {"Aria", "maria"},      {"CSV"},       {"ARCHIVE"},
        {"BLACKHOLE"},          {"FEDERATED"}, {"ROCKSDB"},
        {"ndbcluster", "ndb"},
    };
    for (size_t i = 0; i < COUNT_OF(engines); i++) {
        if (name_equal(name, engines[i][0]) || (engines[i][1] && name_equal(name, engines[i][1])))
            return engines[i][0];
    }
    if (name_equal(name, "merge") || name_equal(name, "mrg_myisam"))
        return mariadb ? "MRG_MyISAM" : "MRG_MYISAM";
    return name;
}

const char *parse_engine(struct parser *parser)
{
    if (!parser_accept(parser, "ENGINE|STORAGE ENGINE"))
        return NULL;
    parser_accept(parser, "=");
    const char *start = parser->lexer.token.text;
    const char *engine = engine_spelling(parser_name_or_string(parser), parser->context->mariadb);
    parser_mention(parser, MENTION_ENGINE, start, (struct table_name){.name = engine});
    return engine;
}

static void parse_union(struct parser *parser)
{
    parser_expect(parser, "(");
    if (parser_accept(parser, ")"))
        return;
    do
        parser_table(parser, MENTION_READ);
    while (parser_accept(parser, ","));
    parser_expect(parser, ")");
}

bool parse_table_option(struct parser *parser)
{
    struct tree *tree = parser->tree;
    const char *engine = parse_engine(parser);
    if (engine) {
        tree->engine = engine;
    } else if (parser_accept(parser, "DEFAULT")) {
        if (!parse_collation_choice(parser, &tree->collation))
            parser_fail(parser, "CHARACTER SET or COLLATE");
    } else if (parser_accept(parser, "COMMENT =|COMMENT")) {
        tree->comment = parse_string(parser).text;
    } else if (parser_accept(parser, "WITH SYSTEM VERSIONING")) {
        tree->versioning = TOGGLE_ON;
    } else if (parser_accept(parser, "SEQUENCE =|SEQUENCE")) {
        bool on = !parser_accept(parser, "DEFAULT") && parser_number(parser) != 0;
        tree->sequence = on ? TOGGLE_ON : TOGGLE_OFF;
    } else if (parser_accept(parser, "UNION =|UNION")) {
        parse_union(parser);
    } else if (parser_accept(parser, "ORGANIZATION INDEX|ORGANIZATION HEAP")) { /* OceanBase's. */
        return true;
    } else if (parser_accept(parser, plain_options)) {
        parser_accept(parser, "=");
        parser_skip(parser);
    } else {
        return parse_collation_choice(parser, &tree->collation) || parse_engine_option(parser);
    }
    return true;
}

void parse_lock_wait(struct parser *parser)
{
    if (parser_accept(parser, "WAIT"))
        parser_skip(parser);
    else
        parser_accept(parser, "NOWAIT");
}

void parse_table_elements(struct parser *parser, bool conditional)
{
    size_t columns = 0;
    do {
        if (parse_key(parser))
            continue;
        parse_column(parser, NULL, conditional);
        if (++columns > TABLE_MAX_COLUMNS)
            parser_exceed(parser, "columns", TABLE_MAX_COLUMNS);
    } while (parser_accept(parser, ","));
    parser_expect(parser, ")");
}

static bool parse_start_transaction(struct parser *parser)
{
    const char *sql = parser->statement->sql, *start = parser->lexer.token.text;
    if (!parser_accept(parser, "START TRANSACTION"))
        return false;
    parser->marker_start = (size_t)(start - sql);
    parser->marker_end = (size_t)(parser->lexer.consumed - sql);
    return true;
}

void parse_create_table(struct parser *parser)
{
    struct tree *tree = parser->tree;
    tree->conditional = parser_accept(parser, "IF NOT EXISTS");
    parser_subject(parser, MENTION_SUBJECT);
    bool enclosed = parser_accept(parser, "( LIKE");
    if (enclosed || parser_accept(parser, "LIKE")) {
        tree->like = parser_table(parser, MENTION_TEMPLATE);
        if (enclosed)
            parser_expect(parser, ")");
        return;
    }

    bool has_elements =
        !parser_at(parser, "( SELECT|( WITH|( VALUES|( TABLE|( (") && parser_accept(parser, "(");
    if (has_elements)
        parse_table_elements(parser, false);
    while (parse_table_option(parser) || parse_start_transaction(parser))
        parser_accept(parser, ",");
    parse_partition_by(parser);
    parse_start_transaction(parser);

    if (parser_at(parser, query_start)) {
        tree->from_query = true;
        parse_query(parser);
    } else if (!has_elements) {
        parser_fail(parser, "columns");
    }
}

static void add_sequence_column(struct parser *parser, const char *name, struct type type)
{
    struct column_def *def = arena_zalloc(parser->arena, sizeof *def);
    def->column = (struct column){.name = name, .type = type};
    parser_add_action(parser, ACTION_ADD_COLUMN, false)->column = def;
}

void parse_create_sequence(struct parser *parser)
{
    parser->tree->conditional = parser_accept(parser, "IF NOT EXISTS");
    parser->tree->sequence = TOGGLE_ON;
    parser_subject(parser, MENTION_SUBJECT);

    const struct type bigint = {TYPE_INT, .size = 8};
    struct column_def value = {.column.type = bigint};
    while (!parser_at_end(parser)) {
        if (parser_accept(parser, "AS")) {
            parse_type(parser, &value);
            parse_type_attribute(parser, &value);
        } else if (!parse_table_option(parser)) {
            parser_skip(parser); /* START WITH and the rest, which are the table's one row. */
        }
    }
    add_sequence_column(parser, "next_not_cached_value", value.column.type);
    add_sequence_column(parser, "minimum_value", value.column.type);
    add_sequence_column(parser, "maximum_value", value.column.type);
    add_sequence_column(parser, "start_value", value.column.type);
    add_sequence_column(parser, "increment", bigint);
    add_sequence_column(parser, "cache_size", (struct type){TYPE_UINT, .size = 8});
    add_sequence_column(parser, "cycle_option", (struct type){TYPE_UINT, .size = 1});
    add_sequence_column(parser, "cycle_count", bigint);
}
