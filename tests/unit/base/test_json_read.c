#include "unit.h"

#include "base/buf.h"
#include "base/json_read.h"

static void values_keep_their_text_and_order(void **state)
{
    (void)state;
    static const char text[] = "{\"n\": 1.10e+400, \"s\": \"a\\u0000\\ud83d\\ude00\\\\ud800\",\n"
                               " \"list\": [true, null, {}], \"n\": -0}";
    struct arena arena = {0};
    struct error err;
    const struct json_node *root = json_read(&arena, text, sizeof text - 1, &err);
    assert_non_null(root);
    assert_int_equal(root->count, 4);
    assert_string_equal(root->first->text, "1.10e+400");
    assert_string_equal(json_member_text(root, "n"), "-0");
    assert_int_equal(json_member(root, "s")->len, 12);
    assert_memory_equal(json_member_text(root, "s"), "a\0\xf0\x9f\x98\x80\\ud800", 12);
    const struct json_node *list = json_member(root, "list");
    assert_int_equal(json_node_line(list, text), 2);
    assert_string_equal(list->first->text, "true");
    assert_int_equal(list->first->next->kind, JSON_NODE_NULL);
    assert_null(list->first->name);
    assert_null(json_member(list, "n"));
    assert_string_equal(json_read(&arena, "12", 2, &err)->text, "12");
    arena_free(&arena);
}

static void bad_input_is_located(void **state)
{
    (void)state;
    static const struct {
        const char *text, *wanted;
    } cases[] = {
        {"", "line 1, column 1: "},
        {"[1,\n 2", "line 2, column 3: "},
        {"{\"a\": 1,\n\n}", "line 3, "},
        {"1 2", "trailing"},
        {"[1] // no", "line 1, "},
        {"\"\xc0\xaf\"", "column 2: the text is not UTF-8"},
        {"\"\\ud800x\"", "column 2: \\ud800 is half"},
        {"\"\\ud800\\u0041\"", "is half"},
        {"\"\\uDC00\"", "is half"},
    };
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err = {0};
        if (json_read(&arena, cases[i].text, strlen(cases[i].text), &err) ||
            !strstr(err.message, cases[i].wanted))
            fail_msg("%s: %s", cases[i].text, err.message);
    }
    arena_free(&arena);
}

static void nesting_is_limited(void **state)
{
    (void)state;
    struct arena arena = {0};
    for (size_t depth = JSON_READ_MAX_NESTING; depth <= JSON_READ_MAX_NESTING + 1; depth++) {
        struct buf text = {0};
        struct error err;
        for (size_t i = 0; i < 2 * depth; i++)
            buf_char(&text, i < depth ? '[' : ']');
        assert_int_equal(!json_read(&arena, text.data, text.len, &err),
                         depth > JSON_READ_MAX_NESTING);
        buf_free(&text);
    }
    arena_free(&arena);
}

static void files_may_hold_comments(void **state)
{
    (void)state;
    static const char text[] = "\xef\xbb\xbf/* a */ [1] // b\n";
    struct arena arena = {0};
    struct error err;
    assert_non_null(json_read_commented(&arena, text, sizeof text - 1, &err));
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_keep_their_text_and_order),
        cmocka_unit_test(bad_input_is_located),
        cmocka_unit_test(nesting_is_limited),
        cmocka_unit_test(files_may_hold_comments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
