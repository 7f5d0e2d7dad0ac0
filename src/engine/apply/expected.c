#include "engine/apply/expected.h"

#include "model/value.h"

void expected_pack(struct buf *out, const struct table *table, const struct cell *row)
{
    for (size_t i = 0; row && i < table->column_count; i++) {
        if (!table->columns[i].generated)
            value_pack(out, &table->columns[i].type, &row[i]);
    }
}

/* Gives whether this is the first change to touch that key. */
static bool touch(struct expected *expected, const struct table *table, const struct cell *row)
{
    expected->packed.len = 0;
    value_pack_key(&expected->packed, table, row);
    void **slot = map_slot(&expected->keys, expected->packed.data, expected->packed.len);
    bool first = !*slot;
    *slot = expected;
    return first;
}

bool expected_add(struct expected *expected, const struct binding *binding,
                  const struct change *change, struct error *err)
{
    const struct table *table = binding->table;
    if (!table->identity)
        return true;
    if (binding->fits || change->flags & CHANGE_PARTIAL) {
        error_format(err, ERROR_CONFIG, "%s: conflicts in %s.%s cannot be detected, since %s",
                     change->txn->pos, table->db, table->name,
                     binding->fits ? "its columns have other types on the two sides"
                                   : "the log does not have whole rows");
        return error_hint(err, "--two-way needs the same definitions, and binlog_row_image=FULL, "
                               "on both servers; a one-way sync can pass this place");
    }
    if (change->before && touch(expected, table, change->before))
        *ARRAY_PUSH(expected->rows, expected->row_count) = change->before;
    if (change->after)
        touch(expected, table, change->after);
    return true;
}

bool expected_check(struct expected *expected, const struct binding *binding, struct writer *writer,
                    struct error *err)
{
    if (!expected->row_count)
        return true;
    const struct table *table = binding->table;
    struct batch *found = batch_new();
    struct buf *packed = &expected->packed;
    struct map present = {0};
    bool ok = writer_flush(writer, err) &&
              writer->driver->scan->look_up(writer->conn, table, expected->rows,
                                            expected->row_count, true, found, err);
    for (size_t i = 0; ok && i < found->change_count; i++) {
        packed->len = 0;
        expected_pack(packed, table, found->changes[i].after);
        *map_slot(&present, packed->data, packed->len) = found;
    }
    for (size_t i = 0; ok && i < expected->row_count; i++) {
        packed->len = 0;
        expected_pack(packed, table, expected->rows[i]);
        ok = map_get(&present, packed->data, packed->len) ||
             error_set(err, ERROR_DRIFT, "a row has changed on both sides");
    }
    map_free(&present);
    batch_unref(found);
    return ok;
}

void expected_clear(struct expected *expected)
{
    if (expected->keys.count)
        map_clear(&expected->keys);
    expected->row_count = 0;
}

void expected_free(struct expected *expected)
{
    map_free(&expected->keys);
    buf_free(&expected->packed);
    free(expected->rows);
}
