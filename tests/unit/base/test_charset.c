/* The tables themselves are compared with real servers in tests/e2e/test_charset_tables.py. */
#include "unit.h"

#include "base/charset_tables.h"
#include "base/cpu.h"
#include "base/utf8.h"

#include <pthread.h>

#define BYTES(literal) literal, sizeof(literal) - 1

static void names_are_found_in_any_case(void **state)
{
    (void)state;
    assert_ptr_equal(charset_find("UTF8MB4"), charset_utf8mb4);
    assert_string_equal(charset_find("Utf8")->name, "utf8mb3");
    assert_null(charset_find("binary"));
    assert_null(charset_find("latin"));
}

static void broken_text_becomes_question_marks(void **state)
{
    (void)state;
    static const struct {
        const char *charset, *input;
        size_t len;
        const char *wanted;
    } cases[] = {
        {"utf8mb4", BYTES("a\xc3"), "a?"},
        {"utf8mb4", BYTES("\xc0\xaf"), "??"},
        {"utf8mb3", BYTES("\xed\xa0\x80z"), "?z"},
        {"utf16", BYTES("\xd8\x3d\0z"), "?z"},
        {"utf16le", BYTES("z\0\x3d"), "z?"},
        {"utf32", BYTES("\0\x11\0\0"), "?"},
        {"ascii", BYTES("12345678\x80z"), "12345678?z"},
        {"gbk", BYTES("\x81 "), "? "},
        {"gbk", BYTES("\xa1\x40z"), "?z"},
        {"ujis", BYTES("\x8f\xb0"), "??"},
        {"gb18030", BYTES("\x81\x30\x81"), "?0?"},
        {"gb18030", BYTES("\xfe\x39\xfe\x39"), "?"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buf out = {0};
        if (charset_to_utf8(charset_find(cases[i].charset), cases[i].input, cases[i].len, &out) ||
            strcmp(buf_text(&out), cases[i].wanted) != 0)
            fail_msg("case %zu (%s) gave %s", i, cases[i].charset, buf_text(&out));
        buf_free(&out);
    }
}

static bool is_valid_by_characters(const uint8_t *at, size_t len)
{
    for (const uint8_t *end = at + len; at < end;) {
        if (utf8_next(&at, end) == UTF8_INVALID)
            return false;
    }
    return true;
}

/* Every four bytes from the edges of UTF-8's ranges, at each place around the end of a block. */
static void the_fast_check_agrees_with_decoding(void **state)
{
    (void)state;
    static const uint8_t edges[] = {0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc1, 0xc2,
                                    0xdf, 0xe0, 0xe1, 0xed, 0xef, 0xf0, 0xf1, 0xf4, 0xf5};
    static const size_t places[] = {0, 3, 6, 12, 13, 14, 15, 28};
    const size_t kinds = sizeof edges;
    for (size_t i = 0; i < 2 * COUNT_OF(places); i++) {
        size_t at = places[i / 2], len = at + 4 + i % 2 * 17;
        uint8_t *text = mem_alloc(len, 1);
        for (size_t choice = 0; choice < kinds * kinds * kinds * kinds; choice++) {
            for (size_t k = 0, rest = choice; k < 4; k++, rest /= kinds)
                text[at + k] = edges[rest % kinds];
            if (charset_is_valid_utf8(text, len) != is_valid_by_characters(text, len))
                fail_msg("choice %zu at %zu of %zu", choice, at, len);
        }
        free(text);
    }
    assert_true(charset_is_valid_utf8(NULL, 0));
    assert_true(charset_is_valid_utf8(BYTES("é")));
    assert_false(charset_is_valid_utf8(BYTES("ab\xe4")));
}

static void it_agrees_on_every_pair_and_at_every_length_and_alignment(void **state)
{
    (void)state;
    for (unsigned pair = 0; pair < 3 * 0x10000; pair++) {
        uint8_t text[] = {(uint8_t)(pair >> 8), (uint8_t)pair, 0x80, 0x80};
        size_t len = 2 + (pair >> 16);
        assert_int_equal(charset_is_valid_utf8(text, len), is_valid_by_characters(text, len));
    }
    static const char sample[] = "aé王😀bc😀é王王déé😀😀王abcdefghijklmnopqrs王é😀";
    for (size_t shift = 0; shift < 32; shift++) {
        for (size_t len = 0; shift + len < sizeof sample; len++) {
            uint8_t *text = memcpy(mem_alloc(shift + len, 1), sample, shift + len);
            assert_int_equal(charset_is_valid_utf8(text + shift, len),
                             is_valid_by_characters(text + shift, len));
            free(text);
        }
    }
}

static void so_does_the_check_without_avx2(void **state)
{
    cpu_has_avx2 = false;
    the_fast_check_agrees_with_decoding(state);
    it_agrees_on_every_pair_and_at_every_length_and_alignment(state);
}

/* Gives NULL, or the set that wrote something other than valid UTF-8. */
static void *convert_noise(void *seed)
{
    struct buf out = {0};
    void *faulty = NULL;
    for (size_t round = 0; round < 200 * CHARSET_SPEC_COUNT; round++) {
        const struct charset *charset = &charset_specs[round % CHARSET_SPEC_COUNT].charset;
        size_t len = 1 + (size_t)rand_r(seed) % 24;
        uint8_t *noise = mem_alloc(len, 1);
        for (size_t i = 0; i < len; i++)
            noise[i] = (uint8_t)rand_r(seed);
        charset_to_utf8(charset, noise, len, &out);
        if (!charset_is_valid_utf8(out.data, out.len))
            faulty = (void *)charset;
        buf_free(&out);
        charset_from_utf8(charset, noise, len, &out);
        buf_free(&out);
        free(noise);
    }
    return faulty;
}

/* Runs first, so that the threads race to build the tables. */
static void any_bytes_give_valid_utf8_on_any_thread(void **state)
{
    (void)state;
    pthread_t threads[3];
    unsigned seeds[COUNT_OF(threads)] = {1, 2, 3};
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, convert_noise, &seeds[i]), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *faulty;
        pthread_join(threads[i], &faulty);
        if (faulty)
            fail_msg("%s", ((const struct charset *)faulty)->name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_bytes_give_valid_utf8_on_any_thread),
        cmocka_unit_test(names_are_found_in_any_case),
        cmocka_unit_test(broken_text_becomes_question_marks),
        cmocka_unit_test(the_fast_check_agrees_with_decoding),
        cmocka_unit_test(it_agrees_on_every_pair_and_at_every_length_and_alignment),
        cmocka_unit_test(so_does_the_check_without_avx2),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
