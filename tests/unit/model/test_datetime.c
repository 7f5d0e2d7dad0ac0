#include "unit.h"

#include "base/clock.h"
#include "model/datetime.h"

#include <string.h>
#include <time.h>

static void the_calendar_is_that_of_the_c_library(void **state)
{
    (void)state;
    enum {
        STEP_S = 86400 - 61
    };
    for (time_t seconds = 1; seconds < 14000000000; seconds += STEP_S) { /* Past the year 2400. */
        struct tm fields;
        char expected[DATETIME_MAX_LEN], text[DATETIME_MAX_LEN + 1];
        strftime(expected, sizeof expected, "%FT%T.000070Z", gmtime_r(&seconds, &fields));
        int64_t us = (int64_t)seconds * US_PER_SECOND + 70, parsed;
        *datetime_put_rfc3339(text, us, 6) = '\0';
        assert_string_equal(text, expected);
        assert_true(datetime_parse_rfc3339(text, &parsed));
        assert_int_equal(parsed, us);
    }
}

static void moments_are_read_or_refused(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int64_t seconds; /* 0 if it is refused. */
    } cases[] = {
        {"1970-01-02", 86400},
        {"1970-01-02 00:00:01", 86401},
        {"1970-01-02T05:45:00+05:45", 86400},
        {"1970-01-01T23:00:00-01:00", 86400},
        {"2000-02-29T00:00:00Z", 951782400},
        {"2100-02-29T00:00:00Z"},
        {"2031-00-01"},
        {"2031-13-01"},
        {"1969-12-31"},
        {"2031-1-1"},
        {"2031-01-01T24:00:00"},
        {"2031-01-01T10:00"},
        {"2031-01-01T10:00:00."},
        {"2031-01-01T10:00:00Zx"},
        {"2031-01-01T10:00:00+5"},
        {"2031-01-01T10:00:00+24:00"},
        {"2031-01-01T10:00:00+01:60"},
        {""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t us = 0;
        bool ok = datetime_parse_rfc3339(cases[i].text, &us);
        if (ok != (cases[i].seconds != 0) || (ok && us != cases[i].seconds * US_PER_SECOND))
            fail_msg("%s: ok=%d", cases[i].text, ok);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_calendar_is_that_of_the_c_library),
        cmocka_unit_test(moments_are_read_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
