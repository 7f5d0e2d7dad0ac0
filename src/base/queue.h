/* A queue between threads, bounded in bytes. An item larger than the bound passes alone. */
#pragma once

#include "base/mem.h"

struct queue;

struct queue *queue_new(size_t limit_bytes);
/* Calls `release` on each item that is left. Accepts NULL. */
void queue_free(struct queue *queue, void (*release)(void *item));

/* Waits for room. False, without taking the item, once the queue is closed. */
bool queue_push(struct queue *queue, void *item, size_t bytes);
/* NULL after `timeout_ms` with nothing there, or with `*ended` set when closed and empty. */
void *queue_pop(struct queue *queue, int timeout_ms, bool *ended);
/* Either side may close. Items that were pushed can still be popped. */
void queue_close(struct queue *queue);
