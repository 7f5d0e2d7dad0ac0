/*
 * MariaDB's UUID, INET4 and INET6, from the bytes that it logs to the text that SELECT prints. The
 * log leaves out trailing zero bytes: put them back first. Each function returns the new end.
 */
#pragma once

#include <stdint.h>

enum {
    ADDRESS_MAX_LEN = 48 /* Room that any one `put` may use. */
};

char *address_put_uuid(char *out, const uint8_t bytes[16]);
char *address_put_inet4(char *out, const uint8_t bytes[4]);
char *address_put_inet6(char *out, const uint8_t bytes[16]);
