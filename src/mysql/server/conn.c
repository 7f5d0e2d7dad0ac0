#include "mysql/server/conn.h"

#include "mysql/dialect/quote.h"
#include "mysql/server/login.h"

#include <errmsg.h>
#include <errno.h>
#include <fcntl.h>
#include <mysqld_error.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>
#include <sys/socket.h>
#include <unistd.h>
#include <xxhash.h>

/* Numbers that the client library's own list lacks. */
enum {
    MYSQL_INVALID_JSON = 3140,
    MYSQL_CHECK_VIOLATED = 3819,
    MYSQL_IDLE_TIMEOUT = 4031,
    OCEANBASE_SCHEMA_NOT_READY = 5627,
};

const char conn_settings[] =
    "SET NAMES binary, time_zone='+00:00', foreign_key_checks=0, sql_notes=1, autocommit=1, "
    "timestamp=DEFAULT, "
    "sql_mode='NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION'";

static bool is_lost(unsigned code)
{
    static const unsigned codes[] = {
        ER_CON_COUNT_ERROR,      ER_SERVER_SHUTDOWN,    ER_NET_READ_ERROR,
        ER_NET_READ_INTERRUPTED, ER_NET_ERROR_ON_WRITE, ER_NET_WRITE_INTERRUPTED,
        ER_QUERY_INTERRUPTED,    ER_CONNECTION_KILLED,  ER_TOO_MANY_USER_CONNECTIONS,
        CR_CONNECTION_ERROR,     CR_CONN_HOST_ERROR,    CR_UNKNOWN_HOST,
        CR_SERVER_GONE_ERROR,    CR_SERVER_LOST,        CR_SERVER_LOST_EXTENDED,
        CR_SSL_CONNECTION_ERROR, CR_ERR_NET_READ,       CR_ERR_NET_WRITE,
        MYSQL_IDLE_TIMEOUT,
    };
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        if (codes[i] == code)
            return true;
    }
    return false;
}

void conn_report(const struct conn *conn, struct error *err)
{
    unsigned code = mysql_errno(conn->handle);
    const char *state = mysql_sqlstate(conn->handle);
    enum error_kind kind = ERROR_CONFIG;
    if (is_lost(code))
        kind = ERROR_TRANSIENT;
    else if (code == ER_LOCK_DEADLOCK || code == ER_LOCK_WAIT_TIMEOUT ||
             code == OCEANBASE_SCHEMA_NOT_READY)
        kind = ERROR_RETRY;
    else if (strncmp(state, "22", 2) == 0 || strncmp(state, "23", 2) == 0 ||
             code == MYSQL_INVALID_JSON || code == MYSQL_CHECK_VIOLATED)
        kind = ERROR_DRIFT;
    const struct endpoint *endpoint = conn->endpoint;
    const char *text = mysql_error(conn->handle);
    if (code == CR_CONNECTION_ERROR) /* The library's own words end in a misleading errno. */
        text = "cannot connect";
    else if (code == CR_SSL_CONNECTION_ERROR && conn->fd >= 0)
        text = "the connection was lost";
    error_format(err, kind, "%s %s: %s (%u)", endpoint->role, endpoint->display, text, code);
    err->code = code;
    if (code == ER_NET_PACKET_TOO_LARGE)
        error_advise(err, "run SET GLOBAL max_allowed_packet = 1073741824 on the %s",
                     endpoint->role);
    else if (code == ER_CONSTRAINT_FAILED && conn->platform.flavour == FLAVOUR_MARIADB)
        error_advise(err, "if the row breaks that check on the source too, mend it there, or run "
                          "SET GLOBAL check_constraint_checks = OFF on the target");
    else if (strcmp(state, "42000") == 0 && strstr(err->message, "denied"))
        error_advise(err,
                     "`dbweir check` with the same arguments prints the GRANT that is missing");
}

