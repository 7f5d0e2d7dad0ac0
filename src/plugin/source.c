/* A plug-in's log, which the engine reads as it does files. Every place in it is one number. */
#include "base/clock.h"
#include "base/number.h"
#include "driver/driver.h"
#include "plugin/load.h"
#include "plugin/take.h"

#include <inttypes.h>
#include <strings.h>

enum {
    POLL_MS = 50
};

struct source {
    const struct capture_request *request;
    struct arena arena;
    struct plugin plugin;
    const dbweir_source *ops;
    void *instance;
    dbweir_error failure;
    struct catalog catalog;
    struct map tables;        /* By the address of the plug-in's. Each holds a reference. */
    uint64_t position, until; /* After the last whole transaction; where to end. */
    bool follows, announced;
    bool inside, owes_begin; /* Of a transaction, */
    uint64_t end;            /* which ends here. */
    int64_t time_us;
    const struct txn *txn; /* Its copy in the batch in hand, or NULL. */
};

static uint64_t number_of(const char *checkpoint)
{
    return strtoull(checkpoint, NULL, 10);
}

static bool read_position(const char *text, uint64_t *position, struct error *err)
{
    if (number_parse_u64(text, strlen(text), position))
        return true;
    error_format(err, ERROR_USAGE, "%s is not a place in a plug-in's log", text);
    return error_hint(err, "give a printed pos, --from earliest or --until caught-up");
}

static bool find_range(struct source *self, struct error *err)
{
    const struct capture_request *request = self->request;
    const char *from = request->checkpoint ? request->checkpoint : request->from;
    const char *until = request->until_checkpoint ? request->until_checkpoint : request->until;
    bool ends_when_idle = until && strcasecmp(until, "caught-up") == 0;
    self->until = UINT64_MAX;
    self->follows = request->follow && !ends_when_idle;
    return (!from || strcasecmp(from, "earliest") == 0 ||
            read_position(from, &self->position, err)) &&
           (!until || ends_when_idle || read_position(until, &self->until, err));
}

static void source_close(void *handle)
{
    struct source *self = handle;
    if (self->instance)
        self->ops->close(self->instance);
    for (size_t i = 0; i < self->tables.count; i++)
        table_unref(self->tables.entries[i].value);
    map_free(&self->tables);
    catalog_free(&self->catalog);
    arena_free(&self->arena);
    free(self);
}

static void *source_open(const struct capture_request *request, struct error *err)
{
    struct source *self = mem_alloc(1, sizeof *self);
    self->request = request;
    if (request->checkpoint && request->catalog)
        catalog_merge(&self->catalog, request->catalog);
    if (find_range(self, err) && plugin_load(&self->plugin, request->source, &self->arena, err)) {
        self->ops = self->plugin.entry->source;
        self->instance = self->ops->open(&self->plugin.setup, &self->failure);
        if (self->instance)
            return self;
        plugin_report(&self->plugin, &self->failure, err);
    }
    source_close(self);
    return NULL;
}

static const struct table *find_table(struct source *self, const dbweir_table *described,
                                      struct batch *out, struct error *err)
{
    uintptr_t address = (uintptr_t)described;
    void **slot = map_slot(&self->tables, &address, sizeof address);
    if (*slot)
        return *slot;
    struct table *table = take_table(described, err);
    if (!table)
        return NULL;
    const struct table *known = catalog_find(&self->catalog, table->db, table->name);
    table->id = known ? known->id : 0;
    *slot = (void *)table_ref(catalog_adopt(&self->catalog, table));
    batch_add_edit(out, &self->catalog, table->db, table->name);
    return table;
}

static const struct txn *txn_in(struct source *self, struct batch *out)
{
    if (!self->txn) {
        const char *pos = arena_printf(&out->arena, "%" PRIu64, self->position);
        struct txn txn = {pos, pos, arena_printf(&out->arena, "%" PRIu64, self->end),
                          self->time_us};
        self->txn = arena_copy(&out->arena, &txn, sizeof txn);
    }
    return self->txn;
}

static bool take_image(const dbweir_value *values, struct batch *out, struct change *change,
                       const struct cell **image, struct error *err)
{
    const struct table *table = change->table;
    if (!values)
        return error_set(err, ERROR_UNSUPPORTED, "a row of %s.%s lacks its before or after",
                         table->db, table->name);
    struct cell *cells = arena_alloc(&out->arena, table->column_count * sizeof *cells);
    *image = cells;
    for (size_t i = 0; i < table->column_count; i++) {
        cells[i] = (struct cell){.state = CELL_ABSENT};
        if (values[i].kind == DBWEIR_ABSENT)
            change->flags |= CHANGE_PARTIAL;
        else if (!take_value(table, i, &values[i], &out->arena, &cells[i], err))
            return false;
    }
    return true;
}

