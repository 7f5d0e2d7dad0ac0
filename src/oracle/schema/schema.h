/* Oracle's side of `schema`: reading a dictionary or DDL files, and writing for Oracle's dialect.
 */
#pragma once

#include "driver/schema.h"

extern const struct schema_ops oracle_schemas;

bool oracle_read_schema(void *conn, const struct endpoint *source,
                        const struct selection *selection, bool with_tables,
                        struct definitions *out, struct error *err);
/* Whether the start of a file looks like Oracle's DDL rather than MySQL's. */
bool oracle_recognises_ddl(const void *bytes, size_t len);
