/* Literals, columns and the walk over an expression. */
#include "postgres/ddl/translate.h"

#include "base/number.h"
#include "model/name.h"
#include "postgres/ddl/spelling.h"
#include "postgres/ddl/types.h"

/* A piece can be written twice, so a short text can ask for any amount of work. */
#define MOST_WORK_BYTES (32 * MIB)

struct term translate_fail(struct translator *translator, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (!translator->problem)
        translator->problem = arena_vprintf(translator->arena, format, args);
    va_end(args);
    return (struct term){"NULL"};
}

void translate_caveat(struct translator *translator, const char *caveat)
{
    struct names *caveats = &translator->caveats;
    translator->unsure = true;
    if (!caveats->count || caveats->items[caveats->count - 1] != caveat)
        *ARENA_PUSH(translator->arena, caveats->items, caveats->count) = caveat;
}

struct term translate_term(struct translator *translator, enum sort sort, const char *format, ...)
{
    if (translator->work > MOST_WORK_BYTES || translator->problem)
        return translate_fail(translator, "it is too large to translate");
    va_list args;
    va_start(args, format);
    struct term term = {arena_vprintf(translator->arena, format, args), sort};
    va_end(args);
    translator->work += strlen(term.sql) + sizeof term;
    return term;
}

const char *translate_join(struct translator *translator, const char *list, const char *separator,
                           const char *item)
{
    return list ? translate_term(translator, SORT_OTHER, "%s%s%s", list, separator, item).sql
                : item;
}

enum sort translate_sort_of(enum holder holder)
{
    static const enum sort sorts[] = {
        [HOLDER_INTEGER] = SORT_INTEGER,   [HOLDER_DECIMAL] = SORT_DECIMAL,
        [HOLDER_FLOAT] = SORT_FLOAT,       [HOLDER_BOOLEAN] = SORT_BOOLEAN,
        [HOLDER_BITS] = SORT_INTEGER,      [HOLDER_DATE] = SORT_DATE,
        [HOLDER_DATETIME] = SORT_DATETIME, [HOLDER_INSTANT] = SORT_INSTANT,
        [HOLDER_DURATION] = SORT_DURATION, [HOLDER_TIME_OF_DAY] = SORT_DURATION,
        [HOLDER_TEXT] = SORT_TEXT,         [HOLDER_BYTES] = SORT_BYTES,
        [HOLDER_JSON] = SORT_JSON,         [HOLDER_JSON_TEXT] = SORT_JSON,
        [HOLDER_UUID] = SORT_OTHER,        [HOLDER_ADDRESS] = SORT_OTHER,
        [HOLDER_OTHER] = SORT_OTHER,
    };
    return sorts[holder];
}

static struct term column_term(struct translator *translator, const struct column *column,
                               const struct target_column *chosen, const char *sql)
{
    struct term term = {sql, translate_sort_of(chosen->holder), chosen->scale,
                        .type = &column->type};
    term.ignores_case = types_ignore_case(&column->type);
    term.pads = types_pad(&column->type);
    if (chosen->holder == HOLDER_BITS && chosen->length == 64) {
        term.sort = SORT_DECIMAL;
        term.sql = arena_printf(
            translator->arena, "mod(%s::bigint + 18446744073709551616, 18446744073709551616)", sql);
    } else if (chosen->holder == HOLDER_BITS) {
        term.sql = name_join(sql, "::bigint", translator->arena);
    } else if (chosen->holder == HOLDER_TIME_OF_DAY) {
        term.sql = name_join(sql, "::interval", translator->arena);
    } else if (chosen->holder == HOLDER_JSON_TEXT) {
        term.sql = name_join(sql, "::jsonb", translator->arena);
    }
    return term;
}

void translate_add_table(struct translator *translator, struct members *members,
                         const struct table *table, const char *alias)
{
    struct arena *arena = translator->arena;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        struct target_column chosen = types_choose(translator->target, table, column, arena);
        const char *sql = spelling_quote(chosen.name, arena);
        if (alias)
            sql = arena_printf(arena, "%s.%s", spelling_quote_column(alias, arena), sql);
        *ARENA_PUSH(arena, members->items, members->count) = (struct member){
            alias, column->name, column_term(translator, column, &chosen, sql), column->invisible,
            .unsure = column->generated || chosen.overridden ||
                      (chosen.holder >= HOLDER_DATE && chosen.holder <= HOLDER_DURATION) ||
                      chosen.holder == HOLDER_FLOAT};
    }
}

