/*
 * Before a two-way job writes in bulk: locks the rows that it is about to change, and proves that
 * they are as the source's before-images say.
 */
#pragma once

#include "engine/apply/binding.h"
#include "engine/apply/writer.h"

/* For one binding. Zeroed, it is empty. It borrows the cells until it is cleared. */
struct expected {
    struct map keys; /* Of the rows that some change has touched. */
    const struct cell **rows;
    size_t row_count;
    struct buf packed;
};

/* Fails for a change in which no conflict could be seen. */
bool expected_add(struct expected *expected, const struct binding *binding,
                  const struct change *change, struct error *err);
/* In an open transaction. A row that differs is ERROR_DRIFT. */
bool expected_check(struct expected *expected, const struct binding *binding, struct writer *writer,
                    struct error *err);
void expected_clear(struct expected *expected);
void expected_free(struct expected *expected);

/* Appends bytes that are the same for equal rows, and none for NULL. */
void expected_pack(struct buf *out, const struct table *table, const struct cell *row);
