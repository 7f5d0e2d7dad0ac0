// The first eight bytes of a record or a meta object, in little-endian order.
#pragma once

#include <cstdint>

namespace oceanbase {
namespace logmessage {

struct MsgHeader {
    uint16_t m_msgType;
    uint16_t m_version;
    uint32_t m_size; // Of all that follows this field.
};

} // namespace logmessage
} // namespace oceanbase
