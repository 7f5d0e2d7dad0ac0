/* What to do about each ORA- error. */
#pragma once

#include "base/error.h"

enum {
    ORA_LOG_REUSED = 310,
    ORA_NO_SUCH_TABLE = 942,
    ORA_NO_PRIVILEGE = 1031,
    ORA_LOG_ADDED_TWICE = 1289,
    ORA_LOG_MISSING = 1291,
    ORA_NOT_MINING = 1307,
};

enum oracle_reaction {
    REACT_STOP,       /* Or leave it to the engine, which goes by the error's kind. */
    REACT_REPEAT,     /* List the logs again and repeat the pass, a few times. */
    REACT_OTHER_COPY, /* The same, with other copies of the logs. */
    REACT_FEWER_LOGS,
    REACT_ONCE_MORE,
};

/* Gives an error of the ODBC layer its kind and its hint. `sql` is what failed. */
void oracle_classify(struct error *err, const char *sql, const char *user);
enum oracle_reaction oracle_reaction(const struct error *err);
