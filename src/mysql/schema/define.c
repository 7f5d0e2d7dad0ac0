#include "mysql/schema/define.h"

#include "mysql/ddl/ddl.h"
#include "mysql/dialect/quote.h"
#include "sql/lexer.h"
#include "sql/statement_text.h"

/* Under none of these does the text here mean what it says. */
#define QUOTING_MODES                                                                              \
    ((uint64_t)(SQL_MODE_REAL_AS_FLOAT | SQL_MODE_ANSI_QUOTES | SQL_MODE_ORACLE | SQL_MODE_MSSQL | \
                SQL_MODE_MAXDB | SQL_MODE_NO_BACKSLASH_ESCAPES))

/* Writes one part of a table. With `by_id`, it only tells whether two are the same. */
typedef void (*part_writer)(struct buf *out, const struct table *table, size_t at, bool by_id);

static void put_name(struct buf *out, const char *before, const char *name)
{
    buf_str(out, before);
    quote_name(out, (struct name){.name = name});
}

static void put_column_name(struct buf *out, const struct table *table, int column, bool by_id)
{
    if (by_id)
        buf_u64(out, table_column_id(table, (size_t)column));
    else
        put_name(out, "", table->columns[column].name);
}

static void put_optional(struct buf *out, const char *before, const char *text)
{
    if (text)
        buf_printf(out, "%s%s", before, text);
}

static void put_comment(struct buf *out, const char *comment)
{
    buf_str(out, " COMMENT ");
    quote_bytes(out, comment, strlen(comment));
}

static void put_labels(struct buf *out, const struct type *type)
{
    buf_str(out, type->kind == TYPE_ENUM ? "enum" : "set");
    for (const struct label *label = type->labels; label < type->labels + type->label_count;
         label++) {
        buf_char(out, label == type->labels ? '(' : ',');
        (type->charset ? quote_bytes : quote_hex)(out, label->text, label->len);
    }
    buf_str(out, type->charset ? ")" : ") CHARACTER SET binary");
}

static void put_type(struct buf *out, const struct type *type)
{
    struct type bare = *type;
    bare.charset = NULL;
    if (type->label_count)
        put_labels(out, type);
    else if (type->shape)
        buf_str(out, type->shape);
    else if (type->says_boolean && type->kind == TYPE_INT)
        buf_str(out, "tinyint(1)");
    else
        type_describe(&bare, out);
    if ((type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE) && type->length)
        buf_printf(out, "(%u,%u)", type->length, type->scale);
    buf_str(out, type->nonnegative && type->kind != TYPE_UINT ? " unsigned" : "");
    buf_str(out, type->zerofill ? " zerofill" : "");
    if (type->charset) /* Every version knows the older name. */
        put_optional(out, " CHARACTER SET ",
                     strcmp(type->charset->name, "utf8mb3") == 0 ? "utf8" : type->charset->name);
    put_optional(out, " COLLATE ", type->collation);
}

static void put_column(struct buf *out, const struct table *table, size_t at)
{
    const struct column *column = &table->columns[at];
    put_name(out, "", column->name);
    buf_char(out, ' ');
    put_type(out, &column->type);
    if (column->generation)
        buf_printf(out, " GENERATED ALWAYS AS (%s) %s", column->generation,
                   column->generated == GENERATED_STORED ? "STORED" : "VIRTUAL");
    buf_str(out, !column->nullable ? " NOT NULL" : column->generation ? "" : " NULL");
    put_optional(out, " DEFAULT ", column->default_value);
    put_optional(out, " ON UPDATE ", column->on_update);
    buf_str(out, column->auto_increment ? " AUTO_INCREMENT" : "");
    buf_str(out, column->invisible ? " INVISIBLE" : "");
    if (column->comment)
        put_comment(out, column->comment);
    for (size_t i = 0; i < table->check_count; i++) {
        if (table->checks[i].of_column &&
            table_find_column(table, table->checks[i].name) == (int)at)
            buf_printf(out, " CHECK (%s)", table->checks[i].expression);
    }
}

static void put_index(struct buf *out, const struct table *table, size_t at, bool by_id)
{
    static const char *const kinds[] = {"PRIMARY ", "UNIQUE ", "", "FULLTEXT ", "SPATIAL "};
    const struct index *index = &table->indexes[at];
    buf_printf(out, "%sKEY", kinds[index->kind]);
    if (index->kind != INDEX_PRIMARY)
        put_name(out, " ", index->name);
    for (const struct index_part *part = index->parts; part < index->parts + index->part_count;
         part++) {
        buf_str(out, part == index->parts ? " (" : ", ");
        if (part->column < 0)
            buf_printf(out, "(%s)", part->expression);
        else
            put_column_name(out, table, part->column, by_id);
        if (part->prefix && index->kind != INDEX_SPATIAL)
            buf_printf(out, "(%u)", part->prefix);
        buf_str(out, part->descending ? " DESC" : "");
    }
    buf_str(out, index->hashed ? ") USING HASH" : ")");
}

