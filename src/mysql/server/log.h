/* What a server says about its binary log. */
#pragma once

#include "mysql/server/conn.h"

/* Rows of name and size, the oldest first. */
bool log_list_files(struct conn *conn, struct result *files, struct error *err);

/* Where the log ends. Unless writers are locked out, the offset may be ahead of the GTIDs. */
bool log_find_end(struct conn *conn, struct place *end, struct error *err);

/* MariaDB: gives a place that has an offset its GTIDs. None if the offset is not in the log. */
bool log_find_gtids(struct conn *conn, struct place *place, struct error *err);

/* Fails unless `place` is in this server's log, or the server has every transaction before it. */
bool log_check_place(struct conn *conn, const struct place *place, struct error *err);

struct log_retention {
    int64_t seconds; /* 0 for ever, unless it is managed. */
    bool managed;    /* By RDS or Aurora, which with no hours set purge as soon as they can. */
};

bool log_read_retention(struct conn *conn, struct log_retention *out, struct error *err);
/* Gives the place the GTIDs that a global variable holds. */
bool log_select_gtids(struct conn *conn, const char *variable, struct place *place,
                      struct error *err);
