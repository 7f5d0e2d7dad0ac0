/* Tables are read in COPY's text format: fields between tabs, \N for NULL, and backslash escapes.
 */
#include "postgres/server/reads.h"

#include "model/value.h"
#include "postgres/dialect/literal.h"
#include "postgres/server/link.h"

#include <sys/socket.h>

/* Where the key sorts as it does in any database, rows come in the source's order too. */
static void put_order(struct buf *sql, const struct table *table)
{
    const struct index *key = table->identity;
    for (size_t i = 0;
         key && i < key->part_count && table->columns[key->parts[i].column].type.kind < TYPE_TEXT;
         i++)
        buf_printf(sql, "%s%d", i ? "," : " ORDER BY ", key->parts[i].column + 1);
}

static void put_limit(struct buf *sql, const struct table *table, const struct cell *row,
                      const char *comparison)
{
    struct buf values = {0};
    const struct index *key = table->identity;
    for (size_t i = 0; i < key->part_count && row[key->parts[i].column].state == CELL_VALUE; i++) {
        const struct column *column = &table->columns[key->parts[i].column];
        buf_str(sql, i ? "," : " AND (");
        literal_put_name(sql, (struct name){.name = column->name});
        buf_str(&values, i ? "," : "");
        literal_put_value(&values, &column->type, &row[key->parts[i].column]);
    }
    buf_printf(sql, ")%s(%s)", comparison, buf_text(&values));
    buf_free(&values);
}

static void put_select(struct buf *sql, const struct table *table)
{
    for (size_t i = 0; i < table->column_count; i++) {
        buf_str(sql, i ? "," : "COPY (SELECT ");
        literal_put_name(sql, (struct name){.name = table->columns[i].name});
        if (table->columns[i].type.kind == TYPE_TEXT)
            buf_str(sql, "::text"); /* Without char(n)'s padding. */
    }
    buf_str(sql, " FROM ");
    literal_put_name(sql, (struct name){table->db, table->name});
    buf_str(sql, " WHERE true");
}

/* Frees `sql`, which put_select has begun. */
static bool start(struct link *link, const struct table *table, struct buf *sql, struct error *err)
{
    link->scanned = table;
    buf_str(sql, ") TO STDOUT");
    PGresult *result = PQexec(link->handle, buf_text(sql));
    bool ok = PQresultStatus(result) == PGRES_COPY_OUT || link_fail(link, result, err);
    PQclear(result);
    buf_free(sql);
    return ok || error_wrap(err, "read %s.%s", table->db, table->name);
}

static bool reads_open(void *link, const struct table *table, const struct key_range *range,
                       struct error *err)
{
    struct buf sql = {0};
    put_select(&sql, table);
    if (range && range->after)
        put_limit(&sql, table, range->after, ">");
    if (range && range->last)
        put_limit(&sql, table, range->last, "<=");
    put_order(&sql, table);
    return start(link, table, &sql, err);
}

static size_t unescape(char *text, size_t len)
{
    static const char letters[] = "bfnrtv", meanings[] = "\b\f\n\r\t\v";
    char *out = memchr(text, '\\', len);
    for (const char *at = out; out && at < text + len; at++) {
        const char *letter = *at == '\\' ? strchr(letters, *++at) : NULL;
        *out++ = (char)(letter ? meanings[letter - letters] : *at);
    }
    return out ? (size_t)(out - text) : len;
}

static size_t unhex(char *text, size_t len)
{
    size_t count = 0;
    for (size_t i = 2; i + 1 < len; i += 2)
        text[count++] = (char)(((text[i] & 15) + (text[i] >> 6) * 9) << 4 |
                               ((text[i + 1] & 15) + (text[i + 1] >> 6) * 9));
    return count;
}

