/* The clauses of ALTER TABLE. One that is not listed here is not understood. */
#include "oracle/ddl/draft.h"

/* These move or remove rows, and the redo does not have those. */
static const char row_movers[] =
    "DROP PARTITION|DROP SUBPARTITION|DROP PARTITIONS|DROP SUBPARTITIONS|TRUNCATE|EXCHANGE";

/* These keep the rows, but drop the partitions that held them. */
static const char regroupers[] = "SPLIT|MERGE|COALESCE|MODIFY PARTITION BY|MODIFY NONPARTITIONED";

/* These change only where or how rows are stored, locked or logged. */
static const char harmless[] =
    "ADD PARTITION|ADD SUBPARTITION|ADD OVERFLOW|ADD SUPPLEMENTAL|DROP SUPPLEMENTAL|"
    "MODIFY PARTITION|MODIFY SUBPARTITION|MODIFY DEFAULT|MODIFY LOB|ADD VALUES|DROP VALUES|"
    "RENAME PARTITION|RENAME SUBPARTITION|MOVE|SHRINK|LOGGING|NOLOGGING|"
    "PARALLEL|NOPARALLEL|CACHE|NOCACHE|COMPRESS|NOCOMPRESS|ROW STORE|COLUMN STORE|PCTFREE|PCTUSED|"
    "INITRANS|MAXTRANS|STORAGE|ALLOCATE|DEALLOCATE|READ ONLY|READ WRITE|MONITORING|NOMONITORING|"
    "RESULT_CACHE|INMEMORY|NO INMEMORY|FLASHBACK ARCHIVE|NO FLASHBACK|SET INTERVAL|SET STORE|"
    "SET SUBPARTITION|SET PARTITIONING|ILM|ENABLE ROW|DISABLE ROW|ENABLE ALL|DISABLE ALL|"
    "ENABLE TABLE|DISABLE TABLE|MINIMIZE|NOMINIMIZE|ANNOTATIONS|UPGRADE";

/* What may follow a clause, up to the next one. */
static const char trailers[] = "CASCADE|INVALIDATE|CHECKPOINT|ONLINE|KEEP INDEX|DROP INDEX|LOB|"
                               "USING INDEX|EXCEPTIONS|XMLTYPE|NESTED TABLE|VARRAY";

static void skip_clause(struct ddl_draft *draft)
{
    do {
        lexer_next(&draft->lexer);
        ora_skip_to(draft,
                    "ADD|MODIFY|DROP|RENAME|SET UNUSED|ENABLE|DISABLE|TRUNCATE|INCLUDING|COALESCE");
    } while (lexer_at(&draft->lexer, ",|ENABLE STORAGE|DISABLE STORAGE|DROP STORAGE|DROP ALL|"
                                     "INCLUDING INDEXES|INCLUDING DATA"));
}

static void drop_columns(struct ddl_draft *draft, bool stay_stored)
{
    bool is_list = lexer_accept(&draft->lexer, "(");
    if (!is_list)
        ora_expect(draft, "COLUMN");
    do
        ora_drop_column(draft, ora_name(draft), stay_stored);
    while (is_list && lexer_accept(&draft->lexer, ","));
    if (is_list)
        ora_expect(draft, ")");
}

/* A constraint that is switched off is gone for us, and one that comes back is not known. */
static void switch_constraint(struct ddl_draft *draft)
{
    struct lexer *lexer = &draft->lexer;
    bool modifies = lexer_at(lexer, "MODIFY"), is_off = lexer_at(lexer, "DISABLE");
    lexer_next(lexer);
    lexer_accept(lexer, "VALIDATE|NOVALIDATE");
    struct lexer subject = *lexer;
    ora_skip_to(draft, "ENABLE|DISABLE|ADD|MODIFY|DROP");
    is_off |= modifies && lexer_at(lexer, "DISABLE");
    if (modifies && lexer_accept(lexer, "ENABLE|DISABLE"))
        ora_skip_to(draft, "ENABLE|DISABLE|ADD|MODIFY|DROP");
    struct lexer end = *lexer;
    if (!is_off) {
        ora_leave_out(draft, "constraint of", ora_table_name(draft), NULL,
                      "one that is enabled again is not added to the target");
    } else if (!draft->problem) {
        *lexer = subject;
        ora_drop_constraint(draft);
        *lexer = draft->problem ? *lexer : end;
    }
}

static void rename_member(struct ddl_draft *draft)
{
    bool is_column = lexer_at(&draft->lexer, "COLUMN");
    ora_expect(draft, "COLUMN|CONSTRAINT");
    const char *name = ora_name(draft);
    ora_expect(draft, "TO");
    (is_column ? ora_rename_column : ora_rename_constraint)(draft, name, ora_name(draft));
}

static void take_clause(struct ddl_draft *draft)
{
    struct lexer *lexer = &draft->lexer;
    if (lexer_at(lexer, regroupers)) {
        if (draft->setting->misses_rows)
            ora_spoil_rows(draft);
        skip_clause(draft);
    } else if (lexer_at(lexer, harmless) || lexer_at(lexer, trailers)) {
        skip_clause(draft);
    } else if (lexer_accept(lexer, "ADD")) {
        ora_add_elements(draft);
    } else if (lexer_at(lexer, "MODIFY CONSTRAINT|MODIFY PRIMARY|MODIFY UNIQUE|ENABLE|DISABLE")) {
        switch_constraint(draft);
    } else if (lexer_accept(lexer, "MODIFY")) {
        ora_modify_columns(draft);
    } else if (lexer_accept(lexer, "DROP UNUSED COLUMNS|DROP COLUMNS CONTINUE")) {
        ora_drop_unused(draft);
    } else if (lexer_accept(lexer, "SET UNUSED")) {
        drop_columns(draft, true);
    } else if (lexer_accept(lexer, "DROP")) {
        if (lexer_at(lexer, "COLUMN|("))
            drop_columns(draft, false);
        else
            ora_drop_constraint(draft);
    } else if (lexer_accept(lexer, "RENAME")) {
        rename_member(draft);
    } else {
        ora_fail_here(draft);
    }
}

void ora_rename_table(struct ddl_draft *draft, struct name name, const char *new_name)
{
    if (strncmp(new_name, "BIN$", 4) == 0) /* A DROP follows. */
        return;
    draft->statement->kind = STATEMENT_RENAME_TABLE;
    bool is_known = ora_open(draft, name);
    ora_mention(draft, MENTION_NEW_NAME, (struct name){name.db, new_name});
    if (!is_known)
        return;
    ora_tell_children(draft, name, (struct name){name.db, new_name}, NULL, NULL);
    draft->table->name = arena_strdup(draft->arena, new_name);
    draft->changes_table = true;
}

void ora_alter(struct ddl_draft *draft, struct name name)
{
    struct lexer *lexer = &draft->lexer;
    if (lexer_accept(lexer, "RENAME TO")) {
        ora_rename_table(draft, name, ora_name(draft));
        return;
    }
    draft->statement->kind = STATEMENT_ALTER_TABLE;
    bool is_known = ora_open(draft, name), moves_rows = lexer_at(lexer, row_movers);
    if (moves_rows) {
        ora_skip_to(draft, "WITH TABLE");
        if (lexer_accept(lexer, "WITH TABLE"))
            ora_mention(draft, MENTION_PARTNER, ora_qualified(draft));
        ora_mention_children(draft); /* Those that are partitioned by reference go along. */
    }
    if (moves_rows || !is_known) {
        ora_spoil_rows(draft);
        return;
    }
    while (lexer->token.kind != TOKEN_END && !lexer_at(lexer, ";"))
        take_clause(draft);
}
