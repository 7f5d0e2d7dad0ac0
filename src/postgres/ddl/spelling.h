/* Names and strings as PostgreSQL takes them. Every result lives in `arena`. */
#pragma once

#include "model/selection.h"

/*
 * A name is kept, letter case and all, unless it is too long or is reserved. Then it is cut to
 * fit, and ends in a hash of the whole.
 */
struct name spelling_table(struct name name, struct arena *arena);
const char *spelling_column(const char *name, struct arena *arena);
/* For an index, a sequence or a function, which share one namespace with all of a schema's. */
const char *spelling_member(const char *table, const char *member, const char *kind,
                            struct arena *arena);

/* These take the target's names. */
const char *spelling_quote(const char *name, struct arena *arena);
const char *spelling_quote_name(struct name name, struct arena *arena);

/* These take the source's names, and quote the target's. */
const char *spelling_quote_table(struct name name, struct arena *arena);
const char *spelling_quote_column(const char *name, struct arena *arena);

/* Literals that read the same under any standard_conforming_strings. */
const char *spelling_string(const char *text, struct arena *arena);
const char *spelling_bytes(const void *bytes, size_t len, struct arena *arena);
/* Whether it is UTF-8 without a NUL. */
bool spelling_is_text(const char *bytes, size_t len);
