#include "transform/row_key.h"

#include "base/escape.h"
#include "base/log.h"
#include "model/value.h"

#include <strings.h>

static size_t value_len(const char *value)
{
    size_t len = strcspn(value, ",");
    while (value[len] && value[len + 1 + strcspn(value + len + 1, ",=")] != '=')
        len += 1 + strcspn(value + len + 1, ",");
    return len;
}

bool row_key_parse(struct row_key *key, const char *text, struct error *err)
{
    for (const char *at = text; *at; at += *at == ',') {
        at += strspn(at, " ");
        size_t name_len = strcspn(at, "=,");
        if (!name_len || at[name_len] != '=') {
            error_format(err, ERROR_USAGE, "--key %s is not a list of COLUMN=VALUE", text);
            return error_hint(err, "write --key id=7, or --key order_id=7,line=2");
        }
        const char *value = at + name_len + 1;
        size_t len = value_len(value);
        *ARENA_PUSH(&key->arena, key->parts, key->count) = (struct row_key_part){
            arena_copy(&key->arena, at, name_len), arena_copy(&key->arena, value, len)};
        at = value + len;
    }
    return true;
}

/* Compares with the value as it is printed; for binary, with its bytes or 0x and their digits. */
static bool reads_as(const struct type *type, const struct cell *cell, const char *value)
{
    struct buf text = {0};
    bool hex = type_is_binary(type) && strncasecmp(value, "0x", 2) == 0;
    if (!type_holds_bytes(type))
        value_put_labels(&text, type, cell);
    else if (hex)
        buf_end(&text,
                escape_hex(buf_reserve(&text, 2 * (size_t)cell->len), cell->bytes, cell->len));
    else if (type->charset)
        charset_to_utf8(type->charset, cell->bytes, cell->len, &text);
    else
        buf_add(&text, cell->bytes, cell->len);
    bool same = hex ? strcasecmp(buf_text(&text), value + 2) == 0
                    : text.len == strlen(value) && strcmp(buf_text(&text), value) == 0;
    buf_free(&text);
    return same;
}

static bool part_matches(const struct row_key_part *part, const struct table *table,
                         const struct cell *row, const struct cell *older)
{
    int column = table_find_column(table, part->column);
    if (column < 0) {
        log_warn_once("%s.%s has no column %s, so --key leaves its rows out", table->db,
                      table->name, part->column);
        return false;
    }
    const struct type *type = &table->columns[column].type;
    const struct cell *cell =
        older && row[column].state == CELL_ABSENT ? &older[column] : &row[column];
    if (cell->state != CELL_VALUE)
        return false;
    if (type_holds_bytes(type) || type->kind == TYPE_ENUM || type->kind == TYPE_SET)
        return reads_as(type, cell, part->value);
    struct cell wanted = {0};
    if (value_parse_scalar(type, part->value, strlen(part->value), &wanted))
        return wanted.u == cell->u;
    log_warn_once("%s.%s.%s cannot hold the value %s of --key", table->db, table->name,
                  part->column, part->value);
    return false;
}

static bool image_matches(const struct row_key *key, const struct table *table,
                          const struct cell *row, const struct cell *older)
{
    for (size_t i = 0; row && i < key->count; i++) {
        if (!part_matches(&key->parts[i], table, row, older))
            return false;
    }
    return row != NULL;
}

bool row_key_matches(const struct row_key *key, const struct change *row)
{
    return image_matches(key, row->table, row->before, NULL) ||
           image_matches(key, row->table, row->after, row->before);
}
