#include "oceanbase/records/shape.h"

#include "format/oblogmsg/columns.h"
#include "mysql/value/collation.h"

static void put_array(struct buf *out, struct logmsg_array array, size_t width)
{
    buf_add(out, &array.count, sizeof array.count);
    buf_add(out, array.at, array.count * width);
}

static void put_strings(struct buf *out, struct logmsg_strings strings)
{
    size_t positions = 4 * (size_t)strings.count;
    buf_add(out, &strings.count, sizeof strings.count);
    if (strings.count)
        buf_add(out, strings.at, positions + 4 + logmsg_load32(strings.at + positions));
}

static void put_bytes(struct buf *out, struct logmsg_bytes bytes)
{
    buf_add(out, &bytes.len, sizeof bytes.len);
    buf_add(out, bytes.at, bytes.len);
}

void shape_put_signature(struct buf *out, const struct logmsg_record *record)
{
    struct logmsg_key_texts keys = logmsg_find_key_texts(record);
    buf_char(out, (char)record->head.source_type);
    put_bytes(out, record->db);
    put_bytes(out, record->table);
    put_bytes(out, record->encoding);
    put_bytes(out, keys.pk);
    put_bytes(out, keys.uk);
    put_strings(out, record->names);
    put_strings(out, record->encodings);
    put_strings(out, record->origin_types);
    put_array(out, record->pk_index, 4);
    put_array(out, record->uk_index, 4);
    put_array(out, record->types, 1);
    put_array(out, record->flags, 1);
    put_array(out, record->not_nulls, 1);
    put_array(out, record->signs, 1);
    put_array(out, record->lengths, 8);
    put_array(out, record->precisions, 8);
    put_array(out, record->scales, 8);
}

static bool is_hidden(const struct logmsg_column *column)
{
    return column->flags & LOGMSG_HIDDEN_ROW_KEY ||
           (column->name && strcmp(column->name, "__pk_increment") == 0);
}

int shape_find_column(const struct logmsg_record *record, size_t i, const struct table *table)
{
    struct logmsg_column column = logmsg_column_at(record, i);
    if (is_hidden(&column) || !column.name)
        return -1;
    bool in_place = i < table->column_count && strcmp(table->columns[i].name, column.name) == 0;
    return in_place ? (int)i : table_find_column(table, column.name);
}

static bool add_column(struct table *table, const struct logmsg_record *record, size_t i,
                       struct error *err)
{
    struct logmsg_column from = logmsg_column_at(record, i);
    struct logmsg_bytes name = logmsg_string_at(record->names, i);
    if (is_hidden(&from))
        return true;
    if (!name.len || strlen(name.at) != name.len || !charset_is_valid_utf8(name.at, name.len) ||
        table_find_column(table, name.at) >= 0)
        return error_set(err, ERROR_CORRUPT, "column %zu has no name of its own in UTF-8", i + 1);
    struct column *column = ARENA_PUSH(&table->arena, table->columns, table->column_count);
    column->name = arena_strdup(&table->arena, name.at);
    column->nullable = !from.not_null && !logmsg_index_has(record->pk_index, i);
    column->generated = from.flags & LOGMSG_GENERATED ? GENERATED_STORED : GENERATED_NO;
    if (!columns_read_type(&from, record->encoding.at, &column->type, &table->arena, err))
        return error_wrap(err, "column %s", column->name);
    if (column->type.charset)
        column->type.collation = collation_default(column->type.charset, false, 50700);
    return true;
}

/* Leaves out a key on a hidden column. */
static void add_key(struct table *table, const struct logmsg_record *record, enum index_kind kind,
                    const uint32_t *columns, size_t count)
{
    struct index index = {.kind = kind};
    index.name = kind == INDEX_PRIMARY ? "PRIMARY"
                                       : arena_printf(&table->arena, "key_%zu", table->index_count);
    for (size_t i = 0; i < count; i++) {
        int column = shape_find_column(record, columns[i], table);
        if (column < 0)
            return;
        ARENA_PUSH(&table->arena, index.parts, index.part_count)->column = column;
    }
    if (count)
        *ARENA_PUSH(&table->arena, table->indexes, table->index_count) = index;
}

