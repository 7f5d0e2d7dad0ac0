/*
 * A meta object is an envelope whose first item is a header of its true length. Unused bytes are
 * FF.
 *
 *     collection  version:4 child_count:4 timestamp:8 descendant_bytes:4
 *     database    0 name, 4 dropped:1, 8 encoding, 12 child_count:4, 16 descendant_bytes:4
 *     table       0 name, 4 dropped:1, 8 new name, 12 has_pk:1 has_uk:1, 16 child_count:2,
 *                 20 PK names, 24 UK names, 28 encoding, 32 descendant_bytes:4, 36 PK text, 40 UK
 * text column      0 name, 4 type:4, 8 signed:1 is_pk:1 is_rule:1 is_uk:1 not_null:1, 16 length:8,
 *                 24 decimals:4, 28 default, 32 encoding, 36 members, 40 flags:1, where layout 3.2
 *                 ends; 48 precision:8, 56 scale:8, 64 origin type
 */
#include "items.h"

enum {
    LONGEST_HEADER = 72,
    MOST_COLUMNS = 5120,
};

struct text_place {
    enum logmsg_field field;
    uint8_t at;
};

static const struct shape {
    uint8_t len, least_len, text_count;
    struct text_place texts[7];
} shapes[] = {
    [LOGMSG_META_COLLECTION] = {24, 24, 0, {{0}}},
    [LOGMSG_META_DATABASE] = {20, 20, 2, {{LOGMSG_NAME, 0}, {LOGMSG_ENCODING, 8}}},
    [LOGMSG_META_TABLE] = {44,
                           44,
                           7,
                           {{LOGMSG_NAME, 0},
                            {LOGMSG_NEW_NAME, 8},
                            {LOGMSG_PK_NAMES, 20},
                            {LOGMSG_UK_NAMES, 24},
                            {LOGMSG_ENCODING, 28},
                            {LOGMSG_PK_TEXT, 36},
                            {LOGMSG_UK_TEXT, 40}}},
    [LOGMSG_META_COLUMN] = {LONGEST_HEADER,
                            48,
                            5,
                            {{LOGMSG_NAME, 0},
                             {LOGMSG_DEFAULT, 28},
                             {LOGMSG_ENCODING, 32},
                             {LOGMSG_MEMBERS, 36},
                             {LOGMSG_ORIGIN_TYPE, 64}}},
};

/* One description of each header serves to write it and to read it. */
struct header {
    uint8_t *bytes;
    bool writes;
};

static uint64_t walk_number(struct header header, size_t at, size_t width, uint64_t value)
{
    uint64_t found = 0;
    for (size_t i = 0; i < width; i++) {
        if (header.writes)
            header.bytes[at + i] = (uint8_t)(value >> 8 * i);
        found |= (uint64_t)header.bytes[at + i] << 8 * i;
    }
    return found;
}

#define WALK(at, width, type, member)                                                              \
    (meta->member = (type)walk_number(header, (at), (width), (uint64_t)meta->member))

static void walk_header(struct header header, struct logmsg_meta *meta)
{
    if (meta->kind == LOGMSG_META_COLLECTION) {
        WALK(0, 4, uint32_t, version);
        WALK(4, 4, uint32_t, child_count);
        WALK(8, 8, uint64_t, timestamp);
        WALK(16, 4, uint32_t, descendant_bytes);
    } else if (meta->kind == LOGMSG_META_DATABASE) {
        WALK(4, 1, bool, dropped);
        WALK(12, 4, uint32_t, child_count);
        WALK(16, 4, uint32_t, descendant_bytes);
    } else if (meta->kind == LOGMSG_META_TABLE) {
        WALK(4, 1, bool, dropped);
        WALK(12, 1, bool, has_pk);
        WALK(13, 1, bool, has_uk);
        WALK(16, 2, uint32_t, child_count);
        WALK(32, 4, uint32_t, descendant_bytes);
    } else {
        WALK(4, 4, int32_t, column.type);
        WALK(8, 1, bool, column.is_signed);
        WALK(9, 1, bool, has_pk);
        WALK(10, 1, bool, is_rule_column);
        WALK(11, 1, bool, has_uk);
        WALK(12, 1, bool, column.not_null);
        WALK(16, 8, int64_t, column.length);
        WALK(24, 4, int32_t, column.decimals);
        WALK(40, 1, uint8_t, column.flags);
        WALK(48, 8, int64_t, column.precision);
        WALK(56, 8, int64_t, column.scale);
    }
}

static const struct text_place *find_place(const struct shape *shape,
                                           const struct logmsg_text *text)
{
    for (size_t i = 0; i < shape->text_count; i++) {
        if (shape->texts[i].field == text->field)
            return text->field == LOGMSG_MEMBERS && !text->value.at ? NULL : &shape->texts[i];
    }
    return NULL;
}

static uint64_t text_size(const struct logmsg_text *text)
{
    return text->field == LOGMSG_MEMBERS ? text->value.len : string_size(text->value);
}

