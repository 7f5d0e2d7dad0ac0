#include "oracle/capture/dump.h"

#include "base/clock.h"
#include "base/input.h"
#include "base/json_read.h"
#include "base/number.h"
#include "oracle/ddl/run.h"
#include "oracle/value/storage.h"
#include "oracle/value/types.h"

#include <inttypes.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum {
    FOLLOW_POLL_MS = 50,
    STRIDE = 16,
};

struct dump {
    struct feed feed;
    const struct capture_request *request;
    size_t file;
    struct input *input;
    uint64_t line_number;
    struct cursor unread; /* Of the last peek, */
    size_t taken;         /* of which this much has been passed. */
    struct arena arena;   /* For one line. */
    struct buf text;
};

bool dump_recognises(const void *bytes, size_t len)
{
    struct cursor cur = cursor_over(bytes, len);
    const uint8_t *newline = memchr(cur.at, '\n', len);
    return len && *cur.at == '{' &&
           memmem(cur.at, newline ? (size_t)(newline - cur.at) : len, "\"logminer\"", 10);
}

/* Gives a line without its end, or NULL bytes if the file has no more for now. */
static bool next_line(struct dump *dump, bool may_grow, struct field *line, struct error *err)
{
    struct cursor *unread = &dump->unread;
    const uint8_t *end = memchr(unread->at, '\n', cursor_left(unread));
    while (!end) {
        size_t had = cursor_left(unread);
        input_skip(dump->input, dump->taken);
        dump->taken = 0;
        if (had > GIB)
            return error_set(err, ERROR_CORRUPT, "a line is longer than the limit of 1 GiB");
        if (!input_peek(dump->input, had + 1, unread, err))
            return false;
        if (cursor_left(unread) == had)
            break;
        end = memchr(unread->at + had, '\n', cursor_left(unread) - had);
    }
    *line = (struct field){0};
    if (!end && (may_grow || !cursor_left(unread)))
        return true;
    *line =
        (struct field){(const char *)unread->at, (size_t)((end ? end : unread->end) - unread->at)};
    dump->taken += line->len + (end != NULL);
    unread->at += line->len + (end != NULL);
    dump->line_number++;
    return true;
}

/* The quick way, for a row as dumps usually have it. Any other line is read as a tree. */

/*
 * Copies bytes, and \" as a quote, up to any other quote, backslash or control character. `*out`
 * has STRIDE to spare.
 */
__attribute__((always_inline)) static inline const char *copy_plain(const char *at, const char *end,
                                                                    char **out)
{
#ifdef __SSE2__
    while (end - at >= 2 * STRIDE) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)at);
        __m128i controls = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8(0x1f)), bytes);
        __m128i marks = _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')),
                                     _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
        unsigned found = (unsigned)_mm_movemask_epi8(_mm_or_si128(marks, controls));
        memcpy(*out, at, STRIDE);
        int dropped = 0;
        for (; found; found &= found - 1, found &= found - 1) {
            int mark = __builtin_ctz(found);
            if (mark == STRIDE - 1 || memcmp(at + mark, "\\\"", 2) != 0) {
                *out += mark - dropped;
                return at + mark;
            }
            memcpy(*out + (mark - dropped++), at + mark + 1, STRIDE);
        }
        at += STRIDE;
        *out += STRIDE - dropped;
    }
#endif
    while (at < end && *at != '"' && *at != '\\' && (uint8_t)*at >= ' ')
        *(*out)++ = *at++;
    return at;
}

/* From after the opening quote to after the closing one, or NULL. */
__attribute__((always_inline)) static inline const char *scan_string(const char *at,
                                                                     const char *end, char **out)
{
    static const char escaped[128] = {
        ['"'] = '"', ['\\'] = '\\', ['/'] = '/', ['n'] = '\n', ['r'] = '\r', ['t'] = '\t'};
    for (; (at = copy_plain(at, end, out)) < end && *at != '"'; at += 2) {
        if (*at != '\\' || end - at < 2 || (uint8_t)at[1] > 127 || !escaped[(uint8_t)at[1]])
            return NULL;
        *(*out)++ = escaped[(uint8_t)at[1]];
    }
    return at < end ? at + 1 : NULL;
}

__attribute__((always_inline)) static inline const char *scan_value(const char *at, const char *end,
                                                                    char **out, struct field *value)
{
    if (*at == '"') {
        value->bytes = *out;
        at = scan_string(at + 1, end, out);
        value->len = (size_t)(*out - value->bytes);
        return at;
    }
    if (end - at > 4 && memcmp(at, "null", 4) == 0)
        return at + 4;
    for (value->bytes = at; at < end && *at >= '0' && *at <= '9';)
        at++;
    value->len = (size_t)(at - value->bytes);
    return value->len ? at : NULL;
}

