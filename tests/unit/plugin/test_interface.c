/* What programs and plug-ins have been compiled against. A row here may be added, never changed. */
#include "unit.h"

#include "plugin/take.h"
#include "plugin/view.h"
#include "tables.h"

#include <dbweir/dbweir.h>
#include <dbweir/plugin.h>
#include <math.h>

#define IS(value, expected)                                                                        \
    {                                                                                              \
#value, value, expected                                                                    \
    }
#define AT(type, member, expected) IS(offsetof(dbweir_##type, member), expected)

static void the_layout_is_that_of_the_first_release(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        size_t value, expected;
    } facts[] = {
        IS(sizeof(dbweir_error), 2308),
        IS(sizeof(dbweir_column), 40),
        IS(sizeof(dbweir_value), 24),
        IS(sizeof(dbweir_option), 16),
        IS(sizeof(dbweir_record), 24),
        AT(error, hint, 1540),
        AT(column, key, 12),
        AT(column, scale, 24),
        AT(column, declared, 32),
        AT(table, column_count, 24),
        AT(table, version, 32),
        AT(value, data, 16),
        AT(change, after, 32),
        AT(change, pos, 64),
        AT(change, time_us, 80),
        AT(event, json_len, 32),
        AT(setup, job, 16),
        AT(source, close, 24),
        AT(sink, close, 32),
        AT(transform, close, 16),
        AT(plugin, version, 0),
        AT(plugin, transform, 24),
        IS(DBWEIR_ERROR_USAGE, 2),
        IS(DBWEIR_TYPE_BINARY, 10),
        IS(DBWEIR_EDITS, 7),
        IS(DBWEIR_HEARTBEAT, 8),
        IS(DBWEIR_YES, 1),
    };
    if (sizeof(void *) != 8)
        skip();
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        if (facts[i].value != facts[i].expected)
            fail_msg("%s is now %zu", facts[i].name, facts[i].value);
    }
}

#define TEXT(text)                                                                                 \
    {                                                                                              \
        DBWEIR_TEXT, sizeof(text) - 1, .data = (text)                                              \
    }

static void a_value_is_shown_as_it_was_taken(void **state)
{
    (void)state;
    static const struct {
        const char *declared;
        dbweir_type type;
        dbweir_value value;
        bool is_refused;
    } cases[] = {
        {"BIGINT UNSIGNED", DBWEIR_TYPE_UINT, {DBWEIR_UINT, .u = UINT64_MAX}},
        {"BIGINT UNSIGNED", DBWEIR_TYPE_UINT, {DBWEIR_INT, .i = -1}, true},
        {"YEAR", DBWEIR_TYPE_UINT, {DBWEIR_UINT, .u = 2026}},
        {"YEAR", DBWEIR_TYPE_UINT, {DBWEIR_UINT, .u = 26}, true},
        {"FLOAT", DBWEIR_TYPE_DOUBLE, {DBWEIR_DOUBLE, .d = 0.5}},
        {"FLOAT", DBWEIR_TYPE_DOUBLE, {DBWEIR_DOUBLE, .d = 0.1}, true},
        {"DOUBLE", DBWEIR_TYPE_DOUBLE, {DBWEIR_DOUBLE, .d = INFINITY}, true},
        {"DATE", DBWEIR_TYPE_DATE, TEXT("2026-01-31")},
        {"DATE", DBWEIR_TYPE_DATE, {DBWEIR_NULL}},
        {"DATE NOT NULL", DBWEIR_TYPE_DATE, {DBWEIR_NULL}, true},
        {"TIME(1)", DBWEIR_TYPE_TIME, TEXT("-838:59:58.5")},
        {"DATETIME(1)", DBWEIR_TYPE_DATETIME, TEXT("2026-01-31 08:00:00.5")},
        {"TIMESTAMP(1) NULL", DBWEIR_TYPE_TIMESTAMP, TEXT("2026-01-31T08:00:00.5Z")},
        {"TIMESTAMP NULL", DBWEIR_TYPE_TIMESTAMP, TEXT("0000-00-00T00:00:00Z")},
        {"TIMESTAMP NULL", DBWEIR_TYPE_TIMESTAMP, TEXT("1970-01-01T00:00:00Z"), true},
        {"JSON", DBWEIR_TYPE_JSON, TEXT("[1, null]")},
        {"INET6", DBWEIR_TYPE_TEXT, TEXT("::1")},
        {"INET6", DBWEIR_TYPE_TEXT, TEXT("it's"), true},
        {"JSON", DBWEIR_TYPE_JSON, TEXT("{"), true},
        {"VARBINARY(2)", DBWEIR_TYPE_BINARY, {DBWEIR_BYTES, 2, .data = "\0\xff"}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct arena arena = {0};
        const struct table *table =
            table_from(arena_printf(&arena, "CREATE TABLE t (v %s)", cases[i].declared));
        const dbweir_value *given = &cases[i].value;
        struct viewer view = {0};
        struct cell cell;
        assert_int_equal(view_table(&view, table)->columns->type, cases[i].type);
        if (take_value(table, 0, given, &arena, &cell, &(struct error){0}) == cases[i].is_refused)
            fail_msg("case %zu, %s", i, cases[i].declared);
        const dbweir_value *shown = cases[i].is_refused ? given : view_row(&view, table, &cell);
        assert_true(shown->kind == given->kind && shown->len == given->len);
        assert_true(given->len ? memcmp(shown->data, given->data, given->len) == 0
                               : shown->u == given->u);
        view_free(&view);
        table_unref(table);
        arena_free(&arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_layout_is_that_of_the_first_release),
        cmocka_unit_test(a_value_is_shown_as_it_was_taken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
