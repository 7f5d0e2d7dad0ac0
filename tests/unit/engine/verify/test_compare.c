#include "unit.h"

#include "engine/verify/compare.h"
#include "tables.h"

/* A row is two digits and a space. */
static void compare(const struct table *table, const char *source, const char *target,
                    uint64_t parts, struct tally *tally)
{
    for (uint64_t part = 0; part < parts; part++) {
        struct comparison comparison = {table, tally, part, parts};
        struct arena arena = {0};
        for (const char *at[2] = {source, target}; *at[0] || *at[1];) {
            const struct cell *rows[2];
            bool taken[2];
            for (size_t side = 0; side < 2; side++)
                rows[side] = *at[side] ? row_from(at[side], 2, &arena) : NULL;
            comparison_step(&comparison, rows, taken);
            assert_true(taken[0] || taken[1]);
            for (size_t side = 0; side < 2; side++)
                at[side] += taken[side] ? 3 : 0;
        }
        comparison_finish(&comparison);
        comparison_free(&comparison);
        arena_free(&arena);
    }
}

static void differences_are_counted_in_any_order_and_in_parts(void **state)
{
    (void)state;
    static const struct {
        bool keyed;
        const char *source, *target;
        uint64_t missing, extra, changed;
        const char *example;
    } cases[] = {
        {true, "", ""},
        {true, "11 22 33 ", "33 11 22 "},
        {true, "11 22 33 ", "11 33 ", 1, 0, 0, "id=2: missing from the target"},
        {true, "", "11 22 ", 0, 2, 0, "id=1: only on the target"},
        {true, "10 ", "1~ ", 0, 0, 1, "id=1: v is 0 on the source and NULL on the target"},
        {true, "11 22 33 ", "34 22 11 ", 0, 0, 1, "id=3: v is 3 on the source and 4 on the target"},
        {true, "11 22 44 55 ", "55 45 33 11 ", 1, 1, 1},
        {false, "11 11 ~~ 22 ", "22 ~~ 11 11 "},
        {false, "11 11 11 22 ", "22 22 11 ", 2, 1, 0},
        {false, "11 ", "12 ", 1, 1, 0},
    };
    const struct table *tables[] = {table_from("CREATE TABLE t (id INT, v INT)"),
                                    table_from("CREATE TABLE t (id INT PRIMARY KEY, v INT)")};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (uint64_t parts = 1; parts <= 3; parts++) {
            struct tally tally = {0};
            compare(tables[cases[i].keyed], cases[i].source, cases[i].target, parts, &tally);
            if (tally.rows != strlen(cases[i].source) / 3 || tally.missing != cases[i].missing ||
                tally.extra != cases[i].extra || tally.changed != cases[i].changed)
                fail_msg("%s against %s, in %d parts", cases[i].source, cases[i].target,
                         (int)parts);
            if (cases[i].example && parts == 1)
                assert_string_equal(tally.examples[0], cases[i].example);
            tally_clear(&tally);
        }
    }
    table_unref(tables[0]);
    table_unref(tables[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(differences_are_counted_in_any_order_and_in_parts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
