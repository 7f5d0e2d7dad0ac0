/*
 * A LogMiner dump. A piece that starts with a brace is a line of it. Any other is an operation
 * code and SQL_REDO on SHOP.T, and becomes a row of one transaction.
 */
#include "fuzz.h"

#include "oracle/driver.h"
#include "oracle/redo/row.h"

static void put_row(struct buf *dump, size_t number, uint8_t code, const char *sql, size_t len)
{
    enum {
        UNDO = 0x80
    };
    buf_printf(dump,
               "{\"scn\":1000,\"timestamp\":\"2024-05-06 10:00:00\",\"thread\":1,"
               "\"rs_id\":\" 0x000001.%08zx.0010 \",\"xidusn\":1,\"xidslt\":1,\"xidsqn\":1,"
               "\"operation_code\":%d,\"rollback\":%d,\"seg_owner\":\"SHOP\",\"table_name\":\"T\","
               "\"row_id\":\"AAAWq3AAMAAAAKjAAB\",\"sql_redo_hex\":\"",
               number, code & ~UNDO, code >= UNDO);
    for (size_t i = 0; i < len; i++) {
        buf_char(dump, "0123456789abcdef"[(uint8_t)sql[i] >> 4]);
        buf_char(dump, "0123456789abcdef"[sql[i] & 15]);
    }
    buf_str(dump, "\"}\n");
}

void fuzz_redo(struct fuzz_input *input)
{
    struct buf dump = {0};
    size_t rows = 0;
    for (struct piece *piece = input->pieces; piece < input->pieces + input->count; piece++) {
        if (piece->text[0] == '{') {
            buf_add(&dump, piece->bytes, piece->len);
            buf_char(&dump, '\n');
        } else if (piece->len) {
            if (!rows)
                put_row(&dump, ++rows, REDO_START, "", 0);
            put_row(&dump, ++rows, (uint8_t)piece->bytes[0], piece->bytes + 1, piece->len - 1);
        }
    }
    if (rows) {
        put_row(&dump, ++rows, REDO_COMMIT, "", 0);
        buf_str(&dump, "{\"end_scn\":2000}\n");
    }
    consumer_read_file(&driver_for_oracle, fuzz_write("dump", dump.data, dump.len),
                       fuzz_choose(input, FUZZ_FORMATS + 2));
    buf_free(&dump);
}
