#include "engine/publish/backfill.h"

#include "base/clock.h"
#include "base/log.h"
#include "engine/control/control.h"
#include "engine/copy/copy.h"
#include "engine/copy/loose.h"
#include "engine/copy/tables.h"
#include "engine/meter.h"
#include "engine/publish/feed.h"
#include "engine/publish/window.h"
#include "engine/rows.h"
#include "engine/status.h"
#include "engine/store/relay.h"

struct item {
    const struct table *staged; /* A reference. It comes first: see struct windows. */
    struct unread *unread;      /* NULL once it has been read. */
    struct part part;
    bool is_loose;
};

/* One round, which lasts until a table's definition changes. */
struct backfill {
    struct journal *journal;
    struct job *job;
    struct item *items;
    size_t count, loose_count;
    struct map by_target; /* Items that have not been read. */
    struct arena stand_ins;
    struct windows windows;
    struct team *team;
    struct stage_pass pass;
    bool is_spoiled;
};

/* A consumer may hold the old rows of a table that starts again, so its changes must go on. */
static void start_again(struct backfill *self, struct name name, unsigned flags)
{
    journal_set_unread(self->journal, name, flags & ~(unsigned)UNREAD_ANNOUNCED);
    self->is_spoiled = true;
}

/* The stream can meet an unread table under a name that the inventory does not have for it. */
static void stand_in(struct backfill *self, const struct table *table)
{
    struct unread *unread =
        table ? map_get_named(&self->journal->unread, table->db, table->name) : NULL;
    if (!unread || stage_merges(&self->job->spec->stage, table))
        return;
    struct name target = job_target_name(self->job, name_of(table));
    void **slot = map_slot_named(&self->by_target, target.db, target.name);
    if (!*slot)
        *slot = arena_copy(&self->stand_ins, &(struct item){.unread = unread}, sizeof(struct item));
}

/* The changes of a new shard are left out with those of the others, so it must be read with them.
 */
static bool meet_shards(struct backfill *self, const struct statement *statement)
{
    const struct stage *stage = &self->job->spec->stage;
    bool is_unheard = false;
    for (size_t i = 0; i < statement->change_count; i++) {
        const struct table *shard = statement->changes[i].after;
        if (!shard || !stage_merges(stage, shard) ||
            !selection_has_table(&stage->selection, shard->db, shard->name) ||
            map_get_named(&self->journal->unread, shard->db, shard->name))
            continue;
        struct name target = job_target_name(self->job, name_of(shard));
        const struct item *other = map_get_named(&self->by_target, target.db, target.name);
        if (!other)
            continue;
        is_unheard |= other->unread->flags & UNREAD_NEW && statement->change_count == 1;
        start_again(self, name_of(shard), other->unread->flags);
    }
    return is_unheard;
}

/* Gives whether the statement is about a table that no consumer has heard of. */
static bool meet_statement(struct backfill *self, const struct statement *statement)
{
    const struct map *unread = &self->journal->unread;
    bool is_unheard = false;
    for (size_t at = 0, count = unread->count; at < count; at++) {
        const struct unread *table = unread->entries[at].value;
        if (!table || !tables_is_hit(statement, table->name))
            continue;
        unsigned flags = table->flags;
        is_unheard |= flags & UNREAD_NEW && statement->change_count == 1;
        start_again(self, table->name, flags);
        for (size_t i = 0; i < statement->mention_count; i++) {
            const struct mention *mention = &statement->mentions[i];
            if (mention->role == MENTION_NEW_NAME || mention->role == MENTION_PARTNER)
                start_again(self, (struct name){mention->db, mention->name}, flags & UNREAD_EXACT);
        }
    }
    for (size_t i = 0; i < statement->change_count; i++)
        stand_in(self, statement->changes[i].after);
    return meet_shards(self, statement) || is_unheard;
}

static bool sift(void *context, struct batch *batch, struct error *err)
{
    (void)err;
    struct backfill *self = context;
    size_t kept = 0;
    for (struct change *change = batch->changes; change < batch->changes + batch->change_count;
         change++) {
        if (change->kind == CHANGE_STATEMENT && meet_statement(self, change->statement))
            continue;
        const struct table *table = change->table;
        struct item *item =
            change_is_row(change) ? map_get_named(&self->by_target, table->db, table->name) : NULL;
        if (item && (item->unread->flags & UNREAD_NEW || !table->identity))
            continue;
        if (item)
            change->flags |= CHANGE_LOOSE;
        /* Such a change could not stand in for the row that it takes out of a chunk. */
        if (item && item->is_loose && change->after && !row_is_whole(table, change->after))
            start_again(self, item->unread->name, UNREAD_EXACT);
        else if (item && item->is_loose)
            windows_note(&self->windows, &item->part, change);
        batch->changes[kept++] = *change;
    }
    batch->change_count = kept;
    return true;
}

