#include "postgres/ddl/alter.h"

#include "model/name.h"
#include "postgres/ddl/refill.h"
#include "postgres/ddl/spelling.h"
#include "sql/expression.h"

struct alteration {
    const struct convert_target *target;
    const struct statement *statement;
    struct conversion *out;
    struct arena *arena;
    struct layout before, after;
    struct layout middle; /* The old table, with its columns under their new names. */
    int *successors;      /* Of each old column, or -1. A column that is made anew has none. */
    int *stays;           /* For each old piece: the new one that it serves as, or -1. */
};

static void run(struct alteration *alteration, const char *format, ...) PRINTF_LIKE(2, 3);

static void run(struct alteration *alteration, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    conversion_add_step(alteration->out, STEP_TABLE, alteration->after.object, "%s",
                        arena_vprintf(alteration->arena, format, args));
    va_end(args);
}

static bool is_listed(const int *numbers, size_t count, size_t wanted)
{
    for (size_t i = 0; i < count; i++) {
        if (numbers[i] == (int)wanted)
            return true;
    }
    return false;
}

static int find_successor(const struct table *before, size_t old, const struct table *after)
{
    for (size_t i = 0; i < after->column_count; i++) {
        if (table_column_id(after, i) == table_column_id(before, old))
            return (int)i;
    }
    return -1;
}

/* What stays */

static const char *name_afterwards(void *self, const char *name)
{
    const struct table *const *tables = self;
    int old = table_find_column(tables[0], name);
    return old < 0 ? NULL : tables[1]->columns[old].name;
}

static const struct table *under_new_names(const struct table *before, const struct table *after)
{
    struct table *middle = table_clone(before);
    struct arena *arena = &middle->arena;
    const struct table *tables[] = {before, middle};
    middle->db = after->db;
    middle->name = after->name;
    for (size_t i = 0; i < middle->column_count; i++) {
        int at = find_successor(before, i, after);
        middle->columns[i].name =
            at < 0 ? name_numbered(OWN_PREFIX "_dropped_", i, arena) : after->columns[at].name;
    }
    for (size_t i = 0; i < middle->column_count; i++)
        middle->columns[i].generation =
            expression_visit_columns(middle->columns[i].generation, name_afterwards, tables, arena);
    for (size_t i = 0; i < middle->check_count; i++)
        middle->checks[i].expression =
            expression_visit_columns(middle->checks[i].expression, name_afterwards, tables, arena);
    for (size_t i = 0; i < middle->index_count; i++) {
        for (size_t k = 0; k < middle->indexes[i].part_count; k++) {
            struct index_part *part = &middle->indexes[i].parts[k];
            part->expression =
                expression_visit_columns(part->expression, name_afterwards, tables, arena);
        }
    }
    return table_seal(middle);
}

static void match_columns(struct alteration *alteration)
{
    const struct layout *before = &alteration->before, *after = &alteration->after;
    size_t count = before->table->column_count;
    alteration->successors = arena_alloc(alteration->arena, count * sizeof(int));
    bool retypes = false;
    for (size_t old = 0; old < count; old++) {
        int at = alteration->successors[old] = find_successor(before->table, old, after->table);
        if (at >= 0)
            retypes |=
                !name_identical(before->columns[old].type, after->columns[at].type) ||
                !name_identical(
                    refill_retyped(alteration->statement, before, old, after, (size_t)at), "");
    }
    /* PostgreSQL can neither change a generation nor retype what it reads. */
    for (size_t old = 0; old < count; old++) {
        int at = alteration->successors[old];
        if (at >= 0 && after->columns[at].computed &&
            (retypes || !name_identical(alteration->middle.details[old].generation,
                                        after->details[at].generation)))
            alteration->successors[old] = -1;
    }
}

static bool remakes_a_column(const struct alteration *alteration)
{
    const struct table *before = alteration->before.table;
    for (size_t old = 0; old < before->column_count; old++) {
        if (alteration->successors[old] != find_successor(before, old, alteration->after.table))
            return true;
    }
    return false;
}

