#include "engine/verify/verify.h"

#include "engine/apply/binding.h"
#include "engine/job.h"
#include "engine/pump.h"
#include "engine/status.h"

#define QUEUE_BYTES (2 * MIB)

/* One side's rows, read on a thread of their own. */
struct reading {
    const struct scan_ops *scan;
    void *conn;
    const struct table *table;
    const struct binding *fits; /* Set if the rows must be fitted to the target's types. */
    bool open;
    struct pump *pump;
    struct batch *batch;
    size_t at;
    uint64_t bytes;
};

/* A value that no policy settles cannot be on the target, so it becomes a cell that equals none. */
static void fit_rows(const struct binding *binding, struct batch *batch)
{
    for (struct change *change = batch->changes;
         change < batch->changes + batch->change_count && change->after; change++) {
        const uint8_t *losses = NULL;
        struct cell *cells =
            (struct cell *)binding_fit(binding, change->after, false, &batch->arena, &losses);
        for (size_t i = 0; losses && i < binding->table->column_count; i++) {
            for (enum loss kind = 0; losses[i] >> kind; kind++) {
                if (losses[i] >> kind & 1 && binding_stops_at(binding, i, kind))
                    cells[i] = (struct cell){.state = CELL_PARTIAL};
            }
        }
        change->after = cells;
    }
}

static bool read_rows(void *self, struct batch *out, struct error *err)
{
    struct reading *reading = self;
    reading->open = reading->open || reading->scan->open(reading->conn, reading->table, NULL, err);
    if (!reading->open || !reading->scan->read(reading->conn, out, err))
        return false;
    if (reading->fits)
        fit_rows(reading->fits, out);
    out->last = out->changes[out->change_count - 1].kind == CHANGE_COPIED;
    return true;
}

static void interrupt(void *self)
{
    struct reading *reading = self;
    reading->scan->interrupt(reading->conn);
}

/* Gives the next row without taking it, or NULL after the last. */
static bool peek(struct reading *reading, const struct cell **row, struct error *err)
{
    if (!reading->batch || reading->at == reading->batch->change_count) {
        batch_unref(reading->batch);
        reading->at = 0;
        reading->batch = pump_wait(reading->pump, err);
        if (!reading->batch)
            return false;
        reading->bytes += batch_bytes(reading->batch);
    }
    *row = reading->batch->changes[reading->at].after;
    return true;
}

/* Reads both sides once. If the waiting rows outgrow memory, `*bytes` gets the size of all rows. */
static bool run_pass(struct job *job, const struct table *source, const struct binding *binding,
                     struct comparison *comparison, uint64_t *bytes, struct error *err)
{
    struct reading sides[] = {
        {job->from->scan, job->source, source, binding->fits ? binding : NULL},
        {job->to->scan, job->target, comparison->table}};
    for (size_t i = 0; i < 2; i++)
        sides[i].pump = pump_start((struct pump_source){read_rows, interrupt, &sides[i]},
                                   i == SIDE_SOURCE ? &job->spec->stage : NULL, QUEUE_BYTES);
    const struct cell *rows[2];
    bool ok, overflows = false;
    uint64_t reported = comparison->tally->rows;
    while ((ok = peek(&sides[0], &rows[0], err) && peek(&sides[1], &rows[1], err)) &&
           (rows[0] || rows[1])) {
        bool taken[] = {rows[0], rows[1]};
        if (!overflows)
            comparison_step(comparison, rows, taken);
        overflows |= comparison->waiting_bytes > job->spec->memory_bytes / 2 &&
                     comparison->waiting_count > 2;
        if (!sides[SIDE_SOURCE].at) {
            status_add_rows(comparison->tally->rows - reported);
            reported = comparison->tally->rows;
        }
        sides[0].at += taken[0];
        sides[1].at += taken[1];
    }
    status_add_rows(comparison->tally->rows - reported);
    *bytes = overflows ? sides[0].bytes + sides[1].bytes : 0;
    for (size_t i = 0; i < 2; i++) {
        pump_stop(sides[i].pump);
        batch_unref(sides[i].batch);
    }
    return ok;
}

