/*
 * Rows as statements. The data of a COPY follows it between two NULs, which SQL cannot hold; the
 * connection sends it when the server asks.
 */
#pragma once

#include "driver/driver.h"

extern const struct dialect_ops statements_for_postgres;
