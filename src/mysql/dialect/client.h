/* Statements as part of a script that the mysql client reads. */
#pragma once

#include "driver/driver.h"

void client_put_ddl(struct buf *out, const struct statement *statement,
                    const struct renamer *renamer);
void client_put_change(struct buf *out, const struct table *table, const struct change *change,
                       struct outcome *expected);

/* Whether the client would misread the statement even though all its texts are in quotes. */
bool client_alters_names(const char *sql, size_t len);
/* The statement in a form that the client cannot misread, less the last semicolon. */
void client_put_prepared(struct buf *out, const char *sql, size_t len);
