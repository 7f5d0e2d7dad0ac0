#include "kafka/foreign/foreign.h"

#include "base/number.h"
#include "model/sound.h"
#include "mysql/ddl/script.h"

#include <inttypes.h>

enum {
    MOST_TABLES = 10000,
    SHOWN_VALUE_BYTES = 60,
};

static struct statement_context context_in(const char *db)
{
    return (struct statement_context){db, .version = 99999, .explicit_timestamps = true,
                                      .server_collation = "utf8mb4_bin"};
}

bool foreign_open(struct foreign *foreign, const struct capture_request *request, struct error *err)
{
    const char *decimals = endpoint_property(request->source, "decimals");
    struct statement_context context = context_in(NULL);
    foreign->request = request;
    foreign->decimal_strings = decimals && strcmp(decimals, "string") == 0;
    if (decimals && !foreign->decimal_strings && strcmp(decimals, "precise") != 0)
        return error_set(err, ERROR_USAGE, "decimals=%s is not one of precise|string", decimals);
    return !request->definitions ||
           script_define(request->definitions, &context, &foreign->supplied, err);
}

static void forget_tables(struct foreign *foreign)
{
    for (size_t i = 0; i < foreign->tables.count; i++)
        table_unref(foreign->tables.entries[i].value);
    map_clear(&foreign->tables);
}

void foreign_close(struct foreign *foreign)
{
    forget_tables(foreign);
    map_free(&foreign->tables);
    catalog_free(&foreign->supplied);
    buf_free(&foreign->key);
    arena_free(&foreign->scratch);
}

/* The type lives in `holder`, under a name of its own. */
static bool parse_type(const char *text, struct catalog *holder, struct type *type,
                       struct error *err)
{
    struct statement_context context = context_in("d");
    struct buf sql = {0}, name = {0};
    buf_printf(&name, "t%zu", holder->tables.count);
    buf_printf(&sql, "CREATE TABLE %s (c %s) CHARSET utf8mb4", buf_text(&name), text);
    struct statement *statement = statement_new(sql.data, sql.len, &context);
    bool ok = ddl_parse(statement, err) && ddl_apply(statement, holder, err);
    const struct table *table = ok ? catalog_find(holder, "d", buf_text(&name)) : NULL;
    ok = table && table->column_count == 1;
    if (ok)
        *type = table->columns->type;
    statement_free(statement);
    buf_free(&sql);
    buf_free(&name);
    return ok || error_set(err, ERROR_UNSUPPORTED, "%.100s is not a type that is known", text);
}

static const struct column *column_in(const struct table *table, const char *name)
{
    int at = table ? table_find_column(table, name) : -1;
    return at < 0 ? NULL : &table->columns[at];
}

/* Canal's types are exact. Debezium's tell no lengths, so the target's are better where known. */
static bool make_column(const struct sketch *sketch, const struct table *supplied,
                        const struct table *suggested, struct catalog *holder,
                        struct column *column, struct error *err)
{
    const struct column *defined = column_in(supplied, sketch->name);
    const struct column *known = defined ? defined : column_in(suggested, sketch->name);
    *column = known ? *known : (struct column){.nullable = !sketch->required};
    column->name = sketch->name;
    if (!known && !sketch->type) {
        error_format(err, ERROR_CONFIG, "the message has no schema, so its type is not known");
        return error_hint(err, "give the source's CREATE TABLE statements with --define FILE");
    }
    if (!defined && sketch->type && (!known || sketch->spelling == SPELLED_BY_CANAL) &&
        !parse_type(sketch->type, holder, &column->type, err))
        return false;
    if (column->type.charset && !column->type.charset->is_utf8) { /* JSON has converted it. */
        column->type.charset = charset_utf8mb4;
        column->type.collation = "utf8mb4_bin";
    }
    return true;
}

