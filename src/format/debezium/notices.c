/* Debezium's messages about schemas, transactions and its own liveness. */
#include "format/debezium/debezium.h"
#include "format/debezium/schema_text.h"
#include "format/keyed/java.h"
#include "sql/expression.h"

#define COMMON "io.debezium.connector.common."
#define KEY_SCHEMA(field, name) STRUCT_START REQUIRED("string", field) STRUCT_END(false, name, "")

/* clang-format off */
#define COLUMN_SCHEMA STRUCT_START                                                                 \
    REQUIRED("string", "name") "," REQUIRED("int32", "jdbcType") ","                               \
    OPTIONAL("int32", "nativeType") "," REQUIRED("string", "typeName") ","                         \
    OPTIONAL("string", "typeExpression") "," OPTIONAL("string", "charsetName") ","                 \
    OPTIONAL("int32", "length") "," OPTIONAL("int32", "scale") ","                                 \
    REQUIRED("int32", "position") "," OPTIONAL("boolean", "optional") ","                          \
    OPTIONAL("boolean", "autoIncremented") "," OPTIONAL("boolean", "generated") ","                \
    OPTIONAL("string", "comment") "," OPTIONAL("string", "defaultValueExpression") ","             \
    ARRAY_OF(SCHEMA_OF("string", false, ""), true, "enumValues")                                   \
    STRUCT_END(false, "io.debezium.connector.schema.Column", "")

#define CHANGE_SCHEMA STRUCT_START                                                                 \
    REQUIRED("string", "type") "," REQUIRED("string", "id") "," STRUCT_START                       \
        OPTIONAL("string", "defaultCharsetName") ","                                               \
        ARRAY_OF(SCHEMA_OF("string", false, ""), true, "primaryKeyColumnNames") ","                \
        ARRAY_OF(COLUMN_SCHEMA, false, "columns") "," OPTIONAL("string", "comment")                \
    STRUCT_END(true, "io.debezium.connector.schema.Table", FIELD("table"))                         \
    STRUCT_END(false, "io.debezium.connector.schema.Change", "")

static const char ddl_schema_after_source[] = ","
    REQUIRED("int64", "ts_ms") "," OPTIONAL("string", "databaseName") ","
    OPTIONAL("string", "schemaName") "," OPTIONAL("string", "ddl") ","
    ARRAY_OF(CHANGE_SCHEMA, false, "tableChanges")
    STRUCT_END(false, "io.debezium.connector.mysql.SchemaChangeValue", "");

static const char boundary_schema[] = STRUCT_START
    REQUIRED("string", "status") "," REQUIRED("string", "id") ","
    OPTIONAL("int64", "event_count") ","
    ARRAY_OF(STRUCT_START REQUIRED("string", "data_collection") "," REQUIRED("int64", "event_count")
             STRUCT_END(true, "event.collection", ""), true, "data_collections") ","
    REQUIRED("int64", "ts_ms") STRUCT_END(false, COMMON "TransactionMetadataValue", "");

static const char heartbeat_schema[] = STRUCT_START
    REQUIRED("int64", "ts_ms") STRUCT_END(false, COMMON "Heartbeat", "");
/* clang-format on */

/* Appends what comes before a payload, and gives the start. */
static size_t open_payload(const struct converter *converter, const char *schema, struct buf *out)
{
    size_t start = out->len;
    if (converter->has_schemas)
        buf_printf(out, "{\"schema\":%s,\"payload\":", schema);
    return start;
}

/* Closes the payload's own brace too. */
static struct message_part close_payload(const struct converter *converter, size_t start,
                                         struct messages *list)
{
    buf_str(&list->bytes, converter->has_schemas ? "}}" : "}");
    return messages_since(list, start);
}

/* Adds a message whose key has one member. */
static struct message *add(const struct debezium *self, enum message_kind kind, const char *topic,
                           const char *key_schema, const char *member, const char *key,
                           struct messages *list)
{
    struct buf *out = &list->bytes;
    struct message *message = messages_add(list, kind);
    size_t start = open_payload(&self->settings.keys, key_schema, out);
    member_text(out, "{", member);
    member_text(out, ":", key);
    java_respell_json(out, start);
    message->topic = topic;
    message->key = close_payload(&self->settings.keys, start, list);
    if (kind != MESSAGE_SCHEMA)
        message->hash = message_hash_murmur2(out->data + start, message->key.len);
    return message;
}

