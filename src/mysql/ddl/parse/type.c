/* Column types, under all their spellings, and the choice of a character set. */
#include "mysql/ddl/parse/parser.h"

#include "model/name.h"

enum {
    MAX_LABELS = 65535,
    FLOAT_MAX_BITS = 24,
    DECIMAL_DEFAULT_DIGITS = 10,
};

/* Where one spelling begins another, the longer comes first. */
static const struct spelling {
    const char *phrases;
    struct type type;
    const char *charset;
} spellings[] = {
    {"INT|INTEGER|INT4", {TYPE_INT, .size = 4}},
    {"VARCHAR|VARCHARACTER|VARCHAR2|CHAR VARYING|CHARACTER VARYING", {TYPE_TEXT, FORM_VARYING}},
    {"BIGINT|INT8", {TYPE_INT, .size = 8}},
    {"TINYINT|INT1", {TYPE_INT, .size = 1}},
    {"BOOL|BOOLEAN", {TYPE_INT, .size = 1, .says_boolean = BOOLEAN_BY_NAME}},
    {"SMALLINT|INT2", {TYPE_INT, .size = 2}},
    {"MEDIUMINT|MIDDLEINT|INT3", {TYPE_INT, .size = 3}},
    {"DECIMAL|DEC|NUMERIC|FIXED|NUMBER", {TYPE_DECIMAL}},
    {"DATETIME", {TYPE_DATETIME}},
    {"TIMESTAMP", {TYPE_TIMESTAMP}},
    {"DATE", {TYPE_DATE}},
    {"TIME", {TYPE_TIME}},
    {"YEAR|SQL_TSI_YEAR", {TYPE_YEAR}},
    {"CHAR|CHARACTER", {TYPE_TEXT, FORM_FIXED, .length = 1}},
    {"TINYTEXT", {TYPE_TEXT, FORM_LARGE, 1}},
    {"TEXT", {TYPE_TEXT, FORM_LARGE, 2}},
    {"LONGTEXT|CLOB", {TYPE_TEXT, FORM_LARGE, 4}},
    {"BINARY", {TYPE_BINARY, FORM_FIXED, .length = 1}},
    {"VARBINARY|RAW", {TYPE_BINARY, FORM_VARYING}},
    {"TINYBLOB", {TYPE_BINARY, FORM_LARGE, 1}},
    {"BLOB", {TYPE_BINARY, FORM_LARGE, 2}},
    {"MEDIUMBLOB|LONG VARBINARY", {TYPE_BINARY, FORM_LARGE, 3}},
    {"LONGBLOB", {TYPE_BINARY, FORM_LARGE, 4}},
    {"MEDIUMTEXT|LONG VARCHAR|LONG VARCHARACTER|LONG CHAR VARYING|LONG CHARACTER VARYING|LONG",
     {TYPE_TEXT, FORM_LARGE, 3}},
    {"FLOAT|FLOAT4", {TYPE_FLOAT}},
    {"DOUBLE PRECISION|DOUBLE|FLOAT8|REAL", {TYPE_DOUBLE}},
    {"BIT", {TYPE_BIT, .length = 1}},
    {"ENUM", {TYPE_ENUM}},
    {"SET", {TYPE_SET}},
    {"JSON", {TYPE_JSON}},
    {"NVARCHAR|NCHAR VARCHAR|NCHAR VARCHARACTER|NCHAR VARYING|NATIONAL VARCHAR|"
     "NATIONAL VARCHARACTER|NATIONAL CHAR VARYING|NATIONAL CHARACTER VARYING",
     {TYPE_TEXT, FORM_VARYING},
     "utf8mb3"},
    {"NCHAR|NATIONAL CHAR|NATIONAL CHARACTER", {TYPE_TEXT, FORM_FIXED, .length = 1}, "utf8mb3"},
    {"GEOMETRY", {TYPE_GEOMETRY, .shape = "geometry"}},
    {"POINT", {TYPE_GEOMETRY, .shape = "point"}},
    {"LINESTRING", {TYPE_GEOMETRY, .shape = "linestring"}},
    {"POLYGON", {TYPE_GEOMETRY, .shape = "polygon"}},
    {"MULTIPOINT", {TYPE_GEOMETRY, .shape = "multipoint"}},
    {"MULTILINESTRING", {TYPE_GEOMETRY, .shape = "multilinestring"}},
    {"MULTIPOLYGON", {TYPE_GEOMETRY, .shape = "multipolygon"}},
    {"GEOMETRYCOLLECTION|GEOMCOLLECTION", {TYPE_GEOMETRY, .shape = "geometrycollection"}},
    {"VECTOR", {TYPE_VECTOR, .length = 2048}},
    {"UUID", {TYPE_UUID}},
    {"INET4", {TYPE_INET4}},
    {"INET6", {TYPE_INET6}},
};