static void put_foreign_key(struct buf *out, const struct table *table, size_t at, bool by_id)
{
    static const char *const actions[] = {NULL, "CASCADE", "SET NULL", "SET DEFAULT"};
    const struct foreign_key *key = &table->foreign_keys[at];
    put_name(out, "CONSTRAINT ", key->name);
    for (size_t i = 0; i < key->column_count; i++) {
        buf_str(out, i ? ", " : " FOREIGN KEY (");
        put_column_name(out, table, key->columns[i], by_id);
    }
    buf_str(out, ") REFERENCES ");
    quote_name(out, (struct name){key->parent_db, key->parent_table});
    for (size_t i = 0; i < key->column_count; i++)
        put_name(out, i ? ", " : " (", key->parent_columns[i]);
    buf_char(out, ')');
    put_optional(out, " ON DELETE ", actions[key->on_delete]);
    put_optional(out, " ON UPDATE ", actions[key->on_update]);
}

/* One that belongs to a column is written with it. */
static void put_check(struct buf *out, const struct table *table, size_t at, bool by_id)
{
    (void)by_id;
    const struct check_constraint *check = &table->checks[at];
    if (check->of_column)
        return;
    put_name(out, "CONSTRAINT ", check->name);
    buf_printf(out, " CHECK (%s)%s", check->expression, check->not_enforced ? " NOT ENFORCED" : "");
}

enum part_kind {
    PART_INDEX,
    PART_CHECK,
    PART_FOREIGN_KEY,
    PART_KINDS,
};

static const part_writer part_writers[] = {put_index, put_check, put_foreign_key};

static size_t count_parts(const struct table *table, enum part_kind kind)
{
    const size_t counts[] = {table->index_count, table->check_count, table->foreign_key_count};
    return counts[kind];
}

static bool same_bytes(const struct buf *a, const struct buf *b)
{
    return a->len == b->len && (!a->len || memcmp(a->data, b->data, a->len) == 0);
}

/* `other` may be NULL. */
static bool lacks_part(const struct table *other, const struct table *table, enum part_kind kind,
                       size_t at)
{
    struct buf wanted = {0}, own = {0};
    part_writers[kind](&wanted, table, at, true);
    bool lacks = wanted.len;
    for (size_t i = 0; lacks && other && i < count_parts(other, kind); i++) {
        own.len = 0;
        part_writers[kind](&own, other, i, true);
        lacks = !same_bytes(&wanted, &own);
    }
    buf_free(&wanted);
    buf_free(&own);
    return lacks;
}

/* The text of a statement, whose clauses have commas between them. */
struct clauses {
    struct buf text;
    size_t count;
};

static struct buf *add_clause(struct clauses *clauses, const char *start)
{
    buf_printf(&clauses->text, "%s\n  %s", clauses->count++ ? "," : "", start);
    return &clauses->text;
}

static void add_parts(struct clauses *clauses, const struct table *before,
                      const struct table *after)
{
    for (enum part_kind kind = 0; kind < PART_KINDS; kind++) {
        for (size_t i = 0; i < count_parts(after, kind); i++) {
            if (lacks_part(before, after, kind, i))
                part_writers[kind](add_clause(clauses, before ? "ADD " : ""), after, i, false);
        }
    }
}

static void drop_parts(struct clauses *clauses, const struct table *before,
                       const struct table *after, bool mariadb)
{
    for (size_t i = 0; i < before->foreign_key_count; i++) {
        if (lacks_part(after, before, PART_FOREIGN_KEY, i))
            put_name(add_clause(clauses, ""), "DROP FOREIGN KEY ", before->foreign_keys[i].name);
    }
    for (size_t i = 0; i < before->check_count; i++) {
        if (lacks_part(after, before, PART_CHECK, i))
            put_name(add_clause(clauses, ""), mariadb ? "DROP CONSTRAINT " : "DROP CHECK ",
                     before->checks[i].name);
    }
    for (size_t i = 0; i < before->index_count; i++) {
        if (!lacks_part(after, before, PART_INDEX, i))
            continue;
        if (before->indexes[i].kind == INDEX_PRIMARY)
            add_clause(clauses, "DROP PRIMARY KEY");
        else
            put_name(add_clause(clauses, ""), "DROP INDEX ", before->indexes[i].name);
    }
}

static int find_by_id(const struct table *table, const struct table *other, size_t column)
{
    for (size_t i = 0; i < table->column_count; i++) {
        if (table_column_id(table, i) == table_column_id(other, column))
            return (int)i;
    }
    return -1;
}

