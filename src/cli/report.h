/* The results of check and verify, for people or as one JSON object. */
#pragma once

#include "engine/verify/verify.h"
#include "model/finding.h"

/* Each appends its report, and gives whether all is well. */
bool report_findings(struct buf *out, const struct findings *findings, bool json);
bool report_verdicts(struct buf *out, const struct verdicts *verdicts, bool json);
/* Logs the findings that a job's user should know of. */
void report_log_findings(const struct findings *findings);
