#include "engine/copy/tables.h"

#include "engine/ddl/merged.h"
#include "engine/ddl/translated.h"
#include "engine/loop/tag.h"

#include <strings.h>

bool tables_are_alike(const struct table *a, const struct table *b)
{
    struct buf packed[2] = {0};
    const struct table *tables[] = {a, b};
    for (size_t i = 0; i < 2; i++) {
        struct table *copy = table_clone(tables[i]);
        copy->id = 0;
        for (size_t at = 0; at < copy->column_count; at++)
            copy->columns[at].id = 0;
        table_pack(copy, &packed[i]);
        table_unref(copy);
    }
    bool same = packed[0].len == packed[1].len &&
                memcmp(packed[0].data, packed[1].data, packed[0].len) == 0;
    buf_free(&packed[0]);
    buf_free(&packed[1]);
    return same;
}

bool tables_check_unchanged(const struct driver *driver, void *conn, const struct table *table,
                            const char *collation, struct statement **definition, struct error *err)
{
    struct catalog now = {0};
    /* A sequence's definition names no collation, and so takes that of its database. */
    catalog_set_database(&now, table->db, collation ? collation : table->collation);
    bool ok = driver->describe->table(conn, name_of(table), &now, definition, err);
    const struct table *current = catalog_find(&now, table->db, table->name);
    if (ok && (!current || !tables_are_alike(table, current)))
        ok = error_set(err, ERROR_RETRY, "%s.%s was altered while it was being read", table->db,
                       table->name);
    catalog_free(&now);
    return ok;
}

static bool changes_selected(const struct job *job, const struct statement *statement)
{
    return (statement->kind <= STATEMENT_INDEX || statement->kind == STATEMENT_UNKNOWN) &&
           statement->kind != STATEMENT_TRUNCATE && stage_concerns(&job->spec->stage, statement);
}

bool tables_check_inventory(struct job *job, const char *mark, struct error *err)
{
    const struct capture_ops *ops = job->from->capture;
    if (!job->inventory_at)
        return error_set(err, ERROR_RETRY, "the source did not say where its log ends");
    if (ops->contains(job->inventory_at, mark))
        return true;
    struct selection no_rows = job->spec->stage.selection;
    no_rows.only = &(struct map){0};
    struct capture_request request = {&job->spec->source, &no_rows, job->inventory_at,
                                      &job->inventory.catalog, .until_checkpoint = mark};
    void *capture = ops->open(&request, err);
    bool ok = capture != NULL;
    for (bool ended = false; ok && !ended;) {
        struct batch *batch = batch_new();
        ok = ops->read(capture, batch, err);
        for (size_t i = 0; ok && i < batch->statement_count; i++) {
            if (changes_selected(job, batch->statements[i]))
                ok = error_set(err, ERROR_RETRY,
                               "the source's schema changed while it was being read");
        }
        /* Other tables may have been described before that DDL or after it: forget them. */
        for (size_t i = 0; ok && i < batch->edit_count; i++) {
            const struct catalog_edit *edit = &batch->edits[i];
            if (edit->name &&
                !selection_has_table(&job->spec->stage.selection, edit->db, edit->name))
                catalog_remove(&job->inventory.catalog, edit->db, edit->name);
        }
        ended = batch->last;
        batch_unref(batch);
    }
    if (capture)
        ops->close(capture);
    return ok;
}

static bool is_named(struct name table, const char *db, const char *name)
{
    return db && strcmp(db, table.db) == 0 && (!name || strcmp(name, table.name) == 0);
}

/* A cascade from a table is right only if its changes are applied, not set aside. */
static bool gains_a_cascade(const struct statement *statement, struct name table)
{
    bool is_parent = false, acts = false;
    for (size_t i = 0; i < statement->mention_count; i++) {
        const struct mention *mention = &statement->mentions[i];
        is_parent |= mention->role == MENTION_PARENT && is_named(table, mention->db, mention->name);
    }
    for (size_t i = 0; is_parent && i < statement->change_count; i++) {
        const struct table *child = statement->changes[i].after;
        for (size_t at = 0; child && at < child->foreign_key_count; at++)
            acts |= foreign_key_acts(&child->foreign_keys[at]);
    }
    return acts;
}

bool tables_is_hit(const struct statement *statement, struct name table)
{
    enum statement_kind kind = statement->kind;
    if (kind == STATEMENT_DROP_DATABASE)
        return is_named(table, statement->mentions->db, NULL);
    if (kind < STATEMENT_CREATE_TABLE || (kind > STATEMENT_INDEX && kind < STATEMENT_DML))
        return false;
    /* Applications run this at every start. */
    if (kind == STATEMENT_CREATE_TABLE && !statement->change_count &&
        strcasestr(statement->sql, "IF NOT EXISTS"))
        return false;
    bool hit = statement->writes_unknown || gains_a_cascade(statement, table) ||
               (kind == STATEMENT_UNKNOWN && strcasestr(statement->sql, table.name));
    for (size_t i = 0; i < statement->mention_count; i++) {
        const struct mention *mention = &statement->mentions[i];
        hit |= mention_is_changed(mention) && is_named(table, mention->db, mention->name);
    }
    for (size_t i = 0; i < statement->change_count; i++) {
        const struct table *before = statement->changes[i].before;
        hit |= before && is_named(table, before->db, before->name);
    }
    return hit;
}

