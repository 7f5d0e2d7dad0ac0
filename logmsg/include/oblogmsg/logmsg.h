/*
 * The oblogmsg record format: one change-log event that carries its own column names and types.
 *
 * Parsing copies nothing, and checks everything that an accessor will touch, so a parsed record is
 * safe to read whatever the input was. Neither parsing nor writing allocates. There is no global
 * state, so any thread may call anything. Integers in a record are little-endian and unaligned.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

enum logmsg_type {
    LOGMSG_INSERT,
    LOGMSG_UPDATE,
    LOGMSG_DELETE,
    LOGMSG_REPLACE,
    LOGMSG_HEARTBEAT,
    LOGMSG_CONSISTENCY_TEST,
    LOGMSG_BEGIN,
    LOGMSG_COMMIT,
    LOGMSG_DDL,
    LOGMSG_ROLLBACK,
    LOGMSG_DML,
    LOGMSG_PUT = 12,
    LOGMSG_INDEX_INSERT = 128,
    LOGMSG_INDEX_UPDATE,
    LOGMSG_INDEX_DELETE,
    LOGMSG_INDEX_REPLACE,
    LOGMSG_UNKNOWN = 255,
};

enum logmsg_source {
    LOGMSG_SOURCE_MYSQL,
    LOGMSG_SOURCE_OLD_OCEANBASE, /* Before 1.0. */
    LOGMSG_SOURCE_HBASE,
    LOGMSG_SOURCE_ORACLE,
    LOGMSG_SOURCE_OCEANBASE,
    LOGMSG_SOURCE_DB2,
    LOGMSG_SOURCE_POSTGRESQL,
    LOGMSG_SOURCE_SQLSERVER,
    LOGMSG_SOURCE_UNKNOWN = 255,
};

enum logmsg_category {
    LOGMSG_FULL_RECORDED,
    LOGMSG_FULL_RETRIEVED, /* Some columns were read back from the table. */
    LOGMSG_FULL_FAKED,     /* The log lacks the old image. */
    LOGMSG_PART_RECORDED,
    LOGMSG_NO_CATEGORY,
};

enum logmsg_origin {
    LOGMSG_REDO,
    LOGMSG_BACK_QUERY,
    LOGMSG_PADDING, /* A filler, and not the column's value. */
};

enum logmsg_column_flag {
    LOGMSG_GENERATED = 1,
    LOGMSG_HIDDEN_ROW_KEY = 2,
    LOGMSG_PARTITION_KEY = 4,
    LOGMSG_DEPENDED_ON = 8,
};

enum logmsg_field_types {
    LOGMSG_TYPE_DECIMAL,
    LOGMSG_TYPE_TINY,
    LOGMSG_TYPE_SHORT,
    LOGMSG_TYPE_LONG,
    LOGMSG_TYPE_FLOAT,
    LOGMSG_TYPE_DOUBLE,
    LOGMSG_TYPE_NULL,
    LOGMSG_TYPE_TIMESTAMP,
    LOGMSG_TYPE_LONGLONG,
    LOGMSG_TYPE_INT24,
    LOGMSG_TYPE_DATE,
    LOGMSG_TYPE_TIME,
    LOGMSG_TYPE_DATETIME,
    LOGMSG_TYPE_YEAR,
    LOGMSG_TYPE_NEWDATE,
    LOGMSG_TYPE_VARCHAR,
    LOGMSG_TYPE_BIT,
    LOGMSG_TYPE_COMPLEX = 160,
    LOGMSG_TYPE_ARRAY,
    LOGMSG_TYPE_STRUCT,
    LOGMSG_TYPE_CURSOR,
    LOGMSG_TYPE_OB_TIMESTAMP_WITH_TIME_ZONE = 200,
    LOGMSG_TYPE_OB_TIMESTAMP_WITH_LOCAL_TIME_ZONE,
    LOGMSG_TYPE_OB_TIMESTAMP_NANO,
    LOGMSG_TYPE_OB_RAW,
    LOGMSG_TYPE_OB_INTERVAL_YM,
    LOGMSG_TYPE_OB_INTERVAL_DS,
    LOGMSG_TYPE_OB_NUMBER_FLOAT,
    LOGMSG_TYPE_OB_NVARCHAR2,
    LOGMSG_TYPE_OB_NCHAR,
    LOGMSG_TYPE_OB_UROWID,
    LOGMSG_TYPE_ORA_BLOB,
    LOGMSG_TYPE_ORA_CLOB,
    LOGMSG_TYPE_ORA_BINARY_FLOAT,
    LOGMSG_TYPE_ORA_BINARY_DOUBLE,
    LOGMSG_TYPE_ORA_XML,
    LOGMSG_TYPE_ROARINGBITMAP,
    LOGMSG_TYPE_JSON = 245,
    LOGMSG_TYPE_NEWDECIMAL,
    LOGMSG_TYPE_ENUM,
    LOGMSG_TYPE_SET,
    LOGMSG_TYPE_TINY_BLOB,
    LOGMSG_TYPE_MEDIUM_BLOB,
    LOGMSG_TYPE_LONG_BLOB,
    LOGMSG_TYPE_BLOB,
    LOGMSG_TYPE_VAR_STRING,
    LOGMSG_TYPE_STRING,
    LOGMSG_TYPE_GEOMETRY,
    LOGMSG_TYPES,
};

