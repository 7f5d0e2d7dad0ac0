/*
 * The feed of a server. Each of its threads has a connection, and takes every nth pass, so that
 * later logs are loaded while earlier rows are being read. A failure ends the feed.
 */
#pragma once

#include "oracle/capture/feed.h"
#include "oracle/redo/position.h"

struct mining_request {
    const struct endpoint *endpoint;
    const struct selection *selection;
    struct position start; /* Only its identity and its restart point count. */
    uint64_t until_scn, budget_bytes;
    size_t thread_count;
    unsigned copy; /* Which of each log's copies to try first. */
};

struct feed *mining_open(const struct mining_request *request);
