#include "engine/publish/publish.h"

bool publish_check(struct journal *journal, struct findings *out, struct error *err)
{
    const struct job *job = journal->job;
    const struct sink_ops *sink = job->spec->target.driver->sink;
    struct sink_request request = journal->request;
    const struct table **tables = NULL;
    for (size_t i = 0; sink->check && i < job->inventory.table_count; i++)
        *ARRAY_PUSH(tables, request.table_count) =
            stage_table(&job->spec->stage, job->inventory.tables[i].table);
    request.tables = tables;
    request.catalog = &job->inventory.catalog;
    bool ok = !sink->check || sink->check(&request, out, err);
    while (tables && request.table_count)
        table_unref(tables[--request.table_count]);
    free(tables);
    return ok;
}

/* A shard brings the others with it, whose changes may be left out while it is being read. */
size_t publish_recopy(struct journal *journal, const struct patterns *patterns)
{
    const struct selection *selection = &journal->job->spec->stage.selection;
    const struct catalog *catalog = &journal->job->progress.catalog;
    const struct table *table;
    struct map targets = {0};
    size_t count = 0;
    for (size_t at = 0; (table = catalog_next(catalog, &at));) {
        if (!selection_has_table(selection, table->db, table->name) ||
            !patterns_match(patterns, table->db, table->name, selection->fold))
            continue;
        struct name target = job_target_name(journal->job, name_of(table));
        *map_slot_named(&targets, target.db, target.name) = journal;
    }
    for (size_t at = 0; targets.count && (table = catalog_next(catalog, &at));) {
        if (!selection_has_table(selection, table->db, table->name))
            continue;
        struct name target = job_target_name(journal->job, name_of(table));
        if (!map_get_named(&targets, target.db, target.name))
            continue;
        journal_set_unread(journal, name_of(table), 0);
        count++;
    }
    map_free(&targets);
    return count;
}

static bool add(struct journal *journal, const char *list, struct buf *said, struct error *err)
{
    struct job *job = journal->job;
    struct selection wider = job->spec->stage.selection;
    struct inventory inventory = {0};
    wider.added = (struct patterns){0};
    char *added = order_widen(job, list, err);
    void *source = added && patterns_parse(&wider.added, added, NULL, err)
                       ? job->from->connect(&job->spec->source, err)
                       : NULL;
    bool ok = source && job->from->describe->inventory(source, &wider, &inventory, err);
    for (size_t i = 0; ok && i < inventory.table_count; i++) {
        const struct table *table = inventory.tables[i].table;
        if (!selection_has_table(&job->spec->stage.selection, table->db, table->name))
            journal_set_unread(journal, name_of(table), UNREAD_NEW);
    }
    if (ok) {
        journal_set_added(journal, added);
        buf_printf(said, "job %s will copy and follow %s too\n", job->spec->name, list);
    }
    job->from->disconnect(source);
    inventory_free(&inventory);
    patterns_free(&wider.added);
    free(added);
    return ok;
}

static bool carry_out(struct journal *journal, struct order order, struct buf *said,
                      struct error *err)
{
    const struct spec *spec = journal->job->spec;
    if (order_ends_job(order.kind)) {
        journal_forget_all(journal);
        buf_printf(said, "job %s has forgotten its progress; what it delivered to %s stays\n",
                   spec->name, spec->target.display);
        return true;
    }
    if (!journal->job->progress.checkpoint)
        return error_set(err, ERROR_CONFIG, "job %s has no progress on %s", spec->name,
                         spec->target.display);
    if (order.kind == ORDER_SKIP || !spec->copies)
        return error_set(err, ERROR_USAGE,
                         "job %s cannot %s: it only passes changes on to a stream", spec->name,
                         order_names[order.kind]);
    if (!job_select_added(journal->job, err))
        return false;
    if (order.kind == ORDER_ADD)
        return add(journal, order.tables, said, err);
    struct patterns patterns = {0};
    bool ok = patterns_parse(&patterns, order.tables, spec->source.db, err);
    size_t count = ok ? publish_recopy(journal, &patterns) : 0;
    patterns_free(&patterns);
    buf_printf(said, "%zu %s will be read again\n", count, count == 1 ? "table" : "tables");
    return ok && (count || error_set(err, ERROR_USAGE, "job %s follows no table like %s",
                                     spec->name, order.tables));
}

/* An order comes without the job's filters, transforms, topics and format options. */
static bool check_names(struct journal *journal, struct error *err)
{
    const char *mapping = journal->job->progress.mapping, *names = strstr(mapping, "\n--tables");
    return (names && strncmp(mapping, journal->identity, journal->format_len) == 0 &&
            stage_has_names_of(&journal->job->spec->stage, names + 1)) ||
           journal_check_identity(journal, err);
}

bool publish_order(struct spec *spec, struct order order, struct buf *said, struct error *err)
{
    struct job job = {spec, spec->source.driver};
    struct journal journal = {&job};
    bool ok = journal_prepare(&journal, err) && journal_open(&journal, err) &&
              (!job.progress.exists || check_names(&journal, err)) &&
              carry_out(&journal, order, said, err) && journal_commit(&journal, NULL, err);
    journal_close(&journal);
    job_close(&job);
    return ok;
}
