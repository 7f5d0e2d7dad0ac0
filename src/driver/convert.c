#include "driver/convert.h"

#include "model/name.h"
#include "sql/lexer.h"

#include <strings.h>

static bool is_type_text(const char *text)
{
    struct lexer lexer = lexer_over(text, strlen(text), (struct lexer_rules){0});
    bool ok = lexer.token.kind == TOKEN_WORD && !strpbrk(text, "#-/$\n");
    int depth = 0;
    for (; ok && lexer.token.kind != TOKEN_END; lexer_next(&lexer)) {
        depth += lexer_at(&lexer, "(") - lexer_at(&lexer, ")");
        ok = depth >= 0 && (lexer.token.kind == TOKEN_WORD || lexer.token.kind == TOKEN_NUMBER ||
                            lexer_at(&lexer, "(|)|[|]|.") || (depth && lexer_at(&lexer, ",")));
    }
    return ok && !depth;
}

static char *trimmed(const char *text, size_t len)
{
    for (; len && *text == ' '; len--)
        text++;
    while (len && text[len - 1] == ' ')
        len--;
    return mem_strndup(text, len);
}

static bool parse_column_rule(struct type_rule *rule, const char *text, const char *dot,
                              const char *equals, struct error *err)
{
    char *table = trimmed(text, (size_t)(dot - text));
    struct patterns patterns = {0};
    bool ok = patterns_parse(&patterns, table, NULL, err) && patterns.count == 1;
    if (ok) {
        size_t quote = dot[1] == '`' && equals - dot > 2 && equals[-1] == '`';
        rule->column = trimmed(dot + 1 + quote, (size_t)(equals - dot) - 1 - 2 * quote);
        rule->table = patterns.items[--patterns.count];
    }
    patterns_free(&patterns);
    free(table);
    return ok && *rule->column;
}

bool type_rules_add(struct type_rules *rules, const char *text, struct error *err)
{
    const char *equals = text, *dot = NULL;
    for (bool quoted = false; *equals && (quoted || *equals != '='); equals++) {
        quoted ^= *equals == '`';
        dot = !quoted && *equals == '.' ? equals : dot;
    }
    struct type_rule *rule = ARRAY_PUSH(rules->items, rules->count);
    bool ok = *equals && equals != text;
    if (ok) {
        rule->target_type = trimmed(equals + 1, strlen(equals + 1));
        rule->source_type = dot ? NULL : trimmed(text, (size_t)(equals - text));
        ok = is_type_text(rule->target_type) &&
             (dot ? parse_column_rule(rule, text, dot, equals, err)
                  : is_type_text(rule->source_type));
    }
    if (ok)
        return true;
    error_format(err, ERROR_USAGE, "--type %s is not a rule", text);
    return error_hint(err, "write orders.paid=boolean for a column, or 'bigint unsigned=bigint' "
                           "for a type of the source");
}

static bool is_of_type(const struct type *type, const char *wanted)
{
    struct type bare = *type;
    bare.charset = NULL;
    bare.label_count = 0;
    struct buf text = {0};
    type_describe(&bare, &text);
    bool same = strcasecmp(buf_text(&text), wanted) == 0 ||
                (type->says_boolean && strcasecmp(wanted, "tinyint(1)") == 0);
    text.len = strcspn(text.data, "(");
    same = same || strcasecmp(buf_text(&text), wanted) == 0;
    buf_free(&text);
    return same;
}

const struct type_rule *type_rules_find(const struct type_rules *rules, const struct table *table,
                                        const struct column *column)
{
    const struct type_rule *by_column = NULL, *by_type = NULL;
    for (size_t i = 0; rules && i < rules->count; i++) {
        const struct type_rule *rule = &rules->items[i];
        if (!rule->column && is_of_type(&column->type, rule->source_type))
            by_type = rule;
        else if (rule->column && name_equal(rule->column, column->name) &&
                 pattern_matches(&rule->table, table->db, table->name, false))
            by_column = rule;
    }
    return by_column ? by_column : by_type;
}

void type_rules_free(struct type_rules *rules)
{
    for (size_t i = 0; i < rules->count; i++) {
        struct type_rule *rule = &rules->items[i];
        free(rule->table.db);
        free(rule->table.name);
        free(rule->column);
        free(rule->source_type);
        free(rule->target_type);
    }
    free(rules->items);
}

