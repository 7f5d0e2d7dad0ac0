#include "format/oms/oms.h"

#include "base/clock.h"
#include "format/gaps.h"

static bool put_row(struct keyed *keyed, struct layout *layout, const struct change *change,
                    struct messages *list, struct error *err)
{
    const struct oms_format *format = ((struct oms *)keyed)->format;
    size_t start = list->bytes.len;
    if (!keyed_require(keyed, change, !format->takes_partial_rows, err))
        return false;
    format->row(keyed, layout, change, &list->bytes);
    encoder_address(change, start, list);
    return true;
}

static void put_other(struct keyed *keyed, const struct change *change, struct messages *list)
{
    size_t start = list->bytes.len;
    ((struct oms *)keyed)->format->other(keyed, change, &list->bytes);
    if (list->bytes.len > start)
        encoder_address(change, start, list);
    else if (change->kind == CHANGE_STATEMENT)
        gaps_warn_of_truncate(keyed->format->name, change->statement);
}

static bool set(struct keyed *keyed, const char *key, const char *value, struct error *err)
{
    static const char *const db_types[] = {"MYSQL", "ORACLE", "OB_MYSQL", "OB_ORACLE"};
    struct oms *self = (struct oms *)keyed;
    unsigned choice;
    if (strcmp(key, "tenant") == 0)
        self->tenant = arena_strdup(&keyed->arena, value);
    else if (strcmp(key, "db-type") == 0 &&
             keyed_choice(key, value, "MYSQL|ORACLE|OB_MYSQL|OB_ORACLE", &choice, err))
        self->db_type = db_types[choice];
    else
        return false;
    return true;
}

struct encoder *oms_open(const struct oms_format *format, const struct encoder_options *options)
{
    const struct keyed_format as_keyed = {
        format->name, sizeof(struct oms),  format->choose, format->plan, put_row, put_other,
        set,          "db-type and tenant"};
    struct oms *self = (struct oms *)keyed_open(&as_keyed, options);
    self->format = format;
    self->as_keyed = as_keyed;
    self->keyed.format = &self->as_keyed;
    self->db_type = "MYSQL";
    return &self->keyed.base;
}

value_writer *oms_choose(const struct keyed *keyed, const struct type *type)
{
    static value_writer *const writers[] = {
        [TYPE_DECIMAL] = write_bare_decimal, [TYPE_FLOAT] = write_java_float,
        [TYPE_DOUBLE] = write_java_float,    [TYPE_BIT] = write_bits,
        [TYPE_DATETIME] = write_short_time,  [TYPE_TIMESTAMP] = write_epoch_text,
        [TYPE_TIME] = write_short_time,
    };
    (void)keyed;
    return type->kind < COUNT_OF(writers) && writers[type->kind] ? writers[type->kind]
                                                                 : write_plain;
}

const char *oms_type_name(const struct type *type)
{
    static const char *const names[] = {
        [TYPE_DECIMAL] = "DECIMAL",   [TYPE_FLOAT] = "FLOAT",         [TYPE_DOUBLE] = "DOUBLE",
        [TYPE_BIT] = "BLOB",          [TYPE_YEAR] = "SMALLINT",       [TYPE_DATE] = "DATE",
        [TYPE_DATETIME] = "DATETIME", [TYPE_TIMESTAMP] = "TIMESTAMP", [TYPE_TIME] = "TIME",
    };
    if (type->kind == TYPE_INT || type->kind == TYPE_UINT) { /* The narrowest that is signed. */
        unsigned size = type->size + (type->kind == TYPE_UINT);
        return size == 1   ? "TINYINT"
               : size == 2 ? "SMALLINT"
               : size <= 4 ? "INT"
               : size <= 8 ? "INT64"
                           : "BIGINT";
    }
    if (type_is_binary(type))
        return "BLOB";
    return type->kind < COUNT_OF(names) ? names[type->kind] : "VARCHAR";
}

int64_t oms_next_sequence(struct keyed *keyed, const struct txn *txn)
{
    enum {
        MOST_IN_A_SECOND = 100000
    };
    struct oms *self = (struct oms *)keyed;
    int64_t first = txn->time_us / US_PER_SECOND * MOST_IN_A_SECOND;
    self->sequence = (first > self->sequence ? first : self->sequence) + 1;
    return self->sequence;
}

void oms_put_joined(struct buf *text, const struct layout *layout, const struct cell *row)
{
    for (size_t i = 0; i < layout->key.count; i++) {
        buf_str(text, i ? "\001" : "");
        if (row)
            slot_put_text(text, &layout->key.items[i], row);
        else
            buf_str(text, layout->table->columns[layout->key.items[i].column].name);
    }
}

void oms_put_taken(struct buf *out, const char *before, struct buf *text)
{
    buf_str(out, before);
    json_value_string(out, buf_text(text), text->len);
    text->len = 0;
}
