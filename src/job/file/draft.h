/* A job file as a list of settings that remember where they were written. */
#pragma once

#include "job/file/foreign.h"

#define FROM_COMMAND_LINE SIZE_MAX

/* The source and the target are entries too, as OPTION_SOURCE and OPTION_TARGET. */
struct entry {
    enum option_id id;
    const char *value; /* NULL for a switch. */
    bool is_off;       /* A switch that is turned off. */
    size_t target;     /* Whose it is, counted from 1; 0 if it is for all. */
    size_t offset;     /* In the file, or FROM_COMMAND_LINE. */
};

struct job_draft {
    struct arena arena;
    struct job_text file;
    const char *folder;           /* The absolute path at which relative ones start. */
    bool is_confined;             /* To that folder. */
    const struct settings *given; /* The options of `run`, which are added after the file's. */
    enum command_id command;
    struct entry *entries;
    size_t entry_count;
    size_t target_count; /* Of those under `targets`. */
    size_t target;       /* For which entries are now being added. */
};

/* Copies the value. An error starts with the entry's place. */
bool draft_add_entry(struct job_draft *draft, struct entry entry, struct error *err);
/* As job_text_blame, but says nothing of the command line. */
bool draft_blame(const struct job_draft *draft, size_t offset, struct error *err);

/* The value that is written for exactly that target, or with 0 for all; NULL if there is none. */
const char *draft_value(const struct job_draft *draft, size_t target, enum option_id id);
/* The entry that makes that target's job a dry run, whatever the command now is; or NULL. */
const struct entry *draft_find_dry_run(const struct job_draft *draft, size_t target);
/* Fails if there is one. For `what` would change something, and has no such option. */
bool draft_refuse_dry_run(const struct job_draft *draft, size_t target, const char *what,
                          struct error *err);
/*
 * Fills zeroed settings for one target, counted from 1, out of the first `count` entries and those
 * of the endpoints. The caller frees their arena.
 */
void draft_settle(const struct job_draft *draft, size_t target, size_t count,
                  struct settings *settings);
