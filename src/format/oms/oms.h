/*
 * What the formats of OceanBase Migration Service share. Its documents do not say what its keys
 * and partitions are, so they are those of the json format.
 */
#pragma once

#include "format/keyed/formats.h"
#include "format/keyed/keyed.h"

struct oms {
    struct keyed keyed;
    const struct oms_format *format;
    struct keyed_format as_keyed;
    const char *db_type, *tenant;
    int64_t sequence; /* Of the last record. */
};

/* Each change is one message, or none if its function appends nothing. */
struct oms_format {
    const char *name;
    value_writer *(*choose)(const struct keyed *self, const struct type *type);
    void (*plan)(struct keyed *self, struct layout *layout); /* May be NULL. */
    void (*row)(struct keyed *self, const struct layout *layout, const struct change *change,
                struct buf *out);
    void (*other)(struct keyed *self, const struct change *change, struct buf *out);
    bool takes_partial_rows;
};

/* Borrows `format` for as long as the encoder lasts. */
struct encoder *oms_open(const struct oms_format *format, const struct encoder_options *options);

/* The values of the Default family. */
value_writer *oms_choose(const struct keyed *keyed, const struct type *type);
/* "INT64", "VARCHAR" and so on. */
const char *oms_type_name(const struct type *type);

/* The commit's second, and after it five digits that count the records of that second. */
int64_t oms_next_sequence(struct keyed *keyed, const struct txn *txn);
/* Appends, without quotes, the names of the key or its values in `row`, with U+0001 between. */
void oms_put_joined(struct buf *text, const struct layout *layout, const struct cell *row);
/* Appends `before`, then all of `text` as JSON, and empties `text`. */
void oms_put_taken(struct buf *out, const char *before, struct buf *text);