struct translator translator_for(const struct convert_target *target, const struct table *table,
                                 struct arena *arena)
{
    struct translator translator = {target, arena, arena_zalloc(arena, sizeof(struct scope))};
    if (table)
        translate_add_table(&translator, &translator.scope->members, table, NULL);
    return translator;
}

static bool is_group(const struct scope *scope, const char *sql)
{
    for (size_t i = 0; i < scope->groups.count; i++) {
        if (strcmp(scope->groups.items[i], sql) == 0)
            return true;
    }
    return false;
}

static bool find_member(struct translator *translator, const struct scope *scope,
                        const struct node *node, struct term *out)
{
    for (size_t i = 0; i < scope->members.count; i++) {
        const struct member *member = &scope->members.items[i];
        bool in_table = !node->qualifier
                            ? !member->shadowed
                            : !member->table || name_equal(member->table, node->qualifier);
        if (!in_table || !name_equal(member->name, node->text))
            continue;
        translator->unsure |= member->unsure;
        *out = member->term;
        bool has_min = out->sort >= SORT_INTEGER && out->sort <= SORT_TEXT;
        if (scope->grouped && !is_group(scope, out->sql)) /* MySQL takes any row's. */
            out->sql = translate_term(translator, out->sort,
                                      has_min ? "min(%s)" : "(array_agg(%s))[1]", out->sql)
                           .sql;
        return true;
    }
    return false;
}

static bool find_alias(struct translator *translator, const struct node *node, struct term *out)
{
    struct scope *scope = translator->scope;
    const struct select *select = scope->select;
    for (size_t i = 0; select && !node->qualifier && i < select->output_count; i++) {
        if (!name_equal(select->outputs[i].name, node->text))
            continue;
        scope->select = NULL;
        *out = translate_node(translator, select->outputs[i].value);
        scope->select = select;
        return true;
    }
    return false;
}

static struct term translate_column(struct translator *translator, const struct node *node)
{
    struct term term;
    const struct scope *scope = translator->scope;
    if ((scope->prefers_aliases && find_alias(translator, node, &term)) ||
        find_member(translator, scope, node, &term) || find_alias(translator, node, &term))
        return term;
    while ((scope = scope->outer)) {
        if (find_member(translator, scope, node, &term))
            return term;
    }
    return translate_fail(translator, "it uses %s, which is no column that it can name here",
                          node->text);
}

static struct term translate_number(struct translator *translator, const char *text)
{
    int64_t whole;
    const char *point = strchr(text, '.');
    struct term term = {text, SORT_DECIMAL, point ? (unsigned)strlen(point + 1) : 0};
    if (strpbrk(text, "eE"))
        term = translate_term(translator, SORT_FLOAT, "%s::float8", text);
    else if (number_parse_i64(text, strlen(text), &whole))
        term.sort = SORT_INTEGER;
    term.literal = text;
    return term;
}

static struct term translate_string(struct translator *translator, const struct node *node)
{
    if (node->kind == NODE_BYTES || (node->qualifier && strcmp(node->qualifier, "BINARY") == 0))
        return (struct term){spelling_bytes(node->text, node->len, translator->arena), SORT_BYTES};
    const struct charset *charset = node->qualifier ? charset_find(node->qualifier) : NULL;
    if (!spelling_is_text(node->text, node->len))
        return translate_fail(translator, "a string in it has a NUL, or is not UTF-8");
    for (size_t i = 0; charset && !charset->is_utf8 && i < node->len; i++) {
        if (node->text[i] & 0x80 || charset->min_bytes > 1)
            return translate_fail(translator, "a string in it is in %s", charset->name);
    }
    return (struct term){spelling_string(node->text, translator->arena), SORT_TEXT,
                         .literal = node->text};
}

