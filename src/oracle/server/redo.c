#include "oracle/server/redo.h"

#include "oracle/server/queries.h"

#include <inttypes.h>
#include <strings.h>

bool oracle_current_scn(struct oracle *oracle, uint64_t *scn, struct error *err)
{
    struct result result = {0};
    bool ok = oracle_select(oracle, &result, err, QUERY_CURRENT_SCN);
    *scn = ok && result.row_count ? field_number(result.fields) : 0;
    arena_free(&result.arena);
    if (!ok || *scn)
        return ok;
    error_format(err, ERROR_CONFIG,
                 "the database gives no CURRENT_SCN, as when it is only mounted");
    return error_hint(err, "ALTER DATABASE OPEN, or on a standby ALTER DATABASE OPEN READ ONLY");
}

static bool lower_to_open(struct oracle *oracle, uint64_t *scn, struct error *err)
{
    struct result result = {0};
    bool ok = oracle_select(oracle, &result, err, QUERY_TRANSACTIONS);
    for (size_t i = 0; ok && i < result.row_count; i++) {
        uint64_t start = field_number(&result_row(&result, i)[3]);
        *scn = start ? size_min(*scn, start) : *scn;
    }
    arena_free(&result.arena);
    return ok;
}

/* A transaction that began before the first SCN and commits after the second is listed between. */
bool oracle_mark(struct oracle *oracle, struct position *out, struct error *err)
{
    /* A standby has no list of the primary's transactions. */
    *out = (struct position){.restart = SCN_ENDLESS,
                             .unproven = oracle->is_standby,
                             .dbid = oracle->dbid,
                             .resetlogs = oracle->resetlogs,
                             .container = oracle->container};
    uint64_t before = 0;
    bool ok = oracle_current_scn(oracle, &before, err) &&
              lower_to_open(oracle, &out->restart, err) &&
              oracle_current_scn(oracle, &out->through, err);
    out->floor = out->through;
    out->restart = size_min(out->restart, before);
    return ok;
}

char *oracle_log_end(void *conn, struct error *err)
{
    struct position mark;
    return oracle_mark(conn, &mark, err) ? position_checkpoint(&mark) : NULL;
}

bool oracle_check_position(const struct oracle *oracle, const struct position *position,
                           struct error *err)
{
    if (position->dbid && position->dbid != oracle->dbid) {
        error_format(err, ERROR_CONFIG,
                     "its place is in the redo of DBID %" PRIu64
                     ", and the source is DBID %" PRIu64,
                     position->dbid, oracle->dbid);
        return error_hint(err, "give a job for another database another --name");
    }
    if (position->dbid && position->container != oracle->container) {
        error_format(err, ERROR_CONFIG, "its place is in the redo of another pluggable database");
        return error_hint(err, "give a job for another database another --name");
    }
    if (!position->dbid || position->resetlogs == oracle->resetlogs)
        return true;
    error_format(err, ERROR_CONFIG,
                 "the source was opened with RESETLOGS at SCN %" PRIu64
                 ", as after a failover, and "
                 "may lack changes that have been delivered",
                 oracle->resetlogs);
    return error_hint(err, "`dbweir job reset` forgets the old place; then migrate with --existing "
                           "drop");
}

bool oracle_list_threads(struct oracle *oracle, struct log_listing *listing, struct error *err)
{
    struct result result = {0};
    listing->is_standby = oracle->is_standby;
    bool ok = oracle_current_scn(oracle, &listing->bound, err) &&
              oracle_select(oracle, &result, err, QUERY_THREADS,
                            oracle->release < 11 ? "NULL" : "TO_CHAR(LAST_REDO_CHANGE#)");
    for (size_t i = 0; ok && i < result.row_count; i++) {
        const struct field *row = result_row(&result, i);
        bool is_disabled = field_is(&row[3], "DISABLED");
        struct redo_thread thread = {
            (uint32_t)field_number(&row[0]), (uint32_t)field_number(&row[1]),
            field_is(&row[2], "OPEN") && !is_disabled, field_number(&row[4]),
            field_number(&row[is_disabled ? 5 : 6])};
        *ARENA_PUSH(&listing->arena, listing->threads, listing->thread_count) = thread;
        uint64_t written = field_number(&row[7]);
        if (thread.is_open && written && !oracle->is_standby)
            listing->bound = size_min(listing->bound, written - 1);
    }
    arena_free(&result.arena);
    return ok;
}

