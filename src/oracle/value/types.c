#include "oracle/value/types.h"

#include <ctype.h>

enum {
    MOST_DIGITS = 38,
    LEAST_SCALE = -84,
    MOST_SCALE = 127,
    USUAL_FRACTION = 6,
    MOST_FRACTION = 9,
    LONGEST_STRING = 32767,
    LONGEST_IN_LINE = 4000,
    LONGEST_RAW_IN_LINE = 2000,
    ROWID_LEN = 18,
    SPELT_LEN = 40,
    NOT_GIVEN = INT32_MIN,
};

const char *oracle_take_name(struct lexer *lexer, struct arena *arena)
{
    if (!lexer_at_name(lexer))
        return NULL;
    char *name = lexer_value(lexer, arena, NULL);
    for (char *at = name; lexer->token.kind == TOKEN_WORD && *at; at++)
        *at = (char)toupper((unsigned char)*at);
    lexer_next(lexer);
    return name;
}

static void put_quoted(struct buf *out, const char *text, size_t len, char quote)
{
    buf_char(out, quote);
    for (size_t i = 0; i < len; i++) {
        if (text[i] == quote)
            buf_char(out, quote);
        buf_char(out, text[i]);
    }
    buf_char(out, quote);
}

void oracle_put_name(struct buf *out, const char *name)
{
    put_quoted(out, name, strlen(name), '"');
}

void oracle_put_qualified(struct buf *out, const char *owner, const char *name)
{
    if (owner) {
        oracle_put_name(out, owner);
        buf_char(out, '.');
    }
    oracle_put_name(out, name);
}

void oracle_put_string(struct buf *out, const char *text, size_t len)
{
    put_quoted(out, text, len, '\'');
}

/* What is in the brackets after a type's name. */
struct size {
    long first, second;
    const char *unit;
};

static long take_number(struct lexer *lexer)
{
    if (lexer_accept(lexer, "*"))
        return NOT_GIVEN;
    long sign = lexer_accept(lexer, "-") ? -1 : 1;
    if (lexer->token.kind != TOKEN_NUMBER)
        return INT32_MAX;
    long number = 0;
    for (size_t i = 0; i < lexer->token.len && number <= LONGEST_STRING; i++)
        number = number * 10 + (lexer->token.text[i] - '0');
    lexer_next(lexer);
    return sign * number;
}

static struct size take_size(struct lexer *lexer)
{
    struct size size = {NOT_GIVEN, NOT_GIVEN, ""};
    if (!lexer_accept(lexer, "("))
        return size;
    size.first = take_number(lexer);
    size.second = lexer_accept(lexer, ",") ? take_number(lexer) : NOT_GIVEN;
    size.unit = lexer_accept(lexer, "CHAR") ? " CHAR" : "";
    lexer_accept(lexer, "BYTE");
    size.first = lexer_accept(lexer, ")") ? size.first : INT32_MAX;
    return size;
}

static long or_else(long number, long usual)
{
    return number == NOT_GIVEN ? usual : number;
}

static bool make_number(struct size size, struct arena *arena, struct type *type)
{
    *type = (struct type){TYPE_DECIMAL, .scale = DECIMAL_ANY_SCALE, .length = DECIMAL_ANY_LENGTH,
                          .shape = "NUMBER"};
    if (size.first == NOT_GIVEN && size.second == NOT_GIVEN)
        return true;
    long digits = or_else(size.first, MOST_DIGITS), scale = or_else(size.second, 0);
    type->shape = scale ? arena_printf(arena, "NUMBER(%ld,%ld)", digits, scale)
                        : arena_printf(arena, "NUMBER(%ld)", digits);
    type->scale = (uint8_t)(scale < 0 ? 0 : scale);
    type->length = (uint32_t)(scale < 0 ? digits - scale : digits < scale ? scale : digits);
    return digits >= 1 && digits <= MOST_DIGITS && scale >= LEAST_SCALE && scale <= MOST_SCALE;
}

