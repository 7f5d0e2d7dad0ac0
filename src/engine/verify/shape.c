#include "engine/verify/shape.h"

#include "engine/ddl/translated.h"

#include <inttypes.h>
#include <strings.h>

/* The binding's table has the target's keys, on the source's places for its columns. */
static bool has_index(const struct table *target, const struct index *wanted)
{
    for (const struct index *index = target->indexes; index < target->indexes + target->index_count;
         index++) {
        bool same = index->part_count == wanted->part_count &&
                    (index->kind == wanted->kind ||
                     (index->kind <= INDEX_UNIQUE && wanted->kind <= INDEX_UNIQUE));
        for (size_t i = 0; same && i < index->part_count; i++)
            same = index->parts[i].column == wanted->parts[i].column;
        if (same)
            return true;
    }
    return false;
}

/* Other servers may rightly lack other kinds, or have them in another form. */
static bool is_portable(const struct table *table, const struct index *index)
{
    bool is_plain =
        index->kind <= INDEX_UNIQUE && !index->hashed && !table->versioned && !table->period.name;
    for (size_t i = 0; is_plain && i < index->part_count; i++)
        is_plain = index->parts[i].column >= 0 && !index->parts[i].prefix;
    return is_plain;
}

static void compare_keys(const struct pairing *pairing, bool are_alike)
{
    const struct table *source = pairing->tables.staged;
    for (const struct index *index = source->indexes; index < source->indexes + source->index_count;
         index++) {
        if (!index->implicit && (are_alike || is_portable(source, index)) &&
            !has_index(pairing->tables.binding->table, index))
            verdict_remark(pairing->verdict, &pairing->verdict->schema,
                           "the target lacks the %s %s",
                           index->kind <= INDEX_UNIQUE ? "unique key" : "index", index->name);
    }
}

static void compare_columns(const struct job *job, const struct pairing *pairing)
{
    const struct table *source = pairing->tables.staged, *target = pairing->tables.binding->table;
    struct verdict *verdict = pairing->verdict;
    for (size_t i = 0;
         !job->spec->types.count && !job->spec->stage.lossy.count && i < source->column_count;
         i++) {
        const struct column *ours = &source->columns[i], *theirs = &target->columns[i];
        struct buf types[2] = {0};
        type_describe(&ours->type, &types[0]);
        type_describe(&theirs->type, &types[1]);
        bool is_shorter =
            ours->type.kind >= TYPE_TEXT && ours->type.kind <= TYPE_BINARY &&
            theirs->type.form != FORM_LARGE &&
            (ours->type.form == FORM_LARGE || theirs->type.length < ours->type.length);
        bool is_narrower = is_shorter || !type_can_hold(&theirs->type, &ours->type) ||
                           (ours->nullable && !theirs->nullable);
        if (is_narrower || ours->nullable != theirs->nullable ||
            strcmp(buf_text(&types[0]), buf_text(&types[1])) != 0)
            verdict_remark(verdict, is_narrower ? &verdict->schema : &verdict->notes,
                           "column %s is %s%s on the source and %s%s on the target", ours->name,
                           buf_text(&types[0]), ours->nullable ? "" : " NOT NULL",
                           buf_text(&types[1]), theirs->nullable ? "" : " NOT NULL");
        buf_free(&types[0]);
        buf_free(&types[1]);
    }
}

static void compare_foreign_keys(const struct pairing *pairing, const struct table *target)
{
    const struct table *source = pairing->tables.staged;
    for (const struct foreign_key *key = source->foreign_keys;
         key < source->foreign_keys + source->foreign_key_count; key++) {
        bool found = false;
        for (const struct foreign_key *theirs = target->foreign_keys;
             theirs < target->foreign_keys + target->foreign_key_count; theirs++)
            found |= strcasecmp(theirs->parent_table, key->parent_table) == 0 &&
                     theirs->column_count == key->column_count &&
                     table_find_column(target, source->columns[key->columns[0]].name) ==
                         theirs->columns[0];
        if (!found)
            verdict_remark(pairing->verdict, &pairing->verdict->schema,
                           "the target lacks the foreign key %s", key->name);
    }
}

