/* The clauses of ALTER TABLE, apart from those for partitions. */
#include "mysql/ddl/parse/parser.h"

/* Reads "[IF EXISTS] name" as a new action. */
static struct action *parse_target(struct parser *parser, enum action_kind kind)
{
    struct action *action = parser_add_action(parser, kind, parser_accept(parser, "IF EXISTS"));
    action->name = parse_column_name(parser);
    return action;
}

static void parse_add(struct parser *parser)
{
    if (parser_accept(parser, "SYSTEM VERSIONING")) {
        parser->tree->versioning = TOGGLE_ON;
        return;
    }
    if (!parser_accept(parser, "COLUMN") && parse_key(parser))
        return;
    bool conditional = parser_accept(parser, "IF NOT EXISTS");
    if (parser_accept(parser, "("))
        parse_table_elements(parser, conditional);
    else
        parse_column(parser, NULL, conditional);
}

static void parse_drop(struct parser *parser)
{
    if (parser_accept(parser, "PRIMARY KEY")) {
        parser_add_action(parser, ACTION_DROP_INDEX, false)->name = "PRIMARY";
    } else if (parser_accept(parser, "INDEX|KEY")) {
        parse_target(parser, ACTION_DROP_INDEX);
    } else if (parser_accept(parser, "FOREIGN KEY")) {
        parse_target(parser, ACTION_DROP_FOREIGN_KEY);
    } else if (parser_accept(parser, "CHECK")) {
        parse_target(parser, ACTION_DROP_CHECK);
    } else if (parser_accept(parser, "CONSTRAINT")) {
        parse_target(parser, ACTION_DROP_CONSTRAINT);
    } else if (parser_accept(parser, "SYSTEM VERSIONING")) {
        parser->tree->versioning = TOGGLE_OFF;
    } else if (parser_accept(parser, "PERIOD FOR|PERIOD IF EXISTS FOR")) {
        parse_target(parser, ACTION_DROP_PERIOD);
    } else {
        parser_accept(parser, "COLUMN");
        parse_target(parser, ACTION_DROP_COLUMN);
        parser_accept(parser, "RESTRICT|CASCADE");
    }
}

/* MODIFY is a CHANGE that gives the name once. */
static void parse_change(struct parser *parser, bool names_twice)
{
    bool conditional = parser_accept(parser, "IF EXISTS");
    struct lexer at_name = parser->lexer;
    const char *old_name = parse_column_name(parser);
    if (!names_twice && !parser->failed)
        parser->lexer = at_name;
    parse_column(parser, old_name, conditional);
}

static void parse_alter_column(struct parser *parser)
{
    struct action *action = parse_target(parser, ACTION_SET_DEFAULT);
    if (parser_accept(parser, "SET DEFAULT")) {
        action->default_value = parse_default(parser);
    } else if (!parser_accept(parser, "DROP DEFAULT")) {
        action->kind = ACTION_SET_INVISIBLE;
        action->invisible = parser_at(parser, "SET INVISIBLE");
        parser_expect(parser, "SET INVISIBLE|SET VISIBLE");
    }
}

static void parse_rename(struct parser *parser)
{
    bool is_column = parser_accept(parser, "COLUMN");
    if (is_column || parser_accept(parser, "INDEX|KEY")) {
        struct action *action =
            parse_target(parser, is_column ? ACTION_RENAME_COLUMN : ACTION_RENAME_INDEX);
        parser_expect(parser, "TO");
        action->new_name = parser_name(parser);
    } else {
        parser_accept(parser, "TO|AS|=");
        parser->tree->new_name = parser_table(parser, MENTION_NEW_NAME);
    }
}

static void parse_convert(struct parser *parser)
{
    parser->tree->convert_to = (struct collation_choice){0};
    if (!parse_collation_choice(parser, &parser->tree->convert_to))
        parser_fail(parser, "CHARACTER SET");
    if (parser_at(parser, "COLLATE"))
        parse_collation_choice(parser, &parser->tree->convert_to);
    /* In MySQL it takes the place of the options before it. */
    if (!parser->context->mariadb)
        parser->tree->collation =
            (struct collation_choice){.collation = parser->tree->convert_to.collation};
}

