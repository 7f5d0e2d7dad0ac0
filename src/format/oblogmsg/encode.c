/*
 * A transaction is BEGIN, its rows and COMMIT. DDL stands alone, so BEGIN waits for the first row.
 * The filter values are "0", the transaction's id, NULL, and then a version in BEGIN, or in a
 * statement the settings of context.h.
 */
#include "format/oblogmsg/encode.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/number.h"
#include "format/oblogmsg/columns.h"
#include "format/oblogmsg/context.h"
#include "format/oblogmsg/wkt.h"
#include "model/datetime.h"
#include "model/value.h"

#include <inttypes.h>
#include <strings.h>

enum {
    MOST_PLANS = 50000,
    USUAL_RECORD_BYTES = 4096,
};

struct plan {
    struct logmsg_schema *schema;
    struct logmsg_text names[2];
};

struct oblogmsg_encoder {
    struct encoder base;
    struct oblogmsg_style style;
    char *tenant;
    struct map plans; /* By the table's serial. They live in its arena of keys. */
    struct arena row; /* What one record is made from. */
    struct buf text, id;
    int64_t latest_us;
    unsigned parts; /* DDL and runs of rows that the present transaction has been written as. */
    bool begun;
};

static struct logmsg_bytes bytes_of(const char *text)
{
    return (struct logmsg_bytes){text, text ? strlen(text) : 0};
}

static struct logmsg_bytes take_text(struct oblogmsg_encoder *self)
{
    size_t len = self->text.len;
    const char *copy = arena_copy(&self->row, buf_text(&self->text), len);
    self->text.len = 0;
    return (struct logmsg_bytes){copy, len};
}

static struct logmsg_text db_text(const struct oblogmsg_encoder *self, const char *db,
                                  struct arena *arena)
{
    const char *text = !self->tenant ? arena_strdup(arena, db)
                       : db          ? arena_printf(arena, "%s.%s", self->tenant, db)
                                     : self->tenant;
    return (struct logmsg_text){LOGMSG_DB, bytes_of(text)};
}

static struct logmsg_draft draft_of(struct oblogmsg_encoder *self, enum logmsg_type type,
                                    const struct txn *txn)
{
    int64_t time_us = txn ? txn->time_us : self->latest_us;
    self->latest_us = time_us > self->latest_us ? time_us : self->latest_us;
    return (struct logmsg_draft){
        .head = {.type = (uint8_t)type,
                 .source_type = self->tenant ? LOGMSG_SOURCE_OCEANBASE : LOGMSG_SOURCE_MYSQL,
                 .first_in_event = 1,
                 .source_category = LOGMSG_NO_CATEGORY,
                 .timestamp = time_us / US_PER_SECOND,
                 .usec = (uint32_t)(time_us % US_PER_SECOND),
                 .thread_id = 1,
                 .checkpoint1 = (uint64_t)(self->latest_us / US_PER_SECOND),
                 .checkpoint2 = (uint64_t)(self->latest_us % US_PER_SECOND),
                 .sql_no = -1},
        .style = self->style.for_proxy ? LOGMSG_STYLE_PROXY : LOGMSG_STYLE_BUFFER,
    };
}

/* `id` and `more` may be NULL. */
static bool put_record(struct logmsg_draft *draft, const struct buf *id, const char *more,
                       struct buf *out, struct error *err)
{
    struct logmsg_bytes filter[] = {
        {"0", 1}, {id ? id->data : NULL, id ? id->len : 0}, {0}, bytes_of(more)};
    draft->filter = filter;
    draft->filter_count = more ? 4 : 3;
    char *at = buf_reserve(out, USUAL_RECORD_BYTES);
    size_t room = out->capacity - out->len - 1, size = logmsg_write(draft, at, room);
    bool fits = size && size <= GIB;
    if (fits && size > room)
        logmsg_write(draft, buf_reserve(out, size), size);
    draft->filter = NULL;
    out->len += fits ? size : 0;
    return fits || error_set(err, ERROR_UNSUPPORTED, "a record would pass the limit of 1 GiB");
}

/* A reader drops what has an id that it knows, so each part of a transaction needs its own. */
static void name_part(struct oblogmsg_encoder *self, const struct txn *txn)
{
    self->id.len = 0;
    buf_str(&self->id, txn->id);
    if (self->parts++)
        buf_printf(&self->id, "#%u", self->parts);
}

static bool put_marker(struct oblogmsg_encoder *self, enum logmsg_type type, const struct txn *txn,
                       struct buf *out, struct error *err)
{
    struct logmsg_draft draft = draft_of(self, type, txn);
    if (type != LOGMSG_BEGIN)
        return put_record(&draft, NULL, NULL, out, err);
    name_part(self, txn);
    self->begun = true;
    return put_record(&draft, &self->id, "4", out, err);
}

