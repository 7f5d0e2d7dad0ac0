/* What `dbweir job` asks for, and the part of each order that is carried out on the target. */
#pragma once

#include "engine/job.h"
#include "state/card.h"

enum order_kind {
    ORDER_PAUSE,
    ORDER_RESUME,
    ORDER_RECOPY,
    ORDER_ADD,
    ORDER_SKIP,
    ORDER_RESET,
    ORDER_REMOVE,
    ORDER_STATUS,
    ORDER_COUNT,
};

extern const char *const order_names[ORDER_COUNT];

struct order {
    enum order_kind kind;
    const char *tables; /* To recopy or add: a list of patterns. */
};

static inline bool order_copies(enum order_kind kind)
{
    return kind == ORDER_RECOPY || kind == ORDER_ADD;
}

static inline bool order_ends_job(enum order_kind kind)
{
    return kind == ORDER_RESET || kind == ORDER_REMOVE;
}

/*
 * Takes the job over on a connection of its own, does a recopy, skip, reset or remove there, and
 * appends what it did as lines for people. The owner passes its `epoch`, and others 0.
 */
bool order_carry_out(struct spec *spec, uint64_t epoch, const struct card *card, struct order order,
                     struct buf *said, struct error *err);
/* The job's added patterns with `list` after them, for the caller to free. NULL if it is refused.
 */
char *order_widen(const struct job *job, const char *list, struct error *err);
