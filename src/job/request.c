#include "job/request.h"

#include "base/word.h"
#include "engine/loop/pair.h"
#include "job/debezium/connector.h"
#include "job/given_file.h"
#include "job/invocation.h"
#include "job/local_request.h"
#include "job/registry.h"
#include "job/store_request.h"
#include "job/transform_request.h"
#include "job/url.h"

#include <ctype.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    MOST_WORKERS = 256,
    LONGEST_JOB_NAME = 192 /* In bytes: 64 characters of a database's name. */
};

static const char *keep(struct settings *settings, struct buf *text)
{
    const char *kept = arena_strdup(&settings->arena, buf_text(text));
    buf_free(text);
    return kept;
}

static bool read_server(struct endpoint *endpoint, const char *url, const char *password_file,
                        const char *variable, struct error *err)
{
    if (!url_is_url(url)) {
        error_format(err, ERROR_USAGE, "the %s must be a server's URL", endpoint->role);
        return error_hint(err, "write mysql://user:password@host:port/db");
    }
    if (!url_parse(endpoint, url, err))
        return false;
    if (strcmp(endpoint->role, "source") == 0 && !endpoint->driver->capture)
        return error_set(err, ERROR_USAGE, "%s can be a target, but not a source",
                         endpoint->display);
    if (strcmp(endpoint->role, "source") == 0 && endpoint->driver->group && endpoint->db) {
        endpoint_add_property(endpoint, "prefix", endpoint->db); /* It selects no tables. */
        endpoint->db = NULL;
    }
    const char *password = password_file ? given_file_password(password_file, &endpoint->arena, err)
                                         : getenv(variable);
    if (!endpoint->password)
        endpoint->password = password;
    return password || !password_file;
}

/* A mistyped URL must not be echoed, password and all, as a file that is missing. */
static bool is_path(const char *text)
{
    bool may_log_in = (strchr(text, '@') && !strchr("/.", *text)) || strcasestr(text, "password=");
    return !url_is_url(text) && (!may_log_in || access(text, F_OK) == 0);
}

static bool read_endpoints(struct spec *spec, struct settings *settings, struct error *err)
{
    const struct command *command = &commands[settings->command];
    const char **arguments = settings->arguments.items;
    size_t count = settings->arguments.count;
    bool has_target =
        command->target == TARGET_REQUIRED || (command->target == TARGET_OPTIONAL && count > 1);
    if (count <= has_target) {
        error_format(err, ERROR_USAGE, "%s needs a SOURCE%s", command->name,
                     has_target ? " and a TARGET" : "");
        return error_hint(err, "dbweir %s --help has examples", command->name);
    }
    count -= has_target;
    spec->source.role = "source";
    spec->target.role = "target";
    const char *to = has_target ? arguments[count] : settings_text(settings, OPTION_TO);
    if (has_target && registry_store_dir(to)) {
        if (!store_request_endpoint(spec, &spec->target, settings, to, err))
            return false;
    } else if (has_target && local_request_knows(to)) {
        if (!local_request_endpoint(&spec->target, settings, to, err))
            return false;
    } else if (to && (has_target || url_is_url(to)) &&
               !read_server(&spec->target, to, settings_text(settings, OPTION_TARGET_PASSWORD_FILE),
                            "DBWEIR_TARGET_PASSWORD", err)) {
        return false;
    }
    if (count == 1 && local_request_knows(arguments[0]))
        return local_request_endpoint(&spec->source, settings, arguments[0], err);
    bool are_files = command->reads_files;
    for (size_t i = 0; i < count; i++)
        are_files &= is_path(arguments[i]) && !registry_store_dir(arguments[i]);
    if (are_files) {
        spec->source.driver = registry_file_driver(arguments, count);
        if (settings->command == COMMAND_SCHEMA && !spec->source.driver->schema)
            return error_set(err, ERROR_USAGE, "%s holds changes, and no schema", arguments[0]);
        spec->source.paths = arguments;
        spec->source.path_count = count;
        spec->source.display = arguments[0];
        return true;
    }
    if (count > 1) {
        error_format(err, ERROR_USAGE, "%s has more arguments than it takes", command->name);
        return error_hint(err, "put quotes round a URL or a pattern that has a space or a *");
    }
    if (registry_store_dir(arguments[0]))
        return store_request_endpoint(spec, &spec->source, settings, arguments[0], err);
    if (!read_server(&spec->source, arguments[0],
                     settings_text(settings, OPTION_SOURCE_PASSWORD_FILE), "DBWEIR_SOURCE_PASSWORD",
                     err))
        return false;
    const struct driver *driver = spec->source.driver;
    enum command_id id = settings->command;
    if (driver->scan || id == COMMAND_SYNC || id == COMMAND_TAIL ||
        (id == COMMAND_EVENTS && !driver->group) ||
        (id == COMMAND_CHECK && !settings_text(settings, OPTION_VALUES)))
        return true;
    error_format(err, ERROR_USAGE, "%s cannot read %s, which holds only changes", command->name,
                 spec->source.display);
    return error_hint(err, "sync applies them, copied rows included, and tail prints them");
}

