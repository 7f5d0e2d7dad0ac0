/*
 * The indexes of the new table. A definition does not say which indexes the server made for
 * foreign keys and may drop unasked, so a missing or repeated index name is not taken for drift.
 */
#include "mysql/ddl/draft/draft.h"

#include "model/name.h"

static bool is_string(const struct type *type)
{
    return type->kind == TYPE_TEXT || type->kind == TYPE_BINARY;
}

static struct index *add_index(struct draft *draft, struct index index)
{
    struct index *added = ARENA_PUSH(draft->arena, draft->table.indexes, draft->table.index_count);
    *added = index;
    return added;
}

static void remove_index(struct table *table, size_t at)
{
    size_t later = --table->index_count - at;
    memmove(&table->indexes[at], &table->indexes[at + 1], later * sizeof *table->indexes);
}

/* The indexes of the old table */

/* When an ENUM or SET becomes a string, the size of its number may be taken for a prefix. */
static uint32_t label_prefix(const struct type *type)
{
    uint32_t bytes = (uint32_t)draft_part_bytes(type, 0);
    return bytes / (type->charset ? type->charset->max_bytes : 1);
}

/* MySQL takes a part for the whole column if its size happens to be that of the longest value. */
static bool is_as_long_as_its_labels(const struct type *type)
{
    uint64_t longest = 0, joined = type->label_count - 1;
    for (const struct label *label = type->labels; label < type->labels + type->label_count;
         label++) {
        size_t count = 0;
        for (size_t i = 0; i < label->len; i++)
            count += !type->charset || (label->text[i] & 0xc0) != 0x80;
        longest = size_max(longest, count);
        joined += count;
    }
    return (type->kind == TYPE_SET ? joined : longest) *
               (type->charset ? type->charset->max_bytes : 1) ==
           draft_part_bytes(type, 0);
}

static uint32_t carry_prefix(const struct draft *draft, const struct index_part *part, int column)
{
    const struct type *before = &draft->old->columns[part->column].type;
    const struct type *type = &draft->table.columns[column].type;
    uint32_t prefix = part->prefix;
    /* A column that was dropped and added again is indexed to its old length. */
    bool is_replaced = draft->origins[column].old < 0;
    if (before->label_count && (is_replaced || !draft->context->mariadb))
        prefix = !is_replaced && is_as_long_as_its_labels(before) ? 0 : label_prefix(before);
    else if (is_replaced && !prefix)
        prefix = is_string(before) ? before->length : (uint32_t)draft_part_bytes(before, 0);
    if (!is_string(type))
        return type->kind == TYPE_GEOMETRY ? prefix : 0;
    return type->form == FORM_LARGE || prefix < type->length ? prefix : 0;
}

static void carry_part(struct draft *draft, struct index_part part, struct index *index)
{
    if (part.column >= 0) {
        int column = draft_successor(draft, part.column);
        if (column < 0) {
            column = table_find_column(&draft->table, draft->old->columns[part.column].name);
            if (column < 0 || draft->origins[column].old >= 0)
                return;
        }
        part.prefix = index->kind <= INDEX_PLAIN ? carry_prefix(draft, &part, column) : 0;
        part.column = column;
    }
    part.expression = draft_carry_expression(draft, part.expression);
    *ARENA_PUSH(draft->arena, index->parts, index->part_count) = part;
}

/* A part other than those that MariaDB adds to a unique key for a period. */
static bool has_own_part(const struct draft *draft, const struct index *index)
{
    const struct period *period = &draft->table.period;
    for (size_t i = 0; i < index->part_count; i++) {
        if (index->kind > INDEX_UNIQUE || index->parts[i].column < 0)
            return true;
        const struct column *column = &draft->table.columns[index->parts[i].column];
        bool in_period = period->name && (name_equal(column->name, period->start_column) ||
                                          name_equal(column->name, period->end_column));
        if (!in_period && column->generated != GENERATED_ROW_END)
            return true;
    }
    return false;
}

static void carry_indexes(struct draft *draft)
{
    for (size_t i = 0; i < draft->old->index_count; i++) {
        const struct index *old = &draft->old->indexes[i];
        if (draft_find_action(draft, ACTION_DROP_INDEX, old->name) ||
            (old->kind <= INDEX_UNIQUE && draft_drops_index_as_constraint(draft, old->name)))
            continue;
        const struct action *rename = draft_find_action(draft, ACTION_RENAME_INDEX, old->name);
        struct index index = {.name = rename ? rename->new_name : old->name,
                              .kind = old->kind,
                              .implicit = old->implicit && !rename,
                              .says_hash = old->says_hash && !old->hashed};
        for (size_t k = 0; k < old->part_count; k++)
            carry_part(draft, old->parts[k], &index);
        if (index.part_count == old->part_count || has_own_part(draft, &index))
            add_index(draft, index);
    }
}

