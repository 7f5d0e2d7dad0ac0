#include "store/index.h"

#include "base/log.h"

#include <errno.h>

#define MARK_DISTANCE_BYTES (256 * KIB)

static void add_mark(struct segment_index *index, struct index_mark mark)
{
    mark.checkpoint = arena_strdup(&index->arena, mark.checkpoint);
    *ARENA_PUSH(&index->arena, index->marks, index->mark_count) = mark;
}

bool index_build(struct segment_index *index, struct segment *segment, struct error *err)
{
    struct frame_file *file = &segment->file;
    struct frame frame;
    if (!frame_expect(file, segment->catalog_offset, FRAME_CATALOG, &frame, err))
        return false;
    index->last_frame = frame.offset;
    add_mark(index, (struct index_mark){frame.end, segment->time_us, segment->checkpoint});
    uint64_t marked = frame.end;
    while (frame.end < file->limit) {
        if (!frame_read(file, frame.end, &frame, err))
            return false;
        if (frame.kind == FRAME_SCHEMAS)
            *ARENA_PUSH(&index->arena, index->schemas, index->schema_count) = frame.offset;
        if (frame.kind != FRAME_CHANGES || !frame.checkpoint)
            continue;
        index->last_frame = frame.offset;
        if (frame.end - marked >= MARK_DISTANCE_BYTES) {
            add_mark(index, (struct index_mark){frame.end, frame.time_us, frame.checkpoint});
            marked = frame.end;
        }
    }
    if (!frame_read(file, index->last_frame, &frame, err))
        return false;
    if (frame.end > marked)
        add_mark(index, (struct index_mark){frame.end, frame.time_us, frame.checkpoint});
    return true;
}

void index_put(struct frame_output *out, const struct segment_index *index,
               const struct segment *segment)
{
    struct buf body = {0};
    buf_varint(&body, segment->file.limit);
    buf_varint(&body, index->mark_count);
    for (size_t i = 0; i < index->mark_count; i++) {
        buf_varint(&body, index->marks[i].offset);
        buf_varint(&body, (uint64_t)index->marks[i].time_us);
        frame_put_string(&body, index->marks[i].checkpoint);
    }
    buf_varint(&body, index->schema_count);
    for (size_t i = 0; i < index->schema_count; i++)
        buf_varint(&body, index->schemas[i]);
    frame_put_preamble(out);
    frame_put(out, &(struct frame){FRAME_INDEX, .time_us = segment->made_us}, &body);
    buf_free(&body);
}

static bool unpack(struct segment_index *index, struct cursor body, const struct segment *segment)
{
    if (cursor_varint(&body) != segment->file.limit)
        return false;
    for (uint64_t count = cursor_varint(&body); count; count--) {
        struct index_mark *mark = ARENA_PUSH(&index->arena, index->marks, index->mark_count);
        mark->offset = cursor_varint(&body);
        mark->time_us = (int64_t)cursor_varint(&body);
        mark->checkpoint = frame_take_string(&body, &index->arena);
        if (!mark->checkpoint)
            return false;
    }
    for (uint64_t count = cursor_varint(&body); count && !body.failed; count--)
        *ARENA_PUSH(&index->arena, index->schemas, index->schema_count) = cursor_varint(&body);
    return !body.failed && index->mark_count;
}

bool index_read(struct segment_index *index, const char *dir, const struct segment *segment,
                struct error *err)
{
    uint64_t number = segment->file.number;
    struct frame_file file;
    struct frame frame;
    struct cursor body;
    bool ok = frame_file_open(&file, store_path(dir, number, "idx"), number, err) &&
              frame_expect(&file, FRAME_FIRST_OFFSET, FRAME_INDEX, &frame, err) &&
              frame_read_body(&file, &frame, &index->arena, &body, err) &&
              ((frame.time_us == segment->made_us && unpack(index, body, segment)) ||
               frame_damaged(&file, frame.offset, "it does not fit its segment", err));
    frame_file_close(&file);
    if (!ok)
        index_free(index);
    return ok;
}

bool index_load(struct segment_index *index, const char *dir, struct segment *segment,
                struct error *err)
{
    if (segment->sealed && index_read(index, dir, segment, err))
        return true;
    if (segment->sealed && err->code != ENOENT)
        log_warn_once("%s; dbweir store verify builds it again", err->message);
    return index_build(index, segment, err);
}

void index_free(struct segment_index *index)
{
    arena_free(&index->arena);
    *index = (struct segment_index){0};
}
