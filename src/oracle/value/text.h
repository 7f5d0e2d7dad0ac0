/*
 * Values as Oracle prints them under our session's settings, in SQL_REDO and through TO_CHAR alike.
 * Copy and stream both come through here. Nothing is rounded.
 */
#pragma once

#include "base/arena.h"
#include "model/cell.h"
#include "model/type.h"

#define ORACLE_DATE_FORMAT "SYYYY-MM-DD HH24:MI:SS"
#define ORACLE_TIMESTAMP_FORMAT ORACLE_DATE_FORMAT ".FF9"
#define ORACLE_ZONED_FORMAT ORACLE_TIMESTAMP_FORMAT " TZH:TZM"

/*
 * Gives NULL, or why the text is no value of the type. The cell of a string points to `text`
 * itself, and any other into `arena`.
 */
const char *oracle_read_value(const struct type *type, const char *text, size_t len,
                              struct arena *arena, struct cell *cell);

/* Appends an expression that gives the value. It must not be a large one. */
void oracle_put_value(struct buf *out, const struct type *type, const struct cell *cell);
/* Appends an expression that prints the column for oracle_read_value. */
void oracle_put_printer(struct buf *out, const struct type *type, const char *column);

/* Reads a DATE as seconds since 1970, as if it were in UTC. */
bool oracle_read_clock(const char *text, size_t len, uint32_t *clock_s);
/* Reads +05:45. */
bool oracle_read_offset(const char *text, size_t len, int *minutes);
/* Writes len / 2 bytes. False for anything but pairs of hexadecimal digits. */
bool oracle_unhex(char *out, const char *text, size_t len);
