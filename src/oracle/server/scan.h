/* Reads the user's tables, always AS OF an SCN, which takes no lock. */
#pragma once

#include "oracle/server/session.h"

extern const struct scan_ops oracle_scans;

/*
 * Reads one column of `row` as of `scn`: by `row_id`, or if that is NULL by the row's key. The cell
 * is left alone if the row is not there.
 */
bool oracle_read_cell(struct oracle *oracle, const struct table *table, struct cell *row,
                      size_t column, const char *row_id, uint64_t scn, struct arena *arena,
                      struct error *err);
