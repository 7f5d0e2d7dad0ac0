/* MySQL's names for types and statements, as the formats for Kafka pass them on. */
#pragma once

#include "model/batch.h"

/* java.sql.Types. */
enum jdbc_type {
    JDBC_BIT = -7,
    JDBC_TINYINT = -6,
    JDBC_BIGINT = -5,
    JDBC_VARBINARY = -3,
    JDBC_BINARY = -2,
    JDBC_CHAR = 1,
    JDBC_DECIMAL = 3,
    JDBC_INTEGER = 4,
    JDBC_SMALLINT = 5,
    JDBC_FLOAT = 6,
    JDBC_REAL = 7,
    JDBC_DOUBLE = 8,
    JDBC_VARCHAR = 12,
    JDBC_BOOLEAN = 16,
    JDBC_DATE = 91,
    JDBC_TIME = 92,
    JDBC_TIMESTAMP = 93,
    JDBC_OTHER = 1111,
    JDBC_BLOB = 2004,
    JDBC_CLOB = 2005,
    JDBC_ZONED_TIMESTAMP = 2014,
};

/* The code that most formats agree on. */
enum jdbc_type types_jdbc(const struct type *type);
/* Appends the first word: "varchar", "int", "point". */
void types_put_word(struct buf *out, const struct type *type);
/* Appends a label as SQL has it, in quotes. */
void types_put_label(struct buf *out, const struct label *label);
/* Appends the type as SHOW COLUMNS gives it. */
void types_put_declared(struct buf *out, const struct type *type);
/* The character set of a collation, which may be NULL. */
const char *types_charset_of(const char *collation, struct arena *arena);

/* Canal's word for a statement, which OMS uses too: CREATE, ALTER, ERASE, CINDEX... */
const char *types_canal_statement(const struct statement *statement);

/* INSERT, which a copied row is too; UPDATE or DELETE. */
static inline const char *types_operation(const struct change *change)
{
    return change->kind == CHANGE_UPDATE ? "UPDATE" : change->after ? "INSERT" : "DELETE";
}
