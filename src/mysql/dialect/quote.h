/* Names and strings in SQL, for a connection with the settings of server/conn.h. */
#pragma once

#include "driver/driver.h"

void quote_name(struct buf *out, struct name name);
void quote_bytes(struct buf *out, const void *bytes, size_t len);

/* As x'4D'. */
void quote_hex(struct buf *out, const void *bytes, size_t len);
/* Whether a table of this storage engine can roll back and be read at a snapshot. */
bool engine_is_transactional(const char *engine);
