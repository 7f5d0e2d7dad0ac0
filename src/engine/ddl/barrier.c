#include "engine/ddl/barrier.h"

#include "base/log.h"
#include "base/word.h"
#include "engine/check.h"
#include "engine/control/skips.h"
#include "engine/copy/tables.h"
#include "engine/ddl/merged.h"
#include "engine/ddl/rename.h"
#include "engine/ddl/shadow.h"
#include "engine/loop/tag.h"

#include <ctype.h>

#include <strings.h>

static bool is_selected(const struct job *job, const struct mention *mention)
{
    return selection_has_table(&job->spec->stage.selection, mention->db, mention->name);
}

static const struct mention *find_mention(const struct statement *statement, enum mention_role role)
{
    for (size_t i = 0; i < statement->mention_count; i++) {
        if (statement->mentions[i].role == role)
            return &statement->mentions[i];
    }
    return NULL;
}

static bool is_in_database(const struct job_table *table, const struct statement *statement)
{
    return statement->kind == STATEMENT_DROP_DATABASE && table->state != TABLE_GONE &&
           strcmp(table->source.db, statement->mentions->db) == 0;
}

/* A statement that is not understood may concern any table whose name is in its text. */
static bool is_in_text(const struct job_table *table, const struct statement *statement)
{
    return statement->kind == STATEMENT_UNKNOWN && !find_mention(statement, MENTION_SUBJECT) &&
           strcasestr(statement->sql, table->source.name);
}

/* Gives the followed tables that the statement may change, for the caller to free. */
static struct job_table **list_affected(struct job *job, const struct statement *statement,
                                        size_t *count)
{
    struct job_table **tables = NULL;
    *count = 0;
    for (size_t i = 0; i < statement->mention_count; i++) {
        const struct mention *mention = &statement->mentions[i];
        struct job_table *table =
            mention_is_changed(mention) ? job_find_table(job, mention_name(mention)) : NULL;
        if (job_table_is_followed(table))
            *ARRAY_PUSH(tables, *count) = table;
    }
    /* The record of a merged table names only one of its shards. */
    for (size_t i = 0; statement->kind == STATEMENT_DROP_DATABASE && i < statement->change_count;
         i++) {
        const struct table *shard = statement->changes[i].before;
        struct job_table *table = shard && stage_merges(&job->spec->stage, shard)
                                      ? job_find_table(job, name_of(shard))
                                      : NULL;
        if (job_table_is_followed(table))
            *ARRAY_PUSH(tables, *count) = table;
    }
    bool any = statement->writes_unknown && stage_concerns(&job->spec->stage, statement);
    bool wide =
        any || statement->kind == STATEMENT_DROP_DATABASE || statement->kind == STATEMENT_UNKNOWN;
    for (size_t i = 0; wide && i < job->progress.tables.count; i++) {
        struct job_table *table = job->progress.tables.entries[i].value;
        if (job_table_is_followed(table) &&
            (any || is_in_database(table, statement) || is_in_text(table, statement)))
            *ARRAY_PUSH(tables, *count) = table;
    }
    return tables;
}

static bool stop_at(const struct barrier *barrier, const struct job_table *table, struct error *err)
{
    const struct statement *statement = barrier->statement;
    const char *pos = barrier->txn->pos, *db = table ? table->source.db : "",
               *name = table ? table->source.name : "";
    int shown = SHOWN_SQL_BYTES;
    struct word word = word_of("%n.%n", db, name);
    if (statement->kind == STATEMENT_DML) {
        error_format(
            err, ERROR_UNSUPPORTED,
            "%s: a change that may reach %s.%s was logged as a statement, without its rows: %.*s",
            pos, db, name, shown, statement->sql);
        return error_hint(err,
                          "make every connection to the source use binlog_format=ROW, then run "
                          "migrate with --recopy %s",
                          word.text);
    }
    if (statement->kind == STATEMENT_UNKNOWN) {
        error_format(err, ERROR_UNSUPPORTED, "%s: cannot follow a statement on %s.%s (%s): %.*s",
                     pos, db, name,
                     statement->problem ? statement->problem : "it is not understood", shown,
                     statement->sql);
        return error_hint(err,
                          "run again with --on-ddl unknown=apply to pass it to the target as it is "
                          "(the table is then read again from "
                          "the source, or from --define FILE), with --recopy %s to copy the "
                          "table again, or with --park %s to carry on without it",
                          word.text, word.text);
    }
    if (statement->kind == STATEMENT_DROP_DATABASE) {
        error_format(err, ERROR_CONFIG,
                     "%s: the source dropped the database %s, which would destroy tables on the "
                     "target: %.*s",
                     pos, statement->mentions->db, shown, statement->sql);
        return error_hint(err, "--on-ddl drop-database=apply drops them too, and --on-ddl "
                               "drop-database=skip keeps them");
    }
    error_format(err, ERROR_CONFIG,
                 "%s: stopped by --on-ddl at a change to the schema%s%s%s%s: %.*s", pos,
                 table ? " of " : "", db, table ? "." : "", name, shown, statement->sql);
    return error_hint(err, "all before it has been applied; run again with --on-ddl apply, or make "
                           "the change by hand and pass it with --on-ddl skip");
}

