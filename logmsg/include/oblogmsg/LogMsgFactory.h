// Makes and frees records and meta objects. A type name that is not the default gives null.
#pragma once

#include "LogRecord.h"

namespace oceanbase {
namespace logmessage {

namespace detail {

// As a template, it can define its constants in a header in C++11.
template <class = void> struct TypeNames {
    static const char *const DFT_LR;
    static const char *const DFT_ColMeta;
    static const char *const DFT_TableMeta;
    static const char *const DFT_DBMeta;
    static const char *const DFT_METAS;
};

template <class T> const char *const TypeNames<T>::DFT_LR = "LogRecordImpl";
template <class T> const char *const TypeNames<T>::DFT_ColMeta = "ColMetaImpl";
template <class T> const char *const TypeNames<T>::DFT_TableMeta = "TableMetaImpl";
template <class T> const char *const TypeNames<T>::DFT_DBMeta = "DBMetaImpl";
template <class T> const char *const TypeNames<T>::DFT_METAS = "MetaDataCollectionsImpl";

} // namespace detail

class LogMsgFactory : public detail::TypeNames<> {
  public:
    // A writer of the buffer style, or an empty reader.
    static ILogRecord *createLogRecord(const std::string &type = DFT_LR, bool creating = true)
    {
        return make<LogRecordImpl>(type == DFT_LR, creating, true);
    }
    static IColMeta *createColMeta(const std::string &type = DFT_ColMeta)
    {
        return make<IColMeta>(type == DFT_ColMeta);
    }
    static ITableMeta *createTableMeta(const std::string &type = DFT_TableMeta)
    {
        return make<ITableMeta>(type == DFT_TableMeta);
    }
    static IDBMeta *createDBMeta(const std::string &type = DFT_DBMeta)
    {
        return make<IDBMeta>(type == DFT_DBMeta);
    }
    static IMetaDataCollections *createMetaDataCollections(const std::string &type = DFT_METAS)
    {
        return make<IMetaDataCollections>(type == DFT_METAS);
    }

    // These parse: check parsedOK. A record borrows the bytes.
    static ILogRecord *createLogRecord(const std::string &type, const void *bytes, size_t size)
    {
        return make<LogRecordImpl>(type == DFT_LR, bytes, size);
    }
    static IColMeta *createColMeta(const std::string &type, const void *bytes, size_t size)
    {
        return make<IColMeta>(type == DFT_ColMeta, bytes, size);
    }
    static ITableMeta *createTableMeta(const std::string &type, const void *bytes, size_t size)
    {
        return make<ITableMeta>(type == DFT_TableMeta, bytes, size);
    }
    static IDBMeta *createDBMeta(const std::string &type, const void *bytes, size_t size)
    {
        return make<IDBMeta>(type == DFT_DBMeta, bytes, size);
    }
    static IMetaDataCollections *createMetaDataCollections(const std::string &type,
                                                           const void *bytes, size_t size)
    {
        return make<IMetaDataCollections>(type == DFT_METAS, bytes, size);
    }

    template <class Object> static void destroy(Object *&object)
    {
        delete object;
        object = nullptr;
    }

    // Also deletes the values that were put as std::string.
    static void destroyWithUserMemory(ILogRecord *&record)
    {
        if (record)
            record->clearWithUserMemory();
        destroy(record);
    }

  private:
    template <class Object, class... Arguments>
    static Object *make(bool known, Arguments... arguments)
    {
        return known ? new Object(arguments...) : nullptr;
    }
};

} // namespace logmessage
} // namespace oceanbase
