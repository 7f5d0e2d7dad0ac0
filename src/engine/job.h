/* One attempt at a job into a database: its connections, and what it knows of both sides. */
#pragma once

#include "engine/apply/binding.h"
#include "engine/progress.h"
#include "engine/retry.h"
#include "engine/spec.h"

struct job {
    struct spec *spec;
    const struct driver *from, *to;
    void *source; /* NULL if the source is files. */
    void *target;
    struct writer writer;
    struct progress progress;
    struct arena arena; /* For names; it lasts as long as the attempt. */

    struct inventory inventory; /* Of the source, read after its log had reached `inventory_at`. */
    char *inventory_at;
    struct catalog target_catalog;
    unsigned target_version; /* Rises whenever that changes. */

    struct control *control; /* NULL unless this process owns the job. */
    struct map skips;        /* By pos: see control/skips.h. */
    char *origin;            /* Of the rows that are being written: see engine/loop/mark.h. */

    struct retry *retry;
    struct relay *relay; /* The job's own store, or NULL. */
    bool recopies; /* By --recopy, which may be meant to cure what the store was decoded with. */
    bool restarts; /* The failure only asks for a new attempt: for a copy, or an order. */
};

/* Connects and loads, and writes nothing. The caller closes the job even after a failure. */
bool job_open(struct job *job, struct spec *spec, struct error *err);
/* The same for the target alone, of a job that has only its spec and drivers. */
bool job_open_target(struct job *job, struct error *err);
void job_close(struct job *job);

/* Whether source and target are the same server. */
bool job_has_one_server(const struct job *job);

/* Selects the tables that `job add` has added, as the loaded progress lists them. */
bool job_select_added(struct job *job, struct error *err);
bool job_read_inventory(struct job *job, struct error *err);
bool job_read_target(struct job *job, struct error *err);
/* Reads one table of the target again, after DDL. */
bool job_reread_target(struct job *job, struct name name, struct error *err);

static inline struct name name_of(const struct table *table)
{
    return (struct name){table->db, table->name};
}

struct name job_target_name(struct job *job, struct name source);
const struct table *job_target_table(const struct job *job, struct name target);
static inline struct binding_rules job_binding_rules(const struct job *job, struct name source)
{
    return (struct binding_rules){source, &job->spec->stage.lossy,
                                  job->to->convert ? job->to->convert->column_name : NULL};
}

/* The record for a table of the source, if it has one; a job begun by sync makes them on sight. */
struct job_table *job_find_table(struct job *job, struct name source);

/*
 * Runs DDL of our own, outside any transaction, on the table that `source` goes to. The format is
 * that of writer_add, with one %t.
 */
bool job_run_ddl(struct job *job, const char *format, struct name source, struct name name,
                 struct error *err);
/* Runs a script that completes a table after its load. It may be NULL. */
bool job_build_indexes(struct job *job, struct name target, const char *script, struct error *err);
/* Creates the target's database if it is missing, with the default of the source's. */
bool job_ensure_database(struct job *job, const char *target_db, const char *collation,
                         struct error *err);

/* Marks a table as needing a new copy; NULL stands for a selected one that has no record. */
void job_unfollow(struct job *job, struct job_table *table);
/* Spreads those marks along cascades, commits them, then drops or empties the tables. */
bool job_wipe_unfollowed(struct job *job, struct error *err);
