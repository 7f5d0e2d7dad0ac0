#include "base/clock.h"
#include "base/number.h"
#include "format/keyed/writers.h"
#include "model/datetime.h"

#define US_PER_DAY (86400LL * US_PER_SECOND)

enum {
    MICRO_DIGITS = 6
};

static void put_unfit(struct buf *out, struct slot *slot)
{
    if (!slot->warned) {
        char *what = mem_printf(
            "holds a date or a time that this format cannot express, which is sent as %s",
            slot->unfit_text);
        slot_warn(slot, what);
        free(what);
    }
    buf_str(out, slot->unfit_text);
}

static bool is_real(struct datetime at)
{
    static const uint8_t lengths[] = {0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    unsigned leaps = at.month == 2 && at.year % 4 == 0 && (at.year % 100 || at.year % 400 == 0);
    return at.year && at.day && at.month < COUNT_OF(lengths) && at.day <= lengths[at.month] + leaps;
}

/* Gives the fields of a DATE, a DATETIME or a TIMESTAMP; or writes what stands for an unfit one. */
static bool read_real(struct buf *out, struct slot *slot, const struct cell *cell,
                      struct datetime *at)
{
    *at = slot->type->kind == TYPE_TIMESTAMP ? datetime_from_us(cell->i) : datetime_unpack(cell->u);
    if (slot->widens_years && at->year && at->year < 100) {
        slot_warn(slot, "holds a year before 100, which is sent as one from 1970 to 2069; "
                        "enable.time.adjuster=false keeps it");
        at->year += at->year < 70 ? 2000 : 1900;
    }
    if (!is_real(*at))
        put_unfit(out, slot);
    return is_real(*at);
}

void write_days(struct buf *out, struct slot *slot, const struct cell *cell)
{
    struct datetime at;
    if (read_real(out, slot, cell, &at))
        buf_i64(out, datetime_to_us(at) / US_PER_DAY);
}

void write_time_count(struct buf *out, struct slot *slot, const struct cell *cell)
{
    int64_t us = cell->i;
    if (slot->type->kind != TYPE_TIME) {
        struct datetime at;
        if (!read_real(out, slot, cell, &at))
            return;
        us = datetime_to_us(at);
    }
    if (slot->digits >= MICRO_DIGITS) {
        if (__builtin_mul_overflow(us, number_powers_of_ten[slot->digits - MICRO_DIGITS], &us))
            put_unfit(out, slot);
        else
            buf_i64(out, us);
        return;
    }
    int64_t rest = us % 1000;
    if (rest)
        slot_warn(slot, "holds microseconds, and this format keeps only milliseconds");
    buf_i64(out, us / 1000 - (rest < 0));
}

/* `end` follows six digits of fraction. */
static char *trim_fraction(char *end)
{
    while (end[-1] == '0')
        end--;
    return end - (end[-1] == '.');
}

static char *open_quote(struct buf *out)
{
    char *at = buf_reserve(out, NUMBER_MAX_LEN + DATETIME_MAX_LEN);
    *at = '"';
    return at + 1;
}

void write_iso_time(struct buf *out, struct slot *slot, const struct cell *cell)
{
    struct datetime at;
    char *end;
    if (slot->type->kind == TYPE_TIME) {
        if (cell->i < 0 || cell->i >= US_PER_DAY) {
            put_unfit(out, slot);
            return;
        }
        end = trim_fraction(datetime_put_duration(open_quote(out), cell->i, MICRO_DIGITS));
    } else if (!read_real(out, slot, cell, &at)) {
        return;
    } else if (slot->type->kind == TYPE_DATE) {
        end = datetime_put_date(open_quote(out), at);
    } else {
        end = trim_fraction(datetime_put(open_quote(out), at, 'T', MICRO_DIGITS));
    }
    buf_end(out, stpcpy(end, "Z\""));
}

void write_iso_instant(struct buf *out, struct slot *slot, const struct cell *cell)
{
    struct datetime at = cell->i ? datetime_from_us(cell->i) : (struct datetime){1970, 1, 1};
    if (!cell->i)
        slot_warn(slot, "holds the zero date, which is sent as the start of 1970");
    buf_end(out, stpcpy(datetime_put(open_quote(out), at, 'T', slot->type->scale), "Z\""));
}

void write_real_time(struct buf *out, struct slot *slot, const struct cell *cell)
{
    struct datetime at;
    if (!read_real(out, slot, cell, &at))
        return;
    write_quoted(out, slot, cell);
    if (slot->type->kind == TYPE_TIMESTAMP) {
        out->len--;
        buf_str(out, "Z\"");
    }
}

void write_long_time(struct buf *out, struct slot *slot, const struct cell *cell)
{
    struct type longest = {slot->type->kind, .scale = MICRO_DIGITS};
    write_quoted(out, &(struct slot){.type = &longest}, cell);
}

void write_short_time(struct buf *out, struct slot *slot, const struct cell *cell)
{
    write_long_time(out, slot, cell);
    if (slot->type->kind != TYPE_DATE) {
        buf_end(out, trim_fraction(out->data + out->len - 1));
        buf_char(out, '"');
    }
}

void write_epoch_text(struct buf *out, struct slot *slot, const struct cell *cell)
{
    if (cell->i <= 0) {
        write_short_time(out, slot, cell);
        return;
    }
    char *at = number_put_i64(open_quote(out), cell->i / US_PER_SECOND);
    *at = '.';
    at = number_put_padded(at + 1, (uint64_t)(cell->i % US_PER_SECOND), MICRO_DIGITS);
    buf_end(out, stpcpy(trim_fraction(at), "\""));
}
