/* What the formats with keyed JSON messages share: all but the shape of the message. */
#pragma once

#include "format/encoder.h"
#include "format/keyed/writers.h"

struct slots {
    struct slot *items;
    size_t count;
};

/* What is the same in every message of one version of a table. */
struct layout {
    struct arena arena;
    const struct table *table;
    const char *db, *name; /* As JSON. */
    struct slots columns;
    struct slots key; /* Of the table's identity. */
    void *own;        /* The format's, in the arena. */
};

struct keyed;

/* Each function that fills `out` may add any number of messages. */
struct keyed_format {
    const char *name;
    size_t size; /* Of its encoder, which begins with a struct keyed and starts zeroed. */
    /* The writer for a column. NULL if `plan` makes the slots. */
    value_writer *(*choose)(const struct keyed *self, const struct type *type);
    void (*plan)(struct keyed *self, struct layout *layout); /* May be NULL. */
    bool (*row)(struct keyed *self, struct layout *layout, const struct change *change,
                struct messages *out, struct error *err);
    /* For any other change. May be NULL. */
    void (*other)(struct keyed *self, const struct change *change, struct messages *out);
    /* Takes a setting; false with no error if it has none of that name. May be NULL. */
    bool (*set)(struct keyed *self, const char *key, const char *value, struct error *err);
    const char *settings;                /* Their names, for a hint. */
    void (*release)(struct keyed *self); /* May be NULL. */
    bool carries_statements;             /* It has a message for a change that is logged as text. */
    bool marks_absent;      /* It has a value that stands for a large one which the log left out. */
    bool streams_only_rows; /* Its readers take no other message from the same place. */
};

struct keyed {
    struct encoder base;
    const struct keyed_format *format;
    struct arena arena; /* Lasts as long as the encoder. */
    const char *prefix;
    int64_t now_us;   /* When work on this batch began. */
    uint64_t batches; /* Counts from 1. */
    struct buf text;  /* For any passing use. */
    struct map layouts;
    struct layout *last;
    struct cell *completed; /* The last update's new row, if the old one filled its gaps. */
    struct messages lines;
    bool shows_keys; /* A stream gets all of each message, and not only its value. */
};

struct keyed *keyed_open(const struct keyed_format *format, const struct encoder_options *options);
/* Lasts until the next batch. */
struct layout *keyed_layout(struct keyed *self, const struct table *table);

/* Adds a message about a table, or with no `layout` about none, for the topic of the prefix. */
struct message *keyed_add(const struct keyed *self, enum message_kind kind,
                          const struct layout *layout, struct messages *out);
/* Gives the messages of a statement's kind and subject, for the topic of the prefix. */
struct message *keyed_add_ddl(const struct keyed *self, const struct statement *statement,
                              struct messages *out);

/* Appends a slot, and gives it for further settings. */
struct slot *slots_add(struct slots *slots, struct layout *layout, size_t column,
                       value_writer *write);
/* Appends "a":1,"b":2 for the cells that the row has; with `unlike`, for those that differ. */
void slots_put(struct buf *out, const struct slots *slots, const struct cell *row,
               const struct cell *unlike);
/* The same in braces, or null if there is no row. */
void slots_put_object(struct buf *out, const struct slots *slots, const struct cell *row,
                      const struct cell *unlike);
/* Appends ["a","b"]; or the row's values, if there is one. */
void slots_put_list(struct buf *out, const struct slots *slots, const struct cell *row);
void slot_put(struct buf *out, struct slot *slot, const struct cell *row);
/* Appends a value as it is written, but as bare text: no quotes, no escapes, nothing for NULL. */
void slot_put_text(struct buf *out, struct slot *slot, const struct cell *row);

/* The new row, or for a delete the old. */
static inline const struct cell *keyed_row(const struct change *change)
{
    return change->after ? change->after : change->before;
}

/*
 * Fails if an image has only the edits of a JSON value, or with `whole` if it lacks a column. The
 * old row may lack large values all the same.
 */
bool keyed_require(const struct keyed *self, const struct change *change, bool whole,
                   struct error *err);

/* Whether a statement is about databases, tables, indexes or views. */
static inline bool keyed_is_ddl(const struct change *change)
{
    return change->kind == CHANGE_STATEMENT && (change->statement->kind <= STATEMENT_VIEW ||
                                                change->statement->kind == STATEMENT_UNKNOWN);
}

/* The transaction's GTID, or NULL. */
static inline const char *keyed_gtid(const struct txn *txn)
{
    return strcmp(txn->id, txn->pos) != 0 ? txn->id : NULL;
}

/* Each appends `before` and then a value. A NULL text is null. */
void member_text(struct buf *out, const char *before, const char *text);
void member_number(struct buf *out, const char *before, int64_t number);
void member_json(struct buf *out, const char *before, const char *json);
void member_sql(struct buf *out, const char *before, const struct statement *statement);
/* Gives the text as JSON. */
const char *keyed_quote(struct arena *arena, const char *text);
/* Gives the contents, and empties `text`. */
const char *keyed_keep(struct arena *arena, struct buf *text);

/* For settings. `choices` are separated by |, and letter case does not count. */
bool keyed_choice(const char *key, const char *value, const char *choices, unsigned *choice,
                  struct error *err);
bool keyed_switch(const char *key, const char *value, bool *on, struct error *err);
