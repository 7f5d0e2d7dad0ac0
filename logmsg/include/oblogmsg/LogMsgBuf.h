// Where a record of the buffer style is serialized. Give each thread its own.
#pragma once

#include "logmsg.h"

#include <vector>

namespace oceanbase {
namespace logmessage {

class LogMsgBuf {
  public:
    // Grows to the largest record so far, and lasts until the next call. Null on failure.
    const char *write(const logmsg_draft &draft, size_t &size)
    {
        size = logmsg_write(&draft, m_bytes.data(), m_bytes.size());
        if (size > m_bytes.size()) {
            m_bytes.resize(size);
            logmsg_write(&draft, m_bytes.data(), size);
        }
        return size ? m_bytes.data() : nullptr;
    }

    static LogMsgBuf &ofThisThread()
    {
        static thread_local LogMsgBuf own;
        return own;
    }

  private:
    std::vector<char> m_bytes;
};

// Older programs set the thread's buffer up with these. It now comes and goes by itself.
inline int LogMsgInit()
{
    return 0;
}
inline int LogMsgLocalInit()
{
    return 0;
}
inline void LogMsgDestroy() {}
inline void LogMsgLocalDestroy() {}

} // namespace logmessage
} // namespace oceanbase
