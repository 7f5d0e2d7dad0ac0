/* Sorts a round's rows into those that must find the target as they expect, and loose ones. */
#include "engine/group/member.h"

#include "engine/apply/converge.h"
#include "engine/ddl/translated.h"

/* The changes of one table since the last flush, which are all exact or all loose. */
struct pile {
    const struct table *table;
    bool is_loose;
    struct change *changes; /* Exact ones are kept together instead, since they may cascade. */
    size_t count;
};

struct round {
    struct member *member;
    struct map piles; /* By the table's name. */
    struct arena arena;
    struct pile exact;
};

bool member_refresh(struct member *member, struct error *err)
{
    struct job *job = &member->job;
    if (!member->is_stale)
        return true;
    member->is_stale = false;
    if (!progress_load(&job->progress, err) || !job_read_target(job, err))
        return false;
    /* Records of altered values and of conflicts are numbered within it. A leader's is lower. */
    job->progress.epoch = member->epoch << 32;
    return true;
}

static bool flush(struct round *round, struct error *err)
{
    struct applier *applier = &round->member->applier;
    bool ok = true;
    for (size_t i = 0; i < round->piles.count; i++) {
        struct pile *pile = round->piles.entries[i].value;
        ok = ok && applier_converge(applier, pile->changes, pile->count, false, err);
        free(pile->changes);
    }
    map_clear(&round->piles);
    size_t count = round->exact.count;
    round->exact.count = 0;
    return ok &&
           (!count || applier_write(applier, &(struct span){round->exact.changes, count}, 1, err));
}

/* Converging replaces a row, which would lose the columns that only the target has. */
static bool is_loose(struct member *member, const struct change *change, bool *loose,
                     struct error *err)
{
    const struct binding *binding = NULL;
    *loose = change->flags & CHANGE_LOOSE;
    if (!*loose || change->kind != CHANGE_UPDATE)
        return true;
    if (!applier_bind(&member->applier, change, &binding, err))
        return false;
    *loose = binding && binding->merges;
    return true;
}

/* Messages are put in order, and collapsed, by their own key; rows are replaced by the target's. */
static bool check_key(struct member *member, const struct change *change, struct error *err)
{
    const struct binding *binding = NULL;
    if (!applier_bind(&member->applier, change, &binding, err))
        return false;
    const struct table *table = change->table;
    bool is_same = true;
    for (size_t i = 0; binding && i < table->column_count; i++)
        is_same &=
            index_has_column(table->identity, i) == index_has_column(binding->table->identity, i);
    if (is_same)
        return true;
    error_format(err, ERROR_CONFIG,
                 "%s: the messages for %s.%s have another key than the target's table",
                 change->txn->pos, table->db, table->name);
    return error_hint(err, "both must have the source's primary key; a topic that was written with "
                           "other key columns cannot be applied in order");
}

static bool check_cascades(const struct job *job, const struct change *change, struct error *err)
{
    if (job->progress.checkpoint || !change->before || change->flags & CHANGE_NO_CASCADE ||
        !job_translates(job))
        return true;
    error_format(err, ERROR_CONFIG,
                 "reading began after the source's foreign keys were sent, and this target needs "
                 "them to repeat cascades");
    return error_hint(err, "they are sent whenever the job that writes the topic starts: begin at "
                           "such a place, under another --name");
}

static bool lacks_values(const struct change *change)
{
    for (size_t i = 0;
         change->flags & CHANGE_PARTIAL && change->after && i < change->table->column_count; i++) {
        if (change->after[i].state >= CELL_ABSENT)
            return true;
    }
    return false;
}

static bool add(struct round *round, struct change change, struct error *err)
{
    const struct table *table = change.table;
    bool loose;
    /* Such a change makes the writer of the topic start the table's copy again. */
    if (change.flags & CHANGE_LOOSE && lacks_values(&change))
        return true;
    change.kind = change.kind == CHANGE_READ ? CHANGE_INSERT : change.kind;
    if (!check_cascades(&round->member->job, &change, err) ||
        !is_loose(round->member, &change, &loose, err))
        return false;
    struct pile *pile = map_get_named(&round->piles, table->db, table->name);
    if (pile && (pile->is_loose != loose || pile->table != table)) {
        if (!flush(round, err))
            return false;
        pile = NULL;
    }
    if (!pile && change.flags & CHANGE_LOOSE && !check_key(round->member, &change, err))
        return false;
    if (!pile)
        pile = *map_slot_named(&round->piles, table->db, table->name) =
            arena_copy(&round->arena, &(struct pile){table, loose}, sizeof *pile);
    pile = loose ? pile : &round->exact;
    *ARRAY_PUSH(pile->changes, pile->count) = change;
    return true;
}

bool member_write(struct member *member, struct batch *const *batches, size_t count,
                  struct error *err)
{
    struct round round = {member};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        const struct batch *batch = batches[i];
        for (size_t at = 0; ok && at < batch->change_count; at++)
            ok = !change_is_row(&batch->changes[at]) || add(&round, batch->changes[at], err);
    }
    ok = ok && flush(&round, err);
    for (size_t i = 0; i < round.piles.count; i++)
        free(((struct pile *)round.piles.entries[i].value)->changes);
    map_free(&round.piles);
    arena_free(&round.arena);
    free(round.exact.changes);
    return ok;
}
