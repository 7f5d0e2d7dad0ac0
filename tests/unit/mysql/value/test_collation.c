/* What no test server can show. The rest is in tests/e2e/test_charset_tables.py. */
#include "unit.h"

#include "mysql/value/collation.h"

static void unknown_numbers_and_names_give_null(void **state)
{
    (void)state;
    assert_null(collation_name(0, false));
    assert_null(collation_name(2304, false));
    assert_null(collation_name(65535, true));
    assert_string_equal(collation_name(63, true), "binary");
    assert_null(collation_charset("binary"));
    assert_null(collation_charset("uca1400_ai_ci"));
    assert_null(collation_charset("averyveryverylongnamewithnounderscore"));
    assert_string_equal(collation_charset("UTF8_bin")->name, "utf8mb3");
}

static void newer_mariadb_defaults_to_uca1400(void **state)
{
    (void)state;
    static const struct {
        const char *charset;
        unsigned version;
        const char *wanted;
    } cases[] = {
        {"utf8mb4", 110402, "utf8mb4_general_ci"}, {"utf8mb4", 110502, "utf8mb4_uca1400_ai_ci"},
        {"utf32", 110802, "utf32_uca1400_ai_ci"},  {"utf16le", 110802, "utf16le_general_ci"},
        {"latin1", 110802, "latin1_swedish_ci"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct charset *charset = charset_find(cases[i].charset);
        assert_string_equal(collation_default(charset, true, cases[i].version), cases[i].wanted);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unknown_numbers_and_names_give_null),
        cmocka_unit_test(newer_mariadb_defaults_to_uca1400),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
