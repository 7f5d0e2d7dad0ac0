/* Aggregates, window functions and ORDER BY. */
#include "postgres/ddl/translate.h"

#include "postgres/ddl/spelling.h"

enum {
    AVERAGE_EXTRA_DIGITS = 4
};

enum family {
    FAMILY_COUNT,
    FAMILY_SUM,
    FAMILY_AVERAGE,
    FAMILY_SPREAD,
    FAMILY_EXTREME,
    FAMILY_JOIN,
    FAMILY_RANK, /* From here on, only with a window. */
    FAMILY_FRACTION,
    FAMILY_PICK,
};

static const struct aggregate {
    const char *name, *translation;
    enum family family;
} aggregates[] = {
    {"COUNT", "count", FAMILY_COUNT},
    {"SUM", "sum", FAMILY_SUM},
    {"AVG", "avg", FAMILY_AVERAGE},
    {"STD", "stddev_pop", FAMILY_SPREAD},
    {"STDDEV", "stddev_pop", FAMILY_SPREAD},
    {"STDDEV_POP", "stddev_pop", FAMILY_SPREAD},
    {"STDDEV_SAMP", "stddev_samp", FAMILY_SPREAD},
    {"VARIANCE", "var_pop", FAMILY_SPREAD},
    {"VAR_POP", "var_pop", FAMILY_SPREAD},
    {"VAR_SAMP", "var_samp", FAMILY_SPREAD},
    {"MIN", "min", FAMILY_EXTREME},
    {"MAX", "max", FAMILY_EXTREME},
    {"GROUP_CONCAT", "string_agg", FAMILY_JOIN},
    {"ROW_NUMBER", "row_number", FAMILY_RANK},
    {"RANK", "rank", FAMILY_RANK},
    {"DENSE_RANK", "dense_rank", FAMILY_RANK},
    {"NTILE", "ntile", FAMILY_RANK},
    {"PERCENT_RANK", "percent_rank", FAMILY_FRACTION},
    {"CUME_DIST", "cume_dist", FAMILY_FRACTION},
    {"LAG", "lag", FAMILY_PICK},
    {"LEAD", "lead", FAMILY_PICK},
    {"FIRST_VALUE", "first_value", FAMILY_PICK},
    {"LAST_VALUE", "last_value", FAMILY_PICK},
    {"NTH_VALUE", "nth_value", FAMILY_PICK},
};

static const struct aggregate *find_aggregate(const struct node *node)
{
    for (size_t i = 0; i < COUNT_OF(aggregates); i++) {
        if (node_is_call(node, aggregates[i].name))
            return &aggregates[i];
    }
    return NULL;
}

bool translate_is_aggregate(const struct node *node)
{
    return !node->window && find_aggregate(node);
}

static const char *key_of(struct translator *translator, struct term term, bool orders)
{
    translate_for_comparing(translator, &term, 1, orders);
    return term.sql;
}

const char *translate_order(struct translator *translator, const struct ordering *order,
                            size_t count)
{
    const char *list = NULL;
    for (size_t i = 0; i < count; i++) {
        list = translate_join(translator, list, ", ",
                              key_of(translator, translate_node(translator, order[i].value), true));
        list = translate_join(translator, list, " ",
                              order[i].descending ? "DESC NULLS LAST" : "NULLS FIRST");
    }
    return list;
}

const char *translate_window(struct translator *translator, const struct window *window)
{
    const char *sql = window->base ? spelling_quote_column(window->base, translator->arena) : "";
    if (window->base && !window->order_count && !window->frame)
        return sql;
    for (size_t i = 0; i < window->partition.count; i++) {
        struct term term = translate_node(translator, window->partition.items[i]);
        sql = translate_join(translator, sql, i ? ", " : " PARTITION BY ",
                             key_of(translator, term, false));
    }
    if (window->order_count)
        sql = translate_join(translator, sql, " ORDER BY ",
                             translate_order(translator, window->order, window->order_count));
    if (window->frame)
        sql = translate_join(translator, sql, " ", window->frame);
    return translate_term(translator, SORT_OTHER, "(%s)", sql + (*sql == ' ')).sql;
}

