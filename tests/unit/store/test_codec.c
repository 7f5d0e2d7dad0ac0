#include "model/json.h"
#include "store/codec.h"
#include "unit.h"

static const struct table *make_table(struct batch *batch, const char *name)
{
    static const struct column columns[] = {
        {"n", {TYPE_UINT, .size = 8}}, {"b", {TYPE_BINARY}}, {"j", {TYPE_JSON}}};
    struct table *table = table_new("shop", name);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        *ARENA_PUSH(&table->arena, table->columns, table->column_count) = columns[i];
    batch_hold(batch, table_seal(table));
    table_unref(table);
    return table;
}

static struct cell edited(struct batch *batch, const char *text, enum cell_state state)
{
    struct buf edits = {0}, all = {0};
    json_edit_add(&edits, &(struct json_edit){JSON_REPLACE, JSON_PLAIN, "$.a", 3, "1.50", 4});
    json_edit_add(&edits, &(struct json_edit){JSON_RETYPE, JSON_DECIMAL, "$.a", 3, "1.50", 4});
    buf_str(&all, text);
    buf_le(&all, edits.len, 4);
    buf_add(&all, edits.data, edits.len);
    struct cell cell = {.bytes = arena_copy(&batch->arena, all.data, all.len),
                        (uint32_t)strlen(text),
                        (uint8_t)state,
                        true};
    buf_free(&edits);
    buf_free(&all);
    return cell;
}

static void add_rows(struct batch *batch, const struct txn *txn, const struct table *table)
{
    static const uint64_t numbers[] = {
        0,     1,       255,           256,        UINT64_MAX,  1ULL << 63,  INT64_MAX,
        -2ULL, -256ULL, 0xffULL << 56, 5ULL << 24, -5ULL << 24, 0x123456789, 1ULL << 56};
    static const uint32_t lengths[] = {0, 1, 121, 122, 123, 300};
    static const char bytes[300] = "a\0b";
    const struct cell documents[] = {
        {.bytes = "{}", 2},
        edited(batch, "{\"a\": 1.50}", CELL_VALUE),
        edited(batch, "{\"a\": 1.50}", CELL_VALUE),
        {.bytes = "{\"a\": 1.50}", 11},
        edited(batch, "", CELL_PARTIAL),
        {.state = CELL_PARTIAL},
        {.state = CELL_NULL},
        {.state = CELL_ABSENT},
    };
    const struct cell *last = NULL;
    for (size_t i = 0; i < 2 * COUNT_OF(numbers); i++) {
        struct cell cells[] = {{.u = numbers[i / 2]},
                               {.bytes = bytes, lengths[i / 2 % COUNT_OF(lengths)]},
                               documents[i % COUNT_OF(documents)]};
        if (i % 9 > 6)
            cells[i % 2] = (struct cell){.state = i % 9 == 7 ? CELL_NULL : CELL_ABSENT};
        const struct cell *row = arena_copy(&batch->arena, cells, sizeof cells);
        struct change *change = batch_add(batch, last ? CHANGE_UPDATE : CHANGE_INSERT, txn);
        *change = (struct change){
            change->kind, (uint8_t)(i % 16), (uint32_t)i + 1, 0, txn, table, last, row};
        last = row;
    }
    *batch_add(batch, CHANGE_DELETE, txn) =
        (struct change){CHANGE_DELETE, CHANGE_UNIDENTIFIED, 4, 0, txn, table, last};
    *batch_add(batch, CHANGE_READ, txn) =
        (struct change){CHANGE_READ, .txn = txn, .table = table, .after = last};
}

