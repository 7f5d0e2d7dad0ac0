// One record, which is either built and then serialized, or parsed. One thread at a time.
#pragma once

#include "BinLogBuf.h"
#include "LogMsgBuf.h"
#include "MetaInfo.h"
#include "detail/Image.h"

#include <chrono>
#include <type_traits>

namespace oceanbase {
namespace logmessage {

enum RecordType {
    EINSERT,
    EUPDATE,
    EDELETE,
    EREPLACE,
    HEARTBEAT,
    CONSISTENCY_TEST,
    EBEGIN,
    ECOMMIT,
    EDDL,
    EROLLBACK,
    EDML,
    EPUT = 12,
    INDEX_INSERT = 128,
    INDEX_UPDATE,
    INDEX_DELETE,
    INDEX_REPLACE,
    EUNKNOWN = 255,
};

enum SOURCE_TYPE {
    SRC_MYSQL,
    SRC_OCEANBASE,
    SRC_HBASE,
    SRC_ORACLE,
    SRC_OCEANBASE_1_0,
    SRC_DB2,
    SRC_POSTGRESQL,
    SRC_SQLSERVER,
    SRC_UNKNOWN = 255,
};

enum SOURCE_CATEGORY {
    SRC_FULL_RECORDED,
    SRC_FULL_RETRIEVED,
    SRC_FULL_FAKED,
    SRC_PART_RECORDED,
    SRC_NO,
};

// Whether records are written with a CRC, and whether a parse checks it.
extern __attribute__((visibility("default"))) bool LOGREC_CRC;
extern __attribute__((visibility("default"))) bool LOGREC_PARSE_CRC;

class ILogRecord : public UserDataInterface {
  public:
    ILogRecord(const ILogRecord &) = delete;
    ILogRecord &operator=(const ILogRecord &) = delete;

    int setRecordType(int type)
    {
        m_head.type = static_cast<uint8_t>(type);
        return 0;
    }

    int recordType() const { return m_creating || m_readable ? m_head.type : -1; }
    void setSrcType(int type) { m_head.source_type = static_cast<uint8_t>(type); }
    int getSrcType() const { return m_head.source_type; }
    void setSrcCategory(int category) { m_head.source_category = static_cast<uint32_t>(category); }
    int getSrcCategory() const { return static_cast<int>(m_head.source_category); }
    void setFirstInLogevent(bool first) { m_head.first_in_event = first; }
    bool firstInLogevent() const { return m_head.first_in_event != 0; }
    void setTimestamp(long seconds) { m_head.timestamp = seconds; }
    time_t getTimestamp() const { return m_head.timestamp; }
    void setRecordUsec(uint32_t usec) { m_head.usec = usec; }
    uint32_t getRecordUsec() const { return m_head.usec; }
    void setThreadId(uint32_t id) { m_head.thread_id = id; }
    uint32_t getThreadId() const { return m_head.thread_id; }
    void setSqlNo(int32_t number) { m_head.sql_no = number; }
    int32_t sqlNo() const { return m_head.sql_no; }

    // This also stamps the sub-version, which id() gives in its top byte.
    void setId(uint64_t value)
    {
        m_head.id = value << 8 >> 8;
        m_stamped = true;
    }

    uint64_t id() const
    {
        uint64_t own = m_layout == LOGMSG_LAYOUT_3_5 ? 5 : 2;
        return m_head.id | (m_readable ? m_record.sub_version : m_stamped ? own : 0) << 56;
    }

    void setCheckpoint(uint64_t file, uint64_t offset)
    {
        m_head.checkpoint1 = file;
        m_head.checkpoint2 = offset;
    }

    uint64_t getCheckpoint1() const { return m_head.checkpoint1; }
    uint64_t getCheckpoint2() const { return m_head.checkpoint2; }
    uint64_t getFileNameOffset() const { return m_head.checkpoint1; }
    uint64_t getFileOffset() const { return m_head.checkpoint2; }

    const char *getCheckpoint()
    {
        m_checkpoint =
            std::to_string(m_head.checkpoint2) + "@" + std::to_string(m_head.checkpoint1);
        return m_checkpoint.c_str();
    }

    // The setters copy, and the results point into the record.
    void setDbname(const char *name) { setText(LOGMSG_DB, name); }
    const char *dbname() const { return text(LOGMSG_DB, m_record.db); }
    void setTbname(const char *name) { setText(LOGMSG_TABLE, name); }
    const char *tbname() const { return text(LOGMSG_TABLE, m_record.table); }
    void setInstance(const char *name) { setText(LOGMSG_INSTANCE, name); }
    const char *instance() const { return text(LOGMSG_INSTANCE, m_record.instance); }
    void setRecordEncoding(const char *name) { setText(LOGMSG_ENCODING, name); }
    const char *recordEncoding() const { return text(LOGMSG_ENCODING, m_record.encoding); }
    void setObTraceInfo(const char *info) { setText(LOGMSG_TRACE_INFO, info); }
    const char *obTraceInfo() const { return text(LOGMSG_TRACE_INFO, m_record.trace_info); }

