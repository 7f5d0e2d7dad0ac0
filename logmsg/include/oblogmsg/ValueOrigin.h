// Where a value of a row came from.
#pragma once

namespace oceanbase {
namespace logmessage {

enum VALUE_ORIGIN {
    REDO,
    BACK_QUERY,
    PADDING, // A filler, and not the column's value.
};

} // namespace logmessage
} // namespace oceanbase
