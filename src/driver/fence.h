/*
 * Fence: keeps the application from writing to a server, for a cut-over. A fence outlives the
 * connection that set it, and each call is safe to repeat.
 */
#pragma once

#include "model/finding.h"
#include "model/selection.h"

struct fence_scope {
    bool is_source;
    const char *job, *progress_db;
    const struct name *tables; /* It covers at least these. */
    size_t table_count;
    unsigned limit_s; /* The longest that it may wait for a lock. */
};

/* All but `list_exempt`, `close` and `open` may be NULL. */
struct fence_ops {
    /* Findings about setting it from this connection. Fails only if the server cannot be asked. */
    bool (*check)(void *conn, const struct fence_scope *scope, struct findings *out,
                  struct error *err);
    /* The same about the accounts that could write past it. */
    bool (*list_exempt)(void *conn, struct findings *out, struct error *err);
    /* Sets `*fix` to NULL if this connection passes a fence that spares jobs; else to a cure. */
    bool (*passes)(void *conn, struct arena *arena, const char **fix, struct error *err);

    /* Appends what `open` needs in order to put the server back as it is now. */
    bool (*save)(void *conn, struct buf *out, struct error *err);
    bool (*close)(void *conn, const struct fence_scope *scope, bool spares_jobs, struct error *err);
    /* With `surely`, the server takes writes afterwards even if it did not when it was saved. */
    bool (*open)(void *conn, const struct fence_scope *scope, const char *saved, bool surely,
                 struct error *err);
    /* After `open`: removes what is left, which is harmless and may take long. */
    bool (*clear)(void *conn, const struct fence_scope *scope, struct error *err);

    /* These two are for a source, however it is fenced. This finds what stands in the way; */
    bool (*check_source)(void *conn, const struct fence_scope *scope, struct findings *out,
                         struct error *err);
    /* and this waits for each transaction that has written by now to end, and may end it. */
    bool (*await_writers)(void *conn, bool ends, struct error *err);
};
