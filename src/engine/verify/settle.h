/*
 * Decides suspects while a job runs, without holding it up. The source's row was read after the
 * target's, so the log between them is read: the first change to that key after the target's place
 * has, as its old image, what the source held exactly there.
 *
 * Rows without a key cannot be followed one by one. Their table is equal if there is a moment,
 * within the time of the source's read, at which the log explains every surplus on either side.
 */
#pragma once

#include "engine/verify/trail.h"

/* A suspect, and what the log says of it. */
struct inquiry {
    struct suspect suspect;
    const struct table *table; /* The binding's. */
    const struct cell *key_row;
    int64_t surplus;  /* Without a key: how many more the source has. */
    bool is_rewound;  /* The source's row is that of the target's place. */
    bool is_doubtful; /* The log does not say enough. */
    bool is_moved;    /* For a repair: the job has since written to this key. */
};

/* As many suspects as fit into memory. */
struct docket {
    struct survey *survey;
    struct arena arena;
    struct map by_key; /* A pairing's number and the packed key. The values are inquiries. */
    uint64_t share, share_count;
    struct buf key;
    struct trail trail;
    struct docket_table *tables; /* For each pairing. */
};

/* Calls `decided` with each docket, in which only real differences are left. */
bool settle_all(struct survey *survey,
                bool (*decided)(void *context, struct docket *docket, struct error *err),
                void *context, struct error *err);

/*
 * Moves the source's rows on to `until`, a place of the job, for a repair. The first call takes
 * them from the places where they were compared. One that cannot be followed becomes doubtful.
 */
bool settle_advance(struct docket *docket, const char *until, struct error *err);
