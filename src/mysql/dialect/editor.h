/* What the parts of adapt.c share: a statement's tokens, each of which may be replaced. */
#pragma once

#include "mysql/dialect/adapt.h"
#include "sql/lexer.h"

struct edit {
    struct lexer lexer; /* At the token. */
    const char *text;   /* What takes its place, or NULL. */
};

/* Tokens from `start` up to `end`. */
struct range {
    size_t start, end;
};

struct editor {
    struct adaptation *adaptation;
    const struct platform *platform;
    const struct statement *statement;
    struct arena *arena;
    const struct table *before, *after; /* Either may be NULL. */
    struct edit *tokens;                /* The last is TOKEN_END. */
    size_t count;
    size_t next_column; /* Of `after`: the one after the last that was named. */
    bool creates;
    bool crosses;              /* From one flavour to another. */
    const char *kind, *member; /* What notes are about. */
};

/* A phrase that some servers lack. */
struct phrase_rule {
    const char *phrases;
    enum ability ability;
    bool has_value;          /* A value follows, perhaps after "=". */
    const char *replacement; /* NULL leaves it out. */
    const char *note;        /* NULL if it is only a matter of storage; "" to say nothing. */
};

/* editor.c */

void editor_open(struct editor *editor, struct adaptation *adaptation,
                 const struct statement *statement);
void editor_put(const struct editor *editor, struct buf *out);
/* The place after one of the phrases, or 0 if none is at `at`. */
size_t editor_match(const struct editor *editor, size_t at, const char *phrases);
/* The same, but `at` if none is there. */
size_t editor_pass(const struct editor *editor, size_t at, const char *phrases);
/* The place after the token, or after the group in parentheses that it opens. */
size_t editor_skip(const struct editor *editor, size_t at);
/* Of the first of the phrases outside parentheses, or the range's end. */
size_t editor_find(const struct editor *editor, struct range range, const char *phrases);
const char *editor_value(const struct editor *editor, size_t at);
/* "" leaves the tokens out. */
void editor_replace(struct editor *editor, struct range range, const char *text);
void editor_surround(struct editor *editor, struct range range, const char *before,
                     const char *after);
void editor_note(struct editor *editor, enum fidelity fidelity, const char *format, ...)
    PRINTF_LIKE(3, 4);
void editor_apply_rules(struct editor *editor, struct range range, const struct phrase_rule *rules,
                        size_t count);

/* adapt_expression.c */

/* Respells what it can. Gives the first thing that the target has no words for, or NULL. */
const char *adapt_expression(struct editor *editor, struct range range);

/* From after the view's name. False if the target cannot have it. */
bool adapt_view(struct editor *editor, struct range range);

/* adapt_column.c */

/* From the column's name on. */
void adapt_column(struct editor *editor, struct range range);
/* Notes what becomes of a collation that the target lacks. */
void adapt_note_collation(struct editor *editor, const char *collation);
