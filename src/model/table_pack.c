/*
 * A table's stored form: a version, then its members in the order of `walk_table`. A number is a
 * varint; a string is its length plus one, or 0 for NULL, then its bytes; an array is its count,
 * then its items. One walk serves both directions, so that they cannot disagree.
 */
#include "base/walk.h"
#include "model/sound.h"

#include <assert.h>

enum {
    PACK_VERSION = 2 /* A table with no `storage` is written as version 1. */
};

/* Every walk in this file is the first member of one of these. */
struct table_walk {
    struct walk walk;
    struct table *table;
};

#define FLAG(member) NUMBER(member, 1)

/* Every item takes at least a byte, which bounds what damaged input can allocate. */
#define ARRAY(items, count, walk_item)                                                             \
    do {                                                                                           \
        size_t total = walk_number(walk, (count), walk->in ? cursor_left(walk->in) : 0);           \
        for (size_t i = 0; i < total && !(walk->in && walk->in->failed); i++)                      \
            walk_item(walk, walk->in ? ARENA_PUSH(walk->arena, items, count) : &(items)[i]);       \
    } while (0)

static size_t walk_bytes(struct walk *walk, const char **bytes, size_t len)
{
    size_t stored = walk_number(walk, *bytes ? len + 1 : 0, SIZE_MAX);
    if (!stored)
        return 0;
    if (!walk->in) {
        buf_add(walk->out, *bytes, len);
        return len;
    }
    const uint8_t *found = cursor_take(walk->in, stored - 1);
    *bytes = found ? arena_copy(walk->arena, found, stored - 1) : NULL;
    return stored - 1;
}

static void walk_string(struct walk *walk, const char **text)
{
    walk_bytes(walk, text, *text ? strlen(*text) : 0);
}

static void walk_name(struct walk *walk, const char **name)
{
    walk_string(walk, name);
    if (walk->in && !*name)
        cursor_fail(walk->in);
}

static void walk_column_number(struct walk *walk, int *column, int lowest)
{
    size_t count = ((struct table_walk *)walk)->table->column_count;
    uint64_t stored = walk_number(walk, (uint64_t)*column + 1, count);
    if (!walk->in)
        return;
    *column = (int)stored - 1;
    if (*column < lowest)
        cursor_fail(walk->in);
}

static void walk_label(struct walk *walk, struct label *label)
{
    size_t len = walk_bytes(walk, &label->text, label->len);
    if (!walk->in)
        return;
    label->len = len;
    if (!label->text)
        cursor_fail(walk->in);
}

static void walk_type(struct walk *walk, struct type *type)
{
    NUMBER(type->kind, TYPE_INET6);
    NUMBER(type->form, FORM_NONFINITE);
    NUMBER(type->size, 8);
    NUMBER(type->scale, UINT8_MAX);
    NUMBER(type->length, UINT32_MAX);
    FLAG(type->nonnegative);
    FLAG(type->zerofill);
    NUMBER(type->says_boolean, BOOLEAN_BY_NAME);
    FLAG(type->compressed);
    FLAG(type->legacy_format);
    const char *charset = type->charset ? type->charset->name : NULL;
    walk_string(walk, &charset);
    if (walk->in && charset) {
        type->charset = charset_find(charset);
        if (!type->charset)
            cursor_fail(walk->in);
    }
    walk_string(walk, &type->collation);
    walk_string(walk, &type->shape);
    ARRAY(type->labels, type->label_count, walk_label);
}

static void walk_column(struct walk *walk, struct column *column)
{
    walk_name(walk, &column->name);
    NUMBER(column->id, UINT32_MAX);
    walk_type(walk, &column->type);
    FLAG(column->nullable);
    FLAG(column->auto_increment);
    FLAG(column->invisible);
    NUMBER(column->generated, GENERATED_ROW_END);
    walk_string(walk, &column->generation);
    walk_string(walk, &column->default_value);
    walk_string(walk, &column->on_update);
    walk_string(walk, &column->comment);
}

