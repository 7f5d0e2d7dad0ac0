#include "postgres/server/link.h"

#include "base/cursor.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum {
    OLDEST_VERSION = 120000,
    BYTEA_OID = 17,
    COPY_STEP_BYTES = 32768, /* The server starts on one piece while the next is on its way. */
};

/* They undo what a role or a database may have set that would change a value, or cut work short;
 * and give index builds room. */
static const char settings[] =
    "SET standard_conforming_strings=on; SET timezone='UTC'; SET datestyle='ISO,YMD'; "
    "SET intervalstyle='postgres'; SET extra_float_digits=3; SET bytea_output='hex'; SET "
    "array_nulls=on; "
    "SELECT set_config(name, '0', false) FROM pg_settings WHERE name IN ('statement_timeout', "
    "'lock_timeout', 'idle_in_transaction_session_timeout', 'idle_session_timeout', "
    "'transaction_timeout'); "
    "SET default_transaction_isolation='read committed'; SET row_security=off; SET jit=off; "
    "SELECT set_config(name, greatest(setting::int, 262144)::text, false) FROM pg_settings WHERE "
    "name = 'maintenance_work_mem'; "
    "SET synchronize_seqscans=off; SET client_min_messages='error'";

static unsigned state_code(const char *state)
{
    return (unsigned)strtoul(state, NULL, 36);
}

bool link_failed_with(const struct error *err, const char *state)
{
    return err->code == state_code(state);
}

static enum error_kind kind_of(const char *state)
{
    static const struct {
        const char *start;
        enum error_kind kind;
    } kinds[] = {
        {"08", ERROR_TRANSIENT}, {"57", ERROR_TRANSIENT}, {"53300", ERROR_TRANSIENT},
        {"40", ERROR_RETRY},     {"55P03", ERROR_RETRY},  {"22", ERROR_DRIFT},
        {"23", ERROR_DRIFT},     {"54000", ERROR_DRIFT},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (strncmp(state, kinds[i].start, strlen(kinds[i].start)) == 0)
            return kinds[i].kind;
    }
    return ERROR_CONFIG;
}

bool link_fail(const struct link *link, const PGresult *result, struct error *err)
{
    const struct endpoint *endpoint = link->endpoint;
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE),
               *detail = PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL);
    if (!state) {
        const char *text = PQerrorMessage(link->handle);
        return error_set(err, ERROR_TRANSIENT, "%s %s: %.*s", endpoint->role, endpoint->display,
                         (int)strcspn(text, "\n"), text);
    }
    error_format(err, kind_of(state), "%s %s: %s%s%.300s (%s)", endpoint->role, endpoint->display,
                 PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY), detail ? ": " : "",
                 detail ? detail : "", state);
    err->code = state_code(state);
    if (link_failed_with(err, "42501"))
        error_advise(err, "`dbweir check` with the same arguments says which privilege is missing");
    if (link_failed_with(err, "42883") && strstr(err->message, "[] = ")) /* See dialect/binary.h. */
        error_advise(err, "a column has been given another type during the copy: start it again");
    return false;
}

/* Gives the data of the next COPY in `*rest`, and moves that past it. NULL if there is none. */
static const char *take_data(const char **rest, const char *end, size_t *size)
{
    const char *nul = memchr(*rest, '\0', (size_t)(end - *rest));
    if (!nul)
        return NULL;
    struct cursor cur = cursor_over(nul + 1, (size_t)(end - nul - 1));
    *size = cursor_le(&cur, 8);
    const char *data = (const char *)cursor_take(&cur, *size);
    *rest = (const char *)cur.at;
    return data;
}

static bool send_copy(struct link *link, const char **rest, const char *end)
{
    size_t size;
    const char *data = take_data(rest, end, &size);
    for (size_t at = 0; data && at < size; at += COPY_STEP_BYTES) {
        if (PQputCopyData(link->handle, data + at, (int)size_min(size - at, COPY_STEP_BYTES)) != 1)
            break;
    }
    return PQputCopyEnd(link->handle, data ? NULL : "no data") == 1;
}

