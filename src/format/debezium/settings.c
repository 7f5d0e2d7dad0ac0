#include "format/debezium/settings.h"

#include "base/number.h"
#include "format/keyed/keyed.h"

#include <strings.h>

const char *setting_take(struct setting_list *list, const char *key)
{
    const char *value = NULL;
    for (struct setting *item = list->items; item < list->items + list->count; item++) {
        if (strcmp(item->key, key) == 0) {
            item->taken = true;
            list->last = item;
            value = item->value;
        }
    }
    return value;
}

bool setting_take_switch(struct setting_list *list, const char *key, bool *on, struct error *err)
{
    const char *value = setting_take(list, key);
    return !value || keyed_switch(key, value, on, err);
}

bool setting_take_choice(struct setting_list *list, const char *key, const char *choices,
                         unsigned *choice, struct error *err)
{
    const char *value = setting_take(list, key);
    return !value || keyed_choice(key, value, choices, choice, err);
}

bool setting_refuse(const struct setting_list *list, const char *hint, struct error *err)
{
    error_format(err, ERROR_USAGE, "dbweir cannot write what %s=%s asks for", list->last->key,
                 list->last->value);
    return error_hint(err, "%s", hint);
}

static const char *take_or(struct setting_list *list, const char *key, const char *otherwise)
{
    const char *value = setting_take(list, key);
    return value ? value : otherwise;
}

/* What dbweir has only as Debezium has it by default. */
static bool read_fixed(struct setting_list *list, struct error *err)
{
    static const char json[] = "org.apache.kafka.connect.json.JsonConverter";
    static const struct setting fixed[] = {
        {"key.converter", json},
        {"value.converter", json},
        {"header.converter", "org.apache.kafka.connect.storage.SimpleHeaderConverter"},
        {"topic.naming.strategy", "io.debezium.schema.DefaultTopicNamingStrategy"},
        {"topic.delimiter", "."},
        {"schema.name.adjustment.mode", "none"},
        {"field.name.adjustment.mode", "none"},
        {"source.struct.version", "v2"},
        {"include.query", "false"},
        {"include.schema.comments", "false"},
        {"extended.headers.enabled", "false"},
        {"skip.messages.without.change", "false"},
        {"table.ignore.builtin", "true"},
    };
    for (size_t i = 0; i < COUNT_OF(fixed); i++) {
        const char *value = setting_take(list, fixed[i].key);
        if (!value || strcasecmp(value, fixed[i].value) == 0)
            continue;
        setting_refuse(list, strcasestr(value, "avro") ? "it has no Avro, but" : "it has", err);
        return error_hint(err, "%s only %s=%s", err->hint, fixed[i].key, fixed[i].value);
    }
    return true;
}

/* A key with no `stem` is for both converters. */
static bool read_converter(struct setting_list *list, const char *stem, struct converter *converter,
                           struct arena *arena, struct error *err)
{
    return setting_take_switch(list, arena_printf(arena, "%sschemas.enable", stem),
                               &converter->has_schemas, err) &&
           setting_take_switch(list, arena_printf(arena, "%sreplace.null.with.default", stem),
                               &converter->replaces_nulls, err) &&
           setting_take_choice(list, arena_printf(arena, "%sdecimal.format", stem),
                               "BASE64|NUMERIC", &converter->numeric_decimals, err);
}

static bool read_values(struct debezium_settings *self, struct setting_list *list,
                        struct error *err)
{
    self->values.has_schemas = !self->for_flink;
    if (!read_converter(list, "", &self->values, &self->arena, err))
        return false;
    self->keys = self->values;
    return read_converter(list, "key.converter.", &self->keys, &self->arena, err) &&
           read_converter(list, "value.converter.", &self->values, &self->arena, err) &&
           setting_take_choice(list, "decimal.handling.mode", "precise|string|double",
                               &self->decimals, err) &&
           setting_take_choice(
               list, "time.precision.mode",
               "adaptive_time_microseconds|connect|isostring|microseconds|nanoseconds",
               &self->times, err) &&
           setting_take_choice(list, "binary.handling.mode", "bytes|base64|base64-url-safe|hex",
                               &self->binary, err) &&
           setting_take_choice(list, "bigint.unsigned.handling.mode", "long|precise",
                               &self->precise_unsigned, err) &&
           setting_take_switch(list, "enable.time.adjuster", &self->widens_years, err);
}

