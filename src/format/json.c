/*
 * One object a line:
 *
 *     {"op":…,"db":…,"table":…,"key":[…],"before":{…},"after":{…},"diff":{…},"ts":…,"txn":…,"pos":…}
 */
#include "model/json.h"
#include "format/encoder.h"
#include "format/gaps.h"
#include "format/json_value.h"
#include "model/datetime.h"

enum {
    MOST_PLANS = 50000,
    NAME_COPY_BYTES = 32, /* Copying a fixed size is quicker than copying the exact one. */
};

struct member {
    json_value_writer *write;
    const char *name; /* As `,"name":`, with NAME_COPY_BYTES readable from here. */
    size_t name_len;
};

/* What is the same for every row of a table. */
struct plan {
    struct buf heads[CHANGE_READ + 1]; /* For each kind of row, the members from "op" to "key". */
    struct buf names;                  /* Of the columns. */
    struct member members[];
};

struct json_encoder {
    struct encoder base;
    bool bigint_strings;
    struct map plans; /* By the table's serial. */
    const struct table *table;
    struct plan *plan;
    const struct txn *txn;
    struct buf tail; /* The members from "ts" on, for `txn`. */
};

const char *encoder_op_name(const struct change *change)
{
    static const char *const names[] = {"insert", "update", "delete", "read",
                                        "begin",  "commit", "ddl",    "heartbeat"};
    return gaps_is_dml(change) ? "statement" : names[change->kind];
}

static void put_op(const struct change *change, struct buf *out)
{
    buf_str(out, "{\"op\":\"");
    buf_str(out, encoder_op_name(change));
    buf_char(out, '"');
}

static void put_head(const struct change *change, struct buf *out)
{
    const struct table *table = change->table;
    put_op(change, out);
    buf_str(out, ",\"db\":");
    json_value_text(out, table->db);
    buf_str(out, ",\"table\":");
    json_value_text(out, table->name);
    buf_str(out, ",\"key\":[");
    for (size_t i = 0; table->identity && i < table->identity->part_count; i++) {
        buf_str(out, i ? "," : "");
        json_value_text(out, table->columns[table->identity->parts[i].column].name);
    }
    buf_char(out, ']');
}

static struct plan *plan_new(const struct table *table, bool bigint_strings)
{
    struct plan *plan = mem_alloc(1, sizeof *plan + table->column_count * sizeof *plan->members);
    for (size_t i = 0; i < table->column_count; i++) {
        size_t start = plan->names.len;
        buf_char(&plan->names, ',');
        json_value_text(&plan->names, table->columns[i].name);
        buf_char(&plan->names, ':');
        plan->members[i] =
            (struct member){json_value_writer_for(&table->columns[i].type, bigint_strings),
                            .name_len = plan->names.len - start};
    }
    memset(buf_reserve(&plan->names, NAME_COPY_BYTES), 0, NAME_COPY_BYTES);
    for (size_t i = 0, at = 0; i < table->column_count; at += plan->members[i++].name_len)
        plan->members[i].name = plan->names.data + at;
    return plan;
}

static void drop_plans(struct json_encoder *self)
{
    for (size_t i = 0; i < self->plans.count; i++) {
        struct plan *plan = self->plans.entries[i].value;
        for (size_t kind = 0; kind < COUNT_OF(plan->heads); kind++)
            buf_free(&plan->heads[kind]);
        buf_free(&plan->names);
        free(plan);
    }
    map_clear(&self->plans);
}

/* Writes members for as long as the room and their writers allow, and gives the next column. */
__attribute__((noinline)) static size_t put_members(const struct json_encoder *self,
                                                    const struct cell *cells, size_t first,
                                                    struct buf *out)
{
    const struct member *member = &self->plan->members[first];
    const struct column *column = &self->table->columns[first];
    const struct cell *cell = &cells[first], *last = &cells[self->table->column_count];
    char *at = out->data + out->len, *limit = out->data + out->capacity;
    for (; cell < last; cell++, member++, column++) {
        size_t name_len = member->name_len;
        if (cell->state > CELL_NULL)
            continue;
        if (name_len + json_value_room(cell) >= (size_t)(limit - at))
            break;
        bool is_null = cell->state == CELL_NULL;
        memcpy(at, member->name, NAME_COPY_BYTES);
        if (__builtin_expect(name_len > NAME_COPY_BYTES, false))
            memcpy(at, member->name, name_len);
        char *end = is_null ? mempcpy(at + name_len, "null", 4)
                            : member->write(at + name_len, cell, &column->type);
        if (!end)
            break;
        at = end;
    }
    buf_end(out, at);
    return (size_t)(cell - cells);
}

static void put_image(const struct json_encoder *self, const struct cell *cells, struct buf *out)
{
    size_t start = out->len;
    for (size_t i = 0; (i = put_members(self, cells, i, out)) < self->table->column_count; i++) {
        buf_add(out, self->plan->members[i].name, self->plan->members[i].name_len);
        json_value_put(out, self->table, i, &cells[i], self->bigint_strings);
    }
    if (out->len == start)
        buf_char(out, '{');
    out->data[start] = '{'; /* In place of the first member's comma. */
    buf_char(out, '}');
}

static void put_diffs(const struct table *table, const struct cell *cells, struct buf *out)
{
    static const char *const ops[] = {"replace", "insert", "remove"};
    size_t columns = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        if (!cells[i].has_edits)
            continue;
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
            *slot = plan_new(self->table, self->bigint_strings);
        self->plan = *slot;
    }
    struct buf *head = &self->plan->heads[change->kind];
    if (!head->len)
        put_head(change, head);
    buf_add(out, head->data, head->len);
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
    if (change_is_row(change))
        put_row(self, change, out);
    else
        put_op(change, out);
    if (change->kind == CHANGE_STATEMENT)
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