/* A value that no source has, such as a date of infinity, becomes a cell that equals none. */
static struct cell read_cell(const struct type *type, char *text, size_t len)
{
    struct cell cell = {0};
    if (len == 2 && memcmp(text, "\\N", 2) == 0)
        return (struct cell){.state = CELL_NULL};
    if (type_holds_bytes(type)) {
        len = unescape(text, len);
        return (struct cell){.bytes = text,
                             .len = (uint32_t)(type->kind == TYPE_BINARY ? unhex(text, len) : len)};
    }
    if (type->kind == TYPE_BIT) {
        for (size_t i = 0; i < len; i++)
            cell.u = cell.u << 1 | (text[i] == '1' || text[i] == 't');
        return cell;
    }
    if (type->kind == TYPE_DATETIME && len > 3 && memcmp(text + len - 3, "+00", 3) == 0)
        len -= 3;
    return value_parse_scalar(type, text, len, &cell) ? cell : (struct cell){.state = CELL_ABSENT};
}

static void add_row(const struct table *table, const char *line, size_t len, struct batch *out)
{
    struct cell *cells = arena_alloc(&out->arena, table->column_count * sizeof *cells);
    char *at = arena_copy(&out->arena, line, len);
    for (size_t i = 0; i < table->column_count; i++) {
        size_t field_len = strcspn(at, "\t\n"), step = field_len + (at[field_len] != '\0');
        cells[i] = read_cell(&table->columns[i].type, at, field_len);
        at += step;
    }
    struct change *change = batch_add(out, CHANGE_READ, NULL);
    change->table = table;
    change->after = cells;
}

static bool finish(struct link *link, struct batch *out, struct error *err)
{
    bool ok = true;
    for (PGresult *result; (result = PQgetResult(link->handle)); PQclear(result))
        ok = ok && (PQresultStatus(result) == PGRES_COMMAND_OK || link_fail(link, result, err));
    batch_add(out, CHANGE_COPIED, NULL)->table = link->scanned;
    return ok;
}

static bool read_up_to(struct link *link, size_t bytes, struct batch *out, struct error *err)
{
    batch_hold(out, link->scanned);
    while (batch_bytes(out) < bytes) {
        char *line;
        int len = PQgetCopyData(link->handle, &line, 0);
        if (len < 0)
            return (len == -1 ? finish(link, out, err) : link_fail(link, NULL, err)) ||
                   error_wrap(err, "read %s.%s", link->scanned->db, link->scanned->name);
        add_row(link->scanned, line, (size_t)len, out);
        PQfreemem(line);
    }
    return true;
}

static bool reads_read(void *link, struct batch *out, struct error *err)
{
    return read_up_to(link, BATCH_BYTES, out, err);
}

static bool reads_look_up(void *link, const struct table *table, const struct cell *const *rows,
                          size_t count, bool locks, struct batch *out, struct error *err)
{
    struct buf sql = {0};
    put_select(&sql, table);
    buf_str(&sql, " AND (false");
    for (size_t i = 0; i < count; i++) {
        buf_str(&sql, " OR true");
        put_limit(&sql, table, rows[i], "=");
    }
    buf_str(&sql, locks ? ") FOR UPDATE" : ")");
    bool ok = start(link, table, &sql, err) && read_up_to(link, SIZE_MAX, out, err);
    out->change_count -= ok; /* The mark of the end. */
    return ok;
}

static void reads_interrupt(void *self)
{
    const struct link *link = self;
    setsockopt(link->fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    shutdown(link->fd, SHUT_RDWR);
}

static bool reads_has_rows(void *link, struct name name, bool *has_rows, struct error *err)
{
    struct buf sql = {0};
    struct outcome outcome = {0};
    buf_str(&sql, "SELECT FROM ");
    literal_put_name(&sql, name);
    buf_str(&sql, " LIMIT 1");
    bool ok = link_execute(link, sql.data, sql.len, &outcome, 1, err);
    *has_rows = outcome.rows > 0;
    buf_free(&sql);
    return ok;
}

const struct scan_ops reads_from_postgres = {
    .open = reads_open,
    .read = reads_read,
    .interrupt = reads_interrupt,
    .has_rows = reads_has_rows,
    .look_up = reads_look_up,
};
