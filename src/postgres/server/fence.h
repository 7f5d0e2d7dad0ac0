/*
 * The fence is a statement trigger on each of the job's tables, which refuses all but dbweir.
 * Unlike default_transaction_read_only it holds for sessions that are open, leaves other tables
 * alone, and needs only the tables' owner. All share one function, so replacing that opens them at
 * a stroke.
 */
#pragma once

#include "driver/fence.h"

#define FENCE_TRIGGER OWN_PREFIX "_fence"

extern const struct fence_ops fence_by_triggers;
