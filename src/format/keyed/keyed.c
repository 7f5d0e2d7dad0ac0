#include "format/keyed/keyed.h"

#include "base/clock.h"
#include "format/gaps.h"

#include <strings.h>

enum {
    MOST_LAYOUTS = 5000
};

static struct layout *layout_new(struct keyed *self, const struct table *table)
{
    struct layout *layout = mem_alloc(1, sizeof *layout);
    layout->table = table_ref(table);
    layout->db = keyed_quote(&layout->arena, table->db);
    layout->name = keyed_quote(&layout->arena, table->name);
    if (self->format->choose) {
        for (size_t i = 0; i < table->column_count; i++)
            slots_add(&layout->columns, layout, i,
                      self->format->choose(self, &table->columns[i].type));
        for (size_t i = 0; table->identity && i < table->identity->part_count; i++) {
            const struct slot *slot = &layout->columns.items[table->identity->parts[i].column];
            slots_add(&layout->key, layout, slot->column, slot->write);
        }
    }
    if (self->format->plan)
        self->format->plan(self, layout);
    return layout;
}

struct layout *keyed_layout(struct keyed *self, const struct table *table)
{
    if (self->last && self->last->table == table)
        return self->last;
    void **slot = map_slot(&self->layouts, &table->serial, sizeof table->serial);
    if (!*slot)
        *slot = layout_new(self, table);
    return self->last = *slot;
}

static void drop_layouts(struct keyed *self)
{
    for (size_t i = 0; i < self->layouts.count; i++) {
        struct layout *layout = self->layouts.entries[i].value;
        table_unref(layout->table);
        arena_free(&layout->arena);
        free(layout);
    }
    map_clear(&self->layouts);
    self->last = NULL;
}

static bool refuse_nameless(const struct keyed *self, const struct change *change,
                            struct error *err)
{
    error_format(
        err, ERROR_CONFIG,
        "the columns that %s.%s had at %s are not known, and the %s format needs their names",
        change->table->db, change->table->name, change->txn->pos, self->format->name);
    return error_hint(err, "--define FILE supplies the CREATE TABLE of that time, or Debezium's "
                           "schema history");
}

/* A minimal log has an update's key only in the old row, and readers look for it in the new. */
static const struct cell *complete_new_row(struct keyed *self, const struct change *change)
{
    size_t count = change->table->column_count;
    free(self->completed);
    self->completed = mem_alloc(count, sizeof *self->completed);
    for (size_t i = 0; i < count; i++)
        self->completed[i] = *gaps_fill(change->after, change->before, i);
    return self->completed;
}

static bool keyed_emit(struct encoder *encoder, const struct change *change, struct messages *out,
                       struct error *err)
{
    struct keyed *self = (struct keyed *)encoder;
    const struct keyed_format *format = self->format;
    if (change_is_row(change)) {
        struct txn none = {"", "", "", self->now_us};
        struct change copied = *change;
        copied.txn = change->txn ? change->txn : &none;
        if (change->flags & CHANGE_PARTIAL && change->before && change->after)
            copied.after = complete_new_row(self, change);
        change = &copied;
        if (change->table->guessed && change->table->columns->name[0] == '@')
            return refuse_nameless(self, change, err);
        return format->row(self, keyed_layout(self, change->table), change, out, err);
    }
    if (gaps_is_dml(change) && !format->carries_statements)
        return gaps_refuse_dml(format->name, change, err);
    if (format->other)
        format->other(self, change, out);
    return true;
}

static void put_part(struct buf *out, const char *before, const struct messages *list,
                     struct message_part part)
{
    member_json(out, before, part.present ? "" : "null");
    if (part.present)
        json_value_string(out, messages_at(list, part), part.len);
}

static void put_whole(struct buf *out, const struct messages *list, const struct message *message)
{
    member_text(out, "{\"topic\":", message->topic);
    member_number(out, ",\"hash\":", message->hash);
    put_part(out, ",\"key\":", list, message->key);
    buf_str(out, ",\"headers\":{");
    if (message->header) {
        json_value_text(out, message->header);
        put_part(out, ":", list, message->header_value);
    }
    put_part(out, "},\"value\":", list, message->value);
    buf_str(out, "}\n");
}