bool tables_can_be_loose(const struct job *job, const struct table_info *info)
{
    const struct table *table = info->table, *staged = stage_table(&job->spec->stage, table);
    bool can = job->from->scan->visible && table->identity && staged->identity &&
               info->transactional && !table->versioned && !table->sequence &&
               !stage_merges(&job->spec->stage, table);
    table_unref(staged);
    return can;
}

struct part tables_part(const struct spec *spec, const struct table_info *info, void *owner)
{
    struct part part = {cutter_for(info, spec->chunk_bytes), *info, owner};
    part.cutter.is_whole |= stage_alters_key(&spec->stage, info->table);
    return part;
}

static struct name rename_mention(void *job, const struct mention *mention)
{
    return job_target_name(job, (struct name){mention->db, mention->name});
}

static bool put_definition(struct job *job, const struct table *table,
                           const struct statement *definition, struct buf *script,
                           struct error *err)
{
    const struct stage *stage = &job->spec->stage;
    const struct table *whole = merged_table(stage, &job->inventory.catalog, table, err);
    if (!whole)
        return false;
    struct statement *own = whole == table ? NULL : stage_define(stage, definition, NULL, whole);
    bool ok = whole == table || own ||
              error_set(err, ERROR_UNSUPPORTED, "%s.%s cannot be defined with other columns",
                        table->db, table->name);
    if (ok)
        job->to->dialect->put_ddl(job->target, script, own ? own : definition,
                                  &(struct renamer){rename_mention, job, &job->spec->types});
    statement_free(own);
    table_unref(whole);
    return ok;
}

bool tables_create(struct job *job, const struct table *table, struct error *err)
{
    struct name target = job_target_name(job, name_of(table));
    if (job_target_table(job, target))
        return true;
    struct statement *definition = NULL;
    struct buf script = {0};
    const char *collation = catalog_database_collation(&job->inventory.catalog, table->db);
    bool ok = tables_check_unchanged(job->from, job->source, table, collation, &definition, err);
    ok = ok && (job_translates(job) || put_definition(job, table, definition, &script, err));
    if (ok) {
        tag_put(job, &script, name_of(table), NULL);
        ok = job_ensure_database(job, target.db, collation, err) &&
             ((job_translates(job) ? translated_create(job, table, err)
                                   : job->to->session->run_ddl(job->target, &script, err)) ||
              error_wrap(err, "create %s.%s", target.db, target.name)) &&
             job_reread_target(job, target, err);
    }
    buf_free(&script);
    statement_free(definition);
    return ok;
}

bool tables_claim(struct job *job, const struct table *table, struct error *err)
{
    struct name target = job_target_name(job, name_of(table));
    struct job_table *record = progress_find(&job->progress, target);
    bool exists = job_target_table(job, target) != NULL, has_rows = false;
    bool shares = record && stage_merges(&job->spec->stage, table) &&
                  stage_merges_name(&job->spec->stage, record->source);
    if (record && exists && !shares && !is_named(record->source, table->db, table->name))
        return error_set(err, ERROR_CONFIG, "%s.%s and %s.%s would both be %s.%s on the target",
                         record->source.db, record->source.name, table->db, table->name, target.db,
                         target.name);
    if (!record && exists && job->spec->existing == EXISTING_REFUSE) {
        if (!job->to->scan->has_rows(job->target, target, &has_rows, err))
            return false;
        if (has_rows) {
            error_format(err, ERROR_CONFIG,
                         "%s.%s on the target already holds rows that are not this job's",
                         target.db, target.name);
            return error_hint(err,
                              "--existing truncate empties it, and --existing drop makes it again");
        }
    }
    bool needs_snapshot = record && record->needs_snapshot;
    record = progress_put(&job->progress, target, name_of(table), TABLE_COPYING);
    record->created = !exists || job->spec->existing == EXISTING_DROP;
    record->needs_snapshot = needs_snapshot;
    return !job_translates(job) || translated_release(job, table, target, err);
}

bool tables_create_databases(struct job *job, struct error *err)
{
    const struct map *databases = &job->inventory.catalog.databases;
    bool ok = true;
    for (size_t i = 0; ok && i < databases->count; i++) {
        const char *db = databases->entries[i].key;
        if (!selection_is_explicit(&job->spec->stage.selection, db) &&
            !job->spec->stage.rename_count)
            ok = job_ensure_database(job, job_target_name(job, (struct name){db}).db,
                                     databases->entries[i].value, err);
    }
    return ok;
}
