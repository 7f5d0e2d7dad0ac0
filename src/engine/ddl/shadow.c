#include "engine/ddl/shadow.h"

#include "base/log.h"

#include <strings.h>

/* The followed table `t`, if `name` is `_t` and the suffix; pt-osc adds more _ if that is taken. */
static struct job_table *find_model(struct job *job, struct name name, const char *suffix)
{
    size_t len = strlen(name.name), suffix_len = strlen(suffix);
    if (len <= suffix_len || strcmp(name.name + len - suffix_len, suffix) != 0)
        return NULL;
    struct job_table *model = NULL;
    for (size_t skip = 1; !model && name.name[skip - 1] == '_' && skip < len - suffix_len; skip++) {
        char *base = mem_strndup(name.name + skip, len - suffix_len - skip);
        model = job_find_table(job, (struct name){name.db, base});
        model = job_table_is_followed(model) ? model : NULL;
        free(base);
    }
    return model;
}

static struct job_table *model_of_copy(struct job *job, struct name name)
{
    struct job_table *model = find_model(job, name, "_gho");
    return model ? model : find_model(job, name, "_new");
}

/* The tools rename foreign keys as they go, which an ALTER of the real table would not. */
static bool has_foreign_keys(const struct job *job, const struct job_table *model)
{
    const struct table *table;
    for (size_t at = 0; (table = catalog_next(&job->target_catalog, &at));) {
        for (size_t i = 0; i < table->foreign_key_count; i++) {
            if (strcasecmp(table->foreign_keys[i].parent_table, model->target.name) == 0 ||
                table == job_target_table(job, model->target))
                return true;
        }
    }
    return false;
}

static struct job_table *put_shadow(struct job *job, struct name name)
{
    return progress_put(&job->progress, job_target_name(job, name), name, TABLE_SHADOW);
}

static bool is_under_way(struct job *job, const struct job_table *model)
{
    char *name = mem_printf("_%s_gho", model->source.name);
    const struct job_table *copy = job_find_table(job, (struct name){model->source.db, name});
    free(name);
    return copy && copy->state == TABLE_SHADOW;
}

/* A name alone proves nothing: gh-ost also signs each statement with a comment. */
static bool on_create(struct job *job, const struct statement *statement)
{
    struct name name = mention_name(statement->mentions);
    bool is_signed = strstr(statement->sql, "/* gh-ost */") != NULL;
    const struct job_table *placeholder_of = find_model(job, name, "_del");
    bool is_copy = find_model(job, name, "_gho") != NULL;
    if (is_signed && (is_copy || find_model(job, name, "_ghc") ||
                      (placeholder_of && is_under_way(job, placeholder_of)))) {
        put_shadow(job, name)->holds = is_copy;
        if (is_copy)
            log_info(
                "%s.%s is gh-ost's working copy; its ALTER will reach the real table at the swap",
                name.db, name.name);
        return true;
    }
    if (!find_model(job, name, "_new") ||
        selection_has_table(&job->spec->stage.selection, name.db, name.name))
        return false;
    progress_put(&job->progress, job_target_name(job, name), name, TABLE_UNPROVEN)->holds = true;
    return true;
}

void shadow_note(struct barrier *barrier, struct job_table *table)
{
    struct job *job = barrier->job;
    const struct statement *statement = barrier->statement;
    const struct job_table *model = model_of_copy(job, table->source);
    if (statement->kind == STATEMENT_CREATE_TABLE)
        table->holds = model != NULL;
    if (!table->holds || statement->kind == STATEMENT_CREATE_TABLE)
        return;
    /* The tool gives each row its own time, or its own random value. */
    table->holds = model && !stage_merges_name(&job->spec->stage, model->source) &&
                   statement->fill == FILL_CONSTANT && statement->kind != STATEMENT_UNKNOWN &&
                   statement->kind != STATEMENT_TRUNCATE;
    if (model && table->holds) {
        struct buf script = {0};
        table->holds = !barrier_render(barrier, model->target, &script);
        buf_varint(&table->held, script.len);
        buf_add(&table->held, script.data, script.len);
        buf_free(&script);
    }
    progress_set_state(&job->progress, table, table->state);
}

