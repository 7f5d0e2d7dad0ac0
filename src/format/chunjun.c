/*
 * A line is a JSON array: scn, schema, table, ts, opTime, type, and then the row's two sides.
 *
 *     [49982969,"S","T",6815665796098953216,"2021-06-29 23:42:29.0","UPDATE",{"id":1},{"id":2}]
 *
 * With pavingData each side is its values, one after another. With splitUpdate an update is two
 * lines with one side each. With names it is an object. With columns it is a row of a SQL job:
 * +I[1, a, 12].
 */
#include "format/chunjun.h"

#include "base/clock.h"
#include "base/log.h"
#include "format/gaps.h"
#include "format/json_value.h"
#include "format/plain.h"
#include "model/datetime.h"
#include "model/value.h"

#include <strings.h>

enum {
    CLOCK_SHIFT = 22,
    WORKER_BITS = 1 << 17 | 1 << 12,
    LAST_IN_A_MILLISECOND = 4095,
};

struct chunjun {
    struct encoder base;
    bool paves, splits, names, skips_ddl, is_iso, upserts;
    char *columns; /* Separated by commas; or NULL. */
    uint64_t clock_ms, count;
};

/* What one line says. */
struct line {
    const struct change *change;
    const char *type, *kind; /* ChunJun's word, and Flink's. */
    bool has_before, has_after;
    uint64_t id;
};

/* It rises even if the clock steps back, or over 4,096 rows come in a millisecond. */
static uint64_t next_id(struct chunjun *self)
{
    uint64_t now_ms = (uint64_t)clock_wall_us() / 1000;
    if (now_ms > self->clock_ms || self->count++ == LAST_IN_A_MILLISECOND) {
        self->clock_ms = size_max(now_ms, self->clock_ms + 1);
        self->count = 0;
    }
    return self->clock_ms << CLOCK_SHIFT | WORKER_BITS | self->count;
}

static void put_label(const struct chunjun *self, struct buf *out, const char *prefix,
                      const char *name)
{
    buf_str(out, out->data[out->len - 1] == '{' || out->data[out->len - 1] == '[' ? "" : ",");
    if (!self->names)
        return;
    char *label = mem_printf("%s%s", prefix, name);
    json_value_text(out, label);
    free(label);
    buf_char(out, ':');
}

static void put_value(const struct chunjun *self, struct buf *out, const struct table *table,
                      size_t column, const struct cell *cell)
{
    const struct type *type = &table->columns[column].type;
    size_t start = out->len;
    if (cell->state > CELL_NULL)
        buf_str(out, "{\"unavailable\":true}");
    else if (cell->state == CELL_VALUE && type->kind == TYPE_DECIMAL)
        value_describe(out, type, cell, SIZE_MAX);
    else
        json_value_put(out, table, column, cell, false);
    if (self->is_iso && cell->state == CELL_VALUE &&
        (type->kind == TYPE_DATETIME || type->form == FORM_LOCAL_TIME))
        out->data[start + strlen("\"YYYY-MM-DD")] = 'T';
}

/* A key has `only` those columns, and takes from `old` what the row lacks. */
static void put_map(const struct chunjun *self, struct buf *out, const struct table *table,
                    const struct cell *row, const struct cell *old, const struct index *only)
{
    buf_char(out, '{');
    for (size_t i = 0, start = out->len; i < table->column_count; i++) {
        const struct cell *cell = gaps_fill(row, old, i);
        if (cell->state == CELL_ABSENT || (only && !index_has_column(only, i)))
            continue;
        buf_str(out, out->len > start ? "," : "");
        json_value_text(out, table->columns[i].name);
        buf_char(out, ':');
        put_value(self, out, table, i, cell);
    }
    buf_char(out, '}');
}

static void put_side(const struct chunjun *self, struct buf *out, const struct table *table,
                     const char *side, const struct cell *row)
{
    if (!self->paves) {
        put_label(self, out, "", *side == 'b' ? "before" : "after");
        if (row)
            put_map(self, out, table, row, NULL, NULL);
        else
            buf_str(out, "null");
        return;
    }
    for (size_t i = 0; i < table->column_count; i++) {
        if (self->names && row && row[i].state == CELL_ABSENT)
            continue;
        put_label(self, out, side, table->columns[i].name);
        put_value(self, out, table, i, row ? &row[i] : &(struct cell){.state = CELL_NULL});
    }
}