static char *put_timestamp(char *out, const struct oblogmsg_style *style, const struct type *type,
                           int64_t us)
{
    if (!style->unix_timestamps) {
        int64_t local_us = us + (int64_t)style->zone_s * US_PER_SECOND;
        struct datetime epoch = {1970, 1, 1};
        return datetime_put(out, us && !local_us ? epoch : datetime_from_us(us ? local_us : 0), ' ',
                            type->scale);
    }
    if (!us)
        return stpcpy(out, OBLOGMSG_ZERO_TIMESTAMP);
    uint64_t size = us < 0 ? -(uint64_t)us : (uint64_t)us;
    *out = '-';
    out = number_put_u64(out + (us < 0), size / US_PER_SECOND);
    *out = '.';
    return number_put_padded(out + 1, size % US_PER_SECOND, 6);
}

static bool convert(struct oblogmsg_encoder *self, const struct type *type, const struct cell *cell,
                    struct logmsg_bytes *value)
{
    if (type->kind == TYPE_GEOMETRY) {
        bool ok = wkt_put(&self->text, cell->bytes, cell->len);
        *value = take_text(self);
        return ok;
    }
    if (type->kind == TYPE_ENUM || type->kind == TYPE_SET) {
        value_put_labels(&self->text, type, cell);
        *value = take_text(self);
    } else if (type_holds_bytes(type)) {
        *value = (struct logmsg_bytes){cell->len ? cell->bytes : "", cell->len};
    } else {
        char *text = arena_alloc(&self->row, VALUE_SCALAR_MAX_LEN);
        char *end = type->kind == TYPE_TIMESTAMP ? put_timestamp(text, &self->style, type, cell->i)
                    : type->kind == TYPE_YEAR    ? number_put_padded(text, cell->u, 4)
                                                 : value_put_scalar(text, type, cell);
        *value = (struct logmsg_bytes){text, (size_t)(end - text)};
    }
    return true;
}

static bool fill_image(struct oblogmsg_encoder *self, const struct table *table,
                       const struct cell *cells, struct logmsg_image *image, struct error *err)
{
    size_t count = cells ? table->column_count : 0;
    struct logmsg_bytes *values = arena_zalloc(&self->row, count * sizeof *values);
    uint8_t *origins = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct column *column = &table->columns[i];
        if (cells[i].state == CELL_PARTIAL) {
            error_format(err, ERROR_UNSUPPORTED,
                         "the log has only a partial update of %s.%s.%s, which no record can hold",
                         table->db, table->name, column->name);
            return error_hint(err, "set binlog_row_image=FULL on the source");
        }
        if (cells[i].state == CELL_ABSENT) {
            origins = origins ? origins : arena_zalloc(&self->row, count);
            origins[i] = LOGMSG_PADDING;
        } else if (cells[i].state == CELL_VALUE &&
                   !convert(self, &column->type, &cells[i], &values[i])) {
            return error_set(err, ERROR_UNSUPPORTED, "%s.%s.%s holds a geometry that is malformed",
                             table->db, table->name, column->name);
        }
    }
    *image = (struct logmsg_image){values, count, origins};
    return true;
}

static const struct plan *find_plan(struct oblogmsg_encoder *self, const struct table *table)
{
    struct plan *plan = map_get(&self->plans, &table->serial, sizeof table->serial);
    if (plan)
        return plan;
    struct arena *arena = &self->plans.keys;
    plan = arena_alloc(arena, sizeof *plan);
    *plan = (struct plan){columns_describe(table),
                          {db_text(self, table->db, arena),
                           {LOGMSG_TABLE, bytes_of(arena_strdup(arena, table->name))}}};
    return *map_slot(&self->plans, &table->serial, sizeof table->serial) = plan;
}

static bool put_row(struct oblogmsg_encoder *self, const struct change *change, struct buf *out,
                    struct error *err)
{
    static const enum logmsg_type types[] = {LOGMSG_INSERT, LOGMSG_UPDATE, LOGMSG_DELETE,
                                             LOGMSG_INSERT};
    bool is_copied = change->kind == CHANGE_READ;
    if (!is_copied && !self->begun && !put_marker(self, LOGMSG_BEGIN, change->txn, out, err))
        return false;
    const struct plan *plan = find_plan(self, change->table);
    struct logmsg_text texts[] = {
        plan->names[0], plan->names[1], {LOGMSG_INSTANCE, bytes_of(OBLOGMSG_CASCADES)}};
    struct logmsg_draft draft = draft_of(self, types[change->kind], change->txn);
    draft.schema = plan->schema;
    draft.texts = texts;
    draft.text_count = change->before && !(change->flags & CHANGE_NO_CASCADE) ? 3 : 2;
    if (!fill_image(self, change->table, change->before, &draft.old_image, err) ||
        !fill_image(self, change->table, change->after, &draft.new_image, err))
        return false;
    bool is_partial = draft.old_image.origins || draft.new_image.origins;
    if (is_partial)
        log_warn_once("the log leaves out columns of %s.%s; they are marked as padding, which a "
                      "reader that ignores origins takes for NULL",
                      change->table->db, change->table->name);
    draft.head.source_category = is_partial  ? LOGMSG_PART_RECORDED
                                 : is_copied ? LOGMSG_FULL_RETRIEVED
                                             : LOGMSG_FULL_RECORDED;
    return put_record(&draft, is_copied ? NULL : &self->id, NULL, out, err);
}