/* A line for each value. */
static bool keyed_encode(struct encoder *encoder, const struct change *change, struct buf *out,
                         struct error *err)
{
    struct keyed *self = (struct keyed *)encoder;
    struct messages *lines = &self->lines;
    messages_clear(lines);
    if (!keyed_emit(encoder, change, lines, err))
        return false;
    for (const struct message *line = lines->items; line < lines->items + lines->count; line++) {
        if (self->shows_keys) {
            put_whole(out, lines, line);
        } else if (line->value.present &&
                   (line->kind == MESSAGE_ROW || !self->format->streams_only_rows)) {
            buf_add(out, messages_at(lines, line->value), line->value.len);
            buf_char(out, '\n');
        }
    }
    return true;
}

static void keyed_reset(struct encoder *encoder)
{
    struct keyed *self = (struct keyed *)encoder;
    self->now_us = clock_wall_us();
    self->batches++;
    if (self->layouts.count > MOST_LAYOUTS)
        drop_layouts(self);
}

static bool keyed_configure(struct encoder *encoder, const char *key, const char *value,
                            struct error *err)
{
    struct keyed *self = (struct keyed *)encoder;
    if (strcmp(key, "show-keys") == 0)
        return keyed_switch(key, value, &self->shows_keys, err);
    error_format(err, ERROR_USAGE, "the %s format has no option %s", self->format->name, key);
    if (!self->format->set)
        return error_hint(err, "it has only show-keys");
    error_advise(err, "its options are show-keys, %s", self->format->settings);
    return self->format->set(self, key, value, err);
}

static void keyed_close(struct encoder *encoder)
{
    struct keyed *self = (struct keyed *)encoder;
    if (self->format->release)
        self->format->release(self);
    drop_layouts(self);
    map_free(&self->layouts);
    messages_free(&self->lines);
    buf_free(&self->text);
    free(self->completed);
    arena_free(&self->arena);
    free(self);
}

struct keyed *keyed_open(const struct keyed_format *format, const struct encoder_options *options)
{
    struct keyed *self = mem_alloc(1, format->size);
    self->base = (struct encoder){keyed_encode, keyed_reset, keyed_close, .emit = keyed_emit,
                                  .configure = keyed_configure};
    self->format = format;
    self->prefix = arena_strdup(&self->arena, options->prefix ? options->prefix : "dbweir");
    self->now_us = clock_wall_us();
    return self;
}

struct message *keyed_add(const struct keyed *self, enum message_kind kind,
                          const struct layout *layout, struct messages *out)
{
    struct message *message = messages_add(out, kind);
    message->topic = self->prefix;
    message->db = layout ? layout->table->db : NULL;
    message->table = layout ? layout->table->name : NULL;
    return message;
}

struct message *keyed_add_ddl(const struct keyed *self, const struct statement *statement,
                              struct messages *out)
{
    struct message *message = keyed_add(self, MESSAGE_SCHEMA, NULL, out);
    struct subject subject = encoder_subject(statement);
    message->db = subject.db;
    message->table = subject.table;
    return message;
}

bool keyed_require(const struct keyed *self, const struct change *change, bool whole,
                   struct error *err)
{
    const struct table *table = change->table;
    for (size_t i = 0; change->flags & CHANGE_PARTIAL && i < table->column_count; i++) {
        bool is_large = table->columns[i].type.form == FORM_LARGE;
        enum cell_state after = change->after ? change->after[i].state : CELL_VALUE;
        bool lacks = (!is_large && change->before && change->before[i].state > CELL_NULL) ||
                     (after == CELL_ABSENT && !(is_large && self->format->marks_absent));
        if (after != CELL_PARTIAL && !(whole && lacks))
            continue;
        error_format(err, ERROR_CONFIG,
                     "at %s the log does not have the whole value of %s.%s.%s, which the %s format "
                     "needs",
                     change->txn->pos, table->db, table->name, table->columns[i].name,
                     self->format->name);
        return error_hint(err, "the source must log whole rows: for MySQL, binlog_row_image=FULL");
    }
    return true;
}

bool keyed_choice(const char *key, const char *value, const char *choices, unsigned *choice,
                  struct error *err)
{
    unsigned place = 0;
    for (const char *at = choices; *at; place++) {
        size_t len = strcspn(at, "|");
        if (len == strlen(value) && strncasecmp(at, value, len) == 0) {
            *choice = place;
            return true;
        }
        at += len + (at[len] == '|');
    }
    return error_set(err, ERROR_USAGE, "%s=%s is not one of %s", key, value, choices);
}

bool keyed_switch(const char *key, const char *value, bool *on, struct error *err)
{
    unsigned choice = 0;
    bool ok = keyed_choice(key, value, "false|true", &choice, err);
    *on = choice;
    return ok;
}
