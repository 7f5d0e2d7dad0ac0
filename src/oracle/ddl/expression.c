/* Keywords and operators keep their order, so only operands are taken apart. */
#include "oracle/ddl/expression.h"

#include "model/name.h"
#include "model/selection.h"
#include "oracle/value/storage.h"
#include "oracle/value/types.h"
#include "sql/expression.h"
#include "sql/query.h"

static const char keywords[] =
    "SELECT|DISTINCT|ALL|AS|FROM|WHERE|GROUP|ORDER|PARTITION|BY|HAVING|ASC|DESC|UNION|INTERSECT|"
    "MINUS|JOIN|INNER|LEFT|RIGHT|OUTER|CROSS|ON|USING|AND|OR|NOT|IN|IS|NULL|LIKE|ESCAPE|BETWEEN|"
    "EXISTS|ANY|WHEN|THEN|ELSE|WITH|OVER|DUAL";
static const char oracles_own[] =
    "ROWNUM|ROWID|LEVEL|CONNECT|PRIOR|START WITH|USER|UID|NEXTVAL|CURRVAL|NULLS|FETCH|OFFSET|"
    "PIVOT|UNPIVOT|INTERVAL|FULL JOIN|FULL OUTER|KEEP|WITHIN|AT TIME|AT LOCAL|JSON|FOR|ROWS|RANGE|"
    "ORA_ROWSCN|DBTIMEZONE|SESSIONTIMEZONE|SIBLINGS|APPLY|LATERAL|NATURAL";

enum sort {
    SORT_PLAIN,
    SORT_TIME,
    SORT_PADDED, /* A CHAR, which Oracle compares without its padding. */
};

struct operand {
    const char *text;
    enum sort sort;
};

static struct operand take_sequence(struct translation *self, struct lexer *lexer,
                                    const char *stops);

static struct operand give_up(struct translation *self, struct lexer *lexer, const char *what)
{
    if (!self->problem)
        self->problem = arena_printf(self->arena, "%s is not translated", what);
    lexer->token.kind = TOKEN_END;
    return (struct operand){""};
}

static struct operand give_up_here(struct translation *self, struct lexer *lexer)
{
    const struct token *token = &lexer->token;
    return give_up(self, lexer,
                   token->kind == TOKEN_END
                       ? "an unfinished expression"
                       : arena_copy(self->arena, token->text, size_min(token->len, 40)));
}

static const char *keep(struct buf *text, struct arena *arena)
{
    const char *kept = arena_strdup(arena, buf_text(text));
    buf_free(text);
    return kept;
}

const char *oracle_neutral_string(const char *text, size_t len, struct arena *arena)
{
    struct buf out = {0};
    buf_char(&out, '\'');
    for (size_t i = 0; i < len; i++) {
        if (text[i] == '\'' || text[i] == '\\' || !text[i])
            buf_char(&out, text[i] == '\'' ? '\'' : '\\');
        buf_char(&out, (char)(text[i] ? text[i] : '0'));
    }
    buf_char(&out, '\'');
    return keep(&out, arena);
}

const char *oracle_take_time(struct lexer *lexer, struct arena *arena)
{
    struct lexer ahead = *lexer;
    bool is_call = lexer_accept(&ahead, "TO_DATE (|TO_TIMESTAMP (");
    if ((!is_call && !lexer_accept(&ahead, "DATE|TIMESTAMP")) || ahead.token.kind != TOKEN_STRING)
        return NULL;
    const char *text = lexer_value(&ahead, arena, NULL);
    lexer_next(&ahead);
    if (is_call) {
        const char *mask = lexer_accept(&ahead, ",") ? lexer_value(&ahead, arena, NULL) : "";
        lexer_next(&ahead);
        if (!lexer_accept(&ahead, ")") ||
            !(name_equal(mask, "YYYY-MM-DD") || name_equal(mask, "YYYY-MM-DD HH24:MI:SS")))
            return NULL;
    }
    size_t len = strlen(text);
    if (strspn(text, "0123456789-: .") != len || (len != 10 && len < 19) || text[4] != '-')
        return NULL;
    *lexer = ahead;
    return len == 10 ? name_join(text, " 00:00:00", arena) : text;
}

/* Calls */

