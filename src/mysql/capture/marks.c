#include "mysql/capture/marks.h"

#include "mysql/capture/bound.h"

char *marks_read_place(const char *text, const char *near, struct error *err)
{
    struct bound bound;
    struct place log = {0};
    bool ok = bound_parse(&bound, text, err) && place_parse(&log, near, err);
    if (ok && bound.place.has_gtids && !log.has_gtids)
        ok = error_set(err, ERROR_USAGE, "%s needs a source with gtid_mode=ON", text);
    memcpy(bound.place.server, log.server, sizeof log.server);
    place_free(&log);
    return place_take(&bound.place, ok);
}

/* Moves `place` to just after the transaction, in the log that `near` is in. */
static void pass(struct place *place, const char *near, const struct txn *txn)
{
    struct place log = {0};
    struct error malformed;
    place_parse(&log, near, &malformed);
    memcpy(place->server, log.server, sizeof log.server);
    if (!log_pos_parse(&place->at, txn->pos_after, strlen(txn->pos_after)))
        place->at = (struct log_pos){0};
    place->created = strcmp(place->at.file, log.at.file) == 0 ? log.created : 0;
    place->has_gtids = place->has_gtids && strcmp(txn->id, txn->pos) != 0 &&
                       gtid_set_parse(&place->gtids, txn->id);
    place_free(&log);
}

bool marks_has_txn(const char *mark, const char *near, const struct txn *txn)
{
    struct place place = {0}, alone = {.has_gtids = true};
    struct error malformed;
    pass(&alone, near, txn);
    bool has = place_parse(&place, mark, &malformed) && place_contains(&place, &alone);
    place_free(&place);
    place_free(&alone);
    return has;
}

char *marks_advance(const char *checkpoint, const char *near, const struct txn *txn)
{
    struct place place = {0};
    struct error malformed;
    place_parse(&place, checkpoint, &malformed);
    pass(&place, near, txn);
    return place_take(&place, true);
}
