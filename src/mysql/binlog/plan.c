#include "mysql/binlog/plan.h"

#include "mysql/binlog/stored.h"

static bool is_old_time(const struct mapped_column *mapped)
{
    return mapped->wire_type == WIRE_OLD_TIME || mapped->wire_type == WIRE_OLD_DATETIME ||
           mapped->wire_type == WIRE_OLD_TIMESTAMP;
}

/* Servers describe a label's four-byte characters as '?', while the log has them whole. */
static bool label_agrees(const struct label *known, const struct label *logged)
{
    size_t at = 0;
    for (size_t i = 0; i < known->len; i++, at++) {
        if (at < logged->len && known->text[i] == '?' && (uint8_t)logged->text[at] >= 0xf0)
            at += 3;
        else if (at >= logged->len || known->text[i] != logged->text[at])
            return false;
    }
    return at == logged->len;
}

static bool labels_agree(const struct type *known, const struct type *logged,
                         const struct mapped_column *mapped)
{
    size_t count = known->label_count, bytes = (count + 7) / 8;
    size_t size = known->kind == TYPE_ENUM ? 1 + (count > 255) : bytes > 4 ? 8 : bytes;
    if (size != mapped->size || (logged->label_count && logged->label_count != count))
        return false;
    for (size_t i = 0; i < logged->label_count; i++) {
        if (!label_agrees(&known->labels[i], &logged->labels[i]))
            return false;
    }
    return true;
}

static bool strings_agree(const struct type *known, const struct type *logged,
                          const struct mapped_column *mapped)
{
    if ((logged->kind != TYPE_TEXT && logged->kind != TYPE_BINARY) || known->form != logged->form)
        return false;
    bool unknown_charset = known->kind == TYPE_TEXT && !known->charset;
    if (mapped->knows_charset && !unknown_charset && known->charset != logged->charset)
        return false;
    const struct charset *charset = unknown_charset ? logged->charset : known->charset;
    if (known->form == FORM_LARGE) /* TEXT(n) takes its size from the character set. */
        return known->size == logged->size || unknown_charset;
    if (unknown_charset && !mapped->knows_charset)
        return true;
    return mapped->max_bytes == known->length * (charset ? charset->max_bytes : 1);
}

static bool types_agree(const struct type *known, const struct type *logged,
                        const struct mapped_column *mapped)
{
    switch (known->kind) {
    case TYPE_INT:
    case TYPE_UINT:
        return logged->kind <= TYPE_UINT && known->size == logged->size &&
               (!mapped->knows_sign || known->kind == logged->kind);
    case TYPE_DECIMAL:
    case TYPE_BIT:
        return known->kind == logged->kind && known->length == logged->length &&
               known->scale == logged->scale;
    case TYPE_DATETIME:
    case TYPE_TIMESTAMP:
    case TYPE_TIME:
        return known->kind == logged->kind && known->scale <= 6 &&
               (known->scale == logged->scale || is_old_time(mapped));
    case TYPE_TEXT:
    case TYPE_BINARY:
        return strings_agree(known, logged, mapped);
    case TYPE_ENUM:
    case TYPE_SET:
        return known->kind == logged->kind && labels_agree(known, logged, mapped) &&
               (!mapped->knows_charset || !known->charset || known->charset == logged->charset);
    case TYPE_UUID:
    case TYPE_INET4:
    case TYPE_INET6:
        return mapped->wire_type == WIRE_STRING &&
               mapped->max_bytes == (known->kind == TYPE_INET4 ? 4 : 16);
    case TYPE_VECTOR:
        return logged->kind == TYPE_VECTOR && (!logged->length || logged->length == known->length);
    default:
        return known->kind == logged->kind;
    }
}

static void describe_column(struct buf *out, const struct column *column, bool with_name)
{
    if (with_name)
        buf_printf(out, "%s ", column->name);
    type_describe(&column->type, out);
    buf_str(out, column->nullable ? "" : " not null");
}

static bool check_column(const struct table_map *map, const struct table *table, size_t at,
                         struct error *err)
{
    const struct column *known = &table->columns[at], *logged = &map->table->columns[at];
    /* Whether a TIMESTAMP may be NULL depends on a setting that older logs leave out. */
    bool nulls_agree = known->nullable == logged->nullable || known->generated ||
                       known->type.kind == TYPE_TIMESTAMP;
    bool names_agree = !map->has_names || strcmp(known->name, logged->name) == 0 ||
                       table_find_column(table, logged->name) == (int)at;
    if (names_agree && nulls_agree && types_agree(&known->type, &logged->type, &map->columns[at]))
        return true;
    struct buf text = {0};
    describe_column(&text, logged, map->has_names);
    buf_str(&text, " in the log, but ");
    describe_column(&text, known, true);
    error_format(err, ERROR_DRIFT, "column %zu is %s by its definition", at + 1, buf_text(&text));
    buf_free(&text);
    return false;
}

static bool same_columns(const struct index *a, const struct index *b)
{
    for (size_t i = 0; i < a->part_count; i++) {
        if (i == b->part_count || a->parts[i].column != b->parts[i].column)
            return false;
    }
    return a->part_count == b->part_count;
}

/* Where there is no primary key, the log names the unique key that the server uses as one. */
static bool keys_agree(const struct table_map *map, const struct table *table)
{
    const struct index *logged = map->table->identity, *known = table->identity;
    if (!map->has_names || table->versioned)
        return true;
    if (known && known->kind == INDEX_PRIMARY)
        return logged && same_columns(known, logged);
    for (size_t i = 0; logged && i < table->index_count; i++) {
        if (table->indexes[i].kind == INDEX_UNIQUE && same_columns(&table->indexes[i], logged))
            return true;
    }
    return !logged;
}

