/*
 * CREATE TABLE source (columns) WITH ('connector' = 'oraclelogminer-x', ...);
 * CREATE TABLE sink (columns) WITH (...);
 * INSERT INTO sink SELECT * | columns FROM source;
 */
#include "job/chunjun/job.h"

#include "sql/lexer.h"

#include <strings.h>

struct names {
    const char **items;
    size_t count;
};

struct declared {
    const char *name;
    struct names columns;
    struct job_side side;
};

struct script {
    struct chunjun_job job;
    struct lexer lexer;
    struct declared *tables;
    size_t table_count;
    const struct declared *source, *sink;
    struct names selected;
};

static bool recognises(const struct job_text *file)
{
    return (!file->root || file->root->kind != JSON_NODE_OBJECT ||
            strcasestr(file->text, "CREATE TABLE")) &&
           strstr(file->text, "'oraclelogminer-x'");
}

static size_t here(const struct script *self)
{
    return (size_t)(self->lexer.token.text - self->job.file->text);
}

static bool expect(struct script *self, const char *phrase, struct error *err)
{
    return lexer_accept(&self->lexer, phrase) ||
           chunjun_refuse(&self->job, here(self), err, "%s is expected", phrase);
}

static const char *take_value(struct script *self)
{
    const char *value = lexer_value(&self->lexer, &self->job.arena, NULL);
    lexer_next(&self->lexer);
    return value;
}

/* Gives the last part of a qualified name. */
static const char *take_name(struct script *self)
{
    const char *name = take_value(self);
    while (lexer_accept(&self->lexer, "."))
        name = take_value(self);
    return name;
}

static void skip_element(struct lexer *lexer)
{
    for (int depth = 0; lexer->token.kind != TOKEN_END && (depth || !lexer_at(lexer, ",|)"));
         lexer_next(lexer))
        depth += lexer_at(lexer, "(|<") - (depth && lexer_at(lexer, ")|>"));
}

static bool take_table(struct script *self, struct error *err)
{
    struct lexer *lexer = &self->lexer;
    struct declared table = {.side.offset = here(self)};
    lexer_accept(lexer, "IF NOT EXISTS");
    table.name = take_name(self);
    if (!expect(self, "(", err))
        return false;
    do {
        if (!lexer_at(lexer, "PRIMARY KEY|CONSTRAINT|WATERMARK FOR"))
            *ARENA_PUSH(&self->job.arena, table.columns.items, table.columns.count) =
                take_value(self);
        if (lexer_at(lexer, "AS") && table.columns.count) /* Computed, and not the source's. */
            table.columns.count--;
        skip_element(lexer);
    } while (lexer_accept(lexer, ","));
    if (!expect(self, ")", err))
        return false;
    if (lexer_accept(lexer, "COMMENT"))
        lexer_next(lexer);
    if (!expect(self, "WITH (", err))
        return false;
    while (lexer->token.kind == TOKEN_STRING) {
        size_t offset = here(self);
        const char *key = take_value(self);
        if (!expect(self, "=", err))
            return false;
        chunjun_add(&self->job, &table.side, key, take_value(self), offset);
        lexer_accept(lexer, ",");
    }
    *ARENA_PUSH(&self->job.arena, self->tables, self->table_count) = table;
    return expect(self, ")", err);
}

static const struct declared *take_declared(struct script *self, struct error *err)
{
    size_t offset = here(self);
    const char *name = take_name(self);
    for (size_t i = 0; i < self->table_count; i++) {
        if (strcmp(self->tables[i].name, name) == 0)
            return &self->tables[i];
    }
    chunjun_refuse(&self->job, offset, err, "the table %s has not been created", name);
    return NULL;
}

static bool take_insert(struct script *self, struct error *err)
{
    struct lexer *lexer = &self->lexer;
    if (!(self->sink = take_declared(self, err)) || !expect(self, "SELECT", err))
        return false;
    do {
        *ARENA_PUSH(&self->job.arena, self->selected.items, self->selected.count) = take_name(self);
        if (lexer_accept(lexer, "AS"))
            lexer_next(lexer);
    } while (lexer_accept(lexer, ","));
    if (!lexer_accept(lexer, "FROM"))
        return chunjun_refuse(&self->job, here(self), err, "only columns, or *, can be selected");
    if (!(self->source = take_declared(self, err)))
        return false;
    if (strcmp(self->selected.items[0], "*") == 0)
        self->selected = self->source->columns;
    if (lexer_accept(lexer, "AS") || (lexer_at_name(lexer) && !lexer_at(lexer, "WHERE|JOIN")))
        lexer_next(lexer);
    return lexer->token.kind == TOKEN_END || lexer_at(lexer, ";") ||
           chunjun_refuse(&self->job, here(self), err,
                          "the query may not filter, join or group; --where filters rows");
}

static bool take_statements(struct script *self, struct error *err)
{
    struct lexer *lexer = &self->lexer;
    for (bool ok = true; ok;) {
        while (lexer_accept(lexer, ";"))
            continue;
        if (lexer->token.kind == TOKEN_END)
            return true;
        if (!self->sink && lexer_accept(lexer, "CREATE TABLE|CREATE TEMPORARY TABLE")) {
            ok = take_table(self, err);
        } else if (!self->sink && lexer_accept(lexer, "INSERT INTO")) {
            ok = take_insert(self, err);
        } else {
            ok = lexer_at(lexer, "SET") ||
                 chunjun_refuse(&self->job, here(self), err,
                                "a job is CREATE TABLE statements, and then one INSERT INTO");
            while (lexer->token.kind != TOKEN_END && !lexer_at(lexer, ";"))
                lexer_next(lexer);
        }
    }
    return false;
}

