/*
 * A store is a directory that holds a source's committed changes, for one writer and any number of
 * readers. docs/store.md gives the format.
 *
 *     head        how far the segments have been synced; all before that is sound or is damage
 *     NUMBER.seg  a label, the catalogue, changes and schemas, and in all but the last a seal
 *     NUMBER.idx  a sparse index of a sealed segment, which can be built again
 *     consumers/  a file for each named reader, with its checkpoint
 *
 * Checkpoints are the text of the source's driver, and mean nothing here.
 */
#pragma once

#include "store/frame.h"

/* Whether `checkpoint` has everything that `mark` has. */
typedef bool store_contains(const char *checkpoint, const char *mark);

/* What was captured, and how. Any string but the first two may be NULL. */
struct store_label {
    const char *driver, *source, *identity, *db;
    const char *tables, *exclude, *parked; /* As patterns_parse reads them. */
    const char *aids;                      /* Stands for the definitions that the user supplied. */
    bool folds_names;
};

/* The end of the last whole transaction. */
struct store_end {
    uint64_t segment;       /* 0 if the store is empty. */
    uint64_t frame, offset; /* Where the last frame begins and ends. */
    int64_t born_us;        /* Tells a store from one that had the same directory before. */
    int64_t idle_us;        /* When the source last had nothing newer; 0 if never. */
};

/* What can be known of a store without reading its changes. */
struct store_survey {
    struct arena arena;
    struct store_end end;
    /* The rest is set unless the store is empty. */
    struct store_label label; /* Of the last segment. */
    uint64_t first_segment;
    const char *first, *last;  /* Checkpoints. */
    int64_t first_us, last_us; /* The latest commit before each; 0 if there was none. */
};

/*
 * Fills a survey, whose arena the caller frees even after a failure. A directory with no store is
 * an empty one. It looks as far as `end`, or if that is NULL as far as has been synced.
 */
bool store_survey(const char *dir, const struct store_end *end, struct store_survey *out,
                  struct error *err);
/* How far the store has been synced. */
bool store_read_end(const char *dir, struct store_end *end, struct error *err);
void store_put_end(struct frame_output *out, const struct store_end *end);

/* The caller frees it. `kind` is "seg" or "idx". */
char *store_path(const char *dir, uint64_t number, const char *kind);
/* The lowest and the highest number of a segment; both 0 if there is none. */
bool store_list(const char *dir, uint64_t *first, uint64_t *last, struct error *err);
/* Of a segment together with its index; 0 if it is gone. */
uint64_t store_segment_bytes(const char *dir, uint64_t number);
/* Removes a segment and its index, if they are there. */
bool store_remove_segment(const char *dir, uint64_t number, struct error *err);
/* Removes the files of a store that nobody is using, and `dir` if that leaves it empty. */
bool store_destroy(const char *dir, struct error *err);
bool store_sync_dir(const char *dir, struct error *err);
/* Puts a whole small file in place of `path`, at once. */
bool store_replace_file(const char *path, struct frame_output *content, bool synced,
                        struct error *err);
