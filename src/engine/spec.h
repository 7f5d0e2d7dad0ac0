/* All that was asked for on the command line, checked and with its defaults. */
#pragma once

#include "driver/driver.h"
#include "format/encoder.h"
#include "transform/stage.h"

enum existing {
    EXISTING_REFUSE,
    EXISTING_TRUNCATE,
    EXISTING_DROP,
};

enum ddl_policy {
    DDL_APPLY,
    DDL_STOP,
    DDL_SKIP,
};

enum consistency {
    CONSISTENCY_TRANSACTION,
    CONSISTENCY_STRICT,
    CONSISTENCY_ROW,
};

enum drift_policy {
    DRIFT_STOP,
    DRIFT_OVERWRITE,
    DRIFT_SKIP,
};

struct spec {
    struct endpoint source, target; /* A target with no driver was not given. */
    struct stage stage;             /* The engine sets how each side treats letter case. */
    struct type_rules types;        /* Their tables are named as on the target. */
    bool copies, streams, checks_values;
    const char *name, *state_dir, *progress_db;
    const char *from, *until;
    enum existing existing;
    enum consistency consistency;
    unsigned workers;
    enum drift_policy on_drift;
    struct pair *pair;      /* What the directions of a two-way job share, or NULL; */
    bool runs_back;         /* and whether this one leads from TARGET to SOURCE. */
    atomic_bool *met_marks; /* As in capture_request. */
    struct meter *meter;    /* While this process owns the job; else NULL. */
    enum ddl_policy on_ddl[STATEMENT_UNKNOWN + 1];
    struct patterns reread, recopy;
    const char *parked; /* As it was typed. */
    char *definitions;
    unsigned lock_timeout_s, retry_for_s;
    uint32_t reader_id;
    size_t memory_bytes;
    size_t chunk_bytes,
        bytes_per_second; /* For reading tables; a rate or a load of 0 is no limit. */
    unsigned rows_per_second, max_load;
    bool heals;
    bool stands_by; /* While another process has the job's lease; else it takes that. */
    /* For a stream target that takes a format. */
    const char *format;
    struct encoder_options encoding;
    struct encoder *(*open_encoder)(const char *format, const struct encoder_options *options,
                                    struct error *err);
    bool follow;
    size_t store_limit_bytes; /* 0 leaves it to the room on the disk. */
    int64_t store_keep_s;     /* Negative if not given. */
    bool store_compresses, no_store;
    const char *shared_store; /* Which it reads instead of one of its own: see engine/fan/. */
    bool store_is_served;     /* To readers that keep their own places, and so are no consumers. */
    bool outwaits_target;     /* While its own store captures, the job does not give up on it. */
    const struct store_label *source_label; /* If the source is a store, */
    const char *consumer;                   /* and as whom it is read; or NULL. */
    bool consumer_resumes;
    const char *next_steps; /* What to run once the job has caught up. */
    const char *invocation; /* The command line without passwords, for the job's directory. */
};

static inline bool spec_publishes(const struct spec *spec)
{
    return spec->target.driver && spec->target.driver->sink;
}

static inline bool spec_ends_when_caught_up(const struct spec *spec)
{
    return spec->until && strcmp(spec->until, "caught-up") == 0;
}

/* Whether only a request to stop ends the stream, which then counts as success. */
static inline bool spec_is_endless(const struct spec *spec)
{
    return !spec->until && (spec->follow || !spec->source.path_count);
}

/* The members that every reader of the source's log has in common. */
static inline struct capture_request spec_capture_request(const struct spec *spec)
{
    return (struct capture_request){
        .source = &spec->source,
        .selection = &spec->stage.selection,
        .from = spec->from,
        .until = spec->until,
        .follow = spec->follow,
        .reader_id = spec->reader_id,
        .memory_bytes = spec->memory_bytes,
        .reread = &spec->reread,
        .definitions = spec->definitions,
        .consumer = spec->consumer,
        .consumer_resumes = spec->consumer_resumes,
        .met_marks = spec->met_marks,
    };
}
