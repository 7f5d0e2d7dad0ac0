/*
 * What travels from a source to a sink. A batch is bounded in bytes: it holds many small
 * transactions, or part of a huge one. It is built by one thread, and does not change once it has
 * been handed on. A transaction that has statements shares no batch with another. store/codec.c
 * writes every member of a change and of a transaction: add a new one there too.
 */
#pragma once

#include "model/catalog.h"
#include "model/cell.h"
#include "model/statement.h"

enum change_kind {
    CHANGE_INSERT,
    CHANGE_UPDATE,
    CHANGE_DELETE,
    CHANGE_READ, /* A copied row. */
    CHANGE_BEGIN,
    CHANGE_COMMIT,
    CHANGE_STATEMENT, /* DDL, or a change that was logged as text. */
    CHANGE_HEARTBEAT, /* The source has nothing newer. */
    CHANGE_COPIED,    /* Every row of `table` has been read. */
};

enum change_flag {
    CHANGE_PARTIAL = 1,       /* Some cell is absent or partial. */
    CHANGE_NO_CASCADE = 2,    /* Foreign keys took no action, or their actions are logged too. */
    CHANGE_STATEMENT_END = 4, /* The last row of a source statement. */
    CHANGE_LOOSE = 8, /* Its table is being copied: a consumer may or may not have the row. */
    CHANGE_UNIDENTIFIED = 16, /* Its before image is too little to tell its row from others. */
};

/* A transaction as the source knows it. It is in the arena of each batch that has a part of it. */
struct txn {
    const char *id;        /* The source's own name for it; else the same as `pos`. */
    const char *pos;       /* Starting here gives this transaction first, */
    const char *pos_after; /* and here the next one. */
    int64_t time_us;       /* Of the commit. */
    const char *origin;    /* The sites that it has passed through; NULL if it began here. */
    /* What some formats pass on; each is 0 if the log does not say. */
    uint32_t server_id, thread_id; /* The server and the connection on which it ran. */
    uint64_t xid;                  /* The server's passing number for it. */
    uint32_t skipped_rows;         /* Of its first event, if reading began inside that. */
};

struct change {
    uint8_t kind, flags;
    uint32_t log_offset; /* The low bits of where its event starts in the file of `pos`, or 0. */
    /*
     * Where a source numbers and times each change (Oracle), its wall clock as seconds since 1970;
     * else 0. Then `log_offset` is the low bits of the number, and `txn->xid` is the commit's.
     */
    uint32_t clock_s;
    const struct txn *txn;
    const struct table *table;
    const struct cell *before, *after; /* One cell for each column of `table`. */
    const struct statement *statement;
};

/* One step of the source's catalogue. Replaying them on the last catalogue gives the next. */
struct catalog_edit {
    const char *db, *name;     /* No name: the edit is about the database. */
    const struct table *table; /* NULL if the table is gone, or no longer known. */
    const char *collation;     /* NULL if the database is. */
};

/* The stored form of an edit is its packed table or its collation; nothing if the name is gone. */
void catalog_edit_pack(const struct catalog_edit *edit, struct buf *out);
/* False if the bytes are damaged. */
bool catalog_edit_replay(struct catalog *catalog, const char *db, const char *name,
                         const void *bytes, size_t len);

struct batch {
    atomic_uint refs;
    struct arena arena;
    struct change *changes;
    size_t change_count;
    struct catalog_edit *edits;
    size_t edit_count;
    /* The driver's text for "everything up to my end". NULL if it ends inside a transaction. */
    const char *checkpoint;
    bool last; /* The source has ended, or has reached the place where it was to stop. */
    const struct table **tables; /* References that the batch holds. */
    size_t table_count;
    struct statement **statements; /* Owned. */
    size_t statement_count;
};

/* Sources hand a batch on when it reaches this size, which stays within a core's cache. */
#define BATCH_BYTES (256 * KIB)

struct batch *batch_new(void);
struct batch *batch_ref(struct batch *batch);
void batch_unref(struct batch *batch); /* Accepts NULL. */

/* Keeps `table` alive for as long as the batch. */
void batch_hold(struct batch *batch, const struct table *table);
/* Takes over `statement`. */
void batch_add_statement(struct batch *batch, const struct txn *txn, struct statement *statement);
/* Records what `catalog` now has under that name. */
void batch_add_edit(struct batch *batch, const struct catalog *catalog, const char *db,
                    const char *name);
/* Records all of `catalog`. */
void batch_add_catalog(struct batch *batch, const struct catalog *catalog);
void batch_replay_edits(const struct batch *batch, struct catalog *catalog);

static inline struct change *batch_add(struct batch *batch, enum change_kind kind,
                                       const struct txn *txn)
{
    if ((batch->change_count & (batch->change_count - 1)) == 0)
        batch->changes = mem_grow(batch->changes, batch->change_count, sizeof *batch->changes);
    struct change *change = &batch->changes[batch->change_count++];
    *change = (struct change){.kind = (uint8_t)kind, .txn = txn};
    return change;
}

static inline size_t batch_bytes(const struct batch *batch)
{
    return sizeof *batch + batch->arena.used + batch->change_count * sizeof *batch->changes;
}

static inline bool change_is_row(const struct change *change)
{
    return change->kind <= CHANGE_READ;
}
