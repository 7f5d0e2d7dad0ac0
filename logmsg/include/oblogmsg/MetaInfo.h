// Columns, tables, databases and collections of them. Setters copy their strings.
#pragma once

#include "StrArray.h"
#include "detail/Meta.h"

#include <atomic>
#include <ctime>

namespace oceanbase {
namespace logmessage {

using ::logmsg_field_types;

class IColMeta : public detail::Meta {
  public:
    IColMeta() : Meta(LOGMSG_META_COLUMN) {}
    IColMeta(const void *bytes, size_t size) : IColMeta() { parse(bytes, size); }

    explicit IColMeta(const logmsg_column &column) : IColMeta()
    {
        m_fields.column = column;
        setName(column.name);
        if (column.encoding)
            setEncoding(column.encoding);
        if (column.origin_type)
            setOriginType(column.origin_type);
    }

    void setType(int type) { edit().column.type = type; }
    int getType() const { return m_fields.column.type; }
    void setLength(long length) { edit().column.length = length; }
    long getLength() const { return m_fields.column.length; }
    void setDecimals(int decimals) { edit().column.decimals = decimals; }
    int getDecimals() const { return m_fields.column.decimals; }
    void setPrecision(long precision) { edit().column.precision = precision; }
    long getPrecision() const { return m_fields.column.precision; }
    void setScale(long scale) { edit().column.scale = scale; }
    long getScale() const { return m_fields.column.scale; }
    void setNotNull(bool value) { edit().column.not_null = value; }
    bool isNotNull() const { return m_fields.column.not_null; }
    void setSigned(bool value) { edit().column.is_signed = value; }
    bool isSigned() const { return m_fields.column.is_signed; }
    void setOriginType(const char *name) { setText(LOGMSG_ORIGIN_TYPE, name); }
    const char *getOriginType() const { return text(LOGMSG_ORIGIN_TYPE); }

    void setFlag(unsigned char flags) { edit().column.flags = flags; }
    unsigned char getFlag() const { return m_fields.column.flags; }
    void setGenerated(bool value = true) { mark(LOGMSG_GENERATED, value); }
    bool isGenerated() const { return getFlag() & LOGMSG_GENERATED; }
    void setHiddenRowKey(bool value = true) { mark(LOGMSG_HIDDEN_ROW_KEY, value); }
    bool isHiddenRowKey() const { return getFlag() & LOGMSG_HIDDEN_ROW_KEY; }
    void setPartitioned(bool value = true) { mark(LOGMSG_PARTITION_KEY, value); }
    bool isPartitioned() const { return getFlag() & LOGMSG_PARTITION_KEY; }
    void setDependent(bool value = true) { mark(LOGMSG_DEPENDED_ON, value); }
    bool isDependent() const { return getFlag() & LOGMSG_DEPENDED_ON; }

    // A record has none of the rest. Its keys are those of ITableMeta::setPKs and setUKs.
    void setIsPK(bool value) { m_fields.has_pk = value; }
    bool isPK() const { return m_fields.has_pk; }
    void setIsUK(bool value) { m_fields.has_uk = value; }
    bool isUK() const { return m_fields.has_uk; }
    void setIsRuleCol(bool value) { m_fields.is_rule_column = value; }
    bool isRuleCol() const { return m_fields.is_rule_column; }
    void setDefault(const char *value) { setText(LOGMSG_DEFAULT, value); }
    void setDefault(const char *value, size_t len) { m_texts.set(LOGMSG_DEFAULT, {value, len}); }
    const char *getDefault() const { return text(LOGMSG_DEFAULT); }

    void setValuesOfEnumSet(const char *const *members, size_t count)
    {
        std::vector<logmsg_bytes> values;
        for (size_t i = 0; i < count; i++)
            values.push_back(detail::bytesOf(members[i]));
        setMembers(values);
    }

    void setValuesOfEnumSet(const std::vector<const char *> &members)
    {
        setValuesOfEnumSet(members.data(), members.size());
    }