static void compare_converted_keys(struct job *job, const struct pairing *pairing,
                                   const struct table *target, const struct catalog *parents)
{
    struct conversion conversion = {0};
    size_t expected = 0;
    if (pairing->tables.staged->foreign_key_count)
        translated_convert(job, pairing->sources[0]->table, parents, &conversion,
                           &(struct error){0});
    for (size_t i = 0; i < conversion.step_count; i++)
        expected += conversion.steps[i].phase == STEP_FOREIGN_KEY;
    if (target->foreign_key_count < expected)
        verdict_remark(pairing->verdict, &pairing->verdict->schema,
                       "the target has %zu of its %zu foreign keys; a job adds them when it ends",
                       target->foreign_key_count, expected);
    arena_free(&conversion.arena);
}

/* A counter that is merely behind the source's, or is used up, gives no number that is in use. */
static bool compare_counter(struct job *job, const struct pairing *pairing, struct error *err)
{
    const struct table *source = pairing->tables.staged, *target = pairing->tables.binding->table;
    size_t at = 0;
    while (at < source->column_count && !source->columns[at].auto_increment)
        at++;
    if (at == source->column_count || !job->to->describe->counter || !job->from->describe->counter)
        return true;
    struct result highest = {0};
    uint64_t ours, theirs;
    writer_add(&job->writer, "SELECT MAX(%t) FROM %t",
               (struct name){.name = target->columns[at].name}, name_of(target));
    bool ok =
        writer_query(&job->writer, &highest, err) &&
        job->to->describe->counter(job->target, name_of(target), &theirs, err) &&
        job->from->describe->counter(job->source, name_of(pairing->sources[0]->table), &ours, err);
    const char *text = ok && highest.row_count ? highest.fields->bytes : NULL;
    struct verdict *verdict = pairing->verdict;
    if (text && *text != '-' && theirs && theirs <= INT64_MAX &&
        theirs <= strtoull(text, NULL, 10) && job_translates(job))
        verdict_remark(verdict, &verdict->schema,
                       "the target's next %s is %" PRIu64 ", but it has rows up to %s",
                       source->columns[at].name, theirs, text);
    else if (ok && theirs && theirs < ours)
        verdict_remark(verdict, &verdict->notes,
                       "the next %s is %" PRIu64 " on the source and %" PRIu64 " on the target",
                       source->columns[at].name, ours, theirs);
    arena_free(&highest.arena);
    return ok;
}

bool shape_compare(struct survey *survey, struct error *err)
{
    struct job *job = survey->job;
    const struct server_profile *ours = job->from->describe->profile(job->source),
                                *theirs = job->to->describe->profile(job->target);
    bool are_alike = ours->dialect && theirs->dialect &&
                     strcmp(ours->dialect, theirs->dialect) == 0 &&
                     theirs->version / 100 >= ours->version / 100;
    /* A job that is behind may have DDL to come, which no row need show. */
    bool is_behind = survey->as_of_job && job->inventory_at &&
                     !job->from->capture->contains(job->progress.checkpoint, job->inventory_at);
    struct catalog parents = {0};
    for (size_t i = 0; i < survey->pairing_count; i++)
        catalog_put(&parents, survey->pairings[i].tables.staged);
    bool ok = true;
    for (struct pairing *pairing = survey->pairings;
         ok && pairing < survey->pairings + survey->pairing_count; pairing++) {
        const struct table *source = pairing->sources[0]->table,
                           *target = job_target_table(job, name_of(pairing->tables.staged));
        const struct table *known = catalog_find(&job->progress.catalog, source->db, source->name);
        struct verdict *verdict = pairing->verdict;
        verdict->schema.count = 0;
        if (is_behind && known &&
            (known->index_count != source->index_count ||
             known->foreign_key_count != source->foreign_key_count)) {
            verdict->problem = "the job has yet to apply a change to its keys";
            verdict->may_pass = true;
            continue;
        }
        compare_keys(pairing, are_alike);
        if (are_alike)
            compare_columns(job, pairing);
        if (!job_translates(job))
            compare_foreign_keys(pairing, target);
        if (job_translates(job) && !survey->as_of_job)
            compare_converted_keys(job, pairing, target, &parents);
        ok = survey->as_of_job || compare_counter(job, pairing, err);
    }
    catalog_free(&parents);
    return ok;
}
