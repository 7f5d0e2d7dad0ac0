#include "base/json_read.h"

#include "base/utf8.h"

#include <ctype.h>
#include <string.h>
#include <yajl/yajl_parse.h>

struct reader {
    struct arena *arena;
    yajl_handle parser;
    size_t skipped; /* Bytes before what the parser was given. */
    const char *name;
    size_t name_len;
    size_t depth;
    struct json_node top; /* Its one item is the result. */
    struct level {
        struct json_node *parent, **tail;
    } levels[JSON_READ_MAX_NESTING + 1];
};

static struct json_node *add_node(struct reader *reader, enum json_node_kind kind)
{
    size_t consumed = yajl_get_bytes_consumed(reader->parser);
    struct json_node *node = arena_alloc(reader->arena, sizeof *node);
    *node = (struct json_node){.kind = kind,
                               .name = reader->name,
                               .name_len = reader->name_len,
                               .offset = reader->skipped + (consumed ? consumed - 1 : 0)};
    reader->name = NULL;
    reader->name_len = 0;
    struct level *level = &reader->levels[reader->depth];
    level->parent->count++;
    *level->tail = node;
    level->tail = &node->next;
    return node;
}

static int add_scalar(struct reader *reader, enum json_node_kind kind, const void *text, size_t len)
{
    struct json_node *node = add_node(reader, kind);
    node->text = arena_copy(reader->arena, text, len);
    node->len = len;
    return true;
}

static int on_null(void *self)
{
    add_node(self, JSON_NODE_NULL);
    return true;
}

static int on_bool(void *self, int value)
{
    const char *text = value ? "true" : "false";
    return add_scalar(self, JSON_NODE_BOOL, text, strlen(text));
}

static int on_number(void *self, const char *text, size_t len)
{
    return add_scalar(self, JSON_NODE_NUMBER, text, len);
}

static int on_string(void *self, const unsigned char *text, size_t len)
{
    return add_scalar(self, JSON_NODE_STRING, text, len);
}

static int on_name(void *self, const unsigned char *text, size_t len)
{
    struct reader *reader = self;
    reader->name = arena_copy(reader->arena, text, len);
    reader->name_len = len;
    return true;
}

static int enter(struct reader *reader, enum json_node_kind kind)
{
    if (reader->depth == JSON_READ_MAX_NESTING)
        return false;
    struct json_node *node = add_node(reader, kind);
    reader->levels[++reader->depth] = (struct level){node, &node->first};
    return true;
}

static int on_object(void *self)
{
    return enter(self, JSON_NODE_OBJECT);
}

static int on_array(void *self)
{
    return enter(self, JSON_NODE_ARRAY);
}

static int on_end(void *self)
{
    ((struct reader *)self)->depth--;
    return true;
}

static size_t line_at(const uint8_t *text, size_t offset, size_t *column)
{
    size_t line = 1;
    *column = 1;
    for (size_t i = 0; i < offset; i++) {
        line += text[i] == '\n';
        *column = text[i] == '\n' ? 1 : *column + ((text[i] & 0xc0) != 0x80);
    }
    return line;
}

static bool fail_at(const uint8_t *text, size_t offset, struct error *err)
{
    size_t column;
    size_t line = line_at(text, offset, &column);
    return error_wrap(err, "line %zu, column %zu", line, column);
}

/* 1 for the escape of a first half of a surrogate pair, 2 for a second half, else 0. */
static int surrogate_half(const uint8_t *at, const uint8_t *end)
{
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u' || tolower(at[2]) != 'd')
        return 0;
    int digit = tolower(at[3]);
    if (!isxdigit(digit) || digit < '8')
        return 0;
    return digit <= 'b' ? 1 : 2;
}

