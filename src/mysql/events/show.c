/* The events that hold neither a statement with its settings nor anything of a table. */
#include "mysql/events/show.h"

#include "base/number.h"
#include "mysql/binlog/gtid.h"
#include "mysql/value/collation.h"
#include "mysql/value/decimal.h"

#include <math.h>

/* A size up to 8 is that of a number. */
enum {
    TEXT_AFTER_1 = 11, /* Text after a length of one byte, */
    TEXT_AFTER_4 = 14, /* or of four. */
    REST_TEXT,
    REST_BYTES,
    SKIP_1,
};

/* The layouts of the events that are no more than a row of values. */
static const struct part {
    const char *name;
    uint8_t size;
} layouts[EVENT_START_ENCRYPTION + 1][3] = {
    [EVENT_APPEND_BLOCK] = {{"file_id", 4}, {"data", REST_BYTES}},
    [EVENT_DELETE_FILE] = {{"file_id", 4}},
    [EVENT_RAND] = {{"seed1", 8}, {"seed2", 8}},
    [EVENT_XID] = {{"xid", 8}},
    [EVENT_BEGIN_LOAD] = {{"file_id", 4}, {"data", REST_BYTES}},
    [EVENT_INCIDENT] = {{"incident", 2}, {"message", TEXT_AFTER_1}},
    [EVENT_ROWS_QUERY] = {{"", SKIP_1}, {"sql", REST_TEXT}},
    [EVENT_ANNOTATE_ROWS] = {{"sql", REST_TEXT}},
    [EVENT_CHECKPOINT] = {{"log_file", TEXT_AFTER_4}},
    [EVENT_START_ENCRYPTION] = {{"scheme", 1}, {"key_version", 4}, {"nonce", REST_BYTES}},
};

/* With no layout, the body is given as it is. */
static void show_parts(struct fields *fields, uint8_t type, struct cursor *cur)
{
    if (type >= COUNT_OF(layouts) || !layouts[type][0].name) {
        if (cursor_left(cur))
            fields_bytes(fields, "body", *cur);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(layouts[type]) && layouts[type][i].name; i++) {
        const struct part *part = &layouts[type][i];
        if (part->size <= sizeof(uint64_t))
            fields_number(fields, part->name, cursor_le(cur, part->size));
        else if (part->size == SKIP_1)
            cursor_take(cur, 1);
        else if (part->size == REST_BYTES)
            fields_bytes(fields, part->name, *cur);
        else if (part->size == REST_TEXT)
            fields_text(fields, part->name, *cur);
        else
            fields_text(fields, part->name,
                        cursor_slice(cur, cursor_le(cur, part->size == TEXT_AFTER_1 ? 1 : 4)));
    }
}

static void show_format(struct fields *fields, const struct log_format *format, struct cursor *cur)
{
    fields_number(fields, "binlog_version", cursor_le(cur, 2));
    fields_string(fields, "server_version", format->server_version);
    cursor_take(cur, sizeof format->server_version - 1);
    fields_number(fields, "created", cursor_le(cur, 4));
    fields_number(fields, "header_length", cursor_u8(cur));
    fields_string(fields, "checksum", format->checksums ? "CRC32" : "NONE");
}

static bool show_place(struct fields *fields, const struct event *event, struct error *err)
{
    struct cursor file;
    uint64_t offset;
    if (!event_read_place(event, &file, &offset, err))
        return false;
    fields_text(fields, "log_file", file);
    fields_number(fields, "log_offset", offset);
    return true;
}

/* kind:1 value:8 */
static void show_intvar(struct fields *fields, struct cursor *cur)
{
    uint8_t kind = cursor_u8(cur);
    if (kind != 1 && kind != 2)
        cursor_fail(cur);
    fields_string(fields, "name", kind == 1 ? "LAST_INSERT_ID" : "INSERT_ID");
    fields_number(fields, "value", cursor_le(cur, 8));
}

/* precision:1 scale:1 digits */
static void show_decimal(struct fields *fields, struct cursor *value)
{
    unsigned precision = cursor_u8(value), scale = cursor_u8(value);
    bool sound = precision && precision <= DECIMAL_MAX_DIGITS && scale <= precision;
    const uint8_t *bytes = sound ? cursor_take(value, decimal_size(precision, scale)) : NULL;
    char text[DECIMAL_MAX_LEN];
    const char *end = bytes ? decimal_put(text, bytes, precision, scale) : NULL;
    if (end)
        fields_text(fields, "value", cursor_over(text, (size_t)(end - text)));
    else
        cursor_fail(value);
}

