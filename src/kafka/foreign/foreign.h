/*
 * Reads the JSON of Debezium's MySQL connector and of Canal. Free of I/O. Both may repeat messages,
 * so their changes are loose. Neither has a table's whole definition: its types come from --define,
 * from the target, or from the message itself.
 */
#pragma once

#include "base/json_read.h"
#include "driver/driver.h"

struct foreign {
    const struct capture_request *request;
    struct catalog supplied; /* By --define. */
    bool decimal_strings;    /* A decimal without a schema is digits, and not Base64. */
    struct map tables;       /* By outline. */
    struct buf key;
    struct arena scratch; /* For one message. */
};

struct foreign_message {
    const char *topic;
    int32_t partition;
    int64_t offset;
    const char *key, *value; /* Either may be NULL. */
    size_t key_len, value_len;
};

/* The caller closes it even after a failure. */
bool foreign_open(struct foreign *foreign, const struct capture_request *request,
                  struct error *err);
void foreign_close(struct foreign *foreign);

/* Adds rows to `out`, or gives DDL in a batch of its own. A tombstone deletes by its key. */
bool foreign_read(struct foreign *foreign, const struct foreign_message *message, struct batch *out,
                  struct batch **ddl, struct error *err);

/* The rest is for the files of this folder. */

enum spelling {
    SPELLED_BY_CANAL,  /* All is text, and a byte is a character. */
    SPELLED_AS_USUAL,  /* As Debezium's defaults have it for the column's type. */
    SPELLED_AS_STRING, /* The same, but a string is not Base64. */
};

enum {
    SCALE_OF_DIGITS = -2 /* If the column is a decimal, its strings are not Base64. */
};

/* What a message says of a column. */
struct sketch {
    const char *name;
    const char *type; /* In MySQL's words; NULL if it does not say. */
    bool required;
    enum spelling spelling;
    int64_t per_second; /* For a time that is a number; 0 if it does not say. */
    int scale;          /* For a decimal in Base64; negative if it does not say. */
};

struct outline {
    const char *db, *name;
    struct sketch *columns;
    size_t column_count;
    const char **key;
    size_t key_count;
};

/* The message that is being read, and where it goes. */
struct reading {
    struct foreign *foreign;
    const struct foreign_message *message;
    struct batch *out, **ddl;
    const char *txn_id; /* NULL if the message has none. */
    int64_t time_us;
};

bool foreign_read_debezium(struct reading *reading, const struct json_node *root,
                           struct error *err);
bool foreign_read_tombstone(struct reading *reading, struct error *err);
bool foreign_read_canal(struct reading *reading, const struct json_node *root, struct error *err);

/* From a number of milliseconds, which may be NULL. */
void foreign_note_time(struct reading *reading, const struct json_node *time);
/* Adds one change. Either image may be NULL; `overlay`, if not, has members that replace
 * `before`'s. */
bool foreign_add_row(struct reading *reading, const struct outline *outline, enum change_kind kind,
                     const struct json_node *before, const struct json_node *overlay,
                     const struct json_node *after, struct error *err);
void foreign_add_ddl(struct reading *reading, const char *db, const char *sql, size_t len);

/* False unless the type holds exactly what the node means. */
bool foreign_read_value(const struct sketch *sketch, const struct type *type,
                        const struct json_node *node, struct arena *arena, struct cell *cell);
bool foreign_read_document(const struct json_node *node, struct arena *arena, struct cell *cell);
