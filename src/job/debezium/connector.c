#include "job/debezium/connector.h"

#include "base/log.h"
#include "format/keyed/keyed.h"
#include "job/debezium/lists.h"
#include "job/debezium/properties.h"
#include "job/file/draft.h"
#include "mysql/takeover/offset.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>

static const char mysql_class[] = "io.debezium.connector.mysql.MySqlConnector";

struct connector {
    struct job_draft *draft;
    struct arena *arena;
    struct setting_list keys;
    struct buf text;
    struct error *err;
};

static void add_members(const struct json_node *object, struct setting_list *list,
                        struct arena *arena)
{
    for (const struct json_node *member = object ? object->first : NULL; member;
         member = member->next) {
        if (member->name && member->kind != JSON_NODE_NULL)
            *ARENA_PUSH(arena, list->items, list->count) =
                (struct setting){member->name, member->text, member->offset};
    }
}

static void add_as(const char *key, const struct json_node *node, struct setting_list *list,
                   struct arena *arena)
{
    if (node && node->text)
        *ARENA_PUSH(arena, list->items, list->count) =
            (struct setting){key, node->text, node->offset};
}

/* As Kafka Connect takes it, with or without "config"; as Strimzi does; or as properties. */
static void read_keys(const struct job_text *file, struct setting_list *list, struct arena *arena)
{
    const struct json_node *root = file->root, *spec = json_member(root, "spec");
    if (json_member(spec, "class")) {
        add_as("name", json_member(json_member(root, "metadata"), "name"), list, arena);
        add_as("connector.class", json_member(spec, "class"), list, arena);
        add_members(json_member(spec, "config"), list, arena);
    } else if (json_member(root, "config")) {
        add_as("name", json_member(root, "name"), list, arena);
        add_members(json_member(root, "config"), list, arena);
    } else if (json_member(root, "connector.class")) {
        add_members(root, list, arena);
    } else {
        properties_read(file->text, list, arena);
    }
}

static bool recognises(const struct job_text *file)
{
    struct arena arena = {0};
    struct setting_list keys = {0};
    read_keys(file, &keys, &arena);
    bool found = setting_take(&keys, "connector.class") != NULL;
    arena_free(&arena);
    return found;
}

/* Kafka Connect's ${env:NAME}, and ${file:PATH:KEY} for a key in a file of properties. */
static bool resolve(struct connector *self, struct setting *setting)
{
    static const char stem[] = "${file:";
    const char *value = setting->value, *colon = value ? strrchr(value, ':') : NULL;
    if (!value)
        return error_set(self->err, ERROR_USAGE, "%s must be a single value", setting->key);
    bool in_file = strncmp(value, stem, strlen(stem)) == 0 && colon >= value + strlen(stem) &&
                   strchr(colon, '}') == value + strlen(value) - 1;
    if (!in_file && !strstr(value, "${env:") && !strstr(value, stem)) {
        const char *start = strstr(value, "${");
        return !start || start[2 + strcspn(start + 2, ":}")] != ':' ||
               error_set(
                   self->err, ERROR_USAGE,
                   "%s needs a provider, and dbweir has only ${env:NAME} and ${file:PATH:KEY}",
                   setting->key);
    }
    const char *path = in_file ? arena_copy(self->arena, value + strlen(stem),
                                            (size_t)(colon - value) - strlen(stem))
                               : NULL;
    if (path ? !draft_read_file(self->draft, path, &self->text, self->err)
             : !draft_expand(self->draft, value, &self->text, self->err))
        return false;
    setting->value = keyed_keep(self->arena, &self->text);
    if (!path)
        return true;
    struct setting_list held = {0};
    const char *key = arena_copy(self->arena, colon + 1, strlen(colon) - 2);
    properties_read(setting->value, &held, self->arena);
    setting->value = setting_take(&held, key);
    return setting->value || error_set(self->err, ERROR_USAGE, "%s has no key %s", path, key);
}