static void put_text(const struct chunjun *self, struct buf *out, const char *label,
                     const char *text)
{
    put_label(self, out, "", label);
    if (text)
        json_value_text(out, text);
    else
        buf_str(out, "null");
}

static void put_head(const struct chunjun *self, struct buf *out, const struct line *line,
                     struct subject subject)
{
    const struct change *change = line->change;
    uint64_t commit = change->clock_s ? change->txn->xid : change->log_offset;
    put_label(self, out, "", "scn");
    buf_u64(out, commit - (uint32_t)((uint32_t)commit - change->log_offset));
    put_text(self, out, "schema", subject.db);
    put_text(self, out, "table", subject.table);
    put_label(self, out, "", "ts");
    buf_u64(out, line->id);
    int64_t time_us = change->clock_s ? (int64_t)change->clock_s * US_PER_SECOND
                      : change->txn   ? change->txn->time_us
                                      : clock_wall_us();
    /* As Java prints a timestamp: no zeros at the end, but at least one digit. */
    char text[DATETIME_MAX_LEN + 1], *end = datetime_put(text, datetime_from_us(time_us), ' ', 6);
    while (end[-1] == '0' && end[-2] != '.')
        end--;
    *end = '\0';
    put_text(self, out, "opTime", text);
    put_text(self, out, "type", line->type);
}

/* Flink prints values without quotes. */
static void put_bare(const struct chunjun *self, struct buf *out, const struct table *table,
                     size_t column, const struct cell *cell)
{
    const struct type *type = &table->columns[column].type;
    size_t start = out->len;
    if (cell->state == CELL_VALUE && type->kind == TYPE_TEXT && !type_spells_time(type)) {
        struct buf text = {0};
        plain_put(&text, table, column, cell);
        log_put_printable(out, buf_text(&text), text.len);
        buf_free(&text);
        return;
    }
    put_value(self, out, table, column, cell);
    if (out->data[start] == '"')
        memmove(out->data + start, out->data + start + 1, (out->len -= 2) - start);
}

static bool put_declared(const struct chunjun *self, struct buf *out, const struct line *line,
                         struct error *err)
{
    const struct table *table = line->change->table;
    const struct cell *row =
        line->has_after && line->change->after ? line->change->after : line->change->before;
    buf_printf(out, self->names ? "{\"rowKind\":\"%s\"" : "%s[", line->kind);
    for (const char *name = self->columns; *name; name += *name == ',') {
        size_t len = strcspn(name, ","), at = 0;
        while (at < table->column_count &&
               (strncmp(table->columns[at].name, name, len) != 0 || table->columns[at].name[len]))
            at++;
        if (at == table->column_count) {
            error_format(err, ERROR_CONFIG, "%s.%s has no column %.*s", table->db, table->name,
                         (int)len, name);
            return error_hint(err, "letter case counts, and Oracle's names are mostly upper case");
        }
        if (!self->names) {
            buf_str(out, name == self->columns ? "" : ", ");
            put_bare(self, out, table, at, &row[at]);
        } else if (row[at].state != CELL_ABSENT) {
            put_label(self, out, "", table->columns[at].name);
            put_value(self, out, table, at, &row[at]);
        }
        name += len;
    }
    buf_char(out, self->names ? '}' : ']');
    return true;
}

static bool put_line(const struct chunjun *self, struct buf *out, const struct line *line,
                     struct error *err)
{
    const struct change *change = line->change;
    const struct table *table = change->table;
    if (self->columns)
        return put_declared(self, out, line, err);
    buf_char(out, self->names ? '{' : '[');
    put_head(self, out, line,
             table ? (struct subject){table->db, table->name} : encoder_subject(change->statement));
    if (!table)
        put_text(self, out, "sql", change->statement->sql);
    if (table && line->has_before)
        put_side(self, out, table, "before_", change->before);
    if (table && line->has_after)
        put_side(self, out, table, "after_", change->after);
    buf_char(out, self->names ? '}' : ']');
    return true;
}

static bool shows_statements(const struct chunjun *self)
{
    return !self->skips_ddl && !self->columns;
}

/* A statement that is left out must not take rows with it unnoticed. */
static bool check_statement(const struct chunjun *self, const struct change *change,
                            struct error *err)
{
    if (change->kind != CHANGE_STATEMENT || shows_statements(self))
        return true;
    gaps_warn_of_truncate("chunjun", change->statement);
    return !gaps_is_dml(change) || gaps_refuse_dml("chunjun", change, err);
}

