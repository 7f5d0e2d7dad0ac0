/* The server parses the text, and JSON_REPLACE then puts right each scalar that has a retype. */
#include "mysql/value/json_sql_value.h"

#include "base/number.h"
#include "mysql/value/json_writer.h"

enum {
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
 * Some types are had only from a column, so the value is passed through one of JSON_TABLE. The
 * caller appends the value after the first of these, and after the second what to use in its place
 * on 5.7, or if the column cannot hold it, and a closing bracket.
 */
static void begin_through_column(struct buf *out)
{
    buf_str(out, "COALESCE(/*!80004 (SELECT CAST(v AS JSON) FROM JSON_TABLE(JSON_ARRAY(");
}

static void end_through_column(struct buf *out, const char *column_type, size_t column_len)
{
    buf_printf(out, "), '$[0]' COLUMNS (v %s", column_type);
    if (column_len != SIZE_MAX)
        buf_printf(out, "(%zu)", column_len);
    buf_str(out, " PATH '$')) AS t), */ ");
}

static void put_timestamp(struct buf *out, const struct json_edit *retype)
{
    begin_through_column(out);
    put_quoted(out, "TIMESTAMP", retype->value, retype->value_len);
    end_through_column(out, "TIMESTAMP", 6);
    put_quoted(out, "CAST(TIMESTAMP", retype->value, retype->value_len);
    buf_str(out, " AS JSON))");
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

static void put_binary(struct buf *out, const uint8_t *bytes, size_t len)
{
    buf_str(out, "_binary X'");
    buf_end(out, escape_hex(buf_reserve(out, 2 * len), bytes, len));
    buf_char(out, '\'');
}

/* The string that an opaque value is printed as. */
static void put_opaque_as_string(struct buf *out, uint8_t type, const uint8_t *bytes, size_t len)
{
    struct buf text = {0};
    json_put_base64(&text, type, bytes, len);
    put_quoted(out, "CAST(_utf8mb4", text.data, text.len);
    buf_str(out, " AS JSON)");
    buf_free(&text);
}

static void put_opaque(struct buf *out, const struct json_edit *retype)
{
    static const char *const blob_types[] = {"TINYBLOB", "MEDIUMBLOB", "LONGBLOB", "BLOB"};
    struct cursor value = cursor_over(retype->value, retype->value_len);
    uint8_t type = cursor_u8(&value);
    const uint8_t *bytes = value.at;
    size_t len = cursor_left(&value);

    if (type == OPAQUE_VARBINARY) {
        put_binary(out, bytes, len);
        return;
    }
    if (type == OPAQUE_BIT && len >= 1 && len <= 8) {
        begin_through_column(out);
        buf_u64(out, cursor_be(&value, len));
        end_through_column(out, "BIT", 8 * len);
    } else if (type == OPAQUE_BINARY && len <= MAX_BINARY_LEN) {
        begin_through_column(out);
        put_binary(out, bytes, len);
        end_through_column(out, "BINARY", len);
    } else if (type >= OPAQUE_TINYBLOB && type <= OPAQUE_BLOB) {
        begin_through_column(out);
        put_binary(out, bytes, len);
        end_through_column(out, blob_types[type - OPAQUE_TINYBLOB], SIZE_MAX);
    } else {
        buf_char(out, '(');
    }
    put_opaque_as_string(out, type, bytes, len);
    buf_char(out, ')');
}

/* A literal is a decimal if it has a point, and a double if it has an exponent. */
static void put_number(struct buf *out, const struct json_edit *retype, const char *mark)
{
    buf_add(out, retype->value, retype->value_len);
    if (!memchr(retype->value, mark[0], retype->value_len))
        buf_str(out, mark);
}

static void put_scalar(struct buf *out, const struct json_edit *retype)
{
    switch (retype->scalar) {
    case JSON_DECIMAL:
        put_number(out, retype, ".");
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
        put_quoted(out, "TIMESTAMP", retype->value, retype->value_len);
        break;
    case JSON_TIMESTAMP:
        put_timestamp(out, retype);
        break;
    case JSON_TIME:
        put_time(out, retype);
        break;
    case JSON_OPAQUE:
        put_opaque(out, retype);
        break;
    }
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
                    size_t root_len)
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
        put_scalar(out, &retype);
    } while (next_retype(edits, &retype));
    buf_char(out, ')');
}
