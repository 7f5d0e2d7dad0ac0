// One value of a record that is being built. It borrows its bytes.
#pragma once

#include "ValueOrigin.h"

#include <cstddef>

namespace oceanbase {
namespace logmessage {

struct BinLogBuf {
    char *buf = nullptr; // Null for NULL.
    size_t buf_size = 0;
    size_t buf_used_size = 0;
    VALUE_ORIGIN m_origin = REDO;
    bool m_diff_val = false;
};

} // namespace logmessage
} // namespace oceanbase
