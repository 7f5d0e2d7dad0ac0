/* Reads and writes the items of layout.h. All is inline, as a record has some thirty of them. */
#pragma once

#include "layout.h"

/* Failure sticks, and a reader that has failed gives an absent item. */
struct area {
    const uint8_t *at;
    uint64_t first, len; /* Items lie between these two offsets. */
    bool failed;
};

static inline struct logmsg_array area_array(struct area *area, uint64_t offset, enum tag tag,
                                             unsigned width)
{
    if (offset == ABSENT)
        return (struct logmsg_array){0};
    if (offset >= area->first && offset + ITEM_HEAD <= area->len && area->at[offset] == tag) {
        uint32_t count = logmsg_load32(area->at + offset + 1);
        if (offset + ITEM_HEAD + (uint64_t)count * width <= area->len)
            return (struct logmsg_array){area->at + offset + ITEM_HEAD, count};
    }
    area->failed = true;
    return (struct logmsg_array){0};
}

static inline struct logmsg_bytes area_string(struct area *area, uint64_t offset)
{
    if (offset == ABSENT ||
        (offset >= area->first && offset < area->len && area->at[offset] == TAG_NULL))
        return (struct logmsg_bytes){0};
    struct logmsg_array text = area_array(area, offset, TAG_STRING, 1);
    if (text.count && !text.at[text.count - 1])
        return (struct logmsg_bytes){(const char *)text.at, text.count - 1};
    area->failed = true;
    return (struct logmsg_bytes){0};
}

static inline bool positions_are_sound(struct logmsg_array positions, const uint8_t *end)
{
    const uint8_t *last = positions.at + 4 * (size_t)positions.count;
    if (end - last < 4 || logmsg_load32(positions.at) != 0)
        return false;
    uint32_t total = logmsg_load32(last);
    if (total > (size_t)(end - last) - 4)
        return false;
    /* A NULL ends where the value before it does, so the same test for a NUL serves both. */
    const uint8_t *before_data = last + 3;
    for (uint32_t to = total;
         to;) { /* Going down, one comparison keeps it both in order and inside. */
        uint32_t from = logmsg_load32(last -= 4);
        if (from > to || before_data[to])
            return false;
        to = from;
    }
    for (const uint8_t *at = positions.at + 4; at < last; at += 4) { /* NULLs at the start. */
        if (logmsg_load32(at))
            return false;
    }
    return true;
}

static inline struct logmsg_strings area_strings(struct area *area, uint64_t offset)
{
    struct logmsg_array positions = area_array(area, offset, TAG_STRINGS, 4);
    if (!positions.count || positions_are_sound(positions, area->at + area->len))
        return (struct logmsg_strings){positions.at, positions.count};
    area->failed = true;
    return (struct logmsg_strings){0};
}

/* Each `put` writes at `out`, where the caller has made room, and gives the new end. */

static inline uint8_t *put_item_head(uint8_t *out, enum tag tag, size_t count)
{
    *out = (uint8_t)tag;
    store32(out + 1, (uint32_t)count);
    return out + ITEM_HEAD;
}

/* Most values are short, and two moves that overlap cost less than a call. */
static inline void copy_bytes(uint8_t *out, const char *from, size_t len)
{
    if (len > 16) {
        memcpy(out, from, len);
    } else if (len >= 8) {
        memcpy(out, from, 8);
        memcpy(out + len - 8, from + len - 8, 8);
    } else if (len >= 4) {
        memcpy(out, from, 4);
        memcpy(out + len - 4, from + len - 4, 4);
    } else if (len) {
        out[0] = (uint8_t)from[0];
        out[len / 2] = (uint8_t)from[len / 2];
        out[len - 1] = (uint8_t)from[len - 1];
    }
}

static inline struct logmsg_bytes bytes_of(const char *text)
{
    return (struct logmsg_bytes){text, text ? strlen(text) : 0};
}

static inline uint64_t string_size(struct logmsg_bytes text)
{
    return text.at ? (uint64_t)text.len + ITEM_HEAD + 1 : 1;
}

static inline uint8_t *put_string(uint8_t *out, struct logmsg_bytes text)
{
    if (!text.at) {
        *out = TAG_NULL;
        return out + 1;
    }
    out = put_item_head(out, TAG_STRING, text.len + 1);
    copy_bytes(out, text.at, text.len);
    out[text.len] = 0;
    return out + text.len + 1;
}

/* What these values add to a string[], their positions included. */
static inline uint64_t values_size(const struct logmsg_bytes *values, size_t count)
{
    uint64_t size = 4 * (uint64_t)count;
    for (size_t i = 0; i < count; i++)
        size += values[i].at ? (uint64_t)values[i].len + 1 : 0;
    return size;
}

static inline uint64_t strings_size(const struct logmsg_bytes *values, size_t count)
{
    return count ? ITEM_HEAD + 4 + values_size(values, count) : ITEM_HEAD;
}

/* A string[] that is being written. */
struct strings_out {
    uint8_t *position, *data;
    size_t len;
};

static inline struct strings_out strings_begin(uint8_t *out, size_t count)
{
    out = put_item_head(out, TAG_STRINGS, count);
    if (!count)
        return (struct strings_out){out, out, 0};
    store32(out, 0);
    return (struct strings_out){out + 4, out + 4 * (count + 1), 0};
}

static inline void strings_add(struct strings_out *strings, struct logmsg_bytes value)
{
    if (value.at) {
        copy_bytes(strings->data + strings->len, value.at, value.len);
        strings->len += value.len + 1;
        strings->data[strings->len - 1] = 0;
    }
    store32(strings->position, (uint32_t)strings->len);
    strings->position += 4;
}

static inline uint8_t *put_strings(uint8_t *out, const struct logmsg_bytes *values, size_t count)
{
    struct strings_out strings = strings_begin(out, count);
    for (size_t i = 0; i < count; i++)
        strings_add(&strings, values[i]);
    return strings.data + strings.len;
}

static inline void put_envelope(uint8_t *out, size_t size, uint32_t item_count)
{
    store32(out, MESSAGE_KIND | ENVELOPE_VERSION << 16);
    store32(out + 4, (uint32_t)(size - LOGMSG_ENVELOPE_LEN));
    store32(out + ITEM_COUNT_AT, item_count);
}

/* Checks the envelope and the tag of the first item, and gives the whole length. */
static inline enum logmsg_status read_envelope(const uint8_t *bytes, size_t len, size_t *size)
{
    if (len < LOGMSG_ENVELOPE_LEN)
        return LOGMSG_CUT_SHORT;
    uint64_t claimed = logmsg_size(bytes);
    if (!claimed)
        return LOGMSG_BAD_ENVELOPE;
    if (claimed > len)
        return LOGMSG_CUT_SHORT;
    *size = (size_t)claimed;
    return bytes[AREA_AT] == TAG_U8S ? LOGMSG_OK : LOGMSG_BAD_TABLE;
}
