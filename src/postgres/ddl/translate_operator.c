/* Arithmetic, comparisons and logic. */
#include "postgres/ddl/translate.h"

#include "postgres/ddl/constant.h"
#include "postgres/ddl/spelling.h"

enum {
    QUOTIENT_EXTRA_DIGITS = 4, /* div_precision_increment. */
    MOST_SCALE = 30,
};

static struct term arithmetic(struct translator *translator, const struct node *node)
{
    struct term *args = translate_arguments(translator, node);
    struct term a = translate_as_number(translator, args[0]);
    struct term b = translate_as_number(translator, args[1]);
    enum sort sort = a.sort > b.sort ? a.sort : b.sort;
    size_t scale = size_max(a.scale, b.scale);
    const char *wide = sort == SORT_FLOAT ? "float8" : sort == SORT_DECIMAL ? "numeric" : "bigint";
    struct term term;
    if (node_is_call(node, "DIV")) {
        return translate_term(translator, SORT_DECIMAL, "div(%s::numeric, nullif(%s, 0)::numeric)",
                              a.sql, b.sql);
    } else if (node_is_call(node, "MOD")) {
        wide = sort == SORT_INTEGER ? wide : "numeric";
        term = translate_term(translator, sort, "mod(%s::%s, nullif(%s, 0)::%s)%s", a.sql, wide,
                              b.sql, wide, sort == SORT_FLOAT ? "::float8" : "");
    } else if (node_is_call(node, "/")) {
        sort = sort == SORT_FLOAT ? sort : SORT_DECIMAL;
        term = translate_term(translator, sort, "(%s::%s / nullif(%s, 0))", a.sql,
                              sort == SORT_FLOAT ? wide : "numeric", b.sql);
        scale = a.scale + QUOTIENT_EXTRA_DIGITS;
        a.unrounded = translator->unsure = true;
    } else {
        /* PostgreSQL would overflow at the width of the narrow types. */
        term =
            translate_term(translator, sort, "(%s%s%s %s %s)", a.sql,
                           a.sort == SORT_DECIMAL ? "" : "::", a.sort == SORT_DECIMAL ? "" : wide,
                           node->text, b.sql);
        scale = node_is_call(node, "*") ? a.scale + b.scale : scale;
    }
    translator->unsure |= scale > MOST_SCALE || sort == SORT_FLOAT;
    term.scale = (unsigned)size_min(scale, MOST_SCALE);
    term.unrounded = sort == SORT_DECIMAL && (a.unrounded || b.unrounded);
    return term;
}

static struct term negation(struct translator *translator, const struct node *node)
{
    struct term value = translate_as_number(translator, translate_arguments(translator, node)[0]);
    struct term term =
        translate_term(translator, value.sort, "(- %s%s)", value.sql,
                       value.sort == SORT_INTEGER && !value.literal ? "::bigint" : "");
    term.scale = value.scale;
    term.unrounded = value.unrounded;
    return term;
}

static struct term logic(struct translator *translator, const struct node *node)
{
    struct term *args = translate_arguments(translator, node);
    const char *word = node_is_call(node, "OR")    ? " OR "
                       : node_is_call(node, "XOR") ? " <> "
                                                   : " AND ";
    const char *list = NULL;
    for (size_t i = 0; i < node->args.count; i++)
        list = translate_join(translator, list, word,
                              translate_as(translator, args[i], SORT_BOOLEAN).sql);
    return translate_term(translator, SORT_BOOLEAN, "(%s)", list);
}

/* "a = ANY (query)": the query's column is converted by a query around it. */
static struct term quantified(struct translator *translator, const struct node *left,
                              const char *symbol, const char *quantifier, const struct node *right)
{
    struct members columns = {0};
    const char *sql = translate_select(translator, right->query, &columns);
    size_t width = node_is_call(left, "ROW") ? left->args.count : 1;
    if (columns.count != width)
        return translate_fail(translator, "it compares rows of different widths");
    const char *values = NULL, *keys = NULL, *names = NULL;
    for (size_t i = 0; i < width; i++) {
        struct term pair[] = {translate_node(translator, width > 1 ? left->args.items[i] : left),
                              columns.items[i].term};
        pair[1].sql = arena_printf(translator->arena, "c%zu", i);
        names = translate_join(translator, names, ", ", pair[1].sql);
        translate_for_comparing(translator, pair, 2, !strchr("=", symbol[0]) && symbol[1] != '>');
        values = translate_join(translator, values, ", ", pair[0].sql);
        keys = translate_join(translator, keys, ", ", pair[1].sql);
    }
    if (keys && strcmp(keys, names) != 0)
        sql =
            translate_term(translator, SORT_OTHER, "SELECT %s FROM (%s) AS q(%s)", keys, sql, names)
                .sql;
    return translate_term(translator, SORT_BOOLEAN, "((%s) %s %s (%s))", values, symbol, quantifier,
                          sql);
}