/* Those that change nothing that the catalogue keeps. */
static bool parse_idle_clause(struct parser *parser)
{
    if (parser_accept(parser, "ALGORITHM|LOCK")) {
        parser_accept(parser, "=");
        parser_name(parser);
        return true;
    }
    if (parser_accept(parser, "ENABLE KEYS|DISABLE KEYS|WITH VALIDATION|WITHOUT VALIDATION"))
        return true;
    if (parser_accept(parser, "ALTER INDEX|ALTER KEY")) {
        parser_accept(parser, "IF EXISTS");
        parser_name(parser);
        parser_expect(parser, "VISIBLE|INVISIBLE|IGNORED|NOT IGNORED");
    } else if (parser_accept(parser, "ORDER BY")) {
        do {
            parse_column_name(parser);
            parser_accept(parser, "ASC|DESC");
        } while (!parser_at(parser, ", ALGORITHM|, LOCK") && parser_accept(parser, ","));
    } else if (!parser_accept(parser, "FORCE|UPGRADE PARTITIONING")) {
        return false;
    }
    parser->tree->rebuilds = true;
    return true;
}

static void parse_clause(struct parser *parser)
{
    if (parse_partition_command(parser) || parse_idle_clause(parser))
        return;
    if (parser_accept(parser, "ADD")) {
        parse_add(parser);
    } else if (parser_accept(parser, "DROP")) {
        parse_drop(parser);
    } else if (parser_accept(parser, "CHANGE COLUMN|CHANGE")) {
        parse_change(parser, true);
    } else if (parser_accept(parser, "MODIFY COLUMN|MODIFY")) {
        parse_change(parser, false);
    } else if (parser_accept(parser, "ALTER CHECK|ALTER CONSTRAINT")) {
        struct action *action = parse_target(parser, ACTION_SET_ENFORCED);
        action->enforced = parser_at(parser, "ENFORCED");
        parser_expect(parser, "ENFORCED|NOT ENFORCED");
    } else if (parser_accept(parser, "ALTER COLUMN|ALTER")) {
        parse_alter_column(parser);
    } else if (parser_accept(parser, "RENAME")) {
        parse_rename(parser);
    } else if (parser_accept(parser, "CONVERT TO")) {
        parse_convert(parser);
    } else if (parse_table_option(parser)) {
        parser->tree->rebuilds = true;
        while (parse_table_option(parser))
            continue;
    } else {
        parser_fail(parser, "a clause of ALTER TABLE");
    }
}

static bool keeps_columns(const struct tree *tree)
{
    for (size_t i = 0; i < tree->action_count; i++) {
        enum action_kind kind = tree->actions[i].kind;
        if (kind == ACTION_ADD_COLUMN || kind == ACTION_CHANGE_COLUMN ||
            kind == ACTION_DROP_COLUMN || kind == ACTION_RENAME_COLUMN)
            return false;
    }
    return !tree->new_name.name && !tree->convert_to.charset && tree->versioning == TOGGLE_KEEP &&
           tree->partner_role != PARTNER_CREATED && tree->partner_role != PARTNER_ABSORBED;
}

void parse_alter_table(struct parser *parser)
{
    parser->tree->conditional = parser_accept(parser, "IF EXISTS");
    parser_subject(parser, MENTION_SUBJECT);
    parse_lock_wait(parser);
    if (!parser_at_end(parser) && !parser_at(parser, "PARTITION BY|REMOVE PARTITIONING")) {
        do
            parse_clause(parser);
        while (parser_accept(parser, ","));
    }
    if (parser_accept(parser, "REMOVE PARTITIONING"))
        parser->tree->partitions.change = PARTITIONS_REMOVE;
    else
        parse_partition_by(parser);
    parser->statement->keeps_columns = keeps_columns(parser->tree);
}
