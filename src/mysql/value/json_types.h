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

/* Takes all before the next `stop`, or all that is left, and passes over the `stop`. */
struct cursor json_take_field(struct cursor *cur, char stop);
/* From what JSON_TYPE calls a number or anything that is printed as a string. */
bool json_scalar_named(struct cursor name, enum json_scalar *scalar);

/* Gives the type of the scalar at a place. False if it is not known. */
typedef bool json_asker(void *context, const struct json_place *place, enum json_scalar *scalar);
/* As json_from_text, but asks about each scalar whose text leaves a doubt. `out` may be NULL. */
bool json_read_asking(struct json_scratch *scratch, const char *text, size_t len, json_asker *ask,
                      void *context, struct arena *arena, struct cell *out);
