#include "engine/group/encoder.h"
#include "format/dbweir/wire.h"
#include "tables.h"

static const struct txn txn = {"id", "pos", "after"};

/* The hashes of the messages for two inserts, which differ in every column. */
static bool spreads(const char *create, const char *other)
{
    struct catalog catalog = {0};
    struct arena arena = {0};
    struct messages messages = {0};
    const struct table *table = table_from(create), *partner = table_from(other);
    catalog_put(&catalog, table);
    catalog_put(&catalog, partner);
    struct encoder *encoder = encoder_open_dbweir(&(struct encoder_options){0});
    encoder->follow(encoder, &catalog, true);
    uint32_t hashes[2];
    for (size_t i = 0; i < 2; i++) {
        struct cell *row = (struct cell *)row_from(i ? "11" : "22", 2, &arena);
        if (table->columns->type.kind == TYPE_TEXT)
            row[0] = (struct cell){.bytes = i ? "a" : "A", .len = 1};
        assert_true(encoder_emit(encoder,
                                 &(struct change){CHANGE_INSERT, 0, .txn = &txn, table, NULL, row},
                                 &messages, &(struct error){0}));
        hashes[i] = messages.items[messages.count - 1].hash;
    }
    encoder->close(encoder);
    messages_free(&messages);
    arena_free(&arena);
    catalog_free(&catalog);
    table_unref(table);
    table_unref(partner);
    return hashes[0] != hashes[1];
}

static void only_rows_that_cannot_meet_are_spread(void **state)
{
    (void)state;
    static const char alone[] = "CREATE TABLE u (a INT)";
    static const struct {
        const char *table, *other;
        bool spreads;
    } cases[] = {
        {"CREATE TABLE t (a INT PRIMARY KEY, b INT, KEY (b))", alone, true},
        {"CREATE TABLE t (a INT NOT NULL UNIQUE, b INT)", alone, true},
        {"CREATE TABLE t (a CHAR(1) COLLATE utf8mb4_bin PRIMARY KEY, b INT)", alone, true},
        {"CREATE TABLE t (a CHAR(1) COLLATE utf8mb4_general_ci PRIMARY KEY, b INT)", alone, false},
        {"CREATE TABLE t (a INT, b INT)", alone, false},
        {"CREATE TABLE t (a INT PRIMARY KEY, b INT UNIQUE)", alone, false},
        {"CREATE TABLE t (a INT PRIMARY KEY, b INT)",
         "CREATE TABLE u (a INT, FOREIGN KEY (a) REFERENCES t (a))", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (spreads(cases[i].table, cases[i].other) != cases[i].spreads)
            fail_msg("%s; %s", cases[i].table, cases[i].other);
    }
}

static bool read_copy(struct wire_reader *reader, const char *bytes, size_t len, size_t flipped)
{
    char *copy = memcpy(mem_alloc(len + !len, 1), bytes, len);
    struct batch *batch = batch_new();
    if (flipped < len)
        copy[flipped] = (char)~copy[flipped];
    bool ok = wire_read(reader, copy, len, batch, &(struct error){0});
    assert_true(ok || !batch->change_count);
    batch_unref(batch);
    free(copy);
    return ok;
}

static void damaged_messages_are_read_safely(void **state)
{
    (void)state;
    const struct table *table = table_from("CREATE TABLE t (a INT PRIMARY KEY, b INT)");
    struct statement *statement = statement_from("TRUNCATE t");
    statement_add_change(statement, table, table);
    struct catalog catalog = {0};
    struct arena arena = {0};
    struct messages messages = {0};
    catalog_put(&catalog, table);
    const struct change changes[] = {
        {CHANGE_STATEMENT, .txn = &txn, .statement = statement},
        {CHANGE_UPDATE, .txn = &txn, table, row_from("12", 2, &arena), row_from("1~", 2, &arena)},
    };
    struct encoder *encoder = encoder_open_dbweir(&(struct encoder_options){0});
    encoder->follow(encoder, &catalog, true);
    for (size_t i = 0; i < COUNT_OF(changes); i++)
        assert_true(encoder_emit(encoder, &changes[i], &messages, &(struct error){0}));
    assert_int_equal(messages.count, 3);

    struct wire_reader reader = {0};
    const struct message *row = &messages.items[2];
    assert_false(read_copy(&reader, messages_at(&messages, row->value), row->value.len, SIZE_MAX));
    assert_true(reader.lacks_definition);
    for (size_t i = 0; i < messages.count; i++) {
        const char *bytes = messages_at(&messages, messages.items[i].value);
        size_t len = messages.items[i].value.len;
        for (size_t at = 0; at < len; at++) {
            assert_false(read_copy(&reader, bytes, at, SIZE_MAX));
            read_copy(&reader, bytes, len, at);
        }
        assert_true(read_copy(&reader, bytes, len, SIZE_MAX));
    }
    wire_reader_free(&reader);
    encoder->close(encoder);
    messages_free(&messages);
    arena_free(&arena);
    catalog_free(&catalog);
    statement_free(statement);
    table_unref(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_rows_that_cannot_meet_are_spread),
        cmocka_unit_test(damaged_messages_are_read_safely),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
