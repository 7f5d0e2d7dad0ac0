/* Named pieces of progress in a SQLite file, which change all at once and survive a crash. */
#pragma once

#include "base/error.h"

struct records;

/* Opens or creates `dir`/progress.db, and keeps others out of it until it is closed. */
struct records *records_open(const char *dir, struct error *err);
void records_close(struct records *records); /* Accepts NULL. Drops what is not committed. */

/* Calls `visit` for each committed record, and drops what is not committed. */
bool records_read(struct records *records,
                  void (*visit)(void *context, const char *key, const void *value, size_t len),
                  void *context, struct error *err);
/* A NULL value removes the key. */
bool records_put(struct records *records, const char *key, const void *value, size_t len,
                 struct error *err);
bool records_commit(struct records *records, struct error *err);
