/*
 * The keys that a change claims in the conflict matrix. Where it cannot be known which values a
 * change touches, it claims its whole table, of which every other change has a share. Free of I/O.
 */
#pragma once

#include "driver/driver.h"
#include "engine/apply/binding.h"
#include "engine/parallel/matrix.h"

/* For the changes to one version of a table. */
struct claims;

/* `source` has passed the stage. `children` are as in binding_rules. Borrows the binding. */
struct claims *claims_new(const struct table *source, const struct binding *binding,
                          const struct table *const *children, size_t child_count,
                          const struct dialect_ops *dialect);
void claims_free(struct claims *claims); /* Accepts NULL. */

/* Adds to the matrix's last unit. `change` has not been fitted. */
void claims_add(struct claims *claims, const struct change *change, struct matrix *matrix);