/* An empty value counts as none. */
static const char *take(struct connector *self, const char *key, const char *otherwise)
{
    const char *value = setting_take(&self->keys, key);
    return value && *value ? value : otherwise;
}

static bool is_given(const struct connector *self, enum option_id id)
{
    return self->draft->given->values[id].count > 0;
}

static bool add(struct connector *self, enum option_id id, const char *value)
{
    return !value || draft_add(self->draft, id, value, self->keys.last->offset, self->err);
}

static bool blame(const struct connector *self)
{
    return draft_blame(self->draft, self->keys.last->offset, self->err);
}

static void put_escaped(struct buf *url, const char *before, const char *text)
{
    for (buf_str(url, before); *text; text++)
        buf_printf(url, isalnum((uint8_t)*text) || strchr("-._", *text) ? "%c" : "%%%02X",
                   (uint8_t)*text);
}

static bool add_source(struct connector *self)
{
    static const char *const modes[] = {"prefer", "disable", "require", "verify-ca", "verify-full"};
    unsigned mode = 0;
    if (!setting_take_choice(&self->keys, "database.ssl.mode",
                             "preferred|disabled|required|verify_ca|verify_identity", &mode,
                             self->err))
        return blame(self);
    if (!add(self, OPTION_SERVER_ID, take(self, "database.server.id", NULL)))
        return false;
    struct buf *url = &self->text;
    const char *password = take(self, "database.password", NULL);
    put_escaped(url, "mysql://", take(self, "database.user", ""));
    put_escaped(url, password ? ":" : "", password ? password : "");
    const char *port = take(self, "database.port", "3306"),
               *host = take(self, "database.hostname", NULL);
    bool is_ipv6 = host && strchr(host, ':');
    put_escaped(url, is_ipv6 ? "@[" : "@", host ? host : "");
    put_escaped(url, is_ipv6 ? "]:" : ":", port);
    put_escaped(url, mode ? "?ssl-mode=" : "", mode ? modes[mode] : "");
    const char *text = keyed_keep(self->arena, url);
    return add(self, OPTION_SOURCE, host ? text : NULL);
}

/* The cluster of the schema history is the best guess, unless it takes a login. */
static bool add_target(struct connector *self, const char *prefix)
{
    static const char stem[] = "topic.creation.default.";
    const char *brokers = take(self, "schema.history.internal.kafka.bootstrap.servers", "");
    const char *protocol =
        take(self, "schema.history.internal.producer.security.protocol", "PLAINTEXT");
    const char *given = settings_text(self->draft->given, OPTION_TARGET);
    struct buf *url = &self->text;
    brokers = strstr(brokers, "://") ? strstr(brokers, "://") + 3 : brokers;
    buf_printf(url, "kafka://%.*s", (int)strcspn(brokers, ", "), brokers);
    put_escaped(url, "/", prefix);
    size_t bare_len = url->len;
    if (strchr(brokers, ','))
        put_escaped(url, "?bootstrap.servers=", brokers);
    for (struct setting *key = self->keys.items; key < self->keys.items + self->keys.count; key++) {
        if (strncmp(key->key, stem, strlen(stem)) != 0)
            continue;
        const char *name = key->key + strlen(stem);
        bool is_count = strcmp(name, "partitions") == 0,
             is_factor = strcmp(name, "replication.factor") == 0;
        key->taken = !given;
        if (strcmp(key->value, "-1") == 0 && (is_count || is_factor))
            continue;
        buf_str(url, url->len > bare_len ? "&" : "?");
        put_escaped(url, is_count || is_factor ? "" : "new-topic.", is_factor ? "replicas" : name);
        put_escaped(url, "=", key->value);
    }
    const char *text = keyed_keep(self->arena, url);
    return given || !*brokers || strcmp(protocol, "PLAINTEXT") != 0 ||
           add(self, OPTION_TARGET, text);
}

