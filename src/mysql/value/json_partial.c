/*
 * The diffs of a partial update, one after another:
 *
 *     op:1 (0 replace, 1 insert, 2 remove) path_len:lenenc path [value_len:lenenc binary JSON]
 *
 * A remove has no value. A path is "$" and any number of .key, ."key", [n], [last] and [last-n].
 *
 * They are applied to a tree in which only the containers along their paths are unpacked.
 */
#include "base/charset.h"
#include "base/number.h"
#include "mysql/value/json_binary.h"

struct node {
    const char *key; /* NULL unless the parent is an object. */
    size_t key_len;
    struct json_packed packed; /* The value, until `children` is set. */
    struct node *children;
    size_t count, capacity;
    bool is_object;
};

/* One step of a path. */
struct leg {
    const char *key; /* NULL for an index. */
    size_t key_len;
    uint64_t index;
    bool from_end;
};

static bool skip_word(struct cursor *path, const char *word)
{
    size_t len = strlen(word);
    return cursor_left(path) >= len && memcmp(path->at, word, len) == 0 && cursor_take(path, len);
}

/* Takes all bytes up to the next that is `one` or `other`. */
static const char *take_until(struct cursor *path, char one, char other, size_t *len)
{
    const char *start = (const char *)path->at;
    for (*len = 0; *len < cursor_left(path) && start[*len] != one && start[*len] != other;)
        ++*len;
    path->at += *len;
    return start;
}

/* A quoted key stays valid only until the next call. */
static bool read_leg(struct json_scratch *scratch, struct cursor *path, struct leg *leg)
{
    *leg = (struct leg){0};
    if (skip_word(path, "[")) {
        leg->from_end = skip_word(path, "last");
        if (leg->from_end && !skip_word(path, "-"))
            return skip_word(path, "]");
        size_t len;
        const char *digits = take_until(path, ']', ']', &len);
        return number_parse_u64(digits, len, &leg->index) && skip_word(path, "]");
    }
    if (!skip_word(path, ".") || !cursor_left(path))
        return false;
    if (*path->at != '"') {
        leg->key = take_until(path, '.', '[', &leg->key_len);
        return leg->key_len > 0 && !memchr(leg->key, '*', leg->key_len);
    }
    bool ok = json_read_string(path, &scratch->spare);
    leg->key = buf_text(&scratch->spare);
    leg->key_len = scratch->spare.len;
    return ok;
}

static bool is_valid_path(struct json_scratch *scratch, const struct json_edit *diff)
{
    struct cursor path = cursor_over(diff->path, diff->path_len);
    if (!skip_word(&path, "$") || !charset_is_valid_utf8(diff->path, diff->path_len))
        return false;
    for (struct leg leg; cursor_left(&path);) {
        if (!read_leg(scratch, &path, &leg))
            return false;
    }
    return diff->path_len > 1 || diff->op == JSON_REPLACE;
}

static void reserve_children(struct arena *arena, struct node *node, size_t capacity)
{
    struct node *children = arena_alloc(arena, capacity * sizeof *children);
    if (node->children)
        memcpy(children, node->children, node->count * sizeof *children);
    node->children = children;
    node->capacity = capacity;
}

static bool unpack(struct json_writer *writer, struct node *node)
{
    struct json_container container;
    if (!json_container_open(writer, node->packed, &container))
        return false;
    node->is_object = container.is_object;
    reserve_children(&writer->scratch->arena, node, container.count + 1);
    for (struct json_place child = {0}; child.index < container.count; child.index++) {
        struct json_packed value;
        if (!json_container_get(writer, &container, &child, &value))
            return false;
        node->children[node->count++] = (struct node){child.key, child.key_len, value};
    }
    return true;
}

/* Gives the place where the leg's child is, or else where an insert puts it. */
static bool find_child(const struct node *node, const struct leg *leg, size_t *place)
{
    if (!leg->key) {
        bool found = leg->index < node->count;
        if (leg->from_end)
            *place = found ? node->count - 1 - leg->index : 0;
        else
            *place = found ? leg->index : node->count;
        return found;
    }
    /* Keys are in order of length, then of bytes. */
    size_t low = 0;
    for (size_t high = node->count; low < high;) {
        *place = (low + high) / 2;
        const struct node *child = &node->children[*place];
        int order = (child->key_len > leg->key_len) - (child->key_len < leg->key_len);
        if (order == 0)
            order = memcmp(child->key, leg->key, leg->key_len);
        if (order == 0)
            return true;
        if (order < 0)
            low = *place + 1;
        else
            high = *place;
    }
    *place = low;
    return false;
}

static void insert_child(struct arena *arena, struct node *node, size_t place,
                         const struct leg *leg, struct json_packed value)
{
    if (node->count == node->capacity)
        reserve_children(arena, node, 2 * node->capacity);
    struct node *child = &node->children[place];
    memmove(child + 1, child, (node->count++ - place) * sizeof *child);
    const char *key = leg->key ? arena_copy(arena, leg->key, leg->key_len) : NULL;
    *child = (struct node){key, leg->key_len, value};
}

