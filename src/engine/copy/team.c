#include "engine/copy/team.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "engine/copy/tables.h"
#include "engine/meter.h"
#include "engine/status.h"

#include <time.h>

enum {
    TABLES_FOR_A_HAND = 8 /* Fewer small ones are not worth a further pair of connections. */
};

struct member {
    struct hand hand;
    pthread_t thread;
    bool borrows;
};

struct team {
    const struct spec *spec;
    const struct team_ops *ops;
    void *context;
    struct pace pace;

    pthread_mutex_t lock; /* For all below, and for the hands' connections. */
    pthread_cond_t has_work, has_news;
    struct member *members;
    unsigned member_count, busy_count;
    struct part **parts;
    size_t part_count, first_open; /* Those before it have no more to cut. */
    void **errands;
    size_t errand_count;
    bool news;
    struct error failure;
};

static void *connect_once(struct hand *hand, void **conn, const struct endpoint *endpoint,
                          struct error *err)
{
    void *made = *conn ? *conn : endpoint->driver->connect(endpoint, err);
    pthread_mutex_lock(&hand->team->lock);
    *conn = made;
    pthread_mutex_unlock(&hand->team->lock);
    return made;
}

void *hand_source(struct hand *hand, struct error *err)
{
    return connect_once(hand, &hand->source, &hand->spec->source, err);
}

void *hand_target(struct hand *hand, struct error *err)
{
    return connect_once(hand, &hand->target, &hand->spec->target, err);
}

/* The time since the last call was spent on `what`. */
static void charge(struct hand *hand, enum meter_count what)
{
    int64_t now_us = clock_wall_us();
    if (hand->charged_us && what != METER_NOTHING)
        meter_add(hand->spec->meter, what, now_us - hand->charged_us);
    hand->charged_us = now_us;
}

bool hand_open(struct hand *hand, const struct part *part, struct key_range range,
               struct error *err)
{
    charge(hand, METER_TARGET);
    bool ok = hand->spec->source.driver->scan->open(hand->source, part->info.table,
                                                    range.after || range.last ? &range : NULL, err);
    charge(hand, METER_SOURCE);
    return ok;
}

bool hand_count(struct hand *hand, struct part *part, uint64_t rows, uint64_t bytes,
                struct error *err)
{
    hand->rows += rows;
    hand->bytes += bytes;
    part->rows += rows;
    meter_add_table_rows(hand->spec->meter, part->info.table->db, part->info.table->name, rows);
    status_add_rows(rows);
    status_show_table(part->info.table->db, part->info.table->name, part->rows, part->info.rows);
    bool ok = pace_spend(hand->pace, rows, bytes, err);
    charge(hand, METER_IDLE);
    return ok;
}

struct batch *hand_read(struct hand *hand, struct part *part, bool *ended, struct error *err)
{
    struct batch *batch = batch_new();
    charge(hand, METER_TARGET);
    bool ok = hand->spec->source.driver->scan->read(hand->source, batch, err);
    charge(hand, METER_SOURCE);
    if (ok) {
        *ended = batch->changes[batch->change_count - 1].kind == CHANGE_COPIED;
        batch->change_count -= *ended;
        ok = hand_count(hand, part, batch->change_count, batch->arena.used, err) &&
             stage_run(&hand->pass, batch, err);
    }
    if (!ok)
        batch_unref(batch);
    return ok ? batch : NULL;
}

static void *work(void *argument);

/* These all hold the lock. */
static void call_for_help(struct team *team)
{
    pthread_cond_signal(&team->has_work);
    if (team->busy_count < team->member_count || team->member_count == team->spec->workers ||
        team->pace.stopping)
        return;
    struct member *member = &team->members[team->member_count++];
    member->hand = (struct hand){team,
                                 team->spec,
                                 team->context,
                                 &team->pace,
                                 team->member_count,
                                 member->hand.source,
                                 member->hand.target,
                                 {&team->spec->stage}};
    thread_start(&member->thread, work, &member->hand);
}