static void hand_to_drivers(struct spec *spec, const struct settings *settings)
{
    /* Asking for the types inside a document takes most of a scan, and such a target drops them. */
    if (spec->target.driver && spec->target.driver->convert &&
        spec->target.driver->convert->statement)
        endpoint_add_property(&spec->source, "json-as-text", "");
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        const struct texts *values = &settings->values[id];
        for (size_t i = 0; i < values->count; i++) {
            if (options[id].for_source)
                endpoint_add_property(&spec->source, options[id].name, values->items[i]);
            if (options[id].for_target)
                endpoint_add_property(&spec->target, options[id].name, values->items[i]);
        }
    }
}

static bool read_patterns(struct patterns *patterns, const struct settings *settings,
                          enum option_id id, const char *db, struct error *err)
{
    for (size_t i = 0; i < settings->values[id].count; i++) {
        if (!patterns_parse(patterns, settings->values[id].items[i], db, err))
            return error_wrap(err, "--%s", options[id].name);
    }
    return true;
}

/* A database in the source's URL bounds the selection. */
static bool confine(struct patterns *include, const char *db, struct error *err)
{
    if (!include->count)
        patterns_add_database(include, db);
    for (struct pattern *pattern = include->items; pattern < include->items + include->count;
         pattern++) {
        if (!pattern_matches(pattern, db, NULL, true)) {
            error_format(err, ERROR_USAGE,
                         "--tables %s.%s is outside %s, the database in the source's URL",
                         pattern->db, pattern->name, db);
            return error_hint(err, "leave the database out of the URL to select from several");
        }
        mem_replace(&pattern->db, db);
        pattern->exact_db = true;
    }
    return true;
}

static bool read_stage(struct spec *spec, const struct settings *settings, struct error *err)
{
    struct selection *selection = &spec->stage.selection;
    const char *db = spec->source.db;
    spec->stage.target_db =
        spec_publishes(spec) || (spec->target.driver && spec->target.driver->has_schemas)
            ? NULL
            : spec->target.db;
    spec->parked = settings_text(settings, OPTION_PARK);
    bool ok = (!spec->source.tables || settings->values[OPTION_TABLES].count ||
               patterns_parse(&selection->include, spec->source.tables, db, err)) &&
              read_patterns(&selection->include, settings, OPTION_TABLES, db, err) &&
              read_patterns(&selection->exclude, settings, OPTION_EXCLUDE, db, err) &&
              read_patterns(&selection->parked, settings, OPTION_PARK, db, err) &&
              read_patterns(&spec->reread, settings, OPTION_REREAD, db, err) &&
              read_patterns(&spec->recopy, settings, OPTION_RECOPY, db, err) &&
              (!db || (spec->source.store && !selection->include.count) ||
               confine(&selection->include, db, err));
    const struct texts *keys = &settings->values[OPTION_KEY];
    for (size_t i = 0; ok && i < keys->count; i++)
        ok = row_key_parse(&spec->stage.key, keys->items[i], err);
    const struct texts *renames = &settings->values[OPTION_RENAME];
    for (size_t i = 0; ok && i < renames->count; i++)
        ok = stage_add_rename(&spec->stage, renames->items[i], db, err);
    const struct texts *policies = &settings->values[OPTION_LOSSY];
    for (size_t i = 0; ok && i < policies->count; i++)
        ok = lossy_add(&spec->stage.lossy, policies->items[i], err);
    return ok;
}

