#include "postgres/ddl/convert.h"

#include "postgres/ddl/alter.h"
#include "postgres/ddl/layout.h"
#include "postgres/ddl/spelling.h"

#include <inttypes.h>

static bool convert_table(const struct convert_target *target, const struct table *table,
                          struct conversion *out, struct error *err)
{
    struct layout layout;
    if (!layout_build(&layout, target, table, out, err))
        return false;
    layout_add_steps(&layout, out);
    layout_foreign_keys(target, table, out);
    out->name = layout.name;
    out->columns = layout.columns;
    return true;
}

static bool put_counter(struct buf *out, const struct table *table, uint64_t at_least)
{
    size_t at = 0;
    while (at < table->column_count && !table->columns[at].auto_increment)
        at++;
    if (at == table->column_count)
        return false;
    struct arena arena = {0};
    const char *quoted = spelling_quote_table((struct name){table->db, table->name}, &arena);
    const char *column = spelling_column(table->columns[at].name, &arena);
    /* A sequence that has reached the end of its type must be marked as used up. */
    buf_printf(out,
               "SELECT setval(seqrelid, least(next, seqmax)::bigint, next > seqmax) "
               "FROM (SELECT greatest(max(%s)::numeric + 1, %" PRIu64 ", 1) AS next FROM %s) AS t, "
               "pg_catalog.pg_sequence WHERE seqrelid = pg_get_serial_sequence(%s, %s)::regclass",
               spelling_quote(column, &arena), at_least, quoted, spelling_string(quoted, &arena),
               spelling_string(column, &arena));
    arena_free(&arena);
    return true;
}

const struct convert_ops convert_to_postgres = {
    .name = spelling_table,
    .column_name = spelling_column,
    .table = convert_table,
    .statement = alter_statement,
    .put_counter = put_counter,
};
