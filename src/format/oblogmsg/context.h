/* The settings under which a statement has its meaning, as `key=value` pairs with spaces between.
 */
#pragma once

#include "model/statement.h"

void context_put(struct buf *out, const struct statement_context *context);
/* Sets what the text has, and passes over the rest. Strings are copied into `arena`. */
void context_read(const char *text, struct statement_context *context, struct arena *arena);
