#include "oracle/redo/term.h"

#include "oracle/value/stored.h"

#include <strings.h>

void reader_fail(struct redo_reader *reader)
{
    if (!reader->cur.failed)
        reader->failed_at = reader->cur.at;
    cursor_fail(&reader->cur);
}

static void refuse(struct redo_reader *reader, const char *problem)
{
    if (!reader->cur.failed)
        reader->problem = problem;
    reader_fail(reader);
}

/* Only a doubled quote is an escape. */
static inline struct term take_string(struct redo_reader *reader)
{
    struct cursor *cur = &reader->cur;
    struct term term = {TERM_TEXT, ""};
    reader_expect(reader, "'");
    const uint8_t *start = cur->at, *quote = start;
    size_t doubled = 0;
    while ((quote = memchr(quote, '\'', (size_t)(cur->end - quote))) && quote + 1 < cur->end &&
           quote[1] == '\'') {
        quote += 2;
        doubled++;
    }
    if (!quote) {
        reader_fail(reader);
        return term;
    }
    cur->at = quote + 1;
    term.text = (const char *)start;
    term.len = (size_t)(quote - start) - doubled;
    if (!doubled)
        return term;
    char *out = arena_alloc(reader->arena, term.len);
    term = (struct term){TERM_TEXT, out, term.len, true};
    for (const uint8_t *at = start; at < quote; at += 1 + (*at == '\''))
        *out++ = (char)*at;
    return term;
}

static struct term unescape(struct redo_reader *reader, struct term term)
{
    char *text = arena_alloc(reader->arena, term.len), *out = text;
    uint32_t high = 0;
    for (const char *at = term.text, *end = at + term.len; out && at < end;) {
        uint8_t unit[2];
        if (*at != '\\' || (end - at > 1 && at[1] == '\\')) {
            *out = *at;
            out = high ? NULL : out + 1;
            at += 1 + (*at == '\\');
        } else if (end - at > 4 && oracle_unhex((char *)unit, at + 1, 4)) {
            out = oracle_put_unit(out, (uint32_t)unit[0] << 8 | unit[1], &high);
            at += 5;
        } else {
            out = NULL;
        }
    }
    if (!out || high)
        refuse(reader, "a UNISTR is not UTF-16");
    return (struct term){TERM_TEXT, text, out ? (size_t)(out - text) : 0, true};
}

static struct term unhex(struct redo_reader *reader, struct term term)
{
    char *bytes = arena_alloc(reader->arena, term.len / 2);
    if (!oracle_unhex(bytes, term.text, term.len))
        refuse(reader, "a HEXTORAW is not hexadecimal");
    return (struct term){TERM_BYTES, bytes, term.len / 2, true};
}

/* Any other would swap fields, or leave out the century or the time of day. */
static bool is_our_mask(struct term mask)
{
    static const char ours[] = "YYYY-MM-DD HH24:MI:SS";
    size_t sign = mask.len && (*mask.text | 0x20) == 's';
    return mask.len >= sign + strlen(ours) &&
           (memcmp(mask.text + sign, ours, strlen(ours)) == 0 ||
            strncasecmp(mask.text + sign, ours, strlen(ours)) == 0);
}

static struct term take_argument(struct redo_reader *reader)
{
    reader_expect(reader, "(");
    struct term term = take_string(reader);
    if (reader_accept(reader, ",") && !is_our_mask(take_string(reader)))
        refuse(reader, "a time is in a format that loses part of it, so the session's NLS settings "
                       "were not in force");
    reader_expect(reader, ")");
    return term;
}

static struct term take_number(struct redo_reader *reader)
{
    struct cursor *cur = &reader->cur;
    const uint8_t *start = cur->at;
    while (cur->at < cur->end && *cur->at && strchr("0123456789+-.Ee", *cur->at))
        cur->at++;
    return (struct term){TERM_TEXT, (const char *)start, (size_t)(cur->at - start)};
}

static void skip_comment(struct redo_reader *reader)
{
    struct cursor *cur = &reader->cur;
    const uint8_t *end = memmem(cur->at, cursor_left(cur), "*/", 2);
    if (end)
        cur->at = end + 2;
    else
        reader_fail(reader);
}

static struct term take_single(struct redo_reader *reader)
{
    if (reader_accept(reader, "/*"))
        skip_comment(reader);
    uint8_t first = reader_peek(reader);
    if (first == '\'')
        return take_string(reader);
    if ((first >= '0' && first <= '9') || first == '-' || first == '+' || first == '.')
        return take_number(reader);
    if (reader_accept(reader, "null"))
        return (struct term){TERM_NULL};
    if (reader_accept(reader, "to_date") || reader_accept(reader, "to_timestamp") ||
        reader_accept(reader, "to_timestamp_tz") || reader_accept(reader, "to_timestamp_itz") ||
        reader_accept(reader, "to_yminterval") || reader_accept(reader, "to_dsinterval") ||
        reader_accept(reader, "chartorowid"))
        return take_argument(reader);
    if (reader_accept(reader, "hextoraw"))
        return unhex(reader, take_argument(reader));
    if (reader_accept(reader, "unistr"))
        return unescape(reader, take_argument(reader));
    if (reader_accept(reader, "timestamp"))
        return take_string(reader);
    if (reader_accept(reader, "empty_clob") || reader_accept(reader, "empty_blob")) {
        reader_expect(reader, "(");
        reader_expect(reader, ")");
        return (struct term){TERM_EMPTY_LOB, ""};
    }
    if (reader_accept(reader, "unsupported"))
        reader_accept(reader, "type");
    else if (!reader_accept(reader, "lm_empty_string") && !reader_accept(reader, "xmltype(:1)"))
        reader_fail(reader);
    return (struct term){TERM_UNKNOWN};
}

static struct term take_joined(struct redo_reader *reader)
{
    struct term term = take_single(reader);
    if (reader_peek(reader) != '|')
        return term;
    struct buf joined = {0};
    for (struct term next = term; !reader->cur.failed; next = take_single(reader)) {
        if (next.kind != term.kind || (next.kind != TERM_TEXT && next.kind != TERM_BYTES))
            reader_fail(reader);
        buf_add(&joined, next.text, next.len);
        if (!reader_accept(reader, "||"))
            break;
    }
    term = (struct term){term.kind, arena_copy(reader->arena, buf_text(&joined), joined.len),
                         joined.len, true};
    buf_free(&joined);
    return term;
}

/* Most values are a plain string that a comma, a bracket or a word follows. */
struct term reader_term(struct redo_reader *reader)
{
    struct cursor *cur = &reader->cur;
    if (reader_peek(reader) != '\'')
        return take_joined(reader);
    const uint8_t *start = cur->at + 1, *quote = memchr(start, '\'', (size_t)(cur->end - start));
    uint8_t next = quote && cur->end - quote > 2 ? quote[1 + (quote[1] == ' ')] : 0;
    if (next != ',' && next != ')' && !reader_is_word_byte(next))
        return take_joined(reader);
    cur->at = quote + 1;
    return (struct term){TERM_TEXT, (const char *)start, (size_t)(quote - start)};
}
