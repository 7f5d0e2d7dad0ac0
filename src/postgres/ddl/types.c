#include "postgres/ddl/types.h"

#include "postgres/ddl/spelling.h"
#include "sql/lexer.h"

enum {
    MOST_FRACTION_DIGITS = 6
};

/* Where one spelling begins another, the longer comes first. */
static const struct {
    const char *phrases;
    enum holder holder;
    uint8_t size;
} known_types[] = {
    {"SMALLINT|INT2", HOLDER_INTEGER, 2},
    {"INTEGER|INT|INT4", HOLDER_INTEGER, 4},
    {"BIGINT|INT8", HOLDER_INTEGER, 8},
    {"NUMERIC|DECIMAL", HOLDER_DECIMAL},
    {"REAL|FLOAT4", HOLDER_FLOAT, 4},
    {"DOUBLE PRECISION|FLOAT8", HOLDER_FLOAT, 8},
    {"BOOLEAN|BOOL", HOLDER_BOOLEAN},
    {"BIT", HOLDER_BITS},
    {"DATE", HOLDER_DATE},
    {"TIMESTAMP", HOLDER_DATETIME},
    {"TIMESTAMPTZ", HOLDER_INSTANT},
    {"INTERVAL", HOLDER_DURATION},
    {"TIME", HOLDER_TIME_OF_DAY},
    {"TEXT|CITEXT|VARCHAR|CHARACTER VARYING", HOLDER_TEXT},
    {"BYTEA", HOLDER_BYTES},
    {"JSONB", HOLDER_JSON},
    {"JSON", HOLDER_JSON_TEXT},
    {"UUID", HOLDER_UUID},
    {"INET", HOLDER_ADDRESS},
};

static uint32_t take_number(struct lexer *lexer)
{
    uint32_t number = (uint32_t)size_min(strtoull(lexer->token.text, NULL, 10), UINT32_MAX);
    lexer_next(lexer);
    return number;
}

void types_read(struct target_column *column)
{
    struct lexer lexer = lexer_over(column->type, strlen(column->type), (struct lexer_rules){0});
    size_t at = 0;
    while (at < COUNT_OF(known_types) && !lexer_accept(&lexer, known_types[at].phrases))
        at++;
    enum holder holder = at < COUNT_OF(known_types) ? known_types[at].holder : HOLDER_OTHER;
    bool has_fraction = holder >= HOLDER_DATETIME && holder <= HOLDER_TIME_OF_DAY;
    uint32_t first = has_fraction ? MOST_FRACTION_DIGITS : holder == HOLDER_BITS, second = 0;
    if (lexer_accept(&lexer, "(")) {
        first = take_number(&lexer);
        second = lexer_accept(&lexer, ",") ? take_number(&lexer) : 0;
        lexer_accept(&lexer, ")");
    }
    if (holder == HOLDER_DATETIME && lexer_accept(&lexer, "WITH TIME ZONE"))
        holder = HOLDER_INSTANT;
    lexer_accept(&lexer, "WITHOUT TIME ZONE");
    column->holder = lexer.token.kind == TOKEN_END ? holder : HOLDER_OTHER;
    if (column->holder == HOLDER_OTHER)
        return;
    column->size = known_types[at].size;
    column->length = has_fraction ? 0 : first;
    column->scale = (uint8_t)(has_fraction ? size_min(first, MOST_FRACTION_DIGITS)
                                           : size_min(second, UINT8_MAX));
}

static const char *integer_type(const struct type *type)
{
    unsigned bits = type->size * 8U + (type->kind == TYPE_UINT);
    return bits <= 16   ? "smallint"
           : bits <= 32 ? "integer"
           : bits <= 64 ? "bigint"
                        : "numeric(20,0)";
}

static const char *time_type(const struct type *type, struct arena *arena)
{
    if (type->form == FORM_MONTHS)
        return "interval year to month";
    return arena_printf(arena, "%s(%zu)",
                        type->form == FORM_LOCAL_TIME   ? "timestamp"
                        : type->form == FORM_ZONED_TIME ? "timestamptz"
                                                        : "interval",
                        size_min(type->scale, MOST_FRACTION_DIGITS));
}

