#include "engine/ddl/translated.h"

#include "base/log.h"
#include "base/word.h"
#include "engine/cutover/record.h"
#include "engine/ddl/merged.h"
#include "engine/schema.h"

struct nulls_context {
    const struct lossy *lossy;
    struct name source;
};

static bool gains_nulls(void *self, const struct table *table, const struct column *column)
{
    const struct nulls_context *context = self;
    return lossy_gives_nulls(context->lossy, context->source, table,
                             (size_t)(column - table->columns));
}

/* With no `parents`, no foreign key is converted. */
static struct convert_target target_of(struct job *job, const struct catalog *parents,
                                       struct nulls_context *context)
{
    static const struct catalog none;
    const struct server_profile *profile = job->to->describe->profile(job->target);
    return (struct convert_target){profile->dialect,           profile->version,
                                   .rules = &job->spec->types, .tables = parents ? parents : &none,
                                   .gains_nulls = gains_nulls, .context = context};
}

/* Takes the reference to a table that has been reshaped. */
static bool convert_reshaped(struct job *job, const struct table *table,
                             const struct catalog *parents, struct conversion *out,
                             struct error *err)
{
    struct convert_target target =
        target_of(job, parents, &(struct nulls_context){&job->spec->stage.lossy, name_of(table)});
    const struct table *staged = stage_rename_table(&job->spec->stage, table);
    bool ok = job->to->convert->table(&target, staged, out, err) ||
              error_wrap(err, "%s.%s", table->db, table->name);
    table_unref(staged);
    table_unref(table);
    return ok;
}

bool translated_convert(struct job *job, const struct table *table, const struct catalog *parents,
                        struct conversion *out, struct error *err)
{
    return convert_reshaped(job, stage_reshape(&job->spec->stage, table), parents, out, err);
}

/* For a copy, which makes one table for all of some shards. */
static bool convert_whole(struct job *job, const struct table *table, struct conversion *out,
                          struct error *err)
{
    table = merged_table(&job->spec->stage, &job->inventory.catalog, table, err);
    return table && convert_reshaped(job, table, NULL, out, err);
}

static bool run_step(struct job *job, const struct ddl_step *step, struct error *err)
{
    writer_add(&job->writer, "%s", step->sql);
    return writer_flush(&job->writer, err) || error_wrap(err, "%s", step->object);
}

static bool run_phases(struct job *job, const struct conversion *conversion, enum step_phase first,
                       enum step_phase last, struct error *err)
{
    for (enum step_phase phase = first; phase <= last; phase++) {
        for (const struct ddl_step *step = conversion->steps;
             step < conversion->steps + conversion->step_count; step++) {
            if (step->phase == phase && !run_step(job, step, err))
                return false;
        }
    }
    return true;
}

bool translated_create(struct job *job, const struct table *table, struct error *err)
{
    struct conversion conversion = {0};
    progress_begin(&job->progress); /* A table with partitions takes several statements. */
    bool ok = convert_whole(job, table, &conversion, err) &&
              run_phases(job, &conversion, STEP_TABLE, STEP_TABLE, err) &&
              progress_commit(&job->progress, NULL, err);
    arena_free(&conversion.arena);
    return ok;
}

void translated_add_counter(struct job *job, const struct table *table, uint64_t at_least)
{
    const struct table *staged = stage_table(&job->spec->stage, table);
    struct buf sql = {0};
    if (job->to->convert->put_counter(&sql, staged, at_least))
        writer_add(&job->writer, "%s", buf_text(&sql));
    buf_free(&sql);
    table_unref(staged);
}

bool translated_completion(struct job *job, const struct table *table, struct buf *key,
                           struct buf *rest, struct error *err)
{
    const struct job_table *record = job_find_table(job, name_of(table));
    struct conversion conversion = {0};
    bool ok = !record->created || convert_whole(job, table, &conversion, err);
    for (enum step_phase phase = STEP_KEY; phase <= STEP_COUNTER; phase++) {
        struct buf *script = phase == STEP_KEY ? key : rest;
        for (size_t i = 0; i < conversion.step_count; i++) {
            if (conversion.steps[i].phase == phase)
                buf_printf(script, "%s;", conversion.steps[i].sql);
        }
    }
    arena_free(&conversion.arena);
    buf_str(rest, "ANALYZE ");
    job->to->dialect->put_name(rest, record->target);
    return ok;
}

bool translated_complete(struct job *job, const struct table *table, struct error *err)
{
    struct name target = job_target_name(job, name_of(table));
    struct buf key = {0}, rest = {0};
    bool ok = translated_completion(job, table, &key, &rest, err);
    if (ok) {
        progress_begin(&job->progress);
        ok = writer_flush(&job->writer, err) &&
             job_build_indexes(job, target, buf_text(&key), err) &&
             job_build_indexes(job, target, buf_text(&rest), err);
        translated_add_counter(job, table, 0);
    }
    buf_free(&key);
    buf_free(&rest);
    return ok && writer_flush(&job->writer, err) && job_reread_target(job, target, err);
}

