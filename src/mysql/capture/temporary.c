#include "mysql/capture/temporary.h"

#include "base/buf.h"
#include "mysql/ddl/ddl.h"
#include "sql/statement_text.h"

static char *owner_of(uint32_t thread_id, const struct mention *mention)
{
    return mem_printf("%u %s", thread_id, mention->db);
}

static void set_known(struct map *known, uint32_t thread_id, const struct mention *mention,
                      bool exists)
{
    char *owner = owner_of(thread_id, mention);
    if (exists || map_get_named(known, owner, mention->name))
        *map_slot_named(known, owner, mention->name) = exists ? known : NULL;
    free(owner);
}

static bool is_known(const struct map *known, uint32_t thread_id, const struct mention *mention)
{
    char *owner = owner_of(thread_id, mention);
    bool found = map_get_named(known, owner, mention->name) != NULL;
    free(owner);
    return found;
}

/* Removal leaves the key behind, so the map is emptied whenever no table is left. */
static void forget_if_empty(struct map *known)
{
    for (size_t i = known->count; i; i--) {
        if (known->entries[i - 1].value)
            return;
    }
    map_clear(known);
}

/* Without the word TEMPORARY, the parser gives the names. */
static void note_created_or_dropped(struct map *known, uint32_t thread_id,
                                    const struct statement *statement)
{
    const struct statement_context *context = &statement->context;
    struct lexer lexer = statement_lexer(statement);
    bool creates = lexer_accept(&lexer, "CREATE OR REPLACE|CREATE");
    if ((!creates && !lexer_accept(&lexer, "DROP")) || !lexer_at(&lexer, "TEMPORARY"))
        return;
    struct buf text = {0};
    buf_add(&text, statement->sql, statement->sql_len);
    memset(text.data + (lexer.token.text - statement->sql), ' ', lexer.token.len);
    struct statement *lasting = statement_new(text.data, text.len, context);
    struct error unparsed; /* It still names its subjects. */
    ddl_parse(lasting, &unparsed);
    for (size_t i = 0; i < lasting->mention_count; i++) {
        if (lasting->mentions[i].role == MENTION_SUBJECT)
            set_known(known, thread_id, &lasting->mentions[i], creates);
    }
    forget_if_empty(known);
    statement_free(lasting);
    buf_free(&text);
}

bool temporary_follow(struct map *known, uint32_t thread_id, struct statement *statement)
{
    enum statement_kind kind = statement->kind;
    if (kind == STATEMENT_OTHER)
        note_created_or_dropped(known, thread_id, statement);
    /* Servers log the dropping of a temporary table as DROP TEMPORARY. */
    bool may_hide =
        kind == STATEMENT_ALTER_TABLE || kind == STATEMENT_RENAME_TABLE ||
        kind == STATEMENT_TRUNCATE || kind == STATEMENT_INDEX ||
        (kind == STATEMENT_DML && statement->keeps_columns && !statement->writes_unknown);
    if (!may_hide || !known->count)
        return false;
    const struct mention *subject = NULL;
    bool all_temporary = true;
    for (size_t i = 0; i < statement->mention_count; i++) {
        const struct mention *mention = &statement->mentions[i];
        if (mention->role == MENTION_SUBJECT) {
            subject = mention;
            all_temporary &= is_known(known, thread_id, subject);
        } else if (mention->role == MENTION_NEW_NAME && subject &&
                   is_known(known, thread_id, subject)) {
            set_known(known, thread_id, subject, false);
            set_known(known, thread_id, mention, true);
        }
    }
    if (!subject || !all_temporary)
        return false;
    statement->kind = STATEMENT_OTHER;
    statement->mention_count = 0;
    return true;
}
