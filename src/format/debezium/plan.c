#include "base/utf8.h"
#include "format/debezium/debezium.h"
#include "format/debezium/field.h"
#include "format/debezium/schema_text.h"
#include "format/keyed/formats.h"
#include "format/keyed/java.h"

#include <ctype.h>

/* What a table's key and value have become by the last router. */
struct routed {
    const char *topic, *key_name, *value_name;
    struct buf key_fields, key_extra;
};

bool debezium_has_table(const struct debezium *self, const char *db, const char *name)
{
    char *whole = name ? mem_printf("%s.%s", db, name) : NULL;
    bool has = filter_passes(&self->settings.databases, db) &&
               (!whole || filter_passes(&self->settings.tables, whole));
    free(whole);
    return has;
}

const char *debezium_route(const struct debezium *self, const char *topic, struct arena *arena)
{
    for (size_t i = 0; i < self->settings.router_count; i++) {
        const struct router *router = &self->settings.routers[i];
        topic = regexes_replace(&router->topics, topic, router->replacement, arena);
    }
    return topic;
}

const char *debezium_topic(const char *prefix, const struct table *table, struct arena *arena)
{
    char *topic = arena_printf(arena, "%s.%s.%s", prefix, table->db, table->name), *out = topic;
    for (const uint8_t *at = (uint8_t *)topic, *end = at + strlen(topic); at < end;) {
        uint32_t code = utf8_next(&at, end);
        *out++ =
            (char)(code < 0x80 && (isalnum((int)code) || code == '.' || code == '-') ? code : '_');
        if (code > 0xffff && code != UTF8_INVALID)
            *out++ = '_';
    }
    *out = '\0';
    return topic;
}

static void route(const struct debezium_settings *settings, struct layout *layout,
                  struct routed *routed)
{
    struct arena *arena = &layout->arena;
    routed->topic = routed->key_name = routed->value_name =
        debezium_topic(settings->prefix, layout->table, arena);
    for (size_t i = 0; i < settings->router_count; i++) {
        const struct router *router = &settings->routers[i];
        const char *old = routed->topic;
        routed->topic = regexes_replace(&router->topics, old, router->replacement, arena);
        if (routed->topic == old || !router->is_logical)
            continue;
        routed->key_name = routed->topic;
        routed->value_name = router->follows_unwrap ? routed->value_name : routed->topic;
        if (!router->key_field)
            continue;
        member_text(&routed->key_fields,
                    ",{\"type\":\"string\",\"optional\":false,\"field\":", router->key_field);
        buf_char(&routed->key_fields, '}');
        member_text(&routed->key_extra, ",", router->key_field);
        member_text(&routed->key_extra, ":",
                    regexes_replace(&router->key_topics, old, router->key_replacement, arena));
    }
}

static bool has_column(const struct slots *slots, size_t column)
{
    for (size_t i = 0; i < slots->count; i++) {
        if (slots->items[i].column == column)
            return true;
    }
    return false;
}

static void add_key_fields(const struct debezium_settings *settings, struct layout *layout,
                           struct buf *fields)
{
    const struct table *table = layout->table;
    const char *whole = arena_printf(&layout->arena, "%s.%s", table->db, table->name);
    for (size_t i = 0; i < settings->key_rule_count; i++) {
        const struct key_rule *rule = &settings->key_rules[i];
        for (size_t k = 0; k < rule->columns.count && regexes_match(&rule->tables, whole); k++) {
            for (size_t at = 0; at < table->column_count; at++) {
                if (regexes_match(&(struct regexes){rule->columns.codes + k, 1},
                                  table->columns[at].name) &&
                    !has_column(&layout->key, at))
                    field_add(settings, &settings->keys, layout, at, &layout->key, fields);
            }
        }
    }
    const struct index *identity = layout->key.count ? NULL : table->identity;
    for (size_t i = 0; identity && i < identity->part_count; i++)
        field_add(settings, &settings->keys, layout, (size_t)identity->parts[i].column,
                  &layout->key, fields);
}

/* Appends a struct's schema, but for its closing brace. */
static void put_struct(struct buf *out, const char *fields, bool optional, const char *stem,
                       const char *kind, struct arena *arena)
{
    member_json(out, STRUCT_START, fields);
    member_json(out, "],\"optional\":", optional ? "true" : "false");
    member_text(out, ",\"name\":", arena_printf(arena, "%s.%s", stem, kind));
}

