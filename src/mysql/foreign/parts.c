#include "mysql/foreign/parts.h"

#include "mysql/dialect/quote.h"

enum {
    MOST_DIGITS = 65,
    MOST_SCALE = 30,
    MOST_FRACTION_DIGITS = 6,
    MOST_KEY_BYTES = 3072,
    MOST_ROW_BYTES = 65535,
    SCALAR_BYTES = 32, /* No other column takes more of a row or of a key. */
    CHARACTER_BYTES = 4,
    MOST_COLUMN_COMMENT = 1024,
};

struct maker {
    struct adaptation *adaptation;
    struct arena *arena;
    const struct table *table;
    bool notes;
    bool *is_large; /* For each column: it becomes a TEXT or a BLOB. */
    struct table_parts parts;
};

static const char *take(struct buf *text, struct arena *arena)
{
    const char *kept = arena_strdup(arena, buf_text(text));
    buf_free(text);
    return kept;
}

const char *parts_quote(struct name name, struct arena *arena)
{
    struct buf text = {0};
    quote_name(&text, name);
    return take(&text, arena);
}

const char *parts_string(const char *text, struct arena *arena)
{
    struct buf quoted = {0};
    quote_bytes(&quoted, text, strlen(text));
    return take(&quoted, arena);
}

static const char *quote(const struct maker *maker, const char *name)
{
    return parts_quote((struct name){.name = name}, maker->arena);
}

static void note(struct maker *maker, const char *kind, const char *member, const char *text)
{
    struct adaptation *adaptation = maker->adaptation;
    if (maker->notes && text)
        *ARENA_PUSH(maker->arena, adaptation->notes, adaptation->note_count) =
            (struct adapt_note){kind, member, FIDELITY_CHANGED, text};
}

static bool is_string(const struct type *type)
{
    return (type->kind == TYPE_TEXT || type->kind == TYPE_BINARY) &&
           type->form != FORM_LOCAL_TIME && type->form != FORM_ZONED_TIME;
}

static size_t width_of(const struct type *type)
{
    return !is_string(type) ? SCALAR_BYTES
                            : (size_t)type->length * (type->charset ? CHARACTER_BYTES : 1);
}

static bool is_in_key(const struct table *table, size_t column)
{
    bool found = false;
    for (size_t i = 0; i < table->index_count; i++)
        found |= index_has_column(&table->indexes[i], column);
    for (size_t i = 0; i < table->foreign_key_count; i++) {
        for (size_t k = 0; k < table->foreign_keys[i].column_count; k++)
            found |= table->foreign_keys[i].columns[k] == (int)column;
    }
    return found;
}

/* The widest strings leave the row until the rest fits. */
static void choose_large(struct maker *maker)
{
    const struct table *table = maker->table;
    size_t bytes = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct type *type = &table->columns[i].type;
        maker->is_large[i] = type->form == FORM_LARGE || type->form == FORM_OPAQUE;
        bytes += SCALAR_BYTES + (maker->is_large[i] ? 0 : width_of(type));
    }
    while (bytes > MOST_ROW_BYTES) {
        size_t widest = 0, width = SCALAR_BYTES;
        for (size_t i = 0; i < table->column_count; i++) {
            size_t own = maker->is_large[i] ? 0 : width_of(&table->columns[i].type);
            if (own > width && (own > MOST_KEY_BYTES || !is_in_key(table, i))) {
                widest = i;
                width = own;
            }
        }
        if (width == SCALAR_BYTES)
            return;
        maker->is_large[widest] = true;
        bytes -= width;
        note(maker, "column", table->columns[widest].name,
             "it has no declared length, since a row holds 65,535 bytes");
    }
}

