#include "oceanbase/records/events.h"

#include "base/clock.h"
#include "base/escape.h"
#include "base/log.h"
#include "format/json_value.h"
#include "model/datetime.h"
#include "mysql/ddl/ddl.h"
#include "oceanbase/records/known.h"

#include <inttypes.h>

#define WRITE_BYTES (128 * KIB)

/* The lengths of the offset tables of layouts that lack some members. */
enum {
    LAYOUT_3_2 = 136,
    LAYOUT_3_3 = 152,
};

static bool is_text(struct logmsg_bytes bytes)
{
    for (size_t i = 0; i < bytes.len; i++) {
        if ((uint8_t)bytes.at[i] < ' ' && (!bytes.at[i] || !strchr("\t\n\r", bytes.at[i])))
            return false;
    }
    return charset_is_valid_utf8(bytes.at, bytes.len);
}

/* null, a string, or {"hex":"…"}. */
static void put_bytes(struct buf *out, struct logmsg_bytes bytes)
{
    if (!bytes.at) {
        buf_str(out, "null");
    } else if (is_text(bytes)) {
        json_value_string(out, bytes.at, bytes.len);
    } else {
        buf_str(out, "{\"hex\":\"");
        char *at = buf_reserve(out, 2 * bytes.len + ESCAPE_SLACK);
        for (const char *end = escape_hex(at, bytes.at, bytes.len); at < end; at++)
            *at |= 'a' ^ 'A'; /* Digits have that bit already. */
        buf_end(out, at);
        buf_str(out, "\"}");
    }
}

static void put_name(struct buf *out, const char *name)
{
    buf_str(out, out->data[out->len - 1] == '{' ? "\"" : ",\"");
    buf_str(out, name);
    buf_str(out, "\":");
}

static void put_member(struct buf *out, const char *name, struct logmsg_bytes bytes)
{
    put_name(out, name);
    put_bytes(out, bytes);
}

static void put_text(struct buf *out, const char *name, const char *text)
{
    put_member(out, name, (struct logmsg_bytes){text, text ? strlen(text) : 0});
}

static void put_number(struct buf *out, const char *name, int64_t number)
{
    put_name(out, name);
    buf_i64(out, number);
}

static void put_big(struct buf *out, const char *name, int64_t number, bool quotes)
{
    put_name(out, name);
    buf_printf(out, quotes ? "\"%" PRId64 "\"" : "%" PRId64, number);
}

static void put_numbers(struct buf *out, const char *name, struct logmsg_array array, size_t width)
{
    put_name(out, name);
    buf_char(out, '[');
    for (size_t i = 0; i < array.count; i++) {
        buf_str(out, i ? "," : "");
        buf_i64(out, width == 1   ? logmsg_u8_at(array, i, 0)
                     : width == 4 ? logmsg_i32_at(array, i, 0)
                                  : logmsg_i64_at(array, i, 0));
    }
    buf_char(out, ']');
}

static void put_strings(struct buf *out, const char *name, struct logmsg_strings strings)
{
    put_name(out, name);
    buf_char(out, '[');
    for (size_t i = 0; i < strings.count; i++) {
        buf_str(out, i ? "," : "");
        put_bytes(out, logmsg_string_at(strings, i));
    }
    buf_char(out, ']');
}

static void add_name(struct buf *names, const struct logmsg_record *record, size_t column)
{
    struct logmsg_bytes name = logmsg_string_at(record->names, column);
    buf_str(names, names->len ? "," : "");
    if (name.at)
        buf_add(names, name.at, name.len);
}

/* The keys as the original library puts them together again. */
static void put_keys(struct buf *out, const struct logmsg_record *record, const uint8_t *keys)
{
    struct logmsg_key_texts texts = logmsg_guess_key_texts(record);
    struct buf pks = {0}, uks = {0};
    uint32_t column;
    bool ends_key;
    for (struct logmsg_bytes rest = texts.pk; pks.len < 64 * MIB &&
                                              logmsg_key_next(&rest, &column, &ends_key) &&
                                              column < record->names.count;)
        add_name(&pks, record, column);
    for (size_t i = 0; i < record->names.count; i++) {
        if (keys[i] & 2)
            add_name(&uks, record, i);
    }
    put_member(out, "pks", (struct logmsg_bytes){pks.data, pks.len});
    put_member(out, "uks", (struct logmsg_bytes){uks.data, uks.len});
    put_member(out, "pkinfo", texts.pk);
    put_member(out, "ukinfo", texts.uk);
    buf_free(&pks);
    buf_free(&uks);
}