bool conn_execute(struct conn *conn, const char *sql, size_t len, struct outcome *outcomes,
                  size_t count, struct error *err)
{
    MYSQL *handle = conn->handle;
    if (len >= conn->profile.max_statement_bytes) { /* The server would just hang up. */
        error_format(err, ERROR_CONFIG, "a statement of %zu bytes is larger than the %s accepts",
                     len, conn->endpoint->role);
        return error_hint(err, "run SET GLOBAL max_allowed_packet = 1073741824 there");
    }
    int status = mysql_real_query(handle, sql, len) ? 1 : 0;
    for (size_t i = 0; status == 0; i++) {
        if (mysql_field_count(handle)) {
            MYSQL_RES *rows = mysql_store_result(handle);
            if (!rows)
                return conn_fail(conn, err);
            mysql_free_result(rows);
        }
        if (i < count)
            outcomes[i] =
                (struct outcome){mysql_affected_rows(handle), mysql_warning_count(handle)};
        status = mysql_next_result(handle);
    }
    return status < 0 || conn_fail(conn, err);
}

static void keep_rows(MYSQL_RES *rows, struct result *out)
{
    out->row_count = mysql_num_rows(rows);
    out->column_count = mysql_num_fields(rows);
    out->fields =
        arena_alloc(&out->arena, out->row_count * out->column_count * sizeof *out->fields);
    struct field *field = out->fields;
    for (MYSQL_ROW row; (row = mysql_fetch_row(rows));) {
        const unsigned long *lengths = mysql_fetch_lengths(rows);
        for (size_t i = 0; i < out->column_count; i++)
            *field++ = (struct field){row[i] ? arena_copy(&out->arena, row[i], lengths[i]) : NULL,
                                      lengths[i]};
    }
}

bool conn_query_each(struct conn *conn, const char *sql, size_t len, struct result *out,
                     size_t count, struct error *err)
{
    MYSQL *handle = conn->handle;
    int status = mysql_real_query(handle, sql, len) ? 1 : 0;
    for (size_t i = 0; status == 0; i++) {
        MYSQL_RES *rows = mysql_field_count(handle) ? mysql_store_result(handle) : NULL;
        if (!rows && mysql_errno(handle))
            return conn_fail(conn, err);
        if (rows && i < count)
            keep_rows(rows, &out[i]);
        mysql_free_result(rows);
        status = mysql_next_result(handle);
    }
    return status < 0 || conn_fail(conn, err);
}

bool conn_query(struct conn *conn, const char *sql, size_t len, struct result *out,
                struct error *err)
{
    return conn_query_each(conn, sql, len, out, 1, err);
}

static struct buf compose(const char *format, va_list args)
{
    struct buf sql = {0};
    for (const char *at = format; *at; at++) {
        if (*at != '%') {
            buf_char(&sql, *at);
        } else if (*++at == 'u') {
            buf_u64(&sql, va_arg(args, unsigned));
        } else if (*at == 'U') {
            buf_u64(&sql, va_arg(args, uint64_t));
        } else {
            const char *text = va_arg(args, const char *);
            if (*at == 'q')
                quote_bytes(&sql, text, strlen(text));
            else if (*at == 's')
                buf_str(&sql, text);
            else
                quote_name(&sql,
                           (struct name){text, *at == 't' ? va_arg(args, const char *) : NULL});
        }
    }
    return sql;
}

bool conn_run(struct conn *conn, struct error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    struct buf sql = compose(format, args);
    va_end(args);
    bool ok = conn_execute(conn, sql.data, sql.len, NULL, 0, err);
    buf_free(&sql);
    return ok;
}

bool conn_select(struct conn *conn, struct result *out, struct error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    struct buf sql = compose(format, args);
    va_end(args);
    bool ok = conn_query(conn, sql.data, sql.len, out, err);
    buf_free(&sql);
    return ok;
}

const char *result_text(const struct result *result, size_t row, size_t column)
{
    bool there = row < result->row_count && column < result->column_count;
    return there && result_row(result, row)[column].bytes ? result_row(result, row)[column].bytes
                                                          : "";
}

uint64_t result_number(const struct result *result, size_t row, size_t column)
{
    return strtoull(result_text(result, row, column), NULL, 10);
}

const char *result_lookup(const struct result *result, const char *name)
{
    for (size_t row = 0; row < result->row_count; row++) {
        if (strcasecmp(result_text(result, row, 0), name) == 0)
            return result_text(result, row, 1);
    }
    return NULL;
}

void result_free(struct result *result)
{
    arena_free(&result->arena);
    *result = (struct result){0};
}

const char *result_variable(const struct result *variables, const char *name)
{
    const char *value = result_lookup(variables, name);
    return value ? value : "";
}