static bool put_statement(struct oblogmsg_encoder *self, const struct change *change,
                          struct buf *out, struct error *err)
{
    const struct statement *statement = change->statement;
    bool is_dml = statement->kind == STATEMENT_DML;
    if (is_dml && !self->begun && !put_marker(self, LOGMSG_BEGIN, change->txn, out, err))
        return false;
    if (!self->begun)
        name_part(self, change->txn);
    /* Names in the text are relative to the default database, so that is the one to give. */
    struct subject subject = encoder_subject(statement);
    const char *db = statement->context.db ? statement->context.db : subject.db;
    bool is_there = subject.table && strcmp(subject.db, db) == 0;
    struct logmsg_text texts[] = {db_text(self, db, &self->row),
                                  {LOGMSG_TABLE, bytes_of(is_there ? subject.table : NULL)},
                                  {LOGMSG_ENCODING, bytes_of("UTF-8")}};
    struct logmsg_bytes values[] = {
        {statement->sql, statement->body_len ? statement->body_len : statement->sql_len},
        bytes_of(arena_printf(&self->row, "%" PRId64, change->txn->time_us))};
    struct logmsg_draft draft = draft_of(self, is_dml ? LOGMSG_DML : LOGMSG_DDL, change->txn);
    draft.texts = texts;
    draft.text_count = COUNT_OF(texts);
    draft.new_image = (struct logmsg_image){values, is_dml ? 1 : 2};
    context_put(&self->text, &statement->context);
    return put_record(&draft, &self->id, take_text(self).at, out, err);
}

static bool oblogmsg_encode(struct encoder *encoder, const struct change *change, struct buf *out,
                            struct error *err)
{
    struct oblogmsg_encoder *self = (struct oblogmsg_encoder *)encoder;
    arena_reset(&self->row);
    bool ok = true;
    if (change_is_row(change)) {
        ok = put_row(self, change, out, err);
    } else if (change->kind == CHANGE_STATEMENT) {
        ok = put_statement(self, change, out, err);
    } else if (change->kind == CHANGE_HEARTBEAT) {
        ok = put_marker(self, LOGMSG_HEARTBEAT, change->txn, out, err);
    } else {
        ok = change->kind != CHANGE_COMMIT || !self->begun ||
             put_marker(self, LOGMSG_COMMIT, change->txn, out, err);
        self->begun = false;
        self->parts = 0;
    }
    return ok || (change->txn && error_wrap(err, "%s", change->txn->pos));
}

static void drop_plans(struct oblogmsg_encoder *self)
{
    for (size_t i = 0; i < self->plans.count; i++)
        logmsg_schema_free(((struct plan *)self->plans.entries[i].value)->schema);
    map_clear(&self->plans);
}

static void oblogmsg_reset(struct encoder *encoder)
{
    struct oblogmsg_encoder *self = (struct oblogmsg_encoder *)encoder;
    if (self->plans.count > MOST_PLANS)
        drop_plans(self);
}

static bool oblogmsg_configure(struct encoder *encoder, const char *key, const char *value,
                               struct error *err)
{
    if (strcmp(key, "tenant") != 0 || !*value || strchr(value, '.'))
        return error_set(err, ERROR_USAGE,
                         "the one option of oblogmsg is tenant=NAME, where NAME has no dot");
    mem_replace(&((struct oblogmsg_encoder *)encoder)->tenant, value);
    return true;
}

static void oblogmsg_close(struct encoder *encoder)
{
    struct oblogmsg_encoder *self = (struct oblogmsg_encoder *)encoder;
    drop_plans(self);
    map_free(&self->plans);
    arena_free(&self->row);
    buf_free(&self->text);
    buf_free(&self->id);
    free(self->tenant);
    free(self);
}

struct encoder *oblogmsg_open(const struct oblogmsg_style *style)
{
    struct oblogmsg_encoder *self = mem_alloc(1, sizeof *self);
    self->base = (struct encoder){.encode = oblogmsg_encode,
                                  .reset = oblogmsg_reset,
                                  .close = oblogmsg_close,
                                  .configure = oblogmsg_configure,
                                  .needs_markers = true,
                                  .is_binary = true};
    self->style = *style;
    self->tenant = mem_strdup(style->tenant);
    return &self->base;
}

struct encoder *encoder_open_oblogmsg(const struct encoder_options *options)
{
    (void)options;
    return oblogmsg_open(&(struct oblogmsg_style){0});
}

bool oblogmsg_parse_zone(const char *text, int *zone_s)
{
    uint64_t hours = 0, minutes = 0;
    const char *colon = strchr(text, ':');
    bool ok =
        strcasecmp(text, "UTC") == 0 || strcasecmp(text, "Z") == 0 ||
        (colon && (*text == '+' || *text == '-') &&
         number_parse_u64(text + 1, (size_t)(colon - text - 1), &hours) &&
         number_parse_u64(colon + 1, strlen(colon + 1), &minutes) && hours <= 14 && minutes < 60);
    *zone_s = ok ? (int)(hours * 3600 + minutes * 60) * (*text == '-' ? -1 : 1) : 0;
    return ok;
}
