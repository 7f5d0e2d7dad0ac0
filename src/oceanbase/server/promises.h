/*
 * A LogProxy client resumes by time, and trusts that nothing older than a heartbeat comes after it.
 * A store's commit times are another machine's, may be whole seconds, and can go back. So each time
 * that is given out as a safe point is first kept on disk, with the place in the store at which it
 * was promised, and a later transaction that is older is served with that time instead. Any thread
 * may use it.
 */
#pragma once

#include "store/reader.h"

enum {
    /* The safe point of an empty store. Unlike WIRE_EARLIEST_US, it is refused after a trim. */
    PROMISES_FIRST_US = 2000000
};

struct promises;

/* Only one process at a time may have those of a store. NULL on failure. */
struct promises *promises_open(const char *dir, struct error *err);
void promises_close(struct promises *promises); /* Accepts NULL. */

/*
 * Gives the store's end, which every reader must learn in this way, and the safe point for one that
 * has read up to it. With `closes`, that is later than all that the store has.
 */
bool promises_poll(struct promises *promises, bool closes, struct store_end *end, int64_t *safe_us,
                   struct error *err);

/* The earliest time that a transaction may have in the batch that the reader has just read. */
int64_t promises_floor(struct promises *promises, const struct store_reader *reader);
/* The latest time that was promised in the segments before that one, or 0. */
int64_t promises_before(struct promises *promises, uint64_t segment);
/* A commit time by which to seek, so as to miss nothing that is served as `time_us` or later. */
int64_t promises_seek_time(struct promises *promises, int64_t time_us);
