/* MySQL's JSON values: a binary document; that and diffs; diffs alone; or text and its types. */
#include "fuzz.h"

#include "base/charset.h"
#include "mysql/value/json.h"

static bool decode(struct fuzz_input *input, struct json_scratch *scratch, struct arena *arena,
                   struct cell *cell, struct error *err)
{
    const struct piece *first = input->pieces, *last = first + input->count - 1;
    unsigned way = fuzz_choose(input, 4);
    scratch->whole_doubles_bare = fuzz_choose(input, 2);
    if (way == 0)
        return json_decode(scratch, (uint8_t *)first->bytes, first->len, arena, cell, err);
    if (way == 3)
        return json_from_text(scratch, first->bytes, first->len, last > first ? last->bytes : NULL,
                              last > first ? last->len : 0, arena, cell, err);
    return json_decode_partial(scratch, way == 1 ? (uint8_t *)first->bytes : NULL,
                               way == 1 ? first->len : 0, (uint8_t *)last->bytes, last->len, arena,
                               cell, err);
}

void fuzz_json(struct fuzz_input *input)
{
    struct json_scratch scratch = {0};
    struct arena arena = {0};
    struct buf sql = {0};
    struct error err = {0};
    struct cell cell = {0};
    if (fuzz_explained(decode(input, &scratch, &arena, &cell, &err), &err)) {
        if (!charset_is_valid_utf8(cell.bytes, cell.len))
            fuzz_fail("a document is not UTF-8");
        json_put_sql(&cell, "`j`", &sql);
        json_put_diff_calls(&cell, "j", &sql);
    }
    buf_free(&sql);
    arena_free(&arena);
    json_scratch_free(&scratch);
}
