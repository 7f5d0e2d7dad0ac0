/* OMS's dialect of Maxwell: every row is a commit, and every member is always there. */
#include "base/clock.h"
#include "format/oms/oms.h"

enum {
    TIME_OF_COPIED_ROWS = 1600000000
};

static value_writer *choose(const struct keyed *keyed, const struct type *type)
{
    bool has_date = type->kind == TYPE_DATETIME || type->kind == TYPE_TIMESTAMP;
    return has_date ? write_long_time : oms_choose(keyed, type);
}

static void put_head(struct subject subject, const char *type, const struct change *change,
                     struct buf *out)
{
    int64_t second = change->txn->time_us / US_PER_SECOND;
    member_text(out, "{\"database\":", subject.db);
    member_text(out, ",\"table\":", subject.table);
    member_text(out, ",\"type\":", type);
    member_number(out, ",\"ts\":", change->kind == CHANGE_READ ? TIME_OF_COPIED_ROWS : second);
    member_text(out, ",\"xid\":", change->txn->id);
    member_number(out, ",\"commit\":true,\"position\":\"", second);
}

static void put_row(struct keyed *keyed, const struct layout *layout, const struct change *change,
                    struct buf *out)
{
    (void)keyed;
    put_head((struct subject){layout->table->db, layout->table->name},
             change->kind == CHANGE_READ ? "insert" : encoder_op_name(change), change, out);
    buf_str(out, "\",\"primary_key\":");
    slots_put_list(out, &layout->key, keyed_row(change));
    buf_str(out, ",\"primary_key_columns\":");
    slots_put_list(out, &layout->key, NULL);
    buf_str(out, ",\"data\":");
    slots_put_object(out, &layout->columns, keyed_row(change), NULL);
    buf_str(out, ",\"old\":");
    slots_put_object(out, &layout->columns, change->after ? change->before : NULL, change->after);
    buf_str(out, ",\"sql\":null,\"def\":null}");
}

static void put_other(struct keyed *keyed, const struct change *change, struct buf *out)
{
    static const char *const types[] = {"database-create", "database-alter", "database-drop",
                                        "table-create",    "table-alter",    "table-alter",
                                        "table-drop",      "table-alter",    "table-alter"};
    (void)keyed;
    if (!keyed_is_ddl(change) || change->statement->kind >= COUNT_OF(types))
        return;
    put_head(encoder_subject(change->statement), types[change->statement->kind], change, out);
    member_sql(
        out, "\",\"primary_key\":[],\"primary_key_columns\":[],\"data\":null,\"old\":null,\"sql\":",
        change->statement);
    buf_str(out, ",\"def\":null}");
}

struct encoder *oms_open_maxwell(const struct encoder_options *options)
{
    static const struct oms_format format = {"oms-maxwell", choose,    NULL,
                                             put_row,       put_other, .takes_partial_rows = true};
    return oms_open(&format, options);
}
