/* The fence is the server's own read_only, and super_read_only where it has that. */
#pragma once

#include "driver/fence.h"

extern const struct fence_ops fence_by_read_only;

/* Its parts in other files. These three are as in the table. */
bool fence_list_exempt(void *conn, struct findings *out, struct error *err);
bool fence_passes(void *conn, struct arena *arena, const char **fix, struct error *err);
bool fence_await_writers(void *conn, bool ends, struct error *err);

/* Finds each privilege that setting the fence needs and the account lacks, */
bool fence_check_privileges(void *conn, bool is_source, struct findings *out, struct error *err);
/* databases whose triggers or events it may not see, */
bool fence_check_sight(void *conn, const struct fence_scope *scope, struct findings *out,
                       struct error *err);
/* and transactions that are prepared, or older than the limit. */
bool fence_check_writers(void *conn, const struct fence_scope *scope, struct findings *out,
                         struct error *err);
