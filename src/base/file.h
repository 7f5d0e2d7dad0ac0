/* Small helpers over POSIX files. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* `what` names the file in an error. */
bool file_write_all(int fd, const void *bytes, size_t len, const char *what, struct error *err);
/* Appends the whole file, which may be compressed and may not exceed `limit_bytes`. */
bool file_read_whole(const char *path, size_t limit_bytes, struct buf *out, struct error *err);
/* Makes the directory and its parents, for the owner alone. */
bool file_make_dirs(const char *path, struct error *err);
/* A file with no name in $TMPDIR, or else /var/tmp. -1 on failure. */
int file_open_temporary(struct error *err);