/* An engine such as MyISAM ignores foreign keys; on the target they would cascade. */
static bool has_ignored_keys(const struct statement *statement)
{
    const struct table *source = statement->change_count ? statement->changes[0].after : NULL;
    return source && !source->foreign_key_count && find_mention(statement, MENTION_PARENT);
}

static bool drop_ignored_keys(struct barrier *barrier, struct name target, struct error *err)
{
    const struct table *made = job_target_table(barrier->job, target);
    if (!has_ignored_keys(barrier->statement) || !made || !made->foreign_key_count)
        return true;
    struct buf clauses = {0};
    for (size_t i = 0; i < made->foreign_key_count; i++) {
        buf_str(&clauses, i ? ", DROP FOREIGN KEY " : " DROP FOREIGN KEY ");
        barrier->job->to->dialect->put_name(&clauses,
                                            (struct name){.name = made->foreign_keys[i].name});
    }
    bool ok = barrier_run_own(barrier, "ALTER TABLE ", target, buf_text(&clauses), err);
    buf_free(&clauses);
    return ok;
}

/* Runs the statement as it stands, on the target's names. */
static bool run_statement(struct barrier *barrier, struct error *err)
{
    struct job *job = barrier->job;
    const struct statement *statement = barrier->statement;
    const struct mention *partner = find_mention(statement, MENTION_PARTNER);
    struct name names[] = {job_target_name(job, mention_name(statement->mentions)),
                           partner ? job_target_name(job, mention_name(partner))
                                   : (struct name){0}};
    struct buf script = {0};
    const char *why = barrier_render(barrier, (struct name){0}, &script);
    bool ok = (!why || barrier->skips || barrier_recopy(barrier, why, err)) &&
              barrier_run(barrier, &script, names, partner ? 2 : 1, partner != NULL, err);
    buf_free(&script);
    if (!ok && has_ignored_keys(statement) &&
        (err->kind == ERROR_CONFIG || err->kind == ERROR_DRIFT))
        return barrier_recopy(
            barrier, "has a foreign key that the source ignored and the target refuses", err);
    return ok && drop_ignored_keys(barrier, names[0], err) &&
           (statement->keeps_columns || rename_reread_children(job, names[0], err));
}

static bool on_create(struct barrier *barrier, struct error *err)
{
    struct job *job = barrier->job;
    const struct statement *statement = barrier->statement;
    const struct mention *subject = statement->mentions,
                         *model = find_mention(statement, MENTION_TEMPLATE);
    if (!is_selected(job, subject))
        return true;
    struct name target = job_target_name(job, mention_name(subject));
    struct job_table *table = job_find_table(job, mention_name(subject));
    if (job_table_is_followed(table) && !statement->change_count &&
        strcasestr(statement->sql, "IF NOT EXISTS"))
        return true;
    if (!barrier->skips) {
        if (statement->fill == FILL_ARBITRARY)
            return barrier_recopy(barrier, "makes a table that the rules cannot define", err);
        if (model && !job_table_is_followed(job_find_table(job, mention_name(model))))
            return barrier_recopy(
                barrier, "takes its definition from a table that the target does not have", err);
        const struct intent *intent = &job->progress.intent;
        bool resumed =
            intent->txn && strcmp(intent->txn, barrier->txn->id) == 0 && intent->fingerprint;
        if (!table && !resumed && job_target_table(job, target)) {
            if (job->spec->existing != EXISTING_DROP) {
                error_format(err, ERROR_CONFIG,
                             "%s: the source created %s.%s, and the target has a table %s.%s that "
                             "is not this job's",
                             barrier->txn->pos, subject->db, subject->name, target.db, target.name);
                return error_hint(
                    err, "rename or drop that one, or have it dropped with --existing drop");
            }
            if (!job_run_ddl(job, "DROP TABLE IF EXISTS %t", mention_name(subject), target, err))
                return false;
        }
        if (!job_ensure_database(job, target.db,
                                 catalog_database_collation(&job->progress.catalog, subject->db),
                                 err))
            return false;
    }
    if (!run_statement(barrier, err))
        return false;
    table = progress_put(&job->progress, target, mention_name(subject), TABLE_FOLLOWED);
    table->created = !barrier->skips;
    shadow_note(barrier, table);
    return true;
}

