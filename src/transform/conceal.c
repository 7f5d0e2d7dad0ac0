#include "transform/conceal.h"

#include "sql/lexer.h"
#include "transform/cell_text.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>

enum {
    DIGEST_BYTES = CONCEAL_HASH_LEN / 2
};

/* With a key and a digest that every OpenSSL has, only a lack of memory makes these fail. */
static void hash(struct concealer *concealer, const char *text, size_t len,
                 uint8_t digest[DIGEST_BYTES])
{
    const struct rules *rules = concealer->rules;
    bool ok;
    if (concealer->mac) {
        ok = EVP_MAC_init(concealer->mac, NULL, 0, NULL);
    } else {
        const OSSL_PARAM settings[] = {
            OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, "SHA256", 0), OSSL_PARAM_END};
        EVP_MAC *kind = EVP_MAC_fetch(NULL, "HMAC", NULL);
        concealer->mac = kind ? EVP_MAC_CTX_new(kind) : NULL;
        EVP_MAC_free(kind);
        ok = concealer->mac &&
             EVP_MAC_init(concealer->mac, (const uint8_t *)rules->key, rules->key_len, settings);
    }
    if (!ok || !EVP_MAC_update(concealer->mac, (const uint8_t *)text, len) ||
        !EVP_MAC_final(concealer->mac, digest, &len, DIGEST_BYTES))
        abort();
}

static struct cell hashed(struct concealer *concealer, const char *text, size_t len,
                          struct arena *arena)
{
    uint8_t digest[DIGEST_BYTES];
    hash(concealer, text, len, digest);
    char *digits = arena_alloc(arena, CONCEAL_HASH_LEN);
    for (size_t i = 0; i < CONCEAL_HASH_LEN; i++)
        digits[i] = "0123456789abcdef"[digest[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return (struct cell){.bytes = digits, .len = CONCEAL_HASH_LEN};
}

/* A value that would be shown whole is not shown at all. */
static struct cell starred(const struct rule *rule, const char *text, size_t len,
                           struct arena *arena)
{
    bool from_end = rule->filling == FILLING_LAST;
    size_t shown = 0, stars = strlen(CONCEAL_STARS);
    for (unsigned count = 0; shown < len && count < rule->shown;) {
        shown++;
        count += shown == len || (text[from_end ? len - shown : shown] & 0xc0) != 0x80;
    }
    const char *start = from_end ? text + len - shown : text;
    if (shown == len || !charset_is_valid_utf8(start, shown))
        shown = 0;
    char *bytes = memset(arena_alloc(arena, stars + shown), *CONCEAL_STARS, stars + shown);
    memcpy(from_end ? bytes + stars : bytes, start, shown);
    return (struct cell){.bytes = bytes, .len = (uint32_t)(stars + shown)};
}

bool conceal_cell(struct concealer *concealer, const struct rule *rule, const struct type *type,
                  struct cell *cell, struct arena *arena)
{
    if (cell->state == CELL_NULL || cell->state == CELL_ABSENT)
        return true;
    if (rule->filling == FILLING_CONSTANT) {
        *cell = rule->constant;
        return true;
    }
    if (cell->state != CELL_VALUE)
        return false;
    size_t len;
    const char *text = cell_text(type, cell, &concealer->text, &len);
    *cell = rule->filling == FILLING_HASH ? hashed(concealer, text, len, arena)
                                          : starred(rule, text, len, arena);
    return true;
}

void concealer_free(struct concealer *concealer)
{
    EVP_MAC_CTX_free(concealer->mac);
    buf_free(&concealer->text);
}

uint64_t conceal_key_check(const struct rules *rules)
{
    static const char text[] = "dbweir key check";
    struct concealer concealer = {rules};
    uint8_t digest[DIGEST_BYTES];
    hash(&concealer, text, strlen(text), digest);
    concealer_free(&concealer);
    struct cursor cur = cursor_over(digest, sizeof digest);
    return cursor_le(&cur, sizeof(uint64_t));
}

void conceal_literals(struct statement *statement)
{
    const struct statement_context *context = &statement->context;
    char *text = arena_alloc(&statement->arena, statement->sql_len + 1);
    memset(text, ' ', statement->sql_len);
    text[statement->sql_len] = '\0';
    for (struct lexer lexer =
             lexer_over(statement->sql, statement->sql_len,
                        lexer_rules_for(context->sql_mode, context->mariadb, context->version));
         lexer.token.kind != TOKEN_END; lexer_next(&lexer)) {
        char *place = text + (lexer.token.text - statement->sql);
        if (lexer_at_name(&lexer) || lexer.token.kind == TOKEN_SYMBOL)
            memcpy(place, lexer.token.text, lexer.token.len);
        else
            memset(place, '?', lexer.token.len);
    }
    statement->sql = text;
    statement->tree = NULL;
    statement->problem = NULL; /* It quotes the text. */
}