/* The name in lower case, with utf8 called utf8mb3. */
static const char *parse_charset_name(struct parser *parser)
{
    const char *name = name_lower(parser_name_or_string(parser), parser->arena);
    if (strncmp(name, "utf8", 4) != 0 || (name[4] != '\0' && name[4] != '_'))
        return name;
    return name_join("utf8mb3", name + 4, parser->arena);
}

bool parse_collation_choice(struct parser *parser, struct collation_choice *choice)
{
    if (parser_accept(parser, "CHARACTER SET|CHARSET|CHAR SET")) {
        parser_accept(parser, "=");
        choice->charset = parse_charset_name(parser);
        if (parser_takes_last_charset(parser))
            choice->collation = NULL;
        return true;
    }
    if (!parser_accept(parser, "COLLATE"))
        return false;
    parser_accept(parser, "=");
    const char *start = parser->lexer.token.text;
    const char *name = parse_charset_name(parser);
    bool is_default = strcmp(name, "default") == 0;
    if (!is_default)
        parser_mention(parser, MENTION_COLLATION, start, (struct table_name){.name = name});
    if (!is_default || !choice->collation)
        choice->collation = name;
    return true;
}

static void make_unsigned(struct type *type)
{
    if (type->kind == TYPE_INT)
        type->kind = TYPE_UINT;
    else if (type->kind == TYPE_DECIMAL || type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE)
        type->nonnegative = true;
}

bool parse_type_attribute(struct parser *parser, struct column_def *def)
{
    struct type *type = &def->column.type;
    if (parser_accept(parser, "UNSIGNED")) {
        make_unsigned(type);
    } else if (parser_accept(parser, "ZEROFILL")) {
        make_unsigned(type);
        type->zerofill = type->kind != TYPE_YEAR;
    } else if (parser_accept(parser, "BINARY")) {
        def->collation.binary_order = true;
    } else if (parser_accept(parser, "ASCII")) {
        def->collation.charset = "latin1";
    } else if (parser_accept(parser, "UNICODE")) {
        def->collation.charset = "ucs2";
    } else if (parser_accept(parser, "BYTE")) {
        def->collation.charset = "binary";
    } else if (parser_accept(parser, "COMPRESSED")) {
        type->compressed = true;
        if (parser_accept(parser, "="))
            parser_name(parser);
    } else {
        return parser_accept(parser, "SIGNED") || parse_collation_choice(parser, &def->collation);
    }
    return true;
}

static void parse_labels(struct parser *parser, struct column_def *def)
{
    struct type *type = &def->column.type;
    size_t flag_count = 0;
    parser_expect(parser, "(");
    do {
        enum token_kind kind = parser->lexer.token.kind;
        bool is_bytes = kind == TOKEN_HEX || kind == TOKEN_BITS;
        *ARENA_PUSH(parser->arena, def->label_is_bytes, flag_count) = is_bytes;
        struct label *label = ARENA_PUSH(parser->arena, type->labels, type->label_count);
        if (is_bytes) {
            label->text = lexer_value(&parser->lexer, parser->arena, &label->len);
            lexer_next(&parser->lexer);
        } else {
            *label = parse_string(parser);
        }
        if (type->label_count > MAX_LABELS)
            parser_exceed(parser, "labels", MAX_LABELS);
    } while (parser_accept(parser, ","));
    parser_expect(parser, ")");
}

