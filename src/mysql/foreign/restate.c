#include "mysql/foreign/restate.h"

#include "mysql/ddl/ddl.h"
#include "mysql/foreign/parts.h"
#include "mysql/server/conn.h"

enum {
    WRITTEN_FOR_VERSION = 80036,
    MOST_TABLE_COMMENT = 2048,
};

static const char *comment_of(const struct table *table)
{
    return table->comment && strlen(table->comment) <= MOST_TABLE_COMMENT ? table->comment : "";
}

static void put_create(struct buf *out, const struct table *table, struct table_parts parts,
                       struct arena *arena)
{
    buf_printf(out, "CREATE TABLE %s (", parts_quote((struct name){table->db, table->name}, arena));
    for (size_t i = 0; i < parts.count; i++)
        buf_printf(out, "%s\n  %s", i ? "," : "", parts.items[i].text);
    buf_printf(out, "\n) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=%s", table->collation);
    if (*comment_of(table))
        buf_printf(out, " COMMENT=%s", parts_string(comment_of(table), arena));
}

/* A column is the same one whatever has become of it; anything else only if it has not changed. */
static const struct table_part *find(struct table_parts parts, const struct table_part *wanted)
{
    for (const struct table_part *part = parts.items; part < parts.items + parts.count; part++) {
        if (part->kind == wanted->kind &&
            (part->kind == PART_COLUMN ? part->column_id == wanted->column_id
                                       : strcmp(part->gist, wanted->gist) == 0))
            return part;
    }
    return NULL;
}

/* Each clause starts with a comma. */
static void put_clauses(struct buf *out, struct table_parts before, struct table_parts after)
{
    for (size_t i = before.count; i--;) {
        if (!find(after, &before.items[i]))
            buf_printf(out, ", DROP %s", before.items[i].drop);
    }
    for (const struct table_part *part = after.items; part < after.items + after.count; part++) {
        const struct table_part *old = find(before, part);
        if (!old)
            buf_printf(out, ", ADD %s%s", part->kind == PART_COLUMN ? "COLUMN " : "", part->text);
        else if (strcmp(old->gist, part->gist) != 0)
            buf_printf(out, ", CHANGE COLUMN %s %s", old->quoted, part->text);
    }
}

/* Takes the text. A failure leaves the statement without `changes`, and the target will say why. */
static struct statement *run(struct buf *text, const struct statement *foreign,
                             struct catalog *catalog)
{
    struct statement_context context = {.db = foreign->context.db,
                                        .version = WRITTEN_FOR_VERSION,
                                        .sql_mode = foreign->context.sql_mode,
                                        .explicit_timestamps = true};
    struct statement *statement = statement_new(text->data, text->len, &context);
    struct error ignored;
    if (ddl_parse(statement, &ignored))
        ddl_apply(statement, catalog, &ignored);
    buf_free(text);
    return statement;
}

struct statement *foreign_restate(struct adaptation *adaptation, const struct statement *statement)
{
    if (!statement->change_count || !statement->changes->after)
        return NULL;
    const struct table *before = statement->changes->before, *after = statement->changes->after;
    struct arena *arena = &adaptation->arena;
    struct catalog catalog = {0};
    struct buf text = {0}, clauses = {0};
    const char *quoted = parts_quote((struct name){after->db, after->name}, arena);
    if (statement->kind == STATEMENT_TRUNCATE) {
        buf_printf(&text, "TRUNCATE TABLE %s", quoted);
    } else if (!before) {
        put_create(&text, after, parts_of_table(adaptation, after, true), arena);
    } else {
        struct table_parts old = parts_of_table(adaptation, before, false);
        put_create(&text, before, old, arena);
        statement_free(run(&text, statement, &catalog));
        put_clauses(&clauses, old, parts_of_table(adaptation, after, true));
        if (strcmp(comment_of(before), comment_of(after)) != 0)
            buf_printf(&clauses, ", COMMENT=%s", parts_string(comment_of(after), arena));
        if (clauses.len)
            buf_printf(&text, "ALTER TABLE %s%s", quoted, buf_text(&clauses) + 1);
    }
    struct statement *native = text.len ? run(&text, statement, &catalog) : NULL;
    buf_free(&clauses);
    catalog_free(&catalog);
    return native;
}

static struct name keep_name(void *context, const struct mention *mention)
{
    (void)context;
    return (struct name){mention->db, mention->name};
}

const struct table *foreign_table_to_be(void *conn, const struct table *table,
                                        const struct type_rules *types)
{
    const struct platform *platform = &((struct conn *)conn)->platform;
    struct adaptation adaptation = {platform, &(struct renamer){keep_name, NULL, types}};
    struct statement *foreign = statement_new("", 0, &(struct statement_context){.db = table->db});
    statement_add_change(foreign, NULL, table);
    struct statement *native = foreign_restate(&adaptation, foreign);
    struct table *made =
        native && native->change_count ? table_clone(native->changes->after) : NULL;
    for (size_t i = 0; made && i < made->column_count; i++) {
        struct type *type = &made->columns[i].type;
        if (type->collation)
            type->collation = platform_collation(platform, type->collation, &made->arena);
    }
    statement_free(native);
    statement_free(foreign);
    adaptation_free(&adaptation);
    return made ? table_seal(made) : NULL;
}
