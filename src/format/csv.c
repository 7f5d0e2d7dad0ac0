/*
 * RFC 4180, but with \n to end a line:
 *
 *     _op,_db,_table,_ts,_pos,COLUMN...
 *
 * An update is two lines, `before` and `update`. NULL is an empty field and the empty text is "".
 * Anything but a row has the one column `sql`. A header comes wherever the columns change.
 */
#include "format/csv.h"

#include "base/escape.h"
#include "format/plain.h"
#include "model/datetime.h"

#include <strings.h>

struct csv {
    struct encoder base;
    char delimiter;
    char *null;
    bool has_headers;
    bool in_files;   /* Each file has one table, and its header from begin_file. */
    uint64_t serial; /* Of the table of the last line; 0 for a line that has none. */
    struct buf header, scratch;
    /* The fields from _db to _pos, for this table and transaction. */
    struct buf lead;
    const struct table *table;
    const struct txn *txn;
};

/* Puts quotes round the end of `out`, from `start` on, if a reader needs them. */
static void close_field(const struct csv *self, struct buf *out, size_t start)
{
    size_t len = out->len - start, quotes = 0;
    const char *text = buf_text(out) + start;
    /* PostgreSQL takes \. for the end of the data. */
    bool needed = !len || *text == '\\' || (*text == *self->null && strcmp(text, self->null) == 0);
    for (size_t i = 0; i < len; i++) {
        quotes += text[i] == '"';
        needed |= (text[i] == self->delimiter) | (text[i] == '\n') | (text[i] == '\r');
    }
    if (!needed && !quotes)
        return;
    char *from = buf_reserve(out, quotes + 2), *to = from + quotes + 2;
    buf_end(out, to);
    *--to = '"';
    while (len--) {
        *--to = *--from;
        if (*to == '"')
            *--to = '"';
    }
    *--to = '"';
}

static void put_field(const struct csv *self, struct buf *out, const char *text, size_t len)
{
    buf_char(out, self->delimiter);
    size_t start = out->len;
    if (!text) {
        buf_str(out, self->null);
        return;
    }
    charset_to_utf8(charset_utf8mb4, text, len, out);
    close_field(self, out, start);
}

static void put_text(const struct csv *self, struct buf *out, const char *text)
{
    put_field(self, out, text, text ? strlen(text) : 0);
}

static void put_header(const struct csv *self, const struct change *change, struct buf *out)
{
    static const char *const names[] = {"_db", "_table", "_ts", "_pos"};
    buf_str(out, "_op");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        put_text(self, out, names[i]);
    for (size_t i = 0; change_is_row(change) && i < change->table->column_count; i++)
        put_text(self, out, change->table->columns[i].name);
    if (!change_is_row(change))
        put_text(self, out, "sql");
    buf_char(out, '\n');
}

static void announce_columns(struct csv *self, const struct change *change, struct buf *out)
{
    uint64_t serial = change_is_row(change) ? change->table->serial : 0;
    if (!self->has_headers || self->in_files || (serial == self->serial && self->header.len))
        return;
    self->serial = serial;
    self->scratch.len = 0;
    put_header(self, change, &self->scratch);
    if (strcmp(buf_text(&self->scratch), buf_text(&self->header)) == 0)
        return;
    self->header.len = 0;
    buf_add(&self->header, self->scratch.data, self->scratch.len);
    buf_add(out, self->header.data, self->header.len);
}

static void put_lead(const struct csv *self, struct subject subject, const struct txn *txn,
                     const char *pos, struct buf *out)
{
    char time[DATETIME_MAX_LEN];
    put_text(self, out, subject.db);
    put_text(self, out, subject.table);
    put_field(self, out, time, (size_t)(datetime_put_rfc3339(time, txn->time_us, 6) - time));
    put_text(self, out, pos);
}

static void put_cell(struct csv *self, size_t column, const struct cell *cell, struct buf *out)
{
    buf_char(out, self->delimiter);
    size_t start = out->len;
    if (cell->state == CELL_NULL) {
        buf_str(out, self->null);
        return;
    }
    bool is_binary = plain_is_binary(&self->table->columns[column].type, cell);
    self->scratch.len = 0;
    plain_put(is_binary ? &self->scratch : out, self->table, column, cell);
    if (is_binary)
        buf_end(out, escape_base64(buf_reserve(out, self->scratch.len / 3 * 4 + 4 + ESCAPE_SLACK),
                                   buf_text(&self->scratch), self->scratch.len));
    close_field(self, out, start);
}

