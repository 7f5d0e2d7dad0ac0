/* What the server does about keys that are longer than the engine allows. */
#include "mysql/ddl/draft/draft.h"

enum {
    POINT_BYTES = 25,
    HASHED_GEOMETRY_PREFIX = 8,
};

static bool is_point(const struct type *type)
{
    return type->shape && strcmp(type->shape, "point") == 0;
}

static bool has_engine(const struct table *table, const char *engine)
{
    return table->engine && strcmp(table->engine, engine) == 0;
}

/* With InnoDB's default page size and row format. */
static uint32_t longest_key_bytes(const struct table *table)
{
    return has_engine(table, "MyISAM") ? 1000 : has_engine(table, "Aria") ? 2300 : 3072;
}

static uint64_t decimal_bytes(uint32_t digits)
{
    return digits / 9 * 4 + (digits % 9 + 1) / 2;
}

uint64_t draft_part_bytes(const struct type *type, uint32_t prefix)
{
    static const uint8_t fixed[TYPE_INET6 + 1] = {
        [TYPE_FLOAT] = 4, [TYPE_DOUBLE] = 8,    [TYPE_YEAR] = 1,  [TYPE_DATE] = 3,
        [TYPE_TIME] = 3,  [TYPE_TIMESTAMP] = 4, [TYPE_UUID] = 16, [TYPE_DATETIME] = 5,
        [TYPE_INET4] = 4, [TYPE_INET6] = 16};
    if (prefix)
        return (uint64_t)prefix * (type->charset ? type->charset->max_bytes : 1);
    switch (type->kind) {
    case TYPE_TEXT:
    case TYPE_BINARY:
        return type->form == FORM_LARGE ? UINT32_MAX : draft_max_bytes(type);
    case TYPE_GEOMETRY:
        return is_point(type) ? POINT_BYTES : UINT32_MAX;
    case TYPE_DECIMAL:
        return decimal_bytes(type->length - type->scale) + decimal_bytes(type->scale);
    case TYPE_BIT:
        return (type->length + 7) / 8;
    case TYPE_ENUM:
        return type->label_count < 256 ? 1 : 2;
    case TYPE_SET:
        return type->label_count > 32 ? 8 : (type->label_count + 7) / 8;
    case TYPE_TIME:
    case TYPE_DATETIME:
    case TYPE_TIMESTAMP:
        return fixed[type->kind] + (type->scale + 1U) / 2;
    default:
        return fixed[type->kind] + type->size;
    }
}

/* MariaDB hashes a unique key on request, or if the engine cannot index all of it. */
static bool needs_hash(const struct table *table, const struct statement_context *context,
                       const struct index *index)
{
    if (index->kind != INDEX_UNIQUE || !context->mariadb || context->version < 100403 ||
        has_engine(table, "MEMORY"))
        return false;
    if (context->generated) /* The server prints every hash. */
        return index->says_hash;
    uint64_t bytes = 0;
    for (size_t i = 0; i < index->part_count; i++) {
        const struct index_part *part = &index->parts[i];
        if (part->column >= 0)
            bytes += draft_part_bytes(&table->columns[part->column].type, part->prefix);
    }
    return index->says_hash || bytes > longest_key_bytes(table);
}

/* Unless the sql_mode is strict, the server cuts a part that is too long for a plain index. */
static void shorten_part(const struct table *table, const struct statement_context *context,
                         enum index_kind kind, struct index_part *part)
{
    const struct type *type = &table->columns[part->column].type;
    uint32_t longest = longest_key_bytes(table);
    if (type->kind == TYPE_GEOMETRY && context->mariadb && (!part->prefix || is_point(type)))
        part->prefix = is_point(type) ? POINT_BYTES : kind == INDEX_PLAIN ? longest : 0;
    if (type->kind != TYPE_TEXT && type->kind != TYPE_BINARY)
        return;
    uint32_t width = type->charset ? type->charset->max_bytes : 1;
    if (kind == INDEX_PLAIN && draft_part_bytes(type, part->prefix) > longest)
        part->prefix = longest / width;
    if (type->form == FORM_LARGE && part->prefix > draft_max_bytes(type))
        part->prefix = (uint32_t)draft_max_bytes(type) / (context->mariadb ? 1 : width);
}

void draft_fit_key(const struct table *table, const struct statement_context *context,
                   struct index *index)
{
    for (size_t i = 0; index->kind <= INDEX_PLAIN && i < index->part_count; i++) {
        if (index->parts[i].column >= 0)
            shorten_part(table, context, index->kind, &index->parts[i]);
    }
    index->hashed = needs_hash(table, context, index);
    for (size_t i = 0; index->hashed && i < index->part_count; i++) {
        struct index_part *part = &index->parts[i];
        part->descending = false;
        /* With this prefix, the key is short enough to lose its hash at the next ALTER. */
        if (part->column >= 0 && !part->prefix &&
            table->columns[part->column].type.kind == TYPE_GEOMETRY)
            part->prefix = HASHED_GEOMETRY_PREFIX;
    }
}
