#include "ledger.h"
#include "store/audit.h"
#include "store/consumer.h"

#include <unistd.h>

static struct error err;

static int make_dir(void **state)
{
    *state = ledger_make_dir();
    return 0;
}

static int remove_dir(void **state)
{
    ledger_remove_dir(*state);
    return 0;
}

static void fill(const char *dir, uint64_t limit_bytes, unsigned last)
{
    struct store_options options = ledger_options(limit_bytes);
    struct store_writer *writer = store_open(dir, &options, &err);
    for (unsigned number = 0; number <= last; number++)
        assert_true(ledger_append(writer, number, 0, LEDGER_ROWS, &err));
    assert_true(store_sync(writer, &err));
    store_close(writer);
}

static void remove_file(char *path)
{
    assert_int_equal(unlink(path), 0);
    free(path);
}

static bool is_before(const void *goal, const char *checkpoint, int64_t time_us)
{
    assert_int_equal(time_us, ledger_number(checkpoint) * 1000);
    return ledger_number(checkpoint) <= *(const unsigned *)goal;
}

static void check_seeks(const char *dir, unsigned last)
{
    struct store_survey survey;
    assert_true(store_survey(dir, NULL, &survey, &err));
    for (unsigned goal = 0; goal < last; goal += 397) {
        struct store_reader reader = {dir};
        struct catalog catalog = {0};
        char *found =
            store_seek(&reader, &survey, &(struct store_goal){is_before, &goal}, &catalog, &err);
        unsigned number = ledger_number(found);
        assert_in_range(goal - number, 0, 800);
        ledger_check_catalog(&catalog, number);
        struct batch *batch = batch_new();
        assert_true(store_read(&reader, &survey.end, batch, &err));
        ledger_check_change(&batch->changes[1], number + 1, 1);
        batch_unref(batch);
        free(found);
        catalog_free(&catalog);
        store_reader_close(&reader);
    }
    arena_free(&survey.arena);
}

static void a_seek_lands_near_with_or_without_the_index(void **state)
{
    const char *dir = *state;
    fill(dir, 8 * MIB, 8000);
    check_seeks(dir, 8000);
    remove_file(store_path(dir, 2, "idx"));
    check_seeks(dir, 8000);
    for (int rebuilt = 1; rebuilt >= 0; rebuilt--) {
        struct store_audit audit = {0};
        assert_true(store_audit(dir, &audit, &err));
        assert_int_equal(audit.rebuilt_indexes, rebuilt);
        assert_int_equal(audit.damage.count, 0);
    }
    check_seeks(dir, 8000);
}

static void a_segment_can_be_read_alone(void **state)
{
    const char *dir = *state;
    fill(dir, 32 * KIB, 40);
    char *alone = ledger_make_dir(), *from = store_path(dir, 3, "seg"),
         *to = store_path(alone, 3, "seg");
    assert_int_equal(rename(from, to), 0);
    unsigned first, last;
    ledger_check(alone, &first, &last);
    assert_true(first > LEDGER_DDL_EVERY && last > first);
    struct store_options options = ledger_options(MIB);
    assert_null(store_open(alone, &options, &err));

    struct store_audit audit = {0};
    assert_true(store_audit(dir, &audit, &err));
    assert_int_equal(audit.damage.count, 1);
    assert_non_null(strstr(audit.damage.items->message, "3.seg is missing"));
    findings_free(&audit.damage);
    free(from);
    free(to);
    ledger_remove_dir(alone);
}

static void retention_never_passes_a_consumer(void **state)
{
    (void)state;
    static const struct {
        const char *name, *slowest;
        struct store_retention rules;
        unsigned least, most; /* Where the store then begins. */
    } cases[] = {
        {"no rule", "40", {-1, UINT64_MAX}, 0, 0},
        {"young", "40", {3600, UINT64_MAX}, 0, 0},
        {"old", "40", {0, UINT64_MAX}, 30, 40},
        {"old but unread", "20", {0, UINT64_MAX}, 10, 20},
        {"old, and nobody reads", NULL, {0, UINT64_MAX}, 30, 40},
        {"large", "40", {-1, 12 * KIB}, 10, 29},
        {"large but unread", "1", {-1, 12 * KIB}, 0, 0},
        {"large, and nobody reads", NULL, {-1, 12 * KIB}, 0, 0},
        {"the same by hand", NULL, {-1, 12 * KIB, true}, 10, 29},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *dir = ledger_make_dir();
        fill(dir, 32 * KIB, 40);
        if (cases[i].slowest) {
            assert_true(consumer_save(dir, "../a fast one", "40", false, &err));
            assert_true(consumer_save(dir, "slow", cases[i].slowest, false, &err));
        }
        struct store_retention rules = cases[i].rules;
        rules.contains = ledger_contains;
        struct store_trimmed trimmed;
        assert_true(store_trim(dir, &rules, &trimmed, &err));
        unsigned first, last;
        ledger_check(dir, &first, &last);
        if (first < cases[i].least || first > cases[i].most || last != 40)
            fail_msg("%s: it has %u to %u", cases[i].name, first, last);
        assert_int_equal(trimmed.holder != NULL, strstr(cases[i].name, "unread") != NULL);
        free(trimmed.holder);
        ledger_remove_dir(dir);
    }
}

