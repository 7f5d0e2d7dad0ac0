#include "plugin/view.h"

#include "format/encoder.h"
#include "format/json_value.h"
#include "format/plain.h"
#include "model/json.h"

#include <stdio.h>

enum {
    MOST_TABLES = 50000
};

void view_free(struct viewer *view)
{
    map_free(&view->tables);
    arena_free(&view->table_arena);
    arena_free(&view->row_arena);
    buf_free(&view->text);
}

static dbweir_type type_of(const struct type *type)
{
    switch (type->kind) {
    case TYPE_INT:
        return DBWEIR_TYPE_INT;
    case TYPE_UINT:
    case TYPE_BIT:
    case TYPE_YEAR:
        return DBWEIR_TYPE_UINT;
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return DBWEIR_TYPE_DOUBLE;
    case TYPE_DECIMAL:
        return DBWEIR_TYPE_DECIMAL;
    case TYPE_DATE:
        return DBWEIR_TYPE_DATE;
    case TYPE_TIME:
        return DBWEIR_TYPE_TIME;
    case TYPE_DATETIME:
        return DBWEIR_TYPE_DATETIME;
    case TYPE_TIMESTAMP:
        return DBWEIR_TYPE_TIMESTAMP;
    case TYPE_JSON:
        return DBWEIR_TYPE_JSON;
    default:
        return type_is_binary(type) ? DBWEIR_TYPE_BINARY : DBWEIR_TYPE_TEXT;
    }
}

static dbweir_table *describe(struct viewer *view, const struct table *table)
{
    struct arena *arena = &view->table_arena;
    dbweir_column *columns = arena_alloc(arena, table->column_count * sizeof *columns);
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        view->text.len = 0;
        type_describe(&column->type, &view->text);
        columns[i] = (dbweir_column){
            .name = arena_strdup(arena, column->name),
            .type = type_of(&column->type),
            .nullable = column->nullable,
            .precision =
                column->type.kind == TYPE_DECIMAL && column->type.length != DECIMAL_ANY_LENGTH
                    ? column->type.length
                    : 0,
            .scale = column->type.scale == DECIMAL_ANY_SCALE ? 0 : column->type.scale,
            .declared = arena_strdup(arena, buf_text(&view->text)),
        };
    }
    for (size_t i = 0; table->identity && i < table->identity->part_count; i++)
        columns[table->identity->parts[i].column].key = (unsigned)i + 1;
    dbweir_table described = {arena_strdup(arena, table->db), arena_strdup(arena, table->name),
                              columns, table->column_count, table->serial};
    return arena_copy(arena, &described, sizeof described);
}

const dbweir_table *view_table(struct viewer *view, const struct table *table)
{
    arena_reset(&view->row_arena);
    if (view->last && view->last->version == table->serial)
        return view->last;
    if (view->tables.count >= MOST_TABLES) {
        map_clear(&view->tables);
        arena_reset(&view->table_arena);
    }
    void **slot = map_slot(&view->tables, &table->serial, sizeof table->serial);
    if (!*slot)
        *slot = describe(view, table);
    return view->last = *slot;
}

static void put_edits(struct buf *out, const struct cell *cell)
{
    static const char *const ops[] = {"replace", "insert", "remove"};
    struct json_edit edit;
    buf_char(out, '[');
    for (struct cursor edits = json_edits(cell); json_edit_next(&edits, &edit);) {
        if (edit.op == JSON_RETYPE)
            continue;
        buf_printf(out, "%s{\"op\":\"%s\",\"path\":", out->len > 1 ? "," : "", ops[edit.op]);
        json_value_string(out, edit.path, edit.path_len);
        if (edit.op != JSON_REMOVE) {
            buf_str(out, ",\"value\":");
            json_value_string(out, edit.value, edit.value_len);
        }
        buf_char(out, '}');
    }
    buf_char(out, ']');
}

