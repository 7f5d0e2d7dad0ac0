#include "oracle/redo/position.h"

#include "base/clock.h"
#include "base/number.h"
#include "model/datetime.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

static const char prefix[] = "redo";

/* Consumes `before` and a number. A failure makes `*at` NULL, and sticks. */
static uint64_t take(const char **at, const char *before)
{
    size_t skipped = strlen(before);
    bool led = *at && strncmp(*at, before, skipped) == 0;
    size_t len = led ? strspn(*at + skipped, "0123456789") : 0;
    uint64_t number = 0;
    *at = len && number_parse_u64(*at + skipped, len, &number) ? *at + skipped + len : NULL;
    return number;
}

static bool is_at(const char *at, const char *text)
{
    return at && strncmp(at, text, strlen(text)) == 0;
}

bool position_read(struct position *position, const char *text)
{
    const char *at = is_at(text, prefix) ? text + strlen(prefix) : NULL;
    *position = (struct position){.through = take(&at, ":")};
    position->restart = take(&at, ":");
    position->floor = is_at(at, ":f") ? take(&at, ":f") : 0;
    position->since_s = is_at(at, ":t") ? (int64_t)take(&at, ":t") : 0;
    position->unproven = is_at(at, ":u");
    at = position->unproven ? at + 2 : at;
    if (is_at(at, ":m")) {
        at += 2;
        position->missed_until = isdigit((unsigned char)*at) ? take(&at, "") : UINT64_MAX;
    }
    while (is_at(at, ":") && position->commits.count < POSITION_MOST_THREADS) {
        struct thread_mark *mark = &position->commits.items[position->commits.count++];
        mark->thread = (uint32_t)take(&at, ":");
        mark->address.sequence = (uint32_t)take(&at, "=");
        mark->address.block = (uint32_t)take(&at, ".");
        mark->address.offset = (uint32_t)take(&at, ".");
        mark->address.row = (uint32_t)take(&at, ".");
        mark->scn = take(&at, ".");
    }
    if (is_at(at, "@")) {
        position->dbid = take(&at, "@");
        position->resetlogs = take(&at, ".");
        position->container = is_at(at, ".") ? take(&at, ".") : 0;
    }
    return at && !*at;
}

bool position_read_place(struct position *position, const char *text, bool is_end,
                         struct error *err)
{
    if (position_read(position, text))
        return true;
    *position = (struct position){.unproven = true};
    uint64_t scn;
    int64_t time_us;
    if (strncasecmp(text, "scn:", 4) == 0 && number_parse_u64(text + 4, strlen(text + 4), &scn)) {
        position->restart = scn;
        position->through = position->floor = scn - (scn && !is_end);
        return true;
    }
    if (strncasecmp(text, "time:", 5) == 0 && datetime_parse_rfc3339(text + 5, &time_us)) {
        position->since_s = time_us < US_PER_SECOND ? 1 : time_us / US_PER_SECOND;
        return true;
    }
    error_format(err, ERROR_USAGE, "%.100s is not a place in Oracle's redo", text);
    return error_hint(err, "write %s, scn:NUMBER, time:2026-01-31T08:00:00Z or a printed pos",
                      is_end ? "caught-up" : "now, earliest");
}

static char *put(char *out, const char *before, uint64_t number)
{
    while (*before)
        *out++ = *before++;
    return number_put_u64(out, number);
}

const char *position_pos(const struct position *position, struct arena *arena)
{
    char text[(POSITION_MOST_THREADS + 2) * POSITION_MARK_LEN];
    char *at = put(put(stpcpy(text, prefix), ":", position->through), ":", position->restart);
    at = position->floor ? put(at, ":f", position->floor) : at;
    at = position->since_s ? put(at, ":t", (uint64_t)position->since_s) : at;
    at = position->unproven ? stpcpy(at, ":u") : at;
    if (position->missed_until)
        at = position->missed_until == UINT64_MAX ? stpcpy(at, ":m")
                                                  : put(at, ":m", position->missed_until);
    for (size_t i = 0; i < position->commits.count; i++) {
        const struct thread_mark *mark = &position->commits.items[i];
        at = put(put(at, ":", mark->thread), "=", mark->address.sequence);
        at = put(put(at, ".", mark->address.block), ".", mark->address.offset);
        at = put(put(at, ".", mark->address.row), ".", mark->scn);
    }
    return arena_copy(arena, text, (size_t)(at - text));
}

char *position_checkpoint(const struct position *position)
{
    struct arena arena = {0};
    const char *container =
        position->container ? arena_printf(&arena, ".%" PRIu64, position->container) : "";
    char *text = mem_printf("%s@%" PRIu64 ".%" PRIu64 "%s", position_pos(position, &arena),
                            position->dbid, position->resetlogs, container);
    arena_free(&arena);
    return text;
}

static size_t find(const struct thread_marks *marks, uint32_t thread)
{
    size_t at = 0;
    while (at < marks->count && marks->items[at].thread != thread)
        at++;
    return at;
}

bool marks_cover(const struct thread_marks *marks, const struct thread_mark *mark)
{
    size_t at = find(marks, mark->thread);
    return at < marks->count && mark->scn <= marks->items[at].scn &&
           redo_address_compare(&mark->address, &marks->items[at].address) <= 0;
}

bool marks_raise(struct thread_marks *marks, const struct thread_mark *to, struct error *err)
{
    size_t at = find(marks, to->thread);
    if (at == POSITION_MOST_THREADS)
        return error_set(err, ERROR_UNSUPPORTED, "the redo has more than %d threads",
                         POSITION_MOST_THREADS);
    struct thread_mark *mark = &marks->items[at];
    if (at == marks->count)
        marks->items[marks->count++] = *to;
    if (redo_address_compare(&to->address, &mark->address) > 0)
        mark->address = to->address;
    if (to->scn > mark->scn)
        mark->scn = to->scn;
    return true;
}

bool position_has_passed(const struct position *position, const struct thread_mark *commit)
{
    return commit->scn <= position->floor || marks_cover(&position->commits, commit);
}

bool position_contains(const struct position *position, const struct position *other)
{
    bool ok = position->through >= other->through &&
              (!position->dbid || !other->dbid ||
               (position->dbid == other->dbid && position->resetlogs == other->resetlogs &&
                position->container == other->container));
    for (size_t i = 0; ok && i < other->commits.count; i++) {
        const struct thread_mark *mark = &other->commits.items[i];
        ok = mark->scn <= position->through || marks_cover(&position->commits, mark);
    }
    return ok;
}

bool redo_cursor_take(struct redo_cursor *cursor, const struct redo_row *row, bool *is_new,
                      struct error *err)
{
    /* With no SCN of its own the mark is about addresses alone. */
    const struct thread_mark mark = {row->thread, row->address};
    *is_new = row->scn > cursor->end_scn || !marks_cover(&cursor->before, &mark) ||
              row->code == REDO_MISSING_SCN;
    /* A statement counts with its last piece, so that one which a pass cuts short comes again. */
    return !*is_new || row->continues || marks_raise(&cursor->now, &mark, err);
}

void redo_cursor_end_pass(struct redo_cursor *cursor, uint64_t end_scn)
{
    cursor->before = cursor->now;
    cursor->end_scn = end_scn > cursor->end_scn ? end_scn : cursor->end_scn;
}