static void tell(struct team *team)
{
    team->news = true;
    pthread_cond_signal(&team->has_news);
}

static struct part *pick(struct team *team)
{
    for (size_t at = team->first_open; at < team->part_count; at++) {
        struct part *part = team->parts[at];
        if (part->is_being_cut)
            continue;
        if (cutter_has_more(&part->cutter))
            return part;
        team->first_open += at == team->first_open;
    }
    return NULL;
}

static void note_if_finished(struct team *team, struct part *part)
{
    if (part->chunks_out || cutter_has_more(&part->cutter))
        return;
    status_end_table(part->rows, part->info.rows);
    meter_end_table(team->spec->meter, part->info.table->db, part->info.table->name);
    part->finished = true;
    tell(team);
}

/* Whatever went wrong, it is no fault if the table has been altered meanwhile. */
static void excuse(const struct spec *spec, const struct table *table, struct error *err)
{
    if (error_is_passing(err) || err->kind == ERROR_STOPPED)
        return;
    struct error problem = {0};
    void *conn = spec->source.driver->connect(&spec->source, &problem);
    if (conn && !tables_check_unchanged(spec->source.driver, conn, table, NULL, NULL, &problem) &&
        problem.kind == ERROR_RETRY)
        *err = problem;
    spec->source.driver->disconnect(conn);
}

/* Comes and leaves with the lock. */
static bool do_chunk(struct hand *hand, struct part *part, struct error *err)
{
    struct team *team = hand->team;
    const struct table *table = part->info.table;
    struct chunk chunk = {0};
    uint64_t rows = part->cutter.chunk_rows;
    if (!part->announced && team->ops->verb)
        log_info("%s %s.%s", team->ops->verb, table->db, table->name);
    part->announced = part->is_being_cut = true;
    part->chunks_out++;
    pthread_mutex_unlock(&team->lock);
    bool ok = hand_source(hand, err) && pace_yield(&team->pace, hand->source, err) &&
              cutter_next(&part->cutter, hand->spec->source.driver->scan, hand->source, rows,
                          &chunk, err);
    pthread_mutex_lock(&team->lock);
    part->is_being_cut = false;
    if (ok &&
        (cutter_has_more(&part->cutter) || chunk.after.len || part->info.bytes > MIB ||
         team->part_count - team->first_open > (size_t)TABLES_FOR_A_HAND * team->member_count) &&
        pick(team))
        call_for_help(team);
    pthread_mutex_unlock(&team->lock);
    hand->rows = hand->bytes = 0;
    charge(hand, METER_NOTHING);
    ok = ok && team->ops->chunk(hand, part, &chunk, err);
    charge(hand, METER_TARGET);
    chunk_free(&chunk);
    if (!ok && !team->pace.stopping)
        excuse(hand->spec, table, err);
    pthread_mutex_lock(&team->lock);
    if (!ok)
        return false;
    if (hand->rows)
        part->cutter.chunk_rows = cutter_rows_for(&part->cutter, hand->rows, hand->bytes);
    part->chunks_out--;
    note_if_finished(team, part);
    return true;
}

static bool do_errand(struct hand *hand, struct error *err)
{
    struct team *team = hand->team;
    void *errand = team->errands[--team->errand_count];
    pthread_mutex_unlock(&team->lock);
    bool ok = team->ops->errand(hand, errand, err);
    pthread_mutex_lock(&team->lock);
    tell(team);
    return ok;
}

static void *work(void *argument)
{
    struct hand *hand = argument;
    struct team *team = hand->team;
    pthread_mutex_lock(&team->lock);
    while (!team->pace.stopping && !team->failure.kind) {
        struct part *part = pick(team);
        if (!part && !team->errand_count) {
            pthread_cond_wait(&team->has_work, &team->lock);
            continue;
        }
        struct error err = {0};
        team->busy_count++;
        bool ok = team->errand_count ? do_errand(hand, &err) : do_chunk(hand, part, &err);
        team->busy_count--;
        if (!ok && !team->failure.kind) {
            team->failure = err;
            tell(team);
        }
    }
    pthread_mutex_unlock(&team->lock);
    return NULL;
}