static const char *join(struct script *self, struct names names, bool quotes)
{
    struct buf list = {0};
    for (size_t i = 0; i < names.count; i++)
        buf_printf(&list, "%s%s", i ? "," : "",
                   quotes ? chunjun_quote(&self->job, names.items[i], strlen(names.items[i]))
                          : names.items[i]);
    const char *text = arena_strdup(&self->job.arena, buf_text(&list));
    buf_free(&list);
    return text;
}

/* The sink's columns take the selected ones in order. */
static bool add_columns(struct script *self, struct error *err)
{
    struct chunjun_job *job = &self->job;
    const struct names *theirs = &self->sink->columns;
    size_t offset = job->writer.offset;
    if (theirs->count != self->selected.count)
        return chunjun_refuse(job, offset, err, "it has %zu columns, and %zu are selected",
                              theirs->count, self->selected.count);
    bool ok = draft_add(job->draft, OPTION_COLUMNS, join(self, self->selected, true), offset, err);
    for (size_t i = 0; ok && i < theirs->count; i++) {
        const char *from = self->selected.items[i], *to = theirs->items[i];
        ok =
            strcmp(from, to) == 0 || chunjun_option(job, OPTION_RENAME_COLUMN, offset, err, "%s=%s",
                                                    chunjun_quote(job, from, strlen(from)),
                                                    chunjun_quote(job, to, strlen(to)));
    }
    return ok;
}

static bool add_shape(struct script *self, struct names columns, const char *shape,
                      struct error *err)
{
    struct chunjun_job *job = &self->job;
    const struct job_setting *standard = chunjun_find(&job->reader, "timestamp-format.standard");
    size_t offset = job->writer.offset;
    return draft_add(job->draft, OPTION_FORMAT, "chunjun", offset, err) &&
           chunjun_option(job, OPTION_FORMAT_OPTION, offset, err, "columns=%s",
                          join(self, columns, false)) &&
           (!shape || draft_add(job->draft, OPTION_FORMAT_OPTION, shape, offset, err)) &&
           (!standard || strcasecmp(standard->value, "ISO-8601") != 0 ||
            draft_add(job->draft, OPTION_FORMAT_OPTION, "iso=true", offset, err));
}

static bool add_kafka(struct script *self, bool upserts, struct error *err)
{
    static const char *const formats[] = {NULL, "flink", "canal", "maxwell"};
    struct chunjun_job *job = &self->job;
    const struct job_setting *format = chunjun_find(&job->writer, "format|value.format");
    int which = format ? choice_find("json|debezium-json|canal-json|maxwell-json", format->value,
                                     strlen(format->value))
                       : 0;
    if (which < 0)
        return chunjun_refuse(job, format->offset, err,
                              "the format must be json, debezium-json, canal-json or maxwell-json");
    return chunjun_to_kafka(job, "properties.bootstrap.servers", "properties.", err) &&
           add_columns(self, err) &&
           (which ? draft_add(job->draft, OPTION_FORMAT, formats[which], format->offset, err)
                  : add_shape(self, self->sink->columns, "names=true", err) &&
                        (!upserts || draft_add(job->draft, OPTION_FORMAT_OPTION, "upsert=true",
                                               job->writer.offset, err)));
}

static int find_connector(const struct declared *table, const char *names)
{
    const struct job_setting *connector = chunjun_find(&table->side, "connector");
    return connector ? choice_find(names, connector->value, strlen(connector->value)) : -1;
}

static bool translate_script(struct script *self, struct error *err)
{
    struct chunjun_job *job = &self->job;
    if (!self->sink && self->table_count == 1) { /* With no sink, its rows are printed. */
        self->source = self->tables;
        self->selected = self->source->columns;
    }
    if (!self->source || find_connector(self->source, "oraclelogminer-x") < 0)
        return chunjun_refuse(
            job, 0, err, "it needs an INSERT INTO that selects from the oraclelogminer-x table");
    job->reader = self->source->side;
    job->writer = self->sink ? self->sink->side : job->reader;
    int sink = self->sink
                   ? find_connector(
                         self->sink,
                         "stream-x|print|kafka-x|kafka|upsert-kafka-x|upsert-kafka|mysql-x|jdbc")
                   : 0;
    if (sink < 0)
        return chunjun_refuse(
            job, job->writer.offset, err,
            "the sink's connector must be stream-x, kafka-x, upsert-kafka-x or mysql-x");
    if (sink < 2)
        return chunjun_to_print(job, err) && add_shape(self, self->selected, NULL, err);
    return sink < 6 ? add_kafka(self, sink >= 4, err)
                    : chunjun_to_mysql(job, err) && add_columns(self, err);
}

static bool translate(const struct job_text *file, struct job_draft *draft, struct error *err)
{
    struct script self = {
        {file, draft, .is_sql = true},
        lexer_over(file->text, file->len,
                   (struct lexer_rules){.no_backslash_escapes = true, .oracle = true})};
    bool ok = take_statements(&self, err) && translate_script(&self, err);
    arena_free(&self.job.arena);
    return ok;
}

const struct foreign_reader foreign_chunjun_sql = {recognises, translate};