static bool read_messages(struct debezium_settings *self, struct setting_list *list,
                          struct error *err)
{
    self->prefix = take_or(list, "topic.prefix", self->prefix);
    self->heartbeat_prefix = take_or(list, "topic.heartbeat.prefix", "__debezium-heartbeat");
    self->transaction_topic = take_or(list, "topic.transaction", "transaction");
    const char *interval = setting_take(list, "heartbeat.interval.ms");
    if (interval && !number_parse_i64(interval, strlen(interval), &self->heartbeat_ms))
        return error_set(err, ERROR_USAGE, "heartbeat.interval.ms=%s is no number", interval);
    self->skipped = take_or(list, "skipped.operations", "t");
    if (strcmp(self->skipped, "none") == 0)
        self->skipped = "";
    if (self->skipped[strspn(self->skipped, "cudt, ")])
        return setting_refuse(list, "the operations are c, u, d and t; or none", err);
    self->has_ddl = self->has_tombstones = true;
    return setting_take_switch(list, "tombstones.on.delete", &self->has_tombstones, err) &&
           setting_take_switch(list, "include.schema.changes", &self->has_ddl, err) &&
           setting_take_switch(list, "provide.transaction.metadata", &self->has_transactions, err);
}

static bool read_filter(struct setting_list *list, const char *what, struct filter *filter,
                        struct arena *arena, struct error *err)
{
    return regexes_add_list(&filter->include,
                            take_or(list, arena_printf(arena, "%s.include.list", what), ""), err) &&
           regexes_add_list(&filter->exclude,
                            take_or(list, arena_printf(arena, "%s.exclude.list", what), ""), err);
}

static bool read_key_rules(struct debezium_settings *self, struct setting_list *list,
                           struct error *err)
{
    const char *rules = take_or(list, "message.key.columns", "");
    for (const char *text; (text = regexes_next_item(&rules, ';', &self->arena));) {
        const char *tables = regexes_next_item(&text, ':', &self->arena);
        if (!tables || *text != ':')
            return setting_refuse(list, "write DB.TABLE:COLUMN,COLUMN;DB.TABLE:COLUMN", err);
        struct key_rule *rule = ARENA_PUSH(&self->arena, self->key_rules, self->key_rule_count);
        if (!regexes_add(&rule->tables, tables, true, err) ||
            !regexes_add_list(&rule->columns, text + 1, err))
            return false;
    }
    return true;
}

static bool read_custom_converters(struct debezium_settings *self, struct setting_list *list,
                                   struct error *err)
{
    struct arena *arena = &self->arena;
    const char *names = take_or(list, "converters", "");
    for (const char *name; (name = regexes_next_item(&names, ',', arena));) {
        const char *dot = strrchr(take_or(list, arena_printf(arena, "%s.type", name), ""), '.');
        if (!dot || strcmp(dot, ".TinyIntOneToBooleanConverter") != 0)
            return setting_refuse(
                list, "of these converters it has only TinyIntOneToBooleanConverter", err);
        self->makes_booleans = self->checks_boolean_width = true;
        if (!regexes_add_list(&self->boolean_columns.include,
                              take_or(list, arena_printf(arena, "%s.selector", name), ""), err) ||
            !setting_take_switch(list, arena_printf(arena, "%s.length.checker", name),
                                 &self->checks_boolean_width, err))
            return false;
    }
    return true;
}

bool debezium_settings_read(struct debezium_settings *self, struct setting_list *list,
                            struct error *err)
{
    struct arena *arena = &self->arena;
    if (!read_fixed(list, err) || !read_values(self, list, err) ||
        !read_messages(self, list, err) ||
        !read_filter(list, "database", &self->databases, arena, err) ||
        !read_filter(list, "table", &self->tables, arena, err) ||
        !read_filter(list, "column", &self->columns, arena, err) ||
        !read_key_rules(self, list, err) || !read_custom_converters(self, list, err) ||
        !debezium_read_transforms(self, list, err))
        return false;
    for (list->last = list->items; list->last < list->items + list->count; list->last++) {
        if (list->last->taken)
            continue;
        /* Not its value, which may be a secret, nor a hash's salt, which is part of the key. */
        const char *key = list->last->key, *salt = strstr(key, ".salt.");
        error_format(err, ERROR_USAGE, "dbweir does not have Debezium's setting %.*s",
                     (int)(salt ? (size_t)(salt - key) + strlen(".salt") : strlen(key)), key);
        return error_hint(err, "docs/debezium.md lists those that it has. Remove this one if your "
                               "consumers can do without what it does");
    }
    return true;
}

bool filter_passes(const struct filter *filter, const char *name)
{
    return filter->include.count ? regexes_match(&filter->include, name)
                                 : !regexes_match(&filter->exclude, name);
}

void debezium_settings_free(struct debezium_settings *self)
{
    struct filter *filters[] = {&self->databases, &self->tables, &self->columns,
                                &self->boolean_columns};
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        regexes_free(&filters[i]->include);
        regexes_free(&filters[i]->exclude);
    }
    for (size_t i = 0; i < self->key_rule_count; i++) {
        regexes_free(&self->key_rules[i].tables);
        regexes_free(&self->key_rules[i].columns);
    }
    for (size_t i = 0; i < self->router_count; i++) {
        regexes_free(&self->routers[i].topics);
        regexes_free(&self->routers[i].key_topics);
    }
    arena_free(&self->arena);
}
