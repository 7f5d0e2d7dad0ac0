/* Compares what a table has besides its rows: keys, constraints and counter. */
#pragma once

#include "engine/verify/survey.h"

/* Adds remarks to the verdicts. While a job runs, what it keeps off the target is not missed. */
bool shape_compare(struct survey *survey, struct error *err);
