/* Each piece is a record or metadata: for the library alone, and then for `tail` or `events`. */
#include "fuzz.h"

#include "oceanbase/records/files.h"

#include <oblogmsg/logmsg.h>

enum {
    TAIL_WITH_CRC = 12,
    CRC_BYTES = 4,
};

/* Reads every byte, where AddressSanitizer can see it. */
static void touch(struct logmsg_bytes bytes)
{
    if (bytes.at)
        free(memcpy(mem_alloc(bytes.len + 1, 1), bytes.at, bytes.len));
}

static void touch_all(struct logmsg_strings strings)
{
    for (size_t i = 0; i <= strings.count; i++)
        touch(logmsg_string_at(strings, i));
}

static void walk_key(struct logmsg_bytes text)
{
    uint32_t column;
    for (bool ends_key; logmsg_key_next(&text, &column, &ends_key);)
        ;
}

static void walk_record(const struct logmsg_record *record)
{
    const struct logmsg_bytes texts[] = {record->encoding, record->instance, record->db,
                                         record->table, record->trace_info};
    const struct logmsg_strings lists[] = {record->key_info,    record->filter, record->old_values,
                                           record->new_values,  record->names,  record->encodings,
                                           record->origin_types};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        touch(texts[i]);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        touch_all(lists[i]);
    for (size_t i = 0; i < record->names.count; i++)
        logmsg_column_at(record, i);
    walk_key(logmsg_find_key_texts(record).pk);
    walk_key(logmsg_guess_key_texts(record).uk);
}

static void walk_meta(const struct piece *piece, enum logmsg_meta_kind kind)
{
    struct logmsg_parsed_meta parsed;
    for (size_t at = 0; !logmsg_parse_meta(kind, piece->bytes + at, piece->len - at, &parsed);
         at += parsed.size) {
        for (size_t i = 0; i < parsed.text_count; i++) {
            struct logmsg_strings members;
            touch(parsed.texts[i].value);
            if (logmsg_parse_strings(parsed.texts[i].value, &members))
                touch_all(members);
        }
        kind += kind < LOGMSG_META_COLUMN && parsed.meta.child_count;
    }
}

void fuzz_oblogmsg(struct fuzz_input *input)
{
    unsigned format = fuzz_choose(input, FUZZ_FORMATS + 2);
    enum logmsg_meta_kind kind = fuzz_choose(input, LOGMSG_META_COLUMN + 1);
    struct buf file = {0};
    for (struct piece *piece = input->pieces; piece < input->pieces + input->count; piece++) {
        struct logmsg_record record;
        walk_meta(piece, kind);
        if (!logmsg_parse_unchecked_crc(piece->bytes, piece->len, &record)) {
            walk_record(&record);
            logmsg_parse(piece->bytes, piece->len, &(struct logmsg_record){0});
            if (record.tail.count == TAIL_WITH_CRC) /* Zero stands for no checksum. */
                memset((uint8_t *)record.tail.at + TAIL_WITH_CRC - CRC_BYTES, 0, CRC_BYTES);
        }
        buf_add(&file, piece->bytes, piece->len);
    }
    consumer_read_file(&driver_for_records, fuzz_write("records", file.data, file.len), format);
    buf_free(&file);
}
