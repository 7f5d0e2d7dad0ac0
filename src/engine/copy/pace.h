/* Holds the reading of tables to the user's limits. Any thread may call these. */
#pragma once

#include "engine/spec.h"

/* Zero all but `spec`. */
struct pace {
    const struct spec *spec;
    atomic_int_fast64_t due_us; /* By when what has been read so far may have been read. */
    atomic_int_fast64_t asked_ms;
    atomic_bool stopping; /* Ends every wait. */
};

/* After rows have been read. False if the wait was ended. */
bool pace_spend(struct pace *pace, uint64_t rows, uint64_t bytes, struct error *err);
/* Before a chunk is read: waits while the source runs more statements than --max-load. */
bool pace_yield(struct pace *pace, void *source, struct error *err);
