/* A table keeps its partitioning as text, which is parsed again when a statement edits it. */
#include "mysql/ddl/draft/draft.h"

#include "model/name.h"
#include "mysql/ddl/parse/parser.h"

static const char *render(struct draft *draft, const struct partitions *partitions)
{
    struct buf out = {0};
    buf_str(&out, partitions->scheme);
    if (partitions->count && !partitions->added_count)
        buf_printf(&out, " PARTITIONS %u", partitions->count);
    if (partitions->subscheme)
        buf_printf(&out, " %s", partitions->subscheme);
    for (size_t i = 0; i < partitions->added_count; i++)
        buf_printf(&out, "%s%s%s", i ? ", " : " (", partitions->added[i].text,
                   i + 1 == partitions->added_count ? ")" : "");
    const char *text = arena_copy(draft->arena, out.data, out.len);
    buf_free(&out);
    return text;
}

static void append(struct draft *draft, struct partitions *to, struct partition_def def)
{
    for (size_t i = 0; i < to->added_count; i++) {
        if (name_equal(to->added[i].name, def.name)) /* IF NOT EXISTS. */
            return;
    }
    *ARENA_PUSH(draft->arena, to->added, to->added_count) = def;
}

/* Lists partitions under the server's own names until there are `count`. */
static void list_unnamed(struct draft *draft, struct partitions *partitions, size_t count)
{
    for (size_t i = partitions->added_count; i < size_min(count, PARSER_MAX_PARTITIONS); i++) {
        const char *name = name_numbered("p", i, draft->arena);
        *ARENA_PUSH(draft->arena, partitions->added, partitions->added_count) =
            (struct partition_def){name, name_join("PARTITION ", name, draft->arena)};
    }
}

static bool is_dropped(const struct partitions *edit, const char *name)
{
    for (size_t i = 0; i < edit->dropped_count; i++) {
        if (name_equal(edit->dropped[i], name))
            return true;
    }
    return false;
}

static void replace(struct draft *draft, struct partitions *partitions,
                    const struct partitions *edit)
{
    struct partitions before = *partitions;
    partitions->added = NULL;
    partitions->added_count = 0;
    size_t placed = 0;
    for (size_t i = 0; i < before.added_count; i++) {
        if (!is_dropped(edit, before.added[i].name)) {
            *ARENA_PUSH(draft->arena, partitions->added, partitions->added_count) = before.added[i];
            continue;
        }
        while (placed < edit->added_count)
            append(draft, partitions, edit->added[placed++]);
    }
}

static void apply_edit(struct draft *draft, struct partitions *partitions,
                       const struct partitions *edit)
{
    size_t count =
        partitions->added_count ? partitions->added_count : size_max(partitions->count, 1);
    if (edit->change == PARTITIONS_COALESCE) {
        partitions->count = (uint32_t)(count - size_min(edit->count, count - 1));
        partitions->added_count = size_min(partitions->added_count, partitions->count);
    } else if (edit->count && !partitions->added_count) {
        partitions->count = (uint32_t)count + edit->count;
    } else {
        list_unnamed(draft, partitions, count + edit->count);
        if (edit->change == PARTITIONS_REPLACE)
            replace(draft, partitions, edit);
        for (size_t i = 0; edit->change == PARTITIONS_ADD && i < edit->added_count; i++)
            append(draft, partitions, edit->added[i]);
    }
}

const char *draft_partitioning(struct draft *draft)
{
    const struct partitions *edit = &draft->tree->partitions;
    const char *text = edit->change == PARTITIONS_REMOVE ? NULL : draft->old->partitioning;
    if (edit->change == PARTITIONS_DEFINE)
        return render(draft, edit);
    if (edit->change == PARTITIONS_KEEP || !text)
        return text;

    struct error ignored;
    struct statement *stored = statement_new(text, strlen(text), &(struct statement_context){0});
    struct parser parser = parser_over(stored, &ignored);
    if (parse_partition_by(&parser) && !parser.failed) {
        apply_edit(draft, &parser.tree->partitions, edit);
        text = render(draft, &parser.tree->partitions);
    }
    statement_free(stored);
    return text;
}
