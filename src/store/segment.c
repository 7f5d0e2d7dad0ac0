#include "store/segment.h"

#include <errno.h>
#include <sys/stat.h>

#define STRINGS_OF(label)                                                                          \
    &(label)->driver, &(label)->source, &(label)->identity, &(label)->db, &(label)->tables,        \
        &(label)->exclude, &(label)->parked, &(label)->aids

void segment_put_label(struct buf *body, const struct store_label *label, int64_t born_us,
                       int64_t made_us)
{
    buf_le(body, (uint64_t)born_us, 8);
    buf_le(body, (uint64_t)made_us, 8);
    buf_le(body, label->folds_names, 1);
    const char *const *strings[] = {STRINGS_OF(label)};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        frame_put_string(body, *strings[i]);
}

static bool read_label(struct segment *segment, struct error *err)
{
    struct frame frame;
    struct cursor body;
    if (!frame_expect(&segment->file, FRAME_FIRST_OFFSET, FRAME_LABEL, &frame, err) ||
        !frame_read_body(&segment->file, &frame, &segment->arena, &body, err))
        return false;
    segment->checkpoint = arena_strdup(&segment->arena, frame.checkpoint);
    segment->time_us = frame.time_us;
    segment->catalog_offset = frame.end;
    segment->born_us = (int64_t)cursor_le(&body, 8);
    segment->made_us = (int64_t)cursor_le(&body, 8);
    segment->label.folds_names = cursor_u8(&body);
    const char **strings[] = {STRINGS_OF(&segment->label)};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        *strings[i] = frame_take_string(&body, &segment->arena);
    return (!body.failed && segment->checkpoint && segment->label.driver &&
            segment->label.source) ||
           frame_damaged(&segment->file, frame.offset, "the label is malformed", err);
}

static bool explain_absence(const struct segment *segment, const char *dir, struct error *err)
{
    uint64_t first, last;
    if (!store_list(dir, &first, &last, err))
        return false;
    if (segment->file.number > first || !first) {
        error_format(err, ERROR_CORRUPT, "%s is missing", segment->file.path);
        return error_hint(err, "restore the file from a copy, or capture into a new directory");
    }
    error_format(err, ERROR_PURGED, "%s was trimmed before it had been read", segment->file.path);
    return error_hint(err, "a store keeps its changes for a reader that has a --name");
}

bool segment_extend(struct segment *segment, const struct store_end *end, struct error *err)
{
    struct frame_file *file = &segment->file;
    if (segment->born_us != end->born_us) {
        error_format(err, ERROR_PURGED, "%s is not of the store that is there now", file->path);
        return error_hint(err, "the store has been begun again, or has another's files");
    }
    if (segment->sealed)
        return true;
    segment->sealed = end->segment > file->number;
    struct stat status;
    if (segment->sealed && fstat(file->fd, &status) != 0)
        return error_errno(err, errno, "read %s", file->path);
    file->limit = segment->sealed ? (uint64_t)status.st_size : end->offset;
    return true;
}

bool segment_open(struct segment *segment, const char *dir, uint64_t number,
                  const struct store_end *end, struct error *err)
{
    *segment = (struct segment){0};
    if (!frame_file_open(&segment->file, store_path(dir, number, "seg"), number, err))
        return err->code == ENOENT && explain_absence(segment, dir, err);
    if (end && end->segment == number) /* What comes later may yet be taken back. */
        segment->file.limit = end->offset;
    return read_label(segment, err) && (!end || segment_extend(segment, end, err));
}

void segment_close(struct segment *segment)
{
    frame_file_close(&segment->file);
    arena_free(&segment->arena);
}
