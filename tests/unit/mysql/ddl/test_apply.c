/* What no comparison with a server shows: ids, changes, drift, expressions and the unknown. */
#include "contexts.h"
#include "unit.h"

static const char *const schema[] = {
    "CREATE DATABASE d CHARSET latin1",
    "CREATE TABLE p (id INT PRIMARY KEY, n INT DEFAULT 3, twice INT AS (n * 2), CHECK (n > 0))",
    "CREATE TABLE c (p INT, FOREIGN KEY (p) REFERENCES p (id))",
    "CREATE TABLE x.h (a INT) PARTITION BY RANGE (a) (PARTITION a VALUES LESS THAN (1))",
};

/* A change reads as "before>after#id", or as "=name" if only rows changed. */
static const struct example {
    const struct statement_context *context;
    const char *sql, *outcome;
} examples[] = {
    {MYSQL, "CREATE TABLE t LIKE p", ">d.t#4"},
    {MYSQL, "CREATE TABLE t LIKE unknown", ""},
    {MYSQL, "CREATE TABLE t SELECT * FROM p", ""},
    {MYSQL, "CREATE TABLE IF NOT EXISTS p (other INT)", ""},
    {MARIADB, "CREATE OR REPLACE TABLE c (a ENUM('a', x'62') DEFAULT 'a', b TEXT UNIQUE)",
     "d.c>#2 >d.c#4"},
    {MARIADB, "CREATE OR REPLACE TABLE c LIKE unknown", "d.c>#2"},
    {MARIADB,
     "CREATE TABLE t (s DATE, e DATE, j JSON, PERIOD FOR w (s, e), UNIQUE (j(9), w WITHOUT "
     "OVERLAPS))",
     ">d.t#4"},
    {MYSQL, "ALTER TABLE unknown ADD a INT", ""},
    {MYSQL, "ALTER TABLE p ADD a DECIMAL(9,2) FIRST, ADD KEY (a, (n + 1)), CONVERT TO CHARSET gbk",
     "d.p>d.p#1"},
    {MYSQL, "ALTER TABLE p CHANGE id k BIGINT", "d.p>d.p#1 d.c>d.c#2"},
    {MYSQL, "ALTER TABLE p RENAME x.q", "d.p>x.q#1 d.c>d.c#2"},
    {MYSQL, "ALTER TABLE c DROP INDEX unheard_of", "d.c>d.c#2"},
    {MYSQL, "RENAME TABLE p TO t, c TO p, t TO c", "d.p>d.t#1 d.c>d.p#2 d.t>d.c#1"},
    {MYSQL, "RENAME TABLE p TO q", "d.p>d.q#1 d.c>d.c#2"},
    {MYSQL, "RENAME TABLE c TO old, unknown TO c", "d.c>d.old#2"},
    {MYSQL, "TRUNCATE c", "=d.c"},
    {MYSQL, "ALTER TABLE x.h EXCHANGE PARTITION a WITH TABLE c", "=x.h =d.c"},
    {MARIADB, "ALTER TABLE x.h CONVERT PARTITION a TO TABLE t", "x.h>x.h#3 >d.t#4"},
    {MYSQL, "ALTER TABLE x.h REORGANIZE PARTITION a INTO (PARTITION b VALUES LESS THAN MAXVALUE)",
     "x.h>x.h#3"},
    {MYSQL, "DROP TABLE IF EXISTS unknown, c", "d.c>#2"},
    {MARIADB, "DROP SEQUENCE IF EXISTS c", ""},
    {MYSQL, "DROP DATABASE d", "d.p>#1 d.c>#2"},
    {MYSQL, "CREATE TABLE p (a INT)", "there is a table d.p already"},
    {MYSQL, "RENAME TABLE p TO q, c TO x.h", "there is a table x.h already"},
    {MYSQL, "ALTER TABLE p ADD N INT", "table d.p: there is a column N already"},
    {MYSQL, "ALTER TABLE p ADD a INT AFTER b", "table d.p: there is no column b"},
    {MYSQL, "ALTER TABLE p DROP b, RENAME q", "table d.p: there is no column b"},
    {MYSQL, "ALTER TABLE p MODIFY b INT", "table d.p: there is no column b"},
    {MYSQL, "CREATE INDEX i ON p (b)", "table d.p: there is no column b"},
};

static void run(struct catalog *catalog, const struct statement_context *context, const char *sql)
{
    struct error err;
    struct statement *statement = statement_new(sql, strlen(sql), context);
    if (!ddl_parse(statement, &err) || !ddl_apply(statement, catalog, &err))
        fail_msg("%s: %s", sql, err.message);
    statement_free(statement);
}

static struct catalog sample_catalog(void)
{
    struct catalog catalog = {0};
    for (size_t i = 0; i < COUNT_OF(schema); i++)
        run(&catalog, MYSQL, schema[i]);
    return catalog;
}

static void show_change(const struct table_change *change, struct buf *out)
{
    const struct table *before = change->before, *after = change->after;
    buf_str(out, out->len ? " " : "");
    buf_str(out, before == after ? "=" : "");
    if (before)
        buf_printf(out, "%s.%s", before->db, before->name);
    if (before == after)
        return;
    buf_char(out, '>');
    if (after)
        buf_printf(out, "%s.%s", after->db, after->name);
    buf_char(out, '#');
    buf_u64(out, after ? after->id : before->id);
}

