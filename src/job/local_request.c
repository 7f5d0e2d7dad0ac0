#include "job/local_request.h"

#include "file/folder.h"
#include "job/registry.h"
#include "job/url.h"
#include "plugin/transform.h"

#include <inttypes.h>
#include <limits.h>
#include <strings.h>

static const char file_scheme[] = "file:", plugin_scheme[] = "plugin:";

static bool has_scheme(const char *text, const char *scheme)
{
    return strncasecmp(text, scheme, strlen(scheme)) == 0;
}

bool local_request_knows(const char *text)
{
    return has_scheme(text, file_scheme) || has_scheme(text, plugin_scheme);
}

static void set_path(struct endpoint *endpoint, const char *path, size_t len)
{
    while (len > 1 && path[len - 1] == '/')
        len--;
    *ARENA_PUSH(&endpoint->arena, endpoint->paths, endpoint->path_count) =
        arena_copy(&endpoint->arena, path, len);
}

static void add_number(struct endpoint *endpoint, const char *key, uint64_t number)
{
    endpoint_add_property(endpoint, key, arena_printf(&endpoint->arena, "%" PRIu64, number));
}

static bool read_folder(struct endpoint *endpoint, const struct settings *settings, const char *dir,
                        struct error *err)
{
    if (strcmp(endpoint->role, "target") != 0) {
        error_format(err, ERROR_USAGE, "%s can be a target, but not a source", endpoint->display);
        return error_hint(err, "to read files, give their paths alone");
    }
    dir += strncmp(dir, "///", 3) == 0 ? 2 : 0;
    if (!*dir || strncmp(dir, "//", 2) == 0)
        return error_set(err, ERROR_USAGE,
                         "the target file: needs a directory, as in file:out or file:/srv/out");
    size_t bytes = 0;
    int64_t seconds = 0;
    if (!settings_size(settings, OPTION_ROTATE_SIZE, 1, &bytes, err) ||
        !settings_duration(settings, OPTION_ROTATE_EVERY, &seconds, err))
        return false;
    endpoint->driver = &driver_for_folder;
    set_path(endpoint, dir, strlen(dir));
    add_number(endpoint, "rotate-bytes", bytes);
    add_number(endpoint, "rotate-seconds", (uint64_t)seconds);
    add_number(endpoint, "compression", (uint64_t)settings_choice(settings, OPTION_COMPRESS));
    return true;
}

static void add_plugin_option(struct endpoint *endpoint, const char *key, const char *value)
{
    endpoint_add_property(endpoint,
                          arena_printf(&endpoint->arena, PLUGIN_PROPERTY "%s", key ? key : ""),
                          value ? value : "");
}

/* Reads PATH[?KEY=VALUE&...], and loads it now so that a wrong one is refused at once. */
static bool read_plugin(struct endpoint *endpoint, const struct settings *settings,
                        const char *text, struct plugin *plugin, struct error *err)
{
    size_t len = strcspn(text, "?");
    if (!len)
        return error_set(err, ERROR_USAGE, "the %s needs the path of its plug-in", endpoint->role);
    set_path(endpoint, text, len);
    for (text += len; *text; text += len) {
        len = strcspn(++text, "&");
        size_t key_len = strcspn(text, "=&"), value_at = size_min(key_len + 1, len);
        add_plugin_option(endpoint, url_decode(endpoint, text, key_len),
                          url_decode(endpoint, text + value_at, len - value_at));
    }
    const struct texts *secrets = &settings->values[OPTION_PLUGIN_SECRET];
    for (size_t i = 0; i < secrets->count; i++) {
        const char *secret = secrets->items[i], *sign = strchr(secret, '=');
        if (!sign)
            return error_set(err, ERROR_USAGE, "--plugin-secret is KEY=VALUE");
        add_plugin_option(endpoint, arena_copy(&endpoint->arena, secret, (size_t)(sign - secret)),
                          sign + 1);
    }
    return plugin_load(plugin, endpoint, &endpoint->arena, err);
}

bool local_request_endpoint(struct endpoint *endpoint, const struct settings *settings,
                            const char *text, struct error *err)
{
    endpoint->display = text;
    if (has_scheme(text, file_scheme))
        return read_folder(endpoint, settings, text + strlen(file_scheme), err);
    bool is_source = strcmp(endpoint->role, "source") == 0;
    const struct command *command = &commands[settings->command];
    if (is_source && (!command->reads_files || settings->command == COMMAND_SCHEMA)) {
        error_format(err, ERROR_USAGE, "%s needs tables, and the source %s has only changes",
                     command->name, text);
        return error_hint(err, "sync and tail read a plug-in");
    }
    struct driver driver = is_source ? driver_for_plugin_source : driver_for_plugin_sink;
    if (is_source) /* Its types are those of the model, which this dialect has too. */
        driver.dialect = registry_file_driver(NULL, 0)->dialect;
    endpoint->driver = arena_copy(&endpoint->arena, &driver, sizeof driver);
    return read_plugin(endpoint, settings, text + strlen(plugin_scheme), &(struct plugin){0}, err);
}

void local_request_put_place(struct buf *out, const struct endpoint *target)
{
    char here[PATH_MAX];
    if (*target->paths[0] != '/' && realpath(".", here))
        buf_printf(out, "%s/", here);
    buf_str(out, target->paths[0]);
    if (target->driver != &driver_for_folder)
        buf_str(out, target->display + strcspn(target->display, "?"));
}

/* As for a script, only its tables are part of the job's identity. */
static bool add_transform(struct spec *spec, const struct settings *settings, const char *text,
                          struct error *err)
{
    const char *address = rules_value(text);
    struct transform_plugin *context = mem_alloc(1, sizeof *context);
    context->endpoint.role = "transform";
    char *tables = mem_strndup(text, (size_t)(address - text));
    bool ok = rules_add_hook(&spec->stage.rules, tables, spec->source.db, &transform_plugin_hook,
                             context, err) &&
              read_plugin(&context->endpoint, settings, address, &context->plugin, err);
    free(tables);
    return ok || error_wrap(err, "--transform-plugin");
}

bool local_request_options(struct spec *spec, const struct settings *settings, struct error *err)
{
    static const enum option_id for_files[] = {OPTION_ROTATE_SIZE, OPTION_ROTATE_EVERY,
                                               OPTION_COMPRESS};
    for (size_t i = 0; i < COUNT_OF(for_files); i++) {
        if (settings->values[for_files[i]].count && spec->target.driver != &driver_for_folder)
            return error_set(err, ERROR_USAGE, "--%s goes only with file:DIR as the target",
                             options[for_files[i]].name);
    }
    return true;
}

bool local_request_transforms(struct spec *spec, const struct settings *settings, struct error *err)
{
    const struct texts *given = &settings->values[OPTION_TRANSFORM_PLUGIN];
    bool ok = true;
    for (size_t i = 0; ok && i < given->count; i++)
        ok = add_transform(spec, settings, given->items[i], err);
    return ok;
}