bool conn_list_collations(struct conn *conn, struct map *out, struct error *err)
{
    struct result names = {0};
    bool ok = conn_select(conn, &names, err,
                          conn->mariadb && conn->version >= 101000
                              ? "SELECT full_collation_name FROM "
                                "information_schema.collation_character_set_applicability"
                              : "SHOW COLLATION");
    for (size_t row = 0; row < names.row_count; row++) {
        const char *name = result_text(&names, row, 0);
        if (strncmp(name, "utf8_", 5) == 0)
            name = arena_printf(&names.arena, "utf8mb3%s", name + 4);
        *map_slot(out, name, strlen(name)) = out;
    }
    result_free(&names);
    return ok;
}

static void read_profile(struct conn *conn, const struct result *variables)
{
    const char *version = result_variable(variables, "version");
    conn->mariadb = strstr(version, "MariaDB") != NULL;
    conn->version = event_version_number(version);
    conn->has_gtids = conn->mariadb || strcmp(result_variable(variables, "gtid_mode"), "ON") == 0;
    conn->logs_statements = strcmp(result_variable(variables, "binlog_format"), "STATEMENT") == 0;
    conn->lower_case_names =
        (unsigned)strtoul(result_variable(variables, "lower_case_table_names"), NULL, 10);
    conn->server_id = (uint32_t)strtoul(result_variable(variables, "server_id"), NULL, 10);
    conn->platform.chooses_utf8mb4_collation =
        *result_variable(variables, "default_collation_for_utf8mb4");
    snprintf(conn->product, sizeof conn->product, "%s %.*s", conn->mariadb ? "MariaDB" : "MySQL",
             (int)strcspn(version, "-"), version);
    conn->platform.flavour = conn->mariadb ? FLAVOUR_MARIADB : FLAVOUR_MYSQL;
    conn->platform.version = conn->version;
    conn->platform.product = conn->product;
    /* It poses as a MySQL, and gives its own version in the comment. */
    const char *own = strstr(result_variable(variables, "version_comment"), "OceanBase");
    if (own) {
        own += strcspn(own, "0123456789");
        conn->platform.flavour = FLAVOUR_OCEANBASE;
        conn->platform.chooses_utf8mb4_collation = false; /* It may lack MySQL's other choice. */
        conn->platform.version = event_version_number(own);
        snprintf(conn->product, sizeof conn->product, "OceanBase %.*s", (int)strcspn(own, " "),
                 own);
    }
    conn->loads &= !own && !conn->logs_statements &&
                   strcmp(result_variable(variables, "local_infile"), "ON") == 0;
    snprintf(conn->log_owner, sizeof conn->log_owner, "%s",
             result_variable(variables, conn->mariadb ? "server_id" : "server_uuid"));
    /* A cloned server keeps its uuid, and MariaDB has none. Stores keep this, so it is a hash. */
    char *place =
        mem_printf("%s:%s %s", result_variable(variables, "hostname"),
                   result_variable(variables, "port"), result_variable(variables, "datadir"));
    snprintf(conn->identity, sizeof conn->identity, "%s %016llx", conn->log_owner,
             (unsigned long long)XXH3_64bits(place, strlen(place)));
    free(place);
    conn->profile = (struct server_profile){
        conn->product, conn->identity, conn->lower_case_names != 0,
        strtoull(result_variable(variables, "max_allowed_packet"), NULL, 10)};
    conn->profile.logs_cascades = own || (!conn->mariadb && conn->version >= 90600);
    conn->profile.rounds_quotients = conn->mariadb;
    conn->profile.dialect = own ? "oceanbase" : conn->mariadb ? "mariadb" : "mysql";
    conn->profile.version = conn->platform.version;
}

/* OceanBase reads names as latin1 on a binary connection. So it gets text only in UTF-8. */
bool conn_reset(struct conn *conn, struct error *err)
{
    return conn_run(
        conn, err, "%s%s", conn_settings,
        conn->platform.flavour == FLAVOUR_OCEANBASE ? ", character_set_connection=utf8mb4" : "");
}

/* A statement may rightly take hours, so a dead peer is found by the network, not by a clock. */
static void keep_alive(int fd)
{
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){30}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &(int){10}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPCNT, &(int){3}, sizeof(int));
}

