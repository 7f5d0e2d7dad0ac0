/* SELECT, its tables and its combinations. */
#include "postgres/ddl/translate.h"

#include "model/name.h"
#include "postgres/ddl/spelling.h"

struct common_table {
    const struct common_table *outer;
    const char *name;
    struct members columns;
};

static struct member *push(struct translator *translator, struct members *members)
{
    return ARENA_PUSH(translator->arena, members->items, members->count);
}

static const char *quote(struct translator *translator, const char *name)
{
    return spelling_quote_column(name, translator->arena);
}

/* Gives "(a, b)", or "" if there are no new names. */
static const char *rename_columns(struct translator *translator, struct members *columns,
                                  const struct names *names)
{
    const char *list = NULL;
    for (size_t i = 0; i < size_min(names->count, columns->count); i++) {
        columns->items[i].name = names->items[i];
        list = translate_join(translator, list, ", ", quote(translator, names->items[i]));
    }
    return list ? translate_term(translator, SORT_OTHER, "(%s)", list).sql : "";
}

static void add_results(struct translator *translator, const struct members *columns,
                        const char *alias)
{
    for (size_t i = 0; i < columns->count; i++) {
        struct member member = {alias, columns->items[i].name, columns->items[i].term};
        member.term.sql = translate_term(translator, SORT_OTHER, "%s.%s", quote(translator, alias),
                                         quote(translator, member.name))
                              .sql;
        *push(translator, &translator->scope->members) = member;
    }
}

static const char *named_table(struct translator *translator, const struct relation *relation)
{
    const struct convert_target *target = translator->target;
    const char *alias = relation->alias ? relation->alias : relation->name, *sql = NULL;
    const struct common_table *common = relation->db ? NULL : translator->commons;
    while (common && !name_equal(common->name, relation->name))
        common = common->outer;
    struct name name = {relation->db ? relation->db : translator->default_db, relation->name};
    name = convert_rename(target, name);
    const struct table *table = catalog_find(target->tables, name.db, name.name);
    const struct members *results =
        common ? &common->columns : map_get_named(translator->views, name.db, name.name);
    if (results)
        add_results(translator, results, alias);
    else if (table)
        translate_add_table(translator, &translator->scope->members, table, alias);
    else
        translate_fail(translator, "it reads %s.%s, which is not converted", name.db, name.name);
    sql = common ? quote(translator, common->name) : spelling_quote_table(name, translator->arena);
    return strcmp(alias, common ? common->name : name.name) == 0
               ? sql
               : translate_join(translator, sql, " AS ", quote(translator, alias));
}

static const char *derived_table(struct translator *translator, const struct relation *relation)
{
    struct members columns = {0};
    struct scope *scope = translator->scope;
    translator->scope = relation->lateral ? scope : scope->outer;
    const char *sql = translate_select(translator, relation->query, &columns);
    translator->scope = scope;
    const char *names = rename_columns(translator, &columns, &relation->columns);
    add_results(translator, &columns, relation->alias);
    return translate_term(translator, SORT_OTHER, "%s(%s) AS %s%s",
                          relation->lateral ? "LATERAL " : "", sql,
                          quote(translator, relation->alias), names)
        .sql;
}

static bool is_shared(const struct relation *join, const char *name)
{
    for (size_t i = 0; i < join->shared.count; i++) {
        if (name_equal(join->shared.items[i], name))
            return true;
    }
    return join->natural;
}

/* Spells USING out, since it would not compare as the source does. NULL if nothing is shared. */
static const char *shared_condition(struct translator *translator, const struct relation *join,
                                    size_t left_at, size_t right_at)
{
    const struct members *members = &translator->scope->members;
    const char *condition = NULL;
    for (size_t l = left_at; l < right_at; l++) {
        for (size_t r = right_at; r < members->count; r++) {
            struct member *left = &members->items[l], *right = &members->items[r];
            if (left->shadowed || right->shadowed || !name_equal(left->name, right->name) ||
                !is_shared(join, left->name))
                continue;
            struct term pair[] = {left->term, right->term};
            translate_for_comparing(translator, pair, 2, false);
            (join->kind == RELATION_RIGHT_JOIN ? left : right)->shadowed = true;
            condition = translate_join(translator, condition, " AND ",
                                       translate_join(translator, pair[0].sql, " = ", pair[1].sql));
        }
    }
    return condition;
}

static const char *condition(struct translator *translator, const struct node *node)
{
    return translate_as(translator, translate_node(translator, node), SORT_BOOLEAN).sql;
}

