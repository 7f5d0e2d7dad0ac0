#include "store/audit.h"

#include "store/consumer.h"
#include "store/index.h"
#include "store/reader.h"

#include <errno.h>

/* True if the failure is damage, which is noted so that the audit can go on. */
static bool note(struct store_audit *audit, const char *dir, const struct error *err)
{
    if (err->kind != ERROR_CORRUPT && err->kind != ERROR_PURGED)
        return false;
    findings_add(&audit->damage, "damage", FINDING_ERROR, dir, "%s", err->message);
    findings_fix(&audit->damage, "%s", err->hint);
    return true;
}

static bool audit_index(struct store_audit *audit, const char *dir, struct segment *segment,
                        struct error *err)
{
    struct segment_index index = {0};
    bool ok = index_read(&index, dir, segment, err);
    if (!ok && (err->kind == ERROR_CORRUPT || err->code == ENOENT)) {
        error_advise(err, "nothing is lost: it has been built again");
        note(audit, dir, err);
        struct frame_output out = {segment->file.number};
        char *path = store_path(dir, out.number, "idx");
        ok = index_build(&index, segment, err);
        if (ok)
            index_put(&out, &index, segment);
        ok = ok && store_replace_file(path, &out, true, err);
        audit->rebuilt_indexes += ok;
        free(path);
        frame_output_free(&out);
    }
    index_free(&index);
    return ok;
}

static bool read_changes(struct store_audit *audit, struct store_reader *reader,
                         const struct store_end *end, struct error *err)
{
    struct frame_file *file = &reader->segment.file;
    struct frame frame;
    while (store_has_more(reader, end)) {
        if (!frame_read(file, reader->offset, &frame, err))
            return false;
        if (frame.kind == FRAME_SEAL)
            return frame.end == file->limit ||
                   frame_damaged(file, frame.end, "something follows the seal", err);
        struct batch *batch = batch_new();
        bool ok = store_read(reader, end, batch, err);
        for (size_t i = 0; ok && i < batch->change_count; i++) {
            audit->transactions += batch->changes[i].kind == CHANGE_COMMIT;
            audit->rows += change_is_row(&batch->changes[i]);
        }
        batch_unref(batch);
        if (!ok)
            return false;
    }
    return true;
}

static bool audit_segment(struct store_audit *audit, const char *dir, uint64_t number,
                          const struct store_end *end, struct error *err)
{
    struct store_reader reader = {dir};
    bool ok = store_enter(&reader, number, end, NULL, err) &&
              read_changes(audit, &reader, end, err) &&
              (!reader.segment.sealed || audit_index(audit, dir, &reader.segment, err));
    store_reader_close(&reader);
    audit->segments += ok;
    bool trimmed = !ok && err->kind == ERROR_PURGED && !store_segment_bytes(dir, number);
    return ok || trimmed || note(audit, dir, err);
}

bool store_audit(const char *dir, struct store_audit *out, struct error *err)
{
    struct store_end end;
    uint64_t first, last;
    if (!store_read_end(dir, &end, err))
        return note(out, dir, err);
    bool ok = store_list(dir, &first, &last, err);
    for (first = first ? size_min(first, end.segment) : end.segment;
         ok && first && first <= end.segment; first++)
        ok = audit_segment(out, dir, first, &end, err);
    struct consumers consumers = {0};
    ok = ok && (consumers_list(dir, &consumers, err) || note(out, dir, err));
    arena_free(&consumers.arena);
    return ok;
}