static void change_columns(struct clauses *clauses, const struct table *before,
                           const struct table *after)
{
    bool *is_settled = mem_alloc(before->column_count + 1, 1);
    for (size_t i = 0; i < before->column_count; i++) {
        is_settled[i] = find_by_id(after, before, i) < 0;
        if (is_settled[i])
            put_name(add_clause(clauses, ""), "DROP COLUMN ", before->columns[i].name);
    }
    struct buf was = {0}, is = {0};
    for (size_t i = 0, next = 0; i < after->column_count; i++) {
        while (is_settled[next])
            next++;
        int old = find_by_id(before, after, i);
        was.len = is.len = 0;
        put_column(&is, after, i);
        if (old >= 0) {
            put_column(&was, before, (size_t)old);
            is_settled[old] = true;
        }
        if (old == (int)next && same_bytes(&was, &is))
            continue;
        struct buf *out = add_clause(clauses, old < 0 ? "ADD COLUMN" : "CHANGE COLUMN");
        if (old >= 0)
            put_name(out, " ", before->columns[old].name);
        buf_char(out, ' ');
        buf_add(out, is.data, is.len);
        if (old != (int)next && i)
            put_name(out, " AFTER ", after->columns[i - 1].name);
        else if (old != (int)next)
            buf_str(out, " FIRST");
    }
    buf_free(&was);
    buf_free(&is);
    free(is_settled);
}

static bool differ(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "") != 0;
}

static void put_alter(struct clauses *clauses, const struct table *before,
                      const struct table *after, bool mariadb)
{
    buf_str(&clauses->text, "ALTER TABLE ");
    quote_name(&clauses->text, (struct name){before->db, before->name});
    drop_parts(clauses, before, after, mariadb);
    change_columns(clauses, before, after);
    add_parts(clauses, before, after);
    if (after->collation && differ(before->collation, after->collation))
        buf_str(add_clause(clauses, "DEFAULT COLLATE "), after->collation);
    if (differ(before->comment, after->comment))
        put_comment(add_clause(clauses, ""), after->comment ? after->comment : "");
    if (differ(before->db, after->db) || differ(before->name, after->name))
        quote_name(add_clause(clauses, "RENAME TO "), (struct name){after->db, after->name});
}

static void put_create(struct clauses *clauses, const struct table *table, const char *verb)
{
    struct buf *out = &clauses->text;
    buf_str(out, verb);
    quote_name(out, (struct name){table->db, table->name});
    buf_str(out, " (");
    for (size_t i = 0; i < table->column_count; i++)
        put_column(add_clause(clauses, ""), table, i);
    add_parts(clauses, NULL, table);
    buf_str(out, "\n)");
    put_optional(out, " ENGINE=", table->engine);
    put_optional(out, " COLLATE=", table->collation);
    if (table->comment)
        put_comment(out, table->comment);
}

/* Tools sign their statements with comments, and so do our own jobs. */
static void put_comments(struct buf *out, struct lexer lexer, const char *from)
{
    for (;; lexer_next(&lexer), from = lexer.consumed) {
        const char *end = lexer.token.text, *open, *close;
        while (from < end && (open = memmem(from, (size_t)(end - from), "/* ", 3)) &&
               (close = memmem(open + 2, (size_t)(end - open - 2), "*/", 2))) {
            from = close + 2;
            buf_printf(out, " %.*s", (int)(from - open), open);
        }
        if (lexer.token.kind == TOKEN_END)
            return;
    }
}

struct statement *define_restate(const struct statement *statement)
{
    struct statement_context context = statement->context;
    struct lexer lexer = statement_lexer(statement);
    const struct table_change *change = &statement->changes[statement->change_count - 1];
    bool creates = statement->kind == STATEMENT_CREATE_TABLE;
    if (!change->after || !change->after->column_count ||
        (!creates && (!change->before || statement->change_count > 1)))
        return NULL;
    struct clauses clauses = {0};
    if (creates)
        put_create(&clauses, change->after,
                   lexer_at(&lexer, "CREATE OR REPLACE")            ? "CREATE OR REPLACE TABLE "
                   : lexer_at(&lexer, "CREATE TABLE IF NOT EXISTS") ? "CREATE TABLE IF NOT EXISTS "
                                                                    : "CREATE TABLE ");
    else
        put_alter(&clauses, change->before, change->after, context.mariadb);
    put_comments(&clauses.text, lexer, statement->sql);
    context.sql_mode &= ~QUOTING_MODES;
    context.explicit_timestamps = true;
    struct statement *restated = statement_new(clauses.text.data, clauses.text.len, &context);
    buf_free(&clauses.text);
    if (!ddl_parse(restated, &(struct error){0})) {
        statement_free(restated);
        return NULL;
    }
    restated->kind = statement->kind; /* What --on-ddl goes by. */
    restated->fill = statement->fill;
    for (size_t i = 0; i < statement->change_count; i++)
        statement_add_change(restated, statement->changes[i].before, statement->changes[i].after);
    return restated;
}
