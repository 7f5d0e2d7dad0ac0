/* The clauses of CREATE and ALTER TABLE other than columns. */
#include "mysql/dialect/editor.h"

#include "model/name.h"
#include "mysql/ddl/ddl.h"
#include "mysql/dialect/quote.h"
#include "mysql/foreign/restate.h"

#include <xxhash.h>

enum {
    LONGEST_NAME = 64,
    HASH_BYTES = 9,
};

static const char key_words[] = "PRIMARY|UNIQUE|KEY|INDEX|FULLTEXT|SPATIAL|VECTOR KEY|VECTOR INDEX";

static const struct phrase_rule index_options[] = {
    {"INVISIBLE", ABILITY_INVISIBLE_INDEXES, .note = "queries may use it"},
    {"VISIBLE", ABILITY_INVISIBLE_INDEXES, .note = ""},
    {"NOT IGNORED", ABILITY_IGNORED_INDEXES, .note = ""},
    {"IGNORED", ABILITY_IGNORED_INDEXES, .note = "queries may use it"},
    {"WITH PARSER", ABILITY_OF_MYSQL, true, .note = "it splits words with the usual parser"},
    {"ENGINE_ATTRIBUTE|SECONDARY_ENGINE_ATTRIBUTE", ABILITY_OF_MYSQL_8, true},
};

static const struct phrase_rule table_options[] = {
    {"COMPRESSION|ENCRYPTION|TABLESPACE", ABILITY_OF_MYSQL, true},
    {"AUTOEXTEND_SIZE|SECONDARY_ENGINE|ENGINE_ATTRIBUTE|SECONDARY_ENGINE_ATTRIBUTE",
     ABILITY_OF_MYSQL_8, true},
    {"PAGE_CHECKSUM|TRANSACTIONAL|PAGE_COMPRESSED|PAGE_COMPRESSION_LEVEL|ENCRYPTED|ENCRYPTION_KEY_"
     "ID",
     ABILITY_OF_MARIADB, true},
    {"ROW_FORMAT|KEY_BLOCK_SIZE|STATS_PERSISTENT|STATS_AUTO_RECALC|STATS_SAMPLE_PAGES|PACK_KEYS|"
     "DELAY_KEY_WRITE|CHECKSUM|MAX_ROWS|MIN_ROWS|AVG_ROW_LENGTH",
     ABILITY_OF_MYSQL_OR_MARIADB, true},
};

static const struct phrase_rule history_options[] = {
    {"WITH SYSTEM VERSIONING", ABILITY_OF_MARIADB, .note = "it keeps no history of its rows"},
};

/* Why the target cannot have an index of the catalogue, or NULL. */
static const char *index_obstacle(struct editor *editor, const struct table *table,
                                  const char *name)
{
    const struct platform *platform = editor->platform;
    for (size_t i = 0; table && i < table->index_count; i++) {
        const struct index *index = &table->indexes[i];
        if (!name_equal(index->name, name))
            continue;
        editor->kind = index->kind == INDEX_PRIMARY ? "primary key" : "index";
        editor->member = index->name;
        if (index->hashed && platform->flavour != FLAVOUR_MARIADB)
            return "unique keys on long values";
        if (index->kind == INDEX_FULLTEXT && !platform_has(platform, ABILITY_FULLTEXT))
            return "full-text indexes";
        for (size_t k = 0; k < index->part_count; k++) {
            int column = index->parts[k].column;
            if (column < 0 && !platform_has(platform, ABILITY_FUNCTIONAL_INDEXES))
                return "indexes on expressions";
            if (column >= 0 && table->columns[column].type.kind == TYPE_VECTOR &&
                !platform_has(platform, ABILITY_VECTOR_INDEXES))
                return "vector indexes";
        }
    }
    return NULL;
}

/* Each of these gives whether the clause stays. */

static bool adapt_index(struct editor *editor, struct range range, const char *name)
{
    const struct platform *platform = editor->platform;
    size_t open = editor_find(editor, range, "("),
           end = size_min(editor_skip(editor, open), range.end);
    editor->kind = "index";
    editor->member = name;
    const char *lack = index_obstacle(editor, editor->after, name);
    if (!lack && !platform_has(platform, ABILITY_FUNCTIONAL_INDEXES) &&
        (editor_match(editor, open, "( (") ||
         editor_find(editor, (struct range){open + 1, end}, ", (") < end))
        lack = "indexes on expressions";
    lack = lack ? arena_printf(editor->arena, "%s has no %s", platform->product, lack)
                : adapt_expression(editor, (struct range){open, end});
    if (lack) {
        editor_note(editor, FIDELITY_NOT_CONVERTED, "%s", lack);
        return false;
    }
    if (platform->flavour == FLAVOUR_OCEANBASE && strcmp(name, "PRIMARY") == 0 &&
        editor_find(editor, (struct range){open + 1, end}, "(") < end) {
        size_t at = editor_find(editor, range, "PRIMARY");
        editor_replace(editor, (struct range){at, at + 1}, "UNIQUE");
        editor_note(editor, FIDELITY_CHANGED, "with a prefix, it can only be a unique key");
    }
    const struct phrase_rule descending = {"DESC", ABILITY_DESCENDING_INDEXES,
                                           .note = "all of its columns ascend"};
    editor_apply_rules(editor, (struct range){open + 1, end}, &descending, 1);
    editor_apply_rules(editor, (struct range){end, range.end}, index_options,
                       COUNT_OF(index_options));
    return true;
}

