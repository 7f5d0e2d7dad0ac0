#include "unit.h"

#include "model/selection.h"

static void patterns_select_tables(void **state)
{
    (void)state;
    static const struct {
        const char *include, *exclude, *db, *name;
        bool selected, fold;
    } cases[] = {
        {NULL, NULL, "d", "t", true},
        {NULL, NULL, "mysql", "user", false},
        {"*.*", NULL, "mysql", "user", false},
        {"mysql.user", NULL, "mysql", "user", true},
        {"d.*", NULL, "d", OWN_PREFIX "_jobs", false},
        {"t", NULL, "any", "t", true},
        {" d.a , d.t ", NULL, "d", "t", true},
        {"d.a*b*c", NULL, "d", "abbcbc", true},
        {"d.a*b*c", NULL, "d", "abcb", false},
        {"d.t**", NULL, "d", "t", true},
        {"d.`t*`", NULL, "d", "tx", false},
        {"`a.b`.`c,``d`", NULL, "a.b", "c,`d", true},
        {"D.T", NULL, "d", "t", false},
        {"D.T", NULL, "d", "t", true, true},
        {"d.*", "tmp_*", "d", "tmp_1", false},
        {"d.*", "e.t", "d", "t", true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct selection selection = {.fold = cases[i].fold};
        struct error err;
        assert_true(!cases[i].include ||
                    patterns_parse(&selection.include, cases[i].include, NULL, &err));
        assert_true(!cases[i].exclude ||
                    patterns_parse(&selection.exclude, cases[i].exclude, NULL, &err));
        if (selection_has_table(&selection, cases[i].db, cases[i].name) != cases[i].selected)
            fail_msg("case %zu: %s.%s", i, cases[i].db, cases[i].name);
        assert_true(!cases[i].selected || selection_has_database(&selection, cases[i].db));
        selection_free(&selection);
    }
}

static void malformed_lists_are_refused(void **state)
{
    (void)state;
    static const char *const cases[] = {"",  "a,", ",a", "a.",   ".a",  "a.b.c",
                                        "`", "``", "`a", "`a``", "`a`b"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct patterns patterns = {0};
        if (patterns_parse(&patterns, cases[i], NULL, &(struct error){0}))
            fail_msg("%s was accepted", cases[i]);
        patterns_free(&patterns);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patterns_select_tables),
        cmocka_unit_test(malformed_lists_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
