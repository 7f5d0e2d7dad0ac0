/* Whether a server's settings and an account's privileges are enough. See describe_ops. */
#pragma once

#include "driver/driver.h"

bool check_source(void *conn, const struct check_request *request, struct findings *out,
                  struct error *err);
/* All of that but the binary log. */
bool check_source_tables(void *conn, const struct check_request *request, struct findings *out,
                         struct error *err);
bool check_target(void *conn, const struct check_request *request, struct findings *out,
                  struct error *err);
