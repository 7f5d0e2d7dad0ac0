/*
 * Each piece is a statement of MySQL, MariaDB or Oracle. They are followed as in a log and written
 * for each target; or they are a file, which `schema` converts.
 */
#include "fuzz.h"

#include "job/registry.h"
#include "mysql/ddl/ddl.h"
#include "mysql/driver.h"
#include "oracle/ddl/run.h"
#include "oracle/driver.h"
#include "postgres/driver.h"
#include "sql/lexer.h"

#define SERVER(...)                                                                                \
    {                                                                                              \
        "d", .explicit_timestamps = true, __VA_ARGS__                                              \
    }

static const struct statement_context servers[] = {
    SERVER(.version = 80402),
    SERVER(.version = 101119, .mariadb = true),
    {"d", .version = 50720, .lower_case_names = 1, .server_collation = "latin1_swedish_ci"},
    SERVER(.version = 80402, .sql_mode = SQL_MODE_ANSI_QUOTES | SQL_MODE_NO_BACKSLASH_ESCAPES),
    SERVER(.version = 101119, .mariadb = true, .sql_mode = SQL_MODE_ORACLE, .generated = true),
    {"d", .foreign = true},
};

static const char *const targets[] = {"mysql",    "mysql:5.7", "mariadb",          "oceanbase",
                                      "postgres", "flink",     "oceanbase-oracle", "mariadb:10.3"};

static void convert_file(const struct fuzz_input *input, const struct driver *driver,
                         const char *to)
{
    struct buf text = {0};
    for (size_t i = 0; i < input->count; i++) {
        buf_add(&text, input->pieces[i].bytes, input->pieces[i].len);
        buf_str(&text, i + 1 < input->count ? ";\n" : "");
    }
    const char *path = fuzz_write("d.sql", text.data, text.len);
    struct endpoint source = {.display = "input", .paths = &path, .path_count = 1};
    struct definitions definitions = {0};
    struct conversion conversion = {0};
    struct convert_target target = {.tables = &definitions.catalog, .for_script = true};
    const struct schema_dialect *dialect;
    struct error err = {0};
    if (!registry_find_dialect(to, &dialect, &target.version, &err))
        fuzz_fail("%s", err.message);
    target.dialect = dialect->name;
    err = (struct error){0};
    bool ok = driver->schema->read(NULL, &source, &(struct selection){0}, true, &definitions, &err);
    definitions_sort(&definitions);
    ok = ok && (!definitions.count || /* `schema` refuses that before it converts. */
                dialect->ops->convert(&target, &definitions, &conversion, &err));
    fuzz_explained(ok, &err);
    for (size_t i = 0; ok && i < conversion.step_count; i++)
        dialect->ops->put_step(&text, &conversion.steps[i]);
    arena_free(&conversion.arena);
    definitions_free(&definitions);
    buf_free(&text);
}

static struct name rename_all(void *context, const struct mention *mention)
{
    (void)context;
    return (struct name){"new`db", mention->name};
}

static void write_for_targets(const struct statement *statement, const struct catalog *catalog)
{
    struct buf text = {0};
    driver_speaks_mysql.put_script_ddl(&text, statement, &(struct renamer){rename_all});
    buf_free(&text);
    bool defines = statement->kind == STATEMENT_CREATE_TABLE ||
                   statement->kind == STATEMENT_ALTER_TABLE || statement->kind == STATEMENT_INDEX;
    if (defines && statement->change_count)
        statement_free(driver_speaks_mysql.restate(statement));

    const struct convert_target postgres = {"postgres", 150000, .tables = catalog};
    struct conversion conversion = {0};
    struct error err = {0};
    if (statement->change_count)
        fuzz_explained(
            driver_for_postgres.convert->statement(&postgres, statement, statement->changes,
                                                   statement->change_count, &conversion, &err),
            &err);
    arena_free(&conversion.arena);
}

static struct statement *run(const struct piece *piece, const struct statement_context *server,
                             struct catalog *catalog, bool *ok)
{
    if (server->foreign) {
        struct statement *statement =
            oracle_ddl_run(piece->bytes, piece->len, &(struct ddl_setting){"SHOP"}, catalog)
                .statement;
        *ok = statement->kind != STATEMENT_UNKNOWN;
        return statement;
    }
    struct statement *statement = statement_new(piece->bytes, piece->len, server);
    struct error err = {0};
    *ok = fuzz_explained(ddl_parse(statement, &err) && ddl_apply(statement, catalog, &err), &err);
    return statement;
}

static void follow(const struct fuzz_input *input, const struct statement_context *server,
                   unsigned format)
{
    static const struct txn txn = {"1", "log.1:4", "log.1:5"};
    struct catalog catalog = {0};
    struct consumer consumer;
    catalog_set_database(&catalog, "d", "utf8mb4_general_ci");
    consumer_open(&consumer, format);
    for (size_t i = 0; i < input->count; i++) {
        bool ok;
        struct batch *batch = batch_new();
        struct statement *statement = run(&input->pieces[i], server, &catalog, &ok);
        batch_add_statement(batch, &txn, statement);
        if (ok)
            write_for_targets(statement, &catalog);
        consumer_take(&consumer, batch);
        batch_unref(batch);
    }
    consumer_close(&consumer);
    catalog_free(&catalog);
}

void fuzz_ddl(struct fuzz_input *input)
{
    const struct statement_context *server = &servers[fuzz_choose(input, COUNT_OF(servers))];
    if (fuzz_choose(input, 2))
        convert_file(input, server->foreign ? &driver_for_oracle : &driver_for_mysql,
                     targets[fuzz_choose(input, COUNT_OF(targets))]);
    else
        follow(input, server, fuzz_choose(input, FUZZ_FORMATS));
}
