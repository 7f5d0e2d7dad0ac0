#include "engine/job.h"

#include "engine/apply/altered.h"
#include "engine/ddl/translated.h"
#include "engine/loop/mark.h"
#include "engine/loop/tag.h"
#include "engine/store/relay.h"

/* From the second attempt on, the capture thread may be reading it. */
static void settle_flag(bool *flag, bool value)
{
    if (*flag != value)
        *flag = value;
}

bool job_open(struct job *job, struct spec *spec, struct error *err)
{
    *job =
        (struct job){spec, spec->source.driver, spec_publishes(spec) ? NULL : spec->target.driver};
    if (!spec->source.path_count) {
        job->source = job->from->connect(&spec->source, err);
        if (!job->source)
            return false;
        settle_flag(&spec->stage.selection.fold,
                    job->from->describe->profile(job->source)->folds_names);
        settle_flag(&spec->stage.rules.rounds_quotients,
                    job->from->describe->profile(job->source)->rounds_quotients);
    }
    return !job->to || job_open_target(job, err);
}

bool job_open_target(struct job *job, struct error *err)
{
    struct spec *spec = job->spec;
    job->target = job->to->connect(&spec->target, err);
    if (!job->target)
        return false;
    settle_flag(&spec->stage.lowers_names, job->to->describe->profile(job->target)->folds_names);
    if (job->to->convert && job->to->convert->name && !spec->stage.fit_name)
        spec->stage.fit_name = job->to->convert->name;
    job->writer = (struct writer){job->to, job->target};
    job->progress =
        (struct progress){&job->writer, spec->progress_db, spec->name, .origin = &job->origin};
    mark_set(job, NULL);
    return true;
}

void job_close(struct job *job)
{
    progress_free(&job->progress);
    writer_free(&job->writer);
    inventory_free(&job->inventory);
    catalog_free(&job->target_catalog);
    free(job->inventory_at);
    map_free(&job->skips);
    free(job->origin);
    arena_free(&job->arena);
    job->from->disconnect(job->source);
    if (job->to)
        job->to->disconnect(job->target);
}

bool job_has_one_server(const struct job *job)
{
    return job->source && job->target &&
           strcmp(job->from->describe->profile(job->source)->identity,
                  job->to->describe->profile(job->target)->identity) == 0;
}

bool job_select_added(struct job *job, struct error *err)
{
    struct patterns *added = &job->spec->stage.selection.added;
    struct buf text = {0};
    patterns_put(&text, added);
    bool is_new = job->progress.added && strcmp(buf_text(&text), job->progress.added) != 0;
    buf_free(&text);
    if (!is_new)
        return true;
    relay_halt(job->relay); /* Its thread reads the selection. */
    patterns_free(added);
    bool ok = patterns_parse(added, job->progress.added, NULL, err);
    if (ok && job->to)
        mark_set(job, NULL);
    return ok;
}

bool job_read_inventory(struct job *job, struct error *err)
{
    inventory_free(&job->inventory);
    free(job->inventory_at);
    struct error no_log; /* The checks will say so, where a log is needed. */
    job->inventory_at = job->source ? job->from->capture->log_end(job->source, &no_log) : NULL;
    return !job->source || job->from->describe->inventory(job->source, &job->spec->stage.selection,
                                                          &job->inventory, err);
}

bool job_read_target(struct job *job, struct error *err)
{
    struct selection scope = {0};
    struct inventory inventory = {0};
    stage_target_scope(&job->spec->stage, &scope);
    bool ok = job->to->describe->inventory(job->target, &scope, &inventory, err);
    catalog_free(&job->target_catalog);
    catalog_merge(&job->target_catalog, &inventory.catalog);
    job->target_version++;
    inventory_free(&inventory);
    selection_free(&scope);
    return ok;
}

bool job_reread_target(struct job *job, struct name name, struct error *err)
{
    job->target_version++;
    return job->to->describe->table(job->target, name, &job->target_catalog, NULL, err);
}

struct name job_target_name(struct job *job, struct name source)
{
    return stage_rename(&job->spec->stage, source, &job->arena);
}

const struct table *job_target_table(const struct job *job, struct name target)
{
    return catalog_find(&job->target_catalog, target.db, target.name);
}

