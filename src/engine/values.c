#include "engine/values.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/word.h"
#include "engine/ddl/translated.h"
#include "model/value.h"

enum {
    SAMPLES = 5
};

/* Rows that have one problem in common. */
struct suspects {
    uint64_t count;
    struct buf keys;
};

/* A unique key of the target, and the values of it that policies have made. */
struct watched_key {
    const struct index *index;
    struct map made;
    struct suspects suspects;
};

struct survey {
    struct job *job;
    const struct table *source, *table; /* The second has passed the rules. */
    struct stage_pass pass;
    struct findings *out;
    struct binding *binding;
    struct suspects (*lost)[LOSS_COUNT]; /* By column. */
    struct watched_key *keys;
    size_t key_count;
    struct buf packed;
    struct suspects found; /* By a search. */
};

typedef void row_visitor(struct survey *survey, const struct cell *row, struct arena *arena);

static void suspect(struct suspects *suspects, const struct table *table, const struct cell *row)
{
    if (suspects->count++ >= SAMPLES)
        return;
    buf_str(&suspects->keys, suspects->keys.len ? "; " : "");
    value_describe_key(&suspects->keys, table, row);
}

/* Gives whether there was anything to report. */
static bool report(struct survey *survey, struct suspects *suspects, const char *id,
                   enum finding_level level, const char *member, const char *what)
{
    struct buf count = {0};
    bool any = suspects->count > 0;
    char *object = mem_printf("%s.%s.%s", survey->table->db, survey->table->name, member);
    log_put_count(&count, suspects->count);
    if (any)
        findings_add(survey->out, id, level, object, "%s %s %s: %s%s", buf_text(&count),
                     suspects->count == 1 ? "row has" : "rows have", what,
                     buf_text(&suspects->keys), suspects->count > SAMPLES ? "; ..." : "");
    if (any)
        survey->out->items[survey->out->count - 1].rows = suspects->count;
    free(object);
    buf_free(&count);
    buf_free(&suspects->keys);
    suspects->count = 0;
    return any;
}

static void report_loss(struct survey *survey, struct suspects *suspects, size_t column,
                        enum loss kind, bool stops)
{
    const struct table *table = survey->table;
    struct buf rule = {0};
    lossy_put_proposal(&rule, name_of(table), table, column, kind);
    bool is_harmless = kind == LOSS_ORPHAN && !job_translates(survey->job);
    enum finding_level level = is_harmless ? FINDING_WARNING : stops ? FINDING_ERROR : FINDING_NOTE;
    if (report(survey, suspects, loss_kinds[kind].name, level, table->columns[column].name,
               loss_kinds[kind].what) &&
        level == FINDING_ERROR) {
        findings_fix(survey->out, "--lossy %s", word_of("%s", buf_text(&rule)).text);
        survey->out->items[survey->out->count - 1].lossy =
            arena_strdup(&survey->out->arena, buf_text(&rule));
    }
    buf_free(&rule);
}

/* With no `search`, visits every row. */
static bool visit_rows(struct survey *survey, const struct row_search *search, row_visitor *visit,
                       struct error *err)
{
    const struct scan_ops *scan = survey->job->from->scan;
    void *conn = survey->job->source;
    bool ok =
        search ? scan->open_search(conn, search, err) : scan->open(conn, survey->source, NULL, err);
    for (bool ended = false; ok && !ended;) {
        struct batch *batch = batch_new();
        ok =
            stop_check(err) && scan->read(conn, batch, err) && stage_run(&survey->pass, batch, err);
        for (size_t i = 0; ok && i < batch->change_count; i++) {
            ended = batch->changes[i].kind == CHANGE_COPIED;
            if (!ended)
                visit(survey, batch->changes[i].after, &batch->arena);
        }
        batch_unref(batch);
    }
    return ok;
}

/* False if a NULL in it lets the row collide with none. */
static bool pack_key(struct survey *survey, const struct index *index, const struct cell *row)
{
    survey->packed.len = 0;
    for (size_t i = 0; i < index->part_count; i++) {
        int at = index->parts[i].column;
        if (at < 0 || row[at].state != CELL_VALUE)
            return false;
        value_pack(&survey->packed, &survey->binding->table->columns[at].type, &row[at]);
    }
    return true;
}

static char marks[2]; /* Their addresses stand for "made" and "made and met". */

