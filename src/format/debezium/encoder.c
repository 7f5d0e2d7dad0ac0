/*
 * Debezium's change events, as Kafka Connect's JSON converter writes them:
 *
 *     key    {"id":41}
 *     value  {"before":{…},"after":{…},"source":{…},"transaction":null,"op":"u","ts_ms":…}
 *
 * With schemas, each is the "payload" of {"schema":…,"payload":…}. A tombstone follows a delete.
 */
#include "format/debezium/debezium.h"
#include "format/gaps.h"
#include "format/keyed/formats.h"
#include "format/keyed/java.h"
#include "model/value.h"

/* One event of a row. An update of its key is two. */
struct event {
    char op;
    const struct cell *before, *after;
    const char *header;
    const struct cell *other; /* The row whose key the header has. */
};

struct message_part debezium_put_key(const struct layout *layout, const struct cell *row,
                                     bool with_schema, struct messages *list)
{
    const struct plan *plan = layout->own;
    struct buf *out = &list->bytes;
    size_t start = out->len;
    buf_str(out, with_schema ? plan->key_head : "");
    size_t payload = out->len;
    buf_char(out, '{');
    slots_put(out, &layout->key, row, NULL);
    member_json(out, plan->key_extra, "}");
    java_respell_json(out, payload);
    buf_str(out, with_schema ? plan->key_tail : "");
    return messages_since(list, start);
}

static void put_envelope(struct debezium *self, const struct layout *layout,
                         const struct event *event, const struct event_source *source,
                         struct buf *out)
{
    buf_str(out, "{\"before\":");
    slots_put_object(out, &layout->columns, event->before, NULL);
    buf_str(out, ",\"after\":");
    slots_put_object(out, &layout->columns, event->after, NULL);
    buf_str(out, ",\"source\":{");
    source_put(out, source, MEMBER_VERSION, MEMBER_QUERY);
    buf_str(out, "},\"transaction\":");
    if (self->settings.has_transactions && source->change->kind < CHANGE_READ)
        debezium_put_order(self, layout->own, source->change->txn, out);
    else
        buf_str(out, "null");
    buf_char(out, ',');
    source_put(out, source, MEMBER_OP, MEMBER_NS);
    buf_char(out, '}');
}

static void put_unwrapped(const struct unwrap *unwrap, const struct layout *layout,
                          const struct event *event, const struct event_source *source,
                          struct buf *out)
{
    size_t start = out->len;
    buf_str(out, layout->columns.count ? "{" : "");
    slots_put(out, &layout->columns, event->after ? event->after : event->before, NULL);
    if (unwrap->deletes == DELETES_REWRITTEN)
        buf_str(out, event->after ? ",\"__deleted\":\"false\"" : ",\"__deleted\":\"true\"");
    for (size_t i = 0; i < unwrap->field_count; i++) {
        member_text(out, ",", unwrap->fields[i].name);
        buf_char(out, ':');
        source_put_value(out, source, unwrap->fields[i].member);
    }
    buf_str(out, out->len > start ? "}" : "{}");
    out->data[start] = '{'; /* It is a comma if every column is excluded. */
}

static struct message_part put_value(struct debezium *self, const struct layout *layout,
                                     const struct change *change, const struct event *event,
                                     struct messages *list)
{
    const struct plan *plan = layout->own;
    const struct unwrap *unwrap = &self->settings.unwrap;
    struct event_source source = {self->name,
                                  layout->db,
                                  layout->name,
                                  change,
                                  change->kind < CHANGE_READ ? self->row : 0,
                                  event->op,
                                  self->keyed.now_us};
    struct buf *out = &list->bytes;
    size_t start = out->len;
    if (unwrap->is_on && self->settings.has_transactions && change->kind < CHANGE_READ) {
        debezium_put_order(self, plan, change->txn, out); /* It counts, though it is not shown. */
        out->len = start;
    }
    if (unwrap->is_on && !event->after && unwrap->deletes != DELETES_REWRITTEN) {
        if (unwrap->deletes != DELETES_EMPTIED)
            return (struct message_part){0};
        buf_str(out, plan->emptied);
        return messages_since(list, start);
    }
    buf_add(out, plan->value_head, plan->value_head_len);
    if (unwrap->is_on)
        put_unwrapped(unwrap, layout, event, &source, out);
    else
        put_envelope(self, layout, event, &source, out);
    buf_str(out, plan->value_tail);
    return messages_since(list, start);
}

static void add_event(struct debezium *self, const struct layout *layout,
                      const struct change *change, struct event event, struct messages *list)
{
    const struct unwrap *unwrap = &self->settings.unwrap;
    const struct cell *row = event.after ? event.after : event.before;
    const char *table = layout->table->name;
    struct message message = {MESSAGE_ROW, .topic = ((struct plan *)layout->own)->topic,
                              layout->table->db, table, .header = event.header};
    if (row && layout->key.count) {
        message.key = debezium_put_key(layout, row, true, list);
        message.hash = message_hash_murmur2(messages_at(list, message.key), message.key.len);
    } else { /* Debezium scatters these; in one partition they keep their order. */
        message.hash = message_hash_murmur2(table, strlen(table));
    }
    if (event.header)
        message.header_value = debezium_put_key(layout, event.other, false, list);
    message.value = put_value(self, layout, change, &event, list);
    if (message.value.present || unwrap->deletes == DELETES_AS_TOMBSTONES)
        *messages_add(list, MESSAGE_ROW) = message;
    if (event.op == 'd' && self->settings.has_tombstones &&
        (!unwrap->is_on || unwrap->keeps_tombstones)) {
        message.value = (struct message_part){0};
        *messages_add(list, MESSAGE_ROW) = message;
    }
}

