#include "postgres/ddl/constant.h"

#include "base/number.h"
#include "model/name.h"
#include "postgres/ddl/spelling.h"

#include <math.h>

static const char digits[] = "0123456789";

bool constant_is_number(const char *text)
{
    double value;
    return strspn(text, "0123456789+-.eE") == strlen(text) &&
           number_parse_double(text, strlen(text), &value);
}

bool constant_parse_date(const char *text, size_t len, struct datetime *at)
{
    static const unsigned days[] = {0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    if (!len || datetime_parse(text, len, at) != len || !datetime_is_in_range(*at))
        return false;
    bool leaps = at->month == 2 && at->year % 4 == 0 && (at->year % 100 || at->year % 400 == 0);
    return at->year && at->day && at->day <= days[at->month] + leaps;
}

int constant_find_label(const struct type *type, const char *text, size_t len)
{
    for (size_t i = 0; i < type->label_count; i++) {
        if (type->labels[i].len == len && memcmp(type->labels[i].text, text, len) == 0)
            return (int)i;
    }
    return -1;
}

const char *constant_labels(const struct type *type, struct arena *arena)
{
    struct buf list = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < type->label_count; i++) {
        ok = spelling_is_text(type->labels[i].text, type->labels[i].len);
        buf_printf(&list, "%s, ", spelling_string(type->labels[i].text, arena));
    }
    const char *text = ok ? name_join(buf_text(&list), "''", arena) : NULL;
    buf_free(&list);
    return text;
}

/* Whether it is [-]digits[.digits], with no more than `scale` fraction digits that count. */
static bool is_plain_number(const char *text, unsigned scale)
{
    text += *text == '-';
    size_t whole = strspn(text, digits);
    if (text[whole] != '.')
        return whole && !text[whole];
    text += whole + 1;
    size_t len = strspn(text, digits), counted = len;
    while (counted && text[counted - 1] == '0')
        counted--;
    return whole + len && !text[len] && counted <= scale;
}

static bool put_float(const struct type *type, const char *text, struct buf *out)
{
    double value;
    if (!number_parse_double(text, strlen(text), &value) || (value == 0 && signbit(value)))
        return false;
    if (type->length) { /* The server rounds by this very sum. */
        double power = pow(10, type->scale);
        if (floor(value) + rint((value - floor(value)) * power) / power != value)
            return false;
    }
    char *at = buf_reserve(out, NUMBER_MAX_LEN);
    buf_end(out, type->kind == TYPE_FLOAT ? number_put_float(at, (float)value)
                                          : number_put_double(at, value));
    return true;
}

static bool put_number(const struct type *type, const char *text, struct buf *out)
{
    if (type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE)
        return constant_is_number(text) && put_float(type, text, out);
    buf_add(out, text, type->scale ? strlen(text) : strcspn(text, "."));
    return out->len && is_plain_number(text, type->scale) &&
           (type->kind != TYPE_YEAR || out->len == 4);
}

static bool put_bits(const struct node *node, struct buf *out)
{
    uint64_t value = 0;
    if (node->kind == NODE_NUMBER && !number_parse_u64(node->text, node->len, &value))
        return false;
    for (size_t i = 0; node->kind != NODE_NUMBER && i < node->len; i++)
        value = value << 8 | (uint8_t)node->text[i];
    buf_u64(out, value);
    return true;
}

static bool put_time(const struct type *type, const struct node *node, struct buf *out)
{
    struct datetime at;
    int64_t us;
    int64_t unit = (int64_t)number_powers_of_ten[6 - size_min(type->scale, 6)];
    char *end = buf_reserve(out, DATETIME_MAX_LEN);
    if (type->kind == TYPE_TIME) {
        if (!datetime_parse_duration(node->text, node->len, &us) || us % unit)
            return false;
        buf_end(out, datetime_put_duration(end, us, type->scale));
        return true;
    }
    if (!constant_parse_date(node->text, node->len, &at) || at.micro % unit)
        return false;
    buf_end(out, type->kind == TYPE_DATE ? datetime_put_date(end, at)
                                         : datetime_put(end, at, ' ', type->scale));
    buf_str(out, type->kind == TYPE_TIMESTAMP ? "+00" : "");
    return type->kind != TYPE_DATE || !at.micro;
}

static bool put_members(const struct type *type, const struct node *node, struct buf *out)
{
    uint64_t members = 0;
    for (const char *at = node->text; at < node->text + node->len; at++) {
        size_t len = strcspn(at, ",");
        int label = constant_find_label(type, at, len);
        if (label < 0 || label > 63 || !len)
            return false;
        members |= 1ULL << label;
        at += len;
    }
    for (size_t i = 0; i < size_min(type->label_count, 64); i++) {
        if (members >> i & 1) {
            buf_str(out, out->len ? "," : "");
            buf_add(out, type->labels[i].text, type->labels[i].len);
        }
    }
    return true;
}

