#include "oracle/server/session.h"

#include "oracle/server/errors.h"
#include "oracle/server/queries.h"
#include "oracle/value/types.h"

#include <ctype.h>
#include <inttypes.h>
#include <xxhash.h>

static void put_formatted(const struct oracle *oracle, struct buf *out, const char *format,
                          va_list args)
{
    for (; *format; format++) {
        if (*format == '@') {
            buf_str(out, oracle->views);
        } else if (*format != '%' || *++format == '%') {
            buf_char(out, *format);
        } else if (*format == 'u') {
            buf_u64(out, va_arg(args, uint64_t));
        } else {
            const char *text = va_arg(args, const char *);
            if (*format == 's' && text)
                oracle_put_string(out, text, strlen(text));
            else
                buf_str(out, text ? text : "NULL");
        }
    }
}

void oracle_format(const struct oracle *oracle, struct buf *out, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    put_formatted(oracle, out, format, args);
    va_end(args);
}

/* With no `out` the statement gives no rows. */
static bool submit(struct oracle *oracle, struct result *out, struct error *err, const char *format,
                   va_list args)
{
    struct buf sql = {0};
    put_formatted(oracle, &sql, format, args);
    bool ok = out ? odbc_select(oracle->odbc, buf_text(&sql), out, err)
                  : odbc_execute(oracle->odbc, buf_text(&sql), err);
    if (!ok)
        oracle_classify(err, buf_text(&sql), oracle->endpoint->user);
    buf_free(&sql);
    return ok;
}

bool oracle_run(struct oracle *oracle, struct error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    bool ok = submit(oracle, NULL, err, format, args);
    va_end(args);
    return ok;
}

bool oracle_select(struct oracle *oracle, struct result *out, struct error *err, const char *format,
                   ...)
{
    arena_free(&out->arena);
    *out = (struct result){0};
    va_list args;
    va_start(args, format);
    bool ok = submit(oracle, out, err, format, args);
    va_end(args);
    return ok;
}

/* Oracle's client reads these when it is loaded. Without NLS_LANG, text turns into ?. */
static void set_variable(const char *name, const char *value)
{
    const char *now = getenv(name);
    if (value && (!now || strcmp(now, value) != 0))
        setenv(name, value, 1);
}

static bool log_in(struct oracle *oracle, struct error *err)
{
    const struct endpoint *endpoint = oracle->endpoint;
    const char *named = endpoint_property(endpoint, "driver");
    named = named ? named : getenv("DBWEIR_ORACLE_DRIVER");
    char *driver = named && *named ? mem_strdup(named) : odbc_find_driver("oracle");
    struct buf settings = {0};
    bool ok = oracle_put_connection(&settings, endpoint, driver ? driver : "", err) &&
              (driver || error_set(err, ERROR_CONFIG, "no ODBC driver for Oracle is installed"));
    set_variable("NLS_LANG", "AMERICAN_AMERICA.AL32UTF8");
    set_variable("TNS_ADMIN", endpoint_property(endpoint, "tns-admin"));
    oracle->odbc = ok ? odbc_connect(buf_text(&settings), err) : NULL;
    if (!oracle->odbc && err->kind == ERROR_CONFIG && !err->code)
        error_advise(err, "install Oracle Instant Client's Basic and ODBC packages, and give the "
                          "path of libsqora.so in DBWEIR_ORACLE_DRIVER");
    if (!oracle->odbc)
        oracle_classify(err, "", endpoint->user);
    buf_free(&settings);
    free(driver);
    return oracle->odbc != NULL;
}

static bool has_rows(const struct result *result, size_t count, const char *view, struct error *err)
{
    return result->row_count >= count || error_set(err, ERROR_CONFIG, "%s has too few rows", view);
}

static bool enter(struct oracle *oracle, const char *container, struct error *err)
{
    struct buf name = {0};
    oracle_put_name(&name, container);
    bool ok = oracle_run(oracle, err, QUERY_SET_CONTAINER, buf_text(&name));
    buf_free(&name);
    return ok || error_wrap(err, "enter the container %s", container);
}

