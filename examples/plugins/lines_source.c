/*
 * A source: each line of a growing text file is an insert into the table logs.lines.
 *
 *     dbweir tail 'plugin:./lines_source.so?file=/var/log/app.log' --follow
 */
#include <dbweir/plugin.h>

#include <errno.h>
#include <stdlib.h>
#include <sys/types.h>

static const dbweir_column columns[] = {
    {.name = "start", .type = DBWEIR_TYPE_UINT, .key = 1},
    {.name = "line", .type = DBWEIR_TYPE_TEXT},
};
static const dbweir_table table = {"logs", "lines", columns, 2};

struct lines {
    FILE *file;
    char *line;
    size_t capacity;
    dbweir_value row[2];
    bool is_pending;
};

static void *lines_open(const dbweir_setup *setup, dbweir_error *err)
{
    const char *path = dbweir_option_of(setup, "file");
    if (!path) {
        dbweir_fail(err, DBWEIR_ERROR_USAGE, "it needs ?file=PATH");
        return NULL;
    }
    struct lines *self = calloc(1, sizeof *self);
    if (self && (self->file = fopen(path, "re")))
        return self;
    dbweir_fail(err, DBWEIR_ERROR_FAILED, "open %s: %s", path, strerror(errno));
    free(self);
    return NULL;
}

/* A position is an offset in the file, and each whole line is a transaction. */
static dbweir_result lines_begin(void *handle, uint64_t after, uint64_t *end, int64_t *time_us,
                                 dbweir_error *err)
{
    (void)time_us;
    struct lines *self = handle;
    clearerr(self->file);
    bool is_there =
        ftello(self->file) == (off_t)after || fseeko(self->file, (off_t)after, SEEK_SET) == 0;
    ssize_t len = is_there ? getline(&self->line, &self->capacity, self->file) : -1;
    if (!is_there || ferror(self->file)) {
        dbweir_fail(err, DBWEIR_ERROR_FAILED, "read: %s", strerror(errno));
        return DBWEIR_FAILED;
    }
    if (len <= 0 || self->line[len - 1] != '\n')
        return DBWEIR_NO;
    self->row[0] = (dbweir_value){.kind = DBWEIR_UINT, .u = after};
    self->row[1] = (dbweir_value){.kind = DBWEIR_TEXT, .len = (size_t)len - 1, .data = self->line};
    self->is_pending = true;
    *end = after + (uint64_t)len;
    return DBWEIR_YES;
}

static dbweir_result lines_next(void *handle, dbweir_change *row, dbweir_error *err)
{
    (void)err;
    struct lines *self = handle;
    if (!self->is_pending)
        return DBWEIR_NO;
    self->is_pending = false;
    *row = (dbweir_change){.op = DBWEIR_INSERT, .table = &table, .after = self->row};
    return DBWEIR_YES;
}

static void lines_close(void *handle)
{
    struct lines *self = handle;
    fclose(self->file);
    free(self->line);
    free(self);
}

static const dbweir_source source = {lines_open, lines_begin, lines_next, lines_close};

DBWEIR_PLUGIN = {DBWEIR_PLUGIN_VERSION, .source = &source};
