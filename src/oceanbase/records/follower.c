#include "oceanbase/records/follower.h"

#include "base/log.h"
#include "oceanbase/records/decode.h"
#include "oceanbase/records/recent.h"
#include "store/spill.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <xxhash.h>

enum {
    MOST_STEPS = 20000 /* In a batch, so that its checkpoint moves even if nothing is selected. */
};

enum stage {
    STAGE_BETWEEN,
    STAGE_OPEN,     /* BEGIN has come, */
    STAGE_COMPLETE, /* and then COMMIT; */
    STAGE_SENDING,  /* part of it has been handed on. */
};

struct follower {
    struct record_log *log;
    const struct capture_request *request;
    struct record_decoder decoder;
    char *tenant;          /* Of the selected changes so far. */
    struct recent unnamed; /* Transactions that came on this connection without an id. */

    enum stage stage;
    struct unit unit;
    struct buf id;
    struct spill records; /* The unit's selected ones. */
    uint64_t sent_bytes;
    bool has_statements, is_heartbeat;

    bool announced;
    struct error deferred; /* Raised once the transactions before it have been handed on. */
    struct buf text;
};

void follower_close(void *handle)
{
    struct follower *self = handle;
    self->log->close(self->log);
    record_decoder_close(&self->decoder);
    spill_free(&self->records);
    buf_free(&self->id);
    buf_free(&self->text);
    recent_free(&self->unnamed);
    free(self->tenant);
    free(self);
}

void *follower_open(struct record_log *log, const struct capture_request *request,
                    const struct catalog *start, struct error *err)
{
    struct follower *self = mem_alloc(1, sizeof *self);
    *self = (struct follower){log, request};
    if (!record_decoder_open(&self->decoder, request, err)) {
        follower_close(self);
        return NULL;
    }
    self->decoder.cells.zone_s = log->zone_s;
    if (start)
        catalog_merge(&self->decoder.catalog, start);
    return self;
}

void follower_interrupt(void *handle)
{
    struct record_log *log = ((struct follower *)handle)->log;
    if (log->interrupt)
        log->interrupt(log);
}

static bool matches(const char *pattern, const char *name, bool fold)
{
    return !pattern || fnmatch(pattern, name, fold ? FNM_CASEFOLD : 0) == 0;
}

static const char *tenant_of(struct follower *self, const struct logmsg_record *record)
{
    struct logmsg_bytes tenant = record_home(record).tenant;
    self->text.len = 0;
    if (tenant.at)
        buf_add(&self->text, tenant.at, tenant.len);
    return buf_text(&self->text);
}

static bool check_tenant(struct follower *self, const char *tenant, struct error *err)
{
    if (!*tenant)
        return true;
    if (!self->tenant)
        self->tenant = mem_strdup(tenant);
    if (strcmp(self->tenant, tenant) == 0)
        return true;
    error_format(err, ERROR_CONFIG, "the changes of tenants %.100s and %.100s would be mixed",
                 self->tenant, tenant);
    return error_hint(err, "read one tenant at a time, as in logproxy://host/TENANT.*.*");
}

/* A LogProxy may send more than it was asked for. */
static bool select_record(struct follower *self, const struct logmsg_record *record, bool *selected,
                          struct error *err)
{
    const struct record_log *log = self->log;
    const struct selection *selection = self->request->selection;
    struct record_home home = record_home(record);
    const char *db = home.db ? home.db : "", *table = record->table.at ? record->table.at : "";
    const char *tenant = tenant_of(self, record);
    *selected = (!*tenant || matches(log->tenant, tenant, true)) &&
                (record_is_statement(record) || (matches(log->db, db, selection->fold) &&
                                                 matches(log->table, table, selection->fold) &&
                                                 selection_has_table(selection, db, table)));
    return !*selected || (!home.db && !record_is_row(record)) || check_tenant(self, tenant, err);
}

static uint64_t hash_strings(struct logmsg_strings strings, uint64_t seed)
{
    size_t positions = 4 * (size_t)strings.count;
    size_t len = positions ? positions + 4 + logmsg_load32(strings.at + positions) : 0;
    return XXH3_64bits_withSeed(strings.at, len, seed);
}

static bool hold(struct follower *self, const struct logmsg_record *record, struct error *err)
{
    uint64_t hash = XXH3_64bits_withSeed(record->db.at, record->db.len, self->unit.content);
    hash = XXH3_64bits_withSeed(record->table.at, record->table.len, hash + record->head.type);
    self->unit.content = hash_strings(record->new_values, hash_strings(record->old_values, hash));
    bool selected;
    if (!select_record(self, record, &selected, err))
        return false;
    self->unit.has_changes |= selected;
    self->has_statements |= selected && record_is_statement(record);
    return !selected || spill_add(&self->records, record->bytes, record->size, "", 0, err);
}

/* The second filter value names a transaction in its BEGIN, and DDL in its own record. */
static const char *id_of(const struct logmsg_record *record)
{
    struct logmsg_bytes id = logmsg_string_at(record->filter, 1);
    return id.len && !record_is_row(record) && charset_is_valid_utf8(id.at, id.len) ? id.at : NULL;
}

