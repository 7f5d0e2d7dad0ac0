#include "web/metrics.h"

#include "base/log.h"

enum source {
    FROM_COUNT,
    FROM_TIMES,
    FROM_STAGE,
    FROM_UP,
    FROM_LAG,
    FROM_RESTARTS,
};

/* A name that ends in _total is a counter's, and any other a gauge's. */
static const struct metric {
    const char *name, *help;
    enum source source;
    enum meter_count count;
} metrics[] = {
    {"dbweir_job_up", "Whether the job's process is running.", FROM_UP},
    {"dbweir_job_stage", "1 for the stage that the job is in, and 0 for the others.", FROM_STAGE},
    {"dbweir_job_lag_seconds", "How far the target is behind the source.", FROM_LAG},
    {"dbweir_job_restarts_total", "Failures after which the job was to start again.",
     FROM_RESTARTS},
    {"dbweir_job_retries_total", "Attempts that a passing failure ended.", .count = METER_RETRIES},
    {"dbweir_job_changes_total", "Changed rows written to the target.", .count = METER_CHANGES},
    {"dbweir_job_copied_rows_total", "Rows read for copies.", .count = METER_COPIED},
    {"dbweir_job_copy_expected_rows", "Rows that the copy is estimated to have.",
     .count = METER_EXPECTED},
    {"dbweir_job_copy_done_rows", "Rows of those that have been read.", .count = METER_TABLE_ROWS},
    {"dbweir_job_tables", "Tables that are copied or to be copied.", .count = METER_TABLES},
    {"dbweir_job_copied_tables", "Tables that are copied.", .count = METER_TABLES_DONE},
    {"dbweir_job_time_seconds_total", "Time spent on the source, the store or the target, or idle.",
     FROM_TIMES},
};

/* Prometheus keeps the label `job` for itself, so ours is `name`. */
static void put_sample(struct buf *out, const struct metric *metric, const struct look *look,
                       const char *label, const char *label_value, double value)
{
    struct buf name = {0};
    log_put_printable(&name, look->name, strlen(look->name));
    buf_printf(out, "%s{name=\"", metric->name);
    for (const char *at = buf_text(&name); *at; at++)
        buf_printf(out, *at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
    if (label)
        buf_printf(out, "\",%s=\"%s", label, label_value);
    buf_printf(out, "\"} %.15g\n", value);
    buf_free(&name);
}

/* What is not known is left out, and never given as 0. */
static void put_samples(struct buf *out, const struct metric *metric, const struct look *look)
{
    static const char *const parts[] = {"idle", "source", "store", "target"};
    switch (metric->source) {
    case FROM_COUNT:
        if (look->has_answered)
            put_sample(out, metric, look, NULL, NULL, (double)look->counts[metric->count]);
        break;
    case FROM_TIMES:
        for (size_t i = 0; look->has_answered && i < COUNT_OF(parts); i++)
            put_sample(out, metric, look, "part", parts[i], (double)look->counts[i] / 1e6);
        break;
    case FROM_STAGE:
        for (const char *const *stage = look_stages; *stage; stage++)
            put_sample(out, metric, look, "stage", *stage, strcmp(*stage, look->stage) == 0);
        break;
    case FROM_UP:
        put_sample(out, metric, look, NULL, NULL, look->pid != 0);
        break;
    case FROM_LAG:
        if (look->card.lag_us >= 0)
            put_sample(out, metric, look, NULL, NULL, (double)look->card.lag_us / 1e6);
        break;
    case FROM_RESTARTS:
        put_sample(out, metric, look, NULL, NULL, (double)look->restarts);
        break;
    }
}

void metrics_put(struct buf *out, const struct looks *looks)
{
    buf_str(out, "# HELP dbweir_build_info The version of dbweir.\n# TYPE dbweir_build_info gauge\n"
                 "dbweir_build_info{version=\"" DBWEIR_VERSION "\"} 1\n");
    for (const struct metric *metric = metrics; metric < metrics + COUNT_OF(metrics); metric++) {
        buf_printf(out, "# HELP %s %s\n# TYPE %s %s\n", metric->name, metric->help, metric->name,
                   strstr(metric->name, "_total") ? "counter" : "gauge");
        for (size_t i = 0; i < looks->count; i++)
            put_samples(out, metric, &looks->items[i]);
    }
}
