#include "engine/parallel/claims.h"

#include "model/name.h"
#include "model/value.h"

#include <xxhash.h>

struct key_part {
    size_t column;
    uint32_t prefix;
    uint64_t
        seed; /* Of the table and the column whose value it is: for a foreign key, the parent's. */
};

struct key {
    struct key_part *parts;
    size_t part_count;
    bool is_foreign, is_identity;
    uint64_t parent; /* The table that a foreign key refers to. */
};

struct claims {
    struct arena arena, scratch;
    const struct binding *binding;
    const struct dialect_ops *dialect;
    uint64_t table;
    struct key *keys;
    size_t key_count;
    uint64_t *descendants; /* The tables that a cascade can reach. */
    size_t descendant_count;
    bool opaque; /* Only inserts are known to be independent of each other. */
    struct buf text;
};

enum outcome_of_key {
    KEY_KNOWN,
    KEY_NULL, /* It equals no other. */
    KEY_UNKNOWN,
};

static uint64_t hash_name(struct claims *claims, const char *name, uint64_t seed)
{
    name = name_lower(name, &claims->arena);
    return XXH3_64bits_withSeed(name, strlen(name), seed);
}

static uint64_t hash_table(struct claims *claims, const char *db, const char *name)
{
    return hash_name(claims, name, hash_name(claims, db, 0));
}

static bool same_key(const struct key *a, const struct key *b)
{
    for (size_t i = 0; i < a->part_count; i++) {
        if (i == b->part_count || a->parts[i].column != b->parts[i].column ||
            a->parts[i].prefix != b->parts[i].prefix)
            return false;
    }
    return a->part_count == b->part_count;
}

/* `table` is the source's or the binding's, which have their columns in the same order. */
static void add_unique_keys(struct claims *claims, const struct table *table,
                            const struct table *source)
{
    for (const struct index *index = table->indexes; index < table->indexes + table->index_count;
         index++) {
        struct key key = {.is_identity = index == claims->binding->table->identity};
        for (size_t i = 0; index->kind <= INDEX_UNIQUE && i < index->part_count; i++) {
            int at = index->parts[i].column;
            claims->opaque |= at < 0;
            if (at >= 0 && source->columns[at].generated < GENERATED_ROW_START)
                *ARENA_PUSH(&claims->arena, key.parts, key.part_count) =
                    (struct key_part){(size_t)at, index->parts[i].prefix,
                                      hash_name(claims, source->columns[at].name, claims->table)};
        }
        bool is_new = key.part_count > 0;
        for (size_t i = 0; is_new && i < claims->key_count; i++) {
            is_new = !same_key(&claims->keys[i], &key);
            claims->keys[i].is_identity |= !is_new && key.is_identity;
        }
        if (is_new)
            *ARENA_PUSH(&claims->arena, claims->keys, claims->key_count) = key;
    }
}

static void add_foreign_key(struct claims *claims, const struct foreign_key *foreign)
{
    uint64_t parent = hash_table(claims, foreign->parent_db, foreign->parent_table);
    struct key key = {.is_foreign = true, .parent = parent};
    for (size_t i = 0; i < foreign->column_count; i++)
        *ARENA_PUSH(&claims->arena, key.parts, key.part_count) = (struct key_part){
            (size_t)foreign->columns[i], 0, hash_name(claims, foreign->parent_columns[i], parent)};
    *ARENA_PUSH(&claims->arena, claims->keys, claims->key_count) = key;
}

static void add_children_of(struct claims *claims, uint64_t parent,
                            const struct table *const *children, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t child = hash_table(claims, children[i]->db, children[i]->name);
        bool is_reached = false;
        for (size_t k = 0; k < children[i]->foreign_key_count; k++) {
            const struct foreign_key *key = &children[i]->foreign_keys[k];
            is_reached |= foreign_key_acts(key) &&
                          hash_table(claims, key->parent_db, key->parent_table) == parent;
        }
        for (size_t k = 0; k < claims->descendant_count; k++)
            is_reached &= claims->descendants[k] != child;
        if (is_reached) {
            *ARENA_PUSH(&claims->arena, claims->descendants, claims->descendant_count) = child;
            add_children_of(claims, child, children, count);
        }
    }
}

struct claims *claims_new(const struct table *source, const struct binding *binding,
                          const struct table *const *children, size_t child_count,
                          const struct dialect_ops *dialect)
{
    struct claims *claims = mem_alloc(1, sizeof *claims);
    claims->binding = binding;
    claims->dialect = dialect;
    claims->table = hash_table(claims, source->db, source->name);
    claims->opaque = !binding->table->identity;
    add_unique_keys(claims, binding->table, source);
    add_unique_keys(claims, source, source);
    for (size_t i = 0; i < source->foreign_key_count; i++)
        add_foreign_key(claims, &source->foreign_keys[i]);
    add_children_of(claims, claims->table, children, child_count);
    return claims;
}