static struct term translate_case(struct translator *translator, const struct node *node)
{
    size_t count = node->args.count / 2 + 1;
    struct term *terms = translate_arguments(translator, node);
    struct term *results = arena_alloc(translator->arena, count * sizeof *results);
    for (size_t i = 0; i < count; i++)
        results[i] = terms[size_min(2 * i + 1, node->args.count - 1)];
    struct term term = translate_blend(translator, results, count);
    const char *sql = "CASE";
    for (size_t i = 0; i + 1 < count; i++)
        sql =
            translate_term(translator, term.sort, "%s WHEN %s THEN %s", sql,
                           translate_as(translator, terms[2 * i], SORT_BOOLEAN).sql, results[i].sql)
                .sql;
    term.sql =
        translate_term(translator, term.sort, "%s ELSE %s END", sql, results[count - 1].sql).sql;
    return term;
}

static struct term translate_collate(struct translator *translator, const struct node *node)
{
    struct term term =
        translate_as(translator, translate_node(translator, node->args.items[0]), SORT_TEXT);
    struct type type = {.collation = name_lower(node->text, translator->arena)};
    /* It would overrule the collation of what it is compared with, which a term cannot say. */
    if (!types_ignore_case(&type) && translator->scope->members.count)
        translate_caveat(translator, "COLLATE does not overrule a column that ignores letter case");
    return (struct term){term.sql, SORT_TEXT, .ignores_case = types_ignore_case(&type),
                         .pads = types_pad(&type)};
}

static struct term translate_subquery(struct translator *translator, const struct node *node)
{
    struct members columns = {0};
    const char *sql = translate_select(translator, node->query, &columns);
    struct term term =
        columns.count == 1 ? columns.items[0].term : (struct term){.sort = SORT_OTHER};
    term.sql = translate_term(translator, term.sort, "(%s)", sql).sql;
    return term;
}

static struct term translate_call(struct translator *translator, const struct node *node)
{
    struct term term;
    if (node->qualifier)
        return translate_fail(translator, "it calls the stored function %s", node->text);
    if (node_is_call(node, "IF") && node->args.count == 3)
        return translate_case(translator, node);
    if (node->window || translate_is_aggregate(node))
        return translate_aggregate(translator, node);
    if (translate_time(translator, node, &term) || translate_operator(translator, node, &term))
        return term;
    return translate_function(translator, node);
}

struct term translate_node(struct translator *translator, const struct node *node)
{
    struct scope *scope = translator->scope;
    if (translator->problem)
        return (struct term){"NULL"};
    if (scope->grouped && scope->groups.count && node->args.count) {
        scope->grouped = false;
        struct term whole = translate_node(translator, node);
        scope->grouped = true;
        if (is_group(scope, whole.sql))
            return whole;
    }
    switch (node->kind) {
    case NODE_NULL:
        return (struct term){"NULL"};
    case NODE_NUMBER:
        return translate_number(translator, node->text);
    case NODE_STRING:
    case NODE_BYTES:
        return translate_string(translator, node);
    case NODE_COLUMN:
        return translate_column(translator, node);
    case NODE_CALL:
        return translate_call(translator, node);
    case NODE_CASE:
        return translate_case(translator, node);
    case NODE_CAST:
        return translate_cast(translator, node);
    case NODE_COLLATE:
        return translate_collate(translator, node);
    case NODE_QUERY:
        return translate_subquery(translator, node);
    default:
        return translate_fail(translator, "it has a star or an INTERVAL where a value belongs");
    }
}

struct term translate_text(struct translator *translator, const char *expression)
{
    const char *problem;
    const struct node *node = query_parse_expression(expression, translator->arena, &problem);
    return node ? translate_node(translator, node) : translate_fail(translator, "%s", problem);
}

struct term *translate_arguments(struct translator *translator, const struct node *node)
{
    struct term *terms = arena_alloc(translator->arena, (node->args.count + 1) * sizeof *terms);
    for (size_t i = 0; i < node->args.count; i++)
        terms[i] = translate_node(translator, node->args.items[i]);
    return terms;
}