static bool send_statements(struct link *link, const char *sql, const char *end)
{
    struct buf text = {0};
    size_t size;
    do
        buf_add(&text, sql, strnlen(sql, (size_t)(end - sql)));
    while (take_data(&sql, end, &size));
    bool sent = PQsendQuery(link->handle, buf_text(&text));
    buf_free(&text);
    return sent;
}

bool link_execute(struct link *link, const char *sql, size_t len, struct outcome *outcomes,
                  size_t count, struct error *err)
{
    const char *end = sql + len;
    bool ok = send_statements(link, sql, end) || link_fail(link, NULL, err);
    size_t done = 0;
    for (PGresult *result; (result = PQgetResult(link->handle)); PQclear(result)) {
        ExecStatusType status = PQresultStatus(result);
        if (status == PGRES_COPY_IN) {
            if (!send_copy(link, &sql, end) && PQstatus(link->handle) == CONNECTION_BAD) {
                PQclear(result);
                return link_fail(link, NULL, err);
            }
        } else if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK &&
                   status != PGRES_EMPTY_QUERY) {
            ok = ok && link_fail(link, result, err);
        } else if (done < count) {
            outcomes[done++] = (struct outcome){strtoull(PQcmdTuples(result), NULL, 10)};
        }
    }
    return ok;
}

static struct field read_field(const PGresult *rows, int row, int column, struct arena *arena)
{
    if (PQgetisnull(rows, row, column))
        return (struct field){0};
    const char *text = PQgetvalue(rows, row, column);
    size_t len = (size_t)PQgetlength(rows, row, column);
    unsigned char *bytes = PQftype(rows, column) == BYTEA_OID
                               ? PQunescapeBytea((const unsigned char *)text, &len)
                               : NULL;
    struct field field = {arena_copy(arena, bytes ? (const char *)bytes : text, len), len};
    PQfreemem(bytes);
    return field;
}

bool link_select(struct link *link, struct result *out, struct error *err, const char *sql,
                 const char *const *arguments)
{
    int count = 0;
    while (arguments && arguments[count])
        count++;
    PGresult *rows = PQexecParams(link->handle, sql, count, NULL, arguments, NULL, NULL, 0);
    bool ok = PQresultStatus(rows) == PGRES_TUPLES_OK || link_fail(link, rows, err);
    out->row_count = (size_t)PQntuples(rows);
    out->column_count = (size_t)PQnfields(rows);
    out->fields =
        arena_alloc(&out->arena, out->row_count * out->column_count * sizeof *out->fields);
    for (size_t i = 0; i < out->row_count * out->column_count; i++)
        out->fields[i] = read_field(rows, (int)(i / out->column_count),
                                    (int)(i % out->column_count), &out->arena);
    PQclear(rows);
    return ok;
}

static void ignore_notice(void *context, const char *message)
{
    (void)context;
    (void)message;
}

/*
 * The server's answer, "SEVERITY:  text", is in its own language. The library gives the SQLSTATE of
 * a login only in a verbose message, which can be asked for only once a first login has been tried.
 */
static bool is_refusal_final(struct link *link)
{
    static const char mark[] = ":  ";
    if (!strstr(PQerrorMessage(link->handle), mark))
        return false;
    PQsetErrorVerbosity(link->handle, PQERRORS_VERBOSE);
    PQreset(link->handle);
    const char *at = strstr(PQerrorMessage(link->handle), mark);
    const char *state = at ? at + strlen(mark) : NULL;
    /* The server is full, or is starting or stopping. */
    return state && strncmp(state, "53", 2) != 0 && strncmp(state, "57", 2) != 0;
}

