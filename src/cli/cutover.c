#include "cli/cutover.h"

#include "base/clock.h"
#include "base/log.h"
#include "cli/report.h"
#include "engine/migrate.h"
#include "file/stream.h"
#include "job/cutover_request.h"
#include "job/request.h"
#include "web/member.h"

#include <inttypes.h>
#include <signal.h>

static const char *const results[] = {"refused",   "declined", "undone",
                                      "rehearsed", "switched", "unfinished"};
static const char *const reverse_states[] = {"off", "impossible", "possible", "recorded",
                                             "started"};

static void put_seconds(struct buf *out, const char *before, int64_t ms)
{
    buf_printf(out, ms < 0 ? "%snull" : "%s%.3f", before, (double)ms / 1000);
}

/* The reports that it holds end with a new line, which is taken off. */
static void put_json(struct buf *out, const struct spec *spec, const struct cutover_report *report,
                     const char *command)
{
    member_text(out, "{", "result", results[report->result]);
    member_text(out, ",", "job", spec->name);
    put_seconds(out, ",\"blocked_seconds\":", report->blocked_ms);
    buf_str(out, ",\"steps\":[");
    for (size_t i = 0; i < report->step_count; i++) {
        member_text(out, i ? ",{" : "{", "step", report->steps[i].name);
        put_seconds(out, ",\"seconds\":", report->steps[i].duration_ms);
        buf_char(out, '}');
    }
    buf_printf(out, "],\"rechecked_rows\":%" PRIu64 ",\"check\":", report->rechecked_rows);
    report_findings(out, &report->findings, true);
    out->len--;
    buf_str(out, ",\"verification\":");
    if (report->verdicts.by_target.count)
        report_verdicts(out, &report->verdicts, true);
    else
        buf_str(out, "null\n");
    out->len--;
    member_text(out, ",\"reverse\":{", "state", reverse_states[report->reverse]);
    member_text(out, ",", "from", report->back_from);
    member_text(out, ",", "command", command);
    member_text(out, ",", "why", report->no_way_back);
    buf_str(out, "},\"problems\":[");
    for (size_t i = 0; i < report->problems.count; i++) {
        buf_str(out, i ? "," : "");
        json_value_text(out, report->problems.items[i]);
    }
    buf_str(out, "]}\n");
}

static void put_line(struct buf *out, const char *before, const char *text)
{
    buf_str(out, before);
    log_put_printable(out, text, strlen(text));
    buf_char(out, '\n');
}

static void put_lines(struct buf *out, const struct cutover_report *report, const char *command)
{
    static const char *const meanings[] = {
        "no write has been blocked",
        "no write has been blocked",
        "the source takes the writes",
        "the source takes the writes",
        "the target takes the writes, and the source none",
        "run the same command again",
    };
    if (verdicts_result(&report->verdicts) != VERDICT_EQUAL)
        report_verdicts(out, &report->verdicts, false);
    for (size_t i = 0; i < report->step_count; i++)
        buf_printf(out, "%-10s %.3f s\n", report->steps[i].name,
                   (double)report->steps[i].duration_ms / 1000);
    buf_printf(out, "%s%s: %s", out->len ? "\n" : "", results[report->result],
               meanings[report->result]);
    if (report->blocked_ms >= 0)
        buf_printf(out, "; they were blocked for %.3f s", (double)report->blocked_ms / 1000);
    buf_char(out, '\n');
    for (size_t i = 0; i < report->problems.count; i++)
        put_line(out, "problem: ", report->problems.items[i]);
    if (report->result == CUTOVER_SWITCHED && report->no_way_back)
        put_line(out, "no reverse sync: ", report->no_way_back);
    if (command)
        put_line(out,
                 report->reverse == REVERSE_STARTED
                     ? "the job's process now runs reverse sync; to start that again, run: "
                 : report->reverse == REVERSE_RECORDED
                     ? "unless it is running, start reverse sync with: "
                     : "once the source is fit for it, reverse sync starts with: ",
                 command);
}