static void add_key(struct table *table, const struct outline *outline)
{
    struct index key = {"PRIMARY", INDEX_PRIMARY};
    for (size_t i = 0; i < outline->key_count; i++) {
        int at = table_find_column(table, outline->key[i]);
        if (at < 0)
            return;
        *ARENA_PUSH(&table->arena, key.parts, key.part_count) = (struct index_part){at};
    }
    for (size_t i = 0; i < key.part_count; i++)
        table->columns[key.parts[i].column].nullable = false;
    if (key.part_count)
        *ARENA_PUSH(&table->arena, table->indexes, table->index_count) = key;
}

static const struct table *make_table(struct foreign *foreign, const struct outline *outline,
                                      struct error *err)
{
    const struct capture_request *request = foreign->request;
    const struct table *supplied = catalog_find(&foreign->supplied, outline->db, outline->name);
    if (!supplied)
        supplied = catalog_find(&foreign->supplied, SCRIPT_ANY_DATABASE, outline->name);
    const struct table *suggested =
        request->suggest ? request->suggest(request->context, outline->db, outline->name) : NULL;
    struct catalog holder = {0};
    struct table *draft = table_new(outline->db, outline->name);
    bool ok = (outline->column_count && outline->column_count <= TABLE_MAX_COLUMNS) ||
              error_set(err, ERROR_CORRUPT, "%s.%s has %zu columns, and must have from 1 to %d",
                        outline->db, outline->name, outline->column_count, TABLE_MAX_COLUMNS);
    for (size_t i = 0; ok && i < outline->column_count; i++)
        ok = make_column(&outline->columns[i], supplied, suggested, &holder,
                         ARENA_PUSH(&draft->arena, draft->columns, draft->column_count), err) ||
             error_wrap(err, "%s.%s.%s", outline->db, outline->name, outline->columns[i].name);
    if (ok)
        add_key(draft, outline);
    const struct table *table = ok ? table_seal(table_clone(draft)) : NULL;
    table_unref(draft);
    catalog_free(&holder);
    return table;
}

static void put_part(struct buf *out, const char *text)
{
    buf_str(out, text ? text : "");
    buf_char(out, '\0');
}

static const struct table *find_table(struct foreign *foreign, const struct outline *outline,
                                      struct error *err)
{
    struct buf *key = &foreign->key;
    key->len = 0;
    put_part(key, outline->db);
    put_part(key, outline->name);
    buf_varint(key, outline->key_count);
    for (size_t i = 0; i < outline->key_count; i++)
        put_part(key, outline->key[i]);
    for (size_t i = 0; i < outline->column_count; i++) {
        put_part(key, outline->columns[i].name);
        put_part(key, outline->columns[i].type);
        buf_char(key, (char)outline->columns[i].required);
    }
    const struct table *table = map_get(&foreign->tables, key->data, key->len);
    if (table)
        return table;
    if (foreign->tables.count == MOST_TABLES)
        forget_tables(foreign);
    table = make_table(foreign, outline, err);
    if (table)
        *map_slot(&foreign->tables, key->data, key->len) = (void *)table;
    return table;
}

void foreign_note_time(struct reading *reading, const struct json_node *time)
{
    uint64_t ms;
    if (time && time->text && number_parse_u64(time->text, time->len, &ms) && ms < INT64_MAX / 1000)
        reading->time_us = (int64_t)ms * 1000;
}

static const struct txn *make_txn(const struct reading *reading, struct arena *arena)
{
    const struct foreign_message *message = reading->message;
    const char *pos = arena_printf(arena, "%s/%d@%" PRId64, message->topic, (int)message->partition,
                                   message->offset);
    struct txn txn = {reading->txn_id ? arena_strdup(arena, reading->txn_id) : pos, pos, pos,
                      reading->time_us};
    return arena_copy(arena, &txn, sizeof txn);
}

static bool refuse_value(const struct table *table, size_t column, const struct json_node *node,
                         struct error *err)
{
    struct buf type = {0};
    type_describe(&table->columns[column].type, &type);
    error_format(err, ERROR_UNSUPPORTED, "%s.%s.%s: %.*s cannot be read as %s", table->db,
                 table->name, table->columns[column].name, SHOWN_VALUE_BYTES,
                 node->text ? node->text : json_node_kind_name(node->kind), buf_text(&type));
    buf_free(&type);
    return error_hint(err, "give the source's CREATE TABLE with --define FILE; and where decimals "
                           "without a schema are digits, add ?decimals=string to the URL");
}

