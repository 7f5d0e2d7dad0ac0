// The strings of a record or a meta object, in the order in which they were set.
#pragma once

#include "../logmsg.h"

#include <cstring>
#include <deque>
#include <string>
#include <vector>

namespace oceanbase {
namespace logmessage {

namespace detail {

inline logmsg_bytes bytesOf(const char *text)
{
    return {text, text ? std::strlen(text) : 0};
}

// Keeps its memory when cleared, so that a record that is used again allocates nothing.
class Texts {
  public:
    // With `replaces` an earlier value is overwritten; otherwise it stays as dead bytes.
    void set(logmsg_field field, logmsg_bytes value, bool replaces = false)
    {
        size_t at = replaces ? find(field) : m_list.size();
        if (at == m_copies.size())
            m_copies.emplace_back();
        if (value.at)
            value.at = m_copies[at].assign(value.at, value.len).c_str();
        if (at == m_list.size())
            m_list.emplace_back();
        m_list[at] = {field, value};
    }

    logmsg_bytes get(logmsg_field field) const
    {
        size_t at = find(field);
        return at < m_list.size() ? m_list[at].value : logmsg_bytes{nullptr, 0};
    }

    const logmsg_text *data() const { return m_list.data(); }
    size_t size() const { return m_list.size(); }
    void clear() { m_list.clear(); }

  private:
    size_t find(logmsg_field field) const
    {
        for (size_t at = m_list.size(); at-- > 0;) {
            if (m_list[at].field == field)
                return at;
        }
        return m_list.size();
    }

    std::vector<logmsg_text> m_list;
    std::deque<std::string> m_copies; // Which never move.
};

} // namespace detail

} // namespace logmessage
} // namespace oceanbase