static void show_real(struct fields *fields, struct cursor *value)
{
    union {
        uint64_t bits;
        double real;
    } number = {cursor_le(value, 8)};
    if (!isfinite(number.real))
        cursor_fail(value);
    struct buf *out = fields_name(fields, "value");
    buf_end(out, number_put_double(buf_reserve(out, NUMBER_MAX_LEN), number.real));
}

static void show_string(struct fields *fields, const char *collation, struct cursor value)
{
    const struct charset *charset = collation ? collation_charset(collation) : NULL;
    struct buf text = {0};
    if (collation)
        fields_string(fields, "collation", collation);
    if (charset && charset_to_utf8(charset, value.at, cursor_left(&value), &text))
        fields_text(fields, "value", cursor_over(text.data, text.len));
    else
        fields_bytes(fields, "value_base64", value);
    buf_free(&text);
}

/* len:4 name is_null:1 [kind:1 collation:4 len:4 value [is_unsigned:1]] */
static void show_user_var(struct fields *fields, bool mariadb, struct cursor *cur)
{
    enum {
        STRING,
        REAL,
        INTEGER,
        DECIMAL = 4,
    };
    fields_text(fields, "name", cursor_slice(cur, cursor_le(cur, 4)));
    if (cursor_u8(cur)) {
        buf_str(fields_name(fields, "value"), "null");
        return;
    }
    uint8_t kind = cursor_u8(cur);
    const char *collation = collation_name((unsigned)cursor_le(cur, 4), mariadb);
    struct cursor value = cursor_slice(cur, cursor_le(cur, 4));
    if (kind == STRING)
        show_string(fields, collation, value);
    else if (kind == REAL)
        show_real(fields, &value);
    else if (kind == DECIMAL)
        show_decimal(fields, &value);
    else if (kind != INTEGER)
        cursor_fail(&value);
    else if (cursor_left(cur) && cursor_u8(cur) & 1)
        fields_number(fields, "value", cursor_le(&value, 8));
    else
        fields_signed(fields, "value", (int64_t)cursor_le(&value, 8));
    if (value.failed)
        cursor_fail(cur);
}

/* format:4 gtrid_len bqual_len gtrid bqual */
static void show_xa_id(struct fields *fields, struct cursor *cur, size_t len_bytes)
{
    fields_signed(fields, "format_id", (int32_t)cursor_le(cur, 4));
    size_t gtrid_len = cursor_le(cur, len_bytes), bqual_len = cursor_le(cur, len_bytes);
    fields_text(fields, "gtrid", cursor_slice(cur, gtrid_len));
    fields_text(fields, "bqual", cursor_slice(cur, bqual_len));
}

static void show_one_gtid(struct fields *fields, const char *name, const struct gtid *gtid)
{
    char text[GTID_MAX_LEN];
    fields_text(fields, name, cursor_over(text, (size_t)(gtid_put(text, gtid) - text)));
}

static bool show_gtid(struct fields *fields, const struct event *event, struct error *err)
{
    struct gtid_event parsed;
    if (!gtid_event_parse(event, &parsed, err))
        return false;
    if (parsed.gtid.kind != GTID_NONE)
        show_one_gtid(fields, "gtid", &parsed.gtid);
    fields_number(fields, "gtid_flags", parsed.flags);
    if (parsed.extra_flags)
        fields_number(fields, "extra_flags", parsed.extra_flags);
    if (parsed.commit_group)
        fields_number(fields, "commit_group", parsed.commit_group);
    if (cursor_left(&parsed.xa_id))
        show_xa_id(fields, &parsed.xa_id, 1);
    if (parsed.sequence) {
        fields_signed(fields, "last_committed", parsed.last_committed);
        fields_signed(fields, "sequence_number", parsed.sequence);
    }
    if (parsed.commit_time_us) {
        fields_time(fields, "commit_ts", parsed.commit_time_us, 6);
        fields_time(fields, "original_commit_ts", parsed.original_time_us, 6);
    }
    if (parsed.transaction_bytes)
        fields_number(fields, "transaction_length", parsed.transaction_bytes);
    if (parsed.version) {
        fields_number(fields, "server_version", parsed.version);
        fields_number(fields, "original_server_version", parsed.original_version);
    }
    return true;
}