struct team *team_new(const struct spec *spec, const struct team_ops *ops, void *context)
{
    struct team *team = mem_alloc(1, sizeof *team);
    *team = (struct team){spec, ops, context, {spec}};
    team->members = mem_alloc(spec->workers, sizeof *team->members);
    pthread_mutex_init(&team->lock, NULL);
    pthread_cond_init(&team->has_work, NULL);
    pthread_cond_init(&team->has_news, NULL);
    return team;
}

void team_free(struct team *team)
{
    if (!team)
        return;
    const struct driver *from = team->spec->source.driver, *to = team->spec->target.driver;
    pthread_mutex_lock(&team->lock);
    team->pace.stopping = true;
    for (unsigned i = 0; team->busy_count && i < team->member_count; i++) {
        const struct hand *hand = &team->members[i].hand;
        if (hand->source && from->scan->interrupt)
            from->scan->interrupt(hand->source);
        if (hand->target)
            to->scan->interrupt(hand->target);
    }
    pthread_cond_broadcast(&team->has_work);
    pthread_mutex_unlock(&team->lock);
    for (struct member *member = team->members; member < team->members + team->member_count;
         member++) {
        pthread_join(member->thread, NULL);
        if (team->ops->leave)
            team->ops->leave(&member->hand);
        stage_pass_free(&member->hand.pass);
        if (member->borrows)
            continue;
        from->disconnect(member->hand.source);
        if (member->hand.target)
            to->disconnect(member->hand.target);
    }
    pthread_cond_destroy(&team->has_work);
    pthread_cond_destroy(&team->has_news);
    pthread_mutex_destroy(&team->lock);
    free(team->members);
    free(team->errands);
    free(team);
}

void team_lend(struct team *team, void *source, void *target)
{
    team->members[0] = (struct member){{.source = source, target}, .borrows = true};
}

static int largest_first(const void *left, const void *right)
{
    const struct part *one = *(struct part *const *)left, *other = *(struct part *const *)right;
    const struct table_info *a = &one->info, *b = &other->info;
    if (one->turn != other->turn)
        return one->turn - other->turn;
    return a->bytes != b->bytes ? (a->bytes < b->bytes) - (a->bytes > b->bytes)
                                : strcmp(a->table->name, b->table->name);
}

void team_add(struct team *team, struct part **parts, size_t count)
{
    if (count)
        qsort(parts, count, sizeof(struct part *), largest_first);
    pthread_mutex_lock(&team->lock);
    team->parts = parts;
    team->part_count = count;
    for (size_t i = 0; i < count; i++)
        note_if_finished(team, parts[i]);
    if (pick(team))
        call_for_help(team);
    pthread_mutex_unlock(&team->lock);
}

void team_send(struct team *team, void *errand)
{
    pthread_mutex_lock(&team->lock);
    *ARRAY_PUSH(team->errands, team->errand_count) = errand;
    call_for_help(team);
    pthread_mutex_unlock(&team->lock);
}

bool team_wait(struct team *team, int timeout_ms, struct error *err)
{
    int64_t until_us = clock_wall_us() + (int64_t)timeout_ms * 1000;
    struct timespec until = {until_us / US_PER_SECOND, until_us % US_PER_SECOND * 1000};
    pthread_mutex_lock(&team->lock);
    if (!team->news && timeout_ms)
        pthread_cond_timedwait(&team->has_news, &team->lock, &until);
    team->news = false;
    bool ok = !team->failure.kind;
    if (!ok)
        *err = team->failure;
    pthread_mutex_unlock(&team->lock);
    return ok;
}

bool team_is_idle(struct team *team)
{
    pthread_mutex_lock(&team->lock);
    bool idle = !team->busy_count && !team->errand_count && !team->failure.kind && !pick(team);
    pthread_mutex_unlock(&team->lock);
    return idle;
}
