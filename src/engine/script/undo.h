/* A script that reverses a range of the log, newest change first. */
#pragma once

#include "engine/spec.h"

/* Writes nothing unless the whole range can be reversed. The range must have an end. */
bool undo_run(struct spec *spec, const struct outlet_ops *outlet, void *outlet_self,
              struct error *err);
