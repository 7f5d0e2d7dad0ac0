/* Random tables and rows come back from each form in which they are written. */
#include "properties/chance.h"

#include "engine/group/encoder.h"
#include "format/dbweir/wire.h"
#include "format/oblogmsg/encode.h"
#include "model/datetime.h"
#include "model/value.h"
#include "mysql/dialect/quote.h"
#include "mysql/schema/define.h"
#include "oceanbase/records/decode.h"
#include "store/codec.h"
#include "tables.h"

#include <math.h>

enum {
    TABLES = 300,
    ROWS = 12,
    MOST_COLUMNS = 10,
};

static const struct txn txn = {"id", "log.1:4", "log.1:90", 1700000000000000};
static struct buf sql; /* That of the table at hand. */
static struct error err;

/* The number keeps it apart from the others of its kind. */
static void add_name(const char *before, unsigned number)
{
    struct buf name = {0};
    add_text(&name, below(6));
    buf_u64(&name, number);
    buf_str(&sql, before);
    quote_name(&sql, (struct name){NULL, buf_text(&name)});
    buf_free(&name);
}

static void add_string(const char *before, const char *start, bool has_commas)
{
    struct buf text = {0};
    buf_str(&text, start);
    add_text(&text, below(6));
    for (char *comma; !has_commas && (comma = memchr(text.data, ',', text.len));)
        *comma = '+';
    buf_str(&sql, before);
    quote_bytes(&sql, text.data, text.len);
    buf_free(&text);
}

static void add_type(void)
{
    static const char *const plain[] = {
        "FLOAT",        "DOUBLE",    "YEAR",      "DATE",
        "TEXT",         "LONGBLOB",  "JSON",      "VARBINARY(300)",
        "VARCHAR(300)", "CHAR(200)", "BINARY(3)", "VARCHAR(300) COLLATE utf8mb3_bin"};
    static const char *const integers[] = {"TINYINT", "SMALLINT", "MEDIUMINT", "INT", "BIGINT"};
    static const char *const times[] = {"TIME", "DATETIME", "TIMESTAMP"};
    unsigned way = below(10), precision = 1 + below(65);
    if (way == 0) {
        buf_printf(&sql, " DECIMAL(%u,%u)", precision, below(size_min(precision, 30) + 1));
    } else if (way == 1) {
        buf_printf(&sql, " BIT(%u)", 1 + below(64));
    } else if (way <= 3) {
        buf_printf(&sql, " %s", PICK(integers));
        buf_str(&sql, below(2) ? " UNSIGNED" : "");
    } else if (way <= 5) {
        buf_printf(&sql, " %s", PICK(times));
        buf_printf(&sql, "(%u)", below(7));
    } else if (way == 6) {
        add_string(below(2) ? " ENUM(" : " SET(", "a", false);
        add_string(",", "b", false);
        add_string(",", "c", false);
        buf_char(&sql, ')');
    } else {
        buf_printf(&sql, " %s", PICK(plain));
    }
}

static const char *any_definition(void)
{
    sql.len = 0;
    add_name("CREATE TABLE ", 0);
    buf_str(&sql, " (id INT NOT NULL, v VARCHAR(300)");
    if (below(2))
        add_string(" DEFAULT ", "", true);
    for (unsigned i = below(MOST_COLUMNS); i; i--) {
        add_name(", ", i);
        add_type();
        buf_str(&sql, below(3) ? "" : " NOT NULL");
        buf_str(&sql, below(9) ? "" : " INVISIBLE");
        if (!below(4))
            add_string(" COMMENT ", "c", true);
    }
    buf_str(&sql, below(4) ? ", PRIMARY KEY (id)" : "");
    for (unsigned i = below(3); i; i--) {
        add_name(below(2) ? ", UNIQUE KEY " : ", KEY ", i);
        buf_printf(&sql, " (v(%u), id", 1 + below(100));
        buf_str(&sql, below(2) ? " DESC)" : ")");
    }
    if (below(2)) {
        add_name(", CONSTRAINT ", 4);
        add_string(" CHECK (v <> ", "", true);
        buf_char(&sql, ')');
    }
    buf_str(&sql, ") COLLATE utf8mb4_general_ci");
    if (below(2))
        add_string(" COMMENT ", "c", true);
    return buf_text(&sql);
}

static void add_string_value(struct buf *out, const struct type *type)
{
    if (type->kind == TYPE_DECIMAL)
        add_decimal(out, type->length, type->scale);
    else if (type->kind == TYPE_JSON)
        buf_printf(out, "{\"k\": [%u, \"\\n\"]}", below(1000));
    else if (type->kind == TYPE_TEXT)
        add_text(out, below(below(2) ? 4 : 200));
    else
        add_bytes(out, type->form == FORM_FIXED ? type->length : below(below(2) ? 4 : 300));
}

