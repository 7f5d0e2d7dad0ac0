/*
 * Splits SQL text into tokens, one at a time and without allocating. Comments are skipped, except
 * that the contents of a versioned one count if the server would have run them. A lexer borrows
 * its text and is a plain value: copy it to look ahead, and assign the copy to go back.
 *
 *     struct lexer lexer = lexer_over(sql, len, (struct lexer_rules){0});
 *     if (lexer_accept(&lexer, "ROLLBACK TO SAVEPOINT|ROLLBACK TO"))
 *         name = lexer_value(&lexer, arena, NULL);
 */
#pragma once

#include "base/arena.h"

enum token_kind {
    TOKEN_END,
    TOKEN_WORD,   /* A keyword or a bare name. */
    TOKEN_NAME,   /* A quoted name. */
    TOKEN_STRING, /* With its quotes. A prefix such as N or _latin1 is a word of its own. */
    TOKEN_NUMBER, /* Without a sign. */
    TOKEN_HEX,    /* x'4d' or 0x4d. */
    TOKEN_BITS,   /* b'101' or 0b101. */
    TOKEN_SYMBOL, /* One character. */
    TOKEN_BROKEN, /* A quote or comment that is never closed: all the rest of the text. */
};

struct token {
    enum token_kind kind;
    const char *text; /* As written. */
    size_t len;
};

/* The bits of sql_mode that change how a definition reads. */
enum sql_mode {
    SQL_MODE_REAL_AS_FLOAT = 1 << 0,
    SQL_MODE_ANSI_QUOTES = 1 << 2,
    SQL_MODE_ORACLE = 1 << 9,
    SQL_MODE_MSSQL = 1 << 10,
    SQL_MODE_MAXDB = 1 << 12,
    SQL_MODE_NO_BACKSLASH_ESCAPES = 1 << 20,
};

/* Zeroed, these are MySQL's defaults, under which every comment with a version is skipped. */
struct lexer_rules {
    bool ansi_quotes;    /* "x" is a name. */
    bool bracket_quotes; /* [x] is a name. */
    bool no_backslash_escapes;
    bool mariadb;
    bool oracle;      /* # is a letter, -- needs no space, and q'[...]' is a string. */
    unsigned version; /* Of the server, as 80402 or 101119. */
};

struct lexer {
    struct token token;   /* The next one, not yet consumed. */
    const char *consumed; /* The end of the token before it. */
    const char *end;
    struct lexer_rules rules;
    bool in_versioned_comment;
};

/* The rules for a server's `sql_mode`, as its log gives it. */
struct lexer_rules lexer_rules_for(uint64_t sql_mode, bool mariadb, unsigned version);

struct lexer lexer_over(const char *text, size_t len, struct lexer_rules rules);
/* Consumes the token. At the end it stays there. */
void lexer_next(struct lexer *lexer);

/*
 * Consumes a whole phrase or nothing. A phrase is upper-case keywords and symbols between single
 * spaces, as in "IF NOT EXISTS"; of several joined by "|", the first that matches is taken.
 */
bool lexer_accept(struct lexer *lexer, const char *phrases);
/* The same test, consuming nothing. */
bool lexer_at(const struct lexer *lexer, const char *phrases);

/*
 * What the token stands for: a name or string without quotes and escapes, the bytes of a
 * hexadecimal or bit literal, or else its text. A NUL follows. `len` may be NULL.
 */
char *lexer_value(const struct lexer *lexer, struct arena *arena, size_t *len);

static inline bool lexer_at_name(const struct lexer *lexer)
{
    return lexer->token.kind == TOKEN_WORD || lexer->token.kind == TOKEN_NAME;
}
