/* What verification says of each table. Free of I/O. */
#pragma once

#include "engine/verify/compare.h"

enum {
    VERDICT_EXAMPLES = 100
};

enum verdict_result {
    VERDICT_EQUAL,
    VERDICT_UNDECIDED,
    VERDICT_DIFFERENT, /* It wins over the others. */
};

enum example_kind {
    EXAMPLE_MISSING,
    EXAMPLE_EXTRA,
    EXAMPLE_CHANGED,
};

struct example {
    enum example_kind kind;
    const char *key;
    struct example_column {
        const char *name, *source, *target;
    } * columns;
    size_t column_count;
};

struct remarks {
    const char **items;
    size_t count;
};

struct verdict {
    struct arena arena;
    const char *table, *target; /* As db.name on each side; shards are listed. */
    const char *problem;        /* Why the rows could not be compared; else NULL. */
    bool may_pass;              /* That is only because the job or the table is on the move. */
    uint64_t rows;              /* Of the source. */
    uint64_t missing, extra, changed, undecided, repaired;
    bool is_mended; /* What was repaired has been compared again, and is equal. */
    struct example *examples;
    size_t example_count;
    struct remarks schema, notes; /* Only the first are differences. */
    struct map doubts;            /* The keys of the undecided rows. */
};

struct verdicts {
    struct map by_target; /* In the order of the source's tables. */
    char *note;           /* About them all. May be NULL. */
};

void verdict_count(struct verdict *verdict, const struct table *table,
                   const struct difference *difference);
void verdict_remark(struct verdict *verdict, struct remarks *list, const char *format, ...)
    PRINTF_LIKE(3, 4);
enum verdict_result verdict_result(const struct verdict *verdict);

static inline uint64_t verdict_differences(const struct verdict *verdict)
{
    return verdict->missing + verdict->extra + verdict->changed;
}

static inline struct verdict *verdicts_at(const struct verdicts *verdicts, size_t at)
{
    return verdicts->by_target.entries[at].value;
}

/* Finds or makes that of a table of the target. */
struct verdict *verdicts_for(struct verdicts *verdicts, struct name target);
enum verdict_result verdicts_result(const struct verdicts *verdicts);
void verdicts_free(struct verdicts *verdicts);