/* Frees the batch, which is not part of any of the source's transactions. */
static bool write_own(struct backfill *self, struct batch *batch, const char *checkpoint,
                      struct error *err)
{
    struct buf pos = {0};
    self->job->from->capture->put_pos(&pos, checkpoint);
    struct txn txn = {buf_text(&pos), buf_text(&pos), buf_text(&pos), clock_wall_us()};
    for (struct change *change = batch->changes; change < batch->changes + batch->change_count;
         change++) {
        change->txn = &txn;
        if (change->statement || (change->kind == CHANGE_READ && change->table->identity))
            change->flags |= CHANGE_LOOSE; /* On a definition, it says that a copy begins. */
    }
    bool ok = journal_write(self->journal, batch, err);
    batch_unref(batch);
    buf_free(&pos);
    return ok;
}

static bool announce(struct backfill *self, struct item *item, struct error *err)
{
    struct job *job = self->job;
    const struct table *table = item->part.info.table;
    struct statement *definition = NULL;
    if (!tables_check_unchanged(job->from, job->source, table,
                                catalog_database_collation(&job->inventory.catalog, table->db),
                                &definition, err)) {
        statement_free(definition);
        return false;
    }
    journal_set_unread(self->journal, item->unread->name,
                       (item->unread->flags & UNREAD_EXACT) | UNREAD_ANNOUNCED);
    struct batch *batch = batch_new();
    if (!catalog_find(&job->progress.catalog, table->db, table->name))
        batch_add_edit(batch, &job->inventory.catalog, table->db, table->name);
    if (definition && !definition->change_count)
        statement_add_change(definition, NULL, table);
    if (definition)
        batch_add_statement(batch, &(struct txn){"", "", ""}, definition);
    if (stage_run(&self->pass, batch, err))
        return write_own(self, batch, job->progress.checkpoint, err);
    batch_unref(batch);
    return false;
}

static bool finish(struct backfill *self, struct item *item, const char *checkpoint,
                   struct error *err)
{
    struct batch *batch = batch_new();
    batch_hold(batch, item->staged);
    batch_add(batch, CHANGE_COPIED, NULL)->table = item->staged;
    journal_set_read(self->journal, item->unread);
    item->unread = NULL;
    *map_slot_named(&self->by_target, item->staged->db, item->staged->name) = NULL;
    return write_own(self, batch, checkpoint, err);
}

static bool deliver(struct backfill *self, struct held_chunk *window, const char *reached,
                    struct error *err)
{
    bool ok = true;
    for (uint64_t offset = 0; ok && offset < spill_size(&window->rows);) {
        struct batch *batch = batch_new();
        if (!window_read(window, &offset, batch, err)) {
            batch_unref(batch);
            return false;
        }
        ok = write_own(self, batch, reached, err);
    }
    journal_add_chunk(self->journal, ((struct item *)window->part->owner)->unread, window->chunk);
    windows_release(&self->windows, window);
    return ok;
}

static bool attend(void *context, const char *reached, bool *ends, struct error *err)
{
    struct backfill *self = context;
    *ends = self->is_spoiled;
    if (*ends || !self->team)
        return true;
    bool ok = team_wait(self->team, 0, err);
    struct held_chunk *window =
        ok ? windows_take(&self->windows, self->job->from->capture, reached) : NULL;
    ok = ok && (!window || deliver(self, window, reached, err));
    for (struct item *item = self->items; ok && item < self->items + self->count; item++) {
        if (item->is_loose && item->unread && item->part.finished) {
            ok = finish(self, item, reached, err);
            self->loose_count--;
        }
    }
    *ends = !self->loose_count;
    return ok;
}

