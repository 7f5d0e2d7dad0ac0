/*
 * What the formats of OceanBase Migration Service share. Its documents do not say what its keys
 * and partitions are, so they are those of the json format.
 */
#pragma once

#include "format/keyed/formats.h"
#include "format/keyed/keyed.h"

struct oms {
    struct keyed keyed;
    const char *db_type, *tenant;
    int64_t sequence; /* Of the last record. */
};

/* Fills in all of `format` that these have in common. It must last as long as the encoder. */
#define OMS_FORMAT(name, ...)                                                                      \
    {                                                                                              \
        name, sizeof(struct oms), __VA_ARGS__, .set = oms_set, .settings = "db-type and tenant"    \
    }

struct encoder *oms_open(const struct keyed_format *format, const struct encoder_options *options);
bool oms_set(struct keyed *keyed, const char *key, const char *value, struct error *err);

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
