/*
 * The schemas that a source had along its log, in SQLite, for consumers that keep their own
 * position. Each run of capture records its first catalogue, its edits, and how far it got.
 */
#pragma once

#include "base/error.h"
#include "model/batch.h"

struct history;

/* Opens or creates `dir`/history.db. Several processes may share it. NULL on failure. */
struct history *history_open(const char *dir, struct error *err);
void history_close(struct history *history); /* Accepts NULL. */

/* Records the batch's edits as of `checkpoint`. The first call starts a run there. */
bool history_record(struct history *history, const char *checkpoint,
                    const struct catalog_edit *edits, size_t edit_count, struct error *err);

/*
 * Fills `catalog` with what is known of the latest place that `start` contains, and gives that
 * place, for the caller to free. It is `start` itself if a run passed through it; NULL if none.
 */
char *history_recall(struct history *history, const char *start,
                     bool (*contains)(const char *checkpoint, const char *mark),
                     struct catalog *catalog);
