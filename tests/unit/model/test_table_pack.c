#include "unit.h"

#include "model/value.h"
#include "tables.h"

static const char create[] =
    "CREATE TABLE t (id INT UNSIGNED AUTO_INCREMENT, n DECIMAL(9,2) DEFAULT 1, "
    "e ENUM('a','') CHARACTER SET latin1 COMMENT 'c', at DATETIME(3) ON UPDATE NOW(3), "
    "v VARCHAR(9), g INT AS (id + 1) STORED, PRIMARY KEY (id, v(3)), KEY k ((n + 1) DESC), "
    "CONSTRAINT f FOREIGN KEY (n) REFERENCES e.p (m) ON DELETE SET NULL, CHECK (n > 0))";

static void a_table_survives_packing(void **state)
{
    (void)state;
    const struct table *table = table_from(create), *copy = table_seal(table_clone(table));
    assert_int_equal(copy->id, table->id);
    table_unref(table);
    assert_int_equal(copy->column_count, 6);
    assert_true(copy->columns[0].auto_increment && copy->columns[0].type.kind == TYPE_UINT);
    assert_true(copy->columns[1].type.length == 9 && copy->columns[1].type.scale == 2);
    assert_ptr_equal(copy->columns[2].type.charset, charset_find("latin1"));
    assert_string_equal(copy->columns[2].type.labels[1].text, "");
    assert_true(copy->columns[3].on_update && !copy->columns[4].on_update);
    assert_int_equal(copy->columns[5].generated, GENERATED_STORED);
    assert_true(copy->identity->parts[1].column == 4 && copy->identity->parts[1].prefix == 3);
    assert_true(copy->indexes[1].parts->column == -1 && copy->indexes[1].parts->descending);
    assert_string_equal(copy->foreign_keys->parent_columns[0], "m");
    assert_int_equal(copy->foreign_keys->on_delete, FK_SET_NULL);
    assert_int_equal(copy->check_count, 1);
    table_unref(copy);
}

/* Values are read only once the log has confirmed their types; the rest is used unchecked. */
static void use(const struct table *table, struct buf *out)
{
    struct cell *row = mem_alloc(table->column_count + 1, sizeof *row);
    for (size_t i = 0; i < table->column_count; i++) {
        row[i].state = CELL_NULL;
        type_describe(&table->columns[i].type, out);
    }
    value_describe_key(out, table, row);
    free(row);
}

static void damage_gives_no_table_or_a_usable_one(void **state)
{
    (void)state;
    const struct table *table = table_from(create);
    struct buf packed = {0}, out = {0};
    table_pack(table, &packed);
    table_unref(table);
    for (size_t at = 0; at < packed.len; at++) {
        struct cursor cur = cursor_over(packed.data, at);
        assert_null(table_unpack(&cur));
        char sound = packed.data[at];
        for (unsigned byte = 0; byte <= UINT8_MAX; byte += byte < 32 ? 1 : 31) {
            packed.data[at] = (char)byte;
            cur = cursor_over(packed.data, packed.len);
            struct table *damaged = table_unpack(&cur);
            out.len = 0;
            if (damaged)
                use(table_seal(damaged), &out);
            table_unref(damaged);
        }
        packed.data[at] = sound;
    }
    buf_free(&packed);
    buf_free(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_survives_packing),
        cmocka_unit_test(damage_gives_no_table_or_a_usable_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
