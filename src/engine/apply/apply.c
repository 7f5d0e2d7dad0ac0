#include "engine/apply/apply.h"

#include "engine/apply/merge.h"
#include "model/value.h"

enum {
    MOST_ROUTES = 50000
};

struct route {
    const struct job_table *record;
    struct binding *binding; /* NULL if the table's rows are not wanted. */
    struct merge merge;
    bool pending;
};

static void drop_routes(struct applier *applier)
{
    for (size_t i = 0; i < applier->routes.count; i++) {
        struct route *route = applier->routes.entries[i].value;
        merge_free(&route->merge);
        binding_free(route->binding);
        free(route);
    }
    map_clear(&applier->routes);
    applier->pending_count = applier->child_count = 0;
}

void applier_free(struct applier *applier)
{
    drop_routes(applier);
    map_free(&applier->routes);
    free(applier->children);
    free(applier->pending);
}

static void refresh(struct applier *applier)
{
    const struct job *job = applier->job;
    if (applier->target_version == job->target_version && applier->routes.count < MOST_ROUTES)
        return;
    drop_routes(applier);
    applier->target_version = job->target_version;
    const struct table *table;
    for (size_t at = 0; (table = catalog_next(&job->target_catalog, &at));) {
        bool acts = false;
        for (size_t i = 0; i < table->foreign_key_count; i++)
            acts |= foreign_key_acts(&table->foreign_keys[i]);
        if (acts)
            *ARRAY_PUSH(applier->children, applier->child_count) = table;
    }
}

static bool bind(struct applier *applier, const struct change *change, struct route *route,
                 struct error *err)
{
    struct job *job = applier->job;
    const struct table *source = change->table, *target = job_target_table(job, name_of(source));
    route->record = progress_find(&job->progress, name_of(source));
    if (route->record &&
        route->record->state != (change->kind == CHANGE_READ ? TABLE_COPYING : TABLE_FOLLOWED))
        return true;
    if (!target || (!route->record && !job->progress.adopts)) {
        error_format(err, ERROR_DRIFT, "the source changed rows of a table that %s",
                     target ? "was never copied" : "the target does not have");
        return error_hint(
            err,
            "migrate copies it if given --recopy TABLE, and --park TABLE carries on without it");
    }
    route->binding = binding_new(source, target, applier->children, applier->child_count, err);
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

static bool flush_route(struct applier *applier, struct route *route, struct error *err)
{
    struct writer *writer = &applier->job->writer;
    if (!route->merge.row_count)
        return true;
    struct bulk bulks[3];
    merge_split(&route->merge, bulks);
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

/*
 * The source has already checked its foreign keys, so they stay off and order does not matter;
 * except for a change that cascades, which must find every table just as it did on the source.
 */
static bool write_merged(struct applier *applier, struct route *route, const struct change *change,
                         struct error *err)
{
    struct writer *writer = &applier->job->writer;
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
    return writer_add_change(writer, route->binding->table, change, err);
}

static bool write_alone(struct applier *applier, struct route *route, const struct change *change,
                        struct error *err)
{
    static const char *const verbs[] = {"insert into", "update of", "delete from", "copy into"};
    struct writer *writer = &applier->job->writer;
    const struct table *table = route->binding->table;
    writer_set_foreign_keys(writer, binding_cascades(route->binding, change));
    if (writer_run_change(writer, table, change, err))
        return true;
    if (err->kind == ERROR_DRIFT && change->txn)
        error_advise(
            err,
            "nothing of this transaction was applied. Correct the row on the target and run "
            "the same command again, or have migrate copy the table again with --recopy TABLE");
    struct buf key = {0};
    value_describe_key(&key, table, change->before ? change->before : change->after);
    error_prefix(err, "%s%s%s %s.%s, row %s", change->txn ? change->txn->pos : "",
                 change->txn ? ": " : "", verbs[change->kind], table->db, table->name,
                 buf_text(&key));
    buf_free(&key);
    return false;
}

/* A document that the log has only as edits can be written only where the target can make them. */
static bool check_partial(const struct route *route, const struct change *change, struct error *err)
{
    const struct table *table = route->binding->table;
    for (size_t i = 0; change->after && i < table->column_count; i++) {
        if (change->after[i].state == CELL_PARTIAL && table->columns[i].type.kind != TYPE_JSON) {
            error_format(
                err, ERROR_UNSUPPORTED,
                "%s: the log has only a partial update of %s.%s.%s, which is text on the target",
                change->txn->pos, table->db, table->name, table->columns[i].name);
            return error_hint(err, "set binlog_row_image=FULL on the source, and have migrate copy "
                                   "the table again with --recopy TABLE");
        }
    }
    return true;
}

static bool write_spans(struct applier *applier, const struct span *spans, size_t span_count,
                        bool alone, struct error *err)
{
    struct route *route = NULL;
    const struct table *routed = NULL;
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
            if (!route->binding)
                continue;
            progress_begin(&applier->job->progress);
            applier->rows++;
            if ((change->flags & CHANGE_PARTIAL && !check_partial(route, change, err)) ||
                !(alone ? write_alone : write_merged)(applier, route, change, err))
                return false;
        }
    }
    if (!flush_all(applier, err))
        return false;
    writer_set_foreign_keys(&applier->job->writer, false);
    return writer_flush(&applier->job->writer, err);
}

bool applier_write(struct applier *applier, const struct span *spans, size_t span_count,
                   struct error *err)
{
    struct job *job = applier->job;
    struct writer *writer = &job->writer;
    uint64_t rows = applier->rows;
    bool nested = job->progress.in_transaction;
    refresh(applier);
    if (nested) {
        writer_add(writer, "SAVEPOINT " OWN_PREFIX);
        if (!writer_flush(writer, err))
            return false;
    }
    if (write_spans(applier, spans, span_count, false, err))
        return true;
    flush_all(applier, NULL);
    if (err->kind != ERROR_DRIFT)
        return false;

    writer_reset(writer);
    writer_add(writer, nested ? "ROLLBACK TO SAVEPOINT " OWN_PREFIX : "ROLLBACK");
    job->progress.in_transaction = nested;
    applier->rows = rows;
    return write_spans(applier, spans, span_count, true, err);
}
