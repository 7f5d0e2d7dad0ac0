#include "mysql/dialect/sql_mode.h"

#include <strings.h>

enum owner {
    BOTH,
    MYSQL_ONLY,
    MARIADB_ONLY,
};

/* Those that change what DDL means. */
static const struct {
    unsigned bit;
    const char *name;
    enum owner owner;
} modes[] = {
    {0, "REAL_AS_FLOAT"},
    {1, "PIPES_AS_CONCAT"},
    {2, "ANSI_QUOTES"},
    {3, "IGNORE_SPACE"},
    {6, "NO_UNSIGNED_SUBTRACTION"},
    {9, "ORACLE", MARIADB_ONLY},
    {10, "MSSQL", MARIADB_ONLY},
    {12, "MAXDB", MARIADB_ONLY},
    {19, "NO_AUTO_VALUE_ON_ZERO"},
    {20, "NO_BACKSLASH_ESCAPES"},
    {21, "STRICT_TRANS_TABLES"},
    {22, "STRICT_ALL_TABLES"},
    {23, "NO_ZERO_IN_DATE"},
    {24, "NO_ZERO_DATE"},
    {25, "ALLOW_INVALID_DATES"},
    {29, "HIGH_NOT_PRECEDENCE"},
    {31, "PAD_CHAR_TO_FULL_LENGTH"},
    {32, "TIME_TRUNCATE_FRACTIONAL", MYSQL_ONLY},
    {32, "EMPTY_STRING_IS_NULL", MARIADB_ONLY},
    {34, "TIME_ROUND_FRACTIONAL", MARIADB_ONLY},
};

static const char assignment[] = "sql_mode='NO_ENGINE_SUBSTITUTION";

static bool has_mode(size_t at, bool mariadb)
{
    return modes[at].owner == BOTH || mariadb == (modes[at].owner == MARIADB_ONLY);
}

uint64_t sql_mode_parse(const char *names, bool mariadb)
{
    uint64_t mode = 0;
    for (size_t len; *names; names += len + strspn(names + len, ", ")) {
        len = strcspn(names, ", ");
        for (size_t i = 0; i < COUNT_OF(modes); i++) {
            if (has_mode(i, mariadb) && strlen(modes[i].name) == len &&
                strncasecmp(modes[i].name, names, len) == 0)
                mode |= 1ULL << modes[i].bit;
        }
        if (len == 4 && strncasecmp(names, "ANSI", len) == 0)
            mode |=
                sql_mode_parse("REAL_AS_FLOAT,PIPES_AS_CONCAT,ANSI_QUOTES,IGNORE_SPACE", mariadb);
    }
    return mode;
}

void sql_mode_put(struct buf *out, uint64_t mode, bool mariadb, bool same_flavour)
{
    buf_str(out, assignment);
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        if (mode >> modes[i].bit & 1 && has_mode(i, mariadb) &&
            (same_flavour || modes[i].owner == BOTH))
            buf_printf(out, ",%s", modes[i].name);
    }
    buf_char(out, '\'');
}

uint64_t sql_mode_find(const char *settings)
{
    const char *names = settings ? strstr(settings, assignment) : NULL;
    if (!names)
        return 0;
    names += strlen(assignment);
    char *list = mem_strndup(names, strcspn(names, "'"));
    uint64_t mode = sql_mode_parse(list, false);
    free(list);
    return mode;
}