static const char *decimal_type(struct maker *maker, const struct column *column)
{
    const struct type *type = &column->type;
    if (!type->scale && !type_holds_bytes(type))
        return type->length <= 2   ? "tinyint"
               : type->length <= 4 ? "smallint"
               : type->length <= 9 ? "int"
                                   : "bigint";
    bool is_any = type->scale == DECIMAL_ANY_SCALE;
    size_t scale = size_min(type->scale, MOST_SCALE);
    size_t length =
        is_any ? MOST_DIGITS : size_min(type->length - type->scale + scale, MOST_DIGITS);
    if (length < type->length)
        note(maker, "column", column->name,
             arena_printf(maker->arena, "it holds only %zu digits before the point and %zu after",
                          length - scale, scale));
    return arena_printf(maker->arena, "decimal(%zu,%zu)", length, scale);
}

static const char *usual_type(struct maker *maker, size_t at)
{
    const struct column *column = &maker->table->columns[at];
    const struct type *type = &column->type;
    if (type->kind == TYPE_DECIMAL)
        return decimal_type(maker, column);
    if (type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE) {
        note(maker, "column", column->name, "it holds neither infinity nor NaN");
        return type->kind == TYPE_FLOAT ? "float" : "double";
    }
    if (!is_string(type)) {
        note(maker, "column", column->name, convert_time_difference(type));
        return arena_printf(maker->arena, "datetime(%zu)",
                            size_min(type->scale, MOST_FRACTION_DIGITS));
    }
    if (type_spells_time(type))
        note(maker, "column", column->name, "an interval becomes its ISO 8601 text");
    if (maker->is_large[at])
        return type->charset ? "longtext" : "longblob";
    return arena_printf(maker->arena, "%s(%u)", type->charset ? "varchar" : "varbinary",
                        type->length);
}

static void add(struct maker *maker, struct table_part part)
{
    *ARENA_PUSH(maker->arena, maker->parts.items, maker->parts.count) = part;
}

static void add_column(struct maker *maker, size_t at)
{
    const struct column *column = &maker->table->columns[at];
    const char *type = adapt_chosen_type(maker->adaptation, maker->table, column),
               *value = column->default_value;
    if (type)
        note(maker, "column", column->name, arena_printf(maker->arena, "it is %s by --type", type));
    struct buf text = {0};
    buf_printf(&text, "%s%s", type ? type : usual_type(maker, at),
               column->nullable ? " NULL" : " NOT NULL");
    if (value)
        buf_printf(&text, maker->is_large[at] ? " DEFAULT (%s)" : " DEFAULT %s", value);
    if (column->comment && strlen(column->comment) <= MOST_COLUMN_COMMENT)
        buf_printf(&text, " COMMENT %s", parts_string(column->comment, maker->arena));
    else if (column->comment)
        note(maker, "column", column->name, "its comment is too long, and is left out");
    if (column->auto_increment)
        note(maker, "column", column->name, "it does not number new rows");
    const char *quoted = quote(maker, column->name), *definition = take(&text, maker->arena);
    const char *whole = arena_printf(maker->arena, "%s %s", quoted, definition);
    add(maker, (struct table_part){PART_COLUMN, table_column_id(maker->table, at), quoted, whole,
                                   arena_printf(maker->arena, "COLUMN %s", quoted), whole});
}

/* The bytes that each long part may have. */
static size_t share_of_key(const struct maker *maker, const struct index *index)
{
    size_t total = 0, fixed = 0, long_count = 0, even = MOST_KEY_BYTES / index->part_count;
    for (size_t i = 0; i < index->part_count; i++) {
        int at = index->parts[i].column;
        size_t width = at < 0                ? SCALAR_BYTES
                       : maker->is_large[at] ? MOST_KEY_BYTES + 1
                                             : width_of(&maker->table->columns[at].type);
        total += width;
        fixed += width <= even ? width : 0;
        long_count += width > even;
    }
    return total <= MOST_KEY_BYTES || !long_count ? MOST_KEY_BYTES
                                                  : (MOST_KEY_BYTES - fixed) / long_count;
}

