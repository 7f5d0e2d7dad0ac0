#include "state/replace.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

static bool sync_folder_of(const char *path, struct error *err)
{
    char *copy = mem_strdup(path);
    int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool ok = (fd >= 0 && fsync(fd) == 0) || error_errno(err, errno, "sync the folder of %s", path);
    if (fd >= 0)
        close(fd);
    free(copy);
    return ok;
}

bool replace_file(const char *path, const void *bytes, size_t len, bool synced, struct error *err)
{
    char *draft = mem_printf("%s.new", path);
    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    bool ok = (fd >= 0 || error_errno(err, errno, "create %s", draft)) &&
              file_write_all(fd, bytes, len, draft, err) &&
              (((!synced || fsync(fd) == 0) && rename(draft, path) == 0) ||
               error_errno(err, errno, "write %s", path)) &&
              (!synced || sync_folder_of(path, err));
    if (fd >= 0)
        close(fd);
    free(draft);
    return ok;
}
