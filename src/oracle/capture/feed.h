/* Rows of LogMiner, pass after pass, from a server or from a dump. */
#pragma once

#include "oracle/redo/row.h"

enum feed_kind {
    FEED_NOTHING, /* Within the time allowed. */
    FEED_ROW,
    FEED_PASS_END,
    FEED_RESTART, /* The pass was broken off, and the reader began again at its stored position. */
    FEED_END,
};

struct feed_item {
    enum feed_kind kind;
    struct field fields[FIELD_COUNT]; /* Valid until the next call. No NUL follows them. */
    uint64_t end_scn;                 /* 0 if the server has been asked, and had nothing new. */
    bool is_current;                  /* The pass reached the end of the server's redo. */
};

/* The first member of each feed. */
struct feed {
    bool (*next)(struct feed *self, int timeout_ms, struct feed_item *item, struct error *err);
    void (*close)(struct feed *self);
};