static bool add_tables(struct connector *self)
{
    static const struct {
        const char *key;
        unsigned use;
    } lists[] = {{"table.include.list"},
                 {"database.include.list", LIST_OF_DATABASES},
                 {"table.exclude.list", LIST_EXCLUDES},
                 {"database.exclude.list", LIST_OF_DATABASES | LIST_EXCLUDES}};
    bool includes = false;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        const char *list = setting_take(&self->keys, lists[i].key);
        bool excludes = lists[i].use & LIST_EXCLUDES;
        if (!list)
            continue;
        self->keys.items[self->keys.last - self->keys.items].taken =
            false; /* The format needs it too. */
        lists_put_patterns(&self->text, includes && !excludes ? "" : list, lists[i].use);
        const char *patterns = keyed_keep(self->arena, &self->text);
        includes |= *patterns != '\0';
        if (*patterns && !add(self, excludes ? OPTION_EXCLUDE : OPTION_TABLES, patterns))
            return false;
    }
    return true;
}

/* A file that cannot be read may hold an offset, and to start elsewhere would leave a gap. */
static bool find_own_offset(struct connector *self, const char *path, const char **from)
{
    if (!draft_read_file(self->draft, path, &self->text, self->err)) {
        if (self->err->code != ENOENT)
            return blame(self);
        log_warn("there is no %s, so the connector is taken to have no offset; --from "
                 "debezium:FILE gives one",
                 path);
    }
    if (self->text.len)
        *from = arena_printf(self->arena, "debezium:%s", path);
    self->text.len = 0;
    return true;
}

/* Debezium carries on from its offset if it has one, and only otherwise minds its snapshot.mode. */
static bool add_start(struct connector *self)
{
    enum {
        MODE_INITIAL_ONLY = 2,
        MODE_NEVER,
    };
    unsigned mode = 0;
    if (!setting_take_choice(&self->keys, "snapshot.mode",
                             "initial|when_needed|initial_only|never|no_data|schema_only|recovery|"
                             "schema_only_recovery",
                             &mode, self->err))
        return blame(self);
    const char *from = settings_text(self->draft->given, OPTION_FROM), *own = NULL;
    const char *offsets = take(self, "offset.storage.file.filename", NULL);
    if (!from && offsets && !find_own_offset(self, offsets, &own))
        return false;
    if (!from && !own && mode >= MODE_NEVER)
        own = mode == MODE_NEVER ? "earliest" : "now";
    from = from ? from : own;
    draft_set_command(self->draft, from                        ? COMMAND_SYNC
                                   : mode == MODE_INITIAL_ONLY ? COMMAND_COPY
                                                               : COMMAND_MIGRATE);
    const char *file = take(self, "schema.history.internal.file.filename", NULL);
    const char *topic = take(self, "schema.history.internal.kafka.topic", NULL);
    const char *history = file || !topic ? file : arena_printf(self->arena, "topic:%s", topic);
    return add(self, OPTION_FROM, own) &&
           add(self, OPTION_DEFINE, offset_path(from) ? history : NULL);
}

/* How Debezium itself runs, which no consumer can see. */
static bool has_no_effect(const struct connector *self, const char *key)
{
    static const char *const patterns[] = {"tasks.max",
                                           "errors.*",
                                           "max.batch.size",
                                           "max.queue.size*",
                                           "poll.interval.ms",
                                           "connect.*",
                                           "offset.*",
                                           "schema.history.internal*",
                                           "snapshot.lock*",
                                           "snapshot.fetch.size",
                                           "snapshot.max.threads",
                                           "snapshot.delay.ms",
                                           "snapshot.tables.order.by.row.count",
                                           "streaming.delay.ms",
                                           "min.row.count.to.stream.results",
                                           "binlog.buffer.size",
                                           "event.*.failure.handling.mode",
                                           "inconsistent.schema.handling.mode",
                                           "retriable.*",
                                           "database.allowPublicKeyRetrieval",
                                           "database.connectionTimeZone",
                                           "database.serverTimezone",
                                           "database.query.timeout.ms",
                                           "exactly.once.support",
                                           "transaction.boundary*",
                                           "read.only",
                                           "signal.*",
                                           "incremental.snapshot.*",
                                           "notification.*",
                                           "custom.metric.tags",
                                           "topic.cache.size",
                                           "topic.creation.enable",
                                           "topic.creation.default.*",
                                           "config.*",
                                           "producer.override.*"};
    if (strstr(key, "partitioner") || strstr(key, "interceptor"))
        return false;
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        if (fnmatch(patterns[i], key, 0) == 0)
            return true;
    }
    return is_given(self, OPTION_SOURCE) && fnmatch("database.ssl.*", key, 0) == 0;
}

