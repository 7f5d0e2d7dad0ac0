#include "state/records.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    FORMAT_VERSION = 1
};

struct records {
    char *path;
    int lock;
    sqlite3 *db;
    sqlite3_stmt *put, *remove;
};

static bool fail(const struct records *self, struct error *err)
{
    int code = sqlite3_errcode(self->db);
    return error_set(err,
                     code == SQLITE_CORRUPT || code == SQLITE_NOTADB ? ERROR_CORRUPT : ERROR_SYSTEM,
                     "%s: %s", self->path, sqlite3_errmsg(self->db));
}

static bool execute(const struct records *self, const char *sql, struct error *err)
{
    return sqlite3_exec(self->db, sql, NULL, NULL, NULL) == SQLITE_OK || fail(self, err);
}

static bool prepare(const struct records *self, const char *sql, sqlite3_stmt **statement,
                    struct error *err)
{
    return sqlite3_prepare_v2(self->db, sql, -1, statement, NULL) == SQLITE_OK || fail(self, err);
}

/* Unlike a record lock, this also keeps out another thread of the same process. */
static bool take_lock(struct records *self, const char *dir, struct error *err)
{
    if (!file_make_dirs(dir, err))
        return false;
    self->lock = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (self->lock >= 0 && flock(self->lock, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno != EWOULDBLOCK)
        return error_errno(err, errno, "lock %s", dir);
    error_format(err, ERROR_BUSY, "another job is writing %s", self->path);
    return error_hint(err, "stop that one first");
}

static bool check_version(const struct records *self, struct error *err)
{
    sqlite3_stmt *query = NULL;
    bool ok = prepare(self, "PRAGMA user_version", &query, err) &&
              (sqlite3_step(query) == SQLITE_ROW || fail(self, err));
    int version = ok ? sqlite3_column_int(query, 0) : 0;
    sqlite3_finalize(query);
    if (version <= FORMAT_VERSION)
        return ok;
    error_format(err, ERROR_UNSUPPORTED, "%s has format %d, and this dbweir knows up to %d",
                 self->path, version, FORMAT_VERSION);
    return error_hint(err, "use the newer dbweir that wrote it");
}

struct records *records_open(const char *dir, struct error *err)
{
    struct records *self = mem_alloc(1, sizeof *self);
    *self = (struct records){mem_printf("%s/progress.db", dir), -1};
    if (take_lock(self, dir, err) &&
        (sqlite3_open(self->path, &self->db) == SQLITE_OK || fail(self, err)) &&
        execute(self, "PRAGMA locking_mode = EXCLUSIVE", err) && check_version(self, err) &&
        execute(self,
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA user_version = 1;"
                "CREATE TABLE IF NOT EXISTS records (key TEXT PRIMARY KEY, value BLOB NOT NULL)",
                err) &&
        prepare(self, "REPLACE INTO records VALUES (?1, ?2)", &self->put, err) &&
        prepare(self, "DELETE FROM records WHERE key = ?1", &self->remove, err))
        return self;
    records_close(self);
    return NULL;
}

void records_close(struct records *self)
{
    if (!self)
        return;
    sqlite3_finalize(self->put);
    sqlite3_finalize(self->remove);
    sqlite3_close(self->db);
    if (self->lock >= 0)
        close(self->lock);
    free(self->path);
    free(self);
}

bool records_read(struct records *self,
                  void (*visit)(void *context, const char *key, const void *value, size_t len),
                  void *context, struct error *err)
{
    sqlite3_stmt *query;
    if ((!sqlite3_get_autocommit(self->db) && !execute(self, "ROLLBACK", err)) ||
        !prepare(self, "SELECT key, value FROM records", &query, err))
        return false;
    int step;
    while ((step = sqlite3_step(query)) == SQLITE_ROW) {
        const char *key = (const char *)sqlite3_column_text(query, 0);
        const void *value = sqlite3_column_blob(query, 1);
        visit(context, key ? key : "", value ? value : "", (size_t)sqlite3_column_bytes(query, 1));
    }
    bool ok = step == SQLITE_DONE || fail(self, err);
    sqlite3_finalize(query);
    return ok;
}

bool records_put(struct records *self, const char *key, const void *value, size_t len,
                 struct error *err)
{
    if (sqlite3_get_autocommit(self->db) && !execute(self, "BEGIN", err))
        return false;
    sqlite3_stmt *statement = value ? self->put : self->remove;
    bool ok =
        (sqlite3_bind_text(statement, 1, key, -1, SQLITE_STATIC) == SQLITE_OK &&
         (!value || sqlite3_bind_blob64(statement, 2, value, len, SQLITE_STATIC) == SQLITE_OK) &&
         sqlite3_step(statement) == SQLITE_DONE) ||
        fail(self, err);
    sqlite3_reset(statement);
    return ok;
}

bool records_commit(struct records *self, struct error *err)
{
    return sqlite3_get_autocommit(self->db) || execute(self, "COMMIT", err);
}
