/*
 * Reads JSON text into a tree that lives in an arena. Numbers stay as their text, so none is
 * rounded. Members keep their order, and a repeated name is kept each time.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"

enum {
    JSON_READ_MAX_NESTING = 256
};

enum json_node_kind {
    JSON_NODE_NULL,
    JSON_NODE_BOOL,
    JSON_NODE_NUMBER,
    JSON_NODE_STRING,
    JSON_NODE_ARRAY,
    JSON_NODE_OBJECT,
};

struct json_node {
    enum json_node_kind kind;
    /* A string's UTF-8, a number as written, "true" or "false"; else NULL. A NUL follows it. */
    const char *text;
    size_t len;
    const char *name; /* Of a member of an object; else NULL. A NUL follows it. */
    size_t name_len;
    size_t offset; /* Of the value's last byte in the input, or of its opening bracket. */
    size_t count;  /* Of items or members. */
    struct json_node *first, *next;
};

/*
 * `text` holds one value. NULL on failure, with ERROR_CORRUPT and a message that starts
 * "line 3, column 7: ". Bad UTF-8 and halves of surrogate pairs are refused.
 */
struct json_node *json_read(struct arena *arena, const void *text, size_t len, struct error *err);
/* The same for a file that people write: comments and a byte order mark are allowed. */
struct json_node *json_read_commented(struct arena *arena, const void *text, size_t len,
                                      struct error *err);

/* The last member of that name. NULL if there is none, or if `object` is NULL or no object. */
const struct json_node *json_member(const struct json_node *object, const char *name);
/* That member's `text`, or NULL. */
const char *json_member_text(const struct json_node *object, const char *name);
/* For messages: "null", "a number", "an array"... */
const char *json_node_kind_name(enum json_node_kind kind);
/* The line, counted from 1, on which a node that was read from `text` is found. */
size_t json_node_line(const struct json_node *node, const void *text);
