/* The server parses the text, and JSON_REPLACE then puts right each scalar that has a retype. */
#include "mysql/value/json_sql_value.h"

#include "base/number.h"
#include "mysql/value/decimal.h"
#include "mysql/value/json_writer.h"

#include <stdio.h>

enum {
    TYPE_NAME_SIZE = 16,
    MAX_BINARY_LEN = 255,
    MAX_TIME_HOURS = 838,
};

static void put_escaped(struct buf *out, const char *text, size_t len)
{
    buf_end(out, escape_sql(buf_reserve(out, 2 * len + ESCAPE_SLACK), text, len));
}

static void put_quoted(struct buf *out, const char *prefix, const char *text, size_t len)
{
    buf_str(out, prefix);
    buf_char(out, '\'');
    put_escaped(out, text, len);
    buf_char(out, '\'');
}

void json_put_literal(struct buf *out, const char *text, size_t len)
{
    put_quoted(out, "_utf8mb4", text, len);
}

/*
 * On its way into a document, a TIME of h hours becomes one of h / 32 * 24 + h % 32 hours, until
 * MySQL 9. The expression finds out whether the server does that, and if so allows for it.
 */
static void put_time(struct buf *out, const struct json_edit *retype)
{
    const char *text = retype->value, *colon = memchr(text, ':', retype->value_len);
    bool negative = colon && text[0] == '-';
    uint64_t hours;
    if (!colon || !number_parse_u64(text + negative, (size_t)(colon - text) - negative, &hours) ||
        hours < 32) {
        put_quoted(out, "TIME", text, retype->value_len);
        return;
    }
    buf_str(out, "IF(JSON_UNQUOTE(CAST(TIME'32:00:00' AS JSON)) LIKE '32%', ");
    put_quoted(out, "CAST(TIME", text, retype->value_len);
    buf_str(out, " AS JSON), CAST(");
    uint64_t to_give = hours + (hours - 8) / 24 * 8;
    if (to_give <= MAX_TIME_HOURS) {
        buf_printf(out, "TIME'%s%u", negative ? "-" : "", (unsigned)to_give);
        put_escaped(out, colon, retype->value_len - (size_t)(colon - text));
        buf_char(out, '\'');
    } else {
        put_quoted(out, "JSON_QUOTE(_utf8mb4", text, retype->value_len);
        buf_char(out, ')');
    }
    buf_str(out, " AS JSON))");
}

static void put_binary(struct buf *out, struct cursor bytes)
{
    size_t len = cursor_left(&bytes);
    buf_str(out, "_binary X'");
    buf_end(out, escape_hex(buf_reserve(out, 2 * len), bytes.at, len));
    buf_char(out, '\'');
}

/* Any type but VARBINARY gives the string that the value is printed as. */
static void put_opaque(struct buf *out, const struct json_edit *retype)
{
    struct cursor bytes = cursor_over(retype->value, retype->value_len);
    uint8_t type = cursor_u8(&bytes);
    if (type == OPAQUE_VARBINARY) {
        put_binary(out, bytes);
        return;
    }
    struct buf text = {0};
    json_put_base64(&text, type, bytes.at, cursor_left(&bytes));
    put_quoted(out, "CAST(_utf8mb4", text.data, text.len);
    buf_str(out, " AS JSON)");
    buf_free(&text);
}

/* A literal is a decimal if it has a point, and a double if it has an exponent. */
static void put_number(struct buf *out, const struct json_edit *retype, const char *mark)
{
    buf_add(out, retype->value, retype->value_len);
    if (!memchr(retype->value, mark[0], retype->value_len))
        buf_str(out, mark);
}

/*
 * The server has nine groups of nine digits for a literal, and a zero before the point takes one.
 * But it negates a fraction that fills all nine into NULL, so that one keeps its zero, and is cut.
 */
static void put_decimal(struct buf *out, const struct json_edit *retype)
{
    const char *point = memchr(retype->value, '.', retype->value_len);
    size_t scale = point ? retype->value_len - (size_t)(point + 1 - retype->value) : 0;
    bool negative = point && retype->value[0] == '-';
    if (scale <= DECIMAL_MAX_DIGITS - 9 || (negative && scale == DECIMAL_MAX_DIGITS)) {
        put_number(out, retype, ".");
        return;
    }
    buf_str(out, negative ? "-" : "");
    buf_add(out, point, 1 + scale);
}

