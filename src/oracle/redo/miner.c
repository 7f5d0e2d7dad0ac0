#include "oracle/redo/miner.h"

#include "base/log.h"

#include <inttypes.h>

#define XID_FORMAT "%" PRIu32 ".%" PRIu32 ".%" PRIu32
#define XID_PARTS(xid) (xid).segment, (xid).slot, (xid).sequence

static void check_until(struct miner *miner)
{
    miner->has_ended |= miner->has_until && !miner->until.since_s &&
                        position_contains(&miner->position, &miner->until);
}

void miner_start(struct miner *miner)
{
    miner->fold = (struct fold){&miner->tables, &miner->setting};
    miner->mined = miner->position.restart;
    redo_tables_changed(&miner->tables);
    redo_tables_announce(&miner->tables, NULL);
    check_until(miner);
}

void miner_free(struct miner *miner)
{
    free(miner->delivery.sought);
    map_free(&miner->delivery.arrivals);
    buf_free(&miner->delivery.key);
    fold_free(&miner->fold);
    buffer_free(&miner->buffer);
    redo_tables_free(&miner->tables);
}

void miner_reset(struct miner *miner)
{
    buffer_free(&miner->buffer);
    miner->cursor = (struct redo_cursor){0};
    miner->mined = miner->position.restart;
    miner->missed_start = false;
}

void miner_note_restart(const struct miner *miner, const struct transaction *ended,
                        struct position *position)
{
    const struct transaction *oldest = miner->buffer.oldest;
    oldest = oldest && oldest == ended ? oldest->newer : oldest;
    position->restart =
        oldest && oldest->first_scn < miner->mined ? oldest->first_scn : miner->mined;
}

void miner_pass_commit(struct miner *miner, struct transaction *txn)
{
    if (txn)
        buffer_end(&miner->buffer, txn);
    miner_note_restart(miner, NULL, &miner->position);
    check_until(miner);
}

static bool is_past_until(const struct miner *miner, const struct thread_mark *commit,
                          int64_t time_s)
{
    const struct position *until = &miner->until;
    if (!miner->has_until)
        return false;
    return until->since_s ? time_s > until->since_s
                          : commit->scn > until->through && !marks_cover(&until->commits, commit);
}

/* Whether all of a transaction that is to be delivered has been seen. */
static bool check_whole(struct miner *miner, const struct redo_row *row, struct transaction **txn,
                        struct error *err)
{
    const struct transaction *own = *txn;
    bool has_rows = own && own->record_count;
    if (own && (own->is_continued || own->is_abandoned))
        return error_set(err, ERROR_CORRUPT,
                         "SCN %" PRIu64 ": transaction " XID_FORMAT " commits %s", row->scn,
                         XID_PARTS(row->xid),
                         own->is_continued ? "in the middle of a statement"
                                           : "after the server had said that it was gone");
    if (!miner->position.unproven || !miner->distrusts_start || (own && own->has_start) ||
        !row->thread)
        return true;
    if (!has_rows) {
        log_warn_once("a transaction began before the first log that was read; what it did to the "
                      "selected tables by then, if anything, is missing");
        return true;
    }
    error_format(err, ERROR_PURGED,
                 "transaction " XID_FORMAT ", which commits at SCN %" PRIu64
                 ", began before the oldest log that the source has",
                 XID_PARTS(row->xid), row->scn);
    miner->missed_start = !miner->skips_unfinished;
    if (miner->missed_start)
        return error_hint(err,
                          "restore the earlier logs, or start after it with --from scn:%" PRIu64,
                          row->scn + 1);
    log_warn("%s, and is left out", err->message);
    buffer_empty(&miner->buffer, *txn);
    return true;
}

static bool take_commit(struct miner *miner, const struct redo_row *row, struct error *err)
{
    struct position *position = &miner->position;
    struct transaction *txn = buffer_find(&miner->buffer, &row->xid);
    /* The commit of an empty transaction may name no thread, so its address means nothing. */
    struct thread_mark commit = {row->thread || !txn ? row->thread : txn->thread, row->address,
                                 row->scn};
    const struct field *clock = &row->fields[FIELD_TIMESTAMP];
    uint32_t clock_s = 0;
    oracle_read_clock(clock->bytes, clock->len, &clock_s);
    int64_t time_s = (int64_t)clock_s - miner->zone_minutes * 60;
    bool is_wanted = !position_has_passed(position, &commit) && time_s >= position->since_s;
    if (is_wanted && is_past_until(miner, &commit, time_s)) {
        position->through = size_max(position->through, miner->until.through);
        miner->has_ended = true;
        return true;
    }
    if (is_wanted && position->since_s) {
        position->since_s = 0;
        position->floor = position->through = row->scn - 1;
    }
    if (is_wanted && !check_whole(miner, row, &txn, err))
        return false;
    if (!is_wanted || !txn || !txn->record_count) {
        bool defines = txn && txn->has_ddl && !position_has_passed(&miner->defined, &commit);
        bool ok = (!defines || miner_run_ddl(miner, txn, &commit, NULL, err)) &&
                  (!commit.thread || marks_raise(&position->commits, &commit, err));
        miner_pass_commit(miner, txn);
        return ok;
    }
    struct delivery *delivery = &miner->delivery;
    delivery->txn = txn;
    delivery->commit = commit;
    delivery->clock_s = clock_s;
    delivery->has_started = delivery->has_begun = false;
    delivery->named = NULL;
    return true;
}

