#include "kafka/client.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"

#include <ctype.h>
#include <stdio.h>

enum {
    USUAL_PORT = 9092,
    FIRST_WAIT_MS = 250,
};

static bool is_listed(const char *key, const char *const *list)
{
    while (*list && strcmp(*list, key) != 0)
        list++;
    return *list != NULL;
}

/* Those that the library does not get. */
static bool is_ours(const char *key)
{
    static const char *const keys[] = {"config",   "topic",       "ddl-topic", "partitions",
                                       "replicas", "delivery",    "topics",    "decimals",
                                       "prefix",   "lost-topics", NULL};
    static const char for_new_topics[] = "new-topic.";
    return is_listed(key, keys) || strncmp(key, for_new_topics, strlen(for_new_topics)) == 0;
}

bool client_takes_property(const char *key)
{
    /* A URL is shown and stored. */
    static const char *const secrets[] = {"password", "passphrase", "secret",
                                          "key.pem",  "jaas",       "oauthbearer.config"};
    static const char *const undotted[] = {"acks", "debug", "retries", NULL};
    if (is_ours(key))
        return true;
    for (size_t i = 0; i < COUNT_OF(secrets); i++) {
        if (strstr(key, secrets[i]))
            return false;
    }
    return strchr(key, '.') || is_listed(key, undotted);
}

const char *client_prefix(const struct endpoint *endpoint)
{
    const char *prefix = endpoint_property(endpoint, "prefix");
    return prefix ? prefix : endpoint->db ? endpoint->db : "dbweir";
}

static bool set(rd_kafka_conf_t *conf, const char *key, const char *value, struct error *err)
{
    char problem[256];
    if (!value || rd_kafka_conf_set(conf, key, value, problem, sizeof problem) == RD_KAFKA_CONF_OK)
        return true;
    error_format(err, ERROR_USAGE, "Kafka's client refuses the property %s: %s", key, problem);
    return error_hint(err, "the properties are those of librdkafka, not of Kafka's Java client");
}

static bool set_all(rd_kafka_conf_t *conf, const struct property *list, struct error *err)
{
    bool ok = true;
    for (; ok && list && list->key; list++)
        ok = set(conf, list->key, list->value, err);
    return ok;
}

static char *trim(char *text)
{
    text += strspn(text, " \t");
    for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);)
        *--end = '\0';
    return text;
}

/* A line is never echoed, since it may hold a password. */
static bool set_from_file(rd_kafka_conf_t *conf, const char *path, struct error *err)
{
    struct buf text = {0};
    bool ok = file_read_whole(path, MIB, &text, err);
    size_t number = 0;
    for (char *rest = (char *)buf_text(&text), *line; ok && (line = strsep(&rest, "\n"));) {
        number++;
        line = trim(line);
        if (!*line || *line == '#')
            continue;
        char *key = strsep(&line, "=");
        key = trim(key);
        bool is_key = line && !key[strspn(key, "abcdefghijklmnopqrstuvwxyz0123456789._")];
        ok = (is_key ? set(conf, key, trim(line), err)
                     : error_set(err, ERROR_USAGE, "it is not KEY=VALUE")) ||
             error_wrap(err, "%s, line %zu", path, number);
    }
    buf_free(&text);
    if (!ok)
        err->kind = ERROR_USAGE;
    return ok;
}

/* Kafka cannot offer TLS on a plain port, so `prefer` means none. */
static bool set_address(rd_kafka_conf_t *conf, const struct endpoint *endpoint, struct error *err)
{
    if (!endpoint->host)
        return error_set(err, ERROR_USAGE, "%s names no broker", endpoint->display);
    bool tls = endpoint->tls >= TLS_REQUIRE, sasl = endpoint->user != NULL;
    char *address = mem_printf(strchr(endpoint->host, ':') ? "[%s]:%u" : "%s:%u", endpoint->host,
                               endpoint->port ? endpoint->port : USUAL_PORT);
    const char *with_sasl = tls ? "sasl_ssl" : "sasl_plaintext", *without = tls ? "ssl" : NULL;
    const struct property list[] = {
        {"bootstrap.servers", address},
        {"client.id", "dbweir"},
        {"allow.auto.create.topics", "false"},
        {"socket.keepalive.enable", "true"},
        {"socket.nagle.disable", "true"},
        {"reconnect.backoff.max.ms", "1000"},
        {"security.protocol", sasl ? with_sasl : without},
        {"sasl.mechanism", sasl ? "PLAIN" : NULL},
        {"sasl.username", endpoint->user},
        {"sasl.password", endpoint->password},
        {"ssl.ca.location", endpoint->tls_ca},
        {"ssl.certificate.location", endpoint->tls_cert},
        {"ssl.key.location", endpoint->tls_key},
        {"enable.ssl.certificate.verification", endpoint->tls == TLS_REQUIRE ? "false" : NULL},
        {"ssl.endpoint.identification.algorithm",
         endpoint->tls == TLS_REQUIRE || endpoint->tls == TLS_VERIFY_CA ? "none" : "https"},
        {0},
    };
    bool ok = set_all(conf, list, err);
    free(address);
    return ok;
}

