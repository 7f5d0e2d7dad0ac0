/* A recipe's work on one change. */
#include "transform/recipe/recipe.h"

#include "transform/cell_text.h"

#include <assert.h>

static bool test(struct recipe *recipe, const struct cell *row, bool *holds, struct error *err)
{
    for (size_t i = 0; *holds && i < recipe->condition_count; i++) {
        if (!condition_test(recipe->conditions[i], row, holds, err))
            return error_wrap(err, "--where");
    }
    return true;
}

static bool refuse_partial(struct error *err)
{
    return error_hint(err, "set binlog_row_image=FULL, and no binlog_row_value_options, on the "
                           "source");
}

/* The new image of an update, with what the log left out because it did not change. */
static const struct cell *completed(const struct change *change, struct arena *arena)
{
    size_t count = change->table->column_count;
    struct cell *row = arena_copy(arena, change->after, count * sizeof *row);
    for (size_t i = 0; i < count; i++) {
        if (row[i].state == CELL_ABSENT)
            row[i] = change->before[i];
    }
    return row;
}

static bool fill(struct recipe *recipe, struct recipe_runner *runner, struct cell *row,
                 struct arena *arena, struct error *err)
{
    const struct table *source = recipe->source;
    for (size_t i = 0; i < recipe->middle->column_count; i++) {
        const struct rule *rule = recipe->treatments[i].fill;
        if (!rule)
            continue;
        if (i >= source->column_count)
            row[i] = recipe->additions[i - source->column_count];
        else if (!conceal_cell(&runner->concealer, rule, &source->columns[i].type, &row[i], arena))
            return error_set(err, ERROR_UNSUPPORTED,
                             "--%s: the log has only a partial update of %s", rule_option(rule),
                             source->columns[i].name) ||
                   refuse_partial(err);
        if (rule->filling >= FILLING_OP)
            row[i].state = CELL_NULL;
        /* A batch may outlive the recipe, but not the rules. */
        else if (rule->filling >= FILLING_DB)
            row[i].bytes = arena_copy(arena, row[i].bytes, row[i].len);
    }
    return true;
}

static bool run_hooks(struct recipe *recipe, struct recipe_runner *runner, struct cell *row,
                      struct arena *arena, bool *keeps, struct error *err)
{
    const struct rules *rules = &recipe->stage->rules;
    if (!runner->hooks)
        runner->hooks = mem_alloc(rules->count, sizeof *runner->hooks);
    for (size_t i = 0; *keeps && i < recipe->rule_count; i++) {
        const struct rule *rule = recipe->rules[i];
        if (!rule->hook)
            continue;
        void **self = &runner->hooks[rule - rules->items];
        if (!*self)
            *self = rule->hook->open(rule->context, err);
        if (!*self || !rule->hook->run(*self, recipe->middle, row, arena, keeps, err))
            return false;
    }
    return true;
}

static bool edit(struct recipe *recipe, struct recipe_runner *runner, const struct cell **image,
                 struct arena *arena, bool *keeps, struct error *err)
{
    size_t count = recipe->middle->column_count;
    struct cell *row = arena_alloc(arena, count * sizeof *row);
    assert(*image);
    memcpy(row, *image, recipe->source->column_count * sizeof *row);
    if ((recipe->fills && !fill(recipe, runner, row, arena, err)) ||
        (recipe->has_hooks && !run_hooks(recipe, runner, row, arena, keeps, err)))
        return false;
    for (size_t i = 0; count > recipe->table->column_count && i < count; i++) {
        if (recipe->places[i] >= 0)
            row[recipe->places[i]] = row[i];
    }
    *image = row;
    return true;
}

