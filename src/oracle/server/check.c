#include "oracle/server/dictionary.h"

#include "oracle/server/errors.h"
#include "oracle/server/queries.h"
#include "oracle/server/redo.h"
#include "oracle/value/storage.h"
#include "oracle/value/types.h"

enum {
    LONGEST_MINED_NAME = 30
};

enum logging {
    LOGS_CHANGED_COLUMNS,
    LOGS_KEY,
    LOGS_ALL,
};

struct checker {
    struct oracle *oracle;
    const struct check_request *request;
    struct findings *out;
    struct result result;
    const char *account; /* With what follows it in a GRANT. */
    enum logging logging;
    bool forces_logging, reads_any;
    struct error *err; /* Set only if the server cannot be asked. */
};

/* Makes a finding of a refusal. False if it is a failure of another kind. */
static bool note_refusal(struct checker *self, const char *id, const char *object,
                         const struct error *problem, const char *grant)
{
    if (error_is_passing(problem) || problem->kind == ERROR_STOPPED) {
        *self->err = *problem;
        return false;
    }
    findings_add(self->out, id, FINDING_ERROR, object, "%s", problem->message);
    if (grant)
        findings_fix(self->out, "GRANT %s TO %s", grant, self->account);
    else if (problem->hint[0])
        findings_fix(self->out, "%s", problem->hint);
    return true;
}

static bool check_logging(struct checker *self)
{
    struct findings *out = self->out;
    if (!oracle_select(self->oracle, &self->result, self->err, QUERY_LOGGING))
        return false;
    const struct field *row = self->result.fields;
    const char *where = self->oracle->pdb          ? "in CDB$ROOT: "
                        : self->oracle->is_standby ? "on the primary: "
                                                   : "";
    bool archives = field_is(&row[0], "ARCHIVELOG"), supplements = !field_is(&row[1], "NO");
    findings_add(out, "archive-mode", archives ? FINDING_OK : FINDING_ERROR, "source",
                 "the database is in %s mode", field_text(&row[0]));
    if (!archives)
        findings_fix(out,
                     "%sSHUTDOWN IMMEDIATE; STARTUP MOUNT; ALTER DATABASE ARCHIVELOG; "
                     "ALTER DATABASE OPEN",
                     where);
    findings_add(out, "supplemental-logging", supplements ? FINDING_OK : FINDING_ERROR, "source",
                 "minimal supplemental logging is %s", supplements ? "on" : "off");
    if (!supplements)
        findings_fix(out, "%sALTER DATABASE ADD SUPPLEMENTAL LOG DATA", where);
    self->logging = field_is(&row[3], "YES")   ? LOGS_ALL
                    : field_is(&row[2], "YES") ? LOGS_KEY
                                               : LOGS_CHANGED_COLUMNS;
    self->forces_logging = field_is(&row[4], "YES");
    return true;
}

static bool has_privilege(const struct result *privileges, const char *name)
{
    bool found = false;
    for (size_t i = 0; i < privileges->row_count; i++)
        found |= field_is(&privileges->fields[i], name);
    return found;
}

static bool check_mining(struct checker *self, struct oracle *miner)
{
    static const char *const views[] = {"V$LOG", "V$LOGFILE", "V$ARCHIVED_LOG", "V$THREAD",
                                        "GV$TRANSACTION"};
    const struct {
        const char *name;
        bool is_needed;
    } privileges[] = {{"SELECT ANY TRANSACTION", miner->release < 12},
                      {"LOGMINING", miner->release >= 12}};
    struct error problem;
    size_t before = self->out->count;
    bool ok = oracle_select(miner, &self->result, self->err, QUERY_PRIVILEGES);
    for (size_t i = 0; ok && i < COUNT_OF(privileges); i++) {
        error_format(&problem, ERROR_CONFIG, "the account lacks %s", privileges[i].name);
        if (privileges[i].is_needed && !has_privilege(&self->result, privileges[i].name))
            note_refusal(self, "privileges", "source", &problem, privileges[i].name);
    }
    for (size_t i = 0; ok && i < COUNT_OF(views); i++)
        ok = oracle_select(miner, &self->result, &problem, QUERY_PROBE, views[i]) ||
             note_refusal(self, "privileges", views[i], &problem, "SELECT ANY DICTIONARY");
    ok = ok && (oracle_run(miner, &problem, QUERY_END_MINING) || problem.code == ORA_NOT_MINING ||
                note_refusal(self, "privileges", "DBMS_LOGMNR", &problem, "EXECUTE_CATALOG_ROLE"));
    if (ok && self->out->count == before)
        findings_add(self->out, "privileges", FINDING_OK, "source", "the account may use LogMiner");
    return ok;
}