/* The library's own settings come after the URL's ssl-mode, and must not take from it. */
static bool check_tls(const rd_kafka_conf_t *conf, const struct endpoint *endpoint,
                      struct error *err)
{
    static const struct {
        enum tls_mode from;
        const char *key, *needed;
    } rules[] = {
        {TLS_REQUIRE, "security.protocol", "ssl"},
        {TLS_VERIFY_CA, "enable.ssl.certificate.verification", "true"},
        {TLS_VERIFY_FULL, "ssl.endpoint.identification.algorithm", "https"},
    };
    for (size_t i = 0; i < COUNT_OF(rules) && endpoint->tls >= rules[i].from; i++) {
        char value[32] = "";
        rd_kafka_conf_get(conf, rules[i].key, value, &(size_t){sizeof value});
        if (strstr(value, rules[i].needed))
            continue;
        error_format(err, ERROR_USAGE, "the property %s=%s would undo the %s's ssl-mode",
                     rules[i].key, value, endpoint->role);
        return error_hint(err, "leave out one of the two");
    }
    return true;
}

static bool configure(rd_kafka_conf_t *conf, const struct endpoint *endpoint,
                      const struct client_setup *setup, struct error *err)
{
    const char *file = endpoint_property(endpoint, "config");
    bool ok = set_address(conf, endpoint, err) && set_all(conf, setup->defaults, err) &&
              (!file || set_from_file(conf, file, err));
    for (size_t i = 0; ok && i < endpoint->property_count; i++) {
        const struct property *property = &endpoint->properties[i];
        if (!is_ours(property->key) && client_takes_property(property->key))
            ok = set(conf, property->key, property->value, err);
    }
    /* Without idempotence, a repeated request could overtake the next. */
    char idempotence[8] = "";
    rd_kafka_conf_get(conf, "enable.idempotence", idempotence, &(size_t){sizeof idempotence});
    bool is_serial = setup->type == RD_KAFKA_PRODUCER && strcmp(idempotence, "true") != 0;
    return ok && check_tls(conf, endpoint, err) && set_all(conf, setup->fixed, err) &&
           set(conf, "max.in.flight", is_serial ? "1" : NULL, err);
}

static void on_error(rd_kafka_t *handle, int code, const char *reason, void *opaque)
{
    (void)handle;
    struct client *client = opaque;
    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
        client->all_down = true;
        return;
    }
    client->trouble = code;
    snprintf(client->detail, sizeof client->detail, "%s", reason);
}

/* Failures reach us as errors, so only what `debug` asks for is passed on. */
static void on_log(const rd_kafka_t *handle, int level, const char *facility, const char *text)
{
    enum {
        SYSLOG_DEBUG = 7
    };
    if (level == SYSLOG_DEBUG)
        log_info("%s %s: %s", rd_kafka_name(handle), facility, text);
}

static bool is_refusal(rd_kafka_resp_err_t code)
{
    return code == RD_KAFKA_RESP_ERR__AUTHENTICATION || code == RD_KAFKA_RESP_ERR__SSL;
}

static bool reach(struct client *client, struct error *err)
{
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    for (int wait_ms = FIRST_WAIT_MS; wait_ms < CLIENT_PATIENCE_MS; wait_ms *= 2) {
        const struct rd_kafka_metadata *metadata;
        code = rd_kafka_metadata(client->handle, false, NULL, &metadata, wait_ms);
        rd_kafka_poll(client->handle, 0);
        if (!code) {
            rd_kafka_metadata_destroy(metadata);
            client->trouble = RD_KAFKA_RESP_ERR_NO_ERROR;
            client->all_down = false;
            return true;
        }
        if (!stop_check(err))
            return false;
        if (client->all_down || is_refusal(client->trouble))
            break;
    }
    return client_fail(client, is_refusal(client->trouble) ? client->trouble : code, err,
                       "connect");
}

