/* A default becomes the very value that the column stores, where it is a constant. */
#include "oracle/ddl/expression.h"

#include "model/value.h"
#include "oracle/value/text.h"
#include "oracle/value/types.h"

#include <math.h>

static const char clocks[] = "SYSDATE|CURRENT_DATE|SYSTIMESTAMP|CURRENT_TIMESTAMP|LOCALTIMESTAMP";

static const char *pad(const struct type *type, const char *text, struct arena *arena)
{
    bool counts_characters = oracle_is_national(type) || strstr(type->shape, " CHAR");
    size_t count = 0;
    for (const char *at = text; *at; at++)
        count += !counts_characters || (*at & 0xc0) != 0x80;
    return arena_printf(arena, "%s%*s", text, (int)(size_max(type->length, count) - count), "");
}

/* Consumes a literal, and gives it as Oracle would print the column's value; or NULL. */
static const char *take_constant(struct lexer *lexer, const struct type *type, struct arena *arena)
{
    if (type->kind == TYPE_DATETIME)
        return oracle_take_time(lexer, arena);
    if (lexer_accept(lexer, "EMPTY_CLOB ( )|EMPTY_BLOB ( )"))
        return "";
    bool is_text = type->kind == TYPE_TEXT && type->form <= FORM_LARGE;
    const char *sign = lexer_accept(lexer, "-") ? "-" : "";
    lexer_accept(lexer, "+|N");
    bool is_string = lexer->token.kind == TOKEN_STRING;
    if ((!is_string && lexer->token.kind != TOKEN_NUMBER) || (type->kind >= TYPE_TEXT && !is_text))
        return NULL;
    const char *text = arena_printf(arena, "%s%s", sign, lexer_value(lexer, arena, NULL));
    lexer_next(lexer);
    /* Oracle would print such a number in its own way. */
    if (is_text && !is_string && (strpbrk(text, ".eE") || (*text == '0' && text[1])))
        return NULL;
    return oracle_is_padded(type) ? pad(type, text, arena) : text;
}

static const char *spell(const struct type *type, const char *text, struct arena *arena)
{
    struct cell cell;
    char scalar[VALUE_SCALAR_MAX_LEN];
    if (oracle_read_value(type, text, strlen(text), arena, &cell) ||
        (type->form == FORM_NONFINITE && !isfinite(cell.d)))
        return NULL;
    if (type_holds_bytes(type))
        return type->kind == TYPE_DECIMAL ? arena_copy(arena, cell.bytes, cell.len)
                                          : oracle_neutral_string(cell.bytes, cell.len, arena);
    size_t len = (size_t)(value_put_scalar(scalar, type, &cell) - scalar);
    return type->kind == TYPE_DATETIME ? oracle_neutral_string(scalar, len, arena)
                                       : arena_copy(arena, scalar, len);
}

static bool is_at_end(struct lexer lexer)
{
    while (lexer_accept(&lexer, ")"))
        continue;
    return lexer.token.kind == TOKEN_END;
}

const char *oracle_translate_default(struct translation *translation, const struct type *type,
                                     const char *text, size_t len, bool *is_constant)
{
    struct arena *arena = translation->arena;
    struct lexer start = oracle_lexer(text, len);
    while (lexer_accept(&start, "("))
        continue;
    struct lexer lexer = start;
    bool is_null = lexer_at(&lexer, "NULL") ||
                   (lexer.token.kind == TOKEN_STRING && !*lexer_value(&lexer, arena, NULL));
    bool is_clock = lexer_at(&lexer, clocks);
    lexer_next(&lexer);
    *is_constant = is_null && is_at_end(lexer);
    if (*is_constant)
        return NULL;
    bool is_time = type->kind == TYPE_DATETIME || type->form == FORM_LOCAL_TIME ||
                   type->form == FORM_ZONED_TIME;
    if (is_clock && is_time && is_at_end(lexer))
        return type->scale ? arena_printf(arena, "CURRENT_TIMESTAMP(%zu)", size_min(type->scale, 6))
                           : "CURRENT_TIMESTAMP";
    lexer = start;
    const char *constant = take_constant(&lexer, type, arena);
    constant = constant && is_at_end(lexer) ? spell(type, constant, arena) : NULL;
    *is_constant = constant != NULL;
    if (constant)
        return constant;
    const char *expression = oracle_translate(translation, text, len);
    if (expression && (type_spells_time(type) || type->kind == TYPE_BINARY ||
                       (is_time && !strstr(expression, "TIMESTAMP")))) {
        translation->problem = "it depends on how Oracle converts to the column's type";
        return NULL;
    }
    return expression ? arena_printf(arena, "(%s)", expression) : NULL;
}
