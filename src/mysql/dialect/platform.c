#include "mysql/dialect/platform.h"

#include "mysql/value/collation.h"
#include "mysql/value/collation_table.h"

#include <stdio.h>

enum {
    ALWAYS = 1,
    LONGEST_COLLATION = 80,
};

/* The first version of MySQL, MariaDB and OceanBase that has each; 0 if none has. */
static const unsigned since[ABILITY_COUNT][3] = {
    [ABILITY_OF_MYSQL] = {ALWAYS, 0, 0},
    [ABILITY_OF_MYSQL_8] = {80000, 0, 0},
    [ABILITY_OF_MARIADB] = {0, ALWAYS, 0},
    [ABILITY_OF_MYSQL_OR_MARIADB] = {ALWAYS, ALWAYS, 0},
    [ABILITY_CHECKS] = {80016, 100201, 30203},
    [ABILITY_UNENFORCED_CHECKS] = {80016, 0, 40000},
    [ABILITY_DEFAULT_EXPRESSIONS] = {80013, 100201, 40305},
    [ABILITY_LARGE_DEFAULTS] = {80013, 100201, 0},
    [ABILITY_DESCENDING_INDEXES] = {80000, 100801, 0},
    [ABILITY_FUNCTIONAL_INDEXES] = {80013, 0, 40200},
    [ABILITY_FULLTEXT] = {ALWAYS, ALWAYS, 40301},
    [ABILITY_VECTOR_INDEXES] = {0, 110701, 0},
    [ABILITY_INVISIBLE_COLUMNS] = {80023, 100303, 40305},
    [ABILITY_INVISIBLE_INDEXES] = {80000, 0, ALWAYS},
    [ABILITY_IGNORED_INDEXES] = {0, 100600, 0},
    [ABILITY_SRID] = {80003, 0, 40100},
    [ABILITY_JSON_TYPE] = {50708, 0, 30203},
    [ABILITY_UUID_TYPE] = {0, 100700, 0},
    [ABILITY_INET4_TYPE] = {0, 101000, 0},
    [ABILITY_INET6_TYPE] = {0, 100500, 0},
    [ABILITY_VECTOR_TYPE] = {90000, 110701, 0},
    [ABILITY_MODERN_QUERIES] = {80002, 100202, ALWAYS},
    [ABILITY_SET_OPERATIONS] = {80031, 100300, ALWAYS},
    [ABILITY_JSON_TABLE] = {80004, 100600, 40201},
    [ABILITY_FLOAT_CASTS] = {80017, 100316, ALWAYS},
    [ABILITY_MYSQL_8_FUNCTIONS] = {80000, 0, 40000},
    [ABILITY_EVENTS] = {ALWAYS, ALWAYS, 0},
};

bool platform_has(const struct platform *platform, enum ability ability)
{
    unsigned first = since[ability][platform->flavour];
    return first && platform->version >= first;
}

static bool is_listed(const struct collation_list *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->entries[i].name, name) == 0)
            return true;
    }
    return false;
}

/* Its 4.2 and 4.3 lines grew side by side, so a higher number need not mean more. */
static bool oceanbase_has(unsigned version, const char *name)
{
    static const char everywhere[] =
        " binary utf8mb4_general_ci utf8mb4_bin gbk_chinese_ci gbk_bin "
        "gb18030_chinese_ci gb18030_bin utf16_general_ci utf16_bin ";
    char word[LONGEST_COLLATION];
    snprintf(word, sizeof word, " %s ", name);
    return strstr(everywhere, word) ||
           (version >= 40100 && strstr(" latin1_swedish_ci latin1_bin ", word)) ||
           (version >= 40204 && version < 40300 && strcmp(name, "utf8mb4_0900_ai_ci") == 0);
}

static bool has_collation(const struct platform *platform, const char *name)
{
    bool mariadb = platform->flavour == FLAVOUR_MARIADB;
    if (platform->collations)
        return map_get(platform->collations, name, strlen(name)) != NULL;
    if (platform->flavour == FLAVOUR_OCEANBASE)
        return oceanbase_has(platform->version, name);
    if (strstr(name, "_0900_"))
        return platform->version >= (mariadb ? 110405U : 80000U) &&
               is_listed(&collation_list_mysql, name);
    if (strstr(name, "1400_"))
        return mariadb && platform->version >= (strstr(name, "uca1400") ? 101000U : 110500U);
    if (mariadb && is_listed(&collation_list_mariadb, name))
        return true;
    return is_listed(&collation_list_mysql, name) && !(mariadb && strncmp(name, "gb18030", 7) == 0);
}

bool platform_has_charset(const struct platform *platform, const char *charset)
{
    const struct charset *known = charset_find(charset);
    char name[LONGEST_COLLATION];
    snprintf(name, sizeof name, "%s_bin", known ? known->name : "");
    return !known || has_collation(platform, name);
}

/* What may follow the character set's name, best first, between spaces. */
static const char *likenesses(const char *collation)
{
    bool is_unicode = strstr(collation, "_0900_") || strstr(collation, "uca1400") ||
                      strstr(collation, "_unicode_");
    if (strstr(collation, "_bin"))
        return strstr(collation, "_0900_") || strstr(collation, "nopad") ? "nopad_bin 0900_bin bin"
                                                                         : "bin";
    if (strstr(collation, "_cs"))
        return "uca1400_nopad_as_cs 0900_as_cs bin";
    if (strstr(collation, "_as_"))
        return "uca1400_nopad_as_ci 0900_as_ci bin";
    return is_unicode ? "uca1400_nopad_ai_ci 0900_ai_ci unicode_520_ci unicode_ci general_ci"
                      : "general_ci";
}

const char *platform_collation(const struct platform *platform, const char *collation,
                               struct arena *arena)
{
    const struct charset *charset = collation_charset(collation);
    if (!charset || has_collation(platform, collation))
        return collation;
    charset = platform_has_charset(platform, charset->name) ? charset : charset_utf8mb4;
    for (const char *at = likenesses(collation); *at; at += strspn(at, " ")) {
        size_t len = strcspn(at, " ");
        const char *name = arena_printf(arena, "%s_%.*s", charset->name, (int)len, at);
        if (has_collation(platform, name))
            return name;
        at += len;
    }
    return collation_default(charset, false, 0);
}
