#include "job/store_request.h"

#include "engine/store/driver.h"
#include "engine/store/label.h"
#include "job/registry.h"

bool store_request_endpoint(struct spec *spec, struct endpoint *endpoint,
                            const struct settings *settings, const char *text, struct error *err)
{
    const struct command *command = &commands[settings->command];
    endpoint->display = text;
    endpoint->store = registry_store_dir(text);
    if (!*endpoint->store)
        return error_set(err, ERROR_USAGE,
                         "store: needs a directory, as in store:/var/lib/changes");
    if (!command->reads_files && settings->command != COMMAND_CHECK) {
        error_format(err, ERROR_USAGE, "%s needs rows, and %s holds only changes", command->name,
                     text);
        return error_hint(err, "sync writes to a store, and sync and tail read one");
    }
    if (endpoint == &spec->target)
        return true;
    struct store_survey survey;
    const struct driver *origin = store_driver_survey(endpoint->store, &survey, err)
                                      ? registry_find_origin(&survey.label, err)
                                      : NULL;
    endpoint->arena = survey.arena;
    if (!origin)
        return false;
    /* So that a job has the same name and tables whether it reads the store or its source. */
    endpoint->db = survey.label.db;
    spec->source_label = arena_copy(&endpoint->arena, &survey.label, sizeof survey.label);
    store_driver_attach(endpoint, origin);
    return true;
}

static bool refuse(const struct settings *settings, enum option_id id, const char *why,
                   struct error *err)
{
    return !settings->values[id].count ||
           error_set(err, ERROR_USAGE, "--%s does not go with %s", options[id].name, why);
}

/* Two jobs may have the same name by default, but then not the same target. */
static void name_consumer(struct spec *spec, struct settings *settings)
{
    const struct endpoint *target = &spec->target;
    spec->consumer = settings_text(settings, OPTION_NAME);
    if (settings_text(settings, OPTION_UNDO))
        spec->consumer = NULL;
    spec->consumer_resumes = spec->consumer && !target->display;
    if (spec->consumer || !target->display)
        return;
    struct buf name = {0};
    buf_printf(&name, "%s@%s", spec->name,
               target->store || target->path_count ? target->display
               : target->socket                    ? target->socket
                                                   : target->host);
    if (target->port)
        buf_printf(&name, ":%u", target->port);
    if (target->db) /* On PostgreSQL each database has jobs of its own. */
        buf_printf(&name, "/%s", target->db);
    spec->consumer = arena_strdup(&settings->arena, buf_text(&name));
    buf_free(&name);
}

bool store_request_options(struct spec *spec, struct settings *settings, struct error *err)
{
    static const char decoded[] = "a store as the source: its rows were decoded when captured";
    static const char whole[] = "a store as the target: its readers may use it";
    spec->store_keep_s = -1;
    spec->store_compresses = settings_text(settings, OPTION_STORE_ZSTD) != NULL;
    spec->no_store = settings_text(settings, OPTION_NO_STORE) != NULL;
    spec->outwaits_target = !settings->values[OPTION_RETRY_FOR].count;
    spec->copies &= !spec->source.store && !spec->target.store && !spec->source.driver->group;
    if (!settings_size(settings, OPTION_STORE_LIMIT, MIB, &spec->store_limit_bytes, err) ||
        !settings_duration(settings, OPTION_STORE_KEEP, &spec->store_keep_s, err))
        return false;
    if (spec->target.store && (!refuse(settings, OPTION_RENAME, whole, err) ||
                               !refuse(settings, OPTION_PARK, whole, err) ||
                               !refuse(settings, OPTION_ON_DDL, whole, err) ||
                               !refuse(settings, OPTION_NO_STORE, "a store as the target", err)))
        return false;
    if (spec->target.store && spec->source.driver->group)
        return error_set(err, ERROR_USAGE, "a store needs one log, and %s has partitions",
                         spec->source.display);
    if (!spec->source.store)
        return true;
    name_consumer(spec, settings);
    if (spec->stage.key.count && !spec->until && !spec->follow)
        spec->until = "caught-up";
    return refuse(settings, OPTION_REREAD, decoded, err) &&
           refuse(settings, OPTION_DEFINE, decoded, err) &&
           label_confine(spec->source_label, &spec->stage.selection, err);
}