/* Undoes server-wide settings that would cut a read short, hide a column or add one. */
static bool set_up(struct conn *conn, struct error *err)
{
    static const char *const where_needed[][2] = {
        {"lc_messages", "en_US"}, /* Some warnings and errors differ only in their text. */
        {"max_execution_time", "0"},
        {"max_statement_time", "0"},
        {"idle_transaction_timeout", "0"},
        {"idle_readonly_transaction_timeout", "0"},
        {"ob_query_timeout", "3216672000000000"}, /* OceanBase's, in microseconds: the most. */
        {"ob_trx_timeout", "3216672000000000"},
        {"ob_trx_idle_timeout", "3216672000000000"},
        {"show_gipk_in_create_table_and_information_schema", "ON"},
        {"sql_generate_invisible_primary_key", "OFF"},
    };
    keep_alive(conn->fd);
    struct buf names = {0};
    for (size_t i = 0; i < COUNT_OF(where_needed); i++)
        buf_printf(&names, ",'%s'", where_needed[i][0]);
    struct result variables = {0};
    bool ok = conn_select(conn, &variables, err,
                          "SHOW VARIABLES WHERE variable_name IN ('version','server_id','port',"
                          "'server_uuid','gtid_mode','lower_case_table_names','max_allowed_packet',"
                          "'version_comment','local_infile','sql_select_limit',"
                          "'binlog_format','hostname','datadir','default_collation_for_utf8mb4'%s);"
                          "%s, wait_timeout=2000000, net_write_timeout=2000000, unique_checks=1, "
                          "sql_safe_updates=0, sql_big_selects=1, sql_quote_show_create=1, "
                          "sql_auto_is_null=0, completion_type=0, group_concat_max_len=4294967295",
                          buf_text(&names), conn_settings);
    buf_free(&names);
    if (ok && !variables.column_count) {
        error_format(err, ERROR_CONFIG, "%s %s answers no queries, like OceanBase's binlog service",
                     conn->endpoint->role, conn->endpoint->display);
        ok =
            error_hint(err, "reach that through the OceanBase proxy (ODP), as user@tenant#cluster");
    }
    if (ok)
        read_profile(conn, &variables);
    for (size_t i = 0; ok && i < COUNT_OF(where_needed); i++) {
        const char *value = result_lookup(&variables, where_needed[i][0]);
        if (value && strcmp(value, where_needed[i][1]) != 0 && strcmp(value, "0.000000") != 0)
            ok = conn_run(conn, err, "SET %s=%s", where_needed[i][0], where_needed[i][1]);
    }
    bool is_oceanbase = conn->platform.flavour == FLAVOUR_OCEANBASE;
    const char *no_limit = is_oceanbase ? "9223372036854775807" : "18446744073709551615";
    if (ok && strcmp(result_variable(&variables, "sql_select_limit"), no_limit) != 0)
        ok = conn_run(conn, err, "SET sql_select_limit=%s", no_limit);
    result_free(&variables);
    if (ok && is_oceanbase) {
        ok = conn_reset(conn, err) && conn_list_collations(conn, &conn->collations, err);
        conn->platform.collations = &conn->collations;
        for (size_t i = 0; i < conn->collations.count; i++) { /* See conn_reset. */
            struct map_entry *entry = &conn->collations.entries[i];
            if (strncmp(entry->key, "utf8mb4_", 8) != 0 && strcmp(entry->key, "binary") != 0)
                entry->value = NULL;
        }
    }
    return ok;
}

struct conn *conn_open(const struct endpoint *endpoint, unsigned read_timeout_s, struct error *err)
{
    struct conn *conn = mem_alloc(1, sizeof *conn);
    conn->endpoint = endpoint;
    conn->fd = -1;
    conn->profile.max_statement_bytes = MIB;
    if (login(conn, read_timeout_s, err)) {
        conn->fd = fcntl(mysql_get_socket(conn->handle), F_DUPFD_CLOEXEC, 0);
        if (conn->fd < 0)
            error_format_errno(err, errno, "connect to %s %s", endpoint->role, endpoint->display);
        else if (set_up(conn, err))
            return conn;
    }
    conn_close(conn);
    return NULL;
}

/* Closing in the usual way would leave a server that is sending stuck, with its table open. */
void conn_abort(const struct conn *conn)
{
    setsockopt(conn->fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    shutdown(conn->fd, SHUT_RDWR);
}

void conn_close(struct conn *conn)
{
    if (!conn)
        return;
    if (conn->scan)
        conn->free_scan(conn->scan);
    map_free(&conn->collations);
    mysql_close(conn->handle);
    if (conn->fd >= 0)
        close(conn->fd);
    free(conn);
}
