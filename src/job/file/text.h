/* Reads a job file into plain UTF-8, and into a tree if it is JSON or YAML. */
#pragma once

#include "job/file/foreign.h"

#define JOB_FILE_BYTES (4 * MIB)

/* Fills all but `root`, from UTF-8 or UTF-16 with any line ends. The text is in `arena`. */
bool job_text_read(struct job_text *file, const char *path, struct arena *arena, struct error *err);
/* Sets `root`. */
bool job_text_parse(struct job_text *file, struct arena *arena, struct error *err);
