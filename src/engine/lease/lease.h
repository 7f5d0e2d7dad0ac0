/*
 * Says which process should run a job; the epoch (engine/progress.h) says which may write.
 *
 * The lease is a lock on the target, held by a connection that does nothing else and that the
 * server ends after a term of silence. So it goes at once when a process dies, and by the target's
 * clock when one is frozen or cut off. A thread renews it, however busy the job is, and writes
 * nothing in doing so.
 *
 * One thread calls these, besides that one. Each accepts a NULL lease, which is always held.
 */
#pragma once

#include "engine/spec.h"

enum {
    LEASE_TERM_S = 5,
    LEASE_RENEW_MS = 1500,
};

/* Borrows the spec, and connects when first used. NULL if the target offers none. */
struct lease *lease_new(const struct spec *spec);
void lease_free(struct lease *lease);
/* That of the lock. The caller frees it. */
char *lease_name(const char *progress_db, const char *job);

/* Only connects, if need be. */
bool lease_reach(struct lease *lease, struct error *err);
/* Renews it, or takes it if nobody has it. From then on it is kept, and taken again if it lapses.
 */
bool lease_take(struct lease *lease, bool *is_held, struct error *err);
/* Takes it from whoever has it. */
bool lease_seize(struct lease *lease, struct error *err);
/* Whether it was ours, and another connection was last seen to have it. Does no I/O. */
bool lease_is_lost(const struct lease *lease);