size_t logmsg_write_meta(const struct logmsg_meta *meta, const struct logmsg_text *texts,
                         size_t text_count, void *out, size_t capacity)
{
    const struct shape *shape = &shapes[meta->kind];
    uint64_t size = TABLE_AT + shape->len;
    for (size_t i = 0; i < text_count; i++)
        size += find_place(shape, &texts[i]) ? text_size(&texts[i]) : 0;
    if (size >= ABSENT || (meta->kind == LOGMSG_META_TABLE && meta->child_count > MOST_COLUMNS))
        return 0;
    if (!out || size > capacity)
        return (size_t)size;

    uint8_t *area = (uint8_t *)out + AREA_AT, *header = put_item_head(area, TAG_U8S, shape->len);
    memset(header, 0xff, shape->len);
    struct logmsg_meta fields = *meta;
    walk_header((struct header){header, true}, &fields);
    uint8_t *at = header + shape->len;
    uint32_t item_count = 1;
    for (size_t i = 0; i < text_count; i++) {
        const struct text_place *place = find_place(shape, &texts[i]);
        if (!place)
            continue;
        store32(header + place->at, (uint32_t)(at - area));
        if (place->field == LOGMSG_MEMBERS)
            memcpy(at, texts[i].value.at, texts[i].value.len);
        else
            put_string(at, texts[i].value);
        at += text_size(&texts[i]);
        item_count++;
    }
    put_envelope(out, (size_t)size, item_count);
    return (size_t)size;
}

static struct logmsg_bytes read_members(struct area *area, uint32_t offset)
{
    struct logmsg_strings members = area_strings(area, offset);
    if (!members.at)
        return (struct logmsg_bytes){0};
    size_t positions = 4 * (size_t)members.count;
    size_t len = members.count ? positions + 4 + logmsg_load32(members.at + positions) : 0;
    return (struct logmsg_bytes){(const char *)members.at - ITEM_HEAD, ITEM_HEAD + len};
}

static bool read_texts(const struct shape *shape, const uint8_t *header, struct area area,
                       struct logmsg_parsed_meta *out)
{
    uint32_t offsets[LOGMSG_FIELD_COUNT];
    for (size_t i = 0; i < shape->text_count; i++) {
        enum logmsg_field field = shape->texts[i].field;
        uint32_t offset = logmsg_load32(header + shape->texts[i].at);
        if (offset == ABSENT)
            continue;
        size_t at = out->text_count++;
        for (; at && offsets[at - 1] > offset; at--) {
            offsets[at] = offsets[at - 1];
            out->texts[at] = out->texts[at - 1];
        }
        offsets[at] = offset;
        out->texts[at] =
            (struct logmsg_text){field, field == LOGMSG_MEMBERS ? read_members(&area, offset)
                                                                : area_string(&area, offset)};
    }
    return !area.failed;
}

enum logmsg_status logmsg_parse_meta(enum logmsg_meta_kind kind, const void *bytes, size_t len,
                                     struct logmsg_parsed_meta *out)
{
    const struct shape *shape = &shapes[kind];
    *out = (struct logmsg_parsed_meta){.meta = {.kind = kind}};
    enum logmsg_status status = read_envelope(bytes, len, &out->size);
    if (status)
        return status;
    struct area area = {(const uint8_t *)bytes + AREA_AT, 0, out->size - AREA_AT, false};
    struct logmsg_array found = area_array(&area, 0, TAG_U8S, 1);
    if (!found.at || found.count < shape->least_len)
        return LOGMSG_BAD_TABLE;
    uint8_t header[LONGEST_HEADER];
    memset(header, 0xff, sizeof header);
    memcpy(header, found.at, found.count < shape->len ? shape->least_len : shape->len);
    walk_header((struct header){header, false}, &out->meta);
    area.first = ITEM_HEAD + (uint64_t)found.count;
    if (!read_texts(shape, header, area, out))
        return LOGMSG_BAD_ITEM;
    if (out->meta.descendant_bytes > len - out->size)
        return LOGMSG_CUT_SHORT;
    bool too_many = out->meta.child_count > out->meta.descendant_bytes / TABLE_AT ||
                    (kind == LOGMSG_META_TABLE && out->meta.child_count > MOST_COLUMNS);
    return too_many ? LOGMSG_BAD_COUNT : LOGMSG_OK;
}

size_t logmsg_write_strings(const struct logmsg_bytes *values, size_t count, void *out,
                            size_t capacity)
{
    uint64_t size = strings_size(values, count);
    if (size >= ABSENT)
        return 0;
    if (out && size <= capacity)
        put_strings(out, values, count);
    return (size_t)size;
}

bool logmsg_parse_strings(struct logmsg_bytes item, struct logmsg_strings *out)
{
    struct area area = {(const uint8_t *)item.at, 0, item.len, false};
    *out = area_strings(&area, 0);
    return !area.failed;
}
