#include "base/clock.h"
#include "base/log.h"
#include "cli/completion.h"
#include "cli/help.h"
#include "cli/job_file.h"
#include "cli/manual.h"
#include "cli/run.h"
#include "cli/serve.h"
#include "cli/served.h"
#include "file/stream.h"
#include "job/url.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum {
    EXIT_NO = 1,
    EXIT_USAGE = 2,
    EXIT_FAILED = 3,
    EXIT_TRY_AGAIN = 75,
    EXIT_SIGNAL = 128,
};

/* A second request ends the process at once, which is as safe as a crash. */
static void on_signal(int number)
{
    if (stop_requested())
        _exit(EXIT_SIGNAL + number);
    stop_request(number);
}

static void set_up_process(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
#ifdef M_MMAP_THRESHOLD /* Batches come and go by the thousand: keep their pages. */
    mallopt(M_MMAP_THRESHOLD, 4 * MIB);
    mallopt(M_TRIM_THRESHOLD, 32 * MIB);
#endif
}

static bool is_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static bool read_words(struct settings *settings, char **words, struct error *err)
{
    for (bool ended = false; *words; words++) {
        char *word = *words;
        if (!ended && strcmp(word, "--") == 0) {
            ended = true;
        } else if (ended || word[0] != '-' || !word[1]) {
            settings_add_argument(settings, word);
            url_hide_password(word);
        } else if (word[1] != '-') {
            error_format(err, ERROR_USAGE, "there is no option %.2s", word);
            return error_hint(err, "options have long names: see dbweir %s --help",
                              commands[settings->command].name);
        } else {
            enum option_id id;
            size_t len = strcspn(word + 2, "=");
            if (!option_find(settings->command, word + 2, len, &id, err))
                return false;
            char *value = word[2 + len] ? word + 3 + len : NULL;
            if (!value && options[id].value && words[1] && strncmp(words[1], "--", 2) != 0)
                value = *++words;
            if (!settings_add(settings, id, value, err))
                return false;
            if (value && options[id].is_secret) /* From the process list. */
                memset(value, 'x', strlen(value));
            else if (value)
                url_hide_password(value);
        }
    }
    return true;
}

/* Fills `help` instead of the settings if that, or another text about the program, is what was
 * asked for. */
static bool read_command_line(struct settings *settings, char **words, struct buf *help,
                              struct error *err)
{
    if (strcmp(*words, "--version") == 0 || strcmp(*words, "version") == 0) {
        buf_str(help, "dbweir " DBWEIR_VERSION "\n");
        return true;
    }
    if (strcmp(*words, "--manual") == 0) {
        manual_put(help);
        return true;
    }
    if (strcmp(*words, "--completion") == 0)
        return completion_put(help, words[1], err);
    bool wants_help = is_help(*words) || strcmp(*words, "help") == 0;
    words += wants_help;
    if (!*words) {
        help_put_overview(help);
        return true;
    }
    if (!command_find(*words++, &settings->command, err))
        return false;
    for (char **word = words; *word; word++)
        wants_help |= is_help(*word);
    if (wants_help)
        help_put_command(help, settings->command);
    return wants_help || read_words(settings, words, err);
}

static int report_failure(const struct error *err)
{
    if (err->kind == ERROR_STOPPED && err->code == EPIPE)
        return EXIT_SIGNAL + SIGPIPE;
    if (err->kind == ERROR_STOPPED) {
        log_info("interrupted before the end");
        return EXIT_SIGNAL + stop_requested();
    }
    log_error(err);
    if (err->kind == ERROR_USAGE)
        return EXIT_USAGE;
    return error_is_passing(err) || err->kind == ERROR_BUSY ? EXIT_TRY_AGAIN : EXIT_FAILED;
}

int main(int count, char **words)
{
    struct settings settings = {0};
    struct buf help = {0};
    struct error err;
    bool refused = false;
    int status = EXIT_USAGE;
    set_up_process();
    log_configure(isatty(STDERR_FILENO), false);
    served_set_up();
    if (count < 2) {
        help_put_overview(&help);
        fputs(buf_text(&help), stderr);
    } else if (read_command_line(&settings, words + 1, &help, &err) &&
               (help.len ? stream_to_stdout.write(NULL, help.data, help.len, &err)
                         : (settings.command == COMMAND_RUN ? job_file_run : run_command)(
                               &settings, &refused, &err))) {
        status = refused ? EXIT_NO : EXIT_SUCCESS;
    } else {
        status = report_failure(&err);
    }
    serve_end();
    buf_free(&help);
    arena_free(&settings.arena);
    return status;
}
