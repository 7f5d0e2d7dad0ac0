/* PARTITION BY, and the commands of ALTER TABLE that work on partitions and tablespaces. */
#include "mysql/ddl/parse/parser.h"

/* Up to the comma or parenthesis after it. Its subpartitions may name engines too. */
static void parse_definition(struct parser *parser)
{
    struct partitions *partitions = &parser->tree->partitions;
    struct lexer start = parser->lexer;
    parser_accept(parser, "PARTITION");
    const char *name = parser_name(parser);
    for (size_t depth = 0; !parser_at_end(parser) && (depth || !parser_at(parser, ",|)"));) {
        if (parser_at(parser, "( SUBPARTITION") && parser_accept(parser, "("))
            depth++;
        else if (parser_accept(parser, ")"))
            depth--;
        else if (parser_accept(parser, "SUBPARTITION"))
            parser_name_or_string(parser);
        else if (!parse_engine(parser))
            parser_skip(parser);
    }
    *ARENA_PUSH(parser->arena, partitions->added, partitions->added_count) =
        (struct partition_def){name, parse_text_since(parser, &start)};
    if (partitions->added_count > PARSER_MAX_PARTITIONS)
        parser_exceed(parser, "partitions", PARSER_MAX_PARTITIONS);
}

static void parse_definitions(struct parser *parser)
{
    parser_expect(parser, "(");
    do
        parse_definition(parser);
    while (parser_accept(parser, ","));
    parser_expect(parser, ")");
}

/* MariaDB's "[INTERVAL 1 DAY [STARTS t] | LIMIT n] [AUTO]". */
static void skip_history_rule(struct parser *parser)
{
    while (!parser_at_end(parser) &&
           !parser_at(parser, "PARTITIONS|SUBPARTITION|( PARTITION|AS|SELECT|IGNORE|REPLACE"))
        parser_skip(parser);
}

static void parse_method(struct parser *parser)
{
    if (parser_accept(parser, "SYSTEM_TIME")) {
        skip_history_rule(parser);
        return;
    }
    parser_accept(parser, "LINEAR");
    parser_expect(parser, "HASH|KEY|RANGE|LIST");
    parser_accept(parser, "COLUMNS|FIELDS");
    if (parser_accept(parser, "ALGORITHM ="))
        parser_skip(parser);
    parse_parenthesized(parser);
}

bool parse_partition_by(struct parser *parser)
{
    struct partitions *partitions = &parser->tree->partitions;
    struct lexer start = parser->lexer;
    if (!parser_accept(parser, "PARTITION BY"))
        return false;
    partitions->change = PARTITIONS_DEFINE;
    parse_method(parser);
    partitions->scheme = parse_text_since(parser, &start);
    if (parser_accept(parser, "PARTITIONS"))
        partitions->count = parser_number(parser);

    start = parser->lexer;
    if (parser_accept(parser, "SUBPARTITION BY")) {
        parse_method(parser);
        if (parser_accept(parser, "SUBPARTITIONS"))
            parser_number(parser);
        partitions->subscheme = parse_text_since(parser, &start);
    }
    if (parser_at(parser, "(") && !parser_at(parser, "( SELECT|( WITH|( ("))
        parse_definitions(parser);
    return true;
}

static void parse_dropped(struct parser *parser)
{
    struct partitions *partitions = &parser->tree->partitions;
    partitions->change = PARTITIONS_REPLACE;
    do {
        *ARENA_PUSH(parser->arena, partitions->dropped, partitions->dropped_count) =
            parser_name(parser);
        if (partitions->dropped_count > PARSER_MAX_PARTITIONS)
            parser_exceed(parser, "partitions", PARSER_MAX_PARTITIONS);
    } while (parser_accept(parser, ","));
}

static void parse_partner(struct parser *parser, enum partner_role role)
{
    parser->tree->partner_role = role;
    parser->tree->partner = parser_table(parser, MENTION_PARTNER);
}

static bool parse_trade(struct parser *parser)
{
    if (parser_accept(parser, "EXCHANGE PARTITION")) {
        parser->tree->rows_only = true;
        parser_name(parser);
        parser_expect(parser, "WITH TABLE");
        parse_partner(parser, PARTNER_EXCHANGED);
    } else if (parser_accept(parser, "CONVERT PARTITION")) {
        parse_dropped(parser);
        parser_expect(parser, "TO TABLE");
        parse_partner(parser, PARTNER_CREATED);
    } else if (parser_accept(parser, "CONVERT TABLE")) {
        parse_partner(parser, PARTNER_ABSORBED);
        parser_expect(parser, "TO");
        parser->tree->partitions.change = PARTITIONS_ADD;
        parse_definition(parser);
    } else {
        return false;
    }
    parser_accept(parser, "WITH VALIDATION|WITHOUT VALIDATION");
    return true;
}

bool parse_partition_command(struct parser *parser)
{
    static const char unlogged[] = "NO_WRITE_TO_BINLOG|LOCAL";
    struct partitions *partitions = &parser->tree->partitions;
    if (parser_accept(parser, "ADD PARTITION")) {
        partitions->change = PARTITIONS_ADD;
        parser_accept(parser, "IF NOT EXISTS");
        parser_accept(parser, unlogged);
        if (parser_accept(parser, "PARTITIONS"))
            partitions->count = parser_number(parser);
        else if (parser_at(parser, "("))
            parse_definitions(parser);
    } else if (parser_accept(parser, "DROP PARTITION IF EXISTS|DROP PARTITION")) {
        parse_dropped(parser);
    } else if (parser_accept(parser, "COALESCE PARTITION")) {
        partitions->change = PARTITIONS_COALESCE;
        parser_accept(parser, unlogged);
        partitions->count = parser_number(parser);
    } else if (parser_accept(parser, "REORGANIZE PARTITION")) {
        parser_accept(parser, unlogged);
        if (!parser_at_end(parser)) {
            parse_dropped(parser);
            parser_expect(parser, "INTO");
            parse_definitions(parser);
        }
    } else if (parser_accept(parser, "TRUNCATE PARTITION|ANALYZE PARTITION|CHECK PARTITION|"
                                     "OPTIMIZE PARTITION|REBUILD PARTITION|REPAIR PARTITION|"
                                     "DISCARD|IMPORT|SECONDARY_LOAD|SECONDARY_UNLOAD")) {
        parser->tree->rows_only = true;
        while (!parser_at_end(parser))
            parser_skip(parser);
    } else {
        return parse_trade(parser);
    }
    return true;
}
