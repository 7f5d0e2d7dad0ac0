/* A TCP connection, with or without TLS. One thread at a time, but for channel_interrupt. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "driver/endpoint.h"

struct ssl_ctx_st;

struct channel {
    int fd;
    struct ssl_st *tls;
};

struct address {
    char host[256];
    unsigned port;
};

/* Reads HOST[:PORT], with an IPv6 host in brackets. */
bool channel_parse_address(const char *text, unsigned usual_port, struct address *out);

/* Follows the endpoint's ssl-mode and files. After a failure there is nothing to close. */
bool channel_connect(struct channel *channel, const struct address *address,
                     const struct endpoint *endpoint, int timeout_ms, struct error *err);
/* Takes over an accepted socket, even if it fails. `tls` may be NULL. */
bool channel_accept(struct channel *channel, int fd, struct ssl_ctx_st *tls, int timeout_ms,
                    struct error *err);
/* With `ca`, a client must show a certificate that it has signed. NULL on failure. */
struct ssl_ctx_st *channel_server_tls(const char *cert, const char *key, const char *ca,
                                      struct error *err);

/* Appends what has come, waiting up to `timeout_ms` for that. A closed connection is a failure. */
bool channel_read(struct channel *channel, struct buf *into, int timeout_ms, struct error *err);
/* Fails if the other side takes nothing for ten minutes, or a stop is requested. */
bool channel_write(struct channel *channel, const void *bytes, size_t len, struct error *err);
/* Makes every wait fail soon. */
void channel_interrupt(const struct channel *channel);
void channel_close(struct channel *channel);
