// The only C++ in the program: std::to_chars gives the shortest digits ten times as fast as
// trying precisions with snprintf.
#include "base/number.h"

#include <charconv>

char *number_put_double(char *out, double value)
{
    return std::to_chars(out, out + NUMBER_MAX_LEN, value).ptr;
}

char *number_put_float(char *out, float value)
{
    return std::to_chars(out, out + NUMBER_MAX_LEN, value).ptr;
}

char *number_put_scientific(char *out, double value)
{
    return std::to_chars(out, out + NUMBER_MAX_LEN, value, std::chars_format::scientific).ptr;
}

bool number_parse_double(const char *text, size_t len, double *value)
{
    std::from_chars_result result = std::from_chars(text, text + len, *value);
    return result.ec == std::errc() && result.ptr == text + len;
}
