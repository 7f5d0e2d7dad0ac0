// Uses each call that the original library's manual lists, in its older and its present form.
// The argument is a meta collection that the original wrote.
#include "BinLogBuf.h"
#include "Endian.h"
#include "LogMsgBuf.h"
#include "LogMsgFactory.h"
#include "LogRecord.h"
#include "MetaInfo.h"
#include "MsgHeader.h"
#include "MsgType.h"
#include "StrArray.h"
#include "UserData.h"
#include <oblogmsg/ValueOrigin.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>

using namespace oceanbase::logmessage;

#define CHECK(condition)                                                                           \
    ((condition) ? (void)0 : (std::printf("line %d: %s\n", __LINE__, #condition), std::exit(1)))

static bool is(const char *text, const char *expected)
{
    return text && std::string(text) == expected;
}

static IColMeta *addColumn(ITableMeta *table, const char *name, int type, long length)
{
    IColMeta *column = LogMsgFactory::createColMeta();
    column->setName(name);
    column->setType(type);
    column->setLength(length);
    CHECK(table->append(name, column) == 0);
    return column;
}

// The manual writes key names in parentheses, and knows neither encodings nor setId.
static ITableMeta *makeTable(bool asInTheManual)
{
    ITableMeta *table = LogMsgFactory::createTableMeta(LogMsgFactory::DFT_TableMeta);
    table->setName("users");
    addColumn(table, "name", LOGMSG_TYPE_VAR_STRING, 64)->setIsUK(true);
    addColumn(table, "note", LOGMSG_TYPE_BLOB, 65535);
    IColMeta *id = addColumn(table, "id", LOGMSG_TYPE_LONG, 11), twin;
    id->setIsPK(true);
    id->setNotNull(true);
    CHECK(table->append("id", &twin) == -1);
    table->setPKs(asInTheManual ? "(id,name)" : "id,name");
    table->setUKs(asInTheManual ? "(name,note)" : "name,note");
    table->setPkinfo("(2,0)");
    table->setUkinfo("(0),(0,1)");
    for (int i = 0; !asInTheManual && i < table->getColCount(); i++)
        table->getCol(i)->setEncoding("utf8mb4");
    return table;
}

static void fill(ILogRecord *record, ITableMeta *table, BinLogBuf *slots)
{
    record->setSrcType(SRC_OCEANBASE_1_0);
    record->setCheckpoint(1700000000, 42);
    CHECK(record->setRecordType(EUPDATE) == 0);
    record->setDbname("tenant.shop");
    record->setTbname("users");
    record->setTableMeta(table);
    record->setOldColumn(slots, 3);
    record->setNewColumn(slots + 3, 3);
    CHECK(record->putOld("ann", 3) + record->putOld(nullptr, 0) + record->putOld("7", 1) == 0);
    CHECK(record->putNew("", 0) + record->putNew("a\0b", 3) + record->putNew("7", 1) == 0);
}

static void checkBuilt(ILogRecord *record, ITableMeta *table)
{
    ITableMeta *borrowed = nullptr;
    unsigned int count = 0;
    CHECK(!record->parsedOK());
    CHECK(record->getTableMeta(borrowed) == 0 && borrowed == table);
    CHECK(record->getTableMeta(borrowed) == -2);
    BinLogBuf *values = record->oldCols(count);
    CHECK(count == 3 && values[0].buf_used_size == 3 && is(values[0].buf, "ann") && !values[1].buf);
    CHECK(record->newCols(count)[1].buf_used_size == 3 && count == 3);
    CHECK(record->parse("", 0) == -1);
}

static void checkParsed(ILogRecord *record)
{
    CHECK(record->parsedOK() && record->getSrcType() == 4 && record->recordType() == EUPDATE);
    CHECK(record->getCheckpoint1() == 1700000000 && record->getCheckpoint2() == 42);
    CHECK(is(record->getCheckpoint(), "42@1700000000"));
    CHECK(is(record->dbname(), "tenant.shop") && is(record->tbname(), "users"));

    ITableMeta *table = LogMsgFactory::createTableMeta();
    CHECK(record->getTableMeta(table) == 0);
    CHECK(is(table->getName(), "users") && table->getColCount() == 3);
    CHECK(is(table->getPKs(), "id,name") && is(table->getUKs(), "name,note"));
    CHECK(is(table->getPkinfo(), "(2,0)") && is(table->getUkinfo(), "(0),(0,1)"));
    IColMeta *id = table->getCol(2), *note = table->getCol("note");
    CHECK(is(id->getName(), "id") && id->getType() == LOGMSG_TYPE_LONG && id->getLength() == 11);
    CHECK(id->isPK() && !id->isUK() && id->isNotNull());
    CHECK(!note->isPK() && note->isUK() && !note->isNotNull());
    LogMsgFactory::destroy(table);

    std::unique_ptr<StrArray> before(record->parsedOldCols()), after(record->parsedNewCols());
    const char *value;
    size_t length;
    CHECK(before->size() == 3 && is((*before)[0], "ann"));
    CHECK(before->elementAt(1, value, length) == 0 && !value && length == 0);
    CHECK(after->elementAt(0, value, length) == 0 && is(value, "") && length == 1);
    CHECK(after->elementAt(1, value, length) == 0 && length == 4 && value[2] == 'b');
    CHECK(after->elementAt(3, value, length) == -1 && after->elementAt(-1, value, length) == -1);
}

static void roundTrip(bool asInTheManual)
{
    ITableMeta *table = makeTable(asInTheManual);
    ILogRecord *writer = LogMsgFactory::createLogRecord();
    BinLogBuf slots[6];
    LogMsgBuf buffer;
    std::string bytes;
    for (bool keeps : {true, false}) {
        writer->clear();
        fill(writer, table, slots);
        checkBuilt(writer, table);
        if (!asInTheManual)
            writer->setId(0);
        size_t size = 0;
        const char *made = asInTheManual ? writer->toString(&size, keeps)
                                         : writer->toString(&size, &buffer, keeps);
        CHECK(made && writer->parsedOK() && (keeps || bytes == std::string(made, size)));
        bytes.assign(made, size);
        if (keeps)
            checkParsed(writer);
    }
    ILogRecord *reader = LogMsgFactory::createLogRecord("LogRecordImpl", false);
    CHECK(reader->recordType() == -1 && reader->parse(bytes.data(), bytes.size() - 1) == -2);
    CHECK(!reader->parsedOK() && reader->parse(std::string(bytes).data(), bytes.size()) == 0);
    checkParsed(reader);

    size_t size;
    reader->setTimestamp(99);
    const char *again = reader->toString(&size, NULL);
    LogRecordImpl direct(again, size);
    CHECK(direct.getTimestamp() == 99);
    checkParsed(&direct);

    writer->clear();
    fill(writer, table, slots);
    CHECK(writer->putNew("one too many", 12) == -1 && !writer->toString(&size, &buffer));
    LogMsgFactory::destroy(reader);
    LogMsgFactory::destroy(writer);
    LogMsgFactory::destroy(table);
    CHECK(!writer && !LogMsgFactory::createLogRecord("another"));
}

static void checkCrc()
{
    ILogRecord *record = LogMsgFactory::createLogRecord();
    record->setRecordType(EDDL);
    record->putNew(new std::string("DROP TABLE t"));
    size_t size;
    LOGREC_CRC = true;
    const char *made = record->toString(&size, false);
    std::string bytes(made, size);
    LogMsgFactory::destroyWithUserMemory(record);
    bytes[bytes.find("DROP")] = 'd';
    LogRecordImpl reader(false);
    CHECK(reader.parse(bytes.data(), size) == 0);
    LOGREC_PARSE_CRC = true;
    CHECK(reader.parse(bytes.data(), size) == -5);
}

static IMetaDataCollections *makeCollection()
{
    ITableMeta *table = LogMsgFactory::createTableMeta();
    table->setName("t");
    table->setEncoding("utf8mb4");
    IColMeta *id = addColumn(table, "id", LOGMSG_TYPE_LONG, 11);
    id->setIsPK(true);
    id->setNotNull(true);
    id->setEncoding("binary");
    IColMeta *choice = addColumn(table, "e", LOGMSG_TYPE_ENUM, -1);
    choice->setIsUK(true);
    choice->setEncoding("utf8mb4");
    choice->setDefault("a");
    choice->setValuesOfEnumSet(std::vector<std::string>{"a", "bc"});
    choice->setOriginType("enum");
    choice->setPrecision(7);
    choice->setScale(9);
    choice->setDecimals(3);
    choice->setPartitioned();
    table->setHasPK(true);
    table->setPKs("id");
    table->setPkinfo("(0)");
    table->setHasUK(true);
    table->setUKs("e");
    table->setUkinfo("(1)");
    IDBMeta *db = LogMsgFactory::createDBMeta();
    db->setName("tenant1.shop");
    db->setEncoding("utf8mb4");
    IMetaDataCollections *all = LogMsgFactory::createMetaDataCollections();
    all->setMetaVerNum(7);
    all->setTimestamp(1700000000);
    CHECK(db->put(table) == 0 && db->put(table) == -2 && all->put(db) == 0);
    return all;
}

static void checkCollection(const std::string &real)
{
    std::unique_ptr<IMetaDataCollections> made(makeCollection()),
        parsed(LogMsgFactory::createMetaDataCollections("MetaDataCollectionsImpl", real.data(),
                                                        real.size()));
    std::string ours, again;
    CHECK(made->toString(ours) == 0 && ours == real);
    CHECK(parsed->parsedOK() && parsed->toString(again) == 0 && again == real);
    IColMeta *choice = parsed->get("tenant1.shop")->get("t")->getCol(1);
    std::unique_ptr<StrArray> members(choice->getValuesOfEnumSet());
    CHECK(is((*members)[1], "bc") && is(choice->getDefault(), "a") && choice->getScale() == 9);
    CHECK(parsed->erase("tenant1.shop") == 0 && parsed->getDbCount() == 0);
    for (size_t at = 0; at < real.size(); at++) {
        std::vector<char> cut(real.begin(), real.begin() + at), bent(real.begin(), real.end());
        CHECK(!IMetaDataCollections(cut.data(), at).parsedOK());
        bent[at] ^= 0x41;
        IMetaDataCollections damaged(bent.data(), bent.size());
        CHECK(!damaged.parsedOK() || damaged.getRealSize() == real.size());
    }
}

int main(int count, char **words)
{
    CHECK(count == 2 && LogMsgInit() == 0 && LogMsgLocalInit() == 0);
    roundTrip(true);
    roundTrip(false);
    checkCrc();
    std::ifstream file(words[1], std::ios::binary);
    checkCollection(std::string(std::istreambuf_iterator<char>(file), {}));
    std::puts("passed");
    return 0;
}
