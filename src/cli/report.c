#include "cli/report.h"

#include "base/log.h"
#include "format/json_value.h"

#include <inttypes.h>

enum {
    MOST_LOGGED_ALIKE = 10
};

static const char *const levels[] = {"ok", "note", "warning", "error"};

static void put_printable(struct buf *out, const char *before, const char *text, const char *after)
{
    buf_str(out, before);
    log_put_printable(out, text, strlen(text));
    buf_str(out, after);
}

static void put_member(struct buf *out, const char *before, const char *name, const char *text)
{
    buf_printf(out, "%s\"%s\":", before, name);
    if (text)
        json_value_text(out, text);
    else
        buf_str(out, "null");
}

static void put_counted(struct buf *out, const char *before, uint64_t count, const char *noun)
{
    buf_str(out, before);
    log_put_count(out, count);
    buf_printf(out, " %s%s", noun, count == 1 ? "" : "s");
}

static void put_finding_json(struct buf *out, const struct finding *finding)
{
    put_member(out, "{", "id", finding->id);
    put_member(out, ",", "level", levels[finding->level]);
    put_member(out, ",", "object", finding->object);
    put_member(out, ",", "message", finding->message);
    put_member(out, ",", "fix", finding->fix);
    if (finding->rows) {
        buf_printf(out, ",\"rows\":%" PRIu64, finding->rows);
        put_member(out, ",", "lossy", finding->lossy);
    }
    buf_char(out, '}');
}

static void put_finding_text(struct buf *out, const struct finding *finding)
{
    buf_printf(out, "%-8s %-15s ", levels[finding->level], finding->id);
    put_printable(out, "", finding->object, ": ");
    put_printable(out, "", finding->message, "\n");
    if (finding->fix)
        put_printable(out, "                         fix: ", finding->fix, "\n");
}

bool report_findings(struct buf *out, const struct findings *findings, bool json)
{
    size_t errors = findings_count(findings, FINDING_ERROR);
    const char *result = errors ? "failed" : "passed";
    if (json)
        buf_printf(out, "{\"result\":\"%s\",\"checks\":[", result);
    for (size_t i = 0; i < findings->count; i++) {
        buf_str(out, json && i ? "," : "");
        (json ? put_finding_json : put_finding_text)(out, &findings->items[i]);
    }
    if (!json) {
        buf_printf(out, "\n%s", result);
        put_counted(out, ": ", errors, "error");
        put_counted(out, ", ", findings_count(findings, FINDING_WARNING), "warning");
    }
    buf_str(out, json ? "]}\n" : "\n");
    return !errors;
}

void report_log_findings(const struct findings *findings)
{
    struct map seen = {0}; /* By id; the values count on from `alike`. */
    static char alike[MOST_LOGGED_ALIKE + 2];
    for (const struct finding *finding = findings->items;
         finding < findings->items + findings->count; finding++) {
        if (finding->level == FINDING_OK)
            continue;
        void **slot = map_slot(&seen, finding->id, strlen(finding->id));
        size_t count = *slot ? (size_t)((char *)*slot - alike) : 0;
        *slot = alike + size_min(count + 1, MOST_LOGGED_ALIKE + 1);
        if (count == MOST_LOGGED_ALIKE)
            log_info("dbweir check lists more of the kind %s", finding->id);
        if (count >= MOST_LOGGED_ALIKE && finding->level != FINDING_ERROR)
            continue;
        if (finding->level == FINDING_ERROR) {
            struct error err;
            error_format(&err, ERROR_CONFIG, "%s: %s", finding->object, finding->message);
            error_advise(&err, "%s", finding->fix ? finding->fix : "");
            log_error(&err);
        } else {
            (finding->level == FINDING_NOTE ? log_info : log_warn)(
                "%s: %s%s%s", finding->object, finding->message, finding->fix ? "; " : "",
                finding->fix ? finding->fix : "");
        }
    }
    map_free(&seen);
}

static const char *result_of(bool equal)
{
    return equal ? "equal" : "different";
}

static void put_verdict_json(struct buf *out, const struct verdict *verdict)
{
    const struct tally *tally = &verdict->tally;
    put_member(out, "{", "table", verdict->table);
    put_member(out, ",", "target", verdict->target);
    put_member(out, ",", "result", result_of(verdict_is_equal(verdict)));
    put_member(out, ",", "problem", verdict->problem);
    buf_printf(out,
               ",\"rows\":%" PRIu64 ",\"missing\":%" PRIu64 ",\"extra\":%" PRIu64
               ",\"changed\":%" PRIu64 ",\"examples\":[",
               tally->rows, tally->missing, tally->extra, tally->changed);
    for (size_t i = 0; i < tally->example_count; i++) {
        buf_str(out, i ? "," : "");
        json_value_text(out, tally->examples[i]);
    }
    buf_str(out, "]}");
}

static void put_verdict_text(struct buf *out, const struct verdict *verdict)
{
    const struct tally *tally = &verdict->tally;
    buf_printf(out, "%-10s ", result_of(verdict_is_equal(verdict)));
    put_printable(out, "", verdict->table, ": ");
    if (verdict->problem)
        put_printable(out, "", verdict->problem, "");
    else
        put_counted(out, "", tally->rows, "row");
    if (tally->example_count)
        buf_printf(out, "; %" PRIu64 " missing, %" PRIu64 " extra, %" PRIu64 " changed",
                   tally->missing, tally->extra, tally->changed);
    buf_char(out, '\n');
    for (size_t i = 0; i < tally->example_count; i++)
        put_printable(out, "             ", tally->examples[i], "\n");
}

bool report_verdicts(struct buf *out, const struct verdicts *verdicts, bool json)
{
    uint64_t different = 0, rows = 0;
    for (size_t i = 0; i < verdicts->count; i++) {
        different += !verdict_is_equal(&verdicts->items[i]);
        rows += verdicts->items[i].tally.rows;
    }
    if (json)
        buf_printf(out, "{\"result\":\"%s\",\"tables\":[", result_of(!different));
    for (size_t i = 0; i < verdicts->count; i++) {
        buf_str(out, json && i ? "," : "");
        (json ? put_verdict_json : put_verdict_text)(out, &verdicts->items[i]);
    }
    if (!json && different) {
        buf_printf(out, "\ndifferent: %" PRIu64, different);
        put_counted(out, " of ", verdicts->count, "table");
    } else if (!json) {
        put_counted(out, "\nequal: every field of ", rows, "row");
        put_counted(out, " in ", verdicts->count, "table");
    }
    buf_str(out, json ? "]}\n" : "\n");
    return !different;
}
