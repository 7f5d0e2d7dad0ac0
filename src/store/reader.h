/* Gives back the batches of a store, in order. One thread at a time may use a reader. */
#pragma once

#include "store/schemas.h"
#include "store/segment.h"

/* Zero all but `dir`. */
struct store_reader {
    const char *dir;
    struct segment segment;
    uint64_t offset;
    struct table_list tables;
};

/* A place to look for. */
struct store_goal {
    /* Holds for every place up to some point, given its checkpoint and its latest commit. */
    bool (*is_before)(const void *context, const char *checkpoint, int64_t time_us);
    const void *context;
};

/*
 * Moves to a place shortly before the goal, or else to the first; with no goal, to the end. Adds
 * the schemas of that place to `catalog` and gives its checkpoint, for the caller to free.
 */
char *store_seek(struct store_reader *reader, const struct store_survey *survey,
                 const struct store_goal *goal, struct catalog *catalog, struct error *err);

/* Moves to the start of a segment, and adds its schemas to `catalog` unless that is NULL. */
bool store_enter(struct store_reader *reader, uint64_t number, const struct store_end *end,
                 struct catalog *catalog, struct error *err);

static inline bool store_has_more(const struct store_reader *reader, const struct store_end *end)
{
    uint64_t number = reader->segment.file.number;
    return end->born_us != reader->segment.born_us || number < end->segment ||
           (number == end->segment && reader->offset < end->offset);
}

/* Fills an empty batch, if the store has more before `end`. A new segment is a batch of nothing. */
bool store_read(struct store_reader *reader, const struct store_end *end, struct batch *out,
                struct error *err);
/* Inside a transaction: the checkpoint at its end, for the caller to free. NULL on failure. */
char *store_peek_checkpoint(struct store_reader *reader, struct error *err);
void store_reader_close(struct store_reader *reader);

/* Adds the source's schemas at the store's end to `catalog`. */
bool store_read_catalog(const char *dir, const struct store_survey *survey, struct catalog *catalog,
                        struct error *err);
/*
 * A store that still has its first transaction does not know when the one before it was committed.
 * It can vouch for the time since it was made, or since its first commit if that is earlier.
 */
bool store_find_first_time(const char *dir, const struct store_survey *survey, int64_t *time_us,
                           struct error *err);
