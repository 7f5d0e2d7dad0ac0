/*
 * The statements are made in the order of the log and kept in a spill, which is then read from its
 * end. So each piece of it, and each step within a piece, is followed by its own length:
 *
 *     piece  steps len:8
 *     step   text len:8 kind:1
 */
#include "engine/script/undo.h"

#include "base/clock.h"
#include "base/log.h"
#include "engine/script/cascades.h"
#include "engine/script/script.h"
#include "engine/tail.h"
#include "store/spill.h"

#define PIECE_BYTES (256 * KIB)

enum {
    LEN_BYTES = 8
};

enum step_kind {
    STEP_ROW,
    STEP_CASCADING_ROW,
    STEP_LABEL, /* Comes after its transaction's rows, and so is written before them. */
};

struct undo {
    struct encoder base;
    struct script script;
    struct spill spill;
    struct buf piece;
    struct cascades cascades;
    bool has_rows; /* The transaction in hand has. */
    uint64_t rows, transactions;
};

static bool end_piece(struct undo *self, struct error *err)
{
    struct buf *piece = &self->piece;
    buf_le(piece, piece->len, LEN_BYTES);
    size_t len = piece->len;
    piece->len = 0;
    return spill_add(&self->spill, NULL, 0, piece->data, len, err);
}

static bool end_step(struct undo *self, size_t start, enum step_kind kind, struct error *err)
{
    buf_le(&self->piece, self->piece.len - start, LEN_BYTES);
    buf_char(&self->piece, (char)kind);
    return self->piece.len < PIECE_BYTES || end_piece(self, err);
}

/*
 * Only an update runs with foreign keys on, so that a changed key cascades back. A delete must not
 * take with it rows that the range never touched.
 */
static bool add_row(struct undo *self, const struct change *change, struct error *err)
{
    const struct table *table = change->table;
    if (table->sequence) {
        log_warn_once("the sequence %s.%s is not set back", table->db, table->name);
        return true;
    }
    if (change->flags & CHANGE_PARTIAL) {
        error_format(err, ERROR_UNSUPPORTED,
                     "%s: a change to %s.%s cannot be undone: the log holds only part of its row",
                     change->txn->pos, table->db, table->name);
        return error_hint(err, "only changes logged with binlog_row_image=FULL can be; --exclude "
                               "the table, or choose another range");
    }
    struct change reverse = *change;
    reverse.before = change->after;
    reverse.after = change->before;
    reverse.kind = !reverse.before ? CHANGE_INSERT : reverse.after ? CHANGE_UPDATE : CHANGE_DELETE;
    bool cascading = reverse.kind == CHANGE_UPDATE && !(change->flags & CHANGE_NO_CASCADE);
    size_t start = self->piece.len;
    cascades_note(&self->cascades, change);
    self->has_rows = true;
    self->rows++;
    return script_put_row(&self->script, &reverse, &self->piece, err) &&
           end_step(self, start, cascading ? STEP_CASCADING_ROW : STEP_ROW, err);
}

static bool check_statement(const struct change *change, struct error *err)
{
    enum statement_kind kind = change->statement->kind;
    if (kind == STATEMENT_ACCOUNT)
        log_warn_once("changes to accounts are not undone");
    if (kind == STATEMENT_ACCOUNT || kind == STATEMENT_OTHER)
        return true;
    script_refuse(change,
                  kind == STATEMENT_DML ? "a change logged as text cannot be undone"
                                        : "DDL cannot be undone",
                  err);
    return error_hint(err, "undo what came after it with --from %s, or select other --tables",
                      change->txn->pos_after);
}

static bool collect(struct encoder *encoder, const struct change *change, struct buf *out,
                    struct error *err)
{
    (void)out;
    struct undo *self = (struct undo *)encoder;
    if (change_is_row(change))
        return add_row(self, change, err);
    if (change->kind == CHANGE_STATEMENT)
        return check_statement(change, err);
    if (change->kind != CHANGE_COMMIT || !self->has_rows)
        return true;
    size_t start = self->piece.len;
    self->has_rows = false;
    self->transactions++;
    script_put_label("undo ", change->txn, &self->piece);
    return end_step(self, start, STEP_LABEL, err);
}

static size_t read_len(const uint8_t *bytes)
{
    struct cursor cur = cursor_over(bytes, LEN_BYTES);
    return cursor_le(&cur, LEN_BYTES);
}

static void put_steps(struct script *script, const uint8_t *steps, size_t end, struct buf *out)
{
    while (end) {
        enum step_kind kind = steps[end - 1];
        size_t len = read_len(steps + end - 1 - LEN_BYTES);
        end -= len + LEN_BYTES + 1;
        if (kind == STEP_LABEL)
            script_commit(script, out);
        else
            script_prepare_row(script, kind == STEP_CASCADING_ROW, out);
        buf_add(out, steps + end, len);
    }
}

static bool write_backwards(struct undo *self, const struct outlet_ops *outlet, void *outlet_self,
                            struct error *err)
{
    struct buf *out = &self->piece;
    for (uint64_t end = spill_size(&self->spill); end;) {
        const uint8_t *bytes = spill_read(&self->spill, end - LEN_BYTES, LEN_BYTES, err);
        if (!bytes)
            return false;
        size_t len = read_len(bytes);
        end -= len + LEN_BYTES;
        bytes = spill_read(&self->spill, end, len, err);
        if (!bytes || !stop_check(err))
            return false;
        out->len = 0;
        put_steps(&self->script, bytes, len, out);
        if (!end)
            script_commit(&self->script, out);
        if (!outlet->write(outlet_self, out->data, out->len, err))
            return false;
    }
    return true;
}

bool undo_run(struct spec *spec, const struct outlet_ops *outlet, void *outlet_self,
              struct error *err)
{
    if (!spec->source.driver->dialect)
        return error_set(err, ERROR_USAGE,
                         "a script to undo changes cannot be written for this kind of source");
    struct undo self = {{collect, .needs_markers = true}, {spec->source.driver->dialect}};
    struct tail_output output = {&self.base, &(struct encoder_options){0}, outlet, outlet_self};
    bool ok = tail_run(spec, &output, err) && end_piece(&self, err);
    if (ok) {
        cascades_warn(&self.cascades, spec);
        log_info("the script undoes %llu row changes in %llu transactions",
                 (unsigned long long)self.rows, (unsigned long long)self.transactions);
    }
    ok = ok && write_backwards(&self, outlet, outlet_self, err);
    cascades_free(&self.cascades);
    spill_free(&self.spill);
    buf_free(&self.piece);
    return ok;
}