/* The arguments, which may all be rows, ready to be compared with the first. */
static const char **compared(struct translator *translator, const struct node *node, bool orders)
{
    size_t count = node->args.count;
    struct node *const *args = node->args.items;
    size_t width = node_is_call(args[0], "ROW") ? args[0]->args.count : 1;
    const char **sql = arena_zalloc(translator->arena, count * sizeof *sql);
    struct term *terms = arena_alloc(translator->arena, count * sizeof *terms);
    for (size_t at = 0; at < width; at++) {
        for (size_t i = 0; i < count; i++) {
            bool is_row = node_is_call(args[i], "ROW") && args[i]->args.count == width;
            terms[i] = width == 1 || is_row
                           ? translate_node(translator, is_row ? args[i]->args.items[at] : args[i])
                           : translate_fail(translator, "it compares a row with something else");
        }
        translate_for_comparing(translator, terms, count, orders);
        for (size_t i = 0; i < count; i++)
            sql[i] = translate_join(translator, sql[i], ", ", terms[i].sql);
    }
    for (size_t i = 0; width > 1 && i < count; i++)
        sql[i] = translate_term(translator, SORT_OTHER, "(%s)", sql[i]).sql;
    return sql;
}

static struct term comparison(struct translator *translator, const struct node *node)
{
    const struct node *right = node->args.items[1];
    if ((node_is_call(right, "ANY") || node_is_call(right, "SOME") || node_is_call(right, "ALL")) &&
        right->args.items[0]->kind == NODE_QUERY)
        return quantified(translator, node->args.items[0], node->text, right->text,
                          right->args.items[0]);
    bool null_safe = node_is_call(node, "<=>");
    const char **sql = compared(
        translator, node, !null_safe && !node_is_call(node, "=") && !node_is_call(node, "<>"));
    return translate_term(translator, SORT_BOOLEAN, "(%s %s %s)", sql[0],
                          null_safe ? "IS NOT DISTINCT FROM" : node->text, sql[1]);
}

static struct term membership(struct translator *translator, const struct node *node)
{
    if (node->args.count == 2 && node->args.items[1]->kind == NODE_QUERY)
        return quantified(translator, node->args.items[0], "=", "ANY", node->args.items[1]);
    const char **sql = compared(translator, node, false);
    struct buf list = {0};
    for (size_t i = 1; i < node->args.count; i++)
        buf_printf(&list, "%s%s", i > 1 ? ", " : "", sql[i]);
    struct term term =
        translate_term(translator, SORT_BOOLEAN, "(%s IN (%s))", sql[0], buf_text(&list));
    buf_free(&list);
    return term;
}

static struct term between(struct translator *translator, const struct node *node)
{
    const char **sql = compared(translator, node, true);
    return translate_term(translator, SORT_BOOLEAN, "(%s BETWEEN %s AND %s)", sql[0], sql[1],
                          sql[2]);
}

static struct term extreme(struct translator *translator, const struct node *node)
{
    struct term *args = translate_arguments(translator, node);
    struct term term = translate_blend(translator, args, node->args.count);
    if (term.sort == SORT_TEXT)
        translate_caveat(translator, "text is put in order by the target's collation");
    const char *list = NULL;
    for (size_t i = 0; i < node->args.count; i++)
        list = translate_join(translator, list, ", ", args[i].sql);
    /* PostgreSQL would pass over a NULL. */
    term.sql = translate_term(translator, term.sort, "CASE WHEN num_nulls(%s) = 0 THEN %s(%s) END",
                              list, node->text, list)
                   .sql;
    return term;
}

static struct term first_value(struct translator *translator, const struct node *node)
{
    struct term *args = translate_arguments(translator, node);
    struct term term = translate_blend(translator, args, node->args.count);
    const char *list = NULL;
    for (size_t i = 0; i < node->args.count; i++)
        list = translate_join(translator, list, ", ", args[i].sql);
    term.sql = translate_term(translator, term.sort, "coalesce(%s)", list).sql;
    return term;
}

static struct term null_if(struct translator *translator, const struct node *node)
{
    struct term value = translate_node(translator, node->args.items[0]);
    const char **sql = compared(translator, node, false);
    value.sql = translate_term(translator, value.sort, "CASE WHEN %s = %s THEN NULL ELSE %s END",
                               sql[0], sql[1], value.sql)
                    .sql;
    value.literal = NULL;
    return value;
}

static struct term match(struct translator *translator, const struct node *node)
{
    struct term *args = translate_arguments(translator, node);
    bool is_like = node_is_call(node, "LIKE");
    bool ignores_case = args[0].ignores_case || (args[0].literal && args[1].ignores_case);
    enum sort sort = is_like && args[0].sort == SORT_BYTES ? SORT_BYTES : SORT_TEXT;
    if (!is_like)
        translate_caveat(translator, "patterns are read as PostgreSQL's regular expressions");
    else if (ignores_case)
        translate_caveat(translator, "comparisons of text ignore letter case, but not accents");
    const char *escape = node->args.count > 2 ? translate_as(translator, args[2], sort).sql : NULL;
    return translate_term(translator, SORT_BOOLEAN, "(%s %s %s%s%s)",
                          translate_as(translator, args[0], sort).sql,
                          is_like        ? ignores_case ? "ILIKE" : "LIKE"
                          : ignores_case ? "~*"
                                         : "~",
                          translate_as(translator, args[1], sort).sql, escape ? " ESCAPE " : "",
                          escape ? escape : "");
}

