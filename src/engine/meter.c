#include "engine/meter.h"

#include "base/clock.h"
#include "base/lines.h"
#include "base/log.h"
#include "base/thread.h"
#include "format/json_value.h"

#include <inttypes.h>

enum {
    SAMPLE_MS = 2000,
    SAMPLES = 450,
    BEHIND_US = 2 * US_PER_SECOND, /* Some sources give commit times in whole seconds. */
};

const char *const meter_names[METER_COUNT] = {
    "idle_us", "source_us",     "store_us",   "target_us", "copied_rows", "changes",
    "retries", "expected_rows", "table_rows", "tables",    "tables_done"};

struct table_meter {
    char *name;
    uint64_t rows, expected_rows;
    bool is_done, was_seen; /* One that an earlier run copied was not. */
};

struct sample {
    int64_t time_us, lag_us, counts[METER_RETRIES];
};

struct meter {
    atomic_bool is_drained;
    pthread_mutex_t lock; /* For all below. */
    int64_t counts[METER_COUNT];
    enum meter_count turn;
    int64_t turned_us, sampled_ms;
    struct map tables;
    struct sample *samples; /* A ring, once it is full. */
    size_t sample_count;
};

struct meter *meter_new(void)
{
    struct meter *meter = mem_alloc(1, sizeof *meter);
    pthread_mutex_init(&meter->lock, NULL);
    meter->turn = METER_NOTHING;
    meter->samples = mem_alloc(SAMPLES, sizeof *meter->samples);
    return meter;
}

void meter_free(struct meter *meter)
{
    if (!meter)
        return;
    for (size_t i = 0; i < meter->tables.count; i++) {
        struct table_meter *table = meter->tables.entries[i].value;
        free(table->name);
        free(table);
    }
    map_free(&meter->tables);
    pthread_mutex_destroy(&meter->lock);
    free(meter->samples);
    free(meter);
}

static bool acquire(struct meter *meter)
{
    return meter && pthread_mutex_lock(&meter->lock) == 0;
}

/* Counts the turn so far, so that a job that is stuck shows where. */
static void settle(struct meter *meter)
{
    int64_t now_us = clock_wall_us();
    if (meter->turn != METER_NOTHING && now_us > meter->turned_us)
        meter->counts[meter->turn] += now_us - meter->turned_us;
    meter->turned_us = now_us;
}

void meter_add(struct meter *meter, enum meter_count count, int64_t amount)
{
    if (amount <= 0 || !acquire(meter))
        return;
    meter->counts[count] += amount;
    pthread_mutex_unlock(&meter->lock);
}

void meter_turn(struct meter *meter, enum meter_count to)
{
    if (!acquire(meter))
        return;
    settle(meter);
    meter->turn = to;
    pthread_mutex_unlock(&meter->lock);
}

void meter_turn_to_wait(struct meter *meter, int64_t time_us, bool reads_store)
{
    bool is_behind = time_us >= 0 && clock_wall_us() - time_us > BEHIND_US;
    bool has_backlog = meter && reads_store && !meter->is_drained;
    meter_turn(meter, !is_behind ? METER_IDLE : has_backlog ? METER_STORE : METER_SOURCE);
}

void meter_note_drained(struct meter *meter, bool is_drained)
{
    if (meter)
        meter->is_drained = is_drained;
}

void meter_plan_table(struct meter *meter, const char *db, const char *name, uint64_t expected_rows,
                      bool is_done)
{
    if (!acquire(meter))
        return;
    void **slot = map_slot_named(&meter->tables, db, name);
    struct table_meter *table = *slot;
    if (!table) {
        table = *slot = mem_alloc(1, sizeof *table);
        table->name = mem_printf("%s.%s", db, name);
    }
    if (is_done)
        table->is_done = true;
    else
        *table = (struct table_meter){table->name, 0, expected_rows, .was_seen = true};
    pthread_mutex_unlock(&meter->lock);
}

static void advance(struct meter *meter, const char *db, const char *name, uint64_t rows, bool ends)
{
    if (!acquire(meter))
        return;
    struct table_meter *table = map_get_named(&meter->tables, db, name);
    if (table && !table->is_done) {
        table->rows += rows;
        table->is_done = ends;
        meter->counts[METER_COPIED] += (int64_t)rows;
    }
    pthread_mutex_unlock(&meter->lock);
}

void meter_add_table_rows(struct meter *meter, const char *db, const char *name, uint64_t rows)
{
    advance(meter, db, name, rows, false);
}

