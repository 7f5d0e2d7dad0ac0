#include "mysql/fence/fence.h"

#include "mysql/server/conn.h"

/*
 * What is saved is a letter for each variable as it is in force, then one for each as SET PERSIST
 * has left it: 0, 1, or - if it has not.
 */
static const char *const variables[] = {"read_only", "super_read_only"};

enum {
    VARIABLE_COUNT = COUNT_OF(variables),
    SAVED_LETTERS = 2 * VARIABLE_COUNT,
};

static size_t count_variables(const struct conn *conn)
{
    return conn->platform.flavour == FLAVOUR_MYSQL ? 2 : 1;
}

static bool can_persist(const struct conn *conn)
{
    return conn->platform.flavour == FLAVOUR_MYSQL && conn->version >= 80000;
}

static char letter_of(const char *value)
{
    return (char)(!value ? '-' : strcmp(value, "ON") == 0 || strcmp(value, "1") == 0 ? '1' : '0');
}

static bool save(void *conn, struct buf *out, struct error *err)
{
    struct result now = {0}, kept = {0};
    bool ok = conn_select(conn, &now, err, "SHOW GLOBAL VARIABLES LIKE %q", "%read_only") &&
              (!can_persist(conn) ||
               conn_select(conn, &kept, err,
                           "SELECT variable_name, variable_value FROM "
                           "performance_schema.persisted_variables") ||
               conn_was_refused(err));
    for (size_t i = 0; i < SAVED_LETTERS; i++)
        buf_char(out, letter_of(result_lookup(i < VARIABLE_COUNT ? &now : &kept,
                                              variables[i % VARIABLE_COUNT])));
    result_free(&now);
    result_free(&kept);
    return ok;
}

/* The server waits for statements that are writing, and makes new ones wait meanwhile. */
static bool close_server(void *self, const struct fence_scope *scope, bool spares_jobs,
                         struct error *err)
{
    struct conn *conn = self;
    const char *verb = can_persist(conn) ? "PERSIST" : "GLOBAL";
    bool has_super = count_variables(conn) > 1;
    bool ok = conn_run(conn, err, "SET lock_wait_timeout=%u", scope->limit_s) &&
              (has_super ? conn_run(conn, err, "SET %s super_read_only=%u, %s read_only=1", verb,
                                    (unsigned)!spares_jobs, verb)
                         : conn_run(conn, err, "SET GLOBAL read_only=1"));
    if (!ok && err->kind == ERROR_RETRY) {
        error_format(err, ERROR_BUSY,
                     "a statement or a table lock on the %s has outlasted the time limit",
                     conn->endpoint->role);
        error_advise(err, "SHOW PROCESSLIST there shows it");
    }
    return ok;
}

static bool restore_persisted(struct conn *conn, const char *name, char now, char kept,
                              struct error *err)
{
    if (kept == '-')
        return conn_run(conn, err, "RESET PERSIST IF EXISTS %s", name);
    return conn_run(conn, err, "SET %s %s=%u", kept == now ? "PERSIST" : "PERSIST_ONLY", name,
                    (unsigned)(kept == '1'));
}

static bool open_server(void *self, const struct fence_scope *scope, const char *saved, bool surely,
                        struct error *err)
{
    (void)scope;
    struct conn *conn = self;
    char wanted[SAVED_LETTERS];
    if (strlen(saved) != SAVED_LETTERS)
        return error_set(err, ERROR_CORRUPT, "the record of how the %s was fenced is damaged",
                         conn->endpoint->role);
    memcpy(wanted, saved, sizeof wanted);
    bool ok = true;
    for (size_t i = count_variables(conn); ok && i--;) {
        /* It may come from the option file, and a restart must not bring it back. */
        if (surely && (wanted[i] == '1' || wanted[i + VARIABLE_COUNT] == '1'))
            wanted[i] = wanted[i + VARIABLE_COUNT] = '0';
        ok = conn_run(conn, err, "SET GLOBAL %s=%u", variables[i], (unsigned)(wanted[i] == '1'));
    }
    for (size_t i = VARIABLE_COUNT; ok && can_persist(conn) && i--;)
        ok = restore_persisted(conn, variables[i], wanted[i], wanted[i + VARIABLE_COUNT], err);
    return ok;
}

static bool check_restart(struct conn *conn, struct findings *out, struct error *err)
{
    struct result loads = {0};
    bool ok =
        !can_persist(conn) || conn_select(conn, &loads, err, "SELECT @@persisted_globals_load");
    if (ok && !result_number(&loads, 0, 0) && conn->platform.flavour != FLAVOUR_OCEANBASE) {
        findings_add(out, "fence-restart", FINDING_WARNING, conn->endpoint->role,
                     "this %s does not keep read_only over a restart, which would lift the fence",
                     conn->product);
        findings_fix(out, "add read_only to its option file as soon as it has been switched from");
    }
    result_free(&loads);
    return ok;
}

static bool check_closed(struct conn *conn, struct findings *out, struct error *err)
{
    struct buf state = {0};
    bool ok = save(conn, &state, err);
    if (ok && state.data[0] == '1')
        findings_add(out, "fence-closed", FINDING_NOTE, conn->endpoint->role,
                     "it is read-only already, and an undo leaves it so");
    buf_free(&state);
    return ok;
}

static bool check_neighbours(struct conn *conn, const struct fence_scope *scope,
                             struct findings *out, struct error *err)
{
    struct result databases = {0};
    struct map ours = {0};
    struct buf others = {0};
    for (size_t i = 0; i < scope->table_count; i++)
        *map_slot(&ours, scope->tables[i].db, strlen(scope->tables[i].db)) = conn;
    bool ok = conn_select(conn, &databases, err, "SHOW DATABASES");
    for (size_t row = 0; row < databases.row_count; row++) {
        const char *db = result_text(&databases, row, 0);
        if (selection_has_database(&(struct selection){0}, db) && !map_get(&ours, db, strlen(db)) &&
            strcmp(db, scope->progress_db) != 0)
            buf_printf(&others, "%s%s", others.len ? ", " : "", db);
    }
    if (others.len) {
        findings_add(out, "fence-reach", FINDING_WARNING, conn->endpoint->role,
                     "read_only is for the whole server, so it also blocks writes to %.300s",
                     buf_text(&others));
        findings_fix(out, "if they are in use, give %s",
                     scope->is_source ? "--fence command:CMD or manual" : "--target-fence none");
    }
    buf_free(&others);
    map_free(&ours);
    result_free(&databases);
    return ok;
}

static bool check(void *conn, const struct fence_scope *scope, struct findings *out,
                  struct error *err)
{
    return fence_check_privileges(conn, scope->is_source, out, err) &&
           check_neighbours(conn, scope, out, err) &&
           (!scope->is_source || (check_restart(conn, out, err) && check_closed(conn, out, err)));
}

static bool check_as_source(void *conn, const struct fence_scope *scope, struct findings *out,
                            struct error *err)
{
    return fence_check_sight(conn, scope, out, err) && fence_check_writers(conn, scope, out, err);
}

const struct fence_ops fence_by_read_only = {
    .check = check,
    .list_exempt = fence_list_exempt,
    .passes = fence_passes,
    .save = save,
    .close = close_server,
    .open = open_server,
    .check_source = check_as_source,
    .await_writers = fence_await_writers,
};
