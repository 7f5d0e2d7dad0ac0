/* dbweir's own job files, whose keys come from the option table. */
#pragma once

#include "job/file/draft.h"

/* Reads the draft's tree into its entries. */
bool native_read(struct job_draft *draft, struct error *err);

/* Whether a job file can have this command, and this option as a key. */
bool native_has_command(enum command_id command);
bool native_has_option(enum option_id id);
