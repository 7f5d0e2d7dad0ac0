/* Allocation that cannot fail: running out of memory aborts. Release with free(). */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_at, args_at) __attribute__((format(printf, format_at, args_at)))

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

/* Zeroed. */
void *mem_alloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *mem_resize(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
/* NULL gives NULL. */
char *mem_strdup(const char *text);
char *mem_strndup(const char *text, size_t len) __attribute__((returns_nonnull));
char *mem_printf(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));
/* Frees `*slot` and stores a copy of `text`, which may be NULL or `*slot` itself. */
void mem_replace(char **slot, const char *text);

/* Makes room for one more item in an array whose capacity is implied by its count. */
void *mem_grow(void *items, size_t count, size_t size) __attribute__((returns_nonnull));

/*
 * Appends a zeroed item to the heap array `items` of `count` items, and gives its address. The
 * array must have been built by this macro alone; it may have shrunk since.
 */
#define ARRAY_PUSH(items, count)                                                                   \
    ((items) = mem_grow((items), (count), sizeof *(items)), &(items)[(count)++])

static inline size_t size_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t size_max(size_t a, size_t b)
{
    return a > b ? a : b;
}