static bool catch_up(void *dir, const struct error *why)
{
    assert_non_null(strstr(why->message, "size limit, and the consumer slow"));
    unsigned first, last;
    ledger_check(dir, &first, &last);
    char *read = NULL;
    assert_true(consumer_load(dir, "slow", &read, &err));
    assert_true(first <= ledger_number(read) && ledger_number(read) < last);
    free(read);
    struct arena arena = {0};
    bool ok = consumer_save(dir, "slow", ledger_text(&arena, last), false, &err);
    arena_free(&arena);
    return ok;
}

static void the_writer_waits_at_the_limit_but_never_inside_a_transaction(void **state)
{
    char *dir = *state;
    struct store_options options = ledger_options(16 * KIB);
    struct store_writer *writer = store_open(dir, &options, &err);
    assert_true(consumer_save(dir, "slow", "0", false, &err));
    unsigned number = 0, first, last;
    while (ledger_append(writer, number, 0, LEDGER_ROWS, &err))
        assert_in_range(++number, 1, 50);
    options.wait = catch_up;
    options.context = dir;
    for (; number <= 200; number++)
        assert_true(ledger_append(writer, number, 0, LEDGER_ROWS, &err));
    assert_true(store_sync(writer, &err));
    ledger_check(dir, &first, &last);
    assert_true(last == 200 && first > 150);

    assert_true(ledger_append(writer, number, 0, 1, &err));
    options.wait = NULL;
    for (int part = 0; part < 500; part++)
        assert_true(ledger_append(writer, number, 1, 2, &err));
    store_close(writer);
}

static void a_store_has_one_writer_and_a_name_one_reader(void **state)
{
    const char *dir = *state;
    struct store_options options = ledger_options(MIB);
    struct store_writer *writer = store_open(dir, &options, &err);
    assert_null(store_open(dir, &options, &err));
    store_close(writer);
    int claim = consumer_claim(dir, "audit", &err);
    assert_true(consumer_save(dir, "audit", "0", false, &err));
    assert_int_equal(consumer_claim(dir, "audit", &err), -1);
    assert_false(consumer_forget(dir, "audit", &err));
    close(claim);
    assert_true(consumer_forget(dir, "audit", &err));
    assert_false(consumer_forget(dir, "audit", &err));
}

static void a_reader_notices_a_store_that_was_begun_again(void **state)
{
    const char *dir = *state;
    fill(dir, MIB, 5);
    struct store_end end;
    struct store_reader reader = {dir};
    assert_true(store_read_end(dir, &end, &err) && store_enter(&reader, 1, &end, NULL, &err));
    struct store_options options = ledger_options(MIB);
    options.afresh = true;
    store_close(store_open(dir, &options, &err));
    fill(dir, MIB, 9);
    struct batch *batch = batch_new();
    assert_true(store_read_end(dir, &end, &err));
    assert_false(store_read(&reader, &end, batch, &err));
    assert_int_equal(err.kind, ERROR_PURGED);
    batch_unref(batch);
    store_reader_close(&reader);
}

#define IN_DIR(test) cmocka_unit_test_setup_teardown(test, make_dir, remove_dir)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_DIR(a_seek_lands_near_with_or_without_the_index),
        IN_DIR(a_segment_can_be_read_alone),
        cmocka_unit_test(retention_never_passes_a_consumer),
        IN_DIR(the_writer_waits_at_the_limit_but_never_inside_a_transaction),
        IN_DIR(a_store_has_one_writer_and_a_name_one_reader),
        IN_DIR(a_reader_notices_a_store_that_was_begun_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
