/* Small files that a reader must find whole. */
#pragma once

#include "base/error.h"

/*
 * Makes or replaces a file at one stroke, for our user alone, by way of `path`.new. With `synced`
 * it then survives a loss of power.
 */
bool replace_file(const char *path, const void *bytes, size_t len, bool synced, struct error *err);
