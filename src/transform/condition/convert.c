/* The server's implicit conversions. Those whose result would be in doubt are refused. */
#include "transform/condition/term.h"

#include "base/number.h"
#include "model/datetime.h"

#include <float.h>

static const char *const sort_names[] = {
    "NULL", "a number", "a number", "text", "a date", "a time", "a JSON, spatial or network value",
};

static struct term *refuse(struct condition *self, const struct term *term, const char *as)
{
    term_fail(self, "%s cannot be used as %s",
              term->type ? arena_printf(&self->arena, "the column %s",
                                        self->table->columns[term->code].name)
                         : sort_names[term->sort],
              as);
    return term_new(self, NULL, SORT_NULL, NULL);
}

bool term_give_scratch(struct condition *self, union datum *out)
{
    struct buf *scratch = &self->scratch;
    out->text = (struct text){arena_copy(&self->values, scratch->data, scratch->len), scratch->len};
    scratch->len = 0;
    return true;
}

static size_t past(struct text text, size_t at, const char *characters, size_t most)
{
    for (; most && at < text.len && text.bytes[at] && strchr(characters, text.bytes[at]); most--)
        at++;
    return at;
}

/* Text counts as the number with which it begins, or else as 0. */
static double leading_number(struct text text)
{
    static const char digits[] = "0123456789";
    size_t sign = past(text, 0, " \t", SIZE_MAX), start = past(text, sign, "+-", 1);
    size_t end =
        past(text, past(text, past(text, start, digits, SIZE_MAX), ".", 1), digits, SIZE_MAX);
    size_t mark = past(text, end, "eE", 1), power = past(text, mark, "+-", 1);
    bool has_power = mark > end && past(text, power, digits, 1) > power;
    bool has_digit = past(text, past(text, start, ".", 1), digits, 1) > past(text, start, ".", 1);
    if (has_power)
        end = past(text, power, digits, SIZE_MAX);
    double value = 0;
    if (has_digit && !number_parse_double(text.bytes + start, end - start, &value))
        value = has_power && text.bytes[mark] == '-' ? 0 : DBL_MAX;
    return start > sign && text.bytes[sign] == '-' ? -value : value;
}

static bool to_real(const struct term *term, struct condition *self, union datum *out)
{
    union datum value;
    if (!term_value(term->args[0], self, &value))
        return false;
    out->real = term->args[0]->sort == SORT_TEXT ? leading_number(value.text)
                                                 : exact_to_double(&value.exact);
    return true;
}

static bool has_labels(const struct term *term)
{
    return term->type && (term->type->kind == TYPE_ENUM || term->type->kind == TYPE_SET);
}

static struct term *hex_as_number(struct condition *self, const struct term *term)
{
    struct term *number = term_new(self, NULL, SORT_EXACT, NULL);
    if (term->constant.text.len > sizeof(uint64_t))
        return refuse(self, term, "a number");
    for (size_t i = 0; i < term->constant.text.len; i++)
        number->constant.exact.units =
            number->constant.exact.units << 8 | (uint8_t)term->constant.text.bytes[i];
    return number;
}

struct term *term_as_number(struct condition *self, struct term *term)
{
    if (term->sort <= SORT_REAL)
        return term;
    if (term->sort != SORT_TEXT || term->is_unordered)
        return refuse(self, term, "a number");
    if (term->is_constant && term->code == NODE_BYTES)
        return hex_as_number(self, term);
    return has_labels(term) ? term_of_column_as(self, term, SORT_EXACT)
                            : term_new(self, to_real, SORT_REAL, term);
}

struct term *term_as_integer(struct condition *self, struct term *term)
{
    struct term *number = term_as_number(self, term);
    return number->sort == SORT_REAL || number->scale ? refuse(self, term, "an integer") : number;
}

struct term *term_as_real(struct condition *self, struct term *term)
{
    term = term_as_number(self, term);
    if (term->sort != SORT_EXACT)
        return term;
    struct term *real = term_new(self, term->is_constant ? NULL : to_real, SORT_REAL, term);
    if (term->is_constant)
        real->constant.real = exact_to_double(&term->constant.exact);
    return real;
}