static bool is_wanted_ddl(const struct miner *miner, const struct redo_row *row,
                          const struct redo_subject *subject)
{
    static const char internal[] = "INTERNAL DDL";
    const struct field *info = &row->fields[FIELD_INFO];
    return subject->owner_len && oracle_selects_owner(miner->tables.selection, subject->owner) &&
           !(info->len >= strlen(internal) && memcmp(info->bytes, internal, strlen(internal)) == 0);
}

static bool take_statement(struct miner *miner, const struct redo_row *row, struct error *err)
{
    struct buffer *buffer = &miner->buffer;
    struct transaction *txn = buffer_find(buffer, &row->xid);
    struct field text = row->fields[FIELD_SQL];
    if (txn && txn->is_continued)
        return buffer_add(buffer, txn, NULL, text, row->continues, err);
    if (row->code == REDO_INTERNAL || row->code == REDO_SELECT_FOR_UPDATE)
        return true;
    const struct redo_subject *subject = redo_tables_subject(&miner->tables, row);
    /* Other operations on what has no name are Oracle's own, on indexes and the like. */
    bool is_row = row->code <= REDO_UPDATE;
    if (row->code == REDO_DDL ? !is_wanted_ddl(miner, row, subject)
                              : (!is_row && !subject->name_len) ||
                                    !redo_tables_want(&miner->tables, subject, row->object,
                                                      &miner->position.missed_until))
        return true;
    if (!txn && row->is_undo)
        return true;
    txn = txn ? txn : buffer_begin(buffer, row);
    if (!txn->is_linked && !miner->position.unproven)
        txn->first_scn = row->scn;
    txn->has_undo |= row->is_undo;
    txn->has_ddl |= row->code == REDO_DDL;
    struct record record = {row->scn,
                            row->object,
                            .subject = subject->number,
                            .code = (uint16_t)size_min(row->code, UINT16_MAX),
                            .status = (uint16_t)row->status,
                            .is_undo = row->is_undo};
    const struct field *clock = &row->fields[FIELD_TIMESTAMP], *row_id = &row->fields[FIELD_ROW_ID];
    oracle_read_clock(clock->bytes, clock->len, &record.clock_s);
    /* Some releases put the object's number at the start of a ROWID that is not known yet. */
    if (row_id->len == REDO_ROWID_LEN && memcmp(row_id->bytes + 6, "AAAAAAAAAAAA", 12) != 0)
        memcpy(record.row_id, row_id->bytes, REDO_ROWID_LEN);
    return buffer_add(buffer, txn, &record, text, row->continues, err);
}

static bool refuse_damage(const struct redo_row *row, struct error *err)
{
    bool is_gap = row->code == REDO_MISSING_SCN;
    error_format(err, is_gap ? ERROR_PURGED : ERROR_CORRUPT,
                 "LogMiner reports %s at SCN %" PRIu64 " (thread %" PRIu32 ", sequence %" PRIu32
                 ")",
                 is_gap ? "a gap in the redo" : "corrupt redo", row->scn, row->thread,
                 row->address.sequence);
    err->code = is_gap ? 0 : REDO_STATUS_CORRUPT; /* As Oracle's own error. */
    return error_hint(err, "restore that log from a backup, or have migrate copy the tables again "
                           "with --recopy '*'");
}

bool miner_take(struct miner *miner, const struct redo_row *row, struct error *err)
{
    bool is_new;
    if (!redo_cursor_take(&miner->cursor, row, &is_new, err))
        return false;
    if (!is_new)
        return true;
    if (row->code == REDO_MISSING_SCN || row->status == REDO_STATUS_CORRUPT)
        return refuse_damage(row, err);
    if (row->code == REDO_COMMIT)
        return take_commit(miner, row, err);
    if (row->code != REDO_START && row->code != REDO_ROLLBACK && row->code != REDO_MARKER)
        return take_statement(miner, row, err);
    struct transaction *txn = buffer_find(&miner->buffer, &row->xid);
    if (row->code == REDO_START)
        (txn ? txn : buffer_begin(&miner->buffer, row))->has_start = true;
    else if (txn && (row->code == REDO_ROLLBACK || !txn->record_count))
        buffer_end(&miner->buffer, txn);
    return true;
}

bool miner_end_pass(struct miner *miner, uint64_t end_scn, struct error *err)
{
    struct position *position = &miner->position;
    redo_cursor_end_pass(&miner->cursor, end_scn);
    for (struct transaction *txn = miner->buffer.oldest, *next; txn; txn = next) {
        next = txn->newer;
        if (!txn->gone_scn || txn->gone_scn >= end_scn)
            continue;
        log_warn("transaction " XID_FORMAT " has ended with no COMMIT or ROLLBACK in the redo, and "
                 "is taken to have been rolled back",
                 XID_PARTS(txn->xid));
        buffer_empty(&miner->buffer, txn);
        txn->is_abandoned = true;
    }
    miner->mined = size_max(miner->mined, end_scn);
    position->through = size_max(position->through, end_scn);
    if (end_scn > position->missed_until)
        position->missed_until = 0;
    /* The marks now have every commit that a later pass could give again. */
    if (end_scn > position->floor && !(position->unproven && miner->distrusts_start)) {
        position->floor = 0;
        position->unproven = false;
    }
    miner_pass_commit(miner, NULL);
    return buffer_settle(&miner->buffer, err);
}
