/* Messages for people, on standard error. Any thread may log. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* `terminal` chooses colour and a footer over time stamps. `quiet` leaves out log_info. */
void log_configure(bool terminal, bool quiet);

/* From now on each message is one JSON object on a line. */
void log_use_json(void);

void log_info(const char *format, ...) PRINTF_LIKE(1, 2);
void log_warn(const char *format, ...) PRINTF_LIKE(1, 2);
/* Says nothing if the same warning has been given before. */
void log_warn_once(const char *format, ...) PRINTF_LIKE(1, 2);
void log_error(const struct error *err);

/* On a terminal, keeps `lines` below all messages until the next call; "" removes them. */
void log_footer(const char *lines);

/* Appends text from a database so that it cannot break a line or steer a terminal. */
void log_put_printable(struct buf *out, const char *text, size_t len);
/* Appends a count with separators, as 1,234,567. */
void log_put_count(struct buf *out, uint64_t count);
/* Appends a size as 12.5 MiB, or a time as 3 h, in the largest unit that suits. */
void log_put_size(struct buf *out, uint64_t bytes);
void log_put_duration(struct buf *out, int64_t seconds);