void meter_end_table(struct meter *meter, const char *db, const char *name)
{
    advance(meter, db, name, 0, true);
}

void meter_tick(struct meter *meter, int64_t lag_us)
{
    if (!acquire(meter))
        return;
    int64_t now_ms = clock_steady_ms();
    if (!meter->sample_count || now_ms - meter->sampled_ms >= SAMPLE_MS) {
        settle(meter);
        meter->sampled_ms = now_ms;
        struct sample *sample = &meter->samples[meter->sample_count++ % SAMPLES];
        *sample = (struct sample){meter->turned_us, lag_us};
        memcpy(sample->counts, meter->counts, sizeof sample->counts);
    }
    pthread_mutex_unlock(&meter->lock);
}

/* An estimate can be low, and a table that is done needs none. */
static uint64_t rows_expected(const struct table_meter *table)
{
    return table->is_done ? table->rows : size_max(table->rows, table->expected_rows);
}

static void put_tables(const struct meter *meter, struct buf *out)
{
    for (size_t i = 0; i < meter->tables.count; i++) {
        const struct table_meter *table = meter->tables.entries[i].value;
        buf_str(out, i ? ",{\"table\":" : "{\"table\":");
        json_value_text(out, table->name);
        const char *state = table->rows ? "copying" : "waiting";
        buf_printf(out, ",\"state\":\"%s\",", table->is_done ? "copied" : state);
        if (table->was_seen)
            buf_printf(out, "\"rows\":%" PRIu64 ",\"expected_rows\":%" PRIu64 "}", table->rows,
                       rows_expected(table));
        else
            buf_str(out, "\"rows\":null,\"expected_rows\":null}");
    }
}

static void put_history(const struct meter *meter, struct buf *out)
{
    size_t first = meter->sample_count - size_min(meter->sample_count, SAMPLES);
    for (size_t i = first; i < meter->sample_count; i++) {
        const struct sample *sample = &meter->samples[i % SAMPLES];
        buf_printf(out, "%s{\"time\":%.3f", i > first ? "," : "", (double)sample->time_us / 1e6);
        if (sample->lag_us < 0)
            buf_str(out, ",\"lag_seconds\":null");
        else
            buf_printf(out, ",\"lag_seconds\":%.3f", (double)sample->lag_us / 1e6);
        for (size_t at = 0; at < COUNT_OF(sample->counts); at++)
            buf_printf(out, ",\"%s\":%" PRId64, meter_names[at], sample->counts[at]);
        buf_char(out, '}');
    }
}

static void put_activity(const int64_t *counts, struct buf *out)
{
    buf_str(out, "activity ");
    if (counts[METER_TABLES_DONE] < counts[METER_TABLES]) {
        buf_printf(out, "%" PRId64 " of %" PRId64 " tables, ", counts[METER_TABLES_DONE],
                   counts[METER_TABLES]);
        log_put_count(out, (uint64_t)counts[METER_TABLE_ROWS]);
        buf_str(out, " of about ");
        log_put_count(out, (uint64_t)counts[METER_EXPECTED]);
        buf_str(out, " rows\n");
        return;
    }
    log_put_count(out, (uint64_t)counts[METER_COPIED]);
    buf_str(out, " rows copied and ");
    log_put_count(out, (uint64_t)counts[METER_CHANGES]);
    buf_str(out, " changes applied in this run\n");
}

void meter_put(struct meter *meter, const char *detail, struct buf *out)
{
    if (!acquire(meter))
        return;
    settle(meter);
    int64_t counts[METER_COUNT];
    memcpy(counts, meter->counts, sizeof counts);
    counts[METER_TABLES] = (int64_t)meter->tables.count;
    for (size_t i = 0; i < meter->tables.count; i++) {
        const struct table_meter *table = meter->tables.entries[i].value;
        counts[METER_EXPECTED] += (int64_t)rows_expected(table);
        counts[METER_TABLE_ROWS] += (int64_t)table->rows;
        counts[METER_TABLES_DONE] += table->is_done;
    }
    struct buf json = {0};
    buf_char(&json, '[');
    if (strcmp(detail, "tables") == 0)
        put_tables(meter, &json);
    else if (strcmp(detail, "history") == 0)
        put_history(meter, &json);
    buf_char(&json, ']');
    pthread_mutex_unlock(&meter->lock);
    for (size_t i = 0; i < METER_COUNT; i++)
        buf_printf(out, "%s %" PRId64 "\n", meter_names[i], counts[i]);
    put_activity(counts, out);
    lines_put(out, "detail", buf_text(&json));
    buf_free(&json);
}
