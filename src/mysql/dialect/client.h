/* DDL as part of a script that the mysql client reads. */
#pragma once

#include "driver/driver.h"

void client_put_ddl(struct buf *out, const struct statement *statement,
                    const struct renamer *renamer);
