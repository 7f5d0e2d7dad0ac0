#include "engine/apply/altered.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/word.h"
#include "model/value.h"

#define RECORDED_VALUE_BYTES (64 * KIB)
#define RECORDS_BYTES (128 * KIB)

enum {
    SHOWN_VALUE_BYTES = 60
};

static struct name records_table(const struct job *job)
{
    return (struct name){job->spec->progress_db, OWN_PREFIX "_altered"};
}

bool altered_prepare(struct job *job, struct error *err)
{
    const struct dialect_ops *dialect = job->to->dialect;
    const char *key = dialect->key_type, *text = dialect->text_type;
    if (job->spec->stage.lossy.count)
        writer_add(&job->writer,
                   "CREATE TABLE IF NOT EXISTS %t (job %s NOT NULL, epoch BIGINT NOT NULL, seq "
                   "BIGINT NOT NULL, "
                   "db %s NOT NULL, name %s NOT NULL, column_name %s NOT NULL, row_key %s NOT "
                   "NULL, policy %s NOT NULL, "
                   "source_value %s NOT NULL, pos %s, PRIMARY KEY (job, epoch, seq))%s",
                   records_table(job), key, key, key, key, text, key, text, text,
                   dialect->table_options);
    return writer_flush(&job->writer, err);
}

void altered_forget(struct job *job, struct name table)
{
    if (job->spec->stage.lossy.count)
        writer_add(&job->writer, "DELETE FROM %t WHERE job = %q AND db = %q AND name = %q",
                   records_table(job), job->spec->name, table.db, table.name);
}

/* Unique within the process, which has its epoch to itself. */
static uint64_t next_number(void)
{
    static atomic_uint_fast64_t last;
    return ++last;
}

static void record(struct altered *altered, const struct binding *binding,
                   const struct change *change, size_t column, enum loss kind)
{
    const struct job *job = altered->job;
    const struct table *table = change->table;
    const struct loss_kind *loss = &loss_kinds[kind];
    struct buf key = {0}, value = {0}, *out = &altered->records;
    bool has_key = !change->before || table_row_has_key(table, change->after) || !table->identity;
    value_describe_key(&key, table, has_key ? change->after : change->before);
    value_describe(&value, &table->columns[column].type, &change->after[column],
                   RECORDED_VALUE_BYTES);
    char *policy =
        mem_printf("%s=%s", loss->name, loss->policies[binding->fits[column].policies[kind]]);
    const char *texts[] = {
        job->spec->name, table->db, table->name,      binding->table->columns[column].name,
        buf_text(&key),  policy,    buf_text(&value), change->txn ? change->txn->pos : "copy"};
    buf_printf(out, "%s(%llu,%llu", out->len ? "," : "", (unsigned long long)job->progress.epoch,
               (unsigned long long)next_number());
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        buf_char(out, ',');
        job->to->dialect->put_text(out, texts[i], strlen(texts[i]));
    }
    buf_char(out, ')');
    log_warn_once("%s.%s.%s has %s: applying %s, and recording each such value in %s.%s", table->db,
                  table->name, table->columns[column].name, loss->what, policy,
                  records_table(job).db, records_table(job).name);
    free(policy);
    buf_free(&key);
    buf_free(&value);
}

static bool refuse(const struct binding *binding, const struct change *change,
                   const struct cell *row, size_t column, enum loss kind, struct error *err)
{
    const struct table *table = change->table;
    struct buf key = {0}, value = {0}, rule = {0};
    value_describe_key(&key, table, row);
    value_describe(&value, &table->columns[column].type, &row[column], SHOWN_VALUE_BYTES);
    lossy_put_proposal(&rule, binding->source, table, column, kind);
    error_format(err, ERROR_UNSUPPORTED, "%s%s%s.%s, row %s: the target cannot hold %s in %s: %s",
                 change->txn ? change->txn->pos : "", change->txn ? ": " : "", binding->source.db,
                 binding->source.name, buf_text(&key), loss_kinds[kind].what,
                 table->columns[column].name, buf_text(&value));
    error_advise(
        err, "%srun again with --lossy %s; `dbweir check --values` lists all such values",
        binding->fits[column].policies[kind] == LOSS_TO_NULL ? "that column takes no NULL: " : "",
        word_of("%s", buf_text(&rule)).text);
    buf_free(&key);
    buf_free(&value);
    buf_free(&rule);
    return false;
}

/* The children may hold something else for the same value, or NULL, and so cannot be found. */
static bool refuse_cascade(const struct binding *binding, const struct change *change,
                           size_t column, enum loss kind, struct error *err)
{
    struct buf key = {0};
    value_describe_key(&key, change->table, change->before);
    error_format(err, ERROR_UNSUPPORTED,
                 "%s: %s.%s, row %s: a change cascades from %s, where a policy has altered %s",
                 change->txn->pos, binding->source.db, binding->source.name, buf_text(&key),
                 change->table->columns[column].name, loss_kinds[kind].what);
    buf_free(&key);
    return error_hint(err, "have migrate copy the table again with --recopy TABLE");
}

/* An old row was settled when it was written, and so was a value that an update leaves alone. */
static bool settle(struct altered *altered, const struct binding *binding,
                   const struct change *change, const uint8_t *losses, bool is_old,
                   struct error *err)
{
    for (size_t column = 0; column < change->table->column_count; column++) {
        for (enum loss kind = 0; losses[column] >> kind; kind++) {
            if (!(losses[column] >> kind & 1))
                continue;
            if (binding_stops_at(binding, column, kind))
                return refuse(binding, change, is_old ? change->before : change->after, column,
                              kind, err);
            if (change->txn && binding_cascades_by(binding, change, column))
                return refuse_cascade(binding, change, column, kind, err);
            if (!is_old &&
                (!change->before || !value_equal(&change->table->columns[column].type,
                                                 &change->before[column], &change->after[column])))
                record(altered, binding, change, column, kind);
        }
    }
    return true;
}

bool altered_fit(struct altered *altered, const struct binding *binding, struct change *change,
                 struct error *err)
{
    const struct cell *images[] = {change->before, change->after};
    for (size_t i = 0; i < 2; i++) {
        const uint8_t *losses = NULL;
        if (images[i])
            images[i] = binding_fit(binding, images[i], i == 0, &altered->arena, &losses);
        if (losses && !settle(altered, binding, change, losses, i == 0, err))
            return false;
    }
    change->before = images[0];
    change->after = images[1];
    return altered->records.len < RECORDS_BYTES || altered_flush(altered, err);
}

bool altered_flush(struct altered *altered, struct error *err)
{
    struct writer *writer = altered->writer;
    if (altered->records.len)
        writer_add(writer,
                   "INSERT INTO %t (epoch, seq, job, db, name, column_name, row_key, policy, "
                   "source_value, pos) VALUES %s",
                   records_table(altered->job), buf_text(&altered->records));
    altered->records.len = 0;
    return writer_flush_if_full(writer, err);
}

void altered_reset(struct altered *altered)
{
    arena_reset(&altered->arena);
    altered->records.len = 0;
}

void altered_free(struct altered *altered)
{
    arena_free(&altered->arena);
    buf_free(&altered->records);
}