static void begin_unit(struct follower *self, const struct logmsg_record *record, enum stage stage)
{
    const char *id = id_of(record);
    self->id.len = 0;
    buf_str(&self->id, id ? id : "");
    self->unit = (struct unit){id ? buf_text(&self->id) : NULL, record_commit_us(record)};
    self->is_heartbeat = record->head.type == LOGMSG_HEARTBEAT;
    /* Other kinds of source have a file and an offset there. */
    if (record->head.source_type == LOGMSG_SOURCE_OCEANBASE)
        self->unit.safe_us = record_time_us(record->head.checkpoint1, record->head.checkpoint2);
    else if (self->is_heartbeat)
        self->unit.safe_us = self->unit.time_us;
    self->stage = stage;
    self->has_statements = false;
    self->sent_bytes = 0;
    spill_clear(&self->records);
}

static bool take_begin(struct follower *self, const struct logmsg_record *record, struct error *err)
{
    const char *id = id_of(record), *open = self->unit.id;
    if (self->stage == STAGE_OPEN && self->unit.has_changes &&
        !(id && open && strcmp(id, open) == 0))
        return error_set(err, self->log->is_live ? ERROR_TRANSIENT : ERROR_CORRUPT,
                         "transaction %.200s breaks off before its COMMIT", open ? open : "");
    begin_unit(self, record, STAGE_OPEN);
    return true;
}

static bool take(struct follower *self, const struct logmsg_record *record, struct error *err)
{
    uint8_t type = record->head.type;
    if (type == LOGMSG_BEGIN)
        return take_begin(self, record, err);
    if (self->stage == STAGE_BETWEEN)
        begin_unit(self, record, STAGE_COMPLETE);
    if (type == LOGMSG_COMMIT || type == LOGMSG_ROLLBACK)
        self->stage = STAGE_COMPLETE;
    if (type == LOGMSG_ROLLBACK)
        self->unit.has_changes = false;
    if (record_is_row(record) || record_is_statement(record))
        return hold(self, record, err);
    /* The changes of an index only repeat those of its table. */
    return logmsg_type_name(type) || !(record->old_values.count + record->new_values.count) ||
           error_set(err, ERROR_UNSUPPORTED, "a record has values, and the unknown type %u", type);
}

static const char *keep_pos(struct follower *self, bool after, struct batch *out)
{
    self->text.len = 0;
    self->log->put_pos(self->log, &self->unit, after, &self->text);
    return arena_strdup(&out->arena, buf_text(&self->text));
}

static const struct txn *keep_txn(struct follower *self, struct batch *out)
{
    struct txn txn = {.pos = keep_pos(self, false, out),
                      .pos_after = keep_pos(self, true, out),
                      .time_us = self->unit.time_us};
    txn.id = self->unit.id ? arena_strdup(&out->arena, self->unit.id) : txn.pos;
    return arena_copy(&out->arena, &txn, sizeof txn);
}

static bool next_held(struct follower *self, struct logmsg_record *record, struct error *err)
{
    const uint8_t *bytes = spill_read(&self->records, self->sent_bytes, LOGMSG_ENVELOPE_LEN, err);
    size_t size = bytes ? (size_t)logmsg_size(bytes) : 0;
    bytes = bytes ? spill_read(&self->records, self->sent_bytes, size, err) : NULL;
    self->sent_bytes += size;
    return bytes && record_parse(bytes, size, record, err);
}

/* A statement whose record has the tenant alone may still name a database in its text. */
static bool decode(struct follower *self, const struct logmsg_record *record, const struct txn *txn,
                   struct batch *out, struct error *err)
{
    if (!record_decode(&self->decoder, record, txn, out, err))
        return false;
    return !record_is_statement(record) ||
           !out->statements[out->statement_count - 1]->mention_count ||
           check_tenant(self, tenant_of(self, record), err);
}

static void end_unit(struct follower *self, bool delivered)
{
    self->log->pass(self->log, &self->unit, delivered);
    self->stage = STAGE_BETWEEN;
}

/* Hands on as much as fits. If that fails, the batch keeps the transactions before it. */
static bool send_unit(struct follower *self, struct batch *out, struct error *err)
{
    size_t changes = out->change_count, edits = out->edit_count;
    size_t limit = changes ? SIZE_MAX : BATCH_BYTES; /* A large one begins a batch. */
    const struct txn *txn = keep_txn(self, out);
    if (self->stage == STAGE_COMPLETE)
        batch_add(out, CHANGE_BEGIN, txn);
    while (self->sent_bytes < spill_size(&self->records)) {
        struct logmsg_record record;
        if (batch_bytes(out) >= limit) {
            self->stage = STAGE_SENDING;
            return true;
        }
        if (!next_held(self, &record, err) || !decode(self, &record, txn, out, err)) {
            out->change_count = changes;
            out->edit_count = edits;
            return error_wrap(err, "%s", txn->pos);
        }
    }
    if (change_is_row(&out->changes[out->change_count - 1]))
        out->changes[out->change_count - 1].flags |= CHANGE_STATEMENT_END;
    batch_add(out, CHANGE_COMMIT, txn);
    end_unit(self, true);
    return true;
}

