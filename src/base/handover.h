/*
 * Memory for a batch, which another core has just read as part of an earlier one. A store to it
 * must wait until that core has given up the cache line, and stores wait one after the other.
 * Asking for the lines ahead of time lets those waits overlap. Where two cores share no cache, they
 * would otherwise take a third of the time of decoding.
 */
#pragma once

#include "base/arena.h"
#include "base/cpu.h"

enum {
    HANDOVER_LINE_BYTES = 64,
    HANDOVER_AHEAD_BYTES = 2048,
    HANDOVER_MOST_BYTES = 16384,
};

/* A hint: `address` need not be valid. */
static inline void handover_claim(uintptr_t address)
{
#ifdef CPU_X86 /* The builtin would ask for the line only to read it. */
    __asm__("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch((const void *)address, 1);
#endif
}

/* As arena_alloc, and asks for as many bytes further on. */
static inline void *handover_alloc(struct arena *arena, size_t size)
{
    void *bytes = arena_alloc(arena, size);
    uintptr_t at = (uintptr_t)bytes + HANDOVER_AHEAD_BYTES;
    for (uintptr_t end = at + size_min(size, HANDOVER_MOST_BYTES); at < end;
         at += HANDOVER_LINE_BYTES)
        handover_claim(at);
    return bytes;
}
