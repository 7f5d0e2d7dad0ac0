/* Masks and keyed hashes. */
#pragma once

#include "model/statement.h"
#include "transform/rules.h"

#define CONCEAL_STARS "****"

enum {
    CONCEAL_HASH_LEN = 64 /* HMAC-SHA256, in hexadecimal. */
};

/* For one thread. Zero all but `rules`. */
struct concealer {
    const struct rules *rules;
    struct evp_mac_ctx_st *mac;
    struct buf text;
};

/* Replaces a value of that type. False if the rule needs a value that the log has only in part. */
bool conceal_cell(struct concealer *concealer, const struct rule *rule, const struct type *type,
                  struct cell *cell, struct arena *arena);
void concealer_free(struct concealer *concealer);

/* Tells keys apart, and says no more of one than any hashed value does. */
uint64_t conceal_key_check(const struct rules *rules);

/* Blots out the literals and comments of a statement. Every name keeps its place. */
void conceal_literals(struct statement *statement);
