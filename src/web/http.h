/* The HTTP server: it holds each request to the rules of access, and hands it to the API. */
#pragma once

#include "web/fleet.h"

#define HTTP_DEFAULT_ADDRESS "127.0.0.1:7420"

/*
 * Listens as the settings say, on threads of its own, and borrows the fleet. If no token is given
 * and `own_token_path` is not NULL, one is kept in that file. NULL on failure.
 */
struct http *http_start(const struct settings *settings, struct fleet *fleet,
                        const char *own_token_path, struct error *err);
void http_stop(struct http *http); /* Accepts NULL. */
