/*
 * Up to --workers threads that work through tables a chunk at a time: the largest table first, and
 * the next whenever that one has no chunk ready. Copying, publishing and verifying differ only in
 * what a hand does with a chunk. Threads and connections are added only as work turns up for them.
 */
#pragma once

#include "engine/copy/chunk.h"
#include "engine/copy/pace.h"

/* A table of the source. It belongs to the team from team_add until it has `finished`. */
struct part {
    struct cutter cutter;
    struct table_info info;
    void *owner;
    atomic_uint_fast64_t rows; /* Read so far. */
    atomic_bool finished;
    bool is_being_cut, announced;
    unsigned chunks_out;
    int turn; /* Lower ones go first, whatever their size. */
};

struct hand {
    struct team *team; /* NULL for one that works alone, and has both connections. */
    const struct spec *spec;
    void *context;
    struct pace *pace;
    unsigned number; /* From 1. */
    void *source, *target;
    struct stage_pass pass;
    void *own;            /* For the team's user. */
    uint64_t rows, bytes; /* Of the chunk, so far. */
    int64_t charged_us;   /* Up to when the meter knows how its time was spent. */
};

struct team_ops {
    const char *verb; /* Such as "copying", to announce each table. May be NULL. */
    bool (*chunk)(struct hand *hand, struct part *part, const struct chunk *chunk,
                  struct error *err);
    bool (*errand)(struct hand *hand, void *errand, struct error *err); /* May be NULL. */
    void (*leave)(struct hand *hand); /* Frees its `own`, on the caller's thread. May be NULL. */
};

/* One thread calls all of these. */
struct team *team_new(const struct spec *spec, const struct team_ops *ops, void *context);
/* Interrupts what is under way. Accepts NULL. */
void team_free(struct team *team);
/* Lets the first hand use these connections, which an interruption leaves of no use. */
void team_lend(struct team *team, void *source, void *target);
/* Gives the team all of its tables, once. It sorts the array, and borrows it. */
void team_add(struct team *team, struct part **parts, size_t count);
/* Has something else done, before any further chunk. */
void team_send(struct team *team, void *errand);
/* Waits up to `timeout_ms` for a table or an errand to end. False after a hand has failed. */
bool team_wait(struct team *team, int timeout_ms, struct error *err);
bool team_is_idle(struct team *team);

/* For a hand. Each connects at first need; NULL on failure. */
void *hand_source(struct hand *hand, struct error *err);
void *hand_target(struct hand *hand, struct error *err);
/* Gives the next rows of an open scan of the source, paced and through the stage. */
struct batch *hand_read(struct hand *hand, struct part *part, bool *ended, struct error *err);
/* Counts and paces rows that were read in another way. */
bool hand_count(struct hand *hand, struct part *part, uint64_t rows, uint64_t bytes,
                struct error *err);
/* Opens the scan of a range of the part. */
bool hand_open(struct hand *hand, const struct part *part, struct key_range range,
               struct error *err);
