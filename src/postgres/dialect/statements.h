/*
 * Rows as statements. The data of a COPY follows it after a NUL, which SQL cannot hold, and its
 * size:8, lowest byte first. The connection sends it when the server asks.
 */
#pragma once

#include "driver/driver.h"

extern const struct dialect_ops statements_for_postgres;
