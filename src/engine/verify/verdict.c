#include "engine/verify/verdict.h"

#include "model/value.h"

enum {
    SHOWN_VALUE_BYTES = 100,
    SHOWN_COLUMNS = 20,
};

static const char *keep(struct verdict *verdict, struct buf *text)
{
    const char *kept = arena_strdup(&verdict->arena, buf_text(text));
    buf_free(text);
    return kept;
}

static const char *describe(struct verdict *verdict, const struct type *type,
                            const struct cell *cell)
{
    struct buf text = {0};
    if (cell->state > CELL_NULL)
        buf_str(&text, "a value that the other side cannot hold");
    else
        value_describe(&text, type, cell, SHOWN_VALUE_BYTES);
    return keep(verdict, &text);
}

void verdict_count(struct verdict *verdict, const struct table *table,
                   const struct difference *difference)
{
    const struct cell *source = difference->source.held, *target = difference->target;
    enum example_kind kind = !target ? EXAMPLE_MISSING : !source ? EXAMPLE_EXTRA : EXAMPLE_CHANGED;
    uint64_t *counts[] = {&verdict->missing, &verdict->extra, &verdict->changed};
    *counts[kind] += difference->copies;
    if (verdict->example_count == VERDICT_EXAMPLES)
        return;
    struct buf key = {0};
    value_describe_key(&key, table, difference_row(difference));
    struct example *example =
        ARENA_PUSH(&verdict->arena, verdict->examples, verdict->example_count);
    *example = (struct example){kind, keep(verdict, &key)};
    for (size_t i = 0;
         source && target && i < table->column_count && example->column_count < SHOWN_COLUMNS;
         i++) {
        const struct column *column = &table->columns[i];
        if (compare_differs_at(table, source, target, i))
            *ARENA_PUSH(&verdict->arena, example->columns, example->column_count) =
                (struct example_column){arena_strdup(&verdict->arena, column->name),
                                        describe(verdict, &column->type, &source[i]),
                                        describe(verdict, &column->type, &target[i])};
    }
}

void verdict_remark(struct verdict *verdict, struct remarks *list, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = arena_vprintf(&verdict->arena, format, args);
    va_end(args);
    *ARENA_PUSH(&verdict->arena, list->items, list->count) = text;
}

enum verdict_result verdict_result(const struct verdict *verdict)
{
    if ((verdict->problem && !verdict->may_pass) || verdict->schema.count ||
        (verdict_differences(verdict) && !verdict->is_mended))
        return VERDICT_DIFFERENT;
    return verdict->problem || verdict->undecided ? VERDICT_UNDECIDED : VERDICT_EQUAL;
}

struct verdict *verdicts_for(struct verdicts *verdicts, struct name target)
{
    void **slot = map_slot_named(&verdicts->by_target, target.db, target.name);
    if (*slot)
        return *slot;
    struct verdict *verdict = *slot = mem_alloc(1, sizeof *verdict);
    verdict->target = arena_printf(&verdict->arena, "%s.%s", target.db, target.name);
    return verdict;
}

enum verdict_result verdicts_result(const struct verdicts *verdicts)
{
    enum verdict_result worst = VERDICT_EQUAL;
    for (size_t i = 0; i < verdicts->by_target.count; i++) {
        enum verdict_result result = verdict_result(verdicts_at(verdicts, i));
        worst = result > worst ? result : worst;
    }
    return worst;
}

void verdicts_free(struct verdicts *verdicts)
{
    for (size_t i = 0; i < verdicts->by_target.count; i++) {
        struct verdict *verdict = verdicts_at(verdicts, i);
        map_free(&verdict->doubts);
        arena_free(&verdict->arena);
        free(verdict);
    }
    map_free(&verdicts->by_target);
    free(verdicts->note);
    *verdicts = (struct verdicts){0};
}