static const struct function {
    const char *names;
    size_t fewest, most;
    const char *format; /* $0 is its name, $1 the first argument, and $* all of them. */
    bool takes_times;
} functions[] = {
    {"ABS|SIGN|FLOOR|CEIL|SQRT|UPPER|LOWER|SUM|AVG", 1, 1, "$0($*)"},
    {"MIN|MAX|COUNT", 1, 1, "$0($*)", true},
    {"ROUND", 1, 2, "$0($*)"},
    {"POWER|MOD|INSTR", 2, 2, "$0($*)"},
    {"ROW_NUMBER|RANK|DENSE_RANK", 0, 0, "$0()"},
    {"COALESCE|NULLIF|GREATEST|LEAST", 2, SIZE_MAX, "$0($*)", true},
    {"NVL", 2, 2, "COALESCE($*)", true},
    {"NVL2", 3, 3, "CASE WHEN $1 IS NOT NULL THEN $2 ELSE $3 END", true},
    {"LENGTH", 1, 1, "CHAR_LENGTH($*)"},
    {"TRUNC", 1, 1, "TRUNCATE($1, 0)"},
    {"TRUNC", 2, 2, "TRUNCATE($*)"},
    {"TRUNC", 1, 1, "DATE($1)", true},
    /* An empty string is NULL there. */
    {"TRIM|LTRIM|RTRIM", 1, 1, "NULLIF($0($*), '')"},
    {"SUBSTR", 2, 3, "NULLIF($0($*), '')"},
    {"LPAD|RPAD", 3, 3, "NULLIF($0($*), '')"},
    {"REPLACE", 3, 3, "NULLIF(REPLACE($1, COALESCE($2, ''), COALESCE($3, '')), '')"},
    {"CONCAT", 2, 2, "NULLIF(CONCAT(COALESCE($1, ''), COALESCE($2, '')), '')"},
};

struct call {
    const char *name;
    struct operand *args;
    size_t count;
    bool has_time;
};

static const char *expand(const char *format, const struct call *call, struct arena *arena)
{
    struct buf out = {0};
    for (; *format; format++) {
        size_t which = (size_t)(format[1] - '1');
        if (*format != '$') {
            buf_char(&out, *format);
        } else if (*++format == '0') {
            buf_str(&out, call->name);
        } else {
            for (size_t i = 0; i < call->count; i++) {
                if (*format == '*' || i == which)
                    buf_printf(&out, "%s%s", i && *format == '*' ? ", " : "", call->args[i].text);
            }
        }
    }
    return keep(&out, arena);
}

/* It repeats its first argument, so calls inside that would multiply. */
static struct operand decode(struct translation *self, struct lexer *lexer, const struct call *call)
{
    if (strlen(call->args[0].text) * call->count > MIB)
        return give_up(self, lexer, "so large a DECODE");
    struct buf out = {0};
    buf_str(&out, "CASE");
    for (size_t i = 1; i + 1 < call->count; i += 2)
        buf_printf(&out, " WHEN (%s) <=> (%s) THEN %s", call->args[0].text, call->args[i].text,
                   call->args[i + 1].text);
    if (call->count % 2 == 0)
        buf_printf(&out, " ELSE %s", call->args[call->count - 1].text);
    buf_str(&out, " END");
    return (struct operand){keep(&out, self->arena), call->has_time ? SORT_TIME : SORT_PLAIN};
}

static struct operand take_call(struct translation *self, struct lexer *lexer)
{
    struct lexer start = *lexer;
    struct call call = {oracle_take_name(lexer, self->arena)};
    lexer_next(lexer);
    if (lexer_at(&start, "EXTRACT") && lexer_at(lexer, "YEAR FROM|MONTH FROM|DAY FROM")) {
        call.name = oracle_take_name(lexer, self->arena);
        lexer_next(lexer);
        const char *time = take_sequence(self, lexer, ")").text;
        lexer_accept(lexer, ")");
        return (struct operand){arena_printf(self->arena, "%s(%s)", call.name, time)};
    }
    for (bool more = !lexer_at(lexer, ")"); more; more = lexer_accept(lexer, ",")) {
        struct operand arg = take_sequence(self, lexer, ",|)");
        *ARENA_PUSH(self->arena, call.args, call.count) = arg;
        call.has_time |= arg.sort == SORT_TIME;
    }
    if (!lexer_accept(lexer, ")"))
        return give_up_here(self, lexer);
    enum sort sort = call.has_time && !lexer_at(&start, "COUNT") ? SORT_TIME : SORT_PLAIN;
    if (lexer_at(&start, "DECODE") && call.count >= 3)
        return decode(self, lexer, &call);
    if (lexer_at(&start, "SUBSTR") && call.count > 1 && strcmp(call.args[1].text, "0") == 0)
        call.args[1].text = "1";
    for (const struct function *own = functions; own < functions + COUNT_OF(functions); own++) {
        if (lexer_at(&start, own->names) && call.count >= own->fewest && call.count <= own->most &&
            (own->takes_times || !call.has_time))
            return (struct operand){expand(own->format, &call, self->arena), sort};
    }
    return give_up(self, lexer, arena_printf(self->arena, "this use of %s", call.name));
}

/* Names */

