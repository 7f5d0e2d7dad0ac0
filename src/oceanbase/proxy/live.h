/* A LogProxy as a log of records that has each transaction once, however often it is sent. */
#pragma once

#include "oceanbase/proxy/subscriber.h"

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
/* Adds findings on --from and --until and, with `logs_in`, on a trial subscription. */
bool live_check(const struct subscription *subscription, const struct check_request *request,
                bool logs_in, struct findings *out, struct error *err);
