#include "engine/apply/apply.h"

#include "engine/apply/cascade.h"
#include "engine/apply/conflict.h"
#include "engine/apply/expected.h"
#include "engine/apply/merge.h"
#include "engine/ddl/merged.h"
#include "engine/ddl/translated.h"
#include "engine/parallel/claims.h"
#include "model/value.h"

#include <strings.h>

enum {
    MOST_ROUTES = 50000
};

struct route {
    const struct job_table *record;
    struct binding *binding; /* NULL if the table's rows are not wanted. */
    struct claims *claims;   /* Made when first needed. */
    struct merge merge;
    struct expected expected;
    const struct table *source; /* A reference. */
    bool pending, inserted;
};

static void drop_routes(struct applier *applier)
{
    for (size_t i = 0; i < applier->routes.count; i++) {
        struct route *route = applier->routes.entries[i].value;
        merge_free(&route->merge);
        expected_free(&route->expected);
        claims_free(route->claims);
        binding_free(route->binding);
        table_unref(route->source);
        free(route);
    }
    while (applier->child_count)
        table_unref(applier->children[--applier->child_count]);
    map_clear(&applier->routes);
    applier->pending_count = 0;
}

void applier_free(struct applier *applier)
{
    drop_routes(applier);
    map_free(&applier->routes);
    free(applier->children);
    free(applier->pending);
    altered_free(&applier->altered);
}

/* Cascades are the target's own, unless it has no foreign keys while the job runs. */
void applier_refresh(struct applier *applier)
{
    struct job *job = applier->job;
    bool imitates = job_translates(job);
    unsigned version = job->target_version + (imitates ? job->progress.catalog_version : 0);
    if (applier->version == version && applier->routes.count < MOST_ROUTES)
        return;
    drop_routes(applier);
    applier->version = version;
    applier->altered.job = job;
    applier->altered.writer = applier->progress->writer;
    const struct table *table;
    for (size_t at = 0;
         (table = catalog_next(imitates ? &job->progress.catalog : &job->target_catalog, &at));) {
        if (!table_takes_cascades(table))
            continue;
        const struct table *child =
            imitates ? stage_table(&job->spec->stage, table) : table_ref(table);
        if (!imitates || job_table_is_followed(progress_find(&job->progress, name_of(child))))
            *ARRAY_PUSH(applier->children, applier->child_count) = child;
        else
            table_unref(child);
    }
}

static bool bind(struct applier *applier, const struct change *change, struct route *route,
                 struct error *err)
{
    struct job *job = applier->job;
    const struct table *source = change->table, *target = job_target_table(job, name_of(source));
    route->record = progress_find(&job->progress, name_of(source));
    /* While tables are being copied, one that has no record yet is waiting for its turn. */
    if (route->record ? change->kind == CHANGE_READ ? !job_table_is_copied(route->record)
                                                    : route->record->state != TABLE_FOLLOWED
                      : job->progress.must_copy)
        return true;
    if (!target || (!route->record && !job->progress.adopts)) {
        error_format(err, ERROR_DRIFT, "the source changed rows of a table that %s",
                     target ? "was never copied" : "the target does not have");
        return error_hint(
            err,
            "migrate copies it if given --recopy TABLE, and --park TABLE carries on without it");
    }
    if (job_translates(job) && target->foreign_key_count) {
        error_format(err, ERROR_CONFIG,
                     "only the target has the foreign key %s, which could refuse or change rows",
                     target->foreign_keys->name);
        return error_hint(err, "drop it there, and add it again at the switch-over");
    }
    struct binding_rules rules =
        job_binding_rules(job, route->record ? route->record->source : name_of(source));
    rules.children = applier->children;
    rules.child_count = applier->child_count;
    route->binding = binding_new(source, target, &rules, err);
    route->source = route->binding ? table_ref(source) : NULL;
    route->merge.binding = route->binding;
    return route->binding != NULL;
}

static struct route *find_route(struct applier *applier, const struct change *change,
                                struct error *err)
{
    const struct table *table = change->table;
    struct route *route = map_get(&applier->routes, &table->serial, sizeof table->serial);
    if (route)
        return route;
    route = mem_alloc(1, sizeof *route);
    if (!bind(applier, change, route, err)) {
        free(route);
        error_prefix(err, "%s%s%s.%s", change->txn ? change->txn->pos : "", change->txn ? ": " : "",
                     table->db, table->name);
        return NULL;
    }
    return *map_slot(&applier->routes, &table->serial, sizeof table->serial) = route;
}

bool applier_bind(struct applier *applier, const struct change *change,
                  const struct binding **binding, struct error *err)
{
    applier_refresh(applier);
    const struct route *route = find_route(applier, change, err);
    *binding = route ? route->binding : NULL;
    return route != NULL;
}

