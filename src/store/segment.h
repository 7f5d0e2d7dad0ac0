/*
 * One segment, open for reading. Its first frame is a LABEL, whose body is
 *
 *     born_us:8 made_us:8 folds_names:1 driver source identity db tables exclude parked aids
 */
#pragma once

#include "store/store.h"

struct segment {
    struct frame_file file;
    struct arena arena; /* For the strings. */
    struct store_label label;
    const char *checkpoint; /* Where it begins, */
    int64_t time_us;        /* and the latest commit before that. */
    int64_t born_us, made_us;
    uint64_t catalog_offset;
    bool sealed; /* The store ends in a later one. */
};

/*
 * Opens it as far as `end`, or whole if that is NULL. One that has been trimmed is ERROR_PURGED.
 * The caller closes it even after a failure.
 */
bool segment_open(struct segment *segment, const char *dir, uint64_t number,
                  const struct store_end *end, struct error *err);
/* Lets it be read as far as a later end. */
bool segment_extend(struct segment *segment, const struct store_end *end, struct error *err);
void segment_close(struct segment *segment);

void segment_put_label(struct buf *body, const struct store_label *label, int64_t born_us,
                       int64_t made_us);
