/*
 * Builds a JSON cell: prints scalars as MySQL does, and notes a retype for each that the server
 * would read back as something else. Only the json files include this.
 */
#pragma once

#include "model/json.h"
#include "mysql/value/json.h"
#include "mysql/value/json_string.h"

enum {
    JSON_MAX_DEPTH = 256
};

/* The column type codes that opaque values carry. */
enum json_opaque_type {
    OPAQUE_TIMESTAMP = 7,
    OPAQUE_DATE = 10,
    OPAQUE_TIME = 11,
    OPAQUE_DATETIME = 12,
    OPAQUE_VARBINARY = 15,
    OPAQUE_BIT = 16,
    OPAQUE_DECIMAL = 246,
    OPAQUE_TINYBLOB = 249,
    OPAQUE_MEDIUMBLOB = 250,
    OPAQUE_LONGBLOB = 251,
    OPAQUE_BLOB = 252,
    OPAQUE_VAR_STRING = 253,
    OPAQUE_BINARY = 254,
};

/* The way from a value up to the root. It becomes a path only if a retype needs one. */
struct json_place {
    const struct json_place *parent; /* NULL at the root, where `key` is the root's own path. */
    const char *key;                 /* NULL in an array. */
    size_t key_len, index;
    unsigned depth;
};

static const struct json_place json_root = {.key = "$", .key_len = 1};

void json_put_path(struct buf *out, const struct json_place *place);

struct json_writer {
    struct json_scratch *scratch; /* Its `text` and `retypes` grow. */
    struct error *err;
    size_t unread; /* Bytes of binary input that may still be read: see json_binary.c. */
};

/* Empties the scratch's text and retypes. */
static inline struct json_writer json_writer_start(struct json_scratch *scratch, size_t input_len,
                                                   struct error *err)
{
    scratch->text.len = 0;
    scratch->retypes.len = 0;
    return (struct json_writer){.scratch = scratch, .err = err, .unread = input_len};
}

/* Copies the text, `diffs_len` bytes of the scratch's `edits`, and the retypes into a cell. */
bool json_writer_finish(struct json_writer *writer, size_t diffs_len, struct arena *arena,
                        struct cell *out);

/* Every path repeats the keys above it, so unchecked, a small document could ask for gigabytes. */
bool json_edits_fit(struct json_writer *writer, size_t edits_len, size_t source_len);

#define json_corrupt(writer, what) error_set((writer)->err, ERROR_CORRUPT, "JSON value: %s", what)

/* Starts the place of a container's children. False if that is too deep. */
static inline bool json_descend(struct json_writer *writer, const struct json_place *container,
                                struct json_place *child)
{
    *child = (struct json_place){.parent = container, .depth = container->depth + 1};
    return child->depth <= JSON_MAX_DEPTH ||
           json_corrupt(writer, "nested too deeply: the limit is 256");
}

static inline bool json_write_string(struct json_writer *writer, const void *bytes, size_t len)
{
    return json_put_string(&writer->scratch->text, bytes, len) ||
           json_corrupt(writer, "a string is not UTF-8");
}

/* Writes what comes before a child's value: a comma unless it is the first, and any key. */
static inline bool json_write_lead(struct json_writer *writer, const struct json_place *child)
{
    struct buf *text = &writer->scratch->text;
    char *at = buf_reserve(text, 6 * child->key_len + ESCAPE_SLACK + sizeof ", \"\": ");
    at[0] = ',';
    at[1] = ' ';
    at += child->index > 0 ? 2 : 0;
    if (!child->key) {
        buf_end(text, at);
        return true;
    }
    *at = '"';
    char *end = escape_json_checked(at + 1, child->key, child->key_len);
    if (end) {
        memcpy(end, "\": ", 4);
        buf_end(text, end + 3);
        return true;
    }
    buf_end(text, at);
    bool ok = json_write_string(writer, child->key, child->key_len);
    buf_add(text, ": ", 2);
    return ok;
}

bool json_write_signed(struct json_writer *writer, const struct json_place *place, int64_t value);
bool json_write_unsigned(struct json_writer *writer, const struct json_place *place,
                         uint64_t value);
bool json_write_double(struct json_writer *writer, const struct json_place *place, double value);
/* A decimal, or a date or time, from its unquoted text. */
bool json_write_typed(struct json_writer *writer, const struct json_place *place,
                      enum json_scalar scalar, const char *text, size_t len);
/* Any other opaque value. */
bool json_write_bytes(struct json_writer *writer, const struct json_place *place, uint8_t type,
                      const uint8_t *bytes, size_t len);

enum {
    JSON_DOUBLE_MAX_LEN = 40
};

/* Writes a finite double as MySQL prints it in a document, and returns the new end. */
char *json_put_double(char *out, double value, bool whole_doubles_bare);
