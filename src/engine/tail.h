/* Encodes the source's committed changes into a stream target. */
#pragma once

#include "engine/spec.h"
#include "format/encoder.h"

struct tail_output {
    struct encoder *encoder;
    const struct encoder_options *options;
    const struct outlet_ops *outlet;
    void *outlet_self;
};

/* Runs until --until, the end of the files, a request to stop, or a failure. */
bool tail_run(struct spec *spec, const struct tail_output *output, struct error *err);