static struct cell any_time(const struct type *type)
{
    unsigned micro = below(1000000), unit = (unsigned)pow(10, 6 - type->scale);
    micro -= micro % unit;
    struct datetime at = {below(10000)}; /* Zero and impossible days too. */
    at.month = below(13);
    at.day = below(32);
    if (type->kind == TYPE_DATE)
        return (struct cell){.u = datetime_pack(at)};
    if (type->kind == TYPE_TIMESTAMP)
        return (struct cell){.i = (1 + below(INT32_MAX)) * 1000000LL + micro};
    if (type->kind == TYPE_TIME) {
        int64_t size = below(838 * 3600) * 1000000LL + micro;
        return (struct cell){.i = below(2) ? size : -size};
    }
    unsigned second = below(86400);
    return (struct cell){
        .u = datetime_pack((struct datetime){at.year, at.month, at.day, second / 3600,
                                             second / 60 % 60, second % 60, micro})};
}

static struct cell any_scalar(const struct type *type)
{
    struct cell cell = {.u = any_number()};
    float single;
    switch (type->kind) {
    case TYPE_INT:
        return (struct cell){.i = cell.i >> (64 - 8 * type->size)};
    case TYPE_UINT:
        return (struct cell){.u = cell.u >> (64 - 8 * type->size)};
    case TYPE_BIT:
        return (struct cell){.u = cell.u >> (64 - type->length)};
    case TYPE_DECIMAL:
        return (struct cell){.i = cell.i % (int64_t)pow(10, type->length)};
    case TYPE_FLOAT:
        memcpy(&single, &(uint32_t){(uint32_t)cell.u}, sizeof single);
        return (struct cell){.d = isfinite(single) ? single : 0};
    case TYPE_DOUBLE:
        return (struct cell){.d = isfinite(cell.d) ? cell.d : 0};
    case TYPE_YEAR:
        return (struct cell){.u = below(9) ? 1901 + below(255) : 0};
    case TYPE_ENUM:
        return (struct cell){.u = below(type->label_count + 1)};
    case TYPE_SET:
        return (struct cell){.u = below(1U << type->label_count)};
    default:
        return any_time(type);
    }
}

/* About half of its cells are those of `old`, if there is one. */
static const struct cell *any_row(const struct table *table, const struct cell *old,
                                  struct arena *arena)
{
    struct cell *row = arena_zalloc(arena, table->column_count * sizeof *row);
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        struct buf bytes = {0};
        if (old && below(2)) {
            row[i] = old[i];
        } else if (column->nullable && !below(6)) {
            row[i].state = CELL_NULL;
        } else if (type_holds_bytes(&column->type)) {
            add_string_value(&bytes, &column->type);
            row[i].bytes = arena_copy(arena, bytes.data, bytes.len);
            row[i].len = (uint32_t)bytes.len;
        } else {
            row[i] = any_scalar(&column->type);
        }
        buf_free(&bytes);
    }
    return row;
}

static struct batch *any_batch(void)
{
    struct batch *batch = batch_new();
    const struct table *table = table_from(any_definition());
    batch_hold(batch, table);
    for (size_t i = 0; i < ROWS; i++) {
        struct change *change = batch_add(batch, below(CHANGE_DELETE + 1), &txn);
        change->table = table;
        if (change->kind != CHANGE_INSERT)
            change->before = any_row(table, NULL, &batch->arena);
        if (change->kind != CHANGE_DELETE)
            change->after = any_row(table, change->before, &batch->arena);
    }
    table_unref(table);
    return batch;
}

static void require_table(const struct table *a, const struct table *b, const char *other_sql)
{
    struct buf of_a = {0}, of_b = {0};
    table_pack(a, &of_a);
    table_pack(b, &of_b);
    REQUIRE(of_a.len == of_b.len && !memcmp(of_a.data, of_b.data, of_a.len), "%s\n%s", sql.data,
            other_sql);
    buf_free(&of_a);
    buf_free(&of_b);
}

static void require_row(const struct table *table, const struct cell *a, const struct cell *b)
{
    REQUIRE(!a == !b, "an image is missing: %s", sql.data);
    for (size_t i = 0; a && b && i < table->column_count; i++) {
        const struct type *type = &table->columns[i].type;
        struct buf both = {0};
        value_describe(&both, type, &a[i], KIB);
        buf_str(&both, " became ");
        value_describe(&both, type, &b[i], KIB);
        REQUIRE(value_equal(type, &a[i], &b[i]), "%s in column %zu of %s", buf_text(&both), i,
                sql.data);
        buf_free(&both);
    }
}

