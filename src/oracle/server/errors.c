#include "oracle/server/errors.h"

#include <string.h>

static const char restore[] =
    "restore the log from a backup, or have migrate copy the tables again with --recopy '*'";

/* The kind is what holds once the reaction has been given up. */
static const struct rule {
    uint16_t codes[24];
    enum oracle_reaction reaction;
    enum error_kind kind;
    const char *hint;
} rules[] = {
    {{310, 334, 1281, 1306, 1307, 604, 1001}, REACT_REPEAT, ERROR_TRANSIENT},
    {{1291, 1292}, REACT_REPEAT, ERROR_PURGED, restore},
    {{1284, 1285, 308, 27037}, REACT_OTHER_COPY, ERROR_PURGED, restore},
    {{1343, 353, 354, 368}, REACT_OTHER_COPY, ERROR_CORRUPT, restore},
    {{1327, 1333, 1371}, REACT_REPEAT, ERROR_CONFIG, "LogMiner cannot use the dictionary"},
    {{1013, 4030, 4036},
     REACT_FEWER_LOGS,
     ERROR_TRANSIENT,
     "raise query-timeout, or lower max-log-file-size"},
    {{600, 7445},
     REACT_ONCE_MORE,
     ERROR_CONFIG,
     "this is a fault in the server: see its alert log"},
    {{1287, 1295}, REACT_STOP, ERROR_CONFIG, "the log is of another database or incarnation"},
    {{1325}, REACT_STOP, ERROR_CONFIG, "ALTER DATABASE ADD SUPPLEMENTAL LOG DATA"},
    {{65040},
     REACT_STOP,
     ERROR_CONFIG,
     "connect to the root with a common account, and add ?pdb=NAME"},
    {{1017, 28000, 28001},
     REACT_STOP,
     ERROR_CONFIG,
     "check the account and its password; trying again may lock it"},
    {{1555, 8181, 1466}, REACT_STOP, ERROR_RETRY, "if this goes on, raise UNDO_RETENTION"},
    {{3113, 3114,  3135,  28,    1012,  1033,  1034,  1089,  1092,  1109,
      2396, 12170, 12514, 12516, 12520, 12528, 12537, 12541, 12543, 12571},
     REACT_STOP,
     ERROR_TRANSIENT},
};

static const struct rule *find_rule(unsigned code)
{
    for (const struct rule *rule = rules; code && rule < rules + COUNT_OF(rules); rule++) {
        for (size_t i = 0; i < COUNT_OF(rule->codes); i++) {
            if (rule->codes[i] == code)
                return rule;
        }
    }
    return NULL;
}

static const char *grant_for(const char *sql)
{
    static const char *const grants[][2] = {
        {"DBMS_LOGMNR", "EXECUTE_CATALOG_ROLE"},
        {"V$LOGMNR_CONTENTS", "SELECT ANY TRANSACTION, SELECT ANY DICTIONARY"},
        {"SET CONTAINER", "SET CONTAINER"},
        {" AS OF SCN ", "SELECT ANY TABLE, FLASHBACK ANY TABLE"},
        {"V$", "SELECT ANY DICTIONARY"},
        {"DBA_", "SELECT ANY DICTIONARY"},
    };
    for (size_t i = 0; i < COUNT_OF(grants); i++) {
        if (strstr(sql, grants[i][0]))
            return grants[i][1];
    }
    return "SELECT ANY TABLE";
}

void oracle_classify(struct error *err, const char *sql, const char *user)
{
    const struct rule *rule = find_rule(err->code);
    if (rule) {
        err->kind = rule->kind;
        error_advise(err, "%s", rule->hint ? rule->hint : "");
    } else if (err->code == ORA_NO_SUCH_TABLE || err->code == ORA_NO_PRIVILEGE ||
               err->code == 1435 || err->code == 6550) {
        error_advise(err, "GRANT %s TO %s", grant_for(sql), user ? user : "the account");
    }
}

enum oracle_reaction oracle_reaction(const struct error *err)
{
    const struct rule *rule = find_rule(err->code);
    return rule ? rule->reaction : REACT_STOP;
}
