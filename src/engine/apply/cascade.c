#include "engine/apply/cascade.h"

#include "sql/expression.h"

enum {
    DEEPEST = 30 /* MySQL stops at 15, so only rows that differ from the source's could go on. */
};

/* A row that was changed, as a literal for each column that a child refers to; NULL for the rest.
 */
struct wave {
    const struct table *table;
    const char **old, **now; /* No `now` if it was deleted. */
    unsigned depth;
};

static bool spread(const struct cascade *cascade, const struct wave *wave, struct error *err);

static bool refers_to(const struct foreign_key *key, const struct table *parent)
{
    return foreign_key_acts(key) && strcmp(key->parent_table, parent->name) == 0 &&
           strcmp(key->parent_db, parent->db) == 0;
}

/* Marks the columns that any child refers to, and tells whether there are any. */
static bool mark_referred(const struct cascade *cascade, const struct table *table, bool *referred)
{
    bool any = false;
    for (size_t i = 0; i < cascade->child_count; i++) {
        const struct table *child = cascade->children[i];
        for (const struct foreign_key *key = child->foreign_keys;
             key < child->foreign_keys + child->foreign_key_count; key++) {
            for (size_t part = 0; refers_to(key, table) && part < key->column_count; part++) {
                int at = table_find_column(table, key->parent_columns[part]);
                if (at >= 0)
                    any = referred[at] = true;
            }
        }
    }
    return any;
}

/* The rows of one child that one key of a wave reaches. */
struct reach {
    const struct job *job;
    struct arena arena;
    const struct table *child;
    struct buf where, assignments; /* No assignments if they are deleted. */
    const char **values;           /* What is assigned, by column. */
};

static void put_column(struct reach *reach, struct buf *out, const char *before, size_t column)
{
    const struct driver *to = reach->job->to;
    buf_str(out, before);
    to->dialect->put_name(
        out, (struct name){.name = to->convert->column_name(reach->child->columns[column].name,
                                                            &reach->arena)});
}

/* False if the key takes no action. */
static bool plan(struct reach *reach, const struct wave *wave, const struct foreign_key *key)
{
    enum fk_action action = wave->now ? key->on_update : key->on_delete;
    bool changes = !wave->now;
    for (size_t i = 0; i < key->column_count; i++) {
        int at = table_find_column(wave->table, key->parent_columns[i]);
        if (at < 0 || !wave->old[at])
            return false;
        changes = changes || strcmp(wave->old[at], wave->now[at]) != 0;
        put_column(reach, &reach->where, i ? " AND " : " WHERE ", (size_t)key->columns[i]);
        buf_printf(&reach->where, "=%s", wave->old[at]);
        if (!wave->now && action == FK_CASCADE)
            continue;
        reach->values[key->columns[i]] = wave->now && action == FK_CASCADE ? wave->now[at] : "NULL";
        put_column(reach, &reach->assignments, i ? "," : " SET ", (size_t)key->columns[i]);
        buf_printf(&reach->assignments, "=%s", reach->values[key->columns[i]]);
    }
    return changes && (action == FK_CASCADE || action == FK_SET_NULL);
}

struct inputs {
    const struct table *table;
    bool *changed; /* By column. */
    bool any;
};

static const char *note_input(void *self, const char *name)
{
    struct inputs *inputs = self;
    int at = table_find_column(inputs->table, name);
    inputs->any |= at >= 0 && inputs->changed[at];
    return NULL;
}

/* A column that the source computes from an assigned one, and that the target only stores. */
static const struct column *find_stale(struct reach *reach)
{
    const struct table *child = reach->child;
    bool *changed = arena_zalloc(&reach->arena, child->column_count);
    for (size_t i = 0; i < child->column_count; i++)
        changed[i] = reach->values[i];
    for (size_t i = 0; i < child->column_count; i++) {
        const struct column *column = &child->columns[i];
        struct inputs inputs = {child, changed};
        expression_visit_columns(column->generation, note_input, &inputs, &reach->arena);
        if (!inputs.any)
            continue;
        changed[i] = true;
        const struct table *target = job_target_table(reach->job, name_of(child));
        const char *name = reach->job->to->convert->column_name(column->name, &reach->arena);
        int at = target ? table_find_column(target, name) : -1;
        if (at >= 0 && !target->columns[at].generated)
            return column;
    }
    return NULL;
}

static bool refuse_stale(const struct table *child, const struct column *column, struct error *err)
{
    error_format(err, ERROR_UNSUPPORTED,
                 "a cascade changes the generated column %s.%s.%s, which is not in the log and "
                 "which the target does not compute",
                 child->db, child->name, column->name);
    return error_hint(err, "have migrate copy that table again with --recopy TABLE");
}

static bool read_reached(struct reach *reach, struct writer *writer, const bool *referred,
                         struct result *rows, struct error *err)
{
    if (!writer_flush(writer, err))
        return false;
    struct buf *sql = writer_add(writer, "SELECT NULL");
    for (size_t i = 0; i < reach->child->column_count; i++) {
        if (referred[i]) {
            put_column(reach, sql, ",CAST(", i);
            buf_str(sql, " AS text)");
        }
    }
    buf_str(sql, " FROM ");
    writer->driver->dialect->put_name(sql, name_of(reach->child));
    buf_str(sql, buf_text(&reach->where));
    return writer_query(writer, rows, err);
}

