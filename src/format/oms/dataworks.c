/*
 * OMS's Dataworks format, version 2.0:
 *
 *     {"version":"2.0","schema":{"source":{…},"column":[…],"pk":[…]},
 *      "payload":{"before":{"data":{…}},"after":{"data":{…}},"op":…,"timestamp":{…},"ddl":null,"scn":"null"},
 *      "extend":{}}
 */
#include "base/clock.h"
#include "format/keyed/types.h"
#include "format/oms/oms.h"
#include "model/name.h"

static void put_source(struct keyed *keyed, struct subject subject, struct buf *out)
{
    struct arena arena = {0};
    member_text(out, "{\"version\":\"2.0\",\"schema\":{\"source\":{\"dbType\":",
                name_lower(((struct oms *)keyed)->db_type, &arena));
    member_text(out, ",\"dbVersion\":null,\"dbName\":", subject.db);
    member_text(out, ",\"schema\":null,\"table\":", subject.table);
    arena_free(&arena);
}

static void plan(struct keyed *keyed, struct layout *layout)
{
    struct buf *text = &keyed->text;
    const struct table *table = layout->table;
    put_source(keyed, (struct subject){table->db, table->name}, text);
    buf_str(text, "},\"column\":[");
    for (size_t i = 0; i < table->column_count; i++) {
        member_text(text, i ? ",{\"name\":" : "{\"name\":", table->columns[i].name);
        buf_printf(text, ",\"type\":\"%s\"}", oms_type_name(&table->columns[i].type));
    }
    buf_str(text, "],\"pk\":");
    slots_put_list(text, &layout->key, NULL);
    layout->own = (void *)keyed_keep(&layout->arena, text);
}

static void put_times(const struct keyed *keyed, const char *op, const struct txn *txn,
                      struct buf *out)
{
    member_text(out, ",\"op\":", op);
    member_number(out, ",\"timestamp\":{\"eventTime\":", txn->time_us / 1000);
    member_number(out, ",\"systemTime\":", keyed->now_us / 1000);
    member_number(out, ",\"checkpointTime\":", txn->time_us / US_PER_SECOND);
}

static void put_image(const struct layout *layout, const char *member, const struct cell *row,
                      struct buf *out)
{
    member_json(out, member, row ? "{\"data\":" : "");
    slots_put_object(out, &layout->columns, row, NULL);
    buf_str(out, row ? "}" : "");
}

static void put_row(struct keyed *keyed, const struct layout *layout, const struct change *change,
                    struct buf *out)
{
    buf_str(out, layout->own);
    put_image(layout, "},\"payload\":{\"before\":", change->before, out);
    put_image(layout, ",\"after\":", change->after, out);
    put_times(keyed, types_operation(change), change->txn, out);
    buf_str(out, "},\"ddl\":null,\"scn\":\"null\"},\"extend\":{}}");
}

static void put_other(struct keyed *keyed, const struct change *change, struct buf *out)
{
    if (change->kind == CHANGE_HEARTBEAT) {
        member_number(out, "{\"version\":\"2.0\",\"payload\":{\"timestamp\":{\"eventTime\":",
                      change->txn->time_us / 1000);
        buf_str(out, "},\"op\":\"HEARTBEAT\"}}");
    } else if (keyed_is_ddl(change)) {
        put_source(keyed, encoder_subject(change->statement), out);
        buf_str(out, "},\"column\":null,\"pk\":null},\"payload\":{\"before\":null,\"after\":null");
        put_times(keyed, types_canal_statement(change->statement), change->txn, out);
        member_sql(out, "},\"ddl\":{\"text\":", change->statement);
        buf_str(out, "},\"scn\":\"null\"},\"extend\":{}}");
    }
}

static value_writer *choose(const struct keyed *keyed, const struct type *type)
{
    bool is_float = type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE;
    return is_float ? write_spelt_out : oms_choose(keyed, type);
}

struct encoder *oms_open_dataworks(const struct encoder_options *options)
{
    static const struct oms_format format = {"oms-dataworks", choose, plan, put_row, put_other};
    return oms_open(&format, options);
}
