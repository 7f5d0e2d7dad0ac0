#include "job/debezium/lists.h"

#include "format/keyed/regex.h"

#include <ctype.h>

enum {
    MOST_EXPANSIONS = 1000
};

struct widening {
    struct buf *out;
    unsigned use;
    struct arena arena;
    size_t expansions;
};

static bool repeats(char c)
{
    return c && strchr("*+?{", c);
}

/* Appends the text that every match begins with, and a star unless that is all. False if it is not.
 */
static bool put_name(struct buf *out, const char *at, const char *end)
{
    for (; at < end; at++) {
        bool is_escaped = *at == '\\' && (at[1] == '$' || at[1] == '-' || at[1] == '_');
        at += is_escaped;
        bool is_letter = isalnum((uint8_t)*at) || *at == '_' || *at == '-';
        if (!(is_escaped || is_letter) || (at + 1 < end && repeats(at[1]))) {
            buf_char(out, '*');
            return end - at == 2 && strncmp(at, ".*", 2) == 0;
        }
        buf_char(out, *at);
    }
    return true;
}

static bool can_match_other_dot(const char *regex, const char *dot)
{
    for (const char *at = regex; *at; at++) {
        bool is_class = *at == '\\' && isalnum((uint8_t)at[1]) && !strchr("dw", at[1]);
        if ((*at == '.' && at != dot) || *at == '[' || is_class)
            return true;
    }
    return false;
}

/*
 * The dot between the database and the table, with its backslash; NULL if it is not clear. A bare
 * one may match a letter instead, if anything else can match the real dot. An exclusion may ignore
 * that.
 */
static const char *find_separator(const char *regex, bool excludes)
{
    const char *found = NULL;
    size_t bare = 0;
    for (const char *at = regex; *at; at++) {
        if (*at == '\\' && at[1] == '.' && !repeats(at[2]))
            return at;
        if (*at == '.' && !repeats(at[1]) && !bare++)
            found = at;
        at += *at == '[' ? strcspn(at, "]") - 1 : *at == '\\' && at[1];
    }
    return bare == 1 && (excludes || !can_match_other_dot(regex, found)) ? found : NULL;
}

static void put_pattern(struct widening *self, const char *regex)
{
    struct buf *out = self->out;
    size_t start = out->len, len = strlen(regex += *regex == '^');
    const char *end = regex + len - (len > 1 && regex[len - 1] == '$' && regex[len - 2] != '\\');
    const char *dot =
        self->use & LIST_OF_DATABASES ? end : find_separator(regex, self->use & LIST_EXCLUDES);
    const char *name = !dot || dot == end ? end : dot + 1 + (*dot == '\\');
    bool is_exact = false;
    buf_str(out, start ? "," : "");
    if (strpbrk(regex, "|()") || dot == regex || strchr("$", *regex)) {
        buf_str(out, "*.*");
    } else if (!dot) {
        if (put_name(out, regex, regex + strcspn(regex, "$")) && out->data[out->len - 1] != '*')
            buf_char(out, '*');
        buf_str(out, ".*");
    } else {
        is_exact = put_name(out, regex, dot);
        buf_str(out, name == end ? ".*" : ".");
        is_exact &= put_name(out, name, end) && (name < end || dot == end);
    }
    if (self->use & LIST_EXCLUDES && !is_exact)
        out->len = start;
}

/* Spells out a|b and x(a|b), innermost first. */
static void expand(struct widening *self, const char *regex)
{
    const char *close = strchr(regex, ')');
    const char *open = close ? memrchr(regex, '(', (size_t)(close - regex)) : NULL;
    const char *inside = !open ? regex : open + 1 + (strncmp(open, "(?:", 3) == 0 ? 2 : 0);
    bool is_plain = open ? *inside != '?' && !repeats(close[1]) &&
                               (open == regex || open[-1] != '\\') && close[-1] != '\\'
                         : strchr(regex, '|') && !strpbrk(regex, "()");
    const char *bracket = strchr(regex, '[');
    if (!is_plain || (bracket && strpbrk(bracket, "|()")) || strstr(regex, "\\|") ||
        ++self->expansions > MOST_EXPANSIONS) {
        put_pattern(self, regex);
        return;
    }
    const char *end = open ? close : regex + strlen(regex);
    for (size_t len; inside <= end; inside += len + 1) {
        len = strcspn(inside, "|)");
        expand(self, arena_printf(&self->arena, "%.*s%.*s%s", open ? (int)(open - regex) : 0, regex,
                                  (int)len, inside, open ? close + 1 : ""));
    }
}

void lists_put_patterns(struct buf *out, const char *list, unsigned use)
{
    struct widening self = {out, use};
    for (const char *regex; (regex = regexes_next_item(&list, ',', &self.arena));)
        expand(&self, regex);
    arena_free(&self.arena);
}
