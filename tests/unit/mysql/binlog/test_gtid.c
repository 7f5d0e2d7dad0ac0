#include "unit.h"

#include "mysql/binlog/gtid.h"

#define A "aaaaaaaa-0000-1111-2222-333333333333"
#define B "bbbbbbbb-0000-1111-2222-333333333333"

static void assert_reads(const struct gtid_set *set, const char *expected)
{
    struct buf text = {0};
    gtid_set_put(&text, set);
    assert_string_equal(buf_text(&text), expected);
    buf_free(&text);
}

static void sets_have_one_form_in_text_and_on_the_wire(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", ""},
        {"AAAAAAAA-0000-1111-2222-333333333333:7", A ":7"},
        {B ":1,\n" A ":2", A ":2," B ":1"},
        {A ":5-6:1-2:9", A ":1-2:5-6:9"},
        {A ":1-2:5-6:3-4", A ":1-6"},
        {A ":1:3:5:7:2-6:9:11", A ":1-7:9:11"},
        {A ":zed:1:Tag_1:4-5," A ":3," B ":zed:2", A ":3:tag_1:4-5:zed:1," B ":zed:2"},
        {A ":1-9223372036854775807", A ":1-9223372036854775807"},
        {"0-1-5,1-2-9,0-3-4", "0-3-4,1-2-9"},
        {"4294967295-1-18446744073709551615", "4294967295-1-18446744073709551615"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct gtid_set set = {0}, copy = {0};
        struct buf wire = {0};
        assert_true(gtid_set_parse(&set, cases[i][0]));
        assert_reads(&set, cases[i][1]);
        gtid_set_pack(&wire, &set);
        for (size_t len = 1; !set.domain_count && len <= wire.len; len++) {
            struct event event = {.type = EVENT_PREVIOUS_GTIDS,
                                  .body = cursor_over(wire.data, len)};
            assert_int_equal(gtid_set_read(&copy, &event, &(struct error){0}), len == wire.len);
            if (len == wire.len)
                assert_reads(&copy, cases[i][1]);
            gtid_set_free(&copy);
        }
        gtid_set_free(&set);
        buf_free(&wire);
    }
}

static void malformed_sets_are_refused(void **state)
{
    (void)state;
    static const char *const cases[] = {
        A,
        A ":",
        A ":0",
        A ":3-2",
        A ":1-",
        A ":1x",
        A ":tag",
        A ":1:tag:",
        A ":9223372036854775808",
        A ":a23456789012345678901234567890123:1",
        "aaaaaaaa-0000:1",
        "0-1",
        "0-1-2-3",
        "4294967296-1-1",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct gtid_set set = {0};
        if (gtid_set_parse(&set, cases[i]))
            fail_msg("%s was accepted", cases[i]);
        gtid_set_free(&set);
    }
}

static void sets_are_compared(void **state)
{
    (void)state;
    static const struct {
        const char *set, *part;
        bool contains, shares_origin;
    } cases[] = {
        {A ":1-5", "", true, false},
        {A ":1-5", A ":1:5", true, true},
        {A ":1-5", A ":5-6", false, true},
        {A ":1-2:4-5", A ":2-4", false, true},
        {A ":1-5", B ":1", false, false},
        {A ":1-5", A ":tag:1", false, false},
        {A ":1:tag:1-3", A ":tag:2", true, true},
        {"0-1-5,1-1-2", "0-1-5", true, true},
        {"0-1-5", "0-2-4", true, false},
        {"0-1-5", "0-1-6", false, true},
        {"0-1-5", "1-1-1", false, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct gtid_set set = {0}, part = {0};
        assert_true(gtid_set_parse(&set, cases[i].set) && gtid_set_parse(&part, cases[i].part));
        if (gtid_set_contains(&set, &part) != cases[i].contains ||
            gtid_set_shares_origin(&set, &part) != cases[i].shares_origin)
            fail_msg("%s against %s", cases[i].set, cases[i].part);
        gtid_set_free(&set);
        gtid_set_free(&part);
    }
}

static void numbers_join_in_any_order(void **state)
{
    (void)state;
    enum {
        COUNT = 101,
        STRIDE = 37
    };
    struct gtid_set set = {0};
    for (uint64_t i = 0; i < COUNT; i++) {
        struct gtid gtid = {GTID_MYSQL, .number = i * STRIDE % COUNT + 1};
        assert_false(gtid_set_has(&set, &gtid));
        gtid_set_add(&set, &gtid);
        assert_true(gtid_set_has(&set, &gtid));
    }
    assert_reads(&set, "00000000-0000-0000-0000-000000000000:1-101");
    gtid_set_free(&set);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sets_have_one_form_in_text_and_on_the_wire),
        cmocka_unit_test(malformed_sets_are_refused),
        cmocka_unit_test(sets_are_compared),
        cmocka_unit_test(numbers_join_in_any_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
