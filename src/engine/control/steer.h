/* What another process does to see or steer a job, and the part of that which changes its files. */
#pragma once

#include "engine/control/order.h"

/* The owner's card as it is now, or else the directory's. It has no name if there is no job. */
bool steer_look(const char *dir, struct card *card, bool *running, struct error *err);

/* Gives the spec of a job that is not running, which lasts until steer_job returns; or NULL. */
typedef struct spec *steer_recall(void *context, const struct card *card, struct error *err);

/* Has the owner carry the order out, or does so itself if there is none. Appends what was done. */
bool steer_job(const char *dir, struct order order, steer_recall *recall, void *context,
               struct buf *said, struct error *err);

/* These two are for the holder of the lock. The second completes a reset or a remove. */
bool steer_set_paused(struct card *card, const char *dir, bool paused, struct error *err);
bool steer_clear(const struct spec *spec, struct card *card, enum order_kind kind, struct buf *said,
                 struct error *err);
