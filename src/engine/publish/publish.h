/* What migrate, copy, sync and `dbweir job` do where the target is a stream. */
#pragma once

#include "engine/control/order.h"
#include "engine/publish/journal.h"

/* The sink's own checks, on the job's inventory. The journal is prepared. */
bool publish_check(struct journal *journal, struct findings *out, struct error *err);
/* Has the tables that match copied, again if need be. Gives their number. */
size_t publish_recopy(struct journal *journal, const struct patterns *patterns);
/* As order_carry_out. */
bool publish_order(struct spec *spec, struct order order, struct buf *said, struct error *err);
