/* Finds the places that --from and --until name in a store. */
#pragma once

#include "driver/driver.h"
#include "store/reader.h"

/* Zeroed, it is no place. The owner frees `mark`. */
struct store_place {
    const struct capture_ops *origin;
    char *mark;
    bool is_checkpoint; /* The mark is a whole one, from which a source could carry on. */
    bool by_time;
    int64_t time_us;
};

/* `text` may be NULL. */
bool seek_read_place(struct store_place *place, const char *text, const struct store_survey *survey,
                     struct error *err);
/* Whether a transaction lies before the place. `near` is the store's last checkpoint before it. */
bool seek_is_before(const struct store_place *place, const char *near, const struct txn *txn);

/* Fails unless the store has, or will have, all that comes after the place. */
bool seek_check(const char *dir, const struct store_survey *survey, const struct store_place *place,
                struct error *err);
/* As store_seek: moves a reader to shortly before the place. */
char *seek_near(struct store_reader *reader, const struct store_survey *survey,
                const struct store_place *place, struct catalog *catalog, struct error *err);
/* Gives the exact checkpoint of a place, for the caller to free, and adds its schemas. */
char *seek_exactly(const char *dir, const struct store_survey *survey,
                   const struct store_place *place, struct catalog *catalog, struct error *err);

/* Adds to `*checkpoint` each transaction that commits among the first `count` changes. */
void seek_advance(const struct capture_ops *origin, char **checkpoint, const char *near,
                  const struct batch *batch, size_t count);
