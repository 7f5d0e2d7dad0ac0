#include "unit.h"

#include "engine/apply/merge.h"
#include "tables.h"

enum {
    COLUMNS = 3
};

static void put_bulks(struct merge *merge, struct buf *out)
{
    struct bulk bulks[3];
    merge_split(merge, bulks);
    for (size_t i = 0; i < 3; i++) {
        for (const struct cell *const *row = bulks[i].rows;
             row < bulks[i].rows + bulks[i].row_count; row++)
            buf_printf(out, "%c%d%d%d ", "+=-"[bulks[i].kind], (int)(*row)[0].i, (int)(*row)[1].i,
                       (int)(*row)[2].i);
        assert_true(bulks[i].kind != BULK_UPDATE || !bulks[i].row_count || bulks[i].changed[2]);
    }
    merge_clear(merge);
}

/*
 * A row is three digits: its key, a unique column and a plain one. A change is BEFORE>AFTER, with
 * dots for no row. The result is deletes (-), updates (=) and inserts (+), after a ! for each
 * change that was refused.
 */
static void changes_collapse_to_their_net_effect(void **state)
{
    (void)state;
    static const struct {
        const char *changes, *result;
        bool keeps_order;
        uint8_t flags;
    } cases[] = {
        {"...>111 111>112 ", "+112 "},
        {"...>111 111>... ", ""},
        {"111>112 112>113 ", "=113 "},
        {"111>112 112>111 ", ""},
        {"111>112 112>... ", "-111 "},
        {"111>... ...>112 ", "=112 "},
        {"111>121 ", "-111 +121 "},
        {"111>211 ", "-111 +211 "},
        {"111>191 222>212 191>121 ", "-111 -222 +121 +212 "},
        {"111>911 222>122 911>211 ", "-111 -222 +122 +211 "},
        {"...>111 ...>122 ", "!+111 "},
        {"111>... 111>112 ", "!-111 "},
        {"...>222 111>211 ", "!+222 "},
        {"...>111 ...>111 111>112 ", "!+111 +111 ", true},
        {"111>112 ", "!", false, CHANGE_PARTIAL},
    };
    const struct table *table =
        table_from("CREATE TABLE t (id INT PRIMARY KEY, u INT UNIQUE, v INT)");
    struct binding *binding =
        binding_new(table, table, &(struct binding_rules){0}, &(struct error){0});
    struct merge merge = {binding};
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buf result = {0};
        binding->merges = !cases[i].keeps_order;
        for (const char *at = cases[i].changes; *at; at += 2 * COLUMNS + 2) {
            const char *after = at + COLUMNS + 1;
            struct change change = {
                *at == '.'      ? CHANGE_INSERT
                : *after == '.' ? CHANGE_DELETE
                                : CHANGE_UPDATE,
                cases[i].flags, .before = *at == '.' ? NULL : row_from(at, COLUMNS, &arena),
                .after = *after == '.' ? NULL : row_from(after, COLUMNS, &arena)};
            buf_str(&result, merge_add(&merge, &change) ? "" : "!");
        }
        put_bulks(&merge, &result);
        assert_string_equal(buf_text(&result), cases[i].result);
        buf_free(&result);
    }
    arena_free(&arena);
    merge_free(&merge);
    binding_free(binding);
    table_unref(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(changes_collapse_to_their_net_effect),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
