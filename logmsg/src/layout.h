/*
 *     record   kind=3:2 version=1:2 size:4 item_count:4 area
 *     area     the offset table as a u8[], then items; an offset counts from here, to a tag
 *     string   0B len:4 bytes 00        where len counts the NUL; NULL is 2B alone
 *     u8[]     12 count:4 elements      likewise i32[] with 15, and i64[] with 17
 *     string[] 1B count:4, and unless count is 0: count+1 positions:4, then each value and a NUL
 *
 * A NULL in a string[] takes no bytes. An offset with all bits set is absent.
 */
#pragma once

#include "oblogmsg/logmsg.h"

#include <string.h>

#define ABSENT UINT32_MAX
#define ID_MASK (((uint64_t)1 << 56) - 1)

enum {
    MESSAGE_KIND = 3,
    ENVELOPE_VERSION = 1,
    ITEM_COUNT_AT = 8,
    AREA_AT = 12,
    ITEM_HEAD = 5, /* A tag and a count. */
    TABLE_AT = AREA_AT + ITEM_HEAD,
    TAIL_LEN = 12, /* thread_id:4 usec:4 crc:4; an old one has no CRC. */
    TAIL_CRC_AT = 8,
    /* The original stores the offset of an empty encoding this much too high. */
    EMPTY_ENCODING_SLIP = 13,
};

enum tag {
    TAG_STRING = 0x0b,
    TAG_U8S = 0x12,
    TAG_I32S = 0x15,
    TAG_I64S = 0x17,
    TAG_STRINGS = 0x1b,
    TAG_NULL = 0x2b,
};

/* Places in the offset table, and where each layout's table ends. */
enum place {
    AT_VERSION = 0,
    AT_SOURCE_TYPE = 1,
    AT_TYPE = 2,
    AT_FIRST_IN_EVENT = 3,
    AT_CATEGORY = 4,
    AT_ID = 8,
    AT_SUB_VERSION = 15,
    AT_TIMESTAMP = 16,
    AT_ENCODING = 24,
    AT_INSTANCE = 28,
    AT_TIME_MARKS = 32,
    AT_DB = 36,
    AT_TABLE = 40,
    AT_NAMES = 44,
    AT_TYPES = 48,
    AT_KEY_INFO = 52,
    AT_CHECKPOINT1 = 56,
    AT_CHECKPOINT2 = 64,
    AT_OLD_VALUES = 72,
    AT_NEW_VALUES = 76,
    AT_PK_INDEX = 80,
    AT_UK_INDEX = 84,
    END_OF_1 = 88,
    AT_ENCODINGS = 88, /* The only offset of eight bytes. */
    END_OF_2 = 96,
    AT_FILTER = 96,
    AT_TAIL = 100,
    END_OF_3_0 = 104, /* The length that every later table declares, for old readers' sake. */
    AT_FLAGS = 108,
    END_OF_3_1 = 112,
    AT_NOT_NULLS = 112,
    AT_SIGNS = 116,
    AT_DECIMALS = 120,
    AT_TRACE_INFO = 128,
    AT_SQL_NO = 132,
    END_OF_3_2 = 136,
    AT_LENGTHS = 136,
    AT_ORIGIN_TYPES = 140,
    AT_PRECISIONS = 144,
    AT_SCALES = 148,
    END_OF_3_3 = 152,
    AT_OLD_ORIGINS = 152,
    AT_NEW_ORIGINS = 156,
    END_OF_3_4 = 160,
    AT_NEW_DIFFS = 160,
    END_OF_3_5 = 168,
};

/* Leaves out PUT, which is a row only since layout 3.5. */
static inline bool type_was_always_row(uint8_t type)
{
    return type <= LOGMSG_REPLACE || (type >= LOGMSG_INDEX_INSERT && type <= LOGMSG_INDEX_REPLACE);
}

static inline bool type_is_statement(uint8_t type)
{
    return type == LOGMSG_DDL || type == LOGMSG_DML;
}

static inline void store32(uint8_t *at, uint32_t value)
{
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    value = __builtin_bswap32(value);
#endif
    memcpy(at, &value, sizeof value);
}

static inline void store64(uint8_t *at, uint64_t value)
{
    store32(at, (uint32_t)value);
    store32(at + 4, (uint32_t)(value >> 32));
}

/* The CRC-32 of a record's first `len` bytes, as if its item count were `item_count`. */
uint32_t logmsg_crc(const uint8_t *record, size_t len, uint32_t item_count);
