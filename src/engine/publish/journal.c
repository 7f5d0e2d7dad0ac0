#include "engine/publish/journal.h"

#include <xxhash.h>

enum {
    FORMAT_VERSION = 1
};

/* Gives the record's value to fill. One that stays empty removes the key. */
static struct buf *put(struct journal *journal, const char *kind, struct name name)
{
    char *key = name.db ? mem_printf("%s/%zu/%s%s", kind, strlen(name.db), name.db,
                                     name.name ? name.name : "")
                        : mem_strdup(kind);
    void **slot = map_slot(&journal->records, key, strlen(key));
    free(key);
    struct buf *value = *slot ? *slot : mem_alloc(1, sizeof *value);
    value->len = 0;
    return *slot = value;
}

static struct buf *put_chunk(struct journal *journal, struct name name, uint64_t number)
{
    char *kind = mem_printf("chunk/%llu", (unsigned long long)number);
    struct buf *value = put(journal, kind, name);
    free(kind);
    return value;
}

static void drop_records(struct journal *journal)
{
    for (size_t i = 0; i < journal->records.count; i++) {
        buf_free(journal->records.entries[i].value);
        free(journal->records.entries[i].value);
    }
    map_clear(&journal->records);
}

static struct unread *find_unread(struct journal *journal, struct name name)
{
    void **slot = map_slot_named(&journal->unread, name.db, name.name);
    if (*slot)
        return *slot;
    struct arena *arena = &journal->job->arena;
    struct unread *table = *slot = arena_zalloc(arena, sizeof *table);
    table->name = (struct name){arena_strdup(arena, name.db), arena_strdup(arena, name.name)};
    journal->unread_count++;
    return table;
}

static void drop_chunks(struct journal *journal, struct unread *table)
{
    while (table->finished_count) {
        struct chunk *chunk = &table->finished[--table->finished_count];
        put_chunk(journal, table->name, chunk->number);
        chunk_free(chunk);
    }
    free(table->finished);
    table->finished = NULL;
}

struct unread *journal_set_unread(struct journal *journal, struct name name, unsigned flags)
{
    struct unread *table = find_unread(journal, name);
    drop_chunks(journal, table);
    table->flags = flags;
    buf_char(put(journal, "unread", name), (char)('0' + flags));
    return table;
}

void journal_set_read(struct journal *journal, struct unread *table)
{
    drop_chunks(journal, table);
    put(journal, "unread", table->name);
    *map_slot_named(&journal->unread, table->name.db, table->name.name) = NULL;
    journal->unread_count--;
}

void journal_add_chunk(struct journal *journal, struct unread *table, const struct chunk *chunk)
{
    struct buf *value = put_chunk(journal, table->name, chunk->number);
    chunk_store(value, chunk);
    chunk_restore(ARRAY_PUSH(table->finished, table->finished_count), value->data, value->len);
}

void journal_set_added(struct journal *journal, const char *patterns)
{
    buf_str(put(journal, "added", (struct name){0}), patterns);
}

static void forget_unread(struct journal *journal)
{
    for (size_t i = 0; i < journal->unread.count; i++) {
        if (journal->unread.entries[i].value)
            journal_set_read(journal, journal->unread.entries[i].value);
    }
}

void journal_forget_all(struct journal *journal)
{
    static const char *const keys[] = {"job", "added"};
    const struct catalog *catalog = &journal->job->progress.catalog;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        put(journal, keys[i], (struct name){0});
    for (size_t i = 0; i < catalog->databases.count; i++)
        put(journal, "schema", (struct name){catalog->databases.entries[i].key});
    const struct table *table;
    for (size_t at = 0; (table = catalog_next(catalog, &at));)
        put(journal, "schema", name_of(table));
    forget_unread(journal);
    put(journal, SINK_CHECKPOINT_KEY, (struct name){0});
}

static bool recall_named(struct journal *journal, const char *key, const struct sink_record *record)
{
    bool is_chunk = strncmp(key, "chunk/", strlen("chunk/")) == 0;
    const char *at = strchr(key, '/');
    at = at && is_chunk ? strchr(at + 1, '/') : at;
    char *names;
    size_t db_len = at ? strtoul(at + 1, &names, 10) : 0;
    if (!at || *names++ != '/' || db_len > strlen(names) || !record->len)
        return false;
    struct name name = {arena_copy(&journal->job->arena, names, db_len), names + db_len};
    if (*key == 's')
        return catalog_edit_replay(&journal->job->progress.catalog, name.db,
                                   *name.name ? name.name : NULL, record->value, record->len);
    struct unread *table = find_unread(journal, name);
    if (is_chunk)
        return chunk_restore(ARRAY_PUSH(table->finished, table->finished_count), record->value,
                             record->len);
    table->flags = *(const uint8_t *)record->value - (unsigned)'0';
    return true;
}

static void recall(void *context, const struct sink_record *record)
{
    struct journal *journal = context;
    struct progress *progress = &journal->job->progress;
    if (!record->value)
        return;
    char **text = strcmp(record->key, "job") == 0                 ? &progress->mapping
                  : strcmp(record->key, SINK_CHECKPOINT_KEY) == 0 ? &progress->checkpoint
                  : strcmp(record->key, "added") == 0             ? &progress->added
                                                                  : NULL;
    if (text) {
        free(*text);
        *text = mem_strndup(record->value, record->len);
    } else {
        journal->is_damaged |= !recall_named(journal, record->key, record);
    }
}

