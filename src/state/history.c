#include "state/history.h"

#include "base/file.h"

#include <sqlite3.h>

enum {
    FORMAT_VERSION = 1,
    KEPT_RUNS = 100,
    BUSY_TIMEOUT_MS = 10000,
};

struct history {
    sqlite3 *db;
    char *path;
    int64_t run; /* 0 until the first record. */
};

/* A definition is a packed table, or a database's collation; NULL if the name is gone. */
static const char schema[] =
    "BEGIN IMMEDIATE;"
    "CREATE TABLE IF NOT EXISTS runs (id INTEGER PRIMARY KEY AUTOINCREMENT, first TEXT, last TEXT);"
    "CREATE TABLE IF NOT EXISTS edits (id INTEGER PRIMARY KEY, run INTEGER NOT NULL,"
    " checkpoint TEXT, db TEXT NOT NULL, name TEXT, definition BLOB);"
    "CREATE INDEX IF NOT EXISTS edits_by_run ON edits (run);"
    "PRAGMA user_version = 1; COMMIT";

static bool fail(const struct history *history, struct error *err)
{
    return error_set(err, ERROR_SYSTEM, "%s: %s", history->path, sqlite3_errmsg(history->db));
}

/* ?1 is always the run. NULL on failure, which later calls accept. */
static sqlite3_stmt *prepare(const struct history *history, const char *sql, int64_t run)
{
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(history->db, sql, -1, &statement, NULL);
    if (statement)
        sqlite3_bind_int64(statement, 1, run);
    return statement;
}

static bool run_with_text(const struct history *history, const char *sql, int64_t run,
                          const char *text)
{
    sqlite3_stmt *statement = prepare(history, sql, run);
    if (statement && text)
        sqlite3_bind_text(statement, 2, text, -1, SQLITE_STATIC);
    bool ok = statement && sqlite3_step(statement) == SQLITE_DONE;
    sqlite3_finalize(statement);
    return ok;
}

static bool set_up(struct history *history, struct error *err)
{
    if (sqlite3_open(history->path, &history->db) != SQLITE_OK)
        return fail(history, err);
    sqlite3_busy_timeout(history->db, BUSY_TIMEOUT_MS);
    sqlite3_stmt *query = prepare(history, "PRAGMA user_version", 0);
    int version = query && sqlite3_step(query) == SQLITE_ROW ? sqlite3_column_int(query, 0) : -1;
    sqlite3_finalize(query);
    if (version > FORMAT_VERSION) {
        error_format(err, ERROR_UNSUPPORTED, "%s has format %d, and this dbweir knows up to %d",
                     history->path, version, FORMAT_VERSION);
        return error_hint(err, "use the newer dbweir that wrote it, or another --state");
    }
    /* A sync for each DDL would take most of a run's time. A power cut may now lose the last few.
     */
    sqlite3_exec(history->db, "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL", NULL, NULL,
                 NULL);
    return (version >= 0 &&
            (version || sqlite3_exec(history->db, schema, NULL, NULL, NULL) == SQLITE_OK)) ||
           fail(history, err);
}

struct history *history_open(const char *dir, struct error *err)
{
    struct history *history = mem_alloc(1, sizeof *history);
    history->path = mem_printf("%s/history.db", dir);
    if (file_make_dirs(dir, err) && set_up(history, err))
        return history;
    history_close(history);
    return NULL;
}

void history_close(struct history *history)
{
    if (!history)
        return;
    sqlite3_close(history->db);
    free(history->path);
    free(history);
}

static bool start_run(struct history *history, const char *checkpoint)
{
    if (!run_with_text(history, "INSERT INTO runs (first) VALUES (?2)", 0, checkpoint))
        return false;
    history->run = sqlite3_last_insert_rowid(history->db);
    return run_with_text(history, "DELETE FROM edits WHERE run <= ?1", history->run - KEPT_RUNS,
                         NULL) &&
           run_with_text(history, "DELETE FROM runs WHERE id <= ?1", history->run - KEPT_RUNS,
                         NULL);
}