static const struct table *placed(const struct job *job, const struct table *table,
                                  struct name name)
{
    if (!table)
        return NULL;
    const struct table *staged = stage_rename_table(&job->spec->stage, table);
    struct table *copy = table_clone(staged);
    table_unref(staged);
    copy->db = arena_strdup(&copy->arena, name.db);
    copy->name = arena_strdup(&copy->arena, name.name);
    return table_seal(copy);
}

const char *translated_statement(struct job *job, const struct statement *statement,
                                 const struct placed_change *changes, size_t count,
                                 struct buf *script)
{
    struct table_change *staged = mem_alloc(count + 1, sizeof *staged);
    for (size_t i = 0; i < count; i++)
        staged[i] = (struct table_change){placed(job, changes[i].change->before, changes[i].before),
                                          placed(job, changes[i].change->after, changes[i].after)};
    struct nulls_context context = {&job->spec->stage.lossy,
                                    {statement->mentions->db, statement->mentions->name}};
    struct convert_target target = target_of(job, NULL, &context);
    struct conversion conversion = {0};
    struct error problem;
    const char *why =
        job->to->convert->statement(&target, statement, staged, count, &conversion, &problem)
            ? arena_strdup(&job->arena, conversion.recopy)
            : arena_printf(&job->arena, "cannot be translated: %s", problem.message);
    for (size_t i = 0; !why && i < conversion.step_count; i++) {
        if (conversion.steps[i].phase <= STEP_COUNTER)
            buf_printf(script, "%s%s", script->len ? ";" : "", conversion.steps[i].sql);
    }
    for (const struct fate *fate = conversion.fates;
         !why && fate < conversion.fates + conversion.fate_count; fate++) {
        if (fate->fidelity == FIDELITY_NOT_CONVERTED && strcmp(fate->kind, "foreign key") != 0)
            log_warn_once("the %s %s is not converted: %s", fate->kind, fate->object, fate->note);
    }
    for (size_t i = 0; i < count; i++) {
        table_unref(staged[i].before);
        table_unref(staged[i].after);
    }
    free(staged);
    arena_free(&conversion.arena);
    return why;
}

/* The source's definition at the checkpoint, if the target has the table as of there. */
static const struct table *followed_at(const struct job *job, size_t at)
{
    const struct job_table *record = job->progress.tables.entries[at].value;
    bool is_there = record->state == TABLE_FOLLOWED && job_target_table(job, record->target);
    return is_there ? catalog_find(&job->progress.catalog, record->source.db, record->source.name)
                    : NULL;
}

static void add_staged(const struct job *job, const struct table *table, struct catalog *catalog)
{
    const struct table *staged = stage_table(&job->spec->stage, table);
    catalog_put(catalog, staged);
    table_unref(staged);
}

/* A policy may have been added since the table was made. */
static bool allow_nulls(struct job *job, const struct table *table, struct name name,
                        struct error *err)
{
    const struct table *target = job_target_table(job, name);
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].nullable ||
            !lossy_gives_nulls(&job->spec->stage.lossy, name_of(table), table, i))
            continue;
        const char *column = job->to->convert->column_name(table->columns[i].name, &job->arena);
        int at = table_find_column(target, column);
        if (at >= 0 && !target->columns[at].nullable)
            writer_add(&job->writer, "ALTER TABLE %t ALTER COLUMN %t DROP NOT NULL", name,
                       (struct name){.name = column});
    }
    return !job->writer.count ||
           (writer_flush(&job->writer, err) && job_reread_target(job, name, err));
}

/* Only a key that the source has is dropped, since only such a one will be put back. */
bool translated_release(struct job *job, const struct table *table, struct name name,
                        struct error *err)
{
    const struct table *target = job_target_table(job, name);
    if (!target)
        return true;
    for (size_t i = 0; target->foreign_key_count && i < table->foreign_key_count; i++)
        writer_add(&job->writer, "ALTER TABLE %t DROP CONSTRAINT IF EXISTS %t", name,
                   (struct name){.name = job->to->convert->column_name(table->foreign_keys[i].name,
                                                                       &job->arena)});
    table = stage_reshape(&job->spec->stage, table);
    bool ok = (!job->writer.count ||
               (writer_flush(&job->writer, err) && job_reread_target(job, name, err))) &&
              allow_nulls(job, table, name, err);
    table_unref(table);
    return ok;
}

bool translated_open(struct job *job, struct error *err)
{
    for (size_t i = 0; job_translates(job) && i < job->progress.tables.count; i++) {
        const struct job_table *record = job->progress.tables.entries[i].value;
        const struct table *table =
            catalog_find(&job->progress.catalog, record->source.db, record->source.name);
        if (!table)
            table = catalog_find(&job->inventory.catalog, record->source.db, record->source.name);
        if (table && record->state != TABLE_GONE &&
            !translated_release(job, table, record->target, err))
            return false;
    }
    return !job_translates(job) || !job->progress.tables.count || schema_drop_views(job, err);
}

