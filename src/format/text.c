/*
 * For people: a line for each change, with long values cut short.
 *
 *     2026-01-31 08:00:00 binlog.000026:197 update shop.orders id=7 fee=12.50->13.75
 */
#include "base/log.h"
#include "format/encoder.h"
#include "model/datetime.h"
#include "model/json.h"
#include "model/value.h"

enum {
    VALUE_BYTES = 200
};

struct text_encoder {
    struct encoder base;
    bool colour;
};

static void put_styled(const struct text_encoder *self, struct buf *out, const char *style,
                       const char *text)
{
    if (self->colour)
        buf_printf(out, "\033[%sm", style);
    log_put_printable(out, text, strlen(text));
    if (self->colour)
        buf_str(out, "\033[0m");
}

static void put_edits(struct buf *out, const struct cell *cell)
{
    static const char *const ops[] = {"replace", "insert", "remove"};
    struct json_edit edit;
    buf_char(out, '(');
    size_t start = out->len;
    for (struct cursor edits = json_edits(cell); json_edit_next(&edits, &edit);) {
        if (edit.op == JSON_RETYPE)
            continue;
        buf_printf(out, "%s%s ", out->len > start ? ", " : "", ops[edit.op]);
        log_put_printable(out, edit.path, edit.path_len);
        buf_str(out, edit.value_len ? " " : "");
        log_put_printable(out, edit.value, size_min(edit.value_len, VALUE_BYTES));
    }
    buf_char(out, ')');
}

/* An update shows its key, and the columns that changed. */
static void put_row(const struct text_encoder *self, const struct change *change, struct buf *out)
{
    const struct table *table = change->table;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct type *type = &table->columns[i].type;
        const struct cell *old =
            change->before && change->before[i].state != CELL_ABSENT ? &change->before[i] : NULL;
        const struct cell *now =
            change->after && change->after[i].state != CELL_ABSENT ? &change->after[i] : NULL;
        if (old && now && value_equal(type, old, now))
            now = NULL;
        bool is_in_key = !table->identity || index_has_column(table->identity, i);
        if (!now && (!old || (change->after && !is_in_key)))
            continue;
        buf_char(out, ' ');
        put_styled(self, out, "2", table->columns[i].name);
        buf_char(out, '=');
        if (old)
            value_describe(out, type, old, VALUE_BYTES);
        if (now && change->before)
            put_styled(self, out, "33", "->");
        if (now && now->state == CELL_PARTIAL)
            put_edits(out, now);
        else if (now)
            value_describe(out, type, now, VALUE_BYTES);
    }
}

static bool text_encode(struct encoder *encoder, const struct change *change, struct buf *out,
                        struct error *err)
{
    (void)err;
    static const char *const styles[] = {"1;32", "1;33", "1;31", "1;32", "2", "2", "1;35", "2"};
    const struct text_encoder *self = (const struct text_encoder *)encoder;
    char time[DATETIME_MAX_LEN];
    *datetime_put(time, datetime_from_us(change->txn->time_us), ' ', 0) = '\0';
    put_styled(self, out, "2", time);
    buf_char(out, ' ');
    put_styled(self, out, "2",
               change->kind == CHANGE_COMMIT ? change->txn->pos_after : change->txn->pos);
    buf_char(out, ' ');
    put_styled(self, out, styles[change->kind], encoder_op_name(change));
    buf_char(out, ' ');
    if (change_is_row(change)) {
        put_styled(self, out, "1", change->table->db);
        buf_char(out, '.');
        put_styled(self, out, "1", change->table->name);
        put_row(self, change, out);
    } else if (change->kind == CHANGE_STATEMENT) {
        const struct statement *statement = change->statement;
        if (statement->context.db) {
            put_styled(self, out, "1", statement->context.db);
            buf_str(out, ": ");
        }
        log_put_printable(out, statement->sql, statement->sql_len);
    } else {
        put_styled(self, out, "0", change->txn->id);
    }
    buf_char(out, '\n');
    return true;
}

static void text_close(struct encoder *encoder)
{
    free(encoder);
}

struct encoder *encoder_open_text(const struct encoder_options *options)
{
    struct text_encoder *self = mem_alloc(1, sizeof *self);
    *self = (struct text_encoder){{.encode = text_encode, .close = text_close}, options->colour};
    return &self->base;
}