/* MariaDB names checks within a table, and the others within a database. */
static const char *rename_check(struct editor *editor, const struct table *table, size_t at)
{
    if (!table || !editor->statement->context.mariadb || !editor->crosses)
        return NULL;
    const char *name = arena_printf(editor->arena, "%s_%s", table->name, editor_value(editor, at));
    if (strlen(name) > LONGEST_NAME) {
        int len = LONGEST_NAME - HASH_BYTES;
        while ((name[len] & 0xc0) == 0x80)
            len--;
        name = arena_printf(editor->arena, "%.*s_%08x", len, name, XXH32(name, strlen(name), 0));
    }
    struct buf quoted = {0};
    quote_name(&quoted, (struct name){.name = name});
    editor_replace(editor, (struct range){at, at + 1},
                   arena_copy(editor->arena, quoted.data, quoted.len));
    buf_free(&quoted);
    return name;
}

static bool adapt_check(struct editor *editor, struct range range, size_t name_at)
{
    const struct platform *platform = editor->platform;
    editor->kind = "check";
    editor->member = name_at ? editor_value(editor, name_at) : NULL;
    size_t enforcement = editor_find(editor, range, "NOT ENFORCED|ENFORCED");
    const char *lack = adapt_expression(editor, range);
    if (!platform_has(platform, ABILITY_CHECKS))
        lack = arena_printf(editor->arena, "%s has no checks", platform->product);
    if (enforcement < range.end && !platform_has(platform, ABILITY_UNENFORCED_CHECKS)) {
        lack = editor_match(editor, enforcement, "NOT") ? "the source does not enforce it" : lack;
        editor_replace(editor, (struct range){enforcement, range.end}, "");
    }
    const char *new_name = name_at && !lack ? rename_check(editor, editor->after, name_at) : NULL;
    if (lack)
        editor_note(editor, FIDELITY_NOT_CONVERTED, "%s", lack);
    else if (new_name)
        editor_note(editor, FIDELITY_CHANGED, "it is renamed to %s", new_name);
    return !lack;
}

static bool adapt_element(struct editor *editor, struct range range)
{
    size_t at = editor_pass(editor, range.start, "CONSTRAINT"), name_at = 0;
    if (at > range.start && !editor_match(editor, at, "PRIMARY|UNIQUE|FOREIGN|CHECK"))
        name_at = at++;
    if (editor_match(editor, at, "CHECK"))
        return adapt_check(editor, (struct range){at, range.end}, name_at);
    if (editor_match(editor, at, key_words)) {
        bool is_primary = editor_match(editor, at, "PRIMARY");
        at = editor_pass(editor, editor_pass(editor, at + 1, "KEY|INDEX"), "IF NOT EXISTS");
        name_at = editor_match(editor, at, "(|USING") ? name_at : at;
        return adapt_index(editor, range,
                           is_primary ? "PRIMARY"
                           : name_at  ? editor_value(editor, name_at)
                                      : "");
    }
    if (editor_match(editor, at, "PERIOD FOR") && editor->adaptation->for_script &&
        editor->crosses) {
        if (!editor_match(editor, at, "PERIOD FOR SYSTEM_TIME"))
            editor_note(editor, FIDELITY_CHANGED, "its period %s is left out",
                        editor_value(editor, at + 2));
        return false;
    }
    if (!editor_match(editor, at, "FOREIGN|PERIOD FOR"))
        adapt_column(editor, range);
    return true;
}

static void adapt_options(struct editor *editor, struct range range)
{
    editor->kind = editor->member = NULL;
    editor_apply_rules(editor, range, table_options, COUNT_OF(table_options));
    if (editor->adaptation->for_script)
        editor_apply_rules(editor, range, history_options, COUNT_OF(history_options));
    /* MariaDB prints the options of an engine as `NAME`='value'. */
    for (size_t at = range.start; editor->crosses && at + 2 < range.end;
         at = editor_skip(editor, at)) {
        if (editor->tokens[at].lexer.token.kind == TOKEN_NAME &&
            editor_match(editor, at + 1, "=")) {
            editor_note(editor, FIDELITY_CHANGED, "its option %s is left out",
                        editor_value(editor, at));
            editor_replace(editor, (struct range){at, at + 3}, "");
        }
    }
}

