#include "store/reader.h"

#include "store/codec.h"
#include "store/index.h"

static bool read_schemas(struct store_reader *reader, const struct frame *frame, struct batch *out,
                         struct error *err)
{
    struct frame_file *file = &reader->segment.file;
    struct cursor body;
    return frame_read_body(file, frame, &out->arena, &body, err) &&
           (schemas_unpack(&reader->tables, body, out) ||
            frame_damaged(file, frame->offset, "its schemas are malformed", err));
}

/* Learns the tables of one frame and moves past it. `catalog` may be NULL. */
static bool replay(struct store_reader *reader, uint64_t offset, enum frame_kind kind,
                   struct catalog *catalog, struct error *err)
{
    struct frame frame;
    struct batch *batch = batch_new();
    bool ok = frame_expect(&reader->segment.file, offset, kind, &frame, err) &&
              read_schemas(reader, &frame, batch, err);
    if (ok && catalog)
        batch_replay_edits(batch, catalog);
    if (ok)
        reader->offset = frame.end;
    batch_unref(batch);
    return ok;
}

bool store_enter(struct store_reader *reader, uint64_t number, const struct store_end *end,
                 struct catalog *catalog, struct error *err)
{
    segment_close(&reader->segment);
    schemas_restart(&reader->tables);
    return segment_open(&reader->segment, reader->dir, number, end, err) &&
           replay(reader, reader->segment.catalog_offset, FRAME_CATALOG, catalog, err);
}

static bool find_segment(const char *dir, const struct store_survey *survey,
                         const struct store_goal *goal, uint64_t *number, struct error *err)
{
    uint64_t low = goal ? survey->first_segment : survey->end.segment, high = survey->end.segment;
    bool ok = true;
    while (ok && low < high) {
        uint64_t middle = high - (high - low) / 2;
        struct segment segment;
        ok = segment_open(&segment, dir, middle, &survey->end, err);
        if (ok ? goal->is_before(goal->context, segment.checkpoint, segment.time_us)
               : (ok = err->kind == ERROR_PURGED))
            low = middle;
        else
            high = middle - 1;
        segment_close(&segment);
    }
    *number = low;
    return ok;
}

static const struct index_mark *find_mark(const struct segment_index *index,
                                          const struct store_goal *goal)
{
    size_t high = index->mark_count - 1, low = goal ? 0 : high;
    while (low < high) {
        size_t middle = high - (high - low) / 2;
        const struct index_mark *mark = &index->marks[middle];
        if (goal->is_before(goal->context, mark->checkpoint, mark->time_us))
            low = middle;
        else
            high = middle - 1;
    }
    return &index->marks[low];
}

char *store_seek(struct store_reader *reader, const struct store_survey *survey,
                 const struct store_goal *goal, struct catalog *catalog, struct error *err)
{
    uint64_t number;
    struct segment_index index = {0};
    bool ok = find_segment(reader->dir, survey, goal, &number, err) &&
              store_enter(reader, number, &survey->end, catalog, err) &&
              index_load(&index, reader->dir, &reader->segment, err);
    const struct index_mark *mark = ok ? find_mark(&index, goal) : NULL;
    for (size_t i = 0; ok && i < index.schema_count && index.schemas[i] < mark->offset; i++)
        ok = replay(reader, index.schemas[i], FRAME_SCHEMAS, catalog, err);
    char *checkpoint = ok ? mem_strdup(mark->checkpoint) : NULL;
    reader->offset = ok ? mark->offset : 0;
    index_free(&index);
    return checkpoint;
}

bool store_read(struct store_reader *reader, const struct store_end *end, struct batch *out,
                struct error *err)
{
    struct frame_file *file = &reader->segment.file;
    struct frame frame;
    struct cursor body;
    if (!segment_extend(&reader->segment, end, err) ||
        !frame_read(file, reader->offset, &frame, err))
        return false;
    if (frame.kind == FRAME_SEAL) {
        if (!store_enter(reader, file->number + 1, end, NULL, err))
            return false;
        out->checkpoint = arena_strdup(&out->arena, reader->segment.checkpoint);
        return true;
    }
    if (frame.kind == FRAME_SCHEMAS &&
        (!read_schemas(reader, &frame, out, err) || !frame_read(file, frame.end, &frame, err)))
        return false;
    if (frame.kind != FRAME_CHANGES)
        return frame_damaged(file, frame.offset, "a frame is out of place", err);
    out->checkpoint = arena_strdup(&out->arena, frame.checkpoint);
    reader->offset = frame.end;
    return frame_read_body(file, &frame, &out->arena, &body, err) &&
           (codec_unpack(body, &reader->tables, out) ||
            frame_damaged(file, frame.offset, "its changes are malformed", err));
}

char *store_peek_checkpoint(struct store_reader *reader, struct error *err)
{
    struct frame frame = {.end = reader->offset};
    while (frame_read(&reader->segment.file, frame.end, &frame, err)) {
        if (frame.checkpoint)
            return mem_strdup(frame.checkpoint);
    }
    return NULL;
}

void store_reader_close(struct store_reader *reader)
{
    segment_close(&reader->segment);
    schemas_free_list(&reader->tables);
}

bool store_read_catalog(const char *dir, const struct store_survey *survey, struct catalog *catalog,
                        struct error *err)
{
    struct store_reader reader = {dir};
    char *checkpoint = store_seek(&reader, survey, NULL, catalog, err);
    bool ok = checkpoint != NULL;
    free(checkpoint);
    store_reader_close(&reader);
    return ok;
}

bool store_find_first_time(const char *dir, const struct store_survey *survey, int64_t *time_us,
                           struct error *err)
{
    struct store_reader reader = {dir};
    bool ok = store_enter(&reader, survey->first_segment, &survey->end, NULL, err);
    *time_us = survey->end.born_us;
    for (bool found = false; ok && !found && store_has_more(&reader, &survey->end);) {
        struct batch *batch = batch_new();
        ok = store_read(&reader, &survey->end, batch, err);
        found = ok && batch->change_count;
        if (found && batch->changes->txn->time_us < *time_us)
            *time_us = batch->changes->txn->time_us;
        batch_unref(batch);
    }
    store_reader_close(&reader);
    return ok;
}
