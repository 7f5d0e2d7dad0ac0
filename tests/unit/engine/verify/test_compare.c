#include "unit.h"

#include "engine/verify/verdict.h"
#include "tables.h"

struct counter {
    const struct table *table;
    struct verdict verdict;
};

static bool count(void *context, const struct difference *difference, struct error *err)
{
    (void)err;
    struct counter *counter = context;
    verdict_count(&counter->verdict, counter->table, difference);
    return true;
}

/* A row is two digits and a space. */
static void compare(const char *source, const char *target, size_t memory_bytes,
                    struct counter *counter)
{
    struct error err;
    struct arena arena = {0};
    struct binding_rules rules = {0};
    struct pair_of_tables tables = {counter->table,
                                    binding_new(counter->table, counter->table, &rules, &err)};
    struct comparison comparison = {&tables, memory_bytes, count, counter};
    for (const char *at[2] = {source, target}; *at[0] || *at[1];) {
        struct held_row rows[2];
        bool taken[2];
        for (size_t side = 0; side < 2; side++)
            rows[side].held = rows[side].staged = *at[side] ? row_from(at[side], 2, &arena) : NULL;
        assert_true(comparison_step(&comparison, rows, taken, &err));
        assert_true(taken[0] || taken[1]);
        for (size_t side = 0; side < 2; side++)
            at[side] += taken[side] ? 3 : 0;
    }
    assert_true(comparison_finish(&comparison, &err));
    comparison_free(&comparison);
    binding_free(tables.binding);
    arena_free(&arena);
}

static void differences_are_counted_in_any_order_and_with_any_memory(void **state)
{
    (void)state;
    static const struct {
        bool keyed;
        const char *source, *target;
        uint64_t missing, extra, changed;
        const char *first_key;
    } cases[] = {
        {true, "", ""},
        {true, "11 22 33 ", "33 11 22 "},
        {true, "11 22 33 ", "11 33 ", 1, 0, 0, "id=2"},
        {true, "", "11 22 ", 0, 2, 0},
        {true, "10 ", "1~ ", 0, 0, 1, "id=1"},
        {true, "11 22 33 ", "34 22 11 ", 0, 0, 1, "id=3"},
        {true, "11 22 44 55 ", "55 45 33 11 ", 1, 1, 1},
        {false, "11 11 ~~ 22 ", "22 ~~ 11 11 "},
        {false, "11 11 11 22 ", "22 22 11 ", 2, 1, 0},
        {false, "11 11 33 33 33 ", "33 22 22 11 11 11 ", 2, 3, 0},
        {false, "11 ", "12 ", 1, 1, 0},
    };
    static const size_t memories[] = {0, 300, MIB};
    const struct table *tables[] = {table_from("CREATE TABLE t (id INT, v INT)"),
                                    table_from("CREATE TABLE t (id INT PRIMARY KEY, v INT)")};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (size_t at = 0; at < COUNT_OF(memories); at++) {
            struct counter counter = {tables[cases[i].keyed]};
            const struct verdict *got = &counter.verdict;
            compare(cases[i].source, cases[i].target, memories[at], &counter);
            if (got->missing != cases[i].missing || got->extra != cases[i].extra ||
                got->changed != cases[i].changed)
                fail_msg("%s against %s, in %zu bytes", cases[i].source, cases[i].target,
                         memories[at]);
            if (cases[i].first_key)
                assert_string_equal(got->examples->key, cases[i].first_key);
            arena_free(&counter.verdict.arena);
        }
    }
    table_unref(tables[0]);
    table_unref(tables[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(differences_are_counted_in_any_order_and_with_any_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
