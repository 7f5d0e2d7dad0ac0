/* OceanBase's clock of commits, and reads as of a time on it. It needs no lock for a snapshot. */
#pragma once

#include "mysql/server/conn.h"

/*
 * A time in microseconds. Earlier reads saw only what was committed before it, and later ones will
 * see all of that.
 */
bool flashback_now(struct conn *conn, int64_t *time_us, struct error *err);
/* The same, and later scans of whole tables on `conn` see exactly that. */
bool flashback_pin(struct conn *conn, int64_t *time_us, struct error *err);