/* Only the last setting of a key counts. They are digested, since one may hold a salt. */
static uint64_t digest_settings(const struct encoder_options *options)
{
    struct map last = {0};
    for (size_t i = 0; i < options->setting_count; i++) {
        const char *setting = options->settings[i];
        *map_slot(&last, setting, strcspn(setting, "=")) = (void *)setting;
    }
    uint64_t sum = 0;
    for (size_t i = 0; i < last.count; i++)
        sum += XXH3_64bits(last.entries[i].value, strlen(last.entries[i].value));
    map_free(&last);
    return sum;
}

/* What decides, beside the format, where a reader finds a change and what it looks like. */
static void describe_messages(const struct spec *spec, struct buf *out)
{
    const char *topic = endpoint_property(&spec->target, "topic"),
               *ddl_topic = endpoint_property(&spec->target, "ddl-topic");
    if (topic)
        buf_printf(out, "--topic %s\n", topic);
    if (ddl_topic)
        buf_printf(out, "ddl-topic=%s\n", ddl_topic);
    if (spec->encoding.bigint_strings)
        buf_str(out, "--json-bigint string\n");
    if (spec->encoding.setting_count)
        buf_printf(out, "--format-option (digest %016llx)\n",
                   (unsigned long long)digest_settings(&spec->encoding));
}

bool journal_prepare(struct journal *journal, struct error *err)
{
    struct job *job = journal->job;
    const struct spec *spec = job->spec;
    struct buf identity = {0};
    buf_printf(&identity, "%d\n--format %s\n", FORMAT_VERSION, spec->format ? spec->format : "");
    journal->format_len = identity.len;
    describe_messages(spec, &identity);
    stage_describe(&spec->stage, &identity);
    journal->identity = buf_take(&identity);
    journal->request = (struct sink_request){&spec->target,
                                             spec->name,
                                             spec->state_dir,
                                             spec->format,
                                             .catalog = &job->progress.catalog,
                                             .recall = recall,
                                             .context = journal};
    if (spec->format)
        journal->request.encoder = spec->open_encoder(spec->format, &spec->encoding, err);
    return !spec->format || journal->request.encoder;
}

bool journal_open(struct journal *journal, struct error *err)
{
    const struct spec *spec = journal->job->spec;
    struct progress *progress = &journal->job->progress;
    journal->sink = spec->target.driver->sink->open(&journal->request, err);
    if (!journal->sink)
        return false;
    progress->exists = progress->mapping != NULL;
    progress->must_copy = journal->unread_count;
    if (progress->exists && strtol(progress->mapping, NULL, 10) > FORMAT_VERSION) {
        error_format(err, ERROR_UNSUPPORTED, "the progress of job %s has a newer format",
                     spec->name);
        return error_hint(err, "use the newer dbweir that wrote it");
    }
    return !journal->is_damaged ||
           error_set(err, ERROR_CORRUPT, "the progress of job %s on %s is damaged", spec->name,
                     spec->target.display);
}

bool journal_check_identity(struct journal *journal, struct error *err)
{
    const struct progress *progress = &journal->job->progress;
    if (!progress->exists)
        buf_str(put(journal, "job", (struct name){0}), journal->identity);
    if (!progress->exists || strcmp(progress->mapping, journal->identity) == 0)
        return true;
    error_format(
        err, ERROR_CONFIG,
        "the target already has a job named %s, with other tables, names, topics or format: it "
        "has \"%s\", and this one \"%s\"",
        journal->job->spec->name, progress->mapping + strspn(progress->mapping, "0123456789\n"),
        journal->identity + 2);
    for (char *line = err->message; (line = strchr(line, '\n'));)
        *line = ' ';
    return error_hint(err, "repeat that job's arguments to carry it on; or give this one another "
                           "--name, and with sync the place where that job stopped as --from");
}

void journal_close(struct journal *journal)
{
    if (journal->sink)
        journal->job->spec->target.driver->sink->close(journal->sink);
    if (journal->request.encoder)
        journal->request.encoder->close(journal->request.encoder);
    forget_unread(journal);
    drop_records(journal);
    map_free(&journal->records);
    map_free(&journal->unread);
    free(journal->identity);
}

bool journal_write(struct journal *journal, const struct batch *batch, struct error *err)
{
    for (const struct catalog_edit *edit = batch->edits; edit < batch->edits + batch->edit_count;
         edit++)
        catalog_edit_pack(edit, put(journal, "schema", (struct name){edit->db, edit->name}));
    batch_replay_edits(batch, &journal->job->progress.catalog);
    journal->has_written |= batch->change_count || batch->edit_count;
    return (!batch->change_count && !batch->edit_count) ||
           journal->job->spec->target.driver->sink->write(journal->sink, batch, err);
}

bool journal_commit(struct journal *journal, const char *checkpoint, struct error *err)
{
    struct progress *progress = &journal->job->progress;
    if (checkpoint && (!progress->checkpoint || strcmp(checkpoint, progress->checkpoint) != 0))
        buf_str(put(journal, SINK_CHECKPOINT_KEY, (struct name){0}), checkpoint);
    size_t count = journal->records.count;
    struct sink_record *records = mem_alloc(count + 1, sizeof *records);
    for (size_t i = 0; i < count; i++) {
        const struct buf *value = journal->records.entries[i].value;
        records[i] = (struct sink_record){journal->records.entries[i].key,
                                          value->len ? value->data : NULL, value->len};
    }
    bool ok = journal->job->spec->target.driver->sink->commit(journal->sink, records, count, err);
    free(records);
    drop_records(journal);
    journal->has_written = false;
    if (ok && checkpoint)
        mem_replace(&progress->checkpoint, checkpoint);
    return ok;
}
