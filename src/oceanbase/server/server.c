#include "oceanbase/server/server.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/thread.h"
#include "oceanbase/proxy/channel.h"
#include "oceanbase/proxy/wire.h"
#include "oceanbase/server/feed.h"
#include "oceanbase/server/logins.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <openssl/ssl.h>
#include <poll.h>

#include <stdio.h>
#include <unistd.h>

enum {
    MOST_CLIENTS = 256,
    HANDSHAKE_MS = 10000,
    ACCEPT_POLL_MS = 100,
    IDLE_POLL_MS = 5,
    SHOWN_BYTES = 64,
};

struct session {
    struct proxy_server *server;
    pthread_t thread;
    int fd; /* The accepting thread's. The channel has a duplicate. */
    atomic_bool ended;
    struct channel channel;
    struct buf name, in, out;
    unsigned version;
    bool may_answer;
};

struct proxy_server {
    struct proxy_plan plan;
    int fd;
    SSL_CTX *tls;
    struct logins logins;
    struct promises *promises;
    pthread_t thread;
    bool started;
    atomic_bool stopping;
    struct session *sessions[MOST_CLIENTS];
};

/* `get` is getsockname or getpeername. */
static struct address address_of(int fd, __typeof__(getsockname) *get)
{
    struct sockaddr_storage own = {0};
    socklen_t len = sizeof own;
    struct address address = {"unknown"};
    char port[8] = "0";
    if (get(fd, (struct sockaddr *)&own, &len) == 0)
        getnameinfo((struct sockaddr *)&own, len, address.host, sizeof address.host, port,
                    sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    address.port = (unsigned)strtoul(port, NULL, 10);
    return address;
}

static void put_address(struct buf *out, struct address address)
{
    buf_printf(out, strchr(address.host, ':') ? "[%s]:%u" : "%s:%u", address.host, address.port);
}

static bool flush(struct session *self, struct error *err)
{
    size_t len = self->out.len;
    self->out.len = 0;
    self->may_answer = channel_write(&self->channel, self->out.data, len, err);
    return self->may_answer;
}

static bool read_request(struct session *self, struct wire_request *request, struct error *err)
{
    int64_t deadline_ms = clock_steady_ms() + HANDSHAKE_MS;
    for (bool is_whole = false; !is_whole;) {
        if (clock_steady_ms() >= deadline_ms)
            return error_set(err, ERROR_TRANSIENT, "it sent no handshake in time");
        if (!channel_read(&self->channel, &self->in, ACCEPT_POLL_MS, err) ||
            !wire_read_request(cursor_over(self->in.data, self->in.len), request, &is_whole, err))
            return false;
    }
    self->version = request->version;
    self->may_answer = true;
    buf_str(&self->name, " (");
    log_put_printable(&self->name, (const char *)request->client_id.at,
                      size_min(cursor_left(&request->client_id), SHOWN_BYTES));
    buf_char(&self->name, ')');
    return true;
}

/* Nothing is said of the configuration to one who cannot log in. */
static bool admit(struct session *self, struct wish *wish, struct error *err)
{
    struct proxy_server *server = self->server;
    struct wire_request request;
    if (!channel_accept(&self->channel, fcntl(self->fd, F_DUPFD_CLOEXEC, 0), server->tls,
                        HANDSHAKE_MS, err) ||
        !read_request(self, &request, err))
        return false;
    bool ok = wish_read(wish, request.configuration, err);
    if (server->plan.users && !logins_admit(&server->logins, wish->user, wish->proof))
        return error_set(err, ERROR_CONFIG, "Failed to auth");
    return ok;
}

static bool send_records(struct session *self, struct proxy_feed *feed, struct error *err)
{
    struct buf records = {0};
    uint32_t sequence = 0;
    bool ok = true, is_idle = false;
    while (ok && !self->server->stopping) {
        records.len = self->in.len = 0;
        ok = proxy_feed_read(feed, &records, &is_idle, err);
        /* What came before a failure is sound, and the client should have it. */
        if (records.len)
            wire_put_data(&self->out, self->version, &records, &sequence);
        ok &= flush(self, ok ? err : &(struct error){0});
        /* A client sends nothing more, so this only waits, and shows if it has gone. */
        if (ok && is_idle)
            ok = self->may_answer = channel_read(&self->channel, &self->in, IDLE_POLL_MS, err);
    }
    buf_free(&records);
    return ok;
}

/* An error frame stops the makers' client for good. To have it try again, we only hang up. */
static void say_why(struct session *self, const struct error *why, bool was_subscribed)
{
    bool is_final = self->may_answer && !error_is_passing(why) && why->kind != ERROR_SYSTEM;
    if (self->server->stopping || why->kind == ERROR_STOPPED)
        return;
    if (was_subscribed && !self->may_answer)
        log_info("LogProxy client %s has gone: %s", buf_text(&self->name), why->message);
    else if (self->version || self->may_answer || self->server->tls)
        log_warn("LogProxy client %s: %s", buf_text(&self->name), why->message);
    if (!is_final)
        return;
    const char *lead = why->kind == ERROR_PURGED && was_subscribed
                           ? "the retained log has moved on: "
                       : was_subscribed ? "a change cannot be served: "
                                        : "";
    char *message = mem_printf("%s%s", lead, why->message);
    wire_put_error(&self->out, self->version, WIRE_NOT_AUTHORIZED, message);
    flush(self, &(struct error){0});
    free(message);
}

static void *serve_client(void *argument)
{
    struct session *self = argument;
    struct proxy_server *server = self->server;
    struct wish wish = {0};
    struct proxy_feed feed = {0};
    struct error err;
    put_address(&self->name, address_of(self->fd, getpeername));
    bool subscribed = admit(self, &wish, &err) &&
                      proxy_feed_open(&feed, server->plan.dir, server->promises, &wish, &err);
    if (subscribed) {
        log_info("LogProxy client %s has subscribed", buf_text(&self->name));
        wire_put_response(
            &self->out, self->version, address_of(self->fd, getsockname).host,
            (struct wire_extras){feed.start_us, server->plan.is_captured ? 0 : feed.end_us});
    }
    if (!subscribed || !send_records(self, &feed, &err))
        say_why(self, &err, subscribed);
    shutdown(self->fd, SHUT_WR);
    channel_close(&self->channel);
    proxy_feed_close(&feed);
    arena_free(&wish.arena);
    self->ended = true;
    return NULL;
}

static void end_session(struct session **slot)
{
    struct session *session = *slot;
    shutdown(session->fd, SHUT_RDWR);
    pthread_join(session->thread, NULL);
    close(session->fd);
    buf_free(&session->name);
    buf_free(&session->in);
    buf_free(&session->out);
    free(session);
    *slot = NULL;
}

/* Gives a free slot, or NULL. */
static struct session **clear_up(struct proxy_server *self, bool all)
{
    struct session **free_slot = NULL;
    for (struct session **slot = self->sessions; slot < self->sessions + MOST_CLIENTS; slot++) {
        if (*slot && (all || (*slot)->ended))
            end_session(slot);
        free_slot = *slot ? free_slot : slot;
    }
    return free_slot;
}

static void *accept_clients(void *argument)
{
    struct proxy_server *self = argument;
    while (!self->stopping) {
        bool is_called =
            poll(&(struct pollfd){.fd = self->fd, .events = POLLIN}, 1, ACCEPT_POLL_MS) > 0;
        struct session **slot = clear_up(self, false);
        int fd = is_called ? accept4(self->fd, NULL, NULL, SOCK_CLOEXEC) : -1;
        if (fd < 0 && is_called) /* Out of descriptors, it would be called again at once. */
            clock_sleep_ms(ACCEPT_POLL_MS);
        if (fd < 0)
            continue;
        if (slot) {
            *slot = mem_alloc(1, sizeof **slot);
            **slot = (struct session){self, .fd = fd, .channel.fd = -1};
            thread_start(&(*slot)->thread, serve_client, *slot);
            continue;
        }
        log_warn_once("a LogProxy client was turned away: the limit is %d at a time", MOST_CLIENTS);
        close(fd);
    }
    clear_up(self, true);
    return NULL;
}

static bool listen_at(struct proxy_server *self, struct error *err)
{
    const char *text = self->plan.listen;
    struct address address;
    struct addrinfo *found = NULL, wanted = {.ai_socktype = SOCK_STREAM};
    char port[8];
    if (!channel_parse_address(text, WIRE_USUAL_PORT, &address) ||
        snprintf(port, sizeof port, "%u", address.port) < 0 ||
        getaddrinfo(address.host, port, &wanted, &found) != 0)
        return error_set(err, ERROR_USAGE, "--logproxy-listen %s is not HOST:PORT", text);
    getnameinfo(found->ai_addr, found->ai_addrlen, address.host, sizeof address.host, NULL, 0,
                NI_NUMERICHOST);
    bool is_local = strncmp(address.host, "127.", 4) == 0 || strcmp(address.host, "::1") == 0;
    bool ok = is_local || self->plan.users ||
              error_set(err, ERROR_USAGE, "anyone who reaches %s could read the changes", text) ||
              error_hint(err, "give --logproxy-users FILE, or listen on 127.0.0.1");
    self->fd = ok ? socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0) : -1;
    if (ok && (self->fd < 0 ||
               setsockopt(self->fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
               bind(self->fd, found->ai_addr, found->ai_addrlen) != 0 ||
               listen(self->fd, MOST_CLIENTS) != 0))
        ok = error_errno(err, errno, "listen on %s", text);
    freeaddrinfo(found);
    if (ok && !self->plan.users)
        log_warn("any user of this machine may subscribe; --logproxy-users FILE asks for a login");
    if (ok && !is_local && !self->tls)
        log_warn("logins and changes travel in the clear; --logproxy-cert FILE turns TLS on");
    return ok;
}

struct proxy_server *proxy_server_start(const struct proxy_plan *plan, struct error *err)
{
    struct proxy_server *self = mem_alloc(1, sizeof *self);
    *self = (struct proxy_server){*plan, -1};
    bool ok =
        (plan->cert || (!plan->key && !plan->ca) ||
         error_set(err, ERROR_USAGE, "--logproxy-key and --logproxy-ca need --logproxy-cert")) &&
        (!plan->cert || (self->tls = channel_server_tls(plan->cert, plan->key, plan->ca, err))) &&
        (!plan->users || logins_load(&self->logins, plan->users, err)) && listen_at(self, err) &&
        file_make_dirs(plan->dir, err) && (self->promises = promises_open(plan->dir, err));
    if (!ok) {
        proxy_server_stop(self);
        return NULL;
    }
    thread_start(&self->thread, accept_clients, self);
    self->started = true;
    struct buf where = {0};
    put_address(&where, address_of(self->fd, getsockname));
    log_info("serving LogProxy clients on %s", buf_text(&where));
    buf_free(&where);
    return self;
}

void proxy_server_stop(struct proxy_server *self)
{
    if (!self)
        return;
    self->stopping = true;
    if (self->started)
        pthread_join(self->thread, NULL);
    if (self->fd >= 0)
        close(self->fd);
    promises_close(self->promises);
    logins_free(&self->logins);
    SSL_CTX_free(self->tls);
    free(self);
}
