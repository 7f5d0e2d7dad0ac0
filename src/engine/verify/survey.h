/*
 * Reads both sides and lists the rows that differ. While a job runs those are only suspects: each
 * stretch of the target is read in a snapshot that also says where the job is, and settle.h then
 * takes the source's rows back to that place.
 */
#pragma once

#include "engine/copy/team.h"
#include "engine/job.h"
#include "engine/verify/verdict.h"

#include <pthread.h>

/* A table of the target, with every table of the source that goes to it. */
struct pairing {
    struct pair_of_tables tables;
    const struct table_info **sources;
    size_t source_count;
    struct verdict *verdict;
    struct part part;
    bool is_aligned;     /* A range of the source's key is the same range on the target. */
    bool hashes;         /* And the servers can compare it. */
    unsigned operations; /* As stage_operations. What the others would change is no difference. */
    bool only_doubts;    /* All other keys were decided in an earlier round. */
    struct map doubts;
};

/* When a stretch was read. */
struct spot {
    char *at;         /* The target had exactly this. */
    char *low, *high; /* Without a key: the source was read at one moment between these. */
};

/* A zeroed one is ready for survey_plan. */
struct survey {
    struct job *job;
    bool as_of_job;
    struct map owners; /* For tables of the target, the name of a job that writes to each. */
    struct pairing *pairings;
    size_t pairing_count;

    pthread_mutex_t lock; /* For the rest, and for the verdicts. */
    struct spot *spots;
    size_t spot_count;
    struct spill suspects; /* Pieces of size:4, then a pairing, a spot and a stored difference. */
};

struct suspect {
    struct pairing *pairing;
    const struct spot *spot; /* NULL unless it is as of a job. */
    struct difference difference;
};

enum hashing {
    HASHING_IF_REMOTE,
    HASHING_ALWAYS,
    HASHING_NEVER,
};

/*
 * Pairs the inventory's tables with the target's. Those that cannot be compared get a problem in
 * their verdict instead, and those that `wants` refuses are left out.
 */
void survey_plan(struct survey *survey, struct job *job, enum hashing hashing,
                 struct verdicts *verdicts, bool (*wants)(const struct verdict *verdict));
void survey_free(struct survey *survey);

/* On --workers connections. */
bool survey_run(struct survey *survey, struct error *err);
/* On the job's own connection to the target, and one to the source that has a snapshot. */
bool survey_run_at(struct survey *survey, void *reader, struct error *err);

/* Shows each suspect, which lasts for that call only. */
bool survey_visit(struct survey *survey,
                  bool (*visit)(void *context, const struct suspect *suspect, struct error *err),
                  void *context, struct error *err);

/* Counts them all as differences. */
bool survey_count(struct survey *survey, struct error *err);
