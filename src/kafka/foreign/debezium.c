/* Debezium's envelope, with or without the schema that Kafka Connect wraps round it. */
#include "kafka/foreign/foreign.h"

#include "base/clock.h"
#include "base/number.h"
#include "sql/expression.h"

/* By the end of a schema's name, or else by its type. */
static const struct {
    const char *name, *type;
    int64_t per_second;
} types[] = {
    {"Year", "year"},
    {"Date", "date"},
    {"IsoDate", "date"},
    {"Time", "time(3)", 1000},
    {"MicroTime", "time(6)", 1000000},
    {"NanoTime", "time(6)", 1000000000},
    {"IsoTime", "time(6)"},
    {"Timestamp", "datetime(3)", 1000},
    {"MicroTimestamp", "datetime(6)", 1000000},
    {"NanoTimestamp", "datetime(6)", 1000000000},
    {"IsoTimestamp", "datetime(6)"},
    {"ZonedTimestamp", "timestamp(6) null"},
    {"Json", "json"},
    {"Point", "geometry"},
    {"Geometry", "geometry"},
    {"FloatVector", "vector(16383)"},
    {"boolean", "tinyint(1)"},
    {"int8", "tinyint"},
    {"int16", "smallint"},
    {"int32", "int"},
    {"int64", "bigint"},
    {"float", "float"},
    {"double", "double"},
    {"string", "longtext"},
    {"bytes", "longblob"},
};

static int parameter(const struct json_node *field, const char *name, int fallback)
{
    const char *text = json_member_text(json_member(field, "parameters"), name);
    uint64_t value;
    return text && number_parse_u64(text, strlen(text), &value) && value < 1000 ? (int)value
                                                                                : fallback;
}

static struct sketch read_sketch(const struct json_node *field, struct arena *arena)
{
    const char *type = json_member_text(field, "type"), *name = json_member_text(field, "name");
    const char *optional = json_member_text(field, "optional");
    const char *column = json_member_text(field, "field");
    type = type ? type : "";
    name = name && strrchr(name, '.') ? strrchr(name, '.') + 1 : "";
    struct sketch sketch = {column ? column : "", type, optional && *optional == 'f',
                            strcmp(type, "string") == 0 ? SPELLED_AS_STRING : SPELLED_AS_USUAL,
                            .scale = -1};
    if (strcmp(name, "Decimal") == 0) {
        sketch.scale = parameter(field, "scale", 0);
        sketch.type = arena_printf(arena, "decimal(%d,%d)",
                                   parameter(field, "connect.decimal.precision", 65), sketch.scale);
        return sketch;
    }
    if (strcmp(name, "Bits") == 0) {
        sketch.type = arena_printf(arena, "bit(%d)", parameter(field, "length", 64));
        return sketch;
    }
    size_t i = 0;
    while (i < COUNT_OF(types) && strcmp(types[i].name, name) != 0 &&
           strcmp(types[i].name, type) != 0)
        i++;
    if (i < COUNT_OF(types)) {
        sketch.type = types[i].type;
        sketch.per_second = types[i].per_second;
    }
    return sketch;
}

/* `schema` is that of `row`, or NULL. */
static void read_columns(struct foreign *foreign, const struct json_node *schema,
                         const struct json_node *row, struct outline *outline)
{
    struct arena *arena = &foreign->scratch;
    const struct json_node *fields = json_member(schema, "fields");
    for (const struct json_node *field = fields ? fields->first : NULL; field; field = field->next)
        *ARENA_PUSH(arena, outline->columns, outline->column_count) = read_sketch(field, arena);
    if (fields || !row || row->kind != JSON_NODE_OBJECT)
        return;
    for (const struct json_node *member = row->first; member; member = member->next)
        *ARENA_PUSH(arena, outline->columns, outline->column_count) =
            (struct sketch){member->name, .spelling = SPELLED_AS_USUAL,
                            .scale = foreign->decimal_strings ? SCALE_OF_DIGITS : -1};
}

static const struct json_node *unwrap(const struct json_node *root, const struct json_node **schema)
{
    const struct json_node *payload = json_member(root, "payload");
    *schema = payload && root->count == 2 ? json_member(root, "schema") : NULL;
    return *schema && (*schema)->kind == JSON_NODE_OBJECT ? payload : root;
}

/* Gives NULL, with success, for a message without a key. */
static bool read_key(struct reading *reading, struct outline *outline, const struct json_node **key,
                     const struct json_node **schema, struct error *err)
{
    const struct foreign_message *message = reading->message;
    struct arena *arena = &reading->foreign->scratch;
    *key = *schema = NULL;
    if (!message->key)
        return true;
    const struct json_node *root = json_read(arena, message->key, message->key_len, err);
    if (!root)
        return error_wrap(err, "the key is not JSON");
    *key = unwrap(root, schema);
    for (const struct json_node *part = (*key)->first; part && part->name; part = part->next) {
        if (strcmp(part->name, "__dbz__physicalTableIdentifier") != 0)
            *ARENA_PUSH(arena, outline->key, outline->key_count) = part->name;
    }
    return true;
}

