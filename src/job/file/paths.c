#include "job/file/paths.h"

#include "job/debezium/connector.h"
#include "job/url.h"
#include "transform/rules.h"

#include <limits.h>
#include <strings.h>
#include <sys/stat.h>

static bool names_endpoint(const struct entry *entry)
{
    return entry->id == OPTION_SOURCE || entry->id == OPTION_TARGET ||
           (entry->id == OPTION_TO && url_is_url(entry->value));
}

static const char *after_scheme(const char *text, const char *scheme)
{
    return strncasecmp(text, scheme, strlen(scheme)) == 0 ? text + strlen(scheme) : NULL;
}

const char *paths_find(const struct entry *entry)
{
    static const char *const schemes[] = {"store:", "file:", "plugin:"};
    if (!entry->value)
        return NULL;
    if (names_endpoint(entry)) {
        for (size_t i = 0; i < COUNT_OF(schemes); i++) {
            if (after_scheme(entry->value, schemes[i]))
                return after_scheme(entry->value, schemes[i]);
        }
        return entry->value[strcspn(entry->value, ":/")] == ':' ? NULL : entry->value;
    }
    if (entry->id == OPTION_FROM || entry->id == OPTION_BACK_FROM)
        return after_scheme(entry->value, "debezium:");
    if (entry->id == OPTION_DEFINE && connector_history_topic(entry->value))
        return NULL;
    const char *form = options[entry->id].value, *after_tables = after_scheme(form, "[TABLES:]");
    form = after_tables ? after_tables : form;
    if (strcmp(form, "FILE") != 0 && strcmp(form, "DIR") != 0)
        return NULL;
    return after_tables ? rules_value(entry->value) : entry->value;
}

/* Follows links as far as the path exists. What is left must be new, and must not lead back up. */
static bool is_inside(const char *folder, char *path)
{
    char real[PATH_MAX];
    while (!realpath(path, real)) {
        char *slash = strrchr(path, '/');
        if (slash == path || strcmp(slash, "/..") == 0 || lstat(path, &(struct stat){0}) == 0)
            return false;
        *slash = '\0';
    }
    size_t len = strlen(folder);
    return strncmp(real, folder, len) == 0 && (!real[len] || real[len] == '/');
}

bool paths_check(const struct job_draft *draft, const char *path, struct error *err)
{
    char *whole = *path == '/' ? mem_strdup(path) : mem_printf("%s/%s", draft->folder, path);
    bool ok = strcmp(path, "-") != 0 && is_inside(draft->folder, whole);
    free(whole);
    if (ok)
        return true;
    /* A mistyped URL is taken for a path, and may hold a password. */
    error_format(err, ERROR_USAGE, "%s is outside the folder to which the job is confined",
                 strchr(path, '@') ? "this path" : path);
    return error_hint(err, "give a relative path with no ..");
}

/* A driver may hand its other parameters to a library, which can do anything with them. */
static bool check_url(const struct job_draft *draft, const struct entry *entry, struct error *err)
{
    static const char harmless[] = "logproxy|pdb|service|sid";
    if (!url_is_url(entry->value))
        return error_set(err, ERROR_USAGE, "a confined job must write a server as SCHEME://HOST");
    struct endpoint endpoint = {.role = entry->id == OPTION_SOURCE ? "source" : "target"};
    bool ok = url_parse(&endpoint, entry->value, err);
    const char *paths[] = {endpoint.tls_ca, endpoint.tls_cert, endpoint.tls_key, endpoint.socket};
    for (size_t i = 0; ok && i < COUNT_OF(paths); i++)
        ok = !paths[i] || paths_check(draft, paths[i], err);
    if (ok && endpoint.host && strpbrk(endpoint.host, "/@")) /* To libpq, these name a socket. */
        ok = error_set(err, ERROR_USAGE, "the host of a confined job cannot be a path");
    for (size_t i = 0; ok && i < endpoint.property_count; i++) {
        const char *key = endpoint.properties[i].key;
        ok = choice_find(harmless, key, strlen(key)) >= 0 ||
             error_set(err, ERROR_USAGE, "a confined job may not have the parameter %s", key);
    }
    arena_free(&endpoint.arena);
    return ok;
}

bool paths_check_entry(const struct job_draft *draft, const struct entry *entry, struct error *err)
{
    if (options[entry->id].unconfined)
        return error_set(err, ERROR_USAGE, "a confined job may not use %s",
                         options[entry->id].name);
    if (names_endpoint(entry) && after_scheme(entry->value, "plugin:"))
        return error_set(err, ERROR_USAGE, "a confined job may not load a plug-in");
    const char *path = paths_find(entry);
    if (!path)
        return !names_endpoint(entry) || check_url(draft, entry, err);
    return paths_check(draft, path, err);
}
