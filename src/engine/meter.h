/*
 * What a job has done since its process began: counts, each table's copy, where the time goes, and
 * the recent past of those. Any thread may call these, and each accepts a NULL meter.
 */
#pragma once

#include "base/buf.h"

/* The times come first, and are in microseconds. */
enum meter_count {
    METER_IDLE, /* There was nothing to do, or a limit on the rate held the job back. */
    METER_SOURCE,
    METER_STORE,
    METER_TARGET,
    METER_COPIED,
    METER_CHANGES,
    METER_RETRIES,
    METER_EXPECTED, /* This and those below are of the latest copy. */
    METER_TABLE_ROWS,
    METER_TABLES,
    METER_TABLES_DONE,
    METER_COUNT,
    METER_NOTHING = METER_COUNT,
};

extern const char *const meter_names[METER_COUNT];

struct meter *meter_new(void);
void meter_free(struct meter *meter);

void meter_add(struct meter *meter, enum meter_count count, int64_t amount);
/* For the job's own thread: its time goes to this from now on. */
void meter_turn(struct meter *meter, enum meter_count to);
/*
 * The same for a wait for changes, of which the last was committed at `time_us`; negative after a
 * heartbeat. If the job is behind, the wait is the store's while that has more, else the source's.
 */
void meter_turn_to_wait(struct meter *meter, int64_t time_us, bool reads_store);
void meter_note_drained(struct meter *meter, bool is_drained);

/* Lists a table as waiting for its copy, or as copied by an earlier run. */
void meter_plan_table(struct meter *meter, const char *db, const char *name, uint64_t expected_rows,
                      bool is_done);
/* These two pass over a table that is not listed, or is done. */
void meter_add_table_rows(struct meter *meter, const char *db, const char *name, uint64_t rows);
void meter_end_table(struct meter *meter, const char *db, const char *name);

/* Call it often: it takes a sample when one is due. `lag_us` is negative if it is not known. */
void meter_tick(struct meter *meter, int64_t lag_us);
/*
 * Appends each count as a named text (base/lines.h). If `detail` is "tables" or "history", the text
 * named `detail` has that as a JSON array. `activity` sums the counts up for people.
 */
void meter_put(struct meter *meter, const char *detail, struct buf *out);
