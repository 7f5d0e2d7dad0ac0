/* The tokens and values of SQL_REDO. For sql_redo.c. */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"

#include <string.h>

enum term_kind {
    TERM_NULL,
    TERM_TEXT, /* Also a number, a time or an interval. */
    TERM_BYTES,
    TERM_EMPTY_LOB,
    TERM_UNKNOWN,
};

struct term {
    enum term_kind kind;
    const char *text;
    size_t len;
    bool is_kept; /* The text is in the arena, and not in the statement. */
};

/* A failure is the cursor's. */
struct redo_reader {
    struct cursor cur;
    struct arena *arena;
    const uint8_t *failed_at;
    const char *problem; /* If it is not just bad syntax. */
};

void reader_fail(struct redo_reader *reader);
/* Takes a value, with any others that || joins to it. */
struct term reader_term(struct redo_reader *reader);

/* The next byte after white space, or NUL at the end. */
static inline uint8_t reader_peek(struct redo_reader *reader)
{
    struct cursor *cur = &reader->cur;
    while (cur->at < cur->end && *cur->at <= ' ' && *cur->at)
        cur->at++;
    return cur->at < cur->end ? *cur->at : 0;
}

static inline bool reader_is_word_byte(uint8_t c)
{
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || (c >= '0' && c <= '9') || c == '_';
}

/* Consumes a symbol, or a whole word in any letter case. `word` is in lower case. */
__attribute__((always_inline)) static inline bool reader_accept(struct redo_reader *reader,
                                                                const char *word)
{
    struct cursor *cur = &reader->cur;
    size_t len = strlen(word);
    reader_peek(reader);
    if (cursor_left(cur) < len)
        return false;
#pragma GCC unroll 16
    for (size_t i = 0; i < len; i++) {
        if ((word[i] >= 'a' && word[i] <= 'z' ? cur->at[i] | 0x20 : cur->at[i]) != word[i])
            return false;
    }
    if (reader_is_word_byte((uint8_t)word[len - 1]) && cursor_left(cur) > len &&
        reader_is_word_byte(cur->at[len]))
        return false;
    cur->at += len;
    return true;
}

__attribute__((always_inline)) static inline void reader_expect(struct redo_reader *reader,
                                                                const char *word)
{
    if (!reader_accept(reader, word))
        reader_fail(reader);
}
