#include "cli/display.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/queue.h"
#include "base/thread.h"
#include "engine/status.h"

enum {
    REDRAW_MS = 200,
    FIRST_LINE_MS = 2000, /* Lines come this often at first, and ever more rarely, */
    LAST_LINE_MS = 30000, /* up to this. */
    RATE_WINDOW_MS = 3000,
    BAR_WIDTH = 30,
};

struct display {
    bool terminal;
    pthread_t thread;
    struct queue *stop; /* Never holds anything: closing it wakes the thread. */
    struct status
        marks[2]; /* The rate is measured since the older; `started_ms` says when each was taken. */
    int64_t stage_ms, line_due_ms;
};

static void put_duration(struct buf *out, double seconds)
{
    unsigned whole = seconds < 1e8 ? (unsigned)(seconds + 0.5) : 100000000;
    if (whole < 60)
        buf_printf(out, "%u s", whole);
    else if (whole < 3600)
        buf_printf(out, "%u min %u s", whole / 60, whole % 60);
    else
        buf_printf(out, "%u h %u min", whole / 3600, whole / 60 % 60);
}

/* Estimates can be low, so nothing is shown as complete until it is. */
static void put_share(struct buf *out, uint64_t done, uint64_t expected, bool bar)
{
    unsigned percent = (unsigned)size_min(done * 100 / size_max(expected, 1), 99);
    for (unsigned i = 0; bar && i < BAR_WIDTH; i++)
        buf_str(out, i * 100 < percent * BAR_WIDTH ? "━" : "·");
    buf_printf(out, bar ? " %2u%%  " : "%u%%, ", percent);
    log_put_count(out, done);
    buf_str(out, " rows");
}

static void put_tables(struct buf *out, const struct status *now, uint64_t rate, bool bars)
{
    buf_printf(out,
               bars ? "%-10s" : "%s: ", now->stage == STATUS_COPYING ? "copying" : "verifying");
    put_share(out, now->rows, now->expected_rows, bars);
    buf_printf(out, ", %zu of %zu tables done, ", now->tables, now->expected_tables);
    log_put_count(out, rate);
    buf_str(out, " rows/s");
    if (rate && now->expected_rows > now->rows) {
        buf_str(out, ", about ");
        put_duration(out, (double)(now->expected_rows - now->rows) / (double)rate);
        buf_str(out, " left");
    }
    if (!bars)
        return;
    buf_printf(out, "\n%10s", "");
    put_share(out, now->table_rows, now->expected_table_rows, true);
    buf_str(out, " of ");
    log_put_printable(out, now->table, strlen(now->table));
}

static void put_stream(struct buf *out, const struct status *now, uint64_t rate)
{
    buf_str(out, "following: ");
    if (now->lag_us >= 60 * (int64_t)US_PER_SECOND) {
        buf_str(out, "lag ");
        put_duration(out, (double)now->lag_us / US_PER_SECOND);
        buf_str(out, ", ");
    } else if (now->lag_us >= 0) {
        buf_printf(out, "lag %.2f s, ", (double)now->lag_us / US_PER_SECOND);
    }
    log_put_count(out, now->rows);
    buf_str(out, " changes applied, ");
    log_put_count(out, rate);
    buf_str(out, " a second");
}

static uint64_t measure_rate(struct display *display, struct status now, int64_t now_ms)
{
    struct status *marks = display->marks;
    if (now.stage != marks[0].stage || now.started_ms != display->stage_ms) {
        display->stage_ms = now.started_ms;
        display->line_due_ms = now.started_ms + FIRST_LINE_MS;
        marks[0] = marks[1] = (struct status){now.stage, now.started_ms};
    }
    if (now_ms - marks[1].started_ms >= RATE_WINDOW_MS) {
        marks[0] = marks[1];
        marks[1] = (struct status){now.stage, now_ms, now.rows};
    }
    return (now.rows - marks[0].rows) * 1000 / size_max((size_t)(now_ms - marks[0].started_ms), 1);
}

static void show(struct display *display)
{
    struct status now = status_get();
    int64_t now_ms = clock_steady_ms();
    uint64_t rate = measure_rate(display, now, now_ms);
    struct buf text = {0};
    if (now.stage == STATUS_STREAMING)
        put_stream(&text, &now, rate);
    else if (now.stage != STATUS_IDLE)
        put_tables(&text, &now, rate, display->terminal);
    if (display->terminal) {
        buf_str(&text, text.len ? "\n" : "");
        log_footer(buf_text(&text));
    } else if (text.len && now_ms >= display->line_due_ms) {
        log_info("%s", buf_text(&text));
        display->line_due_ms =
            now_ms +
            (int64_t)size_min(size_max((size_t)(now_ms - now.started_ms) / 4, FIRST_LINE_MS),
                              LAST_LINE_MS);
    }
    buf_free(&text);
}

static void *run(void *argument)
{
    struct display *display = argument;
    bool ended = false;
    while (!queue_pop(display->stop, REDRAW_MS, &ended) && !ended)
        show(display);
    log_footer("");
    return NULL;
}

struct display *display_start(bool terminal)
{
    struct display *display = mem_alloc(1, sizeof *display);
    display->terminal = terminal;
    display->stop = queue_new(0);
    thread_start(&display->thread, run, display);
    return display;
}

void display_stop(struct display *display)
{
    if (!display)
        return;
    queue_close(display->stop);
    pthread_join(display->thread, NULL);
    queue_free(display->stop, free);
    free(display);
}