static int find_row_end(const struct table *table)
{
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].generated == GENERATED_ROW_END)
            return (int)i;
    }
    return table->versioned ? (int)table->column_count + 1 : -1;
}

/* MariaDB logs an implicit row_start and row_end, then a hash for each long unique key. */
static size_t count_hidden(const struct table *table)
{
    size_t count = find_row_end(table) >= (int)table->column_count ? 2 : 0;
    for (size_t i = 0; i < table->index_count; i++)
        count += table->indexes[i].hashed;
    return count;
}

static bool check_table(const struct table_map *map, const struct table *table, struct error *err)
{
    size_t expected = table->column_count + count_hidden(table);
    if (map->table->column_count != expected)
        return error_set(err, ERROR_DRIFT, "the log has %zu columns, but its definition %zu",
                         map->table->column_count, expected);
    for (size_t at = 0; at < table->column_count; at++) {
        if (!check_column(map, table, at, err))
            return false;
    }
    return keys_agree(map, table) ||
           error_set(err, ERROR_DRIFT, "the log gives it another primary key than its definition");
}

static bool log_knows_more(const struct type *known, const struct type *logged)
{
    if (!known->charset && logged->charset && !type_is_binary(known) && known->kind < TYPE_JSON)
        return true;
    for (size_t i = 0; i < logged->label_count; i++) {
        if (known->labels[i].len != logged->labels[i].len)
            return true;
    }
    return false;
}

/* Gives a reference to `table`, or to a copy with what only the map knows. */
static const struct table *complete(const struct table_map *map, const struct table *table)
{
    struct table *copy = NULL;
    for (size_t at = 0; at < table->column_count; at++) {
        const struct type *logged = &map->table->columns[at].type;
        if (!log_knows_more(&table->columns[at].type, logged))
            continue;
        copy = copy ? copy : table_clone(table);
        struct type *type = &copy->columns[at].type;
        if (logged->charset) {
            type->charset = logged->charset;
            type->collation = logged->collation;
        }
        for (size_t i = 0; i < logged->label_count; i++) {
            const struct label *label = &logged->labels[i];
            type->labels[i] =
                (struct label){arena_copy(&copy->arena, label->text, label->len), label->len};
        }
    }
    return copy ? table_seal(copy) : table_ref(table);
}

static enum field_op choose_op(const struct type *type, const struct mapped_column *mapped)
{
    static const uint8_t by_kind[] = {
        [TYPE_INT] = OP_SIGNED,
        [TYPE_UINT] = OP_UNSIGNED,
        [TYPE_FLOAT] = OP_FLOAT,
        [TYPE_DOUBLE] = OP_DOUBLE,
        [TYPE_BIT] = OP_BIT,
        [TYPE_YEAR] = OP_YEAR,
        [TYPE_DATE] = OP_DATE,
        [TYPE_DATETIME] = OP_DATETIME,
        [TYPE_TIMESTAMP] = OP_TIMESTAMP,
        [TYPE_TIME] = OP_TIME,
        [TYPE_TEXT] = OP_BYTES,
        [TYPE_BINARY] = OP_BYTES,
        [TYPE_ENUM] = OP_LABEL,
        [TYPE_SET] = OP_LABEL,
        [TYPE_JSON] = OP_JSON,
        [TYPE_GEOMETRY] = OP_GEOMETRY,
        [TYPE_VECTOR] = OP_BYTES,
        [TYPE_UUID] = OP_ADDRESS,
        [TYPE_INET4] = OP_ADDRESS,
        [TYPE_INET6] = OP_ADDRESS,
    };
    if (type->kind == TYPE_DECIMAL)
        return type_holds_bytes(type) ? OP_WIDE_DECIMAL : OP_NARROW_DECIMAL;
    if (mapped->wire_type == WIRE_PACKED_BLOB || mapped->wire_type == WIRE_PACKED_VARCHAR)
        return OP_PACKED_BYTES;
    if (type->kind == TYPE_BINARY && type->form == FORM_FIXED)
        return OP_PADDED_BYTES;
    return by_kind[type->kind] + (is_old_time(mapped) ? OP_OLD_DATETIME - OP_DATETIME : 0);
}

static uint64_t largest_label(const struct type *type)
{
    if (!type->label_count || (type->kind == TYPE_SET && type->label_count >= 64))
        return UINT64_MAX;
    return type->kind == TYPE_SET ? (1ULL << type->label_count) - 1 : type->label_count;
}

static struct row_plan *make_plan(const struct table_map *map, const struct table *table,
                                  struct error *err)
{
    if (table != map->table && !check_table(map, table, err))
        return NULL;
    size_t count = map->table->column_count;
    struct row_plan *plan = mem_alloc(1, sizeof *plan + count * sizeof *plan->fields);
    plan->table = complete(map, table);
    plan->row_end = find_row_end(table);
    plan->field_count = count;
    for (size_t at = 0; at < count; at++) {
        const struct type *type =
            &(at < table->column_count ? table : map->table)->columns[at].type;
        const struct mapped_column *mapped = &map->columns[at];
        plan->fields[at] = (struct field_plan){
            choose_op(type, mapped), mapped->size, type->scale, type->kind, type->length,
            largest_label(type)};
        plan->json_count += type->kind == TYPE_JSON;
    }
    return plan;
}

struct row_plan *plan_new(const struct table_map *map, const struct table *table, struct error *err)
{
    bool lacks_some = map->may_lack_virtual && map->table->column_count < table->column_count;
    table = lacks_some ? stored_columns_of(table) : table_ref(table);
    struct row_plan *plan = make_plan(map, table, err);
    table_unref(table);
    return plan;
}

void plan_free(struct row_plan *plan)
{
    if (plan)
        table_unref(plan->table);
    free(plan);
}
