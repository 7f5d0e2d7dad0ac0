/*
 * Runs the value conversions for the end-to-end tests. Each line of input is a request and its
 * arguments, and gets one line of fields in reply. Arguments and fields are "x" and then hex, or
 * "-" for NULL, with spaces between.
 *
 *     to_utf8 | from_utf8  CHARSET TEXT        result, "1" if exact
 *     charset              NAME                name, max_bytes
 *     collation            ID FLAVOUR          name, character set
 *     default              CHARSET FLAVOUR VERSION     collation
 *     uuid | inet4 | inet6 BYTES               text
 *     decimal              BYTES PRECISION SCALE       size, text, scaled value if narrow
 *     json_query           COLUMN VERSION      SQL
 *     json_decode          VERSION BINARY      text, edits, SQL, calls; or just the error
 *     json_partial         VERSION OLD DIFFS   the same
 *     json_text            VERSION TEXT TYPES  the same
 */
#include "base/escape.h"
#include "model/json.h"
#include "model/type.h"
#include "mysql/value/address.h"
#include "mysql/value/collation.h"
#include "mysql/value/decimal.h"
#include "mysql/value/json.h"

#include <stdio.h>

enum {
    MAX_ARGUMENTS = 3
};

struct argument {
    union {
        const char *text; /* Followed by a NUL. */
        const uint8_t *bytes;
    };
    size_t len;
};

static struct arena arena;
static struct json_scratch scratch;
static struct buf work;

static unsigned hex_value(char digit)
{
    return digit <= '9' ? (unsigned)(digit - '0') : (unsigned)(digit - 'a' + 10);
}

static struct argument read_argument(const char *word)
{
    if (!word || word[0] != 'x')
        return (struct argument){0};
    size_t len = strlen(word) / 2;
    char *text = arena_zalloc(&arena, len + 1);
    for (size_t i = 0; i < len; i++)
        text[i] = (char)(hex_value(word[2 * i + 1]) << 4 | hex_value(word[2 * i + 2]));
    return (struct argument){.text = text, .len = len};
}

static unsigned number(struct argument argument)
{
    return (unsigned)strtoul(argument.text, NULL, 10);
}

static void reply(const void *bytes, size_t len)
{
    char *hex = arena_alloc(&arena, 2 * len + 1);
    *escape_hex(hex, bytes, len) = '\0';
    printf("x%s ", hex);
}

static void reply_text(const char *text)
{
    if (text)
        reply(text, strlen(text));
    else
        fputs("- ", stdout);
}

static void reply_work(void)
{
    reply(work.data, work.len);
    work.len = 0;
}

static void answer_decimal(const struct argument *args)
{
    unsigned precision = number(args[1]), scale = number(args[2]);
    buf_u64(&work, decimal_size(precision, scale));
    reply_work();
    char text[DECIMAL_MAX_LEN];
    const char *end = decimal_put(text, args[0].bytes, precision, scale);
    reply(text, end ? (size_t)(end - text) : 0);
    int64_t scaled;
    if (precision <= DECIMAL_NARROW_DIGITS &&
        decimal_read_narrow(args[0].bytes, precision, scale, &scaled))
        buf_i64(&work, scaled);
    reply_work();
}

static void answer_json(const char *request, const struct argument *args)
{
    struct cell cell;
    struct error err;
    bool ok;
    scratch.whole_doubles_bare = number(args[0]) < 80004;
    if (strcmp(request, "json_decode") == 0)
        ok = json_decode(&scratch, args[1].bytes, args[1].len, &arena, &cell, &err);
    else if (strcmp(request, "json_partial") == 0)
        ok = json_decode_partial(&scratch, args[1].bytes, args[1].len, args[2].bytes, args[2].len,
                                 &arena, &cell, &err);
    else
        ok = json_from_text(&scratch, args[1].text, args[1].len, args[2].text, args[2].len, &arena,
                            &cell, &err);
    if (!ok) {
        reply_text(err.message);
        return;
    }
    reply(cell.bytes, cell.len);
    struct cursor edits = json_edits(&cell);
    reply(edits.at, cursor_left(&edits));
    json_put_sql(&cell, "`document`", &work);
    reply_work();
    json_put_diff_calls(&cell, "document", &work);
    reply_work();
}

static void answer_address(char *(*put)(char *, const uint8_t *), const uint8_t *bytes)
{
    buf_end(&work, put(buf_reserve(&work, ADDRESS_MAX_LEN), bytes));
    reply_work();
}

static void answer(const char *request, const struct argument *args)
{
    if (strcmp(request, "to_utf8") == 0 || strcmp(request, "from_utf8") == 0) {
        bool exact = (request[0] == 't' ? charset_to_utf8 : charset_from_utf8)(
            charset_find(args[0].text), args[1].bytes, args[1].len, &work);
        reply_work();
        reply_text(exact ? "1" : "0");
    } else if (strcmp(request, "charset") == 0) {
        const struct charset *charset = charset_find(args[0].text);
        reply_text(charset ? charset->name : NULL);
        buf_u64(&work, charset ? charset->max_bytes : 1);
        reply_work();
    } else if (strcmp(request, "collation") == 0) {
        const char *name = collation_name(number(args[0]), strcmp(args[1].text, "mariadb") == 0);
        const struct charset *charset = name ? collation_charset(name) : NULL;
        reply_text(name);
        reply_text(charset ? charset->name : NULL);
    } else if (strcmp(request, "default") == 0) {
        bool mariadb = strcmp(args[1].text, "mariadb") == 0;
        reply_text(collation_default(charset_find(args[0].text), mariadb, number(args[2])));
    } else if (strcmp(request, "uuid") == 0) {
        answer_address(address_put_uuid, args[0].bytes);
    } else if (strcmp(request, "inet4") == 0) {
        answer_address(address_put_inet4, args[0].bytes);
    } else if (strcmp(request, "inet6") == 0) {
        answer_address(address_put_inet6, args[0].bytes);
    } else if (strcmp(request, "decimal") == 0) {
        answer_decimal(args);
    } else if (strcmp(request, "json_query") == 0) {
        json_put_type_query(args[0].text, number(args[1]), &work);
        reply_work();
    } else {
        answer_json(request, args);
    }
}

int main(void)
{
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, stdin) > 0; arena_reset(&arena)) {
        const char *request = strtok(line, " \n");
        struct argument args[MAX_ARGUMENTS];
        for (size_t i = 0; i < MAX_ARGUMENTS; i++)
            args[i] = read_argument(strtok(NULL, " \n"));
        answer(request, args);
        putchar('\n');
    }
    free(line);
    return 0;
}
