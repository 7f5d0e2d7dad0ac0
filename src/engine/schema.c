#include "engine/schema.h"

#include "base/log.h"
#include "engine/ddl/merged.h"

enum {
    MOST_ATTEMPTS = 5
};

static struct name rename_object(void *job, struct name name)
{
    return job_target_name(job, name);
}

/* `table` has been reshaped. */
static bool stage_one(struct job *job, const struct table *table, struct catalog *staged,
                      struct error *err)
{
    const struct table *own = stage_rename_table(&job->spec->stage, table);
    bool ok =
        !catalog_find(staged, own->db, own->name) || stage_merges(&job->spec->stage, table) ||
        error_set(err, ERROR_CONFIG, "%s.%s and another table would both be %s.%s on the target",
                  table->db, table->name, own->db, own->name);
    catalog_put(staged, own);
    table_unref(own);
    return ok;
}

static bool probe(struct job *job, struct convert_target *target, struct map *collations,
                  struct error *err)
{
    const struct server_profile *profile = job->to->describe->profile(job->target);
    target->dialect = profile->dialect;
    target->version = profile->version;
    if (!job->to->schema->collations)
        return true;
    target->collations = collations;
    return job->to->schema->collations(job->target, collations, err);
}

static bool check_rules(const struct type_rules *rules, const struct catalog *tables,
                        struct error *err)
{
    for (size_t i = 0; i < rules->count; i++) {
        const struct type_rule *rule = &rules->items[i];
        const struct type_rules alone = {rules->items + i, 1};
        const struct table *table;
        bool used = false;
        for (size_t at = 0; !used && (table = catalog_next(tables, &at));) {
            for (size_t k = 0; !used && k < table->column_count; k++)
                used = type_rules_find(&alone, table, &table->columns[k]) != NULL;
        }
        if (!used && rule->column)
            return error_set(err, ERROR_USAGE, "--type: there is no column %s.%s", rule->table.name,
                             rule->column);
        if (!used)
            log_warn("--type: no column is of the type %s", rule->source_type);
    }
    return true;
}

static void add_source_fates(const struct definitions *definitions, struct conversion *out)
{
    for (const struct fate *fate = definitions->fates;
         fate < definitions->fates + definitions->fate_count; fate++) {
        conversion_begin(out, fate->kind, (struct name){fate->object}, NULL);
        conversion_note(out, fate->fidelity, "%s", fate->note);
    }
}

/* In place of the statements that made it. With no `table`, those are only left out. */
static bool redefine(const struct stage *stage, struct definitions *definitions,
                     struct definition *item, const struct table *table, struct error *err)
{
    struct statement *own = table ? stage_define(stage, item->statement, NULL, table) : NULL;
    for (size_t i = 0; i < definitions->history_count; i++) {
        struct statement *old = definitions->history[i];
        for (struct table_change *change = old->changes; change < old->changes + old->change_count;
             change++) {
            if (change->after && change->after->id == item->table->id) {
                table_unref(change->after);
                change->after = NULL;
            }
        }
    }
    if (own)
        *ARRAY_PUSH(definitions->history, definitions->history_count) = own;
    item->statement = own;
    item->table = own ? table : NULL;
    return own || !table ||
           error_set(err, ERROR_UNSUPPORTED, "%s.%s cannot be defined with other columns",
                     table->db, table->name);
}

/* Each table becomes what the rules make of it, and the first of some shards the table of all. */
static bool stage_definitions(struct job *job, struct definitions *definitions,
                              struct catalog *staged, struct error *err)
{
    const struct stage *stage = &job->spec->stage;
    size_t kept = 0;
    for (size_t i = 0; i < definitions->count; i++) {
        if (definitions->items[i].table &&
            !stage_check_table(stage, definitions->items[i].table, err))
            return false;
    }
    bool ok = stage_check_rules(stage, false, err);
    for (size_t i = 0; ok && i < definitions->count; i++) {
        struct definition item = definitions->items[i];
        struct name target = item.table ? job_target_name(job, item.name) : item.name;
        if (item.table && stage_merges(stage, item.table) &&
            catalog_find(staged, target.db, target.name)) {
            redefine(stage, definitions, &item, NULL, err);
            continue;
        }
        const struct table *table =
            item.table ? merged_table(stage, &definitions->catalog, item.table, err) : NULL;
        ok = !item.table ||
             (table && stage_one(job, table, staged, err) &&
              (table == item.table || redefine(stage, definitions, &item, table, err)));
        table_unref(table);
        definitions->items[kept++] = item;
    }
    definitions->count = kept;
    return ok;
}