/* yajl passes overlong UTF-8, and turns half of a surrogate pair into a question mark. */
static bool check_characters(const uint8_t *text, size_t len, struct error *err)
{
    const uint8_t *end = text + len;
    for (const uint8_t *at = text; at < end;) {
        uint64_t word;
        if (end - at >= 8 && (memcpy(&word, at, 8), !(word & 0x8080808080808080))) {
            at += 8;
            continue;
        }
        size_t offset = (size_t)(at - text);
        if (utf8_next(&at, end) == UTF8_INVALID) {
            error_format(err, ERROR_CORRUPT, "the text is not UTF-8");
            return fail_at(text, offset, err);
        }
    }
    for (const uint8_t *at = text; (at = memchr(at, '\\', (size_t)(end - at))) && end - at > 2;) {
        int half = surrogate_half(at, end);
        if (half && (half == 2 || surrogate_half(at + 6, end) != 2)) {
            error_format(err, ERROR_CORRUPT, "%.6s is half of a surrogate pair", (const char *)at);
            return fail_at(text, (size_t)(at - text), err);
        }
        at += half ? 12 : 2;
    }
    return true;
}

static void describe_failure(yajl_handle parser, yajl_status status, struct error *err)
{
    if (status == yajl_status_client_canceled) {
        error_format(err, ERROR_CORRUPT, "values are nested more than %d deep",
                     JSON_READ_MAX_NESTING);
        return;
    }
    unsigned char *whole = yajl_get_error(parser, false, NULL, 0);
    const char *reason = whole ? strstr((char *)whole, ": ") : NULL;
    reason = reason ? reason + 2 : "";
    size_t len = strcspn(reason, "\n");
    len -= len && reason[len - 1] == '.';
    error_format(err, ERROR_CORRUPT, "bad JSON: %.*s", (int)len, reason);
    yajl_free_error(parser, whole);
}

static struct json_node *read_tree(struct arena *arena, const uint8_t *text, size_t len,
                                   bool commented, struct error *err)
{
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_bool,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_name,
        .yajl_end_map = on_end,
        .yajl_start_array = on_array,
        .yajl_end_array = on_end,
    };
    if (!len)
        text = (const uint8_t *)"";
    struct reader reader; /* The levels are set as they are entered. */
    memset(&reader, 0, offsetof(struct reader, levels));
    reader.arena = arena;
    reader.skipped = commented && len >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    reader.levels[0] = (struct level){&reader.top, &reader.top.first};
    reader.parser = yajl_alloc(&callbacks, NULL, &reader);
    yajl_config(reader.parser, yajl_dont_validate_strings, 1);
    yajl_config(reader.parser, yajl_allow_comments, (int)commented);

    yajl_status status = yajl_parse(reader.parser, text + reader.skipped, len - reader.skipped);
    size_t offset = reader.skipped + yajl_get_bytes_consumed(reader.parser);
    if (status == yajl_status_ok) {
        offset = len;
        status = yajl_complete_parse(reader.parser);
    }
    if (status != yajl_status_ok) {
        describe_failure(reader.parser, status, err);
        fail_at(text, size_min(offset, len), err);
    }
    yajl_free(reader.parser);
    return status == yajl_status_ok && check_characters(text, len, err) ? reader.top.first : NULL;
}

struct json_node *json_read(struct arena *arena, const void *text, size_t len, struct error *err)
{
    return read_tree(arena, text, len, false, err);
}

struct json_node *json_read_commented(struct arena *arena, const void *text, size_t len,
                                      struct error *err)
{
    return read_tree(arena, text, len, true, err);
}

const struct json_node *json_member(const struct json_node *object, const char *name)
{
    if (!object || object->kind != JSON_NODE_OBJECT)
        return NULL;
    const struct json_node *found = NULL;
    size_t len = strlen(name);
    for (const struct json_node *member = object->first; member; member = member->next) {
        if (member->name_len == len && memcmp(member->name, name, len) == 0)
            found = member;
    }
    return found;
}

const char *json_member_text(const struct json_node *object, const char *name)
{
    const struct json_node *member = json_member(object, name);
    return member ? member->text : NULL;
}

const char *json_node_kind_name(enum json_node_kind kind)
{
    static const char *const names[] = {"null",     "true or false", "a number",
                                        "a string", "an array",      "an object"};
    return names[kind];
}

size_t json_node_line(const struct json_node *node, const void *text)
{
    size_t column;
    return line_at(text, node->offset, &column);
}