static bool on_alter(struct barrier *barrier, struct error *err)
{
    struct job *job = barrier->job;
    const struct statement *statement = barrier->statement;
    const struct mention *partner = find_mention(statement, MENTION_PARTNER);
    struct job_table *table = job_find_table(job, mention_name(statement->mentions));
    struct job_table *other = partner ? job_find_table(job, mention_name(partner)) : NULL;
    bool has_both = job_table_is_followed(table) && job_table_is_followed(other);
    if (partner && !has_both && !barrier->skips &&
        (job_table_is_followed(table) || is_selected(job, partner)))
        return barrier_recopy(barrier,
                              "moves rows from or to a table that the target does not have", err);
    if (job_table_is_followed(table) && statement->fill == FILL_ARBITRARY && !barrier->skips)
        return barrier_recopy(barrier, "leaves rows or values that the target would not repeat",
                              err);
    if (find_mention(statement, MENTION_NEW_NAME))
        return rename_tables(barrier, true, err);
    if (!job_table_is_followed(table))
        return true;
    if (!run_statement(barrier, err))
        return false;
    if (other && !job_target_table(job, other->target))
        progress_set_state(&job->progress, other, TABLE_GONE);
    shadow_note(barrier, table);
    return true;
}

/* The records go only once every step has run, so that a second attempt counts the same steps. */
static bool drop_tables(struct barrier *barrier, struct error *err)
{
    struct job *job = barrier->job;
    const struct statement *statement = barrier->statement;
    struct job_table **tables = NULL;
    size_t count = 0;
    for (size_t i = 0; statement->kind == STATEMENT_DROP_TABLE && i < statement->mention_count; i++)
        *ARRAY_PUSH(tables, count) = job_find_table(job, mention_name(&statement->mentions[i]));
    for (size_t i = 0; statement->kind == STATEMENT_DROP_DATABASE && i < job->progress.tables.count;
         i++) {
        if (is_in_database(job->progress.tables.entries[i].value, statement))
            *ARRAY_PUSH(tables, count) = job->progress.tables.entries[i].value;
    }
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        if (tables[i] && (tables[i]->state == TABLE_FOLLOWED || tables[i]->state == TABLE_LEFT))
            ok = barrier_run_own(barrier, "DROP TABLE IF EXISTS ", tables[i]->target, "", err);
    }
    for (size_t i = 0; ok && i < count; i++) {
        if (tables[i] && tables[i]->state != TABLE_PARKED)
            progress_set_state(&job->progress, tables[i], TABLE_GONE);
    }
    free(tables);
    return ok;
}

static bool target_has_tables(const struct job *job, const char *db)
{
    const struct table *table;
    for (size_t at = 0; (table = catalog_next(&job->target_catalog, &at));) {
        if (strcmp(table->db, db) == 0)
            return true;
    }
    return false;
}

static bool on_database(struct barrier *barrier, struct error *err)
{
    struct job *job = barrier->job;
    enum statement_kind kind = barrier->statement->kind;
    const struct mention *mention = find_mention(barrier->statement, MENTION_DATABASE);
    const char *source_db = mention ? mention->db : barrier->statement->context.db;
    if (!source_db || !selection_has_database(&job->spec->stage.selection, source_db))
        return true;
    const char *db = job_target_name(job, (struct name){source_db}).db;
    if (kind == STATEMENT_DROP_DATABASE) {
        if (!drop_tables(barrier, err))
            return false;
        if (job->spec->on_ddl[kind] != DDL_APPLY || target_has_tables(job, db) ||
            strcmp(db, job->spec->progress_db) == 0)
            return true;
        catalog_set_database(&job->target_catalog, db, NULL);
        return barrier_run_own(barrier, job->to->dialect->drop_database, (struct name){db}, "",
                               err);
    }
    const char *collation = catalog_database_collation(&job->progress.catalog, source_db);
    bool exists = catalog_database_collation(&job->target_catalog, db) != NULL;
    if (barrier->skips || !exists)
        return barrier->skips || job_ensure_database(job, db, collation, err);
    if (!collation || (kind == STATEMENT_CREATE_DATABASE && target_has_tables(job, db)))
        return true;
    struct buf *sql = writer_add(&job->writer, "");
    job->to->dialect->put_database(job->target, sql, db, collation, true);
    tag_pass_on(job, sql, barrier->statement, NULL, 0);
    return writer_flush(&job->writer, err);
}

