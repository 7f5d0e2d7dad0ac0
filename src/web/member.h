/* Members of a JSON object. `before` is "{" for the first, and "," for the others. */
#pragma once

#include "format/json_value.h"
#include "model/datetime.h"

static inline void member_text(struct buf *out, const char *before, const char *name,
                               const char *text)
{
    buf_printf(out, "%s\"%s\":", before, name);
    if (text)
        json_value_text(out, text);
    else
        buf_str(out, "null");
}

/* Null for 0. */
static inline void member_time(struct buf *out, const char *before, const char *name, int64_t us)
{
    char time[64];
    *datetime_put_rfc3339(time, us, 3) = '\0';
    member_text(out, before, name, us ? time : NULL);
}

/* Null if it is negative. */
static inline void member_seconds(struct buf *out, const char *name, int64_t us)
{
    if (us < 0)
        buf_printf(out, ",\"%s\":null", name);
    else
        buf_printf(out, ",\"%s\":%.3f", name, (double)us / 1e6);
}

static inline void member_flag(struct buf *out, const char *name, bool flag)
{
    buf_printf(out, ",\"%s\":%s", name, flag ? "true" : "false");
}
