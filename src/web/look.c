#include "web/look.h"

#include "base/clock.h"
#include "base/lines.h"
#include "engine/control/message.h"
#include "web/member.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 2000,
    SILENT_US = 10 * US_PER_SECOND, /* A process that has no card by then is of a kind without. */
};

const char *const look_stages[] = {
    "starting",     "copying", "streaming", "retrying", "paused",   "standby", "running",
    "unresponsive", "stopped", "finished",  "failed",   "cut-over", NULL};

/* As far as the server knows. */
static const char *stage_of(const struct unit *unit)
{
    const struct child *child = &unit->child;
    if (unit_is_retired(unit))
        return "cut-over";
    if (child->pid)
        return !unit->dir_count && clock_wall_us() - child->started_us > SILENT_US ? "running"
                                                                                   : "starting";
    if (unit->is_held)
        return "paused";
    return unit->error ? "failed" : unit->due_ms < 0 ? "finished" : "starting";
}

static void add_unit(struct looks *looks, const struct unit *unit)
{
    struct arena *arena = &looks->arena;
    bool is_due = !unit->child.pid && !unit->is_held && !unit_is_retired(unit) && unit->due_ms > 0;
    int64_t wait_ms = unit->due_ms - clock_steady_ms();
    for (size_t i = 0; i < size_max(unit->dir_count, unit->name != NULL); i++)
        *ARRAY_PUSH(looks->items, looks->count) = (struct look){
            arena_strdup(arena, unit->name),
            stage_of(unit),
            arena_strdup(arena, unit->error),
            arena_strdup(arena, unit->hint),
            unit->dir_count ? arena_strdup(arena, unit->dirs[i]) : NULL,
            "[]",
            {.lag_us = -1},
            .pid = unit->name ? unit->child.pid : getpid(),
            .restarts = (int64_t)unit->restarts,
            .restart_in_us = !is_due       ? -1
                             : wait_ms > 0 ? wait_ms * 1000
                                           : 0,
            .is_confined = unit->confine != NULL,
            .is_held = unit->is_held,
            .is_cut_over = unit->is_cut_over,
            .is_retired = unit_is_retired(unit),
            .has_siblings = unit->dir_count > 1,
            .socket = -1,
        };
}

static void read_answer(struct look *look, struct arena *arena, const char *said)
{
    card_parse(&look->card, arena_strdup(arena, said));
    char *at = arena_strdup(arena, said);
    for (const char *name, *value; lines_next(&at, &name, &value);) {
        for (size_t i = 0; i < METER_COUNT; i++) {
            if (strcmp(name, meter_names[i]) == 0)
                look->counts[i] = strtoll(value, NULL, 10);
        }
        if (strcmp(name, "detail") == 0)
            look->detail = value;
    }
    look->has_answered = true;
    look->stage = card_stage_name(look->card.stage);
    /* A job that keeps failing shows its failure while it starts, but not once it is at work. */
    if (look->card.error || look->card.stage != JOB_STARTING) {
        look->error = look->card.error;
        look->hint = look->card.hint;
    }
}

static void complete(struct look *look, struct arena *arena, int64_t end_ms)
{
    struct buf said = {0};
    struct error err;
    int64_t left_ms = end_ms - clock_steady_ms();
    if (look->socket >= 0 &&
        message_await(look->socket, left_ms > 0 ? (int)left_ms : 0, &said, &err))
        read_answer(look, arena, buf_text(&said));
    else if (look->socket >= 0 && clock_steady_ms() >= end_ms)
        look->stage = "unresponsive";
    buf_free(&said);
    if (!look->has_answered && look->dir && card_load(&look->card, look->dir, &err) &&
        look->card.name && look->pid && look->card.pid == look->pid &&
        look->card.stage >= JOB_STOPPED) { /* It has ended, and its process goes on. */
        enum job_stage stage = look->card.stage;
        look->stage = card_stage_name(stage <= JOB_FAILED ? stage : JOB_STOPPED);
        look->error = look->card.error;
        look->hint = look->card.hint;
    }
    if (!look->has_answered)
        look->card.lag_us = -1;
    if (look->is_retired) {
        look->stage = "cut-over";
        look->error = look->hint = NULL;
    }
    const char *own = look->card.name ? look->card.name : "unnamed";
    if (!look->name)
        look->name = own;
    else if (look->has_siblings)
        look->name = arena_printf(arena, "%s:%s", look->name, own);
}

void looks_take(struct looks *looks, struct fleet *fleet, const char *name, const char *detail)
{
    pthread_mutex_lock(&fleet->lock);
    const struct unit *wanted = name ? fleet_find(fleet, name) : NULL;
    for (size_t i = 0; i < fleet->unit_count; i++) {
        if (name ? fleet->units[i] == wanted : !fleet->units[i]->is_gone)
            add_unit(looks, fleet->units[i]);
    }
    pthread_mutex_unlock(&fleet->lock);
    for (size_t i = 0; i < looks->count; i++) {
        struct look *look = &looks->items[i];
        struct error err = {0};
        if (look->dir && look->pid)
            look->socket = message_send(look->dir, (struct order){ORDER_STATUS, detail}, &err);
        if (look->socket < 0 && err.code == EAGAIN) /* Earlier questions have filled its queue. */
            look->stage = "unresponsive";
    }
    int64_t end_ms = clock_steady_ms() + PATIENCE_MS;
    bool wants_all = !name || (fleet->dir && !strchr(name, ':'));
    size_t kept = 0;
    for (size_t i = 0; i < looks->count; i++) {
        struct look *look = &looks->items[i];
        complete(look, &looks->arena, end_ms);
        if (wants_all || strcmp(name, look->name) == 0)
            looks->items[kept++] = *look;
        else
            card_free(&look->card);
    }
    looks->count = kept;
}

void looks_free(struct looks *looks)
{
    for (size_t i = 0; i < looks->count; i++)
        card_free(&looks->items[i].card);
    free(looks->items);
    arena_free(&looks->arena);
}

void look_put_json(struct buf *out, const struct look *look)
{
    member_text(out, "{", "name", look->name);
    member_text(out, ",", "stage", look->stage);
    member_seconds(out, "lag_seconds", look->card.lag_us);
    member_text(out, ",", "pos", look->card.pos);
    member_text(out, ",", "error", look->error);
    member_text(out, ",", "hint", look->hint);
    member_text(out, ",", "source", look->card.source);
    member_text(out, ",", "target", look->card.target);
    member_text(out, ",", "state", look->dir);
    member_flag(out, "running", look->pid);
    member_flag(out, "paused", look->is_held || look->card.paused);
    member_flag(out, "cut_over", look->is_cut_over);
    member_flag(out, "confined", look->is_confined);
    member_seconds(out, "restart_in_seconds", look->restart_in_us);
    buf_printf(out, look->pid ? ",\"pid\":%" PRId64 : ",\"pid\":null", look->pid);
    buf_printf(out, ",\"restarts\":%" PRId64 ",\"counts\":", look->restarts);
    for (size_t i = 0; look->has_answered && i < METER_COUNT; i++)
        buf_printf(out, "%c\"%s\":%" PRId64, i ? ',' : '{', meter_names[i], look->counts[i]);
    buf_str(out, look->has_answered ? "}}" : "null}");
}