static bool read_image(const struct outline *outline, struct change *change,
                       const struct json_node *image, const struct json_node *overlay,
                       struct arena *arena, const struct cell **out, struct error *err)
{
    const struct table *table = change->table;
    struct cell *row = arena_alloc(arena, table->column_count * sizeof *row);
    const struct json_node *expected = image->first;
    for (size_t i = 0; i < table->column_count; i++) {
        const char *name = outline->columns[i].name;
        const struct type *type = &table->columns[i].type;
        const struct json_node *node =
            expected && strcmp(expected->name, name) == 0 ? expected : json_member(image, name);
        expected = node ? node->next : expected;
        if (overlay && json_member(overlay, name))
            node = json_member(overlay, name);
        row[i] = (struct cell){.state = node ? CELL_NULL : CELL_ABSENT};
        if (!node)
            change->flags = (change->flags & ~CHANGE_LOOSE) | CHANGE_PARTIAL;
        if (node && node->kind != JSON_NODE_NULL &&
            !(foreign_read_value(&outline->columns[i], type, node, arena, &row[i]) &&
              sound_cell(type, &row[i])))
            return refuse_value(table, i, node, err);
    }
    *out = row;
    return true;
}

bool foreign_add_row(struct reading *reading, const struct outline *outline, enum change_kind kind,
                     const struct json_node *before, const struct json_node *overlay,
                     const struct json_node *after, struct error *err)
{
    struct batch *out = reading->out;
    if (!selection_has_table(reading->foreign->request->selection, outline->db, outline->name))
        return true;
    const struct table *table = find_table(reading->foreign, outline, err);
    if (!table)
        return false;
    bool has_before = kind == CHANGE_UPDATE || kind == CHANGE_DELETE;
    bool has_after = kind != CHANGE_DELETE;
    if ((has_before && (!before || before->kind != JSON_NODE_OBJECT)) ||
        (has_after && (!after || after->kind != JSON_NODE_OBJECT)))
        return error_set(err, ERROR_CORRUPT, "a change to %s.%s lacks a row", table->db,
                         table->name);
    batch_hold(out, table);
    struct change *change = batch_add(out, kind, make_txn(reading, &out->arena));
    change->table = table;
    change->flags = CHANGE_NO_CASCADE | CHANGE_STATEMENT_END | (table->identity ? CHANGE_LOOSE : 0);
    return (!has_before ||
            read_image(outline, change, before, overlay, &out->arena, &change->before, err)) &&
           (!has_after ||
            read_image(outline, change, after, NULL, &out->arena, &change->after, err));
}

void foreign_add_ddl(struct reading *reading, const char *db, const char *sql, size_t len)
{
    struct statement_context context = context_in(db && *db ? db : NULL);
    struct statement *statement = statement_new(sql, len, &context);
    struct error unknown;
    ddl_parse(statement, &unknown);
    struct batch *batch = *reading->ddl = batch_new();
    batch_add_statement(batch, make_txn(reading, &batch->arena), statement);
}

bool foreign_read(struct foreign *foreign, const struct foreign_message *message, struct batch *out,
                  struct batch **ddl, struct error *err)
{
    struct reading reading = {foreign, message, out, ddl};
    arena_reset(&foreign->scratch);
    if (!message->value)
        return foreign_read_tombstone(&reading, err);
    const struct json_node *root =
        json_read(&foreign->scratch, message->value, message->value_len, err);
    if (root && json_member(root, "isDdl"))
        return foreign_read_canal(&reading, root, err);
    if (root)
        return foreign_read_debezium(&reading, root, err);
    error_prefix(err, "the message is neither in the dbweir format nor JSON");
    return error_hint(err, "dbweir reads the formats dbweir, debezium (as JSON) and canal");
}
