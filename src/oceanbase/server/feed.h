/* The records that one client gets from a store. One thread at a time. */
#pragma once

#include "oceanbase/server/promises.h"
#include "oceanbase/server/wish.h"

struct proxy_feed {
    struct promises *promises;
    struct wish *wish;
    struct store_reader reader;
    struct store_end end;
    struct encoder *encoder;
    int64_t start_us;
    int64_t end_us;  /* All that the store had when it was opened is before this. */
    int64_t time_us; /* Of the last transaction; or the safe point, if that is later. */
    int64_t beat_ms, beat_us;
    struct batch *batch; /* That is being written, */
    size_t batch_at;
    int64_t floor_us;
    struct txn txn; /* and the present transaction as it is served. */
    bool inside;
};

/* The caller closes it, even after a failure. A start that the store lacks is ERROR_PURGED. */
bool proxy_feed_open(struct proxy_feed *feed, const char *dir, struct promises *promises,
                     struct wish *wish, struct error *err);
/* Appends some whole records, perhaps none. Sets `*is_idle` if the store has no more for now. */
bool proxy_feed_read(struct proxy_feed *feed, struct buf *records, bool *is_idle,
                     struct error *err);
void proxy_feed_close(struct proxy_feed *feed);
