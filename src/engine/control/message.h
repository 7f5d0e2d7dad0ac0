/*
 * What passes over a job's socket, as named texts (base/lines.h).
 *
 *     order   one line: the order's name, and its tables if it has any
 *     reply   `said` with lines for people, or with a card; or `hint`, `error` and `kind`
 */
#pragma once

#include "engine/control/order.h"

/* The order borrows from `text`, which it spoils. */
bool message_read_order(char *text, struct order *order, struct error *err);
/* Sends `said`, or the failure if that is NULL, and closes `fd`. */
void message_reply(int fd, const char *said, const struct error *failure);
/* Asks the owner, and appends what it said. If there is none, the code is ECONNREFUSED. */
bool message_ask(const char *dir, struct order order, struct buf *said, struct error *err);
/* The same in two steps, to ask many at once. The first gives -1 on failure; the second closes. */
int message_send(const char *dir, struct order order, struct error *err);
bool message_await(int fd, int timeout_ms, struct buf *said, struct error *err);
