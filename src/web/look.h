/* How the jobs are at this moment: what the server knows of each, and what each says of itself. */
#pragma once

#include "engine/meter.h"
#include "state/card.h"
#include "web/fleet.h"

/* The stages that the API gives, up to a NULL. */
extern const char *const look_stages[];

struct look {
    const char *name, *stage, *error, *hint;
    const char *dir;    /* NULL if the job has not got so far. */
    const char *detail; /* The JSON array that was asked for. */
    struct card card;
    int64_t counts[METER_COUNT];
    int64_t pid, restarts;
    int64_t restart_in_us; /* Negative if none is due. */
    bool has_answered, is_confined, is_held, is_cut_over, is_retired, has_siblings;
    int socket;
};

struct looks {
    struct arena arena;
    struct look *items;
    size_t count;
};

/*
 * Fills a zeroed list with every job, or with those that go by `name`. It asks all at once, so
 * frozen ones cost two seconds in all. `detail` is as for meter_put.
 */
void looks_take(struct looks *looks, struct fleet *fleet, const char *name, const char *detail);
void looks_free(struct looks *looks);
void look_put_json(struct buf *out, const struct look *look);
