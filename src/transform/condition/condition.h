/*
 * A row condition in MySQL's words, bound to one version of a table. It gives the answer that the
 * server's WHERE would, or fails: it never guesses. One thread at a time may use it.
 */
#pragma once

#include "base/error.h"
#include "model/table.h"
#include "sql/query.h"

struct condition;

/* Fails for what no table could make right, such as a function that is not known. */
bool condition_check(const struct node *node, struct error *err);
/*
 * Borrows both. Sets `reads` for each column that it uses. With `rounds`, 1/3 equals 0.3333, as on
 * MariaDB. NULL on failure.
 */
struct condition *condition_new(const struct node *node, const struct table *table, bool rounds,
                                bool *reads, struct error *err);
void condition_free(struct condition *condition); /* Accepts NULL. */

/* A failure names no value of the row. */
bool condition_test(struct condition *condition, const struct cell *row, bool *holds,
                    struct error *err);
