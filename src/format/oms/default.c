/*
 * OMS's Default format. DefaultExtendColumnType adds "__light_type" to each image.
 *
 *     {"allMetaData":{…},"prevStruct":{…},"recordType":"UPDATE","postStruct":{…}}
 */
#include "base/clock.h"
#include "format/keyed/types.h"
#include "format/oms/oms.h"

static void plan_typed(struct keyed *keyed, struct layout *layout)
{
    struct buf *text = &keyed->text;
    for (size_t i = 0; i < layout->columns.count; i++) {
        const struct slot *slot = &layout->columns.items[i];
        buf_printf(text, "%s%s{\"schemaType\":\"%s\"}", i ? "," : ",\"__light_type\":{",
                   slot->label, oms_type_name(slot->type));
    }
    buf_char(text, '}');
    layout->own = (void *)keyed_keep(&layout->arena, text);
}

static const char *ddl_type(const struct statement *statement)
{
    static const char *const names[STATEMENT_UNKNOWN + 1] = {
        "CREATE_DATABASE", "ALTER_DATABASE", "DROP_DATABASE", "CREATE_TABLE",
        "ALTER_TABLE",     "RENAME_TABLE",   "DROP_TABLE",    "TRUNCATE_TABLE"};
    if (statement->kind == STATEMENT_INDEX)
        return *types_canal_statement(statement) == 'D' ? "DROP_INDEX" : "CREATE_INDEX";
    return names[statement->kind];
}

/* `layout` is NULL unless the change is a row. */
static void put_metadata(struct oms *self, const struct layout *layout, const struct change *change,
                         struct buf *out)
{
    struct buf *text = &self->keyed.text;
    const struct txn *txn = change->txn;
    struct subject subject = layout ? (struct subject){layout->table->db, layout->table->name}
                             : change->statement ? encoder_subject(change->statement)
                                                 : (struct subject){0};
    member_number(out, "{\"allMetaData\":{\"checkpoint\":\"", txn->time_us / US_PER_SECOND);
    if (layout && layout->key.count) {
        oms_put_joined(text, layout, NULL);
        oms_put_taken(out, "\",\"record_primary_key\":", text);
        oms_put_joined(text, layout, keyed_row(change));
        oms_put_taken(out, ",\"record_primary_value\":", text);
    } else {
        buf_str(out, "\",\"record_primary_key\":null,\"record_primary_value\":null");
    }
    member_text(out, ",\"source_identity\":null,\"dbType\":", self->db_type);
    member_number(out, ",\"storeDataSequence\":", oms_next_sequence(&self->keyed, txn));
    member_text(out, ",\"table_name\":", subject.table);
    if (self->tenant && subject.db) {
        buf_printf(text, "%s.%s", self->tenant, subject.db);
        oms_put_taken(out, ",\"db\":", text);
    } else {
        member_text(out, ",\"db\":", subject.db);
    }
    member_number(out, ",\"timestamp\":\"", txn->time_us / US_PER_SECOND);
    member_text(out, "\",\"uniqueId\":null,\"transId\":", txn->id);
    member_number(out, ",\"clusterId\":\"", txn->thread_id);
    member_text(out, "\",\"ddlType\":", change->statement ? ddl_type(change->statement) : NULL);
    buf_str(out, "},\"prevStruct\":");
}

static void put_image(const struct layout *layout, const struct cell *row, struct buf *out)
{
    slots_put_object(out, &layout->columns, row, NULL);
    if (row && layout->own) {
        out->len--;
        member_json(out, layout->own, "}");
    }
}

static void put_row(struct keyed *keyed, const struct layout *layout, const struct change *change,
                    struct buf *out)
{
    put_metadata((struct oms *)keyed, layout, change, out);
    put_image(layout, change->before, out);
    member_text(out, ",\"recordType\":", types_operation(change));
    buf_str(out, ",\"postStruct\":");
    put_image(layout, change->after, out);
    buf_char(out, '}');
}

static void put_other(struct keyed *keyed, const struct change *change, struct buf *out)
{
    if (!keyed_is_ddl(change) && change->kind != CHANGE_HEARTBEAT)
        return;
    put_metadata((struct oms *)keyed, NULL, change, out);
    if (change->statement) {
        member_sql(out, "null,\"recordType\":\"DDL\",\"postStruct\":{\"ddl\":", change->statement);
        if (keyed->format->plan)
            buf_str(out, ",\"__light_type\":{\"ddl\":{\"schemaType\":\"VAR_STRING\"}}");
        buf_str(out, "}}");
    } else {
        buf_str(out, "null,\"recordType\":\"HEARTBEAT\",\"postStruct\":null}");
    }
}

struct encoder *oms_open_default(const struct encoder_options *options)
{
    static const struct oms_format format = {"oms-default", oms_choose, NULL, put_row, put_other};
    return oms_open(&format, options);
}

struct encoder *oms_open_typed(const struct encoder_options *options)
{
    static const struct oms_format format = {"oms-default-extend-column-type", oms_choose,
                                             plan_typed, put_row, put_other};
    return oms_open(&format, options);
}
