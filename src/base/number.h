/* Numbers to text and back. Each `put` writes at `out`, adds no NUL and returns the new end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    NUMBER_MAX_LEN = 32 /* Room that any one `put` may use. */
};

extern const char number_digit_pairs[200];
extern const uint64_t number_powers_of_ten[20];

char *number_put_u64(char *out, uint64_t value);
char *number_put_i64(char *out, int64_t value);
/* Exactly `width` digits, with leading zeros. `value` must fit. */
char *number_put_padded(char *out, uint64_t value, unsigned width);

/* The shortest text that reads back the same, plain or with an exponent. */
char *number_put_double(char *out, double value);
char *number_put_float(char *out, float value);
/* The same digits, always as d[.ddd]e±dd. */
char *number_put_scientific(char *out, double value);

/* Each accepts all of `text` or fails; there is no rounding of integers and no locale. */
bool number_parse_u64(const char *text, size_t len, uint64_t *value);
bool number_parse_i64(const char *text, size_t len, int64_t *value);
bool number_parse_double(const char *text, size_t len, double *value);

static inline char *number_put_2(char *out, unsigned value)
{
    memcpy(out, number_digit_pairs + 2 * (size_t)value, 2);
    return out + 2;
}

#ifdef __cplusplus
}
#endif
