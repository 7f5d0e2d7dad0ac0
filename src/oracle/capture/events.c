#include "oracle/capture/capture.h"

#include "base/clock.h"
#include "base/log.h"
#include "oracle/capture/source.h"

#include "oracle/value/types.h"

#include <inttypes.h>

#define WRITE_BYTES (128 * KIB)

enum {
    WAIT_MS = 100
};

struct lister {
    struct redo_source source;
    const struct events_output *output;
    struct redo_cursor cursor; /* So that a row is written once, and not by every pass. */
    struct buf text;
    bool has_ended;
};

static void put_text(struct buf *out, const struct feed_item *item)
{
    static const struct {
        enum redo_field field;
        const char *before;
    } parts[] = {{FIELD_SCN, ""},      {FIELD_TIMESTAMP, "  "}, {FIELD_XIDUSN, "  "},
                 {FIELD_XIDSLT, "."},  {FIELD_XIDSQN, "."},     {FIELD_OPERATION, "  "},
                 {FIELD_ROW_ID, "  "}, {FIELD_SQL, "  "}};
    if (item->kind == FEED_PASS_END)
        buf_printf(out, "-- read up to SCN %" PRIu64 "\n", item->end_scn);
    if (item->kind == FEED_RESTART)
        buf_str(out, "-- begun again\n");
    for (size_t i = 0; item->kind == FEED_ROW && i < COUNT_OF(parts); i++) {
        const struct field *field = &item->fields[parts[i].field];
        buf_str(out, parts[i].before);
        log_put_printable(out, field->bytes ? field->bytes : "", field->len);
        buf_str(out, i + 1 < COUNT_OF(parts) ? "" : "\n");
    }
}

static bool is_past_until(const struct redo_source *source, const struct redo_row *row)
{
    const struct position *until = &source->until;
    const struct field *clock = &row->fields[FIELD_TIMESTAMP];
    uint32_t clock_s = 0;
    if (!source->has_until || until->commits.count)
        return false;
    if (!until->since_s)
        return row->scn > until->through;
    oracle_read_clock(clock->bytes, clock->len, &clock_s);
    return clock_s - source->header.zone_minutes * 60LL > until->since_s;
}

static bool has_reached_until(const struct redo_source *source, const struct feed_item *item)
{
    const struct position *until = &source->until;
    if (source->has_until && until->since_s)
        return item->is_current && clock_wall_us() / US_PER_SECOND > until->since_s + 1;
    return source->has_until &&
           position_contains(&(struct position){.through = item->end_scn}, until);
}

/* DDL on an account, a role or a link has a password, or its hash. */
static void cut_password(struct field *sql)
{
    struct lexer lexer = oracle_lexer(sql->bytes, sql->len);
    if (lexer_at(&lexer, "CREATE TABLE|ALTER TABLE"))
        return;
    while (lexer.token.kind != TOKEN_END && !lexer_at(&lexer, "IDENTIFIED BY"))
        lexer_next(&lexer);
    if (lexer.token.kind != TOKEN_END)
        sql->len = (size_t)(lexer.token.text - sql->bytes);
}

static bool take(struct lister *self, struct feed_item *item, struct error *err)
{
    bool is_new = item->kind != FEED_PASS_END || item->end_scn;
    struct redo_row row;
    if (item->kind == FEED_ROW) {
        if (!redo_row_read(&row, item->fields, err) ||
            !redo_cursor_take(&self->cursor, &row, &is_new, err))
            return false;
        self->has_ended = is_past_until(&self->source, &row);
        is_new &= !self->has_ended;
        if (is_new && row.code == REDO_DDL && item->fields[FIELD_SQL].len)
            cut_password(&item->fields[FIELD_SQL]);
    } else if (item->kind == FEED_PASS_END) {
        redo_cursor_end_pass(&self->cursor, item->end_scn);
        self->has_ended = has_reached_until(&self->source, item);
    } else if (item->kind == FEED_RESTART) {
        self->cursor = (struct redo_cursor){0};
    }
    self->has_ended |= item->kind == FEED_END;
    if (is_new)
        (self->output->json ? dump_put_item : put_text)(&self->text, item);
    return true;
}

static bool flush(struct lister *self, struct error *err)
{
    const struct events_output *output = self->output;
    size_t len = self->text.len;
    self->text.len = 0;
    return !len || (output->outlet->write(output->outlet_self, self->text.data, len, err) &&
                    output->outlet->commit(output->outlet_self, NULL, err));
}

bool oracle_events(const struct capture_request *request, const struct events_output *output,
                   struct error *err)
{
    struct lister *self = mem_alloc(1, sizeof *self);
    struct redo_source *source = &self->source;
    self->output = output;
    bool ok = redo_source_open(source, request, err);
    if (ok && output->json)
        dump_put_header(&self->text, &source->header, request->selection);
    while (ok && !self->has_ended) {
        struct feed_item item;
        if (!redo_source_next(source, self->text.len ? 0 : WAIT_MS, &item, err)) {
            ok = redo_source_recover(source, source->start.restart, err);
            item = (struct feed_item){FEED_RESTART};
        }
        ok = ok && take(self, &item, err) &&
             ((item.kind == FEED_ROW && self->text.len < WRITE_BYTES) ||
              (flush(self, err) && stop_check(err)));
    }
    ok = flush(self, ok ? err : &(struct error){0}) && ok;
    redo_source_close(source);
    buf_free(&self->text);
    free(self);
    return ok;
}