static void put_columns(struct buf *out, const struct logmsg_record *record, bool has_sizes)
{
    uint8_t *keys = mem_alloc(record->names.count + (size_t)1, 1);
    for (size_t i = 0; i < record->pk_index.count; i++)
        keys[logmsg_i32_at(record->pk_index, i, 0)] |= 1;
    for (size_t i = 0; i < record->uk_index.count; i++)
        keys[logmsg_i32_at(record->uk_index, i, 0)] |= 2;
    put_keys(out, record, keys);
    put_name(out, "columns");
    buf_char(out, '[');
    for (size_t i = 0; i < record->names.count; i++) {
        struct logmsg_column column = logmsg_column_at(record, i);
        buf_str(out, i ? ",{" : "{");
        put_member(out, "name", logmsg_string_at(record->names, i));
        put_number(out, "type", column.type);
        put_text(out, "encoding", column.encoding);
        put_number(out, "flags", column.flags);
        put_number(out, "not_null", column.not_null);
        put_number(out, "signed", column.is_signed);
        put_number(out, "decimals", column.decimals);
        if (has_sizes) {
            put_number(out, "length", column.length);
            put_number(out, "precision", column.precision);
            put_number(out, "scale", column.scale);
            put_text(out, "origin_type", column.origin_type);
        }
        put_number(out, "is_pk", keys[i] & 1);
        put_number(out, "is_uk", keys[i] >> 1);
        buf_char(out, '}');
    }
    buf_char(out, ']');
    free(keys);
}

static void put_json(struct buf *out, const struct logmsg_record *record, bool bigint_strings)
{
    const struct logmsg_head *head = &record->head;
    uint32_t layout = record->sub_version == 2 ? record->table_len : record->table_room;
    buf_char(out, '{');
    put_number(out, "type", head->type);
    put_number(out, "src_type", head->source_type);
    put_number(out, "src_category", head->source_category);
    put_number(out, "first_in_event", head->first_in_event);
    put_number(out, "sub_version", record->sub_version);
    put_big(out, "id", (int64_t)head->id, bigint_strings);
    put_number(out, "timestamp", head->timestamp);
    put_number(out, "usec", head->usec);
    put_number(out, "thread_id", head->thread_id);
    put_big(out, "checkpoint1", (int64_t)head->checkpoint1, bigint_strings);
    put_big(out, "checkpoint2", (int64_t)head->checkpoint2, bigint_strings);
    buf_printf(out, ",\"checkpoint_text\":\"%" PRIu64 "@%" PRIu64 "\"", head->checkpoint2,
               head->checkpoint1);
    put_number(out, "sql_no", head->sql_no);
    put_member(out, "encoding", record->encoding);
    put_member(out, "instance", record->instance);
    put_member(out, "db", record->db);
    put_member(out, "table", record->table);
    put_member(out, "trace_info", record->trace_info);
    put_numbers(out, "time_marks", record->time_marks, 8);
    put_numbers(out, "pk_index", record->pk_index, 4);
    put_numbers(out, "uk_index", record->uk_index, 4);
    put_strings(out, "key_info", record->key_info);
    put_strings(out, "filter", record->filter);
    put_strings(out, "old", record->old_values);
    put_strings(out, "new", record->new_values);
    if (layout != LAYOUT_3_2 && layout != LAYOUT_3_3) {
        put_numbers(out, "old_origin", record->old_origins, 1);
        put_numbers(out, "new_origin", record->new_origins, 1);
        put_numbers(out, "new_diff", record->new_diffs, 1);
    }
    put_columns(out, record, layout != LAYOUT_3_2);
    buf_str(out, "}\n");
}

static void put_word(struct buf *out, const char *before, struct logmsg_bytes word)
{
    if (!word.len)
        return;
    buf_str(out, before);
    log_put_printable(out, word.at, word.len);
}

