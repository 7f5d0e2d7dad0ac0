#include "state/socket.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define NAME "dbweir.sock"
#define LONGEST_MESSAGE_BYTES (16 * MIB)

enum {
    BACKLOG = 64,
    STOP_POLL_MS = 100,
    SEND_TIMEOUT_S = 2,
};

/* An address holds 108 bytes. A longer path is reached through a descriptor of its directory. */
static int open_socket(const char *dir, bool listens, struct error *err)
{
    int folder = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int fd = folder < 0 ? -1 : socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_un address = {AF_UNIX};
    size_t room = sizeof address.sun_path;
    if ((size_t)snprintf(address.sun_path, room, "%s/" NAME, dir) >= room)
        snprintf(address.sun_path, room, "/proc/self/fd/%d/" NAME, folder);
    const struct sockaddr *where = (const struct sockaddr *)&address;
    /* Nobody can connect before `listen`, by when the mode is right. */
    bool ok =
        fd >= 0 && (listens ? bind(fd, where, sizeof address) == 0 &&
                                  chmod(address.sun_path, 0600) == 0 && listen(fd, BACKLOG) == 0
                            : connect(fd, where, sizeof address) == 0);
    if (!ok)
        error_format_errno(err, !listens && errno == ENOENT ? ECONNREFUSED : errno, "%s %s/" NAME,
                           listens ? "listen on" : "connect to", dir);
    if (!ok && fd >= 0)
        close(fd);
    if (folder >= 0)
        close(folder);
    return ok ? fd : -1;
}

int socket_listen(const char *dir, struct error *err)
{
    socket_remove(dir);
    return open_socket(dir, true, err);
}

void socket_remove(const char *dir)
{
    char *path = mem_printf("%s/" NAME, dir);
    unlink(path);
    free(path);
}

int socket_call(const char *dir, struct error *err)
{
    return open_socket(dir, false, err);
}

bool socket_send(int fd, const struct buf *message, struct error *err)
{
    for (size_t sent = 0; sent < message->len;) {
        ssize_t len =
            send(fd, message->data + sent, message->len - sent, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (len >= 0)
            sent += (size_t)len;
        else if (errno != EAGAIN || !poll(&(struct pollfd){fd, POLLOUT}, 1, SEND_TIMEOUT_S * 1000))
            return error_errno(err, errno, "write to the job's socket");
    }
    shutdown(fd, SHUT_WR);
    return true;
}

bool socket_receive(int fd, int timeout_ms, struct buf *message, struct error *err)
{
    int64_t end_ms = clock_steady_ms() + timeout_ms;
    while (message->len < LONGEST_MESSAGE_BYTES) {
        ssize_t len = recv(fd, buf_reserve(message, 4 * KIB), 4 * KIB, MSG_DONTWAIT);
        if (len == 0 || (len < 0 && errno == ECONNRESET))
            return true;
        if (len > 0)
            message->len += (size_t)len;
        else if (errno != EAGAIN)
            return error_errno(err, errno, "read the job's socket");
        else if (!stop_check(err))
            return false;
        else if (timeout_ms >= 0 && clock_steady_ms() >= end_ms)
            return error_set(err, ERROR_BUSY, "the job's process does not answer");
        else
            poll(&(struct pollfd){fd, POLLIN}, 1, STOP_POLL_MS);
    }
    return error_set(err, ERROR_CORRUPT, "a message on the job's socket is too long");
}

bool socket_is_abandoned(int fd)
{
    return poll(&(struct pollfd){fd}, 1, 0) > 0;
}