    void setValuesOfEnumSet(const std::vector<std::string> &members)
    {
        std::vector<logmsg_bytes> values;
        for (const std::string &member : members)
            values.push_back({member.c_str(), member.size()});
        setMembers(values);
    }

    // For the caller to delete. Null if there are none.
    StrArray *getValuesOfEnumSet() const
    {
        logmsg_strings members;
        logmsg_parse_strings(m_texts.get(LOGMSG_MEMBERS), &members);
        return members.count ? new StrArray(members) : nullptr;
    }

    // For the C interface. It points into this object.
    logmsg_column describe() const
    {
        logmsg_column column = m_fields.column;
        column.name = getName();
        column.encoding = getEncoding();
        column.origin_type = getOriginType();
        return column;
    }

  private:
    void mark(unsigned flag, bool value)
    {
        setFlag(static_cast<unsigned char>(value ? getFlag() | flag : getFlag() & ~flag));
    }

    void setMembers(const std::vector<logmsg_bytes> &values)
    {
        std::string item(logmsg_write_strings(values.data(), values.size(), nullptr, 0), 0);
        logmsg_write_strings(values.data(), values.size(), &item[0], item.size());
        m_texts.set(LOGMSG_MEMBERS, {item.data(), item.size()});
    }
};

class IDBMeta;

// Threads may serialize records of the same table at once, as long as none changes it.
class ITableMeta : public detail::Parent<IColMeta> {
  public:
    ITableMeta() : Parent(LOGMSG_META_TABLE) {}
    ITableMeta(const void *bytes, size_t size) : ITableMeta() { parse(bytes, size); }
    ~ITableMeta() override { logmsg_schema_free(m_schema); }

    // Takes the column over. -1, without doing so, if the name is taken.
    int append(const char *name, IColMeta *column)
    {
        if (!adopt(name, column))
            return -1;
        if (!column->getName())
            column->setName(name);
        return 0;
    }

    int getColCount() const { return count(); }
    IColMeta *getCol(int index) const { return at(index); }
    IColMeta *getCol(const char *name) const { return at(indexOf(name)); }
    int getColIndex(const char *name) const { return indexOf(name); }

    // Names joined by commas, with or without parentheses round them.
    void setPKs(const char *names) { setText(LOGMSG_PK_NAMES, names); }
    const char *getPKs() const { return text(LOGMSG_PK_NAMES); }
    void setUKs(const char *names) { setText(LOGMSG_UK_NAMES, names); }
    const char *getUKs() const { return text(LOGMSG_UK_NAMES); }
    // Column numbers in the order of each key, as "(2,0)" and "(1,2),(2,3)". Stored as given.
    void setPkinfo(const char *info) { setText(LOGMSG_PK_TEXT, info); }
    const char *getPkinfo() const { return text(LOGMSG_PK_TEXT); }
    void setUkinfo(const char *info) { setText(LOGMSG_UK_TEXT, info); }
    const char *getUkinfo() const { return text(LOGMSG_UK_TEXT); }

    void setPKIndice(const std::vector<int> &columns)
    {
        std::string names;
        for (int column : columns)
            names.append(names.empty() ? "" : ",").append(at(column) ? at(column)->getName() : "?");
        setPKs(names.c_str());
    }

    void setHasPK(bool value) { m_fields.has_pk = value; }
    bool hasPK() const { return m_fields.has_pk; }
    void setHasUK(bool value) { m_fields.has_uk = value; }
    bool hasUK() const { return m_fields.has_uk; }
    void setDropped(bool value) { m_fields.dropped = value; }
    bool isDropped() const { return m_fields.dropped; }
    void setNewName(const char *name) { setText(LOGMSG_NEW_NAME, name); }
    const char *getNewName() const { return text(LOGMSG_NEW_NAME); }
    void setDBMeta(IDBMeta *db) { m_db = db; } // Borrows.
    IDBMeta *getDBMeta() const { return m_db; }

    std::vector<std::string> &getColNames()
    {
        m_names.resize(static_cast<size_t>(count()));
        for (int i = 0; i < count(); i++)
            m_names[i] = at(i)->getName() ? at(i)->getName() : "";
        return m_names;
    }

