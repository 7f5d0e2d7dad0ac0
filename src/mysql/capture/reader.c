#include "mysql/capture/reader.h"

#include "base/clock.h"
#include "base/log.h"

#include <inttypes.h>

bool reader_open(struct reader *reader, struct feed *feed, const struct place *from,
                 enum group_filter filter)
{
    *reader = (struct reader){.feed = feed, .grouper.filter = filter};
    if (!feed)
        return false;
    place_copy(&reader->place, from);
    if (strcmp(from->server, feed->server) != 0) { /* Offsets do not carry over. */
        memcpy(reader->place.server, feed->server, sizeof feed->server);
        reader->place.at = (struct log_pos){0};
        reader->place.created = 0;
    }
    if (!feed->counts_gtids) {
        reader->place.has_gtids = false;
        gtid_set_free(&reader->place.gtids);
    }
    return true;
}

void reader_close(struct reader *reader)
{
    if (reader->feed)
        reader->feed->close(reader->feed);
    grouper_free(&reader->grouper);
    place_free(&reader->place);
    reader->feed = NULL;
}

static bool on_end(const struct reader *reader, struct error *err)
{
    const struct grouper *grouper = &reader->grouper;
    const struct feed *feed = reader->feed;
    if (!grouper->open || feed->server[0])
        return true;
    if (feed->file_is_open ||
        (!grouper->group.body.has_rows && !grouper->group.body.has_statements)) {
        log_warn("%s ends inside the transaction at %" PRIu64 ", which is left out", feed->at.file,
                 grouper->group.start);
        return true;
    }
    error_format(err, ERROR_CORRUPT, "the file is truncated: it ends inside this transaction");
    error_advise(err, "all before this place has been read; copy the file again");
    return feed_wrap(&feed->at, grouper->group.start, err);
}

/* A file opens by listing the GTIDs before it, from which those of any place in it follow. */
static bool on_file_head(struct reader *reader, const struct event *event, struct error *err)
{
    if (event->type == EVENT_FORMAT && event->offset == EVENT_FIRST_OFFSET) {
        const struct place *known = reader->resumes ? reader->resumes : &reader->place;
        reader->file_created = event->time;
        if (known->created && known->created != event->time &&
            strcmp(known->at.file, reader->feed->at.file) == 0) {
            error_format(err, ERROR_PURGED,
                         "this is another file than the one of that name that was read before");
            return error_hint(err, "the log was reset, or is another server's; %s",
                              reader->resumes ? "for a new job, give another --name"
                                              : "`migrate --recopy '*.*'` copies the tables again");
        }
    }
    if (event->type == EVENT_ROTATE)
        reader->file_created = 0;
    bool lists = event->type == EVENT_PREVIOUS_GTIDS || event->type == EVENT_GTID_LIST;
    if (!lists || event->flags & EVENT_FLAG_ARTIFICIAL || !reader->feed->counts_gtids)
        return true;
    reader->place.has_gtids = true;
    return gtid_set_read(&reader->place.gtids, event, err);
}

bool reader_next(struct reader *reader, struct error *err)
{
    struct feed *feed = reader->feed;
    struct grouper *grouper = &reader->grouper;
    while (!reader->pending) {
        struct event event;
        enum feed_state state;
        if (!stop_check(err) || !feed->next(feed, &event, &state, err))
            return false;
        if (state != FEED_EVENT) {
            reader->step = state == FEED_END ? STEP_END : STEP_IDLE;
            reader->step_start = feed->at.offset;
            reader->pending = true;
            return state == FEED_IDLE || on_end(reader, err);
        }
        if (!grouper_feed(grouper, &feed->format, &event, err) ||
            !on_file_head(reader, &event, err))
            return feed_wrap(&feed->at, event.offset, err);
        reader->pending = !grouper->open;
        reader->step = grouper->complete ? STEP_GROUP : STEP_OTHER;
        reader->step_start = grouper->complete            ? grouper->group.start
                             : event.type == EVENT_ROTATE ? feed->at.offset
                                                          : event.offset;
    }
    return true;
}

void reader_accept(struct reader *reader)
{
    struct place *place = &reader->place;
    const struct log_pos *at = &reader->feed->at;
    reader->pending = false;
    if (reader->grouper.open)
        return;
    if (reader->step == STEP_GROUP) {
        const struct gtid *gtid = &reader->grouper.group.gtid;
        if (gtid->kind == GTID_NONE && place->has_gtids) {
            place->has_gtids = false;
            gtid_set_free(&place->gtids);
        } else if (place->has_gtids) {
            gtid_set_add(&place->gtids, gtid);
        }
    }
    /* A dump by GTID starts before the place, at the top of some file. */
    if (strcmp(place->at.file, at->file) == 0) {
        if (at->offset > place->at.offset)
            place->at.offset = at->offset;
    } else if (at->file[0] && !log_pos_reached(&place->at, at)) {
        place->at = *at;
        place->created = 0;
    }
    if (!place->created && strcmp(place->at.file, at->file) == 0)
        place->created = reader->file_created;
}

struct log_pos reader_step_pos(const struct reader *reader)
{
    struct log_pos pos = reader->feed->at;
    pos.offset = reader->step_start;
    return pos;
}
