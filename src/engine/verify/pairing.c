/* The part of survey.h that decides what is compared with what, and how. */
#include "engine/copy/tables.h"
#include "engine/verify/survey.h"

#include <strings.h>

static bool is_local(const struct endpoint *endpoint)
{
    return endpoint->socket || !endpoint->host || strcasecmp(endpoint->host, "localhost") == 0 ||
           strncmp(endpoint->host, "127.", 4) == 0 || strcmp(endpoint->host, "::1") == 0;
}

static bool are_like_servers(const struct job *job)
{
    const char *ours = job->from->describe->profile(job->source)->dialect,
               *theirs = job->to->describe->profile(job->target)->dialect;
    return ours && theirs && strcmp(ours, theirs) == 0;
}

/* A row that the two sides put into different ranges would seem missing from one of them. */
static bool is_aligned(const struct job *job, const struct pairing *pairing)
{
    const struct table *source = pairing->sources[0]->table,
                       *target = pairing->tables.binding->table;
    const struct fit *fits = pairing->tables.binding->fits;
    const struct index *ours = source->identity, *theirs = target->identity;
    if (pairing->source_count > 1 || !ours || !theirs || ours->part_count != theirs->part_count ||
        ours->hashed != theirs->hashed || source->versioned ||
        stage_alters_key(&job->spec->stage, source))
        return false;
    for (size_t i = 0; i < ours->part_count; i++) {
        const struct index_part *part = &ours->parts[i], *other = &theirs->parts[i];
        if (part->column != other->column || part->prefix != other->prefix ||
            part->descending != other->descending)
            return false;
        const struct type *from = &source->columns[part->column].type,
                          *to = &target->columns[part->column].type;
        bool are_integers = from->kind <= TYPE_UINT && to->kind <= TYPE_UINT &&
                            (from->kind == to->kind || from->size < sizeof(int64_t));
        are_integers |=
            from->kind == TYPE_DECIMAL && to->kind == TYPE_INT && type_can_hold(to, from);
        bool is_same =
            are_like_servers(job) && from->kind == to->kind && !(fits && fits[part->column].from) &&
            (from->kind != TYPE_TEXT ||
             (from->collation && to->collation && strcmp(from->collation, to->collation) == 0));
        if (!are_integers && !is_same)
            return false;
    }
    return true;
}

static bool can_hash(const struct job *job, const struct pairing *pairing, enum hashing hashing)
{
    const struct spec *spec = job->spec;
    return (hashing == HASHING_ALWAYS || (hashing == HASHING_IF_REMOTE &&
                                          !(is_local(&spec->source) && is_local(&spec->target)))) &&
           pairing->is_aligned && !pairing->tables.binding->fits && job->from->scan->digest &&
           job->to->scan->digest && are_like_servers(job) &&
           !stage_alters_rows(&spec->stage, pairing->sources[0]->table);
}

static bool has_same_columns(const struct table *a, const struct table *b)
{
    bool same = a && a->column_count == b->column_count;
    for (size_t i = 0; same && i < a->column_count; i++)
        same = strcmp(a->columns[i].name, b->columns[i].name) == 0 &&
               type_can_hold(&a->columns[i].type, &b->columns[i].type);
    return same;
}

/* Why the running job does not yet have the table as the source has it now; or NULL. */
static const char *find_obstacle(const struct survey *survey, const struct pairing *pairing)
{
    const struct job *job = survey->job;
    const struct progress *progress = &job->progress;
    const char *owner =
        map_get_named(&survey->owners, pairing->tables.staged->db, pairing->tables.staged->name);
    if (owner && !progress_find(progress, name_of(pairing->tables.staged)))
        return arena_printf(
            &pairing->verdict->arena,
            "it belongs to the job %s: verify it with that job's --name and --tables", owner);
    const struct job_table *record = progress_find(progress, name_of(pairing->tables.staged));
    if (record ? job_table_is_copied(record) : progress->must_copy)
        return "the job has not finished copying it";
    for (size_t i = 0; i < pairing->source_count; i++) {
        const struct table *table = pairing->sources[i]->table,
                           *known = catalog_find(&progress->catalog, table->db, table->name);
        bool is_behind = job->inventory_at &&
                         !job->from->capture->contains(progress->checkpoint, job->inventory_at);
        if (is_behind && (known || !job_target_table(job, name_of(pairing->tables.staged))) &&
            !has_same_columns(known, table))
            return "the job has yet to apply a change to its schema";
    }
    return NULL;
}

