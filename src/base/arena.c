#include "base/arena.h"

#include <stdio.h>
#include <string.h>

#define FIRST_BLOCK_BYTES KIB
#ifndef ARENA_LARGEST_BLOCK_BYTES /* The fuzzer's is 0. */
#define ARENA_LARGEST_BLOCK_BYTES MIB
#endif

struct arena_block {
    struct arena_block *next;
    size_t size;
    char bytes[];
};

__attribute__((noinline)) void *arena_alloc_slow(struct arena *arena, size_t size)
{
    /* Blocks grow with the arena, so that a schema's is small and a batch's has few. */
    size_t usual =
        size_min(size_max(arena->used * 2, FIRST_BLOCK_BYTES), ARENA_LARGEST_BLOCK_BYTES);
    size_t block_size = size_max(size, usual);
    struct arena_block *block = mem_resize(NULL, sizeof *block + block_size, 1);
    *block = (struct arena_block){.next = arena->blocks, .size = block_size};
    arena->blocks = block;
    if (block_size - size > arena->left) {
        arena->at = block->bytes + size;
        arena->left = block_size - size;
    }
    return block->bytes;
}

void arena_reset(struct arena *arena)
{
    struct arena_block *kept = arena->blocks;
    if (!kept || kept->size > ARENA_LARGEST_BLOCK_BYTES) {
        arena_free(arena);
        return;
    }
    arena->blocks = kept->next;
    arena_free(arena);
    kept->next = NULL;
    *arena = (struct arena){.blocks = kept, .at = kept->bytes, .left = kept->size};
}

void arena_free(struct arena *arena)
{
    for (struct arena_block *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    *arena = (struct arena){0};
}

void *arena_zalloc(struct arena *arena, size_t size)
{
    return memset(arena_alloc(arena, size), 0, size);
}

void *arena_copy(struct arena *arena, const void *bytes, size_t len)
{
    char *copy = arena_alloc(arena, len + 1);
    if (len)
        memcpy(copy, bytes, len);
    copy[len] = '\0';
    return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return text ? arena_copy(arena, text, strlen(text)) : NULL;
}

char *arena_vprintf(struct arena *arena, const char *format, va_list args)
{
    char *text;
    int len = vasprintf(&text, format, args);
    if (len < 0)
        abort();
    char *copy = arena_copy(arena, text, (size_t)len);
    free(text);
    return copy;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = arena_vprintf(arena, format, args);
    va_end(args);
    return text;
}

void *arena_grow(struct arena *arena, void *items, size_t count, size_t size)
{
    if ((count & (count - 1)) == 0) { /* Zero or a power of two: full. */
        void *larger = arena_alloc(arena, (count ? count * 2 : 1) * size);
        if (count)
            memcpy(larger, items, count * size);
        items = larger;
    }
    memset((char *)items + count * size, 0, size);
    return items;
}
