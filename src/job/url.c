#include "job/url.h"

#include "base/log.h"
#include "base/number.h"
#include "job/options.h"
#include "job/registry.h"
#include "oracle/server/settings.h"

#include <ctype.h>

static const char scheme_letters[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-:";

/* The usual form of a JDBC URL, for the caller to free; or NULL. */
static char *from_jdbc(const char *text)
{
#ifdef DBWEIR_ORACLE
    return oracle_url_from_jdbc(text);
#else
    (void)text;
    return NULL;
#endif
}

static bool is_jdbc(const char *text)
{
    char *url = from_jdbc(text);
    bool is = url != NULL;
    free(url);
    return is;
}

bool url_is_url(const char *text)
{
    size_t len = strspn(text, scheme_letters);
    return (len > 1 && strncmp(text + len - 1, "://", 3) == 0) || is_jdbc(text);
}

/* Offsets into a URL. The password is text[password..host - 1), if `password` is not 0. */
struct parts {
    size_t user, password, host;
};

/*
 * People paste passwords with @, / or ? in them, so the account ends at the last @ that is not in
 * the value of a parameter.
 */
static struct parts split(const char *text)
{
    struct parts parts = {.user = strspn(text, scheme_letters) + 2};
    const char *end = text + strlen(text);
    static const char *const keys[] = {
        "ssl-", "socket=", "tenant=", "cluster=", "user=", "password=", "sasl."};
    for (const char *mark = text; (mark = strpbrk(mark + 1, "?&")) && mark < end;) {
        for (size_t i = 0; i < COUNT_OF(keys); i++)
            end = strncmp(mark + 1, keys[i], strlen(keys[i])) == 0 ? mark : end;
    }
    const char *user = text + parts.user, *at = memrchr(user, '@', (size_t)(end - user));
    const char *colon = at ? memchr(user, ':', (size_t)(at - user)) : NULL;
    parts.host = at ? (size_t)(at + 1 - text) : parts.user;
    parts.password = colon ? (size_t)(colon + 1 - text) : 0;
    return parts;
}

void url_hide_password(char *text)
{
    if (is_jdbc(text)) { /* user/password@ */
        char *slash = strchr(text, '/'), *at = strrchr(text, '@');
        if (slash && at && slash < at)
            memset(slash + 1, 'x', (size_t)(at - slash - 1));
        return;
    }
    struct parts parts = url_is_url(text) ? split(text) : (struct parts){0};
    if (parts.password)
        memset(text + parts.password, 'x', parts.host - 1 - parts.password);
}

const char *url_decode(struct endpoint *endpoint, const char *text, size_t len)
{
    char *copy = arena_copy(&endpoint->arena, text, len), *out = copy;
    for (const char *at = copy; *at; at++) {
        bool is_escape =
            *at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
        long byte = is_escape ? strtol((char[]){at[1], at[2], '\0'}, NULL, 16) : 0;
        *out++ = (char)(byte ? byte : *at);
        at += byte ? 2 : 0;
    }
    *out = '\0';
    return len ? copy : NULL;
}

static bool parse_parameter(struct endpoint *endpoint, const char *text, size_t len,
                            struct error *err)
{
    static const char keys[] = "ssl-ca|ssl-cert|ssl-key|socket|ssl-mode|tenant|cluster";
    static const char modes[] = "prefer|disable|require|verify-ca|verify-full";
    size_t key_len = size_min(strcspn(text, "="), len);
    const char *mode = NULL;
    const char **slots[] = {
        &endpoint->tls_ca, &endpoint->tls_cert, &endpoint->tls_key, &endpoint->socket, &mode,
        &endpoint->tenant, &endpoint->cluster};
    int key = choice_find(keys, text, key_len);
    const char *name = url_decode(endpoint, text, key_len);
    if (key < 0 && name && key_len + 1 < len && endpoint->driver->takes_property &&
        endpoint->driver->takes_property(name)) {
        endpoint_add_property(endpoint, name,
                              url_decode(endpoint, text + key_len + 1, len - key_len - 1));
        return true;
    }
    if (key < 0 && name && strcasestr(name, "password")) {
        error_format(err, ERROR_USAGE, "%s cannot be a parameter, since those are shown and stored",
                     name);
        return error_hint(err, "write user:password@ before the host, or give --%s-password-file",
                          endpoint->role);
    }
    if (key < 0 || key_len + 1 >= len)
        return error_set(err, ERROR_USAGE, "the parameter %.*s is not one of %s with a value",
                         (int)key_len, text, keys);
    *slots[key] = url_decode(endpoint, text + key_len + 1, len - key_len - 1);
    int tls = mode ? choice_find(modes, mode, strlen(mode)) : (int)endpoint->tls;
    if (tls < 0)
        return error_set(err, ERROR_USAGE, "ssl-mode=%s is not one of %s", mode, modes);
    endpoint->tls = (enum tls_mode)tls;
    return true;
}

/* Naming an authority asks for the server to be verified, as it does in the servers' own clients.
 */
static void heed_authority(struct endpoint *endpoint, bool has_mode)
{
    if (!endpoint->tls_ca || endpoint->tls >= TLS_VERIFY_CA)
        return;
    if (!has_mode || endpoint->tls == TLS_REQUIRE)
        endpoint->tls = TLS_VERIFY_CA;
    else
        log_warn_once("the %s's ssl-mode allows plain text, so ssl-ca does not prove the server; "
                      "use ssl-mode=verify-full",
                      endpoint->role);
}

static bool parse_address(struct endpoint *endpoint, const char *text, size_t len,
                          struct error *err)
{
    bool bracketed = *text == '[';
    size_t host_len = size_min(strcspn(text, bracketed ? "]" : ":") + bracketed, len);
    uint64_t port = 0;
    if ((bracketed && text[host_len - 1] != ']') ||
        (host_len < len && (text[host_len] != ':' ||
                            !number_parse_u64(text + host_len + 1, len - host_len - 1, &port) ||
                            !port || port > UINT16_MAX))) {
        error_format(err, ERROR_USAGE, "what follows the host is not a port from 1 to 65535");
        return error_hint(
            err, "write mysql://user:password@host:port/db, with an IPv6 host in brackets");
    }
    endpoint->host = url_decode(endpoint, text + bracketed, host_len - 2 * (size_t)bracketed);
    endpoint->port = (unsigned)port;
    return true;
}

bool url_parse(struct endpoint *endpoint, const char *text, struct error *err)
{
    char *usual = from_jdbc(text);
    if (usual)
        text = arena_strdup(&endpoint->arena, usual);
    free(usual);
    struct parts parts = split(text);
    endpoint->driver = registry_find_driver(text, parts.user - 3, err);
    if (!endpoint->driver)
        return error_wrap(err, "%s", endpoint->role);
    size_t user_end = parts.password ? parts.password - 1 : size_max(parts.host - 1, parts.user);
    endpoint->user = url_decode(endpoint, text + parts.user, user_end - parts.user);
    if (parts.password)
        endpoint->password =
            url_decode(endpoint, text + parts.password, parts.host - 1 - parts.password);
    char *display = mem_printf("%.*s%s%s", (int)user_end, text, parts.host > parts.user ? "@" : "",
                               text + parts.host);
    endpoint->display = arena_strdup(&endpoint->arena, display);
    free(display);

    const char *at = text + parts.host;
    size_t len = strcspn(at, "/?");
    bool ok = parse_address(endpoint, at, len, err);
    if (*(at += len) == '/') {
        len = strcspn(++at, "?");
        endpoint->db = url_decode(endpoint, at, len - (len && at[len - 1] == '/'));
        at += len;
    }
    if (endpoint->db && endpoint->driver->path_property) {
        endpoint_add_property(endpoint, endpoint->driver->path_property, endpoint->db);
        endpoint->db = NULL;
    }
    for (; ok && *at; at += len) {
        len = strcspn(++at, "&");
        ok = !len || parse_parameter(endpoint, at, len, err);
    }
    heed_authority(endpoint, strcasestr(text + parts.host, "ssl-mode=") != NULL);
    if (ok && !endpoint->host && !endpoint->socket)
        ok = error_set(err, ERROR_USAGE, "it names neither a host nor a socket");
    if (ok && (endpoint->tenant || endpoint->cluster) &&
        strcmp(endpoint->driver->name, "oceanbase") != 0)
        ok = error_set(err, ERROR_USAGE, "only oceanbase:// has a tenant and a cluster");
    ok = ok && (!endpoint->driver->read_path || endpoint->driver->read_path(endpoint, err));
    return ok || error_wrap(err, "the %s's URL", endpoint->role);
}
