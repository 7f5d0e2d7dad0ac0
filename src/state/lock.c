#include "state/lock.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

int lock_state_dir(const char *dir, struct error *err)
{
    char *path = mem_printf("%s/lock", dir);
    int fd = -1;
    if (file_make_dirs(dir, err) && (fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0)
        error_format_errno(err, errno, "open %s", path);
    struct flock lock = {.l_type = F_WRLCK};
    if (fd < 0) {
        error_advise(err, "give a writable directory with --state");
    } else if (fcntl(fd, F_SETLK, &lock) != 0) {
        fcntl(fd, F_GETLK, &lock);
        error_format(err, ERROR_CONFIG, "this job is already running, as process %d",
                     (int)lock.l_pid);
        error_advise(err, "stop that one first, or give this job another --name");
        close(fd);
        fd = -1;
    }
    free(path);
    return fd;
}

char *lock_standby_dir(const char *dir)
{
    return mem_printf("%s/standby", dir);
}

bool lock_is_held(const char *dir)
{
    char *path = mem_printf("%s/lock", dir);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    free(path);
    if (fd < 0)
        return false;
    struct flock lock = {.l_type = F_WRLCK};
    bool held = fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    close(fd);
    return held;
}

void lock_remove(const char *dir)
{
    char *path = mem_printf("%s/lock", dir);
    unlink(path);
    free(path);
}
