/* Damaged and unusual input. Sound documents meet real servers in tests/e2e/test_json_values.py. */
#include "unit.h"

#include "base/charset.h"
#include "model/json.h"
#include "mysql/value/json.h"

#define BYTES(literal) literal, sizeof(literal) - 1

/* One document as MySQL 8.4.2 logged and selected it, and the diffs of an update to it. */
static const char document_hex[] =
    "000600a7002e0001002f00010030000100310001003200020034000600023a000f67000c6b000f6f000f79000083"
    "00616273746174c3a920226b2207002d00050100071900091d000607000401000400000b250090eefeff00f2052a"
    "01000000343333333333d33f0f02cafe03780a790b08e05ef87cefffffff0c08000000053144a519020024001200"
    "0000120002000f14000f1a006f6ef60403027fcd0a08000000000044a519";
static const char document_text[] =
    "{\"a\": [1, -70000, 5000000000, 7, true, null, 0.30000000000000004], "
    "\"b\": \"base64:type15:yv4=\", \"s\": \"x\\ny\", \"t\": \"-01:02:03.500000\", "
    "\"at\": \"2020-01-02 03:04:05.000000\", \"é \\\"k\\\"\": {\"\": -0.50, \"on\": "
    "\"2020-01-02\"}}";
static const char document_types[] =
    "7,m2:BLOB;m4:TIME;m5:DATETIME;m7:DECIMAL;m8:DATE;e3:INTEGER;e4:UNSIGNED INTEGER;";
static const char diffs_hex[] =
    "010e242e22c3a9205c226b5c22222e6e0e0201000d000f0700f6040302810a0107242e615b31305d03050200000b"
    "242e615b6c6173742d315d030c017a0203242e73";
static const char updated_text[] =
    "{\"a\": [1, -70000, 5000000000, 7, true, null, \"z\", 2], \"b\": \"base64:type15:yv4=\", "
    "\"t\": \"-01:02:03.500000\", \"at\": \"2020-01-02 03:04:05.000000\", "
    "\"é \\\"k\\\"\": {\"\": -0.50, \"n\": [1.10], \"on\": \"2020-01-02\"}}";

static struct json_scratch scratch;
static struct arena arena;
static struct cell cell;
static struct error err;
static struct buf document, diffs, sql;

static void unhex(const char *hex, struct buf *out)
{
    for (; *hex; hex += 2)
        buf_char(out, (char)strtoul((char[]){hex[0], hex[1], '\0'}, NULL, 16));
}

static int set_up(void **state)
{
    (void)state;
    unhex(document_hex, &document);
    unhex(diffs_hex, &diffs);
    return 0;
}

static bool decode(const void *bytes, size_t len)
{
    return json_decode(&scratch, bytes, len, &arena, &cell, &err);
}

static bool patch(const void *old, size_t old_len, const void *edits, size_t len)
{
    return json_decode_partial(&scratch, old, old_len, edits, len, &arena, &cell, &err);
}

static bool from_text(const void *text, size_t len, const void *types, size_t types_len)
{
    return json_from_text(&scratch, text, len, types, types_len, &arena, &cell, &err);
}

static bool patch_document(const void *bytes, size_t len)
{
    return patch(document.data, document.len, bytes, len);
}

static bool patch_unknown(const void *bytes, size_t len)
{
    return patch(NULL, 0, bytes, len);
}

static bool apply_diffs_to(const void *bytes, size_t len)
{
    return patch(bytes, len, diffs.data, diffs.len);
}

static bool read_with_types(const void *bytes, size_t len)
{
    return from_text(bytes, len, BYTES(document_types));
}

static bool read_without_types(const void *bytes, size_t len)
{
    return from_text(bytes, len, NULL, 0);
}

static bool read_as_types(const void *bytes, size_t len)
{
    return from_text(BYTES(document_text), bytes, len);
}

static const char *cell_sql(void)
{
    sql.len = 0;
    json_put_sql(&cell, "c", &sql);
    return buf_text(&sql);
}

static void assert_text(const char *wanted)
{
    assert_string_equal(arena_copy(&arena, cell.bytes, cell.len), wanted);
}

