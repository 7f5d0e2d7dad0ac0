/* Scripts with which shells complete a command line, made from the option table. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* `shell` may be NULL, which is an error that lists the shells. */
bool completion_put(struct buf *out, const char *shell, struct error *err);
