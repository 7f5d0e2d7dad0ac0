#include "mysql/ddl/fill.h"

#include "sql/lexer.h"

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

enum statement_fill fill_of(const struct statement *statement)
{
    enum statement_fill fill = FILL_CONSTANT;
    if (statement->kind != STATEMENT_ALTER_TABLE || !statement->change_count)
        return fill;
    const struct table *before = statement->changes[0].before, *after = statement->changes[0].after;
    for (size_t i = 0; before && after && i < after->column_count; i++) {
        const struct column *column = &after->columns[i];
        if (table_find_column(before, column->name) >= 0)
            continue;
        enum statement_fill own =
            column->default_value ? fill_of_default(column->default_value) : FILL_CONSTANT;
        /* Rows are numbered in the order in which they lie, which only a key makes certain. */
        if (column->auto_increment && !before->identity)
            own = FILL_ARBITRARY;
        fill = own > fill ? own : fill;
    }
    return fill;
}