/* The indexes that the statement adds */

static bool add_part(struct draft *draft, struct index *index, const struct part_def *def)
{
    struct index_part part = {-1, 0, def->descending, def->expression};
    if (def->column) {
        part.column = table_find_column(&draft->table, def->column);
        if (part.column < 0)
            return draft_lacks_column(draft, def->column);
        const struct type *type = &draft->table.columns[part.column].type;
        bool is_whole = is_string(type) && type->form != FORM_LARGE && def->prefix >= type->length;
        part.prefix = is_whole || index->kind > INDEX_PLAIN ? 0 : def->prefix;
    }
    /* Earlier servers read DESC and ignore it, as MariaDB still does after USING HASH. */
    const struct statement_context *context = draft->context;
    part.descending &= context->mariadb ? context->version >= 100801 && !index->says_hash
                                        : context->version >= 80000;
    *ARENA_PUSH(draft->arena, index->parts, index->part_count) = part;
    return true;
}

static bool add_period_parts(struct draft *draft, struct index *index, const char *name)
{
    const struct period *period = &draft->table.period;
    if (!period->name)
        return error_set(draft->err, ERROR_DRIFT, "there is no period %s", name);
    return add_part(draft, index, &(struct part_def){period->end_column}) &&
           add_part(draft, index, &(struct part_def){period->start_column});
}

static bool define_index(struct draft *draft, const struct index_def *def)
{
    struct index *index =
        add_index(draft, (struct index){.name = def->kind == INDEX_PRIMARY ? "PRIMARY" : def->name,
                                        .kind = def->kind,
                                        .says_hash = def->using_hash});
    for (size_t i = 0; i < def->part_count; i++) {
        const struct part_def *part = &def->parts[i];
        if (!(part->is_period ? add_period_parts(draft, index, part->column)
                              : add_part(draft, index, part)))
            return false;
    }
    return true;
}

static bool define_index_for(struct draft *draft, const struct foreign_key_def *key)
{
    struct index *index = add_index(draft, (struct index){key->name ? key->name : key->index_name,
                                                          INDEX_PLAIN, .implicit = true});
    for (size_t i = 0; i < key->column_count; i++) {
        if (!add_part(draft, index, &(struct part_def){key->columns[i]}))
            return false;
    }
    return true;
}

/* What the server does to the whole list */

static bool serves_for(const struct draft *draft, const struct index *index,
                       const struct index *implicit)
{
    bool mariadb = draft->context->mariadb;
    if (!implicit->implicit || index->kind > INDEX_PLAIN ||
        (mariadb && (index->says_hash || index->hashed)) ||
        index->part_count < implicit->part_count)
        return false;
    for (size_t i = 0; i < implicit->part_count; i++) {
        const struct index_part *part = &index->parts[i];
        if (part->column != implicit->parts[i].column ||
            part->prefix != implicit->parts[i].prefix || (!mariadb && part->descending))
            return false;
    }
    return true;
}

/* An old index keeps a length for a column that was dropped and added again; a new one has none. */
static bool shares_replaced_column(const struct draft *draft, const struct index *old,
                                   const struct index *added)
{
    for (size_t i = 0; i < size_min(old->part_count, added->part_count); i++) {
        const struct index_part *part = &added->parts[i];
        if (part->column >= 0 && draft->origins[part->column].old < 0 && !part->prefix)
            return true;
    }
    return false;
}

/*
 * Each index is compared with those before it, up to the first that makes one of them needless.
 * The first `carried` are the old table's.
 */
static void drop_needless_indexes(struct draft *draft, size_t carried)
{
    struct table *table = &draft->table;
    for (size_t i = 0; i < table->index_count; i++) {
        for (size_t k = 0; k < i; k++) {
            if (k < carried && i >= carried &&
                shares_replaced_column(draft, &table->indexes[k], &table->indexes[i]))
                continue;
            bool replaces = serves_for(draft, &table->indexes[i], &table->indexes[k]);
            if (replaces || serves_for(draft, &table->indexes[k], &table->indexes[i])) {
                size_t needless = replaces ? k : i;
                remove_index(table, needless);
                carried -= needless < carried;
                i--;
                break;
            }
        }
    }
}

static int find_index(const struct table *table, const char *name, size_t end)
{
    for (size_t i = 0; i < end; i++) {
        if (name_equal(table->indexes[i].name, name))
            return (int)i;
    }
    return -1;
}

