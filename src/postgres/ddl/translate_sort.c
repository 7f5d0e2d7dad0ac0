/* The conversions that MySQL makes unasked, and those that CAST asks for. */
#include "postgres/ddl/translate.h"

#include "model/datetime.h"
#include "postgres/ddl/constant.h"
#include "postgres/ddl/spelling.h"

static const char *const sort_names[] = {
    [SORT_NULL] = "NULL",          [SORT_BOOLEAN] = "boolean",     [SORT_INTEGER] = "bigint",
    [SORT_DECIMAL] = "numeric",    [SORT_FLOAT] = "float8",        [SORT_DATE] = "date",
    [SORT_DATETIME] = "timestamp", [SORT_INSTANT] = "timestamptz", [SORT_DURATION] = "interval",
    [SORT_TEXT] = "text",          [SORT_BYTES] = "bytea",         [SORT_JSON] = "jsonb",
    [SORT_OTHER] = "another type",
};

static bool is_number(enum sort sort)
{
    return sort >= SORT_BOOLEAN && sort <= SORT_FLOAT;
}

static bool is_date(enum sort sort)
{
    return sort >= SORT_DATE && sort <= SORT_INSTANT;
}

static struct term cannot_convert(struct translator *translator, struct term term, const char *to)
{
    return translate_fail(translator, "it uses %s as %s", sort_names[term.sort], to);
}

static struct term plain_cast(struct translator *translator, struct term term, enum sort sort)
{
    struct term cast = translate_term(translator, sort, "%s::%s", term.sql, sort_names[sort]);
    cast.scale = term.scale;
    return cast;
}

struct term translate_widened(struct translator *translator, struct term term)
{
    return term.sort && term.sort != SORT_OTHER ? plain_cast(translator, term, term.sort) : term;
}

static struct term rounded(struct translator *translator, struct term term, unsigned scale)
{
    struct term result =
        translate_term(translator, SORT_DECIMAL, "round(%s::numeric, %u)", term.sql, scale);
    result.scale = scale;
    return result;
}

struct term translate_as_result(struct translator *translator, struct term term)
{
    if (term.sort == SORT_BOOLEAN)
        return translate_term(translator, SORT_INTEGER, "%s::integer", term.sql);
    return term.unrounded ? rounded(translator, term, term.scale) : term;
}

static bool is_enum(struct term term)
{
    return term.type && term.type->kind == TYPE_ENUM && term.sort == SORT_TEXT;
}

static struct term label_number(struct translator *translator, struct term term)
{
    const char *labels = constant_labels(term.type, translator->arena);
    if (!labels)
        return translate_fail(translator, "a label of an ENUM that it uses has a NUL");
    return translate_term(translator, SORT_INTEGER, "(array_position(ARRAY[%s], %s) %% %zu)",
                          labels, term.sql, term.type->label_count + 1);
}

static struct term as_text(struct translator *translator, struct term term)
{
    term = translate_as_result(translator, term);
    if (is_date(term.sort)) {
        translator->mutable = true;
        if (term.sort == SORT_DATE)
            return translate_term(translator, SORT_TEXT, "to_char(%s, 'YYYY-MM-DD')", term.sql);
        return translate_term(translator, SORT_TEXT,
                              "left(to_char(%s, 'YYYY-MM-DD HH24:MI:SS.US'), %u)", term.sql,
                              term.scale ? 20 + term.scale : 19);
    }
    if (term.sort == SORT_BYTES) {
        translator->mutable = true;
        translate_caveat(translator, "bytes that are used as text must be UTF-8");
        return translate_term(translator, SORT_TEXT, "convert_from(%s, 'UTF8')", term.sql);
    }
    translator->mutable |= term.sort == SORT_DURATION || term.sort == SORT_OTHER;
    translator->unsure |= term.sort == SORT_JSON;
    if (term.sort == SORT_FLOAT || term.sort == SORT_OTHER ||
        (term.sort == SORT_DURATION && term.scale) ||
        (term.type &&
         (term.type->zerofill || term.type->kind == TYPE_BIT || term.type->kind == TYPE_YEAR)))
        translate_caveat(translator, "some values are spelt differently when they become text");
    return plain_cast(translator, term, SORT_TEXT);
}

struct term translate_as_number(struct translator *translator, struct term term)
{
    if (term.sort == SORT_NULL)
        return plain_cast(translator, term, SORT_INTEGER);
    if (is_number(term.sort))
        return term.sort == SORT_BOOLEAN ? translate_as_result(translator, term) : term;
    if (is_enum(term))
        return label_number(translator, term);
    if (term.sort == SORT_JSON)
        term = translate_term(translator, SORT_TEXT, "(%s #>> '{}')", term.sql);
    if (term.sort != SORT_TEXT || (term.type && term.type->kind == TYPE_SET))
        return cannot_convert(translator, term, "a number");
    translator->unsure = true;
    if (term.literal && constant_is_number(term.literal))
        return plain_cast(translator, term, SORT_FLOAT);
    /* As much of its start as is a number, or else 0. */
    return translate_term(translator, SORT_FLOAT,
                          "coalesce(substring(%s FROM '^ *[-+]?(?:[0-9]+[.]?[0-9]*|[.][0-9]+)"
                          "(?:[eE][-+]?[0-9]+)?')::float8, 0 * length(%s))",
                          term.sql, term.sql);
}

