#include "base/queue.h"

#include <pthread.h>
#include <time.h>

struct node {
    struct node *next;
    void *item;
    size_t bytes;
};

struct queue {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct node *head, **tail;
    size_t bytes, limit_bytes;
    bool closed;
};

struct queue *queue_new(size_t limit_bytes)
{
    struct queue *queue = mem_alloc(1, sizeof *queue);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&queue->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&queue->lock, NULL);
    queue->tail = &queue->head;
    queue->limit_bytes = limit_bytes;
    return queue;
}

void queue_free(struct queue *queue, void (*release)(void *item))
{
    if (!queue)
        return;
    bool ended;
    for (void *item; (item = queue_pop(queue, 0, &ended));)
        release(item);
    pthread_cond_destroy(&queue->changed);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}

bool queue_push(struct queue *queue, void *item, size_t bytes)
{
    pthread_mutex_lock(&queue->lock);
    while (!queue->closed && queue->head && queue->bytes + bytes > queue->limit_bytes)
        pthread_cond_wait(&queue->changed, &queue->lock);
    bool open = !queue->closed;
    if (open) {
        struct node *node = mem_alloc(1, sizeof *node);
        *node = (struct node){.item = item, .bytes = bytes};
        *queue->tail = node;
        queue->tail = &node->next;
        queue->bytes += bytes;
        pthread_cond_broadcast(&queue->changed);
    }
    pthread_mutex_unlock(&queue->lock);
    return open;
}

void *queue_pop(struct queue *queue, int timeout_ms, bool *ended)
{
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    int64_t ns = deadline.tv_nsec + (int64_t)timeout_ms * 1000000;
    deadline.tv_sec += ns / 1000000000;
    deadline.tv_nsec = ns % 1000000000;

    pthread_mutex_lock(&queue->lock);
    bool expired = timeout_ms == 0;
    while (!queue->head && !queue->closed && !expired)
        expired = pthread_cond_timedwait(&queue->changed, &queue->lock, &deadline) != 0;
    struct node *node = queue->head;
    void *item = node ? node->item : NULL;
    if (node) {
        queue->head = node->next;
        if (!queue->head)
            queue->tail = &queue->head;
        queue->bytes -= node->bytes;
        if (queue->bytes <= queue->limit_bytes / 2) /* So a waiting writer wakes less often. */
            pthread_cond_broadcast(&queue->changed);
    }
    *ended = !node && queue->closed;
    pthread_mutex_unlock(&queue->lock);
    free(node);
    return item;
}

void queue_close(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->closed = true;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
}
