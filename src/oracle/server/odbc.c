#include "oracle/server/odbc.h"

#include "base/clock.h"
#include "base/utf8.h"

#include <pthread.h>
#include <sql.h>
#include <sqlext.h>

#define MOST_BOUND_BYTES (64 * MIB)
#define PIECE_BYTES (64 * KIB)

enum {
    GRACE_S = 60
};

struct odbc {
    SQLHENV environment;
    SQLHDBC handle;
    bool is_connected;
    atomic_uint timeout_s;
    pthread_mutex_t lock; /* For the next three. */
    SQLHSTMT busy;        /* The statement that a call is waiting on. */
    int64_t busy_since_ms;
    bool is_cancelled;
};

struct bound_column {
    struct odbc_column shape;
    char *bytes;
    SQLLEN *lens;
    struct buf whole; /* If it has no width. */
};

struct odbc_rows {
    struct odbc *odbc;
    SQLHSTMT handle;
    struct bound_column *columns;
    struct field *fields;
    size_t count;
    SQLULEN fetched, taken;
};

/* Some attributes are numbers that pass as pointers. */
static SQLPOINTER as_attribute(uintptr_t number)
{
    return (SQLPOINTER)number; // NOLINT(performance-no-int-to-ptr)
}

static bool fail(SQLSMALLINT kind, SQLHANDLE handle, struct error *err)
{
    char state[SQL_SQLSTATE_SIZE + 1] = "", message[1024] = "the ODBC driver gives no reason";
    SQLINTEGER native = 0;
    SQLSMALLINT len;
    SQLGetDiagRec(kind, handle, 1, (SQLCHAR *)state, &native, (SQLCHAR *)message, sizeof message,
                  &len);
    const char *text = strstr(message, "ORA-");
    unsigned code = text ? (unsigned)strtoul(text + strlen("ORA-"), NULL, 10) : 0;
    for (char *at = message; (at = strchr(at, '\n'));)
        *at = at[1] ? ' ' : '\0';
    bool is_away = strncmp(state, "08", 2) == 0 || strncmp(state, "HYT", 3) == 0;
    error_format(err, is_away ? ERROR_TRANSIENT : ERROR_CONFIG, "%s", text ? text : message);
    err->code = code;
    return false;
}

static bool open_environment(SQLHENV *environment)
{
    return SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_ENV, SQL_NULL_HANDLE, environment)) &&
           SQL_SUCCEEDED(
               SQLSetEnvAttr(*environment, SQL_ATTR_ODBC_VERSION, as_attribute(SQL_OV_ODBC3), 0));
}

char *odbc_find_driver(const char *word)
{
    SQLHENV environment = NULL;
    char name[256], attributes[1024], *found = NULL;
    SQLSMALLINT len;
    for (bool more = open_environment(&environment); more && !found;) {
        more = SQL_SUCCEEDED(SQLDrivers(environment, SQL_FETCH_NEXT, (SQLCHAR *)name, sizeof name,
                                        &len, (SQLCHAR *)attributes, sizeof attributes, &len));
        found = more && strcasestr(name, word) ? mem_strdup(name) : NULL;
    }
    SQLFreeHandle(SQL_HANDLE_ENV, environment);
    return found;
}

struct odbc *odbc_connect(const char *settings, struct error *err)
{
    struct odbc *odbc = mem_alloc(1, sizeof *odbc);
    pthread_mutex_init(&odbc->lock, NULL);
    if (!open_environment(&odbc->environment) ||
        !SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_DBC, odbc->environment, &odbc->handle)))
        error_format(err, ERROR_SYSTEM, "the ODBC driver manager could not be started");
    else
        odbc->is_connected =
            SQL_SUCCEEDED(SQLDriverConnect(odbc->handle, NULL, (SQLCHAR *)settings, SQL_NTS, NULL,
                                           0, NULL, SQL_DRIVER_NOPROMPT)) ||
            fail(SQL_HANDLE_DBC, odbc->handle, err);
    if (odbc->is_connected)
        return odbc;
    odbc_close(odbc);
    return NULL;
}

void odbc_close(struct odbc *odbc)
{
    if (!odbc)
        return;
    if (odbc->is_connected)
        SQLDisconnect(odbc->handle);
    SQLFreeHandle(SQL_HANDLE_DBC, odbc->handle);
    SQLFreeHandle(SQL_HANDLE_ENV, odbc->environment);
    pthread_mutex_destroy(&odbc->lock);
    free(odbc);
}

void odbc_set_timeout(struct odbc *odbc, unsigned timeout_s)
{
    odbc->timeout_s = timeout_s;
}