static const char *relations(struct translator *translator, const struct relation *relation)
{
    if (relation->kind == RELATION_TABLE)
        return named_table(translator, relation);
    if (relation->kind == RELATION_QUERY)
        return derived_table(translator, relation);
    size_t left_at = translator->scope->members.count;
    const char *left = relations(translator, relation->left);
    size_t right_at = translator->scope->members.count;
    const char *right = relations(translator, relation->right);
    const char *on = relation->on ? condition(translator, relation->on)
                                  : shared_condition(translator, relation, left_at, right_at);
    bool nests = relation->right->kind >= RELATION_JOIN;
    const char *side = relation->kind == RELATION_LEFT_JOIN    ? "LEFT "
                       : relation->kind == RELATION_RIGHT_JOIN ? "RIGHT "
                                                               : "";
    return translate_term(translator, SORT_OTHER, "%s %sJOIN %s%s%s ON %s", left, side,
                          nests ? "(" : "", right, nests ? ")" : "", on ? on : "true")
        .sql;
}

static bool has_aggregate(const struct node *node)
{
    bool found = node && translate_is_aggregate(node);
    for (size_t i = 0; node && !found && i < node->args.count; i++)
        found = has_aggregate(node->args.items[i]);
    return found;
}

/* A whole number in GROUP BY or ORDER BY is the position of a result. */
static struct node *positional(const struct select *select, struct node *node)
{
    size_t at = node->kind == NODE_NUMBER ? strtoull(node->text, NULL, 10) : 0;
    return at && at <= select->output_count ? select->outputs[at - 1].value : node;
}

static const char *groups(struct translator *translator, const struct select *select)
{
    struct scope *scope = translator->scope;
    const char *list = NULL;
    for (size_t i = 0; i < select->groups.count; i++) {
        struct term term = translate_node(translator, positional(select, select->groups.items[i]));
        bool is_constant = term.literal || term.sort == SORT_NULL;
        if (!select->rollup)
            translate_for_comparing(translator, &term, 1, false);
        else if (term.ignores_case)
            translate_caveat(translator, "letter case counts in ROLLUP");
        if (is_constant)
            term.sql = "0::integer + 0";
        *ARENA_PUSH(translator->arena, scope->groups.items, scope->groups.count) = term.sql;
        list = translate_join(translator, list, ", ", term.sql);
    }
    return list && select->rollup ? translate_term(translator, SORT_OTHER, "ROLLUP (%s)", list).sql
                                  : list;
}

static void add_output(struct translator *translator, struct members *columns,
                       const struct node *node, const char *name)
{
    struct term term = translate_as_result(translator, translate_node(translator, node));
    if (term.sort == SORT_NULL) /* Nothing else would tell its type. */
        term = translate_as(translator, term, SORT_TEXT);
    term.literal = NULL;
    *push(translator, columns) = (struct member){NULL, name, term};
}

static void outputs(struct translator *translator, const struct select *select,
                    struct members *columns)
{
    const struct members *members = &translator->scope->members;
    for (size_t i = 0; i < select->output_count; i++) {
        const struct node *node = select->outputs[i].value;
        if (node->kind != NODE_STAR)
            add_output(translator, columns, node, select->outputs[i].name);
        for (size_t k = 0; node->kind == NODE_STAR && k < members->count; k++) {
            const struct member *member = &members->items[k];
            if (!node->qualifier && member->shadowed)
                translate_fail(translator, "it has a star over a join with USING");
            if (!member->hidden && (!node->qualifier || name_equal(node->qualifier, member->table)))
                add_output(translator, columns,
                           &(struct node){NODE_COLUMN, member->name, .qualifier = member->table},
                           member->name);
        }
    }
}

static const char *listed(struct translator *translator, const struct members *columns)
{
    const char *list = NULL;
    for (size_t i = 0; i < columns->count; i++) {
        list = translate_join(translator, list, ", ", columns->items[i].term.sql);
        if (*columns->items[i].name)
            list =
                translate_join(translator, list, " AS ", quote(translator, columns->items[i].name));
    }
    return list ? list : "NULL";
}

static const char *clause(struct translator *translator, const char *sql, const char *keyword,
                          const char *text)
{
    return text ? translate_join(translator, sql, keyword, text) : sql;
}

static void note_distinct(struct translator *translator, const struct members *columns)
{
    for (size_t i = 0; i < columns->count; i++) {
        const struct term *term = &columns->items[i].term;
        if ((term->ignores_case || term->pads) && !(term->type && term->type->label_count))
            translate_caveat(translator, "letter case and trailing spaces keep rows distinct");
    }
}

static const char *ordering(struct translator *translator, const struct select *select)
{
    struct ordering *order = arena_alloc(translator->arena, select->order_count * sizeof *order);
    size_t count = 0;
    for (size_t i = 0; i < select->order_count; i++) {
        struct node *value = positional(select, select->order[i].value);
        if (value->kind > NODE_BYTES) /* A constant orders nothing. */
            order[count++] = (struct ordering){value, select->order[i].descending};
    }
    return translate_order(translator, order, count);
}

