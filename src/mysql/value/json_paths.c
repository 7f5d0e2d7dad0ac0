/* The server's answer has, for each path, the JSON_TYPE of what is there, if anything, and ",". */
#include "mysql/value/json_paths.h"

#include "base/escape.h"
#include "mysql/value/json_types.h"

enum {
    LONGEST_PATH = 256,
    PATHS_FOR_A_WALK = 10, /* A walk costs as much as these, and one more for each scalar. */
};

struct inquiry {
    const struct json_paths *paths;
    struct json_paths *learner; /* The same paths, or NULL if there is an answer. */
    struct buf *path;
    struct cursor names[JSON_MOST_PATHS];
};

void json_paths_free(struct json_paths *paths)
{
    buf_free(&paths->text);
}

static size_t start_of(const struct json_paths *paths, size_t i)
{
    return i ? paths->ends[i - 1] : 0;
}

/* The number of the path that leads to `place`, or their count. */
static size_t find_path(struct inquiry *inquiry, const struct json_place *place)
{
    const struct json_paths *paths = inquiry->paths;
    struct buf *path = inquiry->path;
    path->len = 0;
    json_put_path(path, place);
    size_t i = 0;
    while (i < paths->count &&
           (paths->ends[i] - start_of(paths, i) != path->len ||
            memcmp(paths->text.data + start_of(paths, i), path->data, path->len) != 0))
        i++;
    return i;
}

static bool learn_path(void *context, const struct json_place *place, enum json_scalar *scalar)
{
    struct inquiry *inquiry = context;
    struct json_paths *paths = inquiry->learner;
    const struct buf *path = inquiry->path;
    *scalar = JSON_PLAIN;
    paths->doubts++;
    if (find_path(inquiry, place) < paths->count)
        return true;
    /* A key may hold an escape, such as a lone surrogate, that the server refuses in a path. */
    if (paths->count == JSON_MOST_PATHS || path->len > LONGEST_PATH ||
        memchr(path->data, '\\', path->len))
        return false;
    buf_add(&paths->text, path->data, path->len);
    paths->ends[paths->count++] = paths->text.len;
    return true;
}

void json_paths_learn(struct json_scratch *scratch, struct json_paths *paths, const char *text,
                      size_t len)
{
    struct inquiry inquiry = {paths, paths, &scratch->path};
    paths->documents++;
    paths->gave_up =
        paths->gave_up || !json_read_asking(scratch, text, len, learn_path, &inquiry, NULL, NULL);
}

bool json_paths_pay(const struct json_paths *paths)
{
    return !paths->gave_up &&
           paths->count <= PATHS_FOR_A_WALK + paths->doubts / size_max(paths->documents, 1);
}

void json_paths_put_query(const struct json_paths *paths, const char *quoted_column,
                          struct buf *out)
{
    buf_str(out, paths->count ? "CONCAT_WS(''" : "''");
    for (size_t i = 0; i < paths->count; i++) {
        size_t len = paths->ends[i] - start_of(paths, i);
        buf_printf(out, ",JSON_TYPE(JSON_EXTRACT(%s,_utf8mb4 X'", quoted_column);
        buf_end(out, escape_hex(buf_reserve(out, 2 * len + ESCAPE_SLACK),
                                paths->text.data + start_of(paths, i), len));
        buf_str(out, "')),','");
    }
    buf_str(out, paths->count ? ")" : "");
}

static bool look_up_type(void *context, const struct json_place *place, enum json_scalar *scalar)
{
    struct inquiry *inquiry = context;
    size_t i = find_path(inquiry, place);
    return i < inquiry->paths->count && json_scalar_named(inquiry->names[i], scalar);
}

bool json_paths_read(struct json_scratch *scratch, const struct json_paths *paths, const char *text,
                     size_t len, const char *answer, size_t answer_len, struct arena *arena,
                     struct cell *out)
{
    struct inquiry inquiry;
    inquiry.paths = paths;
    inquiry.path = &scratch->path;
    struct cursor rest = cursor_over(answer ? answer : "", answer_len);
    for (size_t i = 0; i < paths->count; i++)
        inquiry.names[i] = json_take_field(&rest, ',');
    return json_read_asking(scratch, text, len, look_up_type, &inquiry, arena, out);
}
