/* How fast a server writes its log, and how soon it may purge a part of it. */
#pragma once

#include "driver/driver.h"

/* See struct capture_ops. */
bool outlook_of_log(void *conn, const char *checkpoint, struct log_outlook *out, struct error *err);
