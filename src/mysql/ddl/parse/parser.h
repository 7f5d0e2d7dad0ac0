/*
 * What the parts of the parser share. Failure sticks: after it there are no more tokens, so every
 * loop ends, and names read as "". Nothing recurses, so no input can exhaust the stack.
 */
#pragma once

#include "base/error.h"
#include "model/statement.h"
#include "sql/lexer.h"
#include "sql/tree.h"

enum {
    PARSER_MAX_NESTING = 256,
    PARSER_MAX_PARTITIONS = 8192,
};

struct parser {
    struct lexer lexer;
    const struct statement_context *context;
    struct statement *statement;
    struct arena *arena;
    struct tree *tree;
    struct error *err;
    bool failed;
    size_t index_count;
    size_t marker_start, marker_end; /* Where CREATE TABLE says START TRANSACTION, if it does. */
};

/* parser.c: tokens, names and mentions. */

struct parser parser_over(struct statement *statement, struct error *err);
void parser_fail(struct parser *parser, const char *expected);
void parser_exceed(struct parser *parser, const char *what, size_t limit);
void parser_expect(struct parser *parser, const char *phrases);
/* Expects the end of the statement. */
void parser_finish(struct parser *parser);
/* Consumes one token, or a whole group in parentheses. */
void parser_skip(struct parser *parser);
uint32_t parser_number(struct parser *parser);
const char *parser_name(struct parser *parser);
/* A name, or a string that stands for one. */
const char *parser_name_or_string(struct parser *parser);
/* "(a, b)". */
void parser_name_list(struct parser *parser, const char ***names, size_t *count);
/* A table's or database's name in the letter case that the server stores. */
const char *parser_stored_name(struct parser *parser, const char *name);
/* Records the text from `start` to the last token consumed. */
void parser_mention(struct parser *parser, enum mention_role role, const char *start,
                    struct table_name name);
/* Reads and mentions a table's name, which is in `db` unless it says otherwise. */
struct table_name parser_table_in(struct parser *parser, enum mention_role role, const char *db);
/* The same, in the default database. */
struct table_name parser_table(struct parser *parser, enum mention_role role);
/* Reads a table's name as one of the tree's `names`. */
void parser_subject(struct parser *parser, enum mention_role role);
/* Valid until the next one is added. */
struct action *parser_add_action(struct parser *parser, enum action_kind kind, bool conditional);

static inline bool parser_accept(struct parser *parser, const char *phrases)
{
    return lexer_accept(&parser->lexer, phrases);
}

static inline bool parser_at(const struct parser *parser, const char *phrases)
{
    return lexer_at(&parser->lexer, phrases);
}

static inline bool parser_at_end(const struct parser *parser)
{
    return parser->lexer.token.kind == TOKEN_END || parser_at(parser, ";");
}

static inline bool parser_in_mode(const struct parser *parser, enum sql_mode mode)
{
    /* MySQL 5.7 has an ORACLE mode too, but it only stands for others. */
    return (parser->context->sql_mode & mode) &&
           (mode != SQL_MODE_ORACLE || parser->context->mariadb);
}

/* MySQL 5 lets a character set undo the options before it; later servers combine them. */
static inline bool parser_takes_last_charset(const struct parser *parser)
{
    return !parser->context->mariadb && parser->context->version < 80000;
}

/* expression.c. Sequences and collations in an expression are mentioned. */

/* "(...)"; the text is what is inside. */
const char *parse_parenthesized(struct parser *parser);
/* What follows DEFAULT or ON UPDATE. NULL for the value NULL. */
const char *parse_default(struct parser *parser);
/* Consumes the token, or the use of a sequence or collation that begins with it. */
void parse_expression_step(struct parser *parser);
/* What has been consumed since the lexer was as `start`. */
const char *parse_text_since(struct parser *parser, const struct lexer *start);
/* A string, perhaps in several pieces. */
struct label parse_string(struct parser *parser);

/* type.c */

void parse_type(struct parser *parser, struct column_def *def);
/* One of UNSIGNED, BINARY, CHARACTER SET and the like, if the parser is at one. */
bool parse_type_attribute(struct parser *parser, struct column_def *def);
/* "CHARACTER SET x" or "COLLATE y", if the parser is at either. */
bool parse_collation_choice(struct parser *parser, struct collation_choice *choice);

/* column.c */

/* A column's definition from its name on. `old_name` is NULL for a new column. */
void parse_column(struct parser *parser, const char *old_name, bool conditional);
/* Older servers allow the names of the database and table before it. */
const char *parse_column_name(struct parser *parser);
/* "name = value", of which engines define their own, if the parser is at one. */
bool parse_engine_option(struct parser *parser);

/* key.c */

/* An index, constraint or period, if the parser is at one. */
bool parse_key(struct parser *parser);
/* From USING to the last option, with the table's name after ON if `names_table`. */
void parse_index_body(struct parser *parser, struct index_def *index, bool names_table);
/* From REFERENCES on. */
void parse_references(struct parser *parser, struct foreign_key_def *key);
struct index_def *parse_add_index(struct parser *parser, enum index_kind kind, bool conditional);
/* From the parenthesis after CHECK on. */
void parse_check(struct parser *parser, const char *name, bool conditional);

/* table.c. Statements are entered after the words that tell them apart. */

void parse_create_table(struct parser *parser);
void parse_create_sequence(struct parser *parser);
/* Columns and keys between commas, up to and with the closing parenthesis. */
void parse_table_elements(struct parser *parser, bool conditional);
/* One option of a table, if the parser is at one. */
bool parse_table_option(struct parser *parser);
/* "ENGINE = x": gives x, or NULL if the parser is at something else. */
const char *parse_engine(struct parser *parser);
/* MariaDB's "WAIT n" or "NOWAIT", if it is there. */
void parse_lock_wait(struct parser *parser);

/* alter.c */

void parse_alter_table(struct parser *parser);

/* partition.c. Each is false if the parser is at something else. */

bool parse_partition_by(struct parser *parser);
bool parse_partition_command(struct parser *parser);

/* query.c */

/* Reads a query to the end of the statement, and mentions its tables as read. */
void parse_query(struct parser *parser);
/* A statement that changes rows, if the parser is at one. */
bool parse_dml(struct parser *parser);

/* restate.c */

/* Before parsing: the server escapes backslashes in what it writes, whatever the sql_mode. */
void restate_context(struct statement *statement);
/* After parsing: moves START TRANSACTION behind the options that MySQL logs after it. */
void restate_start_transaction(struct parser *parser);
/* After parsing: a CREATE OR REPLACE that failed is logged because it dropped the table. */
void restate_as_drop(struct parser *parser);
