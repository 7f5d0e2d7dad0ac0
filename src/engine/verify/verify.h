/* Compares every field of the selected tables, and may repair the target. */
#pragma once

#include "engine/verify/survey.h"

struct verify_request {
    enum hashing hashing;
    bool repairs;
    const char *script_path; /* Where to write the repairs instead; or NULL. */
    bool as_of_job;          /* Even if it is not running. */
};

/* Fills zeroed verdicts, which the caller frees even on failure. A difference is no failure. */
bool verify_run(struct spec *spec, const struct verify_request *request, struct verdicts *out,
                struct error *err);