static bool check_new_parents(const struct barrier *barrier, struct error *err)
{
    const struct statement *statement = barrier->statement;
    const struct selection *selection = &barrier->job->spec->stage.selection;
    bool renames = find_mention(statement, MENTION_NEW_NAME) && !shadow_is_swap(barrier);
    bool may_add = !barrier->skips && (renames || find_mention(statement, MENTION_PARENT));
    for (size_t i = 0; may_add && i < statement->change_count; i++) {
        const struct table *table = statement->changes[i].after;
        if (table && selection_has_table(selection, table->db, table->name) &&
            !check_cascades_into(barrier->job, table, err))
            return error_wrap(err, "%s", barrier->txn->pos);
    }
    return true;
}

static bool carry_out(struct barrier *barrier, struct error *err)
{
    const struct statement *statement = barrier->statement;
    if (statement->kind != STATEMENT_DML && merged_is_hit(barrier->job, statement))
        return merged_cross(barrier, err);
    if (statement->kind <= STATEMENT_DROP_DATABASE)
        return on_database(barrier, err);
    if (statement->kind == STATEMENT_DML || !statement->mention_count ||
        statement->mentions->role != MENTION_SUBJECT)
        return true;
    if (statement->kind == STATEMENT_CREATE_TABLE)
        return on_create(barrier, err);
    if (statement->kind == STATEMENT_DROP_TABLE)
        return drop_tables(barrier, err);
    if (statement->kind == STATEMENT_RENAME_TABLE && statement->fill == FILL_ARBITRARY &&
        !barrier->skips)
        return barrier_recopy(barrier, "brings a table under other rules", err);
    if (statement->kind == STATEMENT_RENAME_TABLE)
        return rename_tables(barrier, false, err);
    /* What was not understood may have made a table. */
    if (statement->kind == STATEMENT_UNKNOWN &&
        !job_find_table(barrier->job, mention_name(statement->mentions)))
        return on_create(barrier, err);
    return on_alter(barrier, err);
}

/* Before a new snapshot no DDL is run: the tables that it touches are copied with the others. */
static bool give_up_tables(struct barrier *barrier, struct job_table **tables, size_t count,
                           struct error *err)
{
    struct job *job = barrier->job;
    const struct statement *statement = barrier->statement;
    count = barrier->skips ? 0 : count;
    for (size_t i = 0; i < count; i++)
        job_unfollow(job, tables[i]);
    for (size_t i = 0; !barrier->skips && i < statement->change_count; i++) {
        const struct table *before = statement->changes[i].before;
        struct job_table *table = before ? job_find_table(job, name_of(before)) : NULL;
        if (job_table_is_followed(table)) {
            job_unfollow(job, table);
            count++;
        }
    }
    for (size_t i = 0; i < job->progress.tables.count; i++) {
        struct job_table *table = job->progress.tables.entries[i].value;
        if (table->state == TABLE_LOADING && tables_is_hit(statement, table->source)) {
            job_unfollow(job, table);
            count++;
        }
    }
    return !count || job_wipe_unfollowed(job, err);
}

static bool raced_with_copy(const struct barrier *barrier, struct job_table *const *tables,
                            size_t count)
{
    for (size_t i = 0; barrier->checkpoint && i < count; i++) {
        if (tables[i]->read_at &&
            barrier->job->from->capture->contains(tables[i]->read_at, barrier->checkpoint))
            return true;
    }
    return false;
}

static bool has_word(const char *text, const char *word)
{
    size_t len = strlen(word);
    for (const char *at = text; (at = strcasestr(at, word)); at++) {
        if ((at == text || !(isalnum((uint8_t)at[-1]) || at[-1] == '_')) &&
            !isalnum((uint8_t)at[len]) && at[len] != '_')
            return true;
    }
    return false;
}

