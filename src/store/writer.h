/* Appends batches to a store. One thread appends; another may sync meanwhile. */
#pragma once

#include "model/batch.h"
#include "store/trim.h"

struct store_options {
    struct store_label label;
    struct store_retention retention;
    bool compresses;
    bool afresh; /* Drops all that the store has, damaged or not. */
    /* Waits a moment for room, which `why` explains. False gives up. NULL never waits. */
    bool (*wait)(void *context, const struct error *why);
    void *context;
};

struct store_writer;

/* Opens or creates `dir`, and drops what was not synced. Borrows both. NULL on failure. */
struct store_writer *store_open(const char *dir, const struct store_options *options,
                                struct error *err);
/* Does not sync. Accepts NULL. */
void store_close(struct store_writer *writer);

/* After the last whole transaction; NULL if the store is empty. */
const char *store_checkpoint(const struct store_writer *writer);
/* The source's schemas at that place. */
const struct catalog *store_catalog(const struct store_writer *writer);

/*
 * Borrows the batch. The first of an empty store has no changes: it gives the starting checkpoint,
 * and the catalogue as edits. After a failure, only syncing and closing are left.
 */
bool store_append(struct store_writer *writer, const struct batch *batch, struct error *err);
/* Takes back the parts of a transaction that will not be finished. */
bool store_rewind(struct store_writer *writer, struct error *err);
/* Records that the source had nothing newer at that time. */
void store_note_idle(struct store_writer *writer, int64_t time_us);
/* Call it now and then: it trims by age, and notices a store that has been deleted. */
bool store_tend(struct store_writer *writer, struct error *err);

/* Any thread may call these two. A reader in this process need not wait for a sync. */
struct store_end store_written(struct store_writer *writer);
/* Makes every whole transaction durable, and shows it to all. Once it has failed, it always does.
 */
bool store_sync(struct store_writer *writer, struct error *err);
