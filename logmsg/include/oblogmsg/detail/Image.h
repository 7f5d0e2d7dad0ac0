// The old or the new values of a record that is being built.
#pragma once

#include "../BinLogBuf.h"
#include "../logmsg.h"

#include <string>
#include <vector>

namespace oceanbase {
namespace logmessage {

namespace detail {

class Image {
  public:
    void use(BinLogBuf *slots, int size)
    {
        m_slots = slots;
        m_size = slots && size > 0 ? static_cast<unsigned>(size) : 0;
        m_count = 0;
    }

    // A value that finds no slot spoils the record, which would otherwise lack it in silence.
    int put(const char *bytes, int len, VALUE_ORIGIN origin, bool diff)
    {
        if (m_count == m_size || (bytes && len < 0)) {
            m_spoiled = true;
            return -1;
        }
        BinLogBuf &slot = m_slots[m_count++];
        slot.buf = const_cast<char *>(bytes);
        slot.buf_used_size = bytes ? static_cast<size_t>(len) : 0;
        slot.m_origin = origin;
        slot.m_diff_val = diff;
        return 0;
    }

    int put(std::string *value, VALUE_ORIGIN origin, bool diff)
    {
        m_strings.push_back(value);
        m_origins.push_back(static_cast<uint8_t>(origin));
        m_diffs.push_back(diff);
        return 0;
    }

    BinLogBuf *slots(unsigned &count) const
    {
        count = m_count;
        return m_slots;
    }

    const std::vector<std::string *> &strings() const { return m_strings; }
    bool isSound() const { return !m_spoiled && (!m_count || m_strings.empty()); }

    // Empties the slots. The result lasts until the next change.
    logmsg_image take()
    {
        size_t count = m_count + m_strings.size();
        m_values.resize(count);
        m_origins.resize(count);
        m_diffs.resize(count);
        for (size_t i = 0; i < m_count; i++) {
            m_values[i] = {m_slots[i].buf, m_slots[i].buf_used_size};
            m_origins[i] = static_cast<uint8_t>(m_slots[i].m_origin);
            m_diffs[i] = m_slots[i].m_diff_val;
        }
        for (size_t i = 0; i < m_strings.size(); i++) {
            const std::string *value = m_strings[i];
            m_values[i] = {value ? value->c_str() : nullptr, value ? value->size() : 0};
        }
        m_count = 0;
        return {m_values.data(), count, m_origins.data(), m_diffs.data()};
    }

    void clear(bool freesStrings)
    {
        for (size_t i = 0; freesStrings && i < m_strings.size(); i++)
            delete m_strings[i];
        m_strings.clear();
        m_origins.clear();
        m_diffs.clear();
        m_count = 0;
        m_spoiled = false;
    }

  private:
    BinLogBuf *m_slots = nullptr;
    unsigned m_size = 0, m_count = 0;
    bool m_spoiled = false;
    std::vector<std::string *> m_strings;
    std::vector<logmsg_bytes> m_values;
    std::vector<uint8_t> m_origins, m_diffs;
};

} // namespace detail

} // namespace logmessage
} // namespace oceanbase