static struct statement *make_statement(const struct table *before, const struct table *after)
{
    /* By position, so that every member is given. */
    static const struct statement_context context = {
        "shop", true, false, 101119, UINT64_MAX, 2,        true, true, true, true,
        true,   "a",  "b",   "c",    "latin1",   "+08:00", -5,   3,    4};
    static const char sql[] = "RENAME TABLE a\0 TO b;";
    struct statement *statement = statement_new(sql, sizeof sql - 1, &context);
    statement->kind = STATEMENT_RENAME_TABLE;
    statement->body_len = 20;
    statement->keeps_columns = statement->writes_unknown = true;
    statement->fill = FILL_CLOCK;
    statement->problem = "none";
    *ARENA_PUSH(&statement->arena, statement->mentions, statement->mention_count) =
        (struct mention){MENTION_NEW_NAME, 19, 20, "shop", "b"};
    *ARENA_PUSH(&statement->arena, statement->mentions, statement->mention_count) =
        (struct mention){MENTION_COLLATION, 20, 20, NULL, ""};
    statement_add_change(statement, before, after);
    statement_add_change(statement, NULL, after);
    return statement;
}

static struct batch *make_batch(void)
{
    static const struct txn txns[] = {
        {"uuid:9", "log.1:4", "log.1:400", 1700000000000000, NULL, 7, 31, UINT64_MAX},
        {"uuid:10", "log.1:400", "log.2:40", -1, "paris,lima"},
        {"uuid:1", "log.2:4", "log.2:4", INT64_MAX, ""},
    };
    struct batch *batch = batch_new();
    const struct table *a = make_table(batch, "a"), *b = make_table(batch, "b");
    batch_add(batch, CHANGE_BEGIN, &txns[0]);
    add_rows(batch, &txns[0], a);
    batch_add(batch, CHANGE_COMMIT, &txns[0]);
    batch_add_statement(batch, &txns[1], make_statement(a, b));
    batch->changes[batch->change_count - 1].log_offset = UINT32_MAX;
    batch_add(batch, CHANGE_HEARTBEAT, &txns[2]);
    const struct catalog_edit edits[] = {
        {"shop", "a"}, {"shop", "b", b}, {"shop", .collation = "latin1_bin"}, {"gone"}};
    for (size_t i = 0; i < COUNT_OF(edits); i++)
        *ARENA_PUSH(&batch->arena, batch->edits, batch->edit_count) = edits[i];
    return batch;
}

#define SAME(member) assert_int_equal(a->member, b->member)
#define SAME_TEXT(member)                                                                          \
    assert_string_equal(a->member ? a->member : "(null)", b->member ? b->member : "(null)")

static void check_table(const struct table *a, const struct table *b)
{
    assert_int_equal(!a, !b);
    if (a)
        SAME_TEXT(name);
}

static void check_row(const struct cell *a, const struct cell *b)
{
    assert_int_equal(!a, !b);
    for (size_t i = 0; a && i < 3; i++, a++, b++) {
        SAME(state);
        SAME(len);
        SAME(has_edits);
        struct cursor edits = json_edits(a);
        if (!i)
            SAME(u);
        else if (a->len || a->has_edits)
            assert_memory_equal(a->bytes, b->bytes,
                                a->len + (a->has_edits ? 4 + cursor_left(&edits) : 0));
    }
}

static void check_context(const struct statement_context *a, const struct statement_context *b)
{
    SAME_TEXT(db);
    SAME(mariadb);
    SAME(version);
    SAME(sql_mode);
    SAME(lower_case_names);
    SAME(explicit_timestamps);
    SAME(legacy_times);
    SAME(no_foreign_key_checks);
    SAME(failed);
    SAME(generated);
    SAME_TEXT(server_collation);
    SAME_TEXT(db_collation);
    SAME_TEXT(utf8mb4_collation);
    SAME_TEXT(literal_charset);
    SAME_TEXT(time_zone);
    SAME(time_us);
    SAME(auto_increment_step);
    SAME(auto_increment_offset);
}

static void check_statement(const struct statement *a, const struct statement *b)
{
    SAME(kind);
    SAME(sql_len);
    assert_memory_equal(a->sql, b->sql, a->sql_len + 1);
    check_context(&a->context, &b->context);
    SAME(body_len);
    SAME(keeps_columns);
    SAME(writes_unknown);
    SAME(fill);
    SAME_TEXT(problem);
    SAME(mention_count);
    for (size_t i = 0; i < a->mention_count; i++) {
        SAME(mentions[i].role);
        SAME(mentions[i].start);
        SAME(mentions[i].end);
        SAME_TEXT(mentions[i].db);
        SAME_TEXT(mentions[i].name);
    }
    SAME(change_count);
    for (size_t i = 0; i < a->change_count; i++) {
        check_table(a->changes[i].before, b->changes[i].before);
        check_table(a->changes[i].after, b->changes[i].after);
    }
}

