/* Regular expressions as Java's programs take them in their settings. One thread at a time. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"

/* A list, of which any may match. Each must match all of a text. Zeroed, it is empty. */
struct regexes {
    void **codes;
    size_t count;
};

bool regexes_add(struct regexes *list, const char *pattern, bool any_case, struct error *err);
/* Adds those of a comma-separated list, for any letter case. */
bool regexes_add_list(struct regexes *list, const char *patterns, struct error *err);
void regexes_free(struct regexes *list);

bool regexes_match(const struct regexes *list, const char *text);
/* The first one's `replacement`, with its $1 and ${name}, if that one matches; otherwise `text`. */
const char *regexes_replace(const struct regexes *list, const char *text, const char *replacement,
                            struct arena *arena);
/* Fails if `replacement` names a group that the first one lacks. */
bool regexes_check_replacement(const struct regexes *list, const char *replacement,
                               struct error *err);

/* Gives the next item of a list, and moves past it; NULL at the end. Brackets keep it whole. */
const char *regexes_next_item(const char **list, char separator, struct arena *arena);