static void find_losses(struct survey *survey, const struct cell *row, struct arena *arena)
{
    const uint8_t *losses = NULL;
    const struct cell *fitted = binding_fit(survey->binding, row, false, arena, &losses);
    for (size_t column = 0; losses && column < survey->table->column_count; column++) {
        for (enum loss kind = 0; losses[column] >> kind; kind++) {
            if (losses[column] >> kind & 1)
                suspect(&survey->lost[column][kind], survey->table, row);
        }
        for (struct watched_key *key = survey->keys;
             losses[column] && key < survey->keys + survey->key_count; key++) {
            if (index_has_column(key->index, column) && pack_key(survey, key->index, fitted))
                *map_slot(&key->made, survey->packed.data, survey->packed.len) = marks;
        }
    }
}

/* Every row that comes to a value after the first counts. */
static void find_collisions(struct survey *survey, const struct cell *row, struct arena *arena)
{
    const struct cell *fitted =
        binding_fit(survey->binding, row, false, arena, &(const uint8_t *){NULL});
    for (struct watched_key *key = survey->keys; key < survey->keys + survey->key_count; key++) {
        const char *seen = pack_key(survey, key->index, fitted)
                               ? map_get(&key->made, survey->packed.data, survey->packed.len)
                               : NULL;
        if (seen == marks)
            *map_slot(&key->made, survey->packed.data, survey->packed.len) = marks + 1;
        else if (seen)
            suspect(&key->suspects, survey->table, row);
    }
}

static void note_found(struct survey *survey, const struct cell *row, struct arena *arena)
{
    (void)arena;
    suspect(&survey->found, survey->table, row);
}

/* The source may lack the target's collation, or a foreign key its parent table. */
static bool search_rows(struct survey *survey, const struct row_search *search, const char *id,
                        struct error *err)
{
    if (visit_rows(survey, search, note_found, err))
        return true;
    if (err->kind != ERROR_CONFIG)
        return false;
    findings_add(survey->out, id, FINDING_WARNING, survey->table->name,
                 "this could not be looked for: %s", err->message);
    return true;
}

static bool compares_otherwise(const struct survey *survey, const struct index *index)
{
    bool differs = false;
    for (size_t i = 0; i < index->part_count; i++) {
        int at = index->parts[i].column;
        if (at < 0)
            return false;
        const char *ours = survey->table->columns[at].type.collation,
                   *theirs = survey->binding->table->columns[at].type.collation;
        differs |= ours && theirs && strcmp(ours, theirs) != 0;
    }
    return differs;
}

static void report_collisions(struct survey *survey, struct suspects *suspects,
                              const struct index *index)
{
    if (report(survey, suspects, "collision", FINDING_ERROR,
               survey->table->columns[index->parts->column].name,
               "a unique key that would equal another row's on the target"))
        findings_fix(survey->out, "no policy merges rows: make them differ on the source, or "
                                  "choose another policy, --type or collation");
}

/* Where there is no policy yet, the scan goes by the one that it will propose. */
static bool scan_losses(struct survey *survey, struct error *err)
{
    struct binding *binding = survey->binding;
    size_t count = survey->table->column_count;
    bool(*stops)[LOSS_COUNT] = mem_alloc(count, sizeof *stops);
    survey->lost = mem_alloc(count, sizeof *survey->lost);
    for (size_t i = 0; i < count * LOSS_COUNT; i++) {
        size_t column = i / LOSS_COUNT;
        enum loss kind = i % LOSS_COUNT;
        stops[column][kind] = binding_stops_at(binding, column, kind);
        if (stops[column][kind])
            binding->fits[column].policies[kind] =
                (uint8_t)lossy_propose(survey->table, column, kind);
    }
    bool ok = visit_rows(survey, NULL, find_losses, err), made_keys = false;
    for (size_t i = 0; i < count * LOSS_COUNT; i++)
        report_loss(survey, &survey->lost[i / LOSS_COUNT][i % LOSS_COUNT], i / LOSS_COUNT,
                    i % LOSS_COUNT, stops[i / LOSS_COUNT][i % LOSS_COUNT]);
    for (size_t i = 0; i < survey->key_count; i++)
        made_keys |= survey->keys[i].made.count > 0;
    free(survey->lost);
    free(stops);
    return ok && (!made_keys || visit_rows(survey, NULL, find_collisions, err));
}

static bool check_against_target(struct survey *survey, struct error *err)
{
    const struct table *target = survey->binding->table;
    for (const struct index *index = target->indexes; index < target->indexes + target->index_count;
         index++) {
        if (index->kind <= INDEX_UNIQUE)
            ARRAY_PUSH(survey->keys, survey->key_count)->index = index;
    }
    bool ok = !survey->binding->fits || scan_losses(survey, err);
    for (struct watched_key *key = survey->keys; key < survey->keys + survey->key_count; key++) {
        if (ok && survey->table == survey->source && compares_otherwise(survey, key->index))
            ok = search_rows(survey,
                             &(struct row_search){survey->table, .key = key->index, .as = target},
                             "collision", err);
        if (survey->found.count || key->suspects.count)
            report_collisions(survey, survey->found.count ? &survey->found : &key->suspects,
                              key->index);
        buf_free(&key->suspects.keys);
        map_free(&key->made);
    }
    free(survey->keys);
    return ok;
}

