/*
 * Reads a document as SELECT prints it, with a space after each comma and colon and no other, and
 * passes its scalars to the writer that the log's documents go through, so that both give one cell.
 */
#include "base/charset.h"
#include "base/number.h"
#include "mysql/value/json_types.h"

struct reader {
    struct json_writer writer;
    struct cursor text;
    struct json_types types; /* Zeroed if the server reported none. */
    size_t containers_seen;
    json_asker *ask; /* In place of those types, or NULL. */
    void *context;
};

static bool bad_text(struct reader *reader)
{
    return json_corrupt(&reader->writer, "the text is not as the server prints documents");
}

static bool bad_type(struct reader *reader)
{
    return json_corrupt(&reader->writer,
                        "a scalar is not of the type that the server gives for it");
}

static inline bool skip(struct reader *reader, const char *word)
{
    size_t len = strlen(word);
    return cursor_left(&reader->text) >= len && memcmp(reader->text.at, word, len) == 0 &&
           cursor_take(&reader->text, len);
}

static bool skip_digits(struct cursor *text)
{
    const uint8_t *start = text->at;
    while (text->at < text->end && *text->at >= '0' && *text->at <= '9')
        text->at++;
    return text->at > start;
}

static bool read_integer(struct reader *reader, const struct json_place *place,
                         enum json_scalar scalar, const char *text, size_t len)
{
    int64_t value;
    uint64_t size;
    if (scalar != JSON_UNSIGNED && number_parse_i64(text, len, &value) &&
        (scalar == JSON_SIGNED || value <= UINT32_MAX))
        return json_write_signed(&reader->writer, place, value);
    if (scalar != JSON_SIGNED && number_parse_u64(text, len, &size))
        return json_write_unsigned(&reader->writer, place, size);
    if (scalar != JSON_PLAIN)
        return bad_type(reader);
    return json_write_typed(&reader->writer, place, JSON_DECIMAL, text, len);
}

static bool read_number(struct reader *reader, const struct json_place *place,
                        enum json_scalar scalar)
{
    const char *text = (const char *)reader->text.at;
    skip(reader, "-");
    bool ok = skip_digits(&reader->text);
    bool has_point = skip(reader, ".");
    ok &= !has_point || skip_digits(&reader->text);
    bool has_exponent = skip(reader, "e");
    if (has_exponent) {
        skip(reader, "-");
        ok &= skip_digits(&reader->text);
    }
    size_t len = (size_t)((const char *)reader->text.at - text);
    if (!ok)
        return bad_text(reader);
    if (reader->ask && !reader->ask(reader->context, place, &scalar))
        return false;

    if (scalar == JSON_DECIMAL && !has_exponent)
        return json_write_typed(&reader->writer, place, JSON_DECIMAL, text, len);
    bool is_negative_zero = len == 2 && memcmp(text, "-0", 2) == 0;
    if (!has_point && !has_exponent && !is_negative_zero &&
        (scalar == JSON_PLAIN || scalar == JSON_SIGNED || scalar == JSON_UNSIGNED))
        return read_integer(reader, place, scalar, text, len);
    if (scalar != JSON_PLAIN)
        return bad_type(reader);

    /* A number that no double is printed as, such as -0.50, can only be a decimal. */
    double value;
    if (!number_parse_double(text, len, &value))
        return bad_text(reader);
    char printed[JSON_DOUBLE_MAX_LEN];
    char *end = json_put_double(printed, value, reader->writer.scratch->whole_doubles_bare);
    if (has_exponent || is_negative_zero ||
        ((size_t)(end - printed) == len && memcmp(printed, text, len) == 0))
        return json_write_double(&reader->writer, place, value);
    return json_write_typed(&reader->writer, place, JSON_DECIMAL, text, len);
}

static bool read_opaque(struct reader *reader, const struct json_place *place,
                        const struct buf *string)
{
    struct json_scratch *scratch = reader->writer.scratch;
    uint8_t type;
    if (!json_read_base64(string->data, string->len, &type, &scratch->spare))
        return json_write_bytes(&reader->writer, place, OPAQUE_VAR_STRING,
                                (const uint8_t *)string->data, string->len);
    size_t len = scratch->spare.len;
    const uint8_t *bytes = arena_copy(&scratch->arena, buf_text(&scratch->spare), len);
    return json_write_bytes(&reader->writer, place, type, bytes, len);
}

/* Whether the server could have printed a date, a time or a binary value as this. */
static bool is_doubtful(struct buf *string)
{
    static const char base64[] = "base64:";
    const char *text = buf_text(string);
    return (string->len >= strlen("00:00:00") && strspn(text, "0123456789-:. ") == string->len) ||
           strncmp(text, base64, strlen(base64)) == 0 || !charset_is_valid_utf8(text, string->len);
}