enum logmsg_status {
    LOGMSG_OK,
    LOGMSG_CUT_SHORT,
    LOGMSG_BAD_ENVELOPE,
    LOGMSG_BAD_TABLE,
    LOGMSG_BAD_ITEM,
    LOGMSG_BAD_COUNT,
    LOGMSG_BAD_KEY,
    LOGMSG_BAD_CRC,
};

/* Such as "its CRC does not match". */
const char *logmsg_status_text(enum logmsg_status status);
/* Such as "UPDATE". NULL for a number that has no name. */
const char *logmsg_type_name(unsigned type);

/* A null `at` is NULL, or absent. Parsed bytes are followed by a NUL, and may hold some. */
struct logmsg_bytes {
    const char *at;
    size_t len;
};

/* The fixed fields of a record. */
struct logmsg_head {
    uint8_t type, source_type, first_in_event;
    uint32_t source_category;
    uint64_t id;       /* 56 bits. */
    int64_t timestamp; /* Unix seconds, */
    uint32_t usec;     /* and microseconds. */
    uint32_t thread_id;
    uint64_t checkpoint1, checkpoint2;
    int32_t sql_no;
};

/* What a record holds in the fields that were never set. */
extern const struct logmsg_head logmsg_unset_head;

struct logmsg_column {
    const char *name, *encoding;
    const char *origin_type; /* The source's own name for the type, or NULL. */
    int type;
    uint8_t flags;
    bool not_null, is_signed;
    int32_t decimals;
    int64_t length, precision, scale;
};

extern const struct logmsg_column logmsg_unset_column;

/* Reading. */

/* Views into a record. An absent array has no elements. */
struct logmsg_array {
    const uint8_t *at;
    uint32_t count;
};

struct logmsg_strings {
    const uint8_t *at;
    uint32_t count;
};

/* It points into the bytes that were parsed. */
struct logmsg_record {
    const uint8_t *bytes;
    size_t size;
    struct logmsg_head head;
    uint8_t version, sub_version;
    uint32_t
        table_len; /* As far as it may be read: 136 for layout 3.2, 152 for 3.3, 168 for 3.5. */
    uint32_t table_room; /* The most that its writer can have given it. */
    struct logmsg_bytes encoding, instance, db, table, trace_info;
    struct logmsg_strings key_info, filter;
    struct logmsg_array time_marks;         /* i64. */
    struct logmsg_array pk_index, uk_index; /* i32, each below names.count. */
    /* In a row record these two are empty, or have a value for each name. */
    struct logmsg_strings old_values, new_values;
    struct logmsg_array old_origins, new_origins, new_diffs; /* u8; empty, or as their image. */
    /* Best read through logmsg_column_at. */
    struct logmsg_strings names, encodings, origin_types;
    struct logmsg_array types, flags, not_nulls, signs, decimals, lengths, precisions, scales;
    struct logmsg_array tail;
};

enum {
    LOGMSG_ENVELOPE_LEN = 8
};

