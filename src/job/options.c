#include "job/options.h"

#include "base/number.h"

#include <ctype.h>
#include <limits.h>
#include <strings.h>

enum {
    LONGEST_NAME = 40,
    FARTHEST_TYPO = 2,
};

size_t typing_distance(const char *typed, size_t len, const char *name)
{
    size_t row[LONGEST_NAME + 1];
    len = size_min(len, LONGEST_NAME);
    for (size_t i = 0; i <= len; i++)
        row[i] = i;
    for (; *name; name++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= len; i++) {
            size_t changed = diagonal + (tolower((unsigned char)typed[i - 1]) != *name);
            diagonal = row[i];
            row[i] = size_min(changed, size_min(row[i], row[i - 1]) + 1);
        }
    }
    return row[len];
}

bool command_find(const char *name, enum command_id *id, struct error *err)
{
    const char *nearest = NULL;
    for (*id = 0; *id < COMMAND_COUNT; ++*id) {
        if (strcmp(commands[*id].name, name) == 0)
            return true;
        if (typing_distance(name, strlen(name), commands[*id].name) <= FARTHEST_TYPO)
            nearest = commands[*id].name;
    }
    /* A URL in this place may hold a password. */
    error_format(err, ERROR_USAGE, "there is no command %.*s", (int)strcspn(name, ":"), name);
    return nearest ? error_hint(err, "did you mean %s?", nearest)
                   : error_hint(err, "dbweir --help lists the commands");
}

bool option_find(enum command_id command, const char *name, size_t len, enum option_id *id,
                 struct error *err)
{
    const char *nearest = NULL;
    size_t least = FARTHEST_TYPO + 1;
    for (*id = 0; *id < OPTION_COUNT; ++*id) {
        const struct option *option = &options[*id];
        if (!(option->commands >> command & 1) && command != COMMAND_RUN)
            continue;
        if (strlen(option->name) == len && memcmp(option->name, name, len) == 0)
            return true;
        if (typing_distance(name, len, option->name) < least) {
            least = typing_distance(name, len, option->name);
            nearest = option->name;
        }
    }
    error_format(err, ERROR_USAGE, "%s has no option --%.*s", commands[command].name,
                 (int)size_min(len, strcspn(name, ":")), name);
    return nearest ? error_hint(err, "did you mean --%s?", nearest)
                   : error_hint(err, "dbweir %s --help lists its options", commands[command].name);
}

static void add_text(struct settings *settings, struct texts *texts, const char *text)
{
    *ARENA_PUSH(&settings->arena, texts->items, texts->count) =
        arena_strdup(&settings->arena, text);
}

void settings_add_argument(struct settings *settings, const char *text)
{
    add_text(settings, &settings->arguments, text);
}

/* The engine and the drivers know these words in lower case only. */
static const char *spell_place(const char *text)
{
    static const char *const words[] = {"now", "earliest", "caught-up"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i]) == 0)
            return words[i];
    }
    return text;
}

bool settings_add(struct settings *settings, enum option_id id, const char *value,
                  struct error *err)
{
    const struct option *option = &options[id];
    if (option->value && (!value || !*value))
        return error_set(err, ERROR_USAGE, "--%s needs a value: --%s %s", option->name,
                         option->name, option->value);
    if (!option->value && value)
        return error_set(err, ERROR_USAGE, "--%s takes no value", option->name);
    if (settings->values[id].count && option->value && !option->repeats)
        return error_set(err, ERROR_USAGE, "--%s is given twice", option->name);
    value = value ? value : "";
    if (option_has_choices(id) && choice_find(option->value, value, strlen(value)) < 0)
        return error_set(err, ERROR_USAGE, "--%s %s is not one of %s", option->name, value,
                         option->value);
    add_text(settings, &settings->values[id],
             option->value && strcmp(option->value, "PLACE") == 0 ? spell_place(value) : value);
    return true;
}

const char *settings_text(const struct settings *settings, enum option_id id)
{
    return settings->values[id].count ? settings->values[id].items[0] : options[id].fallback;
}

bool settings_number(const struct settings *settings, enum option_id id, unsigned least,
                     unsigned *number, struct error *err)
{
    const char *text = settings_text(settings, id);
    uint64_t value;
    if (!text)
        return true;
    if (!number_parse_u64(text, strlen(text), &value) || value < least || value > UINT_MAX)
        return error_set(err, ERROR_USAGE, "--%s %s is not a whole number from %u to %u",
                         options[id].name, text, least, UINT_MAX);
    *number = (unsigned)value;
    return true;
}

bool settings_size(const struct settings *settings, enum option_id id, size_t least, size_t *bytes,
                   struct error *err)
{
    const char *text = settings_text(settings, id);
    if (!text)
        return true;
    size_t digits = strspn(text, "0123456789");
    const char *unit = text + digits + (text[digits] == ' ');
    int spelling = choice_find("|b|b|k|kb|kib|m|mb|mib|g|gb|gib|t|tb|tib", unit, strlen(unit));
    int shift = spelling / 3 * 10;
    uint64_t value;
    if (spelling < 0 || !number_parse_u64(text, digits, &value) || value > SIZE_MAX >> shift ||
        value << shift < least)
        return error_set(
            err, ERROR_USAGE, "--%s %s is not a size of at least %zu%s, such as 512MiB or 2GiB",
            options[id].name, text, least < KIB ? least : least / (least < MIB ? KIB : MIB),
            least < KIB   ? "B"
            : least < MIB ? "KiB"
                          : "MiB");
    *bytes = value << shift;
    return true;
}

bool settings_duration(const struct settings *settings, enum option_id id, int64_t *seconds,
                       struct error *err)
{
    static const int64_t lengths_s[] = {1, 60, 3600, 86400};
    const char *text = settings_text(settings, id);
    if (!text)
        return true;
    size_t digits = strspn(text, "0123456789");
    int unit = choice_find("s|m|h|d", text + digits, strlen(text + digits));
    uint64_t value;
    if (!number_parse_u64(text, digits, &value) || value > UINT_MAX ||
        (unit < 0 && strcmp(text, "0") != 0))
        return error_set(err, ERROR_USAGE, "--%s %s is not a time such as 90s, 30m, 12h or 7d",
                         options[id].name, text);
    *seconds = unit < 0 ? 0 : (int64_t)value * lengths_s[unit];
    return true;
}

int choice_find(const char *choices, const char *word, size_t len)
{
    for (int place = 0;; place++) {
        size_t choice_len = strcspn(choices, "|");
        if (choice_len == len && strncasecmp(choices, word, len) == 0)
            return place;
        if (!choices[choice_len])
            return -1;
        choices += choice_len + 1;
    }
}

bool option_has_choices(enum option_id id)
{
    const char *form = options[id].value;
    return form && !options[id].repeats && strchr(form, '|') &&
           !form[strspn(form, "abcdefghijklmnopqrstuvwxyz-|")];
}

int settings_choice(const struct settings *settings, enum option_id id)
{
    const char *text = settings_text(settings, id);
    return text ? choice_find(options[id].value, text, strlen(text)) : -1;
}
