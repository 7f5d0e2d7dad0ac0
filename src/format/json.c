/*
 * One object a line:
 *
 *     {"op":…,"db":…,"table":…,"key":[…],"before":{…},"after":{…},"diff":{…},"ts":…,"txn":…,"pos":…}
 */
#include "model/json.h"
#include "format/encoder.h"
#include "format/json_value.h"
#include "model/datetime.h"

enum {
    MOST_PLANS = 50000,
    NAME_COPY_BYTES = 32, /* Copying a fixed size is quicker than copying the exact one. */
    LARGE_VALUE_BYTES = 1 << 20,
};

/* The text that is the same for every row of a table. */
struct plan {
    struct buf text; /* The members from "db" to "key", then `"name":` for each column. */
    size_t starts[]; /* Where each name begins, and where the last ends. */
};

struct json_encoder {
    struct encoder base;
    bool bigint_strings;
    struct map plans; /* By the table's serial. */
    const struct table *table;
    const struct plan *plan;
    const struct txn *txn;
    struct buf tail; /* The members from "ts" on, for `txn`. */
};

const char *encoder_op_name(const struct change *change)
{
    static const char *const names[] = {"insert", "update", "delete", "read",
                                        "begin",  "commit", "ddl",    "heartbeat"};
    bool is_dml = change->kind == CHANGE_STATEMENT && change->statement->kind == STATEMENT_DML;
    return is_dml ? "statement" : names[change->kind];
}

static struct plan *plan_new(const struct table *table)
{
    struct plan *plan = mem_alloc(1, sizeof *plan + (table->column_count + 1) * sizeof(size_t));
    struct buf *text = &plan->text;
    buf_str(text, ",\"db\":");
    json_value_text(text, table->db);
    buf_str(text, ",\"table\":");
    json_value_text(text, table->name);
    buf_str(text, ",\"key\":[");
    for (size_t i = 0; table->identity && i < table->identity->part_count; i++) {
        buf_str(text, i ? "," : "");
        json_value_text(text, table->columns[table->identity->parts[i].column].name);
    }
    buf_char(text, ']');
    for (size_t i = 0; i < table->column_count; i++) {
        plan->starts[i] = text->len;
        json_value_text(text, table->columns[i].name);
        buf_char(text, ':');
    }
    plan->starts[table->column_count] = text->len;
    memset(buf_reserve(text, NAME_COPY_BYTES), 0, NAME_COPY_BYTES);
    return plan;
}

static void drop_plans(struct json_encoder *self)
{
    for (size_t i = 0; i < self->plans.count; i++) {
        struct plan *plan = self->plans.entries[i].value;
        buf_free(&plan->text);
        free(plan);
    }
    map_clear(&self->plans);
}

static void put_image(const struct json_encoder *self, const struct cell *cells, struct buf *out)
{
    const struct table *table = self->table;
    const struct plan *plan = self->plan;
    buf_char(out, '{');
    for (size_t i = 0; i < table->column_count; i++) {
        const struct cell *cell = &cells[i];
        if (cell->state > CELL_NULL)
            continue;
        bool large = cell->len > LARGE_VALUE_BYTES;
        size_t name_len = plan->starts[i + 1] - plan->starts[i];
        char *at = buf_reserve(out, name_len + (large ? NAME_COPY_BYTES : json_value_room(cell)));
        if (name_len <= NAME_COPY_BYTES)
            memcpy(at, plan->text.data + plan->starts[i], NAME_COPY_BYTES);
        else
            memcpy(at, plan->text.data + plan->starts[i], name_len);
        at += name_len;
        char *end =
            large ? NULL
                  : json_value_put_simple(at, &table->columns[i].type, cell, self->bigint_strings);
        if (end) {
            *end = ',';
            buf_end(out, end + 1);
        } else {
            buf_end(out, at);
            json_value_put(out, table, i, cell, self->bigint_strings);
            buf_char(out, ',');
        }
    }
    out->len -= out->data[out->len - 1] == ',';
    buf_char(out, '}');
}

