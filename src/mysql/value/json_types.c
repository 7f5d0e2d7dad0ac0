/*
 * Asks the server for the types that a document's text hides. Only JSON_TYPE shows them all: a
 * comparison or a storage size does not tell signed from unsigned. The answer is NULL, or
 *
 *     count ",", then for each such scalar: series number ":" JSON_TYPE ";"
 *
 * where the series is "m" for members, "e" for elements, or "r" for the root, whose number is 1.
 */
#include "mysql/value/json_types.h"

#include "base/number.h"

void json_put_type_query(const char *quoted_column, unsigned server_version, struct buf *out)
{
    if (server_version < JSON_FIRST_TYPED_VERSION) {
        buf_str(out, "NULL");
        return;
    }
    /* A root with no children gives one row of NULLs, in which it stands for itself. */
    char *value = mem_printf("COALESCE(dbweir_member, dbweir_element, %s)", quoted_column);
    buf_printf(out,
               "(SELECT CONCAT(COUNT(*), ',', GROUP_CONCAT("
               "COALESCE(CONCAT('m', dbweir_m), CONCAT('e', dbweir_e), 'r1'),"
               " ':', JSON_TYPE(%s), ';' SEPARATOR ''))",
               value);
    buf_printf(out,
               " FROM JSON_TABLE(%s, _utf8mb4'$' COLUMNS ("
               "NESTED PATH _utf8mb4'$**.*'"
               " COLUMNS (dbweir_m FOR ORDINALITY, dbweir_member JSON PATH _utf8mb4'$'),"
               " NESTED PATH _utf8mb4'$**[*]'"
               " COLUMNS (dbweir_e FOR ORDINALITY, dbweir_element JSON PATH _utf8mb4'$')"
               ")) AS dbweir_types",
               quoted_column);
    buf_printf(out,
               " WHERE CASE JSON_TYPE(%s)"
               " WHEN 'STRING' THEN FALSE"
               " WHEN 'INTEGER' THEN %s >= 4294967296"
               " WHEN 'UNSIGNED INTEGER' THEN %s < 4294967296"
               " ELSE JSON_TYPE(%s) NOT IN ('OBJECT', 'ARRAY', 'BOOLEAN', 'DOUBLE', 'NULL') END)",
               value, value, value, value);
    free(value);
}

struct container {
    size_t count;
    bool is_object;
};

struct outline {
    struct container *containers; /* In the order in which they open. */
    size_t container_count;
};

/* Only counts: the text is checked when it is read for its values. */
static bool read_outline(struct json_writer *writer, const char *text, size_t len,
                         struct outline *outline)
{
    size_t open[JSON_MAX_DEPTH], depth = 0;
    for (size_t i = 0; i < len; i++) {
        char c = text[i];
        if (c == '"') {
            for (i++; i < len && text[i] != '"'; i++)
                i += text[i] == '\\';
        } else if (c == '{' || c == '[') {
            if (depth == JSON_MAX_DEPTH)
                return json_corrupt(writer, "nested too deeply");
            open[depth++] = outline->container_count;
            bool is_empty = i + 1 < len && (text[i + 1] == '}' || text[i + 1] == ']');
            *ARENA_PUSH(&writer->scratch->arena, outline->containers, outline->container_count) =
                (struct container){.count = !is_empty, .is_object = c == '{'};
        } else if (depth > 0 && c == ',') {
            outline->containers[open[depth - 1]].count++;
        } else if (depth > 0 && (c == '}' || c == ']')) {
            depth--;
        }
    }
    return true;
}

/* Gives the objects or the arrays their places from `next` on, and returns the place after. */
static size_t lay_out(const struct outline *outline, bool objects, size_t next, size_t *firsts)
{
    for (size_t i = 0; i < outline->container_count; i++) {
        if (outline->containers[i].is_object == objects) {
            firsts[i] = next;
            next += outline->containers[i].count;
        }
    }
    return next;
}

bool json_scalar_named(struct cursor name, enum json_scalar *scalar)
{
    static const struct {
        const char *name;
        enum json_scalar scalar;
    } names[] = {
        {"DECIMAL", JSON_DECIMAL},   {"INTEGER", JSON_SIGNED}, {"UNSIGNED INTEGER", JSON_UNSIGNED},
        {"DATETIME", JSON_DATETIME}, {"DATE", JSON_DATE},      {"TIMESTAMP", JSON_TIMESTAMP},
        {"TIME", JSON_TIME},         {"BLOB", JSON_OPAQUE},    {"BIT", JSON_OPAQUE},
        {"OPAQUE", JSON_OPAQUE},     {"DOUBLE", JSON_PLAIN},   {"STRING", JSON_PLAIN},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        size_t len = strlen(names[i].name);
        if (cursor_left(&name) == len && memcmp(name.at, names[i].name, len) == 0) {
            *scalar = names[i].scalar;
            return true;
        }
    }
    return false;
}

struct cursor json_take_field(struct cursor *cur, char stop)
{
    const uint8_t *found = memchr(cur->at, stop, cursor_left(cur));
    struct cursor field = cursor_slice(cur, found ? (size_t)(found - cur->at) : cursor_left(cur));
    cur->at += found != NULL;
    return field;
}

static bool take_number(struct cursor *cur, char stop, uint64_t *number)
{
    struct cursor digits = json_take_field(cur, stop);
    return number_parse_u64((const char *)digits.at, cursor_left(&digits), number);
}

/* Each series takes the places from its own bound up to the next. */
static bool read_answer(struct cursor answer, const size_t bounds[4], uint8_t *scalars)
{
    uint64_t count;
    if (!take_number(&answer, ',', &count))
        return false;
    for (; count > 0; count--) {
        uint8_t letter = cursor_u8(&answer);
        size_t series = letter == 'r' ? 0 : letter == 'm' ? 1 : 2;
        uint64_t number;
        if (!take_number(&answer, ':', &number) || number == 0 ||
            number > bounds[series + 1] - bounds[series])
            return false;
        enum json_scalar scalar;
        if (!json_scalar_named(json_take_field(&answer, ';'), &scalar) || scalar == JSON_PLAIN)
            return false;
        scalars[bounds[series] + number - 1] = (uint8_t)scalar;
    }
    return !cursor_left(&answer);
}

bool json_types_read(struct json_writer *writer, const char *text, size_t len, const char *answer,
                     size_t answer_len, struct json_types *types)
{
    struct arena *arena = &writer->scratch->arena;
    struct outline outline = {0};
    if (!read_outline(writer, text, len, &outline))
        return false;
    types->firsts = arena_alloc(arena, outline.container_count * sizeof *types->firsts);
    size_t bounds[4] = {0, 1};
    bounds[2] = lay_out(&outline, true, bounds[1], types->firsts);
    bounds[3] = lay_out(&outline, false, bounds[2], types->firsts);
    types->scalars = arena_zalloc(arena, bounds[3]);
    if (answer_len > 0 && answer[answer_len - 1] == ';' &&
        read_answer(cursor_over(answer, answer_len), bounds, types->scalars))
        return true;
    error_format(writer->err, ERROR_CONFIG,
                 "the server's list of the types in a JSON value is incomplete or does not fit");
    return error_hint(writer->err, "raise group_concat_max_len and max_allowed_packet");
}
