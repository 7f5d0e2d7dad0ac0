#include "unit.h"

#include "tables.h"
#include "transform/cell_text.h"
#include "transform/fit.h"

static const struct table *pair_of(const char *from, const char *to, struct arena *arena)
{
    return table_from(arena_printf(arena, "CREATE TABLE t (a %s, b %s) CHARSET utf8mb4", from, to));
}

static void a_value_fits_or_its_loss_is_named(void **state)
{
    (void)state;
    static const struct {
        const char *from, *to, *given, *fitted;
        unsigned losses;
    } cases[] = {
        {"DECIMAL(30,2)", "INT", "-7.00", "-7"},
        {"DECIMAL(30,2)", "INT", "7.50", "7", 1 << LOSS_PRECISION},
        {"DECIMAL(30,2)", "INT", "-3000000000", "-2147483648", 1 << LOSS_OVERFLOW},
        {"DECIMAL(30,2)", "BIGINT", "9223372036854775808", "9223372036854775807",
         1 << LOSS_OVERFLOW},
        {"DOUBLE", "FLOAT", "0.5", "0.5"},
        {"DOUBLE", "FLOAT", "0.1", "0.1", 1 << LOSS_PRECISION},
        {"TEXT", "JSON", "[true,0,-0.50,1e2]", "[true, 0, -0.50, 100]"},
        {"TEXT", "JSON", "\"\\ud83d\\ude00\\u00e9\"", "\"😀é\""},
        {"TEXT", "JSON", "\"\\ud83d\"", "\"?\"", 1 << LOSS_ENCODING},
        {"TEXT", "JSON", "007", NULL, 1 << LOSS_INVALID},
        {"TEXT", "JSON", "[1,]", NULL, 1 << LOSS_INVALID},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct arena arena = {0};
        struct buf scratch = {0};
        const struct table *table = pair_of(cases[i].from, cases[i].to, &arena);
        struct fit fit = {&table->columns[0].type, &table->columns[1].type};
        struct cell cell;
        size_t len = strlen(cases[i].given);
        assert_true(cell_from_text(fit.from, cases[i].given, len, &arena, &cell));
        if (fit_value(&fit, &cell, &arena) != cases[i].losses)
            fail_msg("%s as %s has other losses", cases[i].given, cases[i].to);
        assert_int_equal(cell.state, cases[i].fitted ? CELL_VALUE : CELL_NULL);
        if (cases[i].fitted) {
            const char *text = cell_text(fit.to, &cell, &scratch, &len);
            assert_string_equal(arena_copy(&arena, text, len), cases[i].fitted);
        }
        table_unref(table);
        buf_free(&scratch);
        arena_free(&arena);
    }
}

static void char_takes_nothing_whose_last_spaces_count(void **state)
{
    (void)state;
    static const struct {
        const char *from;
        bool exists;
    } cases[] = {
        {"CHAR(20)", true}, {"INT", true}, {"VARCHAR(4)"}, {"VARBINARY(4)"}, {"BINARY(4)"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct arena arena = {0};
        const struct table *table = pair_of(cases[i].from, "CHAR(12)", &arena);
        if (fit_exists(&table->columns[0].type, &table->columns[1].type) != cases[i].exists)
            fail_msg("%s", cases[i].from);
        table_unref(table);
        arena_free(&arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_fits_or_its_loss_is_named),
        cmocka_unit_test(char_takes_nothing_whose_last_spaces_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