/* A rule names the source's table, and is matched once the stage has renamed that. */
static bool read_types(struct spec *spec, struct settings *settings, struct error *err)
{
    const struct texts *texts = &settings->values[OPTION_TYPE];
    for (size_t i = 0; i < texts->count; i++) {
        if (!type_rules_add(&spec->types, texts->items[i], err))
            return false;
        struct pattern *table = &spec->types.items[i].table;
        const char *db = table->exact_db ? table->db : spec->source.db;
        if (!table->name || !db)
            continue;
        struct name name = {db, table->exact_name ? table->name : NULL};
        name = stage_rename(&spec->stage, name, &settings->arena);
        mem_replace(&table->db, name.db);
        mem_replace(&table->name, name.name ? name.name : table->name);
        table->exact_db = true;
    }
    return true;
}

/* A policy with no kind leaves alone those that would lose rows, unless it is to stop. */
static bool read_ddl_rule(struct spec *spec, const char *rule, size_t len, struct error *err)
{
    /* In the order of enum statement_kind. The blank ones never reach a target. */
    static const char kinds[] = "create-database|alter-database|drop-database|create-table|alter-"
                                "table|rename-table|drop-table|truncate|index|||||dml|unknown";
    const char *equals = memchr(rule, '=', len), *word = equals ? equals + 1 : rule;
    int kind = equals && equals > rule ? choice_find(kinds, rule, (size_t)(equals - rule)) : -1;
    int policy = choice_find("apply|stop|skip", word, len - (size_t)(word - rule));
    if (policy < 0 || (equals && kind < 0)) {
        error_format(err, ERROR_USAGE, "--on-ddl %.*s is not a rule", (int)len, rule);
        return error_hint(err, "%s", options[OPTION_ON_DDL].help);
    }
    if (kind == STATEMENT_DML && policy == DDL_APPLY)
        return error_set(err, ERROR_USAGE,
                         "--on-ddl dml=apply is not offered: the target might not repeat a "
                         "statement's effect exactly");
    for (int i = 0; i <= STATEMENT_UNKNOWN; i++) {
        if (equals ? i == kind
                   : i <= STATEMENT_INDEX && (i != STATEMENT_DROP_DATABASE || policy != DDL_APPLY))
            spec->on_ddl[i] = (enum ddl_policy)policy;
    }
    return true;
}

static bool read_ddl_rules(struct spec *spec, const struct settings *settings, struct error *err)
{
    /* A stream only tells of them, and its format refuses what it cannot tell. */
    spec->on_ddl[STATEMENT_DROP_DATABASE] = spec->on_ddl[STATEMENT_DML] =
        spec->on_ddl[STATEMENT_UNKNOWN] = spec_publishes(spec) ? DDL_APPLY : DDL_STOP;
    const struct texts *lists = &settings->values[OPTION_ON_DDL];
    bool ok = true;
    for (int with_kind = 0; with_kind < 2; with_kind++) { /* Those win, in whatever order. */
        for (size_t i = 0; i < lists->count; i++) {
            for (const char *rule = lists->items[i]; ok && *rule; rule += strspn(rule, ", ")) {
                size_t len = strcspn(rule, ", ");
                ok = (memchr(rule, '=', len) != NULL) != with_kind ||
                     read_ddl_rule(spec, rule, len, err);
                rule += len;
            }
        }
    }
    const char *path = settings_text(settings, OPTION_DEFINE);
    path = connector_history_topic(path) ? NULL : path;
    struct buf text = {0};
    ok =
        ok && (!path || given_file_read(path, 64 * MIB, &text, err) || error_wrap(err, "--define"));
    spec->definitions = path ? buf_take(&text) : NULL;
    return ok;
}

static bool read_pair(struct spec *spec, const struct settings *settings, struct error *err)
{
    const struct texts *rules = &settings->values[OPTION_ON_CONFLICT];
    const char *back_from = settings_text(settings, OPTION_BACK_FROM);
    if (!settings_text(settings, OPTION_TWO_WAY))
        return (!rules->count && !back_from) ||
               error_set(err, ERROR_USAGE, "--on-conflict and --back-from need --two-way");
    spec->pair = pair_new(spec->name);
    spec->pair->back_from = back_from;
    bool ok = true;
    for (size_t i = 0; ok && i < rules->count; i++)
        ok = pair_add_rule(spec->pair, rules->items[i], spec->source.db, err);
    return ok;
}

char *request_state_root(void)
{
    const char *base = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    return base && *base == '/' ? mem_printf("%s/dbweir", base)
                                : mem_printf("%s/.local/state/dbweir", home && *home ? home : ".");
}

