#include "unit.h"

#include "base/error.h"

static void a_message_never_keeps_a_password(void **state)
{
    (void)state;
    static const struct {
        const char *text, *kept;
    } cases[] = {
        {"mysql://app:s3:c@ret@db/shop is wrong", "mysql://app@db/shop is wrong"},
        {"kafka://k/t?a=1&sasl.password=s3cret&b=2 here", "kafka://k/t?a=1&sasl.password= here"},
        {"jdbc:oracle:thin:app/s3cret@db:1521/x", "jdbc:oracle:thin:app@db:1521/x"},
        {"mysql://db:3306/a@b", "mysql://db:3306/a@b"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        error_format(&err, ERROR_USAGE, "%s", cases[i].text);
        assert_string_equal(err.message, cases[i].kept);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_never_keeps_a_password),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
