#include "mysql/capture/start.h"

#include "base/clock.h"
#include "base/log.h"
#include "mysql/server/log.h"
#include "mysql/takeover/offset.h"

#include <inttypes.h>

struct start start_of_file(const struct conn *conn, const char *file)
{
    struct start start = {.place.at.offset = EVENT_FIRST_OFFSET, .by_file = true};
    memcpy(start.place.server, conn->log_owner, sizeof start.place.server);
    log_pos_set_file(&start.place.at, file, strlen(file));
    return start;
}

bool start_look(struct reader *reader, const struct conn *conn, const struct start *from,
                enum group_filter filter, struct error *err)
{
    struct dump_options options = {.by_file = from->by_file, .to_the_end = true};
    return reader_open(reader, feed_open_server(conn->endpoint, &from->place, options, err),
                       &from->place, filter);
}

/* Reads from the top of `file`, which proves the bound a boundary and gives its GTIDs. */
static bool walk_to(struct conn *conn, const char *file, const struct bound *bound,
                    struct start *start, struct error *err)
{
    struct reader reader;
    *start = start_of_file(conn, file);
    bool ok = start_look(&reader, conn, start, KEEP_STATEMENTS, err) &&
              bound_seek(bound, &reader, NULL, NULL, err);
    /* The offset is known to be in the file, so the dump was ended early, as by KILL QUERY. */
    if (ok && reader.step == STEP_END && bound->place.at.file[0] &&
        !bound_is_behind(bound, &reader))
        ok = error_set(err, ERROR_TRANSIENT, "source %s stopped sending its log",
                       conn->endpoint->display);
    if (ok)
        place_copy(&start->place, &reader.place);
    reader_close(&reader);
    return ok;
}

static bool find_offset(struct conn *conn, const struct result *files, struct bound *bound,
                        struct start *start, struct error *err)
{
    const struct log_pos *at = &bound->place.at;
    memcpy(bound->place.server, conn->log_owner, sizeof bound->place.server);
    for (size_t row = 0; row < files->row_count; row++) {
        if (strcmp(result_text(files, row, 0), at->file) != 0)
            continue;
        if (at->offset <= result_number(files, row, 1))
            return walk_to(conn, at->file, bound, start, err);
        return error_set(err, ERROR_USAGE, "%s:%" PRIu64 " is past the end of that file, at %s",
                         at->file, at->offset, result_text(files, row, 1));
    }
    const char *oldest = result_text(files, 0, 0),
               *newest = result_text(files, files->row_count - 1, 0);
    int64_t distance;
    if (log_file_distance(at->file, oldest, &distance) && distance > 0)
        error_format(err, ERROR_PURGED, "source %s has purged %s", conn->endpoint->display,
                     at->file);
    else
        error_format(err, ERROR_CONFIG, "source %s has no log file %s", conn->endpoint->display,
                     at->file);
    return error_hint(err, "its log runs from %s to %s; --from earliest starts at the oldest",
                      oldest, newest);
}

bool start_read_creation_time(struct conn *conn, const char *file, int64_t *time_us,
                              struct error *err)
{
    struct reader reader;
    struct start top = start_of_file(conn, file);
    bool ok = start_look(&reader, conn, &top, KEEP_STATEMENTS, err);
    while (ok && !reader.file_created && reader.step != STEP_END) {
        ok = reader_next(&reader, err);
        reader_accept(&reader);
    }
    *time_us = (int64_t)reader.file_created * US_PER_SECOND;
    reader_close(&reader);
    return ok;
}

static bool find_time(struct conn *conn, const struct result *files, const struct bound *bound,
                      struct start *start, struct error *err)
{
    if (bound->time_us > clock_wall_us() + 60LL * US_PER_SECOND) {
        error_format(err, ERROR_USAGE, "the time to start from is in the future");
        return error_hint(err,
                          "a time with no offset counts as UTC; --from now waits for new changes");
    }
    /* Counts the files that were surely made before the time, which they give to the second. */
    size_t low = 0, high = files->row_count;
    int64_t created_us = 0;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (!start_read_creation_time(conn, result_text(files, middle, 0), &created_us, err))
            return false;
        if (created_us + US_PER_SECOND <= bound->time_us)
            low = middle + 1;
        else
            high = middle;
    }
    const char *file = result_text(files, low ? low - 1 : 0, 0), *dot = strrchr(file, '.');
    if (!low && created_us > bound->time_us && dot && strtoull(dot + 1, NULL, 10) > 1) {
        error_format(err, ERROR_PURGED, "source %s has purged the log of that time",
                     conn->endpoint->display);
        return error_hint(err, "--from earliest starts at the oldest that it has, %s", file);
    }
    return walk_to(conn, file, bound, start, err);
}

