/*
 * Copies tables into a stream target as `read` events, among the changes of the stream.
 *
 * A chunk is held until the stream has passed all that its read may have seen. It then goes out
 * less the keys that have changed since it was begun, whose last change is newer and is already
 * out. So replaying the events by key gives the table. Tables without a key come from a snapshot,
 * at exactly its place in the stream, and so do all tables when nothing is to be followed.
 */
#pragma once

#include "engine/publish/journal.h"

/* Copies the journal's unread tables, or for a job with no checkpoint all. */
bool backfill_run(struct journal *journal, struct error *err);
