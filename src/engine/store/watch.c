#include "engine/store/watch.h"

#include "base/clock.h"
#include "base/log.h"
#include "store/trim.h"

enum {
    BEHIND_MS = 2000,
    LONGEST_PAUSE_MS = 60000,
    SHORTEST_SPAN_S = 600, /* A log that was begun a moment ago shows a burst, not a rate. */
    ADVISED_HOURS = 6,
};

struct watch watch_of(const struct endpoint *source)
{
    return (struct watch){source, clock_steady_ms() + BEHIND_MS, BEHIND_MS};
}

void watch_note_idle(struct watch *watch)
{
    *watch = watch_of(watch->source);
}

static void warn(const struct capture_ops *ops, const char *checkpoint,
                 const struct log_outlook *outlook)
{
    struct buf text = {0};
    buf_str(&text, "the source may purge log that has not been captured ");
    if (outlook->closed_s < outlook->kept_s) {
        buf_str(&text, "in ");
        log_put_duration(&text, outlook->kept_s - outlook->closed_s);
    } else {
        buf_str(&text, "at any moment");
    }
    buf_str(&text, ": capture is at ");
    ops->put_pos(&text, checkpoint);
    log_warn("%s; have the source keep its log for longer, or give the store more room",
             buf_text(&text));
    buf_free(&text);
}

void watch_tick(struct watch *watch, const char *checkpoint)
{
    const struct driver *driver = watch->source->driver;
    if (!driver->capture->outlook || watch->source->path_count || !checkpoint ||
        clock_steady_ms() < watch->due_ms)
        return;
    struct error away; /* Capture itself reports a source that does not answer. */
    struct log_outlook outlook;
    void *conn = driver->connect(watch->source, &away);
    if (conn && driver->capture->outlook(conn, checkpoint, &outlook, &away) && outlook.expires &&
        outlook.closed_s >= outlook.kept_s / 2)
        warn(driver->capture, checkpoint, &outlook);
    driver->disconnect(conn);
    watch->pause_ms = (int64_t)size_min(2 * (size_t)watch->pause_ms, LONGEST_PAUSE_MS);
    watch->due_ms = clock_steady_ms() + watch->pause_ms;
}

bool watch_check_room(const struct spec *spec, void *conn, const char *dir, struct findings *out,
                      struct error *err)
{
    struct log_outlook outlook;
    if (!spec->source.driver->capture->outlook(conn, NULL, &outlook, err))
        return !error_is_passing(err); /* A refusal is among the other findings. */
    uint64_t half = store_default_limit(dir);
    uint64_t limit = spec->store_limit_bytes ? spec->store_limit_bytes : half;
    uint64_t room = size_min(limit, 2 * half);
    double span_s = (double)(outlook.span_s > SHORTEST_SPAN_S ? outlook.span_s : SHORTEST_SPAN_S);
    double hourly = (double)(outlook.bytes + 1) / span_s * 3600, hours = (double)room / hourly;

    struct buf text = {0};
    buf_str(&text, room < limit ? "its disk has room for only " : "it may grow to ");
    log_put_size(&text, room);
    buf_str(&text, ", which at the source's ");
    log_put_size(&text, (uint64_t)hourly);
    buf_str(&text, " of log an hour lasts ");
    if (hours > 24 * 365)
        buf_str(&text, "over a year");
    else
        log_put_duration(&text, (int64_t)(hours * 3600));
    bool enough = hours >= ADVISED_HOURS;
    findings_add(out, "store-size", enough ? FINDING_OK : FINDING_WARNING, "store", "%s%s",
                 buf_text(&text), enough ? "" : ": in a longer copy or outage, capture pauses");
    if (!enough)
        findings_fix(out, "raise --store-limit, add --store-zstd, or put %s on a larger disk", dir);
    buf_free(&text);
    return true;
}
