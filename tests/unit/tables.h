/* Tables and rows from text, for the tests of what handles them. */
#pragma once

#include "unit.h"

#include "model/cell.h"
#include "mysql/ddl/contexts.h"

/* The caller frees it. */
static inline struct statement *statement_from(const char *sql)
{
    struct statement *statement = statement_new(sql, strlen(sql), MYSQL);
    struct error err;
    if (!ddl_parse(statement, &err))
        fail_msg("%s: %s", sql, err.message);
    return statement;
}

/* The caller gets a reference. */
static inline const struct table *table_from(const char *create)
{
    struct statement *statement = statement_from(create);
    struct catalog catalog = {0};
    assert_true(ddl_apply(statement, &catalog, &(struct error){0}));
    const struct table *table = table_ref(statement->changes[0].after);
    statement_free(statement);
    catalog_free(&catalog);
    return table;
}

/* A row of integers, with a digit for each and ~ for NULL. */
static inline const struct cell *row_from(const char *digits, size_t count, struct arena *arena)
{
    struct cell *row = arena_zalloc(arena, count * sizeof *row);
    for (size_t i = 0; i < count; i++)
        row[i] = digits[i] == '~' ? (struct cell){.state = CELL_NULL}
                                  : (struct cell){.i = digits[i] - '0'};
    return row;
}
