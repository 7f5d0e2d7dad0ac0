/*
 * Asks the server for the types of a column's scalars by their paths, which costs it far less than
 * json_put_type_query's walk through each document. Only some scalars need asking about: numbers,
 * and strings that could be the text of a date, a time or a binary value. The paths of those are
 * learnt from a sample, and a document that has one elsewhere is left to that walk.
 */
#pragma once

#include "mysql/value/json.h"

enum {
    JSON_MOST_PATHS = 32
};

/* A zeroed one has learnt nothing. */
struct json_paths {
    struct buf text; /* The paths, one after another, */
    size_t ends[JSON_MOST_PATHS], count;
    size_t documents, doubts; /* and how much the sample had. */
    bool gave_up;
};

void json_paths_free(struct json_paths *paths);

/* Takes a document as SELECT prints it. Any other text makes it give up. */
void json_paths_learn(struct json_scratch *scratch, struct json_paths *paths, const char *text,
                      size_t len);
/* Whether asking by path is the cheaper way for documents like those. */
bool json_paths_pay(const struct json_paths *paths);

/* Appends an expression for a select list. */
void json_paths_put_query(const struct json_paths *paths, const char *quoted_column,
                          struct buf *out);
/*
 * Makes the cell that json_from_text would, given what that expression gave. False if the answer
 * leaves any type in doubt, and for all that json_from_text would refuse.
 */
bool json_paths_read(struct json_scratch *scratch, const struct json_paths *paths, const char *text,
                     size_t len, const char *answer, size_t answer_len, struct arena *arena,
                     struct cell *out);