static bool to_digits(const struct term *term, struct condition *self, union datum *out)
{
    union datum value;
    if (!term_value(term->args[0], self, &value))
        return false;
    self->scratch.len = 0;
    exact_put(&self->scratch, &value.exact);
    return term_give_scratch(self, out);
}

struct term *term_as_text(struct condition *self, struct term *term)
{
    const struct type *type = term->type;
    if (term->sort == SORT_NULL || term->sort == SORT_TEXT)
        return term;
    bool prints_plainly = type ? !type->zerofill && type->kind != TYPE_BIT &&
                                     type->kind != TYPE_YEAR && type->kind != TYPE_FLOAT &&
                                     type->kind != TYPE_DOUBLE && term->sort != SORT_OPAQUE
                               : term->sort == SORT_EXACT && (!term->scale || term->is_constant);
    if (!prints_plainly)
        return refuse(self, term, "text");
    struct term *text = type ? term_of_column_as(self, term, SORT_TEXT)
                             : term_new(self, to_digits, SORT_TEXT, term);
    text->collation = "utf8mb4_general_ci";
    return text;
}

/* NULL for bytes and for UTF-8, which need no conversion. */
static const struct charset *charset_of(const struct term *term)
{
    char *name =
        term->collation ? mem_strndup(term->collation, strcspn(term->collation, "_")) : NULL;
    const struct charset *charset = name ? charset_find(name) : NULL;
    free(name);
    return charset && !charset->is_utf8 ? charset : NULL;
}

static bool to_bytes(const struct term *term, struct condition *self, union datum *out)
{
    if (!term_value(term->args[0], self, out))
        return false;
    if (!term->charset)
        return true;
    self->scratch.len = 0;
    charset_from_utf8(term->charset, out->text.bytes, out->text.len, &self->scratch);
    return term_give_scratch(self, out);
}

struct term *term_as_bytes(struct condition *self, struct term *term)
{
    term = term_as_text(self, term);
    if (term->sort == SORT_NULL || !term->collation)
        return term;
    struct term *bytes = term_new(self, to_bytes, SORT_TEXT, term);
    bytes->charset = charset_of(term);
    return bytes;
}

struct term *term_as_time(struct condition *self, struct term *term, enum sort sort)
{
    if (term->sort == SORT_NULL || term->sort == sort)
        return term;
    if (term->sort != SORT_TEXT || !term->is_constant)
        return refuse(self, term, sort_names[sort]);
    struct term *time = term_new(self, NULL, sort, NULL);
    struct text text = term->constant.text;
    struct datetime at = {0};
    int64_t us = 0;
    if (sort == SORT_TIME ? !datetime_parse_duration(text.bytes, text.len, &us)
                          : !text.len || datetime_parse(text.bytes, text.len, &at) != text.len)
        term_fail(self, "'%.*s' is not %s such as %s", (int)text.len, text.bytes, sort_names[sort],
                  sort == SORT_TIME ? "'08:00:00'" : "'2026-01-31' or '2026-01-31 08:00:00'");
    time->constant.exact.units = sort == SORT_TIME ? (__int128)us : (__int128)datetime_pack(at);
    return time;
}

/* Between two that are equally firm. */
static int rank(const char *collation)
{
    if (!collation)
        return 100;
    size_t len = strlen(collation);
    return 4 * (strncmp(collation, "utf8mb4", 7) == 0) + 2 * (strncmp(collation, "utf", 3) == 0) +
           (len > 4 && strcmp(collation + len - 4, "_bin") == 0);
}

void term_join_texts(struct condition *self, struct term *term, struct term **args, size_t count)
{
    const struct term *best = NULL, *rival = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct term *arg = args[i] = term_as_text(self, args[i]);
        if (arg->sort == SORT_NULL)
            continue;
        int order = !best ? 1
                    : arg->firmness != best->firmness
                        ? (int)arg->firmness - (int)best->firmness
                        : rank(arg->collation) - rank(best->collation);
        if (order > 0) {
            best = arg;
            rival = NULL;
        } else if (!order && arg->collation && strcmp(arg->collation, best->collation) != 0) {
            rival = arg;
        }
    }
    if (rival)
        term_fail(self, "it mixes the collations %s and %s; choose one with COLLATE",
                  best->collation, rival->collation);
    term->collation = best ? best->collation : NULL;
    term->firmness = best ? best->firmness : FIRM_LITERAL;
    for (size_t i = 0; !term->collation && i < count; i++)
        args[i] = term_as_bytes(self, args[i]);
}

