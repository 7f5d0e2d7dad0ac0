/*
 * Maxwell's message. Only the last row of a transaction says "commit", so each waits for the next.
 *
 *     key    {"database":…,"table":…,"pk.id":…}
 *     value
 * {"database":…,"table":…,"type":"update","ts":…,"xid":…,"commit":true,"data":{…},"old":{…}}
 */
#include "base/clock.h"
#include "format/gaps.h"
#include "format/keyed/formats.h"
#include "format/keyed/java.h"
#include "format/keyed/keyed.h"
#include "format/keyed/maxwell_ddl.h"
#include "model/name.h"

#include <inttypes.h>

enum output {
    OUTPUT_DDL,
    OUTPUT_POSITION,
    OUTPUT_GTID,
    OUTPUT_SERVER,
    OUTPUT_THREAD,
    OUTPUT_KEYS,
    OUTPUT_KEY_COLUMNS,
    OUTPUT_NULL_DATES,
    OUTPUT_BOOTSTRAP,
    OUTPUT_COUNT,
};

enum partitioning {
    BY_DATABASE,
    BY_TABLE,
    BY_KEY,
    BY_TRANSACTION,
    BY_THREAD,
};

struct maxwell {
    struct keyed keyed;
    bool outputs[OUTPUT_COUNT];
    unsigned partitioning, key_is_array;
    uint64_t keyless_rows;
    struct map copying; /* The tables whose copy has started and is not complete. */
    /* The row that waits: its key, then its value, in which "commit" would go at `gap`. */
    struct buf held;
    size_t key_len, gap;
    uint32_t hash;
    int64_t place;                    /* In its transaction. */
    const struct table *table, *sent; /* Its table, and that of the last message. */
};

static void write_null_for_zero(struct buf *out, struct slot *slot, const struct cell *cell)
{
    if (cell->u)
        write_quoted(out, slot, cell);
    else
        buf_str(out, "null");
}

static value_writer *choose(const struct keyed *keyed, const struct type *type)
{
    static value_writer *const writers[] = {
        [TYPE_DECIMAL] = write_bare_decimal,     [TYPE_FLOAT] = write_java_float,
        [TYPE_DOUBLE] = write_java_float,        [TYPE_TIMESTAMP] = write_quoted,
        [TYPE_SET] = write_label_array,          [TYPE_JSON] = write_nested_json,
        [TYPE_GEOMETRY] = write_well_known_text,
    };
    if (type->kind >= TYPE_DATE && type->kind <= TYPE_TIMESTAMP &&
        ((const struct maxwell *)keyed)->outputs[OUTPUT_NULL_DATES])
        return write_null_for_zero;
    return type->kind < COUNT_OF(writers) && writers[type->kind] ? writers[type->kind]
                                                                 : write_plain;
}

/* A layout's own are the names of its key's members. */

static void plan(struct keyed *keyed, struct layout *layout)
{
    struct arena *arena = &layout->arena;
    const char **labels = layout->own = arena_alloc(arena, layout->key.count * sizeof *labels);
    for (size_t i = 0; i < layout->key.count; i++) {
        const char *name =
            name_lower(layout->table->columns[layout->key.items[i].column].name, arena);
        const char *stem = ((struct maxwell *)keyed)->key_is_array ? "" : "pk.";
        labels[i] = keyed_quote(arena, name_join(stem, name, arena));
    }
}

static void put_key(struct maxwell *self, const struct layout *layout, const struct cell *row,
                    struct buf *out)
{
    const char *const *labels = layout->own;
    bool array = self->key_is_array;
    size_t start = out->len;
    member_json(out, array ? "[" : "{\"database\":", layout->db);
    member_json(out, array ? "," : ",\"table\":", layout->name);
    buf_str(out, array ? ",[" : "");
    for (size_t i = 0; row && i < layout->key.count; i++) {
        member_json(out, !array ? "," : i ? ",{" : "{", labels[i]);
        buf_char(out, ':');
        slot_put(out, &layout->key.items[i], row);
        buf_str(out, array ? "}" : "");
    }
    if (!array && !(row && layout->key.count)) { /* Unique, so that compaction keeps each row. */
        uint64_t now = (uint64_t)self->keyed.now_us;
        buf_printf(out,
                   ",\"_uuid\":\"%08" PRIx64 "-%04" PRIx64 "-4%03" PRIx64 "-8000-%012" PRIx64 "\"",
                   now >> 28, now >> 12 & 0xffff, now & 0xfff, self->keyless_rows++);
    }
    buf_str(out, array ? "]]" : "}");
    java_respell_json(out, start);
}

