#include "unit.h"

#include "tables.h"
#include "transform/cell_text.h"
#include "transform/lua/script.h"

static const char definition[] =
    "CREATE TABLE t (id INT NOT NULL, big BIGINT UNSIGNED, price DECIMAL(6,2), wide DECIMAL(30,3),"
    " ratio DOUBLE, name VARCHAR(5) CHARSET utf8mb4, old VARCHAR(5) CHARSET latin1, raw BINARY(2),"
    " size ENUM('s','m') CHARSET utf8mb4, tags SET('a','b') CHARSET utf8mb4, day DATE,"
    " moment TIMESTAMP(3) NULL)";

/* Runs the code on a row of NULLs, and gives what it says of a failure or else the row's values. */
static const char *outcome(const char *code, unsigned time_limit_ms, struct arena *arena)
{
    const struct table *table = table_from(definition);
    struct cell *row = (struct cell *)row_from("7~~~~~~~~~~~", table->column_count, arena);
    struct error err;
    struct buf out = {0}, scratch = {0};
    bool keeps = true;
    void *script = script_new(
        &(struct script_source){"code", code, strlen(code), true, time_limit_ms, 8 * MIB}, &err);
    void *self = script ? script_hook.open(script, &err) : NULL;
    bool ok = self && script_hook.run(self, table, row, arena, &keeps, &err);
    buf_str(&out, !ok ? err.message : keeps ? "" : "dropped");
    for (size_t i = 1, len; ok && i < table->column_count; i++) {
        const char *text =
            row[i].state ? NULL : cell_text(&table->columns[i].type, &row[i], &scratch, &len);
        if (text)
            buf_printf(&out, "%.*s", (int)len, text);
    }
    if (self)
        script_hook.close(self);
    if (script)
        script_hook.release(script);
    const char *kept = arena_strdup(arena, buf_text(&out));
    buf_free(&out);
    buf_free(&scratch);
    table_unref(table);
    return kept;
}

static void scripts_give_exact_values_or_fail(void **state)
{
    (void)state;
    static const struct {
        const char *code, *said;
    } cases[] = {
        {"row.name = info.db .. info.table .. row.ID", "dt7"},
        {"row.big = '18446744073709551615'; row.big = row.big", "18446744073709551615"},
        {"row.big = math.maxinteger; row.big = row.big - 1", "9223372036854775806"},
        {"row.price = 12.5", "12.50"},
        {"row.price = '-0.000'", "0.00"},
        {"row.wide = '-00123456789012345678901.5'", "-123456789012345678901.500"},
        {"row.ratio = 0.1 + 0.2", "0.30000000000000004"},
        {"row.name = '中文😀ab'", "中文😀ab"},
        {"row.old = 'é€'; row.big = #row.old", "5é€"},
        {"row.raw = 'a'; row.big = #row.raw; row.raw = nil", "2"},
        {"row.size = 'm'; row.tags = 'b,a'", "ma,b"},
        {"row.moment = '2026-01-31 08:00:00.5'", "2026-01-31 08:00:00.500"},
        {"local n = 0; for _ in pairs(row) do n = n + 1 end; row.big = n", "12"},
        {"return info.columns.price ~= nil", ""},
        {"return row.id > 7", "dropped"},
        {"return row.name", "dropped"},
        {"return {id = 1}", "code returned a table"},
        {"row.id = nil", "code:1: id is NOT NULL, and cannot be set to nil"},
        {"row.id = 1 << 31", "code:1: id is int, which cannot hold that number exactly"},
        {"row.id = 1.5", "code:1: id is int, which cannot hold that number exactly"},
        {"row.big = -1", "code:1: big is bigint unsigned, which"},
        {"row.price = 0.001", "code:1: price is decimal(6,2), which"},
        {"row.price = 10000", "code:1: price is decimal(6,2), which"},
        {"row.ratio = 1 / 0", "code:1: ratio is double, which"},
        {"row.name = 'abcdef'", "code:1: name is varchar(5)"},
        {"row.name = '\\xff'", "code:1: name is varchar(5)"},
        {"row.old = '中'", "code:1: old is varchar(5)"},
        {"row.size = 'xl'", "code:1: size is enum"},
        {"row.day = '2026-01-31 08:00:00'", "code:1: day is date"},
        {"row.moment = '2026-02-31 08:00:00'", "code:1: moment is timestamp(3)"},
        {"row.moment = '2026-01-31 08:00:00.0001'", "code:1: moment is timestamp(3)"},
        {"row.nmae = 1", "code:1: the table has no column nmae"},
        {"row.id =", "code:1: unexpected symbol"},
        {"return io or os or package or debug or coroutine or require or load or dofile or "
         "loadfile "
         "or setmetatable or string.dump or math.random",
         "dropped"},
        {"local t = {}; for i = 1, 1e9 do t[i] = i end", "the script passed its memory limit"},
        {"local s = ('x'):rep(1e8)", "the script passed its memory limit"},
        {"row.name = (''):rep(1e18) .. 'ok'", "ok"},
        {"local t = {3, 1, 2}; table.sort(t); row.name = table.concat(t)", "123"},
        {"local t = {3, 1, 2}; table.sort(t, function(a, b) return a > b end); row.big = t[1]",
         "3"},
        /* Long enough to be rehearsed. */
        {"row.name = (('ab '):rep(900) .. 'x@y.z'):match('^.- (%w+)@([^%s%]]+)$')", "x"},
        {"row.big = select(2, ('(a) bb '):rep(900):gsub('%b()%s*%f[%a](%a)%1', ''))", "900"},
        {"return ('a'):rep(9000):find('a*a*[')", "code:1: malformed pattern"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct arena arena = {0};
        const char *said = outcome(cases[i].code, 60000, &arena);
        bool is_error = strstr(cases[i].said, "code") || strstr(cases[i].said, "limit");
        if (strncmp(said, cases[i].said, strlen(cases[i].said) + !is_error) != 0)
            fail_msg("%s: %s", cases[i].code, said);
        arena_free(&arena);
    }
}

static void endless_scripts_are_stopped(void **state)
{
    (void)state;
    static const char *const cases[] = {
        "while true do end",
        "while true do pcall(function() while true do end end) end",
        "return ('a'):rep(200):find(('a*'):rep(30) .. 'b')",
        "return ('a'):rep(60):gsub(('a?'):rep(60) .. ('a'):rep(60) .. 'b', '')",
        "for _ in ('a'):rep(1e5):gmatch('(.-)(.-)%2b') do end",
        "return ('a'):rep(2e6):find(('a'):rep(1e6) .. 'b', 1, true)",
        "local s = ('a'):rep(1e6); while true do s:upper() end",
        "return ('a'):rep(3e4):gsub('', ('%0'):rep(3e4))",
        "return ('a'):rep(3e4):gsub('.', ('a'):rep(300):gmatch('a*b'))",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct arena arena = {0};
        const char *said = outcome(cases[i], 20, &arena);
        if (strcmp(said, "the script passed its time limit of 20 ms") != 0)
            fail_msg("%s: %s", cases[i], said);
        arena_free(&arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scripts_give_exact_values_or_fail),
        cmocka_unit_test(endless_scripts_are_stopped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
