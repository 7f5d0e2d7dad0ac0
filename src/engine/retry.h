/* The one place that decides whether to try again, and waits before it. */
#pragma once

#include "base/error.h"

/* Zero all but `limit_s`. */
struct retry {
    unsigned limit_s;
    bool armed; /* Set it once the servers have answered; before that, a failure is final. */
    unsigned failures;
    int64_t first_failure_ms;
};

/* Work has been done: the next failure starts a new count. */
static inline void retry_note_success(struct retry *retry)
{
    retry->armed = true;
    retry->failures = 0;
}

/* The time that has been spent trying so far does not count. */
void retry_extend(struct retry *retry);

/* True, after a pause, if the failure may pass. Otherwise `err` is what to report. */
bool retry_again(struct retry *retry, struct error *err);