void odbc_cancel(struct odbc *odbc)
{
    pthread_mutex_lock(&odbc->lock);
    odbc->is_cancelled = true;
    if (odbc->busy)
        SQLCancel(odbc->busy);
    pthread_mutex_unlock(&odbc->lock);
}

void odbc_watch(struct odbc *odbc)
{
    pthread_mutex_lock(&odbc->lock);
    if (odbc->busy && odbc->timeout_s &&
        (clock_steady_ms() - odbc->busy_since_ms) / 1000 > (int64_t)odbc->timeout_s + GRACE_S)
        SQLCancel(odbc->busy);
    pthread_mutex_unlock(&odbc->lock);
}

/* With NULL, the call has returned. False once the connection has been cancelled. */
static bool wait_on(struct odbc *odbc, SQLHSTMT statement, struct error *err)
{
    pthread_mutex_lock(&odbc->lock);
    bool is_cancelled = odbc->is_cancelled;
    odbc->busy = is_cancelled ? NULL : statement;
    odbc->busy_since_ms = clock_steady_ms();
    pthread_mutex_unlock(&odbc->lock);
    return !is_cancelled || error_set(err, ERROR_STOPPED, "the statement was cancelled");
}

void odbc_rows_close(struct odbc_rows *rows)
{
    if (!rows)
        return;
    SQLFreeHandle(SQL_HANDLE_STMT, rows->handle);
    for (size_t i = 0; i < rows->count; i++) {
        free(rows->columns[i].bytes);
        free(rows->columns[i].lens);
        buf_free(&rows->columns[i].whole);
    }
    free(rows->columns);
    free(rows->fields);
    free(rows);
}

static struct odbc_rows *run(struct odbc *odbc, const char *sql, struct error *err)
{
    struct odbc_rows *rows = mem_alloc(1, sizeof *rows);
    rows->odbc = odbc;
    bool ok = (SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_STMT, odbc->handle, &rows->handle)) ||
               fail(SQL_HANDLE_DBC, odbc->handle, err)) &&
              wait_on(odbc, rows->handle, err);
    if (ok) {
        if (odbc->timeout_s)
            SQLSetStmtAttr(rows->handle, SQL_ATTR_QUERY_TIMEOUT, as_attribute(odbc->timeout_s), 0);
        SQLRETURN result = SQLExecDirect(rows->handle, (SQLCHAR *)sql, SQL_NTS);
        ok = wait_on(odbc, NULL, err) && (SQL_SUCCEEDED(result) || result == SQL_NO_DATA ||
                                          fail(SQL_HANDLE_STMT, rows->handle, err));
    }
    if (ok)
        return rows;
    odbc_rows_close(rows);
    return NULL;
}

bool odbc_execute(struct odbc *odbc, const char *sql, struct error *err)
{
    struct odbc_rows *rows = run(odbc, sql, err);
    bool ok = rows != NULL;
    odbc_rows_close(rows);
    return ok;
}

static SQLSMALLINT c_type_of(const struct bound_column *column)
{
    return column->shape.is_binary ? SQL_C_BINARY : SQL_C_CHAR;
}

/* `columns` may be NULL, for text of any length. */
static bool bind_columns(struct odbc_rows *rows, const struct odbc_column *columns, size_t count,
                         size_t at_once, struct error *err)
{
    SQLHSTMT handle = rows->handle;
    rows->columns = mem_alloc(count + 1, sizeof *rows->columns);
    rows->fields = mem_alloc(count + 1, sizeof *rows->fields);
    rows->count = count;
    size_t row_bytes = 1;
    for (size_t i = 0; i < count; i++) {
        rows->columns[i].shape = columns ? columns[i] : (struct odbc_column){0};
        row_bytes += rows->columns[i].shape.width + 1 + sizeof(SQLLEN);
        at_once = rows->columns[i].shape.width ? at_once : 1;
    }
    at_once = size_max(size_min(at_once, MOST_BOUND_BYTES / row_bytes), 1);
    bool ok =
        SQL_SUCCEEDED(SQLSetStmtAttr(handle, SQL_ATTR_ROW_ARRAY_SIZE, as_attribute(at_once), 0)) &&
        SQL_SUCCEEDED(SQLSetStmtAttr(handle, SQL_ATTR_ROWS_FETCHED_PTR, &rows->fetched, 0));
    for (size_t i = 0; ok && i < count && rows->columns[i].shape.width; i++) {
        struct bound_column *column = &rows->columns[i];
        size_t room = column->shape.width + 1;
        column->bytes = mem_resize(NULL, at_once, room);
        column->lens = mem_alloc(at_once, sizeof *column->lens);
        ok = SQL_SUCCEEDED(SQLBindCol(handle, (SQLUSMALLINT)(i + 1), c_type_of(column),
                                      column->bytes, (SQLLEN)room, column->lens));
    }
    return ok || fail(SQL_HANDLE_STMT, handle, err);
}

