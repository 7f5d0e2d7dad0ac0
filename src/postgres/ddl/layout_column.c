/* A column's default, the ways in which it is computed, and the pieces that belong to it. */
#include "postgres/ddl/layout.h"

#include "model/name.h"
#include "postgres/ddl/constant.h"
#include "postgres/ddl/spelling.h"
#include "postgres/ddl/types.h"

/* An expression as it is put into the column. */
static const char *assigned(struct translator *translator, const struct layout *layout, size_t at,
                            const char *expression)
{
    const struct target_column *column = &layout->columns[at];
    const struct type *type = &layout->table->columns[at].type;
    enum sort sort = translate_sort_of(column->holder);
    struct term term = translate_text(translator, expression);
    if (column->holder == HOLDER_BITS)
        return translate_term(translator, sort, "%s::bigint::%s",
                              translate_as_number(translator, term).sql, column->type)
            .sql;
    if (sort == SORT_OTHER)
        return translate_term(translator, sort, "%s::%s", term.sql, column->type).sql;
    if (sort >= SORT_INTEGER && sort <= SORT_FLOAT)
        return translate_as_number(translator, term).sql;
    if (sort == SORT_DATETIME && term.sort == SORT_INSTANT) {
        translator->mutable = true;
        return term.sql;
    }
    term = translate_as(translator, term, sort);
    if (type->kind == TYPE_TEXT && type->form == FORM_FIXED && sort == SORT_TEXT)
        return translate_term(translator, sort, "rtrim(%s)", term.sql).sql;
    return term.sql;
}

static void lay_out_default(struct layout *layout, size_t at)
{
    const struct column *column = &layout->table->columns[at];
    const char *problem, **result = &layout->details[at].default_value;
    const struct node *node =
        query_parse_expression(column->default_value, layout->arena, &problem);
    *result = node ? constant_for(&column->type, &layout->columns[at], node, layout->arena) : NULL;
    if (*result)
        return;
    struct translator translator = translator_for(layout->target, NULL, layout->arena);
    const char *sql = assigned(&translator, layout, at, column->default_value);
    if (node && node->kind <= NODE_BYTES && node->kind != NODE_NULL && column->type.label_count)
        translate_fail(&translator, "it is not spelt as the labels are");
    if (translator.problem) {
        conversion_note(layout->out, FIDELITY_CHANGED, "its default %s is left out: %s",
                        column->default_value, translator.problem);
        return;
    }
    layout_note_caveats(layout->out, &translator, "in its default, ");
    *result = sql;
}

/* Where MySQL would clip a result to fit, PostgreSQL must refuse it, and not keep it whole. */
static bool has_same_bounds(const struct type *type, const struct target_column *column)
{
    if (column->overridden)
        return false;
    if (type->kind == TYPE_TEXT)
        return type->charset == charset_utf8mb4 && column->length;
    return (type->kind == TYPE_INT && type->size == column->size) ||
           (type->kind == TYPE_DECIMAL && !type->nonnegative);
}

static bool is_in_foreign_key(const struct table *table, size_t at)
{
    for (size_t i = 0; i < table->foreign_key_count; i++) {
        for (size_t k = 0; k < table->foreign_keys[i].column_count; k++) {
            if (table->foreign_keys[i].columns[k] == (int)at)
                return true;
        }
    }
    return false;
}

static void lay_out_generation(struct layout *layout, size_t at)
{
    const struct table *table = layout->table;
    const struct column *column = &table->columns[at];
    struct translator translator = translator_for(layout->target, table, layout->arena);
    const char *sql = assigned(&translator, layout, at, column->generation);
    if (translator.problem) {
        conversion_note(layout->out, FIDELITY_CHANGED,
                        "it becomes a plain column that gets the source's values, and nothing "
                        "computes new ones: %s",
                        translator.problem);
    } else if (translator.unsure || translator.mutable || is_in_foreign_key(table, at) ||
               !has_same_bounds(&column->type, &layout->columns[at])) {
        conversion_note(layout->out, FIDELITY_CHANGED,
                        "it becomes a plain column that gets the source's values; from cut-over a "
                        "trigger computes it");
        layout_note_caveats(layout->out, &translator, "there, ");
        buf_printf(&layout->trigger, "  NEW.%s := (SELECT %s FROM (SELECT NEW.*) AS r);\n",
                   layout->details[at].quoted, sql);
    } else {
        layout->columns[at].computed = true;
        layout->details[at].generation = sql;
        if (column->generated == GENERATED_VIRTUAL)
            conversion_note(layout->out, FIDELITY_CHANGED, "it is stored, not virtual");
    }
}

