#include "job/transform_request.h"

#include "job/given_file.h"
#include "job/local_request.h"
#include "transform/lua/script.h"

#define LONGEST_SCRIPT_BYTES (4 * MIB)

static bool read_key(struct rules *rules, const struct settings *settings, struct error *err)
{
    const char *path = settings_text(settings, OPTION_HASH_KEY_FILE);
    const char *given = settings_text(settings, OPTION_HASH_KEY);
    given = given ? given : getenv("DBWEIR_HASH_KEY");
    struct buf key = {0};
    bool ok = !path || given_file_read(path, MIB, &key, err) || error_wrap(err, "--hash-key-file");
    if (!path && given)
        buf_str(&key, given);
    key.len -= path && key.len && key.data[key.len - 1] == '\n';
    key.len -= path && key.len && key.data[key.len - 1] == '\r';
    rules->key = arena_copy(&rules->arena, key.data, key.len);
    rules->key_len = key.len;
    buf_free(&key);
    if (!ok || rules->key_len)
        return ok;
    error_format(err, ERROR_USAGE, "--hash needs a key, or anyone could try values until one fits");
    return error_hint(err, "put a long random one into DBWEIR_HASH_KEY, or into a file for "
                           "--hash-key-file; `openssl rand -hex 32` makes one");
}

#ifdef DBWEIR_LUA
/* Only its tables are part of the job's identity, so that a script can be corrected. */
static bool add_script(struct spec *spec, struct script_source source, const char *text,
                       struct error *err)
{
    const char *value = rules_value(text);
    struct buf code = {0};
    if (source.is_body)
        buf_str(&code, value);
    bool ok = source.is_body || given_file_read(value, LONGEST_SCRIPT_BYTES, &code, err) ||
              error_wrap(err, "--lua");
    const char *slash = strrchr(value, '/');
    source.name = source.is_body ? "--lua-code" : slash ? slash + 1 : value;
    source.text = buf_text(&code);
    source.len = code.len;
    void *script = ok ? script_new(&source, err) : NULL;
    char *tables = mem_strndup(text, (size_t)(value - text));
    ok = script &&
         rules_add_hook(&spec->stage.rules, tables, spec->source.db, &script_hook, script, err);
    free(tables);
    buf_free(&code);
    return ok;
}
#else
static bool add_script(struct spec *spec, struct script_source source, const char *text,
                       struct error *err)
{
    (void)spec, (void)source, (void)text;
    return error_set(err, ERROR_USAGE, "this dbweir was built without Lua");
}
#endif

static bool read_scripts(struct spec *spec, const struct settings *settings, struct error *err)
{
    struct script_source source = {0};
    bool ok = settings_number(settings, OPTION_LUA_TIME_LIMIT, 1, &source.time_limit_ms, err) &&
              settings_size(settings, OPTION_LUA_MEMORY, MIB, &source.memory_bytes, err);
    for (enum option_id id = OPTION_LUA; id <= OPTION_LUA_CODE; id++) {
        source.is_body = id == OPTION_LUA_CODE;
        for (size_t i = 0; ok && i < settings->values[id].count; i++)
            ok = add_script(spec, source, settings->values[id].items[i], err);
    }
    return ok;
}

static bool check_company(const struct spec *spec, const struct settings *settings,
                          struct error *err)
{
    const struct rules *rules = &spec->stage.rules;
    bool only_filters = true;
    for (size_t i = 0; i < rules->count; i++)
        only_filters &= rules->items[i].kind == RULE_OPERATIONS;
    const char *other = spec->target.store ? "a store as the target: its readers may use them"
                        : settings_text(settings, OPTION_TWO_WAY) ? "--two-way"
                        : settings_text(settings, OPTION_UNDO) && !only_filters
                            ? "--undo, whose script is for the source"
                            : NULL;
    if (stage_may_merge(&spec->stage, &spec->stage.selection.parked))
        return error_set(err, ERROR_USAGE, "--park cannot set a table aside that --merge names");
    return !other || !stage_transforms(&spec->stage) ||
           error_set(err, ERROR_USAGE, "filters and transforms do not go with %s", other);
}

bool transform_request_read(struct spec *spec, const struct settings *settings, struct error *err)
{
    _Static_assert(OPTION_ADD_COLUMN - OPTION_WHERE == RULE_ADD, "an option for each kind of rule");
    struct stage *stage = &spec->stage;
    const struct driver *to = spec->target.driver;
    const struct texts *merges = &settings->values[OPTION_MERGE];
    bool ok = true;
    for (size_t i = 0; ok && i < merges->count; i++)
        ok = stage_add_merge(stage, merges->items[i], spec->source.db, err);
    for (enum rule_kind kind = 0; kind <= RULE_ADD; kind++) {
        const struct texts *texts = &settings->values[OPTION_WHERE + kind];
        for (size_t i = 0; ok && i < texts->count; i++)
            ok = rules_add(&stage->rules, kind, texts->items[i], spec->source.db, err);
    }
    stage->restate = spec->source.driver->dialect ? spec->source.driver->dialect->restate : NULL;
    stage->rules.needs_keys = to && to->session;
    stage->rules.only_compares = settings->command == COMMAND_VERIFY;
    return ok && read_scripts(spec, settings, err) &&
           local_request_transforms(spec, settings, err) && check_company(spec, settings, err) &&
           (!rules_have(&stage->rules, RULE_HASH) || read_key(&stage->rules, settings, err));
}