static bool insert_edits(struct history *history, const char *checkpoint,
                         const struct catalog_edit *edits, size_t count)
{
    sqlite3_stmt *insert = prepare(
        history,
        "INSERT INTO edits (run, checkpoint, db, name, definition) VALUES (?1, ?2, ?3, ?4, ?5)",
        history->run);
    struct buf definition = {0};
    bool ok = insert != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        definition.len = 0;
        catalog_edit_pack(&edits[i], &definition);
        sqlite3_bind_text(insert, 2, checkpoint, -1, SQLITE_STATIC);
        sqlite3_bind_text(insert, 3, edits[i].db, -1, SQLITE_STATIC);
        sqlite3_bind_text(insert, 4, edits[i].name, -1, SQLITE_STATIC);
        sqlite3_bind_blob64(insert, 5, definition.len ? definition.data : NULL, definition.len,
                            SQLITE_STATIC);
        ok = sqlite3_step(insert) == SQLITE_DONE && sqlite3_reset(insert) == SQLITE_OK;
    }
    sqlite3_finalize(insert);
    buf_free(&definition);
    return ok;
}

bool history_record(struct history *history, const char *checkpoint,
                    const struct catalog_edit *edits, size_t edit_count, struct error *err)
{
    bool first = !history->run; /* Its edits hold from the start, and need no checkpoint each. */
    if (run_with_text(history, "BEGIN IMMEDIATE", 0, NULL) &&
        (!first || start_run(history, checkpoint)) &&
        insert_edits(history, first ? NULL : checkpoint, edits, edit_count) &&
        run_with_text(history, "UPDATE runs SET last = ?2 WHERE id = ?1", history->run,
                      checkpoint) &&
        run_with_text(history, "COMMIT", 0, NULL))
        return true;
    fail(history, err);
    run_with_text(history, "ROLLBACK", 0, NULL);
    return false;
}

static const char *column_text(sqlite3_stmt *row, int column)
{
    return (const char *)sqlite3_column_text(row, column);
}

/* Adds what one run knew at `place` to `catalog`; nothing if its record is damaged. */
static void replay_run(const struct history *history, int64_t run, const char *place,
                       bool (*contains)(const char *checkpoint, const char *mark),
                       struct catalog *catalog)
{
    struct catalog known = {0};
    sqlite3_stmt *edits = prepare(
        history, "SELECT checkpoint, db, name, definition FROM edits WHERE run = ?1 ORDER BY id",
        run);
    int status = SQLITE_ERROR;
    while (edits && (status = sqlite3_step(edits)) == SQLITE_ROW) {
        if (column_text(edits, 0) && !contains(place, column_text(edits, 0))) {
            status = SQLITE_DONE;
            break;
        }
        const void *bytes = sqlite3_column_blob(edits, 3);
        if (!catalog_edit_replay(&known, column_text(edits, 1), column_text(edits, 2), bytes,
                                 (size_t)sqlite3_column_bytes(edits, 3)))
            break;
    }
    if (status == SQLITE_DONE)
        catalog_merge(catalog, &known);
    sqlite3_finalize(edits);
    catalog_free(&known);
}

char *history_recall(struct history *history, const char *start,
                     bool (*contains)(const char *checkpoint, const char *mark),
                     struct catalog *catalog)
{
    sqlite3_stmt *runs =
        prepare(history, "SELECT id, first, last FROM runs WHERE last IS NOT NULL ORDER BY id", 0);
    char *nearest = NULL;
    int64_t nearest_run = 0;
    bool covered = false;
    while (runs && sqlite3_step(runs) == SQLITE_ROW) {
        const char *last = column_text(runs, 2);
        if (!contains(start, column_text(runs, 1)))
            continue;
        if (contains(last, start)) {
            replay_run(history, sqlite3_column_int64(runs, 0), start, contains, catalog);
            covered = true;
        } else if (contains(start, last) && (!nearest || contains(last, nearest))) {
            mem_replace(&nearest, last);
            nearest_run = sqlite3_column_int64(runs, 0);
        }
    }
    sqlite3_finalize(runs);
    if (covered)
        mem_replace(&nearest, start);
    else if (nearest)
        replay_run(history, nearest_run, nearest, contains, catalog);
    return nearest;
}