static enum sort sort_of(const struct table *table, const char *name)
{
    int at = oracle_find_column(table, name);
    const struct type *type = at < 0 ? NULL : &table->columns[at].type;
    if (type && (type->kind == TYPE_DATETIME || type_spells_time(type)))
        return SORT_TIME;
    return type && oracle_is_padded(type) && type->length > 1 ? SORT_PADDED : SORT_PLAIN;
}

/* In a view it may be a column of any table, or an alias. */
static struct operand take_column(struct translation *self, struct lexer *lexer)
{
    struct buf out = {0};
    const char *name;
    do {
        name = lexer_at(lexer, oracles_own) ? NULL : oracle_take_name(lexer, self->arena);
        expression_quote_name(name ? name : "", &out);
        buf_str(&out, lexer_at(lexer, ". *") ? ".*" : lexer_at(lexer, ".") ? "." : "");
    } while (name && !lexer_accept(lexer, ". *") && lexer_accept(lexer, "."));
    struct operand operand = {keep(&out, self->arena)};
    if (!name)
        return give_up_here(self, lexer);
    if (self->table && oracle_find_column(self->table, name) < 0)
        return give_up(self, lexer, arena_printf(self->arena, "the name %s", name));
    if (self->table)
        operand.sort = sort_of(self->table, name);
    const struct table *table;
    for (size_t at = 0; self->view && !operand.sort && (table = catalog_next(self->catalog, &at));)
        operand.sort = sort_of(table, name);
    if (lexer_at(lexer, "AS ("))
        *ARENA_PUSH(self->arena, self->own_names, self->own_name_count) = name;
    if (lexer_at(lexer, "("))
        return give_up(self, lexer,
                       lexer_at(lexer, "( + )") ? "an outer join by (+)" : "a stored function");
    return operand;
}

static const char *take_table(struct translation *self, struct lexer *lexer)
{
    struct statement *view = self->view;
    struct name name = {view->context.db, oracle_take_name(lexer, &view->arena)};
    for (size_t i = 0; i < self->own_name_count; i++)
        name.db = strcmp(self->own_names[i], name.name) == 0 ? NULL : name.db;
    if (lexer_accept(lexer, "."))
        name = (struct name){name.name, oracle_take_name(lexer, &view->arena)};
    if (!name.name || lexer_at(lexer, "@|("))
        return give_up(self, lexer, "a remote table or a table function").text;
    struct buf out = {0};
    if (name.db) {
        *ARENA_PUSH(&view->arena, view->mentions, view->mention_count) =
            (struct mention){MENTION_READ, .db = name.db, .name = name.name};
        expression_quote_name(name.db, &out);
        buf_char(&out, '.');
    }
    expression_quote_name(name.name, &out);
    return keep(&out, self->arena);
}

/* Operands */

static struct operand take_enclosed(struct translation *self, struct lexer *lexer, const char *open,
                                    const char *close)
{
    struct operand inner = take_sequence(self, lexer, close);
    if (!lexer_accept(lexer, close))
        return give_up_here(self, lexer);
    const char *space = *open == '(' ? "" : " ";
    inner.text = arena_printf(self->arena, "%s%s%s%s%s", open, space, inner.text, space, close);
    inner.sort = inner.sort == SORT_TIME ? SORT_TIME : SORT_PLAIN;
    return inner;
}

static struct operand take_primary(struct translation *self, struct lexer *lexer)
{
    struct lexer ahead = *lexer;
    lexer_next(&ahead);
    if (lexer_at(lexer, "N") && ahead.token.kind == TOKEN_STRING)
        *lexer = ahead;
    if (lexer->token.kind == TOKEN_STRING || lexer->token.kind == TOKEN_NUMBER) {
        size_t len;
        const char *text = lexer_value(lexer, self->arena, &len);
        if (lexer->token.kind == TOKEN_STRING)
            text = len ? oracle_neutral_string(text, len, self->arena) : "NULL";
        lexer_next(lexer);
        return (struct operand){text};
    }
    const char *time = oracle_take_time(lexer, self->arena);
    if (time)
        return (struct operand){arena_printf(self->arena, "TIMESTAMP '%s'", time), SORT_TIME};
    if (lexer_accept(lexer, "SYSDATE|CURRENT_DATE"))
        return (struct operand){"CURRENT_TIMESTAMP", SORT_TIME};
    if (lexer_accept(lexer, "SYSTIMESTAMP|CURRENT_TIMESTAMP|LOCALTIMESTAMP"))
        return (struct operand){"CURRENT_TIMESTAMP(6)", SORT_TIME};
    if (lexer_accept(lexer, "NULL"))
        return (struct operand){"NULL"};
    if (lexer_accept(lexer, "("))
        return take_enclosed(self, lexer, "(", ")");
    if (lexer_accept(lexer, "CASE"))
        return take_enclosed(self, lexer, "CASE", "END");
    if (lexer->token.kind == TOKEN_WORD && lexer_at(&ahead, "(") && !lexer_at(&ahead, "( + )"))
        return take_call(self, lexer);
    return take_column(self, lexer);
}

