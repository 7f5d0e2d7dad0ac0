/* Dates and times as fields, so that zero and impossible dates survive. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct datetime {
    unsigned year, month, day, hour, minute, second, micro;
};

enum {
    DATETIME_MAX_LEN = 32
};

/* From the top: year * 13 + month, day 5 bits, hour 5, minute 6, second 6, microseconds 24. */
static inline uint64_t datetime_pack(struct datetime at)
{
    uint64_t date = (at.year * 13ULL + at.month) << 5 | at.day;
    return (date << 17 | at.hour << 12 | at.minute << 6 | at.second) << 24 | at.micro;
}

static inline struct datetime datetime_unpack(uint64_t packed)
{
    unsigned months = (unsigned)(packed >> 46);
    return (struct datetime){months / 13,       months % 13,       packed >> 41 & 31,
                             packed >> 36 & 31, packed >> 30 & 63, packed >> 24 & 63,
                             packed & 0xffffff};
}

static inline bool datetime_is_in_range(struct datetime at)
{
    return at.year <= 9999 && at.month <= 12 && at.day <= 31 && at.hour < 24 && at.minute < 60 &&
           at.second < 60 && at.micro < 1000000;
}

/* Between fields in UTC and microseconds since 1970. Zero stands for the zero date. */
struct datetime datetime_from_us(int64_t us);
int64_t datetime_to_us(struct datetime at);

/* Each writes at most DATETIME_MAX_LEN bytes, with `digits` of fraction, and gives the end. */
char *datetime_put_date(char *out, struct datetime at);
char *datetime_put(char *out, struct datetime at, char separator, unsigned digits);
char *datetime_put_rfc3339(char *out, int64_t us, unsigned digits);
char *datetime_put_duration(char *out, int64_t us, unsigned digits);

/* Reads YYYY-MM-DD[ hh:mm:ss[.ffffff]], with a space or a T; gives the length read, or 0. */
size_t datetime_parse(const char *text, size_t len, struct datetime *at);
/* Reads [-]h:mm:ss[.ffffff], with any number of hours. */
bool datetime_parse_duration(const char *text, size_t len, int64_t *us);
/* Reads a real date and time that ends in Z or an offset, or in nothing for UTC. */
bool datetime_parse_rfc3339(const char *text, int64_t *us);