static bool misfit(struct json_writer *writer, const struct json_edit *diff)
{
    return error_set(writer->err, ERROR_CORRUPT, "JSON diff at %.*s does not fit the old document",
                     (int)size_min(diff->path_len, 200), diff->path);
}

static bool apply_diff(struct json_writer *writer, struct node *node, const struct json_edit *diff,
                       struct json_packed value)
{
    for (struct cursor path = cursor_over(diff->path + 1, diff->path_len - 1);
         cursor_left(&path);) {
        struct leg leg;
        if (!read_leg(writer->scratch, &path, &leg) || !json_packed_is_container(node->packed))
            return misfit(writer, diff);
        if (!node->children && !unpack(writer, node))
            return false;
        if (node->is_object != (leg.key != NULL))
            return misfit(writer, diff);

        size_t place;
        bool found = find_child(node, &leg, &place), is_last = !cursor_left(&path);
        if (is_last && diff->op == JSON_INSERT) {
            if (found && leg.key)
                return misfit(writer, diff);
            insert_child(&writer->scratch->arena, node, place, &leg, value);
            return true;
        }
        if (!found)
            return misfit(writer, diff);
        struct node *child = &node->children[place];
        if (is_last && diff->op == JSON_REMOVE) {
            memmove(child, child + 1, (--node->count - place) * sizeof *child);
            return true;
        }
        node = child;
    }
    *node = (struct node){node->key, node->key_len, value};
    return true;
}

static bool write_node(struct json_writer *writer, const struct json_place *place,
                       const struct node *node)
{
    if (!node->children)
        return json_write_packed(writer, place, node->packed);
    struct json_place child;
    if (!json_descend(writer, place, &child))
        return false;
    buf_char(&writer->scratch->text, node->is_object ? '{' : '[');
    for (; child.index < node->count; child.index++) {
        const struct node *value = &node->children[child.index];
        child.key = value->key;
        child.key_len = value->key_len;
        if (!json_write_lead(writer, &child) || !write_node(writer, &child, value))
            return false;
    }
    buf_char(&writer->scratch->text, node->is_object ? '}' : ']');
    return true;
}

/* Reads one diff. The scratch then holds the text of its value, and the retypes within that. */
static bool read_diff(struct json_scratch *scratch, struct cursor *diffs, struct json_edit *diff,
                      struct json_packed *value, struct error *err)
{
    uint8_t op = cursor_u8(diffs);
    struct cursor path = cursor_slice(diffs, cursor_lenenc(diffs));
    struct cursor binary = cursor_slice(diffs, op == JSON_REMOVE ? 0 : cursor_lenenc(diffs));
    if (diffs->failed || op > JSON_REMOVE)
        return error_set(err, ERROR_CORRUPT, "JSON diff is cut short or of an unknown kind");
    *diff = (struct json_edit){op, JSON_PLAIN, (const char *)path.at, cursor_left(&path)};
    if (!is_valid_path(scratch, diff))
        return error_set(err, ERROR_CORRUPT, "JSON diff has a path that is not valid");

    *value = json_packed_root(binary.at, cursor_left(&binary));
    struct json_writer writer = json_writer_start(scratch, cursor_left(&binary), err);
    struct json_place root = {.key = diff->path, .key_len = diff->path_len};
    if (op != JSON_REMOVE && !json_write_packed(&writer, &root, *value))
        return false;
    diff->value = scratch->text.data;
    diff->value_len = scratch->text.len;
    return true;
}

bool json_decode_partial(struct json_scratch *scratch, const uint8_t *old_binary, size_t old_len,
                         const uint8_t *diffs, size_t diffs_len, struct arena *arena,
                         struct cell *out, struct error *err)
{
    arena_reset(&scratch->arena);
    scratch->edits.len = 0;
    struct json_writer writer = json_writer_start(scratch, old_len + diffs_len, err);
    struct node root = {.packed = json_packed_root(old_binary, old_binary ? old_len : 0)};
    for (struct cursor cur = cursor_over(diffs, diffs_len); cursor_left(&cur);) {
        struct json_edit diff;
        struct json_packed value;
        if (!read_diff(scratch, &cur, &diff, &value, err))
            return false;
        json_edit_add(&scratch->edits, &diff);
        if (!old_binary)
            buf_add(&scratch->edits, scratch->retypes.data, scratch->retypes.len);
        else if (!apply_diff(&writer, &root, &diff, value))
            return false;
        if (!json_edits_fit(&writer, scratch->edits.len, diffs_len))
            return false;
    }
    writer = json_writer_start(scratch, writer.unread, err);
    if ((old_binary && !write_node(&writer, &json_root, &root)) ||
        !json_writer_finish(&writer, scratch->edits.len, arena, out))
        return false;
    out->state = old_binary ? CELL_VALUE : CELL_PARTIAL;
    return true;
}
