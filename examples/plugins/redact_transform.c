/*
 * A transform: in each text column of a given name, every digit but the last four becomes a star.
 *
 *     dbweir tail mysql://app@db/shop --transform-plugin './redact_transform.so?column=card'
 */
#include <dbweir/plugin.h>

#include <stdlib.h>

struct redact {
    const char *column;
    char *text; /* The last result, which must last until the next call. */
};

static void *redact_open(const dbweir_setup *setup, dbweir_error *err)
{
    const char *column = dbweir_option_of(setup, "column");
    struct redact *self = column ? calloc(1, sizeof *self) : NULL;
    if (self)
        self->column = column;
    else
        dbweir_fail(err, DBWEIR_ERROR_USAGE, "it needs ?column=NAME");
    return self;
}

static dbweir_result redact_apply(void *handle, const dbweir_table *table, dbweir_value *row,
                                  dbweir_error *err)
{
    struct redact *self = handle;
    for (size_t i = 0; i < table->column_count; i++) {
        if (row[i].kind != DBWEIR_TEXT || strcmp(table->columns[i].name, self->column) != 0)
            continue;
        free(self->text);
        self->text = malloc(row[i].len + 1);
        if (!self->text) {
            dbweir_fail(err, DBWEIR_ERROR_FAILED, "out of memory");
            return DBWEIR_FAILED;
        }
        memcpy(self->text, row[i].data, row[i].len + 1);
        for (size_t at = row[i].len, digits = 0; at--;) {
            if (self->text[at] >= '0' && self->text[at] <= '9' && ++digits > 4)
                self->text[at] = '*';
        }
        row[i].data = self->text;
        break;
    }
    return DBWEIR_YES;
}

static void redact_close(void *handle)
{
    struct redact *self = handle;
    free(self->text);
    free(self);
}

static const dbweir_transform transform = {redact_open, redact_apply, redact_close};

DBWEIR_PLUGIN = {DBWEIR_PLUGIN_VERSION, .transform = &transform};
