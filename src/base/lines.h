/* Named texts, one a line: the name, a space, and the text with \\ and \n for those two bytes. */
#pragma once

#include "base/buf.h"

/* A NULL text adds nothing. */
void lines_put(struct buf *out, const char *name, const char *text);
/* Takes the next whole line from `*at`, decoding it in place. False at the end. */
bool lines_next(char **at, const char **name, const char **text);
