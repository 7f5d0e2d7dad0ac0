/* The short texts that a user types or a target keeps: URLs, lists of tables, and places. */
#include "fuzz.h"

#include "job/registry.h"
#include "job/url.h"
#include "mysql/driver.h"
#include "oceanbase/proxy/driver.h"
#include "oceanbase/records/files.h"
#include "oracle/driver.h"

static void read_url(char *text, const char *role)
{
    struct endpoint endpoint = {.role = role};
    struct error err = {0};
    if (url_is_url(text))
        fuzz_explained(url_parse(&endpoint, text, &err), &err);
    url_hide_password(text);
    arena_free(&endpoint.arena);
}

static void read_patterns(const char *text, const char *name)
{
    struct patterns patterns = {0}, again = {0};
    struct buf first = {0}, second = {0};
    struct error err = {0};
    if (fuzz_explained(patterns_parse(&patterns, text, NULL, &err), &err)) {
        patterns_put(&first, &patterns);
        if (!patterns_parse(&again, buf_text(&first), NULL, &err))
            fuzz_fail("%s: %s", first.data, err.message);
        patterns_put(&second, &again);
        fuzz_require_same("a list of tables", &first, &second);
        if (patterns_match(&patterns, "d", name, true) != patterns_match(&again, "d", name, true))
            fuzz_fail("%s matches other tables than %s", first.data, text);
    }
    patterns_free(&patterns);
    patterns_free(&again);
    buf_free(&first);
    buf_free(&second);
}

static void read_place(const struct capture_ops *capture, const char *text, const char *checkpoint)
{
    struct buf pos = {0};
    struct error err = {0};
    capture->put_pos(&pos, checkpoint);
    capture->contains(checkpoint, text);
    char *mark = capture->read_place(text, checkpoint, &err);
    if (fuzz_explained(mark != NULL, &err)) {
        const struct txn txn = {text, buf_text(&pos), text};
        capture->contains(checkpoint, mark);
        capture->has_txn(mark, checkpoint, &txn);
        free(capture->advance(checkpoint, checkpoint, &txn));
    }
    free(mark);
    buf_free(&pos);
}

void fuzz_url(struct fuzz_input *input)
{
    static const struct driver *const logs[] = {&driver_for_mysql, &driver_for_oracle,
                                                &driver_for_logproxy, &driver_for_records};
    char *text = input->pieces->text, *last = input->pieces[input->count - 1].text;
    unsigned way = fuzz_choose(input, 3 + COUNT_OF(logs));
    if (way < 2)
        read_url(text, way ? "target" : "source");
    else if (way == 2)
        read_patterns(text, last);
    else
        read_place(logs[way - 3]->capture, text, last);
}
