/* Arithmetic, and the parts of dates. */
#include "transform/condition/term.h"

#include "model/datetime.h"

#include <math.h>

enum {
    QUOTIENT_GAIN = 4 /* The server's div_precision_increment. */
};

static bool divides(int operation)
{
    return operation == '/' || operation == '%' || operation == 'D';
}

static bool fail_on_width(struct condition *self)
{
    return term_fail(self, "its arithmetic passes the limit of 38 digits");
}

static bool calculate_exactly(const struct term *term, struct condition *self, union datum *out)
{
    union datum b;
    if (!term_value(term->args[0], self, out) || !term_value(term->args[1], self, &b) ||
        (divides(term->code) && exact_is_zero(&b.exact)))
        return false;
    return exact_calculate((char)term->code, &out->exact, b.exact) || fail_on_width(self);
}

static bool calculate_roughly(const struct term *term, struct condition *self, union datum *out)
{
    union datum a, b;
    if (!term_value(term->args[0], self, &a) || !term_value(term->args[1], self, &b) ||
        (divides(term->code) && b.real == 0))
        return false;
    out->real = term->code == '+'   ? a.real + b.real
                : term->code == '-' ? a.real - b.real
                : term->code == '*' ? a.real * b.real
                : term->code == '/' ? a.real / b.real
                                    : fmod(a.real, b.real);
    return isfinite(out->real) || term_fail(self, "its arithmetic passes the range of DOUBLE");
}

static void build_arithmetic(struct condition *self, struct term *term)
{
    for (size_t i = 0; i < term->count; i++)
        term->args[i] = term_as_number(self, term->args[i]);
    term_blend(self, term, term->args, term->count);
    unsigned first = term->args[0]->scale;
    term->scale = term->code == '*'   ? first + term->args[1]->scale
                  : term->code == '/' ? first + QUOTIENT_GAIN
                  : term->code == 'D' ? 0
                                      : term->scale;
    if (term->code == 'D' && term->sort == SORT_REAL)
        term_fail(self, "DIV needs integers or decimals");
    term->evaluate = term->sort == SORT_REAL ? calculate_roughly : calculate_exactly;
}

/* The code says whether what is positive changes too. */
static bool change_sign(const struct term *term, struct condition *self, union datum *out)
{
    if (!term_value(term->args[0], self, out))
        return false;
    if (term->sort == SORT_REAL) {
        out->real = term->code ? -out->real : fabs(out->real);
        return true;
    }
    struct exact *number = &out->exact;
    bool is_negative = number->wide ? *number->wide == '-' : number->units < 0;
    if (!term->code && !is_negative)
        return true;
    if (!number->wide)
        return exact_calculate('*', number, (struct exact){-1}) || fail_on_width(self);
    number->wide = is_negative ? number->wide + 1
                               : arena_printf(self->row ? &self->values : &self->arena, "-%.*s",
                                              (int)number->wide_len, number->wide);
    number->wide_len += is_negative ? -1U : 1;
    return true;
}

static void build_sign(struct condition *self, struct term *term)
{
    term->args[0] = term_as_number(self, term->args[0]);
    term_blend(self, term, term->args, 1);
    term->evaluate = change_sign;
    if (term->args[0]->is_constant) {
        change_sign(term, self, &term->constant);
        term->is_constant = true;
    }
}

static bool read_bits(const struct term *term, struct condition *self, uint64_t *bits)
{
    union datum value;
    if (!term_value(term, self, &value))
        return false;
    *bits = (uint64_t)value.exact.units;
    return (!value.exact.wide && value.exact.units >= INT64_MIN &&
            value.exact.units <= UINT64_MAX) ||
           term_fail(self, "an operand of a bit operator passes 64 bits");
}

static bool calculate_bits(const struct term *term, struct condition *self, union datum *out)
{
    uint64_t a, b = UINT64_MAX;
    if (!read_bits(term->args[0], self, &a) ||
        (term->count > 1 && !read_bits(term->args[1], self, &b)))
        return false;
    return term_give_integer(out, term->code == '&'   ? a & b
                                  : term->code == '|' ? a | b
                                  : term->code == '^' ? a ^ b
                                  : b >= 64           ? 0
                                  : term->code == '<' ? a << b
                                                      : a >> b);
}

static void build_bits(struct condition *self, struct term *term)
{
    for (size_t i = 0; i < term->count; i++)
        term->args[i] = term_as_integer(self, term->args[i]);
    term->evaluate = calculate_bits;
}

enum part {
    PART_YEAR,
    PART_MONTH,
    PART_DAY,
    PART_HOUR,
    PART_DATE,
};

static bool take_part(const struct term *term, struct condition *self, union datum *out)
{
    if (!term_value(term->args[0], self, out))
        return false;
    struct datetime at = datetime_unpack((uint64_t)out->exact.units);
    const uint64_t parts[] = {at.year, at.month, at.day, at.hour,
                              datetime_pack((struct datetime){at.year, at.month, at.day})};
    return term_give_integer(out, parts[term->code]);
}

static void build_part(struct condition *self, struct term *term)
{
    term->args[0] = term_as_time(self, term->args[0], SORT_DATETIME);
    term->sort = term->code == PART_DATE ? SORT_DATETIME : SORT_EXACT;
    term->evaluate = take_part;
}

const struct function number_functions[] = {
    {"+", 2, 2, build_arithmetic, '+'},
    {"-", 2, 2, build_arithmetic, '-'},
    {"*", 2, 2, build_arithmetic, '*'},
    {"/", 2, 2, build_arithmetic, '/'},
    {"MOD", 2, 2, build_arithmetic, '%'},
    {"DIV", 2, 2, build_arithmetic, 'D'},
    {"NEGATE", 1, 1, build_sign, true},
    {"ABS", 1, 1, build_sign, false},
    {"&", 2, 2, build_bits, '&'},
    {"|", 2, 2, build_bits, '|'},
    {"^", 2, 2, build_bits, '^'},
    {"~", 1, 1, build_bits, '^'},
    {"<<", 2, 2, build_bits, '<'},
    {">>", 2, 2, build_bits, '>'},
    {"YEAR", 1, 1, build_part, PART_YEAR},
    {"MONTH", 1, 1, build_part, PART_MONTH},
    {"DAY|DAYOFMONTH", 1, 1, build_part, PART_DAY},
    {"HOUR", 1, 1, build_part, PART_HOUR},
    {"DATE", 1, 1, build_part, PART_DATE},
    {NULL},
};