static bool take_row(struct source *self, const dbweir_change *row, struct batch *out,
                     struct error *err)
{
    static const enum change_kind kinds[] = {CHANGE_INSERT, CHANGE_UPDATE, CHANGE_DELETE};
    if ((size_t)row->op >= COUNT_OF(kinds))
        return error_set(err, ERROR_UNSUPPORTED,
                         "a source gives only inserts, updates and deletes");
    const struct table *table = find_table(self, row->table, out, err);
    if (!table || !selection_has_table(self->request->selection, table->db, table->name))
        return table != NULL;
    if (self->owes_begin)
        batch_add(out, CHANGE_BEGIN, txn_in(self, out));
    self->owes_begin = false;
    batch_hold(out, table);
    struct change *change = batch_add(out, kinds[row->op], txn_in(self, out));
    change->table = table;
    change->flags = CHANGE_NO_CASCADE | CHANGE_STATEMENT_END;
    return (row->op == DBWEIR_INSERT ||
            take_image(row->before, out, change, &change->before, err)) &&
           (row->op == DBWEIR_DELETE || take_image(row->after, out, change, &change->after, err));
}

/* Leaves `inside` unset if there is no transaction to be read now. */
static bool begin(struct source *self, struct batch *out, struct error *err)
{
    self->end = 0;
    self->time_us = clock_wall_us();
    dbweir_result found = self->position >= self->until
                              ? DBWEIR_NO
                              : self->ops->begin(self->instance, self->position, &self->end,
                                                 &self->time_us, &self->failure);
    if (found == DBWEIR_FAILED)
        return plugin_report(&self->plugin, &self->failure, err);
    if (found && self->end <= self->position) {
        error_format(err, ERROR_UNSUPPORTED, "the transaction after %" PRIu64 " ends at %" PRIu64,
                     self->position, self->end);
        return plugin_blame(&self->plugin, err);
    }
    self->inside = self->owes_begin = found && self->end <= self->until;
    self->txn = NULL;
    out->last = !self->inside && (found || !self->follows || self->position >= self->until);
    return true;
}

static bool read_row(struct source *self, struct batch *out, struct error *err)
{
    dbweir_change row = {0};
    dbweir_result found = self->ops->next(self->instance, &row, &self->failure);
    if (found == DBWEIR_FAILED)
        return plugin_report(&self->plugin, &self->failure, err);
    if (found)
        return take_row(self, &row, out, err) || plugin_blame(&self->plugin, err);
    if (!self->owes_begin)
        batch_add(out, CHANGE_COMMIT, txn_in(self, out));
    self->inside = false;
    self->position = self->end;
    return true;
}

/* A batch ends between transactions, unless one is much larger than a batch. */
static bool fill(struct source *self, struct batch *out, struct error *err)
{
    enum {
        MOST_TRANSACTIONS = 4096 /* Those that are not selected add no bytes. */
    };
    for (size_t begun = 0; batch_bytes(out) < (self->inside ? 2 : 1) * BATCH_BYTES;) {
        if (!self->inside && begun++ == MOST_TRANSACTIONS)
            break;
        if (!self->inside && !begin(self, out, err))
            return false;
        if (!self->inside)
            return out->last || begun > 1 || clock_sleep_ms(POLL_MS) || stop_check(err);
        if (!read_row(self, out, err))
            return error_wrap(err, "after position %" PRIu64, self->position);
    }
    return true;
}

static bool source_read(void *handle, struct batch *out, struct error *err)
{
    struct source *self = handle;
    self->txn = NULL;
    if (self->announced && !fill(self, out, err))
        return false;
    self->announced = true;
    if (!self->inside)
        out->checkpoint = arena_printf(&out->arena, "%" PRIu64, self->position);
    return true;
}

static bool contains(const char *checkpoint, const char *mark)
{
    return number_of(checkpoint) >= number_of(mark);
}

static char *read_place(const char *text, const char *near, struct error *err)
{
    (void)near;
    return read_position(text, &(uint64_t){0}, err) ? mem_strdup(text) : NULL;
}

static bool has_txn(const char *mark, const char *near, const struct txn *txn)
{
    (void)near;
    return contains(mark, txn->pos_after);
}

static char *advance(const char *checkpoint, const char *near, const struct txn *txn)
{
    return mem_strdup(has_txn(checkpoint, near, txn) ? checkpoint : txn->pos_after);
}

static bool refuse_events(const struct capture_request *request, const struct events_output *output,
                          struct error *err)
{
    (void)output;
    error_format(err, ERROR_USAGE, "%s has changes, but no events of its own",
                 request->source->display);
    return error_hint(err, "tail --markers prints all that it has");
}

static const struct capture_ops capture = {
    .open = source_open,
    .read = source_read,
    .close = source_close,
    .contains = contains,
    .put_pos = buf_str,
    .read_place = read_place,
    .has_txn = has_txn,
    .advance = advance,
    .events = refuse_events,
};

/* It never has a connection, so all that is disconnected is NULL. */
const struct driver driver_for_plugin_source = {
    .name = "plugin", .disconnect = free, .capture = &capture};
