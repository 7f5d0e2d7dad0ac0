#include "mysql/ddl/fill.h"

#include "model/name.h"
#include "sql/statement_text.h"
#include "sql/tree.h"

static enum statement_fill fill_of_default(const char *expression)
{
    enum statement_fill fill = FILL_CONSTANT;
    struct lexer lexer = lexer_over(expression, strlen(expression), (struct lexer_rules){0});
    for (; lexer.token.kind != TOKEN_END; lexer_next(&lexer)) {
        if (lexer_at(&lexer,
                     "UUID (|UUID_SHORT (|UUID_V4 (|UUID_V7 (|SYS_GUID (|RAND (|RANDOM_BYTES (|"
                     "SYSDATE|NEXTVAL|NEXT VALUE|USER (|CURRENT_USER|SESSION_USER (|"
                     "SYSTEM_USER (|CONNECTION_ID (|DATABASE (|SCHEMA (|VERSION (|@"))
            return FILL_ARBITRARY;
        if (lexer_at(&lexer,
                     "NOW (|CURRENT_TIMESTAMP|LOCALTIME|LOCALTIMESTAMP|CURDATE (|CURTIME (|"
                     "CURRENT_DATE|CURRENT_TIME|UTC_DATE|UTC_TIME|UTC_TIMESTAMP|UNIX_TIMESTAMP ("))
            fill = FILL_CLOCK;
    }
    return fill;
}

/* The column that an ADD or CHANGE leaves, and in `old` the one that it was made from, if any. */
static const struct column *column_of(const struct statement *statement,
                                      const struct action *action, const struct column **old)
{
    const struct table *before = statement->changes[0].before, *after = statement->changes[0].after;
    if (action->kind != ACTION_ADD_COLUMN && action->kind != ACTION_CHANGE_COLUMN)
        return NULL;
    const char *name = action->column->column.name;
    int from = action->kind == ACTION_CHANGE_COLUMN ? table_find_column(before, action->name)
               : action->conditional                ? table_find_column(before, name)
                                                    : -1;
    int at = table_find_column(after, name);
    *old = from < 0 ? NULL : &before->columns[from];
    return at < 0 ? NULL : &after->columns[at];
}

static const struct tree *tree_of_alter(const struct statement *statement)
{
    bool known = statement->kind == STATEMENT_ALTER_TABLE && statement->change_count &&
                 statement->changes[0].before && statement->changes[0].after;
    return known ? statement->tree : NULL;
}

/* Only InnoDB keeps rows in an order that another server repeats, and only by a key. */
static bool has_certain_order(const struct table *table)
{
    return table->identity && (!table->engine || name_equal(table->engine, "InnoDB"));
}

/* At most one of its values is a zero, to be replaced by a number. */
static bool is_whole_key(const struct table *table, const struct column *column)
{
    const struct index *key = table->identity;
    return key && key->part_count == 1 && key->parts[0].column == column - table->columns;
}

/* Of rows that come to share a unique key, ALTER IGNORE keeps the first. */
static bool drops_duplicates(const struct statement *statement)
{
    struct lexer lexer = statement_lexer(statement);
    while (lexer.token.kind != TOKEN_END && !lexer_at(&lexer, "TABLE|IGNORE"))
        lexer_next(&lexer);
    return lexer_at(&lexer, "IGNORE");
}

enum statement_fill fill_of(const struct statement *statement)
{
    enum statement_fill fill = FILL_CONSTANT;
    const struct tree *tree = tree_of_alter(statement);
    if (!tree)
        return fill;
    const struct table *before = statement->changes[0].before;
    bool follows_order = drops_duplicates(statement);
    for (size_t i = 0; i < tree->action_count; i++) {
        const struct column *old, *column = column_of(statement, &tree->actions[i], &old);
        if (!column)
            continue;
        enum statement_fill own =
            !old && column->default_value ? fill_of_default(column->default_value) : FILL_CONSTANT;
        fill = own > fill ? own : fill;
        follows_order |= column->auto_increment &&
                         (!old || (!old->auto_increment && !is_whole_key(before, old)));
    }
    return follows_order && !has_certain_order(before) ? FILL_ARBITRARY : fill;
}

static bool is_time_literal(const char *expression)
{
    return expression && strpbrk(expression, "123456789") &&
           fill_of_default(expression) == FILL_CONSTANT;
}

bool fill_depends_on_zone(const struct statement *statement)
{
    const struct tree *tree = tree_of_alter(statement);
    for (size_t i = 0; tree && i < tree->action_count; i++) {
        const struct column *old, *column = column_of(statement, &tree->actions[i], &old);
        bool is_instant = column && column->type.kind == TYPE_TIMESTAMP;
        if (column && (old ? is_instant != (old->type.kind == TYPE_TIMESTAMP)
                           : is_instant && is_time_literal(column->default_value)))
            return true;
    }
    return false;
}
