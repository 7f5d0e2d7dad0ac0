/* Whether a table's messages would carry on those that its topic has. */
#include "base/json_read.h"
#include "base/log.h"
#include "format/debezium/debezium.h"
#include "model/datetime.h"

enum {
    SHOWN_BYTES = 600
};

struct comparison {
    struct arena arena;
    const struct debezium *self;
    const struct layout *layout;
    const char *example;             /* A key of ours, */
    const struct json_node *payload; /* and its members. */
};

static const struct json_node *read_json(struct comparison *of, const char *text, size_t len)
{
    return text ? json_read(&of->arena, text, len, &(struct error){0}) : NULL;
}

static const struct json_node *payload_of(const struct json_node *root)
{
    return json_member(root, "schema") && json_member(root, "payload")
               ? json_member(root, "payload")
               : root;
}

/* A row from which each writer gives something typical. */
static const struct cell *example_row(const struct table *table, struct arena *arena)
{
    struct cell *row = arena_alloc(arena, table->column_count * sizeof *row);
    for (size_t i = 0; i < table->column_count; i++) {
        const struct type *type = &table->columns[i].type;
        bool is_date = type->kind == TYPE_DATE || type->kind == TYPE_DATETIME;
        row[i] = type_holds_bytes(type) ? (struct cell){.bytes = "1", 1}
                 : is_date ? (struct cell){.u = datetime_pack((struct datetime){2001, 2, 3})}
                 : type->kind == TYPE_TIME ? (struct cell){0}
                                           : (struct cell){.u = 1};
    }
    return row;
}

static bool is_made_of(const struct json_node *node, const char *letters)
{
    return !node->text[strspn(node->text, letters)];
}

/* Without a schema, only the look of a value tells in which mode it was written. */
static bool looks_alike(const struct slot *slot, const struct json_node *ours,
                        const struct json_node *theirs)
{
    if (theirs->kind != ours->kind)
        return theirs->kind == JSON_NODE_NULL;
    if (!slot || theirs->kind != JSON_NODE_STRING)
        return true;
    if (slot->write == write_lower_hex)
        return is_made_of(theirs, "0123456789abcdef");
    if (slot->type->kind == TYPE_DECIMAL && slot->write == write_plain)
        return is_made_of(theirs, "-0123456789.");
    if (slot->write == write_decimal_bytes || slot->type->kind == TYPE_BINARY)
        return theirs->len % 4 == 0 && !strchr(theirs->text, '.');
    return true;
}

static bool key_fits(struct comparison *of, const struct topic_entry *entry)
{
    const struct slots *key = &of->layout->key;
    const char *head = ((const struct plan *)of->layout->own)->key_head;
    if (!entry->key || !key->count)
        return !entry->key && !key->count;
    const struct json_node *root = read_json(of, entry->key, entry->key_len);
    const struct json_node *payload = *head ? json_member(root, "payload") : root;
    if (!payload || payload->kind != JSON_NODE_OBJECT || payload->count != of->payload->count ||
        entry->key_len < strlen(head) || memcmp(entry->key, head, strlen(head)) != 0)
        return false;
    const struct json_node *theirs = payload->first, *ours = of->payload->first;
    for (size_t i = 0; ours; i++, ours = ours->next, theirs = theirs->next) {
        if (strcmp(ours->name, theirs->name) != 0 ||
            !looks_alike(i < key->count ? &key->items[i] : NULL, ours, theirs))
            return false;
    }
    return true;
}

/* Routers may send several tables to one topic. */
static bool is_of_table(const struct comparison *of, const struct json_node *value)
{
    const struct json_node *source = json_member(payload_of(value), "source");
    const char *db = json_member_text(source, "db"), *name = json_member_text(source, "table");
    const char *op = json_member_text(payload_of(value), "op");
    if (!db || !name) /* A tombstone says no more than the delete before it. */
        return !of->self->settings.router_count || (value && !of->self->settings.unwrap.is_on);
    return strcmp(db, of->layout->table->db) == 0 && strcmp(name, of->layout->table->name) == 0 &&
           !(op && strcmp(op, "t") == 0);
}

