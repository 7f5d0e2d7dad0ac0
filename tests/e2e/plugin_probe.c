/*
 * A plug-in that does as its options say.
 *
 * As a sink it keeps no progress, and appends a line for each row to `file`. It waits while the
 * file `gate` exists, and fails for good on a row of the table `refuse`.
 * As a source it gives `rows` rows in one transaction, with `value` in a column of type `type`.
 */
#include <dbweir/plugin.h>

#include <stdlib.h>
#include <unistd.h>

#ifndef VERSION
#define VERSION DBWEIR_PLUGIN_VERSION
#endif

struct probe {
    const dbweir_setup *setup;
    FILE *file;
    dbweir_column columns[2];
    dbweir_table table;
    dbweir_value row[2];
};

static const char *option(const struct probe *self, const char *key)
{
    const char *value = dbweir_option_of(self->setup, key);
    return value ? value : "";
}

static void *probe_open(const dbweir_setup *setup, dbweir_error *err)
{
    const char *authorities = getenv("SSL_CERT_FILE");
    if (authorities && strcmp(authorities, "/dev/null") == 0) {
        dbweir_fail(err, DBWEIR_ERROR_FAILED, "the system's authorities are hidden from me");
        return NULL;
    }
    struct probe *self = calloc(1, sizeof *self);
    self->setup = setup;
    self->file = fopen(option(self, "file"), "a");
    self->columns[0] = (dbweir_column){"id", DBWEIR_TYPE_INT, 1};
    self->columns[1] = (dbweir_column){"value", atoi(option(self, "type")), 0, true, 6, 2};
    self->table = (dbweir_table){"app", "probe", self->columns, 2};
    return self;
}

static void probe_close(void *handle)
{
    struct probe *self = handle;
    if (self->file)
        fclose(self->file);
    free(self);
}

static bool probe_write(void *handle, const dbweir_change *change, dbweir_error *err)
{
    struct probe *self = handle;
    while (access(option(self, "gate"), F_OK) == 0)
        usleep(10000);
    if (!change->table)
        return true;
    if (strcmp(change->table->name, option(self, "refuse")) == 0)
        return dbweir_fail(err, DBWEIR_ERROR_FAILED, "refused as told");
    const dbweir_value *row = change->after ? change->after : change->before;
    fprintf(self->file, "%s %lld %s\n", change->table->name, (long long)row->i,
            option(self, "word"));
    return true;
}

static bool probe_commit(void *handle, const dbweir_record *records, size_t count,
                         dbweir_error *err)
{
    (void)records, (void)count, (void)err;
    return fflush(((struct probe *)handle)->file) == 0;
}

static dbweir_result probe_begin(void *handle, uint64_t after, uint64_t *end, int64_t *time_us,
                                 dbweir_error *err)
{
    (void)handle, (void)time_us, (void)err;
    *end = 1;
    return after ? DBWEIR_NO : DBWEIR_YES;
}

static dbweir_result probe_next(void *handle, dbweir_change *row, dbweir_error *err)
{
    (void)err;
    struct probe *self = handle;
    const char *value = option(self, "value");
    self->row[0] = (dbweir_value){DBWEIR_INT, .i = self->row[0].i + 1};
    self->row[1] = (dbweir_value){DBWEIR_TEXT, strlen(value), .data = value};
    *row = (dbweir_change){DBWEIR_INSERT, .table = &self->table, .after = self->row};
    return self->row[0].i <= atoi(option(self, "rows")) ? DBWEIR_YES : DBWEIR_NO;
}

static const dbweir_sink sink = {probe_open, NULL, probe_write, probe_commit, probe_close};
static const dbweir_source source = {probe_open, probe_begin, probe_next, probe_close};

DBWEIR_PLUGIN = {VERSION, &source, &sink};
