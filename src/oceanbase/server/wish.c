#include "oceanbase/server/wish.h"

#include "base/clock.h"
#include "base/number.h"

#include <fnmatch.h>

enum {
    USUAL_ZONE_S = 8 * 3600 /* That of the real server, and of the makers' client. */
};

static const char *setting(const struct map *settings, const char *key, const char *fallback)
{
    const char *value = map_get(settings, key, strlen(key));
    return value && *value ? value : fallback;
}

/* The forms are user, user@tenant, user@tenant#cluster and cluster:tenant:user. */
static void read_login(struct wish *wish, const char *text)
{
    char *rest = arena_strdup(&wish->arena, text);
    const char *first = strsep(&rest, strchr(rest, '@') ? "@" : ":");
    bool is_last = rest && !strchr(text, '@');
    const char *tenant = rest ? strsep(&rest, "#:") : NULL;
    wish->user = is_last && rest ? rest : first;
    wish->style.tenant = tenant && *tenant && !strchr(tenant, '.') ? tenant : NULL;
}

static bool read_list(struct wish *wish, const char *key, const char *text, struct wish_list *list,
                      struct error *err)
{
    for (char *rest = arena_strdup(&wish->arena, text), *pattern; (pattern = strsep(&rest, "|"));) {
        if (!*pattern)
            continue;
        struct wish_pattern *added = ARENA_PUSH(&wish->arena, list->items, list->count);
        for (size_t i = 0; i < COUNT_OF(added->parts); i++)
            added->parts[i] = strsep(&pattern, ".");
        if (pattern || !added->parts[2])
            return error_set(err, ERROR_CONFIG, "each pattern of %s must be tenant.database.table",
                             key);
    }
    return true;
}

/* The makers' client raises only the seconds when it resumes, so the later of the two counts. */
static bool read_start(struct wish *wish, const struct map *settings, struct error *err)
{
    const char *coarse = setting(settings, "first_start_timestamp", "0"),
               *fine = setting(settings, "first_start_timestamp_us", "0");
    uint64_t seconds, micros;
    if (!number_parse_u64(coarse, strlen(coarse), &seconds) || seconds > UINT32_MAX * 32ULL ||
        !number_parse_u64(fine, strlen(fine), &micros) || micros > INT64_MAX)
        return error_set(err, ERROR_CONFIG,
                         "the start must be in seconds or microseconds since 1970");
    seconds *= US_PER_SECOND;
    wish->start_us = (int64_t)(seconds > micros ? seconds : micros);
    return true;
}

static void choose_tenant(struct wish *wish)
{
    for (size_t i = 0; !wish->style.tenant && i < wish->white.count; i++) {
        const char *name = wish->white.items[i].parts[0];
        wish->style.tenant = *name && !strpbrk(name, "*?[\\") ? name : NULL;
    }
    wish->style.tenant = wish->style.tenant ? wish->style.tenant : "dbweir";
}

static bool names_tenant(const struct wish *wish)
{
    for (size_t i = 0; wish->style.tenant && i < wish->white.count; i++) {
        if (fnmatch(wish->white.items[i].parts[0], wish->style.tenant, FNM_CASEFOLD) == 0)
            return true;
    }
    return false;
}

bool wish_read(struct wish *wish, struct cursor configuration, struct error *err)
{
    struct map settings = {0};
    char *rest = arena_copy(&wish->arena, configuration.at, cursor_left(&configuration));
    for (char *value; (value = strsep(&rest, " "));) {
        const char *key = strsep(&value, "=");
        *map_slot(&settings, key, strlen(key)) = value;
    }
    wish->style = (struct oblogmsg_style){.zone_s = USUAL_ZONE_S, .for_proxy = true};
    wish->style.unix_timestamps =
        strcmp(setting(&settings, "enable_convert_timestamp_to_unix_timestamp", "0"), "1") == 0;
    wish->proof = setting(&settings, "cluster_password", "");
    read_login(wish, setting(&settings, "cluster_user", ""));
    const char *zone = setting(&settings, "timezone", NULL);
    bool ok = read_list(wish, "tb_white_list", setting(&settings, "tb_white_list", "*.*.*"),
                        &wish->white, err) &&
              read_list(wish, "tb_black_list", setting(&settings, "tb_black_list", ""),
                        &wish->black, err) &&
              read_start(wish, &settings, err) &&
              (!zone || oblogmsg_parse_zone(zone, &wish->style.zone_s) ||
               error_set(err, ERROR_CONFIG, "timezone must be an offset, such as +08:00"));
    map_free(&settings);
    if (ok && !names_tenant(wish)) { /* A login of the sys tenant may read any other. */
        wish->style.tenant = NULL;
        choose_tenant(wish);
    }
    return ok &&
           (names_tenant(wish) ||
            error_set(err, ERROR_CONFIG, "tb_white_list must name a tenant, or have * for it"));
}

/* With no `table`: whether the list has `any_table` of that database, or else all of them. */
static bool list_has(const struct wish *wish, const struct wish_list *list, const char *db,
                     const char *table, bool any_table)
{
    int flags = wish->folds_names ? FNM_CASEFOLD : 0;
    for (size_t i = 0; i < list->count; i++) {
        const char *const *parts = list->items[i].parts;
        if (fnmatch(parts[0], wish->style.tenant, FNM_CASEFOLD) == 0 &&
            fnmatch(parts[1], db, flags) == 0 &&
            (table ? fnmatch(parts[2], table, flags) == 0
                   : any_table || strcmp(parts[2], "*") == 0))
            return true;
    }
    return false;
}

bool wish_has_table(const struct wish *wish, const char *db, const char *table)
{
    return list_has(wish, &wish->white, db, table, true) &&
           !list_has(wish, &wish->black, db, table, false);
}

bool wish_has_statement(const struct wish *wish, const struct statement *statement)
{
    if (statement->kind == STATEMENT_ACCOUNT || statement->kind == STATEMENT_OTHER)
        return false;
    bool names_any = false;
    for (size_t i = 0; i < statement->mention_count; i++) {
        const struct mention *mention = &statement->mentions[i];
        if (!mention->db || mention->role == MENTION_PARENT || mention->role == MENTION_TEMPLATE)
            continue;
        names_any = true;
        if (wish_has_table(wish, mention->db, mention->name))
            return true;
    }
    const char *db = statement->context.db;
    return (!names_any || statement->writes_unknown) && (!db || wish_has_table(wish, db, NULL));
}
