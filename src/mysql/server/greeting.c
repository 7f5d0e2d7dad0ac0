/*
 *     len:3 number:1 protocol:1 version NUL thread:4 salt:8 filler:1 capabilities:2 ...
 *
 * A server that refuses sends 0xff in place of the protocol.
 */
#include "mysql/server/greeting.h"

#include "base/cursor.h"

#include <mysql.h>
#include <string.h>
#include <sys/socket.h>

enum {
    HEAD_BYTES = 4,
    BEFORE_CAPABILITIES = 14,
    REFUSAL = 0xff,
};

typedef void watcher(int is_write, MYSQL *handle, const unsigned char *bytes, size_t len);
/*
 * The library exports this for its tracing plug-in, but installs no header for it. No documented
 * option will do: the only one that insists on TLS also insists on a certificate for the host, and
 * no other hook runs between the greeting and the password. cmake/mysql.cmake checks that it is
 * there, and tests/e2e/test_login.py that it acts as is assumed here.
 */
int ma_pvio_register_callback(my_bool adds, watcher *callback);

static _Thread_local struct greeting *awaited;

static void go_without_tls(MYSQL *handle)
{
    mysql_options(handle, MYSQL_OPT_SSL_CA, NULL);
    mysql_options(handle, MYSQL_OPT_SSL_CERT, NULL);
    mysql_options(handle, MYSQL_OPT_SSL_KEY, NULL);
    mysql_options(handle, MYSQL_OPT_SSL_ENFORCE, &(my_bool){0});
}

/* Called after every read and write. What is too short or too long to tell counts as no offer. */
static void watch(int is_write, MYSQL *handle, const unsigned char *bytes, size_t len)
{
    struct greeting *greeting = awaited;
    if (!greeting || is_write || (ssize_t)len <= 0)
        return;
    len = size_min(len, sizeof greeting->bytes - greeting->len);
    memcpy(greeting->bytes + greeting->len, bytes, len);
    greeting->len += len;

    struct cursor cur = cursor_over(greeting->bytes, greeting->len);
    size_t size = size_min(HEAD_BYTES + cursor_le(&cur, 3), sizeof greeting->bytes);
    if (greeting->len < size)
        return;
    awaited = NULL;
    cur = cursor_over(greeting->bytes + HEAD_BYTES, size - HEAD_BYTES);
    if (cursor_u8(&cur) == REFUSAL)
        return;
    cursor_take(&cur, strnlen((const char *)cur.at, cursor_left(&cur)) + BEFORE_CAPABILITIES);
    greeting->lacks_tls = !(cursor_le(&cur, 2) & CLIENT_SSL);
    if (greeting->lacks_tls && greeting->needs_tls)
        shutdown(mysql_get_socket(handle), SHUT_RDWR);
    else if (greeting->lacks_tls)
        go_without_tls(handle);
}

void greeting_set_up(void)
{
    if (ma_pvio_register_callback(1, watch) != 0)
        abort();
}

void greeting_await(struct greeting *greeting)
{
    awaited = greeting;
}
