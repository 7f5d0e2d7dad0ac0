#include "format/keyed/regex.h"

#include <ctype.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

bool regexes_add(struct regexes *list, const char *pattern, bool any_case, struct error *err)
{
    int problem;
    size_t offset;
    uint32_t flags =
        PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_UTF | (any_case ? PCRE2_CASELESS : 0);
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, flags, &problem, &offset, NULL);
    if (code) {
        *ARRAY_PUSH(list->codes, list->count) = code;
        return true;
    }
    PCRE2_UCHAR why[256];
    pcre2_get_error_message(problem, why, sizeof why);
    return error_set(err, ERROR_USAGE, "%s is no regular expression: %s", pattern, (char *)why);
}

const char *regexes_next_item(const char **list, char separator, struct arena *arena)
{
    const char *start = *list;
    while (*start == separator || isspace((uint8_t)*start))
        start++;
    const char *end = start;
    for (int depth = 0; *end && (*end != separator || depth > 0); end++) {
        if (*end == '\\' && end[1])
            end++;
        else
            depth += (strchr("([{", *end) != NULL) - (strchr(")]}", *end) != NULL);
    }
    *list = end;
    while (end > start && isspace((uint8_t)end[-1]))
        end--;
    return end > start ? arena_copy(arena, start, (size_t)(end - start)) : NULL;
}

bool regexes_add_list(struct regexes *list, const char *patterns, struct error *err)
{
    struct arena arena = {0};
    bool ok = true;
    for (const char *item; ok && (item = regexes_next_item(&patterns, ',', &arena));)
        ok = regexes_add(list, item, true, err);
    arena_free(&arena);
    return ok;
}

void regexes_free(struct regexes *list)
{
    for (size_t i = 0; i < list->count; i++)
        pcre2_code_free(list->codes[i]);
    free(list->codes);
    *list = (struct regexes){0};
}

/* NULL if it does not match. */
static pcre2_match_data *match(const pcre2_code *code, const char *text)
{
    pcre2_match_data *groups = pcre2_match_data_create_from_pattern(code, NULL);
    if (pcre2_match(code, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, 0, groups, NULL) > 0)
        return groups;
    pcre2_match_data_free(groups);
    return NULL;
}

bool regexes_match(const struct regexes *list, const char *text)
{
    bool found = false;
    for (size_t i = 0; !found && i < list->count; i++) {
        pcre2_match_data *groups = match(list->codes[i], text);
        found = groups != NULL;
        pcre2_match_data_free(groups);
    }
    return found;
}

/* Reads what follows a $. As in Java, a digit counts only while there is such a group. */
static int take_group(const pcre2_code *code, const char **at)
{
    uint32_t count;
    pcre2_pattern_info(code, PCRE2_INFO_CAPTURECOUNT, &count);
    const char *end = **at == '{' ? strchr(*at, '}') : NULL;
    int group = -1;
    if (end) {
        char *name = mem_strndup(*at + 1, (size_t)(end - *at - 1));
        group = pcre2_substring_number_from_name(code, (PCRE2_SPTR)name);
        free(name);
        *at = end + 1;
        return group;
    }
    for (int more = 0; isdigit((uint8_t) * *at) && (more = more * 10 + **at - '0') <= (int)count;
         (*at)++)
        group = more;
    return group;
}

/* With no `groups` it only reads the replacement. False if that names a group that is not there. */
static bool expand(const pcre2_code *code, const char *at, const char *text,
                   pcre2_match_data *groups, struct buf *out)
{
    while (*at) {
        char c = *at++;
        if (c != '$') {
            buf_char(out, (char)(c == '\\' && *at ? *at++ : c));
            continue;
        }
        int group = take_group(code, &at);
        if (group < 0)
            return false;
        const size_t *ends = groups ? pcre2_get_ovector_pointer(groups) + 2 * (size_t)group : NULL;
        if (ends && ends[0] < ends[1])
            buf_add(out, text + ends[0], ends[1] - ends[0]);
    }
    return true;
}

const char *regexes_replace(const struct regexes *list, const char *text, const char *replacement,
                            struct arena *arena)
{
    pcre2_match_data *groups = list->count ? match(list->codes[0], text) : NULL;
    struct buf out = {0};
    if (groups && expand(list->codes[0], replacement, text, groups, &out))
        text = arena_strdup(arena, buf_text(&out));
    buf_free(&out);
    pcre2_match_data_free(groups);
    return text;
}

bool regexes_check_replacement(const struct regexes *list, const char *replacement,
                               struct error *err)
{
    struct buf out = {0};
    bool ok = !list->count || expand(list->codes[0], replacement, NULL, NULL, &out);
    buf_free(&out);
    return ok || error_set(err, ERROR_USAGE, "%s names a group that its expression does not have",
                           replacement);
}
