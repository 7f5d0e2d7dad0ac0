#include "job/file/load.h"

#include "job/file/native.h"
#include "job/file/paths.h"
#include "job/file/text.h"
#include "job/request.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <sys/stat.h>

/* A pipe has no folder of its own. */
static bool find_folder(struct job_draft *draft, const char *path, const char *confine,
                        struct error *err)
{
    struct stat file;
    bool has_own = strncmp(path, "/dev/", 5) != 0 || strncmp(path, "/dev/shm/", 9) == 0;
    has_own &= stat(path, &file) == 0 && S_ISREG(file.st_mode);
    const char *folder = confine   ? confine
                         : has_own ? dirname(arena_strdup(&draft->arena, path))
                                   : ".";
    char real[PATH_MAX];
    if (!realpath(folder, real)) {
        error_format_errno(err, errno, "open %s", folder);
        err->kind = ERROR_USAGE;
        return false;
    }
    draft->folder = arena_strdup(&draft->arena, real);
    draft->is_confined = confine != NULL;
    return true;
}

static bool read_entries(struct job_draft *draft, struct error *err)
{
    bool is_tree = job_text_parse(&draft->file, &draft->arena, err);
    for (const struct foreign_reader *const *reader = foreign_readers; *reader; reader++) {
        if ((*reader)->recognises(&draft->file))
            return (*reader)->translate(&draft->file, draft, err);
    }
    if (is_tree && native_read(draft, err))
        return true;
    const char *text = draft->file.text, *odd = strstr(text, "\xc2\xa0");
    if (odd) /* As text that is copied from a web page has. */
        error_advise(err, "line %zu has a no-break space, which looks like a space but is none",
                     json_node_line(&(struct json_node){.offset = (size_t)(odd - text)}, text));
    return false;
}

/* The file's --format is that of its changes, and means nothing to a report. */
static bool change_command(struct job_draft *draft, const char *name, struct error *err)
{
    enum command_id before = draft->command;
    if (!command_find(name, &draft->command, err))
        return false;
    bool reports = draft->command == COMMAND_VERIFY || draft->command == COMMAND_SCHEMA;
    for (size_t i = 0; reports && before != draft->command && i < draft->entry_count; i++)
        draft->entries[i].is_off |= draft->entries[i].id == OPTION_FORMAT;
    return native_has_command(draft->command) ||
           error_set(err, ERROR_USAGE, "--command %s is not a job", name);
}

/* A path on the command line starts where the user is, and not at the file. */
static bool add_given(struct job_draft *draft, enum option_id id, const char *value,
                      struct error *err)
{
    struct entry entry = {id, options[id].value ? value : NULL, .offset = FROM_COMMAND_LINE};
    const char *path = paths_find(&entry);
    char here[PATH_MAX];
    if (path && *path != '/' && strcmp(path, "-") != 0 && realpath(".", here))
        entry.value =
            arena_printf(&draft->arena, "%.*s%s/%s", (int)(path - value), value, here, path);
    return draft_add_entry(draft, entry, err);
}

static bool read_given(struct job_draft *draft, const struct settings *given, struct error *err)
{
    const char *command = settings_text(given, OPTION_COMMAND);
    if (command && !change_command(draft, command, err))
        return false;
    if (given->values[OPTION_TARGET].count && draft->target_count)
        return error_set(err, ERROR_USAGE, "--target does not go with a file that has targets");
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        bool is_endpoint = id == OPTION_SOURCE || id == OPTION_TARGET;
        if (options[id].commands == 1U << COMMAND_RUN && !is_endpoint)
            continue;
        for (size_t i = 0; i < given->values[id].count; i++) {
            const char *name = options[id].name;
            if ((!is_endpoint &&
                 !option_find(draft->command, name, strlen(name), &(enum option_id){0}, err)) ||
                !add_given(draft, id, given->values[id].items[i], err))
                return false;
        }
    }
    return true;
}

