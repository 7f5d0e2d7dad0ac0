/* The functions that need no more than their arguments put into a template. */
#include "postgres/ddl/translate.h"

enum trait {
    SURE = 1 << 0,    /* It gives the source's result to the last bit. */
    MUTABLE = 1 << 1, /* It depends on the clock or on a setting. */
    FOLDS = 1 << 2,   /* It compares text: ~1 and ~2 are $1 and $2 as the source compares them. */
};

/*
 * A letter of `takes` converts an argument: b to a truth value, i to an integer, n to any number,
 * u to 64 bits, f to a float, t to text, y to bytes, d to a date and time, z to an instant, c to a
 * time and j to JSON; a leaves it alone, as do those in `suits`. A final + repeats the last letter.
 * In `sql`, $1 is the first argument, @1 its bytes, $* all of them between commas, and $| all of
 * them joined as text. With no `gives`, the result is like the first argument.
 */
static const struct function {
    const char *names; /* Each between spaces. */
    const char *takes;
    enum sort gives;
    unsigned traits;
    const char *sql;
} functions[] = {
    {" NOT ", "b", SORT_BOOLEAN, SURE, "(NOT $1)"},
    {" IS_NULL ISNULL ", "a", SORT_BOOLEAN, SURE, "($1 IS NULL)"},
    {" IS_TRUE ", "b", SORT_BOOLEAN, SURE, "($1 IS TRUE)"},
    {" IS_FALSE ", "b", SORT_BOOLEAN, SURE, "($1 IS FALSE)"},
    {" EXISTS ", "a", SORT_BOOLEAN, 0, "(EXISTS $1)"},
    {" ANY_VALUE ", "a", SORT_NULL, 0, "$1"},
    {" & ", "uu", SORT_DECIMAL, 0, "mod(($1 & $2) + 18446744073709551616, 18446744073709551616)"},
    {" | ", "uu", SORT_DECIMAL, 0, "mod(($1 | $2) + 18446744073709551616, 18446744073709551616)"},
    {" ^ ", "uu", SORT_DECIMAL, 0, "mod(($1 # $2) + 18446744073709551616, 18446744073709551616)"},

    {" ABS ", "n", SORT_NULL, 0, "abs($1)"},
    {" SIGN ", "n", SORT_INTEGER, SURE, "sign($1)::integer"},
    {" CEIL CEILING ", "n", SORT_DECIMAL, SURE, "ceil($1::numeric)"},
    {" FLOOR ", "n", SORT_DECIMAL, SURE, "floor($1::numeric)"},
    {" POW POWER ", "ff", SORT_FLOAT, 0, "power($1, $2)"},
    {" SQRT ", "f", SORT_FLOAT, 0, "CASE WHEN $1 >= 0 THEN sqrt($1) END"},
    {" EXP ", "f", SORT_FLOAT, 0, "exp($1)"},
    {" LN LOG ", "f", SORT_FLOAT, 0, "CASE WHEN $1 > 0 THEN ln($1) END"},
    {" LOG10 ", "f", SORT_FLOAT, 0, "CASE WHEN $1 > 0 THEN log($1) END"},
    {" SIN ", "f", SORT_FLOAT, 0, "sin($1)"},
    {" COS ", "f", SORT_FLOAT, 0, "cos($1)"},
    {" TAN ", "f", SORT_FLOAT, 0, "tan($1)"},
    {" RADIANS ", "f", SORT_FLOAT, 0, "radians($1)"},
    {" DEGREES ", "f", SORT_FLOAT, 0, "degrees($1)"},
    {" PI ", "", SORT_FLOAT, 0, "pi()"},
    {" RAND ", "", SORT_FLOAT, MUTABLE, "random()"},

    {" CONCAT ", "t+", SORT_TEXT, SURE, "($|)"},
    {" CONCAT_WS ", "tt+", SORT_TEXT, MUTABLE, "concat_ws($*)"},
    {" LOWER LCASE ", "t", SORT_TEXT, 0, "lower($1)"},
    {" UPPER UCASE ", "t", SORT_TEXT, 0, "upper($1)"},
    {" LENGTH OCTET_LENGTH ", "l", SORT_INTEGER, 0, "octet_length($1)"},
    {" CHAR_LENGTH CHARACTER_LENGTH ", "l", SORT_INTEGER, SURE, "length($1)"},
    {" TRIM_BOTH ", "t", SORT_TEXT, SURE, "btrim($1)"},
    {" TRIM_LEADING LTRIM ", "t", SORT_TEXT, SURE, "ltrim($1)"},
    {" TRIM_TRAILING RTRIM ", "t", SORT_TEXT, SURE, "rtrim($1)"},
    {" TRIM_BOTH ", "t1", SORT_TEXT, SURE, "btrim($1, $2)"},
    {" TRIM_LEADING ", "t1", SORT_TEXT, SURE, "ltrim($1, $2)"},
    {" TRIM_TRAILING ", "t1", SORT_TEXT, SURE, "rtrim($1, $2)"},
    {" LEFT ", "tp", SORT_TEXT, SURE, "left($1, $2)"},
    {" RIGHT ", "tp", SORT_TEXT, SURE, "right($1, $2)"},
    {" LEFT ", "ti", SORT_TEXT, SURE, "substr($1, 1, ($2 + abs($2)) / 2)"},
    {" RIGHT ", "ti", SORT_TEXT, SURE, "right($1, ($2 + abs($2)) / 2)"},
    {" SUBSTRING SUBSTR MID ", "tp", SORT_TEXT, SURE, "substr($1, $2)"},
    {" SUBSTRING SUBSTR MID ", "tpp", SORT_TEXT, SURE, "substr($1, $2, $3)"},
    {" SUBSTRING SUBSTR MID ", "ti", SORT_TEXT, SURE,
     "substr($1, CASE WHEN $2 = 0 OR $2 < -length($1) THEN length($1) + 1 "
     "WHEN $2 < 0 THEN length($1) + 1 + $2 ELSE $2 END)"},
    {" SUBSTRING SUBSTR MID ", "tii", SORT_TEXT, SURE,
     "substr($1, CASE WHEN $2 = 0 OR $2 < -length($1) THEN length($1) + 1 "
     "WHEN $2 < 0 THEN length($1) + 1 + $2 ELSE $2 END, ($3 + abs($3)) / 2)"},
    {" SUBSTRING_INDEX ", "tti", SORT_TEXT, MUTABLE,
     "array_to_string(CASE WHEN $3 >= 0 THEN (string_to_array($1, $2))[1:$3] ELSE "
     "(string_to_array($1, $2))[cardinality(string_to_array($1, $2)) + $3 + 1:] END, $2)"},
    {" REPLACE ", "ttt", SORT_TEXT, SURE, "replace($1, $2, $3)"},
    {" REVERSE ", "t", SORT_TEXT, SURE, "reverse($1)"},
    {" REPEAT ", "ti", SORT_TEXT, 0, "repeat($1, $2)"},
    {" SPACE ", "i", SORT_TEXT, 0, "repeat(' ', $1)"},
    {" LPAD ", "tit", SORT_TEXT, 0, "CASE WHEN $2 >= 0 THEN lpad($1, $2, $3) END"},
    {" RPAD ", "tit", SORT_TEXT, 0, "CASE WHEN $2 >= 0 THEN rpad($1, $2, $3) END"},
    {" LOCATE ", "tt", SORT_INTEGER, FOLDS, "strpos(~2, ~1)"},
    {" INSTR ", "tt", SORT_INTEGER, FOLDS, "strpos(~1, ~2)"},
    {" FIND_IN_SET ", "tt", SORT_INTEGER, FOLDS,
     "coalesce(array_position(string_to_array(~2, ','), ~1::text), 0 * length($1 || $2))"},
    {" MD5 ", "l", SORT_TEXT, 0, "md5($1)"},
    {" HEX ", "l", SORT_TEXT, MUTABLE, "upper(encode(@1, 'hex'))"},
    {" UNHEX ", "t", SORT_BYTES, 0, "decode($1, 'hex')"},
    {" UUID ", "", SORT_TEXT, MUTABLE, "gen_random_uuid()::text"},
    {" UUID_TO_BIN ", "t", SORT_BYTES, 0, "uuid_send($1::uuid)"},
    {" BIN_TO_UUID ", "y", SORT_TEXT, 0, "encode($1, 'hex')::uuid::text"},

    {" NOW CURRENT_TIMESTAMP LOCALTIME LOCALTIMESTAMP SYSDATE ", "", SORT_INSTANT, MUTABLE,
     "CURRENT_TIMESTAMP(0)"},
    {" NOW CURRENT_TIMESTAMP LOCALTIME LOCALTIMESTAMP SYSDATE ", "p", SORT_INSTANT, MUTABLE,
     "CURRENT_TIMESTAMP($1)"},
    {" UTC_TIMESTAMP ", "", SORT_DATETIME, MUTABLE, "(CURRENT_TIMESTAMP(0) AT TIME ZONE 'UTC')"},
    {" CURDATE CURRENT_DATE ", "", SORT_DATE, MUTABLE, "CURRENT_DATE"},
    {" UTC_DATE ", "", SORT_DATE, MUTABLE, "(CURRENT_TIMESTAMP AT TIME ZONE 'UTC')::date"},
    {" CURTIME CURRENT_TIME ", "", SORT_DURATION, MUTABLE, "LOCALTIME(0)::interval"},
    {" UNIX_TIMESTAMP ", "", SORT_INTEGER, MUTABLE, "floor(extract(epoch FROM now()))::bigint"},
    {" UNIX_TIMESTAMP ", "z", SORT_DECIMAL, MUTABLE, "trim_scale(extract(epoch FROM $1)::numeric)"},
    {" FROM_UNIXTIME ", "f", SORT_INSTANT, MUTABLE, "CASE WHEN $1 >= 0 THEN to_timestamp($1) END"},
    {" DATE ", "d", SORT_DATE, SURE, "$1::date"},
    {" YEAR ", "d", SORT_INTEGER, SURE, "extract(year FROM $1)::integer"},
    {" QUARTER ", "d", SORT_INTEGER, SURE, "extract(quarter FROM $1)::integer"},
    {" MONTH ", "d", SORT_INTEGER, SURE, "extract(month FROM $1)::integer"},
    {" YEAR_MONTH ", "d", SORT_INTEGER, SURE,
     "(extract(year FROM $1) * 100 + extract(month FROM $1))::integer"},
    {" DAY DAYOFMONTH ", "d", SORT_INTEGER, SURE, "extract(day FROM $1)::integer"},
    {" DAYOFYEAR ", "d", SORT_INTEGER, SURE, "extract(doy FROM $1)::integer"},
    {" DAYOFWEEK ", "d", SORT_INTEGER, SURE, "(extract(dow FROM $1)::integer + 1)"},
    {" WEEKDAY ", "d", SORT_INTEGER, SURE, "(extract(isodow FROM $1)::integer - 1)"},
    {" WEEKOFYEAR ", "d", SORT_INTEGER, SURE, "extract(week FROM $1)::integer"},
    {" HOUR ", "c", SORT_INTEGER, 0, "abs(extract(hour FROM $1)::integer)"},
    {" MINUTE ", "c", SORT_INTEGER, 0, "abs(extract(minute FROM $1)::integer)"},
    {" SECOND ", "c", SORT_INTEGER, 0, "trunc(abs(extract(second FROM $1)))::integer"},
    {" TIME_TO_SEC ", "c", SORT_DECIMAL, 0, "trim_scale(extract(epoch FROM $1)::numeric)"},
    {" MONTHNAME ", "d", SORT_TEXT, MUTABLE, "to_char($1, 'FMMonth')"},
    {" DAYNAME ", "d", SORT_TEXT, MUTABLE, "to_char($1, 'FMDay')"},
    {" LAST_DAY ", "d", SORT_DATE, 0,
     "(date_trunc('month', $1) + interval '1 month - 1 day')::date"},
    {" TO_DAYS ", "d", SORT_INTEGER, SURE, "($1::date - date '0001-01-01' + 366)"},
    {" DATEDIFF ", "dd", SORT_INTEGER, SURE, "($1::date - $2::date)"},
    {" TIMESTAMPDIFF_SECOND ", "dd", SORT_DECIMAL, 0,
     "div(extract(epoch FROM $2 - $1)::numeric, 1)"},
    {" TIMESTAMPDIFF_MINUTE ", "dd", SORT_DECIMAL, 0,
     "div(extract(epoch FROM $2 - $1)::numeric, 60)"},
    {" TIMESTAMPDIFF_HOUR ", "dd", SORT_DECIMAL, 0,
     "div(extract(epoch FROM $2 - $1)::numeric, 3600)"},
    {" TIMESTAMPDIFF_DAY ", "dd", SORT_INTEGER, 0, "extract(day FROM $2 - $1)::integer"},
    {" TIMESTAMPDIFF_WEEK ", "dd", SORT_INTEGER, 0, "(extract(day FROM $2 - $1)::integer / 7)"},
    {" TIMESTAMPDIFF_MONTH ", "dd", SORT_INTEGER, 0,
     "(extract(year FROM age($2, $1)) * 12 + extract(month FROM age($2, $1)))::integer"},
    {" TIMESTAMPDIFF_YEAR ", "dd", SORT_INTEGER, 0, "extract(year FROM age($2, $1))::integer"},

    /* A JSON null is the text "null". */
    {" JSON_UNQUOTE ", "J", SORT_TEXT, 0, "coalesce($1 #>> '{}', $1::text)"},
    {" JSON_VALID ", "J", SORT_BOOLEAN, SURE, "nullif($1 IS NOT NULL, false)"},
    {" JSON_OBJECT ", "", SORT_JSON, 0, "'{}'::jsonb"},
    {" JSON_OBJECT ", "ta+", SORT_JSON, MUTABLE, "jsonb_build_object($*)"},
    {" JSON_ARRAY ", "", SORT_JSON, 0, "'[]'::jsonb"},
    {" JSON_ARRAY ", "a+", SORT_JSON, MUTABLE, "jsonb_build_array($*)"},
    {" JSON_LENGTH ", "j", SORT_INTEGER, 0,
     "CASE jsonb_typeof($1) WHEN 'array' THEN jsonb_array_length($1) WHEN 'object' THEN "
     "jsonb_array_length(jsonb_path_query_array($1, 'strict $.*')) "
     "ELSE sign(length($1::text))::integer END"},
};