static bool spread_from_row(const struct cascade *cascade, const struct reach *reach,
                            const bool *referred, const struct field *field, unsigned depth,
                            struct error *err)
{
    struct arena arena = {0};
    struct buf literal = {0};
    size_t count = reach->child->column_count;
    struct wave wave = {reach->child, arena_zalloc(&arena, count * sizeof(char *)), NULL, depth};
    wave.now = reach->assignments.len ? arena_zalloc(&arena, count * sizeof(char *)) : NULL;
    for (size_t i = 0; i < count; i++) {
        if (!referred[i] || !(++field)->bytes)
            continue;
        literal.len = 0;
        cascade->job->to->dialect->put_text(&literal, field->bytes, field->len);
        wave.old[i] = arena_strdup(&arena, buf_text(&literal));
        if (wave.now)
            wave.now[i] = reach->values[i] ? reach->values[i] : wave.old[i];
    }
    bool ok = spread(cascade, &wave, err);
    buf_free(&literal);
    arena_free(&arena);
    return ok;
}

/* Only a child that is a parent itself costs a round trip. */
static bool act(const struct cascade *cascade, const struct wave *wave, const struct table *child,
                const struct foreign_key *key, struct error *err)
{
    struct writer *writer = cascade->writer;
    struct reach reach = {cascade->job, .child = child};
    struct result rows = {0};
    reach.values = arena_zalloc(&reach.arena, child->column_count * sizeof *reach.values);
    bool *referred = arena_zalloc(&reach.arena, child->column_count);
    bool acts = plan(&reach, wave, key);
    const struct column *stale = acts && reach.assignments.len ? find_stale(&reach) : NULL;
    bool ok = !acts || !(mark_referred(cascade, child, referred) || stale) ||
              read_reached(&reach, writer, referred, &rows, err);
    if (ok && stale && rows.row_count)
        ok = refuse_stale(child, stale, err);
    if (ok && acts) {
        writer_add(writer, "%s %t%s%s", reach.assignments.len ? "UPDATE" : "DELETE FROM",
                   name_of(child), buf_text(&reach.assignments), buf_text(&reach.where));
        ok = writer_flush_if_full(writer, err);
    }
    for (size_t i = 0; ok && i < rows.row_count; i++)
        ok = spread_from_row(cascade, &reach, referred, result_row(&rows, i), wave->depth + 1, err);
    arena_free(&rows.arena);
    buf_free(&reach.where);
    buf_free(&reach.assignments);
    arena_free(&reach.arena);
    return ok;
}

static bool spread(const struct cascade *cascade, const struct wave *wave, struct error *err)
{
    if (wave->depth > DEEPEST)
        return error_set(err, ERROR_DRIFT, "its cascade goes deeper than the source's can have");
    for (size_t i = 0; i < cascade->child_count; i++) {
        const struct table *child = cascade->children[i];
        for (const struct foreign_key *key = child->foreign_keys;
             key < child->foreign_keys + child->foreign_key_count; key++) {
            if (refers_to(key, wave->table) && !act(cascade, wave, child, key, err))
                return false;
        }
    }
    return true;
}

static const char *literal_of(const struct cascade *cascade, const struct type *type,
                              const struct cell *cell, struct arena *arena)
{
    struct buf text = {0};
    cascade->job->to->dialect->put_value(&text, type, cell);
    const char *literal = arena_strdup(arena, buf_text(&text));
    buf_free(&text);
    return literal;
}

bool cascade_run(const struct cascade *cascade, const struct binding *binding,
                 const struct change *change, struct error *err)
{
    const struct table *table = change->table;
    struct arena arena = {0};
    size_t count = table->column_count;
    bool *referred = arena_zalloc(&arena, count), ok = true;
    struct wave wave = {table, arena_zalloc(&arena, count * sizeof(char *)),
                        change->after ? arena_zalloc(&arena, count * sizeof(char *)) : NULL};
    mark_referred(cascade, table, referred);
    for (size_t i = 0; ok && i < count; i++) {
        const struct type *type = &binding->table->columns[i].type;
        bool is_set = change->after && change->after[i].state != CELL_ABSENT;
        if (referred[i] && change->before[i].state == CELL_ABSENT && (is_set || !change->after)) {
            error_format(err, ERROR_UNSUPPORTED,
                         "%s: the log leaves out the old %s.%s.%s, from which changes cascade",
                         change->txn->pos, table->db, table->name, table->columns[i].name);
            ok = error_hint(err, "set binlog_row_image=FULL on the source, and have migrate copy "
                                 "the table again with --recopy TABLE");
        } else if (referred[i] && change->before[i].state == CELL_VALUE) {
            wave.old[i] = literal_of(cascade, type, &change->before[i], &arena);
            if (wave.now)
                wave.now[i] =
                    is_set ? literal_of(cascade, type, &change->after[i], &arena) : wave.old[i];
        }
    }
    ok = ok && spread(cascade, &wave, err);
    arena_free(&arena);
    return ok;
}