/* Leaves the scope as ORDER BY needs it. */
static const char *simple_select(struct translator *translator, const struct select *select,
                                 struct members *columns)
{
    struct scope *scope = translator->scope;
    const char *from = select->from ? relations(translator, select->from) : NULL;
    const char *where = select->where ? condition(translator, select->where) : NULL;
    scope->select = select;
    const char *group_by = groups(translator, select);
    scope->grouped = group_by || has_aggregate(select->having);
    for (size_t i = 0; i < select->output_count; i++)
        scope->grouped |= has_aggregate(select->outputs[i].value);
    scope->select = NULL;
    outputs(translator, select, columns);
    if (select->distinct)
        note_distinct(translator, columns);

    const char *windows = NULL;
    for (size_t i = 0; i < select->window_count; i++) {
        const char *window = translate_window(translator, select->windows[i].window);
        windows = translate_join(translator, windows, ", ",
                                 translate_term(translator, SORT_OTHER,
                                                *window == '(' ? "%s AS %s" : "%s AS (%s)",
                                                quote(translator, select->windows[i].name), window)
                                     .sql);
    }
    scope->select = select;
    scope->prefers_aliases = true;
    const char *having = select->having ? condition(translator, select->having) : NULL;
    if (having && !scope->grouped) { /* Then it is a WHERE that may use aliases. */
        where = translate_join(translator, where, " AND ", having);
        having = NULL;
    }
    const char *sql = translate_join(translator, select->distinct ? "SELECT DISTINCT" : "SELECT",
                                     " ", listed(translator, columns));
    sql = clause(translator, clause(translator, sql, " FROM ", from), " WHERE ", where);
    sql = clause(translator, clause(translator, sql, " GROUP BY ", group_by), " HAVING ", having);
    return clause(translator, sql, " WINDOW ", windows);
}

/* Converts one side of a combination to the sorts of the whole. */
static const char *side(struct translator *translator, const char *sql, const struct members *own,
                        const struct members *whole)
{
    struct members converted = {0};
    const char *names = NULL;
    bool differs = false;
    for (size_t i = 0; i < own->count; i++) {
        struct term term = own->items[i].term;
        const struct term *wanted = &whole->items[i].term;
        term.sql = arena_printf(translator->arena, "c%zu", i);
        names = translate_join(translator, names, ", ", term.sql);
        bool is_null = strcmp(own->items[i].term.sql, "NULL::text") == 0;
        differs |= term.sort != wanted->sort || wanted->unrounded;
        term = translate_as(translator, is_null ? (struct term){"NULL"} : term, wanted->sort);
        term.unrounded = wanted->unrounded;
        term.scale = wanted->scale;
        *push(translator, &converted) =
            (struct member){NULL, own->items[i].name, translate_as_result(translator, term)};
    }
    if (!differs)
        return sql;
    return translate_term(translator, SORT_OTHER, "SELECT %s FROM (%s) AS q(%s)",
                          listed(translator, &converted), sql, names)
        .sql;
}

static const char *combination(struct translator *translator, const struct select *select,
                               struct members *columns)
{
    struct members sides[2] = {0};
    const char *left = translate_select(translator, select->left, select->right ? sides : columns);
    if (!select->right)
        return left;
    const char *right = translate_select(translator, select->right, &sides[1]);
    if (sides[0].count != sides[1].count)
        return translate_fail(translator, "the sides of its %s differ in width", select->combiner)
            .sql;
    for (size_t i = 0; i < sides[0].count; i++) {
        struct term pair[] = {sides[0].items[i].term, sides[1].items[i].term};
        for (size_t k = 0; k < 2; k++)
            pair[k].sort = strcmp(pair[k].sql, "NULL::text") == 0 ? SORT_NULL : pair[k].sort;
        struct term term = translate_blend(translator, pair, 2);
        term.sql = term.sort ? "" : "NULL::text";
        term.sort = term.sort ? term.sort : SORT_TEXT;
        *push(translator, columns) = (struct member){NULL, sides[0].items[i].name, term};
    }
    if (strcmp(select->combiner, "UNION ALL") != 0)
        note_distinct(translator, columns);
    left = side(translator, left, &sides[0], columns);
    right = side(translator, right, &sides[1], columns);
    for (size_t i = 0; i < columns->count; i++)
        columns->items[i].term.unrounded = false;
    return translate_term(translator, SORT_OTHER, "(%s) %s (%s)", left, select->combiner, right)
        .sql;
}