static void put_image(struct buf *out, const char *title, const struct logmsg_record *record,
                      struct logmsg_strings values, struct logmsg_array origins)
{
    for (size_t i = 0; i < values.count; i++) {
        struct logmsg_bytes value = logmsg_string_at(values, i);
        buf_str(out, i ? "" : title);
        put_word(out, " ", logmsg_string_at(record->names, i));
        buf_char(out, '=');
        if (logmsg_u8_at(origins, i, 0) == LOGMSG_PADDING)
            buf_str(out, "(padding)");
        else if (value.len && is_text(value))
            put_word(out, "'", value), buf_char(out, '\'');
        else
            put_bytes(out, value);
    }
}

static void put_line(struct buf *out, const struct logmsg_record *record)
{
    const struct logmsg_head *head = &record->head;
    const char *type = logmsg_type_name(head->type);
    buf_end(out,
            datetime_put_rfc3339(buf_reserve(out, DATETIME_MAX_LEN), record_commit_us(record), 6));
    if (type)
        buf_printf(out, " %s", type);
    else
        buf_printf(out, " type %u", head->type);
    put_word(out, " ", record->db);
    put_word(out, ".", record->table);
    put_word(out, " id ", logmsg_string_at(record->filter, 1));
    buf_printf(out, " checkpoint %" PRIu64 "@%" PRIu64, head->checkpoint2, head->checkpoint1);
    put_image(out, "\n    old", record, record->old_values, record->old_origins);
    put_image(out, "\n    new", record, record->new_values, record->new_origins);
    buf_char(out, '\n');
}

/* Gives DDL that has a secret new values of its own, which lie in `room`. */
static void hide_secrets(struct logmsg_record *record, struct buf *room)
{
    struct logmsg_bytes sql = logmsg_string_at(record->new_values, 0);
    if (record->head.type != LOGMSG_DDL || !sql.at)
        return;
    struct statement_context context = {.db = "", .version = KNOWN_VERSION};
    struct statement *statement = statement_new(sql.at, sql.len, &context);
    ddl_parse(statement, &(struct error){0});
    const char *whole = statement->sql;
    known_hide_secrets(statement);
    if (statement->sql != whole) {
        buf_le(room, 0, 4);
        buf_le(room, statement->sql_len + 1, 4);
        buf_add(room, statement->sql, statement->sql_len + 1);
        record->new_values = (struct logmsg_strings){(const uint8_t *)room->data, 1};
    }
    statement_free(statement);
}

/* Each record counts as a unit of its own, and as no transaction, so that repeats show too. */
static bool print_next(struct record_log *log, const struct events_output *output,
                       enum arrival *arrival, struct buf *text, struct error *err)
{
    struct logmsg_record record;
    enum verdict verdict;
    if (!stop_check(err) || !log->next(log, !text->len, &record, arrival, err))
        return false;
    if (*arrival != ARRIVAL_RECORD)
        return true;
    struct unit unit = {.time_us = record_commit_us(&record),
                        .safe_us =
                            record_time_us(record.head.checkpoint1, record.head.checkpoint2)};
    if (!log->judge(log, &unit, &verdict, err))
        return false;
    bool is_wanted = record.head.type != LOGMSG_HEARTBEAT || output->heartbeats || !log->is_live;
    struct buf room = {0};
    hide_secrets(&record, &room);
    if (verdict == VERDICT_DELIVER && is_wanted && output->json)
        put_json(text, &record, output->bigint_strings);
    else if (verdict == VERDICT_DELIVER && is_wanted)
        put_line(text, &record);
    buf_free(&room);
    if (verdict == VERDICT_END)
        *arrival = ARRIVAL_END;
    log->pass(log, &unit, false);
    return true;
}

bool record_events_print(struct record_log *log, const struct events_output *output,
                         struct error *err)
{
    struct buf text = {0};
    bool ok = true;
    for (bool ended = false; ok && !ended;) {
        enum arrival arrival = ARRIVAL_END;
        ok = log->has_ended(log) || print_next(log, output, &arrival, &text, err);
        ended = arrival == ARRIVAL_END;
        if (!text.len || (ok && arrival == ARRIVAL_RECORD && text.len < WRITE_BYTES))
            continue;
        struct error *problem = ok ? err : &(struct error){0};
        ok &= output->outlet->write(output->outlet_self, text.data, text.len, problem) &&
              output->outlet->commit(output->outlet_self, NULL, problem);
        text.len = 0;
    }
    buf_free(&text);
    log->close(log);
    return ok;
}