static bool is_name(const char *at, const char *end, const struct redo_field_kind *kind)
{
#ifdef __SSE2__
    if (end - at >= STRIDE) {
        __m128i same = _mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)at),
                                      _mm_loadu_si128((const __m128i *)kind->name));
        return (size_t)__builtin_ctz(~(unsigned)_mm_movemask_epi8(same)) >= kind->name_len;
    }
#endif
    return memcmp(at, kind->name, kind->name_len) == 0;
}

static bool scan_row(struct dump *dump, struct field line, struct field *fields)
{
    const char *at = line.bytes, *end = at + line.len;
    dump->text.len = 0;
    char *out = buf_reserve(&dump->text, line.len + STRIDE), before = '{';
    /* Unrolled, each field's branches are predicted by themselves. */
#pragma GCC unroll 32
    for (size_t field = 0; field < FIELD_COUNT; field++) {
        if (!at || end - at <= 2 || *at != before)
            break;
        const struct redo_field_kind *kind = &redo_fields[field];
        const char *name = at + 2 + (at[1] == ' ');
        if ((size_t)(end - name) < kind->name_len + 4 || name[-1] != '"' ||
            name[kind->name_len] != '"' || name[kind->name_len + 1] != ':' ||
            !is_name(name, end, kind))
            continue;
        at = name + kind->name_len + 2;
        at = scan_value(at + (*at == ' '), end, &out, &fields[field]);
        before = ',';
    }
    return at && before == ',' && end - at == 1 && *at == '}';
}

/* The general way */

static bool read_tree(struct dump *dump, struct field line, struct feed_item *item,
                      struct error *err)
{
    arena_reset(&dump->arena);
    const struct json_node *root = json_read(&dump->arena, line.bytes, line.len, err);
    if (!root) {
        error_format(err, err->kind, "%s", err->message + strlen("line 1, "));
        return false;
    }
    const struct json_node *end = json_member(root, "end_scn"),
                           *hex = json_member(root, "sql_redo_hex");
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        const struct json_node *member = json_member(root, redo_fields[i].name);
        item->fields[i] = member ? (struct field){member->text, member->len} : (struct field){0};
    }
    if (hex && hex->text) {
        char *bytes = arena_alloc(&dump->arena, hex->len / 2);
        item->fields[FIELD_SQL] = (struct field){bytes, hex->len / 2};
        if (!oracle_unhex(bytes, hex->text, hex->len))
            return error_set(err, ERROR_CORRUPT, "sql_redo_hex is not hexadecimal");
    }
    item->kind = end                             ? FEED_PASS_END
                 : json_member(root, "restart")  ? FEED_RESTART
                 : json_member(root, "logminer") ? FEED_NOTHING
                                                 : FEED_ROW;
    return !end || (end->text && number_parse_u64(end->text, end->len, &item->end_scn)) ||
           error_set(err, ERROR_CORRUPT, "end_scn is not a number");
}

static bool blame(const struct dump *dump, struct error *err)
{
    return error_wrap(err, "%s, line %" PRIu64, dump->request->source->paths[dump->file],
                      dump->line_number);
}

static bool open_file(struct dump *dump, struct error *err)
{
    input_close(dump->input);
    dump->unread = cursor_over(NULL, 0);
    dump->taken = dump->line_number = 0;
    dump->input = input_open(dump->request->source->paths[dump->file], err);
    return dump->input != NULL;
}

static bool is_blank(struct field line)
{
    while (line.len && (uint8_t)line.bytes[line.len - 1] <= ' ')
        line.len--;
    return !line.len;
}

static bool next(struct feed *self, int timeout_ms, struct feed_item *item, struct error *err)
{
    struct dump *dump = (struct dump *)self;
    *item = (struct feed_item){FEED_NOTHING};
    while (item->kind == FEED_NOTHING) {
        bool is_last = dump->file + 1 == dump->request->source->path_count;
        bool follows = is_last && dump->request->follow;
        struct field line;
        if (!timeout_ms && !cursor_left(&dump->unread)) {
            input_skip(dump->input, dump->taken);
            dump->taken = 0;
            if (!input_ready(dump->input))
                return true;
        }
        if (!next_line(dump, follows, &line, err))
            return blame(dump, err);
        if (!line.bytes && is_last) {
            item->kind = follows ? FEED_NOTHING : FEED_END;
            return !follows || !timeout_ms || clock_sleep_ms(FOLLOW_POLL_MS) || stop_check(err);
        }
        if (!line.bytes) {
            dump->file++;
            if (!open_file(dump, err))
                return false;
        } else if (scan_row(dump, line, item->fields)) {
            item->kind = FEED_ROW;
        } else if (!is_blank(line) && !read_tree(dump, line, item, err)) {
            return blame(dump, err);
        }
    }
    return true;
}

