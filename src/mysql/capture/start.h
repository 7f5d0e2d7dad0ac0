/* Finding things in a server's log: where to start, and what came before it. */
#pragma once

#include "mysql/capture/bound.h"
#include "mysql/server/conn.h"

struct start {
    struct place place;
    bool by_file; /* The offset is exact, and saves the server a search for the GTIDs. */
};

/* Turns a checkpoint, or else --from, into a place. The caller frees it, even after a failure. */
bool start_find(struct conn *conn, const char *checkpoint, const char *from, struct start *start,
                struct error *err);

/* Opens a reader that ends where the log now ends. The caller closes it, even after a failure. */
bool start_look(struct reader *reader, const struct conn *conn, const struct start *from,
                enum group_filter filter, struct error *err);

/* When a file of this server was begun, to the second. */
bool start_read_creation_time(struct conn *conn, const char *file, int64_t *time_us,
                              struct error *err);

/* The top of a file of this server. */
struct start start_of_file(const struct conn *conn, const char *file);

/*
 * Looks back for the rows of the XA transaction that the reader's pending step commits. They were
 * logged when it was prepared, which may be files before the place where reading began.
 */
bool start_find_prepared(struct conn *conn, struct reader *reader, struct error *err);