static void put_diffs(const struct table *table, const struct cell *cells, struct buf *out)
{
    static const char *const ops[] = {"replace", "insert", "remove"};
    size_t columns = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        size_t count = 0;
        struct json_edit edit;
        for (struct cursor edits = json_edits(&cells[i]); json_edit_next(&edits, &edit);) {
            if (edit.op == JSON_RETYPE)
                continue;
            if (!count++) {
                buf_str(out, columns++ ? "," : ",\"diff\":{");
                json_value_text(out, table->columns[i].name);
            }
            buf_printf(out, "%s{\"op\":\"%s\",\"path\":", count == 1 ? ":[" : ",", ops[edit.op]);
            json_value_string(out, edit.path, edit.path_len);
            if (edit.op != JSON_REMOVE) {
                buf_str(out, ",\"value\":");
                json_value_string(out, edit.value, edit.value_len);
            }
            buf_char(out, '}');
        }
        if (count)
            buf_char(out, ']');
    }
    if (columns)
        buf_char(out, '}');
}

static void put_row(struct json_encoder *self, const struct change *change, struct buf *out)
{
    if (change->table != self->table) {
        self->table = change->table;
        void **slot = map_slot(&self->plans, &self->table->serial, sizeof self->table->serial);
        if (!*slot)
            *slot = plan_new(self->table);
        self->plan = *slot;
    }
    buf_add(out, self->plan->text.data, self->plan->starts[0]);
    if (change->before) {
        buf_str(out, ",\"before\":");
        put_image(self, change->before, out);
    }
    if (change->after) {
        buf_str(out, ",\"after\":");
        put_image(self, change->after, out);
    }
    if (change->before && change->after)
        put_diffs(self->table, change->after, out);
}

static void put_statement(const struct statement *statement, struct buf *out)
{
    const struct mention *first = statement->mention_count ? statement->mentions : NULL;
    bool named = first && (first->role == MENTION_SUBJECT || first->role == MENTION_DATABASE);
    /* A name in the text is relative to the default database, so that is the one to give. */
    const char *db = statement->context.db ? statement->context.db : named ? first->db : NULL;
    if (db) {
        buf_str(out, ",\"db\":");
        json_value_text(out, db);
    }
    if (named && first->name && db && strcmp(first->db, db) == 0) {
        buf_str(out, ",\"table\":");
        json_value_text(out, first->name);
    }
    buf_str(out, ",\"sql\":");
    json_value_string(out, statement->sql, statement->sql_len);
}

static void put_tail(const struct txn *txn, const char *pos, struct buf *out)
{
    buf_str(out, ",\"ts\":\"");
    buf_end(out, datetime_put_rfc3339(buf_reserve(out, DATETIME_MAX_LEN), txn->time_us, 6));
    buf_str(out, "\",\"txn\":");
    json_value_text(out, txn->id);
    buf_str(out, ",\"pos\":");
    json_value_text(out, pos);
    buf_str(out, "}\n");
}

static bool json_encode(struct encoder *encoder, const struct change *change, struct buf *out,
                        struct error *err)
{
    (void)err;
    struct json_encoder *self = (struct json_encoder *)encoder;
    buf_str(out, "{\"op\":\"");
    buf_str(out, encoder_op_name(change));
    buf_char(out, '"');
    if (change_is_row(change))
        put_row(self, change, out);
    else if (change->kind == CHANGE_STATEMENT)
        put_statement(change->statement, out);

    if (change->kind == CHANGE_COMMIT) {
        put_tail(change->txn, change->txn->pos_after, out);
        return true;
    }
    if (change->txn != self->txn) {
        self->txn = change->txn;
        self->tail.len = 0;
        put_tail(self->txn, self->txn->pos, &self->tail);
    }
    buf_add(out, self->tail.data, self->tail.len);
    return true;
}

static void json_reset(struct encoder *encoder)
{
    struct json_encoder *self = (struct json_encoder *)encoder;
    self->table = NULL;
    self->txn = NULL;
    if (self->plans.count > MOST_PLANS)
        drop_plans(self);
}

static void json_close(struct encoder *encoder)
{
    struct json_encoder *self = (struct json_encoder *)encoder;
    drop_plans(self);
    map_free(&self->plans);
    buf_free(&self->tail);
    free(self);
}

struct encoder *encoder_open_json(const struct encoder_options *options)
{
    struct json_encoder *self = mem_alloc(1, sizeof *self);
    self->base = (struct encoder){json_encode, json_reset, json_close};
    self->bigint_strings = options->bigint_strings;
    return &self->base;
}
