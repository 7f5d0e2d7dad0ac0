/* Time, and the process-wide request to stop that ends every wait. */
#pragma once

#include "base/error.h"

enum {
    US_PER_SECOND = 1000000
};

/* Microseconds since 1970. */
int64_t clock_wall_us(void);
/* Milliseconds from an arbitrary start; never goes back. */
int64_t clock_steady_ms(void);
/* Returns early, with false, once a stop has been requested. */
bool clock_sleep_ms(int64_t duration_ms);

/* Safe in a signal handler. */
void stop_request(int signal_number);
/* The signal that asked, or 0. */
int stop_requested(void);
/* False, with ERROR_STOPPED, once a stop has been requested. */
bool stop_check(struct error *err);
