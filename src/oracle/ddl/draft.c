#include "oracle/ddl/draft.h"

#include "base/log.h"

void ora_fail(struct ddl_draft *draft, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (!draft->problem)
        draft->problem = arena_vprintf(&draft->statement->arena, format, args);
    va_end(args);
    draft->lexer.token.kind = TOKEN_END;
}

void ora_fail_here(struct ddl_draft *draft)
{
    const struct token *token = &draft->lexer.token;
    if (token->kind == TOKEN_END)
        ora_fail(draft, "it ends too soon");
    else
        ora_fail(draft, "%.*s is not expected", (int)size_min(token->len, 40), token->text);
}

void ora_expect(struct ddl_draft *draft, const char *phrases)
{
    if (!lexer_accept(&draft->lexer, phrases))
        ora_fail_here(draft);
}

const char *ora_name(struct ddl_draft *draft)
{
    const char *name = oracle_take_name(&draft->lexer, draft->arena);
    if (!name)
        ora_fail_here(draft);
    return name ? name : "";
}

struct name ora_qualified(struct ddl_draft *draft)
{
    const char *first = ora_name(draft);
    if (lexer_accept(&draft->lexer, "."))
        return (struct name){first, ora_name(draft)};
    return (struct name){arena_strdup(draft->arena, draft->setting->owner), first};
}

void ora_skip(struct ddl_draft *draft)
{
    struct lexer *lexer = &draft->lexer;
    size_t brackets = 0, cases = 0;
    do {
        if (lexer->token.kind == TOKEN_END || lexer->token.kind == TOKEN_BROKEN) {
            ora_fail(draft, "a bracket, a quote or a comment is not closed");
            return;
        }
        cases += !brackets && lexer_at(lexer, "CASE");
        cases -= !brackets && cases && lexer_at(lexer, "END");
        brackets += lexer_at(lexer, "(");
        brackets -= brackets && lexer_at(lexer, ")");
        lexer_next(lexer);
    } while (brackets || cases);
}

struct extract ora_skip_to(struct ddl_draft *draft, const char *stops)
{
    struct lexer *lexer = &draft->lexer;
    const char *start = lexer->token.text;
    while (lexer->token.kind != TOKEN_END && !lexer_at(lexer, ",|)|;") &&
           !(stops && lexer_at(lexer, stops)))
        ora_skip(draft);
    return (struct extract){start, lexer->consumed > start ? (size_t)(lexer->consumed - start) : 0};
}

struct extract ora_enclosed(struct ddl_draft *draft)
{
    ora_expect(draft, "(");
    struct extract text = ora_skip_to(draft, NULL);
    ora_expect(draft, ")");
    return text;
}

void ora_mention(struct ddl_draft *draft, enum mention_role role, struct name name)
{
    struct statement *statement = draft->statement;
    struct arena *arena = &statement->arena;
    if (!draft->problem)
        *ARENA_PUSH(arena, statement->mentions, statement->mention_count) = (struct mention){
            role, .db = arena_strdup(arena, name.db), .name = arena_strdup(arena, name.name)};
}

void ora_leave_out(struct ddl_draft *draft, const char *kind, struct name name, const char *member,
                   const char *why)
{
    struct definitions *out = draft->setting->definitions;
    struct arena *arena = out ? &out->arena : draft->arena;
    const char *object = arena_printf(arena, "%s.%s%s%s", name.db, name.name, member ? "." : "",
                                      member ? member : "");
    if (out)
        *ARENA_PUSH(arena, out->fates, out->fate_count) =
            (struct fate){kind, object, FIDELITY_NOT_CONVERTED, arena_strdup(arena, why)};
    else if (draft->setting->scn && draft->table && !draft->problem)
        log_warn_once("the %s %s is not carried: %s", kind, object, why);
}

const char *ora_expression(struct ddl_draft *draft, struct extract text, const char *kind,
                           const char *member)
{
    if (draft->setting->verbatim)
        return arena_copy(draft->arena, text.text, text.len);
    struct translation translation = {draft->arena, draft->table};
    const char *translated = oracle_translate(&translation, text.text, text.len);
    if (!translated)
        ora_leave_out(draft, kind, ora_table_name(draft), member, translation.problem);
    return translated;
}

static void begin(struct ddl_draft *draft, struct table *table)
{
    draft->table = table;
    draft->arena = &table->arena;
    draft->storage = storage_read(table, draft->arena);
    for (size_t i = 0; i < table->column_count; i++)
        draft->last_column_id = (uint32_t)size_max(draft->last_column_id, table->columns[i].id);
}