static bool follow_ddl(struct follower *self, struct error *err)
{
    struct batch *scrap = batch_new();
    struct txn txn = {.time_us = self->unit.time_us};
    bool ok = true;
    while (ok && self->sent_bytes < spill_size(&self->records)) {
        struct logmsg_record record;
        ok = next_held(self, &record, err) &&
             (!record_is_statement(&record) || decode(self, &record, &txn, scrap, err));
    }
    batch_unref(scrap);
    return ok;
}

/*
 * On a connection a place is no name, since a repeat may come at another. Each connection brings
 * all the transactions of a time or none, so those that are alike can be told apart by counting.
 */
static void name_by_content(struct follower *self)
{
    struct unit *unit = &self->unit;
    uint64_t first = XXH3_64bits_withSeed(&unit->time_us, sizeof unit->time_us, unit->content);
    uint64_t twins = 0;
    while (recent_has(&self->unnamed, first + twins))
        twins++;
    recent_add(&self->unnamed, first + twins, unit->time_us, unit->safe_us);
    if (twins)
        log_warn_once("transactions without an id have the same time and changes; each is taken "
                      "for a new one");
    buf_printf(&self->id, "%" PRId64 "-%016" PRIx64, unit->time_us, unit->content + twins);
    unit->id = buf_text(&self->id);
}

/* Reads until a unit is complete, or nothing more is ready. */
static bool gather(struct follower *self, size_t *steps, struct batch *out, struct error *err)
{
    struct record_log *log = self->log;
    for (; self->stage < STAGE_COMPLETE && *steps < MOST_STEPS; ++*steps) {
        struct logmsg_record record;
        enum arrival arrival;
        if (!log->next(log, !*steps, &record, &arrival, err))
            return false;
        out->last = arrival == ARRIVAL_END;
        if (out->last && self->stage == STAGE_OPEN && self->unit.has_changes)
            log_warn("the records end inside transaction %.200s, which is left out",
                     self->unit.id ? self->unit.id : "");
        if (arrival != ARRIVAL_RECORD)
            break;
        if (!take(self, &record, err)) {
            log->locate(log, err);
            return false;
        }
    }
    if (self->stage == STAGE_COMPLETE && log->is_live && self->unit.has_changes && !self->unit.id)
        name_by_content(self);
    return true;
}

/* With `only_past`, it stops at the first unit that is not before the start. */
static bool fill(struct follower *self, bool only_past, struct batch *out, struct error *err)
{
    struct record_log *log = self->log;
    if (self->stage == STAGE_SENDING)
        return send_unit(self, out, err);
    for (size_t steps = 0; batch_bytes(out) < BATCH_BYTES; steps *= !only_past) {
        enum verdict verdict;
        out->last = log->has_ended(log);
        if (!out->last && !gather(self, &steps, out, err))
            return false;
        if (out->last || self->stage != STAGE_COMPLETE)
            return true;
        if (!log->judge(log, &self->unit, &verdict, err))
            return false;
        out->last = verdict == VERDICT_END;
        if (out->last || (only_past && verdict == VERDICT_DELIVER))
            return true;
        if (verdict == VERDICT_FOLLOW && self->has_statements && !follow_ddl(self, err))
            return false;
        if (verdict != VERDICT_DELIVER || !self->unit.has_changes) {
            end_unit(self, false);
            /* One that other changes came with says nothing of the source being idle. */
            if (verdict == VERDICT_DELIVER && self->is_heartbeat && !out->change_count) {
                batch_add(out, CHANGE_HEARTBEAT, keep_txn(self, out));
                return true;
            }
            continue;
        }
        bool alone = self->has_statements || spill_size(&self->records) > BATCH_BYTES;
        if (alone && out->change_count)
            return true;
        if (!send_unit(self, out, err))
            return false;
        if (alone || self->stage == STAGE_SENDING)
            return true;
    }
    return true;
}

/* Files are read from their start, so that their DDL is followed up to the first wanted change. */
static bool announce(struct follower *self, struct batch *out, struct error *err)
{
    self->announced = true;
    if (self->request->checkpoint)
        return true;
    if (!self->log->is_live && self->request->from && !fill(self, true, out, err))
        return false;
    batch_add_catalog(out, &self->decoder.catalog);
    return true;
}

bool follower_read(void *handle, struct batch *out, struct error *err)
{
    struct follower *self = handle;
    if (self->deferred.kind) {
        *err = self->deferred;
        return false;
    }
    if (!(self->announced ? fill(self, false, out, err) : announce(self, out, err))) {
        if (!out->change_count)
            return false;
        self->deferred = *err;
    }
    if (self->stage != STAGE_SENDING) {
        self->text.len = 0;
        self->log->put_checkpoint(self->log, &self->text);
        out->checkpoint = arena_strdup(&out->arena, buf_text(&self->text));
    }
    return true;
}