static bool bind(struct survey *survey, struct pairing *pairing, enum hashing hashing)
{
    struct job *job = survey->job;
    struct verdict *verdict = pairing->verdict;
    const struct table *staged = pairing->tables.staged,
                       *target = job_target_table(job, name_of(staged));
    struct error problem;
    verdict->problem = survey->as_of_job ? find_obstacle(survey, pairing) : NULL;
    verdict->may_pass = verdict->problem != NULL;
    if (verdict->problem)
        return false;
    error_format(&problem, ERROR_DRIFT, "the target has no table %s", verdict->target);
    bool ok = target != NULL;
    for (size_t i = 0; ok && i < pairing->source_count; i++) {
        const struct table *shard = stage_table(&job->spec->stage, pairing->sources[i]->table);
        ok = stage_check_table(&job->spec->stage, pairing->sources[i]->table, &problem) &&
             (!i || has_same_columns(staged, shard) ||
              error_set(&problem, ERROR_DRIFT, "its shards differ in their columns"));
        table_unref(shard);
    }
    struct binding_rules rules = job_binding_rules(job, name_of(pairing->sources[0]->table));
    pairing->tables.binding = ok ? binding_new(staged, target, &rules, &problem) : NULL;
    if (!pairing->tables.binding) {
        verdict->problem = arena_strdup(&verdict->arena, problem.message);
        return false;
    }
    verdict->notes.count = 0;
    pairing->operations = STAGE_ALL_OPERATIONS;
    for (size_t i = 0; i < pairing->source_count; i++)
        pairing->operations &= stage_operations(&job->spec->stage, pairing->sources[i]->table);
    if (pairing->operations != STAGE_ALL_OPERATIONS)
        verdict_remark(verdict, &verdict->notes,
                       "rows that --operations leaves missing, extra or stale are not counted");
    pairing->is_aligned = is_aligned(job, pairing);
    pairing->hashes = can_hash(job, pairing, hashing);
    /* Later rounds look only at the keys that are in doubt. Without a key, at all. */
    pairing->only_doubts = verdict->doubts.count && pairing->tables.binding->table->identity;
    pairing->doubts = verdict->doubts;
    verdict->doubts = (struct map){0};
    verdict->undecided = verdict->rows = 0;
    if (!pairing->only_doubts)
        verdict->missing = verdict->extra = verdict->changed = verdict->example_count = 0;
    return true;
}

static void free_pairing(struct pairing *pairing)
{
    table_unref(pairing->tables.staged);
    binding_free(pairing->tables.binding);
    cutter_free(&pairing->part.cutter);
    map_free(&pairing->doubts);
    free(pairing->sources);
}

static void name_sources(struct pairing *pairing)
{
    struct buf names = {0};
    for (size_t i = 0; i < pairing->source_count; i++)
        buf_printf(&names, "%s%s.%s", i ? "," : "", pairing->sources[i]->table->db,
                   pairing->sources[i]->table->name);
    pairing->verdict->table = arena_strdup(&pairing->verdict->arena, buf_text(&names));
    buf_free(&names);
}

void survey_plan(struct survey *survey, struct job *job, enum hashing hashing,
                 struct verdicts *verdicts, bool (*wants)(const struct verdict *verdict))
{
    const struct inventory *inventory = &job->inventory;
    struct map by_target = {0};
    size_t count = 0;
    survey->job = job;
    survey->pairings = mem_alloc(inventory->table_count + 1, sizeof *survey->pairings);
    pthread_mutex_init(&survey->lock, NULL);
    for (const struct table_info *info = inventory->tables;
         info < inventory->tables + inventory->table_count; info++) {
        struct name target = job_target_name(job, name_of(info->table));
        struct verdict *verdict = verdicts_for(verdicts, target);
        void **slot = map_slot_named(&by_target, target.db, target.name);
        if (!*slot && wants && !wants(verdict))
            continue;
        struct pairing *pairing = *slot = *slot ? *slot : &survey->pairings[count++];
        if (!pairing->source_count)
            *pairing =
                (struct pairing){{stage_table(&job->spec->stage, info->table)}, .verdict = verdict};
        *ARRAY_PUSH(pairing->sources, pairing->source_count) = info;
    }
    map_free(&by_target);
    for (size_t i = 0; i < count; i++) {
        struct pairing *pairing = &survey->pairings[survey->pairing_count];
        *pairing = survey->pairings[i];
        name_sources(pairing);
        if (!bind(survey, pairing, hashing)) {
            free_pairing(pairing);
            continue;
        }
        pairing->part = (struct part){cutter_for(pairing->sources[0], job->spec->chunk_bytes),
                                      *pairing->sources[0], pairing};
        pairing->part.cutter.is_whole = !pairing->is_aligned;
        survey->pairing_count++;
    }
}

void survey_free(struct survey *survey)
{
    map_free(&survey->owners);
    if (!survey->job)
        return;
    for (size_t i = 0; i < survey->pairing_count; i++)
        free_pairing(&survey->pairings[i]);
    for (size_t i = 0; i < survey->spot_count; i++) {
        free(survey->spots[i].at);
        free(survey->spots[i].low);
        free(survey->spots[i].high);
    }
    free(survey->pairings);
    free(survey->spots);
    spill_free(&survey->suspects);
    pthread_mutex_destroy(&survey->lock);
}
