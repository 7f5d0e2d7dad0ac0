/*
 * The first piece is a rule: usually --where, or else a mask, an added column or the like. It is
 * run on rows whose values are the other pieces, each in the columns that can hold it.
 */
#include "fuzz.h"

#include "kafka/foreign/foreign.h"
#include "mysql/ddl/script.h"
#include "mysql/driver.h"
#include "transform/stage.h"

enum {
    MOST_VALUES = 8,
    ROWS = 3,
    WAYS_TO_FILTER = 8,
};

#define TEXT(collation) #collation " VARCHAR(8) COLLATE " #collation ", "

/* The columns of tests/e2e/condition_generator.py, which writes the seeds. */
static const char definition[] =
    "CREATE TABLE d.t (id INT, i INT, j TINYINT, u BIGINT UNSIGNED, bits BIT(8), y YEAR, "
    "d DECIMAL(10,2), e DECIMAL(24,4), w DECIMAL(65,30), f FLOAT, g DOUBLE, fixed FLOAT(7,2), "
    "dd DATE, dt DATETIME(3), ts TIMESTAMP(3) NULL, tm TIME(3), en ENUM('z','ab','E'), "
    "st SET('a','b'), ch CHAR(8), bin VARBINARY(20), doc JSON, " TEXT(utf8mb4_bin)
        TEXT(utf8mb4_general_ci) TEXT(utf8mb4_unicode_ci) TEXT(utf8mb4_unicode_520_ci)
            TEXT(utf16_general_ci) TEXT(latin1_swedish_ci) TEXT(latin1_bin) TEXT(latin1_general_ci)
                TEXT(latin1_general_cs) TEXT(utf8mb4_0900_ai_ci) TEXT(utf8mb4_0900_as_ci)
                    TEXT(utf8mb4_0900_as_cs) TEXT(utf8mb4_0900_bin) "UNIQUE (id)) CHARSET utf8mb4";

static const struct table *the_table(void)
{
    static struct catalog catalog;
    struct error err;
    if (!catalog.last_id &&
        !script_define(definition, &(struct statement_context){.version = 80402}, &catalog, &err))
        fuzz_fail("%s", err.message);
    return catalog_find(&catalog, "d", "t");
}

static const struct cell *make_row(const struct fuzz_input *input, size_t turn, struct arena *arena)
{
    const struct table *table = the_table();
    const struct sketch sketch = {"", .spelling = SPELLED_BY_CANAL};
    size_t count = size_min(input->count - 1, MOST_VALUES);
    struct cell *row = arena_alloc(arena, table->column_count * sizeof *row);
    for (size_t column = 0; column < table->column_count; column++) {
        bool holds = false;
        for (size_t i = 0; !holds && i < count; i++) {
            const struct piece *value = &input->pieces[1 + (i + turn + column) % count];
            const struct json_node node = {JSON_NODE_STRING, value->text, value->len};
            row[column] = (struct cell){0};
            holds = charset_is_valid_utf8(node.text, node.len) &&
                    foreign_read_value(&sketch, &table->columns[column].type, &node, arena,
                                       &row[column]);
        }
        if (!holds)
            row[column] = (struct cell){.state = CELL_NULL};
    }
    return row;
}

static void run(const struct stage *stage, const struct fuzz_input *input)
{
    static const struct txn txn = {"1", "log.1:4", "log.1:5"};
    struct stage_pass pass = {stage};
    struct batch *batch = batch_new();
    struct error err = {0};
    batch_add(batch, CHANGE_BEGIN, &txn);
    const struct cell *last = NULL;
    for (size_t i = 0; i < ROWS; i++) {
        struct change *change = batch_add(batch, last ? CHANGE_UPDATE : CHANGE_INSERT, &txn);
        change->table = the_table();
        change->before = last;
        change->after = last = make_row(input, i, &batch->arena);
    }
    batch_add(batch, CHANGE_COMMIT, &txn);
    if (fuzz_explained(stage_run(&pass, batch, &err), &err) &&
        stage->rules.items->kind != RULE_WHERE) {
        struct consumer consumer;
        consumer_open(&consumer, 0);
        consumer_take(&consumer, batch);
        consumer_close(&consumer);
    }
    batch_unref(batch);
    stage_pass_free(&pass);
}

void fuzz_filter(struct fuzz_input *input)
{
    unsigned way = fuzz_choose(input, RULE_HOOK + WAYS_TO_FILTER);
    struct stage stage = {.rules = {.key = "key", .key_len = 3},
                          .restate = driver_speaks_mysql.restate};
    struct error err = {0};
    stage.rules.rounds_quotients = fuzz_choose(input, 2);
    bool ok = rules_add(&stage.rules, way < RULE_HOOK ? way : RULE_WHERE, input->pieces->text, "d",
                        &err) &&
              stage_check_table(&stage, the_table(), &err);
    if (fuzz_explained(ok, &err) && stage.rules.count) {
        rules_digest(&stage.rules);
        run(&stage, input);
    }
    stage_free(&stage);
}
