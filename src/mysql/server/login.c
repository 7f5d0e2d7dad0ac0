#include "mysql/server/login.h"

#include "base/file.h"
#include "base/log.h"
#include "mysql/server/greeting.h"
#include "mysql/server/infile.h"

#include <ctype.h>
#include <errmsg.h>
#include <mysqld_error.h>
#include <openssl/x509.h>
#include <pthread.h>
#include <signal.h>
#include <strings.h>
#include <unistd.h>

enum {
    CONNECT_TIMEOUT_S = 10
};

static char *trim(char *text)
{
    text += strspn(text, " \t");
    for (size_t len = strlen(text); len && isspace((unsigned char)text[len - 1]); len--)
        text[len - 1] = '\0';
    return text;
}

/* Takes off a comment, quotes and escapes, in place. */
static char *unquote(char *value)
{
    int quote = *value == '"' || *value == '\'' ? *value : 0;
    char *end = quote ? strrchr(value + 1, quote) : strchr(value, '#');
    if (end)
        *end = '\0';
    value = quote && end ? value + 1 : trim(value);
    char *out = value;
    for (const char *at = value; *at; at++) {
        const char *escape = *at == '\\' && at[1] ? strchr("\\\"'stn", at[1]) : NULL;
        at += escape != NULL;
        *out++ = (char)(!escape      ? *at
                        : *at == 's' ? ' '
                        : *at == 't' ? '\t'
                        : *at == 'n' ? '\n'
                                     : *at);
    }
    *out = '\0';
    return value;
}

char *login_option(const char *file_text, const char *key, struct arena *arena)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    char *rest = arena_strdup(arena, file_text), *found = NULL;
    rest += strncmp(rest, byte_order_mark, 3) == 0 ? 3 : 0;
    bool in_group = false;
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *name = trim(strsep(&line, "="));
        if (*name == '[')
            in_group =
                strncasecmp(name, "[client]", 8) == 0 || strncasecmp(name, "[dbweir]", 8) == 0;
        else if (in_group && line && strcasecmp(name, key) == 0)
            found = unquote(trim(line));
    }
    return found;
}

/* The library could read the file, but would obey all of it: init commands, plug-ins and more. */
static void fill_from_option_file(const struct endpoint *endpoint, const char **user,
                                  const char **password, struct arena *arena)
{
    const char *home = getenv("HOME");
    if (!home)
        return;
    char *path = mem_printf("%s/.my.cnf", home);
    struct buf text = {0};
    struct error absent;
    if (file_read_whole(path, MIB, &text, &absent)) {
        const char *its_user = login_option(buf_text(&text), "user", arena);
        *user = *user ? *user : its_user;
        if (!*password && (!its_user || strcmp(its_user, *user) == 0))
            *password = login_option(buf_text(&text), "password", arena);
        const char *mode = login_option(buf_text(&text), "ssl-mode", arena);
        if (mode && endpoint->tls == TLS_PREFER && strcasecmp(mode, "preferred") != 0)
            log_warn_once("the ssl-mode in ~/.my.cnf is not read; give it in the %s's URL",
                          endpoint->role);
    }
    buf_free(&text);
    free(path);
}

/* Given no authority, the library would check nothing for verify-ca. */
static void trust_the_system(MYSQL *handle)
{
    const char *file = getenv(X509_get_default_cert_file_env()),
               *dir = getenv(X509_get_default_cert_dir_env());
    file = file ? file : X509_get_default_cert_file();
    mysql_options(handle, MYSQL_OPT_SSL_CA, access(file, R_OK) == 0 ? file : NULL);
    mysql_options(handle, MYSQL_OPT_SSL_CAPATH, dir ? dir : X509_get_default_cert_dir());
}

