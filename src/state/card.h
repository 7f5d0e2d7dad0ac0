/*
 * What a job's directory says of it: how it was started, and how its last run fared. The file is
 * named texts (base/lines.h). Only the holder of the directory's lock writes it.
 */
#pragma once

#include "base/buf.h"
#include "base/error.h"

enum job_stage {
    JOB_STARTING,
    JOB_COPYING,
    JOB_STREAMING,
    JOB_RETRYING,
    JOB_PAUSED,
    JOB_STANDBY,
    JOB_STOPPED, /* This and those below are of a job that is not running. */
    JOB_FINISHED,
    JOB_FAILED,
    JOB_KILLED,
    JOB_RESET,
};

/* It owns its texts, of which any may be NULL. None has a password. */
struct card {
    char *name, *source, *target;
    char *invocation, *cwd; /* The command line, and where its paths start. */
    enum job_stage stage;
    char *pos, *error, *hint;
    char *refused_pos, *refused_on; /* The transaction that stopped it, and that server. */
    char *activity;                 /* What a running job has done, for people. Not saved. */
    int64_t pid, saved_us;
    int64_t lag_us; /* Negative if not known. */
    bool paused;
};

const char *card_stage_name(enum job_stage stage);
void card_put(struct buf *out, const struct card *card);
/* Replaces the contents of `card`, and spoils `text`. */
void card_parse(struct card *card, char *text);
void card_free(struct card *card);

/* Fills a zeroed card, which stays without a name if the directory has none. */
bool card_load(struct card *card, const char *dir, struct error *err);
/* Replaces the file at one stroke. */
bool card_save(const struct card *card, const char *dir, bool synced, struct error *err);
bool card_remove(const char *dir, struct error *err);