/* One directory for each name and target; `tail` has one for each source. */
static const char *default_state_dir(const struct spec *spec, struct settings *settings)
{
    const struct endpoint *peer = spec->target.driver ? &spec->target : &spec->source;
    struct buf path = {0}, key = {0};
    char *root = request_state_root();
    buf_printf(&path, "%s/", root);
    free(root);
    for (const char *at = spec->name; *at; at++)
        buf_char(&path, (char)(isalnum((unsigned char)*at) || *at == '-' ? *at : '_'));
    buf_printf(&key, "%s\n%s\n%s:%u", spec->name, peer->role,
               peer->socket ? peer->socket
               : peer->host ? peer->host
                            : "",
               peer->port);
    if (peer == &spec->target && peer->path_count)
        local_request_put_place(&key, peer);
    if (peer->driver->has_schemas && peer->db)
        buf_str(&key, peer->db);
    buf_printf(&path, "-%08x", (unsigned)XXH3_64bits(key.data, key.len));
    buf_free(&key);
    return keep(settings, &path);
}

void request_put_word(struct buf *out, const char *word)
{
    buf_char(out, ' ');
    word_put(out, word);
}

static void put_command(struct buf *out, enum command_id command, const struct spec *spec,
                        const struct settings *settings)
{
    static const enum option_id carried[] = {OPTION_TABLES,
                                             OPTION_EXCLUDE,
                                             OPTION_RENAME,
                                             OPTION_MERGE,
                                             OPTION_TYPE,
                                             OPTION_LOSSY,
                                             OPTION_NAME,
                                             OPTION_PROGRESS_DB,
                                             OPTION_SOURCE_PASSWORD_FILE,
                                             OPTION_TARGET_PASSWORD_FILE};
    buf_printf(out, "dbweir %s", commands[command].name);
    request_put_word(out, spec->source.path_count || spec->source.store ? "SOURCE"
                                                                        : spec->source.display);
    request_put_word(out, spec->target.display);
    for (size_t i = 0; i < COUNT_OF(carried); i++) {
        const struct texts *values = &settings->values[carried[i]];
        for (size_t at = 0; options[carried[i]].commands >> command & 1 && at < values->count;
             at++) {
            buf_printf(out, " --%s", options[carried[i]].name);
            request_put_word(out, values->items[at]);
        }
    }
}

static const char *next_steps(const struct spec *spec, struct settings *settings)
{
    struct buf text = {0};
    buf_str(&text, spec->streams ? "to compare every field while the job goes on, run: "
                                 : "to follow it from there, run: ");
    put_command(&text, spec->streams ? COMMAND_VERIFY : COMMAND_SYNC, spec, settings);
    if (spec->stage.rules.count) /* They may quote what is to be hidden. */
        buf_str(&text, " (with this run's filters and transforms)");
    return keep(settings, &text);
}

static bool read_standby(struct spec *spec, const struct settings *settings, struct error *err)
{
    const struct driver *to = spec->target.driver;
    bool can_wait = to && to->session && to->session->lease && !spec->source.driver->group;
    int choice = settings_choice(settings, OPTION_IF_RUNNING);
    spec->stands_by = choice < 0 ? can_wait && spec->streams && spec_is_endless(spec) : choice == 0;
    return !spec->stands_by || can_wait ||
           error_set(err, ERROR_USAGE,
                     "--if-running wait needs a database as the target, and no consumer group");
}

static bool read_pace(struct spec *spec, const struct settings *settings, struct error *err)
{
    spec->heals = settings_text(settings, OPTION_HEAL) != NULL;
    return settings_size(settings, OPTION_CHUNK_SIZE, KIB, &spec->chunk_bytes, err) &&
           settings_size(settings, OPTION_BYTES_PER_SECOND, KIB, &spec->bytes_per_second, err) &&
           settings_number(settings, OPTION_ROWS_PER_SECOND, 1, &spec->rows_per_second, err) &&
           settings_number(settings, OPTION_MAX_LOAD, 0, &spec->max_load, err);
}

