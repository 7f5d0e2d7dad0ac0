/*
 * The order of the items after the table, which decides whether the bytes equal the original's:
 *
 *     buffer style   schema, time marks, encoding, images, db, table, instance, filter, tail
 *     inline style   the strings as they were set, schema, time marks, images, filter, tail
 *
 * In the inline style an encoding that was not set comes inside a row's schema, and otherwise
 * before the schema. The same steps run twice: first to measure the record, then to write it.
 */
#include "items.h"
#include "schema.h"

/* Inlining each step lets the compiler make the two passes from one text. */
#define STEP static inline __attribute__((always_inline))

static const struct logmsg_bytes ascii = {"US-ASCII", 8};

struct writer {
    uint8_t *area; /* NULL while measuring. */
    uint64_t len;
    uint32_t item_count; /* By the rules of the inline style. */
};

/* Points a field of the table at the item that comes next. */
STEP uint8_t *next_item(struct writer *out, enum place place, bool counts)
{
    out->item_count += counts;
    if (!out->area)
        return NULL;
    store32(out->area + ITEM_HEAD + place, (uint32_t)out->len);
    return out->area + out->len;
}

STEP void add_string(struct writer *out, enum place place, struct logmsg_bytes text)
{
    uint8_t *at = next_item(out, place, true);
    if (out->area)
        put_string(at, text);
    out->len += string_size(text);
}

STEP void add_strings(struct writer *out, enum place place, const struct logmsg_bytes *values,
                      size_t count)
{
    uint8_t *at = next_item(out, place, count > 0);
    out->len +=
        out->area ? (uint64_t)(put_strings(at, values, count) - at) : strings_size(values, count);
}

/* NULL stands for zeros. */
STEP void add_u8s(struct writer *out, enum place place, const uint8_t *values, size_t count)
{
    static const uint8_t zeros[16];
    uint8_t *at = next_item(out, place, count > 0);
    out->len += ITEM_HEAD + count;
    if (!out->area)
        return;
    at = put_item_head(at, TAG_U8S, count);
    if (values || count <= sizeof zeros)
        copy_bytes(at, (const char *)(values ? values : zeros), count);
    else
        memset(at, 0, count);
}

STEP void add_schema_items(struct writer *out, const struct logmsg_schema *schema,
                           enum schema_item from, enum schema_item to)
{
    static const uint8_t places[ITEM_COUNT] = {
        AT_NAMES,   AT_ENCODINGS,    AT_PK_INDEX,   AT_UK_INDEX, AT_KEY_INFO,
        AT_TYPES,   AT_FLAGS,        AT_NOT_NULLS,  AT_SIGNS,    AT_DECIMALS,
        AT_LENGTHS, AT_ORIGIN_TYPES, AT_PRECISIONS, AT_SCALES};
    size_t len = schema->starts[to] - schema->starts[from];
    if (out->area) {
        uint32_t shift = (uint32_t)out->len - schema->starts[from];
        memcpy(out->area + out->len, schema->block + schema->starts[from], len);
#pragma GCC unroll 14
        for (enum schema_item item = from; item < to; item++)
            store32(out->area + ITEM_HEAD + places[item], schema->starts[item] + shift);
    }
    out->len += len;
    out->item_count += to - from;
}

STEP void add_key_info(struct writer *out, const struct logmsg_draft *draft)
{
    const struct logmsg_schema *schema = draft->schema;
    uint8_t *at = next_item(out, AT_KEY_INFO, true);
    size_t count = draft->extra_info_count + schema->key_text_count;
    out->len += ITEM_HEAD + (count ? 4 : 0) +
                values_size(draft->extra_info, draft->extra_info_count) +
                values_size(schema->key_texts, schema->key_text_count);
    if (!out->area)
        return;
    struct strings_out strings = strings_begin(at, count);
    for (size_t i = 0; i < draft->extra_info_count; i++)
        strings_add(&strings, draft->extra_info[i]);
    for (size_t i = 0; i < schema->key_text_count; i++)
        strings_add(&strings, schema->key_texts[i]);
}