static void check_trips(void (*carry)(const struct batch *batch, struct batch *back))
{
    for (int round = 0; round < TABLES; round++) {
        struct batch *batch = any_batch(), *back = batch_new();
        carry(batch, back);
        REQUIRE(back->change_count == ROWS, "%zu rows of %s", back->change_count, sql.data);
        require_table(batch->changes->table, back->changes->table, "");
        for (size_t i = 0; i < ROWS; i++) {
            const struct change *a = &batch->changes[i], *b = &back->changes[i];
            REQUIRE(a->kind == b->kind, "change %zu of %s", i, sql.data);
            require_row(a->table, a->before, b->before);
            require_row(a->table, a->after, b->after);
        }
        batch_unref(batch);
        batch_unref(back);
    }
}

static void through_store(const struct batch *batch, struct batch *back)
{
    struct table_numbers numbers = {0};
    struct table_list tables = {0};
    struct buf changes = {0}, schemas = {0};
    codec_pack(batch, &numbers, &changes);
    schemas_pack(&numbers, batch, &schemas);
    const char *body = arena_copy(&back->arena, changes.data, changes.len);
    REQUIRE(schemas_unpack(&tables, cursor_over(schemas.data, schemas.len), back) &&
                codec_unpack(cursor_over(body, changes.len), &tables, back),
            "%s", sql.data);
    schemas_free_numbers(&numbers);
    schemas_free_list(&tables);
    buf_free(&changes);
    buf_free(&schemas);
}

static struct buf encoded(struct encoder *encoder, const struct batch *batch)
{
    struct buf out = {0};
    for (size_t i = 0; i < batch->change_count; i++)
        REQUIRE(encoder->encode(encoder, &batch->changes[i], &out, &err), "%s", err.message);
    encoder->close(encoder);
    return out;
}

static void through_messages(const struct batch *batch, struct batch *back)
{
    struct buf file = encoded(encoder_open_dbweir(&(struct encoder_options){0}), batch);
    struct wire_reader reader = {0};
    for (struct cursor cur = cursor_over(file.data, file.len); cursor_left(&cur);) {
        struct cursor message = cursor_slice(&cur, cursor_varint(&cur));
        REQUIRE(wire_read(&reader, message.at, cursor_left(&message), back, &err), "%s: %s",
                err.message, sql.data);
    }
    wire_reader_free(&reader);
    buf_free(&file);
}

static void through_records(const struct batch *batch, struct batch *back)
{
    struct buf file = encoded(encoder_open_oblogmsg(&(struct encoder_options){0}), batch);
    const struct capture_request request = {&(struct endpoint){0}, &(struct selection){0},
                                            .reread = &(struct patterns){0}};
    struct record_decoder decoder = {0};
    assert_true(record_decoder_open(&decoder, &request, &err));
    catalog_put(&decoder.catalog, batch->changes->table);
    struct logmsg_record record = {0};
    for (size_t at = 0; at < file.len; at += record.size)
        REQUIRE(!logmsg_parse(file.data + at, file.len - at, &record) &&
                    (!record_is_row(&record) || record_decode(&decoder, &record, &txn, back, &err)),
                "%s: %s", err.message, sql.data);
    record_decoder_close(&decoder);
    buf_free(&file);
}

static void rows_come_back_from_a_store(void **state)
{
    (void)state;
    check_trips(through_store);
}

static void rows_come_back_from_the_dbweir_format(void **state)
{
    (void)state;
    check_trips(through_messages);
}

static void rows_come_back_from_oblogmsg(void **state)
{
    (void)state;
    check_trips(through_records);
}

static void scalars_come_back_from_text(void **state)
{
    (void)state;
    for (int round = 0; round < TABLES; round++) {
        const struct table *table = table_from(any_definition());
        for (size_t i = 0; i < ROWS * table->column_count; i++) {
            const struct type *type = &table->columns[i / ROWS].type;
            if (type_holds_bytes(type))
                continue;
            struct cell cell = any_scalar(type), back;
            char text[VALUE_SCALAR_MAX_LEN + 1];
            *value_put_scalar(text, type, &cell) = '\0';
            REQUIRE(value_parse_scalar(type, text, strlen(text), &back) && back.u == cell.u, "%s",
                    text);
        }
        table_unref(table);
    }
}

static void tables_come_back_from_their_ddl(void **state)
{
    (void)state;
    for (int round = 0; round < TABLES; round++) {
        struct statement *given = statement_from(any_definition());
        const struct table *table = table_from(sql.data);
        statement_add_change(given, NULL, table);
        struct statement *written = define_restate(given);
        REQUIRE(written, "%s", sql.data);
        const struct table *back = table_from(written->sql);
        require_table(table, back, written->sql);
        table_unref(table);
        table_unref(back);
        statement_free(given);
        statement_free(written);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(rows_come_back_from_a_store, reseed),
        cmocka_unit_test_setup(rows_come_back_from_the_dbweir_format, reseed),
        cmocka_unit_test_setup(rows_come_back_from_oblogmsg, reseed),
        cmocka_unit_test_setup(scalars_come_back_from_text, reseed),
        cmocka_unit_test_setup(tables_come_back_from_their_ddl, reseed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
