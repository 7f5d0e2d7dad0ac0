#include "unit.h"

#include "tables.h"
#include "transform/stage.h"

static void rules_give_names(void **state)
{
    (void)state;
    static const struct {
        const char *rules[2];
        struct name from, to;
        const char *target_db;
        bool lowers_names;
    } cases[] = {
        {{NULL}, {"d", "t"}, {"d", "t"}},
        {{NULL}, {"d", "t"}, {"x", "t"}, "x"},
        {{NULL}, {"mysql", "t"}, {"mysql", "t"}, "x"},
        {{"d.*=e.*"}, {"d", "t"}, {"e", "t"}, "x"},
        {{"d.*=e.*"}, {"d"}, {"e"}},
        {{"d.t=e.u"}, {"d"}, {"d"}},
        {{"t=u"}, {"d", "t"}, {"x", "u"}, "x"},
        {{"d.old_*_x=new_*"}, {"d", "old_a_x_x"}, {"d", "new_a_x"}},
        {{"d.t*=*t"}, {"d", "t"}, {"d", "t"}},
        {{"d.*=e.*", "d.t=f.u"}, {"d", "t"}, {"f", "u"}},
        {{"d.t*=e.a*", "d.*=f.*"}, {"d", "t1"}, {"e", "a1"}},
        {{"d.`a=b`=`*`"}, {"d", "a=b"}, {"d", "*"}},
        {{"d.*=E.*"}, {"d", "TÄ"}, {"e", "tä"}, NULL, true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct stage stage = {.target_db = cases[i].target_db,
                              .lowers_names = cases[i].lowers_names};
        struct arena arena = {0};
        for (size_t rule = 0; rule < 2 && cases[i].rules[rule]; rule++)
            assert_true(stage_add_rename(&stage, cases[i].rules[rule], NULL, &(struct error){0}));
        struct name name = stage_rename(&stage, cases[i].from, &arena);
        assert_string_equal(name.db, cases[i].to.db);
        assert_string_equal(name.name ? name.name : "", cases[i].to.name ? cases[i].to.name : "");
        arena_free(&arena);
        stage_free(&stage);
    }
}

static void unclear_rules_are_refused(void **state)
{
    (void)state;
    static const char *const cases[] = {"",        "a",       "a=",      "=a",      "a,b=c",
                                        "d.*=e.t", "d.t=e.*", "*a*=*b*", "d.*=e*.*"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct stage stage = {0};
        if (stage_add_rename(&stage, cases[i], NULL, &(struct error){0}))
            fail_msg("%s was accepted", cases[i]);
        stage_free(&stage);
    }
}

static void statements_concern_what_they_change(void **state)
{
    (void)state;
    static const struct {
        const char *sql;
        bool concerns;
    } cases[] = {
        {"ALTER TABLE t ADD a INT", true},
        {"ALTER TABLE e.t ADD a INT", false},
        {"DROP TABLE u, t", true},
        {"RENAME TABLE e.u TO t", true},
        {"CREATE TABLE u LIKE t", false},
        {"CREATE TABLE u (a INT, FOREIGN KEY (a) REFERENCES t (a))", false},
        {"DROP DATABASE d", true},
        {"DROP DATABASE e", false},
        {"CREATE USER u", false},
    };
    struct stage stage = {0};
    assert_true(patterns_parse(&stage.selection.include, "d.t", NULL, &(struct error){0}));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct statement *statement = statement_from(cases[i].sql);
        if (stage_concerns(&stage, statement) != cases[i].concerns)
            fail_msg("%s", cases[i].sql);
        statement_free(statement);
    }
    stage_free(&stage);
}

static void a_batch_keeps_its_renamed_tables(void **state)
{
    (void)state;
    const struct table *table =
        table_from("CREATE TABLE t (a INT, FOREIGN KEY (a) REFERENCES p (a))");
    struct stage stage = {.target_db = "x"};
    struct stage_pass pass = {&stage};
    struct batch *batch = batch_new();
    batch_add(batch, CHANGE_BEGIN, NULL);
    batch_add(batch, CHANGE_INSERT, NULL)->table = table;
    assert_true(stage_run(&pass, batch, &(struct error){0}));
    stage_pass_free(&pass);
    assert_string_equal(table->db, "d");
    table_unref(table);
    assert_string_equal(batch->changes[1].table->db, "x");
    assert_string_equal(batch->changes[1].table->foreign_keys->parent_db, "x");
    batch_unref(batch);
}

/* Each batch is a word: b and c for BEGIN and COMMIT, k for a row that is kept and d for another.
 */
static void a_transaction_begins_with_its_first_row_that_passes(void **state)
{
    (void)state;
    static const char *const batches[][2] = {
        {"bdcbd", ""}, {"", ""}, {"dd", ""}, {"dkd", "bk"}, {"dcbd", "c"}, {"cbkc", "bkc"},
    };
    static const struct table table;
    static const struct txn txn;
    struct sieve sieve = {0};
    for (size_t i = 0; i < COUNT_OF(batches); i++) {
        struct batch *batch = batch_new();
        for (const char *at = batches[i][0]; *at; at++) {
            enum change_kind kind = *at == 'b'   ? CHANGE_BEGIN
                                    : *at == 'c' ? CHANGE_COMMIT
                                                 : CHANGE_INSERT;
            batch_add(batch, kind, &txn)->table = *at == 'k' ? &table : NULL;
        }
        sieve_run(&sieve, batch);
        char left[8] = "";
        for (size_t at = 0; at < batch->change_count; at++) {
            const struct change *change = &batch->changes[at];
            assert_ptr_equal(change->txn, &txn);
            left[at] = (char)(change->table ? 'k' : change->kind == CHANGE_BEGIN ? 'b' : 'c');
        }
        assert_string_equal(left, batches[i][1]);
        batch_unref(batch);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rules_give_names),
        cmocka_unit_test(unclear_rules_are_refused),
        cmocka_unit_test(statements_concern_what_they_change),
        cmocka_unit_test(a_batch_keeps_its_renamed_tables),
        cmocka_unit_test(a_transaction_begins_with_its_first_row_that_passes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
