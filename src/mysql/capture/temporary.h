/*
 * A connection that logs statements also logs its temporary tables. Such a table hides a lasting
 * one of the same name, so that the text of a TRUNCATE or ALTER does not say which was meant.
 */
#pragma once

#include "base/map.h"
#include "model/statement.h"

/*
 * Keeps `known`, the temporary tables of every connection, up to date with a parsed statement.
 * One that changes nothing else becomes a STATEMENT_OTHER, and the result is then true.
 */
bool temporary_follow(struct map *known, uint32_t thread_id, struct statement *statement);
