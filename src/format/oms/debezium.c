/*
 * OMS's three dialects of Debezium. None has a message for DDL.
 *
 *     flatten   {"op":"u","before":{…},"source":{…},"after":{…},"ts_ms":…}
 *     debezium  {"payload":that}
 *     smt       {…the row…,"__deleted":"false"}
 */
#include "format/oms/oms.h"

static value_writer *choose(const struct keyed *keyed, const struct type *type)
{
    static value_writer *const writers[] = {
        [TYPE_FLOAT] = write_java_float,    [TYPE_DOUBLE] = write_java_float,
        [TYPE_BIT] = write_bits_hex,        [TYPE_DATE] = write_days,
        [TYPE_DATETIME] = write_time_count, [TYPE_TIMESTAMP] = write_iso_time,
        [TYPE_TIME] = write_time_count,
    };
    (void)keyed;
    if (type_is_binary(type))
        return write_hex;
    if (type->kind == TYPE_UINT && type->size == 8)
        return write_quoted;
    return type->kind < COUNT_OF(writers) && writers[type->kind] ? writers[type->kind]
                                                                 : write_plain;
}

static void plan(struct keyed *keyed, struct layout *layout)
{
    (void)keyed;
    for (size_t i = 0; i < layout->columns.count; i++)
        layout->columns.items[i].digits = layout->columns.items[i].type->kind == TYPE_TIME ? 6 : 3;
}

static void put_image(const struct layout *layout, const char *member, const struct cell *row,
                      struct buf *out)
{
    if (!row)
        return;
    buf_str(out, member);
    slots_put_object(out, &layout->columns, row, NULL);
}

/* `layout` is NULL for a heartbeat. */
static void put_event(struct keyed *keyed, const struct layout *layout, const struct change *change,
                      struct buf *out)
{
    static const char *const ops[] = {"c", "u", "d", "c", [CHANGE_HEARTBEAT] = "HEARTBEAT"};
    member_text(out, "{\"op\":", ops[change->kind]);
    put_image(layout, ",\"before\":", layout ? change->before : NULL, out);
    member_text(out, ",\"source\":{\"connector\":", ((struct oms *)keyed)->db_type);
    member_text(out, ",\"pos\":", change->txn->pos);
    member_number(out,
                  ",\"name\":\"OMS\",\"version\":\"\",\"ts_ms\":", change->txn->time_us / 1000);
    member_json(out, ",\"db\":", layout ? layout->db : "null");
    member_json(out, ",\"table\":", layout ? layout->name : "null");
    buf_char(out, '}');
    put_image(layout, ",\"after\":", layout ? change->after : NULL, out);
    member_number(out, ",\"ts_ms\":", keyed->now_us / 1000);
    buf_char(out, '}');
}

static const struct oms_format wrapped, row_alone;

static void put_row(struct keyed *keyed, const struct layout *layout, const struct change *change,
                    struct buf *out)
{
    const struct oms_format *format = ((struct oms *)keyed)->format;
    if (format != &row_alone) {
        buf_str(out, format == &wrapped ? "{\"payload\":" : "");
        put_event(keyed, layout, change, out);
        buf_str(out, format == &wrapped ? "}" : "");
    } else if (layout) {
        buf_char(out, '{');
        slots_put(out, &layout->columns, keyed_row(change), NULL);
        buf_str(out, change->after ? ",\"__deleted\":\"false\"}" : ",\"__deleted\":\"true\"}");
    }
}

static void put_other(struct keyed *keyed, const struct change *change, struct buf *out)
{
    if (change->kind == CHANGE_HEARTBEAT)
        put_row(keyed, NULL, change, out);
}

static const struct oms_format wrapped = {"oms-debezium", choose, plan, put_row, put_other},
                               flat = {"oms-debezium-flatten", choose, plan, put_row, put_other},
                               row_alone = {"oms-debezium-smt", choose, plan, put_row, put_other};

struct encoder *oms_open_debezium(const struct encoder_options *options)
{
    return oms_open(&wrapped, options);
}

struct encoder *oms_open_debezium_flatten(const struct encoder_options *options)
{
    return oms_open(&flat, options);
}

struct encoder *oms_open_debezium_smt(const struct encoder_options *options)
{
    return oms_open(&row_alone, options);
}
