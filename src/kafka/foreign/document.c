/*
 * A JSON column, printed again as MySQL would. Debezium writes a double out in full, which MySQL's
 * own parser may round to another; the cell that is made here tells a target which one is meant.
 */
#include "kafka/foreign/foreign.h"

#include "base/escape.h"
#include "base/number.h"
#include "mysql/value/json.h"

#include <float.h>

static void put_string(struct buf *out, const char *text, size_t len)
{
    buf_char(out, '"');
    buf_end(out, escape_json(buf_reserve(out, 6 * len + ESCAPE_SLACK), text, len));
    buf_char(out, '"');
}

static bool is_in_full(const struct json_node *number, double value)
{
    char *exact = mem_printf("%.*f", DBL_MANT_DIG - DBL_MIN_EXP, value);
    bool is_exact = strncmp(exact, number->text, number->len) == 0 &&
                    !exact[number->len + strspn(exact + number->len, ".0")];
    free(exact);
    return is_exact;
}

/* Integers stay, and so do decimals that no double has all the digits of. */
static bool is_double(const struct json_node *number, double value)
{
    const char *first = number->text + strcspn(number->text, "123456789");
    const char *end = number->text + number->len;
    if (strpbrk(number->text, "eE"))
        return true;
    if (number_parse_i64(number->text, number->len, &(int64_t){0}) ||
        number_parse_u64(number->text, number->len, &(uint64_t){0}))
        return false;
    while (end > first && (end[-1] == '0' || end[-1] == '.'))
        end--;
    return end - first - (memchr(first, '.', (size_t)(end - first)) != NULL) <= DBL_DECIMAL_DIG ||
           is_in_full(number, value);
}

static void put_number(struct buf *out, const struct json_node *number)
{
    double value;
    char text[NUMBER_MAX_LEN];
    if (!number_parse_double(number->text, number->len, &value) || !is_double(number, value)) {
        buf_add(out, number->text, number->len);
        return;
    }
    for (const char *at = text, *end = number_put_scientific(text, value); at < end; at++)
        buf_add(out, at, *at != '+');
}

static void put_node(struct buf *out, const struct json_node *node)
{
    bool is_object = node->kind == JSON_NODE_OBJECT;
    if (node->kind == JSON_NODE_STRING) {
        put_string(out, node->text, node->len);
    } else if (node->kind == JSON_NODE_NUMBER) {
        put_number(out, node);
    } else if (!is_object && node->kind != JSON_NODE_ARRAY) {
        buf_str(out, node->text ? node->text : "null");
    } else {
        buf_char(out, is_object ? '{' : '[');
        for (const struct json_node *child = node->first; child; child = child->next) {
            buf_str(out, child == node->first ? "" : ", ");
            if (is_object) {
                put_string(out, child->name, child->name_len);
                buf_str(out, ": ");
            }
            put_node(out, child);
        }
        buf_char(out, is_object ? '}' : ']');
    }
}

bool foreign_read_document(const struct json_node *node, struct arena *arena, struct cell *cell)
{
    struct json_scratch scratch = {0};
    struct buf text = {0};
    struct error unread;
    const struct json_node *root = json_read(&scratch.arena, node->text, node->len, &unread);
    if (root)
        put_node(&text, root);
    bool ok = root && json_from_text(&scratch, text.data, text.len, NULL, 0, arena, cell, &unread);
    buf_free(&text);
    json_scratch_free(&scratch);
    return ok;
}
