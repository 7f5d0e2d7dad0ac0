/*
 * Canal's flat message, with one row in each and every value a string:
 *
 *     {"data":[{…}],"database":…,"es":…,"gtid":"","id":…,"isDdl":false,"mysqlType":{…},
 *      "old":[{…}],"pkNames":[…],"sql":"","sqlType":{…},"table":…,"ts":…,"type":"UPDATE"}
 */
#include "base/clock.h"
#include "format/gaps.h"
#include "format/keyed/canal_parts.h"
#include "format/keyed/formats.h"
#include "format/keyed/types.h"

enum partitioning {
    BY_NOTHING,
    BY_TABLE,
    BY_KEY,
};

struct canal {
    struct keyed keyed;
    unsigned partitioning;
    bool hashes_database, sends_ddl;
    unsigned shows_json_calls;
};

static void write_year(struct buf *out, struct slot *slot, const struct cell *cell)
{
    if (cell->u)
        write_quoted(out, slot, cell);
    else
        buf_str(out, "\"0000\"");
}

static value_writer *choose(const struct keyed *keyed, const struct type *type)
{
    if (type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE)
        return write_java_quoted;
    if (type->kind == TYPE_JSON && ((const struct canal *)keyed)->shows_json_calls)
        return write_json_calls;
    return type_is_binary(type)      ? write_latin1
           : type->kind == TYPE_YEAR ? write_year
                                     : write_quoted;
}

static void plan(struct keyed *keyed, struct layout *layout)
{
    layout->own = (void *)canal_describe_columns(layout, types_put_declared, &keyed->text);
}

/* Canal looks at the value too. */
static enum jdbc_type code_of(const struct type *type, const struct cell *cell)
{
    static const enum jdbc_type wider[] = {[1] = JDBC_SMALLINT,
                                           [2] = JDBC_INTEGER,
                                           [3] = JDBC_INTEGER,
                                           [4] = JDBC_BIGINT,
                                           [8] = JDBC_DECIMAL};
    bool is_null = cell->state == CELL_NULL;
    switch (type->kind) {
    case TYPE_UINT:
        return cell->state == CELL_VALUE && cell->u >> (8 * type->size - 1) ? wider[type->size]
                                                                            : types_jdbc(type);
    case TYPE_FLOAT:
        return JDBC_REAL;
    case TYPE_ENUM:
        return JDBC_INTEGER;
    case TYPE_SET:
        return is_null ? JDBC_BLOB : JDBC_BIT;
    case TYPE_JSON:
        return is_null ? JDBC_OTHER : JDBC_VARCHAR;
    case TYPE_TEXT:
        return type->form == FORM_LARGE ? JDBC_CLOB : types_jdbc(type);
    default:
        return types_jdbc(type);
    }
}

static uint32_t hash_of(struct canal *self, const struct layout *layout, const struct cell *row)
{
    const struct table *table = layout->table;
    struct buf *text = &self->keyed.text;
    if (self->partitioning == BY_NOTHING)
        return 0;
    if (self->partitioning == BY_TABLE || !layout->key.count)
        return message_hash_java(0, table->name, strlen(table->name));
    uint32_t hash = self->hashes_database ? message_hash_java(0, table->db, strlen(table->db)) : 0;
    for (size_t i = 0; i < layout->key.count; i++, text->len = 0) {
        slot_put_text(text, &layout->key.items[i], row);
        hash ^= message_hash_java(0, buf_text(text), text->len);
    }
    return hash;
}

static void put_times(const struct keyed *keyed, const struct txn *txn, struct buf *out)
{
    member_number(out, ",\"es\":", txn->time_us / US_PER_SECOND * 1000);
    member_number(out, ",\"gtid\":\"\",\"id\":", (int64_t)keyed->batches);
}

static bool put_row(struct keyed *keyed, struct layout *layout, const struct change *change,
                    struct messages *list, struct error *err)
{
    struct canal *self = (struct canal *)keyed;
    if (!self->shows_json_calls && !keyed_require(keyed, change, false, err))
        return error_hint(err,
                          "%s; or pass the edits on, with --format-option "
                          "partial-json=expression",
                          err->hint);
    struct buf *out = &list->bytes;
    size_t start = out->len;
    const struct cell *row = keyed_row(change);
    buf_str(out, "{\"data\":[");
    slots_put_object(out, &layout->columns, row, NULL);
    member_json(out, "],\"database\":", layout->db);
    put_times(keyed, change->txn, out);
    member_json(out, ",\"isDdl\":false,\"mysqlType\":", layout->own);
    canal_put_middle(out, layout, change);
    for (size_t i = 0; i < layout->columns.count; i++) {
        const struct slot *slot = &layout->columns.items[i];
        buf_str(out, i ? "," : "");
        member_number(out, slot->label, code_of(slot->type, &row[i]));
    }
    canal_put_end(out, keyed, layout, change);
    struct message *message = keyed_add(keyed, MESSAGE_ROW, layout, list);
    message->value = messages_since(list, start);
    message->hash = message_hash_magnitude(hash_of(self, layout, keyed_row(change)));
    return true;
}

static void put_other(struct keyed *keyed, const struct change *change, struct messages *list)
{
    if (!keyed_is_ddl(change)) {
        if (!gaps_is_dml(change))
            return;
    } else if (!((struct canal *)keyed)->sends_ddl) {
        gaps_warn_of_truncate(keyed->format->name, change->statement);
        return;
    }
    struct buf *out = &list->bytes;
    size_t start = out->len;
    struct message *message = keyed_add_ddl(keyed, change->statement, list);
    member_text(out, "{\"data\":null,\"database\":", message->db ? message->db : "");
    put_times(keyed, change->txn, out);
    canal_put_statement(out, keyed, change->statement);
    message->value = messages_since(list, start);
}

static bool set(struct keyed *keyed, const char *key, const char *value, struct error *err)
{
    struct canal *self = (struct canal *)keyed;
    if (strcmp(key, "partition") == 0)
        return keyed_choice(key, value, "one|table|key", &self->partitioning, err);
    if (strcmp(key, "partial-json") == 0)
        return keyed_choice(key, value, "document|expression", &self->shows_json_calls, err);
    if (strcmp(key, "database-hash") == 0)
        return keyed_switch(key, value, &self->hashes_database, err);
    return strcmp(key, "ddl") == 0 && keyed_switch(key, value, &self->sends_ddl, err);
}

struct encoder *canal_open(const struct encoder_options *options)
{
    static const struct keyed_format format = {"canal",
                                               sizeof(struct canal),
                                               choose,
                                               plan,
                                               put_row,
                                               put_other,
                                               set,
                                               "partition, database-hash, partial-json and ddl",
                                               .carries_statements = true};
    struct canal *self = (struct canal *)keyed_open(&format, options);
    self->hashes_database = self->sends_ddl = true;
    return &self->keyed.base;
}
