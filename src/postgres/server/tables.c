#include "postgres/server/tables.h"

#include "postgres/ddl/types.h"
#include "postgres/server/link.h"

/* $1 is the schema, and $2 the table or '' for all. Each row starts with its table's name. */
#define OF_TABLES(join)                                                                            \
    " FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace " join                         \
    " WHERE n.nspname = $1 AND ($2 = '' OR c.relname = $2::name) AND c.relkind IN ('r', 'p') AND " \
    "NOT c.relispartition"

/* A domain goes by the type at the bottom of it, whose limits a cast would meet by cutting. */
static const char columns_sql[] =
    "SELECT c.relname, a.attname, CASE WHEN t.typtype = 'd' THEN "
    "(WITH RECURSIVE b(type, mod, depth) AS (SELECT t.typbasetype, t.typtypmod, 0 UNION ALL "
    "SELECT d.typbasetype, d.typtypmod, depth + 1 FROM b JOIN pg_type d ON d.oid = b.type AND "
    "d.typtype = 'd') SELECT format_type(type, mod) FROM b ORDER BY depth DESC LIMIT 1) "
    "ELSE format_type(t.oid, a.atttypmod) END, format_type(t.oid, -1), NOT a.attnotnull, "
    "a.attgenerated <> '', "
    "a.atthasdef OR a.attidentity <> '', "
    "(SELECT collname FROM pg_collation WHERE oid = a.attcollation AND NOT "
    "collisdeterministic)" OF_TABLES(
        "JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped "
        "JOIN pg_type t ON t.oid = a.atttypid") " ORDER BY c.oid, a.attnum";

/* A row for each part. One of a partial index counts as an expression, since it finds no row. */
static const char keys_sql[] = "SELECT c.relname, k.place = 0, i.indisprimary, a.attname" OF_TABLES(
    "JOIN pg_index i ON i.indrelid = c.oid AND i.indisunique "
    "CROSS JOIN generate_series(0, i.indnkeyatts - 1) k(place) "
    "LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = i.indkey[k.place] AND i.indpred "
    "IS NULL AND i.indisvalid") " ORDER BY i.indexrelid, k.place";

static const char foreign_keys_sql[] =
    "SELECT c.relname, f.conname, pn.nspname, p.relname" OF_TABLES(
        "JOIN pg_constraint f ON f.conrelid = c.oid AND f.contype = 'f' "
        "AND f.conparentid = 0 JOIN pg_class p ON p.oid = f.confrelid JOIN pg_namespace pn ON "
        "pn.oid = p.relnamespace");

static bool is_true(const struct field *field)
{
    return *field->bytes == 't';
}

static void add_column(struct table *table, const struct field *row)
{
    struct target_column described = {.type = row[2].bytes};
    types_read(&described);
    *ARENA_PUSH(&table->arena, table->columns, table->column_count) = (struct column){
        .name = arena_strdup(&table->arena, row[1].bytes),
        .type = convert_held_type(&described, arena_strdup(&table->arena, row[3].bytes)),
        .nullable = is_true(&row[4]),
        .generated = is_true(&row[5]) ? GENERATED_STORED : GENERATED_NO,
        .default_value = is_true(&row[6]) ? "DEFAULT" : NULL,
    };
    table->columns[table->column_count - 1].type.collation =
        arena_strdup(&table->arena, row[7].bytes);
}

static void add_key_part(struct table *table, const struct field *row)
{
    if (is_true(&row[1]))
        *ARENA_PUSH(&table->arena, table->indexes, table->index_count) =
            (struct index){"", is_true(&row[2]) ? INDEX_PRIMARY : INDEX_UNIQUE};
    struct index *index = &table->indexes[table->index_count - 1];
    int column = row[3].bytes ? table_find_column(table, row[3].bytes) : -1;
    if (column < 0)
        index->kind = INDEX_UNIQUE;
    *ARENA_PUSH(&table->arena, index->parts, index->part_count) =
        (struct index_part){column, .expression = column < 0 ? "" : NULL};
}

/* Only that it is there matters: no job writes to a table while it has one. */
static void add_foreign_key(struct table *table, const struct field *row)
{
    struct arena *arena = &table->arena;
    *ARENA_PUSH(arena, table->foreign_keys, table->foreign_key_count) =
        (struct foreign_key){arena_strdup(arena, row[1].bytes), arena_strdup(arena, row[2].bytes),
                             arena_strdup(arena, row[3].bytes)};
}

static bool read_tables(struct link *link, const char *schema, const char *only,
                        struct catalog *catalog, struct error *err)
{
    static const struct {
        const char *sql;
        void (*add)(struct table *table, const struct field *row);
    } parts[] = {
        {columns_sql, add_column}, {keys_sql, add_key_part}, {foreign_keys_sql, add_foreign_key}};
    struct map tables = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(parts) && (!i || tables.count); i++) {
        struct result rows = {0};
        ok = link_select(link, &rows, err, parts[i].sql, (const char *[]){schema, only, NULL});
        for (size_t at = 0; ok && at < rows.row_count; at++) {
            const struct field *row = result_row(&rows, at);
            void **slot = map_slot(&tables, row->bytes, row->len);
            if (!*slot && !i)
                *slot = table_new(schema, row->bytes);
            if (*slot)
                parts[i].add(*slot, row);
        }
        arena_free(&rows.arena);
    }
    for (size_t i = 0; i < tables.count; i++) {
        if (tables.entries[i].value)
            catalog_adopt(catalog, tables.entries[i].value);
    }
    map_free(&tables);
    return ok;
}

bool tables_inventory(void *link, const struct selection *selection, struct inventory *out,
                      struct error *err)
{
    struct result schemas = {0};
    bool ok = link_select(link, &schemas, err,
                          "SELECT nspname FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> "
                          "'information_schema'",
                          NULL);
    for (size_t i = 0; ok && i < schemas.row_count; i++) {
        const char *schema = schemas.fields[i].bytes;
        catalog_set_database(&out->catalog, schema, "");
        ok = !selection_has_database(selection, schema) ||
             read_tables(link, schema, "", &out->catalog, err);
    }
    arena_free(&schemas.arena);
    return ok;
}

bool tables_read_one(void *link, struct name name, struct catalog *catalog,
                     struct statement **definition, struct error *err)
{
    (void)definition;
    catalog_remove(catalog, name.db, name.name);
    return read_tables(link, name.db, name.name, catalog, err);
}

bool tables_read_counter(void *link, struct name name, uint64_t *next, struct error *err)
{
    static const char find[] = "SELECT s.oid::regclass" OF_TABLES(
        "JOIN pg_depend d ON d.refobjid = c.oid AND d.deptype IN ('a', 'i') AND d.classid = "
        "'pg_class'::regclass "
        "JOIN pg_class s ON s.oid = d.objid AND s.relkind = 'S'");
    struct result sequences = {0}, state = {0};
    bool ok = link_select(link, &sequences, err, find, (const char *[]){name.db, name.name, NULL});
    /* The server has quoted the name. */
    ok = ok && (sequences.row_count != 1 ||
                link_select(link, &state, err,
                            arena_printf(&sequences.arena,
                                         "SELECT last_value::numeric + is_called::int FROM %s",
                                         sequences.fields->bytes),
                            NULL));
    *next = ok && state.row_count ? strtoull(state.fields->bytes, NULL, 10) : 0;
    arena_free(&sequences.arena);
    arena_free(&state.arena);
    return ok;
}
