#include "format/gaps.h"

#include "base/log.h"
#include "format/encoder.h"

bool gaps_refuse_dml(const char *format, const struct change *change, struct error *err)
{
    error_format(err, ERROR_UNSUPPORTED,
                 "at %s rows were changed by a statement that is logged as text, which the %s "
                 "format cannot carry",
                 change->txn->pos, format);
    return error_hint(
        err, "the source, and each of its sessions, needs binlog_format=ROW; migrate and sync pass "
             "over such a change with --on-ddl dml=skip");
}

void gaps_warn_of_truncate(const char *format, const struct statement *statement)
{
    struct subject subject = encoder_subject(statement);
    if (statement->kind == STATEMENT_TRUNCATE && subject.table)
        log_warn("%s.%s was truncated, and the %s format sends no message for that: its readers "
                 "still have the rows",
                 subject.db, subject.table, format);
}
