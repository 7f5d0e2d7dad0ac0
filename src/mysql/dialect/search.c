#include "mysql/dialect/search.h"

#include "mysql/dialect/quote.h"

#define CHILD OWN_PREFIX "_child"
#define PARENT OWN_PREFIX "_parent"

static void put_name(struct buf *out, const char *before, const char *name, const char *after)
{
    buf_str(out, before);
    quote_name(out, (struct name){.name = name});
    buf_str(out, after);
}

static void put_orphans(struct buf *out, const struct row_search *search)
{
    const struct foreign_key *key = search->orphans_of;
    const struct column *columns = search->table->columns;
    buf_str(out, " " CHILD " WHERE ");
    for (size_t i = 0; i < key->column_count; i++)
        put_name(out, "", columns[key->columns[i]].name, " IS NOT NULL AND ");
    buf_str(out, "NOT EXISTS (SELECT 1 FROM ");
    quote_name(out, (struct name){key->parent_db, key->parent_table});
    for (size_t i = 0; i < key->column_count; i++) {
        const struct column *column = &columns[key->columns[i]];
        put_name(out, i ? " AND " PARENT "." : " " PARENT " WHERE " PARENT ".",
                 key->parent_columns[i], "");
        put_name(out, "=" CHILD ".", column->name, "");
        if (search->exactly && column->type.kind == TYPE_TEXT) {
            put_name(out, " AND CAST(" PARENT ".", key->parent_columns[i], " AS BINARY)");
            put_name(out, "=CAST(" CHILD ".", column->name, " AS BINARY)");
        }
    }
    buf_char(out, ')');
}

static void put_part(struct buf *out, const struct row_search *search, size_t at)
{
    const struct index_part *part = &search->key->parts[at];
    const struct type *type = &search->as->columns[part->column].type;
    bool is_text = type->kind == TYPE_TEXT && type->charset;
    buf_str(out, part->prefix ? "LEFT(" : "");
    put_name(out, is_text ? "CONVERT(" : "", search->table->columns[part->column].name, "");
    if (is_text) {
        put_name(out, " USING ", type->charset->name, ")");
        put_name(out, " COLLATE ", type->collation, "");
    }
    if (part->prefix)
        buf_printf(out, ",%u)", part->prefix);
}

static void put_collisions(struct buf *out, const struct row_search *search)
{
    size_t count = search->key->part_count;
    for (size_t i = 0; i < count; i++) {
        buf_str(out, i ? "," : " JOIN (SELECT ");
        put_part(out, search, i);
        buf_printf(out, " " OWN_PREFIX "_%zu", i);
    }
    buf_str(out, " FROM ");
    quote_name(out, (struct name){search->table->db, search->table->name});
    for (size_t i = 0; i < count; i++)
        buf_printf(out, "%s%zu", i ? "," : " GROUP BY ", i + 1);
    for (size_t i = 0; i < count; i++) {
        buf_str(out, i ? " AND " : " HAVING COUNT(*)>1) " OWN_PREFIX "_shared ON ");
        put_part(out, search, i);
        buf_printf(out, "=" OWN_PREFIX "_%zu", i);
    }
}

void search_put(struct buf *out, const struct row_search *search)
{
    (search->orphans_of ? put_orphans : put_collisions)(out, search);
}
