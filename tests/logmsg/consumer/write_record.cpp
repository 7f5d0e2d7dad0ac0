// Makes the calls that standard input lists, and prints each record in hexadecimal. A call is a
// name and three arguments, each a number, x and hexadecimal bytes, or - for a null pointer.
#include "LogMsgFactory.h"

#include <cstdio>
#include <functional>
#include <iostream>
#include <map>

using namespace oceanbase::logmessage;

struct Argument {
    std::string bytes;
    bool isNull;
    long number;

    const char *text() const
    {
        return isNull ? nullptr : bytes.c_str();
    }
};

static Argument readArgument()
{
    std::string word, bytes;
    std::cin >> word;
    for (size_t at = 1; word[0] == 'x' && at < word.size(); at += 2)
        bytes += static_cast<char>(std::stoi(word.substr(at, 2), nullptr, 16));
    return {bytes, word == "-", static_cast<long>(std::strtoull(word.c_str(), nullptr, 10))};
}

int main()
{
    std::unique_ptr<ILogRecord> record;
    std::unique_ptr<ITableMeta> table;
    IColMeta *column = nullptr;
    std::vector<BinLogBuf> slots(2 * 5120);
    std::deque<Argument> kept;
    LogMsgBuf buffer;
    typedef const Argument &Given;
#define CALL(name, ...)                                                                            \
    {                                                                                              \
        name, [&](Given a, Given b, Given c) {                                                     \
            (void)a, (void)b, (void)c;                                                             \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
    }
#define VALUE a.text(), static_cast<int>(a.bytes.size())
    const std::map<std::string, std::function<void(Given, Given, Given)>> calls = {
        CALL("new", record.reset(a.number ? new LogRecordImpl() : LogMsgFactory::createLogRecord());
             record->setLayout(static_cast<logmsg_layout>(b.number)); LOGREC_CRC = c.number;
             record->setOldColumn(&slots[0], 5120); record->setNewColumn(&slots[5120], 5120)),
        CALL("type", record->setRecordType(a.number)),
        CALL("src_type", record->setSrcType(a.number)),
        CALL("src_category", record->setSrcCategory(a.number)),
        CALL("first_in_event", record->setFirstInLogevent(a.number)),
        CALL("id", record->setId(a.number)),
        CALL("timestamp", record->setTimestamp(a.number)),
        CALL("usec", record->setRecordUsec(a.number)),
        CALL("thread_id", record->setThreadId(a.number)),
        CALL("sql_no", record->setSqlNo(a.number)),
        CALL("checkpoint", record->setCheckpoint(a.number, b.number)),
        CALL("db", record->setDbname(a.text())),
        CALL("table", record->setTbname(a.text())),
        CALL("instance", record->setInstance(a.text())),
        CALL("encoding", record->setRecordEncoding(a.text())),
        CALL("trace_info", record->setObTraceInfo(a.text())),
        CALL("extra_info", record->setExtraInfo(a.text())),
        CALL("time_marks", record->addTimemark(a.number)),
        CALL("filter", record->putFilterRuleVal(VALUE)),
        CALL("old", record->putOld(VALUE, static_cast<VALUE_ORIGIN>(b.number))),
        CALL("value", record->putNew(VALUE, static_cast<VALUE_ORIGIN>(b.number))),
        CALL("diff", record->putNewDiff(VALUE, static_cast<VALUE_ORIGIN>(b.number))),
        CALL("meta", table.reset(new ITableMeta()); record->setTableMeta(table.get())),
        CALL("meta.encoding", table->setEncoding(a.text())),
        CALL("meta.pks", table->setPKs(a.text())),
        CALL("meta.uks", table->setUKs(a.text())),
        CALL("meta.pkinfo", table->setPkinfo(a.text())),
        CALL("meta.ukinfo", table->setUkinfo(a.text())),
        CALL("column.name", table->append(a.text(), column = new IColMeta())),
        CALL("column.type", column->setType(a.number)),
        CALL("column.encoding", column->setEncoding(a.text())),
        CALL("column.flags", column->setFlag(a.number)),
        CALL("column.not_null", column->setNotNull(a.number)),
        CALL("column.signed", column->setSigned(a.number)),
        CALL("column.decimals", column->setDecimals(a.number)),
        CALL("column.length", column->setLength(a.number)),
        CALL("column.precision", column->setPrecision(a.number)),
        CALL("column.scale", column->setScale(a.number)),
        CALL("column.origin_type", column->setOriginType(a.text())),
    };
    for (std::string name; std::cin >> name;) {
        for (int i = 0; i < 3; i++)
            kept.push_back(readArgument());
        if (name != "write") {
            calls.at(name)(kept.end()[-3], kept.end()[-2], kept.end()[-1]);
            continue;
        }
        bool forProxy = kept.end()[-3].number;
        size_t size;
        const char *bytes = record->toString(&size, &buffer, forProxy);
        bytes = forProxy ? record->getFormatedString(&size) : bytes;
        for (size_t i = 0; i < size; i++)
            std::printf("%02x", static_cast<unsigned char>(bytes[i]));
        std::puts("");
    }
    return 0;
}
