#include "oracle/capture/dump.h"

#include "base/escape.h"
#include "base/number.h"
#include "format/json_value.h"
#include "oracle/redo/tables.h"

#include <inttypes.h>

static void put_member(struct buf *out, const char *name, const char *text)
{
    if (!text)
        return;
    buf_printf(out, ",\"%s\":", name);
    json_value_text(out, text);
}

static void put_table(struct buf *out, const struct table *table)
{
    char *name = mem_printf("%s.%s", table->db, table->name);
    json_value_text(out, name);
    free(name);
    buf_str(out, ":{\"key\":[");
    for (size_t i = 0; table->identity && i < table->identity->part_count; i++) {
        buf_str(out, i ? "," : "");
        json_value_text(out, table->columns[table->identity->parts[i].column].name);
    }
    buf_str(out, "],\"columns\":[");
    for (size_t i = 0; i < table->column_count; i++) {
        buf_str(out, i ? ",{\"name\":" : "{\"name\":");
        json_value_text(out, table->columns[i].name);
        put_member(out, "type", table->columns[i].type.shape);
        buf_char(out, '}');
    }
    buf_char(out, ']');
    put_member(out, "owner", strchr(table->db, '.') ? table->db : NULL);
    put_member(out, "storage", table->storage);
    buf_char(out, '}');
}

void dump_put_header(struct buf *out, const struct redo_header *header,
                     const struct selection *selection)
{
    buf_str(out, "{\"logminer\":1,\"tables\":{");
    const struct table *table;
    for (size_t at = 0, start = out->len; (table = catalog_next(&header->catalog, &at));) {
        if (!oracle_selects(selection, table->db, table->name))
            continue;
        buf_str(out, out->len > start ? "," : "");
        put_table(out, table);
    }
    char *from = position_checkpoint(&header->start);
    int minutes = header->zone_minutes;
    buf_printf(out, "},\"from\":\"%s\",\"zone\":\"%c%02d:%02d\"", from, minutes < 0 ? '-' : '+',
               abs(minutes) / 60, abs(minutes) % 60);
    free(from);
    put_member(out, "charset", header->setting.charset);
    put_member(out, "national_charset", header->setting.national_charset);
    put_member(out, "db_zone", header->setting.zone);
    buf_str(out, "}\n");
}

static void put_row(struct buf *out, const struct field *fields)
{
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        struct field field = fields[i];
        uint64_t number;
        bool is_hex =
            i == FIELD_SQL && field.bytes && !charset_is_valid_utf8(field.bytes, field.len);
        buf_str(out, i ? ",\"" : "{\"");
        buf_str(out, redo_fields[i].name);
        buf_str(out, is_hex ? "_hex\":\"" : "\":");
        if (is_hex)
            buf_end(out, stpcpy(escape_hex(buf_reserve(out, 2 * field.len + ESCAPE_SLACK),
                                           field.bytes, field.len),
                                "\""));
        else if (!field.bytes)
            buf_str(out, "null");
        else if (redo_fields[i].is_number && number_parse_u64(field.bytes, field.len, &number))
            buf_u64(out, number);
        else
            json_value_string(out, field.bytes, field.len);
    }
    buf_str(out, "}\n");
}

void dump_put_item(struct buf *out, const struct feed_item *item)
{
    if (item->kind == FEED_ROW)
        put_row(out, item->fields);
    else if (item->kind == FEED_PASS_END)
        buf_printf(out, "{\"end_scn\":%" PRIu64 "}\n", item->end_scn);
    else if (item->kind == FEED_RESTART)
        buf_str(out, "{\"restart\":true}\n");
}