static void add_index(struct maker *maker, const struct index *index)
{
    const struct table *table = maker->table;
    bool is_primary = index->kind == INDEX_PRIMARY;
    const char *quoted = quote(maker, index->name);
    const char *head = is_primary
                           ? "PRIMARY KEY"
                           : arena_printf(maker->arena, "%sKEY %s",
                                          index->kind == INDEX_UNIQUE ? "UNIQUE " : "", quoted);
    size_t share = share_of_key(maker, index);
    struct buf text = {0}, gist = {0};
    buf_str(&text, head);
    buf_str(&gist, head);
    for (const struct index_part *part = index->parts; part < index->parts + index->part_count;
         part++) {
        buf_str(&text, part == index->parts ? " (" : ", ");
        const struct column *column = part->column < 0 ? NULL : &table->columns[part->column];
        if (column) {
            buf_str(&text, quote(maker, column->name));
            buf_printf(&gist, " %u", table_column_id(table, (size_t)part->column));
        }
        size_t start = text.len;
        if (!column) {
            buf_printf(&text, "(%s)", part->expression);
        } else if (maker->is_large[part->column] || width_of(&column->type) > share) {
            buf_printf(&text, "(%zu)", share / (column->type.charset ? CHARACTER_BYTES : 1));
            note(maker, is_primary ? "primary key" : "index", index->name,
                 "only the start of a long value counts");
        }
        buf_str(&text, part->descending ? " DESC" : "");
        buf_str(&gist, buf_text(&text) + start);
    }
    buf_char(&text, ')');
    add(maker, (struct table_part){PART_INDEX, 0, quoted, take(&text, maker->arena),
                                   is_primary ? head : arena_printf(maker->arena, "KEY %s", quoted),
                                   take(&gist, maker->arena)});
}

static void add_check(struct maker *maker, const struct check_constraint *check)
{
    const char *quoted = quote(maker, check->name);
    const char *text =
        arena_printf(maker->arena, "CONSTRAINT %s CHECK (%s)", quoted, check->expression);
    add(maker, (struct table_part){PART_CHECK, 0, quoted, text,
                                   arena_printf(maker->arena, "CHECK %s", quoted), text});
}

static void add_foreign_key(struct maker *maker, const struct foreign_key *key)
{
    static const char *const actions[] = {[FK_RESTRICT] = "",
                                          [FK_CASCADE] = " ON DELETE CASCADE",
                                          [FK_SET_NULL] = " ON DELETE SET NULL",
                                          [FK_SET_DEFAULT] = ""};
    const char *quoted = quote(maker, key->name);
    struct buf text = {0};
    buf_printf(&text, "CONSTRAINT %s FOREIGN KEY", quoted);
    for (size_t i = 0; i < key->column_count; i++)
        buf_printf(&text, "%s%s", i ? ", " : " (",
                   quote(maker, maker->table->columns[key->columns[i]].name));
    buf_printf(&text, ") REFERENCES %s",
               parts_quote((struct name){key->parent_db, key->parent_table}, maker->arena));
    for (size_t i = 0; i < key->column_count; i++)
        buf_printf(&text, "%s%s", i ? ", " : " (", quote(maker, key->parent_columns[i]));
    buf_printf(&text, ")%s", actions[key->on_delete]);
    /* No statement changes a foreign key in place, and the target follows renames by itself. */
    add(maker, (struct table_part){PART_FOREIGN_KEY, 0, quoted, take(&text, maker->arena),
                                   arena_printf(maker->arena, "FOREIGN KEY %s", quoted), quoted});
}

struct table_parts parts_of_table(struct adaptation *adaptation, const struct table *table,
                                  bool notes)
{
    struct maker maker = {adaptation, &adaptation->arena, table, notes,
                          arena_zalloc(&adaptation->arena, table->column_count)};
    choose_large(&maker);
    for (size_t i = 0; i < table->column_count; i++)
        add_column(&maker, i);
    for (size_t i = 0; i < table->index_count; i++)
        add_index(&maker, &table->indexes[i]);
    for (size_t i = 0; i < table->check_count; i++)
        add_check(&maker, &table->checks[i]);
    for (size_t i = 0; i < table->foreign_key_count; i++)
        add_foreign_key(&maker, &table->foreign_keys[i]);
    return maker.parts;
}
