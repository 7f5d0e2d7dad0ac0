#include "mysql/capture/zone.h"

#include "base/clock.h"
#include "mysql/ddl/fill.h"

bool zone_is_unsettled(const struct statement *statement)
{
    const char *zone = statement->context.time_zone;
    return zone && strcmp(zone, "SYSTEM") == 0 &&
           (statement->kind == STATEMENT_CREATE_TABLE || statement->kind == STATEMENT_ALTER_TABLE);
}

static void put_offset_at(struct buf *sql, int64_t seconds)
{
    buf_printf(sql,
               "TIMESTAMPDIFF(MINUTE, FROM_UNIXTIME(%lld), "
               "CONVERT_TZ(FROM_UNIXTIME(%lld), '+00:00', 'SYSTEM'))",
               (long long)seconds, (long long)seconds);
}

bool zone_settle(struct conn *source, struct statement *statement, struct error *err)
{
    enum {
        SAMPLE_STEP_S = 150 * 86400 /* Shorter than a summer time, as good as always. */
    };
    struct buf sql = {0};
    buf_str(&sql, "SELECT ");
    put_offset_at(&sql, statement->context.time_us / US_PER_SECOND);
    size_t count = 1;
    for (int64_t at = SAMPLE_STEP_S; at < INT32_MAX; at += SAMPLE_STEP_S, count++) {
        buf_str(&sql, ", ");
        put_offset_at(&sql, at);
    }
    struct result offsets = {0};
    bool ok = conn_query(source, sql.data, sql.len, &offsets, err), fixed = true;
    const char *then = result_text(&offsets, 0, 0);
    for (size_t i = 1; i < count; i++)
        fixed &= strcmp(result_text(&offsets, 0, i), then) == 0;
    if (ok && !fixed && fill_depends_on_zone(statement)) {
        statement->fill = FILL_ARBITRARY;
    } else if (ok && then[0] && (fixed || statement->fill == FILL_CLOCK)) {
        long minutes = strtol(then, NULL, 10);
        sql.len = 0;
        buf_printf(&sql, "%c%02ld:%02ld", minutes < 0 ? '-' : '+', labs(minutes) / 60,
                   labs(minutes) % 60);
        statement->context.time_zone = arena_copy(&statement->arena, sql.data, sql.len);
    }
    result_free(&offsets);
    buf_free(&sql);
    return ok || error_wrap(err, "read the source's time zone");
}