struct job_table *job_find_table(struct job *job, struct name source)
{
    struct arena arena = {0};
    struct name target = stage_rename(&job->spec->stage, source, &arena);
    struct job_table *table = progress_find(&job->progress, target);
    bool selected = selection_has_table(&job->spec->stage.selection, source.db, source.name);
    /* While tables are to be copied, one with no record may be stale, or emptied for its turn. */
    bool adopts = job->progress.adopts && !job->progress.must_copy;
    if (!table && adopts && selected && job_target_table(job, target))
        table = progress_put(&job->progress, target, source, TABLE_FOLLOWED);
    arena_free(&arena);
    /* Another table may map to the same name; only a selected one can have a claim to it. */
    bool is_its = table && (selected || (strcmp(table->source.db, source.db) == 0 &&
                                         strcmp(table->source.name, source.name) == 0));
    return is_its ? table : NULL;
}

bool job_run_ddl(struct job *job, const char *format, struct name source, struct name name,
                 struct error *err)
{
    struct buf *sql = writer_add(&job->writer, format, name);
    tag_put(job, sql, source, strncmp(format, "DROP TABLE", 10) == 0 ? name.db : NULL);
    return writer_flush(&job->writer, err) && job_reread_target(job, name, err);
}

bool job_build_indexes(struct job *job, struct name target, const char *script, struct error *err)
{
    if (!script || !*script)
        return true;
    writer_add(&job->writer, "%s", script);
    if (writer_flush(&job->writer, err))
        return true;
    if (err->kind == ERROR_DRIFT)
        error_advise(err, "`dbweir check --values` with the same arguments lists the rows");
    return error_wrap(err, "build the indexes of %s.%s", target.db, target.name);
}

bool job_ensure_database(struct job *job, const char *target_db, const char *collation,
                         struct error *err)
{
    if (catalog_database_collation(&job->target_catalog, target_db))
        return true;
    job->to->dialect->put_database(job->target, writer_add(&job->writer, ""), target_db, collation,
                                   false);
    catalog_set_database(&job->target_catalog, target_db, collation ? collation : "");
    return writer_flush(&job->writer, err);
}

void job_unfollow(struct job *job, struct job_table *table)
{
    job->progress.must_copy = job->progress.header_dirty = true;
    if (table)
        progress_set_state(&job->progress, table, TABLE_COPYING);
}

static bool unfollow_across_keys(struct job *job, const struct table *table)
{
    bool any = false;
    for (size_t i = 0; i < table->foreign_key_count; i++) {
        const struct foreign_key *key = &table->foreign_keys[i];
        struct job_table *child = progress_find(&job->progress, name_of(table));
        struct job_table *parent =
            progress_find(&job->progress, (struct name){key->parent_db, key->parent_table});
        /* An imitated cascade passes over a child that is being copied, so its parent may stay. */
        struct job_table *followed =
                             job_table_is_followed(child) || job_translates(job) ? child : parent,
                         *other = followed == child ? parent : child;
        if (foreign_key_acts(key) && job_table_is_followed(followed) && other &&
            job_table_is_copied(other)) {
            job_unfollow(job, followed);
            any = true;
        }
    }
    return any;
}

/*
 * A cascade is right only if parent and child are at the same place in the log. A target whose
 * cascades are imitated has no foreign keys, so the source's count.
 */
static void unfollow_partners(struct job *job)
{
    bool imitates = job_translates(job);
    const struct catalog *catalog = imitates ? &job->progress.catalog : &job->target_catalog;
    for (bool spread = true; spread;) {
        spread = false;
        const struct table *table;
        for (size_t at = 0; (table = catalog_next(catalog, &at));) {
            if (!table->foreign_key_count)
                continue;
            table = imitates ? stage_table(&job->spec->stage, table) : table_ref(table);
            spread |= unfollow_across_keys(job, table);
            table_unref(table);
        }
    }
}

bool job_wipe_unfollowed(struct job *job, struct error *err)
{
    struct progress *progress = &job->progress;
    unfollow_partners(job);
    bool ok = progress_commit(progress, NULL, err);
    for (size_t i = 0; ok && i < progress->tables.count; i++) {
        struct job_table *table = progress->tables.entries[i].value;
        bool has_rows = false;
        if (table->state != TABLE_COPYING || !job_target_table(job, table->target))
            continue;
        altered_forget(job, table->target);
        if (table->created || job->spec->existing == EXISTING_DROP)
            ok = job_run_ddl(job, "DROP TABLE IF EXISTS %t", table->source, table->target, err);
        else
            ok = job->to->scan->has_rows(job->target, table->target, &has_rows, err) &&
                 (!has_rows ||
                  job_run_ddl(job, "TRUNCATE TABLE %t", table->source, table->target, err));
    }
    return ok && writer_flush(&job->writer, err);
}