static bool find_bound(struct conn *conn, struct bound *bound, struct start *start,
                       struct error *err)
{
    if (bound->kind == BOUND_NONE || bound->kind == BOUND_NOW)
        return log_find_end(conn, &start->place, err);
    if (bound->place.has_gtids) {
        place_copy(&start->place, &bound->place);
        if (conn->has_gtids)
            return log_check_place(conn, &start->place, err);
        error_format(err, ERROR_CONFIG, "source %s does not have gtid_mode=ON",
                     conn->endpoint->display);
        return error_hint(
            err, "start from a file and an offset instead, as in --from binlog.000026:197");
    }
    struct result files = {0};
    bool ok = log_list_files(conn, &files, err);
    if (ok && bound->kind == BOUND_EARLIEST)
        *start = start_of_file(conn, result_text(&files, 0, 0));
    else if (ok)
        ok = (bound->kind == BOUND_TIME ? find_time(conn, &files, bound, start, err)
                                        : find_offset(conn, &files, bound, start, err));
    result_free(&files);
    return ok;
}

/*
 * GTIDs count for more than the file, as they do for Debezium. But a place in a file is better, if
 * it has the same GTIDs: from there the DDL before it can be found.
 */
static bool find_takeover(struct conn *conn, const struct place *wanted, struct start *start,
                          struct error *err)
{
    struct bound bound = {BOUND_PLACE, *wanted, .is_loose = true};
    bound.place.has_gtids &= conn->has_gtids;
    if (!bound.place.has_gtids)
        return find_bound(conn, &bound, start, err);
    bound.place.at = (struct log_pos){0};
    if (walk_to(conn, wanted->at.file, &bound, start, err) && start->place.has_gtids &&
        gtid_set_contains(&start->place.gtids, &wanted->gtids) &&
        gtid_set_contains(&wanted->gtids, &start->place.gtids))
        return true;
    place_free(&start->place);
    *start = (struct start){0};
    return find_bound(conn, &bound, start, err);
}

bool start_find(struct conn *conn, const char *checkpoint, const char *from, struct start *start,
                struct error *err)
{
    *start = (struct start){0};
    if (checkpoint)
        return place_parse(&start->place, checkpoint, err) &&
               log_check_place(conn, &start->place, err);
    if (offset_path(from)) {
        struct offset offset = {0};
        bool found = offset_load(&offset, offset_path(from), err) &&
                     find_takeover(conn, &offset.place, start, err);
        place_free(&offset.place);
        return found;
    }
    struct bound bound;
    bool ok = bound_parse(&bound, from, err) && find_bound(conn, &bound, start, err);
    place_free(&bound.place);
    return ok;
}

/* Gives `reader` what is prepared and undecided between the top of `file` and `until`. */
static bool adopt_from_file(struct conn *conn, const char *file, const struct log_pos *until,
                            struct reader *reader, struct error *err)
{
    struct reader earlier;
    struct start top = start_of_file(conn, file);
    struct bound end = {BOUND_PLACE, top.place};
    end.place.at = *until;
    bool ok = start_look(&earlier, conn, &top, KEEP_ALL, err) &&
              bound_seek(&end, &earlier, NULL, NULL, err);
    if (ok)
        grouper_adopt_prepared(&reader->grouper, &earlier.grouper);
    reader_close(&earlier);
    return ok;
}

bool start_find_prepared(struct conn *conn, struct reader *reader, struct error *err)
{
    const struct group *group = &reader->grouper.group;
    struct log_pos until = reader_step_pos(reader);
    struct result files = {0};
    bool ok = !conn || log_list_files(conn, &files, err);
    for (size_t row = files.row_count; ok && row > 0 && group->missing_xid; row--) {
        struct start top = start_of_file(conn, result_text(&files, row - 1, 0));
        if (!log_pos_reached(&until, &top.place.at))
            continue;
        log_info("looking in %s for the rows of the XA transaction %s", top.place.at.file,
                 group->missing_xid);
        ok = adopt_from_file(conn, top.place.at.file, &until, reader, err);
        until = top.place.at;
    }
    result_free(&files);
    if (!ok || !group->missing_xid)
        return ok;
    error_format(err, ERROR_PURGED,
                 "this commits the XA transaction %s, whose rows are in log that %s",
                 group->missing_xid, conn ? "the source has purged" : "comes before these files");
    error_advise(
        err,
        conn ? "`migrate --recopy '*.*'` copies the tables again; tail can start after this place"
             : "add the file in which it was prepared");
    return feed_wrap(&reader->feed->at, group->start, err);
}
