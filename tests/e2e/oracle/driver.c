/*
 * An ODBC driver for tests. It passes each statement to the simulator (server.py) on a loopback
 * port, and hands its rows out as ODBC says. Numbers on the wire have four bytes, lowest first.
 *
 *     request  length, text
 *     reply    columns, rows, bytes, a field for each value, and one for an error after the rows
 *     field    length or -1 for NULL, bytes
 */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sql.h>
#include <sqlext.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_COLUMNS = 1100
};

struct field {
    char *bytes;
    int32_t len;
};

struct binding {
    char *bytes;
    SQLLEN room, *lens;
    SQLSMALLINT type;
};

/* An environment, a connection or a statement. */
struct handle {
    int fd;
    char message[512];
    const char *state;
    struct field *fields, failure;
    int32_t column_count, row_count, next_row;
    SQLULEN at_once, *fetched;
    struct binding bindings[MOST_COLUMNS];
    SQLLEN given[MOST_COLUMNS]; /* By SQLGetData, plus one. */
};

static SQLRETURN fail(struct handle *self, const char *state, const char *message)
{
    snprintf(self->message, sizeof self->message, "[Oracle][ODBC][Ora]%s\n", message);
    self->state = state;
    return strncmp(state, "01", 2) == 0 ? SQL_SUCCESS_WITH_INFO : SQL_ERROR;
}

static bool receive(int fd, void *bytes, size_t len)
{
    return !len || recv(fd, bytes, len, MSG_WAITALL) == (ssize_t)len;
}

static struct field take_field(char **at)
{
    struct field field;
    memcpy(&field.len, *at, 4);
    field.bytes = *at + 4;
    *at += 4 + (field.len < 0 ? 0 : field.len);
    return field;
}

static SQLRETURN raise_failure(struct handle *self)
{
    char text[400];
    snprintf(text, sizeof text, "%.*s", self->failure.len, self->failure.bytes);
    return fail(self, "HY000", text);
}

/* The reply's bytes follow its fields in one allocation. */
static SQLRETURN ask(struct handle *self, const char *text)
{
    int32_t len = (int32_t)strlen(text), head[3];
    if (send(self->fd, &len, 4, MSG_NOSIGNAL | MSG_MORE) != 4 ||
        send(self->fd, text, (size_t)len, MSG_NOSIGNAL) != len ||
        !receive(self->fd, head, sizeof head))
        return fail(self, "08S01", "ORA-03113: end-of-file on communication channel");
    size_t count = (size_t)head[0] * (size_t)head[1];
    free(self->fields);
    self->fields = malloc(count * sizeof *self->fields + (size_t)head[2]);
    char *at = (char *)(self->fields + count);
    if (!receive(self->fd, at, (size_t)head[2]))
        return fail(self, "08S01", "ORA-03113: end-of-file on communication channel");
    for (size_t i = 0; i < count; i++)
        self->fields[i] = take_field(&at);
    self->failure = take_field(&at);
    self->column_count = head[0];
    self->row_count = head[1];
    self->next_row = 0;
    return self->failure.len > 0 && !self->column_count ? raise_failure(self) : SQL_SUCCESS;
}

SQLRETURN SQLAllocHandle(SQLSMALLINT HandleType, SQLHANDLE InputHandle, SQLHANDLE *OutputHandle)
{
    if (HandleType == SQL_HANDLE_DESC)
        return SQL_ERROR;
    struct handle *self = *OutputHandle = calloc(1, sizeof *self);
    self->fd = HandleType == SQL_HANDLE_STMT ? ((struct handle *)InputHandle)->fd : -1;
    self->at_once = 1;
    return SQL_SUCCESS;
}

SQLRETURN SQLFreeHandle(SQLSMALLINT HandleType, SQLHANDLE Handle)
{
    (void)HandleType;
    free(((struct handle *)Handle)->fields);
    free(Handle);
    return SQL_SUCCESS;
}

