#include "postgres/ddl/refill.h"

#include "base/number.h"
#include "model/name.h"
#include "postgres/ddl/constant.h"
#include "sql/statement_text.h"

enum {
    STRICT_TRANS_TABLES = 1 << 21,
    STRICT_ALL_TABLES = 1 << 22,
};

#define PAD_CHAR_TO_FULL_LENGTH (1ULL << 31)

bool refill_moves_rows(const struct statement *statement)
{
    return statement_says(statement,
                          "DROP PARTITION|TRUNCATE PARTITION|EXCHANGE PARTITION|CONVERT PARTITION|"
                          "CONVERT TABLE|DISCARD TABLESPACE|DISCARD PARTITION|IMPORT TABLESPACE|"
                          "IMPORT PARTITION|SYSTEM VERSIONING|ALTER IGNORE|"
                          "ALTER ONLINE IGNORE|ALTER SEQUENCE");
}

/* Then the statement would have failed rather than clip or cut a value. */
static bool is_strict(const struct statement *statement, const struct table *table)
{
    uint64_t mode = statement->context.sql_mode;
    return mode & STRICT_ALL_TABLES ||
           (mode & STRICT_TRANS_TABLES && table->engine && name_equal(table->engine, "InnoDB"));
}

static bool is_in_utc(const struct statement_context *context)
{
    const char *zone = context->time_zone;
    return zone && (strcmp(zone, "+00:00") == 0 || name_equal(zone, "UTC"));
}

/* A named zone may have an hour that comes twice. A trip through local time keeps only one. */
static bool may_fold_times(const struct statement_context *context)
{
    return context->time_zone && !is_in_utc(context) && !strchr("+-", context->time_zone[0]);
}

static bool is_clock(const struct node *node)
{
    return node_is_call(node, "CURRENT_TIMESTAMP") || node_is_call(node, "NOW") ||
           node_is_call(node, "LOCALTIME") || node_is_call(node, "LOCALTIMESTAMP");
}

static const char *clock_value(const struct statement_context *context, const struct layout *after,
                               size_t at, const struct node *node)
{
    const struct type *type = &after->table->columns[at].type;
    unsigned long digits = node->args.count ? strtoul(node->args.items[0]->text, NULL, 10) : 0;
    if (!context->time_us || digits != type->scale || digits > 6 ||
        (type->kind != TYPE_TIMESTAMP && (type->kind != TYPE_DATETIME || !is_in_utc(context))))
        return NULL;
    char text[DATETIME_MAX_LEN + 1];
    *datetime_put(text, datetime_from_us(context->time_us), ' ', type->scale) = '\0';
    return constant_for(type, &after->columns[at], &(struct node){NODE_STRING, text, strlen(text)},
                        after->arena);
}

static bool is_ascii(const struct node *node)
{
    for (size_t i = 0; node->kind == NODE_STRING && i < node->len; i++) {
        if (node->text[i] & 0x80)
            return false;
    }
    return true;
}

/* Other types of the user's choice might keep a constant in another form than a copied value. */
static bool keeps_constants(const struct target_column *column)
{
    return !column->overridden || column->holder == HOLDER_INTEGER ||
           column->holder == HOLDER_BOOLEAN;
}

const char *refill_new_column(const struct statement *statement, const struct layout *after,
                              size_t at)
{
    const struct column *column = &after->table->columns[at];
    const struct statement_context *context = &statement->context;
    if (column->generated || column->auto_increment ||
        refill_default_misleads(statement, after, at))
        return NULL;
    if (!column->default_value && column->nullable)
        return "NULL";
    if (!keeps_constants(&after->columns[at]))
        return NULL;
    if (!column->default_value)
        return constant_implicit(&column->type, &after->columns[at], after->arena);
    const char *problem;
    const struct node *node = query_parse_expression(column->default_value, after->arena, &problem);
    if (!node)
        return NULL;
    if (is_clock(node))
        return clock_value(context, after, at, node);
    /* Text that the column's character set lacks is stored as '?', and bytes are as typed. */
    const struct charset *typed =
        context->literal_charset ? charset_find(context->literal_charset) : charset_utf8mb4;
    if (!is_ascii(node) && (typed != charset_utf8mb4 ||
                            (column->type.charset && column->type.charset != charset_utf8mb4)))
        return NULL;
    if (column->type.kind == TYPE_TIMESTAMP && !is_in_utc(context))
        return NULL;
    /* An expression may give more than the column holds. A plain default is checked. */
    if (column->default_value[0] == '(' && !is_strict(statement, after->table))
        return NULL;
    /* MariaDB's EMPTY_STRING_IS_NULL. */
    if (context->mariadb && context->sql_mode >> 32 & 1 && !node->len)
        return NULL;
    return constant_for(&column->type, &after->columns[at], node, after->arena);
}

bool refill_default_misleads(const struct statement *statement, const struct layout *after,
                             size_t at)
{
    const struct column *column = &after->table->columns[at];
    const struct statement_context *context = &statement->context;
    if (!after->details[at].default_value || !column->default_value)
        return false;
    if (column->type.form == FORM_LARGE || column->type.kind == TYPE_JSON ||
        column->type.kind == TYPE_GEOMETRY)
        return !context->mariadb && column->nullable && column->default_value[0] != '(';
    if (column->type.kind != TYPE_TIMESTAMP || !context->time_zone || is_in_utc(context))
        return false;
    const char *problem;
    const struct node *node = query_parse_expression(column->default_value, after->arena, &problem);
    return node && node->kind <= NODE_BYTES && node->kind != NODE_NULL;
}

