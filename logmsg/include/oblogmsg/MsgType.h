// The kinds of message, and the parts of an item's tag.
#pragma once

namespace oceanbase {
namespace logmessage {

enum {
    MT_UNKNOWN,
    MT_META,
    MT_FIXED,
    MT_VAR, // Every record and meta object.
    MT_EXT,
};

enum {
    DT_UNKNOWN,
    DT_INT8,
    DT_UINT8,
    DT_INT16,
    DT_UINT16,
    DT_INT32,
    DT_UINT32,
    DT_INT64,
    DT_UINT64,
    DT_FLOAT,
    DT_DOUBLE,
    DT_STRING,
    DT_MASK = 0x0f,
    DC_ARRAY = 0x10,
    DC_NULL = 0x20,
};

} // namespace logmessage
} // namespace oceanbase
