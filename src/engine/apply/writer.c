#include "engine/apply/writer.h"

#include <inttypes.h>
#include <stdarg.h>

#define STATEMENT_BYTES (512 * KIB)
#define PACKET_BYTES (2 * MIB) /* Large, for a target that is far away. */

enum demand_kind {
    DEMAND_NOTHING,
    DEMAND_OUTCOME,
    DEMAND_OWNERSHIP,
};

struct demand {
    enum demand_kind kind;
    struct outcome outcome;
    size_t start; /* Of the statement in `sql`. */
};

void writer_free(struct writer *writer)
{
    buf_free(&writer->sql);
    free(writer->demands);
}

static struct demand *start(struct writer *writer, enum demand_kind kind)
{
    if (writer->count)
        buf_char(&writer->sql, ';');
    struct demand *demand = ARRAY_PUSH(writer->demands, writer->count);
    *demand = (struct demand){kind, .start = writer->sql.len};
    return demand;
}

struct buf *writer_add(struct writer *writer, const char *format, ...)
{
    const struct dialect_ops *dialect = writer->driver->dialect;
    struct buf *sql = &writer->sql;
    start(writer, DEMAND_NOTHING);
    va_list args;
    va_start(args, format);
    for (const char *at = format; *at; at++) {
        if (*at != '%') {
            buf_char(sql, *at);
        } else if (*++at == 'u') {
            buf_u64(sql, va_arg(args, uint64_t));
        } else if (*at == 't') {
            dialect->put_name(sql, va_arg(args, struct name));
        } else if (*at == 'b') {
            const struct buf *bytes = va_arg(args, const struct buf *);
            if (bytes)
                dialect->put_bytes(sql, bytes->len ? bytes->data : "", bytes->len);
            else
                buf_str(sql, "NULL");
        } else {
            const char *text = va_arg(args, const char *);
            if (*at == 'q' && text)
                dialect->put_text(sql, text, strlen(text));
            else
                buf_str(sql, text ? text : "NULL");
        }
    }
    va_end(args);
    return sql;
}

void writer_demand_ownership(struct writer *writer)
{
    writer->demands[writer->count - 1].kind = DEMAND_OWNERSHIP;
}

static bool judge(const struct demand *demand, struct outcome got, struct error *err)
{
    if (demand->kind == DEMAND_OWNERSHIP && got.rows != 1) {
        error_format(err, ERROR_FENCED, "another process has taken this job over");
        return error_hint(err, "run each job in one place at a time");
    }
    if (demand->kind == DEMAND_OUTCOME &&
        (got.rows != demand->outcome.rows || got.warnings != demand->outcome.warnings))
        return error_set(err, ERROR_DRIFT,
                         "a statement met %" PRIu64 " rows with %u warnings, not %" PRIu64
                         " with %u",
                         got.rows, got.warnings, demand->outcome.rows, demand->outcome.warnings);
    return true;
}

/* Sends the statements from `first` up to `end`. */
static bool send(struct writer *writer, size_t first, size_t end, struct outcome *outcomes,
                 struct error *err)
{
    size_t from = writer->demands[first].start;
    size_t to = end < writer->count ? writer->demands[end].start - 1 : writer->sql.len;
    struct buf part = {writer->sql.data + from, to - from};
    return writer->driver->session->execute(writer->conn, &part, outcomes + first, end - first,
                                            err);
}

static void clear(struct writer *writer)
{
    writer->count = writer->sql.len = 0;
    if (writer->sql.capacity > 4 * PACKET_BYTES)
        buf_free(&writer->sql);
}

bool writer_flush(struct writer *writer, struct error *err)
{
    size_t count = writer->count;
    if (!count)
        return true;
    struct outcome *outcomes = mem_alloc(count, sizeof *outcomes);
    /* A huge last statement goes alone: the server's limit is on all that is sent at once. */
    size_t together =
        count - (count > 1 && writer->sql.len - writer->demands[count - 1].start > STATEMENT_BYTES);
    bool ok = send(writer, 0, together, outcomes, err) &&
              (together == count || send(writer, together, count, outcomes, err));
    for (size_t i = 0; ok && i < count; i++)
        ok = judge(&writer->demands[i], outcomes[i], err);
    free(outcomes);
    clear(writer);
    return ok;
}

