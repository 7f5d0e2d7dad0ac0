/* What the server says of its redo. */
#pragma once

#include "oracle/redo/logs.h"
#include "oracle/redo/position.h"
#include "oracle/server/session.h"

bool oracle_current_scn(struct oracle *oracle, uint64_t *scn, struct error *err);
/* All that has committed by now, with a restart point before every open transaction. */
bool oracle_mark(struct oracle *oracle, struct position *out, struct error *err);
/* The same as a checkpoint, for the caller to free. */
char *oracle_log_end(void *conn, struct error *err);
/* Fails unless the position is in the redo of this database and incarnation. */
bool oracle_check_position(const struct oracle *oracle, const struct position *position,
                           struct error *err);

/* Fills in the threads and the bound of a zeroed listing. */
bool oracle_list_threads(struct oracle *oracle, struct log_listing *listing, struct error *err);
/* Then this adds the logs that a pass after `scn` may need. */
bool oracle_list_logs(struct oracle *oracle, struct log_listing *listing, uint64_t scn,
                      struct error *err);

/* Turns what --from says, which may be NULL, into a position of this server's. */
bool oracle_find_start(struct oracle *oracle, const char *from, struct position *out,
                       struct error *err);
/* The end of the logs before those that have `scn`; `scn` itself if there are none. */
bool oracle_find_earlier(struct oracle *oracle, uint64_t *scn, struct error *err);
