#include "job/file/native.h"

#include "base/map.h"

#include <ctype.h>

/* Keys are option ids, and these. */
enum {
    KEY_TARGETS = OPTION_COUNT,
    KEY_COUNT,
    KEY_IGNORED,
};

enum level {
    LEVEL_JOB,
    LEVEL_TARGET,
    LEVEL_TABLE,
};

struct reader {
    struct job_draft *draft;
    struct error *err;
};

bool native_has_command(enum command_id command)
{
    return !commands[command].arguments;
}

bool native_has_option(enum option_id id)
{
    for (enum command_id command = 0; command < COMMAND_COUNT; command++) {
        if (native_has_command(command) && options[id].commands >> command & 1)
            return true;
    }
    return false;
}

static bool blame(const struct reader *self, const struct json_node *node)
{
    return draft_blame(self->draft, node->offset, self->err);
}

static const char *key_name(int key)
{
    return key == KEY_TARGETS ? "targets" : options[key].name;
}

/* dry-run may also be written dry_run, dryRun or --dry-run. */
static bool is_spelling(const char *typed, const char *name)
{
    for (;; typed++, name++) {
        typed += strspn(typed, "-_ ");
        name += *name == '-';
        if (tolower((unsigned char)*typed) != *name || !*name)
            return !*typed && !*name;
    }
}

/* A job's file may say how it is to be cut over, for when it is run with --command cutover. */
static bool is_for_cutover(enum command_id command, int key)
{
    return (command == COMMAND_MIGRATE || command == COMMAND_SYNC || command == COMMAND_COPY) &&
           options[key].commands >> COMMAND_CUTOVER & 1 &&
           !(options[key].commands >> COMMAND_MIGRATE & 1) && key != OPTION_YES &&
           key != OPTION_REHEARSE && key != OPTION_UNDO;
}

static bool belongs(const struct reader *self, int key, enum level level)
{
    if (key == KEY_TARGETS || key == OPTION_COMMAND || key == OPTION_SOURCE)
        return level == LEVEL_JOB;
    if (key == OPTION_TARGET)
        return level != LEVEL_TABLE;
    return (options[key].commands >> self->draft->command & 1 ||
            is_for_cutover(self->draft->command, key)) &&
           (level != LEVEL_TABLE || options[key].table_joint);
}

static bool refuse_key(const struct reader *self, const struct json_node *member, enum level level)
{
    const char *nearest = NULL, *typed = member->name;
    struct buf all = {0};
    size_t least = member->name_len > 8 ? 4 : 3;
    for (int key = 0; key < KEY_COUNT; key++) {
        if (!belongs(self, key, level))
            continue;
        size_t distance = typing_distance(typed, member->name_len, key_name(key));
        nearest = distance < least ? key_name(key) : nearest;
        least = size_min(distance, least);
        buf_printf(&all, "%s%s", all.len ? ", " : "", key_name(key));
    }
    /* A URL in this place may hold a password. */
    error_format(self->err, ERROR_USAGE, "there is no key %.*s", (int)strcspn(typed, ":"), typed);
    if (nearest)
        error_advise(self->err, "did you mean %s?", nearest);
    else if (level == LEVEL_TABLE)
        error_advise(self->err, "a table may have %s", buf_text(&all));
    else
        error_advise(self->err,
                     "the keys are command, source, target, targets, and the options "
                     "of dbweir %s --help",
                     commands[self->draft->command].name);
    buf_free(&all);
    return blame(self, member);
}

static bool find_key(const struct reader *self, const struct json_node *member, enum level level,
                     int *key)
{
    static const char *const places[] = {"in a job file", "under a target", "under a table"};
    *key = KEY_IGNORED;
    if (level == LEVEL_JOB &&
        (strcmp(member->name, "$schema") == 0 || strncmp(member->name, "x-", 2) == 0))
        return true;
    for (*key = 0; *key < KEY_COUNT && !is_spelling(member->name, key_name(*key));)
        ++*key;
    if (*key == KEY_COUNT)
        return refuse_key(self, member, level);
    if (belongs(self, *key, level))
        return true;
    if (belongs(self, *key, LEVEL_JOB) || !native_has_option((enum option_id) * key))
        error_format(self->err, ERROR_USAGE, "%s cannot stand %s", key_name(*key), places[level]);
    else
        error_format(self->err, ERROR_USAGE, "the command %s has no option %s",
                     commands[self->draft->command].name, key_name(*key));
    return blame(self, member);
}

