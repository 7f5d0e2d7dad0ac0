/* Texts as words of a command line, so that a hint can be pasted into a shell whatever it names. */
#pragma once

#include "base/buf.h"

/* In quotes if it needs them. */
void word_put(struct buf *out, const char *text);
/* A database, table or column as the options take it: in backticks if it needs them. */
void word_put_name(struct buf *out, const char *name);

struct word {
    char text[1024];
};

/*
 * One word of a hint, to be printed at once; as $'...' if it has a control character. In `form`, %s
 * takes a text and %n a name: "%n.%n".
 */
struct word word_of(const char *form, ...);
