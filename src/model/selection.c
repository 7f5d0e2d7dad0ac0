#include "model/selection.h"

#include <ctype.h>

static bool same_letter(char a, char b, bool fold)
{
    return a == b || (fold && tolower((unsigned char)a) == tolower((unsigned char)b));
}

static bool glob_matches(const char *glob, bool exact, const char *text, bool fold)
{
    const char *after_star = NULL, *retry = NULL;
    while (*text) {
        if (*glob == '*' && !exact) {
            after_star = ++glob;
            retry = text;
        } else if (same_letter(*glob, *text, fold)) {
            glob++;
            text++;
        } else if (after_star) {
            glob = after_star;
            text = ++retry;
        } else {
            return false;
        }
    }
    return !glob[exact ? 0 : strspn(glob, "*")];
}

bool pattern_matches(const struct pattern *pattern, const char *db, const char *name, bool fold)
{
    return glob_matches(pattern->db, pattern->exact_db, db, fold) &&
           (!name || glob_matches(pattern->name, pattern->exact_name, name, fold));
}

bool patterns_match(const struct patterns *patterns, const char *db, const char *name, bool fold)
{
    for (size_t i = 0; i < patterns->count; i++) {
        if (pattern_matches(&patterns->items[i], db, name, fold))
            return true;
    }
    return false;
}

/* Reads up to a dot, a comma or the end. NULL if the name is empty or its quote never ends. */
static char *read_name(const char **text, bool *exact)
{
    const char *at = *text + strspn(*text, " ");
    struct buf name = {0};
    *exact = true;
    if (*at == '`') {
        for (at++; *at && (*at != '`' || at[1] == '`'); at += 1 + (*at == '`'))
            buf_char(&name, *at);
        if (*at)
            at++;
        else
            name.len = 0;
        at += strspn(at, " ");
    } else {
        size_t len = strcspn(at, ".,");
        buf_add(&name, at, len);
        at += len;
        while (name.len && name.data[name.len - 1] == ' ')
            name.len--;
        *exact = !strchr(buf_text(&name), '*');
    }
    *text = at;
    if (!name.len)
        buf_free(&name);
    return name.len ? buf_take(&name) : NULL;
}

bool patterns_parse(struct patterns *patterns, const char *list, const char *default_db,
                    struct error *err)
{
    for (const char *at = list;; at++) {
        struct pattern *pattern = ARRAY_PUSH(patterns->items, patterns->count);
        pattern->name = read_name(&at, &pattern->exact_name);
        if (*at == '.') {
            at++;
            pattern->db = pattern->name;
            pattern->exact_db = pattern->exact_name;
            pattern->name = read_name(&at, &pattern->exact_name);
        } else {
            pattern->db = mem_strdup(default_db ? default_db : "*");
            pattern->exact_db = default_db != NULL;
        }
        if (!pattern->db || !pattern->name || (*at && *at != ',')) {
            error_format(err, ERROR_USAGE, "\"%s\" is not a list of tables", list);
            return error_hint(err, "write it as shop.orders,shop.item_*, with backticks around a "
                                   "name that holds a dot or a comma");
        }
        if (!*at)
            return true;
    }
}

static void put_name(struct buf *out, const char *name, bool exact)
{
    bool quoted = exact && strpbrk(name, ".,*` ");
    buf_str(out, quoted ? "`" : "");
    for (; *name; name++)
        buf_add(out, quoted && *name == '`' ? "``" : name, quoted && *name == '`' ? 2 : 1);
    buf_str(out, quoted ? "`" : "");
}

void patterns_put(struct buf *out, const struct patterns *patterns)
{
    for (size_t i = 0; i < patterns->count; i++) {
        const struct pattern *pattern = &patterns->items[i];
        buf_str(out, i ? "," : "");
        put_name(out, pattern->db, pattern->exact_db);
        buf_char(out, '.');
        put_name(out, pattern->name, pattern->exact_name);
    }
}

void patterns_add_database(struct patterns *patterns, const char *db)
{
    *ARRAY_PUSH(patterns->items, patterns->count) =
        (struct pattern){.db = mem_strdup(db), .name = mem_strdup("*"), .exact_db = true};
}

void patterns_free(struct patterns *patterns)
{
    for (size_t i = 0; i < patterns->count; i++) {
        free(patterns->items[i].db);
        free(patterns->items[i].name);
    }
    free(patterns->items);
    *patterns = (struct patterns){0};
}

static bool is_system_database(const char *db)
{
    static const char *const names[] = {"mysql", "information_schema", "performance_schema", "sys",
                                        OWN_PREFIX};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(db, names[i]) == 0)
            return true;
    }
    return false;
}

/* A wildcard never reaches the server's own databases; naming one does. */
static bool is_included(const struct selection *selection, const char *db, const char *name)
{
    for (size_t i = 0; i < selection->include.count; i++) {
        const struct pattern *pattern = &selection->include.items[i];
        if (pattern_matches(pattern, db, name, selection->fold) &&
            (pattern->exact_db || !is_system_database(db)))
            return true;
    }
    return !selection->include.count && !is_system_database(db);
}

static bool is_added(const struct selection *selection, const char *db, const char *name)
{
    return patterns_match(&selection->added, db, name, selection->fold) && !is_system_database(db);
}

bool selection_has_table(const struct selection *selection, const char *db, const char *name)
{
    return ((is_included(selection, db, name) &&
             !patterns_match(&selection->exclude, db, name, selection->fold)) ||
            is_added(selection, db, name)) &&
           strncmp(name, OWN_PREFIX "_", strlen(OWN_PREFIX "_")) != 0 &&
           !patterns_match(&selection->parked, db, name, selection->fold) &&
           (!selection->only || map_get_named(selection->only, db, name));
}

bool selection_has_database(const struct selection *selection, const char *db)
{
    if (is_added(selection, db, NULL))
        return true;
    for (size_t i = 0; i < selection->exclude.count; i++) {
        const struct pattern *pattern = &selection->exclude.items[i];
        if (!pattern->exact_name && strcmp(pattern->name, "*") == 0 &&
            pattern_matches(pattern, db, NULL, selection->fold))
            return false;
    }
    return is_included(selection, db, NULL);
}

bool selection_is_explicit(const struct selection *selection, const char *db)
{
    for (size_t i = 0; i < selection->include.count; i++) {
        const struct pattern *pattern = &selection->include.items[i];
        if (!pattern->exact_name && pattern_matches(pattern, db, NULL, selection->fold))
            return false;
    }
    return selection->include.count > 0;
}

void selection_free(struct selection *selection)
{
    patterns_free(&selection->include);
    patterns_free(&selection->exclude);
    patterns_free(&selection->parked);
    patterns_free(&selection->added);
}
