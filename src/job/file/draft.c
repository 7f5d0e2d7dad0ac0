#include "job/file/draft.h"

#include "job/file/paths.h"

enum {
    RANK_COUNT = 3
};

bool draft_blame(const struct job_draft *draft, size_t offset, struct error *err)
{
    return offset != FROM_COMMAND_LINE && job_text_blame(&draft->file, offset, err);
}

static bool check_value(const struct entry *entry, struct error *err)
{
    const struct option *option = &options[entry->id];
    if (!option->value)
        return true;
    if (!entry->value || !*entry->value)
        return error_set(err, ERROR_USAGE, "%s needs a value: %s", option->name, option->value);
    if (option_has_choices(entry->id) &&
        choice_find(option->value, entry->value, strlen(entry->value)) < 0)
        return error_set(err, ERROR_USAGE, "%s is %s, which is not one of %s", option->name,
                         entry->value, option->value);
    return true;
}

bool draft_add_entry(struct job_draft *draft, struct entry entry, struct error *err)
{
    if (!check_value(&entry, err) || (draft->is_confined && !paths_check_entry(draft, &entry, err)))
        return draft_blame(draft, entry.offset, err);
    entry.value = arena_strdup(&draft->arena, entry.value);
    entry.target = draft->target;
    *ARENA_PUSH(&draft->arena, draft->entries, draft->entry_count) = entry;
    return true;
}

void draft_set_command(struct job_draft *draft, enum command_id command)
{
    draft->command = command;
}

bool draft_add(struct job_draft *draft, enum option_id id, const char *value, size_t offset,
               struct error *err)
{
    return draft_add_entry(
        draft, (struct entry){id, options[id].value ? value : NULL, .offset = offset}, err);
}

bool draft_set_source(struct job_draft *draft, const char *text, size_t offset, struct error *err)
{
    return draft_add(draft, OPTION_SOURCE, text, offset, err);
}

bool draft_set_target(struct job_draft *draft, const char *text, size_t offset, struct error *err)
{
    return draft_add(draft, OPTION_TARGET, text, offset, err);
}

const char *draft_value(const struct job_draft *draft, size_t target, enum option_id id)
{
    for (size_t i = draft->entry_count; i--;) {
        if (draft->entries[i].id == id && draft->entries[i].target == target)
            return draft->entries[i].value;
    }
    return NULL;
}

/* The command line wins over a target's own keys, and those over the keys for all. */
static int rank_of(const struct entry *entry)
{
    return entry->offset == FROM_COMMAND_LINE ? 3 : entry->target ? 2 : 1;
}

const struct entry *draft_find_dry_run(const struct job_draft *draft, size_t target)
{
    const struct entry *found = NULL;
    for (size_t i = 0; i < draft->entry_count; i++) {
        const struct entry *entry = &draft->entries[i];
        if (entry->id == OPTION_DRY_RUN && (!entry->target || entry->target == target) &&
            (!found || rank_of(entry) >= rank_of(found)))
            found = entry;
    }
    return found && !found->is_off ? found : NULL;
}

bool draft_refuse_dry_run(const struct job_draft *draft, size_t target, const char *what,
                          struct error *err)
{
    const struct entry *entry = draft_find_dry_run(draft, target);
    if (!entry)
        return true;
    error_format(err, ERROR_USAGE, "the job is a dry run, and %s has no dry run", what);
    error_advise(err, "nothing has been changed; take dry-run out of the file to do it for real");
    return draft_blame(draft, entry->offset, err);
}

/* Rules add up, so that a target's own mask cannot undo one that is for all. */
static bool adds_up(enum option_id id)
{
    return options[id].repeats && id != OPTION_TABLES;
}

static bool is_endpoint(enum option_id id)
{
    return id == OPTION_SOURCE || id == OPTION_TARGET;
}

static bool counts(const struct job_draft *draft, size_t at, size_t target, size_t count)
{
    const struct entry *entry = &draft->entries[at];
    return (!entry->target || entry->target == target) &&
           (is_endpoint(entry->id) ||
            (at < count && options[entry->id].commands >> draft->command & 1));
}

static void replace(struct settings *settings, enum option_id id, const char *value)
{
    settings->values[id].count = 0;
    settings_add(settings, id, value, &(struct error){0});
}

/* Each of several targets is a job of its own, and cannot share a name or a directory. */
static void set_apart(const struct job_draft *draft, size_t target, struct settings *settings)
{
    struct arena *arena = &settings->arena;
    const char *name = draft_value(draft, target, OPTION_NAME);
    const char *shared_name = draft_value(draft, 0, OPTION_NAME);
    const char *state = draft_value(draft, 0, OPTION_STATE);
    if (name && shared_name)
        replace(settings, OPTION_NAME, arena_printf(arena, "%s-%s", shared_name, name));
    if (!state || draft_value(draft, target, OPTION_STATE))
        return;
    char *dir = name ? arena_printf(arena, "%s/target-%s", state, name)
                     : arena_printf(arena, "%s/target-%zu", state, target);
    for (char *at = dir + strlen(state) + 1; (at = strchr(at, '/'));)
        *at = '_';
    replace(settings, OPTION_STATE, dir);
}

static void take_entry(struct settings *settings, const struct entry *entry, const char **target)
{
    if (entry->id == OPTION_SOURCE)
        settings_add_argument(settings, entry->value);
    else if (entry->id == OPTION_TARGET)
        *target = entry->value;
    else if (options[entry->id].repeats)
        settings_add(settings, entry->id, entry->value, &(struct error){0});
    else
        replace(settings, entry->id, entry->value);
}

/* Of two rules that clash the later wins, but of two new names the earlier. */
static int turn_of(const struct entry *entry)
{
    bool first_wins = entry->id == OPTION_RENAME || entry->id == OPTION_MERGE;
    return first_wins ? RANK_COUNT + 1 - rank_of(entry) : rank_of(entry);
}

void draft_settle(const struct job_draft *draft, size_t target, size_t count,
                  struct settings *settings)
{
    int ranks[OPTION_COUNT] = {0};
    settings->command = draft->command;
    for (size_t i = 0; i < draft->entry_count; i++) {
        const struct entry *entry = &draft->entries[i];
        if (counts(draft, i, target, count) && rank_of(entry) > ranks[entry->id])
            ranks[entry->id] = rank_of(entry);
    }
    const char *to = NULL;
    for (int turn = 1; turn <= RANK_COUNT; turn++) {
        for (size_t i = 0; i < draft->entry_count; i++) {
            const struct entry *entry = &draft->entries[i];
            if (turn_of(entry) == turn && counts(draft, i, target, count) && !entry->is_off &&
                (rank_of(entry) == ranks[entry->id] || adds_up(entry->id)))
                take_entry(settings, entry, &to);
        }
    }
    if (to && commands[draft->command].target != TARGET_NONE)
        settings_add_argument(settings, to);
    if (draft->target_count && target)
        set_apart(draft, target, settings);
}
