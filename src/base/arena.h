/* Memory that is taken piece by piece and released all at once. A zeroed arena is ready. */
#pragma once

#include "base/mem.h"

#include <stdarg.h>

struct arena {
    struct arena_block *blocks;
    char *at;
    size_t left;
    size_t used; /* Bytes handed out since the last reset. */
};

void *arena_alloc_slow(struct arena *arena, size_t size) __attribute__((returns_nonnull));
/* Ends every allocation, and keeps one block for the next round. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);
void *arena_zalloc(struct arena *arena, size_t size) __attribute__((returns_nonnull));
/* The copy is followed by a NUL. */
void *arena_copy(struct arena *arena, const void *bytes, size_t len)
    __attribute__((returns_nonnull));
/* NULL gives NULL. */
char *arena_strdup(struct arena *arena, const char *text);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3)
    __attribute__((returns_nonnull));
char *arena_vprintf(struct arena *arena, const char *format, va_list args) PRINTF_LIKE(2, 0)
    __attribute__((returns_nonnull));
void *arena_grow(struct arena *arena, void *items, size_t count, size_t size)
    __attribute__((returns_nonnull));

/* As ARRAY_PUSH, for an array that lives in an arena. */
#define ARENA_PUSH(arena, items, count)                                                            \
    ((items) = arena_grow((arena), (items), (count), sizeof *(items)), &(items)[(count)++])

/* Not zeroed; aligned to 8 bytes. */
static inline void *arena_alloc(struct arena *arena, size_t size)
{
    size = (size + 7) & ~(size_t)7;
    arena->used += size;
    if (size >= arena->left)
        return arena_alloc_slow(arena, size);
    arena->at += size;
    arena->left -= size;
    return arena->at - size;
}