/* All that is left decides what the messages are, or else is refused. */
static bool add_format(struct connector *self)
{
    struct setting_list own = {0};
    for (struct setting *key = self->keys.items; key < self->keys.items + self->keys.count; key++) {
        if (!key->taken && has_no_effect(self, key->key))
            member_json(&self->text, self->text.len ? ", " : "", key->key);
        else if (!key->taken)
            *ARENA_PUSH(self->arena, own.items, own.count) = *key;
    }
    const char *unused = keyed_keep(self->arena, &self->text);
    struct debezium_settings settings = {0};
    bool ok = debezium_settings_read(&settings, &own, self->err), beats = settings.heartbeat_ms > 0;
    debezium_settings_free(&settings);
    if (!ok && strncmp(own.last->key, "database.ssl.", strlen("database.ssl.")) == 0)
        error_advise(self->err,
                     "it reads no Java key store: give --source with ssl-ca, ssl-cert and ssl-key");
    if (!ok)
        return draft_blame(self->draft, own.last->offset, self->err);
    if (*unused && !is_given(self, OPTION_QUIET))
        log_info("these keys of the connector do not change its messages, and are not used: %s",
                 unused);
    ok = add(self, OPTION_FORMAT, "debezium") && add(self, OPTION_MESSAGES, "debezium") &&
         add(self, OPTION_HEARTBEATS, beats ? "" : NULL) &&

         add(self, OPTION_FORMAT_OPTION, "replace.null.with.default=true") &&
         add(self, OPTION_FORMAT_OPTION, "enable.time.adjuster=true");
    for (size_t i = 0; ok && i < own.count; i++)
        ok = draft_add(self->draft, OPTION_FORMAT_OPTION,
                       arena_printf(self->arena, "%s=%s", own.items[i].key, own.items[i].value),
                       own.items[i].offset, self->err);
    return ok;
}

static bool translate_keys(struct connector *self)
{
    for (struct setting *key = self->keys.items; key < self->keys.items + self->keys.count; key++) {
        if (!has_no_effect(self, key->key) || !key->value ||
            strstr(key->key, "history.internal.kafka")) {
            if (!resolve(self, key))
                return draft_blame(self->draft, key->offset, self->err);
        }
    }
    if (strcmp(take(self, "connector.class", ""), mysql_class) != 0) {
        setting_refuse(&self->keys,
                       "the one connector that it replaces is Debezium's MySqlConnector",
                       self->err);
        return blame(self);
    }
    const char *prefix = take(self, "topic.prefix", NULL);
    if (!prefix) {
        error_format(self->err, ERROR_USAGE, "the connector has no topic.prefix");
        error_advise(self->err, "before Debezium 2 that was database.server.name");
        return blame(self);
    }
    return add(self, OPTION_FORMAT_OPTION, arena_printf(self->arena, "topic.prefix=%s", prefix)) &&
           add(self, OPTION_NAME, take(self, "name", prefix)) && add_source(self) &&
           add_target(self, prefix) && add_tables(self) && add_start(self) && add_format(self);
}

static bool translate(const struct job_text *file, struct job_draft *draft, struct error *err)
{
    struct connector self = {draft, &draft->arena, .err = err};
    read_keys(file, &self.keys, self.arena);
    bool ok = translate_keys(&self);
    buf_free(&self.text);
    return ok;
}

const struct foreign_reader foreign_debezium = {recognises, translate};