static struct term as_time(struct translator *translator, struct term term, enum sort sort)
{
    int64_t us;
    struct datetime at;
    translator->mutable |= sort == SORT_INSTANT || term.sort == SORT_INSTANT;
    if (term.literal && term.sort == SORT_TEXT) {
        size_t len = strlen(term.literal);
        if (sort == SORT_DURATION ? !datetime_parse_duration(term.literal, len, &us)
                                  : !constant_parse_date(term.literal, len, &at))
            return translate_fail(translator, "PostgreSQL has no date or time %s", term.sql);
    } else if (term.sort == SORT_TEXT) {
        translator->mutable = true;
        translate_caveat(translator, "text that is no date or time is an error, not NULL");
    } else if (!is_date(term.sort)) {
        return cannot_convert(translator, term, sort_names[sort]);
    } else if (sort == SORT_DURATION) {
        term.sql = translate_term(translator, sort, "%s::timestamp::time", term.sql).sql;
    }
    return plain_cast(translator, term, sort);
}

struct term translate_as(struct translator *translator, struct term term, enum sort sort)
{
    if (term.sort == sort || sort == SORT_NULL)
        return term;
    if (term.sort == SORT_NULL)
        return sort == SORT_OTHER ? term : plain_cast(translator, term, sort);
    if (is_number(sort)) {
        term = translate_as_number(translator, term);
        if (sort == SORT_BOOLEAN)
            return translate_term(translator, sort, "(%s <> 0)", term.sql);
        return term.sort == sort ? term : plain_cast(translator, term, sort);
    }
    if (sort == SORT_TEXT)
        return as_text(translator, term);
    if (sort == SORT_BYTES) {
        translator->mutable = true;
        if (term.type && term.type->charset && !term.type->charset->is_utf8)
            translate_caveat(translator, "the bytes of text are those of UTF-8");
        return translate_term(translator, sort, "convert_to(%s, 'UTF8')",
                              translate_as(translator, term, SORT_TEXT).sql);
    }
    if (sort == SORT_JSON && term.sort == SORT_TEXT)
        return plain_cast(translator, term, sort);
    if (sort == SORT_OTHER && term.literal && term.sort == SORT_TEXT)
        return term;
    if (sort <= SORT_DURATION)
        return as_time(translator, term, sort);
    return cannot_convert(translator, term, sort_names[sort]);
}

static enum sort later_sort(enum sort a, enum sort b)
{
    return a > b ? a : b;
}

static struct term merge_traits(const struct term *terms, size_t count)
{
    struct term common = {0};
    bool has_exact_text = false;
    for (size_t i = 0; i < count; i++) {
        common.scale = (unsigned)size_max(common.scale, terms[i].scale);
        common.unrounded |= terms[i].unrounded;
        common.ignores_case |= terms[i].ignores_case;
        common.pads |= terms[i].pads;
        has_exact_text |= terms[i].type && terms[i].type->charset && !terms[i].ignores_case;
    }
    common.ignores_case &= !has_exact_text; /* A binary collation wins. */
    return common;
}

struct term translate_blend(struct translator *translator, struct term *terms, size_t count)
{
    struct term common = merge_traits(terms, count);
    for (size_t i = 0; i < count; i++) {
        enum sort a = common.sort, b = terms[i].sort;
        bool alike = !a || !b || a == b || (is_number(a) && is_number(b)) ||
                     (is_date(a) && is_date(b)) || later_sort(a, b) == SORT_BYTES;
        common.sort = alike ? later_sort(a, b) : SORT_TEXT;
    }
    for (size_t i = 0; i < count; i++) {
        /* MySQL gives every choice the same number of fraction digits. */
        common.unrounded |= common.sort == SORT_DECIMAL && terms[i].sort != SORT_NULL &&
                            terms[i].scale != common.scale;
        terms[i] = translate_as(translator, terms[i], common.sort);
    }
    return common;
}

static enum sort sort_for_comparing(enum sort a, enum sort b)
{
    if (!a || !b || a == b || later_sort(a, b) >= SORT_JSON)
        return later_sort(a, b);
    if (is_number(a) != is_number(b))
        return SORT_FLOAT;
    if (a == SORT_TEXT || b == SORT_TEXT) {
        enum sort other = a == SORT_TEXT ? b : a;
        return other == SORT_DATE ? SORT_DATETIME : other;
    }
    return later_sort(a, b);
}

/* Then the column holds the very same text, whatever its collation. */
static bool are_labels(const struct term *terms, size_t count)
{
    for (size_t i = 1; is_enum(terms[0]) && i < count; i++) {
        if (!terms[i].literal ||
            constant_find_label(terms[0].type, terms[i].literal, strlen(terms[i].literal)) < 0)
            return false;
    }
    return is_enum(terms[0]);
}