static size_t list_lines(struct chunjun *self, const struct change *change, struct line lines[2])
{
    bool is_ddl = change->kind == CHANGE_STATEMENT && shows_statements(self);
    if (!change_is_row(change) && !is_ddl)
        return 0;
    uint64_t id = next_id(self);
    if (is_ddl) {
        lines[0] = (struct line){change, "DDL", .id = id};
    } else if (change->kind != CHANGE_UPDATE) {
        lines[0] = (struct line){
            change, change->after ? "INSERT" : "DELETE", change->after ? "+I" : "-D", true, true,
            id};
    } else if (self->splits || self->columns) {
        lines[0] = (struct line){change, "UPDATE_BEFORE", "-U", true, false, id};
        lines[1] = (struct line){change, "UPDATE_AFTER", "+U", false, true, id};
        return 2;
    } else {
        lines[0] = (struct line){change, "UPDATE", "+U", true, true, id};
    }
    return 1;
}

static bool encode(struct encoder *base, const struct change *change, struct buf *out,
                   struct error *err)
{
    struct chunjun *self = (struct chunjun *)base;
    struct line lines[2];
    for (size_t i = 0, count = list_lines(self, change, lines); i < count; i++) {
        if (!put_line(self, out, &lines[i], err))
            return false;
        buf_char(out, '\n');
    }
    return check_statement(self, change, err);
}

/* Each line is a message, whose key is that of its row. */
static bool emit(struct encoder *base, const struct change *change, struct messages *out,
                 struct error *err)
{
    struct chunjun *self = (struct chunjun *)base;
    const struct table *table = change->table;
    struct line lines[2];
    for (size_t i = 0, count = list_lines(self, change, lines); i < count; i++) {
        struct message *message = messages_add(out, table ? MESSAGE_ROW : MESSAGE_SCHEMA);
        struct subject subject =
            table ? (struct subject){table->db, table->name} : encoder_subject(change->statement);
        bool is_old = !lines[i].has_after || !change->after;
        size_t start = out->bytes.len;
        message->db = subject.db;
        message->table = subject.table;
        if (table && table->identity) {
            put_map(self, &out->bytes, table, is_old ? change->before : change->after,
                    change->before, table->identity);
            message->key = messages_since(out, start);
            message->hash = message_hash_murmur2(messages_at(out, message->key), message->key.len);
        }
        if (self->upserts && is_old && message->key.present)
            continue;
        start = out->bytes.len;
        if (!put_line(self, &out->bytes, &lines[i], err))
            return false;
        message->value = messages_since(out, start);
    }
    return check_statement(self, change, err);
}

static bool configure(struct encoder *base, const char *key, const char *value, struct error *err)
{
    struct chunjun *self = (struct chunjun *)base;
    const struct {
        const char *name, *other_name;
        bool *flag;
    } flags[] = {
        {"pavingData", "paving-data", &self->paves},
        {"splitUpdate", "split-update", &self->splits},
        {"split", "split", &self->splits},
        {"ddlSkip", "ddl-skip", &self->skips_ddl},
        {"names", "names", &self->names},
        {"iso", "iso", &self->is_iso},
        {"upsert", "upsert", &self->upserts},
    };
    if (strcmp(key, "columns") == 0) {
        mem_replace(&self->columns, value);
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (strcasecmp(key, flags[i].name) != 0 && strcasecmp(key, flags[i].other_name) != 0)
            continue;
        *flags[i].flag = strcasecmp(value, "true") == 0;
        return *flags[i].flag || strcasecmp(value, "false") == 0 ||
               error_set(err, ERROR_USAGE, "%s is true or false", key);
    }
    error_format(err, ERROR_USAGE, "chunjun has no setting %s", key);
    return error_hint(err,
                      "it has pavingData, splitUpdate, ddlSkip, names, iso, upsert and columns");
}

static void close_chunjun(struct encoder *base)
{
    free(((struct chunjun *)base)->columns);
    free(base);
}

struct encoder *chunjun_open(const struct encoder_options *options)
{
    (void)options;
    struct chunjun *self = mem_alloc(1, sizeof *self);
    *self = (struct chunjun){{encode, .close = close_chunjun, .emit = emit, .configure = configure},
                             .skips_ddl = true};
    return &self->base;
}
