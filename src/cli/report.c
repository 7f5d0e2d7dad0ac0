#include "cli/report.h"

#include "base/log.h"
#include "web/member.h"

#include <inttypes.h>

enum {
    MOST_LOGGED_ALIKE = 10,
    SHOWN_EXAMPLES = 10,
    SHOWN_COLUMNS = 4,
};

static const char *const levels[] = {"ok", "note", "warning", "error"};

static void put_printable(struct buf *out, const char *before, const char *text, const char *after)
{
    buf_str(out, before);
    log_put_printable(out, text, strlen(text));
    buf_str(out, after);
}

static void put_counted(struct buf *out, const char *before, uint64_t count, const char *noun)
{
    buf_str(out, before);
    log_put_count(out, count);
    buf_printf(out, " %s%s", noun, count == 1 ? "" : "s");
}

static void put_finding_json(struct buf *out, const struct finding *finding)
{
    member_text(out, "{", "id", finding->id);
    member_text(out, ",", "level", levels[finding->level]);
    member_text(out, ",", "object", finding->object);
    member_text(out, ",", "message", finding->message);
    member_text(out, ",", "fix", finding->fix);
    if (finding->rows) {
        buf_printf(out, ",\"rows\":%" PRIu64, finding->rows);
        member_text(out, ",", "lossy", finding->lossy);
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

static const char *const results[] = {"equal", "undecided", "different"};

static void put_example(struct buf *out, const struct example *example)
{
    static const char *const lone[] = {": missing from the target", ": only on the target", ""};
    buf_printf(out, "%s%s", example->key, lone[example->kind]);
    for (size_t i = 0; i < size_min(example->column_count, SHOWN_COLUMNS); i++) {
        const struct example_column *column = &example->columns[i];
        buf_printf(out, "%s %s is %s on the source and %s on the target", i ? ";" : ":",
                   column->name, column->source, column->target);
        if (strcmp(column->source, column->target) == 0)
            buf_str(out, " (they differ further on, or in the type of a value inside)");
    }
}

static void put_remarks_json(struct buf *out, const char *name, const struct remarks *remarks)
{
    buf_printf(out, ",\"%s\":[", name);
    for (size_t i = 0; i < remarks->count; i++) {
        buf_str(out, i ? "," : "");
        json_value_text(out, remarks->items[i]);
    }
    buf_char(out, ']');
}

static void put_example_json(struct buf *out, const struct example *example)
{
    static const char *const kinds[] = {"missing", "extra", "changed"};
    member_text(out, "{", "kind", kinds[example->kind]);
    member_text(out, ",", "key", example->key);
    buf_str(out, ",\"columns\":[");
    for (size_t i = 0; i < example->column_count; i++) {
        member_text(out, i ? ",{" : "{", "column", example->columns[i].name);
        member_text(out, ",", "source", example->columns[i].source);
        member_text(out, ",", "target", example->columns[i].target);
        buf_char(out, '}');
    }
    buf_str(out, "]}");
}

static void put_verdict_json(struct buf *out, const struct verdict *verdict)
{
    member_text(out, "{", "table", verdict->table);
    member_text(out, ",", "target", verdict->target);
    member_text(out, ",", "result", results[verdict_result(verdict)]);
    member_text(out, ",", "problem", verdict->problem);
    buf_printf(out,
               ",\"rows\":%" PRIu64 ",\"missing\":%" PRIu64 ",\"extra\":%" PRIu64
               ",\"changed\":%" PRIu64 ",\"undecided\":%" PRIu64 ",\"repaired\":%" PRIu64,
               verdict->rows, verdict->missing, verdict->extra, verdict->changed,
               verdict->undecided, verdict->repaired);
    put_remarks_json(out, "schema", &verdict->schema);
    put_remarks_json(out, "notes", &verdict->notes);
    buf_str(out, ",\"differences\":[");
    for (size_t i = 0; i < verdict->example_count; i++) {
        buf_str(out, i ? "," : "");
        put_example_json(out, &verdict->examples[i]);
    }
    buf_str(out, "]}");
}

static void put_verdict_text(struct buf *out, const struct verdict *verdict)
{
    static const char indent[] = "             ";
    buf_printf(out, "%-10s ", results[verdict_result(verdict)]);
    put_printable(out, "", verdict->table, ": ");
    if (verdict->problem)
        put_printable(out, "", verdict->problem, "");
    else
        put_counted(out, "", verdict->rows, "row");
    if (verdict->example_count)
        buf_printf(out, "; %" PRIu64 " missing, %" PRIu64 " extra, %" PRIu64 " changed",
                   verdict->missing, verdict->extra, verdict->changed);
    if (verdict->repaired)
        buf_printf(out, "; %" PRIu64 " repaired", verdict->repaired);
    if (verdict->undecided)
        buf_printf(out, "; %" PRIu64 " kept changing in ways that the log does not show",
                   verdict->undecided);
    buf_char(out, '\n');
    for (size_t i = 0; i < size_min(verdict->example_count, SHOWN_EXAMPLES); i++) {
        struct buf text = {0};
        put_example(&text, &verdict->examples[i]);
        put_printable(out, indent, buf_text(&text), "\n");
        buf_free(&text);
    }
    for (size_t i = 0; i < verdict->schema.count; i++)
        put_printable(out, indent, verdict->schema.items[i], "\n");
    for (size_t i = 0; i < verdict->notes.count; i++)
        put_printable(out, "       note: ", verdict->notes.items[i], "\n");
}

bool report_verdicts(struct buf *out, const struct verdicts *verdicts, bool json)
{
    enum verdict_result result = verdicts_result(verdicts);
    size_t count = verdicts->by_target.count;
    uint64_t alike = 0, rows = 0, repaired = 0;
    if (json)
        buf_printf(out, "{\"result\":\"%s\",\"tables\":[", results[result]);
    for (size_t i = 0; i < count; i++) {
        const struct verdict *verdict = verdicts_at(verdicts, i);
        alike += verdict_result(verdict) == result;
        rows += verdict->rows;
        repaired += verdict->repaired;
        buf_str(out, json && i ? "," : "");
        (json ? put_verdict_json : put_verdict_text)(out, verdict);
    }
    if (json) {
        member_text(out, "],", "note", result == VERDICT_EQUAL ? NULL : verdicts->note);
    } else if (result != VERDICT_EQUAL) {
        buf_printf(out, "\n%s: %" PRIu64, results[result], alike);
        put_counted(out, " of ", count, "table");
        put_printable(out, verdicts->note ? "; " : "", verdicts->note ? verdicts->note : "", "");
    } else {
        put_counted(out, "\nequal: every field of ", rows, "row");
        put_counted(out, " in ", count, "table");
        if (repaired)
            put_counted(out, ", after repairing ", repaired, "row");
    }
    buf_str(out, json ? "}\n" : "\n");
    return result == VERDICT_EQUAL;
}
