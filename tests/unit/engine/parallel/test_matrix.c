/*
 * A seeded model: random transactions on a parent with a unique name and a child that cascades,
 * divided by the matrix, then run with the parts interleaved at random.
 */
#include "unit.h"

#include "engine/parallel/claims.h"
#include "mysql/driver.h"
#include "tables.h"

enum {
    IDS = 400,
    TXNS = 40,
    MOST_CHANGES = 3,
    PARTS = 8,
    ROUNDS = 300,
    CLASSES = 300,
};

enum {
    PARENT,
    CHILD,
};

/* A parent's value is a name, as class * SPELLINGS + spelling; a child's is its parent. 0 is no
 * row. */
struct model {
    int rows[2][IDS];
};

struct step {
    int table, old_id, old_value, new_id, new_value; /* An id of 0 is no image. */
};

struct transaction {
    struct step steps[MOST_CHANGES];
    size_t count;
};

/* All of these are equal under utf8mb4_general_ci. */
static const char *const spellings[] = {"e%d", "E%d", "e%d ", "\xc3\xa9%d"};
#define SPELLINGS ((int)COUNT_OF(spellings))

static uint64_t seed = 1;

static int draw(int count)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (int)((seed >> 33) % (uint64_t)count);
}

/* As a target with its foreign keys off, but for cascades. False where it would refuse. */
static bool run_step(struct model *model, const struct step *step)
{
    int *rows = model->rows[step->table];
    if (step->old_id && rows[step->old_id] != step->old_value)
        return false;
    rows[step->old_id] = 0;
    for (int id = 1; step->table == PARENT && id < IDS; id++) {
        if (step->new_id && rows[id] && rows[id] / SPELLINGS == step->new_value / SPELLINGS)
            return false;
        if (step->old_id && model->rows[CHILD][id] == step->old_id)
            model->rows[CHILD][id] = step->new_id;
    }
    if (rows[step->new_id])
        return false;
    rows[step->new_id] = step->new_id ? step->new_value : 0;
    return true;
}

/* Only what the source would accept. Changes that claim a whole table are kept rare. */
static struct step draw_step(struct model *model)
{
    for (;;) {
        struct step step = {draw(2), 1 + draw(IDS - 1)};
        step.old_value = model->rows[step.table][step.old_id];
        bool moves = !step.old_value || !draw(step.table == PARENT ? 40 : 3);
        step.new_id = !moves ? step.old_id : step.old_value && draw(2) ? 0 : 1 + draw(IDS - 1);
        step.old_id = step.old_value ? step.old_id : 0;
        step.new_value = step.table == CHILD ? 1 + draw(IDS - 1)
                                             : (1 + draw(CLASSES)) * SPELLINGS +
                                                   (draw(80) ? draw(SPELLINGS - 1) : SPELLINGS - 1);
        if (step.table == CHILD && step.old_value && draw(2))
            step.new_value = step.old_value;
        struct model after = *model;
        if ((step.table == PARENT || model->rows[PARENT][step.new_value]) &&
            run_step(&after, &step)) {
            *model = after;
            return step;
        }
    }
}

static const struct cell *image(int table, int id, int value, struct arena *arena)
{
    struct cell *cells = arena_zalloc(arena, 2 * sizeof *cells);
    cells[0].i = id;
    cells[1].i = value;
    if (table == PARENT) {
        const char *spelling = spellings[value % SPELLINGS], *number = strchr(spelling, '%');
        cells[1].bytes = arena_printf(arena, "%.*s%d%s", (int)(number - spelling), spelling,
                                      value / SPELLINGS, number + 2);
        cells[1].len = (uint32_t)strlen(cells[1].bytes);
    }
    return id ? cells : NULL;
}

static void run_interleaved(struct model *model, const struct transaction *txns,
                            const struct matrix *matrix)
{
    size_t next[PARTS] = {0};
    for (size_t left = TXNS; left;) {
        size_t part = (size_t)draw(PARTS), *at = &next[part];
        while (*at < TXNS && matrix_part(matrix, *at) != part)
            ++*at;
        for (size_t i = 0; *at < TXNS && i < txns[*at].count; i++)
            assert_true(run_step(model, &txns[*at].steps[i]));
        if (*at < TXNS) {
            ++*at;
            left--;
        }
    }
}

