/* What the log, or a format, has no place for. */
#pragma once

#include "base/error.h"
#include "model/batch.h"

/* A minimal log leaves out of the new row what has not changed. `old` may be NULL. */
static inline const struct cell *gaps_fill(const struct cell *row, const struct cell *old,
                                           size_t column)
{
    return &(old && row[column].state == CELL_ABSENT ? old : row)[column];
}

static inline bool gaps_is_dml(const struct change *change)
{
    return change->kind == CHANGE_STATEMENT && change->statement->kind == STATEMENT_DML;
}

/* Fails, for a format that has no message for such a change. */
bool gaps_refuse_dml(const char *format, const struct change *change, struct error *err);
/* For a format that has no message for TRUNCATE: if it is one, says that readers will miss it. */
void gaps_warn_of_truncate(const char *format, const struct statement *statement);