static void close_dump(struct feed *self)
{
    struct dump *dump = (struct dump *)self;
    input_close(dump->input);
    arena_free(&dump->arena);
    buf_free(&dump->text);
    free(dump);
}

/* The first line */

static bool is_type(const char *text)
{
    struct arena arena = {0};
    struct type type;
    struct lexer lexer = oracle_lexer(text, strlen(text));
    bool ok = oracle_take_type(&lexer, &arena, &type) && lexer.token.kind == TOKEN_END;
    arena_free(&arena);
    return ok;
}

static bool put_definition(struct buf *sql, const struct json_node *table, struct error *err)
{
    const struct json_node *columns = json_member(table, "columns"),
                           *key = json_member(table, "key");
    for (const struct json_node *column = columns ? columns->first : NULL; column;
         column = column->next) {
        const char *name = json_member_text(column, "name"),
                   *type = json_member_text(column, "type");
        if (!name || !type || !is_type(type))
            return error_set(err, ERROR_CORRUPT, "a column lacks a name, or a type of Oracle's");
        buf_str(sql, column == columns->first ? " (" : ", ");
        oracle_put_name(sql, name);
        buf_printf(sql, " %s\n", type);
    }
    for (const struct json_node *part = key ? key->first : NULL; part; part = part->next) {
        buf_str(sql, part == key->first ? ", PRIMARY KEY (" : ", ");
        oracle_put_name(sql, part->text ? part->text : "");
        buf_str(sql, part->next ? "" : ")");
    }
    buf_char(sql, ')');
    return true;
}

static bool read_table(const struct json_node *node, struct redo_header *header, struct error *err)
{
    const char *given = json_member_text(node, "owner"),
               *storage = json_member_text(node, "storage");
    const struct json_node *columns = json_member(node, "columns");
    size_t owner_len = given ? strlen(given) : strcspn(node->name, ".");
    if (owner_len >= strlen(node->name))
        return error_set(err, ERROR_CORRUPT, "its name is not OWNER.TABLE");
    if (columns && columns->kind == JSON_NODE_ARRAY && !columns->count)
        return true; /* Nothing is known of it. */
    const char *owner = arena_copy(&header->arena, node->name, owner_len),
               *name = node->name + owner_len + 1;
    struct buf sql = {0};
    buf_str(&sql, "CREATE TABLE ");
    oracle_put_qualified(&sql, owner, name);
    bool ok = put_definition(&sql, node, err) &&
              oracle_ddl_define(owner, sql.data, sql.len, &header->catalog, err);
    buf_free(&sql);
    if (ok && storage) {
        struct table *own = table_clone(catalog_find(&header->catalog, owner, name));
        own->storage = arena_strdup(&own->arena, storage);
        catalog_adopt(&header->catalog, own);
    }
    return ok;
}

static bool read_header(struct dump *dump, struct redo_header *header, struct error *err)
{
    struct field line;
    if (!next_line(dump, false, &line, err))
        return false;
    if (!dump_recognises(line.bytes, line.len))
        return error_set(err, ERROR_UNSUPPORTED,
                         "it is no LogMiner dump; for DDL there is `dbweir schema`");
    const struct json_node *root = json_read(&header->arena, line.bytes, line.len, err);
    if (!root)
        return false;
    const char *version = json_member_text(root, "logminer"),
               *from = json_member_text(root, "from"), *zone = json_member_text(root, "zone");
    const struct json_node *tables = json_member(root, "tables");
    if (!version || strcmp(version, "1") != 0)
        return error_set(err, ERROR_UNSUPPORTED, "it is not a LogMiner dump of version 1");
    if (!tables || tables->kind != JSON_NODE_OBJECT ||
        (from && !position_read(&header->start, from)) ||
        (zone && !oracle_read_offset(zone, strlen(zone), &header->zone_minutes)))
        return error_set(err, ERROR_CORRUPT, "its tables, from or zone cannot be read");
    header->setting = (struct stored_setting){json_member_text(root, "charset"),
                                              json_member_text(root, "national_charset"),
                                              json_member_text(root, "db_zone")};
    for (const struct json_node *table = tables->first; table; table = table->next) {
        if (!read_table(table, header, err))
            return error_wrap(err, "table %s", table->name);
    }
    return true;
}

struct feed *dump_open(const struct capture_request *request, struct redo_header *header,
                       struct error *err)
{
    struct dump *dump = mem_alloc(1, sizeof *dump);
    *dump = (struct dump){{next, close_dump}, request};
    if (open_file(dump, err) && (read_header(dump, header, err) || blame(dump, err)))
        return &dump->feed;
    close_dump(&dump->feed);
    return NULL;
}
