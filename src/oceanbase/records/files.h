/* Files of oblogmsg records, as a source. */
#pragma once

#include "oceanbase/records/log.h"

extern const struct driver driver_for_records;

/* Whether a file that begins with these bytes holds records. */
bool files_recognise(const void *bytes, size_t len);