/* Some letters take only a certain kind of argument, and so choose between rows. */
static bool suits(char letter, struct term term)
{
    switch (letter) {
    case '1': /* One character, written out. */
        return term.sort == SORT_TEXT && term.literal && strlen(term.literal) == 1;
    case 'p': /* A small whole number above zero, written out. */
        return term.sort == SORT_INTEGER && term.literal && strlen(term.literal) < 9 &&
               term.literal[0] != '0';
    case 'l': /* Text or bytes. */
        return term.sort == SORT_TEXT || term.sort == SORT_BYTES;
    case 'J':
        return term.sort == SORT_JSON;
    default:
        return true;
    }
}

static struct term converted(struct translator *translator, char letter, struct term term)
{
    static const char letters[] = "bftydzcj";
    static const enum sort sorts[] = {SORT_BOOLEAN,  SORT_FLOAT,   SORT_TEXT,     SORT_BYTES,
                                      SORT_DATETIME, SORT_INSTANT, SORT_DURATION, SORT_JSON};
    const char *found = strchr(letters, letter);
    if (found)
        return translate_as(translator, term, sorts[found - letters]);
    if (letter == 'n')
        return translate_as_number(translator, term);
    if (letter == 'l' && term.type && term.type->charset && !term.type->charset->is_utf8)
        translate_caveat(translator, "the bytes of text are those of UTF-8");
    if (letter != 'i' && letter != 'u')
        return term;
    term = translate_as_number(translator, term);
    if (term.sort == SORT_INTEGER && term.literal)
        return term;
    translator->unsure |= term.sort != SORT_INTEGER;
    if (letter == 'u' && term.sort != SORT_INTEGER) /* Its low 64 bits. */
        return translate_term(translator, SORT_INTEGER,
                              "(mod(round(%s::numeric) + 9223372036854775808, 18446744073709551616)"
                              " - 9223372036854775808)::bigint",
                              term.sql);
    return translate_term(translator, SORT_INTEGER, "%s::%s", term.sql,
                          letter == 'i' ? "integer" : "bigint");
}

