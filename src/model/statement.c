#include "model/statement.h"

struct statement *statement_new(const char *sql, size_t len,
                                const struct statement_context *context)
{
    struct statement *statement = mem_alloc(1, sizeof *statement);
    struct arena *arena = &statement->arena;
    statement->kind = STATEMENT_UNKNOWN;
    statement->sql = arena_copy(arena, sql, len);
    statement->sql_len = statement->body_len = len;
    struct statement_context *own = &statement->context;
    *own = *context;
    const char **strings[] = {&own->db,
                              &own->server_collation,
                              &own->db_collation,
                              &own->utf8mb4_collation,
                              &own->literal_charset,
                              &own->time_zone};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        *strings[i] = arena_strdup(arena, *strings[i]);
    return statement;
}

void statement_free(struct statement *statement)
{
    if (!statement)
        return;
    for (size_t i = 0; i < statement->change_count; i++) {
        table_unref(statement->changes[i].before);
        table_unref(statement->changes[i].after);
    }
    arena_free(&statement->arena);
    free(statement);
}

void statement_add_change(struct statement *statement, const struct table *before,
                          const struct table *after)
{
    *ARENA_PUSH(&statement->arena, statement->changes, statement->change_count) =
        (struct table_change){table_ref(before), table_ref(after)};
}
