#include "mysql/takeover/offset.h"

#include "base/file.h"
#include "base/number.h"

#include <strings.h>

const char *offset_path(const char *from)
{
    static const char scheme[] = "debezium:";
    return from && strncasecmp(from, scheme, strlen(scheme)) == 0 ? from + strlen(scheme) : NULL;
}

/* What is missing is 0. */
static bool read_number(const struct json_node *node, const char *name, uint64_t *number,
                        struct error *err)
{
    const struct json_node *member = json_member(node, name);
    return !member || member->kind == JSON_NODE_NULL ||
           (member->text && number_parse_u64(member->text, member->len, number)) ||
           error_set(err, ERROR_USAGE, "the offset's %s is not a whole number", name);
}

static bool is_set(const struct json_node *node, const char *name)
{
    const char *text = json_member_text(node, name);
    return text && strcasecmp(text, "false") != 0;
}

bool offset_read(struct offset *offset, const struct json_node *node, struct error *err)
{
    struct place *place = &offset->place;
    const char *file = json_member_text(node, "file"), *gtids = json_member_text(node, "gtids");
    if (!file || !log_pos_set_file(&place->at, file, strlen(file)) ||
        !json_member_text(node, "pos"))
        return error_set(err, ERROR_USAGE, "the offset has no file and pos");
    if (!read_number(node, "pos", &place->at.offset, err) ||
        !read_number(node, "event", &offset->event, err) ||
        !read_number(node, "row", &offset->row, err))
        return false;
    place->at.offset = size_max(place->at.offset, EVENT_FIRST_OFFSET);
    place->has_gtids = gtids && *gtids;
    offset->in_snapshot = (is_set(node, "snapshot") && !is_set(node, "snapshot_completed")) ||
                          is_set(node, "incremental_snapshot_collections");
    return !place->has_gtids || gtid_set_parse(&place->gtids, gtids) ||
           error_set(err, ERROR_USAGE, "the offset's gtids are not a set of GTIDs");
}

/* The length of the object at `start` if it holds no other; else 0. */
static size_t flat_object_len(const char *start, const char *end)
{
    bool in_string = false;
    for (const char *at = start + 1; at < end; at++) {
        if (in_string && *at == '\\')
            at++;
        else if (*at == '"')
            in_string = !in_string;
        else if (!in_string && (*at == '{' || *at == '}'))
            return *at == '}' ? (size_t)(at + 1 - start) : 0;
        else if (!*at)
            break;
    }
    return 0;
}

/* Whatever holds them, an offset is a flat object, near one that names the connector's prefix. */
bool offset_find(struct offset *offset, const char *bytes, size_t len, struct error *err)
{
    struct arena arena = {0};
    const char *end = bytes + len, *server = NULL;
    const struct json_node *last = NULL;
    bool ok = true;
    for (const char *at = bytes; ok && at < end && (at = memchr(at, '{', (size_t)(end - at)));
         at++) {
        size_t own_len = flat_object_len(at, end);
        const struct json_node *node = own_len ? json_read(&arena, at, own_len, err) : NULL;
        const char *named = json_member_text(node, "server");
        if (named && server && strcmp(named, server) != 0) {
            error_format(err, ERROR_USAGE, "it has the offsets of several connectors");
            ok = error_hint(err,
                            "keep only the one whose \"server\" is this connector's topic.prefix");
        }
        server = named ? named : server;
        last = json_member(node, "file") ? node : last;
    }
    if (ok && !last) {
        error_format(err, ERROR_USAGE, "it has no offset of a MySQL connector");
        ok = error_hint(err,
                        "stop the connector, and save what GET /connectors/NAME/offsets answers");
    }
    ok = ok && offset_read(offset, last, err);
    arena_free(&arena);
    return ok;
}

bool offset_load(struct offset *offset, const char *path, struct error *err)
{
    struct buf bytes = {0};
    bool ok = file_read_whole(path, 64 * MIB, &bytes, err) &&
              offset_find(offset, buf_text(&bytes), bytes.len, err);
    buf_free(&bytes);
    if (ok && offset->in_snapshot) {
        error_format(err, ERROR_USAGE,
                     "the connector had not finished its snapshot, so its topics lack rows");
        ok = error_hint(err, "let it finish; or leave --from out, and dbweir copies the tables");
    }
    if (ok)
        return true;
    err->kind = ERROR_USAGE;
    return error_wrap(err, "--from debezium:%s", path);
}
