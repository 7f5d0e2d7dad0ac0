/* A place in the log as --from and --until name it. */
#pragma once

#include "mysql/capture/reader.h"

enum bound_kind {
    BOUND_NONE,
    BOUND_NOW, /* Also `caught-up`. */
    BOUND_EARLIEST,
    BOUND_PLACE,
    BOUND_TIME,
};

struct bound {
    enum bound_kind kind;
    struct place
        place; /* An offset, GTIDs or both. For a time, the log's end once it has passed. */
    int64_t time_us;
    bool is_loose; /* An offset inside a transaction stands for its start. */
};

/* `text` may be NULL. The caller frees the place, even after a failure. */
bool bound_parse(struct bound *bound, const char *text, struct error *err);

/* Whether the reader has accepted everything before the bound. */
bool bound_is_behind(const struct bound *bound, const struct reader *reader);
/* Whether the pending step is a transaction that does not lie wholly before the bound. */
bool bound_is_crossed(const struct bound *bound, const struct reader *reader);

/*
 * Accepts steps up to the bound, showing each transaction to `visit` if there is one. The reader
 * ends with the bound behind it, or with the first step past the bound pending.
 */
bool bound_seek(const struct bound *bound, struct reader *reader,
                bool (*visit)(void *context, struct reader *reader, struct error *err),
                void *context, struct error *err);