bool applier_claim(struct applier *applier, const struct change *change, struct matrix *matrix,
                   struct error *err)
{
    struct route *route = find_route(applier, change, err);
    if (!route || !route->binding)
        return route != NULL;
    if (!route->claims)
        route->claims = claims_new(route->source, route->binding, applier->children,
                                   applier->child_count, applier->job->to->dialect);
    claims_add(route->claims, change, matrix);
    route->inserted |= change->kind == CHANGE_INSERT;
    return true;
}

static bool flush_route(struct applier *applier, struct route *route, struct error *err)
{
    struct writer *writer = applier->progress->writer;
    if (!route->merge.row_count)
        return true;
    struct bulk bulks[3];
    merge_split(&route->merge, bulks);
    bulks[2].is_copy = route->record && job_table_is_copied(route->record);
    writer_set_foreign_keys(writer, false);
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(bulks); i++)
        ok = writer_add_bulk(writer, &bulks[i], err);
    merge_clear(&route->merge);
    return ok;
}

/* With no `err`, the merged rows are dropped. */
static bool flush_all(struct applier *applier, struct error *err)
{
    bool ok = true;
    for (size_t i = 0; i < applier->pending_count; i++) {
        struct route *route = applier->pending[i];
        ok = ok && (!err || flush_route(applier, route, err));
        merge_clear(&route->merge);
        route->pending = false;
    }
    applier->pending_count = 0;
    return ok;
}

static bool imitate_cascade(struct applier *applier, const struct route *route,
                            const struct change *change, struct error *err)
{
    return !job_translates(applier->job) ||
           cascade_run(&(struct cascade){applier->job, applier->progress->writer, applier->children,
                                         applier->child_count},
                       route->binding, change, err);
}

/*
 * The source has already checked its foreign keys, so they stay off and order does not matter;
 * except for a change that cascades, which must find every table just as it did on the source.
 */
static bool write_merged(struct applier *applier, struct route *route, const struct change *change,
                         struct error *err)
{
    struct writer *writer = applier->progress->writer;
    bool cascades = binding_cascades(route->binding, change);
    if (!route->pending) {
        /* Two versions of a table's schema, or two sources, may lead to one table of the target. */
        for (size_t i = 0; i < applier->pending_count; i++) {
            if (applier->pending[i]->binding->table->id == route->binding->table->id &&
                !flush_all(applier, err))
                return false;
        }
        *ARRAY_PUSH(applier->pending, applier->pending_count) = route;
        route->pending = true;
    }
    if (!cascades && merge_add(&route->merge, change))
        return true;
    if (!(cascades ? flush_all(applier, err) : flush_route(applier, route, err)))
        return false;
    writer_set_foreign_keys(writer, cascades);
    return writer_add_change(writer, route->binding->table, change, err) &&
           (!cascades || imitate_cascade(applier, route, change, err));
}

static bool run_change(struct applier *applier, const struct route *route,
                       const struct change *change, struct error *err)
{
    struct writer *writer = applier->progress->writer;
    bool cascades = binding_cascades(route->binding, change);
    writer_set_foreign_keys(writer, cascades);
    return writer_run_change(writer, route->binding->table, change, err) &&
           (!cascades ||
            (imitate_cascade(applier, route, change, err) && writer_flush(writer, err)));
}

static bool write_alone(struct applier *applier, struct route *route, const struct change *change,
                        struct error *err)
{
    static const char *const verbs[] = {"insert into", "update of", "delete from", "copy into"};
    const struct table *table = route->binding->table;
    struct settlement settlement = {applier->job, applier->progress->writer, table,
                                    binding_cascades(route->binding, change)};
    bool ok = conflict_settle(&settlement, change, err);
    for (size_t i = 0; ok && i < settlement.change_count; i++)
        ok = run_change(applier, route, &settlement.changes[i], err);
    settlement_free(&settlement);
    if (ok)
        return true;
    if (err->kind == ERROR_DRIFT && change->txn)
        error_advise(
            err,
            "%s of this transaction was applied. Correct the row on the target and run "
            "the same command again, or have migrate copy the table again with --recopy TABLE",
            applier->job->spec->consistency == CONSISTENCY_ROW ? "at most a part" : "nothing");
    merged_advise(applier->job, route->binding->source, err);
    struct buf key = {0};
    value_describe_key(&key, table, change->before ? change->before : change->after);
    error_prefix(err, "%s%s%s %s.%s, row %s", change->txn ? change->txn->pos : "",
                 change->txn ? ": " : "", verbs[change->kind], table->db, table->name,
                 buf_text(&key));
    buf_free(&key);
    return false;
}

/* Whether the target would give a column that an insert leaves out what the source gave it. */
static bool fills_alike(const struct column *from, const struct column *to)
{
    bool has_default = from->default_value && strcasecmp(from->default_value, "NULL") != 0;
    return !to->type.native || to->generated ||
           (!from->generated && (!has_default || to->default_value));
}

