/* Reading what json_put_type_query's expression gives. Only the json files include this. */
#pragma once

#include "mysql/value/json_writer.h"

/*
 * The types that the server reported. The query numbers the members of all objects in one series
 * and the elements of all arrays in another, a container at a time, in the order in which they
 * open.
 */
struct json_types {
    size_t *firsts;   /* For each container in that order, where its children start in `scalars`. */
    uint8_t *scalars; /* The root, the members, the elements. JSON_PLAIN where none was reported. */
};

/* Matches `answer` to the containers of `text`. The result lives in the scratch's arena. */
bool json_types_read(struct json_writer *writer, const char *text, size_t len, const char *answer,
                     size_t answer_len, struct json_types *types);
