/* The text of --help, made from the option table. */
#pragma once

#include "base/buf.h"
#include "job/options.h"

const char *help_arguments(const struct command *command);
void help_put_overview(struct buf *out);
void help_put_command(struct buf *out, enum command_id id);
