#include "oceanbase/proxy/channel.h"

#include "base/clock.h"
#include "base/number.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

enum {
    STEP_BYTES = 128 * 1024,
    STOP_POLL_MS = 200,
    KEEPALIVE_S = 60,
    STALLED_MS = 10 * 60 * 1000,
};

bool channel_parse_address(const char *text, unsigned usual_port, struct address *out)
{
    bool bracketed = *text == '[';
    const char *host = text + bracketed;
    size_t len = strcspn(host, bracketed ? "]" : ":");
    const char *rest = host + len + (bracketed && host[len]);
    uint64_t port = usual_port;
    if (!len || len >= sizeof out->host || (bracketed && !host[len]) ||
        (*rest && (*rest != ':' || !number_parse_u64(rest + 1, strlen(rest + 1), &port))) ||
        port > UINT16_MAX)
        return false;
    snprintf(out->host, sizeof out->host, "%.*s", (int)len, host);
    out->port = (unsigned)port;
    return true;
}

static bool lose(struct error *err, int number)
{
    return error_set(err, ERROR_TRANSIENT, "%s",
                     number ? strerror(number) : "the connection was closed");
}

static bool await(int fd, short events, int64_t deadline_ms, struct error *err)
{
    while (clock_steady_ms() < deadline_ms) {
        if (poll(&(struct pollfd){.fd = fd, .events = events}, 1, STOP_POLL_MS) > 0)
            return true;
        if (!stop_check(err))
            return false;
    }
    return lose(err, ETIMEDOUT);
}

static const char *tls_reason(void)
{
    unsigned long code = ERR_get_error();
    const char *reason =
        ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    ERR_clear_error();
    return reason ? reason : "the connection was closed";
}

/* After a call that moved no bytes: what to wait for before the next, or 0 for a failure. */
static short events_needed(const struct channel *channel, ssize_t result, short usual,
                           struct error *err)
{
    if (!channel->tls && result < 0 && (errno == EAGAIN || errno == EINTR))
        return usual;
    if (!channel->tls)
        return lose(err, result ? errno : 0);
    int why = SSL_get_error(channel->tls, (int)result);
    if (why == SSL_ERROR_WANT_READ || why == SSL_ERROR_WANT_WRITE)
        return why == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
    /* With TLS 1.3 a client learns only now that its certificate was refused. */
    int reason = ERR_GET_REASON(ERR_peek_error());
    bool is_refusal = reason > SSL_AD_REASON_OFFSET && reason < SSL_AD_REASON_OFFSET + 256;
    return error_set(err, is_refusal ? ERROR_CONFIG : ERROR_TRANSIENT, "TLS: %s", tls_reason());
}

static void set_up_socket(int fd)
{
    fcntl(fd, F_SETFL, O_NONBLOCK);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){KEEPALIVE_S}, sizeof(int));
}

static bool connect_to(int fd, const struct addrinfo *to, int64_t deadline_ms, struct error *err)
{
    int problem = 0;
    set_up_socket(fd);
    if (connect(fd, to->ai_addr, to->ai_addrlen) != 0 && errno != EINPROGRESS)
        return lose(err, errno);
    if (!await(fd, POLLOUT, deadline_ms, err))
        return false;
    getsockopt(fd, SOL_SOCKET, SO_ERROR, &problem, &(socklen_t){sizeof problem});
    return !problem || lose(err, problem);
}

static bool dial(struct channel *channel, const struct address *address, int timeout_ms,
                 struct error *err)
{
    char port[8];
    snprintf(port, sizeof port, "%u", address->port);
    struct addrinfo *found = NULL;
    int result =
        getaddrinfo(address->host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    *channel = (struct channel){-1};
    if (result)
        return error_set(err, ERROR_TRANSIENT, "%s", gai_strerror(result));
    for (const struct addrinfo *to = found; to && channel->fd < 0; to = to->ai_next) {
        channel->fd = socket(to->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (channel->fd < 0)
            lose(err, errno);
        else if (!connect_to(channel->fd, to, clock_steady_ms() + timeout_ms, err))
            channel_close(channel);
    }
    freeaddrinfo(found);
    return channel->fd >= 0;
}

static SSL_CTX *new_context(const SSL_METHOD *method, const char *cert, const char *key,
                            const char *ca, struct error *err)
{
    SSL_CTX *context = SSL_CTX_new(method);
    if (!context)
        abort();
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE);
    SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF); /* Frames show where they end. */
    key = key ? key : cert;
    const char *bad = NULL;
    if (cert && SSL_CTX_use_certificate_chain_file(context, cert) != 1)
        bad = cert;
    else if (cert && SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM) != 1)
        bad = key;
    else if (ca && SSL_CTX_load_verify_locations(context, ca, NULL) != 1)
        bad = ca;
    if (!bad)
        return context;
    error_format(err, ERROR_CONFIG, "cannot use %s for TLS: %s", bad, tls_reason());
    SSL_CTX_free(context);
    return NULL;
}

