#include "engine/tail.h"

#include "base/clock.h"
#include "base/log.h"
#include "engine/pump.h"
#include "engine/retry.h"
#include "engine/ruling.h"
#include "engine/status.h"
#include "state/history.h"

#define QUEUE_BYTES (2 * MIB)
#define WRITE_BYTES (128 * KIB)

enum {
    HISTORY_EXTEND_MS = 5000,
    STOP_POLL_MS = 100,
};

struct tail {
    struct spec *spec;
    const struct tail_output *output;
    const struct capture_ops *capture;
    struct retry retry;
    struct history *history; /* NULL for files, or if it cannot be kept. */
    int64_t recorded_ms;
    char *until_checkpoint;
    char *checkpoint;       /* After the last whole transaction that was written, */
    struct catalog catalog; /* with the schemas of that place. */
    uint64_t written;       /* Changes that were written after it, of a huge transaction. */
    struct buf text;
};

static char *recall(void *context, const char *start, struct catalog *catalog)
{
    struct tail *tail = context;
    return tail->history ? history_recall(tail->history, start, tail->capture->contains, catalog)
                         : NULL;
}

/* The history only helps a later run that starts in the past, so its loss stops nothing. */
static void lose_history(struct tail *tail, const struct error *err)
{
    log_warn("no schema history is kept: %s", err->message);
    history_close(tail->history);
    tail->history = NULL;
}

static void record(struct tail *tail, const struct catalog_edit *edits, size_t count)
{
    struct error err;
    if (tail->history && tail->checkpoint &&
        !history_record(tail->history, tail->checkpoint, edits, count, &err))
        lose_history(tail, &err);
    tail->recorded_ms = clock_steady_ms();
}

static bool is_wanted(const struct tail *tail, const struct change *change)
{
    if (change_is_row(change))
        return true;
    if (change->kind == CHANGE_STATEMENT)
        return stage_concerns(&tail->spec->stage, change->statement);
    if (change->kind == CHANGE_HEARTBEAT)
        return tail->output->options->heartbeats;
    return tail->output->options->markers || tail->output->encoder->needs_markers;
}

static bool flush(struct tail *tail, struct error *err)
{
    size_t len = tail->text.len;
    tail->text.len = 0;
    return !len ||
           tail->output->outlet->write(tail->output->outlet_self, tail->text.data, len, err);
}

static bool write_changes(struct tail *tail, const struct batch *batch, size_t from,
                          struct error *err)
{
    struct encoder *encoder = tail->output->encoder;
    if (encoder->reset)
        encoder->reset(encoder);
    for (const struct change *change = batch->changes + from;
         change < batch->changes + batch->change_count; change++) {
        size_t whole = tail->text.len;
        if (is_wanted(tail, change) && !encoder->encode(encoder, change, &tail->text, err)) {
            tail->text.len = whole;
            flush(tail, &(struct error){0});
            return false;
        }
        if (tail->text.len >= WRITE_BYTES && !flush(tail, err))
            return false;
    }
    return flush(tail, err);
}

/* `*repeated` counts down the changes that an earlier attempt has already written. */
static bool deliver(struct tail *tail, const struct batch *batch, uint64_t *repeated,
                    struct error *err)
{
    bool is_beat = batch->change_count && batch->changes->kind == CHANGE_HEARTBEAT;
    size_t from = is_beat ? 0 : size_min(*repeated, batch->change_count);
    *repeated -= from;
    if (!write_changes(tail, batch, from, err))
        return false;
    if (!batch->checkpoint) {
        tail->written += batch->change_count - from;
        return true;
    }
    bool first = !tail->checkpoint;
    tail->written = *repeated;
    mem_replace(&tail->checkpoint, batch->checkpoint);
    batch_replay_edits(batch, &tail->catalog);
    if (first || batch->edit_count || clock_steady_ms() - tail->recorded_ms >= HISTORY_EXTEND_MS)
        record(tail, batch->edits, batch->edit_count);
    if (first && !tail->spec->source.path_count)
        status_log_place(tail->capture, "following the log from", batch->checkpoint, "");
    if (first || batch->change_count)
        retry_note_success(&tail->retry);
    return tail->output->outlet->commit(tail->output->outlet_self, tail->checkpoint, err);
}

