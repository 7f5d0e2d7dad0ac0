/* Tells statements apart, and reads those that are short. */
#include "mysql/ddl/ddl.h"

#include "mysql/ddl/parse/parser.h"

enum {
    MAX_STATEMENT_BYTES = 64 * MIB
};

/* Statements that change no table, and of which nothing more need be known than their kind. */
static const struct {
    enum statement_kind kind;
    const char *phrases;
} passed_on[] = {
    {STATEMENT_ACCOUNT, "GRANT|REVOKE|CREATE USER|CREATE ROLE|CREATE OR REPLACE USER|"
                        "CREATE OR REPLACE ROLE|ALTER USER|DROP USER|DROP ROLE|RENAME USER|"
                        "SET PASSWORD|SET DEFAULT ROLE"},
    /* A federated server's definition holds a login. */
    {STATEMENT_ACCOUNT, "CREATE SERVER|CREATE OR REPLACE SERVER|ALTER SERVER|DROP SERVER"},
    {STATEMENT_OTHER, "FLUSH|CREATE TEMPORARY|CREATE OR REPLACE TEMPORARY|DROP TEMPORARY|"
                      "ALTER INSTANCE|INSTALL|UNINSTALL"},
};

/* What follows CREATE, ALTER or DROP in further statements of that sort. */
static const char other_objects[] = "TABLESPACE|UNDO TABLESPACE|LOGFILE GROUP|"
                                    "SPATIAL REFERENCE SYSTEM|RESOURCE GROUP|"
                                    "COMPRESSION_DICTIONARY";
static const char programs[] = "TRIGGER|PROCEDURE|FUNCTION|AGGREGATE FUNCTION|EVENT|"
                               "PACKAGE BODY|PACKAGE|LIBRARY";

/* The rest is not even split into tokens: a routine's body may be in another language. */
static enum statement_kind pass_on(struct parser *parser, enum statement_kind kind)
{
    parser->lexer.token = (struct token){TOKEN_END, parser->lexer.end, 0};
    return kind;
}

static void skip_to_end(struct parser *parser)
{
    while (!parser_at_end(parser))
        parser_skip(parser);
}

/* Databases */

/* Its name is the text from `start` on, which is empty if the default database is meant. */
static void add_database(struct parser *parser, const char *start, const char *db)
{
    struct table_name name = {parser_stored_name(parser, db)};
    *ARENA_PUSH(parser->arena, parser->tree->names, parser->tree->name_count) = name;
    parser_mention(parser, MENTION_DATABASE, start, name);
}

static void parse_database_name(struct parser *parser)
{
    const char *start = parser->lexer.token.text;
    add_database(parser, start, parser_name(parser));
}

static void parse_database_options(struct parser *parser)
{
    while (!parser_at_end(parser)) {
        if (!parse_collation_choice(parser, &parser->tree->collation))
            parser_skip(parser);
    }
}

static void parse_alter_database(struct parser *parser)
{
    bool unnamed = parser_at(parser, "DEFAULT|CHARACTER SET|CHAR SET|COLLATE|READ ONLY");
    struct lexer ahead = parser->lexer;
    if (lexer_accept(&ahead, "CHARSET|COMMENT|ENCRYPTION")) /* Not reserved: perhaps the name. */
        unnamed =
            !lexer_at(&ahead, "DEFAULT|CHARACTER|CHAR|CHARSET|COLLATE|COMMENT|ENCRYPTION|READ");
    if (!unnamed)
        parse_database_name(parser);
    else if (parser->context->db)
        add_database(parser, parser->lexer.consumed, parser->context->db);
    else
        parser_fail(parser, "a database's name");
    parse_database_options(parser);
}

/* Views and programs */

/* ALGORITHM, DEFINER and SQL SECURITY. */
static void skip_characteristics(struct parser *parser)
{
    for (;;) {
        if (parser_accept(parser, "ALGORITHM =|SQL SECURITY")) {
            parser_name(parser);
        } else if (parser_accept(parser, "DEFINER =")) {
            parser_name_or_string(parser);
            parser_accept(parser, "( )");
            if (!parser_accept(parser, "@"))
                continue;
            do /* A bare host, such as 10.0.0.1, is several tokens with no gaps. */
                lexer_next(&parser->lexer);
            while (!parser_at_end(parser) && parser->lexer.token.text == parser->lexer.consumed &&
                   !parser_at(parser, programs));
        } else {
            return;
        }
    }
}

static enum statement_kind parse_view(struct parser *parser)
{
    parser_accept(parser, "IF NOT EXISTS");
    parser_subject(parser, MENTION_SUBJECT);
    if (parser_at(parser, "("))
        parser_skip(parser);
    parser_expect(parser, "AS");
    parse_query(parser);
    return STATEMENT_VIEW;
}