static void assert_same_tables(const struct catalog *a, const struct catalog *b)
{
    const struct table *table;
    for (size_t at = 0; (table = catalog_next(a, &at));)
        assert_ptr_equal(table, catalog_find(b, table->db, table->name));
    for (size_t at = 0; (table = catalog_next(b, &at));)
        assert_ptr_equal(table, catalog_find(a, table->db, table->name));
}

/* The changes, or the error, which must leave the catalogue as it was. */
static char *outcome(const struct catalog *start, const struct example *example, size_t len,
                     struct error *err)
{
    struct catalog catalog = {0};
    catalog_merge(&catalog, start);
    struct buf out = {0};
    struct statement *statement = statement_new(example->sql, len, example->context);
    if (!ddl_parse(statement, err) || !ddl_apply(statement, &catalog, err)) {
        buf_str(&out, err->message);
        assert_same_tables(start, &catalog);
    }
    for (size_t i = 0; i < statement->change_count; i++)
        show_change(&statement->changes[i], &out);
    statement_free(statement);
    catalog_free(&catalog);
    return buf_take(&out);
}

static void a_statement_lists_its_changes_or_fails_whole(void **state)
{
    (void)state;
    struct catalog catalog = sample_catalog();
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        struct error err = {0};
        char *text = outcome(&catalog, &examples[i], strlen(examples[i].sql), &err);
        assert_string_equal(text, examples[i].outcome);
        assert_true(err.kind == ERROR_NONE || err.kind == ERROR_DRIFT);
        free(text);
    }
    catalog_free(&catalog);
}

static void so_it_does_when_cut_short(void **state)
{
    (void)state;
    struct catalog catalog = sample_catalog();
    struct error err;
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        for (size_t len = 0; len < strlen(examples[i].sql); len++)
            free(outcome(&catalog, &examples[i], len, &err));
    }
    catalog_free(&catalog);
}

static void a_collation_comes_from_the_log_or_stays_unknown(void **state)
{
    (void)state;
    struct catalog catalog = {0};
    run(&catalog, MYSQL_WITH(.db_collation = "gbk_bin"), "CREATE TABLE t (a TEXT)");
    run(&catalog, MYSQL_WITH(.db_collation = "gbk_bin"), "CREATE TABLE x.t (a TEXT)");
    assert_string_equal(catalog_find(&catalog, "d", "t")->columns[0].type.collation, "gbk_bin");
    const struct type *unknown = &catalog_find(&catalog, "x", "t")->columns[0].type;
    assert_int_equal(unknown->kind, TYPE_TEXT);
    assert_null(unknown->charset);
    assert_null(unknown->collation);
    catalog_free(&catalog);
}

static void expressions_read_the_same_under_any_mode(void **state)
{
    (void)state;
    struct catalog catalog = {0};
    run(&catalog, MYSQL_WITH(.sql_mode = SQL_MODE_ANSI_QUOTES | SQL_MODE_NO_BACKSLASH_ESCAPES),
        "CREATE TABLE t (a TEXT DEFAULT _latin1'c:\\' NOT NULL, b INT DEFAULT -1.5e3,"
        " c INT AS ( \"a\" /* x */ <=> /*!50000 'it''s' */ ), d BLOB DEFAULT ('\xff'))");
    const struct column *columns = catalog_find(&catalog, "d", "t")->columns;
    assert_string_equal(columns[0].default_value, "_latin1'c:\\\\'");
    assert_string_equal(columns[1].default_value, "-1.5e3");
    assert_string_equal(columns[2].generation, "`a` <=> 'it''s'");
    assert_string_equal(columns[3].default_value, "(x'FF')");
    catalog_free(&catalog);
}

static void expressions_follow_a_renamed_column(void **state)
{
    (void)state;
    struct catalog catalog = sample_catalog();
    run(&catalog, MARIADB, "ALTER TABLE p RENAME COLUMN N TO `m m`");
    const struct table *table = catalog_find(&catalog, "d", "p");
    assert_string_equal(table->columns[2].generation, "`m m` * 2");
    assert_string_equal(table->checks[0].expression, "`m m` > 0");
    catalog_free(&catalog);
}

static void a_binary_label_keeps_the_bytes_that_the_client_sent(void **state)
{
    (void)state;
    struct catalog catalog = {0};
    run(&catalog, MYSQL_WITH(.literal_charset = "latin1"),
        "CREATE TABLE t (a ENUM('é ') CHARSET binary, b ENUM('é ', x'e8') CHARSET latin1)");
    const struct column *columns = catalog_find(&catalog, "d", "t")->columns;
    assert_string_equal(columns[0].type.labels[0].text, "\xe9 ");
    assert_string_equal(columns[1].type.labels[0].text, "é");
    assert_string_equal(columns[1].type.labels[1].text, "è");
    catalog_free(&catalog);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_statement_lists_its_changes_or_fails_whole),
        cmocka_unit_test(so_it_does_when_cut_short),
        cmocka_unit_test(a_collation_comes_from_the_log_or_stays_unknown),
        cmocka_unit_test(expressions_read_the_same_under_any_mode),
        cmocka_unit_test(expressions_follow_a_renamed_column),
        cmocka_unit_test(a_binary_label_keeps_the_bytes_that_the_client_sent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
