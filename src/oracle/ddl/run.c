#include "oracle/ddl/draft.h"

#define LARGEST_STATEMENT (64 * MIB)

enum {
    /* Oracle refuses a value that does not fit, as MySQL does in this mode. */
    STRICT_ALL_TABLES = 1 << 22,
    NEUTRAL_VERSION = 80036,
};

static void create_table(struct ddl_draft *draft)
{
    struct lexer *lexer = &draft->lexer;
    bool is_conditional = lexer_accept(lexer, "IF NOT EXISTS");
    struct name name = ora_qualified(draft);
    if (draft->problem || (is_conditional && catalog_find(draft->catalog, name.db, name.name)))
        return;
    draft->statement->kind = STATEMENT_CREATE_TABLE;
    struct lexer elements = *lexer;
    bool is_partitioned = false;
    while (lexer->token.kind != TOKEN_END && !lexer_at(lexer, "AS SELECT|AS WITH|AS ( SELECT|OF")) {
        is_partitioned |= lexer_at(lexer, "PARTITION BY");
        ora_skip(draft);
    }
    if (lexer->token.kind != TOKEN_END) {
        /* Only the dictionary knows its columns. As its own model, it is one to be copied. */
        ora_mention(draft, MENTION_SUBJECT, name);
        ora_mention(draft, MENTION_TEMPLATE, name);
        ora_leave_out(draft, "table", name, NULL, "the statement does not give its columns");
        return;
    }
    const char *problem = draft->problem;
    draft->problem = NULL;
    *lexer = elements;
    ora_create(draft, name);
    if (problem || !lexer_at(lexer, "("))
        ora_fail(draft, "%s", problem ? problem : "it has no list of columns");
    ora_add_elements(draft);
    if (is_partitioned)
        ora_leave_out(draft, "partitioning", name, NULL, "the table is made without it");
}

static void create_index(struct ddl_draft *draft, bool is_unique)
{
    struct lexer *lexer = &draft->lexer;
    lexer_accept(lexer, "IF NOT EXISTS");
    struct name name = ora_qualified(draft);
    ora_expect(draft, "ON");
    if (lexer_at(lexer, "CLUSTER"))
        return;
    draft->statement->kind = STATEMENT_INDEX;
    if (!ora_open(draft, ora_qualified(draft)))
        return;
    if (lexer_at_name(lexer))
        lexer_next(lexer);
    ora_add_index(draft, name.name, is_unique);
}

static bool open_by_index(struct ddl_draft *draft, struct name name)
{
    const struct table *table;
    for (size_t at = 0; (table = catalog_next(draft->catalog, &at));) {
        for (size_t i = 0; strcmp(table->db, name.db) == 0 && i < table->index_count; i++) {
            if (strcmp(table->indexes[i].name, name.name) != 0)
                continue;
            draft->statement->kind = STATEMENT_INDEX;
            return ora_open(draft, (struct name){table->db, table->name});
        }
    }
    return false;
}

static void change_index(struct ddl_draft *draft, bool drops)
{
    lexer_accept(&draft->lexer, "IF EXISTS");
    struct name name = ora_qualified(draft);
    if ((!drops && !lexer_accept(&draft->lexer, "RENAME TO")) || !open_by_index(draft, name))
        return;
    if (drops)
        ora_drop_named(draft, name.name);
    else
        ora_rename_constraint(draft, name.name, ora_name(draft));
}

static void empty_or_drop(struct ddl_draft *draft, bool drops)
{
    lexer_accept(&draft->lexer, "IF EXISTS");
    struct name name = ora_qualified(draft);
    if (strncmp(name.name, "BIN$", 4) == 0)
        return;
    draft->statement->kind = drops ? STATEMENT_DROP_TABLE : STATEMENT_TRUNCATE;
    ora_mention(draft, MENTION_SUBJECT, name);
    ora_skip_to(draft, "CASCADE");
    if (!drops && lexer_at(&draft->lexer, "CASCADE")) {
        ora_mention_children(draft);
        ora_fail(draft, "it may empty other tables too");
    }
    const struct table *table = catalog_find(draft->catalog, name.db, name.name);
    if (!table && !drops) /* Targets go by the changes, and there can be none. */
        ora_spoil_rows(draft);
    if (!table || draft->problem)
        return;
    statement_add_change(draft->statement, table, drops ? NULL : table);
    if (drops) {
        catalog_remove(draft->catalog, name.db, name.name);
        ora_tell_children(draft, name, (struct name){0}, NULL, NULL);
    }
}

