/*
 * Splits a dump into statements as the mysql client does, in little memory however many rows it
 * has. Takes UTF-8 with or without a byte order mark, and the UTF-16 that PowerShell writes.
 */
#pragma once

#include "base/buf.h"
#include "base/input.h"

struct splitter {
    struct input *input;
    struct buf text; /* What has been read, from `at` on not yet split. */
    size_t at;
    unsigned utf16; /* 0, or 1 plus the place of the high byte. */
    bool ended;
    char delimiter[32];
    bool no_backslash_escapes;
    size_t line;
    struct buf
        comments; /* The first of those between statements, where a dump says what it is of. */

    struct buf statement; /* Without its delimiter. Only the start of one that inserts rows. */
    size_t statement_line;
};

bool splitter_open(struct splitter *splitter, const char *path, struct error *err);
void splitter_close(struct splitter *splitter);
/* Leaves `statement` empty at the end of the file. */
bool splitter_next(struct splitter *splitter, struct error *err);
