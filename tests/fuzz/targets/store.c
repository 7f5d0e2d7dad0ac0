/*
 * A store of one segment, which is audited and read. Each piece is a frame, as
 *
 *     kind:1 checkpoint NUL body
 *
 * With the high bit of its kind it goes to the index file. One of kind 0 is written as it is.
 */
#include "fuzz.h"

#include "store/audit.h"
#include "store/index.h"
#include "store/reader.h"

enum {
    FOR_INDEX = 0x80
};

static void put_frame(struct frame_output *out, const struct piece *piece, enum frame_kind kind)
{
    const char *checkpoint = piece->text + 1;
    size_t skipped = kind ? size_min(strlen(checkpoint) + 2, piece->len) : 1;
    struct buf body = {piece->bytes + skipped, piece->len - skipped};
    if (kind)
        frame_put(out, &(struct frame){kind, *checkpoint ? checkpoint : NULL, 1}, &body);
    else
        buf_add(&out->bytes, body.data, body.len);
}

static void write_store(const struct fuzz_input *input, bool compresses)
{
    struct frame_output segment = {1, 0, compresses}, index = {1}, head = {0};
    struct store_end end = {1};
    frame_put_preamble(&segment);
    frame_put_preamble(&index);
    for (const struct piece *piece = input->pieces; piece < input->pieces + input->count; piece++) {
        uint8_t kind = (uint8_t)piece->text[0];
        if (piece->len && kind < FOR_INDEX)
            end.frame = segment.bytes.len;
        if (piece->len)
            put_frame(kind < FOR_INDEX ? &segment : &index, piece, kind & ~FOR_INDEX);
    }
    end.offset = segment.bytes.len;
    store_put_end(&head, &end); /* Born at 0, as the seeds' labels are. */
    fuzz_write("000000000001.seg", segment.bytes.data, segment.bytes.len);
    fuzz_write("000000000001.idx", index.bytes.data, index.bytes.len);
    fuzz_write("head", head.bytes.data, head.bytes.len);
    frame_output_free(&segment);
    frame_output_free(&index);
    frame_output_free(&head);
}

static void read_index(const struct store_end *end)
{
    struct segment segment = {0};
    struct segment_index index = {0};
    struct error err = {0};
    fuzz_explained(segment_open(&segment, fuzz_folder(), 1, end, &err) &&
                       index_read(&index, fuzz_folder(), &segment, &err),
                   &err);
    index_free(&index);
    segment_close(&segment);
}

static bool is_early(const void *context, const char *checkpoint, int64_t time_us)
{
    (void)context, (void)time_us;
    return checkpoint[0] & 1;
}

static void read_changes(const struct store_survey *survey, bool seeks, unsigned format)
{
    struct store_reader reader = {fuzz_folder()};
    struct catalog catalog = {0};
    struct consumer consumer;
    struct error err = {0};
    consumer_open(&consumer, format);
    char *place =
        seeks ? store_seek(&reader, survey, &(struct store_goal){is_early}, &catalog, &err) : NULL;
    bool ok = seeks ? place != NULL : store_enter(&reader, 1, &survey->end, &catalog, &err);
    while (fuzz_explained(ok, &err) && store_has_more(&reader, &survey->end)) {
        struct batch *batch = batch_new();
        ok = store_read(&reader, &survey->end, batch, &err);
        if (ok) {
            batch_replay_edits(batch, &catalog);
            consumer_take(&consumer, batch);
        }
        batch_unref(batch);
    }
    free(place);
    consumer_close(&consumer);
    catalog_free(&catalog);
    store_reader_close(&reader);
}

void fuzz_store(struct fuzz_input *input)
{
    unsigned format = fuzz_choose(input, FUZZ_FORMATS), way = fuzz_choose(input, 4);
    write_store(input, way == 3);
    struct store_survey survey = {0};
    struct store_audit audit = {0};
    struct error err = {0};
    if (way == 2) {
        fuzz_explained(store_audit(fuzz_folder(), &audit, &err), &err);
    } else if (fuzz_explained(store_survey(fuzz_folder(), NULL, &survey, &err), &err)) {
        read_index(&survey.end);
        read_changes(&survey, way == 1, format);
    }
    findings_free(&audit.damage);
    arena_free(&survey.arena);
}
