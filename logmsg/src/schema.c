#include "schema.h"

#include "items.h"

#include <stdlib.h>

/* A name or an encoding that is missing becomes empty; an origin type is left out. */
static struct logmsg_bytes text_of(const struct logmsg_column *column, enum schema_item item)
{
    if (item == ITEM_ORIGIN_TYPES)
        return bytes_of(column->origin_type);
    const char *text = item == ITEM_NAMES ? column->name : column->encoding;
    return bytes_of(text ? text : "");
}

static int64_t number_of(const struct logmsg_column *column, enum schema_item item)
{
    switch (item) {
    case ITEM_TYPES:
        return column->type;
    case ITEM_FLAGS:
        return column->flags;
    case ITEM_NOT_NULLS:
        return column->not_null;
    case ITEM_SIGNS:
        return column->is_signed;
    case ITEM_DECIMALS:
        return column->decimals;
    case ITEM_LENGTHS:
        return column->length;
    default:
        return item == ITEM_PRECISIONS ? column->precision : column->scale;
    }
}

static uint8_t *put_texts(uint8_t *out, const struct logmsg_table *table, enum schema_item item)
{
    size_t count = 0;
    for (size_t i = 0; i < table->column_count; i++)
        count += text_of(&table->columns[i], item).at != NULL;
    struct strings_out strings = strings_begin(out, count);
    for (size_t i = 0; i < table->column_count; i++) {
        struct logmsg_bytes text = text_of(&table->columns[i], item);
        if (text.at)
            strings_add(&strings, text);
    }
    return strings.data + strings.len;
}

static uint8_t *put_numbers(uint8_t *out, const struct logmsg_table *table, enum schema_item item)
{
    size_t width = item < ITEM_DECIMALS ? 1 : item == ITEM_DECIMALS ? 4 : 8;
    enum tag tag = width == 1 ? TAG_U8S : width == 4 ? TAG_I32S : TAG_I64S;
    out = put_item_head(out, tag, table->column_count);
    for (size_t i = 0; i < table->column_count; i++) {
        uint64_t number = (uint64_t)number_of(&table->columns[i], item);
        for (size_t byte = 0; byte < width; byte++)
            *out++ = (uint8_t)(number >> 8 * byte);
    }
    return out;
}

static int compare_columns(const void *a, const void *b)
{
    return (int32_t)logmsg_load32(a) - (int32_t)logmsg_load32(b);
}

static uint8_t *put_index(uint8_t *out, const int32_t *columns, size_t count, bool sorted)
{
    out = put_item_head(out, TAG_I32S, count);
    for (size_t i = 0; i < count; i++)
        store32(out + 4 * i, (uint32_t)columns[i]);
    if (sorted)
        qsort(out, count, 4, compare_columns);
    return out + 4 * count;
}

static uint8_t *put_key_info(uint8_t *out, struct logmsg_schema *schema,
                             const struct logmsg_table *table)
{
    size_t count = 0;
    if (table->pk_text)
        schema->key_texts[count++] = bytes_of(table->pk_text);
    if (table->uk_text)
        schema->key_texts[count++] = bytes_of(table->uk_text);
    schema->key_text_count = count;
    uint8_t *end = put_strings(out, schema->key_texts, count);
    struct logmsg_strings copies = {out + ITEM_HEAD, (uint32_t)count};
    for (size_t i = 0; i < count; i++)
        schema->key_texts[i] = logmsg_string_at(copies, i);
    return end;
}

static bool names_columns(const int32_t *key, size_t count, size_t column_count)
{
    for (size_t i = 0; i < count; i++) {
        if (key[i] < 0 || (size_t)key[i] >= column_count)
            return false;
    }
    return true;
}

static uint64_t most_bytes(const struct logmsg_table *table)
{
    enum {
        PER_ITEM = ITEM_HEAD + 4,
        PER_TEXT = 4 + 1,
        PER_COLUMN = 3 * PER_TEXT + 4 * 1 + 4 + 3 * 8,
    };
    uint64_t size = ITEM_COUNT * PER_ITEM + 3 * PER_TEXT + 4 * (table->pk_count + table->uk_count) +
                    bytes_of(table->pk_text).len + bytes_of(table->uk_text).len +
                    bytes_of(table->encoding).len;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct logmsg_column *column = &table->columns[i];
        size += PER_COLUMN + bytes_of(column->name).len + bytes_of(column->encoding).len +
                bytes_of(column->origin_type).len;
    }
    return size;
}

struct logmsg_schema *logmsg_schema_new(const struct logmsg_table *table)
{
    uint64_t size = most_bytes(table);
    if (size > INT32_MAX || !names_columns(table->pk, table->pk_count, table->column_count) ||
        !names_columns(table->uk, table->uk_count, table->column_count))
        return NULL;
    struct logmsg_schema *schema = calloc(1, sizeof *schema + (size_t)size);
    if (!schema)
        return NULL;
    uint8_t *out = schema->block;
    for (enum schema_item item = 0; item < ITEM_COUNT; item++) {
        if (item == ITEM_PK_INDEX)
            out = put_index(out, table->pk, table->pk_count, true);
        else if (item == ITEM_UK_INDEX)
            out = put_index(out, table->uk, table->uk_count, false);
        else if (item == ITEM_KEY_INFO)
            out = put_key_info(out, schema, table);
        else if (item <= ITEM_ENCODINGS || item == ITEM_ORIGIN_TYPES)
            out = put_texts(out, table, item);
        else
            out = put_numbers(out, table, item);
        schema->starts[item + 1] = (uint32_t)(out - schema->block);
    }
    schema->encoding = bytes_of(table->encoding);
    if (schema->encoding.at)
        schema->encoding.at = memcpy(out, table->encoding, schema->encoding.len);
    return schema;
}

void logmsg_schema_free(struct logmsg_schema *schema)
{
    free(schema);
}
