/*
 * A job's progress, in a compacted topic of its own. The key of a message says what it is:
 *
 *     record/KEY     one of the engine's records
 *     topic/NAME     when it was last written to: its number of partitions, a space, its extent
 *     commit         all before it counts. Without transactions, nothing else could say so
 *     open           a new owner is here; the value tells it from earlier ones
 *
 * The checkpoint's record counts as a commit too: once it is there, compaction may drop the last
 * one.
 */
#pragma once

#include "base/error.h"
#include "driver/sink.h"
#include "kafka/target/producer.h"

/* Zero all but `producer`. */
struct logbook {
    struct producer *producer;
    struct client reader; /* Left idle after use: closing it at once would take half a second. */
    struct topic *topic;
    struct map values; /* By key; each a struct buf. */
    struct buf key;
};

/* The job's name for its topic and its transactions. The caller frees it. */
char *logbook_name(const struct sink_request *request);

/* Gives the committed records to the request's `recall`. */
bool logbook_open(struct logbook *logbook, const struct sink_request *request, struct error *err);
void logbook_close(struct logbook *logbook);

struct topic_note {
    uint32_t partition_count;
    uint64_t extent;
};

/* What earlier runs have recorded of a topic, or zeros. */
struct topic_note logbook_topic(struct logbook *logbook, const char *topic);
/* Counts with the next commit. */
bool logbook_note_topic(struct logbook *logbook, const struct topic *topic, struct error *err);

/* Commits these together with all that the producer has sent. */
bool logbook_commit(struct logbook *logbook, const struct sink_record *records, size_t count,
                    struct error *err);
