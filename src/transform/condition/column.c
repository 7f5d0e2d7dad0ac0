/* A cell as the value of a term. */
#include "transform/condition/term.h"

#include "model/spelt.h"
#include "transform/cell_text.h"

#include <stdio.h>

enum {
    LONGEST_FIXED_FLOAT = 400
};

static bool lacks_value(const struct term *term, struct condition *self)
{
    enum cell_state state = self->row[term->code].state;
    if (state == CELL_NULL)
        return false;
    term_fail(self, "the log %s the column %s",
              state == CELL_ABSENT ? "leaves out" : "has only a partial update of",
              self->table->columns[term->code].name);
    return error_hint(&self->failure, "set binlog_row_image=FULL on the source");
}

static bool read_signed(const struct term *term, struct condition *self, union datum *out)
{
    const struct cell *cell = &self->row[term->code];
    out->exact = (struct exact){cell->i, term->scale};
    return cell->state == CELL_VALUE || lacks_value(term, self);
}

static bool read_unsigned(const struct term *term, struct condition *self, union datum *out)
{
    const struct cell *cell = &self->row[term->code];
    out->exact = (struct exact){cell->u};
    return cell->state == CELL_VALUE || lacks_value(term, self);
}

static bool read_real(const struct term *term, struct condition *self, union datum *out)
{
    const struct cell *cell = &self->row[term->code];
    out->real = cell->d;
    return cell->state == CELL_VALUE || lacks_value(term, self);
}

static bool read_instant(const struct term *term, struct condition *self, union datum *out)
{
    return read_signed(term, self, out) &&
           term_give_integer(out, datetime_pack(datetime_from_us((int64_t)out->exact.units)));
}

static bool read_spelt(const struct term *term, struct condition *self, union datum *out)
{
    const struct cell *cell = &self->row[term->code];
    if (cell->state != CELL_VALUE)
        return lacks_value(term, self);
    struct datetime at;
    spelt_read_datetime(cell, &at);
    return term_give_integer(out, datetime_pack(at));
}

static bool read_text(const struct term *term, struct condition *self, union datum *out)
{
    const struct cell *cell = &self->row[term->code];
    if (cell->state != CELL_VALUE)
        return lacks_value(term, self);
    out->text.bytes = cell_text(term->type, cell, &self->scratch, &out->text.len);
    return out->text.bytes != self->scratch.data || term_give_scratch(self, out);
}

/* A wide DECIMAL, or a FLOAT(M,D), which the server compares to D digits. */
static bool read_digits(const struct term *term, struct condition *self, union datum *out)
{
    const struct cell *cell = &self->row[term->code];
    if (cell->state != CELL_VALUE)
        return lacks_value(term, self);
    struct text text = {cell->bytes, cell->len};
    if (term->type->kind != TYPE_DECIMAL) {
        char *digits = arena_alloc(&self->values, LONGEST_FIXED_FLOAT);
        snprintf(digits, LONGEST_FIXED_FLOAT, "%.*f", (int)term->scale, cell->d);
        digits[strspn(digits, "-0123456789")] = term->scale ? '.' : '\0'; /* In any locale. */
        text = (struct text){digits, strlen(digits)};
    }
    return exact_parse(text.bytes, text.len, &out->exact) ||
           term_fail(self, "%s is not a finite number", self->table->columns[term->code].name);
}

static bool read_presence(const struct term *term, struct condition *self, union datum *out)
{
    (void)out;
    enum cell_state state = self->row[term->code].state;
    return state == CELL_VALUE || state == CELL_PARTIAL || lacks_value(term, self);
}

static struct term *term_of_type(struct condition *self, const struct type *type)
{
    if (type->form == FORM_LOCAL_TIME || type->form == FORM_ZONED_TIME)
        return term_new(self, read_spelt, SORT_DATETIME, NULL);
    if (type->form > FORM_LARGE && type->kind == TYPE_TEXT)
        return term_new(self, read_presence, SORT_OPAQUE, NULL);
    switch (type->kind) {
    case TYPE_INT:
        return term_new(self, read_signed, SORT_EXACT, NULL);
    case TYPE_UINT:
    case TYPE_BIT:
    case TYPE_YEAR:
        return term_new(self, read_unsigned, SORT_EXACT, NULL);
    case TYPE_DECIMAL:
        return term_new(self, type_holds_bytes(type) ? read_digits : read_signed, SORT_EXACT, NULL);
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return type->length ? term_new(self, read_digits, SORT_EXACT, NULL)
                            : term_new(self, read_real, SORT_REAL, NULL);
    case TYPE_DATE:
    case TYPE_DATETIME:
        return term_new(self, read_unsigned, SORT_DATETIME, NULL);
    case TYPE_TIMESTAMP:
        return term_new(self, read_instant, SORT_DATETIME, NULL);
    case TYPE_TIME:
        return term_new(self, read_signed, SORT_TIME, NULL);
    case TYPE_TEXT:
    case TYPE_BINARY:
    case TYPE_ENUM:
    case TYPE_SET:
    case TYPE_UUID:
        return term_new(self, read_text, SORT_TEXT, NULL);
    default:
        return term_new(self, read_presence, SORT_OPAQUE, NULL);
    }
}

struct term *term_of_column(struct condition *self, int column)
{
    const struct type *type = &self->table->columns[column].type;
    struct term *term = term_of_type(self, type);
    self->reads[column] = true;
    term->code = column;
    term->type = type;
    term->scale = term->sort == SORT_EXACT ? type->scale : 0;
    term->firmness = FIRM_COLUMN;
    term->is_unordered = type->kind == TYPE_UUID;
    term->collation = type->kind == TYPE_UUID ? "utf8mb4_general_ci" : type->collation;
    if (type->charset && !term->collation)
        term->collation = "utf8mb4_0900_bin";
    return term;
}

struct term *term_of_column_as(struct condition *self, const struct term *column, enum sort sort)
{
    evaluator read = sort == SORT_TEXT ? read_text : sort == SORT_REAL ? read_real : read_unsigned;
    struct term *term = term_new(self, read, sort, NULL);
    term->code = column->code;
    term->type = column->type;
    return term;
}