bool foreign_read_tombstone(struct reading *reading, struct error *err)
{
    struct arena *arena = &reading->foreign->scratch;
    char *db = arena_strdup(arena, reading->message->topic), *name = strrchr(db, '.');
    if (name)
        *name++ = '\0';
    if (!name || !strrchr(db, '.')) /* Only a topic that is one table's can be compacted. */
        return true;
    struct outline outline = {strrchr(db, '.') + 1, name};
    const struct json_node *key, *schema;
    if (!read_key(reading, &outline, &key, &schema, err))
        return false;
    read_columns(reading->foreign, schema, key, &outline);
    reading->time_us = clock_wall_us();
    return foreign_add_row(reading, &outline, CHANGE_DELETE, key, NULL, NULL, err);
}

static const struct json_node *find_field(const struct json_node *schema, const char *name)
{
    const struct json_node *fields = json_member(schema, "fields");
    for (const struct json_node *field = fields ? fields->first : NULL; field;
         field = field->next) {
        const char *own = json_member_text(field, "field");
        if (own && strcmp(own, name) == 0)
            return field;
    }
    return NULL;
}

static void add_truncate(struct reading *reading, const struct outline *outline)
{
    struct buf sql = {0};
    buf_str(&sql, "TRUNCATE TABLE ");
    expression_quote_name(outline->name, &sql);
    foreign_add_ddl(reading, outline->db, sql.data, sql.len);
    buf_free(&sql);
}

static bool read_change(struct reading *reading, const struct json_node *envelope,
                        const struct json_node *schema, const char *op, struct error *err)
{
    static const char ops[] = {[CHANGE_INSERT] = 'c',
                               [CHANGE_UPDATE] = 'u',
                               [CHANGE_DELETE] = 'd',
                               [CHANGE_READ] = 'r',
                               '\0'};
    const struct json_node *source = json_member(envelope, "source"), *key, *key_schema;
    const struct json_node *before = json_member(envelope, "before");
    const struct json_node *after = json_member(envelope, "after");
    struct outline outline = {json_member_text(source, "db"), json_member_text(source, "table")};
    if (!outline.db || !outline.name)
        return error_set(err, ERROR_CORRUPT, "a change of Debezium's names no table");
    if (strcmp(op, "t") == 0) {
        add_truncate(reading, &outline);
        return true;
    }
    if (strlen(op) != 1 || !strchr(ops, *op))
        return error_set(err, ERROR_UNSUPPORTED, "a change of Debezium's has the op %.20s", op);
    read_columns(reading->foreign, find_field(schema, "after"), *op == 'd' ? before : after,
                 &outline);
    return read_key(reading, &outline, &key, &key_schema, err) &&
           foreign_add_row(reading, &outline, (enum change_kind)(strchr(ops, *op) - ops), before,
                           NULL, after, err);
}

static bool is_text(const char *text, const char *wanted)
{
    return text && strcmp(text, wanted) == 0;
}

bool foreign_read_debezium(struct reading *reading, const struct json_node *root, struct error *err)
{
    const struct json_node *schema, *envelope = unwrap(root, &schema);
    const struct json_node *source = json_member(envelope, "source");
    const struct json_node *ddl = json_member(envelope, "ddl"),
                           *time = json_member(source, "ts_ms");
    const char *op = json_member_text(envelope, "op");
    const char *connector = json_member_text(source, "connector");
    bool is_beat = envelope->count == 1 && json_member(envelope, "ts_ms");
    if (is_beat || (json_member(envelope, "status") && json_member(envelope, "event_count")))
        return true;
    if ((!op && !(ddl && ddl->text)) ||
        !(is_text(connector, "mysql") || is_text(connector, "mariadb"))) {
        error_format(err, ERROR_UNSUPPORTED, "the message is JSON of a kind that is not read");
        return error_hint(err, "dbweir reads the formats dbweir, canal and debezium: the last from "
                               "the MySQL or MariaDB connector, and not unwrapped");
    }
    foreign_note_time(reading, time);
    reading->txn_id = json_member_text(source, "gtid");
    if (op)
        return read_change(reading, envelope, schema, op, err);
    /* A snapshot's DROP and CREATE only describe what is there. */
    const char *snapshot = json_member_text(source, "snapshot");
    if (!snapshot || is_text(snapshot, "false"))
        foreign_add_ddl(reading, json_member_text(envelope, "databaseName"), ddl->text, ddl->len);
    return true;
}