static char letter_for(const struct function *function, size_t at)
{
    size_t count = strcspn(function->takes, "+");
    return function->takes[size_min(at, count - 1)];
}

static bool fits(const struct function *function, const struct term *args, size_t count)
{
    size_t fixed = strcspn(function->takes, "+");
    bool ok = function->takes[fixed] ? count >= fixed : count == fixed;
    for (size_t i = 0; ok && i < count; i++)
        ok = suits(letter_for(function, i), args[i]);
    return ok;
}

static struct term fill(struct translator *translator, const struct function *function,
                        const struct term *args, size_t count, bool folds)
{
    struct buf sql = {0};
    for (const char *at = function->sql; *at; at++) {
        if (*at == '$' && (at[1] == '*' || at[1] == '|')) {
            for (size_t i = 0; i < count; i++)
                buf_printf(&sql, "%s%s", !i ? "" : at[1] == '*' ? ", " : " || ", args[i].sql);
            at++;
        } else if (strchr("$~@", *at) && at[1] >= '1' && at[1] <= '9') {
            struct term arg = args[at[1] - '1'];
            arg = *at == '@' ? translate_as(translator, arg, SORT_BYTES) : arg;
            buf_printf(&sql, *at == '~' && folds ? "lower(%s)" : "%s", arg.sql);
            at++;
        } else {
            buf_char(&sql, *at);
        }
    }
    struct term term = translate_term(translator, function->gives, "%s", buf_text(&sql));
    buf_free(&sql);
    return term;
}

