/* OMS's dialect of Canal: the values of its Default format, and no "id" or "gtid". */
#include "format/keyed/canal_parts.h"
#include "format/keyed/types.h"
#include "format/oms/oms.h"

static void describe(struct buf *out, const struct type *type)
{
    if (type->kind == TYPE_INT && type->size == 8)
        buf_str(out, "int64");
    else
        types_put_word(out, type);
}

static void plan(struct keyed *keyed, struct layout *layout)
{
    layout->own = (void *)canal_describe_columns(layout, describe, &keyed->text);
}

static bool put_row(struct keyed *keyed, struct layout *layout, const struct change *change,
                    struct messages *list, struct error *err)
{
    struct buf *out = &list->bytes;
    size_t start = out->len;
    if (!keyed_require(keyed, change, false, err))
        return false;
    buf_str(out, "{\"data\":[");
    slots_put_object(out, &layout->columns, keyed_row(change), NULL);
    member_json(out, "],\"database\":", layout->db);
    member_number(out, ",\"es\":", change->txn->time_us / 1000);
    member_json(out, ",\"isDdl\":false,\"mysqlType\":", layout->own);
    canal_put_middle(out, layout, change);
    for (size_t i = 0; i < layout->columns.count; i++) {
        buf_str(out, i ? "," : "");
        member_number(out, layout->columns.items[i].label,
                      types_jdbc(layout->columns.items[i].type));
    }
    canal_put_end(out, keyed, layout, change);
    encoder_address(change, start, list);
    return true;
}

static void put_other(struct keyed *keyed, const struct change *change, struct messages *list)
{
    struct buf *out = &list->bytes;
    size_t start = out->len;
    if (!keyed_is_ddl(change))
        return;
    member_text(out, "{\"data\":null,\"database\":", encoder_subject(change->statement).db);
    member_number(out, ",\"es\":", change->txn->time_us / 1000);
    canal_put_statement(out, keyed, change->statement);
    encoder_address(change, start, list);
}

struct encoder *oms_open_canal(const struct encoder_options *options)
{
    static const struct keyed_format format =
        OMS_FORMAT("oms-canal", oms_choose, plan, put_row, put_other);
    return oms_open(&format, options);
}
