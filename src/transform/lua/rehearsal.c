/* Where Lua would raise an error, the rehearsal is simply over. */
#include "transform/lua/rehearsal.h"

#include "transform/lua/sandbox.h"

#include <ctype.h>
#include <string.h>

enum {
    HARMLESS_STEPS = 1000000,
    STEPS_PER_CHECK = 100000,
    DEEPEST = 256, /* Lua gives up sooner. */
    MOST_GROUPS = 32,
    OPEN = -1,
    PLACE = -2,
};

struct walk {
    lua_State *lua;
    const char *text, *text_end, *pattern_end;
    struct group {
        const char *start;
        ptrdiff_t len; /* Or OPEN, or PLACE. */
    } groups[MOST_GROUPS];
    int group_count, depth;
    size_t steps;
    bool is_over;
};

static void spend(struct walk *walk, size_t steps)
{
    walk->steps += steps;
    if (walk->steps < STEPS_PER_CHECK)
        return;
    walk->steps = 0;
    sandbox_check_time(walk->lua);
}

static const char *give_up(struct walk *walk)
{
    walk->is_over = true;
    return NULL;
}

static int is_nul(int c)
{
    return !c;
}

static bool is_in_class(uint8_t c, uint8_t letter)
{
    static const char letters[] = "acdglpsuwxz";
    static int (*const tests[])(int) = {isalpha, iscntrl, isdigit, isgraph,  islower, ispunct,
                                        isspace, isupper, isalnum, isxdigit, is_nul};
    const char *found = letter ? strchr(letters, tolower(letter)) : NULL;
    return found ? (tests[found - letters](c) != 0) == (islower(letter) != 0) : c == letter;
}

/* Past the item that stands for one character; NULL if it is malformed. */
static const char *end_of_item(struct walk *walk, const char *item)
{
    const char *at = item + 1 + (*item == '%'), *end = walk->pattern_end;
    if (*item == '[') {
        at += at < end && *at == '^';
        for (const char *first = at; at < end && (at == first || *at != ']');)
            at += 1 + (*at == '%');
        at++;
    }
    spend(walk, (size_t)(at - item));
    return at <= end ? at : give_up(walk);
}

static bool accepts(struct walk *walk, const char *item, const char *end, uint8_t c)
{
    spend(walk, (size_t)(end - item));
    if (*item != '[')
        return *item == '.' ||
               (*item == '%' ? is_in_class(c, (uint8_t)item[1]) : (uint8_t)*item == c);
    bool is_negated = item[1] == '^', has = false;
    const uint8_t *close = (const uint8_t *)end - 1;
    for (const uint8_t *at = (const uint8_t *)item + 1 + is_negated; !has && at < close;) {
        size_t len = *at == '%' ? 2 : at[1] == '-' && at + 2 < close ? 3 : 1;
        has = len == 2 ? is_in_class(c, at[1]) : c >= at[0] && c <= at[len - 1];
        at += len;
    }
    return has != is_negated;
}

static const char *follow(struct walk *walk, const char *at, const char *pattern);

static const char *follow_group(struct walk *walk, const char *at, const char *pattern)
{
    int count = walk->group_count, last = count - 1;
    bool opens = *pattern == '(', is_place = opens && pattern[1] == ')';
    while (!opens && last >= 0 && walk->groups[last].len != OPEN)
        last--;
    if (opens ? count == MOST_GROUPS : last < 0)
        return give_up(walk);
    if (opens)
        walk->groups[walk->group_count++] = (struct group){at, is_place ? PLACE : OPEN};
    else
        walk->groups[last].len = at - walk->groups[last].start;
    const char *end = follow(walk, at, pattern + 1 + is_place);
    walk->group_count = count;
    if (!opens)
        walk->groups[last].len = OPEN;
    return end;
}

static const char *pass_balanced(struct walk *walk, const char *at, const char *pair)
{
    if (pair + 2 > walk->pattern_end)
        return give_up(walk);
    if (at == walk->text_end || *at != pair[0])
        return NULL;
    for (size_t open = 1; ++at < walk->text_end; spend(walk, 1)) {
        if (*at != pair[1])
            open += *at == pair[0];
        else if (!--open)
            return at + 1;
    }
    return NULL;
}

/* %bxy, %f[set] and %1 to %9. Moves `*pattern` past it. */
static const char *pass_special(struct walk *walk, const char *at, const char **pattern)
{
    char letter = (*pattern)[1];
    const char *rest = *pattern += 2;
    if (letter == 'b') {
        *pattern += rest + 2 <= walk->pattern_end ? 2 : 0;
        return pass_balanced(walk, at, rest);
    }
    if (letter == 'f') {
        *pattern = *rest == '[' ? end_of_item(walk, rest) : give_up(walk);
        return *pattern && !accepts(walk, rest, *pattern, at > walk->text ? (uint8_t)at[-1] : 0) &&
                       accepts(walk, rest, *pattern, (uint8_t)*at)
                   ? at
                   : NULL;
    }
    if (letter == '0' || letter - '0' > walk->group_count || walk->groups[letter - '1'].len == OPEN)
        return give_up(walk);
    struct group group = walk->groups[letter - '1'];
    if (!group.start || group.len < 0 || group.len > walk->text_end - at)
        return NULL;
    spend(walk, (size_t)group.len);
    return memcmp(group.start, at, (size_t)group.len) == 0 ? at + group.len : NULL;
}

