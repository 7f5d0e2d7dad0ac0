/* What `tail` and `events` have in common: where to start and end, and the feed from there. */
#pragma once

#include "oracle/capture/dump.h"
#include "oracle/capture/mining.h"
#include "oracle/server/session.h"

struct redo_source {
    const struct capture_request *request;
    struct oracle *oracle; /* For the dictionary; NULL for a dump. */
    struct feed *feed;
    struct redo_header header; /* Its catalogue is as of its `start`, */
    struct position start;     /* which may be before this. */
    struct position until;
    bool has_until;
    struct mining_request mining;
    unsigned failures; /* Since a pass last got further than any before. */
    uint64_t furthest;
};

/* The caller closes it even after a failure. */
bool redo_source_open(struct redo_source *source, const struct capture_request *request,
                      struct error *err);
void redo_source_close(struct redo_source *source);

bool redo_source_next(struct redo_source *source, int timeout_ms, struct feed_item *item,
                      struct error *err);
/* Reacts to the failure in `err`. True if the feed has begun again at `restart`. */
bool redo_source_recover(struct redo_source *source, uint64_t restart, struct error *err);
/* Begins again a log earlier, and gives that SCN. False, leaving `err`, if there is none. */
bool redo_source_go_back(struct redo_source *source, uint64_t *restart, struct error *err);

/* The owner of names that have none: the first that is selected by name, or else `usual`. */
const char *oracle_default_owner(const struct selection *selection, const char *usual);
