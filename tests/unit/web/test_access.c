#include "unit.h"

#include "web/access.h"

#define TOKEN "0123456789abcdef"

/* A plan opens no socket, and these addresses need no look-up. */
static void only_loopback_goes_without_a_token(void **state)
{
    (void)state;
    static const struct {
        const char *listen, *token;
        bool ok, guards_reads;
    } cases[] = {
        {"127.0.0.1:1", NULL, true},
        {"localhost:1", NULL, true},
        {":1", NULL, true},
        {"[::1]:1", NULL, true},
        {"127.0.0.1:1", TOKEN, true},
        {"0.0.0.0:1"},
        {"[::]:1"},
        {"192.0.2.1:1"},
        {"0.0.0.0:1", TOKEN, true, true},
        {"0.0.0.0:1", ""},
        {"0.0.0.0:1", "short"},
        {"0.0.0.0:1", TOKEN " x"},
        {"127.0.0.1"},
        {"127.0.0.1:65536"},
        {"127.0.0.1:-1"},
        {"[::1:1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct access access;
        struct error err;
        bool ok = access_plan(&access, cases[i].listen, cases[i].token, (struct texts){0}, &err);
        if (ok != cases[i].ok || (ok && access.guards_reads != cases[i].guards_reads))
            fail_msg("case %zu, %s: ok=%d", i, cases[i].listen, ok);
    }
}

static void hosts_are_ours_or_refused(void **state)
{
    (void)state;
    static const struct {
        const char *host;
        bool on_loopback, on_any;
    } cases[] = {
        {"127.0.0.1:7420", true, true},
        {"LocalHost", true, true},
        {"[::1]:7420", true, true},
        {"proxy.example:443", true, true},
        {"192.0.2.1:7420", false, true},
        {"other.example"},
        {"127.0.0.1.other.example"},
        {"localhost:1@other.example"},
        {""},
        {NULL},
    };
    struct texts allowed = {(const char *[]){"proxy.example"}, 1};
    struct access loopback, any;
    struct error err;
    assert_true(access_plan(&loopback, "127.0.0.1:1", TOKEN, allowed, &err));
    assert_true(access_plan(&any, "0.0.0.0:1", TOKEN, allowed, &err));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (access_knows_host(&loopback, cases[i].host) != cases[i].on_loopback ||
            access_knows_host(&any, cases[i].host) != cases[i].on_any)
            fail_msg("case %zu", i);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_loopback_goes_without_a_token),
        cmocka_unit_test(hosts_are_ours_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