static bool changes_key(const struct layout *layout, const struct change *change)
{
    for (size_t i = 0; i < layout->key.count; i++) {
        const struct slot *slot = &layout->key.items[i];
        if (!value_equal(slot->type, &change->before[slot->column], &change->after[slot->column]))
            return true;
    }
    return false;
}

/* Numbers the rows of one event of the log, which may lie in several batches. */
static void count_row(struct debezium *self, const struct change *change)
{
    const struct txn *txn = change->txn;
    bool is_new = strcmp(buf_text(&self->pos), txn->pos) != 0;
    if (is_new) {
        self->pos.len = 0;
        buf_str(&self->pos, txn->pos);
    }
    self->row = is_new                                   ? txn->skipped_rows
                : self->log_offset == change->log_offset ? self->row + 1
                                                         : 0;
    self->log_offset = change->log_offset;
}

static bool put_row(struct keyed *keyed, struct layout *layout, const struct change *change,
                    struct messages *list, struct error *err)
{
    struct debezium *self = (struct debezium *)keyed;
    char op = "cudr"[change->kind];
    if (change->kind != CHANGE_READ)
        count_row(self, change);
    if (((struct plan *)layout->own)->is_left_out || strchr(self->settings.skipped, op))
        return true;
    if (!keyed_require(keyed, change, true, err))
        return false;
    if (change->kind != CHANGE_READ)
        debezium_begin(self, change->txn, list);
    if (change->kind == CHANGE_UPDATE && changes_key(layout, change)) {
        add_event(self, layout, change,
                  (struct event){'d', change->before, NULL, "__debezium.newkey", change->after},
                  list);
        add_event(self, layout, change,
                  (struct event){'c', NULL, change->after, "__debezium.oldkey", change->before},
                  list);
    } else {
        add_event(self, layout, change, (struct event){op, change->before, change->after}, list);
    }
    return true;
}

static void add_truncate(struct debezium *self, const struct change *change, struct messages *list)
{
    const struct statement *statement = change->statement;
    struct subject subject = encoder_subject(statement);
    if (!subject.table || !debezium_has_table(self, subject.db, subject.table))
        return;
    if (strchr(self->settings.skipped, 't') || self->settings.unwrap.is_on ||
        !statement->change_count)
        gaps_warn_of_truncate(self->keyed.format->name, statement);
    else
        add_event(self, keyed_layout(&self->keyed, statement->changes->after), change,
                  (struct event){'t'}, list);
}

static void put_other(struct keyed *keyed, const struct change *change, struct messages *list)
{
    struct debezium *self = (struct debezium *)keyed;
    if (change->kind == CHANGE_BEGIN || change->kind == CHANGE_COMMIT)
        debezium_end(self, change->kind == CHANGE_COMMIT ? change->txn : NULL, list);
    else if (change->kind == CHANGE_HEARTBEAT)
        debezium_add_heartbeat(self, list);
    else if (keyed_is_ddl(change) && change->statement->kind == STATEMENT_TRUNCATE)
        add_truncate(self, change, list);
    else if (keyed_is_ddl(change))
        debezium_add_ddl(self, change, list);
}

static bool set(struct keyed *keyed, const char *key, const char *value, struct error *err)
{
    struct setting_list *given = &((struct debezium *)keyed)->given;
    (void)err;
    *ARENA_PUSH(&keyed->arena, given->items, given->count) =
        (struct setting){arena_strdup(&keyed->arena, key), arena_strdup(&keyed->arena, value)};
    return true;
}

static bool settle(struct encoder *encoder, struct error *err)
{
    struct debezium *self = (struct debezium *)encoder;
    struct debezium_settings *settings = &self->settings;
    struct arena *arena = &self->keyed.arena;
    settings->prefix = self->keyed.prefix;
    if (!debezium_settings_read(settings, &self->given, err))
        return false;
    self->name = keyed_quote(arena, settings->prefix);
    self->ddl_topic = debezium_route(self, settings->prefix, arena);
    self->heartbeat_topic = debezium_route(
        self, arena_printf(arena, "%s.%s", settings->heartbeat_prefix, settings->prefix), arena);
    self->transaction_topic = debezium_route(
        self, arena_printf(arena, "%s.%s", settings->prefix, settings->transaction_topic), arena);
    encoder->needs_markers = settings->has_transactions;
    return true;
}

static void close_own(struct keyed *keyed)
{
    struct debezium *self = (struct debezium *)keyed;
    debezium_end(self, NULL, NULL);
    debezium_settings_free(&self->settings);
    buf_free(&self->pos);
    map_free(&self->counts);
}

static struct encoder *open_as(const struct keyed_format *format,
                               const struct encoder_options *options)
{
    struct debezium *self = (struct debezium *)keyed_open(format, options);
    self->settings.for_flink = format->streams_only_rows;
    self->keyed.base.settle = settle;
    self->keyed.base.check = debezium_check;
    return &self->keyed.base;
}

struct encoder *debezium_open(const struct encoder_options *options)
{
    static const struct keyed_format format = {
        "debezium", sizeof(struct debezium), NULL, debezium_plan, put_row, put_other, set, "",
        close_own,  .marks_absent = true};
    return open_as(&format, options);
}

struct encoder *flink_open(const struct encoder_options *options)
{
    static const struct keyed_format format = {"flink",
                                               sizeof(struct debezium),
                                               NULL,
                                               debezium_plan,
                                               put_row,
                                               put_other,
                                               .release = close_own,
                                               .streams_only_rows = true};
    return open_as(&format, options);
}