/* `tables` is NULL for a statement that changes no table's columns. */
static void add_ddl(struct debezium *self, const struct change *change, struct subject subject,
                    const struct table_change *tables, struct messages *list)
{
    const char *db = subject.db ? subject.db : "";
    if (subject.db && !debezium_has_table(self, db, subject.table))
        return;
    struct arena arena = {0};
    struct buf *out = &list->bytes, *text = &self->keyed.text;
    struct message *message =
        add(self, MESSAGE_SCHEMA, self->ddl_topic,
            KEY_SCHEMA("databaseName", "io.debezium.connector.mysql.SchemaChangeKey"),
            "databaseName", db, list);
    message->db = subject.db;
    message->table = subject.table;
    buf_str(text, STRUCT_START);
    source_put_schema(text);
    buf_str(text, ddl_schema_after_source);
    size_t start = open_payload(&self->settings.values, keyed_keep(&arena, text), out);
    const char *table = change->statement->kind == STATEMENT_INDEX ? "" : subject.table;
    struct event_source source = {self->name, keyed_quote(&arena, db), keyed_quote(&arena, table),
                                  change};
    buf_str(out, "{\"source\":{");
    source_put(out, &source, MEMBER_VERSION, MEMBER_QUERY);
    member_number(out, "},\"ts_ms\":", self->keyed.now_us / 1000);
    member_json(out, ",\"databaseName\":", source.db);
    buf_str(out, ",\"schemaName\":null,\"ddl\":");
    if (tables && !tables->after) { /* Debezium drops tables one by one. */
        buf_str(text, "DROP TABLE ");
        expression_quote_name(db, text);
        buf_char(text, '.');
        expression_quote_name(subject.table, text);
        json_value_text(out, keyed_keep(&arena, text));
    } else {
        member_sql(out, "", change->statement);
    }
    buf_str(out, ",\"tableChanges\":[");
    if (tables)
        debezium_put_table_change(out, tables);
    buf_char(out, ']');
    message->value = close_payload(&self->settings.values, start, list);
    arena_free(&arena);
}

void debezium_add_ddl(struct debezium *self, const struct change *change, struct messages *list)
{
    const struct statement *statement = change->statement;
    bool of_tables =
        statement->kind >= STATEMENT_CREATE_TABLE && statement->kind <= STATEMENT_DROP_TABLE;
    if (!self->settings.has_ddl)
        return;
    if (!of_tables || !statement->change_count)
        add_ddl(self, change, encoder_subject(statement), NULL, list);
    for (size_t i = 0; of_tables && i < statement->change_count; i++) {
        const struct table_change *tables = &statement->changes[i];
        const struct table *table = tables->after ? tables->after : tables->before;
        add_ddl(self, change, (struct subject){table->db, table->name}, tables, list);
    }
}

void debezium_add_heartbeat(struct debezium *self, struct messages *list)
{
    int64_t now_ms = self->keyed.now_us / 1000;
    if (now_ms - self->beat_ms < self->settings.heartbeat_ms)
        return;
    self->beat_ms = now_ms;
    struct message *message = add(self, MESSAGE_HEARTBEAT, self->heartbeat_topic,
                                  KEY_SCHEMA("serverName", COMMON "ServerNameKey"), "serverName",
                                  self->settings.prefix, list);
    size_t start = open_payload(&self->settings.values, heartbeat_schema, &list->bytes);
    member_number(&list->bytes, "{\"ts_ms\":", now_ms);
    message->value = close_payload(&self->settings.values, start, list);
}

static void add_boundary(struct debezium *self, const struct txn *txn, struct messages *list)
{
    struct buf *out = &list->bytes;
    struct message *message =
        add(self, MESSAGE_TRANSACTION, self->transaction_topic,
            KEY_SCHEMA("id", COMMON "TransactionMetadataKey"), "id", txn->id, list);
    size_t start = open_payload(&self->settings.values, boundary_schema, out);
    member_text(out, "{\"status\":", self->event_count ? "END" : "BEGIN");
    member_text(out, ",\"id\":", txn->id);
    if (self->event_count) {
        member_number(out, ",\"event_count\":", (int64_t)self->event_count);
        for (size_t i = 0; i < self->counts.count; i++) {
            const struct map_entry *entry = &self->counts.entries[i];
            buf_str(out, i ? "}," : ",\"data_collections\":[");
            member_json(out, "{\"data_collection\":", entry->key);
            member_number(out, ",\"event_count\":", *(int64_t *)entry->value);
        }
        buf_str(out, "}]");
    } else {
        buf_str(out, ",\"event_count\":null,\"data_collections\":null");
    }
    member_number(out, ",\"ts_ms\":", txn->time_us / 1000);
    message->value = close_payload(&self->settings.values, start, list);
}

void debezium_begin(struct debezium *self, const struct txn *txn, struct messages *list)
{
    if (self->settings.has_transactions && !self->event_count)
        add_boundary(self, txn, list);
}

void debezium_put_order(struct debezium *self, const struct plan *plan, const struct txn *txn,
                        struct buf *out)
{
    void **slot = map_slot(&self->counts, plan->collection, strlen(plan->collection));
    int64_t *count = *slot = *slot ? *slot : mem_alloc(1, sizeof *count);
    member_text(out, "{\"id\":", txn->id);
    member_number(out, ",\"total_order\":", (int64_t)++self->event_count);
    member_number(out, ",\"data_collection_order\":", ++*count);
    buf_char(out, '}');
}

void debezium_end(struct debezium *self, const struct txn *txn, struct messages *list)
{
    if (txn && self->event_count)
        add_boundary(self, txn, list);
    for (size_t i = 0; i < self->counts.count; i++)
        free(self->counts.entries[i].value);
    if (self->event_count)
        map_clear(&self->counts);
    self->event_count = 0;
}
