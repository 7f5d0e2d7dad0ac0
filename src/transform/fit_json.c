/* A JSON document in the one form that a parsed type, such as PostgreSQL's jsonb, prints. */
#include "base/escape.h"
#include "base/number.h"
#include "base/utf8.h"
#include "transform/fit.h"

#include <ctype.h>

enum {
    DEEPEST = 256,
    LARGEST_EXPONENT = 10000,
};

struct parse {
    const struct fit *fit;
    const char *at, *end;
    unsigned depth, losses;
};

struct member {
    struct buf key, value;
};

static bool put_any(struct parse *parse, struct buf *out);

bool fit_json_may_change(const char *text, size_t len)
{
    bool may = false;
    for (size_t i = 1; i < len; i++) {
        char last = text[i - 1], next = text[i];
        may |= ((next == 'e') & (last >= '0') & (last <= '9')) | ((last == '\\') & (next == 'u')) |
               ((last == '-') & (next == '0'));
    }
    return may;
}

static bool accept(struct parse *parse, const char *any_of)
{
    bool found = parse->at < parse->end && *parse->at && strchr(any_of, *parse->at);
    parse->at += found;
    return found;
}

static bool accept_token(struct parse *parse, const char *any_of)
{
    while (accept(parse, " \t\r\n"))
        continue;
    return accept(parse, any_of);
}

static bool read_unit(struct parse *parse, uint32_t *unit)
{
    char digits[5] = "";
    for (size_t i = 0; i < 4; i++) {
        if (!accept(parse, "0123456789abcdefABCDEF"))
            return false;
        digits[i] = parse->at[-1];
    }
    *unit = (uint32_t)strtoul(digits, NULL, 16);
    return true;
}

/* After \u. */
static bool read_escaped(struct parse *parse, struct buf *out)
{
    uint32_t point, low;
    if (!read_unit(parse, &point))
        return false;
    struct parse ahead = *parse;
    if (point >> 10 == 0x36 && accept(&ahead, "\\") && accept(&ahead, "u") &&
        read_unit(&ahead, &low) && low >> 10 == 0x37) {
        point = 0x10000 + ((point & 0x3ff) << 10 | (low & 0x3ff));
        parse->at = ahead.at;
    } else if (point >> 11 == 0x1b) {
        point = '?';
        parse->losses |= 1 << LOSS_ENCODING;
    }
    if (point)
        buf_end(out, utf8_put(buf_reserve(out, 4), point));
    else
        parse->losses |= fit_put_without_nul(parse->fit, "", 1, out);
    return true;
}

/* After the opening quote. */
static bool read_string(struct parse *parse, struct buf *out)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    while (!accept(parse, "\"")) {
        if (parse->at == parse->end || (uint8_t)*parse->at < ' ')
            return false;
        if (!accept(parse, "\\"))
            buf_char(out, *parse->at++);
        else if (accept(parse, letters))
            buf_char(out, meanings[strchr(letters, parse->at[-1]) - letters]);
        else if (!accept(parse, "u") || !read_escaped(parse, out))
            return false;
    }
    return true;
}

static void put_string(struct buf *out, struct buf *text)
{
    buf_char(out, '"');
    buf_end(out,
            escape_json(buf_reserve(out, text->len * 6 + ESCAPE_SLACK), buf_text(text), text->len));
    buf_char(out, '"');
}

static long take_digits(struct parse *parse, struct buf *digits)
{
    long count = 0;
    for (; accept(parse, "0123456789"); count++)
        buf_char(digits, parse->at[-1]);
    return count;
}

static void put_plain_number(struct buf *out, bool negative, struct buf *digits, long point)
{
    long zeros = (long)strspn(buf_text(digits), "0"), count = (long)digits->len;
    buf_str(out, negative && zeros < count ? "-" : "");
    buf_str(out, point <= zeros || zeros == count ? "0" : "");
    for (long i = zeros; zeros < count && i < point; i++)
        buf_char(out, (char)(i < count ? digits->data[i] : '0'));
    buf_str(out, point < count ? "." : "");
    for (long i = point; i < count; i++)
        buf_char(out, (char)(i < 0 ? '0' : digits->data[i]));
}

