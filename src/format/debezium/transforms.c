/* Reads the transforms.* keys. */
#include "format/debezium/source.h"

struct reading {
    struct debezium_settings *settings;
    struct setting_list *list;
    const char *name; /* Of the transform. */
    struct error *err;
};

static const char *key_of(const struct reading *reading, const char *member)
{
    return arena_printf(&reading->settings->arena, "transforms.%s.%s", reading->name, member);
}

static const char *take(const struct reading *reading, const char *member)
{
    return setting_take(reading->list, key_of(reading, member));
}

/* Reads STEMregex and STEMreplacement. */
static bool read_rewrite(const struct reading *reading, const char *stem, bool needed,
                         struct regexes *regex, const char **replacement)
{
    struct arena *arena = &reading->settings->arena;
    const char *pattern = take(reading, arena_printf(arena, "%sregex", stem));
    if (pattern && !regexes_add(regex, pattern, false, reading->err))
        return false;
    *replacement = take(reading, arena_printf(arena, "%sreplacement", stem));
    if (pattern && *replacement)
        return regexes_check_replacement(regex, *replacement, reading->err);
    return (!needed && !pattern) ||
           error_set(reading->err, ERROR_USAGE, "the transform %s needs %sregex and %sreplacement",
                     reading->name, stem, stem);
}

static bool read_router(const struct reading *reading, bool is_logical)
{
    struct debezium_settings *settings = reading->settings;
    struct router *router = ARENA_PUSH(&settings->arena, settings->routers, settings->router_count);
    router->is_logical = is_logical;
    router->follows_unwrap = settings->unwrap.is_on;
    if (!read_rewrite(reading, is_logical ? "topic." : "", true, &router->topics,
                      &router->replacement))
        return false;
    if (!is_logical)
        return true;
    bool is_unique = true;
    const char *field = take(reading, "key.field.name");
    take(reading, "logical.table.cache.size");
    bool ok =
        setting_take_switch(reading->list, key_of(reading, "key.enforce.uniqueness"), &is_unique,
                            reading->err) &&
        read_rewrite(reading, "key.field.", false, &router->key_topics, &router->key_replacement);
    router->key_field = !is_unique ? NULL : field ? field : "__dbz__physicalTableIdentifier";
    return ok;
}

static bool read_added_fields(const struct reading *reading)
{
    struct arena *arena = &reading->settings->arena;
    struct unwrap *unwrap = &reading->settings->unwrap;
    const char *prefix = take(reading, "add.fields.prefix"), *items = take(reading, "add.fields");
    for (const char *item; items && (item = regexes_next_item(&items, ',', arena));) {
        size_t len = strcspn(item, ":");
        char *path = arena_copy(arena, item, len);
        enum member member = source_find_member(path);
        if (member == MEMBER_COUNT)
            return setting_refuse(reading->list,
                                  "it can add op, ts_ms, ts_us, ts_ns and the members of source",
                                  reading->err);
        for (char *dot; (dot = strchr(path, '.'));)
            *dot = '_';
        *ARENA_PUSH(arena, unwrap->fields, unwrap->field_count) =
            (struct added_field){member, arena_printf(arena, "%s%s", prefix ? prefix : "__",
                                                      item[len] ? item + len + 1 : path)};
    }
    return true;
}

static bool read_unwrap(const struct reading *reading)
{
    enum {
        MODE_DROP,
        MODE_REWRITE,
        MODE_TOMBSTONE,
        MODE_REWRITE_WITH_TOMBSTONE,
        MODE_DELETE_TO_TOMBSTONE,
    };
    struct debezium_settings *settings = reading->settings;
    struct setting_list *list = reading->list;
    struct error *err = reading->err;
    /* Before Debezium 3.2 two keys did the work of the one, and had other defaults. */
    const char *mode_key = key_of(reading, "delete.tombstone.handling.mode");
    bool is_old = !setting_take(list, mode_key) &&
                  (take(reading, "delete.handling.mode") || take(reading, "drop.tombstones"));
    unsigned mode = MODE_TOMBSTONE, old_mode = MODE_DROP;
    bool drops_tombstones = true, replaces_nulls = settings->values.replaces_nulls;
    if (!setting_take_choice(list, mode_key,
                             "drop|rewrite|tombstone|rewrite-with-tombstone|delete-to-tombstone",
                             &mode, err) ||
        !setting_take_choice(list, key_of(reading, "delete.handling.mode"), "drop|rewrite|none",
                             &old_mode, err) ||
        !setting_take_switch(list, key_of(reading, "drop.tombstones"), &drops_tombstones, err) ||
        !setting_take_switch(list, key_of(reading, "replace.null.with.default"), &replaces_nulls,
                             err))
        return false;
    mode = is_old ? old_mode : mode;
    settings->values.replaces_nulls |= replaces_nulls;
    settings->unwrap.is_on = true;
    settings->unwrap.keeps_tombstones =
        is_old ? !drops_tombstones : mode == MODE_REWRITE_WITH_TOMBSTONE;
    settings->unwrap.deletes = mode == MODE_DROP                  ? DELETES_DROPPED
                               : mode == MODE_TOMBSTONE           ? DELETES_EMPTIED
                               : mode == MODE_DELETE_TO_TOMBSTONE ? DELETES_AS_TOMBSTONES
                                                                  : DELETES_REWRITTEN;
    return read_added_fields(reading);
}

static bool read_transform(const struct reading *reading)
{
    const char *type = take(reading, "type");
    if (!type)
        return error_set(reading->err, ERROR_USAGE, "%s is missing", key_of(reading, "type"));
    if (strcmp(type, "org.apache.kafka.connect.transforms.RegexRouter") == 0)
        return read_router(reading, false);
    if (strcmp(type, "io.debezium.transforms.ByLogicalTableRouter") == 0)
        return read_router(reading, true);
    if (strcmp(type, "io.debezium.transforms.ExtractNewRecordState") == 0 &&
        !reading->settings->unwrap.is_on)
        return read_unwrap(reading);
    return setting_refuse(
        reading->list,
        "its transforms are RegexRouter, ByLogicalTableRouter and one ExtractNewRecordState",
        reading->err);
}

bool debezium_read_transforms(struct debezium_settings *settings, struct setting_list *list,
                              struct error *err)
{
    struct reading reading = {settings, list, .err = err};
    const char *names = setting_take(list, "transforms");
    while (names && (reading.name = regexes_next_item(&names, ',', &settings->arena))) {
        if (!read_transform(&reading))
            return false;
    }
    return true;
}