static uint8_t parse_scale(struct parser *parser)
{
    uint32_t scale = parser_number(parser);
    if (scale > UINT8_MAX)
        parser_exceed(parser, "fraction digits", UINT8_MAX);
    return (uint8_t)scale;
}

static bool has_fraction_of_seconds(const struct type *type)
{
    return type->kind == TYPE_DATETIME || type->kind == TYPE_TIMESTAMP || type->kind == TYPE_TIME;
}

/* From after the opening parenthesis. */
static void parse_dimensions(struct parser *parser, struct type *type)
{
    if (has_fraction_of_seconds(type)) {
        type->scale = parse_scale(parser);
    } else if (type->kind == TYPE_INT || type->kind == TYPE_YEAR) {
        uint32_t display_width = parser_number(parser);
        type->says_boolean = display_width == 1 && type->size == 1 ? BOOLEAN_BY_WIDTH : 0;
    } else {
        type->length = parser_number(parser);
        if (parser_accept(parser, ",")) {
            type->scale = parse_scale(parser);
        } else if (type->kind == TYPE_FLOAT) { /* FLOAT(p) counts bits. */
            type->kind = type->length > FLOAT_MAX_BITS ? TYPE_DOUBLE : TYPE_FLOAT;
            type->length = 0;
        }
    }
    parser_expect(parser, ")");
}

/* Reads the name of a type, and gives it the meaning that it has under the sql_mode. */
static void parse_type_name(struct parser *parser, struct column_def *def)
{
    bool oracle = parser_in_mode(parser, SQL_MODE_ORACLE);
    bool oracle_date = oracle, maxdb = parser_in_mode(parser, SQL_MODE_MAXDB);
    struct lexer name = parser->lexer;
    if (parser_accept(parser, "MARIADB_SCHEMA .|ORACLE_SCHEMA .|MAXDB_SCHEMA .")) {
        oracle_date = lexer_at(&name, "ORACLE_SCHEMA");
        maxdb = lexer_at(&name, "MAXDB_SCHEMA");
        name = parser->lexer;
    }

    const struct spelling *spelling = spellings;
    while (!parser_accept(parser, spelling->phrases)) {
        if (++spelling == spellings + COUNT_OF(spellings)) {
            parser_fail(parser, "a type");
            return;
        }
    }
    struct type *type = &def->column.type;
    *type = spelling->type;
    def->collation.charset = spelling->charset;

    if ((type->kind == TYPE_DATE && oracle_date) || (type->kind == TYPE_TIMESTAMP && maxdb))
        type->kind = TYPE_DATETIME;
    else if (lexer_at(&name, "REAL") && parser_in_mode(parser, SQL_MODE_REAL_AS_FLOAT))
        type->kind = TYPE_FLOAT;
    else if (lexer_at(&name, "NUMBER") && !parser_at(parser, "("))
        type->kind = TYPE_DOUBLE;
    else if (oracle && lexer_at(&name, "BLOB") && !parser_at(parser, "("))
        type->size = 4;
}

/* SHOW CREATE TABLE marks the old format with a comment after the type. */
static bool follows_legacy_mark(const struct lexer *lexer)
{
    static const char mark[] = "/* mariadb-5.3 */";
    return memmem(lexer->consumed, (size_t)(lexer->token.text - lexer->consumed), mark,
                  sizeof mark - 1) != NULL;
}

void parse_type(struct parser *parser, struct column_def *def)
{
    struct type *type = &def->column.type;
    parse_type_name(parser, def);
    if (type->kind == TYPE_ENUM || type->kind == TYPE_SET)
        parse_labels(parser, def);
    else if (parser_accept(parser, "("))
        parse_dimensions(parser, type);

    if (type->kind == TYPE_DECIMAL && !type->length)
        type->length = DECIMAL_DEFAULT_DIGITS;
    if (type->kind == TYPE_BIT && !type->length)
        type->length = 1;
    if (has_fraction_of_seconds(type) && parser->context->mariadb)
        type->legacy_format = parser->context->legacy_times || follows_legacy_mark(&parser->lexer);
}
