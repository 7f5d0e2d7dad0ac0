/* The jobs that write to a database or a stream: migrate, and its halves copy and sync. */
#pragma once

#include "engine/spec.h"

struct migrate_hooks {
    /* Shows the checks. The job goes on unless one is an error. */
    void (*checked)(const struct findings *findings);
    /* If set, nothing is written: the plan is appended here instead. */
    struct buf *plan;
    /* Set if a cut-over has ended the job, and its reverse is to run in its place. May be NULL. */
    bool *turns;
    /* Called once, on the job's thread, when it has caught up. May be NULL. */
    void (*caught_up)(void *context);
    void *context;
    /* The same, when it has become the owner of the job in a database. May be NULL. */
    void (*claimed)(void *context);
};

/* `*refused` is set, with success, if a check stopped it. */
bool migrate_run(struct spec *spec, const struct migrate_hooks *hooks, bool *refused,
                 struct error *err);