static struct type text_type(enum type_form form, long length, const char *shape)
{
    return (struct type){TYPE_TEXT,
                         form,
                         .size = form == FORM_LARGE ? 4 : 0,
                         .length = (uint32_t)length,
                         .charset = charset_utf8mb4,
                         .collation = ORACLE_COLLATION,
                         .shape = shape};
}

static bool take_timestamp(struct lexer *lexer, struct arena *arena, struct type *type)
{
    long digits = or_else(take_size(lexer).first, USUAL_FRACTION);
    const char *zone = lexer_accept(lexer, "WITH TIME ZONE")         ? " WITH TIME ZONE"
                       : lexer_accept(lexer, "WITH LOCAL TIME ZONE") ? " WITH LOCAL TIME ZONE"
                                                                     : "";
    const char *shape = arena_printf(arena, "TIMESTAMP(%ld)%s", digits, zone);
    if (*zone || digits > USUAL_FRACTION)
        *type = text_type(*zone ? FORM_ZONED_TIME : FORM_LOCAL_TIME, SPELT_LEN, shape);
    else
        *type = (struct type){TYPE_DATETIME, .shape = shape};
    type->scale = (uint8_t)digits;
    return digits >= 0 && digits <= MOST_FRACTION;
}

static bool take_interval(struct lexer *lexer, bool of_years, struct arena *arena,
                          struct type *type)
{
    long leading = or_else(take_size(lexer).first, 2);
    lexer_accept(lexer, "TO MONTH|TO SECOND");
    long digits = of_years ? 0 : or_else(take_size(lexer).first, USUAL_FRACTION);
    *type =
        of_years
            ? text_type(FORM_MONTHS, SPELT_LEN,
                        arena_printf(arena, "INTERVAL YEAR(%ld) TO MONTH", leading))
            : text_type(FORM_SECONDS, SPELT_LEN,
                        arena_printf(arena, "INTERVAL DAY(%ld) TO SECOND(%ld)", leading, digits));
    type->scale = (uint8_t)digits;
    return digits >= 0 && digits <= MOST_FRACTION;
}

/* Where one spelling begins another, the longer comes first. */
static const struct {
    const char *phrases, *name;
    enum type_kind kind;
    long usual_length; /* 0 for a large one. */
} strings[] = {
    {"VARCHAR2|VARCHAR|CHARACTER VARYING|CHAR VARYING", "VARCHAR2", TYPE_TEXT, LONGEST_IN_LINE},
    {"NVARCHAR2|NCHAR VARYING|NATIONAL CHARACTER VARYING|NATIONAL CHAR VARYING", "NVARCHAR2",
     TYPE_TEXT, LONGEST_RAW_IN_LINE},
    {"CHARACTER|CHAR", "CHAR", TYPE_TEXT, 1},
    {"NCHAR|NATIONAL CHARACTER|NATIONAL CHAR", "NCHAR", TYPE_TEXT, 1},
    {"UROWID", "UROWID", TYPE_TEXT, LONGEST_IN_LINE},
    {"RAW", "RAW", TYPE_BINARY, LONGEST_RAW_IN_LINE},
    {"LONG RAW", "LONG RAW", TYPE_BINARY},
    {"LONG VARCHAR|LONG", "LONG", TYPE_TEXT},
    {"CLOB", "CLOB", TYPE_TEXT},
    {"NCLOB", "NCLOB", TYPE_TEXT},
    {"BLOB", "BLOB", TYPE_BINARY},
};

static bool take_string_type(struct lexer *lexer, size_t which, struct arena *arena,
                             struct type *type)
{
    *type = text_type(FORM_LARGE, 0, strings[which].name);
    if (strings[which].usual_length) {
        struct size size = take_size(lexer);
        long length = or_else(size.first, strings[which].usual_length);
        *type = text_type(FORM_VARYING, length,
                          arena_printf(arena, "%s(%ld%s)", strings[which].name, length, size.unit));
    }
    type->kind = strings[which].kind;
    if (type->kind == TYPE_BINARY) {
        type->charset = NULL;
        type->collation = NULL;
    }
    return type->length <= LONGEST_STRING;
}