static bool read_string(struct reader *reader, const struct json_place *place,
                        enum json_scalar scalar)
{
    struct buf *string = &reader->writer.scratch->edits; /* Free, as text has no diffs. */
    if (!json_read_string(&reader->text, string))
        return bad_text(reader);
    if (reader->ask && is_doubtful(string) && !reader->ask(reader->context, place, &scalar))
        return false;
    switch (scalar) {
    case JSON_PLAIN:
        return json_write_string(&reader->writer, string->data, string->len);
    case JSON_OPAQUE:
        return read_opaque(reader, place, string);
    case JSON_DATE:
    case JSON_TIME:
    case JSON_DATETIME:
    case JSON_TIMESTAMP:
        return json_write_typed(&reader->writer, place, scalar, string->data, string->len);
    default:
        return bad_type(reader);
    }
}

static bool read_key(struct reader *reader, struct json_place *child)
{
    struct json_scratch *scratch = reader->writer.scratch;
    const char *unquoted = (const char *)reader->text.at + (cursor_left(&reader->text) > 0);
    if (!json_read_string(&reader->text, &scratch->spare))
        return bad_text(reader);
    child->key_len = scratch->spare.len;
    bool has_escapes = unquoted + child->key_len + 1 != (const char *)reader->text.at;
    child->key =
        has_escapes ? arena_copy(&scratch->arena, scratch->spare.data, child->key_len) : unquoted;
    return skip(reader, ": ") || bad_text(reader);
}

static bool read_value(struct reader *reader, const struct json_place *place,
                       enum json_scalar scalar);

static bool read_container(struct reader *reader, const struct json_place *place)
{
    struct json_place child;
    if (!json_descend(&reader->writer, place, &child))
        return false;
    const uint8_t *scalars = reader->types.scalars;
    if (scalars)
        scalars += reader->types.firsts[reader->containers_seen++];

    bool is_object = cursor_u8(&reader->text) == '{';
    const char *close = is_object ? "}" : "]";
    buf_char(&reader->writer.scratch->text, is_object ? '{' : '[');
    for (; !skip(reader, close); child.index++) {
        if (child.index > 0 && !skip(reader, ", "))
            return bad_text(reader);
        /* The outline counted no child here, so there is no type to look up. */
        if (child.index == 0 && skip(reader, is_object ? "]" : "}"))
            return bad_text(reader);
        if ((is_object && !read_key(reader, &child)) || !json_write_lead(&reader->writer, &child) ||
            !read_value(reader, &child, scalars ? scalars[child.index] : JSON_PLAIN))
            return false;
    }
    buf_char(&reader->writer.scratch->text, *close);
    return true;
}

static bool read_value(struct reader *reader, const struct json_place *place,
                       enum json_scalar scalar)
{
    const uint8_t *start = reader->text.at;
    if (!cursor_left(&reader->text))
        return bad_text(reader);
    if (*start == '"')
        return read_string(reader, place, scalar);
    if (*start == '-' || (*start >= '0' && *start <= '9'))
        return read_number(reader, place, scalar);
    if (scalar != JSON_PLAIN)
        return bad_type(reader);
    if (*start == '{' || *start == '[')
        return read_container(reader, place);
    if (!skip(reader, "null") && !skip(reader, "true") && !skip(reader, "false"))
        return bad_text(reader);
    buf_add(&reader->writer.scratch->text, start, (size_t)(reader->text.at - start));
    return true;
}

static bool read_document(struct reader *reader, enum json_scalar root)
{
    return read_value(reader, &json_root, root) &&
           (!cursor_left(&reader->text) || bad_text(reader));
}

bool json_from_text(struct json_scratch *scratch, const char *text, size_t len, const char *types,
                    size_t types_len, struct arena *arena, struct cell *out, struct error *err)
{
    arena_reset(&scratch->arena);
    struct reader reader = {json_writer_start(scratch, 0, err), cursor_over(text, len)};
    if (types && !json_types_read(&reader.writer, text, len, types, types_len, &reader.types))
        return false;
    return read_document(&reader, types ? reader.types.scalars[0] : JSON_PLAIN) &&
           json_writer_finish(&reader.writer, 0, arena, out);
}

bool json_read_asking(struct json_scratch *scratch, const char *text, size_t len, json_asker *ask,
                      void *context, struct arena *arena, struct cell *out)
{
    struct error unheard;
    arena_reset(&scratch->arena);
    struct reader reader = {json_writer_start(scratch, 0, &unheard), cursor_over(text, len),
                            .ask = ask, context};
    return read_document(&reader, JSON_PLAIN) &&
           (!out || json_writer_finish(&reader.writer, 0, arena, out));
}
