#include "web/http.h"

#include "base/escape.h"
#include "base/log.h"
#include "job/given_file.h"
#include "state/replace.h"
#include "web/access.h"
#include "web/api.h"

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/random.h>
#include <unistd.h>

#define LONGEST_BODY_BYTES (4 * MIB)

enum {
    MOST_CONNECTIONS = 128,
    IDLE_TIMEOUT_S = 30,
    TOKEN_BYTES = 24,
};

struct http {
    struct MHD_Daemon *daemon;
    struct fleet *fleet;
    struct access access;
    struct arena arena;
    struct buf token, cert, key;
};

struct upload {
    struct buf body;
    bool is_too_long;
};

static const char *header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static enum MHD_Result send_reply(struct MHD_Connection *connection, struct reply *reply)
{
    const char *const headers[][2] = {
        {"Content-Type", reply->type ? reply->type : "application/json"},
        {"Content-Security-Policy",
         "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src "
         "'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
         "require-trusted-types-for 'script'"},
        {"X-Content-Type-Options", "nosniff"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Referrer-Policy", "same-origin"},
        {"Cache-Control", "no-store"},
        {"WWW-Authenticate", reply->status == MHD_HTTP_UNAUTHORIZED ? "Bearer" : NULL},
        {"Allow", reply->allow},
    };
    size_t len = reply->body.len;
    struct MHD_Response *response =
        MHD_create_response_from_buffer(len, buf_take(&reply->body), MHD_RESPMEM_MUST_FREE);
    if (!response)
        abort();
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        if (headers[i][1])
            MHD_add_response_header(response, headers[i][0], headers[i][1]);
    }
    enum MHD_Result result = MHD_queue_response(connection, reply->status, response);
    MHD_destroy_response(response);
    return result;
}

static bool refuse_length(struct reply *reply)
{
    return reply_refuse(reply, MHD_HTTP_CONTENT_TOO_LARGE,
                        "the request is longer than the limit of 4 MiB", NULL);
}

/* Before any of the body is read. */
static bool admit(const struct access *access, struct MHD_Connection *connection,
                  const struct request *request, struct reply *reply)
{
    const char *host = header(connection, "Host"), *length = header(connection, "Content-Length");
    bool changes = strcmp(request->method, "GET") != 0;
    if (!access_knows_host(access, host))
        return reply_refuse(reply, MHD_HTTP_FORBIDDEN, "this server does not go by that host name",
                            "start it with --allow-host NAME");
    if (!access_allows_origin(header(connection, "Origin"), host))
        return reply_refuse(reply, MHD_HTTP_FORBIDDEN, "the request comes from another site's page",
                            "a proxy must pass the Host header on unchanged");
    if ((changes || (access->guards_reads && !api_is_public(request->path))) &&
        !access_has_token(access, header(connection, "Authorization")))
        return reply_refuse(reply, MHD_HTTP_UNAUTHORIZED, "this needs the server's token",
                            access->token ? "send it as Authorization: Bearer TOKEN"
                                          : "it has none: start it with --token-file FILE");
    return !length || strtoull(length, NULL, 10) <= LONGEST_BODY_BYTES || refuse_length(reply);
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *data, size_t *len, void **state)
{
    (void)version;
    const struct http *http = context;
    struct upload *upload = *state;
    struct request request = {http->fleet, strcmp(method, "HEAD") == 0 ? "GET" : method, path};
    struct reply reply = {MHD_HTTP_OK};
    if (!upload) {
        *state = mem_alloc(1, sizeof *upload);
        return admit(&http->access, connection, &request, &reply) ? MHD_YES
                                                                  : send_reply(connection, &reply);
    }
    if (*len) {
        upload->is_too_long |= upload->body.len + *len > LONGEST_BODY_BYTES;
        if (!upload->is_too_long)
            buf_add(&upload->body, data, *len);
        *len = 0;
        return MHD_YES;
    }
    const char *keep = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "keep");
    request.body = &upload->body;
    request.keeps_records = keep && strcmp(keep, "records") == 0;
    if (upload->is_too_long)
        refuse_length(&reply);
    else
        api_answer(&request, &reply);
    return send_reply(connection, &reply);
}

static void on_end(void *context, struct MHD_Connection *connection, void **state,
                   enum MHD_RequestTerminationCode how)
{
    (void)context, (void)connection, (void)how;
    struct upload *upload = *state;
    if (upload)
        buf_free(&upload->body);
    free(upload);
    *state = NULL;
}

static bool read_file(const char *path, struct buf *out, struct error *err)
{
    if (!given_file_read(path, MIB, out, err))
        return false;
    while (out->len && strchr("\r\n", out->data[out->len - 1]))
        out->len--;
    return true;
}

