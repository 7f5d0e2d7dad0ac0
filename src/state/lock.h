/* Keeps a second process on this machine from running the same job. */
#pragma once

#include "base/error.h"

/* Gives a descriptor that holds the lock until it is closed or the process ends; -1 on failure. */
int lock_state_dir(const char *dir, struct error *err);
/* Where a further process for the job in `dir` keeps its files. The caller frees it. */
char *lock_standby_dir(const char *dir);
/* Whether another process holds it. Not for the holder, whose lock this would release. */
bool lock_is_held(const char *dir);
/* For the holder, when the directory is to go. */
void lock_remove(const char *dir);
