/* Prints records as they are, with every field. */
#pragma once

#include "oceanbase/records/log.h"

/* Closes the log. */
bool record_events_print(struct record_log *log, const struct events_output *output,
                         struct error *err);
