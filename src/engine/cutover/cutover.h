/* Switches writes from a job's source to its target. */
#pragma once

#include "engine/cutover/record.h"
#include "engine/verify/verify.h"

struct fence_request {
    enum fence_kind kind;
    const char *command;
    struct endpoint admin; /* It borrows from the job's, whose account it has by default. */
    bool has_admin;
};

struct cutover_request {
    struct fence_request fences[2]; /* By `enum side`. */
    unsigned limit_s;
    bool asks, rehearses, only_undoes, verifies, creates_triggers, reverses;
    enum hashing hashing;
    struct spec *forward;    /* The job, to run meanwhile if nothing else does. */
    struct spec *back;       /* Its reverse; or NULL, */
    const char *no_way_back; /* for this reason. */
    /* Shows the checks, before anything is asked or blocked. */
    void (*checked)(const struct findings *findings);
};

enum cutover_result {
    CUTOVER_REFUSED,
    CUTOVER_DECLINED,
    CUTOVER_UNDONE,
    CUTOVER_REHEARSED,
    CUTOVER_SWITCHED,
    CUTOVER_UNFINISHED, /* It could be neither undone nor completed. */
};

enum reverse_state {
    REVERSE_OFF,
    REVERSE_IMPOSSIBLE,
    REVERSE_POSSIBLE,
    REVERSE_RECORDED, /* The source has its starting place, */
    REVERSE_STARTED,  /* and the process that ran the job takes it up. */
};

struct cutover_report {
    struct arena arena;
    enum cutover_result result;
    struct findings findings;
    struct verdicts verdicts; /* Of the last comparison that was made in full or that failed. */
    int64_t blocked_ms;       /* Negative if this run did not both block and allow writes. */
    struct cutover_step {
        const char *name;
        int64_t duration_ms;
    } * steps; /* Those during which they were blocked. */
    size_t step_count;
    uint64_t rechecked_rows;
    enum reverse_state reverse;
    const char *back_from, *no_way_back; /* Either may be NULL. */
    struct remarks problems;             /* What the switch has left for a person to do. */
};

/* Fills a zeroed report, which the caller shows and frees even on failure. */
bool cutover_run(struct spec *spec, const struct cutover_request *request,
                 struct cutover_report *report, struct error *err);
void cutover_report_free(struct cutover_report *report);

/* For `check`: who could write past the fences. Of the request, only the accounts count. */
bool cutover_list_exempt(const struct spec *spec, const struct cutover_request *request,
                         struct findings *out, struct error *err);
