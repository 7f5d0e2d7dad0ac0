/*
 * The Unix socket in a job's directory. A caller sends one message and gets one in reply; each
 * ends where its sender stops writing.
 */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* For the holder of the directory's lock, and open to its user alone. -1 on failure. */
int socket_listen(const char *dir, struct error *err);
void socket_remove(const char *dir);
/* -1 on failure, with the code ECONNREFUSED if nobody listens. */
int socket_call(const char *dir, struct error *err);

bool socket_send(int fd, const struct buf *message, struct error *err);
/* A negative `timeout_ms` waits until the process is asked to stop. */
bool socket_receive(int fd, int timeout_ms, struct buf *message, struct error *err);
/* Whether the other side has gone, and so waits for no reply. */
bool socket_is_abandoned(int fd);
