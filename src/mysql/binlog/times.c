/*
 * The old forms. With no fraction, lowest byte first:
 *
 *     TIMESTAMP  seconds:4     TIME  signed decimal hhmmss:3     DATETIME  decimal YYYYMMDDhhmmss:8
 *
 * MariaDB 5.3's, highest byte first, count units of the last digit: TIMESTAMP after seconds:4,
 * TIME from -839 hours, and DATETIME in months of 32 days and years of 13 months.
 */
#include "mysql/binlog/times.h"

#include "base/number.h"

static bool set_time(struct cell *cell, bool negative, struct datetime at)
{
    int64_t us = (((int64_t)at.hour * 60 + at.minute) * 60 + at.second) * US_PER_SECOND + at.micro;
    cell->i = negative ? -us : us;
    return at.hour <= 838 && at.minute < 60 && at.second < 60 && at.micro < US_PER_SECOND;
}

bool times_read_time(struct cursor *cur, unsigned digits, struct cell *cell)
{
    unsigned fraction_bits = (digits + 1) / 2 * 8;
    int64_t value = (int64_t)cursor_be(cur, 3 + fraction_bits / 8) - (0x800000LL << fraction_bits);
    uint64_t size = (uint64_t)llabs(value), units = size & ((1ULL << fraction_bits) - 1);
    unsigned whole = (unsigned)(size >> fraction_bits);
    return set_time(cell, value < 0,
                    (struct datetime){.hour = whole >> 12,
                                      .minute = whole >> 6 & 63,
                                      .second = whole & 63,
                                      .micro = (unsigned)(units * times_fraction_unit(digits))});
}

/* Takes the lowest place off a number in a mixed base. */
static unsigned take(uint64_t *number, unsigned base)
{
    unsigned place = (unsigned)(*number % base);
    *number /= base;
    return place;
}

static bool read_old_datetime(struct cursor *cur, unsigned digits, struct cell *cell)
{
    static const uint8_t sizes[] = {8, 6, 6, 7, 7, 7, 8};
    uint64_t number = digits ? cursor_be(cur, sizes[digits]) : cursor_le(cur, 8);
    struct datetime at;
    at.micro = take(&number, (unsigned)number_powers_of_ten[digits]) *
               (unsigned)number_powers_of_ten[6 - digits];
    at.second = take(&number, digits ? 60 : 100);
    at.minute = take(&number, digits ? 60 : 100);
    at.hour = take(&number, digits ? 24 : 100);
    at.day = take(&number, digits ? 32 : 100);
    at.month = take(&number, digits ? 13 : 100);
    at.year = take(&number, 10000);
    cell->u = datetime_pack(at);
    return !number && datetime_is_in_range(at);
}

static bool read_old_time(struct cursor *cur, unsigned digits, struct cell *cell)
{
    static const uint8_t sizes[] = {3, 4, 4, 5, 5, 5, 6};
    const int64_t offset_us = 839LL * 3600 * US_PER_SECOND;
    if (digits) {
        uint64_t us = cursor_be(cur, sizes[digits]) * number_powers_of_ten[6 - digits];
        cell->i = (int64_t)us - offset_us;
        return llabs(cell->i) < offset_us;
    }
    int64_t value = (int64_t)(cursor_le(cur, 3) << 40) >> 40;
    unsigned size = (unsigned)llabs(value);
    return set_time(
        cell, value < 0,
        (struct datetime){.hour = size / 10000, .minute = size / 100 % 100, .second = size % 100});
}

bool times_read_old(struct cursor *cur, enum type_kind kind, unsigned digits, struct cell *cell)
{
    if (kind == TYPE_DATETIME)
        return read_old_datetime(cur, digits, cell);
    if (kind == TYPE_TIME)
        return read_old_time(cur, digits, cell);
    uint64_t seconds = digits ? cursor_be(cur, 4) : cursor_le(cur, 4);
    uint64_t micro = cursor_be(cur, (digits + 1) / 2) * number_powers_of_ten[6 - digits];
    cell->u = seconds * US_PER_SECOND + micro;
    return micro < US_PER_SECOND;
}
