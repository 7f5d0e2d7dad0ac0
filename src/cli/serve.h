/* `serve`, and --listen for a process that runs one job file or command. */
#pragma once

#include "job/options.h"

bool serve_command(const struct settings *settings, struct error *err);

/* Acts on the first --listen that it is shown. Call it before any job starts. */
bool serve_beside_job(const struct settings *settings, struct error *err);
/* Once all jobs have ended. */
void serve_end(void);
