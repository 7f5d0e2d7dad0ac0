/*
 * A connection to MySQL or MariaDB, set up so that bytes pass unchanged in both directions: the
 * character set is binary, the time zone UTC, and no mode refuses a value that a table can hold.
 */
#pragma once

#include "driver/driver.h"
#include "mysql/binlog/place.h"
#include "mysql/dialect/platform.h"

#include <mysql.h>

struct conn {
    MYSQL *handle;
    const struct endpoint *endpoint;
    int fd; /* A duplicate of the socket, which any thread may shut down. */
    struct server_profile profile;
    char product[80], identity[768];
    char log_owner[PLACE_SERVER_BYTES]; /* The `server` of a place in its log. */
    unsigned version;
    bool mariadb, has_gtids;
    bool logs_statements, isolation_set;
    bool loads;           /* It is a target that takes LOAD DATA LOCAL, */
    struct cursor infile; /* and this is what server/infile.c has yet to send. */
    unsigned lower_case_names;
    uint32_t server_id;
    uint64_t as_of_scn; /* See flashback.h; 0 for none. */
    struct platform platform;
    struct map collations; /* Only where the version does not tell. */
    struct scan *scan;     /* Belongs to scan/scan.c. */
    void (*free_scan)(struct scan *scan);
};

/* The statement that gives a connection those settings. */
extern const char conn_settings[];
/* Runs it. */
bool conn_reset(struct conn *conn, struct error *err);

/* With a `read_timeout_s`, silence for that long counts as a lost connection. */
struct conn *conn_open(const struct endpoint *endpoint, unsigned read_timeout_s, struct error *err);
/* Makes a read on any thread fail, and the server drop the statement once this is closed. */
void conn_abort(const struct conn *conn);
void conn_close(struct conn *conn); /* Accepts NULL. */

/* Turns the handle's last failure into `err`, with the server's number as its code. */
void conn_report(const struct conn *conn, struct error *err);
#define conn_fail(conn, err) (conn_report((conn), (err)), error_false())

/* Runs one or more statements, and gives the outcome of each of the first `count`. */
bool conn_execute(struct conn *conn, const char *sql, size_t len, struct outcome *outcomes,
                  size_t count, struct error *err);
/* Fills a zeroed result with the rows of one statement. The caller frees its arena. */
bool conn_query(struct conn *conn, const char *sql, size_t len, struct result *out,
                struct error *err);
/* The same for the first `count` of several. After a failure, the rest are left without columns. */
bool conn_query_each(struct conn *conn, const char *sql, size_t len, struct result *out,
                     size_t count, struct error *err);

/*
 * The first two for text with arguments: %s is SQL, %q a string to quote, %n a name to quote, %t a
 * database and a table, %u an unsigned number and %U a uint64_t.
 */
bool conn_run(struct conn *conn, struct error *err, const char *format, ...);
bool conn_select(struct conn *conn, struct result *out, struct error *err, const char *format, ...);

/* Adds the names of the server's collations, with utf8 called utf8mb3. */
bool conn_list_collations(struct conn *conn, struct map *out, struct error *err);

/* "" for SQL NULL and for a field that is not there. */
const char *result_text(const struct result *result, size_t row, size_t column);
uint64_t result_number(const struct result *result, size_t row, size_t column);
/* Looks a name up in rows of name and value, as SHOW VARIABLES gives them. NULL if absent. */
const char *result_lookup(const struct result *result, const char *name);
/* The same, but "" if absent. */
const char *result_variable(const struct result *result, const char *name);
void result_free(struct result *result);

/* Whether the server answered, with a refusal, rather than being lost. */
static inline bool conn_was_refused(const struct error *err)
{
    return err->kind != ERROR_TRANSIENT && err->kind != ERROR_STOPPED;
}