static void set_options(MYSQL *handle, const struct endpoint *endpoint, unsigned read_timeout_s)
{
    mysql_options(handle, MYSQL_OPT_CONNECT_TIMEOUT, &(unsigned){CONNECT_TIMEOUT_S});
    mysql_options(handle, MYSQL_OPT_READ_TIMEOUT, &read_timeout_s);
    mysql_options(handle, MYSQL_OPT_LOCAL_INFILE, &(unsigned){0});
    mysql_options(handle, MYSQL_OPT_PROTOCOL,
                  &(unsigned){endpoint->socket ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP});
    mysql_options(handle, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    mysql_options4(handle, MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", "dbweir");
    mysql_options(handle, MYSQL_OPT_SSL_VERIFY_SERVER_CERT,
                  &(my_bool){(my_bool)(endpoint->tls == TLS_VERIFY_FULL)});
    if (endpoint->tls != TLS_DISABLE) {
        mysql_options(handle, MYSQL_OPT_SSL_ENFORCE, &(my_bool){1});
        mysql_options(handle, MYSQL_OPT_SSL_CA, endpoint->tls_ca);
        mysql_options(handle, MYSQL_OPT_SSL_CERT, endpoint->tls_cert);
        mysql_options(handle, MYSQL_OPT_SSL_KEY, endpoint->tls_key);
    }
    if (endpoint->tls == TLS_VERIFY_CA && !endpoint->tls_ca)
        trust_the_system(handle);
#if MARIADB_PACKAGE_VERSION_ID >= 30300
    if (endpoint->tls < TLS_VERIFY_CA) /* An unproven server may not ask for the bare password. */
        mysql_options(
            handle, MARIADB_OPT_RESTRICTED_AUTH,
            "mysql_native_password,caching_sha2_password,sha256_password,client_ed25519,parsec");
#endif
}

static void explain(const struct conn *conn, struct error *err)
{
    const struct endpoint *endpoint = conn->endpoint;
    conn_report(conn, err);
    if (err->code == ER_ACCESS_DENIED_ERROR || err->code == ER_ACCESS_DENIED_NO_PASSWORD_ERROR) {
        error_advise(err,
                     "check the user and the password, which may also come from "
                     "DBWEIR_%s_PASSWORD, --%s-password-file or ~/.my.cnf",
                     *endpoint->role == 's' ? "SOURCE" : "TARGET", endpoint->role);
    } else if (err->code == CR_SSL_CONNECTION_ERROR && endpoint->tls >= TLS_VERIFY_CA) {
        err->kind = ERROR_CONFIG;
        error_advise(err, "ssl-ca must be the authority that signed the server's certificate, and "
                          "for verify-full that certificate must name the host");
    } else if (err->kind == ERROR_TRANSIENT) {
        error_advise(err, "check the host and the port, and that the server is running");
    }
}

static void start_library(void)
{
    /* It would have SIGPIPE ignored, which is not for us to choose in another's program. */
    struct sigaction before;
    sigaction(SIGPIPE, NULL, &before);
    mysql_library_init(0, NULL, NULL);
    sigaction(SIGPIPE, &before, NULL);
    greeting_set_up();
    atexit(mysql_server_end);
}

static bool lacks_tls(const struct endpoint *endpoint, struct error *err)
{
    error_format(err, ERROR_CONFIG, "%s %s does not offer TLS", endpoint->role, endpoint->display);
    return error_hint(err, "turn TLS on there, or accept plain text with ssl-mode=prefer");
}

bool login(struct conn *conn, unsigned read_timeout_s, struct error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    const struct endpoint *endpoint = conn->endpoint;
    conn->handle = mysql_init(NULL);
    if (!conn->handle)
        abort();

    struct arena arena = {0};
    const char *user = endpoint->user, *password = endpoint->password;
    fill_from_option_file(endpoint, &user, &password, &arena);
    set_options(conn->handle, endpoint, read_timeout_s);
    conn->loads = strcmp(endpoint->role, "target") == 0;
    if (conn->loads)
        infile_offer(conn);
    struct greeting greeting = {.needs_tls = endpoint->tls >= TLS_REQUIRE};
    greeting_await(&greeting);
    bool ok =
        mysql_real_connect(conn->handle, endpoint->socket ? NULL : endpoint->host, user,
                           password ? password : "", NULL, endpoint->port, endpoint->socket,
                           CLIENT_MULTI_STATEMENTS | CLIENT_FOUND_ROWS | CLIENT_REMEMBER_OPTIONS);
    greeting_await(NULL);
    arena_free(&arena);
    if (greeting.needs_tls && greeting.lacks_tls)
        return lacks_tls(endpoint, err);
    if (!ok) {
        explain(conn, err);
        return false;
    }
    return endpoint->tls < TLS_REQUIRE || mysql_get_ssl_cipher(conn->handle) ||
           lacks_tls(endpoint, err);
}
