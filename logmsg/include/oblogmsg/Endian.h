// Between this machine's byte order and the little-endian one of records.
#pragma once

#include <algorithm>
#include <cstddef>

namespace oceanbase {
namespace logmessage {

// Converts in place. The same call converts back.
inline void toLeEndian(void *value, size_t size)
{
    if (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
        std::reverse(static_cast<char *>(value), static_cast<char *>(value) + size);
}

} // namespace logmessage
} // namespace oceanbase
