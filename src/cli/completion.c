#include "cli/completion.h"

#include "engine/control/order.h"
#include "job/options.h"
#include "job/registry.h"

#include <assert.h>
#include <stdio.h>

/* What can stand in one place of a command line. */
struct offer {
    enum {
        OFFER_WORDS,
        OFFER_FILES,
        OFFER_FOLDERS,
    } kind;
    char words[512]; /* Each has a space before it. None needs quotes. */
};

static void add_word(struct offer *offer, const char *word)
{
    size_t len = strlen(offer->words);
    assert(len + 1 + strlen(word) < sizeof offer->words);
    snprintf(offer->words + len, sizeof offer->words - len, " %s", word);
}

static bool takes(enum command_id command, enum option_id id)
{
    return options[id].commands >> command & 1 || command == COMMAND_RUN;
}

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

/* Out of a form such as read-only|command:CMD|manual, the choices that have nothing to fill in. */
static void add_choices(struct offer *offer, const char *form)
{
    while (*form && *form != ' ') {
        size_t len = strcspn(form, "| ");
        char *choice = mem_strndup(form, len);
        if (strspn(choice, "abcdefghijklmnopqrstuvwxyz-") == len)
            add_word(offer, choice);
        free(choice);
        form += len + (form[len] == '|');
    }
}

static struct offer offer_value(enum command_id command, enum option_id id)
{
    struct offer offer = {OFFER_WORDS};
    if (id == OPTION_MESSAGES || (id == OPTION_FORMAT && takes(command, OPTION_FORMAT_OPTION) &&
                                  command != COMMAND_SCHEMA)) {
        for (size_t i = 0; registry_format_name(i); i++)
            add_word(&offer, registry_format_name(i));
    } else if (id == OPTION_FORMAT) {
        add_choices(&offer, "text|json");
    } else if (id == OPTION_TO) {
        for (const struct schema_dialect *dialect = registry_dialects; dialect->name; dialect++)
            add_word(&offer, dialect->name);
    } else if (id == OPTION_COMMAND) {
        for (enum command_id other = 0; other < COMMAND_COUNT; other++) {
            if (!commands[other].arguments)
                add_word(&offer, commands[other].name);
        }
    } else if (id == OPTION_FROM || id == OPTION_UNTIL) {
        add_choices(&offer, id == OPTION_FROM ? "now|earliest" : "caught-up");
    } else if (ends_with(options[id].value, "FILE")) {
        offer.kind = OFFER_FILES;
    } else if (ends_with(options[id].value, "DIR")) {
        offer.kind = OFFER_FOLDERS;
    } else {
        add_choices(&offer, options[id].value);
    }
    return offer;
}

/* The words of which the first argument is one, if any. Other arguments may be paths. */
static struct offer offer_action(enum command_id command)
{
    struct offer offer = {OFFER_WORDS};
    const char *form = commands[command].arguments;
    if (command == COMMAND_JOB) {
        for (size_t kind = 0; kind < ORDER_STATUS; kind++)
            add_word(&offer, order_names[kind]);
    } else if (form) {
        add_choices(&offer, form);
    }
    return offer;
}

/* The first clause of a help text, inside single quotes, with `\` before each of `special`. */
static void put_brief(struct buf *out, const char *help, const char *special)
{
    for (; *help && !(strchr(".;", *help) && help[1] == ' '); help++) {
        if (*help == '\'') {
            buf_str(out, "'\\''");
            continue;
        }
        if (strchr(special, *help))
            buf_char(out, '\\');
        buf_char(out, *help);
    }
}

static void put_bash_command(struct buf *out, enum command_id command)
{
    buf_printf(out, "    %s)\n        actions='%s'\n        options='--help",
               commands[command].name, offer_action(command).words);
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        if (takes(command, id))
            buf_printf(out, " --%s", options[id].name);
    }
    buf_str(out, "'\n        case $before in\n");
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        if (!takes(command, id) || !options[id].value)
            continue;
        struct offer offer = offer_value(command, id);
        buf_printf(out, "        --%s) ", options[id].name);
        if (offer.kind == OFFER_WORDS)
            buf_printf(out, "words='%s' ;;\n", offer.words);
        else
            buf_printf(out, "words='' paths=%s ;;\n",
                       offer.kind == OFFER_FILES ? "default" : "dirnames");
    }
    buf_str(out, "        esac\n        ;;\n");
}