bool client_open(struct client *client, const struct endpoint *endpoint, struct client_setup setup,
                 struct error *err)
{
    rd_kafka_conf_t *conf = setup.conf ? setup.conf : rd_kafka_conf_new();
    char problem[512];
    client->endpoint = endpoint;
    rd_kafka_conf_set_opaque(conf, client);
    rd_kafka_conf_set_error_cb(conf, on_error);
    rd_kafka_conf_set_log_cb(conf, on_log);
    bool ok = configure(conf, endpoint, &setup, err);
    client->handle = ok ? rd_kafka_new(setup.type, conf, problem, sizeof problem) : NULL;
    if (client->handle)
        return reach(client, err);
    rd_kafka_conf_destroy(conf);
    return ok && error_set(err, ERROR_USAGE, "%s: %s", endpoint->display, problem);
}

void client_close(struct client *client)
{
    if (client->handle)
        rd_kafka_destroy_flags(client->handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    client->handle = NULL;
}

static enum error_kind kind_of(rd_kafka_resp_err_t code, const char **hint)
{
    switch (code) {
    case RD_KAFKA_RESP_ERR__AUTHENTICATION:
    case RD_KAFKA_RESP_ERR_SASL_AUTHENTICATION_FAILED:
        *hint = "check the account in the URL, its password, and sasl.mechanism";
        return ERROR_CONFIG;
    case RD_KAFKA_RESP_ERR__SSL:
        *hint = "check ssl-mode and ssl-ca, and that the port is one with TLS";
        return ERROR_CONFIG;
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE:
        *hint = "where the cluster allows no transactions, use --delivery at-least-once";
        return ERROR_CONFIG;
    case RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT:
        *hint = "add transaction.timeout.ms to the URL, within the brokers' "
                "transaction.max.timeout.ms";
        return ERROR_CONFIG;
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
        *hint = "docs/kafka.md lists the rights that the account needs";
        return ERROR_CONFIG;
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
        *hint = "raise the topic's max.message.bytes, add message.max.bytes with the same value "
                "to the URL, and run the same command again; nothing has been skipped";
        return ERROR_CONFIG;
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
        *hint = "a compacted topic takes no message without a key";
        return ERROR_CONFIG;
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
    case RD_KAFKA_RESP_ERR_INVALID_PARTITIONS:
    case RD_KAFKA_RESP_ERR_INVALID_REPLICATION_FACTOR:
    case RD_KAFKA_RESP_ERR_INVALID_CONFIG:
    case RD_KAFKA_RESP_ERR_INVALID_SESSION_TIMEOUT:
    case RD_KAFKA_RESP_ERR_INCONSISTENT_GROUP_PROTOCOL:
    case RD_KAFKA_RESP_ERR_POLICY_VIOLATION:
    case RD_KAFKA_RESP_ERR__INVALID_ARG:
    case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
        return ERROR_CONFIG;
    case RD_KAFKA_RESP_ERR__FENCED:
    case RD_KAFKA_RESP_ERR_PRODUCER_FENCED:
        *hint = "another process has taken the job over, or a transaction outlasted "
                "transaction.timeout.ms; run each job in one place at a time";
        return ERROR_FENCED;
    case RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE:
    case RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET:
        *hint = "the topic has dropped changes that are still needed, or was made anew; copy the "
                "rows again, and raise its retention.ms";
        return ERROR_PURGED;
    case RD_KAFKA_RESP_ERR__BAD_MSG:
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
        return ERROR_CORRUPT;
    default:
        return ERROR_TRANSIENT;
    }
}

bool client_fail(struct client *client, rd_kafka_resp_err_t code, struct error *err,
                 const char *format, ...)
{
    char what[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(what, sizeof what, format, args);
    va_end(args);
    rd_kafka_poll(client->handle, 0);
    char fatal[256];
    if (code == RD_KAFKA_RESP_ERR__FATAL)
        code = rd_kafka_fatal_error(client->handle, fatal, sizeof fatal);
    const char *hint = NULL;
    enum error_kind kind = kind_of(code, &hint);
    bool has_detail = client->trouble && (kind == ERROR_TRANSIENT || code == client->trouble);
    error_format(err, kind, "%s: %s: %s", client->endpoint->display, what,
                 has_detail ? client->detail : rd_kafka_err2str(code));
    return hint && error_hint(err, "%s", hint);
}

const char *client_setting(const struct client *client, const char *key, struct arena *arena)
{
    char value[512] = "";
    rd_kafka_conf_get(rd_kafka_conf(client->handle), key, value, &(size_t){sizeof value});
    return arena_strdup(arena, value);
}
