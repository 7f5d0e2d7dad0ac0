/* Reading MySQL's binary JSON. Only the json files include this. */
#pragma once

#include "mysql/value/json_writer.h"

/* A value that has not been looked at yet. It starts at `at` and takes `room` bytes at most. */
struct json_packed {
    const uint8_t *at;
    uint32_t room; /* This narrow so that the struct is passed in registers. */
    uint8_t type;
};

/* An object or array whose entries are known to lie within it. */
struct json_container {
    const uint8_t *start;
    size_t size, count;
    unsigned width; /* Of a count or an offset. */
    bool is_object;
};

/* The root of a document. */
struct json_packed json_packed_root(const uint8_t *binary, size_t len);
bool json_packed_is_container(struct json_packed value);

bool json_container_open(struct json_writer *writer, struct json_packed value,
                         struct json_container *container);
/* Gives the value at `child->index`, and sets the child's key. */
bool json_container_get(struct json_writer *writer, const struct json_container *container,
                        struct json_place *child, struct json_packed *value);

bool json_write_packed(struct json_writer *writer, const struct json_place *place,
                       struct json_packed value);
