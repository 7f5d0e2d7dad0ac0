/* Table maps, and the rows after them, with no more knowledge of a table than the log has. */
#include "base/log.h"
#include "format/json_value.h"
#include "model/json.h"
#include "model/value.h"
#include "mysql/events/show.h"

enum {
    MOST_MAPS = 10000,
    EXTRA_PARTITION = 1,
};

struct shown_table {
    struct buf body; /* Of the event, which seldom differs from the last one with that id. */
    struct table_map map;
    struct row_plan *plan;
};

static void forget(struct shown_table *shown)
{
    if (!shown)
        return;
    plan_free(shown->plan);
    table_unref(shown->map.table);
    buf_free(&shown->body);
    free(shown);
}

static void forget_all(struct shown_tables *tables)
{
    for (size_t i = 0; i < tables->maps.count; i++)
        forget(tables->maps.entries[i].value);
    map_clear(&tables->maps);
}

void shown_tables_free(struct shown_tables *tables)
{
    forget_all(tables);
    map_free(&tables->maps);
    rows_scratch_free(&tables->scratch);
}

bool shown_tables_follow(struct shown_tables *tables, const struct log_format *format,
                         const struct event *event, struct error *err)
{
    tables->scratch.mariadb = format->mariadb;
    tables->scratch.json.whole_doubles_bare = format->version < 80004;
    if (event->type == EVENT_XID && tables->maps.count > MOST_MAPS)
        forget_all(tables);
    if (event->type != EVENT_TABLE_MAP)
        return true;
    uint64_t id;
    struct cursor db, name;
    if (!table_map_peek(event, &id, &db, &name, err))
        return false;
    void **slot = map_slot(&tables->maps, &id, sizeof id);
    struct shown_table *shown = *slot;
    size_t len = cursor_left(&event->body);
    if (shown && shown->body.len == len && memcmp(shown->body.data, event->body.at, len) == 0)
        return true;
    struct table_map map;
    if (!table_map_parse(event, format->mariadb, &map, err))
        return false;
    forget(shown);
    shown = *slot = mem_alloc(1, sizeof *shown);
    *shown = (struct shown_table){.map = map, .plan = plan_new(&map, map.table, err)};
    buf_add(&shown->body, event->body.at, len);
    return shown->plan != NULL;
}

/* A string's type is named only as far as it is known: a BLOB is logged like a TEXT. */
static void show_type(struct fields *fields, const struct type *type,
                      const struct mapped_column *mapped)
{
    static const char *const forms[] = {"varchar or varbinary", "char or binary", "text or blob"};
    struct buf text = {0};
    if (type->kind == TYPE_TEXT && !mapped->knows_charset)
        buf_str(&text, forms[type->form]);
    else if (type->kind == TYPE_ENUM || type->kind == TYPE_SET)
        buf_str(&text, type->kind == TYPE_ENUM ? "enum" : "set");
    else
        type_describe(type, &text);
    fields_string(fields, "type", buf_text(&text));
    buf_free(&text);
}

static void show_column(struct fields *fields, const struct column *column,
                        const struct mapped_column *mapped)
{
    const struct type *type = &column->type;
    fields_string(fields, "name", column->name);
    show_type(fields, type, mapped);
    fields_number(fields, "type_code", mapped->wire_type);
    fields_bool(fields, "nullable", column->nullable);
    if (type->form == FORM_LARGE)
        fields_number(fields, "max_bytes", (1ULL << 8 * mapped->size) - 1);
    else if (type->kind == TYPE_TEXT || type->kind == TYPE_BINARY)
        fields_number(fields, "max_bytes", mapped->max_bytes);
    if (mapped->knows_sign)
        fields_bool(fields, "unsigned", type->kind == TYPE_UINT || type->nonnegative);
    if (mapped->knows_charset)
        fields_string(fields, "collation", type->collation ? type->collation : "binary");
    if (type->shape)
        fields_string(fields, "geometry", type->shape);
    if (type->kind == TYPE_VECTOR && type->length)
        fields_number(fields, "dimensions", type->length);
    if (column->invisible)
        fields_bool(fields, "invisible", true);
    if (!type->label_count)
        return;
    fields_open(fields, "labels", '[');
    for (size_t i = 0; i < type->label_count; i++)
        fields_text(fields, NULL, cursor_over(type->labels[i].text, type->labels[i].len));
    fields_close(fields, ']');
}

static void show_key(struct fields *fields, const struct table *table, const struct index *key)
{
    fields_open(fields, "primary_key", '[');
    for (const struct index_part *part = key->parts; part < key->parts + key->part_count; part++) {
        fields_open(fields, NULL, '{');
        fields_string(fields, "column", table->columns[part->column].name);
        if (part->prefix)
            fields_number(fields, "prefix", part->prefix);
        fields_close(fields, '}');
    }
    fields_close(fields, ']');
}

