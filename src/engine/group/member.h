/* What the files of this folder share. */
#pragma once

#include "engine/apply/apply.h"
#include "engine/suggest.h"

/* What the target has of one partition. */
struct seat {
    uint64_t epoch;
    int64_t next;
    char *waits_at; /* The name of a barrier, or NULL. */
};

struct member {
    struct spec *spec;
    const struct group_ops *ops;
    struct capture_request request;
    struct suggestions suggestions;
    void *reader;
    struct share *share;
    struct seat
        *seats;     /* One for each partition. Ours are as committed, the others as last read. */
    char *token;    /* Tells this target's group from any other. */
    char *identity; /* Of the source; NULL until some member has begun. */
    char *crossed;  /* The last barrier that has been carried out. */

    /* These last for one tenure: from one sharing out of the partitions to the next. */
    struct job job;
    struct applier applier;
    struct stage_pass pass;
    uint64_t epoch; /* 0 between tenures. */
    bool leads;     /* It has the first partition, and with that the job and its DDL. */
    bool is_stale;  /* The leader may have changed the tables since they were read. */
};

/* seats.c */

/* Makes the group's tables and its row if need be, and reads the row. */
bool seats_enrol(struct member *member, struct error *err);
bool seats_read_group(struct member *member, struct error *err);
/* The topics that the group has read. Ask before the source lists its own, which may grow. */
bool seats_list_topics(struct member *member, struct result *out, struct error *err);
/* Fails if the source no longer has one of them. */
bool seats_check_topics(const struct member *member, const struct result *topics,
                        struct error *err);
/* Records where each partition starts, unless some member has. */
bool seats_begin(struct member *member, struct error *err);
/* Fences the last owners of the partitions that are `mine`, and sets their `next`. */
bool seats_claim(struct member *member, struct error *err);
/* Reads those that are not ours. */
bool seats_read(struct member *member, struct error *err);
/* If any of ours has moved, opens a transaction that records it. */
void seats_advance(struct member *member);
bool seats_commit(struct member *member, struct error *err);
/* Adds to the leader's transaction that a barrier has been carried out. */
void seats_cross(struct member *member, const char *barrier);

/* rows.c */

/* Reads the tables again if they may have changed. */
bool member_refresh(struct member *member, struct error *err);
/* Writes the rows of batches that have passed the stage, in the open transaction. */
bool member_write(struct member *member, struct batch *const *batches, size_t count,
                  struct error *err);

/* gate.c */

/* Lets each of our partitions pass its barrier if it may. `*waits` says whether any may not. */
bool gate_attend(struct member *member, bool *waits, struct error *err);