/* Items between commas. Those that go take a comma with them. Gives whether any stays. */
static bool adapt_list(struct editor *editor, struct range list,
                       bool (*adapt_item)(struct editor *editor, struct range range))
{
    bool any = false;
    for (size_t at = list.start; at < list.end;) {
        struct range item = {at, editor_find(editor, (struct range){at, list.end}, ",")};
        editor->kind = editor->member = NULL;
        bool stays = adapt_item(editor, item), is_empty = true;
        for (size_t i = item.start; i < item.end; i++)
            is_empty &= editor->tokens[i].text && !*editor->tokens[i].text;
        stays &= !is_empty;
        if (!stays)
            editor_replace(editor, item, "");
        if (at > list.start && !(stays && any))
            editor_replace(editor, (struct range){at - 1, at}, "");
        any |= stays;
        at = item.end + 1;
    }
    return any;
}

static bool adapt_drop_check(struct editor *editor, struct range range, size_t at)
{
    const struct platform *platform = editor->platform;
    const struct table *table = editor->before;
    for (size_t i = 0; table && i < table->check_count; i++) {
        if (!name_equal(table->checks[i].name, editor_value(editor, at)))
            continue;
        if (!platform_has(platform, ABILITY_CHECKS) ||
            (table->checks[i].not_enforced && !platform_has(platform, ABILITY_UNENFORCED_CHECKS)))
            return false;
        if (platform->flavour == FLAVOUR_MARIADB)
            editor_replace(editor, (struct range){range.start, at}, "DROP CONSTRAINT IF EXISTS");
        else if (editor->crosses)
            editor_replace(editor, (struct range){range.start, at}, "DROP CHECK");
        rename_check(editor, table, at);
    }
    return true;
}

/* A target that enforces all its checks has only those that were enforced all along. */
static bool adapt_enforcement(struct editor *editor, struct range range, size_t at)
{
    if (platform_has(editor->platform, ABILITY_UNENFORCED_CHECKS))
        return true;
    editor->kind = "check";
    editor->member = editor_value(editor, at);
    editor_note(editor, FIDELITY_NOT_CONVERTED, "the source has not always enforced it");
    editor_replace(editor, (struct range){at + 1, range.end}, "");
    return editor_match(editor, at + 1, "NOT") && adapt_drop_check(editor, range, at);
}

static bool adapt_clause(struct editor *editor, struct range range)
{
    const struct platform *platform = editor->platform;
    size_t at;
    if ((at = editor_match(editor, range.start, "ADD COLUMN (|ADD (")))
        return adapt_list(editor, (struct range){at, editor_skip(editor, at - 1) - 1},
                          adapt_element);
    if ((at = editor_match(editor, range.start,
                           "ADD COLUMN|MODIFY COLUMN|MODIFY|CHANGE COLUMN|CHANGE"))) {
        at = editor_pass(editor, at, "IF EXISTS|IF NOT EXISTS") +
             !!editor_match(editor, range.start, "CHANGE");
        adapt_column(editor, (struct range){at, range.end});
    } else if (editor_match(editor, range.start, "ADD") &&
               !editor_match(editor, range.start, "ADD PARTITION|ADD SYSTEM")) {
        return adapt_element(
            editor,
            (struct range){editor_pass(editor, range.start + 1, "IF NOT EXISTS"), range.end});
    } else if ((at = editor_match(editor, range.start,
                                  "DROP INDEX|DROP KEY|RENAME INDEX|RENAME KEY"))) {
        return !index_obstacle(editor, editor->before,
                               editor_value(editor, editor_pass(editor, at, "IF EXISTS")));
    } else if ((at = editor_match(editor, range.start, "DROP CHECK|DROP CONSTRAINT"))) {
        return adapt_drop_check(editor, range, editor_pass(editor, at, "IF EXISTS"));
    } else if ((at = editor_match(editor, range.start, "ALTER CHECK|ALTER CONSTRAINT"))) {
        return adapt_enforcement(editor, range, at);
    } else if (editor_match(editor, range.start, "ALTER INDEX|ALTER KEY")) {
        bool ignores = editor_match(editor, range.end - 1, "IGNORED");
        return platform_has(platform,
                            ignores ? ABILITY_IGNORED_INDEXES : ABILITY_INVISIBLE_INDEXES);
    } else if (editor_match(editor, range.end - 2, "SET INVISIBLE|SET VISIBLE")) {
        return platform->flavour == FLAVOUR_MYSQL &&
               platform_has(platform, ABILITY_INVISIBLE_COLUMNS);
    } else if (editor_match(editor, range.start, "ALGORITHM|LOCK")) {
        return false; /* Another server has other ways. */
    } else if (!editor_match(editor, range.start, "DROP|RENAME|ALTER|ORDER")) {
        adapt_options(editor, range);
    }
    return true;
}

