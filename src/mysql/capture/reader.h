/* Reads a feed a transaction at a time, and keeps the place that it has reached. */
#pragma once

#include "mysql/binlog/group.h"
#include "mysql/capture/feed.h"

enum step {
    STEP_GROUP, /* `grouper.group` is a whole transaction. */
    STEP_OTHER, /* An event outside any transaction. */
    STEP_IDLE,
    STEP_END,
};

struct reader {
    struct feed *feed;
    struct grouper grouper;
    struct place place;          /* After all that has been accepted. */
    const struct place *resumes; /* For the caller to set, if it seeks a checkpoint from the top. */
    enum step step;
    uint64_t step_start;   /* The offset at which it begins; it ends at `feed->at`. */
    uint32_t file_created; /* When the file being read was begun, or 0. */
    bool pending;          /* The step has not been accepted. */
};

/* Takes over `feed`, which may be NULL after a failure to open one; the result says so. */
bool reader_open(struct reader *reader, struct feed *feed, const struct place *from,
                 enum group_filter filter);
/* Accepts a zeroed reader. */
void reader_close(struct reader *reader);

/* Reads the next step, unless the last one is still pending. */
bool reader_next(struct reader *reader, struct error *err);
/* Moves the place past the pending step. */
void reader_accept(struct reader *reader);

/* Where the pending step begins. */
struct log_pos reader_step_pos(const struct reader *reader);
