/* What a store's or a message's reader must refuse, though each field of it can be read. */
#include "unit.h"

#include "model/json.h"
#include "store/codec.h"
#include "tables.h"

#define TEXT(literal) .bytes = literal, .len = sizeof(literal) - 1

/* Whether a row of that one cell comes back from its stored form. */
static bool comes_back(struct type type, struct cell cell)
{
    struct table *table = table_new("d", "t");
    *ARENA_PUSH(&table->arena, table->columns, table->column_count) = (struct column){"c", type};
    struct batch *batch = batch_new(), *back = batch_new();
    *batch_add(batch, CHANGE_READ, NULL) = (struct change){
        CHANGE_READ, .txn = &(struct txn){"", "", ""}, .table = table_seal(table), .after = &cell};
    struct table_numbers numbers = {0};
    struct table_list tables = {0};
    struct buf changes = {0}, schemas = {0};
    codec_pack(batch, &numbers, &changes);
    schemas_pack(&numbers, batch, &schemas);
    bool ok = schemas_unpack(&tables, cursor_over(schemas.data, schemas.len), back) &&
              codec_unpack(cursor_over(changes.data, changes.len), &tables, back);
    batch_unref(batch);
    batch_unref(back);
    table_unref(table);
    schemas_free_numbers(&numbers);
    schemas_free_list(&tables);
    buf_free(&changes);
    buf_free(&schemas);
    return ok;
}

static void impossible_types_and_values_are_refused(void **state)
{
    (void)state;
    static const struct {
        struct type type;
        struct cell cell;
        bool is_sound;
    } cases[] = {
        {{TYPE_INT, .size = 3}, {.i = -1}, true},
        {{TYPE_INT, .size = 5}},
        {{TYPE_BINARY, FORM_LARGE, 8}, {TEXT("")}},
        {{TYPE_TIME, .scale = 6}, {.i = -1}, true},
        {{TYPE_TIME, .scale = 7}},
        {{TYPE_TIME}, {.i = INT64_MIN}},
        {{TYPE_DATETIME}, {.u = 999999}, true},
        {{TYPE_DATETIME}, {.u = 0xffffff}},
        {{TYPE_DECIMAL, .scale = 30, .length = 9}},
        {{TYPE_DECIMAL, .scale = 1, .length = 30}, {TEXT("-10.5")}, true},
        {{TYPE_DECIMAL, .length = 30}, {TEXT("1); DROP TABLE t; --")}},
        {{TYPE_DECIMAL, .length = 30}, {TEXT("")}},
        {{TYPE_INET6}, {TEXT("::ffff:10.0.0.7")}, true},
        {{TYPE_UUID}, {TEXT("\"")}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (comes_back(cases[i].type, cases[i].cell) != cases[i].is_sound)
            fail_msg("case %zu", i);
    }
}

static void the_edits_of_a_document_hold_no_sql(void **state)
{
    (void)state;
    static const struct {
        enum cell_state state;
        struct json_edit edit;
        bool is_sound;
    } cases[] = {
        {CELL_VALUE, {JSON_RETYPE, JSON_DECIMAL, "$", 1, "1.5", 3}, true},
        {CELL_VALUE, {JSON_RETYPE, JSON_DOUBLE, "$", 1, "1e-7", 4}, true},
        {CELL_VALUE, {JSON_RETYPE, JSON_SIGNED, "$", 1, "USER()", 6}},
        {CELL_VALUE, {JSON_RETYPE, JSON_PLAIN, "$", 1, "USER()", 6}},
        {CELL_VALUE, {JSON_RETYPE, JSON_DECIMAL, "", 0, "1.5", 3}},
        {CELL_PARTIAL, {JSON_REMOVE, JSON_PLAIN, "$.a", 3, "", 0}, true},
        {CELL_PARTIAL, {JSON_RETYPE, JSON_DECIMAL, "$", 1, "1.5", 3}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buf edits = {0}, all = {0};
        json_edit_add(&edits, &cases[i].edit);
        buf_le(&all, edits.len, 4);
        buf_add(&all, edits.data, edits.len);
        struct cell cell = {.bytes = all.data, .state = cases[i].state, .has_edits = true};
        if (comes_back((struct type){TYPE_JSON}, cell) != cases[i].is_sound)
            fail_msg("case %zu", i);
        buf_free(&edits);
        buf_free(&all);
    }
}

static void a_definition_that_no_server_takes_is_refused(void **state)
{
    (void)state;
    static const char *const cases[] = {"CREATE TABLE t (c DATETIME(200))",
                                        "CREATE TABLE t (c DECIMAL(5,30))",
                                        "CREATE TABLE t (c BIT(65))"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct statement *statement = statement_from(cases[i]);
        struct catalog catalog = {0};
        struct error err = {0};
        assert_false(ddl_apply(statement, &catalog, &err));
        assert_non_null(strstr(err.message, "d.t: the type of column c"));
        statement_free(statement);
        catalog_free(&catalog);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(impossible_types_and_values_are_refused),
        cmocka_unit_test(the_edits_of_a_document_hold_no_sql),
        cmocka_unit_test(a_definition_that_no_server_takes_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