/* The inside of string_agg. With DISTINCT, PostgreSQL sorts only by the text itself. */
static struct term joined(struct translator *translator, const struct node *node, struct term *args)
{
    size_t count = node->args.count - 1;
    const char *text = NULL;
    for (size_t i = 0; i < count; i++)
        text = translate_join(translator, text, " || ",
                              translate_as(translator, args[i], SORT_TEXT).sql);
    struct term term = {translate_join(translator, text, ", ", args[count].sql), SORT_TEXT,
                        .ignores_case = args[0].ignores_case, .pads = args[0].pads};
    translate_caveat(translator, "GROUP_CONCAT is not cut off at group_concat_max_len");
    if (!node->order_count)
        translate_caveat(translator, "GROUP_CONCAT without ORDER BY may join in another order");
    else if (!node->distinct)
        term.sql = translate_join(translator, term.sql, " ORDER BY ",
                                  translate_order(translator, node->order, node->order_count));
    else
        term.sql = translate_term(translator, SORT_TEXT, "%s ORDER BY %s%s", term.sql, text,
                                  node->order->descending ? " DESC" : "")
                       .sql;
    if (node->distinct)
        translate_caveat(translator, "GROUP_CONCAT(DISTINCT) compares and sorts as plain text");
    return term;
}

static struct term counted(struct translator *translator, const struct node *node,
                           const struct term *args)
{
    const char *list = NULL;
    for (size_t i = 0; i < node->args.count; i++)
        list = translate_join(translator, list, ", ",
                              node->distinct ? key_of(translator, args[i], false) : args[i].sql);
    if (node->args.count > 1)
        return translate_term(translator, SORT_INTEGER,
                              "CASE WHEN num_nulls(%s) = 0 THEN ROW(%s) END", list, list);
    return (struct term){list ? list : "*", SORT_INTEGER};
}

static struct term picked(struct translator *translator, const struct node *node, struct term *args)
{
    struct term choices[] = {args[0], args[node->args.count > 2 ? 2 : 0]};
    struct term term = translate_blend(translator, choices, 2);
    term.sql = translate_widened(translator, choices[0]).sql;
    if (node->args.count > 1)
        term.sql = translate_join(translator, term.sql, ", ", args[1].sql);
    if (node->args.count > 2)
        term.sql = translate_join(translator, term.sql, ", ",
                                  translate_widened(translator, choices[1]).sql);
    return term;
}

/* What stands between the parentheses, with the sort of the result. */
static struct term inside(struct translator *translator, const struct node *node,
                          enum family family)
{
    struct term *args = translate_arguments(translator, node);
    if (family == FAMILY_COUNT)
        return counted(translator, node, args);
    if (family == FAMILY_RANK || family == FAMILY_FRACTION)
        return (struct term){node->args.count ? args[0].sql : "",
                             family == FAMILY_RANK ? SORT_INTEGER : SORT_FLOAT};
    if (node->args.count <= (family == FAMILY_JOIN))
        return translate_fail(translator, "%s has no argument", node->text);
    if (family == FAMILY_JOIN)
        return joined(translator, node, args);
    if (family == FAMILY_PICK)
        return picked(translator, node, args);
    struct term term = family == FAMILY_EXTREME ? translate_as_result(translator, args[0])
                                                : translate_as_number(translator, args[0]);
    if (family == FAMILY_EXTREME && term.sort >= SORT_BYTES)
        return translate_fail(translator, "PostgreSQL has no %s of this type", node->text);
    if (family == FAMILY_SPREAD || (family != FAMILY_EXTREME && term.sort == SORT_FLOAT))
        return translate_term(translator, SORT_FLOAT, "%s::float8", term.sql);
    if (family == FAMILY_EXTREME && term.sort == SORT_TEXT && term.ignores_case)
        translate_caveat(translator, "text is put in order by the target's collation");
    else if (family == FAMILY_EXTREME && term.sort == SORT_TEXT)
        term.sql = translate_join(translator, term.sql, " ", "COLLATE \"C\"");
    if (family == FAMILY_AVERAGE) {
        term.scale += AVERAGE_EXTRA_DIGITS;
        term.unrounded = true;
    }
    return (struct term){term.sql,          family == FAMILY_EXTREME ? term.sort : SORT_DECIMAL,
                         term.scale,        term.unrounded,
                         term.ignores_case, term.pads};
}

struct term translate_aggregate(struct translator *translator, const struct node *node)
{
    const struct aggregate *aggregate = find_aggregate(node);
    if (!aggregate)
        return translate_fail(translator, "%s has no translation", node->text);
    struct scope *scope = translator->scope;
    bool grouped = scope->grouped, prefers_aliases = scope->prefers_aliases;
    scope->grouped &= node->window != NULL;
    scope->prefers_aliases = false;
    struct term term = inside(translator, node, aggregate->family);
    term.sql =
        translate_term(translator, term.sort, "%s(%s%s)%s%s", aggregate->translation,
                       node->distinct ? "DISTINCT " : "", term.sql, node->window ? " OVER " : "",
                       node->window ? translate_window(translator, node->window) : "")
            .sql;
    scope->grouped = grouped;
    scope->prefers_aliases = prefers_aliases;
    return term;
}
