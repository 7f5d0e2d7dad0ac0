#include "postgres/ddl/layout.h"

#include "model/name.h"
#include "postgres/ddl/spelling.h"
#include "postgres/ddl/types.h"

enum {
    MOST_COLUMNS = 1600
};

void layout_begin(struct layout *layout, const char *kind, const char *member)
{
    conversion_begin(layout->out, kind, (struct name){layout->table->db, layout->table->name},
                     member);
}

struct piece *layout_add_piece(struct layout *layout, enum step_phase phase, const char *sql,
                               const char *undo, const char *definition)
{
    const char *object = layout->out->fates[layout->out->fate_count - 1].object;
    struct piece *piece = ARENA_PUSH(layout->arena, layout->pieces, layout->piece_count);
    *piece = (struct piece){{phase, object, sql, undo}, definition};
    return piece;
}

const char *layout_guard(const struct layout *layout, const char *sql, const char *format, ...)
{
    if (layout->target->for_script)
        return sql;
    va_list args;
    va_start(args, format);
    const char *query = arena_vprintf(layout->arena, format, args);
    va_end(args);
    const char *block = arena_printf(
        layout->arena, "BEGIN IF NOT EXISTS (SELECT FROM %s) THEN %s; END IF; END", query, sql);
    return name_join("DO ", spelling_string(block, layout->arena), layout->arena);
}

const char *layout_add_constraint_sql(const struct layout *layout, const char *name,
                                      const char *definition)
{
    struct arena *arena = layout->arena;
    return layout_guard(layout,
                        arena_printf(arena, "ALTER TABLE %s ADD CONSTRAINT %s %s", layout->quoted,
                                     spelling_quote(name, arena), definition),
                        "pg_catalog.pg_constraint WHERE conrelid = %s::regclass AND conname = %s",
                        spelling_string(layout->quoted, arena), spelling_string(name, arena));
}

const char *layout_drop_constraint_sql(const char *quoted_table, const char *name,
                                       struct arena *arena)
{
    return arena_printf(arena, "ALTER TABLE IF EXISTS %s DROP CONSTRAINT IF EXISTS %s",
                        quoted_table, spelling_quote(name, arena));
}

void layout_add_check(struct layout *layout, enum step_phase phase, const char *name,
                      const char *condition)
{
    /* Writes are blocked meanwhile, and the source's rows need not pass such a check. */
    bool skips_old_rows = phase == STEP_CUTOVER && !layout->target->for_script;
    const char *definition =
        arena_printf(layout->arena, "CHECK (%s)%s", condition, skips_old_rows ? " NOT VALID" : "");
    layout_add_piece(layout, phase, layout_add_constraint_sql(layout, name, definition),
                     layout_drop_constraint_sql(layout->quoted, name, layout->arena),
                     name_join(name, definition, layout->arena));
}

void layout_note_caveats(struct conversion *out, const struct translator *translator,
                         const char *lead)
{
    for (size_t i = 0; i < translator->caveats.count; i++)
        conversion_note(out, FIDELITY_CHANGED, "%s%s", lead, translator->caveats.items[i]);
}

/* MySQL keeps the names of checks apart from those of foreign keys; PostgreSQL does not. */
static const char *check_name(const struct layout *layout, const struct check_constraint *check)
{
    const struct table *table = layout->table;
    bool clashes = false;
    for (size_t i = 0; i < table->foreign_key_count; i++)
        clashes |= strcmp(table->foreign_keys[i].name, check->name) == 0;
    if (clashes || check->of_column)
        return spelling_member(check->name, "check", check->of_column ? "column" : "table",
                               layout->arena);
    return spelling_column(check->name, layout->arena);
}

static void lay_out_check(struct layout *layout, const struct check_constraint *check)
{
    layout_begin(layout, "check", check->name);
    struct translator translator = translator_for(layout->target, layout->table, layout->arena);
    struct term term =
        translate_as(&translator, translate_text(&translator, check->expression), SORT_BOOLEAN);
    if (check->not_enforced || translator.problem) {
        conversion_note(layout->out, FIDELITY_NOT_CONVERTED, "%s",
                        check->not_enforced ? "the source does not enforce it"
                                            : translator.problem);
        return;
    }
    const char *name = check_name(layout, check);
    layout_note_caveats(layout->out, &translator, "");
    if (strcmp(name, check->name) != 0 && !check->of_column)
        conversion_note(layout->out, FIDELITY_CHANGED, "it is renamed to %s", name);
    layout_add_check(layout, translator.caveats.count ? STEP_CUTOVER : STEP_CHECK, name, term.sql);
}

