#include "oracle/schema/schema.h"

#include "base/file.h"
#include "oracle/capture/source.h"
#include "oracle/ddl/run.h"
#include "oracle/redo/tables.h"
#include "oracle/server/dictionary.h"
#include "oracle/value/types.h"

#include <ctype.h>

#define LARGEST_FILE GIB

bool oracle_recognises_ddl(const void *bytes, size_t len)
{
    /* MariaDB knows these words in its Oracle mode, but its dumps have comments of their own. */
    if (memchr(bytes, '\0', len) || memmem(bytes, len, "/*!", 3) || memmem(bytes, len, "/*M!", 4))
        return false;
    struct ddl_script script = {bytes, (const char *)bytes + len};
    for (const char *sql; oracle_script_next(&script, &sql, &len);) {
        struct lexer lexer = oracle_lexer(sql, len);
        for (bool follows_name = false; lexer.token.kind != TOKEN_END; lexer_next(&lexer)) {
            if (*lexer.token.text == '`' || lexer_at(&lexer, "AUTO_INCREMENT|ENGINE ="))
                return false;
            if (lexer_at(&lexer,
                         "VARCHAR2 (|NVARCHAR2 (|NOORDER|SEGMENT CREATION|CURRENT_SCHEMA =") ||
                (follows_name &&
                 lexer_at(&lexer, "NUMBER (|NUMBER ,|NUMBER NOT|NUMBER PRIMARY|CLOB|"
                                  "BINARY_DOUBLE|BINARY_FLOAT")))
                return true;
            follows_name = lexer_at_name(&lexer);
        }
    }
    return false;
}

/* A file's name stands in where nothing else says whose its tables are. */
static const char *owner_of_file(const char *path, struct arena *arena)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    size_t len = strcmp(path, "-") == 0 ? 0 : strcspn(name, ".");
    char *owner = len ? arena_copy(arena, name, len) : arena_strdup(arena, "main");
    for (char *at = owner; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    return owner;
}

/* Text that is none may hide one, as behind a no-break space. */
static bool is_statement(const char *sql, size_t len)
{
    struct lexer lexer = oracle_lexer(sql, len);
    return lexer_at(&lexer, "CREATE|ALTER|DROP|TRUNCATE|RENAME|COMMENT|FLASHBACK|PURGE|ANALYZE|"
                            "GRANT|REVOKE|AUDIT|NOAUDIT|SELECT|INSERT|UPDATE|DELETE|MERGE|COMMIT|"
                            "ROLLBACK|SAVEPOINT|CALL|BEGIN|DECLARE");
}

static bool read_file(const char *path, const struct selection *selection, struct definitions *out,
                      struct catalog *verbatim, struct error *err)
{
    struct buf text = {0};
    bool ok = file_read_whole(path, LARGEST_FILE, &text, err);
    const char *counted = buf_text(&text), *sql;
    size_t mark_len = strncmp(counted, "\xef\xbb\xbf", 3) == 0 ? 3 : 0, line = 1;
    struct ddl_script script = {counted + mark_len, counted + text.len};
    const char *owner = oracle_default_owner(selection, owner_of_file(path, &out->arena));
    for (size_t len; ok && oracle_script_next(&script, &sql, &len);) {
        for (; counted < sql; counted++)
            line += *counted == '\n';
        struct lexer lexer = oracle_lexer(sql, len);
        if (lexer_accept(&lexer, "ALTER SESSION SET CURRENT_SCHEMA =") && lexer_at_name(&lexer))
            owner = oracle_take_name(&lexer, &out->arena);
        struct statement *statement =
            oracle_ddl_run(sql, len, &(struct ddl_setting){owner, .definitions = out},
                           &out->catalog)
                .statement;
        statement_free(
            oracle_ddl_run(sql, len, &(struct ddl_setting){owner, .verbatim = true}, verbatim)
                .statement);
        const char *problem =
            is_statement(sql, len) ? statement->problem : "its first word is not one of SQL's";
        if (problem && statement->mention_count && lexer_at(&lexer, "CREATE TABLE|ALTER TABLE"))
            ok = error_set(err, ERROR_UNSUPPORTED,
                           "%s:%zu: a statement on %s.%s is not understood: %s", path, line,
                           statement->mentions->db, statement->mentions->name, problem);
        else if (problem)
            *ARENA_PUSH(&out->arena, out->fates, out->fate_count) =
                (struct fate){"statement", arena_printf(&out->arena, "%s:%zu", path, line),
                              FIDELITY_NOT_CONVERTED, problem};
        /* Tables are given as they are in the end, by one statement each. */
        if (statement->change_count)
            statement_free(statement);
        else
            *ARRAY_PUSH(out->history, out->history_count) = statement;
    }
    buf_free(&text);
    return ok;
}

static void keep_selected(struct definitions *out, const struct selection *selection)
{
    size_t kept = 0;
    for (size_t i = 0; i < out->count; i++) {
        const struct definition *item = &out->items[i];
        if (item->kind == DEFINITION_VIEW
                ? oracle_selects(selection, item->name.db, item->name.name)
                : oracle_selects_owner(selection, item->name.db) &&
                      !selection_is_explicit(selection, item->name.db)) {
            catalog_set_database(&out->catalog, item->name.db, ORACLE_COLLATION);
            out->items[kept++] = *item;
        }
    }
    out->count = kept;
}

/* The statement's `tree` is a cursor over the packed table, in Oracle's own words. */
static void add_table(struct definitions *out, const struct table *table,
                      const struct catalog *verbatim)
{
    struct statement *statement = oracle_definition_of(table);
    const struct table *own = catalog_find(verbatim, table->db, table->name);
    struct buf packed = {0};
    table_pack(own ? own : table, &packed);
    struct cursor bytes =
        cursor_over(arena_copy(&statement->arena, packed.data, packed.len), packed.len);
    statement->tree = arena_copy(&statement->arena, &bytes, sizeof bytes);
    buf_free(&packed);
    *ARRAY_PUSH(out->history, out->history_count) = statement;
    *ARRAY_PUSH(out->items, out->count) =
        (struct definition){DEFINITION_TABLE, {table->db, table->name}, statement, .table = table};
    catalog_set_database(&out->catalog, table->db, ORACLE_COLLATION);
}

bool oracle_read_schema(void *conn, const struct endpoint *source,
                        const struct selection *selection, bool with_tables,
                        struct definitions *out, struct error *err)
{
    struct catalog verbatim = {0};
    const struct dictionary_request request = {selection, .definitions = out,
                                               .verbatim = with_tables ? &verbatim : NULL};
    bool ok = !conn || dictionary_read(conn, &request, &out->catalog, err);
    for (size_t i = 0; ok && !conn && i < source->path_count; i++)
        ok = read_file(source->paths[i], selection, out, &verbatim, err);
    keep_selected(out, selection);
    const struct table *table;
    for (size_t at = 0; ok && with_tables && (table = catalog_next(&out->catalog, &at));) {
        if (oracle_selects(selection, table->db, table->name))
            add_table(out, table, &verbatim);
    }
    catalog_free(&verbatim);
    return ok;
}
