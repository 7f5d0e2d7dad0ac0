#include "job/invocation.h"

#include "base/lines.h"
#include "job/transform_request.h"

const char *invocation_write(const struct spec *spec, struct settings *settings)
{
    struct buf text = {0};
    lines_put(&text, "command", commands[settings->command].name);
    lines_put(&text, "argument", spec->source.display);
    for (size_t i = 1; i < spec->source.path_count; i++)
        lines_put(&text, "argument", spec->source.paths[i]);
    lines_put(&text, "argument", spec->target.display);
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        /* Steering uses neither the source nor its rows, and these files may be gone by then. */
        if (id == OPTION_DEFINE || id == OPTION_SOURCE_PASSWORD_FILE || options[id].is_secret ||
            option_is_transform(id))
            continue;
        for (size_t i = 0; i < settings->values[id].count; i++)
            lines_put(&text, options[id].name, settings->values[id].items[i]);
    }
    const char *kept = arena_strdup(&settings->arena, buf_text(&text));
    buf_free(&text);
    return kept;
}

bool invocation_read(struct settings *settings, const char *text, struct error *err)
{
    bool given[OPTION_COUNT], ok = true;
    for (enum option_id id = 0; id < OPTION_COUNT; id++)
        given[id] = settings->values[id].count;
    char *at = arena_strdup(&settings->arena, text);
    for (const char *name, *value; ok && lines_next(&at, &name, &value);) {
        enum option_id id;
        if (strcmp(name, "command") == 0)
            ok = command_find(value, &settings->command, err);
        else if (strcmp(name, "argument") == 0)
            settings_add_argument(settings, value);
        else
            ok = option_find(settings->command, name, strlen(name), &id, err) &&
                 (given[id] || settings_add(settings, id, options[id].value ? value : NULL, err));
    }
    return ok;
}
