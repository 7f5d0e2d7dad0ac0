/* Each piece is an event without its checksum. The file is read by `tail` or by `events`. */
#include "fuzz.h"

#include "mysql/binlog/event.h"
#include "mysql/driver.h"

#include <libdeflate.h>

enum {
    TYPE_AT = 4,
    SIZE_AT = 9,
    FLAGS_AT = 17,
    CRC_BYTES = 4,
};

static void put_event(struct buf *file, struct piece *piece, bool *has_checksums)
{
    bool is_format = piece->bytes[TYPE_AT] == EVENT_FORMAT;
    if (is_format) {
        *has_checksums = piece->bytes[piece->len - 1];
        piece->bytes[FLAGS_AT] &= ~EVENT_FLAG_IN_USE; /* Or the reader would wait for more. */
    }
    size_t start = file->len, size = piece->len + (is_format || *has_checksums ? CRC_BYTES : 0);
    buf_add(file, piece->bytes, SIZE_AT);
    buf_le(file, size, 4);
    buf_le(file, start + size, 4);
    buf_add(file, piece->bytes + FLAGS_AT, piece->len - FLAGS_AT);
    buf_le(file, libdeflate_crc32(0, file->data + start, piece->len), size - piece->len);
}

void fuzz_binlog(struct fuzz_input *input)
{
    struct buf file = {0};
    bool has_checksums = false;
    buf_str(&file, "\376bin");
    for (struct piece *piece = input->pieces; piece < input->pieces + input->count; piece++) {
        if (piece->len >= EVENT_HEADER_BYTES)
            put_event(&file, piece, &has_checksums);
        else
            buf_add(&file, piece->bytes, piece->len);
    }
    consumer_read_file(&driver_for_mysql, fuzz_write("binlog.000001", file.data, file.len),
                       fuzz_choose(input, FUZZ_FORMATS + 2));
    buf_free(&file);
}
