#include "job/chunjun/job.h"

#include "base/log.h"
#include "base/number.h"
#include "model/datetime.h"
#include "oracle/server/settings.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

void chunjun_add(struct chunjun_job *job, struct job_side *side, const char *key, const char *value,
                 size_t offset)
{
    *ARENA_PUSH(&job->arena, side->items, side->count) = (struct job_setting){key, value, offset};
}

static bool is_named(const struct job_setting *setting, const char *names)
{
    return choice_find(names, setting->key, strlen(setting->key)) >= 0;
}

const struct job_setting *chunjun_find(const struct job_side *side, const char *names)
{
    for (size_t i = side->count; i--;) {
        if (is_named(&side->items[i], names) && *side->items[i].value)
            return &side->items[i];
    }
    return NULL;
}

bool chunjun_refuse(const struct chunjun_job *job, size_t offset, struct error *err,
                    const char *format, ...)
{
    struct arena arena = {0};
    va_list args;
    va_start(args, format);
    error_format(err, ERROR_USAGE, "%s", arena_vprintf(&arena, format, args));
    va_end(args);
    arena_free(&arena);
    return job_text_blame(job->file, offset, err);
}

const struct job_setting *chunjun_require(const struct chunjun_job *job,
                                          const struct job_side *side, const char *names,
                                          struct error *err)
{
    const struct job_setting *setting = chunjun_find(side, names);
    const char *other = strrchr(names, '|');
    const char *name = job->is_sql && other ? other + 1 : names;
    if (!setting)
        chunjun_refuse(job, side->offset, err, "%.*s is missing", (int)strcspn(name, "|"), name);
    return setting;
}

bool chunjun_option(struct chunjun_job *job, enum option_id id, size_t offset, struct error *err,
                    const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *value = arena_vprintf(&job->arena, format, args);
    va_end(args);
    return draft_add(job->draft, id, value, offset, err);
}

const char *chunjun_quote(struct chunjun_job *job, const char *name, size_t len)
{
    len -= len > 2 && *name == '"' ? (name++, 2U) : 0;
    char *quoted = arena_alloc(&job->arena, 2 * len + 3), *at = quoted;
    *at++ = '`';
    for (size_t i = 0; i < len; i++) {
        if (name[i] == '`')
            *at++ = '`';
        *at++ = name[i];
    }
    memcpy(at, "`", 2);
    return quoted;
}

/* A value that is nothing but ${NAME} comes from the environment. */
static bool put_escaped(struct chunjun_job *job, struct buf *out, const struct job_setting *setting,
                        struct error *err)
{
    struct buf value = {0};
    const char *text = setting->value;
    bool is_variable = strncmp(text, "${", 2) == 0 && strchr(text, '}') == text + strlen(text) - 1;
    bool ok = !is_variable || draft_expand(job->draft, text, &value, err) ||
              job_text_blame(job->file, setting->offset, err);
    text = is_variable ? buf_text(&value) : text;
    oracle_put_escaped(out, text, strlen(text));
    buf_free(&value);
    return ok;
}

static bool put_account(struct chunjun_job *job, const struct job_side *side, bool needs_password,
                        struct buf *url, struct error *err)
{
    const struct job_setting *user = chunjun_require(job, side, "username", err),
                             *password = chunjun_find(side, "password");
    if (!user || !put_escaped(job, url, user, err) ||
        (needs_password && !getenv("DBWEIR_SOURCE_PASSWORD") &&
         !chunjun_require(job, side, "password", err)))
        return false;
    buf_str(url, password ? ":" : "");
    bool ok = !password || put_escaped(job, url, password, err);
    buf_char(url, '@');
    return ok;
}

static void begin_parameter(struct buf *url, const char *key)
{
    buf_printf(url, "%c%s=", strchr(buf_text(url), '?') ? '&' : '?', key);
}

/* The reader */

