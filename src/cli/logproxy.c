#include "cli/logproxy.h"

#include "base/clock.h"
#include "engine/store/driver.h"

static struct proxy_server *start(const struct settings *settings, const char *dir,
                                  bool is_captured, struct error *err)
{
    return proxy_server_start(
        &(struct proxy_plan){dir, settings_text(settings, OPTION_LOGPROXY_LISTEN),
                             settings_text(settings, OPTION_LOGPROXY_USERS),
                             settings_text(settings, OPTION_LOGPROXY_CERT),
                             settings_text(settings, OPTION_LOGPROXY_KEY),
                             settings_text(settings, OPTION_LOGPROXY_CA), is_captured},
        err);
}

bool logproxy_refuse(const struct settings *settings, struct error *err)
{
    for (enum option_id id = OPTION_LOGPROXY_LISTEN; id <= OPTION_LOGPROXY_CA; id++) {
        if (!settings->values[id].count)
            continue;
        error_format(err, ERROR_USAGE, "--%s is for serving a store, at an address to listen on",
                     options[id].name);
        return error_hint(err, "give --logproxy-listen HOST:PORT to `sync SOURCE store:DIR`, or to "
                               "`store serve DIR`");
    }
    return true;
}

bool logproxy_start_beside(const struct settings *settings, struct spec *spec,
                           struct proxy_server **server, struct error *err)
{
    const char *dir = spec->target.store ? spec->target.store : spec->source.store;
    *server = NULL;
    if (!dir || !settings_text(settings, OPTION_LOGPROXY_LISTEN))
        return logproxy_refuse(settings, err);
    spec->store_is_served = spec->target.store != NULL;
    bool is_captured = spec->target.store && !spec->source.store && !spec->source.path_count;
    return settings_text(settings, OPTION_DRY_RUN) ||
           (*server = start(settings, dir, is_captured, err));
}

bool logproxy_serve(const struct settings *settings, const char *dir, struct error *err)
{
    if (!settings_text(settings, OPTION_LOGPROXY_LISTEN))
        return error_set(err, ERROR_USAGE, "store serve needs --logproxy-listen HOST:PORT");
    struct store_survey survey;
    struct proxy_server *server =
        store_driver_survey(dir, &survey, err) ? start(settings, dir, false, err) : NULL;
    arena_free(&survey.arena);
    while (server && clock_sleep_ms(1000))
        continue;
    proxy_server_stop(server);
    return server != NULL;
}