/* Runs `read` on a copy of the exact size. Whatever it accepts must be fit for use. */
static bool try_bytes(bool (*read)(const void *, size_t), const char *bytes, size_t len)
{
    char *copy = memcpy(mem_alloc(len ? len : 1, 1), bytes, len);
    arena_reset(&arena);
    err.kind = ERROR_NONE;
    bool ok = read(copy, len);
    free(copy);
    if (!ok) {
        assert_int_not_equal(err.kind, ERROR_NONE);
        return false;
    }
    cell_sql();
    json_put_diff_calls(&cell, "c", &sql);
    assert_true(charset_is_valid_utf8(sql.data, sql.len));
    return true;
}

/* Cuts the input at every length and changes every byte. Returns how many cuts were accepted. */
static size_t damage(bool (*read)(const void *, size_t), const char *bytes, size_t len)
{
    assert_true(try_bytes(read, bytes, len));
    size_t accepted = 0;
    for (size_t cut = 1; cut < len; cut++)
        accepted += try_bytes(read, bytes, cut);
    char *changed = memcpy(mem_alloc(len, 1), bytes, len);
    for (size_t at = 0; at < len; at++) {
        for (unsigned value = 0; value < 256; value++) {
            changed[at] = (char)value;
            try_bytes(read, changed, len);
        }
        changed[at] = bytes[at];
    }
    free(changed);
    return accepted;
}

static void the_log_and_select_give_one_cell(void **state)
{
    (void)state;
    assert_true(decode(document.data, document.len));
    assert_text(document_text);
    struct cursor logged = json_edits(&cell);
    assert_true(read_with_types(BYTES(document_text)));
    assert_text(document_text);
    struct cursor selected = json_edits(&cell);
    assert_int_equal(cursor_left(&logged), cursor_left(&selected));
    assert_memory_equal(logged.at, selected.at, cursor_left(&logged));
}

static void diffs_apply_with_or_without_the_old_document(void **state)
{
    (void)state;
    assert_true(patch_document(diffs.data, diffs.len));
    assert_int_equal(cell.state, CELL_VALUE);
    assert_text(updated_text);
    assert_true(patch_unknown(diffs.data, diffs.len));
    assert_int_equal(cell.state, CELL_PARTIAL);
    assert_non_null(
        strstr(cell_sql(), "CAST(JSON_REPLACE(_utf8mb4'[1.10]', _utf8mb4'$[0]', 1.10)"));

    assert_true(patch_document(NULL, 0));
    assert_text(document_text);
    assert_true(patch_unknown(NULL, 0));
    assert_string_equal(cell_sql(), "c");
}

static void damaged_input_is_refused_or_read_safely(void **state)
{
    (void)state;
    assert_int_equal(damage(decode, document.data, document.len), 0);
    assert_int_equal(damage(apply_diffs_to, document.data, document.len), 0);
    /* Four diffs can be cut cleanly in three places. */
    assert_int_equal(damage(patch_document, diffs.data, diffs.len), 3);
    assert_int_equal(damage(patch_unknown, diffs.data, diffs.len), 3);
    assert_int_equal(damage(read_with_types, BYTES(document_text)), 0);
    assert_int_equal(damage(read_without_types, BYTES(document_text)), 0);
    assert_int_equal(damage(read_as_types, BYTES(document_types)), 0);
}

