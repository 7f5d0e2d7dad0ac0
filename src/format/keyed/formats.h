/* The formats of other programs that write to Kafka. docs/formats.md shows each. */
#pragma once

#include "format/encoder.h"

typedef struct encoder *format_opener(const struct encoder_options *options);

format_opener debezium_open, flink_open, canal_open, maxwell_open;
format_opener oms_open_default, oms_open_typed, oms_open_dataworks, oms_open_shareplex;
format_opener oms_open_canal, oms_open_maxwell;
format_opener oms_open_debezium, oms_open_debezium_flatten, oms_open_debezium_smt;

/* PREFIX.DB.TABLE, with _ for each of Java's characters that Kafka does not allow. */
const char *debezium_topic(const char *prefix, const struct table *table, struct arena *arena);