static void walk_part(struct walk *walk, struct index_part *part)
{
    walk_column_number(walk, &part->column, -1);
    NUMBER(part->prefix, UINT32_MAX);
    FLAG(part->descending);
    walk_string(walk, &part->expression);
}

static void walk_index(struct walk *walk, struct index *index)
{
    walk_string(walk, &index->name);
    NUMBER(index->kind, INDEX_SPATIAL);
    FLAG(index->hashed);
    FLAG(index->implicit);
    FLAG(index->says_hash);
    ARRAY(index->parts, index->part_count, walk_part);
}

static void walk_foreign_key(struct walk *walk, struct foreign_key *key)
{
    walk_string(walk, &key->name);
    walk_name(walk, &key->parent_db);
    walk_name(walk, &key->parent_table);
    NUMBER(key->column_count, TABLE_MAX_COLUMNS);
    if (walk->in) {
        struct arena *arena = walk->arena;
        key->columns = arena_zalloc(arena, key->column_count * sizeof(int));
        key->parent_columns = arena_zalloc(arena, key->column_count * sizeof(char *));
    }
    for (size_t i = 0; i < key->column_count; i++) {
        walk_column_number(walk, &key->columns[i], 0);
        walk_name(walk, &key->parent_columns[i]);
    }
    NUMBER(key->on_delete, FK_SET_DEFAULT);
    NUMBER(key->on_update, FK_SET_DEFAULT);
}

static void walk_check(struct walk *walk, struct check_constraint *check)
{
    walk_string(walk, &check->name);
    walk_string(walk, &check->expression);
    FLAG(check->of_column);
    FLAG(check->not_enforced);
}

static void walk_table(struct walk *walk, struct table *table)
{
    if (walk_number(walk, table->storage ? PACK_VERSION : 1, PACK_VERSION) == PACK_VERSION)
        walk_string(walk, &table->storage);
    NUMBER(table->id, UINT64_MAX);
    walk_name(walk, &table->db);
    walk_name(walk, &table->name);
    ARRAY(table->columns, table->column_count, walk_column);
    ARRAY(table->indexes, table->index_count, walk_index);
    ARRAY(table->foreign_keys, table->foreign_key_count, walk_foreign_key);
    ARRAY(table->checks, table->check_count, walk_check);
    walk_string(walk, &table->engine);
    walk_string(walk, &table->collation);
    walk_string(walk, &table->comment);
    walk_string(walk, &table->partitioning);
    walk_string(walk, &table->period.name);
    if (table->period.name) {
        walk_name(walk, &table->period.start_column);
        walk_name(walk, &table->period.end_column);
    }
    FLAG(table->versioned);
    FLAG(table->sequence);
    FLAG(table->guessed);
}

void table_pack(const struct table *table, struct buf *out)
{
    struct table_walk walk = {{.out = out}, (struct table *)table};
    walk_table(&walk.walk, walk.table);
}

static struct table *unpack(struct cursor *cur)
{
    struct table *table = table_new(NULL, NULL);
    assert(cur);
    struct table_walk walk = {{.in = cur, .arena = &table->arena}, table};
    walk_table(&walk.walk, table);
    return table;
}

struct table *table_unpack(struct cursor *cur)
{
    struct table *table = unpack(cur);
    struct error unsound;
    if (!cur->failed && sound_table(table, &unsound))
        return table;
    cursor_fail(cur);
    table_unref(table);
    return NULL;
}

struct table *table_clone(const struct table *table)
{
    struct buf packed = {0};
    table_pack(table, &packed);
    struct cursor cur = cursor_over(packed.data, packed.len);
    struct table *copy = unpack(&cur);
    assert(!cur.failed);
    for (size_t i = 0; i < table->column_count; i++)
        copy->columns[i].type.native = arena_strdup(&copy->arena, table->columns[i].type.native);
    buf_free(&packed);
    return copy;
}