static void match_pieces(struct alteration *alteration)
{
    const struct layout *before = &alteration->before, *middle = &alteration->middle,
                        *after = &alteration->after;
    bool comparable = middle->piece_count == before->piece_count && !remakes_a_column(alteration);
    alteration->stays = arena_alloc(alteration->arena, before->piece_count * sizeof(int));
    for (size_t old = 0; old < before->piece_count; old++) {
        const struct piece *piece = &before->pieces[old];
        alteration->stays[old] = -1;
        /* A constraint or a function that keeps its definition must keep its name too. */
        bool keeps_name =
            comparable && (piece->kind || !piece->step.undo ||
                           name_identical(piece->definition, middle->pieces[old].definition));
        for (size_t i = 0; keeps_name && alteration->stays[old] < 0 && i < after->piece_count;
             i++) {
            if (name_identical(middle->pieces[old].definition, after->pieces[i].definition) &&
                !is_listed(alteration->stays, old, i))
                alteration->stays[old] = (int)i;
        }
    }
}

/* The steps */

static void rename_pieces(struct alteration *alteration, const char *db, bool from_spare,
                          bool to_spare)
{
    struct arena *arena = alteration->arena;
    bool moves = !name_identical(alteration->before.name.db, alteration->after.name.db);
    for (size_t old = 0; old < alteration->before.piece_count; old++) {
        const struct piece *piece = &alteration->before.pieces[old];
        int at = alteration->stays[old];
        if (at < 0 || !piece->kind ||
            (!moves && name_identical(piece->name, alteration->after.pieces[at].name)))
            continue;
        const char *spare = name_numbered(OWN_PREFIX "_spare_", old, arena);
        run(alteration, "ALTER %s IF EXISTS %s RENAME TO %s", piece->kind,
            spelling_quote_name((struct name){db, from_spare ? spare : piece->name}, arena),
            spelling_quote(to_spare ? spare : alteration->after.pieces[at].name, arena));
    }
}

/* Spare names let things trade their names, and pass others on the way to another schema. */
static void rename_table(struct alteration *alteration)
{
    struct arena *arena = alteration->arena;
    struct name from = alteration->before.name, to = alteration->after.name;
    rename_pieces(alteration, from.db, false, true);
    if (!name_identical(from.db, to.db)) {
        run(alteration, "ALTER TABLE %s RENAME TO " OWN_PREFIX "_spare", alteration->before.quoted);
        run(alteration, "ALTER TABLE %s." OWN_PREFIX "_spare SET SCHEMA %s",
            spelling_quote(from.db, arena), spelling_quote(to.db, arena));
        from = (struct name){to.db, OWN_PREFIX "_spare"};
    }
    if (!name_identical(from.name, to.name))
        run(alteration, "ALTER TABLE %s RENAME TO %s", spelling_quote_name(from, arena),
            spelling_quote(to.name, arena));
    rename_pieces(alteration, to.db, true, false);
}

static void drop_and_rename_columns(struct alteration *alteration)
{
    const struct layout *before = &alteration->before, *after = &alteration->after;
    size_t count = before->table->column_count;
    for (int computed = 1; computed >= 0; computed--) {
        for (size_t old = 0; old < count; old++) {
            int at = alteration->successors[old];
            if (before->columns[old].computed != computed)
                continue;
            if (at < 0)
                run(alteration, "ALTER TABLE %s DROP COLUMN %s", after->quoted,
                    before->details[old].quoted);
            else if (computed && !after->columns[at].computed)
                run(alteration, "ALTER TABLE %s ALTER COLUMN %s DROP EXPRESSION", after->quoted,
                    before->details[old].quoted);
        }
    }
    for (int from_spare = 0; from_spare < 2; from_spare++) {
        for (size_t old = 0; old < count; old++) {
            int at = alteration->successors[old];
            const char *spare = name_numbered(OWN_PREFIX "_spare_", old, alteration->arena);
            if (at >= 0 && !name_identical(before->columns[old].name, after->columns[at].name))
                run(alteration, "ALTER TABLE %s RENAME COLUMN %s TO %s", after->quoted,
                    from_spare ? spare : before->details[old].quoted,
                    from_spare ? after->details[at].quoted : spare);
        }
    }
}

