/* What a LogProxy sends to our client; what a client sends to our server; or its configuration. */
#include "fuzz.h"

#include "oceanbase/proxy/wire.h"
#include "oceanbase/server/wish.h"

#include <oblogmsg/logmsg.h>

static void read_frames(struct cursor bytes)
{
    struct buf records = {0};
    struct wire_frame frame;
    struct error err = {0};
    while (fuzz_explained(wire_read_frame(bytes, &frame, &err), &err) && frame.size) {
        if (!cursor_take(&bytes, frame.size))
            fuzz_fail("a frame is longer than its bytes");
        buf_add(&records, frame.message.at, cursor_left(&frame.message));
        if (frame.type != WIRE_DATA || !fuzz_explained(wire_unpack(&frame, &records, &err), &err))
            continue;
        struct logmsg_record record;
        for (size_t at = 0; !logmsg_parse(records.data + at, records.len - at, &record);)
            at += record.size;
    }
    buf_free(&records);
}

static void read_wish(struct cursor configuration)
{
    struct wish wish = {0};
    struct error err = {0};
    if (fuzz_explained(wish_read(&wish, configuration, &err), &err))
        wish_has_table(&wish, "shop", "order_items_of_a_rather_long_name_aaaaaaaaaaaaaaaaaaaaaaaa");
    if (!wish.user || !wish.proof)
        fuzz_fail("a wish has no login");
    arena_free(&wish.arena);
}

void fuzz_logproxy(struct fuzz_input *input)
{
    struct cursor bytes = cursor_over(input->pieces->bytes, input->pieces->len);
    struct wire_request request;
    struct error err = {0};
    bool is_whole;
    unsigned way = fuzz_choose(input, 3);
    if (way == 0)
        read_frames(bytes);
    else if (way == 1)
        read_wish(bytes);
    else if (fuzz_explained(wire_read_request(bytes, &request, &is_whole, &err), &err) && is_whole)
        read_wish(request.configuration);
}
