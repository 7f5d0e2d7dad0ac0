/*
 * YAML as the tree that JSON gives. Every scalar but null is a string, so `no` and `010` stay as
 * written. Aliases and `<<` are resolved. A node's offset is that of its line, or of its key's.
 */
#pragma once

#include "job/file/foreign.h"

/* NULL on failure, with a message that starts with the path and the line. */
struct json_node *yaml_read(const struct job_text *file, struct arena *arena, struct error *err);
