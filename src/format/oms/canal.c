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

static void put_row(struct keyed *keyed, const struct layout *layout, const struct change *change,
                    struct buf *out)
{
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
}

static void put_other(struct keyed *keyed, const struct change *change, struct buf *out)
{
    if (!keyed_is_ddl(change))
        return;
    member_text(out, "{\"data\":null,\"database\":", encoder_subject(change->statement).db);
    member_number(out, ",\"es\":", change->txn->time_us / 1000);
    canal_put_statement(out, keyed, change->statement);
}

struct encoder *oms_open_canal(const struct encoder_options *options)
{
    static const struct oms_format format = {"oms-canal", oms_choose, plan,
                                             put_row,     put_other,  .takes_partial_rows = true};
    return oms_open(&format, options);
}
