/*
 * Stream targets. A sink takes batches and keeps the job's progress with them, which makes its
 * delivery exactly once; an outlet takes bytes and keeps nothing.
 */
#pragma once

#include "driver/endpoint.h"
#include "model/batch.h"
#include "model/finding.h"

struct outlet_ops {
    /* May buffer. */
    bool (*write)(void *self, const void *bytes, size_t len, struct error *err);
    /* Delivers all that was written, which is everything up to `checkpoint`. */
    bool (*commit)(void *self, const char *checkpoint, struct error *err);
};

/* The key of the job's place in the source. If a commit has this record, it is the last. */
#define SINK_CHECKPOINT_KEY "checkpoint"

/* A piece of the job's progress, of which the sink keeps the last for each key. */
struct sink_record {
    const char *key;
    const void *value; /* NULL removes the key. */
    size_t len;
};

/* It lasts until the sink is closed. */
struct sink_request {
    const struct endpoint *target;
    const char *job, *state_dir;
    const char *format;
    struct encoder *encoder; /* Of that format; NULL for a sink that has no usual one. */
    /* The source's own tables; as of the end of the batch, by the time that is written. */
    const struct catalog *catalog;
    /* For `check`: the source's selected tables, as the stage names them. */
    const struct table *const *tables;
    size_t table_count;
    /* `open` calls this for each record of the job's committed progress, in any order. */
    void (*recall)(void *context, const struct sink_record *record);
    void *context;
};

struct sink_ops {
    const char *usual_format; /* The default of --format; NULL if it takes rows as they are. */
    /* Problems are findings. It writes nothing. May be NULL. */
    bool (*check)(const struct sink_request *request, struct findings *out, struct error *err);
    /*
     * Becomes the job's only writer, and undoes whatever an earlier one wrote after its last
     * commit. NULL on failure. After any failure the sink is closed, and perhaps opened again.
     */
    void *(*open)(const struct sink_request *request, struct error *err);
    /*
     * Takes all changes of a batch, which it borrows for this call: the engine has left out those
     * that are not wanted. Copied rows have a transaction too, but no begin or commit. May buffer.
     */
    bool (*write)(void *self, const struct batch *batch, struct error *err);
    /*
     * Makes all that was written durable together with these records, or neither. It comes only
     * between transactions, and may come with nothing written.
     */
    bool (*commit)(void *self, const struct sink_record *records, size_t count, struct error *err);
    void (*close)(void *self); /* What is not committed is void. */
    /* Appends a line for each message of a topic, which may be missing. May be NULL. */
    bool (*read_topic)(const struct endpoint *target, const char *name, struct buf *lines,
                       struct error *err);
};