/* [PDB.]OWNER.TABLE, where the table may be *. */
static bool add_table(struct chunjun_job *job, const char *text, size_t len, size_t offset,
                      struct buf *url, const char **pdb, struct error *err)
{
    const char *dot = memrchr(text, '.', len);
    const char *first = dot ? memrchr(text, '.', (size_t)(dot - text)) : NULL;
    const char *owner = first ? first + 1 : text;
    size_t name_len = dot ? (size_t)(text + len - dot - 1) : 0;
    if (!name_len || owner == dot || *owner == '*')
        return chunjun_refuse(job, offset, err, "the table %.*s is not SCHEMA.TABLE or SCHEMA.*",
                              (int)len, text);
    const char *container = first ? arena_copy(&job->arena, text, (size_t)(first - text)) : NULL;
    if (container && *pdb && strcasecmp(container, *pdb) != 0)
        return chunjun_refuse(job, offset, err, "a job reads one pluggable database, not %s and %s",
                              *pdb, container);
    if (container && !*pdb) {
        begin_parameter(url, "pdb");
        oracle_put_escaped(url, *pdb = container, strlen(container));
    }
    bool is_all = name_len == 1 && dot[1] == '*', is_first = !job->table.db;
    const char *name = is_all ? "*" : chunjun_quote(job, dot + 1, name_len);
    job->table = (struct name){chunjun_quote(job, owner, (size_t)(dot - owner)),
                               is_first && !is_all ? name : NULL};
    return chunjun_option(job, OPTION_TABLES, offset, err, "%s.%s", job->table.db, name);
}

static bool add_tables(struct chunjun_job *job, struct buf *url, struct error *err)
{
    const char *pdb = NULL;
    bool ok = true;
    for (const struct job_setting *item = job->reader.items;
         item < job->reader.items + job->reader.count; item++) {
        for (const char *at = item->value; ok && is_named(item, "table") && *at;
             at += strspn(at, ", ")) {
            size_t len = strcspn(at, ",");
            ok = add_table(job, at, len, item->offset, url, &pdb, err);
            at += len;
        }
    }
    return ok;
}

static bool add_numbers(struct chunjun_job *job, struct buf *url, struct error *err)
{
    for (const struct oracle_setting *own = oracle_settings;
         own < oracle_settings + ORACLE_NUMBER_COUNT; own++) {
        const struct job_setting *setting = chunjun_find(
            &job->reader, arena_printf(&job->arena, "%s|%s", own->name, own->other_name));
        uint64_t number =
            job->is_sql && own == &oracle_settings[ORACLE_CACHE_TRANSACTIONS] ? 800 : own->usual;
        if (setting && !oracle_read_number(own, setting->value, &number, err))
            return job_text_blame(job->file, setting->offset, err);
        if (number != own->usual) {
            begin_parameter(url, own->name);
            buf_u64(url, number);
        }
    }
    return true;
}

static bool add_source(struct chunjun_job *job, struct error *err)
{
    static const char scheme[] = "oracle://";
    const struct job_setting *jdbc = chunjun_require(job, &job->reader, "jdbcUrl|url", err);
    char *address = jdbc ? oracle_url_from_jdbc(jdbc->value) : NULL;
    if (!address)
        return jdbc && chunjun_refuse(job, jdbc->offset, err,
                                      "%s does not start with jdbc:oracle:", jdbc->key);
    struct buf url = {0};
    buf_str(&url, scheme);
    bool ok = put_account(job, &job->reader, true, &url, err);
    buf_str(&url, strrchr(address, '@') ? strrchr(address, '@') + 1 : address + strlen(scheme));
    ok = ok && add_tables(job, &url, err) && add_numbers(job, &url, err) &&
         draft_set_source(job->draft, buf_text(&url), jdbc->offset, err);
    free(address);
    buf_free(&url);
    return ok;
}

static bool add_start(struct chunjun_job *job, bool has_target, struct error *err)
{
    const struct job_setting *position = chunjun_find(&job->reader, "readPosition|read-position");
    const char *word = position ? position->value : "current";
    size_t offset = position ? position->offset : job->reader.offset;
    int kind = choice_find("current|all|scn|time", word, strlen(word));
    if (kind < 0)
        return chunjun_refuse(job, offset, err,
                              "the read position %s is not all, current, time or scn", word);
    if (kind < 2)
        return (!kind && !has_target) ||
               draft_add(job->draft, OPTION_FROM, kind ? "earliest" : "now", offset, err);
    const struct job_setting *start = chunjun_require(
        job, &job->reader, kind == 2 ? "startSCN|start-scn" : "startTime|start-time", err);
    uint64_t number;
    if (!start)
        return false;
    if (!number_parse_u64(start->value, strlen(start->value), &number) ||
        (kind == 3 && (!number || number > 200000000000000)))
        return chunjun_refuse(job, start->offset, err, "%s is not %s", start->key,
                              kind == 2 ? "a number" : "a time in milliseconds since 1970");
    if (kind == 2)
        return chunjun_option(job, OPTION_FROM, start->offset, err, "scn:%" PRIu64, number);
    char time[DATETIME_MAX_LEN + 1];
    *datetime_put_rfc3339(time, (int64_t)number * 1000, 3) = '\0';
    return chunjun_option(job, OPTION_FROM, start->offset, err, "time:%s", time);
}

