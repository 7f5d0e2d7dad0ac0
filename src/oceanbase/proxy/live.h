/* A LogProxy as a log of records that has each transaction once, however often it is sent. */
#pragma once

#include "oceanbase/proxy/moment.h"
#include "oceanbase/proxy/subscriber.h"
#include "oceanbase/records/follower.h"

/*
 * Takes over the subscription's arena, even if it fails. `now_us` is the source's clock, or 0 to
 * leave "now" to the LogProxy.
 */
struct record_log *live_subscribe(struct subscription *subscription,
                                  const struct capture_request *request, int64_t now_us,
                                  struct error *err);

/* Whether the request starts at the present, where today's definitions hold. */
bool live_starts_now(const struct capture_request *request);
/* As in capture_ops. */
bool live_can_resume(void *conn, const char *checkpoint, struct error *err);
/* All of a capture table but for `open`, `events` and `log_end`. */
#define LIVE_CAPTURE_OPS                                                                           \
    .read = follower_read, .close = follower_close, .interrupt = follower_interrupt,               \
    .can_resume = live_can_resume, .contains = moment_contains, .put_pos = moment_put_short,       \
    .read_place = moment_read_place, .has_txn = moment_has_txn, .advance = moment_advance

/* Adds findings on --from and --until and, with `logs_in`, on a trial subscription. */
bool live_check(const struct subscription *subscription, const struct check_request *request,
                bool logs_in, struct findings *out, struct error *err);
