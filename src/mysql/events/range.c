#include "mysql/events/range.h"

#include "base/clock.h"

#include <inttypes.h>

void range_free(struct range *range)
{
    place_free(&range->from.place);
    place_free(&range->until.place);
    gtid_set_free(&range->passed);
}

bool range_check_begun(const struct range *range, struct error *err)
{
    const struct log_pos *wanted = &range->from.place.at;
    if (range->begun || !wanted->file[0])
        return true;
    error_format(err, ERROR_USAGE, "%s:%" PRIu64 " is not in this log", wanted->file,
                 wanted->offset);
    return error_hint(err, "check the file's name and its size; FILE:4 is its first event");
}

/* An offset may name the end of the last event, so the range can begin with one that is outside. */
static bool seek_offset(struct range *range, const struct event *event, const struct log_pos *pos,
                        bool *inside, struct error *err)
{
    const struct log_pos *wanted = &range->from.place.at;
    uint64_t end = pos->offset + event->size;
    if (strcmp(pos->file, wanted->file) != 0)
        return !log_pos_reached(pos, wanted) || range_check_begun(range, err);
    *inside = pos->offset == wanted->offset;
    range->begun = *inside || end == wanted->offset;
    if (range->begun || end < wanted->offset)
        return true;
    error_format(err, ERROR_USAGE, "%s:%" PRIu64 " is inside an event", pos->file, wanted->offset);
    return error_hint(err, "start before it, at %s:%" PRIu64 ", or after it, at %s:%" PRIu64,
                      pos->file, pos->offset, pos->file, end);
}

static bool has_passed_gtids(const struct range *range)
{
    const struct place *until = &range->until.place;
    return until->has_gtids && !until->at.file[0] &&
           gtid_set_contains(&range->passed, &until->gtids);
}

void range_note_idle(struct range *range)
{
    range->ended |= has_passed_gtids(range) ||
                    (range->until.kind == BOUND_TIME && clock_wall_us() >= range->until.time_us);
}

bool range_take(struct range *range, const struct feed *feed, const struct event *event,
                const struct log_pos *pos, bool *inside, struct error *err)
{
    const struct bound *from = &range->from, *until = &range->until;
    *inside = range->begun;
    if (event->flags & EVENT_FLAG_ARTIFICIAL && feed->server[0])
        return true;
    struct gtid_event opening = {0};
    bool opens = event_is_gtid(event->type);
    bool lists = event->type == EVENT_PREVIOUS_GTIDS || event->type == EVENT_GTID_LIST;
    if ((opens && !gtid_event_parse(event, &opening, err)) ||
        (lists && !gtid_set_read(&range->passed, event, err)))
        return feed_wrap(pos, pos->offset, err);
    int64_t time_us =
        opening.commit_time_us ? opening.commit_time_us : (int64_t)event->time * US_PER_SECOND;

    if (!range->begun && from->place.at.file[0]) {
        if (!seek_offset(range, event, pos, inside, err))
            return false;
    } else if (!range->begun) {
        *inside = range->begun = from->kind == BOUND_TIME
                                     ? time_us >= from->time_us
                                     : opens && !gtid_set_has(&from->place.gtids, &opening.gtid);
    }
    bool beyond = log_pos_reached(pos, &until->place.at) ||
                  (until->kind == BOUND_TIME && time_us >= until->time_us) ||
                  ((opens || event->type == EVENT_ROTATE) && has_passed_gtids(range));
    *inside &= !beyond;
    range->ended = beyond || log_pos_reached(&feed->at, &until->place.at);
    gtid_set_add(&range->passed, &opening.gtid);
    return true;
}