static bool print(const struct spec *spec, struct cutover_report *report, const char *back_line,
                  bool json, struct error *err)
{
    struct buf out = {0}, command = {0};
    if (back_line && report->back_from)
        buf_str(&command, back_line);
    if (command.len && report->reverse < REVERSE_RECORDED) {
        buf_str(&command, " --from");
        request_put_word(&command, report->back_from);
    }
    if (json)
        put_json(&out, spec, report, command.len ? buf_text(&command) : NULL);
    else
        put_lines(&out, report, command.len ? buf_text(&command) : NULL);
    bool ok = stream_to_stdout.write(NULL, out.data, out.len, err);
    buf_free(&command);
    buf_free(&out);
    return ok;
}

/* The shell and the terminal send one each, and the second must not interrupt the undo. */
static void on_hang_up(int number)
{
    signal(number, SIG_IGN);
    if (!stop_requested())
        stop_request(number);
}

/* A lost terminal must not leave the writes blocked. Under nohup the cut-over goes on. */
static void catch_hang_up(void)
{
    struct sigaction old;
    if (sigaction(SIGHUP, NULL, &old) == 0 && old.sa_handler == SIG_DFL)
        sigaction(SIGHUP, &(struct sigaction){.sa_handler = on_hang_up, .sa_flags = SA_RESTART},
                  NULL);
}

bool cutover_command(struct spec *spec, const struct settings *settings, bool json, bool *refused,
                     struct error *err)
{
    if (!spec->target.driver || !spec->target.driver->session)
        return error_set(err, ERROR_USAGE, "%s is no database, and so cannot take the writes",
                         spec->target.display);
    struct cutover_report report = {0};
    struct derived_job forward = {0}, back = {0};
    struct cutover_request request = {.forward = &forward.spec, .checked = report_log_findings};
    struct error obstacle;
    bool ok = cutover_request_read(&request, spec, settings, &report.arena, err) &&
              cutover_request_forward(&forward, settings, err);
    if (ok) {
        request.back = cutover_request_back(&back, spec, settings, &obstacle) ? &back.spec : NULL;
        request.no_way_back = request.back ? NULL : obstacle.message;
        catch_hang_up();
        ok = cutover_run(spec, &request, &report, err);
        ok = print(spec, &report, request.back ? back.command_line : NULL, json,
                   ok ? err : &obstacle) &&
             ok;
    }
    /* A difference is an answer, as it is for verify. */
    if (!ok && report.result == CUTOVER_UNDONE &&
        verdicts_result(&report.verdicts) != VERDICT_EQUAL) {
        log_warn("%s; %s", err->message, err->hint);
        ok = *refused = true;
    }
    *refused |= ok && report.result <= CUTOVER_DECLINED;
    if (ok && report.problems.count && report.result == CUTOVER_SWITCHED)
        ok = error_set(err, ERROR_CONFIG, "the target takes the writes, but %s%s",
                       report.problems.items[0], report.problems.count > 1 ? "; and more" : "");
    derived_job_free(&forward);
    derived_job_free(&back);
    cutover_report_free(&report);
    return ok;
}

bool cutover_check(const struct spec *spec, const struct settings *settings, struct findings *out,
                   struct error *err)
{
    struct cutover_request request = {0};
    return cutover_request_read(&request, spec, settings, &out->arena, err) &&
           cutover_list_exempt(spec, &request, out, err);
}

bool cutover_turn(const struct spec *spec, const struct settings *settings, bool *refused,
                  struct error *err)
{
    /* A cut-over back turns it again, and each job borrows the passwords of the one before. */
    struct derived_job back = {0};
    bool turns = false, ok = cutover_request_back(&back, spec, settings, err);
    if (ok)
        log_info("sending the changes back from now on, as this would: %s", back.command_line);
    ok = ok &&
         migrate_run(&back.spec, &(struct migrate_hooks){report_log_findings, .turns = &turns},
                     refused, err) &&
         (!turns || cutover_turn(&back.spec, &back.settings, refused, err));
    derived_job_free(&back);
    return ok;
}