bool ora_open(struct ddl_draft *draft, struct name name)
{
    ora_mention(draft, MENTION_SUBJECT, name);
    const struct table *table = catalog_find(draft->catalog, name.db, name.name);
    if (!table || draft->problem)
        return false;
    uint64_t known_from = storage_read(table, draft->arena).known_from, scn = draft->setting->scn;
    if (scn && scn <= known_from && known_from != STORAGE_NEVER_KNOWN) {
        draft->result.needs_reading = true;
        ora_spoil_rows(draft);
        return false;
    }
    draft->before = table_ref(table);
    begin(draft, table_clone(table));
    return true;
}

void ora_create(struct ddl_draft *draft, struct name name)
{
    ora_mention(draft, MENTION_SUBJECT, name);
    begin(draft, table_new(name.db, name.name));
    draft->table->engine = "Oracle";
    draft->table->collation = ORACLE_COLLATION;
    draft->changes_table = true;
    if (draft->setting->object)
        *ARENA_PUSH(draft->arena, draft->storage.objects, draft->storage.object_count) =
            draft->setting->object;
}

void ora_close(struct ddl_draft *draft)
{
    struct table *table = draft->table;
    const struct table *before = draft->before;
    if (!table)
        return;
    if (!table->column_count || table->column_count > TABLE_MAX_COLUMNS)
        ora_fail(draft, "a table must have from 1 to %d columns", TABLE_MAX_COLUMNS);
    if (draft->problem && before) { /* The columns may now have other numbers. */
        table_unref(table);
        begin(draft, table = table_clone(before));
        draft->storage.known_from = STORAGE_NEVER_KNOWN;
        draft->storage.changed_s = 0;
        storage_write(&draft->storage, table);
        catalog_adopt(draft->catalog, table);
        draft->result.needs_reading = true;
    } else if (draft->problem || !draft->changes_table) {
        table_unref(table);
    } else {
        storage_write(&draft->storage, table);
        if (before && strcmp(before->name, table->name) != 0)
            catalog_remove(draft->catalog, before->db, before->name);
        statement_add_change(draft->statement, before, catalog_adopt(draft->catalog, table));
    }
    table_unref(before);
    draft->before = draft->table = NULL;
    draft->arena = &draft->statement->arena;
}

void ora_spoil_rows(struct ddl_draft *draft)
{
    draft->statement->fill = FILL_ARBITRARY;
    draft->changes_table = true;
}

static bool refers_to(const struct foreign_key *key, struct name parent)
{
    return strcmp(key->parent_db, parent.db) == 0 && strcmp(key->parent_table, parent.name) == 0;
}

static bool is_unmentioned_child(const struct table *table, const struct statement *statement)
{
    bool is_child = false;
    for (const struct mention *mention = statement->mentions;
         mention < statement->mentions + statement->mention_count; mention++) {
        if (strcmp(mention->db, table->db) == 0 && strcmp(mention->name, table->name) == 0)
            return false;
        for (size_t i = 0; i < table->foreign_key_count; i++)
            is_child |=
                refers_to(&table->foreign_keys[i], (struct name){mention->db, mention->name});
    }
    return is_child;
}

void ora_mention_children(struct ddl_draft *draft)
{
    for (size_t known = 0; known < draft->statement->mention_count;) {
        known = draft->statement->mention_count;
        const struct table *table;
        for (size_t at = 0; (table = catalog_next(draft->catalog, &at));) {
            if (is_unmentioned_child(table, draft->statement))
                ora_mention(draft, MENTION_PARTNER, (struct name){table->db, table->name});
        }
    }
}

static void tell_child(struct table *child, struct name parent, struct name new_name,
                       const char *column, const char *new_column)
{
    for (size_t i = child->foreign_key_count; i--;) {
        struct foreign_key *key = &child->foreign_keys[i];
        if (!refers_to(key, parent))
            continue;
        bool goes = !new_name.name;
        for (size_t k = 0; column && k < key->column_count; k++) {
            if (strcmp(key->parent_columns[k], column) != 0)
                continue;
            goes |= !new_column;
            key->parent_columns[k] = arena_strdup(&child->arena, new_column);
        }
        key->parent_table = arena_strdup(&child->arena, new_name.name);
        if (goes)
            REMOVE_ITEM(child->foreign_keys, child->foreign_key_count, i);
    }
}

void ora_tell_children(struct ddl_draft *draft, struct name parent, struct name new_name,
                       const char *column, const char *new_column)
{
    if (draft->problem)
        return;
    if (draft->table)
        tell_child(draft->table, parent, new_name, column, new_column);
    const struct table *table;
    for (size_t at = 0; (table = catalog_next(draft->catalog, &at));) {
        bool is_child = false;
        for (size_t i = 0; table != draft->before && i < table->foreign_key_count; i++)
            is_child |= refers_to(&table->foreign_keys[i], parent);
        if (!is_child)
            continue;
        struct table *child = table_clone(table);
        tell_child(child, parent, new_name, column, new_column);
        catalog_adopt(draft->catalog, child);
    }
}
