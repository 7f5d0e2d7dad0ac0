#include "web/access.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum {
    SHORTEST_TOKEN = 16,
    LOOPBACK_NET = 127,
};

/* Splits HOST, HOST:PORT or [HOST]:PORT. Gives the port, which may be empty; NULL if it is bad. */
static const char *split(const char *text, char host[static 256])
{
    bool has_brackets = *text == '[';
    size_t len = strcspn(text += has_brackets, has_brackets ? "]" : ":");
    if (len > 255 || (has_brackets && !text[len]))
        return NULL;
    snprintf(host, 256, "%.*s", (int)len, text);
    const char *port = text + len + has_brackets;
    if (*port && *port++ != ':')
        return NULL;
    return port[strspn(port, "0123456789")] || strtoul(port, NULL, 10) > UINT16_MAX ? NULL : port;
}

static bool read_number(const char *host, bool *is_loopback)
{
    struct in6_addr six;
    struct in_addr four;
    if (inet_pton(AF_INET6, host, &six) == 1)
        *is_loopback = IN6_IS_ADDR_LOOPBACK(&six);
    else if (inet_pton(AF_INET, host, &four) == 1)
        *is_loopback = ntohl(four.s_addr) >> 24 == LOOPBACK_NET;
    else
        return false;
    return true;
}

static bool resolve(struct access *access, const char *listen, struct error *err)
{
    const char *port = split(listen, access->host);
    if (!port || !*port) {
        error_format(err, ERROR_USAGE, "--listen %s is not HOST:PORT", listen);
        return error_hint(err, "write it as 127.0.0.1:7420 or [::1]:7420; port 0 takes a free one");
    }
    if (!*access->host || strcasecmp(access->host, "localhost") == 0)
        snprintf(access->host, sizeof access->host, "127.0.0.1");
    struct addrinfo wanted = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM}, *found;
    int code = getaddrinfo(access->host, port, &wanted, &found);
    if (code)
        return error_set(err, ERROR_USAGE, "--listen %s: %s", listen, gai_strerror(code));
    memcpy(&access->address, found->ai_addr, access->address_len = found->ai_addrlen);
    char number[NI_MAXHOST];
    if (!getnameinfo(found->ai_addr, found->ai_addrlen, number, sizeof number, NULL, 0,
                     NI_NUMERICHOST))
        read_number(number, &access->is_loopback);
    freeaddrinfo(found);
    return true;
}

static bool is_fit_for_header(const char *token)
{
    size_t len = 0;
    while (token[len] > ' ' && token[len] <= '~')
        len++;
    return len >= SHORTEST_TOKEN && !token[len];
}

bool access_plan(struct access *access, const char *listen, const char *token,
                 struct texts allowed_hosts, struct error *err)
{
    *access = (struct access){.allowed_hosts = allowed_hosts, .token = token};
    if (!resolve(access, listen, err))
        return false;
    access->guards_reads = !access->is_loopback || allowed_hosts.count;
    if (token && !is_fit_for_header(token))
        error_format(err, ERROR_USAGE,
                     "the token must be %d or more ASCII characters, and no space", SHORTEST_TOKEN);
    else if (!token && access->guards_reads)
        error_format(err, ERROR_USAGE, "%s lets other machines in, so it needs a token",
                     access->is_loopback ? "--allow-host" : listen);
    else
        return true;
    return error_hint(err, "make one with `openssl rand -hex 24 > token`, and give --token-file "
                           "token; or set DBWEIR_TOKEN");
}

/* A page of another site can have its own name resolve to our address, but cannot send ours. */
bool access_knows_host(const struct access *access, const char *host)
{
    char name[256], own[256] = "";
    bool is_loopback;
    if (!host || !split(host, name))
        return false;
    for (size_t i = 0; i < access->allowed_hosts.count; i++) {
        if (strcasecmp(name, access->allowed_hosts.items[i]) == 0)
            return true;
    }
    if (read_number(name, &is_loopback))
        return is_loopback || !access->is_loopback;
    return strcasecmp(name, "localhost") == 0 || strcasecmp(name, access->host) == 0 ||
           (!access->is_loopback && gethostname(own, sizeof own - 1) == 0 &&
            strcasecmp(name, own) == 0);
}

bool access_allows_origin(const char *origin, const char *host)
{
    const char *authority = origin ? strstr(origin, "://") : NULL;
    return !origin || (authority && host && strcasecmp(authority + 3, host) == 0);
}

bool access_has_token(const struct access *access, const char *authorization)
{
    static const char scheme[] = "Bearer ";
    if (!access->token || !authorization || strncasecmp(authorization, scheme, strlen(scheme)) != 0)
        return false;
    const char *given = authorization + strlen(scheme);
    return strlen(given) == strlen(access->token) &&
           CRYPTO_memcmp(given, access->token, strlen(given)) == 0;
}
