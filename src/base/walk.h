/* One function that both packs and unpacks a structure, so that the two cannot disagree. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/cursor.h"

struct walk {
    struct buf *out;     /* Set when packing; nothing is written to the structure then. */
    struct cursor *in;   /* Set when unpacking, */
    struct arena *arena; /* into this. */
};

/* As a varint. Gives the value that was written or read. */
static inline uint64_t walk_number(struct walk *walk, uint64_t value, uint64_t largest)
{
    if (!walk->in) {
        buf_varint(walk->out, value);
        return value;
    }
    value = cursor_varint(walk->in);
    if (value > largest)
        cursor_fail(walk->in);
    return walk->in->failed ? 0 : value;
}

/* For a member of any integer type, where `walk` is in scope. */
#define NUMBER(member, largest)                                                                    \
    do {                                                                                           \
        uint64_t number = walk_number(walk, (uint64_t)(member), (largest));                        \
        if (walk->in)                                                                              \
            (member) = (__typeof__(member))number;                                                 \
    } while (0)