static bool consume(struct tail *tail, void *capture, struct pump *pump, struct error *err)
{
    uint64_t repeated = tail->written;
    for (bool ended = false; !ended;) {
        struct batch *batch = NULL;
        /* A request to stop waits for the end of the transaction. */
        if ((tail->written == repeated && !stop_check(err)) ||
            !pump_next(pump, STOP_POLL_MS, &batch, err))
            return false;
        bool ok = !batch || deliver(tail, batch, &repeated, err);
        ended = batch && batch->last;
        batch_unref(batch);
        if (!ok)
            return false;
        if (tail->capture->confirm)
            tail->capture->confirm(capture, tail->checkpoint);
    }
    return true;
}

static bool attempt(struct tail *tail, struct error *err)
{
    struct capture_request request = spec_capture_request(tail->spec);
    request.checkpoint = tail->checkpoint ? mem_strdup(tail->checkpoint) : NULL;
    request.catalog = &tail->catalog;
    request.until_checkpoint = tail->until_checkpoint;
    request.recall = recall;
    request.context = tail;
    void *capture = tail->capture->open(&request, err);
    bool ok = capture != NULL;
    if (ok) {
        struct pump *pump = pump_start((struct pump_source){tail->capture->read, NULL, capture},
                                       &tail->spec->stage, QUEUE_BYTES);
        ok = consume(tail, capture, pump, err);
        pump_stop(pump);
        tail->capture->close(capture);
    }
    free((char *)request.checkpoint);
    return ok;
}

static bool check_rules(const struct spec *spec, void *conn, struct error *err)
{
    struct inventory inventory = {0};
    bool ok =
        spec->source.driver->describe->inventory(conn, &spec->stage.selection, &inventory, err) &&
        ruling_check(&spec->stage, &inventory, false, err);
    inventory_free(&inventory);
    return ok;
}

static bool ask_server(struct tail *tail, struct error *err)
{
    struct spec *spec = tail->spec;
    const struct driver *driver = spec->source.driver;
    void *conn = driver->connect(&spec->source, err);
    bool ok = conn != NULL;
    if (ok) {
        spec->stage.selection.fold = driver->describe->profile(conn)->folds_names;
        spec->stage.rules.rounds_quotients = driver->describe->profile(conn)->rounds_quotients;
    }
    ok = ok && (!spec->stage.rules.count || check_rules(spec, conn, err));
    if (ok && spec_ends_when_caught_up(spec)) {
        tail->until_checkpoint = tail->capture->log_end(conn, err);
        ok = tail->until_checkpoint != NULL;
    }
    driver->disconnect(conn);
    if (!ok || spec->source.store || !spec->state_dir) /* A store is its own history. */
        return ok;
    struct error no_history;
    tail->history = history_open(spec->state_dir, &no_history);
    if (!tail->history)
        lose_history(tail, &no_history);
    return true;
}

bool tail_run(struct spec *spec, const struct tail_output *output, struct error *err)
{
    struct tail tail = {spec, output, spec->source.driver->capture, {spec->retry_for_s}};
    bool ok = spec->source.path_count || ask_server(&tail, err);
    while (ok && !attempt(&tail, err))
        ok = retry_again(&tail.retry, err);
    if (ok && spec->source.path_count)
        stage_check_rules(&spec->stage, true, &(struct error){0});
    record(&tail, NULL, 0);
    history_close(tail.history);
    catalog_free(&tail.catalog);
    buf_free(&tail.text);
    free(tail.checkpoint);
    free(tail.until_checkpoint);
    return ok || (err->kind == ERROR_STOPPED && spec_is_endless(spec));
}