static bool keep_own_token(struct http *http, const char *path, struct error *err)
{
    if (access(path, F_OK) != 0) {
        uint8_t random[TOKEN_BYTES];
        char text[2 * TOKEN_BYTES + 1];
        if (getrandom(random, sizeof random, 0) != sizeof random)
            return error_errno(err, errno, "make a token");
        *escape_hex(text, random, sizeof random) = '\n';
        if (!replace_file(path, text, sizeof text, true, err))
            return false;
    }
    if (!read_file(path, &http->token, err))
        return false;
    http->access.token = buf_text(&http->token);
    log_info("the token for changes is in %s", path);
    return http->token.len || error_set(err, ERROR_CONFIG, "%s is empty: delete it", path);
}

static bool configure(struct http *http, const struct settings *settings, struct error *err)
{
    const char *file = settings_text(settings, OPTION_TOKEN_FILE), *given = getenv("DBWEIR_TOKEN");
    const char *cert = settings_text(settings, OPTION_TLS_CERT);
    const char *key = settings_text(settings, OPTION_TLS_KEY);
    const char *listen = settings_text(settings, OPTION_LISTEN);
    if (!cert != !key)
        return error_set(err, ERROR_USAGE, "--tls-cert and --tls-key go together");
    if ((file && !read_file(file, &http->token, err)) ||
        (cert && !(read_file(cert, &http->cert, err) && read_file(key, &http->key, err))))
        return false;
    if (!file && given)
        buf_str(&http->token, given);
    struct texts hosts = {0};
    for (size_t i = 0; i < settings->values[OPTION_ALLOW_HOST].count; i++) {
        const char *host = arena_strdup(&http->arena, settings->values[OPTION_ALLOW_HOST].items[i]);
        *ARENA_PUSH(&http->arena, hosts.items, hosts.count) = host;
    }
    return access_plan(&http->access, listen ? listen : HTTP_DEFAULT_ADDRESS,
                       file || http->token.len ? buf_text(&http->token) : NULL, hosts, err);
}

/* Notes the port that it has got. -1 on failure. */
static int open_listener(struct access *access, struct error *err)
{
    struct sockaddr *address = (struct sockaddr *)&access->address;
    int fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, address, access->address_len) == 0 && listen(fd, SOMAXCONN) == 0 &&
        getsockname(fd, address, &access->address_len) == 0)
        return fd;
    error_format_errno(err, errno, "listen on %s", access->host);
    error_advise(err, "choose another address or port with --listen HOST:PORT");
    if (fd >= 0)
        close(fd);
    return -1;
}

static bool start_daemon(struct http *http, bool has_tls, struct error *err)
{
    struct access *access = &http->access;
    int fd = open_listener(access, err);
    if (fd < 0)
        return false;
    struct MHD_OptionItem tls[] = {
        {has_tls ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, (void *)buf_text(&http->cert)},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)buf_text(&http->key)},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END},
    };
    http->daemon = MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC |
            (has_tls ? MHD_USE_TLS : 0),
        0, NULL, NULL, on_request, http, MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_TIMEOUT_S,
        MHD_OPTION_NOTIFY_COMPLETED, on_end, NULL, MHD_OPTION_ARRAY, tls, MHD_OPTION_END);
    if (!http->daemon && has_tls)
        return error_set(err, ERROR_USAGE,
                         "--tls-cert and --tls-key are not a certificate and its key, in PEM");
    if (!http->daemon)
        return error_set(err, ERROR_SYSTEM, "the HTTP server did not start");
    char port[NI_MAXSERV] = "";
    getnameinfo((struct sockaddr *)&access->address, access->address_len, NULL, 0, port,
                sizeof port, NI_NUMERICSERV);
    bool is_six = strchr(access->host, ':');
    if (!has_tls && !access->is_loopback)
        log_warn("without --tls-cert, the token and all else cross the network unencrypted");
    log_info("the console is at http%s://%s%s%s:%s/", has_tls ? "s" : "", is_six ? "[" : "",
             access->host, is_six ? "]" : "", port);
    return true;
}

struct http *http_start(const struct settings *settings, struct fleet *fleet,
                        const char *own_token_path, struct error *err)
{
    struct http *http = mem_alloc(1, sizeof *http);
    http->fleet = fleet;
    if (configure(http, settings, err) &&
        (http->access.token || !own_token_path || keep_own_token(http, own_token_path, err)) &&
        start_daemon(http, settings_text(settings, OPTION_TLS_CERT) != NULL, err))
        return http;
    http_stop(http);
    return NULL;
}

void http_stop(struct http *http)
{
    if (!http)
        return;
    if (http->daemon)
        MHD_stop_daemon(http->daemon);
    buf_free(&http->token);
    buf_free(&http->cert);
    buf_free(&http->key);
    arena_free(&http->arena);
    free(http);
}
