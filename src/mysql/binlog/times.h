/*
 * Dates and times in a row image. Each reader gives false for an impossible value. `digits` of
 * fraction take (digits + 1) / 2 bytes, in hundredths, ten-thousandths or millionths.
 *
 *     DATE       3 bytes, lowest first: day 5 bits, month 4, year
 *     DATETIME   5 bytes, highest first: 1, year * 13 + month, day, hour, minute, second; fraction
 *     TIMESTAMP  4 bytes of seconds, highest first; fraction
 *     TIME       3 bytes and the fraction as one number, offset by half its range:
 *                hour 10 bits, minute 6, second 6, fraction
 */
#pragma once

#include "base/clock.h"
#include "base/cursor.h"
#include "model/cell.h"
#include "model/datetime.h"
#include "model/type.h"

static inline uint64_t times_fraction_unit(unsigned digits)
{
    return digits > 4 ? 1 : digits > 2 ? 100 : 10000;
}

static inline uint64_t times_read_fraction(struct cursor *cur, unsigned digits)
{
    uint64_t units = digits > 4   ? cursor_be(cur, 3)
                     : digits > 2 ? cursor_be(cur, 2)
                     : digits     ? cursor_u8(cur)
                                  : 0;
    return units * times_fraction_unit(digits);
}

static inline bool times_read_date(struct cursor *cur, struct cell *cell)
{
    unsigned bits = (unsigned)cursor_le(cur, 3);
    struct datetime at = {bits >> 9, bits >> 5 & 15, bits & 31};
    cell->u = datetime_pack(at);
    return datetime_is_in_range(at);
}

static inline bool times_read_datetime(struct cursor *cur, unsigned digits, struct cell *cell)
{
    uint64_t bits, micro;
    if (digits > 4) { /* Then it is laid out just as a cell is. */
        bits = cursor_be(cur, 8);
        micro = bits & 0xffffff;
    } else {
        bits = cursor_be(cur, 5) << 24;
        micro = times_read_fraction(cur, digits);
    }
    cell->u = (bits | micro) ^ 1ULL << 63;
    struct datetime at = datetime_unpack(cell->u); /* No month or day can be too high. */
    return micro < US_PER_SECOND && cell->u < datetime_pack((struct datetime){10000}) &&
           at.hour < 24 && at.minute < 60 && at.second < 60;
}

static inline bool times_read_timestamp(struct cursor *cur, unsigned digits, struct cell *cell)
{
    uint64_t seconds = cursor_be(cur, 4);
    uint64_t micro = times_read_fraction(cur, digits);
    cell->u = seconds * US_PER_SECOND + micro;
    return micro < US_PER_SECOND;
}

bool times_read_time(struct cursor *cur, unsigned digits, struct cell *cell);
/* The forms from before MySQL 5.6 and, with `digits`, those of MariaDB 5.3. */
bool times_read_old(struct cursor *cur, enum type_kind kind, unsigned digits, struct cell *cell);