/* One of the source's, which the rules have kept. */
static const struct foreign_key *as_on_source(const struct survey *survey,
                                              const struct foreign_key *key)
{
    const struct foreign_key *own = survey->source->foreign_keys;
    while (strcmp(own->name, key->name) != 0)
        own++;
    return own;
}

static bool check_orphans(struct survey *survey, struct error *err)
{
    const struct table *table = survey->table;
    for (const struct foreign_key *key = table->foreign_keys;
         key < table->foreign_keys + table->foreign_key_count; key++) {
        size_t column = (size_t)key->columns[0];
        if (!search_rows(survey,
                         &(struct row_search){survey->source,
                                              .orphans_of = as_on_source(survey, key),
                                              .exactly = job_translates(survey->job)},
                         "orphan", err))
            return false;
        enum loss_policy policy = lossy_policy(&survey->job->spec->stage.lossy, name_of(table),
                                               table->columns[column].name, LOSS_ORPHAN);
        report_loss(survey, &survey->found, column, LOSS_ORPHAN, policy == LOSS_STOP);
    }
    return true;
}

/* As the job will leave it when it starts. */
static const struct table *with_room_for_nulls(const struct job *job, struct name source,
                                               const struct table *table,
                                               const struct table *existing)
{
    struct table *copy = table_clone(existing);
    for (size_t i = 0; i < table->column_count; i++) {
        int at = table_find_column(
            copy, job->to->convert->column_name(table->columns[i].name, &copy->arena));
        if (at >= 0)
            copy->columns[at].nullable |=
                lossy_gives_nulls(&job->spec->stage.lossy, source, table, i);
    }
    return table_seal(copy);
}

/* A reference to the table that the target has, or to one like that which the job would make. */
static const struct table *target_to_be(struct job *job, const struct table *table,
                                        const struct table *staged)
{
    const struct table *existing = job_target_table(job, name_of(staged));
    if (existing && job->spec->existing != EXISTING_DROP)
        return job_translates(job) ? with_room_for_nulls(job, name_of(table), staged, existing)
                                   : table_ref(existing);
    if (table->storage && job->to->dialect->table_to_be)
        return job->to->dialect->table_to_be(job->target, staged, &job->spec->types);
    if (!job->to->convert)
        return table_ref(staged);
    struct conversion conversion = {0};
    struct table *made = translated_convert(job, table, NULL, &conversion, &(struct error){0})
                             ? table_clone(staged)
                             : NULL;
    for (size_t i = 0; made && i < made->column_count; i++) {
        const struct target_column *converted = &conversion.columns[i];
        made->columns[i].name = arena_strdup(&made->arena, converted->name);
        made->columns[i].nullable = converted->nullable;
        if (converted->holder != HOLDER_LIKE_SOURCE)
            made->columns[i].type =
                convert_held_type(converted, arena_strdup(&made->arena, converted->type));
    }
    arena_free(&conversion.arena);
    return made ? table_seal(made) : NULL;
}

static bool check_table(struct job *job, const struct table *table, struct findings *out,
                        struct error *err)
{
    const struct stage *stage = &job->spec->stage;
    struct survey survey = {job, table, stage_reshape(stage, table), {stage}, out};
    const struct table *staged = stage_table(stage, table),
                       *target = job->to ? target_to_be(job, table, staged) : NULL;
    if (target) { /* If it does not bind, another check has said why. */
        struct binding_rules rules = job_binding_rules(job, name_of(table));
        survey.binding = binding_new(staged, target, &rules, &(struct error){0});
    }
    bool ok =
        (!survey.binding || check_against_target(&survey, err)) && check_orphans(&survey, err);
    binding_free(survey.binding);
    stage_pass_free(&survey.pass);
    table_unref(survey.table);
    table_unref(target);
    table_unref(staged);
    buf_free(&survey.packed);
    buf_free(&survey.found.keys);
    return ok;
}

bool values_check(struct job *job, struct findings *out, struct error *err)
{
    size_t before = out->count;
    for (size_t i = 0; i < job->inventory.table_count; i++) {
        if (!check_table(job, job->inventory.tables[i].table, out, err))
            return false;
    }
    if (out->count == before)
        findings_add(out, "values", FINDING_OK, "source",
                     job->to ? "the target can hold every row"
                             : "there are no orphans; give a TARGET to check more");
    return true;
}
