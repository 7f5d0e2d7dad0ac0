/*
 * Source transactions that `dbweir job skip` has a job pass over. Each is a row of the target's
 * table `skipped`, which is both the order and the lasting record of it.
 */
#pragma once

#include "engine/job.h"
#include "state/card.h"

/* A pos names a place in one server's log, so a skip holds only for the server that it names. */
const char *skips_server(const struct job *job);

/* Adds the transaction at which the card says that the job has stopped. */
bool skips_add(struct job *job, const struct card *card, struct buf *said, struct error *err);
/* Fills `job->skips`. */
bool skips_load(struct job *job, struct error *err);
bool skips_has(const struct job *job, const struct txn *txn);
/* Takes their rows out of a batch that nobody else has yet. Barriers see to their statements. */
void skips_filter(const struct job *job, struct batch *batch);
