/* What the job is doing, for whoever shows it. Any thread may call these. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum status_stage {
    STATUS_IDLE,
    STATUS_COPYING,
    STATUS_VERIFYING,
    STATUS_STREAMING,
};

struct status {
    enum status_stage stage;
    int64_t started_ms;
    uint64_t rows, expected_rows; /* While streaming, changes; nothing is expected then. */
    size_t tables, expected_tables;
    char table[400];
    uint64_t table_rows, expected_table_rows;
    int64_t lag_us; /* Negative if not known. */
};

void status_begin(enum status_stage stage, size_t expected_tables, uint64_t expected_rows);
/* Of the tables that are being read, this one is shown. */
void status_show_table(const char *db, const char *name, uint64_t rows, uint64_t expected_rows);
void status_end_table(uint64_t rows, uint64_t expected_rows);
void status_add_rows(uint64_t rows);
void status_set_lag(int64_t lag_us);
struct status status_get(void);

struct capture_ops;
/* Logs the pos of a checkpoint between two texts. */
void status_log_place(const struct capture_ops *ops, const char *before, const char *checkpoint,
                      const char *after);
