#include "format/keyed/types.h"

#include "sql/lexer.h"

enum jdbc_type types_jdbc(const struct type *type)
{
    static const enum jdbc_type codes[] = {
        [TYPE_DECIMAL] = JDBC_DECIMAL, [TYPE_FLOAT] = JDBC_FLOAT,
        [TYPE_DOUBLE] = JDBC_DOUBLE,   [TYPE_BIT] = JDBC_BIT,
        [TYPE_DATE] = JDBC_DATE,       [TYPE_DATETIME] = JDBC_TIMESTAMP,
        [TYPE_TIME] = JDBC_TIME,       [TYPE_TIMESTAMP] = JDBC_TIMESTAMP,
    };
    static const enum jdbc_type integers[] = {[1] = JDBC_TINYINT,
                                              [2] = JDBC_SMALLINT,
                                              [3] = JDBC_INTEGER,
                                              [4] = JDBC_INTEGER,
                                              [8] = JDBC_BIGINT};
    if (type->kind == TYPE_INT || type->kind == TYPE_UINT)
        return integers[type->size];
    if (type_is_binary(type))
        return JDBC_BLOB;
    if (type->kind == TYPE_TEXT && type->form == FORM_FIXED)
        return JDBC_CHAR;
    return type->kind < COUNT_OF(codes) && codes[type->kind] ? codes[type->kind] : JDBC_VARCHAR;
}

void types_put_word(struct buf *out, const struct type *type)
{
    size_t start = out->len;
    if (type->kind == TYPE_GEOMETRY && type->shape)
        buf_str(out, type->shape);
    else
        type_describe(type, out);
    out->len = start + strcspn(buf_text(out) + start, " (");
}

void types_put_label(struct buf *out, const struct label *label)
{
    buf_char(out, '\'');
    for (size_t i = 0; i < label->len; i++) {
        buf_str(out, label->text[i] == '\'' ? "'" : "");
        buf_char(out, label->text[i]);
    }
    buf_char(out, '\'');
}

void types_put_declared(struct buf *out, const struct type *type)
{
    bool is_string = type->kind == TYPE_TEXT || type->kind == TYPE_BINARY;
    types_put_word(out, type);
    if (type->kind >= TYPE_DECIMAL && type->kind <= TYPE_DOUBLE && type->length)
        buf_printf(out, "(%u,%u)", type->length, type->scale);
    else if (type->kind == TYPE_BIT || type->kind == TYPE_VECTOR ||
             (is_string && type->form != FORM_LARGE))
        buf_printf(out, "(%u)", type->length);
    else if (type->kind >= TYPE_DATETIME && type->kind <= TYPE_TIME && type->scale)
        buf_printf(out, "(%u)", type->scale);
    else if (type->says_boolean)
        buf_str(out, "(1)");
    for (size_t i = 0; i < type->label_count; i++) {
        buf_char(out, i ? ',' : '(');
        types_put_label(out, &type->labels[i]);
    }
    buf_str(out, type->label_count ? ")" : "");
    buf_str(out, type->kind == TYPE_UINT || type->nonnegative ? " unsigned" : "");
    buf_str(out, type->zerofill ? " zerofill" : "");
}

const char *types_charset_of(const char *collation, struct arena *arena)
{
    return collation ? arena_copy(arena, collation, strcspn(collation, "_")) : NULL;
}

const char *types_canal_statement(const struct statement *statement)
{
    static const char *const words[STATEMENT_UNKNOWN + 1] = {
        [STATEMENT_CREATE_TABLE] = "CREATE", [STATEMENT_ALTER_TABLE] = "ALTER",
        [STATEMENT_RENAME_TABLE] = "RENAME", [STATEMENT_DROP_TABLE] = "ERASE",
        [STATEMENT_TRUNCATE] = "TRUNCATE",
    };
    static const char *const verbs[] = {"INSERT", "UPDATE", "DELETE"};
    struct lexer lexer = lexer_over(statement->sql, statement->sql_len, (struct lexer_rules){0});
    if (statement->kind == STATEMENT_INDEX)
        return lexer_at(&lexer, "DROP") ? "DINDEX" : "CINDEX";
    for (size_t i = 0; statement->kind == STATEMENT_DML && i < COUNT_OF(verbs); i++) {
        if (lexer_at(&lexer, verbs[i]))
            return verbs[i];
    }
    return words[statement->kind] ? words[statement->kind] : "QUERY";
}
