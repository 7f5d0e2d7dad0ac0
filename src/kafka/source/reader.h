/* Kafka as a source: for a consumer group, and on top of that for one process that reads all. */
#pragma once

#include "driver/driver.h"

extern const struct group_ops group_of_kafka;
extern const struct capture_ops capture_of_kafka;
extern const struct describe_ops describe_kafka;

void *describe_connect_kafka(const struct endpoint *endpoint, struct error *err);
void describe_disconnect_kafka(void *conn);
char *describe_end_of_kafka(void *conn, struct error *err);