static bool choose_container(struct oracle *oracle, enum oracle_use use, struct result *result,
                             struct error *err)
{
    enum {
        FIRST_TO_MINE_IN_A_PDB = 19
    };
    static const char root[] = "CDB$ROOT";
    if (!oracle_select(oracle, result, err, QUERY_CONTAINER) || !has_rows(result, 1, "DUAL", err))
        return false;
    const char *here = field_text(result->fields);
    const char *named = endpoint_property(oracle->endpoint, "pdb");
    char *pdb = arena_strdup(&oracle->arena, named ? named : here);
    for (char *at = pdb; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    oracle->pdb = pdb;
    oracle->container = (uint32_t)XXH3_64bits(pdb, strlen(pdb)) | 1;
    if (strcmp(pdb, root) == 0) {
        error_format(err, ERROR_USAGE, "it is the root of a container database");
        return error_hint(err, "name the pluggable database that has the tables, with ?pdb=NAME");
    }
    if (use == ORACLE_FOR_MINING) {
        if (strcmp(here, root) == 0 || enter(oracle, root, err))
            return true;
        if (err->kind != ERROR_CONFIG)
            return false;
        if (oracle->release < FIRST_TO_MINE_IN_A_PDB)
            return error_hint(err, "before 19c the redo can be read only from the root: use a "
                                   "common account (C##...) that has SET CONTAINER");
    }
    oracle->is_in_pdb = true;
    return strcmp(here, pdb) == 0 || enter(oracle, pdb, err);
}

static bool identify(struct oracle *oracle, enum oracle_use use, struct result *result,
                     struct error *err)
{
    struct arena *arena = &oracle->arena;
    if (!oracle_select(oracle, result, err, QUERY_VERSION) ||
        !has_rows(result, 1, "V$INSTANCE", err))
        return false;
    const char *version = field_text(result->fields);
    oracle->release = (unsigned)field_number(result->fields);
    oracle->profile =
        (struct server_profile){arena_printf(arena, "Oracle %s", version), .logs_cascades = true,
                                .dialect = "oracle", .version = schema_parse_version(version, 0)};
    if (oracle->release < 10)
        return error_set(err, ERROR_UNSUPPORTED, "%s is older than 10g", oracle->profile.product);
    if (!oracle_select(oracle, result, err, QUERY_DATABASE,
                       oracle->release < 12 ? "'NO'" : "CDB") ||
        !has_rows(result, 1, "V$DATABASE", err))
        return false;
    const struct field *row = result->fields;
    oracle->dbid = field_number(&row[0]);
    oracle->resetlogs = field_number(&row[1]);
    oracle->is_standby = field_is(&row[2], "PHYSICAL STANDBY");
    oracle_read_offset(row[4].bytes, row[4].len, &oracle->zone_minutes);
    oracle->profile.identity = arena_printf(arena, "oracle:%" PRIu64, oracle->dbid);
    if (field_is(&row[3], "YES"))
        return choose_container(oracle, use, result, err);
    return !endpoint_property(oracle->endpoint, "pdb") ||
           error_set(err, ERROR_USAGE, "it is no container database, and so has no pdb");
}

/* A container has settings of its own, so these come after the choice of one. */
static bool set_up(struct oracle *oracle, enum oracle_use use, struct result *result,
                   struct error *err)
{
    if (!oracle_run(oracle, err, QUERY_SETTINGS) || !oracle_run(oracle, err, QUERY_TIME_ZONE))
        return false;
    if (use == ORACLE_FOR_MINING)
        return true;
    if (!oracle_select(oracle, result, err, QUERY_STORAGE) ||
        !has_rows(result, 2, "NLS_DATABASE_PARAMETERS", err))
        return false;
    struct arena *arena = &oracle->arena;
    oracle->setting =
        (struct stored_setting){arena_strdup(arena, field_text(result_row(result, 0))),
                                arena_strdup(arena, field_text(result_row(result, 1))),
                                arena_strdup(arena, result->fields[1].bytes)};
    if (oracle_select(oracle, result, err, QUERY_PROBE, "DBA_TABLES"))
        return true;
    oracle->views = "ALL";
    return err->code == ORA_NO_SUCH_TABLE;
}

struct oracle *oracle_open(const struct endpoint *endpoint, enum oracle_use use, struct error *err)
{
    struct oracle *oracle = mem_alloc(1, sizeof *oracle);
    struct result result = {0};
    struct error problem = {0};
    *oracle = (struct oracle){endpoint, .views = "DBA"};
    bool ok = oracle_read_numbers(endpoint, oracle->numbers, &problem) &&
              log_in(oracle, &problem) && identify(oracle, use, &result, &problem) &&
              set_up(oracle, use, &result, &problem);
    arena_free(&result.arena);
    if (ok)
        return oracle;
    *err = problem;
    error_prefix(err, "%s %s", endpoint->role, endpoint->display);
    oracle_close(oracle);
    return NULL;
}

void oracle_close(struct oracle *oracle)
{
    if (!oracle)
        return;
    odbc_rows_close(oracle->rows);
    odbc_close(oracle->odbc);
    arena_free(&oracle->arena);
    free(oracle);
}