static bool put_number(struct parse *parse, struct buf *out)
{
    struct buf digits = {0}, power = {0};
    bool negative = accept(parse, "-");
    long point = take_digits(parse, &digits);
    bool ok = (point == 1 || (point && *digits.data != '0')) &&
              (!accept(parse, ".") || take_digits(parse, &digits));
    if (ok && accept(parse, "eE")) {
        bool down = accept(parse, "+-") && parse->at[-1] == '-';
        uint64_t exponent = 0;
        ok = take_digits(parse, &power) && number_parse_u64(power.data, power.len, &exponent) &&
             exponent <= LARGEST_EXPONENT;
        point += !ok ? 0 : down ? -(long)exponent : (long)exponent;
    }
    if (ok)
        put_plain_number(out, negative, &digits, point);
    buf_free(&digits);
    buf_free(&power);
    return ok;
}

static int compare_members(const void *left, const void *right)
{
    const struct buf *a = left, *b = right;
    return a->len != b->len ? (a->len < b->len ? -1 : 1)
           : a->len         ? memcmp(a->data, b->data, a->len)
                            : 0;
}

/* A key that comes twice would lose one of its values, so it counts as invalid. */
static bool put_object(struct parse *parse, struct buf *out)
{
    struct member *members = NULL;
    size_t count = 0;
    bool ok = true;
    while (ok && !accept_token(parse, "}")) {
        struct member *member = ARRAY_PUSH(members, count);
        ok = (count == 1 || accept_token(parse, ",")) && accept_token(parse, "\"") &&
             read_string(parse, &member->key) && accept_token(parse, ":") &&
             put_any(parse, &member->value);
    }
    if (count)
        qsort(members, count, sizeof *members, compare_members);
    buf_char(out, '{');
    for (size_t i = 0; i < count; i++) {
        ok = ok && (i + 1 == count || compare_members(&members[i], &members[i + 1]) != 0);
        buf_str(out, i ? ", " : "");
        put_string(out, &members[i].key);
        buf_str(out, ": ");
        buf_add(out, buf_text(&members[i].value), members[i].value.len);
        buf_free(&members[i].key);
        buf_free(&members[i].value);
    }
    buf_char(out, '}');
    free(members);
    return ok;
}

static bool put_array(struct parse *parse, struct buf *out)
{
    buf_char(out, '[');
    for (bool first = true; !accept_token(parse, "]"); first = false) {
        buf_str(out, first ? "" : ", ");
        if ((!first && !accept_token(parse, ",")) || !put_any(parse, out))
            return false;
    }
    buf_char(out, ']');
    return true;
}

static bool put_any(struct parse *parse, struct buf *out)
{
    if (accept_token(parse, "{[")) {
        bool ok = ++parse->depth <= DEEPEST &&
                  (parse->at[-1] == '{' ? put_object : put_array)(parse, out);
        parse->depth--;
        return ok;
    }
    if (accept(parse, "\"")) {
        struct buf text = {0};
        bool ok = read_string(parse, &text);
        put_string(out, &text);
        buf_free(&text);
        return ok;
    }
    static const char *const words[] = {"true", "false", "null"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        size_t len = strlen(words[i]);
        if (len <= (size_t)(parse->end - parse->at) && memcmp(parse->at, words[i], len) == 0) {
            buf_str(out, words[i]);
            parse->at += len;
            return true;
        }
    }
    return put_number(parse, out);
}

unsigned fit_put_json(const struct fit *fit, const char *text, size_t len, struct buf *out)
{
    struct parse parse = {fit, text, text + len};
    bool ok = put_any(&parse, out) && !accept_token(&parse, "") && parse.at == parse.end;
    return ok ? parse.losses : 1 << LOSS_INVALID;
}