/* Whether a key text has just the columns of the index array, which is the one to be trusted. */
static bool agrees(struct logmsg_bytes text, struct logmsg_array index, size_t column_count)
{
    bool *named = mem_alloc(column_count, sizeof *named), ends_key = false, ok = true;
    uint32_t column;
    while (ok && logmsg_key_next(&text, &column, &ends_key)) {
        ok = logmsg_index_has(index, column);
        if (ok)
            named[column] = true;
    }
    for (size_t i = 0; ok && i < index.count; i++)
        ok = named[logmsg_i32_at(index, i, 0)];
    free(named);
    return ok && ends_key && !text.len;
}

/* Without their text, the columns of all unique keys make one key, which is unique too. */
static void add_keys(struct table *table, const struct logmsg_record *record, enum index_kind kind,
                     struct logmsg_array index, struct logmsg_bytes text)
{
    uint32_t *columns = NULL, column;
    size_t count = 0;
    bool has_text = agrees(text, index, record->names.count), ends_key;
    while (has_text && logmsg_key_next(&text, &column, &ends_key)) {
        *ARRAY_PUSH(columns, count) = column;
        if (ends_key && kind == INDEX_UNIQUE) {
            add_key(table, record, kind, columns, count);
            count = 0;
        }
    }
    for (size_t i = 0; !has_text && i < index.count; i++)
        *ARRAY_PUSH(columns, count) = (uint32_t)logmsg_i32_at(index, i, 0);
    add_key(table, record, kind, columns, count);
    free(columns);
}

struct table *shape_read(const struct logmsg_record *record, struct name name, struct error *err)
{
    struct table *table = table_new(name.db, name.name);
    table->guessed = true;
    table->engine = "InnoDB";
    table->collation = "utf8mb4_general_ci";
    bool ok = (record->names.count <= TABLE_MAX_COLUMNS &&
               record->pk_index.count + (size_t)record->uk_index.count <= 2 * TABLE_MAX_COLUMNS) ||
              error_set(err, ERROR_UNSUPPORTED, "the record passes the limit of %d columns",
                        TABLE_MAX_COLUMNS);
    for (size_t i = 0; ok && i < record->names.count; i++)
        ok = add_column(table, record, i, err);
    if (!ok || (!table->column_count && !error_set(err, ERROR_CORRUPT, "it has no columns"))) {
        table_unref(table);
        return NULL;
    }
    struct logmsg_key_texts texts = logmsg_find_key_texts(record);
    add_keys(table, record, INDEX_PRIMARY, record->pk_index, texts.pk);
    add_keys(table, record, INDEX_UNIQUE, record->uk_index, texts.uk);
    return table;
}

/* A record may say less than a definition, but nothing else. */
static bool is_same_type(int code, const struct type *found, const struct type *defined)
{
    if (found->kind == TYPE_TEXT && (code == LOGMSG_TYPE_ENUM || code == LOGMSG_TYPE_SET) &&
        defined->kind == (code == LOGMSG_TYPE_ENUM ? TYPE_ENUM : TYPE_SET))
        return true;
    if (found->kind <= TYPE_UINT)
        return defined->kind <= TYPE_UINT && found->size == defined->size &&
               (found->kind == TYPE_INT || defined->kind == TYPE_UINT);
    if (found->kind != defined->kind)
        return false;
    if (found->kind == TYPE_TEXT)
        return defined->charset && (found->charset == defined->charset ||
                                    (found->charset->is_utf8 && defined->charset->is_utf8));
    if (found->kind == TYPE_DECIMAL)
        return found->scale == DECIMAL_ANY_SCALE ||
               (found->scale == defined->scale && found->length <= defined->length);
    if (found->kind == TYPE_ENUM || found->kind == TYPE_SET)
        return type_can_hold(defined, found);
    return found->scale <= defined->scale;
}

bool shape_fits(const struct logmsg_record *record, const struct table *shape,
                const struct table *definition, struct error *why)
{
    size_t missing = 0;
    for (size_t i = 0; i < definition->column_count; i++)
        missing += !definition->columns[i].generated;
    for (size_t i = 0; i < record->names.count; i++) {
        int own = shape_find_column(record, i, shape),
            at = shape_find_column(record, i, definition);
        if (own < 0)
            continue;
        const struct column *found = &shape->columns[own];
        if (at < 0)
            return error_set(why, ERROR_DRIFT, "it has no column %s", found->name);
        if (!is_same_type(logmsg_column_at(record, i).type, &found->type,
                          &definition->columns[at].type))
            return error_set(why, ERROR_DRIFT, "its column %s has another type", found->name);
        missing -= !definition->columns[at].generated;
    }
    return !missing || error_set(why, ERROR_DRIFT, "it has columns that the records lack");
}
