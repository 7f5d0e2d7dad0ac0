#include "model/datetime.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "base/number.h"

/* Calendar arithmetic counts years from March, so that the leap day comes last. */
enum {
    DAYS_PER_400_YEARS = 146097,
    DAYS_TO_1970 = 719468, /* From 1 March of year 0. */
    SECONDS_PER_DAY = 86400,
};

struct datetime datetime_from_us(int64_t us)
{
    if (us <= 0)
        return (struct datetime){0};
    uint64_t seconds = (uint64_t)us / US_PER_SECOND;
    uint64_t quarters = (seconds / SECONDS_PER_DAY + DAYS_TO_1970) * 4 + 3;
    unsigned century = (unsigned)(quarters / DAYS_PER_400_YEARS);
    unsigned in_century = (unsigned)(quarters % DAYS_PER_400_YEARS) | 3;
    unsigned day_of_year = in_century % 1461 / 4;
    unsigned month = (day_of_year * 5 + 2) / 153;
    unsigned clock = (unsigned)(seconds % SECONDS_PER_DAY);
    return (struct datetime){
        .year = century * 100 + in_century / 1461 + (month >= 10),
        .month = month < 10 ? month + 3 : month - 9,
        .day = day_of_year - (month * 153 + 2) / 5 + 1,
        .hour = clock / 3600,
        .minute = clock / 60 % 60,
        .second = clock % 60,
        .micro = (unsigned)(us % US_PER_SECOND),
    };
}

int64_t datetime_to_us(struct datetime at)
{
    if (!at.year)
        return 0;
    int64_t year = at.year - (at.month < 3);
    int64_t month = (at.month + 9) % 12;
    int64_t days = year * 365 + year / 4 - year / 100 + year / 400 + (month * 153 + 2) / 5 +
                   at.day - 1 - DAYS_TO_1970;
    int64_t seconds = ((days * 24 + at.hour) * 60 + at.minute) * 60 + at.second;
    return seconds * US_PER_SECOND + at.micro;
}

char *datetime_put_date(char *out, struct datetime at)
{
    number_put_2(out, at.year / 100 % 100);
    number_put_2(out + 2, at.year % 100);
    out[4] = out[7] = '-';
    number_put_2(out + 5, at.month);
    return number_put_2(out + 8, at.day);
}

static char *put_after_hour(char *out, unsigned minute, unsigned second, unsigned micro,
                            unsigned digits)
{
    out[0] = out[3] = ':';
    number_put_2(out + 1, minute);
    number_put_2(out + 4, second);
    out[6] = '.';
    number_put_2(out + 7, micro / 10000);
    number_put_2(out + 9, micro / 100 % 100);
    number_put_2(out + 11, micro % 100);
    return out + (digits ? 7 + digits : 6);
}

char *datetime_put(char *out, struct datetime at, char separator, unsigned digits)
{
    out = datetime_put_date(out, at);
    *out = separator;
    return put_after_hour(number_put_2(out + 1, at.hour), at.minute, at.second, at.micro, digits);
}

char *datetime_put_rfc3339(char *out, int64_t us, unsigned digits)
{
    out = datetime_put(out, datetime_from_us(us), 'T', us ? digits : 0);
    *out = 'Z';
    return out + 1;
}

char *datetime_put_duration(char *out, int64_t us, unsigned digits)
{
    if (us < 0)
        *out++ = '-';
    uint64_t size = us < 0 ? -(uint64_t)us : (uint64_t)us;
    uint64_t seconds = size / US_PER_SECOND, hours = seconds / 3600;
    out = hours < 100 ? number_put_2(out, (unsigned)hours) : number_put_u64(out, hours);
    return put_after_hour(out, seconds / 60 % 60, seconds % 60, size % US_PER_SECOND, digits);
}

static bool accept(struct cursor *cur, char wanted)
{
    return cursor_left(cur) && *cur->at == (uint8_t)wanted && cursor_take(cur, 1);
}

static unsigned read_digits(struct cursor *cur, unsigned fewest, unsigned most)
{
    unsigned value = 0, count = 0;
    for (; count < most && cursor_left(cur) && *cur->at >= '0' && *cur->at <= '9'; count++)
        value = value * 10 + (cursor_u8(cur) - '0');
    if (count < fewest)
        cursor_fail(cur);
    return value;
}

static unsigned read_field(struct cursor *cur, char before)
{
    if (!accept(cur, before))
        cursor_fail(cur);
    return read_digits(cur, 2, 2);
}

static void read_after_hour(struct cursor *cur, struct datetime *at)
{
    at->minute = read_field(cur, ':');
    at->second = read_field(cur, ':');
    if (accept(cur, '.')) {
        const uint8_t *start = cur->at;
        unsigned fraction = read_digits(cur, 1, 6);
        if (!cur->failed)
            at->micro = fraction * (unsigned)number_powers_of_ten[6 - (cur->at - start)];
    }
}

size_t datetime_parse(const char *text, size_t len, struct datetime *at)
{
    struct cursor cur = cursor_over(text, len);
    *at = (struct datetime){.year = read_digits(&cur, 4, 4)};
    at->month = read_field(&cur, '-');
    at->day = read_field(&cur, '-');
    if (accept(&cur, ' ') || accept(&cur, 'T')) {
        at->hour = read_digits(&cur, 2, 2);
        read_after_hour(&cur, at);
    }
    return cur.failed || !datetime_is_in_range(*at) ? 0 : len - cursor_left(&cur);
}

bool datetime_parse_duration(const char *text, size_t len, int64_t *us)
{
    struct cursor cur = cursor_over(text, len);
    bool negative = accept(&cur, '-');
    struct datetime at = {.hour = read_digits(&cur, 1, 6)};
    read_after_hour(&cur, &at);
    *us = (((int64_t)at.hour * 60 + at.minute) * 60 + at.second) * US_PER_SECOND + at.micro;
    *us = negative ? -*us : *us;
    return !cur.failed && !cursor_left(&cur) && at.minute < 60 && at.second < 60;
}

bool datetime_parse_rfc3339(const char *text, int64_t *us)
{
    struct datetime at;
    size_t len = strlen(text), used = datetime_parse(text, len, &at);
    if (!used || at.year < 1970 || !at.month || !at.day)
        return false;
    *us = datetime_to_us(at);
    if (*us && datetime_from_us(*us).day != at.day)
        return false;
    struct cursor zone = cursor_over(text + used, len - used);
    int sign = accept(&zone, '+') ? 1 : accept(&zone, '-') ? -1 : 0;
    if (sign) {
        int64_t hours = read_digits(&zone, 2, 2);
        int64_t minutes = read_field(&zone, ':');
        if (hours > 23 || minutes > 59)
            return false;
        *us -= sign * (hours * 60 + minutes) * 60 * US_PER_SECOND;
    } else {
        accept(&zone, 'Z');
    }
    return !zone.failed && !cursor_left(&zone);
}
