#include "engine/copy/pace.h"

#include "base/clock.h"
#include "base/log.h"

enum {
    STEP_MS = 50,
    ASK_MS = 200, /* The source's load is asked no more often. */
    LONGEST_YIELD_MS = 5000,
};

static bool wait_until(const struct pace *pace, int64_t until_ms, struct error *err)
{
    for (int64_t left_ms; !pace->stopping && (left_ms = until_ms - clock_steady_ms()) > 0;) {
        if (!clock_sleep_ms(left_ms < STEP_MS ? left_ms : STEP_MS))
            break;
    }
    return stop_check(err) && (!pace->stopping || error_set(err, ERROR_STOPPED, "interrupted"));
}

static int64_t cost_us(uint64_t amount, uint64_t per_second)
{
    return per_second ? (int64_t)(amount * US_PER_SECOND / per_second) : 0;
}

bool pace_spend(struct pace *pace, uint64_t rows, uint64_t bytes, struct error *err)
{
    int64_t by_rows = cost_us(rows, pace->spec->rows_per_second),
            by_bytes = cost_us(bytes, pace->spec->bytes_per_second);
    int64_t now_us = clock_steady_ms() * 1000, due_us;
    int_fast64_t was = pace->due_us;
    do /* Time that went unused is not made up for. */
        due_us = (was > now_us ? was : now_us) + (by_rows > by_bytes ? by_rows : by_bytes);
    while (!atomic_compare_exchange_weak(&pace->due_us, &was, due_us));
    return wait_until(pace, due_us / 1000, err);
}

bool pace_yield(struct pace *pace, void *source, struct error *err)
{
    const struct spec *spec = pace->spec;
    const struct scan_ops *scan = spec->source.driver->scan;
    if (!scan->load || !spec->max_load || clock_steady_ms() - pace->asked_ms < ASK_MS)
        return true;
    for (int64_t pause_ms = ASK_MS;; pause_ms += pause_ms < LONGEST_YIELD_MS ? pause_ms / 2 : 0) {
        unsigned running;
        if (!scan->load(source, &running, err))
            return false;
        if (running <= spec->max_load) {
            pace->asked_ms = clock_steady_ms();
            return true;
        }
        log_warn_once("the source is running more statements than --max-load %u; reading waits "
                      "whenever it does",
                      spec->max_load);
        if (!wait_until(pace, clock_steady_ms() + pause_ms, err))
            return false;
    }
}