struct odbc_rows *odbc_open(struct odbc *odbc, const char *sql, const struct odbc_column *columns,
                            size_t count, size_t at_once, struct error *err)
{
    struct odbc_rows *rows = run(odbc, sql, err);
    if (!rows || bind_columns(rows, columns, count, at_once, err))
        return rows;
    odbc_rows_close(rows);
    return NULL;
}

/* Each piece of text ends in a NUL, and its length may be that of all that is left, or unknown. */
static bool read_whole(struct odbc_rows *rows, size_t at, struct error *err)
{
    struct bound_column *column = &rows->columns[at];
    struct buf *whole = &column->whole;
    size_t room = PIECE_BYTES - !column->shape.is_binary;
    whole->len = 0;
    rows->fields[at] = (struct field){0};
    for (bool more = true; more;) {
        SQLLEN len = 0;
        char *piece = buf_reserve(whole, PIECE_BYTES);
        SQLRETURN result = SQLGetData(rows->handle, (SQLUSMALLINT)(at + 1), c_type_of(column),
                                      piece, PIECE_BYTES, &len);
        if (result == SQL_NO_DATA)
            break;
        if (!SQL_SUCCEEDED(result))
            return fail(SQL_HANDLE_STMT, rows->handle, err);
        if (len == SQL_NULL_DATA)
            return true;
        more = result == SQL_SUCCESS_WITH_INFO;
        size_t got = len == SQL_NO_TOTAL ? room : size_min((size_t)len, room);
        /* A driver may end a full piece early, so as not to cut a character. */
        if (more && !column->shape.is_binary && got == room)
            got -= UTF8_MAX_LEN - strnlen(piece + got - UTF8_MAX_LEN, UTF8_MAX_LEN);
        whole->len += got;
        if (whole->len > GIB)
            return error_set(err, ERROR_UNSUPPORTED, "a value is larger than 1 GiB");
    }
    rows->fields[at] = (struct field){buf_text(whole), whole->len};
    return true;
}

/* Any warning may be of a value cut short, or of an error in one row of several. */
static bool fetch(struct odbc_rows *rows, struct error *err)
{
    rows->taken = rows->fetched = 0;
    if (!wait_on(rows->odbc, rows->handle, err))
        return false;
    SQLRETURN result = SQLFetch(rows->handle);
    if (!wait_on(rows->odbc, NULL, err))
        return false;
    rows->fetched = result == SQL_SUCCESS ? rows->fetched : 0;
    return result == SQL_NO_DATA || rows->fetched || fail(SQL_HANDLE_STMT, rows->handle, err);
}

bool odbc_next(struct odbc_rows *rows, const struct field **fields, struct error *err)
{
    *fields = NULL;
    if (rows->taken == rows->fetched && !fetch(rows, err))
        return false;
    if (!rows->fetched)
        return true;
    size_t row = rows->taken++;
    for (size_t i = 0; i < rows->count; i++) {
        const struct bound_column *column = &rows->columns[i];
        size_t width = column->shape.width;
        SQLLEN len = width ? column->lens[row] : 0;
        if (len != SQL_NULL_DATA && (size_t)len > width)
            return error_set(err, ERROR_UNSUPPORTED,
                             "a value of column %zu has more than %zu bytes", i + 1, width);
        if (!width && !read_whole(rows, i, err))
            return false;
        if (width)
            rows->fields[i] = len == SQL_NULL_DATA
                                  ? (struct field){0}
                                  : (struct field){column->bytes + row * (width + 1), (size_t)len};
    }
    *fields = rows->fields;
    return true;
}

bool odbc_select(struct odbc *odbc, const char *sql, struct result *out, struct error *err)
{
    struct odbc_rows *rows = run(odbc, sql, err);
    SQLSMALLINT count = 0;
    bool ok = rows &&
              (SQL_SUCCEEDED(SQLNumResultCols(rows->handle, &count)) ||
               fail(SQL_HANDLE_STMT, rows->handle, err)) &&
              bind_columns(rows, NULL, (size_t)count, 1, err);
    out->column_count = (size_t)count;
    size_t total = 0;
    for (const struct field *row; ok && (ok = odbc_next(rows, &row, err)) && row;
         out->row_count++) {
        for (size_t i = 0; i < out->column_count; i++) {
            const char *bytes =
                row[i].bytes ? arena_copy(&out->arena, row[i].bytes, row[i].len) : NULL;
            *ARENA_PUSH(&out->arena, out->fields, total) = (struct field){bytes, row[i].len};
        }
    }
    odbc_rows_close(rows);
    return ok;
}