/* For `check`, json and text are the forms of its own report. */
static bool read_encoding(struct spec *spec, const struct settings *settings, struct error *err)
{
    spec->encoding = (struct encoder_options){
        .markers = settings_text(settings, OPTION_MARKERS) != NULL,
        .heartbeats = settings_text(settings, OPTION_HEARTBEATS) != NULL,
        .bigint_strings = settings_choice(settings, OPTION_JSON_BIGINT) == 1,
        .dialect = spec->source.driver->dialect,
        .stage = &spec->stage,
        .prefix = spec->target.db,
        .settings = settings->values[OPTION_FORMAT_OPTION].items,
        .setting_count = settings->values[OPTION_FORMAT_OPTION].count,
    };
    spec->open_encoder = registry_open_encoder;
    if (!spec_publishes(spec))
        return true;
    if (settings->command == COMMAND_VERIFY || spec->heals || spec->parked ||
        settings_text(settings, OPTION_VERIFY) || settings_text(settings, OPTION_TWO_WAY))
        return error_set(err, ERROR_USAGE,
                         "%s is a stream, which has no tables to verify, heal, park or read back",
                         spec->target.display);
    const char *format = settings_text(settings, OPTION_FORMAT),
               *usual = spec->target.driver->sink->usual_format;
    bool is_report = format && settings->command == COMMAND_CHECK &&
                     choice_find("json|text", format, strlen(format)) >= 0;
    if (is_report || !format)
        format = settings_text(settings, OPTION_MESSAGES);
    spec->format = usual && format ? format : usual;
    return true;
}

static const char *default_name(const struct endpoint *source)
{
    const char *property = source->driver->path_property;
    const char *name = property ? endpoint_property(source, property) : source->db;
    return name ? name : "default";
}

bool request_build(struct spec *spec, struct settings *settings, struct error *err)
{
    if (!read_endpoints(spec, settings, err) || !read_stage(spec, settings, err) ||
        !transform_request_read(spec, settings, err) || !read_types(spec, settings, err) ||
        !read_ddl_rules(spec, settings, err) ||
        !settings_number(settings, OPTION_WORKERS, 1, &spec->workers, err) ||
        !settings_size(settings, OPTION_MEMORY, MIB, &spec->memory_bytes, err) ||
        !settings_number(settings, OPTION_LOCK_TIMEOUT, 1, &spec->lock_timeout_s, err) ||
        !settings_number(settings, OPTION_RETRY_FOR, 0, &spec->retry_for_s, err) ||
        !settings_number(settings, OPTION_SERVER_ID, 1, &spec->reader_id, err))
        return false;
    if (spec->workers > MOST_WORKERS)
        return error_set(err, ERROR_USAGE, "--workers may be at most %d", MOST_WORKERS);
    if (!local_request_options(spec, settings, err))
        return false;
    hand_to_drivers(spec, settings);
    spec->consistency = (enum consistency)settings_choice(settings, OPTION_CONSISTENCY);
    spec->on_drift = (enum drift_policy)settings_choice(settings, OPTION_ON_DRIFT);
    spec->existing = (enum existing)settings_choice(settings, OPTION_EXISTING);
    spec->from = settings_text(settings, OPTION_FROM);
    spec->until = settings_text(settings, OPTION_UNTIL);
    spec->copies =
        settings->command != COMMAND_SYNC && (settings->command != COMMAND_CHECK || !spec->from);
    spec->streams = settings->command != COMMAND_COPY;
    spec->checks_values = settings_text(settings, OPTION_VALUES) != NULL;
    spec->follow = settings_text(settings, OPTION_FOLLOW) != NULL;
    spec->progress_db = settings_text(settings, OPTION_PROGRESS_DB);
    spec->name = settings_text(settings, OPTION_NAME);
    if (!spec->name)
        spec->name = endpoint_property(&spec->source, "prefix");
    if (!spec->name)
        spec->name = default_name(&spec->source);
    if (strlen(spec->name) > LONGEST_JOB_NAME)
        return error_set(err, ERROR_USAGE, "--name may have at most %d bytes", LONGEST_JOB_NAME);
    spec->state_dir = settings_text(settings, OPTION_STATE);
    if (!spec->state_dir)
        spec->state_dir = default_state_dir(spec, settings);
    if (spec->target.driver)
        spec->next_steps = next_steps(spec, settings);
    spec->invocation = invocation_write(spec, settings);
    return read_pace(spec, settings, err) && read_encoding(spec, settings, err) &&
           read_pair(spec, settings, err) && store_request_options(spec, settings, err) &&
           read_standby(spec, settings, err);
}

void request_free(struct spec *spec)
{
    arena_free(&spec->source.arena);
    arena_free(&spec->target.arena);
    stage_free(&spec->stage);
    type_rules_free(&spec->types);
    patterns_free(&spec->reread);
    patterns_free(&spec->recopy);
    free(spec->definitions);
    pair_free(spec->pair);
}
