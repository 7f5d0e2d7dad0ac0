#include "sql/lexer.h"

#include <string.h>

/* The byte at `at + ahead`, or NUL past the end. */
static char peek(const struct lexer *lexer, const char *at, size_t ahead)
{
    return (char)(ahead < (size_t)(lexer->end - at) ? at[ahead] : '\0');
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_bit(char c)
{
    return c == '0' || c == '1';
}

static char upper(char c)
{
    return (char)(c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c);
}

static bool is_hex_digit(char c)
{
    return is_digit(c) || (upper(c) >= 'A' && upper(c) <= 'F');
}

static bool is_word_byte(char c)
{
    return (upper(c) >= 'A' && upper(c) <= 'Z') || is_digit(c) || c == '_' || c == '$' ||
           (uint8_t)c >= 0x80;
}

static bool is_blank(char c)
{
    return (uint8_t)c <= ' ';
}

static const char *skip_while(const struct lexer *lexer, const char *at, bool (*test)(char))
{
    while (at < lexer->end && test(*at))
        at++;
    return at;
}

/* Comments */

/* Gives the end of a comment whose opening is before `at`, or NULL if it has none. */
static const char *skip_comment(const struct lexer *lexer, const char *at, bool may_nest)
{
    for (bool nested = false; at + 1 < lexer->end; at++) {
        if (may_nest && !nested && at[0] == '/' && at[1] == '*') {
            nested = true;
            at++;
        } else if (at[0] == '*' && at[1] == '/') {
            if (!nested)
                return at + 2;
            nested = false;
            at++;
        }
    }
    return NULL;
}

/* `at` follows the "!". Enters the comment if the server ran it, and else skips it. */
static const char *open_versioned_comment(struct lexer *lexer, const char *at, bool for_mariadb)
{
    const struct lexer_rules *rules = &lexer->rules;
    size_t digits = (size_t)(skip_while(lexer, at, is_digit) - at);
    if (digits < 5)
        digits = 0;
    else if (digits > 5 &&
             (rules->mariadb || (rules->version >= 80034 && is_blank(peek(lexer, at, 6)))))
        digits = 6;
    else
        digits = 5;

    unsigned version = 0;
    for (size_t i = 0; i < digits; i++)
        version = version * 10 + (unsigned)(at[i] - '0');
    /* MariaDB forked before 5.7, and takes none of MySQL's later syntax. */
    bool foreign = rules->mariadb && !for_mariadb && version >= 50700 && version <= 99999;
    if (version > rules->version || foreign)
        return skip_comment(lexer, at, true);
    lexer->in_versioned_comment = true;
    return at + digits;
}

static const char *open_comment(struct lexer *lexer, const char *at)
{
    if (peek(lexer, at, 2) == '!' && !lexer->rules.oracle)
        return open_versioned_comment(lexer, at + 3, false);
    if (lexer->rules.mariadb && peek(lexer, at, 2) == 'M' && peek(lexer, at, 3) == '!')
        return open_versioned_comment(lexer, at + 4, true);
    return skip_comment(lexer, at + 2, false);
}

/* Stops at a token, at the end, or at a comment that is never closed. */
static const char *skip_gap(struct lexer *lexer, const char *at)
{
    while ((at = skip_while(lexer, at, is_blank)) < lexer->end) {
        char second = peek(lexer, at, 1);
        bool dashes = *at == '-' && second == '-';
        if (lexer->rules.oracle ? dashes : *at == '#' || (dashes && is_blank(peek(lexer, at, 2)))) {
            const char *newline = memchr(at, '\n', (size_t)(lexer->end - at));
            at = newline ? newline : lexer->end;
        } else if (*at == '*' && second == '/' && lexer->in_versioned_comment) {
            lexer->in_versioned_comment = false;
            at += 2;
        } else if (*at == '/' && second == '*') {
            const char *after = open_comment(lexer, at);
            if (!after)
                break;
            at = after;
        } else {
            break;
        }
    }
    return at;
}

/* Tokens. Each `scan` gives the end of the token at `at`, or NULL if there is no such token. */

static char closing_quote(char opening)
{
    return (char)(opening == '[' ? ']' : opening);
}

static const char *scan_quoted(const struct lexer *lexer, const char *at, bool escapes)
{
    char quote = closing_quote(*at++);
    while (at < lexer->end) {
        if (*at == quote && peek(lexer, at, 1) != quote)
            return at + 1;
        bool pair = *at == quote || (escapes && *at == '\\' && at + 1 < lexer->end);
        at += pair ? 2 : 1;
    }
    return NULL;
}

/* x'4d' or 0x4d, where `letter` is the x. */
static const char *scan_radix(const struct lexer *lexer, const char *at, char letter,
                              bool (*is_valid)(char))
{
    if (upper(*at) == upper(letter) && peek(lexer, at, 1) == '\'') {
        const char *end = skip_while(lexer, at + 2, is_valid);
        return peek(lexer, end, 0) == '\'' ? end + 1 : NULL;
    }
    if (*at != '0' || peek(lexer, at, 1) != letter)
        return NULL;
    const char *end = skip_while(lexer, at + 2, is_valid);
    return end > at + 2 && !is_word_byte(peek(lexer, end, 0)) ? end : NULL;
}

static const char *scan_number(const struct lexer *lexer, const char *at)
{
    if (!is_digit(*at) && !(*at == '.' && is_digit(peek(lexer, at, 1))))
        return NULL;
    at = skip_while(lexer, at, is_digit);
    bool has_point = peek(lexer, at, 0) == '.';
    if (has_point)
        at = skip_while(lexer, at + 1, is_digit);
    if (upper(peek(lexer, at, 0)) == 'E') {
        size_t sign = peek(lexer, at, 1) == '+' || peek(lexer, at, 1) == '-';
        if (is_digit(peek(lexer, at, 1 + sign)))
            return skip_while(lexer, at + 1 + sign, is_digit);
    }
    /* A name may begin with digits. */
    return has_point || !is_word_byte(peek(lexer, at, 0)) ? at : NULL;
}

/* Whether `at` is the dot of a qualified name or follows it, so that "db.1e3" holds no number. */
static bool continues_name(const struct lexer *lexer, const char *at)
{
    if (at != lexer->consumed)
        return false;
    if (*at == '.')
        return lexer_at_name(lexer);
    return lexer->token.kind == TOKEN_SYMBOL && lexer->token.text[0] == '.';
}

static bool is_oracle_word_byte(char c)
{
    return is_word_byte(c) || c == '#';
}

/* q'[...]', where `at` is the q. */
static const char *scan_delimited(const struct lexer *lexer, const char *at)
{
    static const char pairs[] = "[]{}()<>";
    char closing[] = {peek(lexer, at, 2), '\''};
    for (size_t i = 0; pairs[i]; i += 2)
        closing[0] = (char)(peek(lexer, at, 2) == pairs[i] ? pairs[i + 1] : closing[0]);
    const char *end = closing[0] ? memmem(at + 3, (size_t)(lexer->end - at - 3), closing, 2) : NULL;
    return end ? end + 2 : NULL;
}

static enum token_kind scan(const struct lexer *lexer, const char *at, const char **end)
{
    const struct lexer_rules *rules = &lexer->rules;
    if (*at == '`' || (*at == '"' && rules->ansi_quotes) || (*at == '[' && rules->bracket_quotes))
        return (*end = scan_quoted(lexer, at, false)) ? TOKEN_NAME : TOKEN_BROKEN;
    if (*at == '\'' || *at == '"')
        return (*end = scan_quoted(lexer, at, !rules->no_backslash_escapes)) ? TOKEN_STRING
                                                                             : TOKEN_BROKEN;
    if (*at == '/' && peek(lexer, at, 1) == '*')
        return TOKEN_BROKEN;
    if (rules->oracle && upper(*at) == 'Q' && peek(lexer, at, 1) == '\'')
        return (*end = scan_delimited(lexer, at)) ? TOKEN_STRING : TOKEN_BROKEN;
    if (!continues_name(lexer, at)) {
        if ((*end = scan_radix(lexer, at, 'x', is_hex_digit)))
            return TOKEN_HEX;
        if ((*end = scan_radix(lexer, at, 'b', is_bit)))
            return TOKEN_BITS;
        if ((*end = scan_number(lexer, at)))
            return TOKEN_NUMBER;
    }
    *end = is_word_byte(*at)
               ? skip_while(lexer, at, rules->oracle ? is_oracle_word_byte : is_word_byte)
               : at + 1;
    return is_word_byte(*at) ? TOKEN_WORD : TOKEN_SYMBOL;
}

void lexer_next(struct lexer *lexer)
{
    if (lexer->token.kind == TOKEN_END)
        return;
    lexer->consumed = lexer->token.text + lexer->token.len;
    const char *at = skip_gap(lexer, lexer->consumed);
    const char *end = NULL;
    enum token_kind kind = at < lexer->end ? scan(lexer, at, &end) : TOKEN_END;
    lexer->token = (struct token){kind, at, (size_t)((end ? end : lexer->end) - at)};
}

struct lexer_rules lexer_rules_for(uint64_t sql_mode, bool mariadb, unsigned version)
{
    return (struct lexer_rules){.ansi_quotes = sql_mode & SQL_MODE_ANSI_QUOTES,
                                .bracket_quotes = mariadb && (sql_mode & SQL_MODE_MSSQL),
                                .no_backslash_escapes = sql_mode & SQL_MODE_NO_BACKSLASH_ESCAPES,
                                .mariadb = mariadb,
                                .version = version};
}

struct lexer lexer_over(const char *text, size_t len, struct lexer_rules rules)
{
    struct lexer lexer = {.token = {TOKEN_BROKEN, text, 0}, .end = text + len, .rules = rules};
    lexer_next(&lexer);
    return lexer;
}

/* Phrases */

static bool ends_keyword(char c)
{
    return c == ' ' || c == '|' || c == '\0';
}

/* Whether the token is the first keyword of `phrase`. */
static bool starts_phrase(const struct token *token, const char *phrase)
{
    if (token->kind != TOKEN_WORD && token->kind != TOKEN_SYMBOL)
        return false;
    for (size_t i = 0; i < token->len; i++) {
        if (ends_keyword(phrase[i]) || phrase[i] != upper(token->text[i]))
            return false;
    }
    return ends_keyword(phrase[token->len]);
}

static bool accept_phrase(struct lexer *lexer, const char *phrase)
{
    struct lexer ahead = *lexer;
    while (starts_phrase(&ahead.token, phrase)) {
        phrase += ahead.token.len;
        lexer_next(&ahead);
        if (*phrase++ != ' ') {
            *lexer = ahead;
            return true;
        }
    }
    return false;
}

bool lexer_accept(struct lexer *lexer, const char *phrases)
{
    for (const char *phrase = phrases;; phrase++) {
        if (starts_phrase(&lexer->token, phrase) && accept_phrase(lexer, phrase))
            return true;
        phrase = strchr(phrase, '|');
        if (!phrase)
            return false;
    }
}

bool lexer_at(const struct lexer *lexer, const char *phrases)
{
    struct lexer ahead = *lexer;
    return lexer_accept(&ahead, phrases);
}

/* Values. Each `decode` writes no more bytes than the token has, and gives their number. */

static char unescape(char c)
{
    static const char letters[] = "0bnrtZ", meanings[] = "\0\b\n\r\t\032";
    const char *found = memchr(letters, c, sizeof letters - 1);
    return (char)(found ? meanings[found - letters] : c);
}

static size_t decode_quoted(const struct token *token, bool escapes, char *out)
{
    char quote = closing_quote(token->text[0]);
    size_t len = 0;
    for (size_t i = 1; i + 1 < token->len; i++) {
        char c = token->text[i];
        if (c == quote) {
            i++;
        } else if (c == '\\' && escapes) {
            c = unescape(token->text[++i]);
            if (c == '%' || c == '_') /* These keep their backslash, for LIKE. */
                out[len++] = '\\';
        }
        out[len++] = c;
    }
    return len;
}

static size_t decode_radix(const struct token *token, unsigned digit_bits, char *out)
{
    size_t count = token->len - (token->text[0] == '0' ? 2 : 3);
    size_t len = 0;
    unsigned byte = 0;
    for (size_t i = 0; i < count; i++) {
        char digit = upper(token->text[2 + i]);
        byte = byte << digit_bits | (unsigned)(is_digit(digit) ? digit - '0' : digit - 'A' + 10);
        if ((count - 1 - i) * digit_bits % 8 == 0) {
            out[len++] = (char)byte;
            byte = 0;
        }
    }
    return len;
}

char *lexer_value(const struct lexer *lexer, struct arena *arena, size_t *len)
{
    const struct token *token = &lexer->token;
    char *value = arena_copy(arena, token->text, token->len);
    size_t size = token->len;
    if (token->kind == TOKEN_NAME)
        size = decode_quoted(token, false, value);
    else if (token->kind == TOKEN_STRING && upper(*token->text) == 'Q')
        memcpy(value, token->text + 3, size -= 5);
    else if (token->kind == TOKEN_STRING)
        size = decode_quoted(token, !lexer->rules.no_backslash_escapes, value);
    else if (token->kind == TOKEN_HEX || token->kind == TOKEN_BITS)
        size = decode_radix(token, token->kind == TOKEN_HEX ? 4 : 1, value);
    value[size] = '\0';
    if (len)
        *len = size;
    return value;
}
