#include "engine/control/message.h"

#include "base/lines.h"
#include "state/socket.h"

#include <unistd.h>

enum {
    STATUS_TIMEOUT_MS = 5000 /* Other orders take as long as the target does. */
};

bool message_read_order(char *text, struct order *order, struct error *err)
{
    const char *name = "";
    bool whole = lines_next(&text, &name, &order->tables);
    for (order->kind = 0; whole && order->kind < ORDER_COUNT; order->kind++) {
        if (strcmp(name, order_names[order->kind]) == 0)
            return true;
    }
    return error_set(err, ERROR_UNSUPPORTED, "the dbweir that runs this job cannot \"%.40s\"",
                     name);
}

void message_reply(int fd, const char *said, const struct error *failure)
{
    struct buf reply = {0};
    lines_put(&reply, "said", said);
    if (!said) {
        lines_put(&reply, "hint", failure->hint);
        lines_put(&reply, "error", failure->message);
        buf_printf(&reply, "kind %d\n", (int)failure->kind);
    }
    socket_send(fd, &reply, &(struct error){0});
    buf_free(&reply);
    close(fd);
}

static bool read_reply(char *text, struct buf *said, struct error *err)
{
    const char *hint = "", *message = "";
    for (const char *name, *value; lines_next(&text, &name, &value);) {
        if (strcmp(name, "said") == 0) {
            buf_str(said, value);
            return true;
        }
        if (strcmp(name, "kind") == 0) {
            error_format(err, (enum error_kind)strtol(value, NULL, 10), "%s", message);
            return error_hint(err, "%s", hint);
        }
        *(strcmp(name, "hint") == 0 ? &hint : &message) = value;
    }
    error_format(err, ERROR_BUSY, "the job's process ended before it answered");
    return error_hint(err, "see dbweir status, and ask again");
}

int message_send(const char *dir, struct order order, struct error *err)
{
    int fd = socket_call(dir, err);
    struct buf request = {0};
    lines_put(&request, order_names[order.kind], order.tables ? order.tables : "");
    if (fd >= 0 && !socket_send(fd, &request, err)) {
        close(fd);
        fd = -1;
    }
    buf_free(&request);
    return fd;
}

bool message_await(int fd, int timeout_ms, struct buf *said, struct error *err)
{
    struct buf reply = {0};
    bool ok = socket_receive(fd, timeout_ms, &reply, err);
    char *text = buf_take(&reply);
    ok = ok && read_reply(text, said, err);
    free(text);
    close(fd);
    return ok;
}

bool message_ask(const char *dir, struct order order, struct buf *said, struct error *err)
{
    int fd = message_send(dir, order, err);
    return fd >= 0 &&
           message_await(fd, order.kind == ORDER_STATUS ? STATUS_TIMEOUT_MS : -1, said, err);
}
