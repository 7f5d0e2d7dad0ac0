/* A dump is played on a catalogue, with those settings of a session that change what it means. */
#include "mysql/schema/read.h"

#include "mysql/binlog/event.h"
#include "mysql/ddl/ddl.h"
#include "mysql/dialect/sql_mode.h"
#include "mysql/schema/splitter.h"
#include "mysql/value/collation.h"
#include "sql/statement_text.h"

#include <ctype.h>

enum {
    USUAL_MYSQL = 80400,
    USUAL_MARIADB = 101100,
    SHOWN_WORDS = 2,
};

struct dump {
    const char *path;
    const struct selection *selection;
    struct definitions *out;
    struct splitter splitter;
    struct statement_context context;
    const struct charset *charset; /* As SET NAMES has it. */
    bool began, defines;
};

static const char passed_over[] =
    "INSERT|REPLACE|UPDATE|DELETE|SELECT|DO|CALL|LOAD|LOCK|UNLOCK|BEGIN|START|STOP|COMMIT|ROLLBACK|"
    "CHANGE|RESET|SHOW|FLUSH|TRUNCATE|ANALYZE|OPTIMIZE|PREPARE|EXECUTE|DEALLOCATE";

/* What follows the first of these labels that the dump's heading has. NULL if it has none. */
static const char *find_label(const char *heading, const char *const *labels, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *found = strcasestr(heading, labels[i]);
        if (found)
            return found + strlen(labels[i]) + strspn(found + strlen(labels[i]), " \t:`");
    }
    return NULL;
}

static void read_version(struct dump *dump, const char *heading)
{
    static const char *const labels[] = {"Server version", "Distrib "};
    const char *text = find_label(heading, labels, COUNT_OF(labels));
    text = text && strncmp(text, "5.5.5-", 6) == 0 ? text + 6 : text;
    unsigned plain = text ? (unsigned)size_min(strtoul(text, NULL, 10), UINT32_MAX) : 0;
    unsigned version = plain > 50000                           ? plain
                       : text && isdigit((unsigned char)*text) ? event_version_number(text)
                                                               : 0;
    bool mariadb = version ? version >= 100000 || memmem(text, strcspn(text, "\n"), "MariaDB", 7)
                           : strstr(heading, "MariaDB") != NULL;
    dump->context.mariadb = mariadb;
    dump->context.version = version ? version : mariadb ? USUAL_MARIADB : USUAL_MYSQL;
    dump->context.explicit_timestamps = dump->context.version >= (mariadb ? 101000U : 80000U);
    dump->context.server_collation =
        collation_default(charset_utf8mb4, mariadb, dump->context.version);
}

/* A dump of one database names it only in its heading. Failing that, the file's name serves. */
static void read_heading(struct dump *dump)
{
    static const char *const labels[] = {"Database:", "Source Schema", "Source Database"};
    const char *heading = buf_text(&dump->splitter.comments);
    const char *db = find_label(heading, labels, COUNT_OF(labels));
    size_t len = db ? strcspn(db, "`\r\n") : 0;
    while (len && isspace((unsigned char)db[len - 1]))
        len--;
    if (!len) {
        db = strrchr(dump->path, '/') ? strrchr(dump->path, '/') + 1 : dump->path;
        db = strcmp(db, "-") == 0 || *db == '.' ? "dump" : db;
        len = strcspn(db, ".");
    }
    if (!dump->context.db)
        dump->context.db = arena_copy(&dump->out->arena, db, len);
    if (!dump->began)
        read_version(dump, heading);
    dump->began = true;
}

static void follow_settings(struct dump *dump, struct lexer lexer)
{
    struct arena *arena = &dump->out->arena;
    for (bool is_variable = false; lexer.token.kind != TOKEN_END;) {
        if (!is_variable && lexer_accept(&lexer, "SQL_MODE =|@ @ SQL_MODE =")) {
            const char *names =
                lexer.token.kind == TOKEN_STRING ? lexer_value(&lexer, arena, NULL) : "";
            dump->context.sql_mode = sql_mode_parse(names, dump->context.mariadb);
        } else if (!is_variable && lexer_accept(&lexer, "NAMES|CHARACTER_SET_CLIENT =")) {
            const struct charset *named = charset_find(lexer_value(&lexer, arena, NULL));
            dump->charset = named ? named : dump->charset;
        } else if (!is_variable && lexer_accept(&lexer, "TIME_ZONE =")) {
            dump->context.time_zone =
                lexer.token.kind == TOKEN_STRING ? lexer_value(&lexer, arena, NULL) : NULL;
        }
        is_variable = lexer_at(&lexer, "@");
        lexer_next(&lexer);
    }
    dump->splitter.no_backslash_escapes = dump->context.sql_mode & SQL_MODE_NO_BACKSLASH_ESCAPES;
}

/* Only its first words are shown, since the rest may be a password. */
static void list_other(struct dump *dump, struct lexer lexer)
{
    struct definitions *out = dump->out;
    const char *start = lexer.token.text;
    for (int i = 0; i < SHOWN_WORDS && lexer.token.kind == TOKEN_WORD; i++)
        lexer_next(&lexer);
    const char *where = arena_printf(&out->arena, "%.*s at line %zu", (int)(lexer.consumed - start),
                                     start, dump->splitter.statement_line);
    *ARRAY_PUSH(out->items, out->count) = (struct definition){
        DEFINITION_OTHER, {where}, .problem = "only what is inside a database is converted"};
}

