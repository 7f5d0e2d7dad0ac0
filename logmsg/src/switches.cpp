// The only part of the C++ layer that is not in its headers.
#include "oblogmsg/LogRecord.h"

namespace oceanbase {
namespace logmessage {

bool LOGREC_CRC = false;
bool LOGREC_PARSE_CRC = false;

} // namespace logmessage
} // namespace oceanbase
