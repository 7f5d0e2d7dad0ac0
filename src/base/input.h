/* Reads a file or standard input ("-"), unpacking gzip and zstd, which it tells by content. */
#pragma once

#include "base/buf.h"
#include "base/cursor.h"
#include "base/error.h"

struct input;

struct input *input_open(const char *path, struct error *err);
void input_close(struct input *input); /* Accepts NULL. */
/*
 * Appends the first `len` bytes, and up to 64 KiB if they are at hand. A pipe cannot be opened
 * again, so it is kept for the next input_open of that path. Appends nothing after a failure, which
 * that call will then report.
 */
void input_glance(const char *path, size_t len, struct buf *out);

/*
 * Shows at least `len` unread bytes, or all that are left if there are fewer. They stay valid
 * until the next peek. A later peek sees what has been appended to the file since.
 */
bool input_peek(struct input *input, size_t len, struct cursor *bytes, struct error *err);
void input_skip(struct input *input, size_t len);
/* Whether a peek would return without waiting for a pipe's writer. */
bool input_ready(const struct input *input);
