/* Knows which tables DDL touches between a place and the end of a server's log. */
#pragma once

#include "mysql/capture/start.h"

struct lookahead;

struct lookahead *lookahead_new(void);
void lookahead_free(struct lookahead *ahead); /* Accepts NULL. */

/* Reads on to the present end of the log, from `from` the first time. */
bool lookahead_update(struct lookahead *ahead, struct conn *conn, const struct start *from,
                      struct error *err);

enum outlook {
    OUTLOOK_SAME,         /* Today's definition is also that of the place. */
    OUTLOOK_SAME_COLUMNS, /* Its keys or options may have been others. */
    OUTLOOK_DIFFERENT,
};

/* What happens to a table, or with no name to a database, after `pos`; NULL means the start. */
enum outlook lookahead_outlook(const struct lookahead *ahead, const struct log_pos *pos,
                               const char *db, const char *name);
/* Whether anything that has been seen concerns a selected table. */
bool lookahead_concerns(const struct lookahead *ahead, const struct selection *selection);
