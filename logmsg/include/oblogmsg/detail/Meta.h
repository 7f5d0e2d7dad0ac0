// What columns, tables, databases and collections have in common.
#pragma once

#include "../UserData.h"
#include "Texts.h"

#include <cctype>
#include <memory>
#include <unordered_map>

namespace oceanbase {
namespace logmessage {

namespace detail {

class Meta : public UserDataInterface {
  public:
    Meta(const Meta &) = delete;
    Meta &operator=(const Meta &) = delete;

    void setName(const char *name) { setText(LOGMSG_NAME, name); }
    const char *getName() const { return text(LOGMSG_NAME); }
    void setEncoding(const char *encoding) { setText(LOGMSG_ENCODING, encoding); }
    const char *getEncoding() const { return text(LOGMSG_ENCODING); }

    // Appends the object and its descendants. -1 if they are too large.
    int appendTo(std::string &out) const
    {
        std::string descendants;
        logmsg_meta fields = m_fields;
        if (!appendChildren(descendants, fields.child_count) || descendants.size() > UINT32_MAX)
            return -1;
        fields.descendant_bytes = static_cast<uint32_t>(descendants.size());
        std::string own(logmsg_write_meta(&fields, m_texts.data(), m_texts.size(), nullptr, 0), 0);
        if (own.empty())
            return -1;
        logmsg_write_meta(&fields, m_texts.data(), m_texts.size(), &own[0], own.size());
        out.append(own).append(descendants);
        return 0;
    }

    // Fills an empty object, and copies what it needs. -1 for damaged bytes.
    int parse(const void *bytes, size_t size)
    {
        logmsg_parsed_meta parsed;
        m_parsedSize = 0;
        if (!bytes || logmsg_parse_meta(m_fields.kind, bytes, size, &parsed) != LOGMSG_OK)
            return -1;
        m_fields = parsed.meta;
        for (size_t i = 0; i < parsed.text_count; i++)
            m_texts.set(parsed.texts[i].field, parsed.texts[i].value);
        const char *at = static_cast<const char *>(bytes) + parsed.size;
        size_t left = parsed.meta.descendant_bytes;
        for (uint32_t i = 0; i < parsed.meta.child_count; i++) {
            size_t taken = parseChild(at, left);
            if (!taken)
                return -1;
            at += taken;
            left -= taken;
        }
        m_parsedSize = left ? 0 : parsed.size + parsed.meta.descendant_bytes;
        return left ? -1 : 0;
    }

    bool parsedOK() const { return m_parsedSize != 0; }
    size_t getRealSize() const { return m_parsedSize; }

  protected:
    explicit Meta(logmsg_meta_kind kind) : m_fields()
    {
        m_fields.kind = kind;
        m_fields.column = logmsg_unset_column;
    }

    // Every change goes through here, so that a table knows when its schema block is stale.
    logmsg_meta &edit()
    {
        for (Meta *meta = this; meta; meta = meta->m_parent)
            meta->changed();
        return m_fields;
    }

    void setText(logmsg_field field, const char *value)
    {
        edit();
        m_texts.set(field, bytesOf(value));
    }

    const char *text(logmsg_field field) const { return m_texts.get(field).at; }
    void own(Meta *child) { child->m_parent = this; }

    virtual void changed() {}
    virtual bool appendChildren(std::string &, uint32_t &) const { return true; }
    // Gives the number of bytes that the child took, or 0.
    virtual size_t parseChild(const char *, size_t) { return 0; }

    logmsg_meta m_fields;
    Texts m_texts;

  private:
    Meta *m_parent = nullptr;
    size_t m_parsedSize = 0;
};

// An object that owns children, and finds them by name or by the order in which they came.
template <class Child> class Parent : public Meta {
  protected:
    explicit Parent(logmsg_meta_kind kind) : Meta(kind) {}

    int count() const { return static_cast<int>(m_children.size()); }
    Child *at(int i) const { return i >= 0 && i < count() ? m_children[i].get() : nullptr; }

    int indexOf(const char *name) const
    {
        auto found = name ? m_indexes.find(keyOf(name)) : m_indexes.end();
        return found == m_indexes.end() ? -1 : found->second;
    }

    // Takes the child over, unless the name is taken.
    bool adopt(const char *name, Child *child)
    {
        if (!name || !child || !m_indexes.emplace(keyOf(name), count()).second)
            return false;
        m_children.emplace_back(child);
        own(child);
        edit();
        return true;
    }

    int adoptNamed(Child *child)
    {
        return !child || !child->getName() ? -1 : adopt(child->getName(), child) ? 0 : -2;
    }

    int remove(const char *name)
    {
        int index = indexOf(name);
        if (index < 0)
            return -1;
        m_indexes.erase(keyOf(name));
        for (auto &entry : m_indexes)
            entry.second -= entry.second > index;
        m_children.erase(m_children.begin() + index);
        return 0;
    }

    bool appendChildren(std::string &out, uint32_t &childCount) const override
    {
        childCount = static_cast<uint32_t>(count());
        for (const auto &child : m_children) {
            if (child->appendTo(out) != 0)
                return false;
        }
        return true;
    }

    size_t parseChild(const char *bytes, size_t size) override
    {
        std::unique_ptr<Child> child(new Child(bytes, size));
        bool taken = child->parsedOK() && adopt(child->getName(), child.get());
        return taken ? child.release()->getRealSize() : 0;
    }

  private:
    static std::string keyOf(std::string name)
    {
#ifdef OBLOGMSG_IGNORE_CASE
        for (char &letter : name)
            letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
#endif
        return name;
    }

    std::vector<std::unique_ptr<Child>> m_children;
    std::unordered_map<std::string, int> m_indexes;
};

} // namespace detail

} // namespace logmessage
} // namespace oceanbase
