/* What the user has asked of a Kafka target, and so which topic each message goes to. */
#pragma once

#include "base/error.h"
#include "driver/sink.h"
#include "format/message.h"

struct routing {
    const char *prefix;
    const char *row_template, *ddl_template; /* NULL leaves it to the format. */
    int partitions;                          /* Of a new topic; -1 leaves it to the cluster. */
    bool exactly_once;
    bool accepts_loss; /* Of what a topic had. */
    bool has_barriers; /* The format is dbweir, whose readers count on its one topic's layout. */
};

bool routing_read(struct routing *routing, const struct sink_request *request, struct error *err);
/* Appends the name of the message's topic. */
void routing_put_topic(const struct routing *routing, const struct message *message,
                       struct buf *out);