static void lay_out_on_update(struct layout *layout, size_t at)
{
    const char *quoted = layout->details[at].quoted;
    conversion_note(layout->out, FIDELITY_CHANGED, "from cut-over a trigger does its ON UPDATE");
    /* A generated column has no value yet, and so must not count as a difference. */
    struct buf computed = {0};
    for (size_t i = 0; i < layout->table->column_count; i++) {
        if (layout->table->columns[i].generated)
            buf_printf(&computed, " - %s", spelling_string(layout->columns[i].name, layout->arena));
    }
    const char *less = buf_text(&computed);
    buf_printf(&layout->trigger,
               "  IF TG_OP = 'UPDATE' AND NEW.%s IS NOT DISTINCT FROM OLD.%s AND ", quoted, quoted);
    if (*less)
        buf_printf(&layout->trigger, "to_jsonb(NEW)%s <> to_jsonb(OLD)%s", less, less);
    else
        buf_str(&layout->trigger, "NEW *<> OLD");
    buf_printf(&layout->trigger, " THEN\n    NEW.%s := CURRENT_TIMESTAMP;\n  END IF;\n", quoted);
    buf_free(&computed);
}

/* An identity column must be an integer, and NOT NULL. Any other number can use a sequence. */
static void lay_out_counter(struct layout *layout, size_t at)
{
    struct arena *arena = layout->arena;
    const struct target_column *column = &layout->columns[at];
    const char *quoted = layout->details[at].quoted;
    const char *name = spelling_member(layout->table->name, "seq", "sequence", arena);
    const char *sequence = spelling_quote_name((struct name){layout->name.db, name}, arena);
    const char *alter =
        arena_printf(arena, "ALTER TABLE %s ALTER COLUMN %s", layout->quoted, quoted);
    const char *definition =
        arena_printf(arena, "counter %s %s %d", quoted, column->type, column->nullable);
    struct piece *piece;
    if (column->holder == HOLDER_INTEGER && !column->nullable) {
        const char *sql = layout_guard(
            layout,
            arena_printf(arena, "%s ADD GENERATED BY DEFAULT AS IDENTITY (SEQUENCE NAME %s)", alter,
                         sequence),
            "pg_catalog.pg_attribute WHERE attrelid = %s::regclass AND attname = %s AND "
            "(attidentity <> '' OR atthasdef)",
            spelling_string(layout->quoted, arena), spelling_string(column->name, arena));
        piece = layout_add_piece(layout, STEP_COUNTER, sql,
                                 name_join(alter, " DROP IDENTITY IF EXISTS", arena), definition);
    } else {
        const char *undo = arena_printf(arena, "DROP SEQUENCE IF EXISTS %s CASCADE", sequence);
        layout_add_piece(layout, STEP_COUNTER,
                         arena_printf(arena, "CREATE SEQUENCE IF NOT EXISTS %s OWNED BY %s.%s",
                                      sequence, layout->quoted, quoted),
                         undo, definition);
        layout_add_piece(layout, STEP_COUNTER,
                         arena_printf(arena, "%s SET DEFAULT nextval(%s)", alter,
                                      spelling_string(sequence, arena)),
                         NULL, name_join("default ", definition, arena));
        piece = &layout->pieces[layout->piece_count - 2];
    }
    piece->kind = "SEQUENCE";
    piece->name = name;
}

static void lay_out_labels(struct layout *layout, size_t at)
{
    const struct column *column = &layout->table->columns[at];
    const char *labels = constant_labels(&column->type, layout->arena);
    if (labels)
        layout_add_check(
            layout, STEP_CHECK, spelling_member(column->name, "labels", "check", layout->arena),
            arena_printf(layout->arena, "%s IN (%s)", layout->details[at].quoted, labels));
}

void layout_column(struct layout *layout, size_t at)
{
    const struct column *column = &layout->table->columns[at];
    layout_begin(layout, "column", column->name);
    types_report(column, &layout->columns[at], layout->out);
    if (column->generation)
        lay_out_generation(layout, at);
    else if (column->generated)
        conversion_note(layout->out, FIDELITY_CHANGED, "it becomes a plain column");
    else if (column->auto_increment)
        lay_out_counter(layout, at);
    else if (column->default_value)
        lay_out_default(layout, at);
    if (column->on_update)
        lay_out_on_update(layout, at);
    if (column->type.kind == TYPE_ENUM && layout->columns[at].holder == HOLDER_TEXT)
        lay_out_labels(layout, at);
    if (column->comment) {
        struct arena *arena = layout->arena;
        const char *quoted = layout->details[at].quoted,
                   *text = spelling_string(column->comment, arena);
        const char *start =
            arena_printf(arena, "COMMENT ON COLUMN %s.%s IS ", layout->quoted, quoted);
        layout_add_piece(layout, STEP_COMMENT, name_join(start, text, arena),
                         name_join(start, "NULL", arena), name_join(quoted, text, arena));
    }
}

const char *layout_column_sql(const struct layout *layout, size_t at, const char *default_value)
{
    const struct column_layout *details = &layout->details[at];
    const char *sql =
        arena_printf(layout->arena, "%s %s%s", details->quoted, layout->columns[at].type,
                     layout->columns[at].nullable ? "" : " NOT NULL");
    if (details->generation)
        return arena_printf(layout->arena, "%s GENERATED ALWAYS AS (%s) STORED", sql,
                            details->generation);
    return default_value ? arena_printf(layout->arena, "%s DEFAULT %s", sql, default_value) : sql;
}
