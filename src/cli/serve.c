#include "cli/serve.h"

#include "base/log.h"
#include "engine/control/control.h"
#include "web/http.h"

/* --tls-cert must not seem to protect the connections to the servers. */
static bool refuse_its_options(const struct settings *settings, struct error *err)
{
    for (enum option_id id = OPTION_TOKEN_FILE; id <= OPTION_TLS_KEY; id++) {
        if (!settings->values[id].count)
            continue;
        error_format(err, ERROR_USAGE, "--%s is for the console, and needs --listen",
                     options[id].name);
        return error_hint(err, "TLS towards a server is set in its URL, with ssl-mode, ssl-ca, "
                               "ssl-cert and ssl-key");
    }
    return true;
}

#ifdef DBWEIR_HTTP

bool serve_command(const struct settings *settings, struct error *err)
{
    if (settings->arguments.count != 1) {
        error_format(err, ERROR_USAGE, "serve needs one DIR, which holds the job files");
        return error_hint(err, "dbweir serve --help has examples");
    }
    struct fleet *fleet = fleet_open(settings->arguments.items[0], err);
    if (!fleet)
        return false;
    char *token_path = mem_printf("%s/.serve/token", fleet->dir);
    struct http *http = http_start(settings, fleet, token_path, err);
    bool ok = http != NULL;
    if (ok)
        fleet_run(fleet);
    http_stop(http);
    fleet_close(fleet);
    free(token_path);
    if (ok)
        log_info("stopped; the same command carries on with every job");
    return ok;
}

static struct {
    struct fleet *fleet;
    struct http *http;
    void (*on_open)(const char *state_dir); /* Whoever listened before us. */
} beside;

static void on_open(const char *state_dir)
{
    pthread_mutex_lock(&beside.fleet->lock);
    unit_add_dir(beside.fleet->units[0], state_dir);
    pthread_mutex_unlock(&beside.fleet->lock);
    if (beside.on_open)
        beside.on_open(state_dir);
}

bool serve_beside_job(const struct settings *settings, struct error *err)
{
    if (beside.fleet || settings->command == COMMAND_SERVE)
        return true;
    if (!settings_text(settings, OPTION_LISTEN))
        return refuse_its_options(settings, err);
    beside.fleet = fleet_open(NULL, err);
    beside.on_open = control_on_open;
    control_on_open = on_open;
    beside.http = http_start(settings, beside.fleet, NULL, err);
    return beside.http != NULL;
}

void serve_end(void)
{
    http_stop(beside.http);
    fleet_close(beside.fleet);
}

#else

static bool refuse(const char *what, struct error *err)
{
    error_format(err, ERROR_USAGE, "%s needs HTTP, and this dbweir was built without it", what);
    return error_hint(err, "build it with -DDBWEIR_HTTP=ON");
}

bool serve_command(const struct settings *settings, struct error *err)
{
    (void)settings;
    return refuse("serve", err);
}

bool serve_beside_job(const struct settings *settings, struct error *err)
{
    return settings->command == COMMAND_SERVE ||
           (settings_text(settings, OPTION_LISTEN) ? refuse("--listen", err)
                                                   : refuse_its_options(settings, err));
}

void serve_end(void)
{
}

#endif
