/* The functions and clauses that only some of the family have. */
#include "mysql/dialect/editor.h"

#include "sql/expression.h"
#include "sql/query.h"

enum {
    OCEANBASE_ALIAS_BYTES = 64
};

static const struct {
    const char *phrases;
    enum ability ability;
    const char *what; /* NULL if the first word says it. */
} needs[] = {
    {") OVER", ABILITY_MODERN_QUERIES, "window functions"},
    {"AS WITH|( WITH", ABILITY_MODERN_QUERIES, "WITH"},
    {"INTERSECT|EXCEPT", ABILITY_SET_OPERATIONS},
    {"JSON_TABLE (", ABILITY_JSON_TABLE},
    {"JSON_VALUE (|JSON_OVERLAPS (", ABILITY_MODERN_QUERIES},
    {"REGEXP_REPLACE (|REGEXP_SUBSTR (|REGEXP_INSTR (", ABILITY_MODERN_QUERIES},
    {"AS DOUBLE|AS FLOAT", ABILITY_FLOAT_CASTS, "casts to a float"},
    {"LATERAL (|GROUPING (|UUID_TO_BIN (|BIN_TO_UUID (|IS_UUID (|MEMBER OF|REGEXP_LIKE (",
     ABILITY_MYSQL_8_FUNCTIONS},
    {"ARRAY )", ABILITY_OF_MYSQL_8, "multi-valued indexes"},
    {"JSON_SCHEMA_VALID (", ABILITY_OF_MYSQL_8},
    {"NEXTVAL (|LASTVAL (|NEXT VALUE FOR|PREVIOUS VALUE FOR", ABILITY_OF_MARIADB, "sequences"},
    {"FOR SYSTEM_TIME", ABILITY_OF_MARIADB, "system versioning"},
    {"JSON_QUERY (|JSON_EXISTS (|JSON_COMPACT (|JSON_DETAILED (|JSON_EQUALS (|NVL2 (|SYS_GUID (|"
     "ADD_MONTHS (|TO_CHAR (|SFORMAT (|NATURAL_SORT_KEY (|COLUMN_GET (|MEDIAN (|UUID_V4 (|UUID_V7 "
     "(",
     ABILITY_OF_MARIADB},
};

static bool respell_regexp(struct editor *editor, size_t at, size_t inside)
{
    size_t close = editor_skip(editor, inside - 1) - 1;
    size_t comma = editor_find(editor, (struct range){inside, close}, ",");
    if (comma == close || editor_find(editor, (struct range){comma + 1, close}, ",") != close)
        return false;
    editor_replace(editor, (struct range){at, at + 1}, "(");
    editor_replace(editor, (struct range){comma, comma + 1}, ") REGEXP (");
    editor_surround(editor, (struct range){close, close + 1}, "", ")");
    return true;
}

/* MariaDB's JSON is text, of which a function makes a document. */
static void respell_json_cast(struct editor *editor, size_t at, size_t inside)
{
    size_t close = editor_skip(editor, inside - 1) - 1;
    if (close < inside + 2 || !editor_match(editor, close - 2, "AS JSON"))
        return;
    editor_replace(editor, (struct range){at, at + 1}, "json_extract");
    editor_replace(editor, (struct range){close - 2, close}, ", '$'");
}

const char *adapt_expression(struct editor *editor, struct range range)
{
    const struct platform *platform = editor->platform;
    for (size_t at = range.start, inside; at < range.end; at++) {
        if (!platform_has(platform, ABILITY_MYSQL_8_FUNCTIONS) &&
            (inside = editor_match(editor, at, "REGEXP_LIKE (")) &&
            respell_regexp(editor, at, inside))
            continue;
        if (platform->flavour == FLAVOUR_MARIADB && (inside = editor_match(editor, at, "CAST (")))
            respell_json_cast(editor, at, inside);
        if (platform->flavour == FLAVOUR_MARIADB && editor_match(editor, at, "ANY_VALUE ("))
            editor_replace(editor, (struct range){at, at + 1}, "coalesce");
        for (size_t i = 0; i < COUNT_OF(needs); i++) {
            if (!platform_has(platform, needs[i].ability) &&
                editor_match(editor, at, needs[i].phrases))
                return arena_printf(editor->arena, "%s has no %s", platform->product,
                                    needs[i].what ? needs[i].what : editor_value(editor, at));
        }
    }
    return NULL;
}

/* OceanBase takes a long name for a view's column only in a list before the query. */
static void list_long_names(struct editor *editor, struct range range)
{
    const char *problem;
    size_t end = editor_find(editor, range, "WITH CHECK|WITH LOCAL|WITH CASCADED");
    const char *text = expression_between(&editor->tokens[range.start + 1].lexer,
                                          &editor->tokens[end].lexer, editor->arena);
    const struct select *select = query_parse_select(text, editor->arena, &problem);
    while (select && select->left)
        select = select->left;
    struct buf list = {0};
    bool needed = false;
    for (size_t i = 0; select && i < select->output_count; i++) {
        needed |= strlen(select->outputs[i].name) > OCEANBASE_ALIAS_BYTES;
        buf_str(&list, i ? ", " : "(");
        expression_quote_name(select->outputs[i].name, &list);
    }
    buf_str(&list, ") ");
    if (needed)
        editor_surround(editor, range, buf_text(&list), "");
    buf_free(&list);
}

/* OceanBase would look for a stored function in the database of whoever reads the view. */
static void qualify_functions(struct editor *editor, struct range range)
{
    struct buf db = {0};
    expression_quote_name(editor->statement->mentions->db, &db);
    buf_char(&db, '.');
    for (size_t at = range.start; at < range.end; at++) {
        bool defines = editor_match(editor, editor_skip(editor, at + 1), "AS (") ||
                       editor_match(editor, at - 1, ")|.");
        if (editor->tokens[at].lexer.token.kind == TOKEN_NAME &&
            editor_match(editor, at + 1, "(") && !defines)
            editor_surround(editor, (struct range){at, at + 1}, buf_text(&db), "");
    }
    buf_free(&db);
}

bool adapt_view(struct editor *editor, struct range range)
{
    const struct phrase_rule invoker = {
        "SQL SECURITY INVOKER", ABILITY_OF_MYSQL_OR_MARIADB,
        .note = "it runs with the rights of the account that creates it"};
    const char *lack = adapt_expression(editor, range);
    if (lack)
        editor_note(editor, FIDELITY_NOT_CONVERTED, "%s", lack);
    if (editor->crosses && editor->adaptation->for_script)
        editor_note(editor, FIDELITY_CHANGED, "%s evaluates it by its own rules",
                    editor->platform->product);
    editor_apply_rules(editor, (struct range){0, range.start}, &invoker, 1);
    if (editor->platform->flavour != FLAVOUR_OCEANBASE)
        return !lack;
    qualify_functions(editor, range);
    if (editor_match(editor, range.start, "AS"))
        list_long_names(editor, range);
    return !lack;
}
