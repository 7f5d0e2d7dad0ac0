/*
 * Each piece is a message of a topic: in the dbweir format, Debezium's or Canal's. JSON may follow
 * its key and a tab. A first piece that starts with CREATE is the text of --define.
 */
#include "fuzz.h"

#include "format/dbweir/wire.h"
#include "kafka/foreign/foreign.h"

#include <xxhash.h>

/*
 * A table's id is a hash of its definition, which a mutation would change. So where a change names
 * one table, and its id is not known, it is given that of the last definition.
 */
static void keep_id(const struct wire_reader *reader, struct piece *piece, uint64_t *last_id)
{
    char *body = piece->bytes + WIRE_HEAD_BYTES;
    size_t len = piece->len - WIRE_HEAD_BYTES;
    if (body[-1] == WIRE_DEFINITION)
        *last_id = XXH3_64bits(body, len);
    else if (body[-1] == WIRE_CHANGE && len > WIRE_ID_BYTES && body[0] == 1 &&
             !map_get(&reader->tables, body + 1, WIRE_ID_BYTES))
        memcpy(body + 1, last_id, WIRE_ID_BYTES);
}

static bool read_foreign(struct foreign *foreign, const struct piece *piece, struct batch *out,
                         struct batch **ddl, struct error *err)
{
    struct foreign_message message = {"shop.d.t", .value = piece->bytes, .value_len = piece->len};
    const char *tab = memchr(piece->bytes, '\t', piece->len);
    if (tab) {
        message.key = piece->bytes;
        message.key_len = (size_t)(tab - piece->bytes);
        message.value_len -= message.key_len + 1;
        message.value = message.value_len ? tab + 1 : NULL;
    }
    return foreign_read(foreign, &message, out, ddl, err);
}

void fuzz_message(struct fuzz_input *input)
{
    struct piece *piece = input->pieces;
    static const struct endpoint source;
    static const struct selection everything;
    struct capture_request request = {&source, &everything};
    if (strncmp(piece->text, "CREATE", strlen("CREATE")) == 0)
        request.definitions = piece++->text;
    struct consumer consumer;
    struct wire_reader reader = {0};
    struct foreign foreign = {0};
    struct error err = {0};
    uint64_t last_id = 0;
    consumer_open(&consumer, fuzz_choose(input, FUZZ_FORMATS));
    bool is_open = fuzz_explained(foreign_open(&foreign, &request, &err), &err);
    foreign.decimal_strings = fuzz_choose(input, 2);
    for (; is_open && piece < input->pieces + input->count; piece++) {
        struct batch *batch = batch_new(), *ddl = NULL;
        bool is_ours = wire_is_message(piece->bytes, piece->len);
        if (is_ours)
            keep_id(&reader, piece, &last_id);
        err.kind = ERROR_NONE;
        if (fuzz_explained(is_ours ? wire_read(&reader, piece->bytes, piece->len, batch, &err)
                                   : read_foreign(&foreign, piece, batch, &ddl, &err),
                           &err))
            consumer_take(&consumer, ddl ? ddl : batch);
        batch_unref(batch);
        batch_unref(ddl);
    }
    consumer_close(&consumer);
    foreign_close(&foreign);
    wire_reader_free(&reader);
}