static bool check_start(struct checker *self)
{
    const struct check_request *request = self->request;
    struct position start, until;
    struct log_listing listing = {0};
    struct pass pass;
    struct error problem;
    const char *from = request->checkpoint ? request->checkpoint : request->from;
    bool ok = oracle_find_start(self->oracle, from, &start, &problem) &&
              oracle_list_threads(self->oracle, &listing, &problem) &&
              oracle_list_logs(self->oracle, &listing, start.restart, &problem) &&
              logs_plan(&listing, start.restart, SCN_ENDLESS, UINT64_MAX, &pass, &problem) &&
              (!request->until || !strchr(request->until, ':') ||
               position_read_place(&until, request->until, true, &problem));
    arena_free(&listing.arena);
    return ok || note_refusal(self, "start-position", "source", &problem, NULL);
}

static size_t characters(const char *name)
{
    size_t count = 0;
    for (; *name; name++)
        count += (*name & 0xc0) != 0x80;
    return count;
}

static void check_columns(struct checker *self, const struct table *table, const char *object)
{
    struct findings *out = self->out;
    const char *longest = table->name;
    bool has_lobs = false;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        const char *name = arena_printf(&out->arena, "%s.%s", object, column->name);
        longest = characters(column->name) > characters(longest) ? column->name : longest;
        has_lobs |= column->type.form == FORM_LARGE;
        if (table_find_column(table, column->name) != (int)i)
            findings_add(out, "names", FINDING_ERROR, name,
                         "another column's name differs from it only in letter case");
        if (column->auto_increment)
            findings_add(out, "identity", FINDING_WARNING, name,
                         "Oracle's manual says that LogMiner may ignore a table with an identity "
                         "column; test that its changes arrive");
        if (column->type.form == FORM_OPAQUE && strcmp(column->type.shape, "XMLTYPE") != 0)
            findings_add(out, "column-type", FINDING_WARNING, name,
                         "LogMiner may give no rows at all for a table with a %s column, even if "
                         "that is left out",
                         column->type.shape);
        if (column->type.form == FORM_VARYING && oracle_is_out_of_line(&column->type))
            findings_add(out, "extended-string", FINDING_WARNING, name,
                         "the job may stop at a value that is stored outside its row");
    }
    struct storage storage = storage_read(table, &out->arena);
    for (size_t i = 0; i < storage.place_count; i++) {
        if (storage.places[i].kind == PLACE_VIRTUAL &&
            oracle_find_column(table, storage.places[i].name) < 0)
            findings_add(out, "virtual-column", FINDING_WARNING, object,
                         "its virtual column %s is not carried", storage.places[i].name);
    }
    if (characters(longest) > LONGEST_MINED_NAME) {
        findings_add(out, "long-name", FINDING_ERROR, object,
                     "LogMiner does not support names of over 30 characters, such as %s", longest);
        findings_fix(out, "rename it, or leave the table out with --exclude");
    }
    if (has_lobs && !table->identity)
        findings_add(out, "no-key", FINDING_WARNING, object,
                     "rows that differ only in their LOBs cannot be told apart without a key");
}

/* `row` is the table's of QUERY_TABLES. */
static bool check_table(struct checker *self, const struct table *table, const struct field *row,
                        const struct result *groups)
{
    struct findings *out = self->out;
    const char *object = arena_printf(&out->arena, "%s.%s", table->db, table->name);
    struct buf text = {0};
    oracle_put_qualified(&text, table->db, table->name);
    const char *quoted = arena_strdup(&out->arena, buf_text(&text));
    buf_free(&text);
    enum logging logging = self->logging;
    for (size_t i = 0; i < groups->row_count; i++) {
        const struct field *group = result_row(groups, i);
        if (field_is(group, table->name) && field_is(&group[1], "ALL COLUMN LOGGING"))
            logging = LOGS_ALL;
        if (field_is(group, table->name) && field_is(&group[1], "PRIMARY KEY LOGGING") && !logging)
            logging = LOGS_KEY;
    }
    if (logging != LOGS_ALL) {
        findings_add(out, "supplemental-logging", logging ? FINDING_WARNING : FINDING_ERROR, object,
                     logging ? "updates log only the key and what they change, so they are slower "
                               "to apply and streams get partial rows"
                             : "updates do not log which row they change");
        findings_fix(out, "ALTER TABLE %s ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS", quoted);
    }
    if (row[2].bytes)
        findings_add(
            out, "index-organized", FINDING_WARNING, object,
            "its rows have no ROWID, so a rollback to a savepoint is matched only by order");
    if (field_is(&row[3], "NO") && !self->forces_logging) {
        findings_add(out, "nologging", FINDING_WARNING, object,
                     "direct loads into it leave no redo, and would be missed");
        findings_fix(out, "ALTER TABLE %s LOGGING, or ALTER DATABASE FORCE LOGGING", quoted);
    }
    check_columns(self, table, object);
    uint64_t scn;
    struct error problem;
    if (!self->request->copies || self->reads_any)
        return true;
    /* Other errors, such as that of a table just made, are the copy's to retry. */
    return oracle_current_scn(self->oracle, &scn, self->err) &&
           (oracle_select(self->oracle, &self->result, &problem, QUERY_PROBE_FLASHBACK, quoted,
                          scn) ||
            problem.kind == ERROR_RETRY ||
            note_refusal(self, "privileges", object, &problem,
                         arena_printf(&out->arena, "SELECT, FLASHBACK ON %s", quoted)));
}