static void give_up(struct alteration *alteration, const char *verb, size_t at)
{
    if (!alteration->out->recopy)
        alteration->out->recopy = arena_printf(
            alteration->arena, "%s %s in a way that the target would not repeat exactly", verb,
            alteration->after.table->columns[at].name);
}

static const char *mark_if_changed(void *self, const char *name)
{
    const struct alteration *alteration = self;
    int at = table_find_column(alteration->after.table, name);
    for (size_t old = 0; at >= 0 && old < alteration->before.table->column_count; old++) {
        const struct column *was = &alteration->before.table->columns[old],
                            *is = &alteration->after.table->columns[at];
        if (find_successor(alteration->before.table, old, alteration->after.table) == at &&
            was->nullable == is->nullable && was->type.kind == is->type.kind &&
            was->type.scale == is->type.scale && was->type.form == is->type.form &&
            name_identical(was->type.collation, is->type.collation) &&
            was->type.label_count == is->type.label_count && !is->generated)
            return NULL;
    }
    return at >= 0 ? "" : NULL;
}

/* The source computes it again, from an expression or from columns that may have changed. */
static bool is_recomputed(struct alteration *alteration, size_t old, size_t at)
{
    const char *generation = alteration->after.table->columns[at].generation;
    return generation && !alteration->after.columns[at].computed &&
           (!name_identical(alteration->middle.table->columns[old].generation, generation) ||
            expression_visit_columns(generation, mark_if_changed, alteration, alteration->arena) !=
                generation);
}

static void change_column(struct alteration *alteration, size_t old, size_t at)
{
    const struct layout *before = &alteration->before, *after = &alteration->after;
    const struct column *was = &before->table->columns[old], *is = &after->table->columns[at];
    const char *quoted = after->details[at].quoted, *type = after->columns[at].type;
    const char *value = refill_retyped(alteration->statement, before, old, after, at);
    const char *nulls =
        was->nullable && !is->nullable ? refill_nulls(alteration->statement, after, at) : "";
    if (!value || !nulls || (is->auto_increment && !was->auto_increment) ||
        is_recomputed(alteration, old, at) ||
        (!name_identical(was->default_value, is->default_value) &&
         refill_default_misleads(alteration->statement, after, at))) {
        give_up(alteration, "changes", at);
        return;
    }
    const char *alter =
        arena_printf(alteration->arena, "ALTER TABLE %s ALTER COLUMN %s", after->quoted, quoted);
    const char *old_default = before->details[old].default_value,
               *new_default = after->details[at].default_value;
    bool retypes = *value || *nulls || !name_identical(before->columns[old].type, type);
    if (old_default && (retypes || !new_default))
        run(alteration, "%s DROP DEFAULT", alter);
    /* As a rewrite rather than an UPDATE, so that no trigger of the target's sees it. */
    if (*nulls)
        run(alteration, "%s TYPE %s USING CASE WHEN %s IS NULL THEN %s::%s ELSE %s END", alter,
            type, quoted, nulls, type, *value ? value : quoted);
    else if (retypes)
        run(alteration, "%s TYPE %s%s%s", alter, type, *value ? " USING " : "", value);
    if (new_default && (retypes || !name_identical(old_default, new_default)))
        run(alteration, "%s SET DEFAULT %s", alter, new_default);
    if (before->columns[old].nullable != after->columns[at].nullable)
        run(alteration, "%s %s NOT NULL", alter, after->columns[at].nullable ? "DROP" : "SET");
}

