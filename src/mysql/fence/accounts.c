/* Who may set read_only, and whom it does not stop. */
#include "mysql/check/checker.h"
#include "mysql/fence/fence.h"

/* Any one of these privileges will do. The first is the one to ask for. */
struct right {
    const char *names[3];
};

static bool splits_super(const struct conn *conn)
{
    return conn->mariadb ? conn->version >= 100502
                         : conn->platform.flavour == FLAVOUR_MYSQL && conn->version >= 80000;
}

static struct right right_to_pass(const struct conn *conn)
{
    if (!splits_super(conn))
        return (struct right){{"SUPER"}};
    return conn->mariadb
               ? (struct right){{"READ_ONLY ADMIN", conn->version < 101100 ? "SUPER" : NULL}}
               : (struct right){{"CONNECTION_ADMIN", "SUPER"}};
}

static bool has_right(const struct checker *checker, struct right right)
{
    bool has = false;
    for (const char *const *name = right.names; *name; name++)
        has |= checker_is_granted(checker, *name, (struct name){0});
    return has;
}

static void demand(struct checker *checker, struct right right, const char *purpose)
{
    if (checker->lost || has_right(checker, right))
        return;
    const char *role = checker->conn->endpoint->role;
    checker_lacks(checker, right.names[0], (struct name){0}, purpose);
    findings_fix(checker->out, "%s or name another account with --%s-admin, or another --%sfence",
                 checker->out->items[checker->out->count - 1].fix, role,
                 strcmp(role, "source") == 0 ? "" : "target-");
}

bool fence_check_privileges(void *self, bool is_source, struct findings *out, struct error *err)
{
    struct conn *conn = self;
    struct checker checker = {conn, .out = out, .err = err};
    checker_start(&checker, NULL);
    bool splits = splits_super(conn);
    demand(&checker,
           splits && !conn->mariadb ? (struct right){{"SYSTEM_VARIABLES_ADMIN", "SUPER"}}
                                    : right_to_pass(conn),
           "to set read_only");
    if (is_source && conn->platform.flavour != FLAVOUR_OCEANBASE) {
        demand(&checker, (struct right){{"PROCESS"}}, "to see open transactions");
        demand(&checker,
               splits && conn->mariadb ? (struct right){{"CONNECTION ADMIN", "SUPER"}}
                                       : right_to_pass(conn),
               "to end open transactions");
    }
    return checker_finish(&checker);
}

bool fence_check_sight(void *conn, const struct fence_scope *scope, struct findings *out,
                       struct error *err)
{
    struct checker checker = {conn, .err = err};
    const char *told_of = "";
    checker_start(&checker, NULL);
    for (size_t i = 0; !checker.lost && i < scope->table_count; i++) {
        struct name table = scope->tables[i];
        if (strcmp(table.db, told_of) == 0 || (checker_is_granted(&checker, "TRIGGER", table) &&
                                               checker_is_granted(&checker, "EVENT", table)))
            continue;
        told_of = table.db;
        findings_add(out, "triggers", FINDING_WARNING, table.db,
                     "%s may not see its triggers and events, and the target would lack any",
                     checker.account);
        findings_fix(out, "grant it TRIGGER and EVENT there, or name another with --source-admin");
    }
    return checker_finish(&checker);
}

bool fence_passes(void *conn, struct arena *arena, const char **fix, struct error *err)
{
    struct checker checker = {conn, .err = err};
    struct right right = right_to_pass(conn);
    checker_start(&checker, NULL);
    *fix = has_right(&checker, right)
               ? NULL
               : arena_printf(arena, "GRANT %s ON *.* TO %s;", right.names[0], checker.account);
    return checker_finish(&checker);
}

