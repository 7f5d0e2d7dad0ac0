#include "engine/lease/lease.h"

#include "base/queue.h"
#include "base/thread.h"

struct lease {
    const struct endpoint *target;
    char *name;
    pthread_t keeper;
    struct queue *closing; /* Never holds anything. NULL until the lease has first been held. */
    atomic_bool is_lost;

    pthread_mutex_t mutex; /* For all below. */
    void *conn;
    bool is_held, was_held;
};

char *lease_name(const char *progress_db, const char *job)
{
    return mem_printf("%s.%s\nlease", progress_db, job);
}

struct lease *lease_new(const struct spec *spec)
{
    const struct session_ops *session = spec->target.driver->session;
    if (!session || !session->lease)
        return NULL;
    struct lease *lease = mem_alloc(1, sizeof *lease);
    lease->target = &spec->target;
    lease->name = lease_name(spec->progress_db, spec->name);
    pthread_mutex_init(&lease->mutex, NULL);
    return lease;
}

static bool reach(struct lease *lease, struct error *err)
{
    if (!lease->conn)
        lease->conn = lease->target->driver->connect(lease->target, err);
    return lease->conn != NULL;
}

static void hang_up(struct lease *lease)
{
    lease->target->driver->disconnect(lease->conn);
    lease->conn = NULL;
    lease->is_held = false;
}

static bool ask(struct lease *lease, bool seizes, struct error *err)
{
    const struct session_ops *session = lease->target->driver->session;
    bool ok = reach(lease, err) &&
              session->lease(lease->conn, lease->name, LEASE_TERM_S, &lease->is_held, err);
    if (ok && seizes && !lease->is_held)
        ok = lease->is_held = session->fence(lease->conn, lease->name, err);
    if (!ok)
        hang_up(lease);
    lease->was_held |= lease->is_held;
    lease->is_lost = ok && lease->was_held && !lease->is_held;
    return ok;
}

/* A connection that the server has ended says nothing of whether a new one would fail. */
static bool renew(struct lease *lease, bool seizes, bool *is_held, struct error *err)
{
    pthread_mutex_lock(&lease->mutex);
    bool was_connected = lease->conn != NULL;
    bool ok = ask(lease, seizes, err) || (was_connected && ask(lease, seizes, err));
    *is_held = lease->is_held;
    pthread_mutex_unlock(&lease->mutex);
    return ok;
}

/* A target that is away is for the job to report, if it needs it. */
static void *keep(void *argument)
{
    struct lease *lease = argument;
    bool ended = false;
    while (!queue_pop(lease->closing, LEASE_RENEW_MS, &ended) && !ended)
        renew(lease, false, &(bool){false}, &(struct error){0});
    return NULL;
}

static bool obtain(struct lease *lease, bool seizes, bool *is_held, struct error *err)
{
    *is_held = true;
    if (!lease)
        return true;
    if (!renew(lease, seizes, is_held, err))
        return false;
    if (*is_held && !lease->closing) {
        lease->closing = queue_new(0);
        thread_start(&lease->keeper, keep, lease);
    }
    return true;
}

bool lease_reach(struct lease *lease, struct error *err)
{
    if (!lease)
        return true;
    pthread_mutex_lock(&lease->mutex);
    bool ok = reach(lease, err);
    pthread_mutex_unlock(&lease->mutex);
    return ok;
}

bool lease_take(struct lease *lease, bool *is_held, struct error *err)
{
    return obtain(lease, false, is_held, err);
}

bool lease_seize(struct lease *lease, struct error *err)
{
    return obtain(lease, true, &(bool){false}, err);
}

bool lease_is_lost(const struct lease *lease)
{
    return lease && lease->is_lost;
}

void lease_free(struct lease *lease)
{
    if (!lease)
        return;
    if (lease->closing) {
        queue_close(lease->closing);
        pthread_join(lease->keeper, NULL);
        queue_free(lease->closing, free);
    }
    hang_up(lease);
    pthread_mutex_destroy(&lease->mutex);
    free(lease->name);
    free(lease);
}