/* The length of the record that begins with these LOGMSG_ENVELOPE_LEN bytes; 0 if none does. */
uint64_t logmsg_size(const void *envelope);
/* Parses the record at the start of `bytes`; others may follow it. After a failure, use nothing. */
enum logmsg_status logmsg_parse(const void *bytes, size_t len, struct logmsg_record *record);
/* The same, but a wrong CRC is no failure. */
enum logmsg_status logmsg_parse_unchecked_crc(const void *bytes, size_t len,
                                              struct logmsg_record *record);

static inline uint32_t logmsg_load32(const uint8_t *at)
{
    return (uint32_t)at[0] | (uint32_t)at[1] << 8 | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24;
}

static inline uint64_t logmsg_load64(const uint8_t *at)
{
    return logmsg_load32(at) | (uint64_t)logmsg_load32(at + 4) << 32;
}

/* Past the end, the first gives NULL and the others `missing`. */
static inline struct logmsg_bytes logmsg_string_at(struct logmsg_strings strings, size_t i)
{
    struct logmsg_bytes value = {NULL, 0};
    if (i >= strings.count)
        return value;
    uint32_t from = logmsg_load32(strings.at + 4 * i), to = logmsg_load32(strings.at + 4 * i + 4);
    if (to > from) {
        value.at = (const char *)strings.at + 4 * ((size_t)strings.count + 1) + from;
        value.len = to - from - 1;
    }
    return value;
}

static inline uint8_t logmsg_u8_at(struct logmsg_array array, size_t i, uint8_t missing)
{
    return i < array.count ? array.at[i] : missing;
}

static inline int32_t logmsg_i32_at(struct logmsg_array array, size_t i, int32_t missing)
{
    return i < array.count ? (int32_t)logmsg_load32(array.at + 4 * i) : missing;
}

static inline int64_t logmsg_i64_at(struct logmsg_array array, size_t i, int64_t missing)
{
    return i < array.count ? (int64_t)logmsg_load64(array.at + 8 * i) : missing;
}

/* What the record does not say is as in logmsg_unset_column. */
struct logmsg_column logmsg_column_at(const struct logmsg_record *record, size_t i);
/* Whether `pk_index` or `uk_index` has that column. */
bool logmsg_index_has(struct logmsg_array index, size_t column);

/* The texts that give keys their order and grouping, such as "(2,0)" and "(1,2),(2,3)". */
struct logmsg_key_texts {
    struct logmsg_bytes pk, uk;
};

/* Nothing labels the parts of key info. This finds the two texts at its end. */
struct logmsg_key_texts logmsg_find_key_texts(const struct logmsg_record *record);
/* This guesses from their number, as the original library does, and extra info misleads it. */
struct logmsg_key_texts logmsg_guess_key_texts(const struct logmsg_record *record);
/*
 * Takes the next column from the front of a key text, and says if it is the last of its key. False
 * at the end, or with some of `text` left if that is not a key text.
 */
bool logmsg_key_next(struct logmsg_bytes *text, uint32_t *column, bool *ends_key);

/* Writing. */

struct logmsg_table {
    const struct logmsg_column *columns;
    size_t column_count;
    const char *encoding;
    const int32_t *pk, *uk; /* Columns by number; `uk` has those of all unique keys. */
    size_t pk_count, uk_count;
    const char *pk_text, *uk_text; /* Or NULL. */
};

/* The part of a row record that is the same for every row of a table. It never changes. */
struct logmsg_schema;

/* Copies all that it needs. NULL if a key names no column, or memory has run out. */
struct logmsg_schema *logmsg_schema_new(const struct logmsg_table *table);
void logmsg_schema_free(struct logmsg_schema *schema); /* Accepts NULL. */

enum logmsg_layout {
    LOGMSG_LAYOUT_3_5,
    LOGMSG_LAYOUT_3_3,
    LOGMSG_LAYOUT_3_2,
};

/* The original library orders a record's items in two ways. Readers need not tell them apart. */
enum logmsg_style {
    LOGMSG_STYLE_BUFFER, /* That of its factory, and of libobcdc. It has no trace info. */
    LOGMSG_STYLE_INLINE, /* That of a LogRecordImpl that is constructed directly. */
    LOGMSG_STYLE_PROXY,  /* The first, as LogProxy sends it. */
};