/* Each row is a user, a host, whether it has the right itself, and whether it can log in. */
static bool list_accounts(struct conn *conn, struct result *out, struct error *err)
{
    if (conn->mariadb && splits_super(conn)) /* The bits are READ_ONLY ADMIN and SUPER. */
        return conn_select(conn, out, err,
                           "SELECT user, host, CAST(JSON_VALUE(priv, %q) AS UNSIGNED) & (%s) > 0, "
                           "JSON_VALUE(priv, %q) IS NULL AND "
                           "COALESCE(JSON_VALUE(priv, %q), 0) NOT IN (%q, %q) "
                           "FROM mysql.global_priv ORDER BY 1, 2",
                           "$.access", conn->version < 101100 ? "1 << 33 | 1 << 15" : "1 << 33",
                           "$.is_role", "$.account_locked", "1", "true");
    return conn_select(
        conn, out, err, "SELECT user, host, super_priv = 'Y'%s, %s FROM mysql.user u ORDER BY 1, 2",
        splits_super(conn)
            ? " OR EXISTS (SELECT 1 FROM mysql.global_grants g WHERE g.user = u.user "
              "AND g.host = u.host AND g.priv = 'CONNECTION_ADMIN')"
            : "",
        conn->platform.flavour == FLAVOUR_MYSQL ? "account_locked = 'N'" : "1");
}

/* Each row is the user and host of a role, then those of an account that has it. */
static bool list_roles(struct conn *conn, struct result *out, struct error *err)
{
    return !splits_super(conn) ||
           conn_select(conn, out, err,
                       conn->mariadb
                           ? "SELECT role, '', user, host FROM mysql.roles_mapping"
                           : "SELECT from_user, from_host, to_user, to_host FROM mysql.role_edges");
}

static void *find_account(const struct map *exempt, const struct result *rows, size_t row,
                          size_t column)
{
    return map_get_named(exempt, result_text(rows, row, column),
                         result_text(rows, row, column + 1));
}

static void put_exempt(struct buf *out, const struct result *accounts, const struct result *roles)
{
    struct map exempt = {0};
    for (size_t row = 0; row < accounts->row_count; row++) {
        if (result_number(accounts, row, 2))
            *map_slot_named(&exempt, result_text(accounts, row, 0), result_text(accounts, row, 1)) =
                out;
    }
    for (size_t known = 0; known < exempt.count;) {
        known = exempt.count;
        for (size_t row = 0; row < roles->row_count; row++) {
            if (find_account(&exempt, roles, row, 0))
                *map_slot_named(&exempt, result_text(roles, row, 2), result_text(roles, row, 3)) =
                    out;
        }
    }
    for (size_t row = 0; row < accounts->row_count; row++) {
        if (result_number(accounts, row, 3) && find_account(&exempt, accounts, row, 0))
            buf_printf(out, "%s'%s'@'%s'", out->len ? ", " : "", result_text(accounts, row, 0),
                       result_text(accounts, row, 1));
    }
    map_free(&exempt);
}

bool fence_list_exempt(void *self, struct findings *out, struct error *err)
{
    struct conn *conn = self;
    const char *role = conn->endpoint->role;
    struct result accounts = {0}, roles = {0};
    struct buf names = {0};
    bool ok = list_accounts(conn, &accounts, err) && list_roles(conn, &roles, err);
    if (ok) {
        bool stops_all = conn->platform.flavour == FLAVOUR_MYSQL && strcmp(role, "source") == 0;
        put_exempt(&names, &accounts, &roles);
        findings_add(out, "fence-accounts", FINDING_NOTE, role,
                     "these accounts could write past a cut-over's fence%s: %s",
                     stops_all ? " once it is lowered for reverse sync" : "",
                     names.len ? buf_text(&names) : "none");
        if (names.len)
            findings_fix(out, "see that the application uses none of them");
    } else if (conn_was_refused(err)) {
        ok = true;
        findings_add(out, "fence-accounts", FINDING_NOTE, role,
                     "accounts with %s could write past a cut-over's fence, and this one may not "
                     "list them",
                     right_to_pass(conn).names[0]);
        findings_fix(out, "name one that may read mysql.* with --%s-admin", role);
    }
    buf_free(&names);
    result_free(&accounts);
    result_free(&roles);
    return ok;
}
