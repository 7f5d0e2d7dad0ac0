#include "fuzz.h"

#include "base/json_read.h"
#include "job/registry.h"
#include "mysql/driver.h"
#include "store/codec.h"
#include "transform/stage.h"

enum {
    MOST_BATCHES = 1000 /* A few compressed bytes can rightly stand for any number of rows. */
};

/* Kept inputs choose by place, so none may move. */
static const char *const formats[FUZZ_FORMATS] = {
    "json",
    "text",
    "sql",
    "csv",
    "debezium",
    "flink",
    "canal",
    "maxwell",
    "chunjun",
    "oms-default",
    "oms-default-extend-column-type",
    "oms-dataworks",
    "oms-shareplex",
    "oms-canal",
    "oms-maxwell",
    "oms-debezium",
    "oms-debezium-flatten",
    "oms-debezium-smt",
    "dbweir",
    "oblogmsg",
};

void consumer_open(struct consumer *self, unsigned format)
{
    static const struct stage no_rules;
    *self = (struct consumer){
        .options = {.markers = true, .dialect = &driver_speaks_mysql, .stage = &no_rules}};
    struct error err;
    self->json = encoder_open_json(&self->options);
    self->other = format ? registry_open_encoder(formats[format], &self->options, &err) : NULL;
    if (format && !self->other)
        fuzz_fail("%s", err.message);
}

void consumer_close(struct consumer *self)
{
    self->json->close(self->json);
    if (self->other)
        self->other->close(self->other);
    schemas_free_numbers(&self->numbers);
    schemas_free_list(&self->tables);
}

static bool encode(struct encoder *encoder, const struct batch *batch, struct buf *out)
{
    if (encoder->reset)
        encoder->reset(encoder);
    for (size_t i = 0; i < batch->change_count; i++) {
        const struct change *change = &batch->changes[i];
        struct error err = {0};
        size_t whole = out->len;
        if (change->kind < CHANGE_HEARTBEAT &&
            !fuzz_explained(encoder->encode(encoder, change, out, &err), &err)) {
            out->len = whole;
            return false;
        }
    }
    return true;
}

static void require_json_lines(const char *text, size_t len)
{
    struct arena arena = {0};
    struct error err;
    for (const char *end; len && (end = memchr(text, '\n', len)); text = end + 1) {
        if (!json_read(&arena, text, (size_t)(end - text), &err))
            fuzz_fail("%s in %.*s", err.message, (int)(end - text), text);
        len -= (size_t)(end + 1 - text);
    }
    arena_free(&arena);
}

static struct batch *through_codec(struct consumer *self, const struct batch *batch)
{
    struct buf changes = {0}, schemas = {0};
    struct batch *back = batch_new();
    codec_pack(batch, &self->numbers, &changes);
    schemas_pack(&self->numbers, batch, &schemas);
    if (!schemas_unpack(&self->tables, cursor_over(schemas.data, schemas.len), back))
        fuzz_fail("a store could not read its own tables");
    const void *body = arena_copy(&back->arena, changes.data, changes.len);
    if (!codec_unpack(cursor_over(body, changes.len), &self->tables, back))
        fuzz_fail("a store could not read its own changes");
    buf_free(&changes);
    buf_free(&schemas);
    return back;
}

void consumer_take(struct consumer *self, const struct batch *batch)
{
    struct buf first = {0}, second = {0};
    struct batch *back = through_codec(self, batch);
    encode(self->json, batch, &first);
    require_json_lines(first.data, first.len);
    encode(self->json, back, &second);
    fuzz_require_same("a stored batch", &first, &second);
    if (self->other && !encode(self->other, batch, &second)) {
        self->other->close(self->other);
        self->other = NULL;
    }
    batch_unref(back);
    buf_free(&first);
    buf_free(&second);
}

static void tail(const struct capture_ops *capture, const struct capture_request *request,
                 unsigned format)
{
    struct error err = {0};
    void *reader = capture->open(request, &err);
    if (!fuzz_explained(reader != NULL, &err))
        return;
    struct consumer consumer;
    consumer_open(&consumer, format);
    bool has_more = true;
    for (size_t i = 0; has_more && i < MOST_BATCHES; i++) {
        struct batch *batch = batch_new();
        has_more = fuzz_explained(capture->read(reader, batch, &err), &err);
        if (has_more)
            consumer_take(&consumer, batch);
        has_more = has_more && !batch->last;
        batch_unref(batch);
    }
    consumer_close(&consumer);
    capture->close(reader);
}

static bool keep(void *self, const void *bytes, size_t len, struct error *err)
{
    (void)err;
    buf_add(self, bytes, len);
    return true;
}

static bool commit(void *self, const char *checkpoint, struct error *err)
{
    (void)self, (void)checkpoint, (void)err;
    return true;
}

void consumer_read_file(const struct driver *driver, const char *path, unsigned format)
{
    struct endpoint source = {
        .driver = driver, .role = "source", .display = "input", .paths = &path, .path_count = 1};
    const struct capture_request request = {&source, &(struct selection){0},
                                            .reread = &(struct patterns){0}};
    if (format < FUZZ_FORMATS) {
        tail(driver->capture, &request, format);
        return;
    }
    static const struct outlet_ops outlet = {keep, commit};
    struct buf text = {0};
    struct events_output output = {format == FUZZ_FORMATS, .outlet = &outlet, .outlet_self = &text};
    struct error err = {0};
    fuzz_explained(driver->capture->events(&request, &output, &err), &err);
    if (output.json)
        require_json_lines(text.data, text.len);
    buf_free(&text);
}