struct ssl_ctx_st *channel_server_tls(const char *cert, const char *key, const char *ca,
                                      struct error *err)
{
    SSL_CTX *context = new_context(TLS_server_method(), cert, key, ca, err);
    if (context)
        SSL_CTX_set_session_id_context(context, (const unsigned char *)"logproxy", 8);
    if (context && ca)
        SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    return context;
}

static bool shake_hands(struct channel *channel, int (*step)(SSL *tls), int timeout_ms,
                        struct error *err)
{
    int64_t deadline_ms = clock_steady_ms() + timeout_ms;
    if (!channel->tls || !SSL_set_fd(channel->tls, channel->fd))
        abort();
    for (int result; (result = step(channel->tls)) != 1;) {
        short events = events_needed(channel, result, POLLIN, err);
        if (!events || !await(channel->fd, events, deadline_ms, err))
            return false;
    }
    return true;
}

static bool start_tls(struct channel *channel, const char *host, const struct endpoint *endpoint,
                      int timeout_ms, struct error *err)
{
    SSL_CTX *context = new_context(TLS_client_method(), endpoint->tls_cert, endpoint->tls_key,
                                   endpoint->tls_ca, err);
    if (!context)
        return false;
    bool verifies = endpoint->tls >= TLS_VERIFY_CA;
    if (verifies && !endpoint->tls_ca)
        SSL_CTX_set_default_verify_paths(context);
    SSL_CTX_set_verify(context, verifies ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, NULL);
    channel->tls = SSL_new(context);
    SSL_CTX_free(context);
    if (channel->tls && endpoint->tls == TLS_VERIFY_FULL && !SSL_set1_host(channel->tls, host))
        return error_set(err, ERROR_CONFIG, "%s cannot be the name in a certificate", host);
    if (shake_hands(channel, SSL_connect, timeout_ms, err))
        return true;
    long verdict = SSL_get_verify_result(channel->tls);
    if (!verifies || verdict == X509_V_OK)
        return error_hint(err, "if the server has no TLS, write ssl-mode=disable");
    error_format(err, ERROR_CONFIG, "its certificate is refused: %s",
                 X509_verify_cert_error_string(verdict));
    return error_hint(err, "give ssl-ca=FILE, and the host name that the certificate has");
}

bool channel_connect(struct channel *channel, const struct address *address,
                     const struct endpoint *endpoint, int timeout_ms, struct error *err)
{
    if (!dial(channel, address, timeout_ms, err))
        return false;
    if (endpoint->tls == TLS_DISABLE ||
        start_tls(channel, address->host, endpoint, timeout_ms, err))
        return true;
    channel_close(channel);
    if (endpoint->tls != TLS_PREFER || err->kind != ERROR_TRANSIENT)
        return false;
    /* There is no way to ask: a server that has no TLS hangs up on its first bytes. */
    return dial(channel, address, timeout_ms, err);
}

bool channel_accept(struct channel *channel, int fd, struct ssl_ctx_st *tls, int timeout_ms,
                    struct error *err)
{
    set_up_socket(fd);
    *channel = (struct channel){fd, tls ? SSL_new(tls) : NULL};
    return !tls || shake_hands(channel, SSL_accept, timeout_ms, err);
}

bool channel_read(struct channel *channel, struct buf *into, int timeout_ms, struct error *err)
{
    char *at = buf_reserve(into, STEP_BYTES);
    for (;; timeout_ms = 0) {
        ssize_t got = channel->tls ? SSL_read(channel->tls, at, STEP_BYTES)
                                   : read(channel->fd, at, STEP_BYTES);
        if (got > 0) {
            into->len += (size_t)got;
            return true;
        }
        short events = events_needed(channel, got, POLLIN, err);
        if (!events || !timeout_ms ||
            poll(&(struct pollfd){.fd = channel->fd, .events = events}, 1, timeout_ms) <= 0)
            return events != 0;
    }
}

bool channel_write(struct channel *channel, const void *bytes, size_t len, struct error *err)
{
    for (const char *at = bytes, *end = at + len; at < end;) {
        size_t step = size_min((size_t)(end - at), STEP_BYTES);
        ssize_t sent = channel->tls ? SSL_write(channel->tls, at, (int)step)
                                    : send(channel->fd, at, step, MSG_NOSIGNAL);
        if (sent > 0) {
            at += sent;
            continue;
        }
        short events = events_needed(channel, sent, POLLOUT, err);
        if (!events || !await(channel->fd, events, clock_steady_ms() + STALLED_MS, err))
            return false;
    }
    return true;
}

void channel_interrupt(const struct channel *channel)
{
    shutdown(channel->fd, SHUT_RDWR);
}

void channel_close(struct channel *channel)
{
    SSL_free(channel->tls);
    if (channel->fd >= 0)
        close(channel->fd);
    *channel = (struct channel){-1};
}