/* Tables that differ much, or in their order, are compared in several passes, each on a part. */
static bool compare_rows(struct job *job, const struct table *source, const struct binding *binding,
                         struct tally *tally, struct error *err)
{
    bool ok = true;
    for (uint64_t part = 0, part_count = 1; ok && part < part_count;) {
        struct comparison comparison = {binding->table, tally, part++, part_count};
        uint64_t bytes;
        ok = run_pass(job, source, binding, &comparison, &bytes, err);
        comparison_finish(&comparison);
        comparison_free(&comparison);
        if (bytes) {
            tally_clear(tally);
            part = 0;
            part_count = size_max(2 * part_count, 2 * bytes / job->spec->memory_bytes + 1);
        }
    }
    return ok;
}

static bool verify_table(struct job *job, const struct table *table, struct verdict *verdict,
                         struct error *err)
{
    const struct table *staged = stage_table(&job->spec->stage, table);
    const struct table *target = job_target_table(job, name_of(staged));
    verdict->table = mem_printf("%s.%s", table->db, table->name);
    verdict->target = mem_printf("%s.%s", staged->db, staged->name);
    struct error problem;
    struct binding_rules rules = job_binding_rules(job, name_of(table));
    struct binding *binding = target ? binding_new(staged, target, &rules, &problem) : NULL;
    if (!binding)
        verdict->problem = target ? mem_strdup(problem.message)
                                  : mem_printf("the target has no table %s", verdict->target);
    bool ok = !binding || compare_rows(job, table, binding, &verdict->tally, err);
    binding_free(binding);
    table_unref(staged);
    return ok;
}

/* "equal" must not come from comparing less than was asked for. */
static bool check_scope(struct job *job, struct error *err)
{
    const struct inventory *inventory = &job->inventory;
    const struct selection *selection = &job->spec->stage.selection;
    for (size_t i = 0; i < selection->include.count; i++) {
        const struct pattern *pattern = &selection->include.items[i];
        bool found =
            !pattern->exact_name ||
            (pattern->exact_db && !selection_has_table(selection, pattern->db, pattern->name));
        for (size_t at = 0; !found && at < inventory->table_count; at++) {
            const struct table *table = inventory->tables[at].table;
            found = pattern_matches(pattern, table->db, table->name, selection->fold);
        }
        if (!found) {
            error_format(err, ERROR_CONFIG, "the source has no table %s.%s", pattern->db,
                         pattern->name);
            return error_hint(err, "check its spelling in --tables, and the account's privileges");
        }
    }
    for (size_t i = 0; job_has_one_server(job) && i < inventory->table_count; i++) {
        const struct table *table = inventory->tables[i].table;
        struct name target = job_target_name(job, name_of(table));
        if (strcmp(target.db, table->db) == 0 && strcmp(target.name, table->name) == 0) {
            error_format(
                err, ERROR_CONFIG,
                "source and target are the same server, so %s.%s would be compared with itself",
                table->db, table->name);
            return error_hint(err, "check the target's URL");
        }
    }
    return true;
}

static bool verify_tables(struct job *job, struct verdicts *out, struct error *err)
{
    const struct inventory *inventory = &job->inventory;
    if (!inventory->table_count) {
        error_format(err, ERROR_CONFIG,
                     "source %s has no table that is selected, so there is nothing to compare",
                     job->spec->source.display);
        return error_hint(err,
                          "check the database in its URL, --tables, and the account's privileges");
    }
    uint64_t expected_rows = 0;
    for (size_t i = 0; i < inventory->table_count; i++)
        expected_rows += inventory->tables[i].rows;
    status_begin(STATUS_VERIFYING, inventory->table_count, expected_rows);
    bool ok = true;
    for (size_t i = 0; ok && i < inventory->table_count; i++) {
        const struct table_info *info = &inventory->tables[i];

        ok = verify_table(job, info->table, ARRAY_PUSH(out->items, out->count), err);
    }
    status_begin(STATUS_IDLE, 0, 0);
    return ok;
}

bool verify_run(struct spec *spec, struct verdicts *out, struct error *err)
{
    struct job job;
    bool ok = job_open(&job, spec, err) && job_read_inventory(&job, err) &&
              job.from->describe->sizes(job.source, &job.inventory, err) &&
              job_read_target(&job, err) && check_scope(&job, err) && verify_tables(&job, out, err);
    job_close(&job);
    return ok;
}

void verdicts_free(struct verdicts *verdicts)
{
    for (struct verdict *verdict = verdicts->items; verdict < verdicts->items + verdicts->count;
         verdict++) {
        free(verdict->table);
        free(verdict->target);
        free(verdict->problem);
        tally_clear(&verdict->tally);
    }
    free(verdicts->items);
}
