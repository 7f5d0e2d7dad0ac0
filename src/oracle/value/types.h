/* Oracle's column types as the model's. Each keeps Oracle's own name in `shape`. */
#pragma once

#include "model/type.h"
#include "sql/lexer.h"

#include <string.h>

/* Oracle compares text by its bytes, and trailing spaces count. */
#define ORACLE_COLLATION "utf8mb4_0900_bin"

static inline struct lexer oracle_lexer(const char *text, size_t len)
{
    return lexer_over(
        text, len,
        (struct lexer_rules){.ansi_quotes = true, .no_backslash_escapes = true, .oracle = true});
}

/* Consumes a name, which is in upper case unless it is quoted. NULL if there is none. */
const char *oracle_take_name(struct lexer *lexer, struct arena *arena);
void oracle_put_name(struct buf *out, const char *name);
/* `owner` may be NULL. */
void oracle_put_qualified(struct buf *out, const char *owner, const char *name);
void oracle_put_string(struct buf *out, const char *text, size_t len);

/* Consumes a type. One that is not Oracle's own is FORM_OPAQUE. False if its size is impossible. */
bool oracle_take_type(struct lexer *lexer, struct arena *arena, struct type *type);

/* CHAR and NCHAR, whose values keep their padding. */
bool oracle_is_padded(const struct type *type);
/* Whether the redo may have its value in pieces, or not at all. */
bool oracle_is_out_of_line(const struct type *type);

static inline bool oracle_is_national(const struct type *type)
{
    return type->kind == TYPE_TEXT && type->form <= FORM_LARGE && type->shape[0] == 'N';
}

static inline bool oracle_has_local_zone(const struct type *type)
{
    return type->form == FORM_ZONED_TIME && strstr(type->shape, "LOCAL");
}

/* Whether a foreign key between the two has a match in databases that have integers. */
bool oracle_types_pair(const struct type *child, const struct type *parent);
#define ORACLE_UNPAIRED_TYPES "its columns and its parent's become different types"