static void check_change(const struct change *a, const struct change *b)
{
    SAME(kind);
    SAME(flags);
    SAME(log_offset);
    assert_int_equal(!a->txn, !b->txn);
    if (a->txn) {
        SAME_TEXT(txn->id);
        SAME_TEXT(txn->pos);
        SAME_TEXT(txn->pos_after);
        SAME(txn->time_us);
        SAME(txn->server_id);
        SAME(txn->thread_id);
        SAME(txn->xid);
        SAME_TEXT(txn->origin);
    }
    check_table(a->table, b->table);
    check_row(a->before, b->before);
    check_row(a->after, b->after);
    if (a->statement)
        check_statement(a->statement, b->statement);
}

struct packed {
    struct batch *batch;
    struct buf schemas, changes;
};

static int pack(void **state)
{
    struct packed *packed = *state = mem_alloc(1, sizeof *packed);
    struct table_numbers numbers = {0};
    packed->batch = make_batch();
    codec_pack(packed->batch, &numbers, &packed->changes);
    schemas_pack(&numbers, packed->batch, &packed->schemas);
    schemas_free_numbers(&numbers);
    return 0;
}

static int release(void **state)
{
    struct packed *packed = *state;
    batch_unref(packed->batch);
    buf_free(&packed->schemas);
    buf_free(&packed->changes);
    free(packed);
    return 0;
}

static bool unpack(const struct packed *packed, struct batch *out)
{
    struct table_list tables = {0};
    bool ok =
        schemas_unpack(&tables, cursor_over(packed->schemas.data, packed->schemas.len), out) &&
        codec_unpack(cursor_over(packed->changes.data, packed->changes.len), &tables, out);
    schemas_free_list(&tables);
    return ok;
}

static void every_member_comes_back(void **state)
{
    const struct packed *packed = *state;
    struct batch *a = packed->batch, *b = batch_new();
    assert_true(unpack(packed, b));
    SAME(change_count);
    SAME(statement_count);
    for (size_t i = 0; i < a->change_count; i++)
        check_change(&a->changes[i], &b->changes[i]);
    SAME(edit_count);
    for (size_t i = 0; i < a->edit_count; i++) {
        SAME_TEXT(edits[i].db);
        SAME_TEXT(edits[i].name);
        SAME_TEXT(edits[i].collation);
        check_table(a->edits[i].table, b->edits[i].table);
    }
    batch_unref(b);
}

/* Packing again touches every byte that the batch points to, under the sanitizer's eye. */
static void try_unpack(const struct packed *packed)
{
    struct batch *out = batch_new();
    struct table_numbers numbers = {0};
    struct buf again = {0};
    bool ok = unpack(packed, out);
    if (ok)
        codec_pack(out, &numbers, &again);
    for (size_t i = 0; ok && i < out->change_count; i++) {
        assert_non_null(out->changes[i].txn);
        assert_int_not_equal(out->changes[i].kind, CHANGE_COPIED);
    }
    buf_free(&again);
    schemas_free_numbers(&numbers);
    batch_unref(out);
}

static void malformed_bodies_do_no_harm(void **state)
{
    struct packed *packed = *state;
    struct buf *bodies[] = {&packed->schemas, &packed->changes};
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        struct buf whole = *bodies[i];
        for (size_t at = 0; at < whole.len; at++) {
            *bodies[i] = (struct buf){memcpy(malloc(at + 1), whole.data, at + 1), at + 1};
            try_unpack(packed);
            free(bodies[i]->data);
            *bodies[i] = whole;
            for (int bit = 0; bit < 8; bit++) {
                whole.data[at] = (char)(whole.data[at] ^ 1 << bit);
                try_unpack(packed);
                whole.data[at] = (char)(whole.data[at] ^ 1 << bit);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_member_comes_back),
        cmocka_unit_test(malformed_bodies_do_no_harm),
    };
    return cmocka_run_group_tests(tests, pack, release);
}