    void addTimemark(long microseconds) { m_marks.push_back(microseconds); }

    void curveTimemark()
    {
        using namespace std::chrono;
        addTimemark(duration_cast<microseconds>(system_clock::now().time_since_epoch()).count());
    }

    std::vector<int64_t> &getTimemark()
    {
        if (m_readable)
            m_marks.resize(m_record.time_marks.count);
        for (size_t i = 0; m_readable && i < m_marks.size(); i++)
            m_marks[i] = logmsg_i64_at(m_record.time_marks, i, 0);
        return m_marks;
    }

    std::vector<int64_t> &getTimemark(size_t &count)
    {
        count = getTimemark().size();
        return m_marks;
    }

    // Building. All that these are given is borrowed until toString.

    // Not in the original, which writes only the layout of its own version.
    void setLayout(logmsg_layout layout) { m_layout = layout; }
    void setTableMeta(ITableMeta *table) { m_table = table; }
    void setDBMeta(IDBMeta *db) { m_db = db; }
    IDBMeta *getDBMeta() const { return m_db; }
    void setExtraInfo(const char *info) { m_extras.push_back(detail::bytesOf(info)); }
    void setOldColumn(BinLogBuf *slots, int size) { m_old.use(slots, size); }
    void setNewColumn(BinLogBuf *slots, int size) { m_new.use(slots, size); }

    // A null pointer is NULL. With no slot left these give -1, and toString fails.
    int putOld(const char *at, int len, VALUE_ORIGIN origin = REDO)
    {
        return m_old.put(at, len, origin, false);
    }
    int putNew(const char *at, int len, VALUE_ORIGIN origin = REDO)
    {
        return m_new.put(at, len, origin, false);
    }
    int putNewDiff(const char *at, int len, VALUE_ORIGIN origin = REDO)
    {
        return m_new.put(at, len, origin, true);
    }

    // These need no slots. One image cannot mix the two forms.
    int putOld(std::string *value, VALUE_ORIGIN origin = REDO)
    {
        return m_old.put(value, origin, false);
    }
    int putNew(std::string *value, VALUE_ORIGIN origin = REDO)
    {
        return m_new.put(value, origin, false);
    }
    int putNewDiff(std::string *value, VALUE_ORIGIN origin = REDO)
    {
        return m_new.put(value, origin, true);
    }

    int putFilterRuleVal(const char *at, int len)
    {
        m_filter.push_back({at, at && len > 0 ? static_cast<size_t>(len) : 0});
        return 0;
    }

    BinLogBuf *oldCols(unsigned int &count) const { return m_old.slots(count); }
    BinLogBuf *newCols(unsigned int &count) const { return m_new.slots(count); }
    const std::vector<std::string *> &oldCols() const { return m_old.strings(); }
    const std::vector<std::string *> &newCols() const { return m_new.strings(); }

    // Serializes, once; null on failure. The result lasts until the next use of `buffer`, or with
    // `reserveMemory` as long as the record, which can then be read as if it had been parsed.
    const char *toString(size_t *size, LogMsgBuf *buffer = nullptr, bool reserveMemory = false)
    {
        size_t len = m_record.size;
        const char *bytes = m_readable                    ? withPresentHead()
                            : m_creating && !m_serialized ? serialize(len, buffer, reserveMemory)
                                                          : nullptr;
        if (size)
            *size = bytes ? len : 0;
        return bytes;
    }

    // The older form, which has a buffer for each thread. Its documents know no setId, so it stamps
    // the sub-version by itself. As a template, it leaves toString(&size, NULL) to the other.
    template <class Bool>
    typename std::enable_if<std::is_same<Bool, bool>::value || std::is_same<Bool, int>::value,
                            const char *>::type
    toString(size_t *size, Bool reserveMemory)
    {
        m_stamped = true;
        return toString(size, nullptr, reserveMemory != 0);
    }

    // The copy that toString kept, as LogProxy sends it.
    const char *getFormatedString(size_t *size)
    {
        if (m_readable && m_creating && m_style == LOGMSG_STYLE_BUFFER)
            logmsg_finalize_again(m_kept.data());
        return getSerializedString(size);
    }

    // These keep the slots. All but the first also delete the values that are std::string.
    void clear()
    {
        m_old.clear(false);
        m_new.clear(false);
        m_texts.clear();
        m_marks.clear();
        m_filter.clear();
        m_extras.clear();
        m_table = nullptr;
        m_db = nullptr;
        m_stamped = m_serialized = false;
        forgetBytes();
    }

