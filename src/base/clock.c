#include "base/clock.h"

#include "base/thread.h"

#include <stdatomic.h>
#include <time.h>

enum {
    STOP_POLL_MS = 50
};

static atomic_int stop_signal;

static int64_t now_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * US_PER_SECOND + now.tv_nsec / 1000;
}

int64_t clock_wall_us(void)
{
    return now_us(CLOCK_REALTIME);
}

int64_t clock_steady_ms(void)
{
    return now_us(CLOCK_MONOTONIC) / 1000;
}

bool clock_sleep_ms(int64_t duration_ms)
{
    int64_t end_ms = clock_steady_ms() + duration_ms;
    for (int64_t left = duration_ms; left > 0 && !stop_requested();
         left = end_ms - clock_steady_ms()) {
        struct timespec step = {.tv_nsec = (left < STOP_POLL_MS ? left : STOP_POLL_MS) * 1000000};
        nanosleep(&step, NULL);
    }
    return !stop_requested();
}

void stop_request(int signal_number)
{
    stop_signal = signal_number;
}

int stop_requested(void)
{
    const struct scope *scope = scope_current();
    return stop_signal || !scope ? stop_signal : scope->stop;
}

bool stop_check(struct error *err)
{
    return !stop_requested() || error_set(err, ERROR_STOPPED, "stopped on request");
}
