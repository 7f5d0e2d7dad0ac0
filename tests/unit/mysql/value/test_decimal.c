#include "unit.h"

#include "base/mem.h"
#include "mysql/value/decimal.h"

static void groups_are_read_or_refused(void **state)
{
    (void)state;
    static const struct {
        const char *bytes;
        unsigned precision, scale;
        const char *text; /* NULL if refused. */
        int64_t scaled;
    } cases[] = {
        {"\x7e\xf2\x04\xc7\x2d\xfb\x2d", 14, 4, "-1234567890.1234", -12345678901234},
        {"\x7f\xcd", 3, 2, "-0.50", -50},
        {"\x7f\xff", 3, 2, "0.00", 0},
        {"\x8a", 1, 0, NULL},
        {"\x80\x64", 3, 2, NULL},
        {"\xbb\x9a\xca\x00", 9, 0, NULL},
        {"\xff\xff\xff\xff\xff\xff\xff\xff", 18, 9, NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const uint8_t *bytes = (const uint8_t *)cases[i].bytes;
        char text[DECIMAL_MAX_LEN + 1];
        char *end = decimal_put(text, bytes, cases[i].precision, cases[i].scale);
        int64_t scaled;
        bool ok = decimal_read_narrow(bytes, cases[i].precision, cases[i].scale, &scaled);
        assert_int_equal(ok, cases[i].text != NULL);
        assert_int_equal(end != NULL, ok);
        if (end) {
            *end = '\0';
            assert_string_equal(text, cases[i].text);
            assert_int_equal(scaled, cases[i].scaled);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(groups_are_read_or_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
