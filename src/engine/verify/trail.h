/* A reader of the source's log for verification, which can be taken further and further. */
#pragma once

#include "engine/verify/survey.h"

struct trail {
    struct survey *survey;
    char *at;
    struct catalog catalog;
    struct map pairings; /* By the target's name. */
};

struct trail_hooks {
    /* A change to a pairing's table, which has passed the stage. */
    void (*on_row)(void *context, struct pairing *pairing, const struct change *change);
    /* A change after which the log no longer says all that has happened to that table. */
    void (*on_gap)(void *context, struct pairing *pairing, const struct change *change);
    void *context;
};

/* Starts at the job's loaded checkpoint. */
void trail_open(struct trail *trail, struct survey *survey);
void trail_close(struct trail *trail);
bool trail_follow(struct trail *trail, const char *until, const struct trail_hooks *hooks,
                  struct error *err);
/* For a hook: whether `mark` has the change. */
bool trail_has(const struct trail *trail, const char *mark, const struct change *change);