/* The scalar, as nearly as a literal can give it. */
static void put_scalar(struct buf *out, const struct json_edit *retype)
{
    switch (retype->scalar) {
    case JSON_DECIMAL:
        put_decimal(out, retype);
        break;
    case JSON_DOUBLE:
        put_number(out, retype, "e0");
        break;
    case JSON_PLAIN:
    case JSON_SIGNED:
        buf_add(out, retype->value, retype->value_len);
        break;
    case JSON_UNSIGNED:
        buf_printf(out, "CAST(%.*s AS UNSIGNED)", (int)retype->value_len, retype->value);
        break;
    case JSON_DATE:
        put_quoted(out, "DATE", retype->value, retype->value_len);
        break;
    case JSON_DATETIME:
    case JSON_TIMESTAMP:
        put_quoted(out, "TIMESTAMP", retype->value, retype->value_len); /* It is a DATETIME. */
        break;
    case JSON_TIME:
        put_time(out, retype);
        break;
    case JSON_OPAQUE:
        put_opaque(out, retype);
        break;
    }
}

/* Names the type of column that the scalar must come from, if no literal has its type. */
static bool column_type_of(const struct json_edit *retype, char name[TYPE_NAME_SIZE])
{
    static const char *const blob_names[] = {"TINYBLOB", "MEDIUMBLOB", "LONGBLOB", "BLOB"};
    struct cursor bytes = cursor_over(retype->value, retype->value_len);
    uint8_t type = retype->scalar == JSON_OPAQUE ? cursor_u8(&bytes) : 0;
    size_t len = cursor_left(&bytes);
    if (retype->scalar == JSON_TIMESTAMP)
        snprintf(name, TYPE_NAME_SIZE, "TIMESTAMP(6)");
    else if (type == OPAQUE_BIT && len >= 1 && len <= 8)
        snprintf(name, TYPE_NAME_SIZE, "BIT(%zu)", 8 * len);
    else if (type == OPAQUE_BINARY && len <= MAX_BINARY_LEN)
        snprintf(name, TYPE_NAME_SIZE, "BINARY(%zu)", len);
    else if (type >= OPAQUE_TINYBLOB && type <= OPAQUE_BLOB)
        snprintf(name, TYPE_NAME_SIZE, "%s", blob_names[type - OPAQUE_TINYBLOB]);
    else
        return false;
    return true;
}

/* Passes the scalar through a column of JSON_TABLE. MySQL 5.7 skips that part as a comment. */
static void put_through_column(struct buf *out, const struct json_edit *retype, const char *type)
{
    struct cursor bytes = cursor_over(retype->value, retype->value_len);
    buf_str(out, "COALESCE(/*!80004 (SELECT CAST(v AS JSON) FROM JSON_TABLE(JSON_ARRAY(");
    if (retype->scalar == JSON_TIMESTAMP)
        put_scalar(out, retype);
    else if (cursor_u8(&bytes) == OPAQUE_BIT)
        buf_u64(out, cursor_be(&bytes, cursor_left(&bytes)));
    else
        put_binary(out, bytes);
    buf_printf(out, "), _utf8mb4'$[0]' COLUMNS (v %s PATH _utf8mb4'$')) AS t), */ CAST(", type);
    put_scalar(out, retype);
    buf_str(out, " AS JSON))");
}

static bool next_retype(struct cursor *edits, struct json_edit *retype)
{
    struct cursor after = *edits;
    if (!json_edit_next(&after, retype) || retype->op != JSON_RETYPE)
        return false;
    *edits = after;
    return true;
}

void json_put_value(struct buf *out, const char *text, size_t len, struct cursor *edits,
                    size_t root_len, size_t *tables)
{
    struct json_edit retype;
    if (!next_retype(edits, &retype)) {
        json_put_literal(out, text, len);
        return;
    }
    buf_str(out, "JSON_REPLACE(");
    json_put_literal(out, text, len);
    do {
        buf_str(out, ", _utf8mb4'$");
        put_escaped(out, retype.path + root_len, retype.path_len - root_len);
        buf_str(out, "', ");
        char type[TYPE_NAME_SIZE];
        if (*tables < JSON_SQL_MAX_TABLES && column_type_of(&retype, type)) {
            put_through_column(out, &retype, type);
            ++*tables;
        } else {
            put_scalar(out, &retype);
        }
    } while (next_retype(edits, &retype));
    buf_char(out, ')');
}
