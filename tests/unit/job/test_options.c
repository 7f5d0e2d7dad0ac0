#include "unit.h"

#include "job/options.h"

#include <string.h>

static void every_name_finds_its_own_entry(void **state)
{
    (void)state;
    struct error err;
    for (enum command_id command = 0, found; command < COMMAND_COUNT; command++) {
        assert_true(command_find(commands[command].name, &found, &err));
        assert_int_equal(found, command);
        for (enum option_id id = 0, option; id < OPTION_COUNT; id++) {
            const char *name = options[id].name;
            bool ok = option_find(command, name, strlen(name), &option, &err);
            assert_int_equal(ok && option == id,
                             options[id].commands >> command & 1 || command == COMMAND_RUN);
        }
    }
}

static void typing_mistakes_get_a_suggestion(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"tabels", "did you mean --tables?"},
        {"FROM", "did you mean --from?"},
        {"dry-run", "dbweir tail --help lists its options"},
        {"a-name-that-is-far-longer-than-that-of-any-option",
         "dbweir tail --help lists its options"},
    };
    struct error err;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(option_find(COMMAND_TAIL, cases[i][0], strlen(cases[i][0]),
                                 &(enum option_id){0}, &err));
        assert_string_equal(err.hint, cases[i][1]);
    }
    assert_false(command_find("mysql://u:secret@h", &(enum command_id){0}, &err));
    assert_null(strstr(err.message, "secret"));
}

static void options_take_the_values_that_they_declare(void **state)
{
    (void)state;
    static const struct {
        enum option_id id;
        const char *value;
        bool ok;
    } steps[] = {
        {OPTION_FROM, NULL, false},   {OPTION_FROM, "", false},   {OPTION_FROM, "now", true},
        {OPTION_FROM, "now", false},  {OPTION_TABLES, "a", true}, {OPTION_TABLES, "b", true},
        {OPTION_QUIET, "yes", false}, {OPTION_QUIET, NULL, true},
    };
    struct settings settings = {COMMAND_TAIL};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        assert_int_equal(settings_add(&settings, steps[i].id, steps[i].value, &(struct error){0}),
                         steps[i].ok);
    assert_int_equal(settings.values[OPTION_TABLES].count, 2);
    assert_string_equal(settings_text(&settings, OPTION_EXISTING), "refuse");
    arena_free(&settings.arena);
}

static void sizes_and_numbers_are_read_or_refused(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        size_t size; /* Each is 0 if the text is refused as that. */
        unsigned number;
    } cases[] = {
        {"1048576", MIB, 1048576},
        {"4294967296", 4 * GIB},
        {"1", 0, 1},
        {"1024k", MIB},
        {"512 MB", 512 * MIB},
        {"2GiB", 2 * GIB},
        {"0"},
        {"1023KiB"},
        {"1.5G"},
        {"-1"},
        {"MiB"},
        {"1PiB"},
        {"16777217T"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct settings settings = {COMMAND_TAIL};
        struct error err;
        size_t size = 0;
        unsigned number = 0;
        assert_true(settings_add(&settings, OPTION_MEMORY, cases[i].text, &err));
        assert_int_equal(settings_size(&settings, OPTION_MEMORY, MIB, &size, &err),
                         cases[i].size != 0);
        assert_int_equal(settings_number(&settings, OPTION_MEMORY, 1, &number, &err),
                         cases[i].number != 0);
        assert_true(size == cases[i].size && number == cases[i].number);
        arena_free(&settings.arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_name_finds_its_own_entry),
        cmocka_unit_test(typing_mistakes_get_a_suggestion),
        cmocka_unit_test(options_take_the_values_that_they_declare),
        cmocka_unit_test(sizes_and_numbers_are_read_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