static const char *usual_type(const struct type *type, struct arena *arena)
{
    switch (type->kind) {
    case TYPE_INT:
    case TYPE_UINT:
        return integer_type(type);
    case TYPE_DECIMAL:
        if (type->scale == DECIMAL_ANY_SCALE)
            return "numeric";
        if (type->shape && !type->scale &&
            !type_holds_bytes(type)) /* Its source has no integers. */
            return type->length <= 4 ? "smallint" : type->length <= 9 ? "integer" : "bigint";
        return arena_printf(arena, "numeric(%u,%u)", type->length, type->scale);
    case TYPE_FLOAT:
        return "real";
    case TYPE_DOUBLE:
        return "double precision";
    case TYPE_BIT:
        return type->length == 1 ? "boolean" : arena_printf(arena, "bit(%u)", type->length);
    case TYPE_YEAR:
        return "smallint";
    case TYPE_DATE:
        return "date";
    case TYPE_DATETIME:
        return arena_printf(arena, "timestamp(%u)", type->scale);
    case TYPE_TIMESTAMP:
        return arena_printf(arena, "timestamptz(%u)", type->scale);
    case TYPE_TIME:
        return arena_printf(arena, "interval(%u)", type->scale);
    case TYPE_TEXT: /* char(n) would put back the padding that MySQL strips. */
        if (type_spells_time(type))
            return time_type(type, arena);
        return type->form == FORM_LARGE || !type->length
                   ? "text"
                   : arena_printf(arena, "varchar(%u)", type->length);
    case TYPE_ENUM:
    case TYPE_SET:
        return type->charset ? "text" : "bytea";
    case TYPE_JSON:
        return "jsonb";
    case TYPE_UUID:
        return "uuid";
    case TYPE_INET4:
    case TYPE_INET6:
        return "inet";
    default:
        return "bytea";
    }
}

struct target_column types_choose(const struct convert_target *target, const struct table *table,
                                  const struct column *column, struct arena *arena)
{
    const struct type_rule *rule = type_rules_find(target->rules, table, column);
    struct target_column chosen = {
        .name = spelling_column(column->name, arena),
        .type = rule ? arena_strdup(arena, rule->target_type) : usual_type(&column->type, arena),
        .nullable = column->nullable ||
                    (target->gains_nulls && target->gains_nulls(target->context, table, column)),
        .overridden = rule != NULL,
    };
    types_read(&chosen);
    return chosen;
}

bool types_ignore_case(const struct type *type)
{
    size_t len = type->collation ? strlen(type->collation) : 0;
    return len > 3 && strcmp(type->collation + len - 3, "_ci") == 0;
}

bool types_pad(const struct type *type)
{
    return type->collation && !strstr(type->collation, "_0900_") &&
           !strstr(type->collation, "nopad");
}

static const char *difference(const struct type *type)
{
    switch (type->kind) {
    case TYPE_ENUM:
        return "an ENUM becomes its label, and sorts as text";
    case TYPE_SET:
        return "a SET becomes its labels between commas, and any others are accepted";
    case TYPE_GEOMETRY:
        return "it becomes bytes: the SRID, then WKB";
    case TYPE_VECTOR:
        return "it becomes bytes: little-endian floats";
    case TYPE_JSON:
        return "dates and decimals inside a document lose their type";
    case TYPE_BINARY:
        return type->form == FORM_FIXED ? "new values are not padded to its length" : NULL;
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return type->length ? "new values are not rounded to its declared digits" : NULL;
    case TYPE_TEXT:
        return types_ignore_case(type) ? "letter case and accents count in comparisons and keys"
               : types_pad(type)       ? "trailing spaces count in comparisons and keys"
                                       : NULL;
    default:
        return NULL;
    }
}

void types_report(const struct column *column, const struct target_column *chosen,
                  struct conversion *out)
{
    const char *note = convert_time_difference(&column->type);
    note = note ? note : difference(&column->type);
    if (chosen->overridden)
        conversion_note(out, FIDELITY_CHANGED, "it is %s by --type", chosen->type);
    else if (note)
        conversion_note(out, FIDELITY_CHANGED, "%s", note);
    if (strcmp(column->name, chosen->name) != 0)
        conversion_note(out, FIDELITY_CHANGED, "it is renamed to %s", chosen->name);
    if (column->type.zerofill)
        conversion_note(out, FIDELITY_CHANGED, "it is shown without leading zeros");
    if (column->invisible)
        conversion_note(out, FIDELITY_CHANGED, "SELECT * shows it");
    if (chosen->nullable && !column->nullable)
        conversion_note(out, FIDELITY_CHANGED, "it accepts NULL, for --lossy");
}
