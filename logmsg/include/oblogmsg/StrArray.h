// A view of strings in a record or a meta object. Delete it before its owner.
#pragma once

#include "logmsg.h"

namespace oceanbase {
namespace logmessage {

class StrArray {
  public:
    explicit StrArray(logmsg_strings strings) : m_strings(strings) {}
    virtual ~StrArray() = default;

    size_t size() const { return m_strings.count; }

    // `length` counts the final NUL. NULL gives a null pointer and 0; a bad index gives -1.
    int elementAt(int i, const char *&s, size_t &length) const
    {
        logmsg_bytes value = logmsg_string_at(m_strings, static_cast<size_t>(i));
        s = value.at;
        length = value.at ? value.len + 1 : 0;
        return static_cast<size_t>(i) < size() ? 0 : -1;
    }

    const char *operator[](int i) const
    {
        return logmsg_string_at(m_strings, static_cast<size_t>(i)).at;
    }

  private:
    logmsg_strings m_strings;
};

} // namespace logmessage
} // namespace oceanbase
