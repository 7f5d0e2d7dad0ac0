/* The statements of MySQL and MariaDB, and what they do to a catalogue. Free of I/O. */
#pragma once

#include "base/error.h"
#include "model/catalog.h"
#include "model/statement.h"

/*
 * Parses the text of `statement` and fills in its kind, mentions and flags. On failure the kind is
 * STATEMENT_UNKNOWN, and the mentions are those found so far: the subjects, if it got that far.
 * Where the logged text or its sql_mode would mislead, it is corrected in `statement`: read `sql`
 * and `context` only afterwards.
 */
bool ddl_parse(struct statement *statement, struct error *err);

/*
 * Does to `catalog` what the parsed statement did on the server, and lists each table that it
 * touched in the statement's `changes`, in order. A table that the catalogue lacks stays unknown,
 * and one that takes its definition from an unknown table becomes so; neither is an error. It
 * fails, changing nothing, with ERROR_DRIFT if the statement cannot have run on these definitions.
 * Tables and columns count for that; the names of indexes and constraints do not. IF NOT EXISTS
 * is taken to have created what the catalogue lacks.
 */
bool ddl_apply(struct statement *statement, struct catalog *catalog, struct error *err);
