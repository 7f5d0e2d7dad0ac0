/* Indexes, foreign keys, checks and periods. */
#include "mysql/ddl/parse/parser.h"

enum {
    MAX_PARTS = 128
};

struct index_def *parse_add_index(struct parser *parser, enum index_kind kind, bool conditional)
{
    struct index_def *index = arena_zalloc(parser->arena, sizeof *index);
    index->kind = kind;
    parser_add_action(parser, ACTION_ADD_INDEX, conditional)->index = index;
    return index;
}

static bool parse_algorithm(struct parser *parser, struct index_def *index)
{
    if (!parser_accept(parser, "USING|TYPE"))
        return false;
    index->using_hash = parser_at(parser, "HASH");
    parser_name(parser);
    return true;
}

static void parse_part(struct parser *parser, struct part_def *part)
{
    if (parser_at(parser, "(")) {
        part->expression = parse_parenthesized(parser);
    } else {
        part->column = parser_name(parser);
        if (parser_accept(parser, "(")) {
            part->prefix = parser_number(parser);
            parser_expect(parser, ")");
        }
    }
    part->descending = parser_at(parser, "DESC");
    parser_accept(parser, "ASC|DESC");
    part->is_period = part->column && parser_accept(parser, "WITHOUT OVERLAPS");
}

void parse_index_body(struct parser *parser, struct index_def *index, bool names_table)
{
    parse_algorithm(parser, index);
    if (names_table) {
        parser_expect(parser, "ON");
        parser_subject(parser, MENTION_SUBJECT);
    }
    parser_expect(parser, "(");
    do {
        parse_part(parser, ARENA_PUSH(parser->arena, index->parts, index->part_count));
        if (index->part_count > MAX_PARTS)
            parser_exceed(parser, "parts in an index", MAX_PARTS);
    } while (parser_accept(parser, ","));
    parser_expect(parser, ")");

    /* No other option can change what a row holds. */
    while (!parser_at_end(parser) && !parser_at(parser, ",|)|PARTITION BY|REMOVE PARTITIONING")) {
        if (!parse_algorithm(parser, index))
            parser_skip(parser);
    }
}

static void parse_index(struct parser *parser, enum index_kind kind, const char *constraint,
                        bool conditional)
{
    conditional |= parser_accept(parser, "IF NOT EXISTS");
    struct index_def *index = parse_add_index(parser, kind, conditional);
    index->name = parser_at(parser, "(|USING") ? constraint : parser_name(parser);
    parse_index_body(parser, index, false);
}

static enum fk_action parse_fk_action(struct parser *parser)
{
    if (parser_accept(parser, "CASCADE"))
        return FK_CASCADE;
    if (parser_accept(parser, "SET NULL"))
        return FK_SET_NULL;
    if (parser_accept(parser, "SET DEFAULT"))
        return FK_SET_DEFAULT;
    parser_expect(parser, "RESTRICT|NO ACTION");
    return FK_RESTRICT;
}

void parse_references(struct parser *parser, struct foreign_key_def *key)
{
    parser_expect(parser, "REFERENCES");
    const struct tree *tree = parser->tree;
    const char *child_db = tree->new_name.db ? tree->new_name.db : tree->names[0].db;
    key->parent = parser_table_in(parser, MENTION_PARENT, child_db);
    if (parser_at(parser, "("))
        parser_name_list(parser, &key->parent_columns, &key->parent_column_count);
    parser_accept(parser, "MATCH FULL|MATCH PARTIAL|MATCH SIMPLE");
    for (;;) {
        if (parser_accept(parser, "ON DELETE"))
            key->on_delete = parse_fk_action(parser);
        else if (parser_accept(parser, "ON UPDATE"))
            key->on_update = parse_fk_action(parser);
        else
            break;
    }
}

static void parse_foreign_key(struct parser *parser, const char *constraint, bool conditional)
{
    struct foreign_key_def *key = arena_zalloc(parser->arena, sizeof *key);
    conditional |= parser_accept(parser, "IF NOT EXISTS");
    key->name = constraint;
    if (!parser_at(parser, "("))
        key->index_name = parser_name(parser);
    parser_name_list(parser, &key->columns, &key->column_count);
    if (key->column_count > MAX_PARTS)
        parser_exceed(parser, "parts in an index", MAX_PARTS);
    parse_references(parser, key);
    parser_add_action(parser, ACTION_ADD_FOREIGN_KEY, conditional)->foreign_key = key;
}

void parse_check(struct parser *parser, const char *name, bool conditional)
{
    struct check_constraint check = {name, parse_parenthesized(parser)};
    check.not_enforced = parser_at(parser, "NOT ENFORCED");
    parser_accept(parser, "ENFORCED|NOT ENFORCED");
    /* Earlier servers read the clause and ignore it. */
    if (parser->context->version >= (parser->context->mariadb ? 100201U : 80016U))
        parser_add_action(parser, ACTION_ADD_CHECK, conditional)->check = check;
}

static void parse_period(struct parser *parser, bool conditional)
{
    bool of_system = parser_at(parser, "SYSTEM_TIME");
    struct period period = {.name = parser_name(parser)};
    parser_expect(parser, "(");
    period.start_column = parser_name(parser);
    parser_expect(parser, ",");
    period.end_column = parser_name(parser);
    parser_expect(parser, ")");
    if (!of_system) /* Which only repeats what ROW START and ROW END say. */
        parser_add_action(parser, ACTION_ADD_PERIOD, conditional)->period = period;
}

/* VECTOR is not reserved, so it may also be a column's name. */
static bool accept_plain_index(struct parser *parser)
{
    if (parser_accept(parser, "KEY|INDEX|VECTOR KEY|VECTOR INDEX"))
        return true;
    return parser_at(parser, "VECTOR (") && parser_accept(parser, "VECTOR");
}

bool parse_key(struct parser *parser)
{
    const char *name = NULL;
    bool is_constraint = parser_accept(parser, "CONSTRAINT");
    bool conditional = is_constraint && parser_accept(parser, "IF NOT EXISTS");
    if (is_constraint && !parser_at(parser, "PRIMARY|UNIQUE|FOREIGN|CHECK"))
        name = parser_name(parser);

    if (parser_accept(parser, "PRIMARY KEY"))
        parse_index(parser, INDEX_PRIMARY, name, conditional);
    else if (parser_accept(parser, "UNIQUE KEY|UNIQUE INDEX|UNIQUE"))
        parse_index(parser, INDEX_UNIQUE, name, conditional);
    else if (parser_accept(parser, "FOREIGN KEY"))
        parse_foreign_key(parser, name, conditional);
    else if (parser_accept(parser, "CHECK"))
        parse_check(parser, name, conditional);
    else if (is_constraint)
        parser_fail(parser, "a constraint");
    else if (accept_plain_index(parser))
        parse_index(parser, INDEX_PLAIN, NULL, false);
    else if (parser_accept(parser, "FULLTEXT KEY|FULLTEXT INDEX|FULLTEXT"))
        parse_index(parser, INDEX_FULLTEXT, NULL, false);
    else if (parser_accept(parser, "SPATIAL KEY|SPATIAL INDEX|SPATIAL"))
        parse_index(parser, INDEX_SPATIAL, NULL, false);
    else if (parser_accept(parser, "PERIOD FOR"))
        parse_period(parser, false);
    else if (parser_accept(parser, "PERIOD IF NOT EXISTS FOR"))
        parse_period(parser, true);
    else
        return false;
    return true;
}