static void compare_as_text(struct translator *translator, struct term *terms, size_t count,
                            bool orders)
{
    struct term common = merge_traits(terms, count);
    if (common.ignores_case)
        translate_caveat(translator, "comparisons of text ignore letter case, but not accents");
    for (size_t i = 0; i < count; i++) {
        const char *sql = terms[i].sql;
        size_t len = terms[i].literal ? strlen(terms[i].literal) : 0;
        if (common.pads && (!terms[i].literal || (len && terms[i].literal[len - 1] == ' ')))
            sql = translate_term(translator, SORT_TEXT, "rtrim(%s)", sql).sql;
        if (common.ignores_case)
            sql = translate_term(translator, SORT_TEXT, "lower(%s)", sql).sql;
        if (orders && !common.ignores_case)
            sql = translate_term(translator, SORT_TEXT, "(%s COLLATE \"C\")", sql).sql;
        terms[i] = (struct term){sql, SORT_TEXT};
    }
    translator->unsure |= orders;
}

void translate_for_comparing(struct translator *translator, struct term *terms, size_t count,
                             bool orders)
{
    enum sort sort = SORT_NULL;
    for (size_t i = 0; i < count; i++)
        sort = sort_for_comparing(sort, terms[i].sort);
    if (orders && count == 1 && is_enum(terms[0])) {
        terms[0] = label_number(translator, terms[0]);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        struct term term =
            terms[i].unrounded ? translate_as_result(translator, terms[i]) : terms[i];
        if (sort == SORT_JSON && term.sort != SORT_JSON && term.sort != SORT_NULL)
            term = translate_term(translator, sort, "to_jsonb(%s%s)", term.sql,
                                  term.sort == SORT_TEXT ? "::text" : "");
        /* PostgreSQL compares any two numbers, and can use an index if they are left alone. */
        else if (term.sort < SORT_INTEGER || term.sort > SORT_FLOAT || !is_number(sort))
            term = translate_as(translator, term, sort);
        terms[i] = term;
    }
    translator->mutable |= sort == SORT_JSON;
    if (sort == SORT_TEXT && (orders || !are_labels(terms, count)))
        compare_as_text(translator, terms, count, orders);
}

static struct term cast_to_integer(struct translator *translator, struct term term, bool is_signed)
{
    bool truncates = term.sort == SORT_TEXT && !is_enum(term);
    term = translate_as_number(translator, term);
    translator->unsure |= term.sort != SORT_INTEGER;
    if (truncates)
        term = translate_term(translator, SORT_FLOAT, "trunc(%s)", term.sql);
    if (is_signed)
        return plain_cast(translator, (struct term){term.sql}, SORT_INTEGER);
    return translate_term(translator, SORT_DECIMAL,
                          "mod(round(%s::numeric) + 18446744073709551616, 18446744073709551616)",
                          term.sql);
}

static struct term cast_to_text(struct translator *translator, struct term term,
                                const struct node *node)
{
    if (node->qualifier && strncmp(node->qualifier, "UTF8", 4) != 0)
        translate_caveat(translator, "text keeps the characters that a cast would make '?'");
    term = translate_as(translator, term, SORT_TEXT);
    if (node->length)
        term = translate_term(translator, SORT_TEXT, "left(%s, %u)", term.sql, node->length);
    return (struct term){term.sql, SORT_TEXT, .ignores_case = true, .literal = term.literal};
}

struct term translate_cast(struct translator *translator, const struct node *node)
{
    static const struct {
        const char *name;
        enum sort sort;
    } types[] = {
        {"SIGNED", SORT_INTEGER}, {"UNSIGNED", SORT_INTEGER}, {"INTEGER", SORT_INTEGER},
        {"INT", SORT_INTEGER},    {"DECIMAL", SORT_DECIMAL},  {"DOUBLE", SORT_FLOAT},
        {"REAL", SORT_FLOAT},     {"DATE", SORT_DATE},        {"DATETIME", SORT_DATETIME},
        {"TIME", SORT_DURATION},  {"CHAR", SORT_TEXT},        {"NCHAR", SORT_TEXT},
        {"BINARY", SORT_BYTES},   {"JSON", SORT_JSON},
    };
    enum sort sort = SORT_NULL;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        sort = strcmp(types[i].name, node->text) == 0 ? types[i].sort : sort;
    if (!sort || (sort == SORT_BYTES && node->length))
        return translate_fail(translator, "CAST AS %s has no translation", node->text);
    struct term term = translate_node(translator, node->args.items[0]);
    if (sort == SORT_INTEGER)
        return cast_to_integer(translator, term, node->text[0] != 'U');
    if (sort == SORT_DECIMAL) {
        translator->unsure = true; /* MySQL clips what has too many digits. */
        return rounded(translator, translate_as_number(translator, term), node->scale);
    }
    if (sort == SORT_TEXT)
        return cast_to_text(translator, term, node);
    term = translate_as(translator, term, sort);
    if (sort == SORT_DATETIME || sort == SORT_DURATION) {
        translator->unsure |= term.scale > node->length; /* MariaDB does not round. */
        term = translate_term(translator, sort, "%s::%s(%u)", term.sql, sort_names[sort],
                              node->length);
        term.scale = node->length;
    }
    return term;
}
