/*
 * Where a reader can enter a segment. The file of a sealed segment has one INDEX frame:
 *
 *     segment_size, count, then for each mark: offset time_us checkpoint
 *     count, then the offset of each SCHEMAS frame
 */
#pragma once

#include "store/segment.h"

/* A place between two transactions. */
struct index_mark {
    uint64_t offset;
    int64_t time_us; /* The latest commit before it. */
    const char *checkpoint;
};

/* Zeroed, it is ready to be filled. */
struct segment_index {
    struct arena arena;
    struct index_mark *marks; /* The segment's first and last places, and some between. */
    size_t mark_count;
    uint64_t *schemas;
    size_t schema_count;
    uint64_t last_frame; /* Set by index_build: the one that ends at the last mark. */
};

/* Walks over the headers of the segment's frames. */
bool index_build(struct segment_index *index, struct segment *segment, struct error *err);
bool index_read(struct segment_index *index, const char *dir, const struct segment *segment,
                struct error *err);
/* Reads the file if there is a sound one, and otherwise builds the index. */
bool index_load(struct segment_index *index, const char *dir, struct segment *segment,
                struct error *err);
/* Appends the whole file. */
void index_put(struct frame_output *out, const struct segment_index *index,
               const struct segment *segment);
void index_free(struct segment_index *index);
