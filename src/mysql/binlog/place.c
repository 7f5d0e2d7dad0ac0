#include "mysql/binlog/place.h"

#include "base/number.h"

#include <inttypes.h>

void place_free(struct place *place)
{
    gtid_set_free(&place->gtids);
    *place = (struct place){0};
}

bool log_pos_set_file(struct log_pos *pos, const void *name, size_t len)
{
    if (!len || len >= sizeof pos->file)
        return false;
    for (size_t i = 0; i < len; i++) {
        if (((const uint8_t *)name)[i] < ' ')
            return false;
    }
    memcpy(pos->file, name, len);
    pos->file[len] = '\0';
    return true;
}

bool log_pos_parse(struct log_pos *pos, const char *text, size_t len)
{
    const char *colon = memrchr(text, ':', len);
    return colon && number_parse_u64(colon + 1, (size_t)(text + len - colon - 1), &pos->offset) &&
           log_pos_set_file(pos, text, (size_t)(colon - text));
}

/* Gives the length of the name up to and with its last dot, or 0 if no number follows that. */
static size_t split_name(const char *file, uint64_t *number)
{
    const char *dot = strrchr(file, '.');
    bool numbered =
        dot && number_parse_u64(dot + 1, strlen(dot + 1), number) && *number < INT64_MAX;
    return numbered ? (size_t)(dot + 1 - file) : 0;
}

bool log_file_distance(const char *from, const char *to, int64_t *distance)
{
    *distance = 0;
    if (strcmp(from, to) == 0)
        return *from != '\0';
    uint64_t from_number = 0, to_number = 0;
    size_t stem = split_name(from, &from_number);
    if (!stem || stem != split_name(to, &to_number) || memcmp(from, to, stem) != 0)
        return false;
    *distance = (int64_t)to_number - (int64_t)from_number;
    return true;
}

bool log_pos_reached(const struct log_pos *pos, const struct log_pos *mark)
{
    int64_t files;
    return log_file_distance(mark->file, pos->file, &files) &&
           (files > 0 || (files == 0 && pos->offset >= mark->offset));
}

bool place_contains(const struct place *place, const struct place *mark)
{
    bool same_log =
        strcmp(place->server, mark->server) == 0 && place->at.file[0] && mark->at.file[0];
    if (same_log && place->created && mark->created && place->created != mark->created &&
        strcmp(place->at.file, mark->at.file) == 0)
        return false;
    if (same_log && log_pos_reached(&place->at, &mark->at))
        return true;
    /* MariaDB's numbers need not rise along the log, so there the offsets have the last word. */
    if (same_log && mark->gtids.domain_count)
        return false;
    return place->has_gtids && mark->has_gtids && gtid_set_contains(&place->gtids, &mark->gtids);
}

void place_put(struct buf *out, const struct place *place)
{
    if (place->server[0])
        buf_printf(out, "server=%s\n", place->server);
    if (place->at.file[0])
        buf_printf(out, "at=%s:%" PRIu64 "\n", place->at.file, place->at.offset);
    if (place->created)
        buf_printf(out, "created=%" PRIu64 "\n", place->created);
    if (place->has_gtids) {
        buf_str(out, "gtids=");
        gtid_set_put(out, &place->gtids);
        buf_char(out, '\n');
    }
}

char *place_take(struct place *place, bool found)
{
    struct buf checkpoint = {0};
    if (found)
        place_put(&checkpoint, place);
    place_free(place);
    return found ? buf_take(&checkpoint) : NULL;
}

void place_put_pos(struct buf *out, const struct place *place)
{
    if (place->at.file[0]) {
        buf_printf(out, "%s:%" PRIu64, place->at.file, place->at.offset);
    } else {
        buf_str(out, "gtid:");
        gtid_set_put(out, &place->gtids);
    }
}

static bool parse_member(struct place *place, const char *key, const char *value)
{
    size_t len = strlen(value);
    if (strcmp(key, "server") == 0 && len < sizeof place->server) {
        memcpy(place->server, value, len + 1);
        return true;
    }
    if (strcmp(key, "created") == 0)
        return number_parse_u64(value, len, &place->created);
    if (strcmp(key, "gtids") == 0) {
        place->has_gtids = true;
        return gtid_set_parse(&place->gtids, value);
    }
    return strcmp(key, "at") == 0 && log_pos_parse(&place->at, value, len);
}

bool place_parse(struct place *place, const char *checkpoint, struct error *err)
{
    place_free(place);
    char *lines = mem_strdup(checkpoint), *rest = lines;
    bool ok = true;
    for (char *line; ok && (line = strsep(&rest, "\n")) && *line;) {
        const char *key = strsep(&line, "=");
        ok = line && parse_member(place, key, line);
    }
    free(lines);
    return ok || error_set(err, ERROR_CORRUPT, "\"%s\" is no checkpoint in a binlog", checkpoint);
}

void place_copy(struct place *to, const struct place *from)
{
    place_free(to);
    *to = *from;
    to->gtids = (struct gtid_set){0};
    gtid_set_merge(&to->gtids, &from->gtids);
}
