#include "postgres/server/precheck.h"

#include "postgres/server/fence.h"
#include "postgres/server/link.h"

/* Each query gives a row for each problem: a table or NULL, the message and the fix. $1 is a
 * schema. */
static const struct probe {
    const char *id;
    bool of_kept_tables;
    const char *sql;
} probes[] = {
    {"privileges", false,
     "SELECT NULL, format('%s may not create the schema %s', current_user, $1::text), "
     "format('GRANT CREATE ON DATABASE %I TO %I;', current_database(), current_user) "
     "WHERE NOT has_database_privilege(current_database(), 'CREATE') AND NOT EXISTS (SELECT FROM "
     "pg_namespace WHERE nspname = $1) "
     "UNION ALL SELECT NULL, format('%s may not create tables in the schema %s', current_user, "
     "nspname), "
     "format('GRANT USAGE, CREATE ON SCHEMA %I TO %I;', nspname, current_user) FROM pg_namespace "
     "WHERE nspname = $1 AND NOT (has_schema_privilege(oid, 'CREATE') AND "
     "has_schema_privilege(oid, 'USAGE'))"},
    {"privileges", false,
     "SELECT relname, format('%s does not own the table, and so could not change its schema', "
     "current_user), "
     "format('ALTER TABLE %I.%I OWNER TO %I;', nspname, relname, current_user) FROM pg_class JOIN "
     "pg_namespace n ON n.oid = relnamespace "
     "WHERE nspname = $1 AND relkind IN ('r', 'p') AND NOT pg_has_role(relowner, 'USAGE')"},
    {"target-triggers", true,
     "SELECT relname, format('the trigger %s on the target would repeat effects that are in the "
     "log already', tgname), "
     "format('ALTER TABLE %I.%I DISABLE TRIGGER %I; and enable it after the cut-over', nspname, "
     "relname, tgname) "
     "FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid JOIN pg_namespace n ON n.oid = "
     "relnamespace "
     "WHERE nspname = $1 AND NOT tgisinternal AND tgenabled IN ('O', 'A') AND tgname <> "
     "'" FENCE_TRIGGER "'"},
    {"target-table", true,
     "SELECT relname, 'it is unlogged on the target, and so would lose its rows in a crash', "
     "format('ALTER TABLE %I.%I SET LOGGED;', nspname, relname) FROM pg_class JOIN pg_namespace n "
     "ON n.oid = relnamespace "
     "WHERE nspname = $1 AND relkind = 'r' AND relpersistence = 'u'"},
};

static bool check_schema(struct link *link, const struct check_request *request, const char *schema,
                         const struct map *written, struct findings *out, struct error *err)
{
    bool ok = true;
    for (const struct probe *probe = probes; ok && probe < probes + COUNT_OF(probes); probe++) {
        struct result rows = {0};
        ok = (probe->of_kept_tables && !request->kept) ||
             link_select(link, &rows, err, probe->sql, (const char *[]){schema, NULL});
        for (size_t i = 0; ok && i < rows.row_count; i++) {
            const struct field *row = result_row(&rows, i);
            if (row->bytes && !map_get_named(written, schema, row->bytes))
                continue;
            findings_add(out, probe->id, FINDING_ERROR,
                         row->bytes ? arena_printf(&rows.arena, "%s.%s", schema, row->bytes)
                                    : "target",
                         "%s", row[1].bytes);
            findings_fix(out, "%s", row[2].bytes);
        }
        arena_free(&rows.arena);
    }
    return ok;
}

static void check_connection(const struct link *link, struct findings *out)
{
    const char *read_only = PQparameterStatus(link->handle, "in_hot_standby"),
               *host = PQhost(link->handle);
    if (read_only && strcmp(read_only, "on") == 0) {
        findings_add(out, "read-only", FINDING_ERROR, "target",
                     "it is a standby, and takes no writes");
        findings_fix(out, "give the address of its primary");
    }
    bool is_local = *host == '/' || strcmp(host, "localhost") == 0 || strcmp(host, "::1") == 0 ||
                    strncmp(host, "127.", 4) == 0;
    if (!is_local && link->endpoint->tls < TLS_VERIFY_CA) {
        findings_add(out, "tls", FINDING_WARNING, "target",
                     "the connection leaves this machine, and the server is not verified");
        findings_fix(out, "add ?ssl-mode=verify-full&ssl-ca=FILE to its URL");
    }
}

bool precheck_target(void *self, const struct check_request *request, struct findings *out,
                     struct error *err)
{
    struct link *link = self;
    struct map schemas = {0}, written = {0};
    *map_slot(&schemas, request->progress_db, strlen(request->progress_db)) = link;
    for (const struct name *name = request->targets;
         name < request->targets + request->target_count; name++) {
        *map_slot(&schemas, name->db, strlen(name->db)) = link;
        *map_slot_named(&written, name->db, name->name) = link;
    }
    check_connection(link, out);
    size_t before = out->count;
    bool ok = true;
    for (size_t i = 0; ok && i < schemas.count; i++)
        ok = check_schema(link, request, schemas.entries[i].key, &written, out, err);
    if (out->count == before)
        findings_add(out, "privileges", FINDING_OK, "target", "%s may write to %s",
                     PQuser(link->handle), link->product);
    map_free(&schemas);
    map_free(&written);
    return ok;
}
