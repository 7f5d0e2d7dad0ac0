#include "base/file.h"

#include "base/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

bool file_write_all(int fd, const void *bytes, size_t len, const char *what, struct error *err)
{
    for (const char *at = bytes; len > 0;) {
        ssize_t written = write(fd, at, len);
        if (written < 0 && errno != EINTR)
            return error_errno(err, errno, "write to %s", what);
        if (written > 0) {
            at += written;
            len -= (size_t)written;
        }
    }
    return true;
}

bool file_read_whole(const char *path, size_t limit_bytes, struct buf *out, struct error *err)
{
    struct input *input = input_open(path, err);
    if (!input)
        return false;
    struct cursor all;
    bool ok = input_peek(input, limit_bytes + 1, &all, err);
    if (ok && cursor_left(&all) > limit_bytes)
        ok = error_set(err, ERROR_USAGE, "%s is larger than the limit of %zu MiB", path,
                       limit_bytes / MIB);
    if (ok)
        buf_add(out, all.at, cursor_left(&all));
    input_close(input);
    return ok;
}

bool file_make_dirs(const char *path, struct error *err)
{
    size_t len = strlen(path);
    char *prefix = mem_strndup(path, len);
    bool ok = true;
    for (size_t i = 1; ok && i <= len; i++) {
        if (path[i] != '/' && path[i] != '\0')
            continue;
        prefix[i] = '\0';
        if (mkdir(prefix, 0700) != 0 && errno != EEXIST)
            ok = error_errno(err, errno, "create the directory %s", prefix);
        prefix[i] = path[i];
    }
    free(prefix);
    return ok;
}

int file_open_temporary(struct error *err)
{
    /* /tmp is often memory, which is what the caller is trying to spare. */
    const char *dir = getenv("TMPDIR");
    char *path = mem_printf("%s/dbweir-XXXXXX", dir && *dir ? dir : "/var/tmp");
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0) {
        error_format_errno(err, errno, "create %s", path);
        error_advise(err, "set TMPDIR to a writable directory with room for a large transaction");
    } else {
        unlink(path);
    }
    free(path);
    return fd;
}