STEP void add_row_schema(struct writer *out, const struct logmsg_draft *draft, bool with_encoding)
{
    const struct logmsg_schema *schema = draft->schema;
    if (!with_encoding && !draft->extra_info_count && draft->layout != LOGMSG_LAYOUT_3_2) {
        add_schema_items(out, schema, ITEM_NAMES, ITEM_COUNT);
    } else {
        add_schema_items(out, schema, ITEM_NAMES, ITEM_KEY_INFO);
        add_key_info(out, draft);
        if (with_encoding)
            add_string(out, AT_ENCODING, schema->encoding);
        add_schema_items(out, schema, ITEM_TYPES, ITEM_LENGTHS);
        if (draft->layout != LOGMSG_LAYOUT_3_2)
            add_schema_items(out, schema, ITEM_LENGTHS, ITEM_COUNT);
    }
    if (out->area)
        store32(out->area + ITEM_HEAD + AT_ENCODINGS + 4, 0);
    if (!draft->time_mark_count)
        return;
    uint8_t *at = next_item(out, AT_TIME_MARKS, true);
    out->len += ITEM_HEAD + 8 * (uint64_t)draft->time_mark_count;
    at = out->area ? put_item_head(at, TAG_I64S, draft->time_mark_count) : NULL;
    for (size_t i = 0; out->area && i < draft->time_mark_count; i++)
        store64(at + 8 * i, (uint64_t)draft->time_marks[i]);
}

STEP void add_statement_schema(struct writer *out, const struct logmsg_draft *draft)
{
    static const struct logmsg_bytes ddl[] = {{"ddl", 3}, {"env", 3}}, dml[] = {{"dml", 3}};
    static const uint8_t types[] = {LOGMSG_TYPE_VAR_STRING, LOGMSG_TYPE_VAR_STRING};
    bool is_ddl = draft->head.type == LOGMSG_DDL;
    size_t count = !is_ddl ? 1 : draft->new_image.count < 2 ? draft->new_image.count : 2;
    add_strings(out, AT_NAMES, is_ddl ? ddl : dml, count);
    add_u8s(out, AT_TYPES, types, count);
}

STEP void add_images(struct writer *out, const struct logmsg_draft *draft)
{
    const struct logmsg_image *old_image = &draft->old_image, *new_image = &draft->new_image;
    add_strings(out, AT_OLD_VALUES, old_image->values, old_image->count);
    add_strings(out, AT_NEW_VALUES, new_image->values, new_image->count);
    if (draft->layout != LOGMSG_LAYOUT_3_5)
        return;
    add_u8s(out, AT_OLD_ORIGINS, old_image->origins, old_image->count);
    add_u8s(out, AT_NEW_ORIGINS, new_image->origins, new_image->count);
    add_u8s(out, AT_NEW_DIFFS, new_image->diffs, new_image->count);
}

static inline bool is_row(const struct logmsg_draft *draft)
{
    return type_was_always_row(draft->head.type) ||
           (draft->head.type == LOGMSG_PUT && draft->layout == LOGMSG_LAYOUT_3_5);
}

STEP void add_inline_items(struct writer *out, const struct logmsg_draft *draft)
{
    static const uint8_t places[] = {[LOGMSG_DB] = AT_DB,
                                     [LOGMSG_TABLE] = AT_TABLE,
                                     [LOGMSG_INSTANCE] = AT_INSTANCE,
                                     [LOGMSG_ENCODING] = AT_ENCODING,
                                     [LOGMSG_TRACE_INFO] = AT_TRACE_INFO};
    bool has_encoding = false;
    for (size_t i = 0; i < draft->text_count; i++) {
        const struct logmsg_text *text = &draft->texts[i];
        has_encoding |= text->field == LOGMSG_ENCODING;
        if (text->field <= LOGMSG_TRACE_INFO)
            add_string(out, places[text->field], text->value);
    }
    if (is_row(draft))
        add_row_schema(out, draft, !has_encoding);
    else if (!has_encoding)
        add_string(out, AT_ENCODING, ascii);
    if (type_is_statement(draft->head.type))
        add_statement_schema(out, draft);
    add_images(out, draft);
}

/* `set` has the last value of each field. */
STEP void add_buffer_items(struct writer *out, const struct logmsg_draft *draft,
                           const struct logmsg_bytes *set)
{
    struct logmsg_bytes encoding = ascii, own = set[LOGMSG_ENCODING];
    if (is_row(draft)) {
        add_row_schema(out, draft, false);
        encoding = own.len ? own : draft->schema->encoding.at ? draft->schema->encoding : ascii;
    } else if (type_is_statement(draft->head.type)) {
        add_statement_schema(out, draft);
        encoding = own.len ? own : ascii;
    }
    add_string(out, AT_ENCODING, encoding.len ? encoding : (struct logmsg_bytes){0});
    if (out->area && !encoding.len)
        store32(out->area + ITEM_HEAD + AT_ENCODING, (uint32_t)out->len - 1 + EMPTY_ENCODING_SLIP);
    add_images(out, draft);
    if (set[LOGMSG_DB].len)
        add_string(out, AT_DB, set[LOGMSG_DB]);
    if (set[LOGMSG_TABLE].len)
        add_string(out, AT_TABLE, set[LOGMSG_TABLE]);
    add_string(out, AT_INSTANCE, set[LOGMSG_INSTANCE].len ? set[LOGMSG_INSTANCE] : bytes_of(""));
}