static void put_envelope_fields(struct buf *out, const char *columns, const char *stem,
                                struct arena *arena)
{
    for (int i = 0; i < 2; i++) {
        put_struct(out, columns, true, stem, "Value", arena);
        buf_str(out, i ? FIELD("after") "}," : FIELD("before") "},");
    }
    source_put_schema(out);
    buf_str(out, "," STRUCT_START REQUIRED("string", "id") "," REQUIRED(
                     "int64", "total_order") "," REQUIRED("int64", "data_collection_order")
                     STRUCT_END(true, "event.block", FIELD("transaction")) ",");
    source_put_fields(out, MEMBER_OP, MEMBER_NS);
}

static void put_unwrapped_fields(struct buf *out, const char *columns, const struct unwrap *unwrap)
{
    member_json(out, columns,
                unwrap->deletes == DELETES_REWRITTEN ? "," OPTIONAL("string", "__deleted") : "");
    for (size_t i = 0; i < unwrap->field_count; i++) {
        member_text(out, ",{\"type\":", source_member_type(unwrap->fields[i].member));
        member_text(out, ",\"optional\":true,\"field\":", unwrap->fields[i].name);
        buf_char(out, '}');
    }
}

static void plan_value(struct debezium *self, struct layout *layout, const char *stem,
                       struct plan *plan)
{
    const struct debezium_settings *settings = &self->settings;
    const struct table *table = layout->table;
    struct arena *arena = &layout->arena;
    struct buf *text = &self->keyed.text;
    for (size_t i = 0; i < table->column_count; i++) {
        if (filter_passes(&settings->columns, arena_printf(arena, "%s.%s.%s", table->db,
                                                           table->name, table->columns[i].name)))
            field_add(settings, &settings->values, layout, i, &layout->columns, text);
    }
    const char *columns = keyed_keep(arena, text);
    if (!settings->values.has_schemas)
        return;
    buf_str(text, "{\"schema\":");
    put_struct(text, columns, true, stem, "Value", arena);
    buf_str(text, "},\"payload\":null}");
    plan->emptied = keyed_keep(arena, text);

    bool unwraps = settings->unwrap.is_on;
    if (unwraps)
        put_unwrapped_fields(text, columns, &settings->unwrap);
    else
        put_envelope_fields(text, columns, stem, arena);
    const char *fields = keyed_keep(arena, text);
    buf_str(text, "{\"schema\":");
    put_struct(text, fields + (*fields == ','), false, stem, unwraps ? "Value" : "Envelope", arena);
    buf_str(text, unwraps ? "},\"payload\":" : ",\"version\":2},\"payload\":");
    plan->value_head_len = text->len;
    plan->value_head = keyed_keep(arena, text);
    plan->value_tail = "}";
}

void debezium_plan(struct keyed *keyed, struct layout *layout)
{
    struct debezium *self = (struct debezium *)keyed;
    const struct table *table = layout->table;
    struct arena *arena = &layout->arena;
    struct buf *text = &keyed->text;
    struct routed routed = {0};
    route(&self->settings, layout, &routed);
    struct plan *plan = layout->own = arena_alloc(arena, sizeof *plan);
    *plan = (struct plan){!debezium_has_table(self, table->db, table->name),
                          routed.topic,
                          "",
                          "",
                          keyed_keep(arena, &routed.key_extra),
                          "",
                          "",
                          .emptied = "null",
                          keyed_quote(arena, arena_printf(arena, "%s.%s", table->db, table->name))};
    add_key_fields(&self->settings, layout, text);
    buf_str(text, buf_text(&routed.key_fields));
    const char *fields = keyed_keep(arena, text);
    if (self->settings.keys.has_schemas) {
        buf_str(text, "{\"schema\":");
        put_struct(text, fields, false, routed.key_name, "Key", arena);
        buf_str(text, "},\"payload\":");
        java_respell_json(text, 0);
        plan->key_head = keyed_keep(arena, text);
        plan->key_tail = "}";
    }
    plan_value(self, layout, routed.value_name, plan);
    buf_free(&routed.key_fields);
    buf_free(&routed.key_extra);
}