void shadow_disown(struct job *job, const struct job_table *model)
{
    for (size_t i = 0; i < job->progress.tables.count; i++) {
        struct job_table *copy = job->progress.tables.entries[i].value;
        if (copy->holds && model_of_copy(job, copy->source) == model) {
            copy->holds = false;
            progress_set_state(&job->progress, copy, copy->state);
        }
    }
}

static bool on_trigger(struct barrier *barrier, bool *handled, struct error *err)
{
    struct job *job = barrier->job;
    const struct statement *statement = barrier->statement;
    *handled = strstr(statement->sql, "pt_osc_") != NULL;
    for (size_t i = 0; *handled && statement->mention_count && i < job->progress.tables.count;
         i++) {
        struct job_table *copy = job->progress.tables.entries[i].value;
        bool candidate =
            copy->holds && (copy->state == TABLE_FOLLOWED || copy->state == TABLE_UNPROVEN);
        const struct job_table *model = candidate ? find_model(job, copy->source, "_new") : NULL;
        if (!model || model != job_find_table(job, mention_name(statement->mentions)) ||
            !strstr(statement->sql, copy->source.name) || has_foreign_keys(job, model))
            continue;
        if (copy->state == TABLE_FOLLOWED &&
            !barrier_run_own(barrier, "DROP TABLE IF EXISTS ", copy->target, "", err))
            return false;
        log_info("%s.%s is pt-online-schema-change's working copy; its ALTER will reach the real "
                 "table at the swap",
                 copy->source.db, copy->source.name);
        progress_set_state(&job->progress, copy, TABLE_SHADOW);
    }
    return true;
}

bool shadow_is_swap(const struct barrier *barrier)
{
    const struct statement *statement = barrier->statement;
    return statement->kind == STATEMENT_RENAME_TABLE && statement->mention_count == 4 &&
           find_model(barrier->job, mention_name(&statement->mentions[1]), "_old") &&
           find_model(barrier->job, mention_name(&statement->mentions[2]), "_new");
}

/* RENAME TABLE t TO old, copy TO t */
static bool on_swap(struct barrier *barrier, bool *handled, struct error *err)
{
    struct job *job = barrier->job;
    const struct mention *names = barrier->statement->mentions;
    struct job_table *real = job_find_table(job, mention_name(&names[0])),
                     *copy = job_find_table(job, mention_name(&names[2]));
    *handled = real && copy && copy->state == TABLE_SHADOW && copy->holds &&
               model_of_copy(job, copy->source) == real &&
               job_find_table(job, mention_name(&names[3])) == real;
    if (!*handled)
        return true;
    for (struct cursor held = cursor_over(copy->held.data, copy->held.len); cursor_left(&held);) {
        struct cursor text = cursor_slice(&held, cursor_varint(&held));
        struct buf script = {(char *)text.at, cursor_left(&text)};
        if (!barrier_run(barrier, &script, &real->target, 1, false, err))
            return false;
    }
    log_info(
        "altered %s.%s as the online schema change did; the old table, %s, is not carried over",
        real->target.db, real->target.name, names[1].name);
    progress_set_state(&job->progress, copy, TABLE_GONE);
    put_shadow(job, mention_name(&names[1]));
    return true;
}

bool shadow_intercept(struct barrier *barrier, bool *handled, struct error *err)
{
    struct job *job = barrier->job;
    const struct statement *statement = barrier->statement;
    enum statement_kind kind = statement->kind;
    *handled = false;
    if (kind == STATEMENT_PROGRAM)
        return on_trigger(barrier, handled, err);
    if (kind == STATEMENT_RENAME_TABLE)
        return statement->mention_count != 4 || on_swap(barrier, handled, err);
    if (!statement->mention_count || statement->mentions->role != MENTION_SUBJECT)
        return true;
    struct job_table *table = job_find_table(job, mention_name(statement->mentions));
    if (kind == STATEMENT_CREATE_TABLE) {
        *handled = !job_table_is_followed(table) && on_create(job, statement);
        return true;
    }
    bool alters = kind == STATEMENT_ALTER_TABLE || kind == STATEMENT_INDEX ||
                  kind == STATEMENT_TRUNCATE || kind == STATEMENT_UNKNOWN;
    for (size_t i = 1; i < statement->mention_count; i++)
        alters &= !mention_is_changed(&statement->mentions[i]);
    *handled = alters && table && job_table_is_shadow(table);
    if (*handled)
        shadow_note(barrier, table);
    return true;
}
