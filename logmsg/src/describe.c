/* Names, defaults, and the readings of a parsed record that are put together from several items. */
#include "layout.h"

const struct logmsg_head logmsg_unset_head = {
    .type = LOGMSG_UNKNOWN,
    .timestamp = -1,
    .checkpoint1 = UINT64_MAX,
    .checkpoint2 = UINT64_MAX,
    .sql_no = -1,
};

const struct logmsg_column logmsg_unset_column = {
    .type = -1,
    .is_signed = true,
    .decimals = -1,
    .length = -1,
    .precision = -1,
    .scale = -1,
};

const char *logmsg_status_text(enum logmsg_status status)
{
    static const char *const texts[] = {
        [LOGMSG_OK] = "it is sound",
        [LOGMSG_CUT_SHORT] = "it is cut short",
        [LOGMSG_BAD_ENVELOPE] = "it does not begin as an oblogmsg record does",
        [LOGMSG_BAD_TABLE] = "its offset table has an impossible version or length",
        [LOGMSG_BAD_ITEM] = "one of its items is malformed, or lies outside it",
        [LOGMSG_BAD_COUNT] = "its arrays disagree on the number of columns",
        [LOGMSG_BAD_KEY] = "one of its keys names a column that it does not have",
        [LOGMSG_BAD_CRC] = "its CRC does not match",
    };
    return texts[status];
}

const char *logmsg_type_name(unsigned type)
{
    static const char *const names[] = {"INSERT",    "UPDATE",           "DELETE", "REPLACE",
                                        "HEARTBEAT", "CONSISTENCY_TEST", "BEGIN",  "COMMIT",
                                        "DDL",       "ROLLBACK",         "DML",    NULL,
                                        "PUT"};
    static const char *const of_indexes[] = {"INDEX_INSERT", "INDEX_UPDATE", "INDEX_DELETE",
                                             "INDEX_REPLACE"};
    if (type >= LOGMSG_INDEX_INSERT && type <= LOGMSG_INDEX_REPLACE)
        return of_indexes[type - LOGMSG_INDEX_INSERT];
    return type <= LOGMSG_PUT ? names[type] : NULL;
}

struct logmsg_column logmsg_column_at(const struct logmsg_record *record, size_t i)
{
    /* A column that has no origin type is left out, so a shorter list says nothing. */
    bool has_origins = record->origin_types.count == record->names.count;
    return (struct logmsg_column){
        .name = logmsg_string_at(record->names, i).at,
        .encoding = logmsg_string_at(record->encodings, i).at,
        .origin_type = has_origins ? logmsg_string_at(record->origin_types, i).at : NULL,
        .type = i < record->types.count ? record->types.at[i] : -1,
        .flags = logmsg_u8_at(record->flags, i, 0),
        .not_null = logmsg_u8_at(record->not_nulls, i, 0) != 0,
        .is_signed = logmsg_u8_at(record->signs, i, 1) != 0,
        .decimals = logmsg_i32_at(record->decimals, i, -1),
        .length = logmsg_i64_at(record->lengths, i, -1),
        .precision = logmsg_i64_at(record->precisions, i, -1),
        .scale = logmsg_i64_at(record->scales, i, -1),
    };
}

bool logmsg_index_has(struct logmsg_array index, size_t column)
{
    for (size_t i = 0; i < index.count; i++) {
        if ((size_t)logmsg_i32_at(index, i, -1) == column)
            return true;
    }
    return false;
}

struct logmsg_key_texts logmsg_guess_key_texts(const struct logmsg_record *record)
{
    struct logmsg_bytes first = logmsg_string_at(record->key_info, 0), none = {0};
    if (record->key_info.count == 2)
        return (struct logmsg_key_texts){first, logmsg_string_at(record->key_info, 1)};
    if (record->key_info.count != 1)
        return (struct logmsg_key_texts){none, none};
    return record->pk_index.count ? (struct logmsg_key_texts){first, none}
                                  : (struct logmsg_key_texts){none, first};
}