bool schema_run(struct spec *spec, struct schema_request *request, struct conversion *out,
                struct error *err)
{
    struct job job;
    struct definitions definitions = {0};
    struct catalog staged = {0};
    struct map collations = {0};
    struct convert_target target = {.version = request->version,
                                    .rules = &spec->types,
                                    .tables = &staged,
                                    .rename = rename_object,
                                    .context = &job,
                                    .for_script = true,
                                    .settings = request->settings,
                                    .setting_count = request->setting_count};
    bool ok = job_open(&job, spec, err) && (!job.to || probe(&job, &target, &collations, err)) &&
              job.from->schema->read(job.source, &spec->source, &spec->stage.selection, true,
                                     &definitions, err);
    for (const struct schema_dialect *dialect = request->dialects; ok && job.to && dialect->name;
         dialect++)
        request->dialect = strcmp(dialect->name, target.dialect) == 0 ? dialect : request->dialect;
    if (ok && !definitions.count) {
        error_format(err, ERROR_CONFIG, "%s has nothing that is selected", spec->source.display);
        ok = error_hint(err, "check the database's name, --tables and the account's rights");
    }
    definitions_sort(&definitions);
    ok = ok && stage_definitions(&job, &definitions, &staged, err);
    if (ok) {
        target.dialect = request->dialect->name;
        request->version = target.version;
        ok = check_rules(&spec->types, &staged, err) &&
             request->dialect->ops->convert(&target, &definitions, out, err);
        if (!request->dialect->ops->keeps_all)
            add_source_fates(&definitions, out);
    }
    map_free(&collations);
    catalog_free(&staged);
    definitions_free(&definitions);
    job_close(&job);
    return ok;
}

/* A refusal is only a warning: the rows matter more. */
static bool run_step(struct job *job, const struct ddl_step *step, bool undoes, struct error *err)
{
    struct buf script = {0};
    buf_printf(&script, "%s%s", step->settings ? step->settings : "",
               undoes ? step->undo : step->sql);
    struct error problem = {0};
    bool ran = false;
    for (int attempt = 0;
         !ran && (!attempt || problem.kind == ERROR_RETRY) && attempt < MOST_ATTEMPTS; attempt++)
        ran = job->to->session->run_ddl(job->target, &script, &problem);
    buf_free(&script);
    if (!ran && problem.kind == ERROR_TRANSIENT) {
        *err = problem;
        return false;
    }
    if (!ran && !job->to->session->is_name_taken(&problem))
        log_warn("%s is not %s: %s", step->object, undoes ? "dropped" : "created", problem.message);
    return true;
}

bool schema_convert_objects(struct job *job, struct conversion *out, struct error *err)
{
    struct definitions definitions = {0};
    struct catalog staged = {0};
    struct map collations = {0};
    struct convert_target target = {
        .rules = &job->spec->types, .tables = &staged, .rename = rename_object, .context = job};
    bool ok = job->from->schema->read(job->source, &job->spec->source, &job->spec->stage.selection,
                                      false, &definitions, err);
    const struct table *table;
    for (size_t at = 0;
         ok && definitions.count && (table = catalog_next(&job->progress.catalog, &at));) {
        const struct job_table *record = job_find_table(job, name_of(table));
        const struct table *reshaped = stage_reshape(&job->spec->stage, table);
        ok = !job_table_is_followed(record) || stage_one(job, reshaped, &staged, err);
        table_unref(reshaped);
    }
    definitions_sort(&definitions);
    if (ok && definitions.count)
        ok = probe(job, &target, &collations, err) &&
             job->to->schema->convert(&target, &definitions, out, err);
    map_free(&collations);
    catalog_free(&staged);
    definitions_free(&definitions);
    return ok;
}

static bool run_views(struct job *job, bool undoes, struct error *err)
{
    if (!job->source || !job->from->schema || !job->to->schema)
        return true;
    struct conversion conversion = {0};
    struct error unread;
    if (!schema_convert_objects(job, &conversion, &unread))
        log_warn(
            "the source's views and routines could not be read: %s; `dbweir schema` prints them",
            unread.message);
    bool ok = true;
    /* Each view may read those before it. */
    for (size_t i = 0; ok && i < conversion.step_count; i++) {
        const struct ddl_step *step = &conversion.steps[undoes ? conversion.step_count - 1 - i : i];
        ok =
            step->phase != STEP_VIEW || (undoes && !step->undo) || run_step(job, step, undoes, err);
    }
    for (size_t i = 0; ok && !undoes && i < conversion.fate_count; i++) {
        const struct fate *fate = &conversion.fates[i];
        if (fate->fidelity == FIDELITY_NOT_CONVERTED)
            log_warn_once("the %s %s is not converted: %s", fate->kind, fate->object, fate->note);
    }
    arena_free(&conversion.arena);
    return ok;
}

bool schema_create_views(struct job *job, struct error *err)
{
    return run_views(job, false, err);
}

bool schema_drop_views(struct job *job, struct error *err)
{
    return run_views(job, true, err);
}