void claims_free(struct claims *claims)
{
    if (!claims)
        return;
    arena_free(&claims->arena);
    arena_free(&claims->scratch);
    buf_free(&claims->text);
    free(claims);
}

static enum outcome_of_key hash_value(struct claims *claims, const struct key_part *part,
                                      struct cell cell, uint64_t *hash)
{
    const struct binding *binding = claims->binding;
    const struct type *type = &binding->table->columns[part->column].type;
    if (binding->fits && binding->fits[part->column].from)
        fit_value(&binding->fits[part->column], &cell, &claims->scratch);
    if (cell.state != CELL_VALUE)
        return cell.state == CELL_NULL ? KEY_NULL : KEY_UNKNOWN;
    if (type->kind == TYPE_TEXT || type->kind == TYPE_JSON) {
        claims->text.len = 0;
        if (!claims->dialect->put_collation_key(&claims->text, type, &cell, part->prefix))
            return KEY_UNKNOWN;
        *hash += XXH3_64bits_withSeed(buf_text(&claims->text), claims->text.len, part->seed);
    } else if (type_holds_bytes(type)) {
        *hash += XXH3_64bits_withSeed(
            cell.bytes, part->prefix ? size_min(cell.len, part->prefix) : cell.len, part->seed);
    } else {
        uint64_t number =
            (type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE) && cell.d == 0 ? 0 : cell.u;
        *hash += XXH3_64bits_withSeed(&number, sizeof number, part->seed);
    }
    return KEY_KNOWN;
}

/* A column that an update leaves out keeps the value that it has in `old`. */
static void add_image(struct claims *claims, const struct key *key, const struct cell *row,
                      const struct cell *old, struct matrix *matrix)
{
    uint64_t hash = 0;
    bool is_known = true;
    for (const struct key_part *part = key->parts; part < key->parts + key->part_count; part++) {
        const struct cell *cell =
            old && row[part->column].state == CELL_ABSENT ? &old[part->column] : &row[part->column];
        enum outcome_of_key outcome = hash_value(claims, part, *cell, &hash);
        if (outcome == KEY_NULL)
            return;
        is_known &= outcome == KEY_KNOWN;
    }
    /* The source has checked its foreign keys: their order only spares readers a lone child. */
    if (!key->is_foreign)
        matrix_claim(matrix, is_known ? hash : claims->table);
    else if (is_known)
        matrix_share(matrix, hash);
}

static bool keeps_key(const struct key *key, const struct change *change)
{
    for (size_t i = 0; i < key->part_count; i++) {
        size_t at = key->parts[i].column;
        if (change->after[at].state != CELL_ABSENT &&
            !value_equal(&change->table->columns[at].type, &change->before[at], &change->after[at]))
            return false;
    }
    return true;
}

/* On the source's values, which differ wherever fitted ones do. */
static bool may_cascade(const struct binding *binding, const struct change *change)
{
    for (size_t i = 0; change->after && i < change->table->column_count; i++) {
        if (binding->update_cascades[i] &&
            !keeps_key(&(struct key){&(struct key_part){i}, 1}, change))
            return true;
    }
    return !change->after && binding->delete_cascades;
}

/*
 * A cascade runs with foreign keys on, so a child that came too early would refuse it. This key
 * holds them back also where their value has no key, or their parent's index is not unique.
 */
static uint64_t references_to(uint64_t table)
{
    return ~table;
}

void claims_add(struct claims *claims, const struct change *change, struct matrix *matrix)
{
    if (claims->binding->table->sequence || (claims->opaque && change->before))
        matrix_claim(matrix, claims->table);
    else
        matrix_share(matrix, claims->table);
    for (const struct key *key = claims->keys; key < claims->keys + claims->key_count; key++) {
        bool is_kept = change->before && change->after && keeps_key(key, change);
        if (change->before && (!is_kept || key->is_identity))
            add_image(claims, key, change->before, NULL, matrix);
        if (change->after && !is_kept)
            add_image(claims, key, change->after, change->before, matrix);
        if (key->is_foreign && !is_kept)
            matrix_share(matrix, references_to(key->parent));
    }
    if (claims->descendant_count && change->before && may_cascade(claims->binding, change)) {
        matrix_claim(matrix, references_to(claims->table));
        for (size_t i = 0; i < claims->descendant_count; i++) {
            matrix_claim(matrix, claims->descendants[i]);
            matrix_claim(matrix, references_to(claims->descendants[i]));
        }
    }
    if (claims->scratch.used > BATCH_BYTES)
        arena_reset(&claims->scratch);
}