static uint32_t hash_of(struct maxwell *self, const struct layout *layout, const struct txn *txn,
                        const struct cell *row)
{
    struct buf *text = &self->keyed.text;
    if (self->partitioning == BY_TABLE)
        buf_str(text, layout->table->name);
    else if (self->partitioning >= BY_TRANSACTION && txn)
        buf_u64(text, self->partitioning == BY_THREAD ? txn->thread_id : txn->xid);
    else if (self->partitioning != BY_KEY)
        buf_str(text, layout->table->db);
    for (size_t i = 0; self->partitioning == BY_KEY && row && i < layout->key.count; i++)
        slot_put_text(text, &layout->key.items[i], row);
    uint32_t hash = message_hash_java(0, buf_text(text), text->len);
    text->len = 0;
    return message_hash_magnitude(hash);
}

static void release(struct maxwell *self, bool commits, struct messages *list)
{
    if (!self->table)
        return;
    struct buf *out = &list->bytes;
    struct message *message = keyed_add(&self->keyed, MESSAGE_ROW, NULL, list);
    table_unref(self->sent);
    self->sent = self->table;
    self->table = NULL;
    message->db = self->sent->db;
    message->table = self->sent->name;
    message->hash = self->hash;
    message->key = (struct message_part){out->len, self->key_len, true};
    buf_add(out, self->held.data, self->gap);
    if (commits)
        buf_str(out, ",\"commit\":true");
    else if (self->place >= 0)
        member_number(out, ",\"xoffset\":", self->place++);
    buf_add(out, self->held.data + self->gap, self->held.len - self->gap);
    message->value = messages_since(list, message->key.start + self->key_len);
}

/* Starts the held row, up to its gap. With no `txn` it is no row, but frames a copy. */
static void hold(struct maxwell *self, const struct layout *layout, const char *type,
                 const struct txn *txn, const struct cell *row)
{
    struct buf *out = &self->held;
    out->len = 0;
    put_key(self, layout, row, out);
    self->key_len = out->len;
    self->table = table_ref(layout->table);
    self->hash = hash_of(self, layout, txn, row);
    member_json(out, "{\"database\":", layout->db);
    member_json(out, ",\"table\":", layout->name);
    member_text(out, ",\"type\":", type);
    member_number(out, ",\"ts\":", (txn ? txn->time_us : self->keyed.now_us) / US_PER_SECOND);
    if (txn && txn->xid)
        member_number(out, ",\"xid\":", (int64_t)txn->xid);
    self->gap = out->len;
}

/* What is copied belongs to no transaction. */
static void release_alone(struct maxwell *self, struct messages *list)
{
    int64_t place = self->place;
    self->place = -1;
    release(self, false, list);
    self->place = place;
}

static void frame_copy(struct maxwell *self, const struct layout *layout, bool starts,
                       struct messages *list)
{
    void **copying = map_slot_named(&self->copying, layout->table->db, layout->table->name);
    if (!self->outputs[OUTPUT_BOOTSTRAP] || (*copying != NULL) == starts)
        return;
    *copying = starts ? self : NULL;
    hold(self, layout, starts ? "bootstrap-start" : "bootstrap-complete", NULL, NULL);
    buf_str(&self->held, ",\"data\":{}}");
    release_alone(self, list);
}

static void put_extras(struct maxwell *self, const struct layout *layout,
                       const struct change *change, struct buf *out)
{
    const struct txn *txn = change->txn;
    if (self->outputs[OUTPUT_POSITION])
        member_text(out, ",\"position\":", txn->pos);
    if (self->outputs[OUTPUT_GTID])
        member_text(out, ",\"gtid\":", keyed_gtid(txn));
    if (self->outputs[OUTPUT_SERVER] && txn->server_id)
        member_number(out, ",\"server_id\":", txn->server_id);
    if (self->outputs[OUTPUT_THREAD] && txn->thread_id)
        member_number(out, ",\"thread_id\":", txn->thread_id);
    for (int i = OUTPUT_KEYS; i <= OUTPUT_KEY_COLUMNS; i++) {
        if (!self->outputs[i])
            continue;
        buf_str(out, i == OUTPUT_KEYS ? ",\"primary_key\":" : ",\"primary_key_columns\":");
        slots_put_list(out, &layout->key, i == OUTPUT_KEYS ? keyed_row(change) : NULL);
    }
}

