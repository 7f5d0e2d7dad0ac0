#include "oracle/server/settings.h"

#include "base/number.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

enum {
    USUAL_PORT = 1521
};

const struct oracle_setting oracle_settings[ORACLE_NUMBER_COUNT] = {
    [ORACLE_FETCH_SIZE] = {"fetch-size", "fetchSize", 1000, 1, INT32_MAX},
    [ORACLE_QUERY_TIMEOUT] = {"query-timeout", "queryTimeout", 300, 0, INT32_MAX},
    [ORACLE_IO_THREADS] = {"io-threads", "ioThreads", 1, 1, ORACLE_MOST_IO_THREADS},
    [ORACLE_MAX_LOG_FILE_SIZE] = {"max-log-file-size", "maxLogFileSize", 5 * GIB, 1, INT64_MAX},
    [ORACLE_CACHE_TRANSACTIONS] = {"transaction-cache-num-size", "transactionCacheNumSize", 1000, 1,
                                   INT64_MAX},
    [ORACLE_CACHE_MINUTES] = {"transaction-expire-time", "transactionExpireTime", 20, 0, INT32_MAX},
    [ORACLE_CACHE_ROWS] = {"transaction-event-size", "transactionEventSize", 5000, 1, INT64_MAX},
    [ORACLE_RETRY_TIMES] = {"retry-times", "retryTimes", 3, 0, 1000},
};

bool oracle_takes_property(const char *key)
{
    static const char *const texts[] = {"service", "sid", "tns", "tns-admin", "pdb", "driver"};
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        found |= strcmp(key, texts[i]) == 0;
    for (size_t i = 0; i < ORACLE_NUMBER_COUNT; i++)
        found |= strcmp(key, oracle_settings[i].name) == 0 ||
                 strcmp(key, oracle_settings[i].other_name) == 0;
    return found;
}

bool oracle_read_number(const struct oracle_setting *setting, const char *text, uint64_t *number,
                        struct error *err)
{
    return (number_parse_u64(text, strlen(text), number) && *number >= setting->least &&
            *number <= setting->most) ||
           error_set(err, ERROR_USAGE,
                     "%s (%s) is %.40s, and not a whole number from %" PRIu64 " to %" PRIu64,
                     setting->name, setting->other_name, text, setting->least, setting->most);
}

bool oracle_read_numbers(const struct endpoint *endpoint, uint64_t numbers[ORACLE_NUMBER_COUNT],
                         struct error *err)
{
    for (size_t i = 0; i < ORACLE_NUMBER_COUNT; i++) {
        const struct oracle_setting *setting = &oracle_settings[i];
        const char *text = endpoint_property(endpoint, setting->name);
        text = text ? text : endpoint_property(endpoint, setting->other_name);
        numbers[i] = setting->usual;
        if (text && !oracle_read_number(setting, text, &numbers[i], err))
            return false;
    }
    return true;
}

static void put_setting(struct buf *out, const char *key, const char *value)
{
    bool is_plain = !strpbrk(value, ";{}") && *value != ' ';
    buf_printf(out, "%s=%s", key, is_plain ? "" : "{");
    for (; *value; value++) {
        buf_str(out, *value == '}' ? "}" : "");
        buf_char(out, *value);
    }
    buf_str(out, is_plain ? ";" : "};");
}

static bool is_word(const char *text)
{
    return !strpbrk(text, "()=;{} \t\r\n'\"");
}

static bool put_descriptor(struct buf *out, const struct endpoint *endpoint, struct error *err)
{
    const char *sid = endpoint_property(endpoint, "sid");
    const char *name = sid ? sid : endpoint_property(endpoint, "service");
    if (!name || !endpoint->host || !is_word(name) || !is_word(endpoint->host)) {
        error_format(err, ERROR_USAGE, "it needs a host and the name of a service");
        return error_hint(err, "write oracle://user:password@host:port/service, or ?sid=SID");
    }
    buf_printf(out,
               "(DESCRIPTION=(CONNECT_TIMEOUT=30)(ENABLE=BROKEN)(ADDRESS=(PROTOCOL=%s)(HOST=%s)"
               "(PORT=%u))(CONNECT_DATA=(%s=%s))%s)",
               endpoint->tls >= TLS_REQUIRE ? "TCPS" : "TCP", endpoint->host,
               endpoint->port ? endpoint->port : USUAL_PORT, sid ? "SID" : "SERVICE_NAME", name,
               endpoint->tls == TLS_VERIFY_FULL ? "(SECURITY=(SSL_SERVER_DN_MATCH=YES))" : "");
    return true;
}