/* Appends a key or a scalar, without the space round it and with its variables replaced. */
static bool put_text(const struct reader *self, const struct json_node *node, const char *text,
                     size_t len, struct buf *out)
{
    if (!text || strlen(text) != len) {
        error_format(self->err, ERROR_USAGE, "text is expected here, and not %s",
                     text                           ? "a NUL"
                     : node->kind == JSON_NODE_NULL ? "null"
                                                    : "a list or a mapping");
        return blame(self, node);
    }
    while (len && isspace((unsigned char)text[len - 1]))
        len--;
    char *trimmed = mem_strndup(text, len);
    bool ok = draft_expand(self->draft, trimmed + strspn(trimmed, " \t\n"), out, self->err);
    free(trimmed);
    return ok || blame(self, node);
}

static bool read_switch(const struct reader *self, struct entry *entry, const char *text)
{
    int choice = choice_find("false|true|no|yes|off|on|0|1|n|y", text, strlen(text));
    entry->is_off = choice % 2 == 0;
    if (choice >= 0)
        return true;
    error_format(self->err, ERROR_USAGE, "%s is true or false", options[entry->id].name);
    return draft_blame(self->draft, entry->offset, self->err);
}

/* Adds one value: a scalar, after `prefix`. */
static bool add_scalar(const struct reader *self, enum option_id id, const char *prefix,
                       const struct json_node *node)
{
    struct entry entry = {id, .offset = node->offset};
    struct buf text = {0};
    buf_str(&text, prefix);
    bool ok = put_text(self, node, node->text, node->len, &text);
    /* Some programs write every number with a fraction. */
    if (ok && node->kind == JSON_NODE_NUMBER && !options[id].repeats && !options[id].is_secret &&
        text.len > 2 && strcmp(buf_text(&text) + text.len - 2, ".0") == 0)
        text.len -= 2;
    if (ok && !options[id].value)
        ok = read_switch(self, &entry, buf_text(&text));
    else if (node->len || !*prefix)
        entry.value = buf_text(&text);
    ok = ok && draft_add_entry(self->draft, entry, self->err);
    buf_free(&text);
    return ok;
}

/* A list gives a value for each item, and a mapping KEY=VALUE for each key. */
static bool add_values(const struct reader *self, enum option_id id, const char *prefix,
                       const struct json_node *node)
{
    if (node->kind != JSON_NODE_ARRAY && node->kind != JSON_NODE_OBJECT)
        return add_scalar(self, id, prefix, node);
    bool is_list = node->kind == JSON_NODE_ARRAY;
    if (!options[id].repeats && !(is_list && (node->count == 1 || id == OPTION_SOURCE))) {
        error_format(self->err, ERROR_USAGE, "%s takes one value, and not a list or a mapping",
                     options[id].name);
        return blame(self, node);
    }
    bool ok = true;
    for (const struct json_node *child = node->first; ok && child; child = child->next) {
        struct buf longer = {0};
        buf_str(&longer, prefix);
        if (!is_list) {
            ok = put_text(self, child, child->name, child->name_len, &longer);
            buf_char(&longer, '=');
        }
        /* In a mapping, as in zero-date: null, that is a word like any other. */
        struct json_node word = {JSON_NODE_STRING, "null", 4, .offset = child->offset};
        ok = ok && add_values(self, id, buf_text(&longer), is_list || child->kind ? child : &word);
        buf_free(&longer);
    }
    return ok;
}

static bool read_keys(const struct reader *self, const struct json_node *mapping, enum level level,
                      const char *table);

static bool read_table(const struct reader *self, const struct json_node *member)
{
    struct buf table = {0};
    bool ok = put_text(self, member, member->name, member->name_len, &table) &&
              draft_add(self->draft, OPTION_TABLES, buf_text(&table), member->offset, self->err);
    if (ok && member->kind == JSON_NODE_OBJECT) {
        ok = read_keys(self, member, LEVEL_TABLE, buf_text(&table));
    } else if (ok && (member->len || member->count)) {
        error_format(self->err, ERROR_USAGE, "under the table %s come its settings, as a mapping",
                     buf_text(&table));
        error_advise(self->err, "write shop.orders: {rename: sales.orders}");
        ok = blame(self, member);
    }
    buf_free(&table);
    return ok;
}

/* Patterns, a mapping from patterns to their settings, or a list of both. */
static bool read_tables(const struct reader *self, const struct json_node *node)
{
    if (node->text)
        return add_scalar(self, OPTION_TABLES, "", node);
    if (!node->count) {
        error_format(self->err, ERROR_USAGE, "tables is empty");
        error_advise(self->err, "leave it out to select every table");
        return blame(self, node);
    }
    bool ok = true;
    for (const struct json_node *child = node->first; ok && child; child = child->next)
        ok = (node->kind == JSON_NODE_ARRAY ? read_tables : read_table)(self, child);
    return ok;
}

