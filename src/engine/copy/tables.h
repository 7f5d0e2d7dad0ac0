/* What every way of copying needs to know and do about the tables' definitions. */
#pragma once

#include "engine/copy/team.h"
#include "engine/job.h"

bool tables_are_alike(const struct table *a, const struct table *b);
/*
 * Fails with ERROR_RETRY unless the source still defines the table so. `collation` is that of its
 * database, or NULL. With `definition`, gives the statement that creates it, for the caller to
 * free.
 */
bool tables_check_unchanged(const struct driver *driver, void *conn, const struct table *table,
                            const char *collation, struct statement **definition,
                            struct error *err);
/* The same for the job's whole inventory, which was read before the log had reached `mark`. */
bool tables_check_inventory(struct job *job, const char *mark, struct error *err);
/* Whether a statement may change the rows, the name or the definition of a table of the source. */
bool tables_is_hit(const struct statement *statement, struct name table);

/* Whether chunks that are read at different times can be put right by its key. */
bool tables_can_be_loose(const struct job *job, const struct table_info *info);
/* The table as a team takes it. Its bounds may be recorded on the target. */
struct part tables_part(const struct spec *spec, const struct table_info *info, void *owner);

/* Records a table as the job's, to be copied. It is made or emptied only after a commit. */
bool tables_claim(struct job *job, const struct table *table, struct error *err);
/* Unless the target has it. */
bool tables_create(struct job *job, const struct table *table, struct error *err);
/* Those of the selected databases that have no table, too. */
bool tables_create_databases(struct job *job, struct error *err);