bool show_table_map(struct fields *fields, const struct shown_tables *tables,
                    const struct event *event, struct error *err)
{
    uint64_t id;
    struct cursor db, name;
    if (!table_map_peek(event, &id, &db, &name, err))
        return false;
    const struct shown_table *shown = map_get(&tables->maps, &id, sizeof id);
    const struct table *table = shown->map.table;
    fields_number(fields, "table_id", id);
    fields_text(fields, "db", db);
    fields_text(fields, "table", name);
    fields_number(fields, "map_flags", shown->map.flags);
    if (table->index_count)
        show_key(fields, table, table->indexes);
    fields_open_lines(fields, "columns");
    for (size_t i = 0; i < table->column_count; i++) {
        fields_open_line(fields);
        show_column(fields, &table->columns[i], &shown->map.columns[i]);
        fields_close_line(fields);
    }
    fields_close_lines(fields);
    return true;
}

static void show_image(struct fields *fields, const char *name, const struct table *table,
                       const struct cell *cells)
{
    if (!cells)
        return;
    fields_open(fields, name, '{');
    for (size_t i = 0; i < table->column_count; i++) {
        if (cells[i].state > CELL_NULL)
            continue;
        struct buf *out = fields_name(fields, table->columns[i].name);
        if (fields->json)
            json_value_put(out, table, i, &cells[i], fields->bigint_strings);
        else
            value_describe(out, &table->columns[i].type, &cells[i], SIZE_MAX);
    }
    fields_close(fields, '}');
}

static bool has_diffs(const struct cell *cell)
{
    struct json_edit edit;
    for (struct cursor edits = json_edits(cell); json_edit_next(&edits, &edit);) {
        if (edit.op != JSON_RETYPE)
            return true;
    }
    return cell->state == CELL_PARTIAL;
}

static void show_diffs(struct fields *fields, const struct table *table, const struct cell *cells)
{
    struct buf calls = {0};
    fields_open(fields, "diff", '{');
    for (size_t i = 0; i < table->column_count; i++) {
        if (!has_diffs(&cells[i]))
            continue;
        calls.len = 0;
        json_put_diff_calls(&cells[i], table->columns[i].name, &calls);
        struct buf *out = fields_name(fields, table->columns[i].name);
        (fields->json ? json_value_string : log_put_printable)(out, calls.data, calls.len);
    }
    fields_close(fields, '}');
    buf_free(&calls);
}

/* MariaDB logs the fractional times of its version 5.3 like whole ones, which are shorter. */
static bool may_hide_sizes(const struct row_plan *plan)
{
    for (size_t i = 0; i < plan->field_count; i++) {
        if (plan->fields[i].op >= OP_OLD_DATETIME && plan->fields[i].op <= OP_OLD_TIME)
            return true;
    }
    return false;
}

static bool show_changes(struct fields *fields, const struct rows_event *rows,
                         const struct row_plan *plan, struct rows_scratch *scratch,
                         struct error *err)
{
    struct batch *batch = batch_new();
    bool ok = rows_decode(rows, plan, NULL, scratch, batch, err);
    if (ok) {
        fields_open_lines(fields, "rows");
        for (size_t i = 0; i < batch->change_count; i++) {
            fields_open_line(fields);
            show_image(fields, "before", plan->table, batch->changes[i].before);
            show_image(fields, "after", plan->table, batch->changes[i].after);
            if (rows->partial_json)
                show_diffs(fields, plan->table, batch->changes[i].after);
            fields_close_line(fields);
        }
        fields_close_lines(fields);
    } else if (scratch->mariadb && may_hide_sizes(plan)) {
        fields_bytes(fields, "undecoded_rows", rows->images);
        ok = true;
    }
    batch_unref(batch);
    return ok || error_wrap(err, "table %s.%s", plan->table->db, plan->table->name);
}

bool show_rows(struct fields *fields, struct shown_tables *tables, const struct event *event,
               struct error *err)
{
    struct rows_event rows;
    if (!rows_parse(event, &rows, err))
        return false;
    const struct shown_table *shown = map_get(&tables->maps, &rows.table_id, sizeof rows.table_id);
    fields_number(fields, "table_id", rows.table_id);
    if (shown) {
        fields_string(fields, "db", shown->map.table->db);
        fields_string(fields, "table", shown->map.table->name);
    }
    fields_number(fields, "rows_flags", rows.flags);
    fields_bool(fields, "statement_end", rows.flags & ROWS_STATEMENT_END);
    struct cursor extra = rows.extra;
    if (cursor_u8(&extra) == EXTRA_PARTITION) {
        fields_number(fields, "partition", cursor_le(&extra, 2));
        if (rows.kind == CHANGE_UPDATE)
            fields_number(fields, "source_partition", cursor_le(&extra, 2));
    } else if (cursor_left(&rows.extra)) {
        fields_bytes(fields, "extra", rows.extra);
    }
    if (shown)
        return show_changes(fields, &rows, shown->plan, &tables->scratch, err);
    return !cursor_left(&rows.images) ||
           error_set(err, ERROR_CORRUPT, "these rows have no table map");
}