static dbweir_value value_of(struct viewer *view, const struct table *table, size_t column,
                             const struct cell *cell)
{
    const struct type *type = &table->columns[column].type;
    if (cell->state == CELL_NULL || cell->state == CELL_ABSENT)
        return (dbweir_value){cell->state == CELL_NULL ? DBWEIR_NULL : DBWEIR_ABSENT};
    dbweir_type shown = type_of(type);
    if (shown <= DBWEIR_TYPE_DOUBLE) /* The number is in the same eight bytes. */
        return (dbweir_value){shown == DBWEIR_TYPE_INT    ? DBWEIR_INT
                              : shown == DBWEIR_TYPE_UINT ? DBWEIR_UINT
                                                          : DBWEIR_DOUBLE,
                              .u = cell->u};
    if (shown == DBWEIR_TYPE_BINARY)
        return (dbweir_value){DBWEIR_BYTES, cell->len, .data = cell->len ? cell->bytes : ""};
    view->text.len = 0;
    if (cell->state == CELL_PARTIAL)
        put_edits(&view->text, cell);
    else
        plain_put(&view->text, table, column, cell);
    return (dbweir_value){cell->state == CELL_PARTIAL   ? DBWEIR_EDITS
                          : plain_is_binary(type, cell) ? DBWEIR_BYTES
                                                        : DBWEIR_TEXT,
                          view->text.len,
                          .data =
                              arena_copy(&view->row_arena, buf_text(&view->text), view->text.len)};
}

dbweir_value *view_row(struct viewer *view, const struct table *table, const struct cell *row)
{
    if (!row)
        return NULL;
    dbweir_value *values = arena_alloc(&view->row_arena, table->column_count * sizeof *values);
    for (size_t i = 0; i < table->column_count; i++)
        values[i] = value_of(view, table, i, &row[i]);
    return values;
}

void view_change(struct viewer *view, const struct change *change, dbweir_change *out)
{
    static const dbweir_op ops[] = {
        [CHANGE_INSERT] = DBWEIR_INSERT, [CHANGE_UPDATE] = DBWEIR_UPDATE,
        [CHANGE_DELETE] = DBWEIR_DELETE, [CHANGE_READ] = DBWEIR_READ,
        [CHANGE_BEGIN] = DBWEIR_BEGIN,   [CHANGE_COMMIT] = DBWEIR_COMMIT,
        [CHANGE_STATEMENT] = DBWEIR_DDL, [CHANGE_HEARTBEAT] = DBWEIR_HEARTBEAT,
    };
    const struct txn *txn = change->txn;
    *out = (dbweir_change){ops[change->kind], encoder_op_name(change),     .txn = txn->id,
                           .pos = txn->pos,   .pos_after = txn->pos_after, .time_us = txn->time_us};
    if (change_is_row(change)) {
        out->table = view_table(view, change->table);
        out->before = view_row(view, change->table, change->before);
        out->after = view_row(view, change->table, change->after);
    } else if (change->kind == CHANGE_STATEMENT) {
        out->op = change->statement->kind == STATEMENT_DML ? DBWEIR_STATEMENT : DBWEIR_DDL;
        out->sql = change->statement->sql;
        out->sql_len = change->statement->sql_len;
    }
}

void view_put_error(const struct error *err, dbweir_error *out)
{
    out->kind = err->kind == ERROR_USAGE                           ? DBWEIR_ERROR_USAGE
                : error_is_passing(err) || err->kind == ERROR_BUSY ? DBWEIR_ERROR_TRANSIENT
                                                                   : DBWEIR_ERROR_FAILED;
    snprintf(out->message, sizeof out->message, "%s", err->message);
    snprintf(out->hint, sizeof out->hint, "%s", err->hint);
}

bool view_take_error(const dbweir_error *from, struct error *err)
{
    error_format(err,
                 from->kind == DBWEIR_ERROR_USAGE       ? ERROR_USAGE
                 : from->kind == DBWEIR_ERROR_TRANSIENT ? ERROR_TRANSIENT
                                                        : ERROR_CONFIG,
                 "%.*s", (int)sizeof from->message,
                 from->message[0] ? from->message : "it failed, and did not say why");
    return error_hint(err, "%.*s", (int)sizeof from->hint, from->hint);
}