static struct term apply(struct translator *translator, const struct function *function,
                         struct term *args, size_t count)
{
    bool ignores_case = false, pads = false;
    for (size_t i = 0; i < count; i++) {
        ignores_case |= args[i].ignores_case;
        pads |= args[i].pads;
        args[i] = converted(translator, letter_for(function, i), args[i]);
    }
    translator->unsure |= !(function->traits & SURE);
    translator->mutable |= function->traits & MUTABLE;
    if (ignores_case && function->traits & FOLDS)
        translate_caveat(translator, "comparisons of text ignore letter case, but not accents");
    struct term term = fill(translator, function, args, count, ignores_case);
    if (!function->gives)
        term = (struct term){term.sql, args[0].sort, args[0].scale, args[0].unrounded};
    term.ignores_case = term.sort == SORT_TEXT && ignores_case;
    term.pads = term.sort == SORT_TEXT && pads;
    return term;
}

struct term translate_function(struct translator *translator, const struct node *node)
{
    char *name = arena_printf(translator->arena, " %s ", node->text);
    for (char *at = name + 1; at[0] && at[1]; at++)
        *at = (char)(*at == ' ' ? '_' : *at);
    struct term *args = NULL;
    for (const struct function *function = functions; function < functions + COUNT_OF(functions);
         function++) {
        if (!strstr(function->names, name))
            continue;
        args = args ? args : translate_arguments(translator, node);
        if (fits(function, args, node->args.count))
            return apply(translator, function, args, node->args.count);
    }
    return translate_fail(translator, "%s has no translation%s", node->text,
                          args ? " for these arguments" : "");
}
