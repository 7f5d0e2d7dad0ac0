/*
 * OMS's SharePlex format. An update has the changed columns in "data", and the old row in "key".
 *
 *     {"data":{…},"meta":{"posttime":…,"op":"upd",…,"table":…,"rowid":…,"trans":…,"scn":…},"key":{…}}
 */
#include "format/oms/oms.h"
#include "model/datetime.h"

static void put_time(struct buf *out, const char *before, int64_t us)
{
    buf_str(out, before);
    buf_end(out, datetime_put(buf_reserve(out, DATETIME_MAX_LEN), datetime_from_us(us), 'T', 0));
}

/* `layout` is NULL for DDL. */
static void put_meta(struct keyed *keyed, const struct layout *layout, const struct change *change,
                     struct buf *out)
{
    static const char *const ops[] = {"ins", "upd", "del", "ins", [CHANGE_STATEMENT] = "ddl"};
    struct buf *text = &keyed->text;
    struct subject subject = layout ? (struct subject){layout->table->db, layout->table->name}
                                    : encoder_subject(change->statement);
    put_time(out, ",\"meta\":{\"posttime\":\"", keyed->now_us);
    member_text(out, "\",\"op\":", ops[change->kind]);
    put_time(out, ",\"size\":1,\"time\":\"", change->txn->time_us);
    member_json(text, subject.db ? subject.db : "", subject.table ? "." : "");
    buf_str(text, subject.table ? subject.table : "");
    member_text(out, "\",\"idx\":\"1/1\",\"seq\":1,\"table\":", buf_text(text));
    buf_char(text, '-');
    if (layout)
        oms_put_joined(text, layout, keyed_row(change));
    oms_put_taken(out, ",\"rowid\":", text);
    member_text(out, ",\"trans\":", change->txn->id);
    member_number(out, ",\"scn\":\"", oms_next_sequence(keyed, change->txn));
    buf_str(out, "\"}");
}

static void put_row(struct keyed *keyed, const struct layout *layout, const struct change *change,
                    struct buf *out)
{
    const struct cell *old = change->after ? change->before : NULL;
    buf_str(out, "{\"data\":");
    slots_put_object(out, &layout->columns, keyed_row(change), old);
    put_meta(keyed, layout, change, out);
    if (old) {
        buf_str(out, ",\"key\":");
        slots_put_object(out, &layout->columns, old, NULL);
    }
    buf_char(out, '}');
}

static void put_other(struct keyed *keyed, const struct change *change, struct buf *out)
{
    if (!keyed_is_ddl(change))
        return;
    buf_str(out, "{\"data\":{}");
    put_meta(keyed, NULL, change, out);
    member_sql(out, ",\"sql\":{\"ddl\":", change->statement);
    buf_str(out, "}}");
}

struct encoder *oms_open_shareplex(const struct encoder_options *options)
{
    static const struct oms_format format = {"oms-shareplex", oms_choose, NULL, put_row, put_other};
    return oms_open(&format, options);
}
