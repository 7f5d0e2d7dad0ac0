/* The log as it is, event by event. */
#pragma once

#include "driver/driver.h"

bool events_print(const struct capture_request *request, const struct events_output *output,
                  struct error *err);
