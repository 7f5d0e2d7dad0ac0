#include "unit.h"

#include "model/value.h"

static void scalars_read_back_as_they_were_printed(void **state)
{
    (void)state;
    static const struct {
        enum type_kind kind;
        uint8_t scale;
        const char *text;
        bool refused;
    } cases[] = {
        {TYPE_INT, 0, "-9223372036854775808"},
        {TYPE_INT, 0, "9223372036854775808", true},
        {TYPE_INT, 0, "", true},
        {TYPE_UINT, 0, "18446744073709551615"},
        {TYPE_UINT, 0, "-1", true},
        {TYPE_DECIMAL, 2, "-0.05"},
        {TYPE_DECIMAL, 0, "999999999999999999"},
        {TYPE_DECIMAL, 18, "-0.999999999999999999"},
        {TYPE_DECIMAL, 0, "1000000000000000000", true},
        {TYPE_DECIMAL, 2, "1.5", true},
        {TYPE_DECIMAL, 2, "-.50", true},
        {TYPE_FLOAT, 0, "0.1"},
        {TYPE_DOUBLE, 0, "0.30000000000000004"},
        {TYPE_DOUBLE, 0, "1x", true},
        {TYPE_DATE, 0, "0000-00-00"},
        {TYPE_DATE, 0, "2031-02-31"},
        {TYPE_DATE, 0, "2031-02-32", true},
        {TYPE_DATETIME, 6, "9999-12-31 23:59:59.999999"},
        {TYPE_DATETIME, 1, "2031-00-00 01:02:03.4"},
        {TYPE_TIMESTAMP, 2, "0000-00-00 00:00:00.00"},
        {TYPE_TIMESTAMP, 0, "2106-02-07 06:28:15"},
        {TYPE_TIME, 1, "-00:00:00.3"},
        {TYPE_TIME, 0, "-838:59:59"},
        {TYPE_TIME, 0, "01:60:00", true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct type type = {cases[i].kind, .scale = cases[i].scale};
        struct cell cell;
        char text[VALUE_SCALAR_MAX_LEN + 1];
        if (value_parse_scalar(&type, cases[i].text, strlen(cases[i].text), &cell) ==
            cases[i].refused)
            fail_msg("%s", cases[i].text);
        if (cases[i].refused)
            continue;
        *value_put_scalar(text, &type, &cell) = '\0';
        assert_string_equal(text, cases[i].text);
    }
}

static void cells_are_described_on_one_line(void **state)
{
    (void)state;
    static struct label labels[] = {{"", 0}, {"a", 1}, {"b", 1}};
    static const struct {
        struct type type;
        struct cell cell;
        const char *text;
    } cases[] = {
        {{TYPE_INT}, {.state = CELL_NULL}, "NULL"},
        {{TYPE_TEXT}, {.bytes = "a\n\033", .len = 3}, "'a\\n\\x1b'"},
        {{TYPE_TEXT}, {.bytes = "abcé", .len = 5}, "'abc'..."},
        {{TYPE_BINARY}, {.bytes = "\0\xff!", .len = 3}, "x'00FF'..."},
        {{TYPE_ENUM, .labels = labels, .label_count = 3}, {.u = 3}, "'b'"},
        {{TYPE_ENUM, .labels = labels, .label_count = 3}, {.u = 0}, "''"},
        {{TYPE_SET, .labels = labels, .label_count = 3}, {.u = 7}, "'a,b'"},
        {{TYPE_SET}, {.u = 7}, "7"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buf text = {0};
        value_describe(&text, &cases[i].type, &cases[i].cell, 4);
        assert_string_equal(buf_text(&text), cases[i].text);
        buf_free(&text);
    }
}

/* The last two are the document 1.5 with a diff, and with a retype to DECIMAL. */
static void only_equal_cells_pack_alike(void **state)
{
    (void)state;
    static const struct type type = {TYPE_JSON};
    static const struct {
        struct cell cell;
        int value;
    } cases[] = {
        {{.state = CELL_NULL}, 0},
        {{.state = CELL_ABSENT}, 1},
        {{.bytes = "", .len = 0}, 2},
        {{.bytes = "1.50", .len = 4}, 3},
        {{.bytes = "1.5", .len = 3}, 4},
        {{.bytes = "1.5\5\0\0\0\2\0\1$\0", .len = 3, .has_edits = true}, 4},
        {{.bytes = "1.5\5\0\0\0\3\1\1$\0", .len = 3, .has_edits = true}, 5},
    };
    for (size_t i = 0; i < COUNT_OF(cases) * COUNT_OF(cases); i++) {
        size_t a = i / COUNT_OF(cases), b = i % COUNT_OF(cases);
        struct buf packed = {0};
        value_pack(&packed, &type, &cases[a].cell);
        size_t len = packed.len;
        value_pack(&packed, &type, &cases[b].cell);
        bool same = cases[a].value == cases[b].value;
        assert_int_equal(value_equal(&type, &cases[a].cell, &cases[b].cell), same);
        assert_int_equal(packed.len == 2 * len && !memcmp(packed.data, packed.data + len, len),
                         same);

        struct cursor cur = cursor_over(packed.data, packed.len);
        struct cell cell;
        value_unpack(&cur, &type, &cell);
        assert_int_equal(cursor_left(&cur), packed.len - len);
        assert_true(cell.state == cases[a].cell.state && cell.len == cases[a].cell.len);
        buf_free(&packed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scalars_read_back_as_they_were_printed),
        cmocka_unit_test(cells_are_described_on_one_line),
        cmocka_unit_test(only_equal_cells_pack_alike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
