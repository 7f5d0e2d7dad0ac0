/* Where the server listens, and whom it lets in. None of this does I/O but for a name's look-up. */
#pragma once

#include "job/options.h"

#include <sys/socket.h>

struct access {
    struct sockaddr_storage address;
    socklen_t address_len;
    char host[256]; /* As it was given, without brackets. */
    struct texts allowed_hosts;
    const char *token; /* Without one, no request may change anything. */
    bool is_loopback;
    bool guards_reads; /* Others can reach it, so they need the token to read too. */
};

/* Borrows `token`, which may be NULL, and the hosts. Refuses to face others without a token. */
bool access_plan(struct access *access, const char *listen, const char *token,
                 struct texts allowed_hosts, struct error *err);

/* Each takes the value of the header, or NULL. */
bool access_knows_host(const struct access *access, const char *host);
bool access_allows_origin(const char *origin, const char *host);
bool access_has_token(const struct access *access, const char *authorization);
