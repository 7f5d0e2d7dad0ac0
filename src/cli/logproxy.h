/* --logproxy-listen: a LogProxy server beside a job that has a store, or by itself. */
#pragma once

#include "engine/spec.h"
#include "job/options.h"
#include "oceanbase/server/server.h"

/* Leaves `*server` NULL if none is asked for. */
bool logproxy_start_beside(const struct settings *settings, struct spec *spec,
                           struct proxy_server **server, struct error *err);
/* Runs until it is asked to stop. */
bool logproxy_serve(const struct settings *settings, const char *dir, struct error *err);
/* Fails if any of the server's options is given. */
bool logproxy_refuse(const struct settings *settings, struct error *err);
