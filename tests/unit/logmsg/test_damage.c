/* The real library's records, cut short at every length and with every byte changed. */
#include "unit.h"

#include "base/file.h"

#include <glob.h>
#include <oblogmsg/logmsg.h>

enum {
    TABLE_AT = 17,
    FULL_TABLE = 168,
    MOST_BYTES = 2000,
};

static size_t touch_strings(struct logmsg_strings strings)
{
    size_t sum = 0;
    for (size_t i = 0; i < strings.count; i++) {
        struct logmsg_bytes value = logmsg_string_at(strings, i);
        assert_true(!value.at || !value.at[value.len]);
        sum += value.len;
    }
    return sum;
}

/* Reads all that a parsed record offers, so that the sanitizer sees any of it that is outside. */
static void touch(const struct logmsg_record *record)
{
    const struct logmsg_bytes texts[] = {record->encoding, record->instance, record->db,
                                         record->table, record->trace_info};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_true(!texts[i].at || !texts[i].at[texts[i].len]);
    volatile size_t sum = touch_strings(record->key_info) + touch_strings(record->filter) +
                          touch_strings(record->old_values) + touch_strings(record->new_values) +
                          touch_strings(record->names) + touch_strings(record->encodings) +
                          touch_strings(record->origin_types);
    for (size_t i = 0; i < record->names.count; i++) {
        struct logmsg_column column = logmsg_column_at(record, i);
        sum += (size_t)column.scale + logmsg_u8_at(record->old_origins, i, 0) +
               logmsg_u8_at(record->new_origins, i, 0) + logmsg_u8_at(record->new_diffs, i, 0);
    }
    for (size_t i = 0; i < record->pk_index.count; i++)
        assert_true((uint32_t)logmsg_i32_at(record->pk_index, i, -1) < record->names.count);
    for (size_t i = 0; i < record->uk_index.count; i++)
        assert_true((uint32_t)logmsg_i32_at(record->uk_index, i, -1) < record->names.count);
    sum += (size_t)logmsg_i64_at(record->time_marks, record->time_marks.count - (size_t)1, 0);
    (void)sum;
}

/* From a copy of exactly that size. */
static enum logmsg_status parse(const char *bytes, size_t len)
{
    struct logmsg_record record;
    char *copy = memcpy(malloc(len), bytes, len);
    enum logmsg_status status = logmsg_parse(copy, len, &record);
    if (!status)
        touch(&record);
    free(copy);
    return status;
}

static struct buf load(const char *path)
{
    struct buf bytes = {0};
    assert_true(file_read_whole(path, MIB, &bytes, &(struct error){0}));
    return bytes;
}

static void store32(char *at, uint32_t value)
{
    for (size_t i = 0; i < 4; i++)
        at[i] = (char)(value >> 8 * i);
}

static void damage_each_byte(const struct buf *bytes, bool has_crc)
{
    static const uint8_t flips[] = {0x01, 0x04, 0x10, 0x80, 0xff};
    for (size_t at = 0; at < bytes->len; at++) {
        assert_int_equal(parse(bytes->data, at), LOGMSG_CUT_SHORT);
        for (size_t i = 0; i < COUNT_OF(flips); i++) {
            bytes->data[at] ^= (char)flips[i];
            enum logmsg_status status = parse(bytes->data, bytes->len);
            bytes->data[at] ^= (char)flips[i];
            /* That is what LogProxy does to a record. */
            if (has_crc && !(at == 8 && !i))
                assert_int_not_equal(status, LOGMSG_OK);
        }
        if (at >= LOGMSG_ENVELOPE_LEN) {
            store32(bytes->data + 4, (uint32_t)at - LOGMSG_ENVELOPE_LEN);
            assert_int_not_equal(parse(bytes->data, at), LOGMSG_OK);
            store32(bytes->data + 4, (uint32_t)bytes->len - LOGMSG_ENVELOPE_LEN);
        }
    }
}

static void damage_is_refused_or_harmless(void **state)
{
    (void)state;
    glob_t found;
    assert_int_equal(glob("../logmsg/records/*.bin", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct buf bytes = load(found.gl_pathv[i]);
        assert_int_equal(parse(bytes.data, bytes.len), LOGMSG_OK);
        if (bytes.len <= MOST_BYTES)
            damage_each_byte(&bytes, strstr(found.gl_pathv[i], "/crc.bin") != NULL);
        buf_free(&bytes);
    }
    globfree(&found);
}

/* No writer of these is public, so each is made from a record of layout 3.5. */
static void other_versions_are_read(void **state)
{
    (void)state;
    static const struct {
        uint8_t version, sub_version, declared;
        uint32_t table_len; /* 0 for a refusal. */
    } cases[] = {
        {1, 0, 88, 88},   {2, 0, 96, 96},   {3, 0, 104, 104}, {3, 1, 104, 112}, {3, 2, 104, 152},
        {3, 3, 120, 152}, {3, 4, 104, 160}, {3, 9, 104, 168}, {4, 0, 168, 168}, {0, 5, 104, 0},
        {1, 0, 104, 0},   {3, 5, 168, 0},   {4, 5, 104, 0},
    };
    struct buf bytes = load("../logmsg/records/update_basic.bin");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct logmsg_record record;
        bytes.data[TABLE_AT - 4] = (char)cases[i].declared;
        bytes.data[TABLE_AT] = (char)cases[i].version;
        bytes.data[TABLE_AT + 15] = (char)cases[i].sub_version;
        enum logmsg_status status = logmsg_parse(bytes.data, bytes.len, &record);
        assert_int_equal(status, cases[i].table_len ? LOGMSG_OK : LOGMSG_BAD_TABLE);
        if (status)
            continue;
        assert_int_equal(record.table_len, cases[i].table_len);
        assert_int_equal(record.new_values.count, 3);
        assert_int_equal(record.head.thread_id, cases[i].version >= 3);
        assert_int_equal(record.new_diffs.count, cases[i].table_len == FULL_TABLE ? 3 : 0);
    }
    buf_free(&bytes);
}

static void dead_bytes_do_not_pass_for_a_longer_table(void **state)
{
    (void)state;
    const struct logmsg_text texts[] = {{LOGMSG_DB, {"a name that is set again", 24}},
                                        {LOGMSG_DB, {"shop", 4}}};
    struct logmsg_draft draft = {logmsg_unset_head, .texts = texts, .text_count = 2,
                                 .layout = LOGMSG_LAYOUT_3_2, .style = LOGMSG_STYLE_INLINE};
    char bytes[MOST_BYTES];
    struct logmsg_record record;
    assert_int_equal(logmsg_parse(bytes, logmsg_write(&draft, bytes, sizeof bytes), &record),
                     LOGMSG_OK);
    assert_int_equal(record.table_len, 136);
    assert_string_equal(record.db.at, "shop");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damage_is_refused_or_harmless),
        cmocka_unit_test(other_versions_are_read),
        cmocka_unit_test(dead_bytes_do_not_pass_for_a_longer_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