static void diffs_that_do_not_fit_are_refused(void **state)
{
    (void)state;
    static const struct {
        enum json_op op;
        const char *path;
    } cases[] = {
        {JSON_REPLACE, "$.missing"}, {JSON_REPLACE, "$.a[7]"}, {JSON_REPLACE, "$.a[last-7]"},
        {JSON_REPLACE, "$.s[0]"},    {JSON_REPLACE, "$[0]"},   {JSON_INSERT, "$.s"},
        {JSON_INSERT, "$.no.k"},     {JSON_INSERT, "$.a.k"},   {JSON_INSERT, "$"},
        {JSON_INSERT, "$.*"},        {JSON_INSERT, "$.a[*]"},  {JSON_REMOVE, "$.missing"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buf diff = {0};
        buf_printf(&diff, "%c%c%s", cases[i].op, (int)strlen(cases[i].path), cases[i].path);
        if (cases[i].op != JSON_REMOVE)
            buf_add(&diff, BYTES("\x02\x04\x01"));
        if (patch_document(diff.data, diff.len) || !strstr(err.message, "JSON diff") ||
            strstr(err.message, "cut short"))
            fail_msg("%s: %s", cases[i].path, err.message);
        buf_free(&diff);
    }
}

/* `depth` small arrays, each of whose `count` entries points to the next. */
static struct buf nested_arrays(size_t depth, size_t count)
{
    struct buf binary = {0};
    size_t header_len = 4 + 3 * count;
    buf_char(&binary, 2);
    for (; depth > 1; depth--) {
        buf_le(&binary, count, 2);
        buf_le(&binary, (depth - 1) * header_len + 4, 2);
        for (size_t i = 0; i < count; i++)
            buf_le(&binary, 2 | header_len << 8, 3);
    }
    buf_le(&binary, 4 << 16, 4);
    return binary;
}

static void depth_and_output_are_bounded(void **state)
{
    (void)state;
    static const struct {
        size_t depth, count;
        const char *fault;
    } cases[] = {{256, 1, NULL}, {257, 1, "too deeply"}, {100, 2, "overlap"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buf binary = nested_arrays(cases[i].depth, cases[i].count);
        assert_int_equal(decode(binary.data, binary.len), !cases[i].fault);
        assert_true(!cases[i].fault || strstr(err.message, cases[i].fault));
        buf_free(&binary);
    }

    struct buf text = {0};
    memset(buf_reserve(&text, 1000), '[', 1000);
    assert_false(read_without_types(text.data, 1000));
    assert_false(read_with_types(text.data, 1000));
    buf_printf(&text, "{\"%060000d\": [0.10", 0);
    for (int i = 0; i < 5000; i++)
        buf_str(&text, ", 0.10");
    buf_str(&text, "]}");
    assert_false(read_without_types(text.data, text.len));
    assert_int_equal(err.kind, ERROR_UNSUPPORTED);
    buf_free(&text);
}

static void text_alone_keeps_what_it_can(void **state)
{
    (void)state;
    static const struct {
        bool is_old;
        const char *text, *sql;
    } cases[] = {
        {false, "-0.5", "_utf8mb4'-0.5'"},
        {false, "-0.50", "JSON_REPLACE(_utf8mb4'-0.50', _utf8mb4'$', -0.50)"},
        {false, "1.0", "_utf8mb4'1.0'"},
        {true, "1.0", "JSON_REPLACE(_utf8mb4'1.0', _utf8mb4'$', 1.0)"},
        {true, "-0", "JSON_REPLACE(_utf8mb4'-0', _utf8mb4'$', -0e0)"},
        {false, "1e23", "JSON_REPLACE(_utf8mb4'1e23', _utf8mb4'$', 1e23)"},
        {false, "18446744073709551616",
         "JSON_REPLACE(_utf8mb4'18446744073709551616', _utf8mb4'$', 18446744073709551616.)"},
        {true, "\"\x1f\xed\xb0\x80\"", "_utf8mb4'\"\\\\u001f\\\\udc00\"'"},
        {false, "\"\\ud83c\\uDF82\"", "_utf8mb4'\"🎂\"'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        scratch.whole_doubles_bare = cases[i].is_old;
        assert_true(read_without_types(cases[i].text, strlen(cases[i].text)));
        assert_string_equal(cell_sql(), cases[i].sql);
    }
    scratch.whole_doubles_bare = false;
}

static void an_empty_value_is_null(void **state)
{
    (void)state;
    assert_true(decode("", 0));
    assert_text("null");
}

static int tear_down(void **state)
{
    (void)state;
    json_scratch_free(&scratch);
    arena_free(&arena);
    buf_free(&document);
    buf_free(&diffs);
    buf_free(&sql);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_log_and_select_give_one_cell),
        cmocka_unit_test(diffs_apply_with_or_without_the_old_document),
        cmocka_unit_test(damaged_input_is_refused_or_read_safely),
        cmocka_unit_test(diffs_that_do_not_fit_are_refused),
        cmocka_unit_test(depth_and_output_are_bounded),
        cmocka_unit_test(text_alone_keeps_what_it_can),
        cmocka_unit_test(an_empty_value_is_null),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
