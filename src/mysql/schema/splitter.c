#include "mysql/schema/splitter.h"

#include "base/utf8.h"

#include <ctype.h>
#include <strings.h>

enum {
    CHUNK_BYTES = 64 * KIB,
    LOOKAHEAD_BYTES = 64,
    MOST_COMMENT_BYTES = 8 * KIB,
    MOST_STATEMENT_BYTES = 64 * MIB,
};

/* Gives the number of bytes used, which leaves out half a character at the end. */
static size_t add_utf16(struct splitter *splitter, const uint8_t *bytes, size_t len)
{
    size_t high = splitter->utf16 - 1, at = 0;
    for (; at + 2 <= len; at += 2) {
        uint32_t unit = (uint32_t)bytes[at + high] << 8 | bytes[at + 1 - high];
        if (unit >= 0xd800 && unit < 0xdc00) {
            if (at + 4 > len)
                break;
            at += 2;
            unit = 0x10000 +
                   ((unit & 0x3ff) << 10 | (bytes[at + high] & 3U) << 8 | bytes[at + 1 - high]);
        }
        buf_end(&splitter->text, utf8_put(buf_reserve(&splitter->text, UTF8_MAX_LEN), unit));
    }
    return at;
}

/* Afterwards there are LOOKAHEAD_BYTES to look at, or all that the file has, and then a NUL. */
static bool refill(struct splitter *splitter, struct error *err)
{
    struct buf *text = &splitter->text;
    while (!splitter->ended && text->len - splitter->at < LOOKAHEAD_BYTES) {
        struct cursor bytes;
        if (!input_peek(splitter->input, CHUNK_BYTES, &bytes, err))
            return false;
        memmove(text->data, text->data + splitter->at, text->len - splitter->at);
        text->len -= splitter->at;
        splitter->at = 0;
        size_t len = size_min(cursor_left(&bytes), CHUNK_BYTES);
        if (splitter->utf16)
            len = add_utf16(splitter, bytes.at, len);
        else
            buf_add(text, bytes.at, len);
        input_skip(splitter->input, len);
        splitter->ended = !len;
        buf_text(text);
    }
    return true;
}

bool splitter_open(struct splitter *splitter, const char *path, struct error *err)
{
    *splitter = (struct splitter){input_open(path, err), .delimiter = ";", .line = 1};
    struct cursor start;
    buf_text(&splitter->text);
    if (!splitter->input || !input_peek(splitter->input, 4, &start, err))
        return false;
    if (cursor_left(&start) < 4)
        return true;
    if (memcmp(start.at,
               "\xfe"
               "bin",
               4) == 0) {
        error_format(err, ERROR_USAGE, "%s is a binary log, not a dump", path);
        return error_hint(err, "mysqldump --no-data --routines --events writes one");
    }
    if (memcmp(start.at, "\xff\xfe", 2) == 0 || (start.at[0] && !start.at[1]))
        splitter->utf16 = 2;
    else if (memcmp(start.at, "\xfe\xff", 2) == 0 || (!start.at[0] && start.at[1]))
        splitter->utf16 = 1;
    return true;
}

void splitter_close(struct splitter *splitter)
{
    input_close(splitter->input);
    buf_free(&splitter->text);
    buf_free(&splitter->comments);
    buf_free(&splitter->statement);
}

static const char *here(const struct splitter *splitter)
{
    return splitter->text.data + splitter->at;
}

static bool is_at(const struct splitter *splitter, const char *text)
{
    return strncasecmp(here(splitter), text, strlen(text)) == 0;
}

static bool at_end(const struct splitter *splitter)
{
    return splitter->at == splitter->text.len;
}

static bool too_long(const struct splitter *splitter, struct error *err)
{
    return error_set(err, ERROR_UNSUPPORTED, "line %zu: a statement passes the limit of 64 MiB",
                     splitter->statement_line);
}

/* Moves on by `len` bytes, and adds them to `out` while that is shorter than `limit`. */
static bool pass(struct splitter *splitter, size_t len, struct buf *out, size_t limit,
                 struct error *err)
{
    for (; len && !at_end(splitter); len--, splitter->at++) {
        const char *at = here(splitter);
        splitter->line += *at == '\n' || (*at == '\r' && at[1] != '\n');
        if (out->len < limit)
            buf_char(out, *at);
    }
    return out->len < MOST_STATEMENT_BYTES ? refill(splitter, err) : too_long(splitter, err);
}

/* Moves on in the statement to the next of `stops`, which has the ends of lines; at least a byte.
 */
static bool pass_run(struct splitter *splitter, const char *stops, size_t limit, struct error *err)
{
    struct buf *out = &splitter->statement;
    size_t len = strcspn(here(splitter), stops);
    buf_add(out, here(splitter), out->len < limit ? size_min(len, limit - out->len) : 0);
    splitter->at += len;
    return pass(splitter, len == 0, out, limit, err);
}

static bool at_line_comment(const struct splitter *splitter)
{
    const char *at = here(splitter);
    return *at == '#' || (at[0] == '-' && at[1] == '-' && (unsigned char)at[2] <= ' ');
}