/* Follows a path that is written out, and has only keys and indexes. */
static struct term json_member(struct translator *translator, const struct node *node)
{
    struct term *args = translate_arguments(translator, node);
    const char *sql = translate_as(translator, args[0], SORT_JSON).sql, *path = args[1].literal;
    translator->unsure = true;
    bool ok = path && *path++ == '$';
    while (ok && *path) {
        bool is_index = *path == '[', quoted = path[1] == '"';
        const char *start = path + 1 + quoted;
        size_t len =
            is_index ? strspn(start, "0123456789") : strcspn(start, quoted ? "\"\\" : ".[* ");
        ok = len && (is_index ? start[len] == ']' : *path == '.' && (!quoted || start[len] == '"'));
        const char *key = arena_copy(translator->arena, start, len);
        sql = translate_join(translator, sql, " -> ",
                             is_index ? key : spelling_string(key, translator->arena));
        path = start + len + (ok && (is_index || quoted));
    }
    if (!ok)
        return translate_fail(translator, "the JSON path %s has no translation", args[1].sql);
    if (node_is_call(node, "JSON_VALUE"))
        return translate_term(translator, SORT_TEXT, "(%s #>> '{}')", sql);
    return translate_term(translator, SORT_JSON, "(%s)", sql);
}

/* For a SET and a constant, MySQL gives the place among the labels and not in the value. */
static struct term find_in_set(struct translator *translator, const struct node *node)
{
    struct term *args = translate_arguments(translator, node);
    struct term place = translate_function(translator, node);
    if (!args[0].literal || !args[1].type || args[1].type->kind != TYPE_SET)
        return place;
    int label = constant_find_label(args[1].type, args[0].literal, strlen(args[0].literal));
    return label < 0 ? place
                     : translate_term(translator, SORT_INTEGER, "(sign(%s)::integer * %d)",
                                      place.sql, label + 1);
}

static struct term rounding(struct translator *translator, const struct node *node)
{
    struct term *args = translate_arguments(translator, node);
    struct term value = translate_as_number(translator, args[0]);
    struct term digits = node->args.count > 1 ? translate_as(translator, args[1], SORT_INTEGER)
                                              : (struct term){"0", .literal = "0"};
    const char *name = node_is_call(node, "ROUND") ? "round" : "trunc";
    if (value.sort == SORT_FLOAT) { /* Both round a binary fraction's half to even. */
        translator->unsure = true;
        return translate_term(translator, SORT_FLOAT,
                              "(%s(%s * power(10::float8, %s)) / power(10::float8, %s))", name,
                              value.sql, digits.sql, digits.sql);
    }
    struct term term = translate_term(translator, SORT_DECIMAL, "%s(%s::numeric, %s::integer)",
                                      name, value.sql, digits.sql);
    translator->unsure |= !digits.literal;
    term.scale = digits.literal ? (unsigned)size_min(strtoull(digits.literal, NULL, 10), MOST_SCALE)
                                : value.scale;
    term.unrounded = value.sort == SORT_INTEGER;
    term.scale = term.unrounded ? 0 : term.scale;
    return term;
}

bool translate_operator(struct translator *translator, const struct node *node, struct term *out)
{
    static const struct {
        const char *names; /* Each between spaces. */
        size_t fewest, most;
        struct term (*translate)(struct translator *translator, const struct node *node);
    } operators[] = {
        {" + - * / DIV MOD ", 2, 2, arithmetic},
        {" NEGATE ", 1, 1, negation},
        {" AND OR XOR ", 2, SIZE_MAX, logic},
        {" = <> < <= > >= <=> ", 2, 2, comparison},
        {" IN ", 2, SIZE_MAX, membership},
        {" BETWEEN ", 3, 3, between},
        {" LIKE ", 2, 3, match},
        {" REGEXP_LIKE ", 2, 2, match},
        {" GREATEST LEAST ", 2, SIZE_MAX, extreme},
        {" COALESCE IFNULL NVL ", 1, SIZE_MAX, first_value},
        {" NULLIF ", 2, 2, null_if},
        {" JSON_EXTRACT JSON_VALUE ", 2, 2, json_member},
        {" FIND_IN_SET ", 2, 2, find_in_set},
        {" ROUND TRUNCATE ", 1, 2, rounding},
    };
    const char *name = arena_printf(translator->arena, " %s ", node->text);
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        if (strstr(operators[i].names, name) && node->args.count >= operators[i].fewest &&
            node->args.count <= operators[i].most) {
            *out = operators[i].translate(translator, node);
            return true;
        }
    }
    return false;
}