static bool show_gtid_set(struct fields *fields, const char *name, struct cursor packed,
                          struct error *err)
{
    struct gtid_set set = {0};
    struct buf text = {0};
    bool ok =
        gtid_set_read(&set, &(struct event){.type = EVENT_PREVIOUS_GTIDS, .body = packed}, err);
    gtid_set_put(&text, &set);
    fields_string(fields, name, buf_text(&text));
    buf_free(&text);
    gtid_set_free(&set);
    return ok;
}

/* Unlike a set, the list may have several members of one domain. */
static void show_gtid_list(struct fields *fields, struct cursor *cur)
{
    struct buf text = {0};
    for (uint64_t left = cursor_le(cur, 4) & 0x0fffffff; left && !cur->failed; left--) {
        struct gtid gtid = {GTID_MARIADB, .domain = (uint32_t)cursor_le(cur, 4)};
        gtid.server_id = (uint32_t)cursor_le(cur, 4);
        gtid.number = cursor_le(cur, 8);
        buf_str(&text, text.len ? "," : "");
        buf_end(&text, gtid_put(buf_reserve(&text, GTID_MAX_LEN), &gtid));
    }
    fields_string(fields, "gtids", buf_text(&text));
    buf_free(&text);
}

/* view_id:40 sequence:8 entries:4, then Group Replication's own data. */
static void show_view_change(struct fields *fields, struct cursor *cur)
{
    struct cursor id = cursor_slice(cur, 40);
    fields_text(fields, "view_id",
                cursor_over(id.at, strnlen((const char *)id.at, cursor_left(&id))));
    fields_number(fields, "sequence_number", cursor_le(cur, 8));
    fields_number(fields, "certification_entries", cursor_le(cur, 4));
    fields_bytes(fields, "data", *cur);
}

/* uuid_len:1 thread:4 has_gtid:1 snapshot_len:4 writes:4 reads:4 uuid snapshot, then both sets. */
static bool show_context(struct fields *fields, struct cursor *cur, struct error *err)
{
    size_t uuid_len = cursor_u8(cur);
    fields_number(fields, "thread_id", cursor_le(cur, 4));
    fields_bool(fields, "gtid_specified", cursor_u8(cur));
    size_t snapshot_len = cursor_le(cur, 4);
    fields_number(fields, "write_set_size", cursor_le(cur, 4));
    fields_number(fields, "read_set_size", cursor_le(cur, 4));
    fields_text(fields, "server_uuid", cursor_slice(cur, uuid_len));
    bool ok = show_gtid_set(fields, "snapshot", cursor_slice(cur, snapshot_len), err);
    fields_bytes(fields, "data", *cur);
    return ok;
}

bool show_body(struct fields *fields, struct shown_tables *tables, const struct log_format *format,
               const struct event *event, struct error *err)
{
    struct cursor cur = event->body;
    if (event_is_rows(event->type))
        return show_rows(fields, tables, event, err);
    if (event_is_gtid(event->type))
        return show_gtid(fields, event, err);
    switch (event->type) {
    case EVENT_QUERY:
    case EVENT_EXECUTE_LOAD:
        return show_query(fields, format, event, err);
    case EVENT_TABLE_MAP:
        return show_table_map(fields, tables, event, err);
    case EVENT_ROTATE:
    case EVENT_HEARTBEAT:
    case EVENT_HEARTBEAT_V2:
        return show_place(fields, event, err);
    case EVENT_PREVIOUS_GTIDS:
        return show_gtid_set(fields, "gtids", cur, err);
    case EVENT_GTID_LIST:
        show_gtid_list(fields, &cur);
        break;
    case EVENT_FORMAT:
        show_format(fields, format, &cur);
        break;
    case EVENT_INTVAR:
        show_intvar(fields, &cur);
        break;
    case EVENT_USER_VAR:
        show_user_var(fields, format->mariadb, &cur);
        break;
    case EVENT_XA_PREPARE:
        fields_bool(fields, "one_phase", cursor_u8(&cur));
        show_xa_id(fields, &cur, 4);
        break;
    case EVENT_VIEW_CHANGE:
        show_view_change(fields, &cur);
        break;
    case EVENT_TRANSACTION_CONTEXT:
        if (!show_context(fields, &cur, err))
            cursor_fail(&cur);
        break;
    default:
        show_parts(fields, event->type, &cur);
    }
    return !cur.failed || event_malformed(event, err);
}