static void comment(struct ddl_draft *draft, bool is_on_column)
{
    struct lexer *lexer = &draft->lexer;
    struct name name = ora_qualified(draft);
    const char *column = NULL;
    if (is_on_column && lexer_accept(lexer, ".")) {
        column = ora_name(draft);
    } else if (is_on_column) {
        column = name.name;
        name = (struct name){draft->setting->owner, name.db};
    }
    ora_expect(draft, "IS");
    if (!catalog_find(draft->catalog, name.db, name.name) || !ora_open(draft, name))
        return;
    int at = column ? oracle_find_column(draft->table, column) : -1;
    if (column && at < 0)
        return;
    const char *text = lexer_value(lexer, draft->arena, NULL);
    *(column ? &draft->table->columns[at].comment : &draft->table->comment) = *text ? text : NULL;
    draft->statement->kind = STATEMENT_ALTER_TABLE;
    draft->changes_table = true;
}

static void create(struct ddl_draft *draft)
{
    struct lexer *lexer = &draft->lexer;
    bool is_unique = lexer_at(lexer, "UNIQUE");
    if (lexer_accept(lexer, "TABLE"))
        create_table(draft);
    else if (lexer_accept(lexer, "GLOBAL TEMPORARY TABLE|PRIVATE TEMPORARY TABLE"))
        ora_leave_out(draft, "table", ora_qualified(draft), NULL, "it is temporary");
    else if (lexer_accept(lexer, "INDEX|UNIQUE INDEX|BITMAP INDEX"))
        create_index(draft, is_unique);
    else if (lexer_accept(lexer, "IMMUTABLE|BLOCKCHAIN|SHARDED|DUPLICATED"))
        ora_fail(draft, "it makes a special kind of table");
    else
        ora_create_object(draft);
}

static void dispatch(struct ddl_draft *draft)
{
    struct lexer *lexer = &draft->lexer;
    bool drops = lexer_at(lexer, "DROP"), is_on_column = lexer_at(lexer, "COMMENT ON COLUMN");
    if (lexer_accept(lexer, "CREATE OR REPLACE|CREATE")) {
        create(draft);
    } else if (lexer_accept(lexer, "ALTER TABLE IF EXISTS|ALTER TABLE")) {
        ora_alter(draft, ora_qualified(draft));
    } else if (lexer_accept(lexer, "DROP TABLE|TRUNCATE TABLE")) {
        empty_or_drop(draft, drops);
    } else if (lexer_accept(lexer, "DROP INDEX|ALTER INDEX")) {
        change_index(draft, drops);
    } else if (lexer_accept(lexer, "COMMENT ON TABLE|COMMENT ON COLUMN")) {
        comment(draft, is_on_column);
    } else if (lexer_accept(lexer, "RENAME")) {
        struct name name = ora_qualified(draft);
        ora_expect(draft, "TO");
        ora_rename_table(draft, name, ora_name(draft));
    } else if (lexer_accept(lexer, "FLASHBACK TABLE")) {
        ora_mention(draft, MENTION_SUBJECT, ora_qualified(draft));
        ora_fail(draft, "it brings back rows that the redo may not have");
    } else if (lexer_at(lexer, "TRUNCATE CLUSTER|DROP CLUSTER")) {
        ora_fail(draft, "it may empty any table of the cluster");
    }
}

struct ddl_result oracle_ddl_run(const char *sql, size_t len, const struct ddl_setting *setting,
                                 struct catalog *catalog)
{
    while (len && !sql[len - 1])
        len--;
    const struct statement_context context = {
        setting->owner, .foreign = true, .version = NEUTRAL_VERSION, .sql_mode = STRICT_ALL_TABLES};
    struct statement *statement = statement_new(sql, len, &context);
    struct ddl_draft draft = {.lexer = oracle_lexer(statement->sql, len),
                              .setting = setting,
                              .catalog = catalog,
                              .result = {statement},
                              .statement = statement,
                              .arena = &statement->arena};
    statement->kind = STATEMENT_OTHER;
    if (len > LARGEST_STATEMENT)
        ora_fail(&draft, "it is longer than 64 MiB");
    dispatch(&draft);
    if (draft.table && !draft.changes_table) /* No target has anything to do. */
        statement->kind = STATEMENT_OTHER;
    ora_close(&draft);
    if (draft.problem) {
        statement->kind = STATEMENT_UNKNOWN;
        statement->problem = draft.problem;
        draft.problem = NULL;
        if (!statement->mention_count && setting->table && *setting->table)
            ora_mention(&draft, MENTION_SUBJECT, (struct name){setting->owner, setting->table});
    }
    return draft.result;
}

bool oracle_ddl_define(const char *owner, const char *sql, size_t len, struct catalog *catalog,
                       struct error *err)
{
    struct statement *statement =
        oracle_ddl_run(sql, len, &(struct ddl_setting){owner}, catalog).statement;
    bool ok =
        !statement->problem ||
        error_set(err, ERROR_UNSUPPORTED, "a definition is not understood: %s", statement->problem);
    statement_free(statement);
    return ok;
}