static void add_logs(struct log_listing *listing, const struct result *result, bool are_archived)
{
    for (size_t i = 0; i < result->row_count; i++) {
        const struct field *row = result_row(result, i);
        struct redo_log log = {(uint32_t)field_number(&row[0]), (uint32_t)field_number(&row[1]),
                               field_number(&row[2]),
                               field_is(&row[6], "CURRENT") ? SCN_ENDLESS : field_number(&row[3]),
                               field_number(&row[4])};
        oracle_read_clock(row[5].bytes, row[5].len, &log.first_clock_s);
        logs_add(listing, &log, !are_archived || field_is(&row[6], "A") ? row[7].bytes : NULL,
                 are_archived);
    }
}

/* Online logs come first, so that a switch in between lists one twice rather than not at all. */
static bool list_after(struct oracle *oracle, struct log_listing *listing, uint64_t scn,
                       struct error *err)
{
    struct result online = {0}, archived = {0};
    listing->logs = NULL;
    listing->log_count = 0;
    bool ok = (oracle->is_standby ||
               oracle_select(oracle, &online, err, QUERY_ONLINE_LOGS,
                             oracle->release < 11 ? "NULL" : "TO_CHAR(L.NEXT_CHANGE#)")) &&
              oracle_select(oracle, &archived, err, QUERY_ARCHIVED_LOGS, oracle->resetlogs, scn);
    if (ok) {
        add_logs(listing, &online, false);
        add_logs(listing, &archived, true);
        logs_finish(listing);
    }
    arena_free(&online.arena);
    arena_free(&archived.arena);
    return ok;
}

bool oracle_list_logs(struct oracle *oracle, struct log_listing *listing, uint64_t scn,
                      struct error *err)
{
    return list_after(oracle, listing, scn, err) &&
           (listing->thread_count < 2 || logs_start_of(listing, scn) == scn ||
            list_after(oracle, listing, logs_start_of(listing, scn), err));
}

static uint64_t step_back(const struct log_listing *listing, uint64_t scn)
{
    uint64_t start = logs_start_of(listing, scn), earliest = logs_earliest(listing);
    return start > earliest ? start - 1 : scn;
}

bool oracle_find_earlier(struct oracle *oracle, uint64_t *scn, struct error *err)
{
    struct log_listing listing = {0};
    bool ok = oracle_list_threads(oracle, &listing, err) && list_after(oracle, &listing, 0, err);
    *scn = ok ? step_back(&listing, *scn) : *scn;
    arena_free(&listing.arena);
    return ok;
}

static bool place_in_logs(const struct oracle *oracle, const struct log_listing *listing,
                          const char *from, struct position *out, struct error *err)
{
    uint64_t earliest = logs_earliest(listing);
    if (earliest == SCN_ENDLESS)
        return error_set(err, ERROR_PURGED, "the source has no log that can be read");
    if (strcasecmp(from, "earliest") == 0) {
        *out = (struct position){earliest - 1, earliest, .unproven = true};
        return true;
    }
    if (out->since_s) {
        uint64_t scn =
            logs_find_time(listing, (uint32_t)(out->since_s + oracle->zone_minutes * 60));
        out->restart = scn < earliest ? 0 : scn;
        out->through = scn - 1;
    }
    if (out->restart < earliest) {
        error_format(err, ERROR_PURGED,
                     "--from %s is before the source's logs, which begin at SCN %" PRIu64, from,
                     earliest);
        return error_hint(err, "restore the earlier logs, or start --from earliest");
    }
    out->restart = size_max(out->through, earliest);
    /* The transactions that were open then began earlier, most of them in the log before. */
    out->restart = step_back(listing, out->restart);
    return true;
}

bool oracle_find_start(struct oracle *oracle, const char *from, struct position *out,
                       struct error *err)
{
    if (!from || strcasecmp(from, "now") == 0)
        return oracle_mark(oracle, out, err);
    bool is_earliest = strcasecmp(from, "earliest") == 0;
    struct log_listing listing = {0};
    bool ok = (!is_earliest && position_read(out, from))
                  ? oracle_check_position(oracle, out, err)
                  : (is_earliest || position_read_place(out, from, false, err)) &&
                        oracle_list_threads(oracle, &listing, err) &&
                        list_after(oracle, &listing, 0, err) &&
                        place_in_logs(oracle, &listing, from, out, err);
    arena_free(&listing.arena);
    out->dbid = oracle->dbid;
    out->resetlogs = oracle->resetlogs;
    out->container = oracle->container;
    return ok;
}
