#include "file/stream.h"

#include "base/file.h"

#include <errno.h>
#include <unistd.h>

static bool stream_write(void *self, const void *bytes, size_t len, struct error *err)
{
    (void)self;
    if (file_write_all(STDOUT_FILENO, bytes, len, "standard output", err))
        return true;
    if (err->code == EPIPE)
        err->kind = ERROR_STOPPED;
    return false;
}

/* Nothing is buffered here. */
static bool stream_commit(void *self, const char *checkpoint, struct error *err)
{
    (void)self;
    (void)checkpoint;
    (void)err;
    return true;
}

const struct outlet_ops stream_to_stdout = {stream_write, stream_commit};