bool writer_flush_demands(struct writer *writer, struct error *err)
{
    for (size_t i = 0; i < writer->count; i++) {
        if (writer->demands[i].kind != DEMAND_NOTHING)
            return writer_flush(writer, err);
    }
    return true;
}

static size_t within_limit(const struct writer *writer, size_t bytes)
{
    return size_min(bytes,
                    writer->driver->describe->profile(writer->conn)->max_statement_bytes / 4);
}

bool writer_flush_if_full(struct writer *writer, struct error *err)
{
    return writer->sql.len < within_limit(writer, PACKET_BYTES) || writer_flush(writer, err);
}

static bool add_bulk(struct writer *writer, const struct bulk *bulk, enum demand_kind kind,
                     struct error *err)
{
    for (struct bulk rest = *bulk; rest.row_count;) {
        struct demand *demand = start(writer, kind);
        size_t written = writer->driver->dialect->put_bulk(writer->conn, &writer->sql, &rest,
                                                           within_limit(writer, STATEMENT_BYTES),
                                                           &demand->outcome);
        rest.rows += written;
        rest.row_count -= written;
        if (!writer_flush_if_full(writer, err))
            return false;
    }
    return true;
}

bool writer_add_bulk(struct writer *writer, const struct bulk *bulk, struct error *err)
{
    return add_bulk(writer, bulk, DEMAND_OUTCOME, err);
}

bool writer_add_tolerant(struct writer *writer, const struct bulk *bulk, struct error *err)
{
    return add_bulk(writer, bulk, DEMAND_NOTHING, err);
}

bool writer_add_change(struct writer *writer, const struct table *table,
                       const struct change *change, struct error *err)
{
    struct demand *demand = start(writer, DEMAND_OUTCOME);
    writer->driver->dialect->put_change(&writer->sql, table, change, &demand->outcome);
    return writer_flush_if_full(writer, err);
}

static bool send_alone(struct writer *writer, const struct table *table,
                       const struct change *change, struct outcome *expected, struct outcome *got,
                       struct error *err)
{
    if (!writer_flush(writer, err))
        return false;
    start(writer, DEMAND_NOTHING);
    writer->driver->dialect->put_change(&writer->sql, table, change, expected);
    bool ok = send(writer, 0, 1, got, err);
    clear(writer);
    return ok;
}

bool writer_find_row(struct writer *writer, const struct table *table, const struct cell *row,
                     bool *found, struct error *err)
{
    struct outcome expected, got;
    struct change nothing = {CHANGE_UPDATE, .table = table, .before = row, .after = row};
    bool ok = send_alone(writer, table, &nothing, &expected, &got, err);
    *found = ok && got.rows;
    return ok;
}

bool writer_run_change(struct writer *writer, const struct table *table,
                       const struct change *change, struct error *err)
{
    struct outcome expected, got;
    bool ok = send_alone(writer, table, change, &expected, &got, err);
    if (ok && !got.rows)
        return error_set(err, ERROR_DRIFT, "the target has no such row");
    return ok && (!got.warnings || writer->driver->session->check_warnings(writer->conn, table,
                                                                           expected.warnings, err));
}

bool writer_query(struct writer *writer, struct result *result, struct error *err)
{
    bool ok = writer->driver->session->query(writer->conn, &writer->sql, result, err);
    clear(writer);
    return ok;
}

void writer_set_foreign_keys(struct writer *writer, bool on)
{
    if (on != writer->foreign_keys && writer->driver->dialect->put_foreign_keys)
        writer->driver->dialect->put_foreign_keys(writer_add(writer, ""), on);
    writer->foreign_keys = on;
}

void writer_reset(struct writer *writer)
{
    clear(writer);
    writer->foreign_keys = true; /* For all that is known. */
    writer_set_foreign_keys(writer, false);
}
