#include "engine/status.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "driver/driver.h"

#include <stdio.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Takes the lock, and gives the status of the caller's job. */
static struct status *acquire(void)
{
    static struct status of_process;
    const struct scope *scope = scope_current();
    pthread_mutex_lock(&lock);
    return scope && scope->status ? scope->status : &of_process;
}

void status_begin(enum status_stage stage, size_t expected_tables, uint64_t expected_rows)
{
    struct status *current = acquire();
    *current = (struct status){stage, clock_steady_ms(), .expected_rows = expected_rows,
                               .expected_tables = expected_tables, .lag_us = -1};
    pthread_mutex_unlock(&lock);
}

void status_show_table(const char *db, const char *name, uint64_t rows, uint64_t expected_rows)
{
    struct status *current = acquire();
    snprintf(current->table, sizeof current->table, "%s.%s", db, name);
    current->table_rows = rows;
    current->expected_table_rows = expected_rows;
    pthread_mutex_unlock(&lock);
}

void status_end_table(uint64_t rows, uint64_t expected_rows)
{
    struct status *current = acquire();
    current->tables++;
    current->expected_rows += rows - expected_rows; /* Now exact. */
    pthread_mutex_unlock(&lock);
}

void status_add_rows(uint64_t rows)
{
    struct status *current = acquire();
    current->rows += rows;

    pthread_mutex_unlock(&lock);
}

void status_set_lag(int64_t lag_us)
{
    struct status *current = acquire();
    current->lag_us = lag_us < 0 ? 0 : lag_us;
    pthread_mutex_unlock(&lock);
}

struct status status_get(void)
{
    struct status *current = acquire();
    struct status copy = *current;
    pthread_mutex_unlock(&lock);
    return copy;
}

void status_log_place(const struct capture_ops *ops, const char *before, const char *checkpoint,
                      const char *after)
{
    struct buf pos = {0};
    ops->put_pos(&pos, checkpoint);
    log_info("%s %s%s", before, buf_text(&pos), after);
    buf_free(&pos);
}
