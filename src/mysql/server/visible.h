/*
 * The server writes a transaction to its log before it commits it, so for a moment (a long one,
 * under semi-synchronous replication) the log has changes that no read sees. These find places
 * that are past that moment, with no lock, no write and no further privilege.
 */
#pragma once

#include "mysql/server/conn.h"

/* An end of the log that has all that earlier reads saw, and of which later reads see all. */
bool visible_find(struct conn *conn, struct place *place, struct error *err);
/* As log_find_end, but waits, briefly or not, so that its GTIDs are not behind its offset. */
bool visible_find_end(struct conn *conn, struct place *place, bool is_patient, struct error *err);
/* Inside a consistent snapshot of MariaDB: where in the log that is. */
bool visible_find_snapshot(struct conn *conn, struct log_pos *at, struct error *err);
