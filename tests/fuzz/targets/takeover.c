/* What Debezium leaves behind: the first piece has its offset, and the last its schema history. */
#include "fuzz.h"

#include "mysql/takeover/history.h"

void fuzz_takeover(struct fuzz_input *input)
{
    const struct piece *first = input->pieces, *last = first + input->count - 1;
    struct offset offset = {0};
    struct catalog catalog = {0};
    struct error err = {0};
    struct statement_context context = {
        .mariadb = fuzz_choose(input, 2), .version = 80400, .explicit_timestamps = true};
    bool has_offset = fuzz_explained(offset_find(&offset, first->bytes, first->len, &err), &err);
    err.kind = ERROR_NONE;
    if (takeover_is_history(last->text))
        fuzz_explained(
            takeover_define(last->text, has_offset ? &offset : NULL, &context, &catalog, &err),
            &err);
    catalog_free(&catalog);
    place_free(&offset.place);
}
