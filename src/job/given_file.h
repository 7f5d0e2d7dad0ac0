/* Files that options name. A failure is ERROR_USAGE. Any thread may call these. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"

/* Appends the file. One process may build several jobs from it, so a pipe is remembered. */
bool given_file_read(const char *path, size_t limit_bytes, struct buf *out, struct error *err);
/* Its first line, in `arena`; NULL on failure. */
const char *given_file_password(const char *path, struct arena *arena, struct error *err);