static void every_permitted_order_ends_like_serial_order(void **state)
{
    (void)state;
    const struct table *tables[] = {
        table_from("CREATE TABLE p (id INT PRIMARY KEY, name VARCHAR(9) COLLATE "
                   "utf8mb4_general_ci UNIQUE)"),
        table_from("CREATE TABLE c (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) "
                   "REFERENCES p (id) ON DELETE CASCADE ON UPDATE CASCADE)"),
    };
    struct binding *bindings[2];
    struct claims *claims[2];
    for (size_t i = 0; i < 2; i++) {
        bindings[i] =
            binding_new(tables[i], tables[i],
                        &(struct binding_rules){.children = &tables[CHILD], .child_count = 1},
                        &(struct error){0});
        claims[i] = claims_new(tables[i], bindings[i], &tables[CHILD], 1, driver_for_mysql.dialect);
    }
    struct model source = {0};
    struct matrix matrix = {0};
    size_t parts_made = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        struct model start = source;
        struct transaction txns[TXNS];
        struct arena arena = {0};
        matrix_clear(&matrix);
        for (struct transaction *txn = txns; txn < txns + TXNS; txn++) {
            matrix_add_unit(&matrix);
            txn->count = 1 + (size_t)draw(MOST_CHANGES);
            for (struct step *step = txn->steps; step < txn->steps + txn->count; step++) {
                *step = draw_step(&source);
                struct change change = {
                    .table = tables[step->table],
                    .before = image(step->table, step->old_id, step->old_value, &arena),
                    .after = image(step->table, step->new_id, step->new_value, &arena)};
                claims_add(claims[step->table], &change, &matrix);
                matrix_add_work(&matrix, 1);
            }
        }
        parts_made += matrix_divide(&matrix, PARTS);
        for (size_t order = 0; order < 5; order++) {
            struct model target = start;
            run_interleaved(&target, txns, &matrix);
            assert_memory_equal(&target, &source, sizeof source);
        }
        arena_free(&arena);
    }
    assert_in_range(parts_made, 3 * ROUNDS, PARTS * ROUNDS); /* Or one part would pass as well. */
    matrix_free(&matrix);
    for (size_t i = 0; i < 2; i++) {
        claims_free(claims[i]);
        binding_free(bindings[i]);
        table_unref(tables[i]);
    }
}

static void child_that_restricts_does_not_overtake_a_cascade(void **state)
{
    (void)state;
    const struct table *tables[] = {
        table_from("CREATE TABLE p (id INT PRIMARY KEY, name VARCHAR(9) COLLATE "
                   "utf8mb4_general_ci UNIQUE)"),
        table_from("CREATE TABLE r (id INT PRIMARY KEY, name VARCHAR(9) COLLATE "
                   "utf8mb4_general_ci, FOREIGN KEY (name) REFERENCES p (name))"),
        table_from("CREATE TABLE c (p INT, FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE)"),
    };
    struct arena arena = {0};
    const struct cell *accented = image(PARENT, 1, SPELLINGS - 1, &arena);
    const struct change changes[] = {{.table = tables[0], .before = accented},
                                     {.table = tables[1], .after = accented}};
    struct matrix matrix = {0};
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        struct binding *binding = binding_new(
            tables[i], tables[i], &(struct binding_rules){.children = &tables[2], .child_count = 1},
            &(struct error){0});
        struct claims *claims =
            claims_new(tables[i], binding, &tables[2], 1, driver_for_mysql.dialect);
        matrix_add_unit(&matrix);
        claims_add(claims, &changes[i], &matrix);
        matrix_add_work(&matrix, 1);
        claims_free(claims);
        binding_free(binding);
    }
    assert_int_equal(matrix_divide(&matrix, PARTS), 1);
    matrix_free(&matrix);
    arena_free(&arena);
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        table_unref(tables[i]);
}

static void independent_units_are_spread_evenly(void **state)
{
    (void)state;
    struct matrix matrix = {0};
    for (uint64_t key = 0; key < 4000; key++) {
        matrix_add_unit(&matrix);
        matrix_claim(&matrix, key);
        matrix_share(&matrix, UINT64_MAX);
        matrix_add_work(&matrix, 1);
    }
    assert_int_equal(matrix_divide(&matrix, 4), 4);
    for (size_t unit = 0; unit < 4000; unit++)
        assert_int_equal(matrix_part(&matrix, unit), unit / 1000);
    matrix_claim(&matrix, UINT64_MAX);
    assert_int_equal(matrix_divide(&matrix, 4), 1);
    matrix_free(&matrix);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_permitted_order_ends_like_serial_order),
        cmocka_unit_test(child_that_restricts_does_not_overtake_a_cascade),
        cmocka_unit_test(independent_units_are_spread_evenly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