static enum statement_kind parse_program(struct parser *parser, bool creates)
{
    bool has_table = creates && parser_at(parser, "TRIGGER");
    parser_expect(parser, programs);
    parser_accept(parser, "IF NOT EXISTS|IF EXISTS");
    const char *start = parser->lexer.token.text;
    const char *db = parser->context->db, *name = parser_name(parser);
    if (parser_at(parser, ".")) {
        db = parser_stored_name(parser, name);
        parser_mention(parser, MENTION_DATABASE, start, (struct table_name){.db = db});
        parser_expect(parser, ".");
        parser_name(parser);
    }
    if (has_table) {
        while (!parser->failed && !parser_accept(parser, "ON"))
            parser_skip(parser);
        parser_table_in(parser, MENTION_READ, db);
    }
    return pass_on(parser, STATEMENT_PROGRAM);
}

/* Tables and indexes */

static void parse_tables(struct parser *parser, enum mention_role role)
{
    do
        parser_subject(parser, role);
    while (parser_accept(parser, ","));
}

static void parse_create_index(struct parser *parser)
{
    enum index_kind kind = parser_accept(parser, "UNIQUE")     ? INDEX_UNIQUE
                           : parser_accept(parser, "FULLTEXT") ? INDEX_FULLTEXT
                           : parser_accept(parser, "SPATIAL")  ? INDEX_SPATIAL
                                                               : INDEX_PLAIN;
    parser_expect(parser, "INDEX|VECTOR INDEX");
    bool conditional = parser_accept(parser, "IF NOT EXISTS");
    const char *name = parser_name(parser);
    if (parser->tree->or_replace)
        parser_add_action(parser, ACTION_DROP_INDEX, true)->name = name;
    struct index_def *index = parse_add_index(parser, kind, conditional);
    index->name = name;
    parse_index_body(parser, index, true);
}

static void parse_drop_index(struct parser *parser)
{
    bool conditional = parser_accept(parser, "IF EXISTS");
    const char *name = parser_name(parser);
    parser_add_action(parser, ACTION_DROP_INDEX, conditional)->name = name;
    parser_expect(parser, "ON");
    parser_subject(parser, MENTION_SUBJECT);
    skip_to_end(parser); /* How to lock. */
}

static void parse_rename(struct parser *parser)
{
    parser->tree->conditional = parser_accept(parser, "IF EXISTS");
    do {
        parser_subject(parser, MENTION_SUBJECT);
        parse_lock_wait(parser);
        parser_expect(parser, "TO");
        parser_subject(parser, MENTION_NEW_NAME);
    } while (parser_accept(parser, ","));
}

/* Statements by their first word */

static enum statement_kind parse_other_object(struct parser *parser, bool creates)
{
    if (parser_accept(parser, other_objects))
        return pass_on(parser, STATEMENT_OTHER);
    skip_characteristics(parser);
    if (parser_accept(parser, "VIEW|JSON DUALITY VIEW|JSON RELATIONAL DUALITY VIEW"))
        return parse_view(parser);
    if (parser_at(parser, programs))
        return parse_program(parser, creates);
    parser_fail(parser, "a kind of object");
    return STATEMENT_UNKNOWN;
}

static enum statement_kind parse_create(struct parser *parser)
{
    struct tree *tree = parser->tree;
    tree->or_replace = parser_accept(parser, "OR REPLACE");
    if (parser_accept(parser, "TABLE")) {
        parse_create_table(parser);
        return tree->from_query ? STATEMENT_DML : STATEMENT_CREATE_TABLE;
    }
    if (parser_accept(parser, "SEQUENCE")) {
        parse_create_sequence(parser);
        return STATEMENT_CREATE_TABLE;
    }
    if (parser_accept(parser, "DATABASE|SCHEMA")) {
        tree->conditional = parser_accept(parser, "IF NOT EXISTS");
        parse_database_name(parser);
        parse_database_options(parser);
        return STATEMENT_CREATE_DATABASE;
    }
    if (parser_at(parser, "INDEX|UNIQUE|FULLTEXT|SPATIAL INDEX|VECTOR INDEX")) {
        parse_create_index(parser);
        return STATEMENT_INDEX;
    }
    return parse_other_object(parser, true);
}

static enum statement_kind parse_alter(struct parser *parser)
{
    while (parser_accept(parser, "ONLINE|IGNORE"))
        continue;
    if (parser_accept(parser, "TABLE")) {
        parse_alter_table(parser);
        return STATEMENT_ALTER_TABLE;
    }
    if (parser_accept(parser, "SEQUENCE")) {
        parser->tree->conditional = parser_accept(parser, "IF EXISTS");
        parser->tree->rows_only = parser->statement->keeps_columns = true;
        parser_subject(parser, MENTION_SUBJECT);
        /* AS would change the types of the columns. */
        while (!parser_at_end(parser) && !parser_at(parser, "AS"))
            parser_skip(parser);
        return STATEMENT_ALTER_TABLE;
    }
    if (parser_accept(parser, "DATABASE|SCHEMA")) {
        parse_alter_database(parser);
        return STATEMENT_ALTER_DATABASE;
    }
    return parse_other_object(parser, false);
}