const char *refill_nulls(const struct statement *statement, const struct layout *after, size_t at)
{
    const struct column *column = &after->table->columns[at];
    if (column->type.kind == TYPE_TIMESTAMP || column->generated)
        return NULL;
    /* Some servers turn NULL into the implicit default for a new primary key, whatever the mode. */
    const char *value = constant_implicit(&column->type, &after->columns[at], after->arena);
    if (value && column->type.kind != TYPE_ENUM && keeps_constants(&after->columns[at]))
        return value;
    return is_strict(statement, after->table) ? "" : NULL;
}

static bool is_integer(const struct type *type)
{
    return type->kind == TYPE_INT || type->kind == TYPE_UINT;
}

static unsigned whole_digits(const struct type *type)
{
    static const unsigned digits[] = {[1] = 3, [2] = 5, [3] = 8, [4] = 10, [8] = 20};
    return is_integer(type) ? digits[type->size] : type->length - type->scale;
}

static bool number_fits(const struct type *to, const struct type *from)
{
    if (is_integer(to))
        return type_can_hold(to, from);
    return whole_digits(to) >= whole_digits(from) && to->scale >= from->scale &&
           (!to->nonnegative || from->nonnegative || from->kind == TYPE_UINT);
}

static uint64_t most_characters(const struct type *type, bool for_certain)
{
    if (type->form != FORM_LARGE)
        return type->length;
    return ((1ULL << 8 * type->size) - 1) /
           (type->charset && for_certain ? type->charset->max_bytes : 1);
}

static bool string_fits(const struct type *to, const struct type *from)
{
    if (to->form == FORM_LARGE && from->form == FORM_LARGE && to->charset == from->charset)
        return to->size >= from->size;
    return most_characters(to, true) >= most_characters(from, false);
}

static bool keeps_labels(const struct type *to, const struct type *from)
{
    if (to->charset != from->charset && (!to->charset || !from->charset))
        return false;
    for (size_t i = 0; i < from->label_count; i++) {
        int at = constant_find_label(to, from->labels[i].text, from->labels[i].len);
        if (at < 0 || (to->kind == TYPE_SET && at != (int)i))
            return false;
    }
    return true;
}

/* "%s" stands for the old value. */
static const char *string_change(const struct type *to, const struct type *from, bool strict)
{
    if (to->kind == TYPE_BINARY && to->form == FORM_FIXED)
        return from->form == FORM_FIXED && from->length == to->length ? "" : NULL;
    if (to->charset != from->charset && to->charset != charset_utf8mb4 && !strict)
        return NULL;
    /* Spaces are cut off unasked even in strict mode, by characters in both. */
    if (!string_fits(to, from) && !(strict && to->kind == TYPE_TEXT && to->form != FORM_LARGE &&
                                    from->form != FORM_LARGE && to->length))
        return NULL;
    return to->form == FORM_FIXED && from->form != FORM_FIXED ? "rtrim(%s)" : "";
}

static const char *value_change(const struct type *to, const struct type *from, bool strict)
{
    bool from_exact = is_integer(from) || from->kind == TYPE_DECIMAL;
    if (from_exact && (is_integer(to) || to->kind == TYPE_DECIMAL))
        return number_fits(to, from) || (strict && to->scale >= from->scale) ? "" : NULL;
    if (from_exact && to->kind == TYPE_TEXT)
        return !from->zerofill &&
                       (strict || most_characters(to, true) > whole_digits(from) + from->scale + 2)
                   ? "%s::text"
                   : NULL;
    if (from->kind == TYPE_FLOAT && to->kind == TYPE_DOUBLE)
        return !to->length && to->nonnegative <= from->nonnegative ? "" : NULL;
    if (from->kind == TYPE_DATE && to->kind == TYPE_DATETIME)
        return "";
    if (from->kind == TYPE_ENUM && to->kind == TYPE_TEXT)
        return strict && from->charset && to->form != FORM_FIXED ? "" : NULL;
    if (from->kind != to->kind)
        return NULL;
    switch (to->kind) {
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return (!to->length ||
                (to->length >= from->length && from->length && to->scale == from->scale)) &&
                       to->nonnegative <= from->nonnegative
                   ? ""
                   : NULL;
    case TYPE_TEXT:
    case TYPE_BINARY:
        return string_change(to, from, strict);
    case TYPE_ENUM:
    case TYPE_SET:
        return keeps_labels(to, from) ? "" : NULL;
    case TYPE_BIT:
    case TYPE_VECTOR:
        return to->length == from->length ? "" : NULL;
    default:
        return to->scale >= from->scale ? "" : NULL;
    }
}

const char *refill_retyped(const struct statement *statement, const struct layout *before,
                           size_t old, const struct layout *after, size_t at)
{
    const struct type *from = &before->table->columns[old].type,
                      *to = &after->table->columns[at].type;
    const struct target_column *was = &before->columns[old], *is = &after->columns[at];
    const char *change = value_change(to, from, is_strict(statement, after->table));
    bool pads = statement->context.sql_mode & PAD_CHAR_TO_FULL_LENGTH && from->kind == TYPE_TEXT &&
                from->form == FORM_FIXED && to->form != FORM_FIXED;
    bool folds = from->kind == TYPE_TIMESTAMP && from->scale != to->scale &&
                 may_fold_times(&statement->context);
    if (!change || pads || folds)
        return NULL;
    if ((was->overridden || is->overridden) &&
        (*change || was->holder != is->holder || from->kind != to->kind ||
         from->scale != to->scale ||
         (strcmp(was->type, is->type) != 0 && is->holder != HOLDER_INTEGER)))
        return NULL;
    const char *mark = strstr(change, "%s");
    return mark ? arena_printf(after->arena, "%.*s%s%s", (int)(mark - change), change,
                               after->details[at].quoted, mark + 2)
                : "";
}