static bool only_switches_keys(const struct statement *statement)
{
    return statement->kind == STATEMENT_ALTER_TABLE &&
           (strcasestr(statement->sql, "ABLE KEYS") && statement->sql_len < 256);
}

static bool apply(struct dump *dump, struct statement *statement, struct lexer lexer,
                  struct error *err)
{
    struct catalog *catalog = &dump->out->catalog;
    const struct mention *subject = statement->mentions;
    if (statement->kind == STATEMENT_VIEW || statement->kind == STATEMENT_PROGRAM) {
        if (statement->kind == STATEMENT_PROGRAM && lexer_at(&lexer, "ALTER"))
            list_other(dump, lexer);
        else
            schema_note_object(dump->out, statement, dump->selection);
        return true;
    }
    if (statement->kind == STATEMENT_DML)
        return error_set(err, ERROR_UNSUPPORTED,
                         "only a server can tell the columns of CREATE TABLE ... SELECT");
    if (statement->kind > STATEMENT_INDEX) {
        if (lexer_at(&lexer, "CREATE|GRANT|INSTALL"))
            list_other(dump, lexer);
        return true;
    }
    if (only_switches_keys(statement))
        return true;
    if (!ddl_apply(statement, catalog, err))
        return false;
    bool needs_table = statement->kind == STATEMENT_ALTER_TABLE ||
                       statement->kind == STATEMENT_INDEX ||
                       (statement->kind == STATEMENT_CREATE_TABLE &&
                        !catalog_find(catalog, subject->db, subject->name));
    return !needs_table || statement->change_count ||
           error_set(err, ERROR_CORRUPT, "it needs a table that the dump has not created");
}

static bool define(struct dump *dump, struct lexer lexer, struct error *err)
{
    const struct buf *text = &dump->splitter.statement;
    struct buf utf8 = {0};
    if (dump->charset && !dump->charset->is_utf8 && !dump->splitter.utf16)
        charset_to_utf8(dump->charset, text->data, text->len, &utf8);
    else
        buf_add(&utf8, text->data, text->len);
    if (!dump->context.db)
        read_heading(dump);
    /* What the server wrote says NULL wherever it holds, and is not read by the old rules. */
    struct statement_context context = dump->context;
    context.explicit_timestamps |= memmem(utf8.data, utf8.len, ") ENGINE=", 9) != NULL;
    struct statement *statement = statement_new(utf8.data, utf8.len, &context);
    bool is_text =
        charset_is_valid_utf8(utf8.data, utf8.len) || memmem(utf8.data, utf8.len, "binary", 6);
    buf_free(&utf8);
    schema_keep_statement(dump->out, statement);
    if (!is_text) {
        error_format(err, ERROR_CORRUPT, "it is not UTF-8");
        return error_hint(err, "save the file as UTF-8, or name its encoding with SET NAMES");
    }
    dump->defines |= lexer_at(&lexer, "CREATE");
    return ddl_parse(statement, err) && apply(dump, statement, lexer, err);
}

static bool play(struct dump *dump, struct error *err)
{
    const struct buf *text = &dump->splitter.statement;
    if (!dump->began) { /* The database may be named further down. */
        read_heading(dump);
        dump->context.db = NULL;
    }
    struct lexer lexer =
        lexer_over(buf_text(&dump->splitter.statement), text->len, statement_rules(&dump->context));
    if (lexer_accept(&lexer, "USE"))
        dump->context.db = lexer_value(&lexer, &dump->out->arena, NULL);
    else if (lexer_at(&lexer, "SET"))
        follow_settings(dump, lexer);
    else if (lexer.token.kind != TOKEN_END && !lexer_at(&lexer, passed_over) &&
             !define(dump, lexer, err))
        return error_wrap(err, "line %zu", dump->splitter.statement_line);
    return true;
}

/* Those that the dump never creates get the default of its server. */
static void list_databases(struct dump *dump)
{
    struct catalog *catalog = &dump->out->catalog;
    const struct table *table;
    for (size_t at = 0; (table = catalog_next(catalog, &at));) {
        if (!catalog_database_collation(catalog, table->db))
            catalog_set_database(catalog, table->db, dump->context.server_collation);
    }
    for (size_t i = 0; i < dump->out->count; i++) {
        struct name name = dump->out->items[i].name;
        if (name.name && !catalog_database_collation(catalog, name.db))
            catalog_set_database(catalog, name.db, dump->context.server_collation);
    }
    for (size_t i = 0; i < catalog->databases.count; i++) {
        if (!selection_has_database(dump->selection, catalog->databases.entries[i].key))
            catalog_set_database(catalog, catalog->databases.entries[i].key, NULL);
    }
}

bool schema_read_dump(const char *path, const struct selection *selection, struct definitions *out,
                      struct error *err)
{
    struct dump dump = {path, selection, out, .context.no_foreign_key_checks = true};
    bool opened = splitter_open(&dump.splitter, path, err), ok = opened;
    while (ok && (ok = splitter_next(&dump.splitter, err)) && dump.splitter.statement.len)
        ok = play(&dump, err);
    if (ok && !dump.defines && !out->history_count)
        ok = error_set(err, ERROR_CORRUPT, "it has no CREATE statement");
    splitter_close(&dump.splitter);
    schema_sweep_objects(out);
    list_databases(&dump);
    return ok || (opened && error_wrap(err, "%s", path));
}
