#include "engine/script/replay.h"

#include "base/log.h"
#include "engine/script/script.h"
#include "transform/stage.h"

struct replay {
    struct encoder base;
    const struct stage *stage;
    struct script script;
    struct arena names; /* Of the statement in hand. */
    bool labelled;      /* The transaction in hand has its comment. */
};

static struct name rename_mention(void *context, const struct mention *mention)
{
    struct replay *self = context;
    return stage_rename(self->stage, (struct name){mention->db, mention->name}, &self->names);
}

/* Whether all the tables that a database could have are selected, and stay together. */
static bool is_taken_whole(const struct stage *stage, const char *db)
{
    const struct selection *selection = &stage->selection;
    bool whole = !patterns_match(&selection->exclude, db, NULL, selection->fold) &&
                 !patterns_match(&selection->parked, db, NULL, selection->fold) &&
                 selection_has_table(selection, db, "");
    for (size_t i = 0; i < stage->rename_count; i++) {
        const struct pattern *from = &stage->renames[i].from;
        whole &= !pattern_matches(from, db, NULL, selection->fold) ||
                 pattern_matches(from, db, "", selection->fold);
    }
    return whole;
}

static bool reaches_past_selection(const struct stage *stage, const struct statement *statement)
{
    for (size_t i = 0; i < statement->mention_count; i++) {
        const struct mention *mention = &statement->mentions[i];
        bool changed = mention->role == MENTION_SUBJECT || mention->role == MENTION_NEW_NAME ||
                       mention->role == MENTION_PARTNER;
        if (changed && !selection_has_table(&stage->selection, mention->db, mention->name))
            return true;
        if (mention->role == MENTION_DATABASE && statement->kind == STATEMENT_DROP_DATABASE &&
            !is_taken_whole(stage, mention->db))
            return true;
    }
    return false;
}

/* The rows of other shards would go too, or old rows would get what the rules have not seen. */
static bool defies_rules(const struct stage *stage, const struct statement *statement)
{
    for (size_t i = 0; i < statement->change_count; i++) {
        const struct table_change *change = &statement->changes[i];
        const struct table *table = change->before ? change->before : change->after;
        if (table && stage_has_rules(stage, (struct name){table->db, table->name}) &&
            (statement->fill == FILL_ARBITRARY || stage_merges(stage, table)))
            return true;
    }
    return false;
}

static void drop_if_selected(struct replay *self, struct name name, struct buf *out)
{
    if (!selection_has_table(&self->stage->selection, name.db, name.name))
        return;
    buf_str(out, "DROP TABLE IF EXISTS ");
    self->script.dialect->put_name(out, stage_rename(self->stage, name, &self->names));
    buf_str(out, ";\n");
}

/* In place of a statement that would drop other tables too. */
static void drop_selected(struct replay *self, const struct statement *statement, struct buf *out)
{
    for (size_t i = 0; i < statement->mention_count; i++) {
        const struct mention *mention = &statement->mentions[i];
        if (mention->role == MENTION_SUBJECT)
            drop_if_selected(self, (struct name){mention->db, mention->name}, out);
    }
    for (size_t i = 0; statement->kind == STATEMENT_DROP_DATABASE && i < statement->change_count;
         i++) {
        const struct table *table = statement->changes[i].before;
        if (table)
            drop_if_selected(self, (struct name){table->db, table->name}, out);
    }
}

/* A trigger or an event would make again the changes that the script already has as rows. */
static void leave_out(const struct statement *statement, struct buf *out)
{
    if (statement->kind != STATEMENT_OTHER)
        log_warn_once("views, triggers, routines, events and accounts are left out of the script; "
                      "it shows each as a comment");
    buf_str(out, "-- left out: ");
    log_put_printable(out, statement->sql, statement->sql_len);
    buf_char(out, '\n');
}

static bool put_statement(struct replay *self, const struct change *change, struct buf *out,
                          struct error *err)
{
    const struct statement *statement = change->statement;
    enum statement_kind kind = statement->kind;
    if (kind >= STATEMENT_VIEW && kind <= STATEMENT_OTHER) {
        leave_out(statement, out);
        return true;
    }
    bool too_wide = reaches_past_selection(self->stage, statement);
    bool drops = kind == STATEMENT_DROP_TABLE || kind == STATEMENT_DROP_DATABASE;
    bool defies = defies_rules(self->stage, statement);
    if (kind >= STATEMENT_DML || (too_wide && !drops) || defies) {
        script_refuse(change,
                      kind == STATEMENT_DML ? "a change logged as text might not repeat exactly"
                      : kind == STATEMENT_UNKNOWN ? "this statement is not understood"
                      : defies
                          ? "no statement has this effect on a table that is merged or transformed"
                          : "this statement also changes a table that is not selected",
                      err);
        return error_hint(err, "do what it did by hand, then carry on --from %s",
                          change->txn->pos_after);
    }
    arena_reset(&self->names);
    script_prepare_ddl(&self->script, out);
    if (too_wide)
        drop_selected(self, statement, out);
    else
        self->script.dialect->put_script_ddl(out, statement,
                                             &(struct renamer){rename_mention, self});
    return true;
}

static bool replay_encode(struct encoder *encoder, const struct change *change, struct buf *out,
                          struct error *err)
{
    struct replay *self = (struct replay *)encoder;
    if (change->kind == CHANGE_HEARTBEAT) {
        script_put_label("heartbeat ", change->txn, out);
        return true;
    }
    if (change->kind == CHANGE_BEGIN || change->kind == CHANGE_COMMIT) {
        script_commit(&self->script, out);
        self->labelled = false;
        return true;
    }
    if (!self->labelled)
        script_put_label("", change->txn, out);
    self->labelled = true;
    if (change->kind == CHANGE_STATEMENT)
        return put_statement(self, change, out, err);
    script_prepare_row(&self->script,
                       change->kind != CHANGE_READ && !(change->flags & CHANGE_NO_CASCADE), out);
    return script_put_row(&self->script, change, out, err);
}

static void replay_begin_file(struct encoder *encoder, const struct change *first, struct buf *out)
{
    (void)first;
    (void)out;
    struct replay *self = (struct replay *)encoder;
    self->script = (struct script){self->script.dialect};
    self->labelled = false;
}

/* Copied rows have no commit of their own. */
static void replay_pause(struct encoder *encoder, struct buf *out)
{
    script_commit(&((struct replay *)encoder)->script, out);
}

static void replay_close(struct encoder *encoder)
{
    arena_free(&((struct replay *)encoder)->names);
    free(encoder);
}

static bool replay_settle(struct encoder *encoder, struct error *err)
{
    return ((struct replay *)encoder)->script.dialect ||
           error_set(err, ERROR_USAGE, "--format sql cannot be written for this kind of source");
}

struct encoder *replay_open(const struct encoder_options *options)
{
    struct replay *self = mem_alloc(1, sizeof *self);
    *self = (struct replay){{replay_encode, .close = replay_close, .needs_markers = true,
                             .settle = replay_settle, .begin_file = replay_begin_file,
                             .pause = replay_pause, .is_script = true},
                            options->stage,
                            {options->dialect}};
    return &self->base;
}
