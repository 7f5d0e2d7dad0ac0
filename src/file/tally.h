/*
 * What file:DIR has committed, in DIR/.dbweir: the job's name and records, the number of the next
 * file, and the length of each file that is still open.
 */
#pragma once

#include "base/error.h"
#include "driver/sink.h"
#include "state/records.h"

struct tally {
    const char *dir, *job;
    struct records *records;
    uint64_t next_number;
};

/* Fills a zeroed tally, and recovers. The caller closes `records` even after a failure. */
bool tally_open(struct tally *tally, const char *dir, const struct sink_request *request,
                struct error *err);
/* Removes all that is not committed, and seals every file. */
bool tally_recover(struct tally *tally, struct error *err);

/* Counts from the next commit on. A length of 0 says that the file has been sealed. */
bool tally_note_file(struct tally *tally, uint64_t number, uint64_t length, struct error *err);
bool tally_commit(struct tally *tally, const struct sink_record *records, size_t count,
                  struct error *err);

/* Whether `dir` has numbered files, but no record of any job that wrote them. Writes nothing. */
bool tally_finds_strangers(const char *dir);
