#include "cli/store.h"

#include "base/log.h"
#include "cli/logproxy.h"
#include "engine/store/driver.h"
#include "format/json_value.h"
#include "job/registry.h"
#include "model/datetime.h"
#include "store/audit.h"
#include "store/consumer.h"
#include "store/trim.h"

#include <inttypes.h>

/* A report is a list of facts: a line each, or the members of one JSON object. */
struct report {
    struct buf *out;
    bool json;
    const char *dir;
    struct store_survey survey;
    const struct capture_ops *origin;
};

static void put_name(struct report *report, const char *name)
{
    struct buf *out = report->out;
    if (report->json)
        buf_printf(out, "%s\"%s\":", out->data[out->len - 1] == '{' ? "" : ",", name);
    else
        buf_printf(out, "%-16s", name);
}

static void put_text(struct report *report, const char *name, const char *text)
{
    if (!text && !report->json)
        return;
    put_name(report, name);
    if (!report->json) {
        log_put_printable(report->out, text, strlen(text));
        buf_char(report->out, '\n');
    } else if (text) {
        json_value_text(report->out, text);
    } else {
        buf_str(report->out, "null");
    }
}

static void put_number(struct report *report, const char *name, uint64_t number,
                       void (*for_people)(struct buf *out, uint64_t number))
{
    put_name(report, name);
    (report->json ? buf_u64 : for_people)(report->out, number);
    buf_str(report->out, report->json ? "" : "\n");
}

static void put_pos(struct report *report, const char *name, const char *checkpoint)
{
    struct buf pos = {0};
    report->origin->put_pos(&pos, checkpoint);
    put_text(report, name, buf_text(&pos));
    buf_free(&pos);
}

static void put_time(struct report *report, const char *name, int64_t time_us)
{
    char text[DATETIME_MAX_LEN + 1];
    *datetime_put_rfc3339(text, time_us, 0) = '\0';
    put_text(report, name, time_us ? text : NULL);
}

/* Call it before each item of a list, and once more with `count` at its end. */
static void put_item(struct report *report, const char *list, size_t at, size_t count)
{
    if (!report->json) {
        buf_str(report->out, at < count ? "\n" : "");
        return;
    }
    if (!at)
        put_name(report, list);
    buf_str(report->out, at ? "}" : "[");
    buf_str(report->out, at == count ? "]" : at ? ",{" : "{");
}

static bool survey(struct report *report, struct error *err)
{
    if (!store_driver_survey(report->dir, &report->survey, err))
        return false;
    const struct driver *origin = registry_find_origin(&report->survey.label, err);
    report->origin = origin ? origin->capture : NULL;
    return origin != NULL;
}

static bool run_info(struct report *report, struct error *err)
{
    struct consumers consumers = {0};
    bool ok = survey(report, err) && consumers_list(report->dir, &consumers, err);
    if (ok) {
        const struct store_survey *store = &report->survey;
        put_text(report, "source", store->label.source);
        put_text(report, "tables", store->label.tables ? store->label.tables : "*.*");
        put_text(report, "exclude", store->label.exclude);
        put_text(report, "parked", store->label.parked);
        put_number(report, "segments", store->end.segment - store->first_segment + 1,
                   log_put_count);
        put_number(report, report->json ? "bytes" : "size", store_measure(report->dir),
                   log_put_size);
        put_pos(report, "first", store->first);
        put_pos(report, "last", store->last);
        put_time(report, "last_commit", store->last_us);
        put_time(report, "last_heartbeat", store->end.idle_us);
    }
    for (size_t i = 0; ok && i <= consumers.count; i++) {
        put_item(report, "consumers", i, consumers.count);
        if (i == consumers.count)
            break;
        put_text(report, report->json ? "name" : "consumer", consumers.items[i].name);
        put_pos(report, "pos", consumers.items[i].checkpoint);
        put_time(report, "saved", consumers.items[i].saved_us);
    }
    arena_free(&consumers.arena);
    return ok;
}