static bool value_fits(const struct comparison *of, const struct json_node *value)
{
    const struct debezium_settings *settings = &of->self->settings;
    const struct json_node *payload = payload_of(value);
    bool is_envelope = json_member(payload, "source") && json_member(payload, "op");
    return value && (payload != value) == settings->values.has_schemas &&
           is_envelope != settings->unwrap.is_on;
}

static const char *shown(struct comparison *of, const char *bytes, size_t len)
{
    struct buf text = {0};
    log_put_printable(&text, bytes ? bytes : "null", bytes ? size_min(len, SHOWN_BYTES) : 4);
    const char *kept = keyed_keep(&of->arena, &text);
    buf_free(&text);
    return kept;
}

/* Adds a finding, and gives false, if the message is not one that we would have written. */
static bool compare(struct comparison *of, const struct topic_entry *entry,
                    const struct json_node *value, uint32_t partitions, const char *object,
                    struct findings *out)
{
    const char *topic = ((const struct plan *)of->layout->own)->topic;
    if (!key_fits(of, entry)) {
        findings_add(out, "topic-keys", FINDING_ERROR, object,
                     "the topic %s has keys such as %s, and this job's would be like %s", topic,
                     shown(of, entry->key, entry->key_len), of->example);
        findings_fix(out,
                     "give the job the settings of whatever wrote them, such as the worker's "
                     "key.converter.schemas.enable; other keys would move rows between partitions");
        return false;
    }
    uint32_t ours = entry->key ? message_hash_murmur2(entry->key, entry->key_len) % partitions
                               : entry->partition;
    if (ours != entry->partition) {
        findings_add(out, "topic-partitions", FINDING_ERROR, object,
                     "the key %s is in partition %u of %s, and this job would put it in %u",
                     shown(of, entry->key, entry->key_len), entry->partition, topic, ours);
        findings_fix(out,
                     "the topic had another partitioner, or fewer partitions; let its consumers "
                     "finish and empty it, or use another topic");
        return false;
    }
    if (entry->value && !value_fits(of, value)) {
        findings_add(out, "topic-values", FINDING_ERROR, object,
                     "the topic %s has values of another form than this job's, such as %s", topic,
                     shown(of, entry->value, entry->value_len));
        findings_fix(out, "give the job the same value.converter.schemas.enable and transforms");
        return false;
    }
    return true;
}

bool debezium_check(struct encoder *encoder, const struct table *table,
                    const struct topic_reader *topics, struct findings *out, struct error *err)
{
    struct debezium *self = (struct debezium *)encoder;
    struct comparison of = {.self = self, keyed_layout(&self->keyed, table)};
    const struct plan *plan = of.layout->own;
    struct topic_sample sample = {0};
    if (plan->is_left_out)
        return true;
    if (!topics->sample(topics->self, plan->topic, table, &sample, err))
        return false;
    struct messages example = {0};
    debezium_put_key(of.layout, example_row(table, &of.arena), true, &example);
    of.example = of.layout->key.count ? shown(&of, example.bytes.data, example.bytes.len) : "null";
    const struct json_node *root = read_json(&of, example.bytes.data, example.bytes.len);
    of.payload = *plan->key_head ? json_member(root, "payload") : root;
    const char *object = arena_printf(&of.arena, "%s.%s", table->db, table->name);
    size_t compared = 0;
    bool alike = true;
    for (size_t i = 0; alike && i < sample.count; i++) {
        const struct topic_entry *entry = &sample.entries[i];
        const struct json_node *value = read_json(&of, entry->value, entry->value_len);
        /* What is not JSON cannot be another table's, as far as its readers are concerned. */
        if (!is_of_table(&of, value) && (value || !entry->value))
            continue;
        compared++;
        alike = compare(&of, entry, value, sample.partition_count, object, out);
    }
    if (alike && compared)
        findings_add(out, "topic-keys", FINDING_OK, object,
                     "%zu of the newest messages of %s have this job's keys and partitions",
                     compared, plan->topic);
    else if (alike && sample.count)
        findings_add(out, "topic-keys", FINDING_NOTE, object,
                     "none of the newest messages of %s is known to be this table's", plan->topic);
    messages_free(&example);
    arena_free(&of.arena);
    return true;
}
