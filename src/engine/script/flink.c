#include "engine/script/flink.h"

#include "format/keyed/formats.h"

enum {
    MOST_DECIMAL_DIGITS = 38
};

struct cluster {
    const char *prefix, *brokers;
};

static void put_quoted(struct buf *out, const char *before, const char *text, char quote)
{
    buf_printf(out, "%s%c", before, quote);
    for (; *text; text++) {
        if (*text == quote)
            buf_char(out, quote);
        buf_char(out, *text);
    }
    buf_char(out, quote);
}

/* Says in `note` what is lost, if anything. */
static const char *type_of(const struct type *type, const char **note, struct arena *arena)
{
    static const char zeros[] = "a zero or impossible date is NULL";
    unsigned size = type->size + (type->kind == TYPE_UINT);
    switch (type->kind) {
    case TYPE_INT:
    case TYPE_UINT:
        return size == 1   ? "TINYINT"
               : size == 2 ? "SMALLINT"
               : size <= 4 ? "INT"
               : size <= 8 ? "BIGINT"
                           : "DECIMAL(20, 0)";
    case TYPE_DECIMAL:
        if (type->length <= MOST_DECIMAL_DIGITS)
            return arena_printf(arena, "DECIMAL(%u, %u)", type->length, type->scale);
        *note = "it is a STRING, since Flink's DECIMAL has at most 38 digits";
        return "STRING";
    case TYPE_FLOAT:
        return "FLOAT";
    case TYPE_DOUBLE:
        return "DOUBLE";
    case TYPE_BIT:
        return type->length == 1 ? "BOOLEAN" : type->length < 64 ? "BIGINT" : "DECIMAL(20, 0)";
    case TYPE_YEAR:
        return "INT";
    case TYPE_DATE:
        *note = zeros;
        return "DATE";
    case TYPE_DATETIME:
    case TYPE_TIMESTAMP:
        *note = zeros;
        return arena_printf(arena, "TIMESTAMP%s(%u)", type->kind == TYPE_TIMESTAMP ? "_LTZ" : "",
                            type->scale);
    case TYPE_TIME:
        *note = "it is a STRING, since Flink's TIME is only whole seconds of one day";
        return "STRING";
    default:
        return type_is_binary(type) ? "BYTES" : "STRING";
    }
}

static void add_table(const struct table *table, struct cluster cluster, struct conversion *out)
{
    struct name name = {table->db, table->name};
    const char *object = conversion_begin(out, "table", name, NULL);
    const struct index *key = table->identity;
    struct buf sql = {0};
    if (!key)
        conversion_note(out, FIDELITY_CHANGED,
                        "it has no key, so a query on it needs cdc-events-duplicate set to false");
    put_quoted(&sql, "CREATE TABLE ", name.db, '`');
    put_quoted(&sql, ".", name.name, '`');
    for (size_t i = 0; i < table->column_count; i++) {
        const char *note = NULL;
        put_quoted(&sql, i ? ",\n  " : " (\n  ", table->columns[i].name, '`');
        buf_printf(&sql, " %s", type_of(&table->columns[i].type, &note, &out->arena));
        conversion_begin(out, "column", name, table->columns[i].name);
        if (note)
            conversion_note(out, FIDELITY_CHANGED, "%s", note);
    }
    for (size_t i = 0; key && i < key->part_count; i++)
        put_quoted(&sql, i ? ", " : ",\n  PRIMARY KEY (", table->columns[key->parts[i].column].name,
                   '`');
    buf_str(&sql, key ? ") NOT ENFORCED" : "");
    put_quoted(&sql, "\n) WITH (\n  'connector' = 'kafka',\n  'topic' = ",
               debezium_topic(cluster.prefix, table, &out->arena), '\'');
    put_quoted(&sql, ",\n  'properties.bootstrap.servers' = ", cluster.brokers, '\'');
    conversion_add_step(
        out, STEP_TABLE, object,
        "%s,\n  'properties.isolation.level' = 'read_committed',\n"
        "  'scan.startup.mode' = 'earliest-offset',\n  'format' = 'debezium-json'\n)",
        buf_text(&sql));
    buf_free(&sql);
}

static void add_database(const char *db, struct conversion *out)
{
    struct buf sql = {0};
    put_quoted(&sql, "CREATE DATABASE IF NOT EXISTS ", db, '`');
    /* A row that changes while it is copied may begin with an update, or come twice. */
    conversion_add_step(out, STEP_TABLE, conversion_begin(out, "database", (struct name){db}, NULL),
                        "%s", buf_text(&sql))
        ->settings = "SET 'table.exec.source.cdc-events-duplicate' = 'true';\n";
    buf_free(&sql);
}

static bool read_cluster(const struct convert_target *target, struct cluster *cluster,
                         struct error *err)
{
    static const char prefix[] = "topic.prefix=", brokers[] = "bootstrap.servers=";
    *cluster = (struct cluster){"dbweir", "localhost:9092"};
    for (size_t i = 0; i < target->setting_count; i++) {
        const char *setting = target->settings[i];
        if (strncmp(setting, prefix, strlen(prefix)) == 0)
            cluster->prefix = setting + strlen(prefix);
        else if (strncmp(setting, brokers, strlen(brokers)) == 0)
            cluster->brokers = setting + strlen(brokers);
        else
            return error_set(err, ERROR_USAGE,
                             "--format-option %s is neither %sPREFIX nor %sHOST:PORT", setting,
                             prefix, brokers);
    }
    return true;
}

static bool convert(const struct convert_target *target, const struct definitions *definitions,
                    struct conversion *out, struct error *err)
{
    struct cluster cluster;
    struct map databases = {0};
    if (!read_cluster(target, &cluster, err))
        return false;
    for (size_t i = 0; i < definitions->count; i++) {
        const struct definition *definition = &definitions->items[i];
        struct name name = definition_target_name(target, definition);
        if (!definition->table) {
            conversion_begin(out, definition_kind_name(definition->kind), name, NULL);
            conversion_note(out, FIDELITY_NOT_CONVERTED, "%s",
                            definition->problem ? definition->problem : "only tables have topics");
            continue;
        }
        void **made = map_slot(&databases, name.db, strlen(name.db));
        if (!*made)
            add_database(name.db, out);
        *made = &databases;
        add_table(catalog_find(target->tables, name.db, name.name), cluster, out);
    }
    map_free(&databases);
    return true;
}

static void put_step(struct buf *out, const struct ddl_step *step)
{
    buf_printf(out, "%s;\n", step->sql);
}

const struct schema_ops schema_of_flink = {.convert = convert, .put_step = put_step};