static bool check_endpoints(const struct job_draft *draft, bool is_own_command, struct error *err)
{
    const struct command *command = &commands[draft->command];
    bool has_target = draft->target_count || draft_value(draft, 0, OPTION_TARGET);
    const char *missing = !draft_value(draft, 0, OPTION_SOURCE)               ? "source"
                          : !has_target && command->target == TARGET_REQUIRED ? "target"
                                                                              : NULL;
    if (missing) {
        error_format(err, ERROR_USAGE, "%s: the job has no %s, which %s needs", draft->file.path,
                     missing, command->name);
        return error_hint(err, "add it to the file, or give --%s", missing);
    }
    return !has_target || command->target || !is_own_command ||
           error_set(err, ERROR_USAGE, "%s: the command %s takes no target", draft->file.path,
                     command->name);
}

/* Another command leaves out the keys that it does not know, but must not leave out this one. */
static bool check_dry_run(const struct job_draft *draft, struct error *err)
{
    enum command_id command = draft->command;
    bool repairs = false;
    for (size_t i = 0; i < draft->entry_count; i++)
        repairs |= draft->entries[i].id == OPTION_REPAIR && !draft->entries[i].is_off;
    bool only_reads = command == COMMAND_CHECK || command == COMMAND_SCHEMA ||
                      command == COMMAND_EVENTS || (command == COMMAND_VERIFY && !repairs);
    bool ok = true, is_safe = only_reads || options[OPTION_DRY_RUN].commands >> command & 1;
    for (size_t target = 1; ok && !is_safe && target <= job_file_count(draft); target++)
        ok =
            draft_refuse_dry_run(draft, target, repairs ? "--repair" : commands[command].name, err);
    return ok;
}

bool job_file_load(struct job_draft *draft, const char *path, const struct settings *given,
                   struct error *err)
{
    draft->given = given;
    return job_text_read(&draft->file, path, &draft->arena, err) &&
           find_folder(draft, path, settings_text(given, OPTION_CONFINE), err) &&
           read_entries(draft, err) && read_given(draft, given, err) && check_dry_run(draft, err) &&
           check_endpoints(draft, !given->values[OPTION_COMMAND].count, err);
}

static bool fails_alike(const struct job_draft *draft, size_t target, size_t count,
                        const struct error *failure)
{
    struct settings settings = {0};
    struct spec spec = {0};
    struct error err;
    draft_settle(draft, target, count, &settings);
    bool fails = !request_build(&spec, &settings, &err);
    request_free(&spec);
    arena_free(&settings.arena);
    return fails && strcmp(err.message, failure->message) == 0;
}

/* Options are read far from here, so the one at fault is found by leaving entries out. */
static bool find_by_trial(const struct job_draft *draft, size_t target, const struct error *err,
                          size_t *offset)
{
    size_t sound = 0, faulty = draft->entry_count;
    if (!fails_alike(draft, target, faulty, err) || fails_alike(draft, target, sound, err))
        return false;
    while (sound + 1 < faulty) {
        size_t middle = sound + (faulty - sound) / 2;
        *(fails_alike(draft, target, middle, err) ? &faulty : &sound) = middle;
    }
    *offset = draft->entries[sound].offset;
    return true;
}

/* Where the message first speaks of the entry; NULL if it does not. */
static const char *find_mention(const char *message, const struct entry *entry)
{
    const char *name = options[entry->id].name;
    if (entry->id == OPTION_SOURCE || entry->id == OPTION_TARGET) {
        const char *whole = strstr(message, entry->value);
        return whole ? whole : strstr(message, name);
    }
    for (const char *at = message; (at = strstr(at, "--")); at += 2) {
        if (strncmp(at + 2, name, strlen(name)) == 0 && strchr(" :,", at[2 + strlen(name)]))
            return message;
    }
    return NULL;
}

static bool find_by_name(const struct job_draft *draft, size_t target, const struct error *err,
                         size_t *offset)
{
    const char *first = NULL;
    for (size_t i = 0; i < draft->entry_count; i++) {
        const struct entry *entry = &draft->entries[i];
        const char *at = find_mention(err->message, entry);
        if (at && (!entry->target || entry->target == target) && (!first || at <= first)) {
            *offset = entry->offset;
            first = at;
        }
    }
    return first != NULL;
}

bool job_file_locate(const struct job_draft *draft, size_t target, struct error *err)
{
    if (err->kind != ERROR_USAGE)
        return false;
    size_t offset;
    if (find_by_trial(draft, target, err, &offset) || find_by_name(draft, target, err, &offset))
        return draft_blame(draft, offset, err);
    return error_wrap(err, "%s", draft->file.path);
}
