/* The options of `cutover`, and the two jobs that it may run. */
#pragma once

#include "engine/cutover/cutover.h"
#include "job/options.h"

/* A sync that is made from another command's settings. A zeroed one may be freed. */
struct derived_job {
    struct settings settings;
    struct spec spec;
    const char *command_line; /* Of a reverse job, without passwords. */
};

/* Fills all but the jobs and the hook of a zeroed request, which borrows from the arguments. */
bool cutover_request_read(struct cutover_request *request, const struct spec *spec,
                          const struct settings *settings, struct arena *arena, struct error *err);
/* Whether a fence is a command of the user's. */
bool cutover_request_runs_command(const struct settings *settings);
bool cutover_request_forward(struct derived_job *job, const struct settings *settings,
                             struct error *err);
/* Fails, saying why, if the job that the arguments describe has no reverse. */
bool cutover_request_back(struct derived_job *job, const struct spec *spec,
                          const struct settings *settings, struct error *err);
void derived_job_free(struct derived_job *job);
