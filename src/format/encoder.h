/* Turns batches into the bytes of one format. */
#pragma once

#include "base/error.h"
#include "model/batch.h"

struct encoder_options {
    bool markers; /* Also write begin and commit. */
    bool heartbeats;
    bool bigint_strings; /* Quote 64-bit integers, which many JSON readers would round. */
    bool colour;
    /* For a format that is SQL: whose, and the names to use in DDL. */
    const struct dialect_ops *dialect;
    const struct stage *stage;
};

/* The first member of each encoder. One thread at a time. */
struct encoder {
    /* Appends one change. The caller has left out the kinds that the options do not ask for. */
    bool (*encode)(struct encoder *self, const struct change *change, struct buf *out,
                   struct error *err);
    /* Comes before each batch; what the last one pointed to is gone. May be NULL. */
    void (*reset)(struct encoder *self);
    void (*close)(struct encoder *self);
    bool needs_markers; /* It gets begin and commit, whatever the options say. */
};

struct encoder *encoder_open_json(const struct encoder_options *options);
struct encoder *encoder_open_text(const struct encoder_options *options);

/* "insert", "ddl" and so on, as the `op` of the json format. */
const char *encoder_op_name(const struct change *change);
