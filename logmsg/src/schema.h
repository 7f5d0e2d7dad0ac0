/* The schema block of a row record, ready to be copied into each. */
#pragma once

#include "layout.h"

/* In the order in which they are written. Layout 3.2 ends before ITEM_LENGTHS. */
enum schema_item {
    ITEM_NAMES,
    ITEM_ENCODINGS,
    ITEM_PK_INDEX,
    ITEM_UK_INDEX,
    ITEM_KEY_INFO,
    ITEM_TYPES,
    ITEM_FLAGS,
    ITEM_NOT_NULLS,
    ITEM_SIGNS,
    ITEM_DECIMALS,
    ITEM_LENGTHS,
    ITEM_ORIGIN_TYPES,
    ITEM_PRECISIONS,
    ITEM_SCALES,
    ITEM_COUNT,
};

struct logmsg_schema {
    uint32_t starts[ITEM_COUNT + 1]; /* Of each item in `block`, and the end of the last. */
    struct logmsg_bytes encoding;
    struct logmsg_bytes key_texts[2];
    size_t key_text_count;
    uint8_t block[];
};
