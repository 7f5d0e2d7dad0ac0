/* The parts of the debezium format, of which the flink format is one setting. */
#pragma once

#include "format/debezium/source.h"

/* A layout's own. A head and a tail go around a payload, and hold the schema if there is one. */
struct plan {
    bool is_left_out;
    const char *topic;
    const char *key_head, *key_tail;
    const char *key_extra; /* The members that routers add to a key. */
    const char *value_head, *value_tail;
    size_t value_head_len;
    const char *emptied;    /* The value of a delete that is unwrapped to nothing. */
    const char *collection; /* "db.table", as JSON. */
};

struct debezium {
    struct keyed keyed;
    struct setting_list given;
    struct debezium_settings settings;
    const char *name; /* The prefix, as JSON. */
    const char *ddl_topic, *heartbeat_topic, *transaction_topic;
    int64_t beat_ms;
    /* The last row's place. */
    struct buf pos;
    uint32_t log_offset, row;
    /* The events of this transaction: their number, and by `collection` that of each table. */
    uint64_t event_count;
    struct map counts;
};

/* plan.c */
void debezium_plan(struct keyed *keyed, struct layout *layout);
bool debezium_has_table(const struct debezium *self, const char *db, const char *name);
/* The name that a topic has after every router. */
const char *debezium_route(const struct debezium *self, const char *topic, struct arena *arena);

/* encoder.c. Appends a row's key. */
struct message_part debezium_put_key(const struct layout *layout, const struct cell *row,
                                     bool with_schema, struct messages *list);

/* notices.c: the messages that are not about a row. Each is left out unless it is asked for. */
void debezium_add_ddl(struct debezium *self, const struct change *change, struct messages *list);
void debezium_add_heartbeat(struct debezium *self, struct messages *list);
/* The first adds BEGIN if the transaction has none yet; the second appends the event's place. */
void debezium_begin(struct debezium *self, const struct txn *txn, struct messages *list);
void debezium_put_order(struct debezium *self, const struct plan *plan, const struct txn *txn,
                        struct buf *out);
/* Adds END; with no `txn`, only forgets the transaction. */
void debezium_end(struct debezium *self, const struct txn *txn, struct messages *list);

/* tables.c. Appends an item of "tableChanges". */
void debezium_put_table_change(struct buf *out, const struct table_change *change);

/* check.c */
bool debezium_check(struct encoder *encoder, const struct table *table,
                    const struct topic_reader *topics, struct findings *out, struct error *err);
