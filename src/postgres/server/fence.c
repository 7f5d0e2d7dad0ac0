#include "postgres/server/fence.h"

#include "base/log.h"
#include "postgres/dialect/literal.h"
#include "postgres/server/link.h"

#include <inttypes.h>
#include <xxhash.h>

enum {
    CLEAR_WAIT_MS = 100, /* The application's statements queue behind a DROP TRIGGER that waits. */
    CLEAR_TRIES = 20,
};

static const char refusal[] =
    "IF current_setting('application_name') <> 'dbweir' THEN RAISE read_only_sql_transaction USING "
    "MESSAGE = 'dbweir cutover has not opened this table for writes yet'; END IF; ";

/* The caller frees it. */
static char *name_function(const struct fence_scope *scope)
{
    struct buf text = {0};
    literal_put_name(&text, (struct name){scope->progress_db});
    buf_printf(&text, "." FENCE_TRIGGER "_%016" PRIx64 "()",
               (uint64_t)XXH3_64bits(scope->job, strlen(scope->job)));
    return buf_take(&text);
}

/* As one transaction. Frees `sql`. */
static bool run(struct link *link, char *sql, struct error *err)
{
    bool ok = link_execute(link, sql, strlen(sql), NULL, 0, err);
    free(sql);
    return ok;
}

static bool define(struct link *link, const char *function, const char *body, struct error *err)
{
    return run(link,
               mem_printf("CREATE OR REPLACE FUNCTION %s RETURNS trigger LANGUAGE plpgsql AS "
                          "$$BEGIN %sRETURN NULL; END$$",
                          function, body),
               err);
}

static bool list_exempt(void *link, struct findings *out, struct error *err)
{
    struct result names = {0};
    bool ok = link_select(link, &names, err,
                          "SELECT string_agg(rolname, ', ' ORDER BY rolname) FROM pg_roles WHERE "
                          "rolsuper AND rolcanlogin",
                          NULL);
    if (ok)
        findings_add(out, "fence-accounts", FINDING_NOTE, "target",
                     "a cut-over's fence stops every session but those with the application_name "
                     "dbweir or the session_replication_role replica, which superusers may set: %s",
                     names.fields->bytes ? names.fields->bytes : "none");
    arena_free(&names.arena);
    return ok;
}

/* A statement trigger is not inherited by partitions. */
static bool close_table(struct link *link, const struct fence_scope *scope, const char *function,
                        struct name table, struct error *err)
{
    struct buf name = {0};
    struct result parts = {0};
    literal_put_name(&name, table);
    bool ok =
        link_select(link, &parts, err,
                    "SELECT $1::regclass UNION SELECT relid FROM pg_partition_tree($1::regclass)",
                    (const char *[]){buf_text(&name), NULL});
    for (size_t i = 0; ok && i < parts.row_count; i++)
        ok = run(link,
                 mem_printf("SET LOCAL lock_timeout='%us'; CREATE TRIGGER " FENCE_TRIGGER
                            " BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON %s FOR EACH "
                            "STATEMENT EXECUTE FUNCTION %s",
                            scope->limit_s, parts.fields[i].bytes, function),
                 err) ||
             link_failed_with(err, "42710");
    arena_free(&parts.arena);
    buf_free(&name);
    return ok || error_wrap(err, "fence %s.%s", table.db, table.name);
}

/* A table at a time: a transaction that locked several could deadlock with the job. */
static bool close_tables(void *link, const struct fence_scope *scope, bool spares_jobs,
                         struct error *err)
{
    (void)spares_jobs;
    char *function = name_function(scope);
    bool ok = define(link, function, refusal, err);
    for (size_t i = 0; ok && i < scope->table_count; i++)
        ok = close_table(link, scope, function, scope->tables[i], err);
    free(function);
    return ok;
}

static bool open_tables(void *link, const struct fence_scope *scope, const char *saved, bool surely,
                        struct error *err)
{
    (void)saved;
    (void)surely;
    char *function = name_function(scope);
    bool ok = define(link, function, "", err);
    free(function);
    return ok;
}

static bool clear(void *link, const struct fence_scope *scope, struct error *err)
{
    char *function = name_function(scope);
    struct result tables = {0};
    bool ok = link_select(link, &tables, err,
                          "SELECT tgrelid::regclass FROM pg_trigger WHERE tgfoid = "
                          "to_regprocedure($1)",
                          (const char *[]){function, NULL});
    for (size_t i = 0, tries = 1; ok && i < tables.row_count;) {
        bool dropped = run(
            link,
            mem_printf("SET LOCAL lock_timeout=%d; DROP TRIGGER IF EXISTS " FENCE_TRIGGER " ON %s",
                       CLEAR_WAIT_MS, tables.fields[i].bytes),
            err);
        ok = dropped || (err->kind == ERROR_RETRY && tries < CLEAR_TRIES);
        tries = dropped ? 1 : tries + 1;
        i += dropped;
    }
    ok = ok && run(link, mem_printf("DROP FUNCTION IF EXISTS %s", function), err);
    if (!ok && err->kind == ERROR_RETRY) {
        ok = true;
        log_warn("tables that are in use keep the fence's trigger, which now does nothing; "
                 "DROP FUNCTION %s CASCADE removes it",
                 function);
    }
    arena_free(&tables.arena);
    free(function);
    return ok;
}

const struct fence_ops fence_by_triggers = {
    .list_exempt = list_exempt,
    .close = close_tables,
    .open = open_tables,
    .clear = clear,
};
