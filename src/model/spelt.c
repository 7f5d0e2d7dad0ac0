#include "model/spelt.h"

#include "base/clock.h"
#include "base/cursor.h"

#include <ctype.h>

enum {
    SECONDS_LEN = 19, /* YYYY-MM-DD hh:mm:ss */
    LAST_YEAR = 9999,
};

bool spelt_shift(struct datetime *at, int minutes)
{
    enum {
        CYCLES = 2000 /* The calendar repeats after these years, which lead past 1970. */
    };
    if (!minutes)
        return true;
    at->year += CYCLES;
    *at = datetime_from_us(datetime_to_us(*at) + (int64_t)minutes * 60 * US_PER_SECOND);
    at->year -= CYCLES;
    return at->year >= 1 && at->year <= LAST_YEAR;
}

static bool accept(struct cursor *cur, char wanted)
{
    return cursor_left(cur) && *cur->at == (uint8_t)wanted && cursor_take(cur, 1);
}

static uint64_t take_number(struct cursor *cur)
{
    uint64_t number = 0;
    while (cursor_left(cur) && isdigit(*cur->at))
        number = number * 10 + (cursor_u8(cur) - '0');
    return number;
}

static enum spelt_loss take_fraction(struct cursor *cur, unsigned *micro)
{
    bool cut = false, has_point = accept(cur, '.');
    *micro = 0;
    for (int i = 0; i < 9; i++) {
        unsigned digit =
            has_point && cursor_left(cur) && isdigit(*cur->at) ? cursor_u8(cur) - '0' : 0;
        *micro = i < 6 ? *micro * 10 + digit : *micro;
        cut |= i >= 6 && digit;
    }
    return cut ? SPELT_CUT : SPELT_EXACT;
}

enum spelt_loss spelt_read_datetime(const struct cell *cell, struct datetime *at)
{
    struct cursor cur = cursor_over(cell->bytes, cell->len);
    *at = (struct datetime){0};
    cursor_take(&cur, datetime_parse(cell->bytes, size_min(cell->len, SECONDS_LEN), at));
    enum spelt_loss loss = take_fraction(&cur, &at->micro);
    int sign = accept(&cur, '-') ? -1 : accept(&cur, '+');
    uint64_t minutes = take_number(&cur) % 100 * 60;
    minutes += accept(&cur, ':') ? take_number(&cur) % 100 : 0;
    if (spelt_shift(at, -sign * (int)minutes))
        return loss;
    *at = sign > 0 ? (struct datetime){1, 1, 1} : (struct datetime){LAST_YEAR, 12, 31, 23, 59, 59};
    return SPELT_OVERFLOW;
}

enum spelt_loss spelt_read_seconds(const struct cell *cell, int64_t *us)
{
    const uint64_t most = INT64_MAX / US_PER_SECOND - 1;
    struct cursor cur = cursor_over(cell->bytes, cell->len);
    bool negative = accept(&cur, '-');
    cursor_take(&cur, strlen("PT"));
    uint64_t seconds = take_number(&cur);
    unsigned micro;
    enum spelt_loss loss = take_fraction(&cur, &micro);
    *us = (int64_t)((seconds > most ? most : seconds) * US_PER_SECOND + micro);
    *us = negative ? -*us : *us;
    return seconds > most ? SPELT_OVERFLOW : loss;
}

int64_t spelt_read_months(const struct cell *cell)
{
    struct cursor cur = cursor_over(cell->bytes, cell->len);
    bool negative = accept(&cur, '-');
    accept(&cur, 'P');
    uint64_t months = take_number(&cur) * 12;
    months += accept(&cur, 'Y') ? take_number(&cur) : 0;
    return (int64_t)(negative ? -months : months);
}
