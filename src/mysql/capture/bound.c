#include "mysql/capture/bound.h"

#include "model/datetime.h"

#include <inttypes.h>
#include <strings.h>

static bool parse_form(struct bound *bound, const char *text)
{
    bound->kind = BOUND_PLACE;
    if (strcasecmp(text, "now") == 0 || strcasecmp(text, "caught-up") == 0) {
        bound->kind = BOUND_NOW;
    } else if (strcasecmp(text, "earliest") == 0) {
        bound->kind = BOUND_EARLIEST;
    } else if (strncasecmp(text, "time:", 5) == 0) {
        bound->kind = BOUND_TIME;
        return datetime_parse_rfc3339(text + 5, &bound->time_us);
    } else if (strncasecmp(text, "gtid:", 5) == 0) {
        bound->place.has_gtids = true;
        return gtid_set_parse(&bound->place.gtids, text + 5);
    } else {
        struct log_pos *at = &bound->place.at;
        if (strncasecmp(text, "scn:", 4) == 0 || !log_pos_parse(at, text, strlen(text)))
            return false;
        at->offset = at->offset < EVENT_FIRST_OFFSET ? EVENT_FIRST_OFFSET : at->offset;
    }
    return true;
}

bool bound_parse(struct bound *bound, const char *text, struct error *err)
{
    *bound = (struct bound){0};
    if (!text || parse_form(bound, text))
        return true;
    error_format(err, ERROR_USAGE, "\"%s\" is not a position in a binlog", text);
    return error_hint(err, "use now, earliest, binlog.000026:197, gtid:SET, "
                           "time:2026-01-31T08:00:00Z or a printed pos");
}

static bool has_place(const struct bound *bound)
{
    return bound->place.has_gtids || bound->place.at.file[0];
}

bool bound_is_behind(const struct bound *bound, const struct reader *reader)
{
    return has_place(bound) && place_contains(&reader->place, &bound->place);
}

bool bound_is_crossed(const struct bound *bound, const struct reader *reader)
{
    if (reader->step != STEP_GROUP)
        return false;
    if (bound->kind == BOUND_TIME)
        return reader->grouper.group.time_us >= bound->time_us;
    const struct place *place = &bound->place;
    if (bound->kind != BOUND_PLACE || place->has_gtids ||
        strcmp(place->server, reader->place.server) != 0)
        return false;
    const struct log_pos *end = &reader->feed->at;
    return log_pos_reached(end, &place->at) && !log_pos_reached(&place->at, end);
}

static bool check_boundary(const struct bound *bound, const struct reader *reader,
                           struct error *err)
{
    const struct log_pos *wanted = &bound->place.at, *end = &reader->feed->at;
    if (bound->kind != BOUND_PLACE || bound->is_loose || strcmp(wanted->file, end->file) != 0 ||
        wanted->offset <= reader->step_start || wanted->offset >= end->offset)
        return true;
    error_format(err, ERROR_USAGE, "%s:%" PRIu64 " is inside %s", wanted->file, wanted->offset,
                 reader->step == STEP_GROUP ? "a transaction" : "an event");
    return error_hint(err, "start before it, at %s:%" PRIu64 ", or after it, at %s:%" PRIu64,
                      end->file, reader->step_start, end->file, end->offset);
}

bool bound_seek(const struct bound *bound, struct reader *reader,
                bool (*visit)(void *context, struct reader *reader, struct error *err),
                void *context, struct error *err)
{
    while (!bound_is_behind(bound, reader)) {
        if (!reader_next(reader, err) || !check_boundary(bound, reader, err))
            return false;
        if (reader->step == STEP_END || bound_is_crossed(bound, reader))
            return true;
        if (reader->step == STEP_GROUP) {
            const struct gtid *gtid = &reader->grouper.group.gtid;
            bool by_gtid = bound->place.has_gtids && !bound->place.at.file[0];
            if (by_gtid && !gtid_set_has(&bound->place.gtids, gtid))
                return true;
            if (visit && !visit(context, reader, err))
                return false;
        }
        reader_accept(reader);
    }
    return true;
}
