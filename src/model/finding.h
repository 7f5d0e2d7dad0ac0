/* The results of checks, each with its fix. A zeroed list is empty and ready. */
#pragma once

#include "base/arena.h"

enum finding_level {
    FINDING_OK,
    FINDING_NOTE,
    FINDING_WARNING,
    FINDING_ERROR,
};

struct finding {
    const char *id; /* A stable name for the kind of check. */
    enum finding_level level;
    const char *object, *message;
    const char *fix;   /* NULL if there is nothing to do. */
    uint64_t rows;     /* For a finding about values: how many rows have them, */
    const char *lossy; /* and the --lossy rule that would settle them, or NULL. */
};

struct findings {
    struct arena arena;
    struct finding *items;
    size_t count;
};

/* Copies `object`. `id` must be static. */
void findings_add(struct findings *findings, const char *id, enum finding_level level,
                  const char *object, const char *format, ...) PRINTF_LIKE(5, 6);
/* Gives the last finding its fix. */
void findings_fix(struct findings *findings, const char *format, ...) PRINTF_LIKE(2, 3);
size_t findings_count(const struct findings *findings, enum finding_level level);
void findings_free(struct findings *findings);
