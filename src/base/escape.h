/*
 * Bytes as the inside of a quoted string. Each function writes at `out`, adds neither quotes nor a
 * NUL, and returns the new end. None reads outside its input.
 */
#pragma once

#include <stddef.h>

enum {
    ESCAPE_SLACK = 32 /* Bytes past the end of the result that may be overwritten. */
};

/* Valid UTF-8, escaped as MySQL prints JSON strings. Needs room for 6 * len + ESCAPE_SLACK. */
char *escape_json(char *out, const void *text, size_t len);
/* The same, but NULL if `text` is not valid UTF-8. */
char *escape_json_checked(char *out, const void *text, size_t len);

/* With padding and on one line. Needs room for (len + 2) / 3 * 4. */
char *escape_base64(char *out, const void *bytes, size_t len);
/* In upper case. Needs room for 2 * len. */
char *escape_hex(char *out, const void *bytes, size_t len);

/*
 * For a MySQL '...' literal on a connection with SET NAMES binary and without NO_BACKSLASH_ESCAPES.
 * Needs room for 2 * len + ESCAPE_SLACK.
 */
char *escape_sql(char *out, const void *bytes, size_t len);