/* What the log leaves out, or has only as edits, the target must be able to supply. */
static bool check_partial(const struct route *route, const struct change *change, struct error *err)
{
    const struct table *table = route->binding->table;
    if (change->flags & CHANGE_UNIDENTIFIED) {
        error_format(err, ERROR_UNSUPPORTED, "%s: the log does not say which row of %s.%s changed",
                     change->txn->pos, table->db, table->name);
        return error_hint(err, "have migrate copy the table again with --recopy TABLE; `dbweir "
                               "check` says if the source must log more");
    }
    for (size_t i = 0; change->after && i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        enum cell_state state = change->after[i].state;
        if ((state == CELL_PARTIAL && column->type.kind != TYPE_JSON) ||
            (state == CELL_ABSENT && !change->before &&
             !fills_alike(&change->table->columns[i], column))) {
            error_format(err, ERROR_UNSUPPORTED, "%s: the log %s %s.%s.%s, which %s on the target",
                         change->txn->pos,
                         state == CELL_PARTIAL ? "has only a partial update of" : "leaves out",
                         table->db, table->name, column->name,
                         state == CELL_PARTIAL ? "is text" : "would get another value");
            return error_hint(err, "set binlog_row_image=FULL on the source, and have migrate copy "
                                   "the table again with --recopy TABLE");
        }
    }
    return true;
}

static bool write_change(struct applier *applier, struct route *route, struct change change,
                         bool alone, struct error *err)
{
    progress_begin(applier->progress);
    applier->rows++;
    route->inserted |= change.kind == CHANGE_INSERT;
    return (!(change.flags & (CHANGE_PARTIAL | CHANGE_UNIDENTIFIED)) ||
            check_partial(route, &change, err)) &&
           (!route->binding->fits ||
            altered_fit(&applier->altered, route->binding, &change, err)) &&
           (alone ? write_alone : write_merged)(applier, route, &change, err);
}

/* A row that brings its own id does not move such a target's counter. */
static void advance_counters(struct applier *applier)
{
    struct buf sql = {0};
    for (size_t i = 0; job_translates(applier->job) && i < applier->routes.count; i++) {
        struct route *route = applier->routes.entries[i].value;
        sql.len = 0;
        if (route->inserted && applier->job->to->convert->put_counter(&sql, route->source, 0))
            writer_add(applier->progress->writer, "%s", buf_text(&sql));
        route->inserted = false;
    }
    buf_free(&sql);
}

static bool write_spans(struct applier *applier, const struct span *spans, size_t span_count,
                        bool alone, struct error *err)
{
    struct route *route = NULL;
    const struct table *routed = NULL;
    altered_reset(&applier->altered);
    for (const struct span *span = spans; span < spans + span_count; span++) {
        for (const struct change *change = span->changes; change < span->changes + span->count;
             change++) {
            if (!change_is_row(change))
                continue;
            if (!route || change->table != routed) {
                routed = change->table;
                route = find_route(applier, change, err);
                if (!route)
                    return false;
            }
            if (route->binding && !write_change(applier, route, *change, alone, err))
                return false;
        }
    }
    if (!flush_all(applier, err) || !altered_flush(&applier->altered, err))
        return false;
    if (!applier->progress->worker) /* A worker does not see the others' rows. */
        advance_counters(applier);
    writer_set_foreign_keys(applier->progress->writer, false);
    return writer_flush(applier->progress->writer, err);
}

/* A two-way job writes in bulk only where the other side has changed none of the rows. */
static bool check_expected(struct applier *applier, const struct span *spans, size_t span_count,
                           struct error *err)
{
    bool ok = true;
    for (const struct span *span = spans; ok && span < spans + span_count; span++) {
        for (const struct change *change = span->changes;
             ok && change < span->changes + span->count; change++) {
            if (!change_is_row(change))
                continue;
            struct route *route = find_route(applier, change, err);
            ok = route &&
                 (!route->binding || expected_add(&route->expected, route->binding, change, err));
        }
    }
    for (size_t i = 0; i < applier->routes.count; i++) {
        struct route *route = applier->routes.entries[i].value;
        if (ok && route->expected.row_count)
            progress_begin(applier->progress);
        ok = ok && expected_check(&route->expected, route->binding, applier->progress->writer, err);
        expected_clear(&route->expected);
    }
    return ok;
}

bool applier_write(struct applier *applier, const struct span *spans, size_t span_count,
                   struct error *err)
{
    struct writer *writer = applier->progress->writer;
    uint64_t rows = applier->rows;
    bool nested = applier->progress->in_transaction;
    applier_refresh(applier);
    if (nested) {
        writer_add(writer, "SAVEPOINT " OWN_PREFIX);
        if (!writer_flush(writer, err))
            return false;
    }
    if ((!applier->job->spec->pair || check_expected(applier, spans, span_count, err)) &&
        write_spans(applier, spans, span_count, false, err))
        return true;
    flush_all(applier, NULL);
    if (err->kind != ERROR_DRIFT)
        return false;

    writer_reset(writer);
    writer_add(writer, nested ? "ROLLBACK TO SAVEPOINT " OWN_PREFIX : "ROLLBACK");
    applier->progress->in_transaction = nested;
    applier->rows = rows;
    return write_spans(applier, spans, span_count, true, err);
}