/* Brings the stream to a mark that was taken after the inventory, or starts it there. */
static bool reach(struct backfill *self, const char *mark, struct error *err)
{
    struct job *job = self->job;
    if (job->progress.checkpoint)
        return feed_beside_copy(self->journal, mark, (struct feed_hooks){sift, attend, self}, err);
    if (!tables_check_inventory(job, mark, err) || !relay_capture_snapshot(job, mark, err))
        return false;
    struct batch *start = batch_new();
    batch_add_catalog(start, &job->inventory.catalog);
    return write_own(self, start, mark, err) && journal_commit(self->journal, mark, err);
}

static bool run_loose(struct backfill *self, struct error *err)
{
    struct job *job = self->job;
    char *mark = job->from->scan->visible(job->source, err);
    bool ok = mark && reach(self, mark, err);
    free(mark);
    struct part **parts = NULL;
    size_t count = 0;
    for (struct item *item = self->items;
         ok && !self->is_spoiled && item < self->items + self->count; item++) {
        if (!item->is_loose)
            continue;
        ok = item->unread->flags & UNREAD_ANNOUNCED || announce(self, item, err);
        cutter_resume(&item->part.cutter, item->unread->finished, item->unread->finished_count);
        *ARRAY_PUSH(parts, count) = &item->part;
    }
    if (ok && !self->is_spoiled) {
        self->team = team_new(job->spec, &window_ops, &self->windows);
        team_add(self->team, parts, count);
        ok = feed_beside_copy(self->journal, NULL, (struct feed_hooks){sift, attend, self}, err);
        windows_close(&self->windows);
        team_free(self->team);
        self->team = NULL;
    }
    free(parts);
    return ok;
}

static bool read_whole(struct backfill *self, struct item *item, void *reader, struct error *err)
{
    struct job *job = self->job;
    const struct table_info *info = &item->part.info;
    struct pace pace = {job->spec};
    uint64_t rows = 0;
    log_info("copying %s.%s", info->table->db, info->table->name);
    bool ok = job->from->scan->open(reader, info->table, NULL, err);
    for (bool ended = false; ok && !ended;) {
        struct batch *batch = batch_new();
        ok = control_check(job, err) && job->from->scan->read(reader, batch, err);
        ended = ok && batch->changes[batch->change_count - 1].kind == CHANGE_COPIED;
        batch->change_count -= ended;
        status_add_rows(batch->change_count);
        meter_add_table_rows(job->spec->meter, info->table->db, info->table->name,
                             batch->change_count);
        status_show_table(info->table->db, info->table->name, rows += batch->change_count,
                          info->rows);
        if (ok && pace_spend(&pace, batch->change_count, batch->arena.used, err) &&
            stage_run(&self->pass, batch, err)) {
            ok = write_own(self, batch, job->progress.checkpoint, err);
        } else {
            batch_unref(batch);
            ok = false;
        }
    }
    status_end_table(rows, info->rows);
    meter_end_table(job->spec->meter, info->table->db, info->table->name);
    return ok && finish(self, item, job->progress.checkpoint, err);
}

static int compare_targets(const struct item *a, const struct item *b)
{
    int order = strcmp(a->staged->db, b->staged->db);
    return order ? order : strcmp(a->staged->name, b->staged->name);
}

/* Tables that stay locked come first, and those with one target commit together. */
static int in_order(const void *left, const void *right)
{
    const struct item *a = left, *b = right;
    int order = a->part.info.transactional - b->part.info.transactional;
    return order ? order : compare_targets(a, b);
}

static bool run_exact(struct backfill *self, struct error *err)
{
    struct job *job = self->job;
    void *reader = job->from->connect(&job->spec->source, err);
    char *snapshot = reader ? job->from->scan->snapshot(reader, job->inventory.tables,
                                                        job->inventory.table_count,
                                                        job->spec->lock_timeout_s, err)
                            : NULL;
    bool ok = snapshot && reach(self, snapshot, err);
    const struct item *end = self->items + self->count;
    for (struct item *item = self->items, *first = item; ok && !self->is_spoiled && item < end;
         item++) {
        if (item + 1 < end && compare_targets(item, item + 1) == 0)
            continue;
        for (struct item *shard = first; ok && shard <= item; shard++)
            ok = announce(self, shard, err);
        for (; ok && first <= item; first++)
            ok = read_whole(self, first, reader, err);
        ok = ok && journal_commit(self->journal, NULL, err);
    }
    free(snapshot);
    job->from->disconnect(reader);
    return ok;
}