/* Adds the followed tables that a write to others may reach through today's views and triggers. */
static bool add_reached(struct job *job, const struct statement *statement,
                        struct job_table ***tables, size_t *count, struct error *err)
{
    struct buf text = {0};
    bool ok = true, can_ask = job->source && job->from->describe->side_effects;
    for (size_t i = 0; ok && can_ask && i < statement->mention_count; i++) {
        const struct mention *mention = &statement->mentions[i];
        ok = mention->role != MENTION_SUBJECT ||
             job->from->describe->side_effects(job->source, mention_name(mention), &text, err);
    }
    for (size_t i = 0; text.len && i < job->progress.tables.count; i++) {
        struct job_table *table = job->progress.tables.entries[i].value;
        if (job_table_is_followed(table) && has_word(buf_text(&text), table->source.name))
            *ARRAY_PUSH(*tables, *count) = table;
    }
    buf_free(&text);
    return ok;
}

static bool decide(struct barrier *barrier, struct job_table **tables, size_t count,
                   struct error *err)
{
    struct job *job = barrier->job;
    const struct statement *statement = barrier->statement;
    enum statement_kind kind = statement->kind;
    bool is_echo = tag_is_echo(job, statement);
    enum ddl_policy policy =
        is_echo || skips_has(job, barrier->txn) ? DDL_SKIP : job->spec->on_ddl[kind];
    bool concerns = count || (kind != STATEMENT_DROP_DATABASE && !barrier->before_snapshot &&
                              (kind != STATEMENT_UNKNOWN || statement->mention_count) &&
                              stage_concerns(&job->spec->stage, statement));
    bool curable = barrier->before_snapshot && kind >= STATEMENT_DML;
    if (concerns && policy == DDL_STOP && !curable) {
        const struct mention *subject = find_mention(statement, MENTION_SUBJECT);
        struct job_table named = {.source = subject ? mention_name(subject)
                                                    : (struct name){statement->context.db, "*"}};
        return stop_at(barrier,
                       count                                                   ? tables[0]
                       : named.source.db && (subject || kind >= STATEMENT_DML) ? &named
                                                                               : NULL,
                       err);
    }
    if (kind == STATEMENT_DML && !concerns)
        log_warn_once("the source logs changes to other tables as statements; what those do to "
                      "this job's tables "
                      "through a routine, or a trigger or view that this account cannot see, is "
                      "not carried over");
    barrier->skips = policy == DDL_SKIP;
    if (concerns && !barrier->before_snapshot && !is_echo)
        log_info("%s: %s \"%.*s\"", barrier->txn->pos, barrier->skips ? "skipping" : "applying",
                 SHOWN_SQL_BYTES / 3, statement->sql);
    if (barrier->before_snapshot)
        return give_up_tables(barrier, tables, count, err);
    for (size_t i = 0; (!barrier->skips || is_echo) && i < count; i++)
        shadow_disown(job, tables[i]);
    if (!barrier->skips && raced_with_copy(barrier, tables, count))
        return barrier_recopy(barrier, "came between the snapshot and the reading of its table",
                              err);
    return check_new_parents(barrier, err) && carry_out(barrier, err);
}

bool barrier_cross(struct barrier *barrier, struct error *err)
{
    struct job *job = barrier->job;
    const struct statement *statement = barrier->statement;
    enum statement_kind kind = statement->kind;
    bool handled = false;
    if (!barrier->before_snapshot && job->spec->on_ddl[STATEMENT_ALTER_TABLE] == DDL_APPLY &&
        !skips_has(job, barrier->txn) && !shadow_intercept(barrier, &handled, err))
        return false;
    if (handled || kind == STATEMENT_ACCOUNT || kind == STATEMENT_OTHER)
        return true;
    if (kind == STATEMENT_VIEW || kind == STATEMENT_PROGRAM) {
        if (stage_concerns(&job->spec->stage, statement))
            log_warn("%s: changes to views, triggers, routines and events are not followed: %.*s",
                     barrier->txn->pos, SHOWN_SQL_BYTES / 3, statement->sql);
        return true;
    }
    size_t count;
    struct job_table **tables = list_affected(job, statement, &count);
    bool ok =
        (kind != STATEMENT_DML || count || add_reached(job, statement, &tables, &count, err)) &&
        decide(barrier, tables, count, err);
    free(tables);
    return ok;
}
