/* What the checks of sources and of targets share. */
#pragma once

#include "mysql/server/conn.h"

struct checker {
    struct conn *conn;
    const struct check_request *request;
    struct findings *out;
    struct result variables;
    struct result answer; /* To the question of checker_start. */
    struct result grants; /* Without columns if the server would not show them. */
    char *account;        /* As GRANT names it. */
    bool lost; /* The connection failed; `err` says how, and later questions answer nothing. */
    struct error *err;
};

/* A table that does not exist: a statement on it tests a privilege, and does nothing else. */
#define CHECKER_NO_TABLE OWN_PREFIX "_no_such_table"

/* Asks what every check needs, and `question` unless that is NULL, in one round trip. */
void checker_start(struct checker *checker, const char *question);
/* False if the connection was lost. */
bool checker_finish(struct checker *checker);

/* A global variable's value; "" if the server has no such variable. */
const char *checker_variable(const struct checker *checker, const char *name);
/* Notes whether `ok`, the result of a question, failed for a lost connection. Gives `ok`. */
bool checker_answered(struct checker *checker, bool ok);
/* Whether SHOW GRANTS plainly gives the privilege. If not, a pattern or a role still may. */
bool checker_is_granted(const struct checker *checker, const char *privilege, struct name on);
/* Whether the account may run a statement, given as for conn_run with one or two %t. */
bool checker_may(struct checker *checker, const char *format, struct name name);
/* Adds an error with its GRANT. A NULL `db` or `name` means all. */
void checker_lacks(struct checker *checker, const char *privileges, struct name on,
                   const char *purpose);
void checker_check_tls(struct checker *checker);
