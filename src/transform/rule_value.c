#include "transform/rule_value.h"

#include "base/number.h"
#include "model/batch.h"
#include "sql/lexer.h"
#include "transform/cell_text.h"
#include "transform/conceal.h"

#include <strings.h>

enum {
    MOST_SHOWN = 100,
    NAME_LENGTH = 128,
    SHORT_TEXT_LENGTH = 255,
    MOST_DECIMAL_DIGITS = 65,
    MOST_DECIMAL_SCALE = 30,
};

/* With no length, text of any length. */
static struct type text_type(size_t length)
{
    return (struct type){TYPE_TEXT,
                         length ? FORM_VARYING : FORM_LARGE,
                         length ? 0 : 4,
                         .length = (uint32_t)length,
                         .charset = charset_utf8mb4,
                         .collation = "utf8mb4_bin"};
}

static const char *after(const char *text, const char *start)
{
    return strncasecmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

bool rule_value_operations(struct rule *rule, struct error *err)
{
    static const char *const names[] = {
        [CHANGE_INSERT] = "INSERT", [CHANGE_UPDATE] = "UPDATE", [CHANGE_DELETE] = "DELETE"};
    struct lexer lexer = lexer_over(rule->value, strlen(rule->value), (struct lexer_rules){0});
    size_t kind;
    do {
        for (kind = 0; kind < COUNT_OF(names) && !lexer_accept(&lexer, names[kind]);)
            kind++;
        rule->operations |= 1U << kind;
    } while (kind < COUNT_OF(names) && lexer_accept(&lexer, ","));
    return (kind < COUNT_OF(names) && lexer.token.kind == TOKEN_END) ||
           error_set(err, ERROR_USAGE, "list those to keep, out of insert, update and delete");
}

/* `text` may be in SQL's quotes. */
static bool read_text(struct rule *rule, const char *text, size_t least, struct arena *arena,
                      struct error *err)
{
    size_t len = strlen(text);
    if (*text == '\'') {
        struct lexer lexer = lexer_over(text, len, (struct lexer_rules){0});
        if (lexer.token.kind != TOKEN_STRING || lexer.token.len != len)
            return error_set(err, ERROR_USAGE, "its quotes do not match");
        text = lexer_value(&lexer, arena, &len);
    }
    rule->type = text_type(len > SHORT_TEXT_LENGTH ? 0 : size_max(len, least));
    return cell_from_text(&rule->type, text, len, arena, &rule->constant) ||
           error_set(err, ERROR_USAGE, "the text is not UTF-8");
}

bool rule_value_mask(struct rule *rule, struct arena *arena, struct error *err)
{
    const char *how = rule->value, *first = after(how, "first:"), *last = after(how, "last:");
    const char *count = first ? first : last;
    uint64_t shown;
    if (!*how || *how == '\'')
        return read_text(rule, *how ? how : CONCEAL_STARS, 1, arena, err);
    if (strcasecmp(how, "null") == 0) {
        rule->constant.state = CELL_NULL;
        return true;
    }
    if (!count || !number_parse_u64(count, strlen(count), &shown) || shown > MOST_SHOWN) {
        error_format(err, ERROR_USAGE, "%s is not a mask", how);
        return error_hint(err, "write COLUMN for stars, or COLUMN=null, COLUMN=first:1, "
                               "COLUMN=last:4 or COLUMN='text'; --hash gives a keyed hash");
    }
    rule->filling = first ? FILLING_FIRST : FILLING_LAST;
    rule->shown = (unsigned)shown;
    rule->type = text_type(strlen(CONCEAL_STARS) + shown);
    return true;
}

void rule_value_hash(struct rule *rule)
{
    rule->filling = FILLING_HASH;
    rule->type = text_type(CONCEAL_HASH_LEN);
}

static bool read_metadata(struct rule *rule, const char *name, struct error *err)
{
    static const char *const names[] = {"db", "table", "op", "ts", "txn", "pos"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcasecmp(name, names[i]) != 0)
            continue;
        rule->filling = (enum filling)(FILLING_DB + i);
        rule->type = rule->filling == FILLING_TS
                         ? (struct type){TYPE_TIMESTAMP, .scale = 6}
                         : text_type(rule->filling > FILLING_TS ? 0 : NAME_LENGTH);
        return true;
    }
    return error_set(err, ERROR_USAGE, "after meta: comes db, table, op, ts, txn or pos");
}

static bool accept_number(struct lexer *lexer, uint64_t most, uint64_t *number)
{
    bool ok = number_parse_u64(lexer->token.text, lexer->token.len, number) && *number <= most;
    lexer_next(lexer);
    return ok;
}

static bool read_type(struct rule *rule, const char *name, struct error *err)
{
    static const struct {
        const char *name;
        struct type type;
    } plain[] = {
        {"BIGINT", {TYPE_INT, .size = 8}},
        {"DOUBLE", {TYPE_DOUBLE}},
        {"DATE", {TYPE_DATE}},
        {"DATETIME", {TYPE_DATETIME, .scale = 6}},
    };
    struct lexer lexer = lexer_over(name, strlen(name), (struct lexer_rules){0});
    rule->constant.state = CELL_NULL;
    rule->type = text_type(0);
    bool ok = lexer_accept(&lexer, "TEXT");
    for (size_t i = 0; !ok && i < COUNT_OF(plain); i++) {
        ok = lexer_accept(&lexer, plain[i].name);
        rule->type = plain[i].type;
    }
    uint64_t digits = 0, scale = 0;
    if (!ok && lexer_accept(&lexer, "DECIMAL (")) {
        ok = accept_number(&lexer, MOST_DECIMAL_DIGITS, &digits) && digits &&
             lexer_accept(&lexer, ",") &&
             accept_number(&lexer, size_min(digits, MOST_DECIMAL_SCALE), &scale) &&
             lexer_accept(&lexer, ")");
        rule->type =
            (struct type){TYPE_DECIMAL, .scale = (uint8_t)scale, .length = (uint32_t)digits};
    }
    return (ok && lexer.token.kind == TOKEN_END) ||
           error_set(
               err, ERROR_USAGE,
               "after type: comes text, bigint, decimal(DIGITS,SCALE), double, date or datetime");
}

/* Only what reads back the same counts as a number, so that 007 stays as it is. */
static bool read_number(struct rule *rule, const char *text, struct arena *arena)
{
    size_t len = strlen(text), printed_len;
    const char *point = strchr(text, '.');
    rule->type = point ? (struct type){TYPE_DECIMAL, .length = DECIMAL_NARROW_DIGITS,
                                       .scale = (uint8_t)strlen(point + 1)}
                       : (struct type){TYPE_INT, .size = 8};
    if ((point && len > DECIMAL_NARROW_DIGITS) ||
        !cell_from_text(&rule->type, text, len, arena, &rule->constant))
        return false;
    struct buf printed = {0};
    bool same = strcmp(cell_text(&rule->type, &rule->constant, &printed, &printed_len), text) == 0;
    buf_free(&printed);
    return same;
}

bool rule_value_addition(struct rule *rule, struct arena *arena, struct error *err)
{
    const char *text = rule->value, *metadata = after(text, "meta:"), *type = after(text, "type:");
    if (metadata)
        return read_metadata(rule, metadata, err);
    if (type || strcasecmp(text, "null") == 0)
        return read_type(rule, type ? type : "text", err);
    return read_number(rule, text, arena) || read_text(rule, text, SHORT_TEXT_LENGTH, arena, err);
}
