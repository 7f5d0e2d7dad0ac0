#include "unit.h"

#include "base/cpu.h"
#include "base/escape.h"
#include "base/mem.h"

#include <stdio.h>
#include <string.h>

enum {
    LONGEST = 50, /* Over three blocks. */
    ALIGNMENTS = 32,
};

typedef char *escaper(char *out, const void *bytes, size_t len);

static size_t shift; /* Of input and output, from an aligned address. */

/* On the heap and of the exact sizes, so that the sanitizer sees any overrun. */
static void expect(escaper *escape, size_t room, const void *input, size_t len, const char *wanted)
{
    char *copy = mem_alloc(shift + len, 1), *start = mem_alloc(shift + room, 1),
         *out = start + shift;
    char *end = escape(out, memcpy(copy + shift, input, len), len);
    assert_non_null(end);
    assert_int_equal(end - out, strlen(wanted));
    assert_memory_equal(out, wanted, strlen(wanted));
    free(start);
    free(copy);
}

static char *plain_json(char *out, uint8_t byte)
{
    static const char special[] = "\"\\\b\f\n\r\t";
    const char *found = byte ? strchr(special, byte) : NULL;
    if (found)
        return out + sprintf(out, "\\%c", "\"\\bfnrt"[found - special]);
    return out + sprintf(out, byte < 0x20 ? "\\u%04x" : "%c", byte);
}

static char *plain_sql(char *out, uint8_t byte)
{
    static const char special[] = "'\\\n\r\x1a"; /* And the NUL. */
    const char *found = strchr(special, byte);
    return out +
           (found ? sprintf(out, "\\%c", "'\\nrZ0"[found - special]) : sprintf(out, "%c", byte));
}

static void expect_as_plain(const uint8_t *input, size_t len, bool is_utf8)
{
    char json[6 * LONGEST + 1] = "", sql[2 * LONGEST + 1] = "";
    char *json_end = json, *sql_end = sql;
    for (size_t i = 0; i < len; i++) {
        json_end = plain_json(json_end, input[i]);
        sql_end = plain_sql(sql_end, input[i]);
    }
    expect(escape_sql, 2 * len + ESCAPE_SLACK, input, len, sql);
    expect(escape_json, 6 * len + ESCAPE_SLACK, input, len, json);
    if (is_utf8)
        expect(escape_json_checked, 6 * len + ESCAPE_SLACK, input, len, json);
}

static void every_byte_is_escaped_as_by_a_plain_loop(void **state)
{
    (void)state;
    uint8_t input[LONGEST];
    for (unsigned byte = 0; byte < 256; byte++) {
        memset(input, (int)byte, sizeof input);
        for (size_t len = 0; len <= LONGEST; len++)
            expect_as_plain(input, len, byte < 0x80);
    }
}

static void a_special_byte_is_found_at_every_place(void **state)
{
    (void)state;
    for (size_t len = 1; len <= LONGEST; len++) {
        for (size_t at = 0; at < len; at++) {
            uint8_t input[LONGEST];
            for (size_t i = 0; i < len; i++)
                input[i] = (uint8_t)('(' + i);
            for (const char *special = "\"'\\\x1a"; *special; special++) {
                input[at] = (uint8_t)*special;
                expect_as_plain(input, len, true);
            }
            char out[6 * LONGEST + ESCAPE_SLACK];
            input[at] = 0xc3;
            assert_null(escape_json_checked(out, input, len));
            if (at + 1 < len) {
                input[at + 1] = 0xa9;
                assert_ptr_equal(escape_json_checked(out, input, len), out + len);
            }
        }
    }
}

static void mixed_text_at_every_length_and_alignment(void **state)
{
    (void)state;
    static const char *const alphabets[] = {"a\"'\\", "abcdefg\"'\n\r\t\b\f",
                                            "abcdefghijklmnop\"\1\x1a\x7f"};
    unsigned seed = 1;
    for (shift = 0; shift < ALIGNMENTS; shift++) {
        for (size_t round = 0; round < COUNT_OF(alphabets) * (LONGEST + 1); round++) {
            const char *alphabet = alphabets[round % COUNT_OF(alphabets)];
            uint8_t input[LONGEST];
            size_t len = round / COUNT_OF(alphabets), plain = (size_t)rand_r(&seed) % (len + 1);
            for (size_t i = 0; i < len; i++)
                input[i] = i < plain / 2
                               ? 'x'
                               : (uint8_t)alphabet[(size_t)rand_r(&seed) % strlen(alphabet)];
            if (plain + 2 <= len && shift % 2)
                memcpy(input + plain, (uint8_t[]){0xc3, 0xa9}, 2);
            expect_as_plain(input, len, true);
            if (plain < len) {
                input[plain] = 0xff;
                assert_null(escape_json_checked((char[6 *LONGEST + ESCAPE_SLACK]){0}, input, len));
            }
        }
    }
    shift = 0;
}

static void base64_at_every_length_and_alignment(void **state)
{
    (void)state;
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    unsigned seed = 1;
    for (shift = 0; shift < ALIGNMENTS; shift++) {
        for (size_t len = 0; len <= 2 * (size_t)LONGEST; len++) {
            uint8_t input[2 * LONGEST + 1] = {0};
            char wanted[3 * LONGEST] = "";
            for (size_t i = 0; i < len; i++)
                input[i] = (uint8_t)rand_r(&seed);
            memset(wanted, '=', (len + 2) / 3 * 4);
            for (size_t bit = 0; bit < 8 * len; bit += 6)
                wanted[bit / 6] =
                    digits[(input[bit / 8] << 8 | input[bit / 8 + 1]) >> (10 - bit % 8) & 63];
            expect(escape_base64, strlen(wanted), input, len, wanted);
        }
    }
    shift = 0;
}

static void base64_and_hex(void **state)
{
    (void)state;
    static const struct {
        const char *input, *base64, *hex;
    } cases[] = {
        {"", "", ""},
        {"f", "Zg==", "66"},
        {"fo", "Zm8=", "666F"},
        {"foo", "Zm9v", "666F6F"},
        {"\xfb\xff\xbf\xca", "+/+/yg==", "FBFFBFCA"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        size_t len = strlen(cases[i].input);
        expect(escape_base64, (len + 2) / 3 * 4, cases[i].input, len, cases[i].base64);
        expect(escape_hex, 2 * len, cases[i].input, len, cases[i].hex);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_byte_is_escaped_as_by_a_plain_loop),
        cmocka_unit_test(a_special_byte_is_found_at_every_place),
        cmocka_unit_test(mixed_text_at_every_length_and_alignment),
        cmocka_unit_test(base64_at_every_length_and_alignment),
        cmocka_unit_test(base64_and_hex),
    };
    int failures = cmocka_run_group_tests_name("this processor", tests, NULL, NULL);
    cpu_has_avx2 = false;
    return failures + cmocka_run_group_tests_name("portable", tests, NULL, NULL);
}