/* An item with * + - or ? after it, which the character at `at` is known to match. */
static const char *follow_repeat(struct walk *walk, const char *at, const char *item,
                                 const char *end)
{
    const char *found = NULL, *next = at;
    if (*end == '-') {
        while (!(found = follow(walk, next, end + 1)) && !walk->is_over && next < walk->text_end &&
               accepts(walk, item, end, (uint8_t)*next))
            next++;
        return found;
    }
    while (next < walk->text_end && accepts(walk, item, end, (uint8_t)*next))
        next++;
    for (ptrdiff_t count = next - at; !found && !walk->is_over && count >= (*end == '+'); count--)
        found = follow(walk, at + count, end + 1);
    return found;
}

static const char *follow_items(struct walk *walk, const char *at, const char *item)
{
    while (at && item < walk->pattern_end) {
        if (*item == '(' || *item == ')')
            return follow_group(walk, at, item);
        if (*item == '$' && item + 1 == walk->pattern_end)
            return at == walk->text_end ? at : NULL;
        if (*item == '%' && (item[1] == 'b' || item[1] == 'f' || isdigit((uint8_t)item[1]))) {
            at = pass_special(walk, at, &item);
            continue;
        }
        const char *end = end_of_item(walk, item), *found;
        if (!end)
            return NULL;
        bool matches = at < walk->text_end && accepts(walk, item, end, (uint8_t)*at);
        bool repeats = *end && strchr("*+-?", *end);
        if (matches && repeats && *end != '?')
            return follow_repeat(walk, at, item, end);
        if (matches && repeats && ((found = follow(walk, at + 1, end + 1)) || walk->is_over))
            return found;
        if (!matches && (!repeats || *end == '+'))
            return NULL;
        at += !repeats;
        item = end + repeats;
    }
    return at;
}

/* Where the match ends, or NULL. */
static const char *follow(struct walk *walk, const char *at, const char *pattern)
{
    spend(walk, 1);
    at = ++walk->depth > DEEPEST ? give_up(walk) : follow_items(walk, at, pattern);
    walk->depth--;
    return at;
}

/* Each % of it is work at each match, even if it stands for nothing and so takes no memory. */
static void pass_replacement(struct walk *walk, const char *at, size_t len)
{
    for (const char *end = at + len; (at = memchr(at, '%', (size_t)(end - at))); at++)
        spend(walk, 1);
}

static bool is_harmless(size_t text_len, const char *pattern, size_t pattern_len,
                        size_t replacement_len)
{
    double steps = (double)(text_len + 1) * (double)(pattern_len + replacement_len);
    for (size_t i = 0; steps < HARMLESS_STEPS && i < pattern_len; i++) {
        bool scans =
            i && pattern[i - 1] == '%' && (pattern[i] == 'b' || isdigit((uint8_t)pattern[i]));
        if (scans || pattern[i] == '*' || pattern[i] == '+' || pattern[i] == '-')
            steps *= (double)(text_len + 1);
        steps *= pattern[i] == '?' ? 2 : 1;
    }
    return steps < HARMLESS_STEPS;
}

static void search_plainly(struct walk *walk, const char *at, const char *wanted, size_t len)
{
    for (; len <= (size_t)(walk->text_end - at); at++) {
        spend(walk, *at == *wanted ? len : 1);
        if (*at == *wanted && memcmp(at, wanted, len) == 0)
            return;
    }
}

static bool has_specials(const char *pattern, size_t len)
{
    for (size_t i = 0; i < len; i++) {
        if (pattern[i] && strchr("^$*+?.([%-", pattern[i]))
            return true;
    }
    return false;
}

void rehearse(lua_State *lua, lua_Integer start, enum search search)
{
    size_t len, pattern_len, replacement_len = 0;
    const char *text = luaL_checklstring(lua, 1, &len);
    const char *pattern = luaL_checklstring(lua, 2, &pattern_len);
    const char *replacement = search == SEARCH_GSUB && lua_type(lua, 3) == LUA_TSTRING
                                  ? lua_tolstring(lua, 3, &replacement_len)
                                  : "";
    start = start > 0                             ? start - 1
            : start && start >= -(lua_Integer)len ? (lua_Integer)len + start
                                                  : 0;
    if (start > (lua_Integer)len || is_harmless(len, pattern, pattern_len, replacement_len))
        return;
    struct walk walk = {lua, text, text + len, pattern + pattern_len};
    if (search == SEARCH_PLAIN || (search == SEARCH_FIND && !has_specials(pattern, pattern_len))) {
        search_plainly(&walk, text + start, pattern, pattern_len);
        return;
    }
    bool is_anchored = *pattern == '^' && search != SEARCH_GMATCH;
    const char *last = NULL;
    for (const char *at = text + start; at <= walk.text_end && !walk.is_over;) {
        const char *end = follow(&walk, at, pattern + is_anchored);
        if (is_anchored || (end && search <= SEARCH_MATCH))
            return;
        if (!end || end == last) {
            at++;
            continue;
        }
        pass_replacement(&walk, replacement, replacement_len);
        at = last = end;
    }
}
