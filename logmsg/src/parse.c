#include "items.h"

enum {
    JAVA_DECLARED_LEN = 120 /* No known writer uses it, but the makers' Java client reads it. */
};

uint64_t logmsg_size(const void *envelope)
{
    const uint8_t *at = envelope;
    uint32_t kind = logmsg_load32(at);
    uint64_t size = (uint64_t)logmsg_load32(at + 4) + LOGMSG_ENVELOPE_LEN;
    bool known = (kind & 0xffff) == MESSAGE_KIND && kind >> 16 <= ENVELOPE_VERSION;
    return known && size >= TABLE_AT ? size : 0;
}

static inline uint32_t lower(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

/* The table ends no later than where the first item begins. */
static uint32_t find_room(const uint8_t *table, uint32_t area_len)
{
    static const uint8_t places[] = {AT_ENCODING,   AT_INSTANCE,   AT_TIME_MARKS, AT_DB,
                                     AT_TABLE,      AT_NAMES,      AT_TYPES,      AT_KEY_INFO,
                                     AT_OLD_VALUES, AT_NEW_VALUES, AT_PK_INDEX,   AT_UK_INDEX,
                                     AT_ENCODINGS,  AT_FILTER,     AT_TAIL};
    uint32_t lowest = area_len;
#pragma GCC unroll 16
    for (size_t i = 0; i < sizeof places; i++)
        lowest = lower(lowest, logmsg_load32(table + places[i]));
    return lowest < ITEM_HEAD ? 0 : lowest - ITEM_HEAD;
}

static bool measure_table(struct logmsg_record *record, uint32_t area_len)
{
    static const uint8_t ends[] = {END_OF_3_0, END_OF_3_1, END_OF_3_3,
                                   END_OF_3_3, END_OF_3_4, END_OF_3_5};
    const uint8_t *table = record->bytes + TABLE_AT;
    uint32_t declared = logmsg_load32(table - 4);
    if (declared < END_OF_1 || declared > area_len - ITEM_HEAD)
        return false;
    record->version = table[AT_VERSION];
    record->sub_version = table[AT_SUB_VERSION];
    record->table_room = declared;
    record->table_len = lower(declared, END_OF_3_5);
    if (record->version != 3)
        return record->version == 1   ? declared == END_OF_1
               : record->version == 2 ? declared == END_OF_2
                                      : record->version && declared >= END_OF_3_5;
    if (declared != END_OF_3_0 && declared != JAVA_DECLARED_LEN)
        return false;
    uint32_t room = record->table_room = find_room(table, area_len);
    uint32_t wanted = ends[lower(record->sub_version, sizeof ends - 1)];
    /* Layouts 3.2 and 3.3 have the same sub-version. */
    if (record->sub_version == 2 && room < END_OF_3_3)
        wanted = END_OF_3_2;
    record->table_len = lower(wanted, room) & ~3U;
    return room >= END_OF_3_0;
}

static void read_head(struct logmsg_record *record, const uint8_t *table)
{
    bool has_tail = record->tail.count >= TAIL_CRC_AT;
    record->head = (struct logmsg_head){
        .type = table[AT_TYPE],
        .source_type = table[AT_SOURCE_TYPE],
        .first_in_event = table[AT_FIRST_IN_EVENT],
        .source_category = logmsg_load32(table + AT_CATEGORY),
        .id = logmsg_load64(table + AT_ID) & ID_MASK,
        .timestamp = (int64_t)logmsg_load64(table + AT_TIMESTAMP),
        .usec = has_tail ? logmsg_load32(record->tail.at + 4) : 0,
        .thread_id = has_tail ? logmsg_load32(record->tail.at) : 0,
        .checkpoint1 = logmsg_load64(table + AT_CHECKPOINT1),
        .checkpoint2 = logmsg_load64(table + AT_CHECKPOINT2),
        .sql_no = (int32_t)logmsg_load32(table + AT_SQL_NO),
    };
}

#define STRING(place) area_string(area, logmsg_load32(table + (place)))
#define STRINGS(place) area_strings(area, logmsg_load32(table + (place)))
#define U8S(place) area_array(area, logmsg_load32(table + (place)), TAG_U8S, 1)
#define I32S(place) area_array(area, logmsg_load32(table + (place)), TAG_I32S, 4)
#define I64S(place) area_array(area, logmsg_load32(table + (place)), TAG_I64S, 8)

static inline bool has_slipped_encoding(const struct area *area, const uint8_t *table)
{
    uint64_t meant = (uint64_t)logmsg_load32(table + AT_ENCODING) - EMPTY_ENCODING_SLIP;
    return meant + 1 == logmsg_load32(table + AT_OLD_VALUES) && meant < area->len &&
           area->at[meant] == TAG_NULL;
}

static inline bool is_per_column(uint32_t count, uint32_t column_count)
{
    return !count | (count == column_count);
}

/* False if they are not sound. Dead bytes after a table of layout 3.2 can pass for these fields. */
static inline bool read_items_of_3_3(struct logmsg_record *record, struct area copy,
                                     const uint8_t *table)
{
    struct area *area = &copy;
    record->lengths = I64S(AT_LENGTHS);
    record->origin_types = STRINGS(AT_ORIGIN_TYPES);
    record->precisions = I64S(AT_PRECISIONS);
    record->scales = I64S(AT_SCALES);
    return !area->failed;
}

static inline void read_items(struct logmsg_record *record, struct area *area, const uint8_t *table)
{
    if (!read_items_of_3_3(record, *area, table)) {
        area->failed = record->sub_version != 2;
        area->first = ITEM_HEAD + END_OF_3_2;
        record->table_len = record->table_room = END_OF_3_2;
        record->lengths = record->precisions = record->scales = (struct logmsg_array){0};
        record->origin_types = (struct logmsg_strings){0};
    }
    record->encoding =
        has_slipped_encoding(area, table) ? (struct logmsg_bytes){0} : STRING(AT_ENCODING);
    record->instance = STRING(AT_INSTANCE);
    record->db = STRING(AT_DB);
    record->table = STRING(AT_TABLE);
    record->trace_info = STRING(AT_TRACE_INFO);
    record->key_info = STRINGS(AT_KEY_INFO);
    record->filter = STRINGS(AT_FILTER);
    record->time_marks = I64S(AT_TIME_MARKS);
    record->pk_index = I32S(AT_PK_INDEX);
    record->uk_index = I32S(AT_UK_INDEX);
    record->old_values = STRINGS(AT_OLD_VALUES);
    record->new_values = STRINGS(AT_NEW_VALUES);
    record->old_origins = U8S(AT_OLD_ORIGINS);
    record->new_origins = U8S(AT_NEW_ORIGINS);
    record->new_diffs = U8S(AT_NEW_DIFFS);
    record->names = STRINGS(AT_NAMES);
    record->encodings = STRINGS(AT_ENCODINGS);
    area->failed |= logmsg_load32(table + AT_ENCODINGS + 4) !=
                    (logmsg_load32(table + AT_ENCODINGS) == ABSENT ? ABSENT : 0);
    record->types = U8S(AT_TYPES);
    record->flags = U8S(AT_FLAGS);
    record->not_nulls = U8S(AT_NOT_NULLS);
    record->signs = U8S(AT_SIGNS);
    record->decimals = I32S(AT_DECIMALS);
    record->tail = U8S(AT_TAIL);
    /* A short tail that leaves just the room for a CRC has been damaged, and would hide it. */
    struct logmsg_array tail = record->tail;
    area->failed |= tail.at && tail.count != TAIL_LEN &&
                    (tail.count != TAIL_CRC_AT || area->at + area->len - tail.at == TAIL_LEN);
}

static bool has_sound_counts(const struct logmsg_record *record)
{
    uint32_t count = record->names.count;
    uint32_t old_count = record->old_values.count, new_count = record->new_values.count;
    /* Other records may have values that no column describes. */
    bool is_row =
        type_was_always_row(record->head.type) || (record->head.type == LOGMSG_PUT && count);
    return is_per_column(record->encodings.count, count) &
           is_per_column(record->types.count, count) & is_per_column(record->flags.count, count) &
           is_per_column(record->not_nulls.count, count) &
           is_per_column(record->signs.count, count) &
           is_per_column(record->decimals.count, count) &
           is_per_column(record->lengths.count, count) &
           is_per_column(record->precisions.count, count) &
           is_per_column(record->scales.count, count) &
           is_per_column(record->old_origins.count, old_count) &
           is_per_column(record->new_origins.count, new_count) &
           is_per_column(record->new_diffs.count, new_count) &
           (!is_row || (is_per_column(old_count, count) && is_per_column(new_count, count)));
}

static bool is_sound_key(struct logmsg_array index, struct logmsg_bytes text, uint32_t column_count)
{
    bool sound = true, ends_key;
    for (size_t i = 0; i < index.count; i++)
        sound &= logmsg_load32(index.at + 4 * i) < column_count;
    uint32_t column, highest = 0;
    while (text.len && logmsg_key_next(&text, &column, &ends_key))
        highest = column > highest ? column : highest;
    /* What is left over was extra info, which may say anything. */
    return sound && (text.len || !highest || highest < column_count);
}

enum logmsg_status logmsg_parse_unchecked_crc(const void *bytes, size_t len,
                                              struct logmsg_record *record)
{
    enum logmsg_status status = read_envelope(bytes, len, &record->size);
    if (status)
        return status;
    record->bytes = bytes;
    uint32_t area_len = (uint32_t)(record->size - AREA_AT);
    if (!measure_table(record, area_len))
        return LOGMSG_BAD_TABLE;
    const uint8_t *table = record->bytes + TABLE_AT;
    uint8_t filled[END_OF_3_5];
    if (record->table_len < sizeof filled) {
        memset(filled, 0xff, sizeof filled);
        table = memcpy(filled, table, record->table_len);
    }
    struct area area = {record->bytes + AREA_AT, ITEM_HEAD + record->table_len, area_len, false};
    read_items(record, &area, table);
    if (area.failed)
        return LOGMSG_BAD_ITEM;
    read_head(record, table);
    if (!has_sound_counts(record))
        return LOGMSG_BAD_COUNT;
    struct logmsg_key_texts texts = logmsg_find_key_texts(record);
    return is_sound_key(record->pk_index, texts.pk, record->names.count) &&
                   is_sound_key(record->uk_index, texts.uk, record->names.count)
               ? LOGMSG_OK
               : LOGMSG_BAD_KEY;
}

enum logmsg_status logmsg_parse(const void *bytes, size_t len, struct logmsg_record *record)
{
    enum logmsg_status status = logmsg_parse_unchecked_crc(bytes, len, record);
    if (status || record->tail.count != TAIL_LEN)
        return status;
    const uint8_t *field = record->tail.at + TAIL_CRC_AT;
    uint32_t crc = logmsg_load32(field), items = logmsg_load32(record->bytes + ITEM_COUNT_AT);
    size_t covered = (size_t)(field - record->bytes);
    /* LogProxy turns an item count of 0 into 1 after the CRC has been taken. */
    bool sound = !crc || crc == logmsg_crc(record->bytes, covered, items) ||
                 (items == 1 && crc == logmsg_crc(record->bytes, covered, 0));
    return sound ? LOGMSG_OK : LOGMSG_BAD_CRC;
}

struct logmsg_key_texts logmsg_find_key_texts(const struct logmsg_record *record)
{
    struct logmsg_key_texts texts = {{0}, {0}};
    size_t left = record->key_info.count;
    if (record->uk_index.count && left)
        texts.uk = logmsg_string_at(record->key_info, --left);
    if (record->pk_index.count && left)
        texts.pk = logmsg_string_at(record->key_info, left - 1);
    return texts;
}

bool logmsg_key_next(struct logmsg_bytes *text, uint32_t *column, bool *ends_key)
{
    if (!text->len)
        return false;
    const char *at = text->at, *end = at + text->len;
    at += *at == '(';
    const char *digits = at;
    uint64_t number = 0;
    for (; at < end && *at >= '0' && *at <= '9'; at++)
        number = number > UINT32_MAX ? number : number * 10 + (uint64_t)(*at - '0');
    if (at == digits || at == end || (*at != ',' && *at != ')'))
        return false;
    *column = number > UINT32_MAX ? UINT32_MAX : (uint32_t)number;
    *ends_key = *at++ == ')';
    at += *ends_key && at < end && *at == ',';
    *text = (struct logmsg_bytes){at, (size_t)(end - at)};
    return true;
}