struct ddl_step *conversion_add_step(struct conversion *out, enum step_phase phase,
                                     const char *object, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *sql = arena_vprintf(&out->arena, format, args);
    va_end(args);
    struct ddl_step *step = ARENA_PUSH(&out->arena, out->steps, out->step_count);
    *step = (struct ddl_step){phase, object, sql};
    return step;
}

const char *conversion_begin(struct conversion *out, const char *kind, struct name name,
                             const char *member)
{
    const char *object = arena_strdup(&out->arena, name.db);
    if (name.name)
        object = arena_printf(&out->arena, "%s.%s", object, name.name);
    if (member)
        object = arena_printf(&out->arena, "%s.%s", object, member);
    *ARENA_PUSH(&out->arena, out->fates, out->fate_count) = (struct fate){kind, object};
    return object;
}

void conversion_note_on(struct conversion *out, struct fate *fate, enum fidelity fidelity,
                        const char *note)
{
    /* How it would have changed is of no interest once it is not converted. */
    if (fidelity > fate->fidelity)
        *fate = (struct fate){fate->kind, fate->object, fidelity, arena_strdup(&out->arena, note)};
    else if (fidelity == fate->fidelity && !strstr(fate->note, note))
        fate->note = arena_printf(&out->arena, "%s; %s", fate->note, note);
}

void conversion_note(struct conversion *out, enum fidelity fidelity, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *note = arena_vprintf(&out->arena, format, args);
    va_end(args);
    conversion_note_on(out, &out->fates[out->fate_count - 1], fidelity, note);
}

const char *convert_time_difference(const struct type *type)
{
    bool is_fine = type_spells_time(type) && type->scale > 6;
    if (type->form == FORM_ZONED_TIME && !strstr(type->shape, "LOCAL"))
        return is_fine ? "it keeps the instant to the microsecond, but not the offset"
                       : "it keeps the instant, but not the offset";
    return is_fine ? "it has no digits past the microsecond" : NULL;
}

struct type convert_held_type(const struct target_column *column, const char *native)
{
    static const enum type_kind kinds[] = {
        [HOLDER_INTEGER] = TYPE_INT,       [HOLDER_DECIMAL] = TYPE_DECIMAL,
        [HOLDER_FLOAT] = TYPE_DOUBLE,      [HOLDER_BOOLEAN] = TYPE_BIT,
        [HOLDER_BITS] = TYPE_BIT,          [HOLDER_DATE] = TYPE_DATE,
        [HOLDER_DATETIME] = TYPE_DATETIME, [HOLDER_INSTANT] = TYPE_DATETIME,
        [HOLDER_DURATION] = TYPE_TIME,     [HOLDER_TIME_OF_DAY] = TYPE_TIME,
        [HOLDER_TEXT] = TYPE_TEXT,         [HOLDER_BYTES] = TYPE_BINARY,
        [HOLDER_JSON] = TYPE_JSON,         [HOLDER_JSON_TEXT] = TYPE_TEXT,
        [HOLDER_UUID] = TYPE_UUID,         [HOLDER_ADDRESS] = TYPE_INET6,
        [HOLDER_OTHER] = TYPE_TEXT,
    };
    struct type type = {kinds[column->holder],
                        .size = column->size,
                        .scale = column->scale,
                        .length = column->length,
                        .nonnegative = column->holder == HOLDER_TIME_OF_DAY,
                        .native = native};
    if (column->holder == HOLDER_BOOLEAN)
        type.length = 1;
    if (type.kind == TYPE_DOUBLE && type.size == 4)
        type.kind = TYPE_FLOAT;
    if (type.kind == TYPE_DECIMAL && !type.length)
        type = (struct type){TYPE_DECIMAL, .scale = DECIMAL_ANY_SCALE, .length = DECIMAL_ANY_LENGTH,
                             .native = native};
    if ((type.kind == TYPE_BIT && type.length > 64) ||
        (type.kind == TYPE_DECIMAL && type.scale > type.length))
        type = (struct type){TYPE_TEXT, .native = native};
    if (type.kind == TYPE_TEXT)
        type.charset = charset_utf8mb4;
    if ((type.kind == TYPE_TEXT || type.kind == TYPE_BINARY) && !type.length) {
        type.form = FORM_LARGE;
        type.size = 4;
    }
    return type;
}