static const char *make_up_name(struct draft *draft, size_t at)
{
    enum {
        LAST_SUFFIX = 99
    };
    const struct table *table = &draft->table;
    const struct index *index = &table->indexes[at];
    bool is_functional = false;
    for (size_t i = 0; i < index->part_count; i++)
        is_functional |= index->parts[i].column < 0;
    const char *name =
        is_functional ? "functional_index" : table->columns[index->parts[0].column].name;
    const char *stem = name_join(name, "_", draft->arena);
    for (unsigned suffix = 2; suffix <= LAST_SUFFIX; suffix++) {
        if (!name_equal(name, "PRIMARY") && find_index(table, name, at) < 0)
            break;
        name = name_numbered(stem, suffix, draft->arena);
    }
    return name;
}

static void name_indexes(struct draft *draft)
{
    struct table *table = &draft->table;
    for (size_t i = 0; i < table->index_count; i++) {
        if (!table->indexes[i].name)
            table->indexes[i].name = make_up_name(draft, i);
        int stale = find_index(table, table->indexes[i].name, i);
        if (stale >= 0) {
            remove_index(table, (size_t)stale);
            i--;
        }
    }
}

/* In a system-versioned table, a key is unique only among the rows of one time. */
static void add_row_end(struct draft *draft, struct index *index)
{
    int row_end = -1;
    for (size_t i = 0; i < draft->table.column_count; i++) {
        if (draft->table.columns[i].generated == GENERATED_ROW_END)
            row_end = (int)i;
    }
    for (size_t i = 0; i < index->part_count; i++) {
        int column = index->parts[i].column;
        if (column >= 0 && draft->table.columns[column].generated >= GENERATED_ROW_START)
            return;
    }
    if (row_end >= 0)
        ARENA_PUSH(draft->arena, index->parts, index->part_count)->column = row_end;
}

static bool is_spatial_unasked(const struct draft *draft, const struct index *index)
{
    int column = index->parts[0].column;
    return !draft->context->mariadb && draft->context->version >= 80000 &&
           index->kind == INDEX_PLAIN && index->part_count == 1 && column >= 0 &&
           draft->table.columns[column].type.kind == TYPE_GEOMETRY;
}

static void complete_index(struct draft *draft, struct index *index)
{
    if (index->kind <= INDEX_UNIQUE)
        add_row_end(draft, index);
    if (is_spatial_unasked(draft, index))
        index->kind = INDEX_SPATIAL;
    if (draft->context->mariadb) /* MySQL compares the indexes before it shortens them. */
        draft_fit_key(&draft->table, draft->context, index);
    for (size_t i = 0; index->kind == INDEX_PRIMARY && i < index->part_count; i++) {
        if (index->parts[i].column >= 0)
            draft->table.columns[index->parts[i].column].nullable = false;
    }
}

/* The server's order, which decides the unique key that stands in for a primary one. */
static unsigned rank(const struct table *table, const struct index *index)
{
    if (index->kind != INDEX_UNIQUE)
        return index->kind == INDEX_PRIMARY ? 0 : index->kind == INDEX_FULLTEXT ? 10 : 9;
    bool nullable = false, partial = false;
    for (size_t i = 0; i < index->part_count; i++) {
        const struct index_part *part = &index->parts[i];
        nullable |= part->column < 0 || table->columns[part->column].nullable;
        partial |= part->prefix > 0;
    }
    return 1 + 4U * index->hashed + 2U * nullable + partial;
}

static void sort_indexes(struct table *table)
{
    for (size_t i = 1; i < table->index_count; i++) {
        struct index index = table->indexes[i];
        unsigned own = rank(table, &index);
        size_t at = i;
        for (; at > 0 && rank(table, &table->indexes[at - 1]) > own; at--)
            table->indexes[at] = table->indexes[at - 1];
        table->indexes[at] = index;
    }
}

bool draft_indexes(struct draft *draft)
{
    carry_indexes(draft);
    size_t carried = draft->table.index_count;
    for (size_t i = 0; i < draft->action_count; i++) {
        const struct action *action = &draft->actions[i];
        /* What the server writes lists every index that there is. */
        bool needs_index = action->kind == ACTION_ADD_FOREIGN_KEY && !draft->context->generated;
        if ((action->kind == ACTION_ADD_INDEX && !define_index(draft, action->index)) ||
            (needs_index && !define_index_for(draft, action->foreign_key)))
            return false;
    }
    for (size_t i = 0; i < draft->table.index_count; i++)
        complete_index(draft, &draft->table.indexes[i]);
    drop_needless_indexes(draft, carried);
    for (size_t i = 0; !draft->context->mariadb && i < draft->table.index_count; i++)
        draft_fit_key(&draft->table, draft->context, &draft->table.indexes[i]);
    name_indexes(draft);
    sort_indexes(&draft->table);
    return true;
}
