#include "oceanbase/server/logins.h"

#include "base/file.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

static bool read_digest(const char *hex, unsigned char *digest)
{
    size_t len;
    return strlen(hex) == 2 * (size_t)SHA_DIGEST_LENGTH &&
           strspn(hex, "0123456789abcdefABCDEF") == strlen(hex) &&
           OPENSSL_hexstr2buf_ex(digest, SHA_DIGEST_LENGTH, &len, hex, '\0');
}

/* A proof is as good as the password, so only its own hash is kept. */
static void add_user(struct logins *logins, const char *user, const char *password)
{
    unsigned char proof[SHA_DIGEST_LENGTH], *kept = arena_alloc(&logins->users.keys, sizeof proof);
    if (*password != '*' || !read_digest(password + 1, kept)) {
        SHA1((const unsigned char *)password, strlen(password), proof);
        SHA1(proof, sizeof proof, kept);
    }
    *map_slot(&logins->users, user, strlen(user)) = kept;
}

bool logins_load(struct logins *logins, const char *path, struct error *err)
{
    struct buf text = {0};
    bool ok = file_read_whole(path, 4 * MIB, &text, err);
    buf_text(&text);
    char *rest = text.data;
    for (size_t number = 1; ok && rest; number++) {
        char *line = strsep(&rest, "\n");
        line[strcspn(line, "\r")] = '\0';
        if (!*line || *line == '#')
            continue;
        const char *user = strsep(&line, ":");
        if (line && *user && !strpbrk(user, "@ "))
            add_user(logins, user, line);
        else
            ok = error_set(err, ERROR_USAGE,
                           "%s, line %zu, is not USER:PASSWORD, with no @ or space in USER", path,
                           number);
    }
    OPENSSL_cleanse(text.data, text.len);
    buf_free(&text);
    return ok && (logins->users.count || error_set(err, ERROR_USAGE, "%s names no user", path));
}

bool logins_admit(const struct logins *logins, const char *user, const char *proof)
{
    static const unsigned char nobody[SHA_DIGEST_LENGTH];
    unsigned char given[SHA_DIGEST_LENGTH], hashed[SHA_DIGEST_LENGTH];
    const unsigned char *kept = map_get(&logins->users, user, strlen(user));
    if (!read_digest(proof, given))
        return false;
    SHA1(given, sizeof given, hashed);
    return CRYPTO_memcmp(hashed, kept ? kept : nobody, sizeof hashed) == 0 && kept;
}

void logins_free(struct logins *logins)
{
    map_free(&logins->users);
}
