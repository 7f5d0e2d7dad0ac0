#include "mysql/server/defer.h"

#include "mysql/dialect/quote.h"

/* The server insists on an index that begins with a counter or with a foreign key. */
static bool can_wait(const struct table *table, const struct index *index)
{
    if (index == table->identity || index->hashed ||
        (index->kind != INDEX_UNIQUE && index->kind != INDEX_PLAIN))
        return false;
    for (size_t i = 0; i < index->part_count; i++) {
        if (index->parts[i].column < 0)
            return false;
    }
    for (size_t i = 0; i < table->foreign_key_count; i++) {
        if (table->foreign_keys[i].columns[0] == index->parts->column)
            return false;
    }
    return !table->columns[index->parts->column].auto_increment;
}

/* The server's own line has options, such as comments, that the table's model lacks. */
static void move_index(const char *definition, const struct index *index, struct buf *drop,
                       struct buf *add)
{
    struct buf start = {0};
    buf_str(&start, index->kind == INDEX_UNIQUE ? "\n  UNIQUE KEY " : "\n  KEY ");
    quote_name(&start, (struct name){.name = index->name});
    buf_str(&start, " (");
    const char *line = strstr(definition, buf_text(&start));
    buf_free(&start);
    size_t len = line ? strcspn(line + 1, "\n") : 0;
    if (!line || strchr(index->name, '\n'))
        return;
    buf_str(drop, drop->len ? ", DROP KEY " : " DROP KEY ");
    quote_name(drop, (struct name){.name = index->name});
    buf_printf(add, "%s ADD%.*s", add->len ? "," : "", (int)(len - 1 - (line[len] == ',')),
               line + 2);
}

static void put_alter(struct buf *out, const struct table *table, struct buf *clauses)
{
    if (clauses->len) {
        buf_str(out, "ALTER TABLE ");
        quote_name(out, (struct name){table->db, table->name});
        buf_add(out, clauses->data, clauses->len);
    }
    buf_free(clauses);
}

bool defer_indexes(void *self, const struct table *table, struct buf *drop, struct buf *add,
                   struct error *err)
{
    struct conn *conn = self;
    if (conn->platform.flavour == FLAVOUR_OCEANBASE) /* It would take longer over the DDL. */
        return true;
    struct result shown = {0};
    struct buf drops = {0}, adds = {0};
    bool ok = conn_select(conn, &shown, err, "SHOW CREATE TABLE %t", table->db, table->name);
    const char *definition = result_text(&shown, 0, 1);
    bool has_odd_names = false; /* A line break in one would cut its index's line short. */
    for (size_t i = 0; i < table->column_count; i++)
        has_odd_names |= strchr(table->columns[i].name, '\n') != NULL;
    for (size_t i = 0; ok && !has_odd_names && i < table->index_count; i++) {
        if (can_wait(table, &table->indexes[i]))
            move_index(definition, &table->indexes[i], &drops, &adds);
    }
    put_alter(drop, table, &drops);
    /* By default it sorts in 1 MiB. Far more than this is slower again, outside a core's cache. */
    if (adds.len && !conn->mariadb && conn->version >= 80027)
        buf_str(add, "SET innodb_ddl_buffer_size=16777216;");
    put_alter(add, table, &adds);
    result_free(&shown);
    return ok;
}
