#include "sql/lexer.h"

#include "base/buf.h"
#include "unit.h"

#define MYSQL                                                                                      \
    {                                                                                              \
        .version = 80402                                                                           \
    }
#define MARIADB                                                                                    \
    {                                                                                              \
        .mariadb = true, .version = 101119                                                         \
    }

/* Each token is shown as a letter for its kind, a colon and its value. */
static const struct {
    const char *sql;
    struct lexer_rules rules;
    const char *tokens;
} cases[] = {
    {"a `b``c` 'd''e' \"f\"", MYSQL, "w:a n:b`c s:d'e s:f"},
    {"\"a\"\"b\" 'c'", {.ansi_quotes = true}, "n:a\"b s:c"},
    {"[a]]b]", {.bracket_quotes = true}, "n:a]b"},
    {"'a\\'b\\n\\%\\q' `\\`", MYSQL, "s:a'b\n\\%q n:\\"},
    {"'c:\\' x", {.no_backslash_escapes = true}, "s:c:\\ w:x"},
    {"1 1.5 .5 1e3 1e-3 1e 1st", MYSQL, "d:1 d:1.5 d:.5 d:1e3 d:1e-3 w:1e w:1st"},
    {"db.1e3 `db`.5", MYSQL, "w:db p:. w:1e3 n:db p:. w:5"},
    {"x'4d5A' 0x4d 0x4g b'1000001' 0b1000010", MYSQL, "x:MZ x:M w:0x4g b:A b:B"},
    {"a -- b\nc # d\ne /* f */ g --h", MYSQL, "w:a w:c w:e w:g p:- p:- w:h"},
    {"/*!80402 a */ /*!80403 b */ /*! c*/ /*M! d */", MYSQL, "w:a w:c"},
    {"/*!50600 a */ /*!50700 b */ /*M!100301 c*/ /*M!110000 d */", MARIADB, "w:a w:c"},
    {"/*!99999 a /* b */ c */ d", MYSQL, "w:d"},
    {"/*!50100 a /* b */ c */ d", MYSQL, "w:a w:c w:d"},
    {"/*!080000 a */ /*!100000 b */ /*!500001*/", MYSQL, "w:a d:1"},
    {"a 'b", MYSQL, "w:a ?:'b"},
    {"a /* b", MYSQL, "w:a ?:/* b"},
    {"仓库,$a", MYSQL, "w:仓库 p:, w:$a"},
};

static char *show_tokens(const char *sql, size_t len, struct lexer_rules rules)
{
    struct arena arena = {0};
    struct buf out = {0};
    for (struct lexer lexer = lexer_over(sql, len, rules); lexer.token.kind != TOKEN_END;
         lexer_next(&lexer))
        buf_printf(&out, "%s%c:%s", out.len ? " " : "", " wnsdxbp?"[lexer.token.kind],
                   lexer_value(&lexer, &arena, NULL));
    arena_free(&arena);
    return buf_take(&out);
}

static void text_splits_into_tokens(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *tokens = show_tokens(cases[i].sql, strlen(cases[i].sql), cases[i].rules);
        assert_string_equal(tokens, cases[i].tokens);
        free(tokens);
    }
}

static void nothing_past_the_end_is_read(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (size_t len = 1; len < strlen(cases[i].sql); len++) {
            char *exact = memcpy(mem_alloc(len, 1), cases[i].sql, len);
            free(show_tokens(exact, len, cases[i].rules));
            free(exact);
        }
    }
}

static void a_phrase_is_taken_whole_or_not_at_all(void **state)
{
    (void)state;
    const char *sql = "rollback /* c */ To `savepoint`";
    struct lexer lexer = lexer_over(sql, strlen(sql), (struct lexer_rules){0});
    assert_false(lexer_accept(&lexer, "ROLL|ROLLBACKS|ROLLBACK WORK"));
    assert_true(lexer_at(&lexer, "ROLLBACK"));
    assert_true(lexer_accept(&lexer, "ROLLBACK TO SAVEPOINT|ROLLBACK TO"));
    assert_int_equal(lexer.token.kind, TOKEN_NAME);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_splits_into_tokens),
        cmocka_unit_test(nothing_past_the_end_is_read),
        cmocka_unit_test(a_phrase_is_taken_whole_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