static bool add_operations(struct chunjun_job *job, struct error *err)
{
    const struct job_setting *cat = chunjun_find(&job->reader, "cat");
    unsigned kinds = 0;
    for (const char *at = cat ? cat->value : ""; *(at += strspn(at, ", "));
         at += strcspn(at, ", ")) {
        int kind = choice_find("insert|update|delete", at, strcspn(at, ", "));
        if (kind < 0)
            return chunjun_refuse(job, cat->offset, err,
                                  "cat may have only INSERT, UPDATE and DELETE");
        kinds |= 1U << kind;
    }
    const char *list = arena_printf(&job->arena, "%s%s%s", kinds & 1 ? ",insert" : "",
                                    kinds & 2 ? ",update" : "", kinds & 4 ? ",delete" : "");
    return !kinds || kinds == 7 ||
           draft_add(job->draft, OPTION_OPERATIONS, list + 1, cat->offset, err);
}

static bool is_true(const struct job_setting *setting)
{
    return setting && strcasecmp(setting->value, "true") == 0;
}

static bool add_reader(struct chunjun_job *job, bool has_target, struct error *err)
{
    const struct job_setting *copies = chunjun_find(&job->reader, "enableFetchAll");
    if (is_true(copies) && !has_target)
        return chunjun_refuse(job, copies->offset, err,
                              "enableFetchAll needs a Kafka or MySQL writer");
    if (is_true(chunjun_find(&job->reader, "supportAutoAddLog|support-auto-add-log")))
        log_info("supportAutoAddLog changes nothing: logs are always found by themselves");
    draft_set_command(job->draft, is_true(copies) ? COMMAND_MIGRATE
                                  : has_target    ? COMMAND_SYNC
                                                  : COMMAND_TAIL);
    return add_source(job, err) && (is_true(copies) || add_start(job, has_target, err)) &&
           add_operations(job, err);
}

/* The writers */

bool chunjun_to_print(struct chunjun_job *job, struct error *err)
{
    return add_reader(job, false, err);
}

/* The client's settings that say how to log in. Others, such as acks, are dbweir's to choose. */
static bool is_passed_on(const char *key)
{
    return strncmp(key, "security.", 9) == 0 || strncmp(key, "sasl.", 5) == 0 ||
           strncmp(key, "ssl.", 4) == 0;
}

/* From `name="value"` in Java's login configuration. */
static bool put_login_part(struct chunjun_job *job, struct buf *url, const struct job_setting *jaas,
                           const char *name, struct error *err)
{
    const char *at = strstr(jaas->value, name);
    at = at ? at + strlen(name) : "";
    const char *end = *at == '"' || *at == '\'' ? strchr(at + 1, *at) : NULL;
    if (!end || memchr(at, '\\', (size_t)(end - at)))
        return chunjun_refuse(job, jaas->offset, err,
                              "sasl.jaas.config needs %s\"...\", with no backslash", name);
    const char *value = arena_copy(&job->arena, at + 1, (size_t)(end - at - 1));
    return put_escaped(job, url, &(struct job_setting){jaas->key, value, jaas->offset}, err);
}

static bool put_login(struct chunjun_job *job, struct buf *url, const struct job_setting *jaas,
                      struct error *err)
{
    bool ok = put_login_part(job, url, jaas, "username=", err);
    buf_char(url, ':');
    ok = ok && put_login_part(job, url, jaas, "password=", err);
    buf_char(url, '@');
    return ok;
}