bool oracle_put_connection(struct buf *out, const struct endpoint *endpoint, const char *driver,
                           struct error *err)
{
    if (endpoint->tls_ca || endpoint->tls_cert || endpoint->tls_key) {
        error_format(err, ERROR_USAGE, "Oracle's client takes certificates only from a wallet");
        return error_hint(err, "name the wallet in sqlnet.ora, and its folder with ?tns-admin=DIR");
    }
    if (!endpoint->user || !endpoint->password) {
        error_format(err, ERROR_USAGE, "it needs an account and its password");
        return error_hint(err, "put them in the URL, or the password in DBWEIR_SOURCE_PASSWORD");
    }
    const char *tns = endpoint_property(endpoint, "tns");
    if (tns && endpoint->tls >= TLS_REQUIRE) {
        error_format(err, ERROR_USAGE, "ssl-mode cannot be imposed on an alias or a descriptor");
        return error_hint(err, "ask for TCPS and SSL_SERVER_DN_MATCH in that, or in sqlnet.ora, "
                               "and leave ssl-mode out");
    }
    struct buf address = {0};
    bool ok = tns || put_descriptor(&address, endpoint, err);
    put_setting(out, "Driver", driver);
    put_setting(out, "DBQ", tns ? tns : buf_text(&address));
    put_setting(out, "UID", endpoint->user);
    put_setting(out, "PWD", endpoint->password);
    /* No silent failover, which would lose LogMiner's state and the session's settings. */
    buf_str(out, "QTO=T;FBS=1048576;LOB=T;APA=T;FEN=F");
    buf_free(&address);
    return ok;
}

/* JDBC */

void oracle_put_escaped(struct buf *out, const char *text, size_t len)
{
    for (size_t i = 0; i < len; i++) {
        if (isalnum((unsigned char)text[i]) || (text[i] && strchr("-_.~$()=", text[i])))
            buf_char(out, text[i]);
        else
            buf_printf(out, "%%%02X", (uint8_t)text[i]);
    }
}

/* user/password, where the password may be in quotes. */
static void put_account(struct buf *out, const char *text, size_t len)
{
    size_t user_len = size_min(strcspn(text, "/"), len);
    oracle_put_escaped(out, text, user_len);
    if (user_len + 1 < len) {
        size_t quote = len - user_len > 2 && text[user_len + 1] == '"' && text[len - 1] == '"';
        buf_char(out, ':');
        oracle_put_escaped(out, text + user_len + 1 + quote, len - user_len - 1 - 2 * quote);
    }
    buf_str(out, len ? "@" : "");
}

/* Gives what comes before the next parameter. */
static char put_address(struct buf *out, const char *text, size_t len)
{
    bool is_secure = strncasecmp(text, "tcps://", 7) == 0;
    const char *slashes = *text == '(' ? NULL : memmem(text, len, "//", 2), *end = text + len;
    const char *host = slashes ? slashes + 2 : text;
    const char *after = *host == '[' ? host + strcspn(host, "]") : host;
    const char *colon = after < end ? memchr(after, ':', (size_t)(end - after)) : NULL;
    const char *slash = memchr(host, '/', (size_t)(end - host));
    const char *sid = colon && !slash ? memchr(colon + 1, ':', (size_t)(end - colon - 1)) : NULL;
    /* A descriptor, an alias, or several hosts: the client reads those itself. */
    if (*text == '(' || (!slash && !sid) || memchr(host, ',', (size_t)(end - host)) ||
        (slash && memchr(slash, ':', (size_t)(end - slash)))) {
        buf_str(out, "tns?tns=");
        oracle_put_escaped(out, text, len);
        return '&';
    }
    buf_add(out, host, (size_t)((sid ? sid : end) - host));
    if (sid) {
        buf_str(out, "?sid=");
        oracle_put_escaped(out, sid + 1, (size_t)(end - sid - 1));
    }
    if (is_secure)
        buf_str(out, sid ? "&ssl-mode=verify-ca" : "?ssl-mode=verify-ca");
    return sid || is_secure ? '&' : '?';
}

char *oracle_url_from_jdbc(const char *text)
{
    static const char scheme[] = "jdbc:oracle:", folder[] = "TNS_ADMIN";
    if (strncasecmp(text, scheme, strlen(scheme)) != 0)
        return NULL;
    const char *account = strchr(text + strlen(scheme), ':');
    const char *at = account ? strrchr(++account, '@') : NULL;
    struct buf out = {0};
    buf_str(&out, "oracle://");
    if (!at)
        return buf_take(&out);
    put_account(&out, account, (size_t)(at - account));
    at += 1 + strspn(at + 1, " ");
    size_t len = strcspn(at, "?");
    char before = put_address(&out, at, len);
    for (at += len; *at; at += len, before = '&') {
        len = strcspn(++at, "&");
        size_t skipped = strncasecmp(at, folder, strlen(folder)) == 0 ? strlen(folder) : 0;
        buf_printf(&out, "%c%s%.*s", before, skipped ? "tns-admin" : "", (int)(len - skipped),
                   at + skipped);
    }
    return buf_take(&out);
}