static struct cell stamp_of(const struct change *change, enum filling filling)
{
    static const char *const names[] = {"insert", "update", "delete", "read"};
    const struct txn *txn = change->kind == CHANGE_READ ? NULL : change->txn;
    if (filling == FILLING_TS)
        return txn && txn->time_us ? (struct cell){.i = txn->time_us}
                                   : (struct cell){.state = CELL_NULL};
    const char *text = filling == FILLING_OP    ? names[change->kind]
                       : !txn                   ? NULL
                       : filling == FILLING_TXN ? txn->id
                                                : txn->pos;
    return text ? (struct cell){.bytes = text, .len = (uint32_t)strlen(text)}
                : (struct cell){.state = CELL_NULL};
}

/* What an old row had there is not known, so a target without a key must not look for it. */
static void stamp(const struct recipe *recipe, struct change *change)
{
    struct cell *before = (struct cell *)change->before, *after = (struct cell *)change->after;
    for (size_t i = recipe->source->column_count; i < recipe->middle->column_count; i++) {
        enum filling filling = recipe->treatments[i].fill->filling;
        if (filling < FILLING_OP)
            continue;
        (after ? after : before)[recipe->places[i]] = stamp_of(change, filling);
        if (before && !recipe->table->identity && recipe->stage->rules.needs_keys) {
            before[recipe->places[i]].state = CELL_ABSENT;
            change->flags |= CHANGE_PARTIAL;
        }
    }
}

static bool check_whole(const struct recipe *recipe, const struct cell *row, struct error *err)
{
    for (size_t i = 0; i < recipe->table->column_count; i++) {
        if (row[i].state > CELL_NULL)
            return error_set(err, ERROR_UNSUPPORTED,
                             "an update brings it into the filter, and the log lacks its %s",
                             recipe->table->columns[i].name) ||
                   refuse_partial(err);
    }
    return true;
}

/* Names the row by its key, unless that is hidden. */
static bool name_row(const struct recipe *recipe, const struct change *change, struct error *err)
{
    const struct table *source = recipe->source;
    bool shows = source->identity != NULL;
    for (size_t i = 0; shows && i < source->identity->part_count; i++)
        shows = !treatment_conceals(recipe->treatments[source->identity->parts[i].column]);
    if (!shows)
        return false;
    struct buf key = {0};
    value_describe_key(&key, source, change->before ? change->before : change->after);
    error_prefix(err, "row %s", buf_text(&key));
    buf_free(&key);
    return false;
}

bool recipe_run(struct recipe *recipe, struct recipe_runner *runner, struct change *change,
                struct arena *arena, bool *keeps, struct error *err)
{
    const struct cell *before = change->before, *after = change->after;
    bool had = before != NULL, has = after != NULL;
    bool is_partial_update = change->flags & CHANGE_PARTIAL && had && has;
    if (is_partial_update && (recipe->condition_count || recipe->has_hooks))
        after = completed(change, arena);
    if (!test(recipe, before, &had, err) || !test(recipe, after, &has, err) ||
        (had && recipe->edits && !edit(recipe, runner, &before, arena, &had, err)) ||
        (has && recipe->edits && !edit(recipe, runner, &after, arena, &has, err)) ||
        (is_partial_update && has && !had && !check_whole(recipe, after, err)))
        return name_row(recipe, change, err);
    if (change->kind == CHANGE_UPDATE && had != has) {
        change->kind = has ? CHANGE_INSERT : CHANGE_DELETE;
        change->flags |= CHANGE_NO_CASCADE; /* The source has deleted nothing. */
    }
    change->before = had ? before : NULL;
    change->after = has ? after : NULL;
    *keeps = (had || has) && recipe->operations >> change->kind & 1;
    if (*keeps && recipe->stamps)
        stamp(recipe, change);
    return true;
}

void recipe_runner_free(struct recipe_runner *runner)
{
    const struct rules *rules = runner->concealer.rules;
    for (size_t i = 0; runner->hooks && i < rules->count; i++) {
        if (runner->hooks[i])
            rules->items[i].hook->close(runner->hooks[i]);
    }
    free(runner->hooks);
    concealer_free(&runner->concealer);
}
