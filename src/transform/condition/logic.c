/* Comparisons, and what joins them or chooses by them. A truth is 0, 1 or NULL. */
#include "transform/condition/term.h"

/* A comparison's code has a bit for each order under which it holds. */
enum {
    BELOW = 1,
    SAME = 2,
    ABOVE = 4,
};

enum truth {
    TRUTH_FALSE,
    TRUTH_TRUE,
    TRUTH_UNKNOWN,
};

static enum truth truth_of(const struct term *term, struct condition *self)
{
    union datum value;
    if (!term_value(term, self, &value))
        return TRUTH_UNKNOWN;
    return term->sort == SORT_REAL ? value.real != 0 : !exact_is_zero(&value.exact);
}

static int order_of_texts(const struct term *term, struct condition *self, const union datum *a,
                          const union datum *b)
{
    bool unknown = false;
    int order = collator_compare(&term->collator, a->text, b->text, &unknown);
    if (unknown)
        term_fail_on_character(self, term);
    return order;
}

/* Of two values of the term's arguments. */
static inline int order_of(const struct term *term, struct condition *self, const union datum *a,
                           const union datum *b)
{
    enum sort sort = term->args[0]->sort;
    int order = sort == SORT_TEXT   ? order_of_texts(term, self, a, b)
                : sort == SORT_REAL ? (a->real > b->real) - (a->real < b->real)
                                    : exact_compare(&a->exact, &b->exact);
    return order < 0 ? BELOW : order ? ABOVE : SAME;
}

static bool compare(const struct term *term, struct condition *self, union datum *out)
{
    union datum a, b;
    return term_value(term->args[0], self, &a) && term_value(term->args[1], self, &b) &&
           term_give_integer(out, (order_of(term, self, &a, &b) & term->code) != 0);
}

static bool compare_with_nulls(const struct term *term, struct condition *self, union datum *out)
{
    union datum a, b;
    bool has_a = term_value(term->args[0], self, &a), has_b = term_value(term->args[1], self, &b);
    return term_give_integer(out, has_a && has_b ? order_of(term, self, &a, &b) == SAME
                                                 : has_a == has_b);
}

/* IN holds as soon as one item is the same, and BETWEEN fails as soon as one bound is passed. */
static bool compare_with_each(const struct term *term, struct condition *self, union datum *out)
{
    union datum subject, item;
    if (!term_value(term->args[0], self, &subject))
        return false;
    bool is_list = term->code == SAME, known = true;
    for (size_t i = 1; i < term->count; i++) {
        if (!term_value(term->args[i], self, &item))
            known = false;
        else if (term->args[i]->sort != term->args[0]->sort
                     ? exact_to_double(&subject.exact) == item.real
                     : order_of(term, self, &subject, &item) == (is_list  ? SAME
                                                                 : i == 1 ? BELOW
                                                                          : ABOVE))
            return term_give_integer(out, is_list);
    }
    return known && term_give_integer(out, !is_list);
}

static bool round_as_shown(const struct term *term, struct condition *self, union datum *out)
{
    if (!term_value(term->args[0], self, out))
        return false;
    exact_round(&out->exact, term->args[0]->scale);
    return true;
}

static void prepare_comparison(struct condition *self, struct term *term, evaluator evaluate)
{
    for (size_t i = 0; i < term->count; i++) {
        if (term->args[i]->is_unordered && term->code != SAME && term->code != (BELOW | ABOVE))
            term_fail(self, "a UUID can only be compared with = and <>");
    }
    term_unify(self, term, evaluate == compare_with_each && term->code == SAME);
    for (size_t i = 0; self->rounds && term->count == 2 && i < term->count; i++) {
        struct term *arg = term->args[i];
        if (arg->sort == SORT_EXACT && arg->scale && arg->count && !arg->is_constant)
            term->args[i] = term_new(self, round_as_shown, SORT_EXACT, arg);
    }
    term->evaluate = evaluate;
}

/* The commonest case: the term's own constant is in the units of the column's cells. */
static bool compare_cell(const struct term *term, struct condition *self, union datum *out)
{
    const struct cell *cell = &self->row[term->args[0]->code];
    if (cell->state != CELL_VALUE)
        return compare(term, self, out);
    __int128 other = term->constant.exact.units;
    int order = cell->i < other ? BELOW : cell->i == other ? SAME : ABOVE;
    return term_give_integer(out, (order & term->code) != 0);
}

static void build_comparison(struct condition *self, struct term *term)
{
    prepare_comparison(self, term, compare);
    const struct term *column = term->args[0], *other = term->args[1];
    if (column->sort != SORT_EXACT || !column->type || type_holds_bytes(column->type) ||
        (column->type->kind != TYPE_INT && column->type->kind != TYPE_DECIMAL) ||
        other->sort != SORT_EXACT || !other->is_constant)
        return;
    term->constant = other->constant;
    if (exact_calculate('+', &term->constant.exact, (struct exact){0, column->scale}) &&
        term->constant.exact.scale == column->scale)
        term->evaluate = compare_cell;
}

static void build_with_nulls(struct condition *self, struct term *term)
{
    prepare_comparison(self, term, compare_with_nulls);
}

static void build_with_each(struct condition *self, struct term *term)
{
    prepare_comparison(self, term, compare_with_each);
}

/* What IS NULL makes of a zero date in a column that is NOT NULL. */
enum zero_date {
    ZERO_IS_VALUE,
    ZERO_IS_NULL,
    ZERO_IN_DOUBT, /* Servers differ. */
};

