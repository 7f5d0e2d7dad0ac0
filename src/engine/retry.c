#include "engine/retry.h"

#include "base/clock.h"
#include "base/log.h"

enum {
    FIRST_PAUSE_MS = 100,
    LONGEST_PAUSE_MS = 5000,
};

void retry_extend(struct retry *retry)
{
    retry->first_failure_ms = clock_steady_ms();
}

bool retry_again(struct retry *retry, struct error *err)
{
    if (!error_is_passing(err) || !retry->armed)
        return false;
    if (!retry->failures++)
        retry->first_failure_ms = clock_steady_ms();
    if (clock_steady_ms() - retry->first_failure_ms >= (int64_t)retry->limit_s * 1000)
        return error_hint(
            err, "gave up after --retry-for %u seconds; the same command carries on from here",
            retry->limit_s);
    size_t pause_ms =
        size_min((size_t)FIRST_PAUSE_MS << size_min(retry->failures - 1, 10), LONGEST_PAUSE_MS);
    log_warn("%s; trying again in %.1f s", err->message, (double)pause_ms / 1000);
    clock_sleep_ms((int64_t)pause_ms);
    return stop_check(err);
}