static bool read_target(const struct reader *self, const struct json_node *node)
{
    struct job_draft *draft = self->draft;
    size_t first = draft->entry_count;
    draft->target = ++draft->target_count;
    bool ok = (!node->name || draft_add(draft, OPTION_NAME, node->name, node->offset, self->err)) &&
              (node->kind == JSON_NODE_OBJECT ? read_keys(self, node, LEVEL_TARGET, NULL)
                                              : add_scalar(self, OPTION_TARGET, "", node));
    draft->target = 0;
    while (first < draft->entry_count && draft->entries[first].id != OPTION_TARGET)
        first++;
    if (!ok || first < draft->entry_count)
        return ok;
    error_format(self->err, ERROR_USAGE, "this target has no key target, which says where it is");
    return blame(self, node);
}

static bool read_targets(const struct reader *self, const struct json_node *node)
{
    enum {
        MOST_TARGETS = 64
    };
    if (!node->count || node->count > MOST_TARGETS) {
        error_format(self->err, ERROR_USAGE, "targets is a list or a mapping of 1 to %d targets",
                     MOST_TARGETS);
        return blame(self, node);
    }
    bool ok = true;
    for (const struct json_node *child = node->first; ok && child; child = child->next)
        ok = read_target(self, child);
    return ok;
}

static bool read_member(const struct reader *self, const struct json_node *member, int key,
                        enum level level, const char *table)
{
    if (key == OPTION_TABLES)
        return read_tables(self, member);
    if (key == OPTION_COMMAND || member->kind == JSON_NODE_NULL)
        return true;
    if (key == KEY_TARGETS ||
        (key == OPTION_TARGET && level == LEVEL_JOB && member->kind == JSON_NODE_ARRAY))
        return read_targets(self, member);
    char *prefix = mem_printf("%s%s", table ? table : "", table ? options[key].table_joint : "");
    bool ok = add_values(self, (enum option_id)key, prefix, member);
    free(prefix);
    return ok;
}

static bool refuse_repeat(const struct reader *self, const struct json_node *first,
                          const struct json_node *again)
{
    error_format(self->err, ERROR_USAGE, "%.*s is given twice; the first is on line %zu",
                 (int)strcspn(again->name, ":"), again->name,
                 json_node_line(first, self->draft->file.text));
    return blame(self, again);
}

static bool read_keys(const struct reader *self, const struct json_node *mapping, enum level level,
                      const char *table)
{
    const struct json_node *seen[KEY_COUNT] = {0};
    for (const struct json_node *member = mapping->first; member; member = member->next) {
        int key;
        if (!find_key(self, member, level, &key))
            return false;
        if (key == KEY_IGNORED)
            continue;
        const struct json_node **slot = &seen[key == KEY_TARGETS ? OPTION_TARGET : key];
        if (*slot)
            return refuse_repeat(self, *slot, member);
        *slot = member;
        if (!read_member(self, member, key, level, table))
            return false;
    }
    return true;
}

/* Both parsers accept a repeated key, of which most readers would silently take the last. */
static bool check_repeats(const struct reader *self, const struct json_node *node, unsigned depth)
{
    struct map seen = {0};
    bool ok = depth <= JSON_READ_MAX_NESTING;
    if (!ok) {
        error_format(self->err, ERROR_USAGE, "this is nested deeper than the limit of 256");
        return blame(self, node);
    }
    for (struct json_node *child = node->first; ok && child; child = child->next) {
        void **slot = child->name ? map_slot(&seen, child->name, child->name_len) : NULL;
        if (slot && *slot)
            ok = refuse_repeat(self, *slot, child);
        else if (slot)
            *slot = child;
        ok = ok && check_repeats(self, child, depth + 1);
    }
    map_free(&seen);
    return ok;
}

static bool read_command(const struct reader *self, const struct json_node *member)
{
    struct buf name = {0};
    bool ok = put_text(self, member, member->text, member->len, &name);
    for (size_t i = 0; i < name.len; i++)
        name.data[i] = (char)tolower((unsigned char)name.data[i]);
    if (ok && (!command_find(buf_text(&name), &self->draft->command, self->err) ||
               !(native_has_command(self->draft->command) ||
                 error_set(self->err, ERROR_USAGE, "%s is not a job", buf_text(&name)))))
        ok = blame(self, member);
    buf_free(&name);
    return ok;
}

bool native_read(struct job_draft *draft, struct error *err)
{
    const struct reader self = {draft, err};
    const struct json_node *root = draft->file.root;
    if (root->kind != JSON_NODE_OBJECT) {
        error_format(err, ERROR_USAGE, "a job file is a mapping of keys to values");
        error_advise(err, "start with two lines: source: mysql://user@host/db and target: URL");
        return blame(&self, root);
    }
    bool ok = check_repeats(&self, root, 0);
    for (const struct json_node *member = root->first; ok && member; member = member->next) {
        if (is_spelling(member->name, "command") && member->kind)
            ok = read_command(&self, member);
    }
    return ok && read_keys(&self, root, LEVEL_JOB, NULL);
}
