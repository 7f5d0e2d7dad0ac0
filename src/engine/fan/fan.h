/*
 * One capture for several jobs of the same source. It fills a store, which each job reads at its
 * own pace. That store is a cache: a job whose place it lacks reads the source itself, and joins
 * the others once it has reached the store.
 */
#pragma once

#include "engine/spec.h"

struct fan;

/* Whether this job could read such a store. */
bool fan_suits(const struct spec *spec);

/*
 * Starts to capture into `dir`, and changes the source's driver in each spec. They must suit, and
 * must not be used once the fan is closed. NULL on failure.
 */
struct fan *fan_open(struct spec *const *specs, size_t count, const char *dir, struct error *err);
/* Call it a few times a second. It lets the store drop what is read, or what a laggard holds. */
void fan_tend(struct fan *fan);
/* Once every job has ended. Accepts NULL. */
void fan_close(struct fan *fan);
