#include "unit.h"

#include "mysql/binlog/place.h"

#define UUID "aaaaaaaa-0000-1111-2222-333333333333"

static void checkpoints_read_back_or_are_refused(void **state)
{
    (void)state;
    static const struct {
        const char *checkpoint, *pos; /* No `pos` if it is refused. */
    } cases[] = {
        {"server=s\nat=b.000002:197\ncreated=9\ngtids=" UUID ":1-3:tag:2\n", "b.000002:197"},
        {"at=a:b=c.1:5000000000\n", "a:b=c.1:5000000000"},
        {"gtids=0-1-5\n", "gtid:0-1-5"},
        {"gtids=\n", "gtid:"},
        {"at=b.1\n"},
        {"at=:4\n"},
        {"at=b\tc:4\n"},
        {"created=x\n"},
        {"gtids=x\n"},
        {"other=1\n"},
        {"server\n"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct place place = {0}, copy = {0};
        struct buf text = {0}, pos = {0};
        bool ok = place_parse(&place, cases[i].checkpoint, &(struct error){0});
        assert_int_equal(ok, cases[i].pos != NULL);
        place_copy(&copy, &place);
        place_free(&place);
        place_put(&text, &copy);
        place_put_pos(&pos, &copy);
        if (ok) {
            assert_string_equal(buf_text(&text), cases[i].checkpoint);
            assert_string_equal(buf_text(&pos), cases[i].pos);
        }
        place_free(&copy);
        buf_free(&text);
        buf_free(&pos);
    }
}

static void a_place_contains_what_came_before(void **state)
{
    (void)state;
    static const struct {
        const char *name, *place, *mark;
        bool contains;
    } cases[] = {
        {"itself", "at=b.1:9", "at=b.1:9", true},
        {"a later offset", "at=b.1:9", "at=b.1:10", false},
        {"files go by number", "at=b.1000000:4", "at=b.999999:99", true},
        {"another series", "at=c.2:4", "at=b.1:4", false},
        {"another server's offsets", "server=x\nat=b.2:4", "server=y\nat=b.1:4", false},
        {"another server's GTIDs", "server=x\nat=b.1:4\ngtids=" UUID ":1-3",
         "server=y\nat=b.9:4\ngtids=" UUID ":2", true},
        {"a log that was reset", "at=b.1:9\ncreated=2", "at=b.1:4\ncreated=1", false},
        {"MariaDB's numbers may fall", "at=b.1:4\ngtids=0-1-9", "at=b.1:9\ngtids=0-2-5", false},
        {"unknown GTIDs are not none", "at=b.1:4", "gtids=", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct place place = {0}, mark = {0};
        struct error err;
        assert_true(place_parse(&place, cases[i].place, &err) &&
                    place_parse(&mark, cases[i].mark, &err));
        if (place_contains(&place, &mark) != cases[i].contains)
            fail_msg("%s", cases[i].name);
        place_free(&place);
        place_free(&mark);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(checkpoints_read_back_or_are_refused),
        cmocka_unit_test(a_place_contains_what_came_before),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