static bool put_string(const struct type *type, const struct node *node, struct buf *out)
{
    const struct charset *written = node->qualifier ? charset_find(node->qualifier) : NULL;
    bool is_bytes = node->kind == NODE_BYTES || (node->qualifier && !written);
    if (node->kind == NODE_NUMBER &&
        (strspn(node->text, digits) != node->len || (node->len > 1 && node->text[0] == '0')))
        return false;
    if (type->kind == TYPE_TEXT && is_bytes && type->charset) {
        if (!charset_to_utf8(type->charset, node->text, node->len, out))
            return false;
    } else {
        buf_add(out, node->text, node->len);
    }
    for (size_t i = 0; written && !written->is_utf8 && i < node->len; i++) {
        if (node->text[i] & 0x80 || written->min_bytes > 1)
            return false;
    }
    while (type->form == FORM_FIXED && type->kind == TYPE_TEXT && out->len &&
           out->data[out->len - 1] == ' ')
        out->len--;
    while (type->form == FORM_FIXED && type->kind == TYPE_BINARY && out->len < type->length)
        buf_char(out, '\0');
    return true;
}

/* Appends the value's text, or its bytes. */
static bool put_stored(const struct type *type, const struct node *node, struct buf *out)
{
    if (node_is_call(node, "NEGATE") && node->args.count == 1 &&
        node->args.items[0]->kind == NODE_NUMBER && type->kind <= TYPE_DOUBLE) {
        char *text = mem_printf("-%s", node->args.items[0]->text);
        bool ok = put_number(type, text, out);
        free(text);
        return ok;
    }
    if (node->kind != NODE_NUMBER && node->kind != NODE_STRING && node->kind != NODE_BYTES)
        return false;
    if (type->kind == TYPE_BIT)
        return put_bits(node, out);
    if (type->kind == TYPE_TEXT || type->kind == TYPE_BINARY)
        return put_string(type, node, out);
    if (type->kind <= TYPE_YEAR)
        return node->kind != NODE_BYTES && put_number(type, node->text, out);
    if (node->kind != NODE_STRING)
        return false;
    if (type->kind <= TYPE_TIME)
        return put_time(type, node, out);
    if (type->kind == TYPE_SET)
        return put_members(type, node, out);
    buf_add(out, node->text, node->len);
    return type->kind >= TYPE_UUID ||
           (type->kind == TYPE_ENUM && constant_find_label(type, node->text, node->len) >= 0);
}

static const char *literal(const struct target_column *column, const char *text, size_t len,
                           struct arena *arena)
{
    uint64_t number = 0;
    bool is_whole = number_parse_u64(text, len, &number);
    if (column->holder == HOLDER_BYTES)
        return spelling_bytes(text, len, arena);
    if (column->holder == HOLDER_BOOLEAN)
        return !is_whole || number > 1 ? NULL : number ? "true" : "false";
    if (column->holder == HOLDER_BITS) {
        if (!is_whole || column->length > 64)
            return NULL;
        char bits[65] = {0};
        for (uint32_t i = 0; i < column->length; i++)
            bits[i] = (char)('0' + (number >> (column->length - 1 - i) & 1));
        return arena_printf(arena, "B'%s'", bits);
    }
    if (!spelling_is_text(text, len))
        return NULL;
    if (column->holder == HOLDER_INTEGER || column->holder == HOLDER_DECIMAL)
        return constant_is_number(text) ? arena_strdup(arena, text) : NULL;
    return spelling_string(text, arena);
}

const char *constant_for(const struct type *type, const struct target_column *column,
                         const struct node *node, struct arena *arena)
{
    struct buf value = {0};
    const char *sql =
        put_stored(type, node, &value) ? literal(column, buf_text(&value), value.len, arena) : NULL;
    buf_free(&value);
    return sql;
}

const char *constant_implicit(const struct type *type, const struct target_column *column,
                              struct arena *arena)
{
    struct node node = {NODE_STRING, ""};
    if (type->kind == TYPE_YEAR)
        return literal(column, "0", 1, arena);
    if (type->kind <= TYPE_BIT)
        node = (struct node){NODE_NUMBER, "0", 1};
    else if (type->kind == TYPE_TIME)
        node = (struct node){NODE_STRING, "00:00:00", 8};
    else if (type->kind == TYPE_ENUM && type->label_count)
        node = (struct node){NODE_STRING, type->labels[0].text, type->labels[0].len};
    else if (type->kind != TYPE_TEXT && type->kind != TYPE_BINARY && type->kind != TYPE_SET)
        return NULL;
    return constant_for(type, column, &node, arena);
}
