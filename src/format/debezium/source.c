#include "format/debezium/source.h"

#include "base/number.h"

#define MEMBER(name, ...)                                                                          \
    {                                                                                              \
        name, ",\"" name "\":", sizeof(name) + 3, __VA_ARGS__                                      \
    }

static const struct {
    const char *name, *label;
    size_t label_len;
    const char *type;
    bool is_required;
} members[MEMBER_COUNT] = {
    MEMBER("version", "string", true),  MEMBER("connector", "string", true),
    MEMBER("name", "string", true),     MEMBER("ts_ms", "int64", true),
    MEMBER("snapshot", "string"),       MEMBER("db", "string", true),
    MEMBER("sequence", "string"),       MEMBER("ts_us", "int64"),
    MEMBER("ts_ns", "int64"),           MEMBER("table", "string"),
    MEMBER("server_id", "int64", true), MEMBER("gtid", "string"),
    MEMBER("file", "string", true),     MEMBER("pos", "int64", true),
    MEMBER("row", "int32", true),       MEMBER("thread", "int64"),
    MEMBER("query", "string"),          MEMBER("op", "string", true),
    MEMBER("ts_ms", "int64"),           MEMBER("ts_us", "int64"),
    MEMBER("ts_ns", "int64"),
};

enum member source_find_member(const char *path)
{
    static const char stem[] = "source.";
    bool in_source = strncmp(path, stem, strlen(stem)) == 0;
    for (unsigned i = in_source ? MEMBER_OP : MEMBER_COUNT; i--;) {
        if (strcmp(members[i].name, path + (in_source ? strlen(stem) : 0)) == 0)
            return i;
    }
    return MEMBER_COUNT;
}

const char *source_member_type(enum member member)
{
    return members[member].type;
}

/* A pos that is FILE:OFFSET has those two parts; any other is all file. */
static size_t split_pos(const char *pos, uint64_t *offset)
{
    size_t len = strlen(pos);
    const char *colon = memrchr(pos, ':', len);
    if (colon && number_parse_u64(colon + 1, (size_t)(pos + len - colon - 1), offset))
        return (size_t)(colon - pos);
    *offset = 0;
    return len;
}

static void put_place(struct buf *out, const struct change *change, enum member member)
{
    uint64_t offset;
    size_t file_len = split_pos(change->txn->pos, &offset);
    if (member == MEMBER_FILE)
        json_value_string(out, change->txn->pos, file_len);
    else
        buf_u64(out, change->log_offset ? (offset & ~(uint64_t)UINT32_MAX) | change->log_offset
                                        : offset);
}

static void put_time(struct buf *out, int64_t us, enum member unit)
{
    buf_i64(out, unit == MEMBER_MS ? us / 1000 : us);
    if (unit == MEMBER_NS && us)
        buf_add(out, "000", 3);
}

void source_put_value(struct buf *out, const struct event_source *source, enum member member)
{
    const struct change *change = source->change;
    const struct txn *txn = change->txn;
    bool is_logged_row = change->kind < CHANGE_READ, is_copied = change->kind == CHANGE_READ;
    int64_t time_us = is_logged_row ? txn->time_us : txn->time_us / 1000 * 1000;
    switch (member) {
    case MEMBER_VERSION:
        buf_str(out, "\"dbweir-" DBWEIR_VERSION "\"");
        break;
    case MEMBER_CONNECTOR:
        buf_str(out, "\"mysql\"");
        break;
    case MEMBER_NAME:
    case MEMBER_DB:
    case MEMBER_TABLE:
        buf_str(out, member == MEMBER_NAME ? source->name
                     : member == MEMBER_DB ? source->db
                                           : source->table);
        break;
    case MEMBER_SOURCE_MS:
        put_time(out, time_us, MEMBER_MS);
        break;
    case MEMBER_SOURCE_US:
    case MEMBER_SOURCE_NS:
        put_time(out, time_us, member == MEMBER_SOURCE_US ? MEMBER_US : MEMBER_NS);
        break;
    case MEMBER_SNAPSHOT:
        buf_str(out, is_copied ? "\"true\"" : "\"false\"");
        break;
    case MEMBER_SERVER:
    case MEMBER_ROW:
        buf_u64(out, member == MEMBER_ROW ? source->row : txn->server_id);
        break;
    case MEMBER_GTID:
        member_text(out, "", is_copied ? NULL : keyed_gtid(txn));
        break;
    case MEMBER_FILE:
    case MEMBER_POS:
        put_place(out, change, member);
        break;
    case MEMBER_OP:
        buf_add(out, (char[]){'"', source->op, '"'}, 3);
        break;
    case MEMBER_MS:
    case MEMBER_US:
    case MEMBER_NS:
        put_time(out, source->now_us, member);
        break;
    default:
        if (member == MEMBER_THREAD && is_logged_row && txn->thread_id)
            buf_u64(out, txn->thread_id);
        else
            buf_str(out, "null");
    }
}

void source_put(struct buf *out, const struct event_source *source, enum member first,
                enum member last)
{
    for (unsigned i = first; i <= last; i++) {
        buf_add(out, members[i].label + (i == first), members[i].label_len - (i == first));
        source_put_value(out, source, i);
    }
}

void source_put_fields(struct buf *out, enum member first, enum member last)
{
    static const char of_snapshot[] =
        "\"name\":\"io.debezium.data.Enum\",\"version\":1,\"parameters\":{\"allowed\":\"true,first,"
        "first_in_data_collection,last_in_data_collection,last,false,incremental\"},"
        "\"default\":\"false\",";
    for (unsigned i = first; i <= last; i++)
        buf_printf(out, "%s{\"type\":\"%s\",\"optional\":%s,%s\"field\":\"%s\"}",
                   i == first ? "" : ",", members[i].type,
                   members[i].is_required ? "false" : "true",
                   i == MEMBER_SNAPSHOT ? of_snapshot : "", members[i].name);
}

void source_put_schema(struct buf *out)
{
    buf_str(out, "{\"type\":\"struct\",\"fields\":[");
    source_put_fields(out, MEMBER_VERSION, MEMBER_QUERY);
    buf_str(out,
            "],\"optional\":false,\"name\":\"io.debezium.connector.mysql.Source\",\"version\":1,"
            "\"field\":\"source\"}");
}