void term_find_collator(struct condition *self, struct term *term)
{
    if (!collator_find(term->collation, &term->collator))
        term_fail(self,
                  "the order of the collation %s is not known; add COLLATE utf8mb4_bin or "
                  "COLLATE utf8mb4_general_ci",
                  term->collation);
}

static unsigned sorts_of(struct term *const *args, size_t count)
{
    unsigned sorts = 0;
    for (size_t i = 0; i < count; i++)
        sorts |= 1U << args[i]->sort;
    return sorts & ~(1U << SORT_NULL);
}

static bool make_times(struct condition *self, struct term **args, size_t count, enum sort *sort)
{
    unsigned sorts = sorts_of(args, count);
    if (!(sorts & (1U << SORT_DATETIME | 1U << SORT_TIME)))
        return false;
    *sort = sorts >> SORT_DATETIME & 1 ? SORT_DATETIME : SORT_TIME;
    for (size_t i = 0; i < count; i++)
        args[i] = term_as_time(self, args[i], *sort);
    return true;
}

static enum sort make_numbers(struct condition *self, struct term **args, size_t count)
{
    for (size_t i = 0; i < count; i++)
        args[i] = term_as_number(self, args[i]);
    if (!(sorts_of(args, count) >> SORT_REAL & 1))
        return SORT_EXACT;
    for (size_t i = 0; i < count; i++)
        args[i] = term_as_real(self, args[i]);
    return SORT_REAL;
}

/* A column that is exact compares exactly with a number in quotes, and YEAR with two digits. */
static void fit_constants(struct condition *self, struct term *term)
{
    const struct type *type = NULL;
    for (size_t i = 0; i < term->count; i++)
        type =
            term->args[i]->sort == SORT_EXACT && term->args[i]->type ? term->args[i]->type : type;
    for (size_t i = 0; type && i < term->count; i++) {
        struct term *arg = term->args[i];
        struct exact number;
        if (arg->is_constant && arg->sort == SORT_TEXT && arg->code != NODE_BYTES &&
            exact_parse(arg->constant.text.bytes, arg->constant.text.len, &number)) {
            arg->sort = SORT_EXACT;
            arg->constant.exact = number;
        }
        if (type->kind == TYPE_YEAR && arg->is_constant && arg->sort == SORT_EXACT &&
            arg->constant.exact.units > 0 && arg->constant.exact.units < 100)
            term_fail(self, "a year needs four digits");
    }
}

void term_unify(struct condition *self, struct term *term, bool in_pairs)
{
    enum sort sort;
    if (make_times(self, term->args, term->count, &sort))
        return;
    if (sorts_of(term->args, term->count) == 1U << SORT_TEXT) {
        term_join_texts(self, term, term->args, term->count);
        term_find_collator(self, term);
        return;
    }
    fit_constants(self, term);
    /* The server would compare some pairs as text, and others as numbers. */
    if (term->count > 2 && term->args[0]->sort == SORT_TEXT &&
        sorts_of(term->args + 1, term->count - 1) >> SORT_TEXT & 1)
        term_fail(self, "a list mixes text and numbers");
    for (size_t i = 0; i < term->count; i++) {
        const struct type *type = term->args[i]->type;
        if (term->count > 2 && type && (type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE))
            term->args[i] = term_of_column_as(self, term->args[i], SORT_REAL);
        term->args[i] = term_as_number(self, term->args[i]);
    }
    if (!in_pairs || term->args[0]->sort != SORT_EXACT)
        make_numbers(self, term->args, term->count);
}

void term_blend(struct condition *self, struct term *term, struct term **args, size_t count)
{
    if (make_times(self, args, count, &term->sort))
        return;
    unsigned sorts = sorts_of(args, count);
    if (sorts >> SORT_TEXT & 1) {
        term->sort = SORT_TEXT;
        term_join_texts(self, term, args, count);
        return;
    }
    term->sort = sorts ? make_numbers(self, args, count) : SORT_NULL;
    for (size_t i = 0; i < count; i++)
        term->scale = (unsigned)size_max(term->scale, args[i]->scale);
}
