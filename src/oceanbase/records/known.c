#include "oceanbase/records/known.h"

#include "base/log.h"
#include "format/oblogmsg/context.h"
#include "mysql/binlog/query.h"
#include "mysql/ddl/fill.h"
#include "mysql/ddl/script.h"
#include "oceanbase/records/shape.h"

struct statement_context known_usual_context(const struct capture_request *request)
{
    return (struct statement_context){.db = request->source->db,
                                      .version = KNOWN_VERSION,
                                      .lower_case_names = request->selection->fold,
                                      .explicit_timestamps = true,
                                      .server_collation = "utf8mb4_general_ci"};
}

static void note_edit(const struct record_decoder *self, struct batch *out, const char *db,
                      const char *name)
{
    if (selection_has_database(self->request->selection, db))
        batch_add_edit(out, &self->catalog, db, name);
}

const struct table *known_put(struct record_decoder *self, struct table *table, struct batch *out)
{
    const struct table *old = catalog_find(&self->catalog, table->db, table->name);
    table->id = old ? old->id : 0;
    catalog_adopt(&self->catalog, table);
    note_edit(self, out, table->db, table->name);
    return table;
}

static const struct table *put_copy(struct record_decoder *self, const struct table *model,
                                    struct name name, struct batch *out)
{
    struct table *table = table_clone(model);
    table->db = arena_strdup(&table->arena, name.db);
    table->name = arena_strdup(&table->arena, name.name);
    return known_put(self, table, out);
}

/* What the user's file says, or else the target. They speak for the time of the start. */
static const struct table *find_outside(const struct record_decoder *self, struct name name)
{
    const struct capture_request *request = self->request;
    if (map_get_named(&self->touched, name.db, name.name) ||
        map_get_named(&self->touched, name.db, ""))
        return NULL;
    const struct table *table = catalog_find(&self->supplied, name.db, name.name);
    table = table ? table : catalog_find(&self->supplied, SCRIPT_ANY_DATABASE, name.name);
    return table || !request->suggest ? table
                                      : request->suggest(request->context, name.db, name.name);
}

const struct table *known_find(struct record_decoder *self, const struct logmsg_record *record,
                               struct name name, struct batch *out, struct error *err)
{
    struct table *shape = shape_read(record, name, err);
    if (!shape)
        return NULL;
    struct error why;
    const struct table *known = catalog_find(&self->catalog, name.db, name.name);
    const struct table *outside = find_outside(self, name), *found = NULL;
    bool known_fits = known && shape_fits(record, shape, known, &why);
    if (known && !known_fits && !known->guessed)
        log_warn("the records of %s.%s do not fit its definition, so theirs is used: %s", name.db,
                 name.name, why.message);
    if ((!known_fits || known->guessed) && outside && shape_fits(record, shape, outside, &why))
        found = put_copy(self, outside, name, out);
    else if (known_fits && (!known->guessed || known->index_count == shape->index_count))
        found = known;
    if (!found)
        return known_put(self, shape, out);
    table_unref(shape);
    return found;
}

/* A record does not say how a column is generated, and DDL cannot be followed without that. */
static bool lacks_expressions(const struct table *table)
{
    for (size_t i = 0; table->guessed && i < table->column_count; i++) {
        if (table->columns[i].generated && !table->columns[i].generation)
            return true;
    }
    return false;
}

static void prepare_tables(struct record_decoder *self, const struct statement *statement,
                           struct batch *out)
{
    enum statement_kind kind = statement->kind;
    for (size_t i = 0; kind <= STATEMENT_INDEX && i < statement->mention_count; i++) {
        const struct mention *mention = &statement->mentions[i];
        struct name name = {mention->db, mention->name ? mention->name : ""};
        bool is_subject = mention->role == MENTION_SUBJECT;
        if (mention->role == MENTION_TEMPLATE || (is_subject && kind != STATEMENT_CREATE_TABLE)) {
            const struct table *known = catalog_find(&self->catalog, name.db, name.name);
            const struct table *model = known ? NULL : find_outside(self, name);
            if (model)
                put_copy(self, model, name, out);
            if (known && lacks_expressions(known)) {
                catalog_remove(&self->catalog, name.db, name.name);
                note_edit(self, out, name.db, name.name);
            }
        }
        if (is_subject || mention->role == MENTION_NEW_NAME ||
            (mention->role == MENTION_DATABASE && kind == STATEMENT_DROP_DATABASE))
            *map_slot_named(&self->touched, name.db, name.name) = self;
    }
}