static void lay_out_trigger(struct layout *layout)
{
    struct arena *arena = layout->arena;
    const char *name = spelling_member(layout->table->name, "compute", "function", arena);
    const char *function = spelling_quote_name((struct name){layout->name.db, name}, arena);
    const char *body =
        arena_printf(arena, "#variable_conflict use_column\nBEGIN\n%s  RETURN NEW;\nEND",
                     buf_text(&layout->trigger));
    const char *sql = arena_printf(
        arena, "CREATE OR REPLACE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql AS %s", function,
        spelling_string(body, arena));
    size_t first = layout->piece_count;
    layout_add_piece(layout, STEP_CUTOVER, sql,
                     arena_printf(arena, "DROP FUNCTION IF EXISTS %s()", function), sql);
    const char *trigger = layout_guard(
        layout,
        arena_printf(arena,
                     "CREATE TRIGGER compute BEFORE INSERT OR UPDATE ON %s FOR EACH ROW "
                     "EXECUTE FUNCTION %s()",
                     layout->quoted, function),
        "pg_catalog.pg_trigger WHERE tgrelid = %s::regclass AND tgname = 'compute'",
        spelling_string(layout->quoted, arena));
    layout_add_piece(layout, STEP_CUTOVER, trigger,
                     arena_printf(arena, "DROP TRIGGER IF EXISTS compute ON %s", layout->quoted),
                     name_join("trigger ", sql, arena));
    layout->pieces[first].step.object = layout->pieces[first + 1].step.object = layout->object;
}

static void lay_out_options(struct layout *layout)
{
    const struct table *table = layout->table;
    struct conversion *out = layout->out;
    if (strcmp(layout->name.name, table->name) != 0 || strcmp(layout->name.db, table->db) != 0)
        conversion_note(out, FIDELITY_CHANGED, "it is renamed to %s.%s", layout->name.db,
                        layout->name.name);
    if (table->sequence)
        conversion_note(out, FIDELITY_CHANGED, "a sequence becomes a table that holds its state");
    if (table->versioned)
        conversion_note(out, FIDELITY_CHANGED, "it keeps no history of its rows");
    if (table->period.name)
        conversion_note(out, FIDELITY_CHANGED, "its period %s is left out", table->period.name);
    if (table->comment) {
        const char *start = arena_printf(layout->arena, "COMMENT ON TABLE %s IS ", layout->quoted);
        const char *text = spelling_string(table->comment, layout->arena);
        layout_add_piece(layout, STEP_COMMENT, name_join(start, text, layout->arena),
                         name_join(start, "NULL", layout->arena), text);
    }
}

bool layout_build(struct layout *layout, const struct convert_target *target,
                  const struct table *table, struct conversion *out, struct error *err)
{
    struct arena *arena = &out->arena;
    struct name source = {table->db, table->name};
    *layout = (struct layout){target, table, out, arena, spelling_table(source, arena)};
    if (table->column_count > MOST_COLUMNS)
        return error_set(err, ERROR_UNSUPPORTED,
                         "%s.%s has %zu columns, and PostgreSQL's limit is %d", table->db,
                         table->name, table->column_count, MOST_COLUMNS);
    layout->quoted = spelling_quote_name(layout->name, arena);
    layout->object = conversion_begin(out, "table", source, NULL);
    lay_out_options(layout);
    layout->columns = arena_alloc(arena, table->column_count * sizeof *layout->columns);
    layout->details = arena_zalloc(arena, table->column_count * sizeof *layout->details);
    for (size_t i = 0; i < table->column_count; i++) {
        layout->columns[i] = types_choose(target, table, &table->columns[i], arena);
        layout->details[i].quoted = spelling_quote(layout->columns[i].name, arena);
    }
    for (size_t i = 0; i < table->column_count; i++)
        layout_column(layout, i);
    for (size_t i = 0; i < table->index_count; i++)
        layout_index(layout, &table->indexes[i]);
    for (size_t i = 0; i < table->check_count; i++)
        lay_out_check(layout, &table->checks[i]);
    if (table->partitioning)
        layout_partitions(layout);
    if (layout->trigger.len)
        lay_out_trigger(layout);
    buf_free(&layout->trigger);
    return true;
}

void layout_add_steps(const struct layout *layout, struct conversion *out)
{
    const struct partition_layout *partitions = layout->partitions;
    struct buf columns = {0};
    for (size_t i = 0; i < layout->table->column_count; i++)
        buf_printf(&columns, "%s\n    %s", i ? "," : "",
                   layout_column_sql(layout, i, layout->details[i].default_value));
    conversion_add_step(out, STEP_TABLE, layout->object, "CREATE TABLE %s%s (%s\n)%s%s",
                        layout->target->for_script ? "" : "IF NOT EXISTS ", layout->quoted,
                        buf_text(&columns), partitions ? " " : "",
                        partitions ? partitions->scheme : "");
    buf_free(&columns);
    for (size_t i = 0; partitions && i < partitions->statements.count; i++)
        conversion_add_step(out, STEP_TABLE, layout->object, "%s", partitions->statements.items[i]);
    for (size_t i = 0; i < layout->piece_count; i++)
        *ARENA_PUSH(&out->arena, out->steps, out->step_count) = layout->pieces[i].step;
}
