/* Reads every byte of a store, to prove it sound. */
#pragma once

#include "model/finding.h"
#include "store/store.h"

struct store_audit {
    uint64_t segments, transactions, rows;
    uint64_t rebuilt_indexes;
    struct findings damage; /* One for each damaged file, with the first bad offset in it. */
};

/*
 * Fills a zeroed audit, whose findings the caller frees. Builds each index again that is missing or
 * damaged. Damage is no failure.
 */
bool store_audit(const char *dir, struct store_audit *out, struct error *err);
