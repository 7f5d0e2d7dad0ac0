#include "engine/store/seek.h"

#include "model/datetime.h"

#include <strings.h>

bool seek_read_place(struct store_place *place, const char *text, const struct store_survey *survey,
                     struct error *err)
{
    if (!text)
        return true;
    bool is_end = strcasecmp(text, "now") == 0 || strcasecmp(text, "caught-up") == 0;
    place->is_checkpoint = is_end || strcasecmp(text, "earliest") == 0;
    place->by_time =
        strncasecmp(text, "time:", 5) == 0 && datetime_parse_rfc3339(text + 5, &place->time_us);
    if (place->is_checkpoint)
        place->mark = mem_strdup(is_end ? survey->last : survey->first);
    else if (!place->by_time)
        place->mark = place->origin->read_place(text, survey->last, err);
    return place->by_time || place->mark;
}

bool seek_is_before(const struct store_place *place, const char *near, const struct txn *txn)
{
    return place->by_time ? txn->time_us < place->time_us
                          : place->origin->has_txn(place->mark, near, txn);
}

static bool has_passed(const void *context, const char *checkpoint, int64_t time_us)
{
    const struct store_place *place = context;
    return place->by_time ? time_us < place->time_us
                          : place->origin->contains(place->mark, checkpoint);
}

bool seek_check(const char *dir, const struct store_survey *survey, const struct store_place *place,
                struct error *err)
{
    const struct capture_ops *origin = place->origin;
    bool from_start = has_passed(place, survey->first, survey->first_us);
    if (place->by_time && !survey->first_us) {
        int64_t first_us;
        if (!store_find_first_time(dir, survey, &first_us, err))
            return false;
        from_start = place->time_us >= first_us;
    }
    bool reached = place->by_time || origin->contains(survey->last, place->mark);
    /* A consumer may be ahead of the store, having read the source itself. */
    bool ahead = place->is_checkpoint && origin->contains(place->mark, survey->last);
    if (from_start && (reached || ahead))
        return true;
    struct buf wanted = {0}, range = {0};
    if (place->by_time)
        buf_str(&wanted, "that time");
    else
        origin->put_pos(&wanted, place->mark);
    origin->put_pos(&range, survey->first);
    buf_str(&range, " to ");
    origin->put_pos(&range, survey->last);
    if (reached)
        error_format(err, ERROR_PURGED, "the store %s begins after %s", dir, buf_text(&wanted));
    else if (place->is_checkpoint || !from_start)
        error_format(err, ERROR_CONFIG, "%s is not in the log that the store %s holds",
                     buf_text(&wanted), dir);
    else
        error_format(err, ERROR_USAGE, "%s is past the end of the store %s", buf_text(&wanted),
                     dir);
    error_advise(err, "it has %s of %s", buf_text(&range), survey->label.source);
    buf_free(&wanted);
    buf_free(&range);
    return false;
}

char *seek_near(struct store_reader *reader, const struct store_survey *survey,
                const struct store_place *place, struct catalog *catalog, struct error *err)
{
    return seek_check(reader->dir, survey, place, err)
               ? store_seek(reader, survey, &(struct store_goal){has_passed, place}, catalog, err)
               : NULL;
}

void seek_advance(const struct capture_ops *origin, char **checkpoint, const char *near,
                  const struct batch *batch, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (batch->changes[i].kind != CHANGE_COMMIT)
            continue;
        char *next = origin->advance(*checkpoint, near, batch->changes[i].txn);
        free(*checkpoint);
        *checkpoint = next;
    }
}

char *seek_exactly(const char *dir, const struct store_survey *survey,
                   const struct store_place *place, struct catalog *catalog, struct error *err)
{
    struct store_reader reader = {dir};
    char *checkpoint = seek_near(&reader, survey, place, catalog, err);
    for (bool found = false; checkpoint && !found && store_has_more(&reader, &survey->end);) {
        struct batch *batch = batch_new();
        if (!store_read(&reader, &survey->end, batch, err))
            mem_replace(&checkpoint, NULL);
        size_t at = 0;
        while (checkpoint && at < batch->change_count &&
               (batch->changes[at].kind != CHANGE_BEGIN ||
                seek_is_before(place, checkpoint, batch->changes[at].txn)))
            at++;
        found = at < batch->change_count;
        if (checkpoint && found) {
            seek_advance(place->origin, &checkpoint, arena_strdup(&batch->arena, checkpoint), batch,
                         at);
        } else if (checkpoint) {
            batch_replay_edits(batch, catalog);
            mem_replace(&checkpoint, batch->checkpoint ? batch->checkpoint : checkpoint);
        }
        batch_unref(batch);
    }
    store_reader_close(&reader);
    return checkpoint;
}