static size_t after_subject(const struct editor *editor)
{
    const struct statement *statement = editor->statement;
    size_t at = 0;
    while (at < editor->count &&
           editor->tokens[at].lexer.token.text < statement->sql + statement->mentions->end)
        at++;
    return at;
}

/* Gives whether anything is left to run. */
static bool adapt_body(struct editor *editor)
{
    size_t at = after_subject(editor), end = editor->count;
    while (end > at && editor_match(editor, end - 1, ";"))
        end--;
    if (editor->statement->kind == STATEMENT_VIEW)
        return adapt_view(editor, (struct range){at, end});
    if (editor->statement->kind == STATEMENT_ALTER_TABLE)
        return adapt_list(editor, (struct range){at, end}, adapt_clause);
    if (editor->statement->kind == STATEMENT_INDEX) {
        size_t name_at =
            editor_pass(editor, editor_find(editor, (struct range){0, at}, "INDEX") + 1,
                        "IF NOT EXISTS|IF EXISTS");
        if (editor_match(editor, 0, "DROP"))
            return !index_obstacle(editor, editor->before, editor_value(editor, name_at));
        return adapt_index(editor, (struct range){at, end}, editor_value(editor, name_at));
    }
    if (!editor_match(editor, at, "(") || editor_match(editor, at, "( LIKE"))
        return true;
    editor->creates = true;
    size_t close = editor_skip(editor, at) - 1;
    adapt_list(editor, (struct range){at + 1, close}, adapt_element);
    adapt_options(editor,
                  (struct range){close + 1, editor_find(editor, (struct range){close + 1, end},
                                                        "PARTITION BY")});
    adapt_note_collation(editor, editor->after ? editor->after->collation : NULL);
    return true;
}

/* What becomes of each column has been noted with the column. */
static void adapt_charsets(struct editor *editor)
{
    for (size_t at = 0; at < editor->count; at++) {
        const struct token *token = &editor->tokens[at].lexer.token;
        size_t name_at =
            editor_match(editor, at, "CHARACTER SET =|CHARACTER SET|CHARSET =|CHARSET|USING");
        bool introduces = token->kind == TOKEN_WORD && token->text[0] == '_' &&
                          editor->tokens[at + 1].lexer.token.kind == TOKEN_STRING;
        name_at = introduces ? at : name_at;
        if (name_at && !editor->tokens[name_at].text &&
            !platform_has_charset(editor->platform, editor_value(editor, name_at) + introduces))
            editor_replace(editor, (struct range){name_at, name_at + 1},
                           introduces ? "_utf8mb4" : "utf8mb4");
    }
}

static bool may_differ(const struct adaptation *adaptation, const struct statement *statement)
{
    const struct statement_context *context = &statement->context;
    const struct platform *platform = adaptation->platform;
    const struct type_rules *types = adaptation->renamer->types;
    enum statement_kind kind = statement->kind;
    if (!statement->mention_count ||
        (kind != STATEMENT_CREATE_TABLE && kind != STATEMENT_ALTER_TABLE &&
         kind != STATEMENT_INDEX && kind != STATEMENT_VIEW))
        return false;
    /* Within one series, the server's own comments say which version has what. */
    return platform->flavour != (context->mariadb ? FLAVOUR_MARIADB : FLAVOUR_MYSQL) ||
           platform->version / 100 != context->version / 100 || (types && types->count);
}

const struct statement *adapt(struct adaptation *adaptation, const struct statement *statement)
{
    if (statement->context.foreign)
        statement = adaptation->restated = foreign_restate(adaptation, statement);
    if (!statement || !may_differ(adaptation, statement))
        return statement;
    struct editor editor;
    editor_open(&editor, adaptation, statement);
    if (!adapt_body(&editor))
        return NULL;
    adapt_charsets(&editor);
    struct buf text = {0};
    editor_put(&editor, &text);
    statement_free(adaptation->edited);
    struct statement *edited = adaptation->edited =
        statement_new(text.data, text.len, &statement->context);
    buf_free(&text);
    struct error ignored; /* Only a --type can make it so, and the target will say what is wrong. */
    ddl_parse(edited, &ignored);
    for (size_t i = 0; i < statement->change_count; i++)
        statement_add_change(edited, statement->changes[i].before, statement->changes[i].after);
    return edited;
}

void adaptation_free(struct adaptation *adaptation)
{
    statement_free(adaptation->restated);
    statement_free(adaptation->edited);
    arena_free(&adaptation->arena);
}
