/* Statements as part of a script that the mysql client reads. */
#pragma once

#include "driver/driver.h"

void client_put_ddl(struct buf *out, const struct statement *statement,
                    const struct renamer *renamer);
void client_put_change(struct buf *out, const struct table *table, const struct change *change,
                       struct outcome *expected);

void client_put_step(struct buf *out, const struct ddl_step *step);
