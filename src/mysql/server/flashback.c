#include "mysql/server/flashback.h"

#include "base/clock.h"

enum {
    SCNS_PER_US = 1000
};

static bool read_scn(struct conn *conn, uint64_t *scn, struct error *err)
{
    struct result now = {0};
    bool ok = conn_select(conn, &now, err, "SELECT current_scn()");
    *scn = result_number(&now, 0, 0);
    result_free(&now);
    if (ok ? *scn : !conn_was_refused(err))
        return ok;
    error_format(err, ERROR_UNSUPPORTED, "source %s does not answer SELECT current_scn()",
                 conn->endpoint->display);
    return error_hint(err, "as a source, OceanBase must be a version 4 that has this function");
}

/* A record's time has no finer digits, so this waits for the next whole microsecond. */
bool flashback_now(struct conn *conn, int64_t *time_us, struct error *err)
{
    uint64_t scn;
    if (!read_scn(conn, &scn, err))
        return false;
    uint64_t next_us = scn / SCNS_PER_US + 1;
    *time_us = (int64_t)next_us;
    while (read_scn(conn, &scn, err) && stop_check(err)) {
        if (scn / SCNS_PER_US >= next_us)
            return true;
        clock_sleep_ms(1);
    }
    return false;
}

bool flashback_pin(struct conn *conn, int64_t *time_us, struct error *err)
{
    bool ok = flashback_now(conn, time_us, err);
    conn->as_of_scn = ok ? (uint64_t)*time_us * SCNS_PER_US - 1 : 0;
    return ok;
}