static bool put_image(struct csv *self, const char *op, const struct cell *row, struct buf *out,
                      struct error *err)
{
    const struct table *table = self->table;
    buf_str(out, op);
    buf_add(out, self->lead.data, self->lead.len);
    for (size_t i = 0; i < table->column_count; i++) {
        if (row[i].state > CELL_NULL) {
            error_format(
                err, ERROR_UNSUPPORTED,
                "%s: the log lacks the value of %s.%s.%s, which csv could only show as NULL",
                self->txn->pos, table->db, table->name, table->columns[i].name);
            return error_hint(err, "use --format json, or have the source log whole rows");
        }
        put_cell(self, i, &row[i], out);
    }
    buf_char(out, '\n');
    return true;
}

static bool put_row(struct csv *self, const struct change *change, struct buf *out,
                    struct error *err)
{
    if (change->table != self->table || change->txn != self->txn) {
        self->table = change->table;
        self->txn = change->txn;
        self->lead.len = 0;
        put_lead(self, (struct subject){self->table->db, self->table->name}, self->txn,
                 self->txn->pos, &self->lead);
    }
    const char *op = encoder_op_name(change);
    return (!change->before ||
            put_image(self, change->after ? "before" : op, change->before, out, err)) &&
           (!change->after || put_image(self, op, change->after, out, err));
}

static bool csv_encode(struct encoder *encoder, const struct change *change, struct buf *out,
                       struct error *err)
{
    struct csv *self = (struct csv *)encoder;
    announce_columns(self, change, out);
    if (change_is_row(change))
        return put_row(self, change, out, err);
    const struct statement *statement = change->kind == CHANGE_STATEMENT ? change->statement : NULL;
    buf_str(out, encoder_op_name(change));
    put_lead(self, statement ? encoder_subject(statement) : (struct subject){0}, change->txn,
             change->kind == CHANGE_COMMIT ? change->txn->pos_after : change->txn->pos, out);
    put_field(self, out, statement ? statement->sql : NULL, statement ? statement->sql_len : 0);
    buf_char(out, '\n');
    return true;
}

static void csv_begin_file(struct encoder *encoder, const struct change *first, struct buf *out)
{
    struct csv *self = (struct csv *)encoder;
    self->in_files = true;
    if (self->has_headers)
        put_header(self, first, out);
}

static bool csv_configure(struct encoder *encoder, const char *key, const char *value,
                          struct error *err)
{
    struct csv *self = (struct csv *)encoder;
    bool is_tab = strcasecmp(value, "tab") == 0 || strcmp(value, "\\t") == 0;
    if (strcmp(key, "delimiter") == 0 &&
        (is_tab || (*value && !value[1] && strchr(",;|\t", *value)))) {
        self->delimiter = (char)(is_tab ? '\t' : *value);
    } else if (strcmp(key, "null") == 0 && !strpbrk(value, ",;|\t\"\r\n")) {
        mem_replace(&self->null, value);
    } else if (strcmp(key, "header") == 0 &&
               (strcasecmp(value, "true") == 0 || strcasecmp(value, "false") == 0)) {
        self->has_headers = strcasecmp(value, "true") == 0;
    } else {
        error_format(err, ERROR_USAGE, "--format-option %s=%s is not a setting of csv", key, value);
        return error_hint(err, "it has delimiter=,|;|tab and the like, null=TEXT and header=false");
    }
    return true;
}

static void csv_reset(struct encoder *encoder)
{
    ((struct csv *)encoder)->txn = NULL;
}

static void csv_close(struct encoder *encoder)
{
    struct csv *self = (struct csv *)encoder;
    buf_free(&self->header);
    buf_free(&self->scratch);
    buf_free(&self->lead);
    free(self->null);
    free(self);
}

/* A message for a broker stands alone, so it has no header. */
struct encoder *csv_open(const struct encoder_options *options)
{
    struct csv *self = mem_alloc(1, sizeof *self);
    *self = (struct csv){{csv_encode, csv_reset, csv_close, .configure = csv_configure,
                          .begin_file = csv_begin_file, .files_by_table = true},
                         ',',
                         mem_strdup(""),
                         !options->prefix};
    return &self->base;
}
