/* The configuration of a Debezium connector for MySQL, as a job. */
#pragma once

#include "engine/spec.h"
#include "job/file/foreign.h"

extern const struct foreign_reader foreign_debezium;

/* The NAME of `--define topic:NAME`; NULL for any other text, or for NULL. */
const char *connector_history_topic(const char *define);
/* If --define names a topic, fills in the spec's definitions from its target. */
bool connector_fetch_history(struct spec *spec, const struct settings *settings, struct error *err);