static void add_column(struct alteration *alteration, size_t at)
{
    const struct layout *after = &alteration->after;
    bool computed = after->columns[at].computed;
    const char *fill = computed ? NULL : refill_new_column(alteration->statement, after, at);
    const char *lasting = after->details[at].default_value;
    if (!fill && !computed) {
        give_up(alteration, "fills", at);
        return;
    }
    fill = name_identical(fill, "NULL") ? NULL : fill;
    run(alteration, "ALTER TABLE %s ADD COLUMN %s", after->quoted,
        layout_column_sql(after, at, fill));
    if (!name_identical(fill, lasting))
        run(alteration, "ALTER TABLE %s ALTER COLUMN %s %s%s", after->quoted,
            after->details[at].quoted, lasting ? "SET DEFAULT " : "DROP DEFAULT",
            lasting ? lasting : "");
}

static void add_steps(struct alteration *alteration)
{
    const struct layout *before = &alteration->before, *after = &alteration->after;
    struct conversion *out = alteration->out;
    size_t old_count = before->table->column_count;
    match_columns(alteration);
    match_pieces(alteration);
    for (size_t old = before->piece_count; old--;) {
        if (alteration->stays[old] < 0 && before->pieces[old].step.undo)
            run(alteration, "%s", before->pieces[old].step.undo);
    }
    rename_table(alteration);
    drop_and_rename_columns(alteration);
    for (size_t old = 0; old < old_count; old++) {
        if (alteration->successors[old] >= 0)
            change_column(alteration, old, (size_t)alteration->successors[old]);
    }
    for (int computed = 0; computed < 2; computed++) {
        for (size_t at = 0; at < after->table->column_count; at++) {
            if (after->columns[at].computed == computed &&
                !is_listed(alteration->successors, old_count, at))
                add_column(alteration, at);
        }
    }
    for (size_t i = 0; i < after->piece_count; i++) {
        if (!is_listed(alteration->stays, before->piece_count, i))
            *ARENA_PUSH(&out->arena, out->steps, out->step_count) = after->pieces[i].step;
    }
}

static bool alter_table(const struct convert_target *target, const struct statement *statement,
                        const struct table_change *change, struct conversion *out,
                        struct error *err)
{
    struct alteration alteration = {target, statement, out, &out->arena};
    struct conversion scratch = {0};
    const struct table *middle = under_new_names(change->before, change->after);
    bool ok = layout_build(&alteration.before, target, change->before, &scratch, err) &&
              layout_build(&alteration.middle, target, middle, &scratch, err) &&
              layout_build(&alteration.after, target, change->after, out, err);
    if (ok)
        add_steps(&alteration);
    table_unref(middle);
    arena_free(&scratch.arena);
    return ok;
}

static bool carry_out(const struct convert_target *target, const struct statement *statement,
                      const struct table_change *change, struct conversion *out, struct error *err)
{
    struct layout layout;
    if (change->before && change->after && statement->kind != STATEMENT_TRUNCATE)
        return alter_table(target, statement, change, out, err);
    if (change->before) {
        struct name name = {change->before->db, change->before->name};
        conversion_add_step(out, STEP_TABLE, arena_printf(&out->arena, "%s.%s", name.db, name.name),
                            "%s %s", change->after ? "TRUNCATE" : "DROP TABLE IF EXISTS",
                            spelling_quote_table(name, &out->arena));
        return true;
    }
    if (!layout_build(&layout, target, change->after, out, err))
        return false;
    for (size_t at = 0; at < change->after->column_count; at++) {
        if (refill_default_misleads(statement, &layout, at))
            out->recopy = "gives a default that the target would not repeat exactly";
    }
    if (change->after->sequence)
        out->recopy = "makes a row that is not in the log";
    layout_add_steps(&layout, out);
    return true;
}

bool alter_statement(const struct convert_target *target, const struct statement *statement,
                     const struct table_change *changes, size_t change_count,
                     struct conversion *out, struct error *err)
{
    if (statement->kind == STATEMENT_UNKNOWN)
        out->recopy = "is not understood, and so cannot be translated";
    else if (statement->kind == STATEMENT_ALTER_TABLE && refill_moves_rows(statement))
        out->recopy = "moves rows that are not in the log";
    for (size_t i = 0; i < change_count; i++) {
        if ((changes[i].before || changes[i].after) &&
            !carry_out(target, statement, &changes[i], out, err))
            return false;
    }
    return true;
}