/* After DISTINCT or a combination, PostgreSQL sorts only by results, so a query goes around. */
static const char *ordered_results(struct translator *translator, const struct select *select,
                                   const char *sql, const struct members *columns)
{
    struct ordering *order = arena_alloc(translator->arena, select->order_count * sizeof *order);
    for (size_t i = 0; i < select->order_count; i++) {
        struct node *value = select->order[i].value;
        size_t at = value->kind == NODE_NUMBER ? strtoull(value->text, NULL, 10) - 1 : 0;
        const char *own =
            value->kind == NODE_NUMBER || select->combiner
                ? ""
                : translate_as_result(translator, translate_node(translator, value)).sql;
        while (*own && at < columns->count && strcmp(columns->items[at].term.sql, own) != 0)
            at++;
        if ((*own || value->kind == NODE_NUMBER) && at < columns->count) {
            value = arena_zalloc(translator->arena, sizeof *value);
            *value = (struct node){NODE_COLUMN, columns->items[at].name};
        }
        order[i] = (struct ordering){value, select->order[i].descending};
    }
    *translator->scope = (struct scope){translator->scope->outer};
    add_results(translator, columns, "q");
    return translate_term(translator, SORT_OTHER, "SELECT * FROM (%s) AS q ORDER BY %s", sql,
                          translate_order(translator, order, select->order_count))
        .sql;
}

/* A recursive query's columns are those of its first part, which PostgreSQL will not widen. */
static const char *recursion(struct translator *translator, const struct named_query *named,
                             struct common_table *common)
{
    const char *parts[2], *names = NULL;
    struct members sides[2] = {0};
    for (size_t k = 0; k < 2; k++) {
        parts[k] =
            translate_select(translator, k ? named->query->right : named->query->left, &sides[k]);
        if (!k) {
            common->columns = sides[0];
            rename_columns(translator, &common->columns, &named->columns);
            translator->commons = common;
        }
    }
    const char *list = NULL;
    for (size_t i = 0; i < sides[0].count; i++) {
        const char *name = arena_printf(translator->arena, "c%zu", i);
        names = translate_join(translator, names, ", ", name);
        struct term wide =
            translate_widened(translator, (struct term){name, sides[0].items[i].term.sort});
        list = translate_join(translator, list, ", ",
                              translate_join(translator, wide.sql, " AS ",
                                             quote(translator, sides[0].items[i].name)));
    }
    return translate_term(translator, SORT_OTHER,
                          "SELECT %s FROM (%s) AS q(%s) %s SELECT %s FROM (%s) AS q(%s)", list,
                          parts[0], names, named->query->combiner, list, parts[1], names)
        .sql;
}

static const char *common_tables(struct translator *translator, const struct select *select)
{
    const char *list = NULL;
    for (size_t i = 0; i < select->with_count; i++) {
        const struct named_query *named = &select->with[i];
        struct common_table *common = arena_alloc(translator->arena, sizeof *common);
        *common = (struct common_table){translator->commons, named->name};
        bool recurs = select->recursive && named->query->right && !named->query->limit &&
                      !named->query->with_count;
        const char *sql = recurs ? recursion(translator, named, common)
                                 : translate_select(translator, named->query, &common->columns);
        translator->commons = common;
        list = translate_join(
            translator, list, ", ",
            translate_term(translator, SORT_OTHER, "%s%s AS (%s)", quote(translator, named->name),
                           rename_columns(translator, &common->columns, &named->columns), sql)
                .sql);
    }
    return list ? translate_join(translator, select->recursive ? "WITH RECURSIVE" : "WITH", " ",
                                 list)
                : NULL;
}

const char *translate_select(struct translator *translator, const struct select *select,
                             struct members *columns)
{
    if (translator->problem)
        return "";
    struct scope scope = {translator->scope};
    const struct common_table *commons = translator->commons;
    translator->scope = &scope;
    const char *with = common_tables(translator, select);
    const char *sql = select->combiner ? combination(translator, select, columns)
                                       : simple_select(translator, select, columns);
    if (select->order_count && (select->combiner || select->distinct))
        sql = ordered_results(translator, select, sql, columns);
    else if (select->combiner && !select->right && (with || select->limit))
        sql = translate_term(translator, SORT_OTHER, "SELECT * FROM (%s) AS q", sql).sql;
    else
        sql = clause(translator, sql, " ORDER BY ", ordering(translator, select));
    /* MySQL's way to say "no limit" is too large for PostgreSQL. */
    sql = clause(translator, sql, " LIMIT ",
                 select->limit && strlen(select->limit) > 18 ? "ALL" : select->limit);
    sql = clause(translator, sql, " OFFSET ", select->offset);
    translator->scope = scope.outer;
    translator->commons = commons;
    return translate_join(translator, with, " ", sql);
}
