/* LIKE, and the functions of text. */
#include "transform/condition/term.h"

#include "base/utf8.h"

#include <zlib.h>

void term_fail_on_character(struct condition *self, const struct term *term)
{
    term_fail(self, "a text has a character whose place in %s is not known", term->collation);
    error_advise(&self->failure, "compare with COLLATE utf8mb4_bin");
}

static bool like(const struct term *term, struct condition *self, union datum *out)
{
    union datum text, pattern;
    if (!term_value(term->args[0], self, &text) || !term_value(term->args[1], self, &pattern))
        return false;
    bool unknown = false;
    term_give_integer(out, collator_like(&term->collator, text.text, pattern.text,
                                         (uint32_t)term->code, &unknown));
    if (unknown)
        term_fail_on_character(self, term);
    return true;
}

static void build_like(struct condition *self, struct term *term)
{
    const struct term *escape = term->count > 2 ? term->args[2] : NULL;
    if (escape && escape->is_constant && escape->sort == SORT_TEXT &&
        escape->constant.text.len == 1)
        term->code = (uint8_t)*escape->constant.text.bytes;
    else if (escape)
        term_fail(self, "ESCAPE needs one ASCII character in quotes");
    term_join_texts(self, term, term->args, 2);
    term_find_collator(self, term);
    term->evaluate = like;
}

/* The offset after that many characters, or the end; and in `*count` how many there were. */
static size_t skip(const struct term *term, struct text text, uint64_t *count)
{
    const uint8_t *start = (const uint8_t *)text.bytes, *at = start;
    uint64_t passed = 0;
    for (; passed < *count && at < start + text.len; passed++) {
        if (term->collation)
            utf8_next(&at, start + text.len);
        else
            at++;
    }
    *count = passed;
    return (size_t)(at - start);
}

static uint64_t count_characters(const struct term *term, struct text text)
{
    uint64_t count = UINT64_MAX;
    skip(term, text, &count);
    return count;
}

enum measure {
    MEASURE_CHARACTERS,
    MEASURE_BYTES,
    MEASURE_CRC,
};

static bool measure(const struct term *term, struct condition *self, union datum *out)
{
    if (!term_value(term->args[0], self, out))
        return false;
    struct text text = out->text;
    return term_give_integer(
        out, term->code == MEASURE_CRC     ? crc32_z(0, (const uint8_t *)text.bytes, text.len)
             : term->code == MEASURE_BYTES ? text.len
                                           : count_characters(*term->args, text));
}

static void build_measure(struct condition *self, struct term *term)
{
    term->args[0] =
        (term->code == MEASURE_CHARACTERS ? term_as_text : term_as_bytes)(self, term->args[0]);
    term->evaluate = measure;
}

static void prepare_text(struct condition *self, struct term *term, size_t count,
                         evaluator evaluate)
{
    term_join_texts(self, term, term->args, count);
    for (size_t i = count; i < term->count; i++)
        term->args[i] = term_as_integer(self, term->args[i]);
    term->sort = SORT_TEXT;
    term->evaluate = evaluate;
}

static bool change_case(const struct term *term, struct condition *self, union datum *out)
{
    if (!term_value(term->args[0], self, out))
        return false;
    self->scratch.len = 0;
    collator_change_case(&term->collator, out->text, term->code, &self->scratch);
    return term_give_scratch(self, out);
}

static void build_case(struct condition *self, struct term *term)
{
    prepare_text(self, term, 1, change_case);
    term_find_collator(self, term);
}

static bool concatenate(const struct term *term, struct condition *self, union datum *out)
{
    struct text *pieces = arena_alloc(&self->values, term->count * sizeof *pieces);
    for (size_t i = 0; i < term->count; i++) {
        if (!term_value(term->args[i], self, out))
            return false;
        pieces[i] = out->text;
    }
    self->scratch.len = 0;
    for (size_t i = 0; i < term->count; i++)
        buf_add(&self->scratch, pieces[i].bytes, pieces[i].len);
    return term_give_scratch(self, out);
}

static void build_concatenation(struct condition *self, struct term *term)
{
    prepare_text(self, term, term->count, concatenate);
}

enum side {
    SIDE_LEFT = 1,
    SIDE_RIGHT = 2,
};

static bool cut(const struct term *term, struct condition *self, union datum *out)
{
    union datum first, second = {.exact = {INT64_MAX}};
    if (!term_value(term->args[0], self, out) || !term_value(term->args[1], self, &first) ||
        (term->count > 2 && !term_value(term->args[2], self, &second)))
        return false;
    struct text *text = &out->text;
    __int128 total = count_characters(term, *text), number = first.exact.units;
    __int128 length = term->code ? number : second.exact.units, start = 0;
    if (term->code == SIDE_RIGHT)
        start = number > 0 && number < total ? total - number : 0;
    else if (!term->code)
        start = number > 0 ? number - 1 : total + number;
    if (start < 0 || start > total || length < 0)
        start = length = 0;
    size_t from = skip(term, *text, &(uint64_t){(uint64_t)start});
    *text = (struct text){text->bytes + from, text->len - from};
    text->len = skip(term, *text, &(uint64_t){(uint64_t)(length < total ? length : total)});
    return true;
}

static void build_cut(struct condition *self, struct term *term)
{
    prepare_text(self, term, 1, cut);
}

static bool trim(const struct term *term, struct condition *self, union datum *out)
{
    if (!term_value(term->args[0], self, out))
        return false;
    struct text *text = &out->text;
    while (term->code & SIDE_LEFT && text->len && *text->bytes == ' ')
        *text = (struct text){text->bytes + 1, text->len - 1};
    while (term->code & SIDE_RIGHT && text->len && text->bytes[text->len - 1] == ' ')
        text->len--;
    return true;
}

static void build_trim(struct condition *self, struct term *term)
{
    prepare_text(self, term, 1, trim);
}

const struct function text_functions[] = {
    {"LIKE", 2, 3, build_like, '\\'},
    {"CHAR_LENGTH|CHARACTER_LENGTH", 1, 1, build_measure, MEASURE_CHARACTERS},
    {"LENGTH|OCTET_LENGTH", 1, 1, build_measure, MEASURE_BYTES},
    {"CRC32", 1, 1, build_measure, MEASURE_CRC},
    {"LOWER|LCASE", 1, 1, build_case, false},
    {"UPPER|UCASE", 1, 1, build_case, true},
    {"CONCAT", 1, SIZE_MAX, build_concatenation},
    {"LEFT", 2, 2, build_cut, SIDE_LEFT},
    {"RIGHT", 2, 2, build_cut, SIDE_RIGHT},
    {"SUBSTRING|SUBSTR|MID", 2, 3, build_cut},
    {"TRIM BOTH", 1, 1, build_trim, SIDE_LEFT | SIDE_RIGHT},
    {"LTRIM|TRIM LEADING", 1, 1, build_trim, SIDE_LEFT},
    {"RTRIM|TRIM TRAILING", 1, 1, build_trim, SIDE_RIGHT},
    {NULL},
};
