#include "cli/manual.h"

#include "cli/help.h"
#include "job/registry.h"

struct term {
    const char *name, *meaning;
};

static const char description[] =
    "dbweir creates the tables, copies the rows while the source is being written to, follows the "
    "change log, and proves the copy equal. Data goes to standard output, and all else to standard "
    "error. SIGINT and SIGTERM stop a job between two transactions. The same command then carries "
    "on, as it does after a crash.";

static const struct term addresses[] = {
    {"mysql://user:password@host:port/db",
     "MySQL or MariaDB. Without db, a source means every database, and a target keeps the source's "
     "names. Add ?ssl-mode=verify-full&ssl-ca=FILE to verify the server."},
    {"oceanbase://user@host:port/db?tenant=T",
     "OceanBase in MySQL mode. Its changes also need &logproxy=HOST:PORT."},
    {"logproxy://user@host:port/tenant.db.table", "The changes that a LogProxy serves."},
    {"postgres://user@host:port/db", "A target. Each database of the source becomes a schema."},
    {"oracle://user@host:port/service?pdb=P", "A source, through LogMiner."},
    {"kafka://host:port/prefix", "A target, or a source of changes."},
    {"store:DIR", "A change store: a target, or a source of changes."},
    {"file:DIR", "A target: rotating files in any --format."},
    {"plugin:PATH", "A source or a target of your own."},
    {"PATH ...", "A source: binlog files, oblogmsg records, LogMiner dumps or schema dumps; plain, "
                 "gzip or zstd. - is standard input."},
    {0},
};

static const struct term statuses[] = {
    {"0", "Done, or an endless stream was asked to stop."},
    {"1", "The answer is no: differences, undecided rows or failed checks."},
    {"2", "Wrong usage or job file."},
    {"3", "Failed, and needs a person: bad data, drift, a purged log."},
    {"75", "Failed, and trying again may help."},
    {"128 + signal", "Interrupted before a finite job was finished."},
    {0},
};

static const struct term variables[] = {
    {"DBWEIR_SOURCE_PASSWORD, DBWEIR_TARGET_PASSWORD", "For an address that has no password."},
    {"DBWEIR_SOURCE_ADMIN_PASSWORD, DBWEIR_TARGET_ADMIN_PASSWORD", "For the accounts of cutover."},
    {"DBWEIR_FENCE, DBWEIR_SIDE, DBWEIR_JOB", "Set by cutover for the command of a --fence."},
    {"DBWEIR_HASH_KEY", "The key for --hash."},
    {"DBWEIR_TOKEN", "The token that HTTP requests must give."},
    {"DBWEIR_ORACLE_DRIVER", "The path of Oracle's ODBC driver."},
    {"XDG_STATE_HOME", "Takes the place of ~/.local/state."},
    {"TMPDIR", "Where a large transaction waits for its commit; by default /var/tmp."},
    {"NO_COLOR", "If it is set, nothing is coloured."},
    {0},
};

static const struct term files[] = {
    {"~/.local/state/dbweir", "A directory for each job, with its store and its schema history."},
    {"~/.my.cnf, ~/.pgpass", "Passwords that are given in no other way."},
    {0},
};

/* Formatters turn some characters into typographic ones, which could not be pasted in a shell. */
static void put_text(struct buf *out, const char *text)
{
    static const char special[] = "\\-'`~^";
    static const char *const spelt[] = {"\\e", "\\-", "\\(aq", "\\(ga", "\\(ti", "\\(ha"};
    for (; *text; text++) {
        const char *found = strchr(special, *text);
        if (*text == '.' && out->data[out->len - 1] == '\n')
            buf_str(out, "\\&");
        if (found)
            buf_str(out, spelt[found - special]);
        else
            buf_char(out, *text);
    }
}

static void put_between(struct buf *out, const char *before, const char *text, const char *after)
{
    buf_str(out, before);
    put_text(out, text);
    buf_str(out, after);
}

static void put_terms(struct buf *out, const char *title, const struct term *terms)
{
    buf_printf(out, ".SH \"%s\"\n", title);
    for (; terms->name; terms++) {
        put_between(out, ".TP\n\\fB", terms->name, "\\fR\n");
        put_between(out, "", terms->meaning, "\n");
    }
}

static void put_command(struct buf *out, const struct command *command)
{
    put_between(out, ".SS \"", command->name, " ");
    put_between(out, "", help_arguments(command), "\"\n");
    put_between(out, "", command->about, "\n");
    put_between(out, ".PP\n.EX\n", command->examples, ".EE\n");
}

static void put_option(struct buf *out, const struct option *option)
{
    put_between(out, ".TP\n\\fB\\-\\-", option->name, "\\fR");
    if (option->value)
        put_between(out, " \\fI", option->value, "\\fR");
    put_between(out, "\n", option->help, ".\n");
    if (option->fallback)
        put_between(out, "The default is \\fB", option->fallback, "\\fR.\n");
    if (option->repeats)
        buf_str(out, "It may be given more than once.\n");
    const char *joint = ".br\nFor ";
    for (enum command_id id = 0; id < COMMAND_COUNT; id++) {
        if (option->commands >> id & 1) {
            put_between(out, joint, commands[id].name, "");
            joint = ", ";
        }
    }
    buf_str(out, ".\n");
}

void manual_put(struct buf *out)
{
    buf_str(out, ".TH DBWEIR 1 \"\" \"dbweir " DBWEIR_VERSION "\"\n"
                 ".nh\n.nr HY 0\n.ad l\n.ds AD l\n"
                 ".SH NAME\ndbweir \\- move a live database\n"
                 ".SH SYNOPSIS\n"
                 "\\fBdbweir\\fR \\fICOMMAND ARGUMENTS\\fR [\\fIOPTIONS\\fR]\n.br\n"
                 "\\fBdbweir\\fR [\\fICOMMAND\\fR] \\fB\\-\\-help\\fR\n.br\n"
                 "\\fBdbweir \\-\\-version\\fR | \\fB\\-\\-manual\\fR | "
                 "\\fB\\-\\-completion\\fR \\fIbash\\fR|\\fIzsh\\fR|\\fIfish\\fR\n");
    put_between(out, ".SH DESCRIPTION\n", description, "\n.SH COMMANDS\n");
    for (enum command_id id = 0; id < COMMAND_COUNT; id++)
        put_command(out, &commands[id]);
    put_terms(out, "ADDRESSES", addresses);
    buf_str(out, ".SH OPTIONS\n");
    for (enum option_id id = 0; id < OPTION_COUNT; id++)
        put_option(out, &options[id]);
    buf_str(out, ".SH FORMATS\nChanges can be written as");
    for (size_t i = 0; registry_format_name(i); i++)
        put_between(out, i ? ",\n\\fB" : "\n\\fB", registry_format_name(i), "\\fR");
    buf_str(out, ".\n");
    put_terms(out, "EXIT STATUS", statuses);
    put_terms(out, "ENVIRONMENT", variables);
    put_terms(out, "FILES", files);
    buf_str(out, ".SH \"SEE ALSO\"\nThe full manual, with guides and examples, begins at "
                 "\\fIshare/doc/dbweir/README.md\\fR under the prefix, which is usually "
                 "\\fI/usr\\fR or \\fI/usr/local\\fR.\n");
}