bool chunjun_to_kafka(struct chunjun_job *job, const char *servers_key, const char *prefix,
                      struct error *err)
{
    const struct job_side *writer = &job->writer;
    const struct job_setting *servers = chunjun_require(job, writer, servers_key, err);
    const struct job_setting *topic = servers ? chunjun_require(job, writer, "topic", err) : NULL;
    if (!topic)
        return false;
    struct buf url = {0};
    const struct job_setting *jaas =
        chunjun_find(writer, arena_printf(&job->arena, "%ssasl.jaas.config", prefix));
    buf_str(&url, "kafka://");
    bool ok = !jaas || put_login(job, &url, jaas, err);
    buf_printf(&url, "%.*s/", (int)strcspn(servers->value, ", "), servers->value);
    ok = ok && put_escaped(job, &url, topic, err);
    if (ok && strchr(servers->value, ',')) {
        begin_parameter(&url, "bootstrap.servers");
        ok = put_escaped(job, &url, servers, err);
    }
    for (const struct job_setting *item = writer->items; ok && item < writer->items + writer->count;
         item++) {
        if (item == jaas || strncmp(item->key, prefix, strlen(prefix)) != 0 ||
            !is_passed_on(item->key + strlen(prefix)))
            continue;
        begin_parameter(&url, item->key + strlen(prefix));
        ok = put_escaped(job, &url, item, err);
    }
    ok = ok && add_reader(job, true, err) &&
         draft_set_target(job->draft, buf_text(&url), servers->offset, err) &&
         draft_add(job->draft, OPTION_TOPIC, "{prefix}", topic->offset, err) &&
         draft_add(job->draft, OPTION_NAME, topic->value, topic->offset, err);
    buf_free(&url);
    return ok;
}

bool chunjun_to_mysql(struct chunjun_job *job, struct error *err)
{
    static const char scheme[] = "jdbc:mysql://";
    const struct job_side *writer = &job->writer;
    const struct job_setting *jdbc = chunjun_require(job, writer, "jdbcUrl|url", err),
                             *table = chunjun_find(writer, "table|table-name"),
                             *schema = chunjun_find(writer, "schema");
    if (!jdbc || strncasecmp(jdbc->value, scheme, strlen(scheme)) != 0)
        return jdbc && chunjun_refuse(job, jdbc->offset, err, "%s does not start with %s",
                                      jdbc->key, scheme);
    const char *host = jdbc->value + strlen(scheme), *path = host + strcspn(host, "/?");
    const char *db = schema ? schema->value
                            : arena_copy(&job->arena, path + (*path == '/'),
                                         strcspn(path + (*path == '/'), "?"));
    const char *name = table && strcmp(table->value, "*") != 0 ? table->value : NULL;
    if (name && strchr(name, '.')) {
        db = arena_copy(&job->arena, name, strcspn(name, "."));
        name = strchr(name, '.') + 1;
    }
    struct buf url = {0};
    buf_str(&url, "mysql://");
    bool ok = put_account(job, writer, false, &url, err);
    buf_printf(&url, "%.*s/", (int)(path - host), host);
    oracle_put_escaped(&url, db, strlen(db));
    if (strcasestr(path, "useSSL=true") || strcasestr(path, "requireSSL=true") ||
        strcasestr(path, "sslMode=REQUIRED"))
        buf_str(&url, "?ssl-mode=require");
    if (strcasestr(path, "sslMode=VERIFY") || strcasestr(path, "verifyServerCertificate=true"))
        return buf_free(&url),
               chunjun_refuse(job, jdbc->offset, err,
                              "a Java trust store cannot be read; give the target with --target");
    /* The writer upserts into a table that need not hold the older rows. */
    ok = ok && add_reader(job, true, err) &&
         draft_set_target(job->draft, buf_text(&url), jdbc->offset, err) &&
         draft_add(job->draft, OPTION_ON_DRIFT, "overwrite", jdbc->offset, err);
    buf_free(&url);
    if (!ok || !name)
        return ok;
    if (!job->table.name || !*db)
        return chunjun_refuse(
            job, table->offset, err,
            "a writer that names a table needs a database, and a reader of one table");
    return chunjun_option(job, OPTION_RENAME, table->offset, err, "%s.%s=%s.%s", job->table.db,
                          job->table.name, chunjun_quote(job, db, strlen(db)),
                          chunjun_quote(job, name, strlen(name))) &&
           chunjun_option(job, OPTION_NAME, table->offset, err, "%s.%s", db, name);
}
