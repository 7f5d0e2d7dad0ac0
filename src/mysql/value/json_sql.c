/* JSON cells as SQL. Diffs become nested calls, in which neighbours of one kind share a call. */
#include "base/escape.h"
#include "mysql/value/json.h"
#include "mysql/value/json_sql_value.h"

enum {
    /* The server recurses on nested calls. Deeper ones are run as the steps of a recursive query.
     */
    MAX_NESTED_CALLS = 50,
    /* One less than the default of cte_max_recursion_depth. */
    MAX_STEPS = 999,
};

/* A run of diffs of one kind, with their retypes. */
struct call {
    const char *name;
    struct cursor edits;
};

static const char *call_name(const struct json_edit *diff)
{
    if (diff->op == JSON_REPLACE)
        return "JSON_REPLACE";
    if (diff->op == JSON_REMOVE)
        return "JSON_REMOVE";
    return diff->path[diff->path_len - 1] == ']' ? "JSON_ARRAY_INSERT" : "JSON_INSERT";
}

/* The caller frees the result. */
static struct call *group_calls(const struct cell *cell, size_t *count)
{
    struct call *calls = NULL;
    *count = 0;
    struct cursor edits = json_edits(cell);
    struct json_edit edit;
    for (struct cursor rest = edits; json_edit_next(&edits, &edit); rest = edits) {
        if (edit.op != JSON_RETYPE &&
            (*count == 0 || strcmp(calls[*count - 1].name, call_name(&edit)) != 0))
            *ARRAY_PUSH(calls, *count) = (struct call){call_name(&edit), rest};
        if (*count > 0)
            calls[*count - 1].edits.end = edits.at;
    }
    return calls;
}

static void put_sql_arguments(struct buf *out, struct cursor edits, size_t *tables)
{
    for (struct json_edit diff; json_edit_next(&edits, &diff);) {
        buf_str(out, ", ");
        json_put_literal(out, diff.path, diff.path_len);
        if (diff.op == JSON_REMOVE)
            continue;
        buf_str(out, ", CAST(");
        json_put_value(out, diff.value, diff.value_len, &edits, diff.path_len, tables);
        buf_str(out, " AS JSON)");
    }
}

static void put_shown_arguments(struct buf *out, struct cursor edits)
{
    for (struct json_edit diff; json_edit_next(&edits, &diff);) {
        if (diff.op == JSON_RETYPE)
            continue;
        buf_str(out, ", '");
        char *at = buf_reserve(out, 2 * diff.path_len + ESCAPE_SLACK);
        buf_end(out, escape_sql(at, diff.path, diff.path_len));
        buf_str(out, diff.op == JSON_REMOVE ? "'" : "', ");
        buf_add(out, diff.value, diff.value_len);
    }
}

/* Without `tables`, the calls are for people to read. */
static void put_nested(struct buf *out, const char *document, const struct call *calls,
                       size_t count, size_t *tables)
{
    for (size_t i = count; i > 0; i--) {
        buf_str(out, calls[i - 1].name);
        buf_char(out, '(');
    }
    buf_str(out, document);
    for (size_t i = 0; i < count; i++) {
        if (tables)
            put_sql_arguments(out, calls[i].edits, tables);
        else
            put_shown_arguments(out, calls[i].edits);
        buf_char(out, ')');
    }
}

static void put_in_steps(struct buf *out, const char *quoted_column, const struct call *calls,
                         size_t count, size_t *tables)
{
    size_t step_len = size_max(MAX_NESTED_CALLS, (count + MAX_STEPS - 1) / MAX_STEPS), steps = 0;
    buf_printf(out,
               "(WITH RECURSIVE dbweir_steps (step, document) AS"
               " (SELECT 0, %s UNION ALL SELECT step + 1, CASE step",
               quoted_column);
    for (size_t done = 0; done < count; done += step_len) {
        buf_printf(out, " WHEN %zu THEN ", steps++);
        put_nested(out, "document", calls + done, size_min(step_len, count - done), tables);
    }
    buf_printf(out,
               " END FROM dbweir_steps WHERE step < %zu)"
               " SELECT document FROM dbweir_steps WHERE step = %zu)",
               steps, steps);
}

/* In a CELL_VALUE cell, the diffs come before all retypes. */
static struct cursor skip_diffs(struct cursor edits)
{
    struct json_edit edit;
    for (struct cursor after = edits; json_edit_next(&after, &edit) && edit.op != JSON_RETYPE;)
        edits = after;
    return edits;
}

size_t json_put_sql(const struct cell *cell, const char *quoted_column, struct buf *out)
{
    size_t tables = 0;
    if (cell->state != CELL_PARTIAL) {
        struct cursor retypes = skip_diffs(json_edits(cell));
        json_put_value(out, cell->bytes, cell->len, &retypes, strlen("$"), &tables);
        return tables;
    }
    size_t count;
    struct call *calls = group_calls(cell, &count);
    if (count <= MAX_NESTED_CALLS)
        put_nested(out, quoted_column, calls, count, &tables);
    else
        put_in_steps(out, quoted_column, calls, count, &tables);
    free(calls);
    return tables;
}

void json_put_diff_calls(const struct cell *cell, const char *column, struct buf *out)
{
    size_t count;
    struct call *calls = group_calls(cell, &count);
    put_nested(out, column, calls, count, NULL);
    free(calls);
}
