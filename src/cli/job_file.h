/* The command `run`. */
#pragma once

#include "job/options.h"

/* As run_command. It changes the process's directory, and with --confine its environment. */
bool job_file_run(struct settings *given, bool *refused, struct error *err);
