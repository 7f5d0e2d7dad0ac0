/* scheme://[user[:password]@]host[:port][/db][?key=value&...], with %XX for any byte. */
#pragma once

#include "base/error.h"
#include "driver/endpoint.h"

bool url_is_url(const char *text);
/* Fills an endpoint of which only `role` is set. No error shows the password. */
bool url_parse(struct endpoint *endpoint, const char *text, struct error *err);
/* Overwrites the password, if there is one, so that the process list does not show it. */
void url_hide_password(char *text);
/* Copies into the endpoint. A % that starts no escape stands for itself. Empty text gives NULL. */
const char *url_decode(struct endpoint *endpoint, const char *text, size_t len);
