/* A job's end of the shared capture: the source's driver, with another way to read the log. */
#pragma once

#include "base/thread.h"
#include "engine/store/recorder.h"

/* What the jobs share. It does not change while they run. */
struct trunk {
    char *dir;
    const struct driver *origin;
    struct recorder *recorder;
    const char *from; /* The --from at which this run has begun the store, or NULL; */
    char *first;      /* and that place as a checkpoint. */
    atomic_bool met_marks;
};

struct tap {
    struct driver driver; /* First, so that an endpoint leads back to its tap. */
    struct capture_ops capture;
    struct trunk *trunk;
    atomic_bool shuns_store; /* It needs what only a capture of its own can give. */
    pthread_mutex_t lock;
    char *confirmed; /* Under the lock. */
};

void tap_attach(struct tap *tap, struct trunk *trunk, struct endpoint *source);
void tap_free(struct tap *tap);
/* What the job has confirmed since the last call, for the caller to free; or NULL. */
char *tap_take_confirmed(struct tap *tap);

/* Whether the store is being filled, and begins at or before `checkpoint`. */
bool trunk_serves(const struct trunk *trunk, const char *checkpoint);