    void clearOld() { m_old.clear(true); }
    void clearNew() { m_new.clear(true); }

    void clearWithUserMemory()
    {
        clearOld();
        clearNew();
        clear();
    }

    // Reading.

    // Copies the bytes. 0; or -1 in a writer, -2 for the envelope, -3 for an item, -4 for the table
    // and -5 for the CRC.
    int parse(const void *bytes, size_t size)
    {
        uint64_t len = bytes && size >= LOGMSG_ENVELOPE_LEN ? logmsg_size(bytes) : 0;
        if (m_creating || !len || len > size)
            return parseFast(nullptr, 0);
        keep(bytes, static_cast<size_t>(len));
        return parseFast(m_kept.data(), m_kept.size());
    }

    // The same, but it borrows them.
    int parseFast(const void *bytes, size_t size)
    {
        static const int results[] = {0, -2, -2, -4, -3, -3, -3, -5};
        return m_creating ? -1 : results[read(bytes, bytes ? size : 0, LOGREC_PARSE_CRC)];
    }

    bool parsedOK() const { return m_readable || m_serialized; }
    bool isParsedRecord() const { return m_readable && !m_creating; }
    size_t getRealSize() const { return m_record.size; }

    const char *getSerializedString(size_t *size) const
    {
        if (size)
            *size = m_record.size;
        return reinterpret_cast<const char *>(m_record.bytes);
    }

    // Each of these is for the caller to delete, and is null if it would be empty.
    StrArray *parsedOldCols() const { return viewOf(m_record.old_values); }
    StrArray *parsedNewCols() const { return viewOf(m_record.new_values); }
    StrArray *parsedColNames() const { return viewOf(m_record.names); }
    StrArray *parsedColEncodings() const { return viewOf(m_record.encodings); }
    StrArray *parsedFilterRuleValues() const { return viewOf(m_record.filter); }
    StrArray *extraInfo() const { return viewOf(m_record.key_info); }

    // The record owns these.
    const uint8_t *parsedColTypes() const { return m_record.types.at; }
    const uint8_t *parsedColFlags() const { return m_record.flags.at; }
    const uint8_t *parsedOldValueOrigins(size_t &count) const
    {
        return viewOf(m_record.old_origins, count);
    }
    const uint8_t *parsedNewValueOrigins(size_t &count) const
    {
        return viewOf(m_record.new_origins, count);
    }
    const uint8_t *parsedNewValueDiff(size_t &count) const
    {
        return viewOf(m_record.new_diffs, count);
    }
    const std::vector<int> &pkKeys() { return numbersOf(m_record.pk_index, m_pk); }
    const std::vector<int> &ukKeys() { return numbersOf(m_record.uk_index, m_uk); }

    // A record that can be read fills the caller's empty meta; one that is being built sets a null
    // pointer to the meta that it has borrowed. The other way round gives -1 and -2.
    int getTableMeta(ITableMeta *&table) const
    {
        if (m_creating && !table) {
            table = m_table;
            return 0;
        }
        return !m_readable && m_creating ? -2 : m_readable && table ? describe(*table) : -1;
    }

    ITableMeta *getTableMeta() const { return m_table; }

  protected:
    ILogRecord(bool creating, logmsg_style style) : m_creating(creating), m_style(style) {}

  private:
    void setText(logmsg_field field, const char *value)
    {
        m_texts.set(field, detail::bytesOf(value), m_style != LOGMSG_STYLE_INLINE);
    }

    const char *text(logmsg_field field, logmsg_bytes parsed) const
    {
        return m_readable ? parsed.at : m_texts.get(field).at;
    }

    static StrArray *viewOf(logmsg_strings strings)
    {
        return strings.count ? new StrArray(strings) : nullptr;
    }

    static const uint8_t *viewOf(logmsg_array array, size_t &count)
    {
        count = array.count;
        return count ? array.at : nullptr;
    }

    static const std::vector<int> &numbersOf(logmsg_array index, std::vector<int> &numbers)
    {
        numbers.resize(index.count);
        for (size_t i = 0; i < numbers.size(); i++)
            numbers[i] = logmsg_i32_at(index, i, -1);
        return numbers;
    }

    void keep(const void *bytes, size_t size)
    {
        m_kept.resize(size);
        std::memmove(m_kept.data(), bytes, size);
    }

    void forgetBytes()
    {
        if (m_readable)
            m_record = logmsg_record();
        m_head = logmsg_unset_head;
        m_readable = false;
    }

    logmsg_status read(const void *bytes, size_t size, bool checksCrc)
    {
        logmsg_status status =
            (checksCrc ? logmsg_parse : logmsg_parse_unchecked_crc)(bytes, size, &m_record);
        m_readable = true;
        if (status == LOGMSG_OK)
            m_head = m_record.head;
        else
            forgetBytes();
        return status;
    }

