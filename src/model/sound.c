#include "model/sound.h"

#include "base/number.h"
#include "model/datetime.h"
#include "model/json.h"

#include <float.h>
#include <math.h>

#define YEAR_10000_US 253402300800000000

enum {
    MOST_TIME_DIGITS = 6,
    MOST_SPELT_DIGITS = 9,
    MOST_DECIMAL_LEN = 1024, /* Far past any source's; some formats take its square in time. */
};

static bool has_sound_labels(const struct type *type)
{
    for (size_t i = 0; type->charset && i < type->label_count; i++) {
        if (!charset_is_valid_utf8(type->labels[i].text, type->labels[i].len))
            return false;
    }
    return !type->label_count || type->kind == TYPE_ENUM ||
           (type->kind == TYPE_SET && type->label_count <= 64);
}

static bool has_sound_form(const struct type *type)
{
    if (type->form == FORM_NONFINITE)
        return type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE;
    if (type->form == FORM_LARGE)
        return type->size >= 1 && type->size <= 4;
    return type->form < FORM_LARGE || (type->kind == TYPE_TEXT && type->scale <= MOST_SPELT_DIGITS);
}

static bool has_sound_measures(const struct type *type)
{
    switch (type->kind) {
    case TYPE_INT:
    case TYPE_UINT:
        return type->size == 8 || (type->size >= 1 && type->size <= 4);
    case TYPE_DECIMAL:
        return type->length && type->length <= DECIMAL_ANY_LENGTH && type->scale <= type->length;
    case TYPE_BIT:
        return type->length <= 64;
    case TYPE_DATE:
    case TYPE_DATETIME:
    case TYPE_TIMESTAMP:
    case TYPE_TIME:
        return type->scale <= MOST_TIME_DIGITS;
    default:
        return true;
    }
}

static bool is_sound_index(const struct index *index)
{
    for (size_t i = 0; i < index->part_count; i++) {
        if (index->parts[i].column < 0 &&
            (!index->parts[i].expression || index->kind == INDEX_PRIMARY))
            return false;
    }
    return index->part_count;
}

bool sound_table(const struct table *table, struct error *err)
{
    if (table->column_count > TABLE_MAX_COLUMNS)
        return error_set(err, ERROR_UNSUPPORTED, "it has more than %d columns", TABLE_MAX_COLUMNS);
    for (size_t i = 0; i < table->column_count; i++) {
        const struct type *type = &table->columns[i].type;
        if (!has_sound_measures(type) || !has_sound_form(type) || !has_sound_labels(type) ||
            (type->charset && !type->collation))
            return error_set(err, ERROR_UNSUPPORTED,
                             "the type of column %s has a size, a scale or labels that no server "
                             "allows",
                             table->columns[i].name);
    }
    for (size_t i = 0; i < table->index_count; i++) {
        if (!is_sound_index(&table->indexes[i]))
            return error_set(err, ERROR_UNSUPPORTED, "index %zu lacks a column", i + 1);
    }
    for (size_t i = 0; i < table->check_count; i++) {
        if (!table->checks[i].expression)
            return error_set(err, ERROR_UNSUPPORTED, "check %zu has no condition", i + 1);
    }
    return true;
}

bool sound_statement(const struct statement *statement)
{
    for (size_t i = 0, end = 0; i < statement->mention_count; end = statement->mentions[i++].end) {
        const struct mention *mention = &statement->mentions[i];
        bool has_db = mention->role < MENTION_ENGINE, has_name = mention->role != MENTION_DATABASE;
        if (mention->start < end || mention->end > statement->body_len ||
            (has_db && !mention->db) || has_name == !mention->name)
            return false;
    }
    for (size_t i = 0; i < statement->change_count; i++) {
        if (!statement->changes[i].before && !statement->changes[i].after)
            return false;
    }
    return true;
}

static size_t span(const char *text, size_t len, const char *allowed)
{
    size_t at = 0;
    while (at < len && text[at] && strchr(allowed, text[at]))
        at++;
    return at;
}

static size_t count_digits(const char *text, size_t len)
{
    size_t count = 0;
    while (count < len && (unsigned)(text[count] - '0') < 10)
        count++;
    return count;
}

/* [-]digits[.digits] */
static bool is_decimal(const char *text, size_t len)
{
    size_t at = len && text[0] == '-', whole = count_digits(text + at, len - at);
    at += whole;
    if (at + 1 < len && text[at] == '.')
        at += 1 + count_digits(text + at + 1, len - at - 1);
    return whole && at == len && len <= MOST_DECIMAL_LEN;
}

static bool is_sound_retype(const struct json_edit *edit)
{
    double number;
    if (edit->scalar == JSON_DOUBLE)
        return span(edit->value, edit->value_len, "0123456789.e+-") == edit->value_len &&
               number_parse_double(edit->value, edit->value_len, &number);
    if (edit->scalar == JSON_DECIMAL || edit->scalar >= JSON_SIGNED)
        return is_decimal(edit->value, edit->value_len);
    return edit->scalar != JSON_PLAIN && edit->value_len;
}

/* In a partial cell each retype follows its diff; in a whole one, all the diffs come first. */
static bool has_sound_edits(const struct cell *cell)
{
    bool is_partial = cell->state == CELL_PARTIAL, has_retype = false;
    size_t root_len = is_partial ? SIZE_MAX : 1;
    struct cursor edits = json_edits(cell);
    for (struct json_edit edit; json_edit_next(&edits, &edit);) {
        bool is_retype = edit.op == JSON_RETYPE;
        if (edit.op > JSON_RETYPE || edit.scalar > JSON_UNSIGNED || !edit.path_len ||
            (is_retype ? edit.path_len < root_len || !is_sound_retype(&edit)
                       : has_retype && !is_partial))
            return false;
        has_retype |= is_retype;
        if (is_partial && !is_retype)
            root_len = edit.op == JSON_REMOVE ? SIZE_MAX : edit.path_len;
    }
    return !edits.failed;
}

static bool is_within(int64_t value, int64_t bound)
{
    return value > -bound && value < bound;
}

bool sound_cell(const struct type *type, const struct cell *cell)
{
    switch (type->kind) {
    case TYPE_DECIMAL:
        if (!type_holds_bytes(type))
            return is_within(cell->i, (int64_t)number_powers_of_ten[DECIMAL_NARROW_DIGITS]);
        return is_decimal(cell->bytes, cell->len);
    case TYPE_FLOAT:
        return !isfinite(cell->d) || fabs(cell->d) <= FLT_MAX;
    case TYPE_DATE:
    case TYPE_DATETIME:
        return datetime_is_in_range(datetime_unpack(cell->u));
    case TYPE_TIMESTAMP:
    case TYPE_TIME:
        return is_within(cell->i, 2 * YEAR_10000_US);
    case TYPE_JSON:
        return has_sound_edits(cell);
    case TYPE_UUID:
    case TYPE_INET4:
    case TYPE_INET6:
        return span(cell->bytes, cell->len, "0123456789abcdef.:-ABCDEF") == cell->len;
    default:
        return true;
    }
}
