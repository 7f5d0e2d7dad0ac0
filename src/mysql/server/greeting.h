/*
 * Told to use TLS where the server offers none, the client library goes on in plain text, yet sends
 * the bare password as if it were safe. So the greeting is watched as the library reads it, on the
 * connection itself: an answer from any other would prove nothing about this one.
 */
#pragma once

#include "base/mem.h"

struct greeting {
    bool needs_tls; /* Without TLS, hang up. Otherwise the library is told that there is none. */
    bool lacks_tls; /* The result. */
    size_t len;
    uint8_t bytes[256];
};

/* Once, after the library has been started. */
void greeting_set_up(void);
/* Watches this thread's next connection. NULL ends that. */
void greeting_await(struct greeting *greeting);