/* The tables of a statement that could not be followed are next known by their records. */
static void note_effects(struct record_decoder *self, const struct statement *statement,
                         struct batch *out)
{
    bool is_lost = statement->kind == STATEMENT_UNKNOWN;
    for (size_t i = 0; i < 2 * statement->change_count; i++) {
        const struct table_change *change = &statement->changes[i / 2];
        const struct table *table = i % 2 ? change->after : change->before;
        if (table && change->before != change->after)
            note_edit(self, out, table->db, table->name);
    }
    for (size_t i = 0; i < statement->mention_count; i++) {
        const struct mention *mention = &statement->mentions[i];
        bool is_new = mention->role == MENTION_NEW_NAME;
        bool forgets = is_lost && (is_new || mention->role == MENTION_SUBJECT);
        if (forgets)
            catalog_remove(&self->catalog, mention->db, mention->name);
        if (forgets ||
            (statement->kind <= STATEMENT_INDEX && (is_new || mention->role == MENTION_DATABASE)))
            note_edit(self, out, mention->db, mention->name);
    }
}

/* OceanBase's external tables and backups have the key to an object store in their text. */
static void hide_access_key(struct statement *statement)
{
    static const char *const words[] = {"access_key", "accesskey"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        const char *at = strcasestr(statement->sql, words[i]);
        if (!at)
            continue;
        int kept = (int)((size_t)(at - statement->sql) + strlen(words[i]));
        statement->sql = arena_printf(&statement->arena, "%.*s <hidden>", kept, statement->sql);
        statement->sql_len = statement->body_len = strlen(statement->sql);
        if (statement->problem) /* It may quote the text. */
            statement->problem = "it is one of OceanBase's own";
    }
}

void known_hide_secrets(struct statement *statement)
{
    bool is_unknown = statement->kind == STATEMENT_UNKNOWN;
    /* OceanBase has statements of its own that take a password. */
    if (is_unknown && strcasestr(statement->sql, "IDENTIFIED") && !statement->mention_count)
        statement->kind = STATEMENT_ACCOUNT;
    if (statement->kind == STATEMENT_ACCOUNT)
        query_hide_secrets(statement);
    if (!statement->mention_count && (is_unknown || statement->kind == STATEMENT_OTHER))
        hide_access_key(statement);
}

struct statement *known_follow(struct record_decoder *self, const struct logmsg_record *record,
                               const struct txn *txn, struct batch *out, struct error *err)
{
    struct logmsg_bytes sql = logmsg_string_at(record->new_values, 0);
    if (sql.len > 64 * MIB) {
        error_format(err, ERROR_UNSUPPORTED, "a statement passes the limit of 64 MiB");
        return NULL;
    }
    struct arena arena = {0};
    struct statement_context context = known_usual_context(self->request);
    context.db = record_home(record).db;
    context.time_us = txn->time_us;
    const char *settings = logmsg_string_at(record->filter, 3).at;
    context_read(settings ? settings : "", &context, &arena);
    struct statement *statement = statement_new(sql.at ? sql.at : "", sql.len, &context);
    arena_free(&arena);

    struct error why;
    bool followed = ddl_parse(statement, &why);
    if (followed) {
        prepare_tables(self, statement, out);
        followed = ddl_apply(statement, &self->catalog, &why);
    }
    statement->fill = fill_of(statement);
    if (!followed) {
        statement->kind = STATEMENT_UNKNOWN;
        statement->problem = arena_strdup(&statement->arena, why.message);
    }
    note_effects(self, statement, out);
    known_hide_secrets(statement);
    return statement;
}
