#include "cli/help.h"

enum {
    WIDTH = 100,
    HELP_COLUMN = 32,
};

static const char addresses[] =
    "A server is mysql://user:password@host:port/db; or postgres://, oceanbase://, oracle:// or "
    "kafka://.\n"
    "Without db, a source means every database, and a target keeps the source's names. Add\n"
    "?ssl-mode=verify-full&ssl-ca=FILE to verify the server.\n";

/* Appends words to a line that has reached `indent`, and ends it. */
static void put_wrapped(struct buf *out, const char *text, int indent)
{
    for (size_t column = (size_t)indent; *text; text += strspn(text, " ")) {
        size_t len = strcspn(text, " ");
        if (column + 1 + len > WIDTH) {
            buf_printf(out, "\n%*s", indent, "");
            column = (size_t)indent;
        } else if (column > (size_t)indent) {
            buf_char(out, ' ');
            column++;
        }
        buf_add(out, text, len);
        column += len;
        text += len;
    }
    buf_char(out, '\n');
}

const char *help_arguments(const struct command *command)
{
    static const char *const forms[] = {"SOURCE", "SOURCE [TARGET]", "SOURCE TARGET"};
    return command->arguments ? command->arguments : forms[command->target];
}

void help_put_overview(struct buf *out)
{
    buf_str(out, "dbweir moves a live database: it copies the rows, follows the change log and "
                 "proves the copy equal.\n\n"
                 "Usage: dbweir COMMAND ARGUMENTS [OPTIONS]\n\nCommands:\n");
    for (const struct command *command = commands; command < commands + COMMAND_COUNT; command++)
        buf_printf(out, "  %-8s %-21s %s\n", command->name, help_arguments(command),
                   command->summary);
    buf_printf(out,
               "\n%s\nExample:\n  %.*s\n\ndbweir COMMAND --help shows a command's options, with "
               "more examples.\n",
               addresses, (int)strcspn(commands->examples, "\n"), commands->examples);
}

static void put_option(struct buf *out, const struct option *option)
{
    size_t start = out->len;
    buf_printf(out, "  --%s %s", option->name, option->value ? option->value : "");
    int used = (int)(out->len - start);
    bool fits = used < HELP_COLUMN - 1;
    buf_printf(out, "%s%*s", fits ? "" : "\n", fits ? HELP_COLUMN - used : HELP_COLUMN, "");
    char *help = option->fallback ? mem_printf("%s (default: %s)", option->help, option->fallback)
                                  : mem_strdup(option->help);
    put_wrapped(out, help, HELP_COLUMN);
    free(help);
}

void help_put_command(struct buf *out, enum command_id id)
{
    const struct command *command = &commands[id];
    buf_printf(out, "Usage: dbweir %s %s [OPTIONS]\n\n", command->name, help_arguments(command));
    put_wrapped(out, command->about, 0);
    if (!command->arguments)
        buf_printf(out, "\n%s", addresses);
    if (command->reads_files)
        buf_printf(out,
                   "SOURCE may also be %s files (plain, gzip or zstd), or - for standard input.\n",
                   id == COMMAND_SCHEMA ? "dump" : "binlog");
    if (id == COMMAND_SYNC || id == COMMAND_TAIL)
        buf_str(out,
                "store:DIR is a change store, which sync writes and which sync and tail read.\n");
    if (id <= COMMAND_SYNC)
        buf_str(out, "TARGET may also be file:DIR, for files in any --format, or plugin:PATH.\n");
    buf_str(out, "\nOptions:\n");
    for (const struct option *option = options; option < options + OPTION_COUNT; option++) {
        if (option->commands >> id & 1)
            put_option(out, option);
    }
    buf_str(out, "\nExamples:\n");
    for (const char *line = command->examples; *line; line += strcspn(line, "\n") + 1)
        buf_printf(out, "  %.*s\n", (int)strcspn(line, "\n"), line);
}
