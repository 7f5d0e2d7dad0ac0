#include "base/number.h"
#include "unit.h"

#include <inttypes.h>
#include <stdio.h>

static void check_integer(uint64_t value)
{
    char got[NUMBER_MAX_LEN + 1], expected[NUMBER_MAX_LEN];
    *number_put_u64(got, value) = '\0';
    snprintf(expected, sizeof expected, "%" PRIu64, value);
    assert_string_equal(got, expected);
    *number_put_i64(got, (int64_t)-value) = '\0';
    snprintf(expected, sizeof expected, "%" PRId64, (int64_t)-value);
    assert_string_equal(got, expected);
}

static void integers_read_as_printf_writes_them(void **state)
{
    (void)state;
    for (uint64_t value = 0; value < 10000; value++) {
        check_integer(value);
        check_integer(value * 10001);
    }
    for (size_t i = 0; i < 20; i++) {
        check_integer(number_powers_of_ten[i] - 1);
        check_integer(number_powers_of_ten[i]);
    }
    check_integer(1ULL << 63);
    check_integer(UINT64_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(integers_read_as_printf_writes_them)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