static bool validate(struct job *job, const struct table *table, const struct ddl_step *step,
                     struct error *err)
{
    if (run_step(job, step, err))
        return true;
    if (err->kind != ERROR_DRIFT)
        return false;
    const struct foreign_key *key = table->foreign_keys;
    while (key + 1 < table->foreign_keys + table->foreign_key_count &&
           strcmp(strrchr(step->object, '.') + 1, key->name) != 0)
        key++;
    struct buf rule = {0};
    lossy_put_proposal(&rule, name_of(table), table, (size_t)key->columns[0], LOSS_ORPHAN);
    error_advise(err,
                 "all rows are there, and the key holds for new ones. Mend the source's rows, or "
                 "accept them with --lossy %s",
                 word_of("%s", buf_text(&rule)).text);
    buf_free(&rule);
    if (lossy_policy(&job->spec->stage.lossy, name_of(table), table->columns[key->columns[0]].name,
                     LOSS_ORPHAN) == LOSS_STOP)
        return false;
    log_warn("%s has orphans, which are kept: it holds only for new rows", step->object);
    return true;
}

/* The source's counter may be past its rows. Without it, those still give a number that is free. */
static bool set_counter(struct job *job, const struct table *table, struct error *err)
{
    bool counts = false;
    for (size_t i = 0; i < table->column_count; i++)
        counts |= table->columns[i].auto_increment;
    uint64_t next = 0;
    struct error unread;
    const struct describe_ops *describe = job->from->describe;
    if (counts && job->source &&
        !(describe->counter && describe->counter(job->source, name_of(table), &next, &unread)))
        log_warn_once(
            "the source's counters could not be read, so new ids follow the highest in use");
    translated_add_counter(job, table, next);
    return writer_flush(&job->writer, err);
}

static bool add_foreign_keys(struct job *job, const struct table *table,
                             const struct catalog *parents, struct error *orphans,
                             struct error *err)
{
    struct conversion conversion = {0};
    bool ok = translated_convert(job, table, parents, &conversion, err) &&
              run_phases(job, &conversion, STEP_FOREIGN_KEY, STEP_FOREIGN_KEY, err);
    for (size_t i = 0; ok && i < conversion.step_count; i++) {
        struct error problem = {0};
        if (conversion.steps[i].phase != STEP_VALIDATE ||
            validate(job, table, &conversion.steps[i], &problem))
            continue;
        ok = problem.kind == ERROR_DRIFT;
        *(ok ? orphans : err) = problem;
    }
    arena_free(&conversion.arena);
    return ok;
}

bool translated_close(struct job *job, struct error *err)
{
    if (!job_translates(job))
        return true;
    /* A cut-over does all this itself, and counters that are in use must not be set back. */
    if (!switch_guard(job, err))
        return err->kind == ERROR_FENCED;
    struct catalog parents = {0};
    size_t count = job->progress.tables.count, key_count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct table *table = followed_at(job, i);
        if (table) {
            add_staged(job, table, &parents);
            key_count += table->foreign_key_count;
        }
    }
    if (key_count)
        log_info("adding and validating the foreign keys");
    struct error orphans = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        const struct table *table = followed_at(job, i);
        ok = !table ||
             (set_counter(job, table, err) &&
              (!table->foreign_key_count || add_foreign_keys(job, table, &parents, &orphans, err)));
    }
    catalog_free(&parents);
    ok = ok && schema_create_views(job, err);
    if (ok && orphans.kind)
        *err = orphans;
    return ok && !orphans.kind;
}

static void check_table(struct job *job, const struct table *table, const struct catalog *parents,
                        size_t *changed, struct findings *out)
{
    struct conversion conversion = {0};
    struct error problem;
    if (!translated_convert(job, table, parents, &conversion, &problem)) {
        findings_add(out, "conversion", FINDING_ERROR, "target", "%s", problem.message);
        findings_fix(out, "%s",
                     problem.hint[0] ? problem.hint : "leave the table out with --exclude");
    }
    for (const struct fate *fate = conversion.fates;
         fate < conversion.fates + conversion.fate_count; fate++) {
        *changed += fate->fidelity == FIDELITY_CHANGED;
        if (fate->fidelity == FIDELITY_NOT_CONVERTED)
            findings_add(out, "conversion", FINDING_WARNING, fate->object,
                         "the %s is not converted: %s", fate->kind, fate->note);
    }
    arena_free(&conversion.arena);
}

void translated_check(struct job *job, struct findings *out)
{
    const struct inventory *inventory = &job->inventory;
    struct catalog parents = {0};
    size_t changed = 0;
    for (size_t i = 0; i < inventory->table_count; i++)
        add_staged(job, inventory->tables[i].table, &parents);
    for (size_t i = 0; i < inventory->table_count; i++)
        check_table(job, inventory->tables[i].table, &parents, &changed, out);
    catalog_free(&parents);
    if (!changed)
        return;
    findings_add(out, "conversion", FINDING_NOTE, "target",
                 "%zu of the objects will behave differently there", changed);
    findings_fix(out, "`dbweir schema` says how");
}