static bool run_verify(struct report *report, bool *refused, struct error *err)
{
    struct store_audit audit = {0};
    bool ok = store_audit(report->dir, &audit, err) &&
              (audit.segments || audit.damage.count || survey(report, err));
    *refused = audit.damage.count > 0;
    put_text(report, "result", *refused ? "damaged" : "sound");
    put_number(report, "segments", audit.segments, log_put_count);
    put_number(report, "transactions", audit.transactions, log_put_count);
    put_number(report, "rows", audit.rows, log_put_count);
    put_number(report, "rebuilt_indexes", audit.rebuilt_indexes, log_put_count);
    for (size_t i = 0; i <= audit.damage.count; i++) {
        put_item(report, "damage", i, audit.damage.count);
        if (i == audit.damage.count)
            break;
        put_text(report, report->json ? "message" : "damage", audit.damage.items[i].message);
        put_text(report, "fix", audit.damage.items[i].fix);
    }
    findings_free(&audit.damage);
    return ok;
}

static bool run_trim(struct report *report, const struct settings *settings, struct error *err)
{
    size_t limit_bytes = SIZE_MAX;
    int64_t keep_s = -1;
    if (!settings_size(settings, OPTION_STORE_LIMIT, MIB, &limit_bytes, err) ||
        !settings_duration(settings, OPTION_STORE_KEEP, &keep_s, err) || !survey(report, err))
        return false;
    const struct texts *names = &settings->values[OPTION_FORGET];
    for (size_t i = 0; i < names->count; i++) {
        if (!consumer_forget(report->dir, names->items[i], err))
            return false;
    }
    bool has_rule = keep_s >= 0 || limit_bytes < SIZE_MAX;
    struct store_retention rules = {keep_s, has_rule ? limit_bytes : 0, has_rule,
                                    report->origin->contains};
    struct store_trimmed trimmed;
    bool ok = store_trim(report->dir, &rules, &trimmed, err);
    put_number(report, "removed", trimmed.segments, log_put_count);
    put_number(report, report->json ? "freed_bytes" : "freed", trimmed.bytes, log_put_size);
    put_number(report, "segments", trimmed.segments_left, log_put_count);
    put_number(report, report->json ? "bytes" : "size", trimmed.bytes_left, log_put_size);
    put_text(report, "held_by", trimmed.holder);
    free(trimmed.holder);
    return ok;
}

bool store_command_run(const struct settings *settings, bool json, struct buf *out, bool *refused,
                       struct error *err)
{
    enum {
        INFO,
        VERIFY,
        TRIM,
        SERVE
    };
    const struct texts *words = &settings->arguments;
    int action = words->count == 2 ? choice_find("info|verify|trim|serve", words->items[0],
                                                 strlen(words->items[0]))
                                   : -1;
    if (action < 0) {
        error_format(err, ERROR_USAGE, "store needs info, verify, trim or serve, and then a DIR");
        return error_hint(err, "dbweir store --help has examples");
    }
    static const enum option_id of_trim[] = {OPTION_STORE_LIMIT, OPTION_STORE_KEEP, OPTION_FORGET};
    for (size_t i = 0; action != TRIM && i < COUNT_OF(of_trim); i++) {
        if (settings->values[of_trim[i]].count)
            return error_set(err, ERROR_USAGE, "--%s is for store trim", options[of_trim[i]].name);
    }
    const char *dir = registry_store_dir(words->items[1]);
    struct report report = {out, json, dir ? dir : words->items[1]};
    if (action == SERVE)
        return logproxy_serve(settings, report.dir, err);
    if (!logproxy_refuse(settings, err))
        return false;
    buf_str(out, json ? "{" : "");
    bool ok = action == INFO     ? run_info(&report, err)
              : action == VERIFY ? run_verify(&report, refused, err)
                                 : run_trim(&report, settings, err);
    buf_str(out, json ? "}\n" : "");
    arena_free(&report.survey.arena);
    return ok;
}
