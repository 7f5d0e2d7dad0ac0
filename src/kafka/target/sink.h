/* Kafka as a target. The job's progress is committed in the same transaction as its messages. */
#pragma once

#include "base/error.h"
#include "driver/sink.h"

extern const struct sink_ops sink_into_kafka;

bool sink_check_kafka(const struct sink_request *request, struct findings *out, struct error *err);