/* A consumer cannot repeat the cascades of a table that it lacks, so its children must follow. */
static void spread_to_children(struct journal *journal)
{
    const struct inventory *inventory = &journal->job->inventory;
    for (size_t before = 0; before != journal->unread_count;) {
        before = journal->unread_count;
        for (size_t i = 0; i < inventory->table_count; i++) {
            const struct table *table = inventory->tables[i].table;
            for (const struct foreign_key *key = table->foreign_keys;
                 key < table->foreign_keys + table->foreign_key_count; key++) {
                if (foreign_key_acts(key) &&
                    map_get_named(&journal->unread, key->parent_db, key->parent_table) &&
                    !map_get_named(&journal->unread, table->db, table->name))
                    journal_set_unread(journal, name_of(table), 0);
            }
        }
    }
}

static void list_items(struct backfill *self)
{
    struct job *job = self->job;
    struct map tied = {0};
    const struct encoder *encoder = self->journal->request.encoder;
    bool may_be_loose = job->spec->streams && !(encoder && encoder->is_script);
    if (encoder && encoder->follow) { /* Its consumers repeat cascades. */
        spread_to_children(self->journal);
        loose_find_ties(job, &tied);
    }
    self->items = mem_alloc(job->inventory.table_count + 1, sizeof *self->items);
    for (size_t i = 0; i < job->inventory.table_count; i++) {
        const struct table_info *info = &job->inventory.tables[i];
        struct unread *unread =
            job->progress.checkpoint
                ? map_get_named(&self->journal->unread, info->table->db, info->table->name)
                : journal_set_unread(self->journal, name_of(info->table), UNREAD_NEW);
        if (unread)
            self->items[self->count++] =
                (struct item){stage_table(&job->spec->stage, info->table), unread,
                              tables_part(job->spec, info, NULL),
                              may_be_loose && !(unread->flags & UNREAD_EXACT) &&
                                  !map_get_named(&tied, info->table->db, info->table->name) &&
                                  tables_can_be_loose(job, info)};
    }
    map_free(&tied);
    qsort(self->items, self->count, sizeof *self->items, in_order);
    for (struct item *item = self->items; item < self->items + self->count; item++) {
        item->part.owner = item;
        self->loose_count += item->is_loose;
        *map_slot_named(&self->by_target, item->staged->db, item->staged->name) = item;
    }
    const struct table *table;
    for (size_t at = 0; (table = catalog_next(&job->progress.catalog, &at));)
        stand_in(self, table);
}

static bool run_round(struct journal *journal, bool *is_done, struct error *err)
{
    struct backfill self = {journal, journal->job, .pass = {&journal->job->spec->stage}};
    windows_init(&self.windows);
    list_items(&self);
    uint64_t expected_rows = 0;
    for (size_t i = 0; i < self.count; i++) {
        const struct table_info *info = &self.items[i].part.info;
        expected_rows += info->rows;
        meter_plan_table(self.job->spec->meter, info->table->db, info->table->name, info->rows,
                         false);
    }
    if (status_get().stage != STATUS_COPYING)
        status_begin(STATUS_COPYING, self.count, expected_rows);
    bool is_last = self.loose_count == self.count || !self.loose_count;
    bool ok = self.loose_count || (!self.count && self.job->from->scan->visible)
                  ? run_loose(&self, err)
                  : run_exact(&self, err);
    *is_done = is_last && !self.is_spoiled;
    for (size_t i = 0; i < self.count; i++) {
        table_unref(self.items[i].staged);
        cutter_free(&self.items[i].part.cutter);
    }
    stage_pass_free(&self.pass);
    windows_free(&self.windows);
    map_free(&self.by_target);
    arena_free(&self.stand_ins);
    free(self.items);
    return ok;
}

bool backfill_run(struct journal *journal, struct error *err)
{
    struct job *job = journal->job;
    control_set_stage(job, JOB_COPYING);
    status_begin(STATUS_IDLE, 0, 0);
    for (bool is_done = false, is_first = true; !is_done; is_first = false) {
        if (((!is_first || !job->inventory_at) && !job_read_inventory(job, err)) ||
            !job->from->describe->sizes(job->source, &job->inventory, err) ||
            !run_round(journal, &is_done, err))
            return false;
    }
    for (size_t i = 0; i < journal->unread.count; i++) { /* The source no longer has these. */
        if (journal->unread.entries[i].value)
            journal_set_read(journal, journal->unread.entries[i].value);
    }
    job->progress.must_copy = false;
    if (!journal_commit(journal, NULL, err))
        return false;
    copy_report();
    return true;
}