static enum statement_kind parse_drop(struct parser *parser)
{
    bool is_view = parser_at(parser, "VIEW");
    if (parser_at(parser, "SEQUENCE"))
        parser->tree->sequence = TOGGLE_ON;
    if (parser_accept(parser, "TABLE|TABLES|SEQUENCE|VIEW")) {
        parser->tree->conditional = parser_accept(parser, "IF EXISTS");
        parse_tables(parser, MENTION_SUBJECT);
        parse_lock_wait(parser);
        parser_accept(parser, "RESTRICT|CASCADE");
        return is_view ? STATEMENT_VIEW : STATEMENT_DROP_TABLE;
    }
    if (parser_accept(parser, "DATABASE|SCHEMA")) {
        parser->tree->conditional = parser_accept(parser, "IF EXISTS");
        parse_database_name(parser);
        return STATEMENT_DROP_DATABASE;
    }
    if (parser_accept(parser, "INDEX")) {
        parse_drop_index(parser);
        return STATEMENT_INDEX;
    }
    return parse_other_object(parser, false);
}

static enum statement_kind parse_statement(struct parser *parser)
{
    while (parser_accept(parser, "SET STATEMENT")) {
        while (!parser->failed && !parser_accept(parser, "FOR"))
            parser_skip(parser);
    }
    for (size_t i = 0; i < COUNT_OF(passed_on); i++) {
        if (parser_accept(parser, passed_on[i].phrases))
            return pass_on(parser, passed_on[i].kind);
    }
    if (parser_accept(parser, "CREATE"))
        return parse_create(parser);
    if (parser_accept(parser, "ALTER"))
        return parse_alter(parser);
    if (parser_accept(parser, "DROP"))
        return parse_drop(parser);
    if (parser_accept(parser, "RENAME TABLE|RENAME TABLES")) {
        parse_rename(parser);
        return STATEMENT_RENAME_TABLE;
    }
    if (parser_accept(parser, "TRUNCATE TABLE|TRUNCATE")) {
        parser->tree->rows_only = true;
        parser_subject(parser, MENTION_SUBJECT);
        parse_lock_wait(parser);
        return STATEMENT_TRUNCATE;
    }
    if (parser_accept(parser, "ANALYZE TABLE|ANALYZE TABLES|OPTIMIZE TABLE|OPTIMIZE TABLES|"
                              "REPAIR TABLE|REPAIR TABLES|REPAIR VIEW")) {
        parse_tables(parser, MENTION_READ);
        return pass_on(parser, STATEMENT_OTHER);
    }
    if (parser_at_end(parser)) /* Only a comment, such as MariaDB puts in an event's place. */
        return STATEMENT_OTHER;
    parser_accept(parser, "ANALYZE FORMAT = JSON|ANALYZE"); /* MariaDB's runs the statement. */
    if (!parse_dml(parser))
        parser_fail(parser, "a statement");
    return STATEMENT_DML;
}

static bool keeps_columns(const struct statement *statement, const struct tree *tree)
{
    switch (statement->kind) {
    case STATEMENT_ALTER_TABLE:
        return statement->keeps_columns;
    case STATEMENT_CREATE_DATABASE:
        return !tree->or_replace;
    case STATEMENT_DML:
        return !tree->from_query;
    case STATEMENT_DROP_DATABASE:
    case STATEMENT_CREATE_TABLE:
    case STATEMENT_RENAME_TABLE:
    case STATEMENT_DROP_TABLE:
    case STATEMENT_UNKNOWN:
        return false;
    default:
        return true;
    }
}

bool ddl_parse(struct statement *statement, struct error *err)
{
    restate_context(statement);
    struct parser parser = parser_over(statement, err);
    statement->mention_count = 0;
    statement->writes_unknown = false;
    enum statement_kind kind = STATEMENT_UNKNOWN;
    if (statement->sql_len > MAX_STATEMENT_BYTES)
        parser_exceed(&parser, "MiB", MAX_STATEMENT_BYTES / MIB);
    else
        kind = parse_statement(&parser);
    parser_finish(&parser);

    if (parser.failed) {
        kind = STATEMENT_UNKNOWN;
    } else if (kind == STATEMENT_CREATE_TABLE && parser.tree->or_replace &&
               parser.context->failed) {
        restate_as_drop(&parser);
        kind = STATEMENT_DROP_TABLE;
    } else if (parser.marker_end) {
        restate_start_transaction(&parser);
    }
    statement->kind = kind;
    statement->tree = parser.failed ? NULL : parser.tree;
    statement->keeps_columns = keeps_columns(statement, parser.tree);
    statement->writes_unknown &= statement->kind == STATEMENT_DML;
    return !parser.failed;
}