enum logmsg_field {
    LOGMSG_DB,
    LOGMSG_TABLE,
    LOGMSG_INSTANCE,
    LOGMSG_ENCODING, /* Of a record, or of a meta object. */
    LOGMSG_TRACE_INFO,
    /* The rest belong to meta objects. */
    LOGMSG_NAME,
    LOGMSG_NEW_NAME,
    LOGMSG_PK_NAMES,
    LOGMSG_UK_NAMES,
    LOGMSG_PK_TEXT,
    LOGMSG_UK_TEXT,
    LOGMSG_DEFAULT,
    LOGMSG_ORIGIN_TYPE,
    LOGMSG_MEMBERS, /* Of an ENUM or SET, as logmsg_write_strings gives them. */
    LOGMSG_FIELD_COUNT,
};

/* One call of a string setter. The order of the calls shows in the bytes; the last one counts. */
struct logmsg_text {
    enum logmsg_field field;
    struct logmsg_bytes value;
};

struct logmsg_image {
    const struct logmsg_bytes *values;
    size_t count;
    const uint8_t *origins; /* One for each value; NULL if all are LOGMSG_REDO. */
    const uint8_t *diffs;   /* Likewise, 0 or 1, and only in a new image. */
};

/* A record to write. Zero what is not needed, and start `head` from logmsg_unset_head. */
struct logmsg_draft {
    struct logmsg_head head;
    const struct logmsg_schema *schema; /* For a row record. */
    const struct logmsg_text *texts;
    size_t text_count;
    struct logmsg_image old_image, new_image;
    const struct logmsg_bytes *filter, *extra_info;
    size_t filter_count, extra_info_count;
    const int64_t *time_marks;
    size_t time_mark_count;
    enum logmsg_layout layout;
    enum logmsg_style style;
    bool with_crc;
    /* As when the original's setId is never called: readers then ignore all that came after 3.0. */
    bool unstamped;
};

/*
 * Gives the record's length, and writes it if that is at most `capacity`. Gives 0 for a row record
 * that has no schema, and for one past 4 GiB.
 */
size_t logmsg_write(const struct logmsg_draft *draft, void *out, size_t capacity);
/* Stores other fixed fields in `copy`, which has the bytes of `record`, and renews its CRC. */
void logmsg_rewrite_head(void *copy, const struct logmsg_record *record,
                         const struct logmsg_head *head);
/* Turns a written record of the buffer style into the proxy style. */
void logmsg_finalize_again(void *record);

/* Stand-alone meta objects, which never occur in a record. Each is followed by its children. */

enum logmsg_meta_kind {
    LOGMSG_META_COLLECTION,
    LOGMSG_META_DATABASE,
    LOGMSG_META_TABLE,
    LOGMSG_META_COLUMN,
};

/* The fixed fields of one object. Each kind has only some. */
struct logmsg_meta {
    enum logmsg_meta_kind kind;
    uint32_t child_count, descendant_bytes;
    uint32_t version;
    uint64_t timestamp;
    bool dropped;
    bool has_pk, has_uk; /* Of a table; of a column, whether it is in one. */
    bool is_rule_column;
    struct logmsg_column column; /* But for its strings, which are texts. */
};

struct logmsg_parsed_meta {
    struct logmsg_meta meta;
    size_t size;                                  /* Without its descendants. */
    struct logmsg_text texts[LOGMSG_FIELD_COUNT]; /* In the order in which they were set. */
    size_t text_count;
};

/* As logmsg_write, for one object. Texts that its kind does not have are left out. */
size_t logmsg_write_meta(const struct logmsg_meta *meta, const struct logmsg_text *texts,
                         size_t text_count, void *out, size_t capacity);
/* Parses one object, and checks that the bytes of its descendants are there too. */
enum logmsg_status logmsg_parse_meta(enum logmsg_meta_kind kind, const void *bytes, size_t len,
                                     struct logmsg_parsed_meta *out);
/* As logmsg_write, for the value of LOGMSG_MEMBERS; and the reverse. */
size_t logmsg_write_strings(const struct logmsg_bytes *values, size_t count, void *out,
                            size_t capacity);
bool logmsg_parse_strings(struct logmsg_bytes item, struct logmsg_strings *out);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
