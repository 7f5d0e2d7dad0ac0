#include "unit.h"

#include "base/buf.h"
#include "job/url.h"

static void urls_are_taken_apart(void **state)
{
    (void)state;
    /* The parts are user, password, host, port, database, socket and TLS mode. */
    static const char *const cases[][2] = {
        {"mysql://h", "||h|0|||0"},
        {"MariaDB://u@h:3307/d/", "u||h|3307|d||0"},
        {"mysql://u:@h/", "u||h|0|||0"},
        {"mysql://u:p@s/s?w:d@h/d", "u|p@s/s?w:d|h|0|d||0"},
        {"mysql://u%40x:%3A%zz%@h/a%2Fb", "u@x|:%zz%|h|0|a/b||0"},
        {"mysql://[::1]:1/d", "||::1|1|d||0"},
        {"mysql://u:p@/d?socket=/run/a@b&ssl-mode=disable", "u|p||0|d|/run/a@b|1"},
        {"mysql://h?ssl-mode=verify-full&ssl-ca=ca.pem&", "||h|0|||4"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct endpoint at = {.role = "source"};
        struct buf parts = {0};
        assert_true(url_is_url(cases[i][0]) && url_parse(&at, cases[i][0], &(struct error){0}));
        buf_printf(&parts, "%s|%s|%s|%u|%s|%s|%d", at.user ? at.user : "",
                   at.password ? at.password : "", at.host ? at.host : "", at.port,
                   at.db ? at.db : "", at.socket ? at.socket : "", at.tls);
        assert_string_equal(buf_text(&parts), cases[i][1]);
        buf_free(&parts);
        arena_free(&at.arena);
    }
}

static void mistakes_are_refused_without_showing_the_password(void **state)
{
    (void)state;
    static const char *const cases[] = {
        "nosql://u:secret@h",
        "mysql://",
        "mysql://u:secret@",
        "mysql://u:secret/d",
        "mysql://u:secret@h:0",
        "mysql://u:secret@h:65536",
        "mysql://u:secret@h:",
        "mysql://u:secret@[::1",
        "mysql://u:secret@[::1]x",
        "mysql://h?password=secret",
        "mysql://u:secret@h?ssl-mode=maybe",
        "mysql://u:secret@h?ssl-ca",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct endpoint endpoint = {.role = "source"};
        struct error err;
        if (url_parse(&endpoint, cases[i], &err))
            fail_msg("%s was accepted", cases[i]);
        assert_int_equal(err.kind, ERROR_USAGE);
        assert_false(strstr(err.message, "secret") || strstr(err.hint, "secret"));
        arena_free(&endpoint.arena);
    }
}

static void the_password_is_hidden(void **state)
{
    (void)state;
    char url[] = "mysql://u:p@ss@h:1/d", path[] = "logs/a:b@c";
    struct endpoint endpoint = {.role = "source"};
    assert_true(url_parse(&endpoint, url, &(struct error){0}));
    assert_string_equal(endpoint.display, "mysql://u@h:1/d");
    arena_free(&endpoint.arena);
    url_hide_password(url);
    url_hide_password(path);
    assert_string_equal(url, "mysql://u:xxxx@h:1/d");
    assert_string_equal(path, "logs/a:b@c");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(urls_are_taken_apart),
        cmocka_unit_test(mistakes_are_refused_without_showing_the_password),
        cmocka_unit_test(the_password_is_hidden),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
