/* The log calls a server's own time zone SYSTEM, which means another zone on another server. */
#pragma once

#include "model/statement.h"
#include "mysql/server/conn.h"

/* Whether the result of a statement, once applied to a catalogue, may depend on that zone. */
bool zone_is_unsettled(const struct statement *statement);

/*
 * Puts the source's offset in the place of SYSTEM where that gives the same result. Where no one
 * offset would convert the table's rows as the source did, the fill becomes FILL_ARBITRARY.
 */
bool zone_settle(struct conn *source, struct statement *statement, struct error *err);