static bool log_in(struct link *link, struct error *err)
{
    /* Without one, the library obeys PGSSLMODE, and else prefers TLS. */
    static const char *const modes[] = {NULL, "disable", "require", "verify-ca", "verify-full"};
    static const char *const keys[] = {"host",
                                       "port",
                                       "user",
                                       "password",
                                       "dbname",
                                       "sslmode",
                                       "gssencmode",
                                       "sslrootcert",
                                       "sslcert",
                                       "sslkey",
                                       "client_encoding",
                                       "application_name",
                                       "connect_timeout",
                                       "keepalives_idle",
                                       "keepalives_interval",
                                       "keepalives_count",
                                       NULL};
    const struct endpoint *endpoint = link->endpoint;
    char port[16];
    snprintf(port, sizeof port, "%u", endpoint->port);
    const char *const values[] = {endpoint->socket ? endpoint->socket : endpoint->host,
                                  endpoint->port ? port : NULL,
                                  endpoint->user,
                                  endpoint->password,
                                  endpoint->db,
                                  modes[endpoint->tls],
                                  endpoint->tls >= TLS_REQUIRE ? "disable" : NULL,
                                  endpoint->tls_ca,
                                  endpoint->tls_cert,
                                  endpoint->tls_key,
                                  "UTF8",
                                  "dbweir",
                                  "10",
                                  "30",
                                  "10",
                                  "3",
                                  NULL};
    link->handle = PQconnectdbParams(keys, values, 0);
    if (PQstatus(link->handle) == CONNECTION_OK)
        return true;
    link_fail(link, NULL, err);
    bool refused = PQconnectionNeedsPassword(link->handle) || strstr(err->message, "certificate") ||
                   strstr(err->message, "support SSL") || is_refusal_final(link);
    if (!refused)
        return error_hint(err, "check the host and the port, and that the server is running");
    err->kind = ERROR_CONFIG;
    return error_hint(
        err, "check the database, ssl-mode, the user and the password, which may also come from "
             "DBWEIR_TARGET_PASSWORD, --target-password-file or ~/.pgpass");
}

static bool set_up(struct link *link, struct error *err)
{
    const struct endpoint *endpoint = link->endpoint;
    int version = PQserverVersion(link->handle);
    const char *encoding = PQparameterStatus(link->handle, "server_encoding");
    link->fd = fcntl(PQsocket(link->handle), F_DUPFD_CLOEXEC, 0);
    PQsetNoticeProcessor(link->handle, ignore_notice, NULL);
    snprintf(link->product, sizeof link->product, "PostgreSQL %d.%d", version / 10000,
             version % 10000);
    snprintf(link->identity, sizeof link->identity, "postgres %s:%s", PQhost(link->handle),
             PQport(link->handle));
    link->profile = (struct server_profile){.product = link->product,
                                            .identity = link->identity,
                                            .max_statement_bytes = GIB,
                                            .dialect = "postgres",
                                            .version = (unsigned)version};
    if (endpoint->tls >= TLS_REQUIRE && !PQsslInUse(link->handle)) {
        error_format(err, ERROR_CONFIG, "%s %s is a socket, where PostgreSQL has no TLS",
                     endpoint->role, endpoint->display);
        return error_hint(err, "leave out ssl-mode and ssl-ca, or connect to a host");
    }
    if (version < OLDEST_VERSION)
        return error_set(err, ERROR_UNSUPPORTED, "%s %s is %s, and dbweir needs 12 or later",
                         endpoint->role, endpoint->display, link->product);
    if (encoding && strcmp(encoding, "UTF8") != 0) {
        error_format(err, ERROR_CONFIG, "%s %s has the encoding %s, which cannot keep all text",
                     endpoint->role, endpoint->display, encoding);
        return error_hint(err, "use a database that was created with ENCODING 'UTF8'");
    }
    return link_execute(link, settings, strlen(settings), NULL, 0, err);
}

struct link *link_open(const struct endpoint *endpoint, struct error *err)
{
    struct link *link = mem_alloc(1, sizeof *link);
    link->endpoint = endpoint;
    link->fd = -1;
    if (log_in(link, err) && set_up(link, err))
        return link;
    link_close(link);
    return NULL;
}

void link_close(struct link *link)
{
    if (!link)
        return;
    PQfinish(link->handle);
    if (link->fd >= 0)
        close(link->fd);
    free(link);
}
