#include "base/log.h"

#include "base/charset.h"
#include "base/clock.h"
#include "base/escape.h"
#include "base/thread.h"
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

static struct {
    pthread_mutex_t lock;
    bool terminal, quiet, colour, json;
    char *footer;
    struct map warned;
} state = {.lock = PTHREAD_MUTEX_INITIALIZER};

void log_configure(bool terminal, bool quiet)
{
    state.terminal = terminal;
    state.quiet = quiet;
    state.colour = terminal && !getenv("NO_COLOR");
}

void log_use_json(void)
{
    state.json = true;
}

void log_put_printable(struct buf *out, const char *text, size_t len)
{
    bool valid = charset_is_valid_utf8(text, len);
    for (size_t i = 0; i < len; i++) {
        uint8_t byte = (uint8_t)text[i];
        bool c1_control = valid && byte == 0xc2 && (uint8_t)text[i + 1] < 0xa0;
        if (byte == '\n')
            buf_str(out, "\\n");
        else if (c1_control)
            buf_printf(out, "\\u%04x", (uint8_t)text[++i]);
        else if (byte < ' ' || byte == 0x7f || (byte > 0x7f && !valid))
            buf_printf(out, "\\x%02x", byte);
        else
            buf_char(out, (char)byte);
    }
}

void log_put_count(struct buf *out, uint64_t count)
{
    if (count < 1000) {
        buf_u64(out, count);
        return;
    }
    log_put_count(out, count / 1000);
    buf_printf(out, ",%03u", (unsigned)(count % 1000));
}

void log_put_size(struct buf *out, uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    while (unit + 1 < COUNT_OF(units) && bytes >> 10 * (unit + 1))
        unit++;
    buf_printf(out, "%.*f %s", unit > 0, (double)bytes / (double)(1ULL << 10 * unit), units[unit]);
}

void log_put_duration(struct buf *out, int64_t seconds)
{
    static const struct {
        const char *name;
        int64_t seconds;
    } units[] = {{"days", 86400}, {"h", 3600}, {"min", 60}, {"s", 1}};
    size_t unit = 0;
    while (unit + 1 < COUNT_OF(units) && seconds < 2 * units[unit].seconds)
        unit++;
    buf_i64(out, seconds / units[unit].seconds);
    buf_printf(out, " %s", units[unit].name);
}

/* Writes `line` above the footer, and replaces the footer if `footer` is set. */
static void emit(const char *line, const char *footer)
{
    struct buf out = {0};
    pthread_mutex_lock(&state.lock);
    for (const char *at = state.footer; at && (at = strchr(at, '\n')); at++)
        buf_str(&out, "\033[A\033[2K");
    buf_str(&out, line);
    if (footer)
        mem_replace(&state.footer, footer);
    if (state.footer && *state.footer) /* Unwrapped, so that its height is known. */
        buf_printf(&out, "\033[?7l%s\033[?7h", state.footer);
    fputs(buf_text(&out), stderr);
    pthread_mutex_unlock(&state.lock);
    buf_free(&out);
}

static void put_member(struct buf *out, const char *name, const char *text)
{
    if (!text || !*text)
        return;
    struct buf printable = {0};
    size_t len = strlen(text);
    if (!charset_is_valid_utf8(text, len)) {
        log_put_printable(&printable, text, len);
        text = printable.data;
        len = printable.len;
    }
    buf_printf(out, ",\"%s\":\"", name);
    buf_end(out, escape_json(buf_reserve(out, 6 * len + ESCAPE_SLACK), text, len));
    buf_char(out, '"');
    buf_free(&printable);
}

static void put_json(struct buf *out, const char *level, const char *text, const struct error *err)
{
    int64_t now_us = clock_wall_us();
    time_t now = now_us / US_PER_SECOND;
    struct tm fields;
    out->len += strftime(buf_reserve(out, 40), 40, "{\"time\":\"%FT%T", gmtime_r(&now, &fields));
    buf_printf(out, ".%03dZ\"", (int)(now_us % US_PER_SECOND / 1000));
    put_member(out, "level", level ? level : "info");
    put_member(out, "job", scope_current() ? scope_current()->label : NULL);
    put_member(out, "message", text);
    put_member(out, "hint", err ? err->hint : NULL);
    buf_str(out, err && err->kind == ERROR_FENCED ? ",\"fenced\":true}\n" : "}\n");
}

static void put_line(struct buf *out, const char *label, int colour, const char *text)
{
    if (!state.terminal) {
        time_t now = time(NULL);
        struct tm fields;
        out->len += strftime(buf_reserve(out, 32), 32, "%FT%TZ ", gmtime_r(&now, &fields));
    }
    if (label && state.colour)
        buf_printf(out, "\033[1;%dm%s:\033[0m ", colour, label);
    else if (label)
        buf_printf(out, "%s: ", label);
    const struct scope *scope = scope_current();
    if (scope && scope->label) {
        log_put_printable(out, scope->label, strlen(scope->label));
        buf_str(out, ": ");
    }
    log_put_printable(out, text, strlen(text));
    buf_char(out, '\n');
}

static bool is_new_warning(const char *text)
{
    struct scope *scope = scope_current();
    pthread_mutex_lock(&state.lock);
    void **slot = map_slot(scope ? &scope->warned : &state.warned, text, strlen(text));
    bool is_new = !*slot;
    *slot = &state;
    pthread_mutex_unlock(&state.lock);
    return is_new;
}

static bool hand_to_scope(enum log_level level, const char *text)
{
    const struct scope *scope = scope_current();
    if (!scope || !scope->log)
        return false;
    scope->log(scope->context, level, text);
    return true;
}

PRINTF_LIKE(3, 0) static void say(const char *label, bool once, const char *format, va_list args)
{
    char text[4096];
    vsnprintf(text, sizeof text, format, args);
    if ((once && !is_new_warning(text)) ||
        hand_to_scope(label ? LOG_LEVEL_WARNING : LOG_LEVEL_INFO, text))
        return;
    struct buf line = {0};
    if (state.json)
        put_json(&line, label, text, NULL);
    else
        put_line(&line, label, 33, text);
    emit(buf_text(&line), NULL);
    buf_free(&line);
}

void log_info(const char *format, ...)
{
    if (state.quiet)
        return;
    va_list args;
    va_start(args, format);
    say(NULL, false, format, args);
    va_end(args);
}

void log_warn(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say("warning", false, format, args);
    va_end(args);
}

void log_warn_once(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say("warning", true, format, args);
    va_end(args);
}

void log_error(const struct error *err)
{
    if (hand_to_scope(LOG_LEVEL_ERROR, err->message))
        return;
    struct buf lines = {0};
    if (state.json)
        put_json(&lines, "error", err->message, err);
    else
        put_line(&lines, "error", 31, err->message);
    if (err->hint[0] && !state.json)
        put_line(&lines, "hint", 36, err->hint);
    emit(buf_text(&lines), "");
    buf_free(&lines);
}

void log_footer(const char *lines)
{
    if (state.terminal && !state.json)
        emit("", lines);
}