static bool take_other_type(struct lexer *lexer, struct arena *arena, struct type *type)
{
    lexer_accept(lexer, "REF");
    const char *name = oracle_take_name(lexer, arena);
    if (name && lexer_accept(lexer, "."))
        name = oracle_take_name(lexer, arena);
    if (lexer_at(lexer, "(")) {
        while (lexer->token.kind != TOKEN_END && !lexer_accept(lexer, ")"))
            lexer_next(lexer);
    }
    *type = text_type(FORM_OPAQUE, 0, name);
    return name != NULL;
}

bool oracle_take_type(struct lexer *lexer, struct arena *arena, struct type *type)
{
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        if (lexer_accept(lexer, strings[i].phrases))
            return take_string_type(lexer, i, arena, type);
    }
    if (lexer_accept(lexer, "NUMBER"))
        return make_number(take_size(lexer), arena, type);
    if (lexer_accept(lexer, "DECIMAL|DEC|NUMERIC|INTEGER|INT|SMALLINT")) {
        struct size size = take_size(lexer);
        size.second = or_else(size.second, 0);
        return make_number(size, arena, type);
    }
    if (lexer_accept(lexer, "FLOAT|DOUBLE PRECISION|REAL")) {
        long bits = take_size(lexer).first;
        make_number((struct size){NOT_GIVEN, NOT_GIVEN}, arena, type);
        type->shape = bits == NOT_GIVEN ? "FLOAT" : arena_printf(arena, "FLOAT(%ld)", bits);
        return true;
    }
    if (lexer_accept(lexer, "TIMESTAMP"))
        return take_timestamp(lexer, arena, type);
    bool of_years = lexer_at(lexer, "INTERVAL YEAR");
    if (lexer_accept(lexer, "INTERVAL YEAR|INTERVAL DAY"))
        return take_interval(lexer, of_years, arena, type);
    if (lexer_accept(lexer, "BINARY_FLOAT"))
        *type = (struct type){TYPE_FLOAT, FORM_NONFINITE, .shape = "BINARY_FLOAT"};
    else if (lexer_accept(lexer, "BINARY_DOUBLE"))
        *type = (struct type){TYPE_DOUBLE, FORM_NONFINITE, .shape = "BINARY_DOUBLE"};
    else if (lexer_accept(lexer, "DATE"))
        *type = (struct type){TYPE_DATETIME, .shape = "DATE"};
    else if (lexer_accept(lexer, "ROWID"))
        *type = text_type(FORM_VARYING, ROWID_LEN, "ROWID");
    else
        return take_other_type(lexer, arena, type);
    return true;
}

bool oracle_is_padded(const struct type *type)
{
    return type->form == FORM_VARYING &&
           strncmp(type->shape + oracle_is_national(type), "CHAR(", strlen("CHAR(")) == 0;
}

bool oracle_is_out_of_line(const struct type *type)
{
    bool is_half = type->kind == TYPE_BINARY || oracle_is_national(type);
    return type->form == FORM_LARGE || type->form == FORM_OPAQUE ||
           (type->kind >= TYPE_TEXT &&
            type->length > (is_half ? LONGEST_RAW_IN_LINE : LONGEST_IN_LINE));
}

static unsigned integer_class(const struct type *type)
{
    return type->scale || type_holds_bytes(type)
               ? 0
               : 1U + (type->length > 2) + (type->length > 4) + (type->length > 9);
}

bool oracle_types_pair(const struct type *child, const struct type *parent)
{
    if (child->kind != TYPE_DECIMAL || parent->kind != TYPE_DECIMAL)
        return child->kind == parent->kind && child->form == parent->form;
    return integer_class(child) == integer_class(parent) &&
           (integer_class(child) ||
            (child->length == parent->length && child->scale == parent->scale));
}