    const char *withPresentHead()
    {
        keep(m_record.bytes, m_record.size);
        logmsg_rewrite_head(m_kept.data(), &m_record, &m_head);
        return read(m_kept.data(), m_kept.size(), false) == LOGMSG_OK ? m_kept.data() : nullptr;
    }

    const char *serialize(size_t &size, LogMsgBuf *buffer, bool keeps)
    {
        if (!m_old.isSound() || !m_new.isSound())
            return nullptr;
        bool isInline = m_style == LOGMSG_STYLE_INLINE;
        logmsg_draft draft = {m_head,          m_table ? m_table->schema() : nullptr,
                              m_texts.data(),  m_texts.size(),
                              m_old.take(),    m_new.take(),
                              m_filter.data(), m_extras.data(),
                              m_filter.size(), m_extras.size(),
                              m_marks.data(),  m_marks.size(),
                              m_layout,        m_style,
                              LOGREC_CRC,      !m_stamped && (buffer || isInline)};
        const char *bytes = (buffer ? *buffer : LogMsgBuf::ofThisThread()).write(draft, size);
        m_serialized = true;
        if (!bytes || !(keeps || isInline))
            return bytes;
        keep(bytes, size);
        // An image of the wrong length is written, as by the original, but cannot be read back.
        logmsg_head head = m_head;
        read(m_kept.data(), size, false);
        m_head = head;
        return m_kept.data();
    }

    int describe(ITableMeta &table) const
    {
        table.setName(m_record.table.at);
        table.setEncoding(m_record.encoding.at);
        std::string pks, uks;
        for (size_t i = 0; i < m_record.names.count; i++) {
            std::unique_ptr<IColMeta> column(new IColMeta(logmsg_column_at(&m_record, i)));
            column->setIsPK(logmsg_index_has(m_record.pk_index, i));
            column->setIsUK(logmsg_index_has(m_record.uk_index, i));
            if (table.append(column->getName(), column.get()) != 0)
                return -3;
            const IColMeta *added = column.release();
            if (added->isUK())
                uks.append(uks.empty() ? "" : ",").append(added->getName());
        }
        logmsg_key_texts texts = logmsg_guess_key_texts(&m_record);
        uint32_t at;
        bool endsKey;
        for (logmsg_bytes rest = texts.pk;
             logmsg_key_next(&rest, &at, &endsKey) && at < m_record.names.count;)
            pks.append(pks.empty() ? "" : ",").append(logmsg_string_at(m_record.names, at).at);
        // With no key text, the columns' own order is all that is known.
        for (size_t i = 0; !m_record.key_info.count && i < m_record.pk_index.count; i++) {
            size_t column = static_cast<size_t>(logmsg_i32_at(m_record.pk_index, i, 0));
            pks.append(i ? "," : "").append(logmsg_string_at(m_record.names, column).at);
        }
        table.setHasPK(m_record.pk_index.count != 0);
        table.setHasUK(m_record.uk_index.count != 0);
        table.setPKs(pks.empty() ? nullptr : pks.c_str());
        table.setUKs(uks.empty() ? nullptr : uks.c_str());
        table.setPkinfo(texts.pk.at);
        table.setUkinfo(texts.uk.at);
        return 0;
    }

    const bool m_creating;
    const logmsg_style m_style;
    logmsg_layout m_layout = LOGMSG_LAYOUT_3_5;
    bool m_stamped = false, m_serialized = false;
    bool m_readable = false; // Unless it is, m_record is zero.
    logmsg_head m_head = logmsg_unset_head;
    logmsg_record m_record = logmsg_record();
    std::vector<char> m_kept;
    detail::Texts m_texts;
    detail::Image m_old, m_new;
    std::vector<logmsg_bytes> m_filter, m_extras;
    std::vector<int64_t> m_marks;
    ITableMeta *m_table = nullptr;
    IDBMeta *m_db = nullptr;
    std::string m_checkpoint;
    std::vector<int> m_pk, m_uk;
};

class LogRecordImpl : public ILogRecord {
  public:
    // A writer, of the inline style unless it is `buffered`; or an empty reader.
    explicit LogRecordImpl(bool creating = true, bool buffered = false)
        : ILogRecord(creating, buffered ? LOGMSG_STYLE_BUFFER : LOGMSG_STYLE_INLINE)
    {
    }

    LogRecordImpl(time_t timestamp, ITableMeta *table) : LogRecordImpl()
    {
        setTimestamp(timestamp);
        setTableMeta(table);
    }

    // Borrows the bytes. Check parsedOK.
    LogRecordImpl(const void *bytes, size_t size) : LogRecordImpl(false) { parseFast(bytes, size); }
};

} // namespace logmessage
} // namespace oceanbase