    std::vector<std::string> &getPKColNames() { return m_pkNames = split(getPKs()); }
    std::vector<std::string> &getUKColNames() { return m_ukNames = split(getUKs()); }

    // For the C interface; it lasts until the next change. Null if a key names no column.
    const logmsg_schema *schema()
    {
        logmsg_schema *known = m_schema.load(std::memory_order_acquire);
        if (known)
            return known;
        logmsg_schema *made = makeSchema();
        if (m_schema.compare_exchange_strong(known, made))
            return made;
        logmsg_schema_free(made);
        return known;
    }

  private:
    void changed() override { logmsg_schema_free(m_schema.exchange(nullptr)); }

    // A parenthesis counts as part of a name only if a column has that name.
    std::vector<std::string> split(const char *list) const
    {
        std::vector<std::string> names;
        while (list && *list) {
            std::string name(list, std::strcspn(list, ","));
            list += name.size() + (list[name.size()] != 0);
            if (indexOf(name.c_str()) < 0) {
                name.erase(0, name.find_first_not_of("( "));
                name.erase(name.find_last_not_of(") ") + 1);
            }
            if (!name.empty())
                names.push_back(name);
        }
        return names;
    }

    std::vector<int32_t> numbersOf(const char *list) const
    {
        std::vector<int32_t> numbers;
        for (const std::string &name : split(list))
            numbers.push_back(indexOf(name.c_str()));
        return numbers;
    }

    logmsg_schema *makeSchema() const
    {
        std::vector<logmsg_column> columns;
        columns.reserve(static_cast<size_t>(count()));
        for (int i = 0; i < count(); i++)
            columns.push_back(at(i)->describe());
        std::vector<int32_t> pk = numbersOf(getPKs()), uk = numbersOf(getUKs());
        logmsg_table table = {columns.data(), columns.size(), getEncoding(), pk.data(),  uk.data(),
                              pk.size(),      uk.size(),      getPkinfo(),   getUkinfo()};
        return logmsg_schema_new(&table);
    }

    std::atomic<logmsg_schema *> m_schema{nullptr};
    IDBMeta *m_db = nullptr;
    std::vector<std::string> m_names, m_pkNames, m_ukNames;
};

class IDBMeta : public detail::Parent<ITableMeta> {
  public:
    IDBMeta() : Parent(LOGMSG_META_DATABASE) {}
    IDBMeta(const void *bytes, size_t size) : IDBMeta() { parse(bytes, size); }

    // Takes the table over, but for a failure: -1 if it has no name, -2 if that is taken.
    int put(ITableMeta *table) { return adoptNamed(table); }
    ITableMeta *get(const char *name) const { return at(indexOf(name)); }
    ITableMeta *get(int index) const { return at(index); }
    int erase(const char *name) { return remove(name); }
    int getTblCount() const { return count(); }
    void setDropped(bool value) { m_fields.dropped = value; }
    bool isDropped() const { return m_fields.dropped; }
};

class IMetaDataCollections : public detail::Parent<IDBMeta> {
  public:
    IMetaDataCollections() : Parent(LOGMSG_META_COLLECTION) {}
    IMetaDataCollections(const void *bytes, size_t size) : IMetaDataCollections()
    {
        parse(bytes, size);
    }

    int put(IDBMeta *db) { return adoptNamed(db); } // As IDBMeta::put.
    IDBMeta *get(const char *name) const { return at(indexOf(name)); }
    IDBMeta *get(int index) const { return at(index); }
    int erase(const char *name) { return remove(name); }
    int getDbCount() const { return count(); }
    void setMetaVerNum(unsigned version) { m_fields.version = version; }
    unsigned getMetaVerNum() const { return m_fields.version; }
    void setTimestamp(time_t time) { m_fields.timestamp = static_cast<uint64_t>(time); }
    time_t getTimestamp() const { return static_cast<time_t>(m_fields.timestamp); }
    int toString(std::string &out) const { return appendTo(out); }
};

} // namespace logmessage
} // namespace oceanbase