STEP void add_items(struct writer *out, const struct logmsg_draft *draft,
                    const struct logmsg_bytes *set)
{
    if (draft->style == LOGMSG_STYLE_INLINE)
        add_inline_items(out, draft);
    else
        add_buffer_items(out, draft, set);
    add_strings(out, AT_FILTER, draft->filter, draft->filter_count);
    add_u8s(out, AT_TAIL, NULL, TAIL_LEN);
}

/* All but the SQL number and the tail, which not every table has. */
static inline void put_head(uint8_t *table, const struct logmsg_head *head, uint8_t sub_version)
{
    table[AT_SOURCE_TYPE] = head->source_type;
    table[AT_TYPE] = head->type;
    table[AT_FIRST_IN_EVENT] = head->first_in_event;
    store32(table + AT_CATEGORY, head->source_category);
    store64(table + AT_ID, (head->id & ID_MASK) | (uint64_t)sub_version << 56);
    store64(table + AT_TIMESTAMP, (uint64_t)head->timestamp);
    store64(table + AT_CHECKPOINT1, head->checkpoint1);
    store64(table + AT_CHECKPOINT2, head->checkpoint2);
}

static inline void put_tail(uint8_t *record, size_t tail_at, const struct logmsg_head *head,
                            bool with_crc)
{
    store32(record + tail_at, head->thread_id);
    store32(record + tail_at + 4, head->usec);
    if (with_crc)
        store32(record + tail_at + TAIL_CRC_AT,
                logmsg_crc(record, tail_at + TAIL_CRC_AT, logmsg_load32(record + ITEM_COUNT_AT)));
}

size_t logmsg_write(const struct logmsg_draft *draft, void *out, size_t capacity)
{
    static const uint8_t table_lens[] = {END_OF_3_5, END_OF_3_3, END_OF_3_2};
    if (is_row(draft) && !draft->schema)
        return 0;
    struct logmsg_bytes set[LOGMSG_ENCODING + 1] = {{0}};
    for (size_t i = 0; i < draft->text_count; i++) {
        if (draft->texts[i].field <= LOGMSG_ENCODING)
            set[draft->texts[i].field] =
                draft->texts[i].value.at ? draft->texts[i].value : (struct logmsg_bytes){0};
    }
    uint64_t first_item = ITEM_HEAD + table_lens[draft->layout];
    struct writer measure = {NULL, first_item, 1};
    add_items(&measure, draft, set);
    if (measure.len >= ABSENT - AREA_AT)
        return 0;
    size_t size = (size_t)measure.len + AREA_AT;
    if (!out || size > capacity)
        return size;

    uint8_t *record = out, *table = put_item_head(record + AREA_AT, TAG_U8S, END_OF_3_0);
    memset(table, 0xff, END_OF_3_5); /* Even the smallest record has room for the largest table. */
    struct writer writer = {record + AREA_AT, first_item, 1};
    add_items(&writer, draft, set);
    table[AT_VERSION] = 3;
    put_head(table, &draft->head,
             draft->unstamped                     ? 0
             : draft->layout == LOGMSG_LAYOUT_3_5 ? 5
                                                  : 2);
    store32(table + AT_SQL_NO, (uint32_t)draft->head.sql_no);
    put_envelope(record, size, draft->style == LOGMSG_STYLE_INLINE ? writer.item_count : 0);
    put_tail(record, size - TAIL_LEN, &draft->head, draft->with_crc);
    if (draft->style == LOGMSG_STYLE_PROXY)
        logmsg_finalize_again(record);
    return size;
}

void logmsg_finalize_again(void *record)
{
    store32((uint8_t *)record + ITEM_COUNT_AT, 1);
}

void logmsg_rewrite_head(void *copy, const struct logmsg_record *record,
                         const struct logmsg_head *head)
{
    uint8_t *bytes = copy;
    const struct logmsg_array *tail = &record->tail;
    put_head(bytes + TABLE_AT, head, record->sub_version);
    if (record->table_len >= END_OF_3_2)
        store32(bytes + TABLE_AT + AT_SQL_NO, (uint32_t)head->sql_no);
    if (tail->at)
        put_tail(bytes, (size_t)(tail->at - record->bytes), head,
                 tail->count == TAIL_LEN && logmsg_load32(tail->at + TAIL_CRC_AT));
}