static bool accept_bars(struct lexer *lexer)
{
    bool found = lexer->token.kind == TOKEN_SYMBOL && lexer->end - lexer->token.text > 1 &&
                 memcmp(lexer->token.text, "||", 2) == 0;
    for (int i = 0; found && i < 2; i++)
        lexer_next(lexer);
    return found;
}

/* A NULL adds nothing to Oracle's concatenation. */
static struct operand take_operand(struct translation *self, struct lexer *lexer, bool is_in_sum)
{
    struct operand operand = take_primary(self, lexer);
    bool joins = accept_bars(lexer), has_time = operand.sort == SORT_TIME;
    if (joins) {
        struct buf out = {0};
        buf_printf(&out, "NULLIF(CONCAT(COALESCE(%s, '')", operand.text);
        do {
            operand = take_primary(self, lexer);
            has_time |= operand.sort == SORT_TIME;
            buf_printf(&out, ", COALESCE(%s, '')", operand.text);
        } while (accept_bars(lexer));
        buf_str(&out, "), '')");
        operand = (struct operand){keep(&out, self->arena)};
    }
    is_in_sum |= lexer_at(lexer, "+|-|*|/");
    if ((joins && is_in_sum) || (has_time && (joins || is_in_sum)))
        return give_up(self, lexer, has_time ? "arithmetic on times" : "arithmetic around ||");
    if (operand.sort == SORT_PADDED && lexer_at(lexer, "=|<|>|!|^|IN|NOT IN|BETWEEN"))
        operand.text = arena_printf(self->arena, "RTRIM(%s)", operand.text);
    return operand;
}

/* What has come before in a sequence. */
struct context {
    bool is_in_from, wants_table, is_in_sum, is_pattern;
};

static void take_keyword(struct translation *self, struct lexer *lexer, struct context *context,
                         struct buf *out)
{
    bool is_in_from = lexer_at(lexer, "FROM") ||
                      (context->is_in_from && !lexer_at(lexer, "SELECT|WHERE|GROUP|ORDER|HAVING"));
    *context = (struct context){is_in_from, is_in_from && lexer_at(lexer, "FROM|JOIN|,"),
                                lexer_at(lexer, "+|-|*|/"), lexer_at(lexer, "LIKE")};
    if (lexer_accept(lexer, "MINUS")) {
        buf_str(out, "EXCEPT");
    } else if (lexer_accept(lexer, "^ =|! =|< >")) {
        buf_str(out, "<>");
    } else if (lexer->token.kind == TOKEN_WORD) {
        buf_str(out, oracle_take_name(lexer, self->arena));
    } else {
        buf_char(out, *lexer->token.text);
        if (lexer_accept(lexer, "< =|> ="))
            buf_char(out, '=');
        else
            lexer_next(lexer);
    }
}

static struct operand take_sequence(struct translation *self, struct lexer *lexer,
                                    const char *stops)
{
    if (++self->depth > QUERY_MAX_NESTING)
        return give_up(self, lexer, "an expression that is nested more than 256 deep");
    struct buf out = {0};
    struct context context = {0};
    enum sort sort = SORT_PLAIN;
    while (lexer->token.kind != TOKEN_END && !(stops && lexer_at(lexer, stops))) {
        buf_str(&out, out.len && !lexer_at(lexer, ",") ? " " : "");
        if (lexer_at(lexer, keywords) || lexer_at(lexer, ",|=|<|>|+|-|*|/|! =|^ =")) {
            take_keyword(self, lexer, &context, &out);
            continue;
        }
        struct operand operand = context.wants_table && self->view && lexer_at_name(lexer)
                                     ? (struct operand){take_table(self, lexer)}
                                     : take_operand(self, lexer, context.is_in_sum);
        if (context.is_pattern && strchr(operand.text, '\\') && !lexer_at(lexer, "ESCAPE"))
            give_up(self, lexer, "a pattern with a backslash");
        buf_str(&out, operand.text);
        sort = sort == SORT_TIME ? sort : operand.sort;
        context = (struct context){context.is_in_from};
    }
    self->depth--;
    return (struct operand){keep(&out, self->arena), sort};
}

const char *oracle_translate(struct translation *translation, const char *text, size_t len)
{
    struct lexer lexer = oracle_lexer(text, len);
    const char *result = take_sequence(translation, &lexer, NULL).text;
    return translation->problem ? NULL : result;
}