static bool at_comment(const struct splitter *splitter)
{
    return at_line_comment(splitter) ||
           (is_at(splitter, "/*") && !is_at(splitter, "/*!") && !is_at(splitter, "/*M!")) ||
           is_at(splitter, "/*!999999\\-") || is_at(splitter, "/*M!999999\\-");
}

static bool pass_line(struct splitter *splitter, struct buf *out, size_t limit, struct error *err)
{
    bool ok = true;
    while (ok && !at_end(splitter) && *here(splitter) != '\n' && *here(splitter) != '\r')
        ok = pass(splitter, 1, out, limit, err);
    if (out->len < limit)
        buf_char(out, '\n');
    return ok && pass(splitter, is_at(splitter, "\r\n") ? 2 : 1, out, 0, err);
}

static bool unclosed(size_t line, const char *what, struct error *err)
{
    error_format(err, ERROR_CORRUPT, "line %zu: a %s is never closed", line, what);
    return error_hint(err, "the file may have been cut short");
}

static bool pass_comment(struct splitter *splitter, struct buf *out, size_t limit,
                         struct error *err)
{
    if (at_line_comment(splitter))
        return pass_line(splitter, out, limit, err);
    size_t line = splitter->line;
    bool ok = pass(splitter, 2, out, limit, err);
    while (ok && !is_at(splitter, "*/"))
        ok = at_end(splitter) ? unclosed(line, "comment", err) : pass(splitter, 1, out, limit, err);
    return ok && pass(splitter, 2, out, limit, err);
}

static bool pass_quoted(struct splitter *splitter, size_t limit, struct error *err)
{
    char quote = *here(splitter);
    bool escapes = quote != '`' && !splitter->no_backslash_escapes;
    size_t line = splitter->line;
    bool ok = pass(splitter, 1, &splitter->statement, limit, err);
    const char stops[] = {quote, '\\', '\r', '\n', '\0'};
    while (ok && *here(splitter) != quote) {
        if (at_end(splitter))
            ok = unclosed(line, "quote", err);
        else if (escapes && *here(splitter) == '\\')
            ok = pass(splitter, 2, &splitter->statement, limit, err);
        else
            ok = pass_run(splitter, stops, limit, err);
    }
    return ok && pass(splitter, 1, &splitter->statement, limit, err);
}

static bool set_delimiter(struct splitter *splitter, struct error *err)
{
    const char *start = here(splitter) + strlen("DELIMITER");
    start += strspn(start, " \t");
    size_t len = strcspn(start, " \t\r\n");
    if (!len || len >= sizeof splitter->delimiter)
        return error_set(err, ERROR_CORRUPT, "line %zu: DELIMITER needs a short word",
                         splitter->line);
    memcpy(splitter->delimiter, start, len);
    splitter->delimiter[len] = '\0';
    return pass_line(splitter, &splitter->statement, 0, err);
}

/* Spaces, comments, empty statements and the client's own commands. */
static bool pass_gap(struct splitter *splitter, struct error *err)
{
    struct buf *none = &splitter->statement;
    for (bool ok = refill(splitter, err); ok;) {
        if (at_comment(splitter))
            ok = pass_comment(splitter, &splitter->comments, MOST_COMMENT_BYTES, err);
        else if (isspace((unsigned char)*here(splitter)) || *here(splitter) == '\032')
            ok = pass(splitter, 1, none, 0, err);
        else if (is_at(splitter, "\xef\xbb\xbf") || is_at(splitter, "\xc2\xa0"))
            ok = pass(splitter, is_at(splitter, "\xc2") ? 2 : 3, none, 0, err);
        else if (is_at(splitter, splitter->delimiter))
            ok = pass(splitter, strlen(splitter->delimiter), none, 0, err);
        else if (is_at(splitter, "DELIMITER ") || is_at(splitter, "DELIMITER\t"))
            ok = set_delimiter(splitter, err);
        else
            return true;
    }
    return false;
}

bool splitter_next(struct splitter *splitter, struct error *err)
{
    struct buf *out = &splitter->statement;
    out->len = 0;
    bool ok = pass_gap(splitter, err);
    splitter->statement_line = splitter->line;
    bool has_rows = is_at(splitter, "INSERT") || is_at(splitter, "REPLACE");
    size_t limit = has_rows ? LOOKAHEAD_BYTES : MOST_STATEMENT_BYTES;
    bool is_use = is_at(splitter, "USE "); /* The client ends it with its line. */
    const char stops[] = {*splitter->delimiter, '\'', '"', '`', '#', '-', '/', '\r', '\n', '\0'};
    while (ok && !at_end(splitter) && !(is_use && strchr("\r\n", *here(splitter)))) {
        if (strncmp(here(splitter), splitter->delimiter, strlen(splitter->delimiter)) == 0) {
            ok = pass(splitter, strlen(splitter->delimiter), out, 0, err);
            break;
        }
        if (at_comment(splitter))
            ok = pass_comment(splitter, out, limit, err);
        else if (*here(splitter) == '\'' || *here(splitter) == '"' || *here(splitter) == '`')
            ok = pass_quoted(splitter, limit, err);
        else
            ok = pass_run(splitter, stops, limit, err);
    }
    while (out->len && isspace((unsigned char)out->data[out->len - 1]))
        out->len--;
    return ok;
}