static bool check_tables(struct checker *self)
{
    const struct catalog *catalog = &self->request->inventory->catalog;
    struct result tables = {0}, groups = {0};
    bool ok = oracle_select(self->oracle, &tables, self->err, QUERY_PRIVILEGES);
    self->reads_any =
        has_privilege(&tables, "SELECT ANY TABLE") && has_privilege(&tables, "FLASHBACK ANY TABLE");
    for (size_t i = 0; ok && i < catalog->databases.count; i++) {
        const char *owner = catalog->databases.entries[i].key;
        ok = oracle_select(self->oracle, &tables, self->err, QUERY_TABLES, owner, NULL, NULL) &&
             oracle_select(self->oracle, &groups, self->err, QUERY_LOG_GROUPS, owner, NULL, NULL);
        for (size_t at = 0; ok && at < tables.row_count; at++) {
            const struct field *row = result_row(&tables, at);
            const struct table *table = catalog_find(catalog, owner, field_text(row));
            ok = !table || check_table(self, table, row, &groups);
        }
    }
    arena_free(&tables.arena);
    arena_free(&groups.arena);
    return ok;
}

static void describe_server(const struct checker *self)
{
    const struct oracle *oracle = self->oracle;
    struct findings *out = self->out;
    findings_add(out, "untested", FINDING_WARNING, "source",
                 "this is %s, and dbweir's Oracle source has been tested only against a simulator, "
                 "never against a real server",
                 oracle->profile.product);
    findings_fix(out, "rehearse on a copy, and run `dbweir verify`; `dbweir events` writes a dump "
                      "for a report");
    if (oracle->is_standby)
        findings_add(out, "standby", FINDING_NOTE, "source",
                     "on a standby, changes can be read only once their log has been archived");
    if (strcmp(oracle->views, "ALL") == 0) {
        findings_add(out, "privileges", FINDING_WARNING, "source",
                     "tables that the account may not read are not seen, and so not carried");
        findings_fix(out, "GRANT SELECT ANY DICTIONARY TO %s", self->account);
    }
    const char *charset = oracle->setting.charset;
    if (strcmp(charset, "AL32UTF8") != 0 &&
        strncmp(charset + strcspn(charset, "0123456789"), "8", 1) != 0 &&
        strcmp(charset, "US7ASCII") != 0)
        findings_add(out, "charset", FINDING_WARNING, "source",
                     "if LogMiner cuts a long statement inside a character of %s, the client's "
                     "conversion damages it; `dbweir verify` finds such rows",
                     charset);
    if (!self->request->inventory->table_count) {
        findings_add(out, "tables", FINDING_WARNING, "source", "no table is selected");
        findings_fix(out, "letter case counts, and Oracle's names are mostly upper case: --tables "
                          "'SHOP.*'");
    }
}

bool oracle_check_source(void *conn, const struct check_request *request, struct findings *out,
                         struct error *err)
{
    struct oracle *oracle = conn;
    const char *user = oracle->endpoint->user;
    bool is_common = oracle->pdb && strchr(user, '#');
    struct checker self = {oracle, request, out, .err = err};
    self.account = arena_printf(&out->arena, "%s%s", user, is_common ? " CONTAINER=ALL" : "");
    describe_server(&self);
    struct error problem;
    struct oracle *miner = oracle_open(oracle->endpoint, ORACLE_FOR_MINING, &problem);
    size_t errors = findings_count(out, FINDING_ERROR);
    bool ok = (miner ? check_mining(&self, miner)
                     : note_refusal(&self, "privileges", "source", &problem, NULL)) &&
              (findings_count(out, FINDING_ERROR) > errors || check_start(&self)) &&
              check_logging(&self) && check_tables(&self);
    oracle_close(miner);
    arena_free(&self.result.arena);
    return ok;
}
