#include "format/keyed/canal_parts.h"

#include "format/keyed/types.h"

const char *canal_describe_columns(struct layout *layout,
                                   void (*describe)(struct buf *out, const struct type *type),
                                   struct buf *scratch)
{
    struct buf type = {0};
    buf_char(scratch, '{');
    for (size_t i = 0; i < layout->columns.count; i++, type.len = 0) {
        member_json(scratch, i ? "," : "", layout->columns.items[i].label);
        describe(&type, layout->columns.items[i].type);
        json_value_string(scratch, type.data, type.len);
    }
    buf_char(scratch, '}');
    buf_free(&type);
    return keyed_keep(&layout->arena, scratch);
}

void canal_put_middle(struct buf *out, const struct layout *layout, const struct change *change)
{
    if (change->kind == CHANGE_UPDATE) {
        buf_str(out, ",\"old\":[");
        slots_put_object(out, &layout->columns, change->before, change->after);
        buf_str(out, "],\"pkNames\":");
    } else {
        buf_str(out, ",\"old\":null,\"pkNames\":");
    }
    if (layout->key.count)
        slots_put_list(out, &layout->key, NULL);
    else
        buf_str(out, "null");
    buf_str(out, ",\"sql\":\"\",\"sqlType\":{");
}

void canal_put_end(struct buf *out, const struct keyed *keyed, const struct layout *layout,
                   const struct change *change)
{
    member_json(out, "},\"table\":", layout->name);
    member_number(out, ",\"ts\":", keyed->now_us / 1000);
    member_text(out, ",\"type\":", types_operation(change));
    buf_char(out, '}');
}

void canal_put_statement(struct buf *out, const struct keyed *keyed,
                         const struct statement *statement)
{
    const char *table = encoder_subject(statement).table, *type = types_canal_statement(statement);
    /* Readers drop a QUERY that is not DDL: from Canal that is only a note on the rows after it. */
    bool is_ddl = statement->kind != STATEMENT_DML || strcmp(type, "QUERY") == 0;
    member_json(out, ",\"isDdl\":", is_ddl ? "true" : "false");
    member_sql(out, ",\"mysqlType\":null,\"old\":null,\"pkNames\":null,\"sql\":", statement);
    member_text(out, ",\"sqlType\":null,\"table\":", table ? table : "");
    member_number(out, ",\"ts\":", keyed->now_us / 1000);
    member_text(out, ",\"type\":", type);
    buf_char(out, '}');
}
