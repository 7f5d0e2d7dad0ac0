#include "mysql/check/checker.h"

#include "mysql/dialect/quote.h"

#include <mysqld_error.h>

bool checker_answered(struct checker *checker, bool ok)
{
    checker->lost |= !ok && !conn_was_refused(checker->err);
    return ok;
}

void checker_start(struct checker *checker, const char *question)
{
    char *sql = mem_printf("SHOW GLOBAL VARIABLES; SELECT CURRENT_USER(); %s; SHOW GRANTS",
                           question ? question : "SELECT 1");
    struct result answers[4] = {0};
    checker_answered(checker, conn_query_each(checker->conn, sql, strlen(sql), answers,
                                              COUNT_OF(answers), checker->err));
    free(sql);
    struct result user = answers[1];
    checker->lost |= !user.column_count;
    checker->variables = answers[0];
    checker->answer = answers[2];
    checker->grants = answers[3];
    const char *name = result_text(&user, 0, 0), *at = strrchr(name, '@');
    struct buf account = {0};
    quote_bytes(&account, name, at ? (size_t)(at - name) : strlen(name));
    buf_char(&account, '@');
    quote_bytes(&account, at ? at + 1 : "", at ? strlen(at + 1) : 0);
    checker->account = buf_take(&account);
    result_free(&user);
}

bool checker_finish(struct checker *checker)
{
    result_free(&checker->variables);
    result_free(&checker->answer);
    result_free(&checker->grants);
    free(checker->account);
    return !checker->lost;
}

const char *checker_variable(const struct checker *checker, const char *name)
{
    return result_variable(&checker->variables, name);
}

/* `list` is as in "SELECT, CREATE VIEW" or "BACKUP_ADMIN,CLONE_ADMIN", and ends at `end`. */
static bool lists_privilege(const char *list, const char *end, const char *privilege)
{
    for (size_t len; list < end; list += len + strspn(list + len, ", ")) {
        len = size_min(strcspn(list, ","), (size_t)(end - list));
        if (len == strlen(privilege) && memcmp(list, privilege, len) == 0)
            return true;
    }
    return false;
}

bool checker_is_granted(const struct checker *checker, const char *privilege, struct name on)
{
    struct buf scopes[3] = {0};
    buf_str(&scopes[0], "*.*");
    quote_name(&scopes[1], (struct name){on.db});
    buf_str(&scopes[1], ".*");
    quote_name(&scopes[2], on);
    bool granted = false;
    for (size_t i = 0; i < COUNT_OF(scopes); i++) {
        buf_char(&scopes[i], ' ');
        for (size_t row = 0; row < checker->grants.row_count; row++) {
            const char *line = result_text(&checker->grants, row, 0), *end = strstr(line, " ON ");
            const char *list = strchr(line, ' ');
            if (end && list < end && strncmp(end + 4, scopes[i].data, scopes[i].len) == 0 &&
                (lists_privilege(list + 1, end, privilege) ||
                 lists_privilege(list + 1, end, "ALL PRIVILEGES")))
                granted = strncmp(line, "GRANT ", 6) == 0; /* Or it is a partial REVOKE. */
        }
        buf_free(&scopes[i]);
    }
    return granted;
}

bool checker_may(struct checker *checker, const char *format, struct name name)
{
    if (checker->lost ||
        checker_answered(checker, conn_run(checker->conn, checker->err, format, name.db, name.name,
                                           name.db, CHECKER_NO_TABLE "_2")))
        return true;
    unsigned code = checker->err->code;
    return code != ER_DBACCESS_DENIED_ERROR && code != ER_TABLEACCESS_DENIED_ERROR &&
           code != ER_COLUMNACCESS_DENIED_ERROR && code != ER_SPECIFIC_ACCESS_DENIED_ERROR &&
           code != ER_ACCESS_DENIED_ERROR;
}

void checker_lacks(struct checker *checker, const char *privileges, struct name on,
                   const char *purpose)
{
    struct buf object = {0};
    quote_name(&object, on);
    buf_str(&object, !on.db ? "*.*" : !on.name ? ".*" : "");
    findings_add(checker->out, "privileges", FINDING_ERROR, checker->conn->endpoint->role,
                 "%s lacks %s on %s, which is needed %s", checker->account, privileges,
                 buf_text(&object), purpose);
    findings_fix(checker->out, "GRANT %s ON %s TO %s;", privileges, buf_text(&object),
                 checker->account);
    buf_free(&object);
}

void checker_check_tls(struct checker *checker)
{
    const struct endpoint *endpoint = checker->conn->endpoint;
    const char *cipher = mysql_get_ssl_cipher(checker->conn->handle), *host = endpoint->host;
    bool local = endpoint->socket || strcmp(host, "localhost") == 0 || strcmp(host, "::1") == 0 ||
                 (strncmp(host, "127.", 4) == 0 && !host[strspn(host, "0123456789.")]);
    const char *state = !cipher ? "not encrypted"
                        : endpoint->tls < TLS_VERIFY_CA
                            ? "encrypted, but the server is not verified"
                            : "encrypted and verified";
    bool safe = local || endpoint->tls >= TLS_VERIFY_CA;
    findings_add(checker->out, "tls", safe ? FINDING_OK : FINDING_WARNING, endpoint->role,
                 "the connection %s this machine, and is %s", local ? "stays on" : "leaves", state);
    if (!safe)
        findings_fix(checker->out, "add ?ssl-mode=verify-full&ssl-ca=FILE to the URL");
}