static bool put_row(struct keyed *keyed, struct layout *layout, const struct change *change,
                    struct messages *list, struct error *err)
{
    struct maxwell *self = (struct maxwell *)keyed;
    struct buf *out = &self->held;
    bool copied = change->kind == CHANGE_READ;
    if (!keyed_require(keyed, change, false, err))
        return false;
    release(self, false, list);
    if (copied)
        frame_copy(self, layout, true, list);
    const char *type = !copied                           ? encoder_op_name(change)
                       : self->outputs[OUTPUT_BOOTSTRAP] ? "bootstrap-insert"
                                                         : "insert";
    hold(self, layout, type, change->txn, keyed_row(change));
    put_extras(self, layout, change, out);
    buf_str(out, ",\"data\":{");
    slots_put(out, &layout->columns, keyed_row(change), NULL);
    if (change->kind == CHANGE_UPDATE) {
        buf_str(out, "},\"old\":{");
        slots_put(out, &layout->columns, change->before, change->after);
    }
    buf_str(out, "}}");
    if (copied)
        release_alone(self, list);
    return true;
}

static void put_other(struct keyed *keyed, const struct change *change, struct messages *list)
{
    struct maxwell *self = (struct maxwell *)keyed;
    if (change->kind == CHANGE_BEGIN) { /* A row that still waits is being read again. */
        table_unref(self->table);
        self->table = NULL;
        self->place = 0;
    } else if (change->kind == CHANGE_COMMIT) {
        release(self, true, list);
    } else if (change->kind == CHANGE_COPIED) {
        struct layout *layout = keyed_layout(keyed, change->table);
        frame_copy(self, layout, true, list);
        frame_copy(self, layout, false, list);
    } else if (keyed_is_ddl(change) && self->outputs[OUTPUT_DDL]) {
        release(self, false, list);
        maxwell_add_ddl(keyed, change, self->partitioning == BY_TABLE, list);
    }
    if (change->kind == CHANGE_STATEMENT)
        gaps_warn_of_truncate(keyed->format->name, change->statement);
}

static bool set(struct keyed *keyed, const char *key, const char *value, struct error *err)
{
    static const char *const switches[OUTPUT_COUNT] = {"output_ddl",
                                                       "output_binlog_position",
                                                       "output_gtid_position",
                                                       "output_server_id",
                                                       "output_thread_id",
                                                       "output_primary_keys",
                                                       "output_primary_key_columns",
                                                       "output_null_zerodates",
                                                       "output_bootstrap"};
    struct maxwell *self = (struct maxwell *)keyed;
    for (size_t i = 0; i < OUTPUT_COUNT; i++) {
        if (strcmp(key, switches[i]) == 0)
            return keyed_switch(key, value, &self->outputs[i], err);
    }
    if (strcmp(key, "kafka_key_format") == 0)
        return keyed_choice(key, value, "hash|array", &self->key_is_array, err);
    return strcmp(key, "producer_partition_by") == 0 &&
           keyed_choice(key, value, "database|table|primary_key|transaction_id|thread_id",
                        &self->partitioning, err);
}

static void close_own(struct keyed *keyed)
{
    struct maxwell *self = (struct maxwell *)keyed;
    table_unref(self->table);
    table_unref(self->sent);
    buf_free(&self->held);
    map_free(&self->copying);
}

struct encoder *maxwell_open(const struct encoder_options *options)
{
    static const struct keyed_format format = {
        "maxwell",
        sizeof(struct maxwell),
        choose,
        plan,
        put_row,
        put_other,
        set,
        "producer_partition_by, kafka_key_format, and output_ before ddl, bootstrap, "
        "binlog_position, gtid_position, server_id, thread_id, primary_keys, primary_key_columns "
        "or null_zerodates",
        close_own};
    struct maxwell *self = (struct maxwell *)keyed_open(&format, options);
    self->outputs[OUTPUT_BOOTSTRAP] = self->keyed.base.needs_markers = true;
    self->keyed.base.frames_copies = true;
    return &self->keyed.base;
}