static bool is_null(const struct term *term, struct condition *self, union datum *out)
{
    union datum value;
    if (!term_value(term->args[0], self, &value))
        return term_give_integer(out, true);
    if (term->code == ZERO_IS_VALUE || value.exact.units)
        return term_give_integer(out, false);
    self->met_doubt |= term->code == ZERO_IN_DOUBT;
    return term_give_integer(out, term->code == ZERO_IS_NULL || self->tries_other_reading);
}

static void build_is_null(struct condition *self, struct term *term)
{
    (void)self;
    term->evaluate = is_null;
}

/* The code is the truth that settles it: false for AND, true for OR. */
static bool join(const struct term *term, struct condition *self, union datum *out)
{
    bool known = true;
    for (size_t i = 0; i < term->count; i++) {
        enum truth truth = truth_of(term->args[i], self);
        if ((int)truth == term->code)
            return term_give_integer(out, term->code);
        known &= truth != TRUTH_UNKNOWN;
    }
    return known && term_give_integer(out, !term->code);
}

/* XOR starts from false, and NOT from true. */
static bool flip(const struct term *term, struct condition *self, union datum *out)
{
    int result = term->code;
    for (size_t i = 0; i < term->count; i++) {
        enum truth truth = truth_of(term->args[i], self);
        if (truth == TRUTH_UNKNOWN)
            return false;
        result ^= (int)truth;
    }
    return term_give_integer(out, result);
}

static bool has_truth(const struct term *term, struct condition *self, union datum *out)
{
    return term_give_integer(out, (int)truth_of(term->args[0], self) == term->code);
}

static void prepare_truths(struct condition *self, struct term *term, evaluator evaluate)
{
    for (size_t i = 0; i < term->count; i++)
        term->args[i] = term_as_number(self, term->args[i]);
    term->evaluate = evaluate;
}

static void build_join(struct condition *self, struct term *term)
{
    prepare_truths(self, term, join);
}

static void build_flip(struct condition *self, struct term *term)
{
    prepare_truths(self, term, flip);
}

static void build_has_truth(struct condition *self, struct term *term)
{
    prepare_truths(self, term, has_truth);
}

/* The tests come first, then the result of each, and last that of none. */
static bool choose(const struct term *term, struct condition *self, union datum *out)
{
    size_t tests = term->count / 2, at = 0;
    while (at < tests && truth_of(term->args[at], self) != TRUTH_TRUE)
        at++;
    return term_value(term->args[tests + at], self, out);
}

static void build_case(struct condition *self, struct term *term)
{
    size_t tests = term->count / 2;
    struct term **by_turns = arena_copy(&self->arena, term->args, term->count * sizeof(void *));
    for (size_t i = 0; i < tests; i++) {
        term->args[i] = term_as_number(self, by_turns[2 * i]);
        term->args[tests + i] = by_turns[2 * i + 1];
    }
    term_blend(self, term, term->args + tests, tests + 1);
    term->evaluate = choose;
}

static bool coalesce(const struct term *term, struct condition *self, union datum *out)
{
    for (size_t i = 0; i < term->count; i++) {
        if (term_value(term->args[i], self, out))
            return true;
    }
    return false;
}

static void build_coalesce(struct condition *self, struct term *term)
{
    term_blend(self, term, term->args, term->count);
    term->evaluate = coalesce;
}

/* The servers first move each NOT inwards, and then rewrite the tests that stand bare. */
void term_mark_null_tests(struct condition *self, struct term *term, bool is_negated, bool in_or)
{
    if (term->evaluate == join || (term->evaluate == flip && term->count == 1)) {
        bool is_or = term->evaluate == join && (term->code == TRUTH_TRUE) != is_negated;
        for (size_t i = 0; i < term->count; i++)
            term_mark_null_tests(self, term->args[i], is_negated != (term->evaluate == flip),
                                 in_or || is_or);
    }
    const struct type *type = term->evaluate == is_null ? term->args[0]->type : NULL;
    if (type && !is_negated && (type->kind == TYPE_DATE || type->kind == TYPE_DATETIME) &&
        !self->table->columns[term->args[0]->code].nullable)
        term->code = in_or ? ZERO_IN_DOUBT : ZERO_IS_NULL;
}

const struct function logic_functions[] = {
    {"=", 2, 2, build_comparison, SAME},
    {"<>", 2, 2, build_comparison, BELOW | ABOVE},
    {"<", 2, 2, build_comparison, BELOW},
    {"<=", 2, 2, build_comparison, BELOW | SAME},
    {">", 2, 2, build_comparison, ABOVE},
    {">=", 2, 2, build_comparison, ABOVE | SAME},
    {"<=>", 2, 2, build_with_nulls, SAME},
    {"IN", 2, SIZE_MAX, build_with_each, SAME},
    {"BETWEEN", 3, 3, build_with_each},
    {"IS NULL|ISNULL", 1, 1, build_is_null},
    {"IS TRUE", 1, 1, build_has_truth, TRUTH_TRUE},
    {"IS FALSE", 1, 1, build_has_truth, TRUTH_FALSE},
    {"AND", 2, SIZE_MAX, build_join, TRUTH_FALSE},
    {"OR", 2, SIZE_MAX, build_join, TRUTH_TRUE},
    {"XOR", 2, 2, build_flip, TRUTH_FALSE},
    {"NOT", 1, 1, build_flip, TRUTH_TRUE},
    {"CASE", 3, SIZE_MAX, build_case},
    {"IF", 3, 3, build_case},
    {"IFNULL", 2, 2, build_coalesce},
    {"COALESCE", 1, SIZE_MAX, build_coalesce},
    {NULL},
};
