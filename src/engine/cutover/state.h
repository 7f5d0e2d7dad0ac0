/* What the parts of a cut-over share. */
#pragma once

#include "driver/fence.h"
#include "engine/cutover/cutover.h"

/* The last changes that the source has logged for the job, after the stage. */
struct recent {
    char *at; /* The log has been read up to here. */
    struct catalog catalog;
    struct batch **batches;
    size_t batch_count;
    const struct txn *last; /* Of the newest change, or NULL; */
    char *before_last;      /* and a checkpoint shortly before it. */
    char *news;             /* The pos of the first change in the last read, or NULL. */
};

struct cutover {
    struct spec *spec;
    const struct cutover_request *request;
    struct cutover_report *report;
    struct runner *runner; /* The job, if this process runs it. */
    bool job_is_elsewhere;
    int64_t blocked_at_ms, step_at_ms; /* 0 while writes are not blocked. */
    bool may_have_switched;

    /* The rest lasts as long as the connections do. */
    struct job job;
    void *admins[2]; /* By `enum side`. NULL for a source that has no sessions. */
    struct switch_record record;

    /* The plan. */
    struct fence_scope scopes[2];
    struct survey survey;
    struct verdicts verdicts;
    struct conversion objects;
    struct recent recent;
};

static inline const struct driver *cutover_driver(const struct cutover *self, enum side side)
{
    return side == SIDE_SOURCE ? self->job.from : self->job.to;
}

/* Logs something that a person must see to after the switch, and adds it to the report. */
void cutover_note_problem(struct cutover *self, const char *format, ...) PRINTF_LIKE(2, 3);

/* ready.c: all that comes before the fence. */

/* Connects, ends any other cut-over of the job (or with `yields` fails), and loads the record. */
bool ready_connect(struct cutover *self, bool yields, struct error *err);
void ready_disconnect(struct cutover *self);
/* Each fails unless the record is that of these tables, or this source: a name does not say. */
bool ready_check_tables(struct cutover *self, struct error *err);
bool ready_check_source(struct cutover *self, struct error *err);
/* Reads the job's place and both schemas afresh. */
bool ready_plan(struct cutover *self, struct error *err);
/* Checks, sees that the job runs, verifies and asks. If it is not `*ready`, the report says why. */
bool ready_prepare(struct cutover *self, bool *ready, struct error *err);

/* runner.c */

/* If nothing runs the job, starts it and returns once it has caught up. */
bool runner_ensure(struct cutover *self, struct error *err);
/* Each accepts NULL. The first fails as the job has. */
bool runner_check(struct runner *runner, struct error *err);
void runner_stop(struct runner *runner);

/* gate.c: the fences, of the kinds that the record names. */

bool gate_check(struct cutover *self, enum side side, struct error *err);
/* Long after the switch: fails if the source is seen to be open. */
bool gate_confirm(struct cutover *self, struct error *err);
bool gate_save(struct cutover *self, enum side side, struct error *err);
bool gate_close(struct cutover *self, enum side side, struct error *err);
/* Lets jobs, but not the application, write to a source that is closed. */
bool gate_lower(struct cutover *self, struct error *err);
/* These two are as in fence_ops. */
bool gate_open(struct cutover *self, enum side side, bool surely, struct error *err);
bool gate_clear(struct cutover *self, enum side side, struct error *err);
/* Logs the question, and reads a line. `*agreed` if that is yes. */
bool gate_ask(const char *question, bool *agreed, struct error *err);

/* recent.c */

/* Starts at the job's loaded checkpoint. */
void recent_open(struct cutover *self);
void recent_close(struct recent *recent);
/* Reads on to the present end of the source's log. A change to the schema is ERROR_BUSY. */
bool recent_read(struct cutover *self, struct error *err);
/* Waits until the job has committed every change that has been read. */
bool recent_drain(struct cutover *self, struct error *err);
/* Looks the rows of the last changes up on both sides, and counts differences in the verdicts. */
bool recent_compare(struct cutover *self, struct error *err);

/* objects.c: what the target may have only once the job no longer writes to it. */

bool objects_plan(struct cutover *self, struct error *err);
void objects_check(struct cutover *self);
size_t objects_count(const struct cutover *self, const char *kind);
/* Begins the record's undo, which must be saved before `objects_create` adds to it. */
void objects_list_undo(struct cutover *self);
bool objects_advance_counters(struct cutover *self, struct error *err);
bool objects_create(struct cutover *self, struct error *err);
bool objects_drop(struct cutover *self, struct error *err);
/* After the switch: what cannot be taken back, or takes long and blocks nobody. */
bool objects_complete(struct cutover *self, struct error *err);

/* reverse.c */

/* Says whether the target's changes can be sent back, in the report and as a finding. */
bool reverse_check(struct cutover *self, struct error *err);
/* Puts the end of the target's log into the record. */
bool reverse_mark(struct cutover *self, struct error *err);
/* Makes the reverse job on the source, at that place. A refusal is only a problem to note. */
bool reverse_record(struct cutover *self, struct error *err);