static void put_bash(struct buf *out)
{
    buf_str(out, "# shellcheck shell=bash\n"
                 "_dbweir() {\n"
                 "    local typed=$2 before=$3 words=- actions='' options='' paths=''\n"
                 "    # Bash makes three words of --option=value.\n"
                 "    [[ $before != = ]] || before=${COMP_WORDS[COMP_CWORD - 2]}\n"
                 "    case ${COMP_WORDS[1]} in\n");
    for (enum command_id command = 0; command < COMMAND_COUNT; command++)
        put_bash_command(out, command);
    buf_str(out, "    esac\n"
                 "    if ((COMP_CWORD == 1)) || [[ $before == help && $COMP_CWORD == 2 ]]; then\n"
                 "        words='--help --version");
    for (enum command_id command = 0; command < COMMAND_COUNT; command++)
        buf_printf(out, " %s", commands[command].name);
    buf_str(out, "'\n"
                 "    elif [[ $words != - ]]; then\n"
                 "        :\n"
                 "    elif [[ $typed == -* ]]; then\n"
                 "        words=$options\n"
                 "    elif ((COMP_CWORD == 2)) && [[ -n $actions ]]; then\n"
                 "        words=$actions\n"
                 "    else\n"
                 "        words='' paths=default\n"
                 "    fi\n"
                 "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$typed\")\n"
                 "    [[ -z $paths ]] || compopt -o \"$paths\"\n"
                 "}\n"
                 "complete -F _dbweir dbweir\n");
}

static void put_zsh_option(struct buf *out, enum command_id command, enum option_id id)
{
    const struct option *option = &options[id];
    buf_printf(out, "        '%s--%s%s[", option->repeats ? "*" : "", option->name,
               option->value ? "=" : "");
    put_brief(out, option->help, "\\[]:");
    buf_char(out, ']');
    if (option->value) {
        struct offer offer = offer_value(command, id);
        buf_char(out, ':');
        put_brief(out, option->value, "\\:");
        if (offer.kind != OFFER_WORDS)
            buf_str(out, offer.kind == OFFER_FILES ? ":_files" : ":_path_files -/");
        else if (*offer.words)
            buf_printf(out, ":(%s)", offer.words + 1);
        else
            buf_str(out, ": ");
    }
    buf_str(out, "' \\\n");
}

static void put_zsh(struct buf *out)
{
    buf_str(out, "#compdef dbweir\n\nif ((CURRENT == 2)); then\n    local -a known=(\n");
    for (enum command_id command = 0; command < COMMAND_COUNT; command++) {
        buf_printf(out, "        '%s:", commands[command].name);
        put_brief(out, commands[command].summary, "\\");
        buf_str(out, "'\n");
    }
    buf_str(out, "    )\n    _describe command known\n    return\nfi\n\n"
                 "shift words\n((CURRENT--))\ncase $words[1] in\n");
    for (enum command_id command = 0; command < COMMAND_COUNT; command++) {
        buf_printf(out, "%s)\n    _arguments -S '--help[Show the options, with examples]' \\\n",
                   commands[command].name);
        for (enum option_id id = 0; id < OPTION_COUNT; id++) {
            if (takes(command, id))
                put_zsh_option(out, command, id);
        }
        if (*offer_action(command).words)
            buf_printf(out, "        '1:action:(%s)' \\\n", offer_action(command).words + 1);
        buf_str(out, "        '*:argument:_files'\n    ;;\n");
    }
    buf_str(out, "esac\n");
}

static void put_fish_option(struct buf *out, enum command_id command, enum option_id id)
{
    buf_printf(out, "complete -c dbweir -n '__dbweir_in %s' -l %s -d '", commands[command].name,
               options[id].name);
    put_brief(out, options[id].help, "\\");
    buf_char(out, '\'');
    if (options[id].value) {
        struct offer offer = offer_value(command, id);
        if (offer.kind == OFFER_FILES)
            buf_str(out, " -r -F");
        else
            buf_printf(out, " -x -a '%s'",
                       offer.kind == OFFER_WORDS ? offer.words : "(__fish_complete_directories)");
    }
    buf_char(out, '\n');
}

static void put_fish(struct buf *out)
{
    buf_str(out, "function __dbweir_in\n"
                 "    set -l words (commandline -opc)\n"
                 "    test \"$words[2]\" = \"$argv[1]\"\n"
                 "end\n");
    for (enum command_id command = 0; command < COMMAND_COUNT; command++) {
        const char *name = commands[command].name;
        buf_printf(out, "\ncomplete -c dbweir -n '__dbweir_in' -f -a %s -d '", name);
        put_brief(out, commands[command].summary, "\\");
        buf_printf(out,
                   "'\ncomplete -c dbweir -n '__dbweir_in %s' -l help"
                   " -d 'Show the options, with examples'\n",
                   name);
        if (*offer_action(command).words)
            buf_printf(out,
                       "complete -c dbweir -n '__dbweir_in %s;"
                       " and test (count (commandline -opc)) = 2' -f -a '%s'\n",
                       name, offer_action(command).words);
        for (enum option_id id = 0; id < OPTION_COUNT; id++) {
            if (takes(command, id))
                put_fish_option(out, command, id);
        }
    }
}

bool completion_put(struct buf *out, const char *shell, struct error *err)
{
    static void (*const writers[])(struct buf *) = {put_bash, put_zsh, put_fish};
    int choice = shell ? choice_find("bash|zsh|fish", shell, strlen(shell)) : -1;
    if (choice < 0)
        return error_set(err, ERROR_USAGE, "--completion needs one of bash, zsh and fish");
    writers[choice](out);
    return true;
}
