/* Turns messages of any format that can be read into changes. Each is told by its content. */
#pragma once

#include "format/dbweir/wire.h"
#include "kafka/client.h"
#include "kafka/foreign/foreign.h"

/* It must not move once it is open. */
struct decoder {
    const struct capture_request *request;
    struct wire_reader wire;
    struct client definitions; /* Opened when the first is needed. */
    struct foreign foreign;
};

/* The caller closes it even after a failure. */
bool decoder_open(struct decoder *decoder, const struct capture_request *request,
                  struct error *err);
void decoder_close(struct decoder *decoder);

/*
 * Adds the selected rows of a message to `out`, within a begin and a commit. A barrier or DDL goes
 * into a new batch instead. `after_gap` says that the message before it may have been compacted
 * away. After a failure `out` has no more changes than it had.
 */
bool decoder_read(struct decoder *decoder, const rd_kafka_message_t *message, bool after_gap,
                  struct batch *out, struct batch **barrier, struct error *err);