SQLRETURN SQLSetEnvAttr(SQLHENV EnvironmentHandle, SQLINTEGER Attribute, SQLPOINTER Value,
                        SQLINTEGER StringLength)
{
    (void)EnvironmentHandle, (void)Attribute, (void)Value, (void)StringLength;
    return SQL_SUCCESS;
}

/* Whatever host the string names, it connects only to this machine. */
SQLRETURN SQLDriverConnect(SQLHDBC hdbc, SQLHWND hwnd, SQLCHAR *szConnStrIn,
                           SQLSMALLINT cbConnStrIn, SQLCHAR *szConnStrOut,
                           SQLSMALLINT cbConnStrOutMax, SQLSMALLINT *pcbConnStrOut,
                           SQLUSMALLINT fDriverCompletion)
{
    (void)hwnd, (void)cbConnStrIn, (void)szConnStrOut, (void)cbConnStrOutMax, (void)pcbConnStrOut,
        (void)fDriverCompletion;
    struct handle *self = hdbc;
    const char *port = strstr((char *)szConnStrIn, "(PORT="), *language = getenv("NLS_LANG");
    if (!port)
        return fail(self, "08004",
                    "ORA-12154: TNS:could not resolve the connect identifier specified");
    struct sockaddr_in address = {
        AF_INET, htons((uint16_t)strtoul(port + 6, NULL, 10)), {htonl(INADDR_LOOPBACK)}};
    char login[2048];
    snprintf(login, sizeof login, "NLS_LANG=%s;%s", language ? language : "", (char *)szConnStrIn);
    self->fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(self->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    SQLRETURN result = SQL_ERROR;
    if (connect(self->fd, (struct sockaddr *)&address, sizeof address) == 0)
        result = ask(self, login);
    else
        fail(self, "08004", "ORA-12541: TNS:no listener");
    if (result != SQL_SUCCESS)
        close(self->fd);
    return result;
}

SQLRETURN SQLDisconnect(SQLHDBC ConnectionHandle)
{
    close(((struct handle *)ConnectionHandle)->fd);
    return SQL_SUCCESS;
}

SQLRETURN SQLCancel(SQLHSTMT StatementHandle)
{
    shutdown(((struct handle *)StatementHandle)->fd, SHUT_RDWR);
    return SQL_SUCCESS;
}

SQLRETURN SQLSetStmtAttr(SQLHSTMT StatementHandle, SQLINTEGER Attribute, SQLPOINTER Value,
                         SQLINTEGER StringLength)
{
    (void)StringLength;
    struct handle *self = StatementHandle;
    if (Attribute == SQL_ATTR_ROW_ARRAY_SIZE)
        self->at_once = (SQLULEN)Value;
    if (Attribute == SQL_ATTR_ROWS_FETCHED_PTR)
        self->fetched = Value;
    return SQL_SUCCESS;
}

SQLRETURN SQLExecDirect(SQLHSTMT StatementHandle, SQLCHAR *StatementText, SQLINTEGER TextLength)
{
    (void)TextLength;
    return ask(StatementHandle, (char *)StatementText);
}

SQLRETURN SQLNumResultCols(SQLHSTMT StatementHandle, SQLSMALLINT *ColumnCount)
{
    *ColumnCount = (SQLSMALLINT)((struct handle *)StatementHandle)->column_count;
    return SQL_SUCCESS;
}

SQLRETURN SQLBindCol(SQLHSTMT StatementHandle, SQLUSMALLINT ColumnNumber, SQLSMALLINT TargetType,
                     SQLPOINTER TargetValue, SQLLEN BufferLength, SQLLEN *StrLen_or_Ind)
{
    struct handle *self = StatementHandle;
    if (!ColumnNumber || ColumnNumber > self->column_count || ColumnNumber > MOST_COLUMNS)
        return fail(self, "07009", "invalid descriptor index");
    self->bindings[ColumnNumber - 1] =
        (struct binding){TargetValue, BufferLength, StrLen_or_Ind, TargetType};
    return SQL_SUCCESS;
}

/* Gives how many bytes fit. */
static SQLLEN give(struct field field, SQLLEN from, struct binding to)
{
    SQLLEN left = field.len - from, room = to.room - (to.type == SQL_C_CHAR);
    SQLLEN len = left < 0 ? 0 : left < room ? left : room;
    *to.lens = field.len < 0 ? SQL_NULL_DATA : left;
    memcpy(to.bytes, field.bytes + from, (size_t)len);
    if (to.type == SQL_C_CHAR)
        to.bytes[len] = '\0';
    return len;
}

SQLRETURN SQLFetch(SQLHSTMT StatementHandle)
{
    struct handle *self = StatementHandle;
    SQLULEN count = 0;
    bool is_cut = false;
    for (; count < self->at_once && self->next_row < self->row_count; count++, self->next_row++) {
        for (int32_t i = 0; i < self->column_count; i++) {
            struct field field =
                self->fields[(size_t)self->next_row * (size_t)self->column_count + (size_t)i];
            struct binding to = self->bindings[i];
            self->given[i] = 0;
            if (to.bytes)
                is_cut |= give(field, 0,
                               (struct binding){to.bytes + (SQLLEN)count * to.room, to.room,
                                                to.lens + count, to.type}) < field.len;
        }
    }
    if (self->fetched)
        *self->fetched = count;
    if (!count && self->failure.len > 0)
        return raise_failure(self);
    if (is_cut)
        return fail(self, "01004", "string data, right truncated");
    return count ? SQL_SUCCESS : SQL_NO_DATA;
}

SQLRETURN SQLGetData(SQLHSTMT StatementHandle, SQLUSMALLINT ColumnNumber, SQLSMALLINT TargetType,
                     SQLPOINTER TargetValue, SQLLEN BufferLength, SQLLEN *StrLen_or_Ind)
{
    struct handle *self = StatementHandle;
    size_t column = ColumnNumber - 1U;
    for (size_t i = column; i < (size_t)self->column_count; i++) {
        if (self->bindings[i].bytes || self->at_once > 1)
            return fail(self, "07009", "SQLGetData is for the last columns of a single row");
    }
    struct field field =
        self->fields[(size_t)(self->next_row - 1) * (size_t)self->column_count + column];
    SQLLEN from = self->given[column] ? self->given[column] - 1 : 0;
    if (self->given[column] && from >= field.len)
        return SQL_NO_DATA;
    from +=
        give(field, from, (struct binding){TargetValue, BufferLength, StrLen_or_Ind, TargetType});
    self->given[column] = from + 1;
    if (from >= field.len)
        return SQL_SUCCESS;
    *StrLen_or_Ind = SQL_NO_TOTAL;
    return fail(self, "01004", "string data, right truncated");
}

SQLRETURN SQLGetDiagRec(SQLSMALLINT HandleType, SQLHANDLE Handle, SQLSMALLINT RecNumber,
                        SQLCHAR *Sqlstate, SQLINTEGER *NativeError, SQLCHAR *MessageText,
                        SQLSMALLINT BufferLength, SQLSMALLINT *TextLength)
{
    (void)HandleType;
    const struct handle *self = Handle;
    if (RecNumber != 1 || !self->state)
        return SQL_NO_DATA;
    memcpy(Sqlstate, self->state, 6);
    *NativeError = 0;
    *TextLength =
        (SQLSMALLINT)snprintf((char *)MessageText, (size_t)BufferLength, "%s", self->message);
    return SQL_SUCCESS;
}

/* The driver manager asks for errors in the new way only of a driver that has this too. */
SQLRETURN SQLGetDiagField(SQLSMALLINT HandleType, SQLHANDLE Handle, SQLSMALLINT RecNumber,
                          SQLSMALLINT DiagIdentifier, SQLPOINTER DiagInfo, SQLSMALLINT BufferLength,
                          SQLSMALLINT *StringLength)
{
    (void)HandleType, (void)Handle, (void)RecNumber, (void)DiagIdentifier, (void)DiagInfo,
        (void)BufferLength, (void)StringLength;
    return SQL_NO_DATA;
}
