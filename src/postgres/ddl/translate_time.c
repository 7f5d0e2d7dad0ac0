/* Intervals, and the formats of DATE_FORMAT. */
#include "postgres/ddl/translate.h"

#include "postgres/ddl/spelling.h"

static struct term shifted(struct translator *translator, const struct node *date,
                           const struct node *amount, const char *unit, char sign)
{
    static const struct {
        const char *name, *interval;
        bool whole_days;
    } units[] = {
        {"YEAR", "1 year", true}, {"QUARTER", "3 months", true}, {"MONTH", "1 month", true},
        {"WEEK", "7 days", true}, {"DAY", "1 day", true},        {"HOUR", "1 hour"},
        {"MINUTE", "1 minute"},   {"SECOND", "1 second"},        {"MICROSECOND", "1 microsecond"},
    };
    size_t at = 0;
    while (at < COUNT_OF(units) && strcmp(units[at].name, unit) != 0)
        at++;
    if (at == COUNT_OF(units))
        return translate_fail(translator, "an INTERVAL of %s has no translation", unit);
    struct term start = translate_node(translator, date);
    struct term count = translate_as_number(translator, translate_node(translator, amount));
    bool is_second = strcmp(unit, "SECOND") == 0;
    if (!is_second)
        count = translate_as(translator, count, SORT_INTEGER);
    bool stays_date = units[at].whole_days &&
                      (start.sort == SORT_DATE || (start.literal && !strchr(start.literal, ':')));
    if (start.sort != SORT_DURATION)
        start = translate_as(translator, start, SORT_DATETIME);
    translator->unsure = true; /* Past the year 9999, MySQL gives NULL. */
    struct term term = translate_term(translator, stays_date ? SORT_DATE : start.sort,
                                      "(%s %c %s * interval '%s')%s", start.sql, sign, count.sql,
                                      units[at].interval, stays_date ? "::date" : "");
    term.scale = at + 1 == COUNT_OF(units)
                     ? 6
                     : (unsigned)size_max(start.scale, is_second ? count.scale : 0);
    return term;
}

static const char *pattern_for(char letter)
{
    static const char letters[] = "YymcdeHkhIlisSfpMbWajTrDvx";
    static const char *const patterns[] = {
        "YYYY",
        "YY",
        "MM",
        "FMMM",
        "DD",
        "FMDD",
        "HH24",
        "FMHH24",
        "HH12",
        "HH12",
        "FMHH12",
        "MI",
        "SS",
        "SS",
        "US",
        "AM",
        "FMMonth",
        "Mon",
        "FMDay",
        "Dy",
        "DDD",
        "HH24:MI:SS",
        "HH12:MI:SS AM",
        "FMDDth",
        "IW",
        "IYYY",
    };
    const char *found = letter ? strchr(letters, letter) : NULL;
    return found ? patterns[found - letters] : NULL;
}

static struct term formatted(struct translator *translator, const struct node *node)
{
    struct term *args = translate_arguments(translator, node);
    const char *at = args[1].literal;
    struct buf format = {0};
    while (at && *at) {
        const char *pattern = *at == '%' ? pattern_for(at[1]) : NULL;
        if (pattern) { /* Empty quotes keep two patterns from reading as a third. */
            buf_printf(&format, "%s%s", pattern, at[2] == '%' ? "\"\"" : "");
            at += 2;
        } else if (*at == '%' && at[1] != '%') {
            at = NULL;
        } else {
            at += *at == '%';
            int len = 1;
            while ((at[len] & 0xc0) == 0x80)
                len++;
            if (strchr(" -/:.,", *at))
                buf_char(&format, *at);
            else
                buf_printf(&format, "\"%s%.*s\"", strchr("\"\\", *at) ? "\\" : "", len, at);
            at += len;
        }
    }
    const char *sql = spelling_string(buf_text(&format), translator->arena);
    buf_free(&format);
    if (!at)
        return translate_fail(translator, "the date format %s has no translation", args[1].sql);
    translator->mutable = translator->unsure = true;
    return translate_term(translator, SORT_TEXT, "to_char(%s, %s)",
                          translate_as(translator, args[0], SORT_DATETIME).sql, sql);
}

bool translate_time(struct translator *translator, const struct node *node, struct term *out)
{
    static const char adder[] = "TIMESTAMPADD ";
    if (node->args.count != 2)
        return false;
    const struct node *first = node->args.items[0], *second = node->args.items[1];
    bool adds = node_is_call(node, "DATE_ADD") || node_is_call(node, "ADDDATE");
    bool subtracts = node_is_call(node, "DATE_SUB") || node_is_call(node, "SUBDATE");
    char sign = subtracts || node_is_call(node, "-") ? '-' : '+';
    if (node_is_call(node, "DATE_FORMAT"))
        *out = formatted(translator, node);
    else if (strncmp(node->text, adder, sizeof adder - 1) == 0)
        *out = shifted(translator, second, first, node->text + sizeof adder - 1, sign);
    else if (first->kind == NODE_INTERVAL && node_is_call(node, "+"))
        *out = shifted(translator, second, first->args.items[0], first->text, sign);
    else if (second->kind == NODE_INTERVAL && (adds || sign == '-' || node_is_call(node, "+")))
        *out = shifted(translator, first, second->args.items[0], second->text, sign);
    else if (adds || subtracts)
        *out = shifted(translator, first, second, "DAY", sign);
    else
        return false;
    return true;
}
