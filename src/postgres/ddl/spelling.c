#include "postgres/ddl/spelling.h"

#include "base/charset.h"
#include "base/escape.h"

#include <xxhash.h>

enum {
    NAME_MAX_BYTES = 63,
    HASH_BYTES = 9, /* With its underscore. */
};

static const char *hashed(const char *stem, const char *whole, struct arena *arena)
{
    size_t len = strnlen(stem, NAME_MAX_BYTES - HASH_BYTES);
    while (len && (stem[len] & 0xc0) == 0x80)
        len--;
    return arena_printf(arena, "%.*s_%08x", (int)len, stem, XXH32(whole, strlen(whole), 0));
}

static const char *fitted(const char *name, struct arena *arena)
{
    if (name && strlen(name) > NAME_MAX_BYTES)
        return hashed(name, name, arena);
    return arena_strdup(arena, name);
}

struct name spelling_table(struct name name, struct arena *arena)
{
    bool reserved = name.db && strncmp(name.db, "pg_", 3) == 0;
    return (struct name){reserved ? hashed(arena_printf(arena, "_%s", name.db), name.db, arena)
                                  : fitted(name.db, arena),
                         fitted(name.name, arena)};
}

const char *spelling_column(const char *name, struct arena *arena)
{
    static const char *const reserved[] = {"xmin", "xmax", "cmin", "cmax", "ctid", "tableoid"};
    for (size_t i = 0; i < COUNT_OF(reserved); i++) {
        if (strcmp(name, reserved[i]) == 0)
            return hashed(name, name, arena);
    }
    return fitted(name, arena);
}

const char *spelling_member(const char *table, const char *member, const char *kind,
                            struct arena *arena)
{
    return hashed(arena_printf(arena, "%s_%s", table, member),
                  arena_printf(arena, "%zu %s %s %s", strlen(table), table, kind, member), arena);
}

static const char *enclosed(const char *prefix, const char *text, char quote, const char *doubled,
                            struct arena *arena)
{
    char *start = arena_alloc(arena, strlen(prefix) + 2 * strlen(text) + 3);
    char *at = stpcpy(start, prefix);
    *at++ = quote;
    for (; *text; text++) {
        if (strchr(doubled, *text))
            *at++ = *text;
        *at++ = *text;
    }
    *at++ = quote;
    *at = '\0';
    return start;
}

const char *spelling_quote(const char *name, struct arena *arena)
{
    return enclosed("", name, '"', "\"", arena);
}

const char *spelling_quote_name(struct name name, struct arena *arena)
{
    if (!name.db || !name.name)
        return spelling_quote(name.db ? name.db : name.name, arena);
    return arena_printf(arena, "%s.%s", spelling_quote(name.db, arena),
                        spelling_quote(name.name, arena));
}

const char *spelling_quote_table(struct name name, struct arena *arena)
{
    return spelling_quote_name(spelling_table(name, arena), arena);
}

const char *spelling_quote_column(const char *name, struct arena *arena)
{
    return spelling_quote(spelling_column(name, arena), arena);
}

const char *spelling_string(const char *text, struct arena *arena)
{
    return enclosed(strchr(text, '\\') ? "E" : "", text, '\'', "'\\", arena);
}

const char *spelling_bytes(const void *bytes, size_t len, struct arena *arena)
{
    char *hex = arena_alloc(arena, 2 * len + 1);
    *escape_hex(hex, bytes, len) = '\0';
    return arena_printf(arena, "E'\\\\x%s'::bytea", hex);
}

bool spelling_is_text(const char *bytes, size_t len)
{
    return !memchr(bytes, '\0', len) && charset_is_valid_utf8(bytes, len);
}
