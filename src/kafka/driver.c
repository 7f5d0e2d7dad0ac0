#include "kafka/driver.h"

#include "kafka/client.h"
#include "kafka/source/reader.h"
#include "kafka/target/sink.h"
#include "mysql/driver.h"

const struct driver driver_for_kafka = {
    .name = "kafka",
    .connect = describe_connect_kafka,
    .disconnect = describe_disconnect_kafka,
    .takes_property = client_takes_property,
    .capture = &capture_of_kafka,
    .describe = &describe_kafka,
    .dialect = &driver_speaks_mysql, /* For tail --format sql. */
    .sink = &sink_into_kafka,
    .group = &group_of_kafka,
};
