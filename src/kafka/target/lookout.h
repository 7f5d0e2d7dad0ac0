/*
 * Notices a topic that is no longer what the job wrote to. Kafka's client tells no topic's id, but
 * the end offsets of a topic that keeps its identity never fall.
 */
#pragma once

#include "kafka/target/logbook.h"
#include "kafka/target/routing.h"

/* Zero all but the first two. */
struct lookout {
    struct logbook *logbook;
    const struct routing *routing;
    struct topic **topics;
    size_t count;
    int64_t checked_ms;
};

/* Comes before each message. Compares a topic that is not watched with what it was last. */
bool lookout_add(struct lookout *lookout, struct topic *topic, struct error *err);
/* Looks at all of them again, if it is time. All that was sent must have arrived. */
bool lookout_check(struct lookout *lookout, struct error *err);
/* Notes what has changed, for the commit that follows. */
bool lookout_note(struct lookout *lookout, struct error *err);
void lookout_free(struct lookout *lookout);
